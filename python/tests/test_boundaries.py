"""A table means the same as a frame of any library, as CSV, as Parquet and in SQL."""

import datetime
import sqlite3
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import roc_auc_score

import bnql

RNG = np.random.default_rng(0)
A, B = RNG.normal(size=(2, 400)).round(1)
Y = (RNG.random(400) < 1 / (1 + np.exp(-3 * A))).astype(int)
X = pd.DataFrame({"a": A, "b": B})


def fitted(table, y=Y):
    return bnql.Classifier("naive_bayes()", by="posterior").fit(table, y)


def columns(table=None, path=None):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bnql.BnqlWarning)
        found = bnql.run(f'data "{path}"' if path else "", data=table).to_dict()["data"]["columns"]
    return {it["name"]: (it["states"], it["counts"], it["missing"], it["ordered"]) for it in found}


def random_table(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(100, 400))
    makers = [
        lambda: pd.Series(rng.normal(size=rows).round(int(rng.integers(1, 4))), dtype="float32"),
        lambda: pd.Series(rng.lognormal(size=rows) * 10.0 ** rng.integers(-3, 6)),
        lambda: pd.Series(rng.poisson(rng.choice([1, 30]), rows), dtype="Int64"),
        lambda: pd.Series(rng.choice([0.1, 0.7, 5.1], rows), dtype="float32"),
        lambda: pd.Series(rng.choice(["é", "O'Brien", "a b", "x,y", "北"], rows)),
        lambda: pd.Series(rng.random(rows) < 0.3, dtype="boolean"),
        lambda: pd.Series(2**60 + rng.integers(0, 3, rows), dtype="Int64"),
    ]
    frame = pd.DataFrame({f"c{at}": makers[at]().mask(rng.random(rows) < 0.05) for at in rng.permutation(len(makers))})
    signal = sum(column.rank(method="dense", pct=True).fillna(0.5) * rng.normal() for _, column in frame.items())
    return frame.assign(y=np.where(signal + rng.normal(0, 0.3, rows) > signal.median(), "q", "p"))


@pytest.mark.parametrize("seed", range(8))
def test_one_table_gives_one_fit_and_its_sql_the_same_predictions(seed, command_line):
    frame = random_table(seed)
    features = frame.drop(columns="y")
    pl.from_pandas(frame).write_csv("t.csv")
    frame.to_parquet("t.parquet")
    model = fitted(features, frame["y"])
    expected = model.predict_proba(features)[:, 1]
    for table in (pl.from_pandas(features), pa.table(features)):
        assert fitted(table, frame["y"]).predict_proba(features)[:, 1] == pytest.approx(expected, abs=1e-9)
    for name, other in [("t.csv", "t.parquet"), ("t.parquet", "t.csv")]:
        source = f'data "{name}"\ntarget y\npredict naive_bayes() by posterior on "{other}"'
        rows = command_line(source)["results"][0]["rows"]
        assert [row["probabilities"]["q"]["mean"] for row in rows] == pytest.approx(expected, abs=1e-6)
    database = sqlite3.connect(":memory:")
    features.to_sql("rows", database, index=False)
    assert [row[-1] for row in database.execute(model.to_sql(table="rows"))] == pytest.approx(expected, abs=1e-3)


def test_parquet_is_read_as_the_frame_that_wrote_it(command_line):
    steps = np.arange(60)
    frame = pd.DataFrame(
        {
            **{unit: pd.to_timedelta(steps * 7, "h").as_unit(unit) for unit in ("s", "ms", "us", "ns")},
            **{
                f"period {unit}": pd.period_range("1969-06-15", periods=4, freq=unit)[steps % 4]
                for unit in ("Y-JUN", "Q", "Q-FEB", "M", "W", "W-WED", "D", "h", "min")
            },
            "stage": pd.Categorical.from_codes(steps % 3, ["mild", "grave", "fatal", "unused"], ordered=True),
            "store": pd.Categorical(steps % 20),
            "bytes": [[b"\xff", b"\xfe", b"ok"][step % 3] for step in steps],
        }
    )
    frame.to_parquet("pandas.parquet", row_group_size=7)
    enum = pl.DataFrame({"stage": pl.Series(["b", "a;1", None, "b"], dtype=pl.Enum(["c", "b", "a;1"]))})
    enum.write_parquet("polars.parquet")
    for table, path in [(frame, "pandas.parquet"), (enum, "polars.parquet")]:
        found = command_line(f'data "{path}"')["data"]["columns"]
        assert {it["name"]: (it["states"], it["counts"], it["missing"], it["ordered"]) for it in found} == columns(
            table
        )
    assert columns(pq.read_table("pandas.parquet", columns=["ns", "stage", "bytes"])).items() <= columns(frame).items()


