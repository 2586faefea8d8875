import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bnql

LABELS = ["NA", "007", None, "7"]


def read(table):
    """How each column was read: its states, and how many cells were missing."""
    columns = bnql.run("", data=table).to_dict()["data"]["columns"]
    return {column["name"]: (column["states"], column["missing"]) for column in columns}


def test_pandas_types_are_believed():
    frame = pd.DataFrame(
        {
            "object": pd.Series(LABELS, dtype=object),
            "string": pd.Series(LABELS, dtype="string"),
            "category": pd.Categorical(LABELS),
            "stage": pd.Categorical(["b", "a", None, "b"], ["c", "b", "a"], ordered=True),
            "truth": pd.array([True, None, False, True], dtype="boolean"),
            "whole": pd.array([1, None, 3, 3], dtype="Int64"),
            "single": np.array([5.1, np.nan, 0.1, 0.1], dtype=np.float32),
            "decimal": [decimal.Decimal("1.5"), None, decimal.Decimal(2), decimal.Decimal(2)],
        }
    )
    found = read(frame)
    assert found["object"] == found["string"] == found["category"]
    assert (sorted(found["object"][0]), found["object"][1]) == (["007", "7", "NA"], 1)
    assert found["stage"] == (["c", "b", "a"], 1)
    assert found["truth"] == (["false", "true"], 1)
    assert found["whole"] == (["1", "3"], 1)
    assert found["single"] == (["0.1", "5.1"], 1)
    assert found["decimal"] == (["1.5", "2"], 1)
    assert read(frame.convert_dtypes(dtype_backend="pyarrow").drop(columns="single")).items() <= found.items()


def test_polars_types_are_believed():
    frame = pl.DataFrame(
        {
            "string": LABELS,
            "category": pl.Series(LABELS, dtype=pl.Categorical),
            "stage": pl.Series(["b", "a", None, "b"], dtype=pl.Enum(["c", "b", "a"])),
            "truth": [True, None, False, True],
            "whole": [1, None, 3, 3],
            "single": pl.Series([5.1, None, 0.1, 0.1], dtype=pl.Float32),
        }
    )
    found = read(frame)
    assert found["string"] == found["category"] == read({"x": LABELS})["x"]
    assert [found[name] for name in ("stage", "truth", "whole", "single")] == [
        (["c", "b", "a"], 1),
        (["false", "true"], 1),
        (["1", "3"], 1),
        (["0.1", "5.1"], 1),
    ]


def test_arrays_keep_their_numbers_and_their_masks():
    assert read([[1.5, "a"], [None, "b"]]) == {"x0": (["1.5"], 1), "x1": (["a", "b"], 0)}
    assert read(np.ma.masked_equal([[1], [2], [-9]], -9)) == {"x0": (["1", "2"], 1)}


def test_no_column_is_dropped_silently():
    days = [datetime.date(2024, 1, 1) + datetime.timedelta(day) for day in range(60)]
    frame = pd.DataFrame({"id": [f"p{row}" for row in range(60)], "day": days, "empty": np.nan})
    with pytest.warns(bnql.BnqlWarning) as caught:
        found = read(frame)
    assert len(found["id"][0]) == 60
    assert all(any(name in str(warning.message) for warning in caught) for name in ("day", "empty"))


def test_every_kind_of_table_predicts_alike(heart):
    X, y = heart
    model = bnql.Classifier("additive()").fit(X, y)
    expected = model.predict_proba(X)
    for table in (pl.from_pandas(X), X.to_numpy(), X[X.columns[::-1]], X.astype({"thal": "category"})):
        assert np.array_equal(model.predict_proba(table), expected)
    assert np.array_equal(np.vstack([model.predict_proba(X[row : row + 1]) for row in range(len(X))]), expected)


@pytest.mark.parametrize(
    "column",
    [
        pd.arrays.SparseArray([0.1, 0.3, np.nan]),
        pd.arrays.SparseArray(np.array([0.1, 0.3, np.nan], dtype=np.float32)),
        pd.array([True, False, None], dtype="boolean"),
        pd.array([1, 2, None], dtype="Int64"),
        pd.Categorical([7, 10, None]),
        np.array([True, False, False]),
    ],
)
def test_a_row_alone_is_read_as_it_is_among_many(column):
    X = pd.DataFrame({"x": column, "other": 1.5}).iloc[[0, 1, 2] * 10]
    model = bnql.Classifier("naive_bayes()", by="posterior").fit(X, ["p", "q", "q"] * 10)
    expected = model.predict_proba(X)[:3]
    assert expected[0, 0] > 0.5 > expected[1, 0]
    assert np.array_equal(model.predict_proba(X[:3]), expected)
    assert np.array_equal(np.vstack([model.predict_proba(X[row : row + 1]) for row in range(3)]), expected)


def test_new_rows_may_lack_columns_and_have_new_labels(heart):
    X, y = heart
    model = bnql.Classifier("naive_bayes()", by="posterior").fit(X, y)
    expected = model.predict_proba(X.assign(thal=None))
    for table, code in [(X.drop(columns="thal"), "absent-column"), (X.assign(thal="new"), "unseen-label")]:
        with pytest.warns(bnql.BnqlWarning, match="thal") as caught:
            assert np.array_equal(model.predict_proba(table), expected)
        assert (caught[0].message.code, caught[0].filename) == (code, __file__)
    with pytest.warns(bnql.BnqlWarning, match="extra"):
        model.predict(X.assign(extra=1))
