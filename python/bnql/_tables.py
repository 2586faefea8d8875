"""A data frame or an array as columns."""

import importlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnql._columns import EXACT, Column, is_single, library, of_array, of_arrow, of_objects, of_pandas, of_polars

# Up to here, taking a pandas frame apart column by column costs more than predicting its rows does.
FEW_ROWS = 16


def as_array(values: Any) -> NDArray[Any]:
    """Unlike `np.asarray`, it never turns the numbers in a list of mixed values into text."""
    if library(values) == "scipy":
        raise TypeError("sparse data is not supported, since a zero is a value like any other; use `.toarray()`")
    array: NDArray[Any] = np.asanyarray(values)
    if not isinstance(values, Sequence):
        return array
    is_changed = array.dtype.kind in "US" or (array.dtype.kind == "f" and (np.abs(array) >= EXACT).any())
    return np.array(values, dtype=object) if is_changed else array


def positions(count: int) -> list[str]:
    """The names of columns that have none."""
    return [f"x{position}" for position in range(count)]


def keys(table: Any) -> list[Any] | None:
    """The names of a table's columns as the table has them. An array has none."""
    if isinstance(table, np.ndarray):
        return list(table.dtype.names) if table.dtype.names else None
    found = table if isinstance(table, Mapping) else getattr(table, "columns", None)
    found = getattr(table, "column_names", None) if library(table) == "pyarrow" else found
    # A pandas index is slow to iterate over.
    return None if found is None else found.tolist() if hasattr(found, "tolist") else list(found)


def names_of(given: list[Any]) -> list[str]:
    """The numbers that pandas gives to columns without names stand for positions, in whatever order they come."""
    if all(type(key) is int for key in given) and sorted(given) == list(range(len(given))):
        return [f"x{key}" for key in given]
    return [str(key) for key in given]


def of_series(name: str, series: Any) -> Column:
    """A single value is a column of one row."""
    convert = {"pandas": of_pandas, "polars": of_polars, "pyarrow": of_arrow}.get(library(series))
    if convert and hasattr(series, "__len__") and (library(series) != "pandas" or hasattr(series, "iloc")):
        return convert(name, series)
    if isinstance(series, str | bytes) or np.ndim(series) == 0:
        is_typed = isinstance(series, np.generic | np.ndarray)
        return of_array(name, np.atleast_1d(series)) if is_typed else of_objects(name, [series])
    return of_array(name, as_array(series))


def few_values(frame: Any) -> list[list[Any]] | None:
    """A short pandas frame as Python values, column by column."""
    # Single-precision numbers would gain digits, and a complex one would make its whole row complex.
    if len(frame) > FEW_ROWS or any(is_single(dtype) or dtype.kind == "c" for dtype in frame.dtypes.tolist()):
        return None
    rows = [frame.iloc[0].tolist()] if len(frame) == 1 else frame.to_numpy(dtype=object).tolist()
    # A long whole number may have been rounded to the type of the cells beside it.
    if any(isinstance(value, float) and abs(value) >= EXACT for row in rows for value in row):
        return None
    return [list(column) for column in zip(*rows, strict=True)] or None


def columns(table: Any, for_training: bool = True) -> list[Column]:
    """Columns without names are called x0, x1 and so on. Only training needs to know the order of labels."""
    source, kind = library(table), type(table).__name__
    if source == "polars" and hasattr(table, "collect"):
        raise TypeError(f"a {kind} holds no rows yet; pass its `.collect()`")
    given = None if source == "scipy" else keys(table)
    if given is not None and (isinstance(table, Mapping | np.ndarray) or source == "pyarrow"):
        own = table.columns if source == "pyarrow" else [table[key] for key in given]
        return [of_series(name, series) for name, series in zip(names_of(given), own, strict=True)]
    if given is None or source not in ("pandas", "polars"):
        array = as_array(table)
        if array.ndim == 0 and not np.issubdtype(array.dtype, np.number):
            raise TypeError(f"a {kind} cannot be read as a table; pass a data frame, an array or a dict of columns")
        if array.ndim != 2:
            raise ValueError(
                f"Expected a 2D array, got a {array.ndim}D one. Reshape your data with `.reshape(-1, 1)` if it is "
                "one feature, or `.reshape(1, -1)` if it is one row"
            )
        names = names_of(given) if given else positions(array.shape[1])
        return [of_array(name, cells) for name, cells in zip(names, array.T, strict=True)]
    names = names_of(given)
    if source == "polars":
        return [of_polars(name, series) for name, series in zip(names, table.get_columns(), strict=True)]
    if not for_training and (values := few_values(table)) is not None:
        return [of_objects(name, cells) for name, cells in zip(names, values, strict=True)]
    return [of_pandas(name, series) for name, (_, series) in zip(names, table.items(), strict=True)]


def like(table: Any, columns: dict[str, Any]) -> Any:
    """A frame of these columns: of polars if `table` is, and otherwise of pandas, with any index that `table` has."""
    if library(table) == "polars":
        return importlib.import_module("polars").DataFrame(columns)
    index = table.index if library(table) == "pandas" else None
    return importlib.import_module("pandas").DataFrame(columns, index=index)