@pytest.mark.parametrize("kind", [lambda y: pd.Series(pd.Categorical(y, ["low", "high"])), pl.Enum(["low", "high"])])
def test_classes_are_sorted_whatever_the_order_of_a_categorical(kind):
    words = np.where(Y, "high", "low")
    model = fitted(X, pl.Series(words, dtype=kind) if isinstance(kind, pl.Enum) else kind(words))
    model.save("m.bnm")
    for each in (model, bnql.Classifier.load("m.bnm")):
        assert each.classes_.tolist() == ["high", "low"]
        assert roc_auc_score(words, each.predict_proba(X)[:, 1]) > 0.85


def test_a_record_array_is_read_by_its_fields():
    records = np.zeros(400, dtype=[("tag", "S3"), ("b", ">f8"), ("a", "f4"), ("w", "f8")])
    records["a"], records["b"], records["w"] = A, B, 1 + Y
    expected = fitted(X).predict_proba(X)
    assert np.array_equal(fitted(X).predict_proba({"a": records["a"], "b": records["b"]}), expected)
    assert np.array_equal(fitted(X).predict_proba(records[["b", "a"]]), expected)
    weighted = [bnql.Classifier("additive()").fit(X, Y, w).predict_proba(X) for w in (records["w"], 1 + Y)]
    assert np.array_equal(*weighted)


@pytest.mark.parametrize("names", [[2021, 2022], [0, 1], [1, 0], [("a", 1), ("a", 2)]])
def test_columns_are_matched_by_names_of_any_type(names):
    table = X.set_axis(names, axis=1)
    assert np.array_equal(fitted(table).predict_proba(table.iloc[:, ::-1]), fitted(X).predict_proba(X))
    assert np.array_equal(fitted(table).predict_proba(X.to_numpy()), fitted(X).predict_proba(X))


def test_widening_a_float_changes_nothing():
    narrow = X.assign(few=np.resize([0.1, 5.1, 0.7], 400)).astype("float32")
    assert columns(narrow.astype("float64")) == columns(narrow)


@pytest.mark.parametrize("kind", ["int64", "Int64", "category", object])
def test_long_codes_stay_apart_in_any_batch(kind):
    table = pd.DataFrame({"code": pd.Series(-(2**60) - Y).astype(kind), "other": 0.5})
    model = fitted(table)
    for rows in (1, 5, 400):
        assert model.predict(table[:rows]).tolist() == Y[:rows].tolist()
    assert model.predict([[-(2**60) - 1, 0.5], [-(2**60), 0.5]]).tolist() == [1, 0]


def test_a_dictionary_of_scalars_is_one_row():
    table = X.assign(word="ab", day=datetime.date(2024, 1, 1))
    with pytest.warns(bnql.BnqlWarning, match="day"):
        model = fitted(table)
    assert np.array_equal(model.predict_proba(table.iloc[0].to_dict()), model.predict_proba(table[:1]))
    assert np.array_equal(fitted(X).predict_proba({"a": pd.NA, "b": None}), fitted(X).predict_proba([[None, None]]))


@pytest.mark.parametrize(
    ("table", "words"),
    [(pl.LazyFrame({"a": A}), "collect"), ("t.csv", "a str cannot"), (iter([]), "cannot be read as a table")],
)
def test_what_is_no_table_is_refused(table, words):
    with pytest.raises(TypeError, match=words):
        fitted(table)


@pytest.mark.parametrize("kind", [object, str])
def test_numbers_with_a_few_words_get_a_hint(kind):
    with pytest.warns(bnql.BnqlWarning, match=r"row 1, column `a`: `\?` is text among numbers"):
        fitted(pd.DataFrame({"a": pd.Series(["?", *A[1:]], dtype=kind)}))


@pytest.mark.parametrize("empty", range(3))
def test_a_loaded_fit_takes_the_array_that_it_was_fitted_to(empty):
    array = np.insert(X.to_numpy(), empty, np.nan, axis=1)
    with pytest.warns(bnql.BnqlWarning, match="missing in every row"):
        model = fitted(array)
    model.save("m.bnm")
    assert np.array_equal(bnql.Classifier.load("m.bnm").predict_proba(array), model.predict_proba(array))
