"""From a raw frame to reasons, slopes and risks."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bnql

RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {"weight": RNG.normal(75, 12, 900).round(), "height": RNG.normal(1.7, 0.1, 900).round(2)},
    index=range(1000, 1900),
)
Y = np.where(RNG.random(900) < 1 / (1 + np.exp(7 - 0.2 * X.weight / X.height**2)), "ill", "well")
BMI = "column bmi = weight / height ^ 2\nignore weight, height\nmodel m { logistic y given linear(bmi) }"


def test_reasons_add_up_to_the_log_odds():
    model = bnql.Classifier("additive()").fit(X, Y)
    reasons, chances = model.explain(X), model.predict_proba(X)
    assert list(reasons) == ["weight", "height", "(base)", "(class)"] and reasons.index.equals(X.index)
    assert set(reasons.pop("(class)")) == {"well"}
    # The probabilities are means over the weights, and the reasons those of the mean weights.
    assert np.abs(reasons.sum(axis=1) - np.log(chances[:, 1] / chances[:, 0])).mean() < 0.03
    other = model.explain(pl.from_pandas(X), positive="ill")
    assert np.allclose(other["weight"], -reasons["weight"])


def test_a_derived_column_needs_only_the_raw_ones_even_after_saving(tmp_path):
    model = bnql.Classifier("m", source=BMI).fit(X, Y)
    model.save(tmp_path / "m.bnm")
    assert np.array_equal(bnql.Classifier.load(tmp_path / "m.bnm").predict_proba(X.to_numpy()), model.predict_proba(X))
    [slope] = model.effects(positive="ill", per={"bmi": 5}, reference={"bmi": 25}).to_dict()["slopes"]
    assert abs(slope["mean"] - 1.0) < 3 * slope["sd"]


def test_a_query_names_a_frame():
    source = f'target y\n{BMI}\npredict m on "new"\nevaluate m on "test"'
    report = bnql.run(source, X.assign(y=Y), tables={"new": X[:3], "test": X.assign(y=Y)[:200]})
    assert (report.results[0].to_dict()["row_count"], report.results[1].to_dict()["test_rows"]) == (3, 200)


def test_class_weights_are_sample_weights():
    def chances(weights=None, **options):
        return bnql.Classifier("naive_bayes()", by="posterior", **options).fit(X, Y, weights).predict_proba(X)

    ratio = np.mean(Y == "well") / np.mean(Y == "ill")
    expected = chances(np.where(Y == "ill", ratio, 1))
    assert np.allclose(chances(class_weight="balanced"), expected)
    assert np.allclose(chances(class_weight={"ill": ratio}), expected)
    with pytest.raises(ValueError, match="sick"):
        chances(class_weight={"sick": 2})


def test_drifted_rows_get_a_warning():
    model = bnql.Classifier("additive()").fit(X, Y)
    with pytest.warns(bnql.BnqlWarning, match="`weight` has drifted"):
        model.predict(X.assign(weight=X.weight * 0.85))
