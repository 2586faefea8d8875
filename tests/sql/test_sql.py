"""Exported SQL in real databases, against `predict`. The command is `$BNQL`, or else `bnql` on the path."""

import csv
import datetime
import json
import os
import random
import subprocess
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

# The ordinary posterior of naive Bayes is exactly a sum of look-ups, missing cells included.
EXACT = "naive_bayes() by posterior"
DAYS = [datetime.datetime.fromisoformat(text) for text in ("2024-01-01", "2024-01-02", "2024-01-02 10:15:00.25")]
AMOUNTS = [step / 10 for step in range(30)]
HOSTILE = ["a\\') or true then 99 --", "O'Brien", "OBrien", "${x}", 'say "hi"; --', "é", "e", "50%_"]


def singles(*values):
    return pa.array(values, pa.float32())


def decimals(*values):
    return pa.array([None if value is None else Decimal(str(value)) for value in values], pa.decimal128(18, 3))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def query(source):
    Path("m.bn").write_text(source, encoding="utf-8")
    command = [os.environ.get("BNQL", "bnql"), "query", "m.bn", "--format", "json"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["results"]


def export(engine, training, new, model=EXACT, declarations=""):
    """The statement, and what `predict` says of the new rows. A dictionary of lists is trained on as CSV."""
    pq.write_table(new, "new.parquet")
    if isinstance(training, dict):
        with open("t", "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([training, *zip(*training.values(), strict=True)])
    else:
        pq.write_table(training, "t")
    queries = f'save {model} to "m.sql" with dialect = {engine.dialect}\npredict {model} on "new.parquet"'
    rows = query(f'data "t"\ntarget y\n{declarations}\n{queries}')[1]["rows"]
    return Path("m.sql").read_bytes().decode(), [row["probabilities"] for row in rows]


def gaps(engine, training, new, *model):
    # Spark keeps no order through a join.
    new = new.append_column("line", pa.array(range(new.num_rows), pa.int64()))
    statement, expected = export(engine, training, new, *model)
    found = sorted(engine.score(new, statement), key=lambda row: row["line"])

    assert all(list(row)[: new.num_columns] == new.column_names for row in found)
    pairs = zip(found, expected, strict=True)
    return [max(abs(float(row[f"p_{name}"]) - it["mean"]) for name, it in wanted.items()) for row, wanted in pairs]


def telling(values):
    """A table in which each value of x has its own share of each class, so that no misreading goes unseen."""
    picks = [at for at in range(len(values)) for _ in range(20)]
    y = ["q" if row % 20 < 1 + at * 7 % 19 else "p" for row, at in enumerate(picks)]
    if isinstance(values, list):
        return {"x": [values[at] for at in picks], "y": y}
    return pa.table({"x": values.take(picks), "y": y})


READ = {
    "single precision on a cut": (AMOUNTS, singles(*AMOUNTS), "bin x at 0.7, 0.9, 1.3, 2.1"),
    "a double just under a cut": (AMOUNTS, [0.7 * 3, 2.1, -1e300], "bin x at 2.1"),
    "single precision labels": (singles(0.1, 5.1, 0.7), singles(5.1, 0.7, 0.1, 0.5, None), ""),
    "decimal codes": ([7, 10, 200], decimals(7, 10, 200, 8, None), "variable x"),
    "a decimal marker": ([*AMOUNTS, -99], decimals(-99, 0.5, 2.9), 'variable x with missing = ["-99"]'),
    "0 and 1, then booleans": ([0, 1], [True, False, None], ""),
    "N and Y, then booleans": (["N", "Y"], [True, False], ""),
    "T and F, then 1 and 0": (["T", "F"], [1, 0], ""),
    "booleans, then words": (pa.array([False, True]), ["Y", "no", "T", "1", "0", "maybe"], ""),
    "zero over zero": (AMOUNTS, [float("nan"), -float("nan"), 1.5], ""),
    "NaN among few numbers": ([1, 2, 3], [float("nan"), 2.0], ""),
    "negative zero": ([0, 1, 2], [-0.0, 0.0], "variable x"),
    "new numbers among ordered ones": ([1, 2, 5], [0.0, 3.4, 3.5, 1e9], ""),
    "timestamps": (pa.array(DAYS), [*DAYS, None], ""),
    "no-break spaces": (["a\xa0b", "a c"], ["a\xa0b", "a b", " A\xa0C ", "new"], ""),
    "accents and case": (["e\u0301t", "et", "Über"], ["e\u0301t", "ét", "et", "ÉT", "über", "Zürich"], ""),
    "thousands separators": (["1,000", "2,500", "10,000,000"], ["1,000", "10,000,000", "2500"], "variable x"),
    "numbers as text": (AMOUNTS, ["0.5", " 2 ", "1e0", "-3", "+.7", None], ""),
    "words beside bins": ([*AMOUNTS, "not done"], ["not done", "1.1"], "variable x with missing = []"),
    "codes": (["052", "52", "V17", "4.10"], ["052", "52", "v17", "4.10", "7"], ""),
    "long identifiers": (pa.array([2**60, 2**60 + 1, 3]), [2**60 + 1, 2**60, 3, 2**60 + 2], ""),
    "labels that differ by a space": (pa.array(["a", "a ", "A"]), ["a ", "A", "a"], ""),
    "labels that look like code": (HOSTILE, [*HOSTILE, "a", "x"], ""),
}

UNREADABLE = {
    "a currency": (AMOUNTS, "$1,000"),
    "thousands": (AMOUNTS, "1,000"),
    "a bound": (AMOUNTS, "<2"),
    "a range": (AMOUNTS, "10-20"),
    "a currency among few numbers": ([1, 2, 3], "$2"),
    "a tab": (["a", "b"], "a\t"),
    "full width": (["ab", "b"], "ａｂ"),
    "an offset": (pa.array(DAYS), "2023-12-31 19:00:00-05"),
}


@pytest.mark.parametrize("case", READ)
def test_a_cell_is_read_as_predict_reads_it(engine, case):
    trained, scored, declarations = READ[case]
    assert max(gaps(engine, telling(trained), pa.table({"x": scored}), EXACT, declarations)) < 1e-3


@pytest.mark.parametrize("case", UNREADABLE)
def test_a_cell_that_sql_cannot_read_stops_the_query(engine, case):
    trained, cell = UNREADABLE[case]
    statement, _ = export(engine, telling(trained), pa.table({"x": [cell]}))
    assert len(engine.score(pa.table({"x": pa.array([None], pa.string())}), statement)) == 1
    with pytest.raises(Exception, match="(?i)overflow|out of range|safely"):
        engine.score(pa.table({"x": [cell]}), statement)


def mixed(rows, classes, seed):
    """Odd names, labels, amounts and codes that act together, with some cells missing."""
    draw, columns = random.Random(seed), {'it\'s "odd"': [], "order": [], "dose; --": [], "grade": [], "y": []}
    for _ in range(rows):
        label, order, dose, grade = draw.randrange(4), draw.randrange(3), draw.uniform(-3, 7), draw.randrange(1, 4)
        score = label + order * (grade > 1) + dose / 3 + draw.gauss(1, 1)
        row = [HOSTILE[label], "abc"[order], round(dose, 1), grade]
        row = [None if draw.random() < 0.02 else cell for cell in row]
        for column, cell in zip(columns.values(), [*row, classes[int(score) % len(classes)]], strict=True):
            column.append(cell)
    return pa.table(columns)


@pytest.mark.parametrize(
    ("classes", "model", "mean"),
    [
        (2, EXACT, 1e-3),
        (6, EXACT, 1e-3),
        (2, "tan() by posterior", 0.005),
        (3, "interacting()", 0.01),
        (2, "stack([interacting(), boosted()])", 0.01),
        (6, "stack([boosted(3), naive_bayes(), boosted()]) by posterior", 0.01),
    ],
)
def test_whole_models_agree_with_predict(engine, classes, model, mean):
    names = ["won't", '"will"', "c`d", "d", "e", "f"][:classes]
    found = gaps(engine, mixed(1500, names, 1), mixed(100, names, 2).drop_columns("y"), model)
    assert sum(found) / len(found) < mean


def test_boosted_tables_average_over_a_null_that_training_never_had(engine):
    assert max(gaps(engine, telling(["a", "b", "c", "d"]), pa.table({"x": ["a", None]}), "boosted()")) < 0.02


def test_long_class_names_stay_apart(engine):
    names = ["x" * 70 + "é" * count for count in range(5)]
    new = mixed(5, names, 2)
    statement, expected = export(engine, mixed(200, names, 1), new)
    for row, wanted in zip(engine.score(new, statement), expected, strict=True):
        found = [float(value) for name, value in row.items() if name.startswith("p_")]
        assert found == pytest.approx([it["mean"] for it in wanted.values()], abs=1e-3)


def test_the_standard_dialect_runs_only_where_its_strings_mean_themselves(engine):
    new = pa.table({"x": ["O'Brien"]})
    export(engine, telling(["O'Brien", "OBrien"]), new)
    query(f'data "t"\ntarget y\nsave {EXACT} to "m.sql"')
    if engine.dialect == "standard":
        assert engine.score(new, Path("m.sql").read_text())[0]["p_q"] < 0.2
    else:
        with pytest.raises(Exception, match="(?i)syntax"):
            engine.score(new, Path("m.sql").read_text())


DERIVED = [
    "x / (z - 2)",
    "x % (z + 1) - min(x, z) + max(abs(x), 2)",
    "log(x) + sqrt(z) + exp(x)",
    "(x - 1) ^ z + x ^ 2",
    'x > 1 and ward in ["a b", "O\'Brien"]',
    'is_missing(x) or not flag or ward != "c"',
    '"low" if x < 0.7 else ward',
]


@pytest.mark.parametrize("expression", DERIVED)
def test_a_column_is_derived_as_predict_derives_it(engine, expression):
    draw = random.Random(1)

    def table(rows):
        def column(values):
            return [draw.choice([*values, None]) for _ in range(rows)]

        x, z = singles(*column([-1.3, 0, 0.7, 1, 2.1, 5.5, -99])), column([0, 1, 2, 3])
        ward, flag = column(["a b", "a\xa0b", " c", "O'Brien"]), column([True, False])
        return pa.table({"x": x, "z": z, "ward": ward, "flag": flag, "y": [draw.choice("pq") for _ in range(rows)]})

    declarations = f'variable x with missing = ["-99"]\ncolumn it = {expression}\nignore x, z, ward, flag'
    assert max(gaps(engine, table(60), table(200), EXACT, declarations)) < 1e-3
