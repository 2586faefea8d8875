import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import bnql


@parametrize_with_checks(
    [bnql.Classifier(), bnql.Classifier("naive_bayes()", by="posterior")],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "a sampling weight is not a number of repeats"
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_it_works_in_a_pipeline_under_cross_validation(heart):
    scaled = ColumnTransformer([("scale", StandardScaler(), ["age", "max_hr"])], remainder="passthrough")
    pipeline = Pipeline([("columns", scaled), ("model", bnql.Classifier("additive()"))])
    assert cross_val_score(pipeline, *heart, cv=3, scoring="roc_auc").mean() > 0.85


def test_a_grid_search_in_other_processes_picks_the_better_model(heart):
    grid = {"model": ["naive_bayes(xs = [gender])", "naive_bayes()"]}
    search = GridSearchCV(bnql.Classifier(by="posterior"), grid, cv=3, scoring="roc_auc", n_jobs=2).fit(*heart)
    assert search.best_params_ == {"model": "naive_bayes()"}


def test_clones_and_pickles_predict_alike(heart):
    model = bnql.Classifier("additive()", random_state=3).fit(*heart)
    for twin in (pickle.loads(pickle.dumps(model)), clone(model).fit(*heart)):
        assert np.array_equal(twin.predict_interval(heart[0]), model.predict_interval(heart[0]))


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        ([10, 9, 9], [9, 10]),
        (["10", "9", "9"], ["10", "9"]),
        ([True, False, False], [False, True]),
        (np.array([2.0, -1.0, -1.0]), [-1.0, 2.0]),
        (pd.Series(["low", "high", "high"], dtype=pd.CategoricalDtype(["low", "high"], ordered=True)), ["high", "low"]),
        (pl.Series(["low", "high", "high"], dtype=pl.Enum(["low", "mid", "high"])), ["high", "low"]),
    ],
)
def test_classes_keep_their_type_and_are_sorted(y, classes):
    X = pd.DataFrame({"x": ["a", "b", "b"]})
    model = bnql.Classifier("diagnostic()").fit(X, y)
    assert [(type(value), value) for value in model.classes_.tolist()] == [(type(value), value) for value in classes]
    assert model.predict(X).tolist() == list(y)
    assert model.predict_proba(X).sum(axis=1) == pytest.approx(1)


def test_a_count_is_so_many_rows():
    X, y = pd.DataFrame({"x": ["a", "a", "b"]}), ["p", "q", "r"]
    model = bnql.Classifier("diagnostic()").fit(X, y, count=[7, 1, 0])
    assert model.predict_proba(X[:1])[0] == pytest.approx([0.8, 0.2, 0])
    with pytest.raises(ValueError, match="whole numbers.*0.5"):
        model.fit(X, y, count=[1, 0.5, 1])


def test_only_the_ratios_of_sample_weights_matter():
    X, y = pd.DataFrame({"x": ["a", "a", "a"]}), ["p", "q", "q"]

    def chance(weights):
        return bnql.Classifier("diagnostic()").fit(X, y, sample_weight=weights).predict_proba(X[:1])[0, 1]

    assert chance([10, 10, 10]) == chance(None) == pytest.approx(3 / 5)
    # The effective size is 36 / 14, so each tenth of weight is 3/7 of a row.
    assert chance([0.1, 0.2, 0.3]) == pytest.approx((1 + 15 / 7) / (2 + 18 / 7))
    for bad in (-1, float("nan"), float("inf")):
        with pytest.raises(ValueError, match="finite numbers from 0 up"):
            chance([1, bad, 1])


def test_the_target_among_the_features_is_refused(heart):
    with pytest.raises(ValueError, match="holds the target"):
        bnql.Classifier().fit(pd.concat(heart, axis=1), heart[1])
