"""Reading a large table, fitting it and predicting its rows, against bnlearn."""

import tempfile
from pathlib import Path

from benches import common, install
from benches.common import figure, quoted

REPEATS = 3


def compare(binary: Path, table: Path, family: str) -> list[str]:
    script = Path(__file__).with_name("classify.R")
    source = common.complete_data(table)
    source += f'predict {family}() on {quoted(table)} by posterior with interval = none to "predicted.csv"\n'
    runs = [
        (common.run([install.RSCRIPT, script, table, family]), common.query(binary, source)) for _ in range(REPEATS)
    ]
    theirs, ours = (min(each, key=lambda run: run.cpu) for each in zip(*runs, strict=True))
    numbers = [theirs.cpu, ours.cpu, theirs.cpu / ours.cpu, theirs.megabytes, ours.megabytes]
    return [f"`{family}`", *map(figure, numbers)]


def measure(binary: Path, source: Path, rows: int) -> None:
    install.bnlearn()
    common.progress(f"{source.stem}: simulating, reading, fitting and predicting {rows:,} rows")
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "simulated.csv")
        common.query(binary, f"{common.complete_data(source)}simulate tan() with rows = {rows} to {quoted(table)}\n")
        common.print_table(
            f"Read, fit and predict {rows:,} rows simulated from {source.stem}",
            ["Model", "bnlearn, CPU seconds", "bnql, CPU seconds", "Ratio", "bnlearn, MB", "bnql, MB"],
            [compare(binary, table, family) for family in ["naive_bayes", "tan"]],
            f"Whole processes on one thread, the best of {REPEATS}. Only bnql also writes its predictions to a file.",
        )
