"""Running a source, and its results."""

import html
import json
from typing import Any

from bnql import _core, _tables
from bnql._job import Job
from bnql._records import records


def run(
    source: str,
    data: Any = None,
    *,
    tables: dict[str, Any] | None = None,
    seed: int = 1,
    threads: int | None = None,
    progress: bool | None = None,
) -> "Report":
    """Runs the queries of a source. `data` is a frame or an array that takes the place of its `data` statement.

    `tables` are more of them, by the names that `on` gives. Paths start from the working folder.
    `progress` is as for `Classifier`.
    """
    columns = None if data is None else _tables.columns(data)
    named = [(name, _tables.columns(table)) for name, table in (tables or {}).items()]
    with Job(seed, threads, progress) as job:
        return Report(_core.run(source, columns, named, job))


def framed(page: str) -> str:
    """A page inside a frame of its own, so that its styles and a notebook's do not mix."""
    resize = "this.style.height = this.contentDocument.documentElement.scrollHeight + 'px'"
    style = "width: 100%; height: 32em; border: 0"
    return (
        f'<iframe sandbox="allow-same-origin" style="{style}" onload="{resize}" srcdoc="{html.escape(page)}"></iframe>'
    )


class Report:
    """Everything that a run found. `warnings` and `notes` are lists of `{"code": …, "message": …}`."""

    def __init__(self, core: _core.Report) -> None:
        self._core = core
        whole = self.to_dict()
        self.results = [Result(core, index, fields) for index, fields in enumerate(whole["results"])]
        self.warnings: list[dict[str, str]] = whole["warnings"]
        self.notes: list[dict[str, str]] = whole["notes"]

    def to_dict(self) -> dict[str, Any]:
        """The JSON that the command line prints."""
        return dict(json.loads(self._core.to_json()))

    def to_html(self) -> str:
        """The page that `--report` writes."""
        return self._core.to_html()

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.results))

    def _repr_html_(self) -> str:
        return framed(self.to_html())


class Result:
    """The answer to one query. Indexing gives the fields of its JSON."""

    def __init__(self, core: _core.Report, index: int, fields: dict[str, Any]) -> None:
        self._core, self._index, self._fields = core, index, fields

    def __getitem__(self, field: str) -> Any:
        return self._fields[field]

    def to_dict(self) -> dict[str, Any]:
        return self._fields

    def to_frame(self, field: str | None = None, *, polars: bool = False) -> Any:
        """The result's main table as a pandas or a polars frame, or the table in another of its fields."""
        rows = records(self._fields, field)
        if polars:
            import polars as pl

            return pl.DataFrame(rows, infer_schema_length=None)
        import pandas as pd

        return pd.DataFrame(rows)

    def to_arviz(self) -> Any:
        """The draws of a posterior as ArviZ's data, with one variable for each table."""
        import arviz

        names, draws = self._core.draws(self._index)
        tables: dict[str, dict[str, int]] = {}
        for position, name in enumerate(names):
            table, _, cell = name.partition("[")
            tables.setdefault(table, {})[cell.removesuffix("]")] = position
        posterior = {table: draws[:, :, list(cells.values())] for table, cells in tables.items()}
        coords = {f"{table}_cell": list(cells) for table, cells in tables.items()}
        dims = {table: [f"{table}_cell"] for table in tables}
        if arviz.__version__.startswith("0."):
            return arviz.from_dict(posterior=posterior, coords=coords, dims=dims)
        return arviz.from_dict({"posterior": posterior}, coords=coords, dims=dims)

    def to_html(self) -> str:
        """A page with this result's part of the report."""
        return self._core.to_html(self._index)

    def __repr__(self) -> str:
        return self._core.to_text(self._index)

    def _repr_html_(self) -> str:
        return framed(self.to_html())
