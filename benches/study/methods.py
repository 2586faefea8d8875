"""The two kinds of method, bnql and a peer, and what either gives for one fold."""

import argparse
import hashlib
import importlib.metadata
import os
import shutil
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from benches import common
from benches.study.tables import Split


@dataclass(frozen=True)
class Metrics:
    log_loss: float
    accuracy: float
    # For bnql: the fit, and on a learning curve, the training size.
    by: str | None = None
    rows: int | None = None


@dataclass(frozen=True)
class FoldResult:
    test_rows: int
    cpu: float
    metrics: list[Metrics]
    warnings: list[str] = field(default_factory=list)
    chosen: str | None = None


class Method(Protocol):
    @property
    def name(self) -> str: ...

    def key(self, split: Split) -> str:
        """Everything besides the rows that the result depends on."""

    def run(self, split: Split, cpu_limit: int) -> FoldResult: ...


@dataclass(frozen=True)
class Peer:
    name: str
    learner: str
    package: str

    def key(self, split: Split) -> str:
        return f"{self.learner} {importlib.metadata.version(self.package)}"

    def run(self, split: Split, cpu_limit: int) -> FoldResult:
        # Imported here, so that the parts without peers need none installed.
        from benches.study import learners

        start = time.process_time()
        metrics = Metrics(*learners.evaluate(self.learner, split))
        return FoldResult(len(split.test), time.process_time() - start, [metrics])


PEERS = [
    Peer("Logistic", "logistic", "scikit-learn"),
    Peer("LightGBM", "lightgbm", "lightgbm"),
    Peer("CatBoost", "catboost", "catboost"),
    Peer("EBM", "ebm", "interpret-core"),
]


@dataclass(frozen=True)
class Setup:
    """What all runs of bnql share. The binary is named after its contents."""

    binary: Path
    declarations: str
    missing_as_state: bool

    @classmethod
    def of(cls, arguments: argparse.Namespace) -> "Setup":
        """Copies the binary under the hash of its contents, which keys its results and survives a rebuild."""
        binary = common.find_binary(arguments.bnql)
        copy: Path = arguments.output.resolve() / f"bnql-{hashlib.sha256(binary.read_bytes()).hexdigest()[:12]}"
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            Path(shutil.copy(binary, copy.with_suffix(f".{os.getpid()}"))).replace(copy)
        families = arguments.families.read_text(encoding="utf-8") if arguments.families else ""
        return cls(copy, families, arguments.missing_as_state)


@dataclass(frozen=True)
class Bnql:
    name: str
    setup: Setup
    model: str
    by: str = "supervised"
    sizes: tuple[int, ...] = ()
    tells_choice: bool = False

    def key(self, split: Split) -> str:
        return self.setup.binary.name + self._source(split, Path("training"), Path("test"))

    def run(self, split: Split, cpu_limit: int) -> FoldResult:
        with tempfile.TemporaryDirectory() as folder:
            files = Path(folder, "training.csv"), Path(folder, "test.csv")
            split.write(*files)
            finished = common.query(self.setup.binary, self._source(split, *files), cpu_limit=cpu_limit)
        report = finished.report()
        evaluation, *drawing = report["results"]
        if evaluation["test_rows"] != len(split.test) or any(m["log_loss"] is None for m in evaluation["models"]):
            raise common.Failed("some test rows have no finite loss")
        metrics = [Metrics(m["log_loss"], m["accuracy"], m["by"], m.get("rows")) for m in evaluation["models"]]
        chosen = max(drawing[0]["choice"]["members"], key=lambda m: m["weight"])["model"] if drawing else None
        warnings = sorted({warning["code"] for warning in report["warnings"]})
        return FoldResult(len(split.test), finished.cpu, metrics, warnings, chosen)

    def _source(self, split: Split, training: Path, test: Path) -> str:
        lines = [self.setup.declarations, f"data {common.quoted(training)}", f"target `{split.target.name}`"]
        for column in [*split.features, split.target]:
            # A declared state beats a missing marker.
            states = column.labels + [marker for marker in column.markers if marker and self.setup.missing_as_state]
            if states and (column is split.target or not column.is_continuous):
                keyword = "ordered" if column.is_numbers and states == column.labels else "variable"
                lines.append(f"{keyword} `{column.name}`: {', '.join(map(common.quoted, states))}")
        options = f" with rows = {list(self.sizes)}" if self.sizes else ""
        lines += [f"model studied = {self.model}", f"evaluate studied on {common.quoted(test)} by {self.by}{options}"]
        if self.tells_choice:
            lines.append('save studied to "graph.dot"')
        return "\n".join(lines) + "\n"
