"""A data frame or an array as columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnql._columns import Column, is_single, library, of_array, of_objects, of_pandas, of_polars

# Up to here, taking a pandas frame apart column by column costs more than predicting its rows does.
FEW_ROWS = 16


def as_array(values: Any) -> NDArray[Any]:
    """Unlike `np.asarray`, it never turns the numbers in a list of mixed values into text."""
    if library(values) == "scipy":
        raise TypeError("sparse data is not supported, since a zero is a value like any other; use `.toarray()`")
    array = np.asanyarray(values)
    return np.array(values, dtype=object) if array.dtype.kind in "US" and isinstance(values, Sequence) else array


def own_names(table: Any) -> list[str] | None:
    """The names of a table's columns, unless they are only positions."""
    names = table if isinstance(table, Mapping) else getattr(table, "columns", ())
    # A pandas index is slow to iterate over.
    names = names.tolist() if hasattr(names, "tolist") else list(names)
    return [str(name) for name in names] if any(isinstance(name, str) for name in names) else None


def of_series(name: str, series: Any) -> Column:
    convert = {"pandas": of_pandas, "polars": of_polars}.get(library(series))
    return convert(name, series) if convert else of_array(name, as_array(series))


def few_values(frame: Any) -> list[list[Any]] | None:
    """A short pandas frame as Python values, column by column."""
    # Single-precision numbers would gain digits, and a complex one would make its whole row complex.
    if len(frame) > FEW_ROWS or any(is_single(dtype) or dtype.kind == "c" for dtype in frame.dtypes.tolist()):
        return None
    if len(frame) == 1:
        return [[value] for value in frame.iloc[0].tolist()]
    return list(frame.to_numpy(dtype=object).T.tolist())


def columns(table: Any, for_training: bool = True) -> list[Column]:
    """Columns without names are called x0, x1 and so on. Only training needs to know the order of labels."""
    source = library(table)
    if isinstance(table, Mapping) and source != "scipy":
        return [of_series(str(name), series) for name, series in table.items()]
    if source not in ("pandas", "polars") or len(table.shape) != 2:
        table = as_array(table)
        if table.ndim != 2:
            raise ValueError(
                f"Expected a 2D array, got a {table.ndim}D one. Reshape your data with `.reshape(-1, 1)` if it is "
                "one feature, or `.reshape(1, -1)` if it is one row"
            )
    names = own_names(table) or [f"x{position}" for position in range(table.shape[1])]
    if isinstance(table, np.ndarray):
        return [of_array(name, cells) for name, cells in zip(names, table.T, strict=True)]
    if source == "polars":
        return [of_polars(name, series) for name, series in zip(names, table.get_columns(), strict=True)]
    if not for_training and (values := few_values(table)) is not None:
        return [of_objects(name, cells) for name, cells in zip(names, values, strict=True)]
    return [of_pandas(name, series) for name, (_, series) in zip(names, table.items(), strict=True)]
