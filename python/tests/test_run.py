import os
import pickle
import re
import runpy
import signal
import subprocess
import sys
import threading
from pathlib import Path

import arviz
import pytest

import bnql

TITANIC = 'data "titanic.csv"\ntarget survived\n'
ENDLESS = 'data "vote.csv"\ntarget party\nevaluate tan() with repeats = 1000'


@pytest.mark.parametrize(
    ("query", "columns"),
    [
        ("posterior naive_bayes()", {"variable", "state", "given.survived", "mean", "lower"}),
        ("posterior naive_bayes() given sex = male", {"variable", "state", "mean"}),
        ("posterior naive_bayes() of sex, age with joint = true", {"states.sex", "mean"}),
        ("estimate naive_bayes() by ml, cml", {"by", "variable", "mean"}),
        ("effects naive_bayes()", {"variable", "state", "rows", "odds_ratio.median"}),
        ("score naive_bayes(), tan() by marginal", {"model", "by", "value", "se"}),
        ("evaluate naive_bayes() by posterior", {"model", "log_loss", "auc"}),
        ('predict naive_bayes() on "titanic.csv"', {"predicted", "probabilities.yes.mean"}),
        ("simulate naive_bayes() with rows = 3", {"sex", "survived"}),
        ("most probable naive_bayes() given sex = male", {"variable", "state"}),
        ("information naive_bayes()", {"variable", "information"}),
    ],
)
def test_each_result_becomes_a_frame_and_a_page(query, columns):
    result = bnql.run(TITANIC + query).results[0]
    assert columns <= set(result.to_frame().columns)
    assert result.to_frame(polars=True).shape == result.to_frame().shape
    assert "<table" in result.to_html() and result._repr_html_().startswith("<iframe")


def test_a_result_shows_only_its_own_part():
    report = bnql.run(TITANIC + "score tan() by marginal\nsimulate naive_bayes() with rows = 2")
    assert "marginal" in repr(report.results[0]) and "marginal" in report.results[0].to_html()
    assert "marginal" in report.to_html() and "marginal" not in report.results[1].to_html()


def test_draws_go_to_arviz():
    result = bnql.run(TITANIC + "supervised posterior naive_bayes() with chains = 2, draws = 2000").results[0]
    draws = result.to_arviz()
    assert draws.posterior["sex"].shape == (2, 1000, 4)
    expected = [cell["mean"] for cell in result["parameters"] if cell["variable"] == "sex"]
    assert arviz.summary(draws, var_names="sex", round_to="none")["mean"].tolist() == pytest.approx(expected)


def test_a_classifier_gives_its_effects_and_draws(heart):
    model = bnql.Classifier("additive()").fit(*heart)
    model.save("m.bnm")
    expected = bnql.run('effects load("m.bnm")').results[0]
    assert model.effects().to_frame()["mean"].tolist() == pytest.approx(expected.to_frame()["mean"].tolist())
    assert list(model.posterior().to_arviz().posterior) == ["logit_diameter_narrowing"]


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        ("model m {", bnql.ParseError),
        (TITANIC + "score naive_bays()", bnql.ModelError),
        ('data "ragged.csv"', bnql.DataError),
        ('simulate load("ragged.bnm")', bnql.FormatError),
        ('data "absent.csv"', bnql.FileError),
        (TITANIC + "simulate naive_bayes() with rows = 100000000", bnql.LimitError),
    ],
)
def test_errors_have_a_class(source, kind):
    for name in ("ragged.csv", "ragged.bnm"):
        Path(name).write_text("a,b\nx,y\nx,y\nx,y,z\nx,y\n")
    with pytest.raises(kind):
        bnql.run(source)


def test_an_error_keeps_its_place_and_help():
    with pytest.raises(bnql.Error) as caught:
        bnql.run(TITANIC + "score naive_bays()")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.place.line, error.place.column, error.help) == (3, 7, "did you mean `naive_bayes`?")
    assert str(error).startswith("source:3:7: ")


def test_ctrl_c_stops_the_work_and_long_work_shows_progress(capsys):
    # A shell's background job starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer is Python code, so it fires only if the interpreter's lock is free.
    threading.Timer(3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        bnql.run(ENDLESS + ' to "held-out.csv"', progress=True)
    assert "evaluate tan()" in capsys.readouterr().err
    assert not list(Path().glob("*held-out*"))


def test_only_numpy_is_needed():
    script = """
import sys
sys.modules.update(dict.fromkeys(["sklearn", "pandas", "polars", "scipy", "arviz"]))
import bnql
model = bnql.Classifier("diagnostic()").fit([["a"], ["b"]], ["p", "q"])
print(model.predict([["b"]])[0])
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "q\n"


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_code_of_the_manual_runs(page):
    blocks = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / page).read_text(), re.DOTALL)
    assert blocks
    Path("page.py").write_text("\n".join(blocks))
    runpy.run_path("page.py")
