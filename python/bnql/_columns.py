"""One column of any library as typed cells. A type is believed, and only a real null is missing."""

import datetime
import decimal
import numbers
import sys
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

# The code of a missing label, which is what -1 becomes.
NULL = 2**32 - 1
FIRST = np.zeros(1, dtype=np.uint32)
TRUTHS = ("false", "true")
# From here up, floating point cannot tell a whole number from its neighbours, so such numbers are labels.
EXACT = 2**53


class Column(NamedTuple):
    name: str
    kind: Literal["numbers", "dates", "labels", "ordered"]
    cells: NDArray[np.float64] | NDArray[np.float32] | NDArray[np.uint32]
    """Numbers or days since 1970, with NaN for a null; or positions in `levels`."""
    levels: Sequence[str] = ()


def label(value: Any) -> str:
    """A value as a file would spell it."""
    if isinstance(value, bool | np.bool_):
        return TRUTHS[bool(value)]
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return "0x" + value.hex()
    return str(value)


def library(value: Any) -> str:
    """The package that defines a value's type or one of its bases, found without importing any."""
    packages = (base.__module__.partition(".")[0] for base in type(value).__mro__)
    return next((package for package in packages if package in ("pandas", "polars", "pyarrow", "scipy")), "")


def coded(name: str, codes: Any, levels: Iterable[Any], ordered: bool = False) -> Column:
    kind: Literal["ordered", "labels"] = "ordered" if ordered else "labels"
    return Column(name, kind, np.asarray(codes).astype(np.uint32), [label(level) for level in levels])


def of_array(name: str, cells: NDArray[Any]) -> Column:
    kind = cells.dtype.kind
    if cells.ndim != 1 or kind == "V":
        raise ValueError(f"the column {name!r} must hold one plain value a row, but is {cells.dtype} of {cells.shape}")
    if isinstance(cells, np.ma.MaskedArray):
        if kind in "fmM":
            return of_array(name, cells.filled(np.nan if kind == "f" else np.array("NaT", dtype=cells.dtype).flat[0]))
        return of_objects(name, cells.tolist())
    if kind in "iu" and len(cells) and is_long(cells.min(), cells.max()):
        return of_objects(name, cells.tolist())
    if kind in "fiu":
        # The compiled part counts strides in items, and a field of a record array may lie at any byte.
        width = np.float32 if kind == "f" and cells.itemsize == 4 else np.float64
        is_whole_stride = cells.strides[0] % cells.itemsize == 0
        return Column(name, "numbers", np.require(cells, width, ["A"] if is_whole_stride else ["A", "C"]))
    if kind == "b":
        return coded(name, cells, TRUTHS)
    if kind == "M":
        return Column(name, "dates", (cells - np.datetime64(0, "D")) / np.timedelta64(1, "D"))
    if kind == "m":
        return Column(name, "numbers", cells / np.timedelta64(1, "D"))
    if kind in "US":
        levels, codes = np.unique(cells, return_inverse=True)
        return coded(name, codes, levels.tolist())
    if kind == "c":
        raise ValueError(f"Complex data not supported, as in the column {name!r}")
    return of_objects(name, cells.tolist())


def is_long(*values: Any) -> bool:
    return any(isinstance(value, int | np.integer) and abs(int(value)) >= EXACT for value in values)


