"""The classes and the weights of training rows, checked as scikit-learn's conventions ask."""

import re
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnql._base import DataConversionWarning
from bnql._columns import TRUTHS, Column, coded, is_null, label, library
from bnql._tables import as_array


def encode(name: str, y: Any) -> tuple[NDArray[Any], Column]:
    """The classes in the caller's own type and sorted, and the column of their labels, which keeps any order."""
    if y is None:
        raise ValueError("Classifier requires y to be passed, but the target y is None")
    dtype = getattr(y, "dtype", None)
    is_enum = library(y) == "polars" and type(dtype).__name__ == "Enum"
    if library(y) == "pandas" and getattr(dtype, "kind", "") == "O":
        codes, distinct = y.factorize(sort=True)
        classes = np.asarray(distinct)
    elif is_enum:
        positions, codes = distinct_values(y.to_physical())
        classes = np.asarray(y.dtype.categories)[positions.astype(int)]
    else:
        classes, codes = distinct_values(y)
    if (codes < 0).any():
        raise ValueError(f"Input y contains NaN or a null, first at position {int(np.argmax(codes < 0))}")
    if any(isinstance(value, float | complex) and not float(abs(value)).is_integer() for value in classes.tolist()):
        raise ValueError("Unknown label type: continuous. A classifier needs classes, so bin y first")
    column = coded(name, codes, classes.tolist(), ordered=is_enum or bool(getattr(dtype, "ordered", False)))
    return np.sort(classes), column


def distinct_values(y: Any) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """As `np.unique`, with the code -1 for a null."""
    values = np.asarray(y)
    if values.ndim == 2 and values.shape[1] == 1:
        warnings.warn("A column-vector y was passed when a 1d array was expected", DataConversionWarning, stacklevel=4)
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"y should be a 1d array, got an array of shape {values.shape} instead")
    nulls = np.zeros(len(values), dtype=bool)
    if values.dtype.kind in "OfmM":
        nulls[:] = [is_null(value) for value in values] if values.dtype == object else np.isnan(values)
    codes = np.full(len(values), -1)
    classes, codes[~nulls] = np.unique(values[~nulls], return_inverse=True)
    return classes, codes


def classes_of(labels: list[str]) -> NDArray[Any]:
    """A saved fit has only labels. Those that are all truths, or all whole numbers, become such again."""
    if set(labels) <= set(TRUTHS):
        return np.sort([text == "true" for text in labels])
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) for text in labels):
        return np.sort([int(text) for text in labels])
    return np.array(sorted(labels), dtype=object)


def counts(count: Any, rows: int) -> NDArray[np.uint64] | None:
    numbers = weights(count, rows, "count")
    if numbers is None:
        return None
    is_count = (numbers <= 2**53) & (numbers == np.floor(numbers))
    if not is_count.all():
        raise ValueError(
            f"count says how often each row occurs, so it must hold whole numbers, not {numbers[~is_count][0]}; "
            "sample_weight takes fractions"
        )
    return numbers.astype(np.uint64)


def weights(given: Any, rows: int, name: str = "sample_weight") -> NDArray[np.float64] | None:
    if given is None:
        return None
    numbers = as_array(given).astype(np.float64)
    if numbers.shape != (rows,):
        raise ValueError(f"{name}.shape == {numbers.shape}, expected {(rows,)}")
    is_sound = np.isfinite(numbers) & (numbers >= 0)
    if not is_sound.all():
        raise ValueError(f"{name} must hold finite numbers from 0 up, not {numbers[~is_sound][0]}")
    if not numbers.any():
        raise ValueError(f"{name} is zero for every row")
    return numbers


def weigh_classes(
    wanted: Any, target: Column, counts: NDArray[np.uint64] | None, weights: NDArray[np.float64] | None
) -> NDArray[np.float64]:
    """The sampling weights times each row's class weight. A class that is not named weighs 1."""
    size = len(target.levels)
    codes = target.cells.astype(np.intp)
    weights = np.ones(len(codes)) if weights is None else weights
    if isinstance(wanted, str) and wanted == "balanced":
        totals = np.bincount(codes, weights if counts is None else weights * counts, size)
        factors = np.divide(totals.sum() / np.count_nonzero(totals), totals, out=np.ones(size), where=totals > 0)
    elif isinstance(wanted, dict):
        named = {label(value): float(weight) for value, weight in wanted.items()}
        if (unknown := named.keys() - set(target.levels)) and set(target.levels) - named.keys():
            raise ValueError(f"class_weight names {sorted(unknown)}, which are not among the classes {target.levels}")
        factors = np.array([named.get(level, 1.0) for level in target.levels])
    else:
        raise ValueError(f"class_weight must be a dict, 'balanced' or None, not {wanted!r}")
    return np.asarray(weights * factors[codes], dtype=np.float64)