def is_null(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return value is None or (pandas is not None and value is pandas.NA) or bool(value != value)  # noqa: PLR0124 (NaN and NaT differ from themselves)


def of_objects(name: str, values: Sequence[Any]) -> Column:
    """Python values are numbers, or dates, if all of them are. Otherwise they are labels."""
    # A single row is often predicted by itself, and these are its usual cells.
    if len(values) == 1 and type(values[0]) is str:
        return Column(name, "labels", FIRST, values)
    if len(values) == 1 and type(values[0]) in (float, int, np.float64, np.int64) and not is_long(values[0]):
        return Column(name, "numbers", np.array(values, dtype=np.float64))
    positions: dict[Any, int] = {}
    try:
        codes = [positions.setdefault(value, len(positions)) for value in values]
    except TypeError as error:
        raise TypeError(f"in the column {name!r}, each argument must be a string, a date or a number") from error
    return of_distinct(name, np.array(codes, dtype=np.intp), list(positions))


def of_distinct(name: str, codes: NDArray[np.intp], distinct: list[Any]) -> Column:
    """The values `distinct[codes]`, where -1 is a null."""
    values = [None if is_null(value) else value for value in distinct] + [None]
    present = [value for value in values if value is not None]
    pandas = sys.modules.get("pandas")
    if present and pandas is not None and all(isinstance(value, pandas.Period) for value in present):
        return of_distinct(name, codes, [None if value is None else value.start_time for value in values[:-1]])
    is_number = (isinstance(value, numbers.Real | decimal.Decimal) and not isinstance(value, bool) for value in present)
    if all(is_number) and not is_long(*present):
        return Column(name, "numbers", np.array(values, dtype=np.float64)[codes])
    if all(isinstance(value, datetime.date | np.datetime64) for value in present):
        return of_array(name, np.array(values, dtype="datetime64[us]")[codes])
    if all(isinstance(value, datetime.timedelta) for value in present):
        return of_array(name, np.array(values, dtype="timedelta64[us]")[codes])
    own = np.array([NULL if value is None else code for code, value in enumerate(values)], dtype=np.uint32)
    return coded(name, own[codes], distinct)


def is_single(dtype: Any) -> bool:
    """Whether a pandas type is a float of single precision. A sparse one keeps its size in its subtype."""
    return bool(dtype.kind == "f" and getattr(dtype, "subtype", dtype).itemsize == 4)


def of_pandas(name: str, series: Any) -> Column:
    dtype = series.dtype
    if dtype.name == "category":
        return coded(name, series.cat.codes.to_numpy(), dtype.categories, bool(dtype.ordered))
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return of_array(name, series.to_numpy())
    if dtype.kind in "iu" and is_long(series.min(), series.max()):
        return of_objects(name, series.tolist())
    if dtype.kind in "fiu":
        width = np.float32 if is_single(dtype) else np.float64
        return Column(name, "numbers", series.to_numpy(dtype=width, na_value=np.nan))
    if dtype.kind == "M":
        return of_array(name, series.to_numpy(dtype="datetime64[us]", na_value=np.datetime64("NaT")))
    try:
        codes, distinct = series.factorize()
    except (TypeError, NotImplementedError):
        return of_objects(name, series.tolist())
    return of_distinct(name, codes, distinct.tolist())


def of_polars(name: str, series: Any) -> Column:
    polars = sys.modules["polars"]
    dtype = series.dtype
    if dtype.is_integer() and is_long(series.min(), series.max()):
        return of_objects(name, series.to_list())
    if dtype.is_numeric():
        return Column(name, "numbers", (series if dtype == polars.Float32 else series.cast(polars.Float64)).to_numpy())
    if dtype == polars.Boolean:
        return coded(name, series.cast(polars.UInt32).fill_null(NULL).to_numpy(), TRUTHS)
    if dtype in (polars.Date, polars.Datetime, polars.Duration):
        return of_array(name, series.to_numpy())
    if dtype not in (polars.Enum, polars.String, polars.Categorical):
        return of_objects(name, series.to_list())
    if dtype != polars.Enum:
        series = series.cast(polars.String)
        series = series.cast(polars.Enum(series.drop_nulls().unique()))
    codes = series.to_physical().cast(polars.UInt32).fill_null(NULL).to_numpy()
    return coded(name, codes, series.dtype.categories, ordered=dtype == polars.Enum)


def of_arrow(name: str, column: Any) -> Column:
    types = sys.modules["pyarrow"].types
    array = column.combine_chunks() if hasattr(column, "combine_chunks") else column
    if types.is_dictionary(array.type):
        codes = array.indices.cast("int64").fill_null(-1).to_numpy()
        levels = array.dictionary.to_pylist()
        nulls = [code for code, level in enumerate(levels) if level is None]
        return coded(name, np.where(np.isin(codes, nulls), -1, codes), levels, array.type.ordered)
    is_plain = types.is_floating(array.type) or (types.is_integer(array.type) and not array.null_count)
    if is_plain or types.is_timestamp(array.type) or types.is_duration(array.type):
        return of_array(name, array.to_numpy(zero_copy_only=False))
    if types.is_nested(array.type) or types.is_null(array.type) or hasattr(array.type, "storage_type"):
        return of_objects(name, array.to_pylist())
    array = array.dictionary_encode()
    return of_distinct(name, array.indices.fill_null(-1).to_numpy(), array.dictionary.to_pylist())
