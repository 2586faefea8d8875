"""A classifier with scikit-learn's interface."""

import os
import tempfile
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bnql import _core, _tables, _target
from bnql._base import Estimator, NotFittedError
from bnql._columns import Column, label
from bnql._job import Job, warn
from bnql.report import Report, Result

# Fewer rows than this are predicted sooner than a second thread starts.
ROWS_FOR_THREADS = 256


def _pairs(values: dict[str, Any]) -> str:
    """A list of pairs in the language."""
    pairs = (f"({_core.quote_name(name)}, {_core.quote_string(label(value))})" for name, value in values.items())
    return f"[{', '.join(pairs)}]"


class Classifier(Estimator):
    """Any bnql model, fitted to a data frame or an array.

    Parameters
    ----------
    model : an expression of the language, such as `"additive()"` or `"average([naive_bayes(), tan()])"`.
    source : declarations that the model needs: bins, orders, models and families. The target is declared for you.
    by : the fit, which is `"supervised"`, `"posterior"`, `"cml"` or `"ml"`.
    class_weight : a weight for each class, or `"balanced"`. It multiplies `sample_weight`, and moves the probabilities.
    random_state : the seed. None is 1, as on the command line, so a fit can always be repeated.
    n_jobs : the threads. None or -1 is one for each core. It never changes a result.
    progress : whether work of over two seconds shows its progress. None means in a terminal or a notebook.

    Attributes
    ----------
    classes_ : the classes, sorted, which is the order of the probabilities.
    n_features_in_, feature_names_in_ : the training columns; their names only if those were strings.
    """

    classes_: NDArray[Any]
    n_features_in_: int
    feature_names_in_: NDArray[np.object_]

    def __init__(
        self,
        model: str = "auto()",
        *,
        source: str = "",
        by: Literal["supervised", "posterior", "cml", "ml"] = "supervised",
        class_weight: dict[Any, float] | Literal["balanced"] | None = None,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.model = model
        self.source = source
        self.by = by
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, count: Any = None) -> "Classifier":
        """Learns from the rows. `sample_weight` says how much each stands for, and `count` how often it occurred."""
        features = _tables.columns(X)
        shape = (len(features[0].cells) if features else len(X), len(features))
        if 0 in shape:
            what = "sample" if features else "feature"
            raise ValueError(f"Found 0 {what}(s) (shape={shape}) while a minimum of 1 is required.")
        names = [column.name for column in features]
        name = y.name if isinstance(getattr(y, "name", None), str) and y.name else "y"
        if name in names and name != "y":
            raise ValueError(f"X holds the target {name!r}; drop that column, or rename y")
        while name in names:
            name += "_"
        classes, target = _target.encode(name, y)
        counts, weights = _target.counts(count, shape[0]), _target.weights(sample_weight, shape[0])
        if self.class_weight is not None:
            weights = _target.weigh_classes(self.class_weight, target, counts, weights)
        request = (self.model, f"{self.source}\ntarget {_core.quote_name(name)}", self.by)
        with self._job(self._seed()) as job:
            fit = _core.learn(request, [*features, target], counts, weights, job)
        keys = _tables.keys(X)
        self._adopt(fit, classes, names, has_names=keys is not None and all(isinstance(key, str) for key in keys))
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The probability of each class: rows × classes."""
        return self._forecast(X, None)[:, :, 0]

    def predict_interval(self, X: Any, interval: float = 0.9) -> NDArray[np.float64]:
        """The ends of a central credible interval for each probability: rows × classes × 2."""
        return self._forecast(X, interval)

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def explain(self, X: Any, positive: Any = None) -> Any:
        """What each feature adds to each row's log odds, beside the columns `(base)` and `(class)`.

        The class is `positive`, or else the second of two, or else the row's most probable. The result is a polars
        frame if `X` is one, and otherwise a pandas frame.
        """
        fit, features = self._fitted(), self._features(X)
        if positive is None and len(self.classes_) == 2:
            positive = self.classes_.tolist()[1]
        with self._job() as job:
            names, classes, bases, parts = fit.explain(features, None if positive is None else label(positive), job)
        own = {label(value): value for value in self.classes_.tolist()}
        columns = dict(zip(names, parts.reshape(len(bases), len(names)).T, strict=True))
        return _tables.like(X, {**columns, "(base)": bases, "(class)": [own.get(text, text) for text in classes]})

    def effects(
        self,
        interval: float = 0.9,
        positive: Any = None,
        reference: Literal["first", "commonest"] | dict[str, Any] | None = None,
        *,
        per: dict[str, float] | None = None,
        measure: Literal["odds", "risk"] = "odds",
    ) -> Result:
        """What each state of each feature does to the log odds, as the `effects` query gives it."""
        options = f"interval = {float(interval)}, measure = {_core.quote_name(measure)}, per = {_pairs(per or {})}"
        if reference is not None:
            written = _core.quote_name(reference) if isinstance(reference, str) else _pairs(reference)
            options += f", reference = {written}"
        if positive is not None:
            options += f", positive = {_core.quote_string(label(positive))}"
        return self._ask(f"effects fit by {self._fitted().by()} with {options}")

    def posterior(self) -> Result:
        """The posterior of the parameters, with the sampler's diagnostics. Its `to_arviz` gives the draws."""
        return self._ask("supervised posterior fit" if self._fitted().by() == "supervised" else "posterior fit")

    def to_sql(self, dialect: Literal["standard", "mysql", "spark"] | None = None, table: str = "new_rows") -> str:
        """One `SELECT` that scores the rows of `table`. Its opening comment states its gap to `predict_proba`."""
        with self._job() as job:
            return self._fitted().to_sql(dialect, table, job)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a `.bnm` file, which the command line reads too, or a `.sql` file in the standard dialect."""
        ending = Path(path).suffix.lower()
        if ending not in (".bnm", ".sql"):
            raise ValueError("the name must end in .bnm or .sql; `bnql.run` with `save` writes other formats")
        if ending == ".sql":
            Path(path).write_text(self.to_sql(), encoding="utf-8", newline="")
        else:
            self._ask(f"save fit by {self._fitted().by()} to {_core.quote_string(os.fspath(path))}")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Classifier":
        """Reads a `.bnm` file. Fitting the result again loads the same file, and learns nothing."""
        fit = _core.Fit(os.fspath(path), Path(path).read_bytes())
        loaded = cls(f"load({_core.quote_string(os.fspath(path))})", by=fit.by())
        names = fit.columns()
        has_names = set(names) != set(_tables.positions(len(names)))
        loaded._adopt(fit, _target.classes_of(fit.classes()), names, has_names)
        return loaded

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fit")

    def _adopt(self, fit: _core.Fit, classes: NDArray[Any], names: list[str], has_names: bool) -> None:
        positions = {text: position for position, text in enumerate(fit.classes())}
        order = [positions.get(label(value), -1) for value in classes.tolist()]
        if max(order) < 0:
            raise ValueError(f"the model predicts {list(positions)}, which are not the classes of y")
        self._fit, self._names, self._order = fit, names, np.array(order)
        self.classes_, self.n_features_in_ = classes, len(names)
        vars(self).pop("feature_names_in_", None)
        if has_names:
            self.feature_names_in_ = np.array(names, dtype=object)

    def _fitted(self) -> _core.Fit:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This Classifier is not fitted yet. Call `fit` first")
        return self._fit

    def _seed(self) -> int:
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(2**31))
        return 1 if self.random_state is None else int(self.random_state)

    def _job(self, seed: int = 1, rows: int = ROWS_FOR_THREADS) -> Job:
        threads = self.n_jobs
        if threads is not None and threads < 0:
            threads = None if threads == -1 else max(1, (os.cpu_count() or 1) + 1 + threads)
        return Job(seed, threads if rows >= ROWS_FOR_THREADS else 1, self.progress)

    def _ask(self, query: str) -> Result:
        """The answer to a query about the model called `fit`."""
        with tempfile.TemporaryDirectory() as folder, self._job() as job:
            saved = Path(folder, "fit.bnm")
            saved.write_bytes(self._fitted().to_bytes())
            source = f"model fit = load({_core.quote_string(str(saved))})\n{query}"
            return Report(_core.run(source, None, [], job)).results[0]

    def _features(self, X: Any) -> list[Column]:
        """Matches columns by name where both tables have names, and otherwise by position."""
        features = _tables.columns(X, for_training=False)
        given, fitted = {column.name for column in features}, set(self._names)
        has_names = hasattr(self, "feature_names_in_") or fitted != set(_tables.positions(len(fitted)))
        keys = _tables.keys(X)
        if keys is not None and (given == fitted or (has_names and keys != list(range(len(keys))))):
            if extra := given - fitted:
                warn("unused-column", f"the model was not fitted to {sorted(extra)}, so it does not read them")
            return features
        # A loaded fit may be given just the columns that it kept.
        is_loaded = self.model.startswith("load(") and len(features) != self.n_features_in_
        names = self._fitted().features() if is_loaded else self._names
        if len(features) != len(names):
            raise ValueError(
                f"X has {len(features)} features, but Classifier is expecting {self.n_features_in_} features as input"
            )
        return [column._replace(name=name) for column, name in zip(features, names, strict=True)]

    def _forecast(self, X: Any, interval: float | None) -> NDArray[np.float64]:
        fit = self._fitted()
        features = self._features(X)
        with self._job(rows=len(features[0].cells) if features else 0) as job:
            numbers = fit.predict(features, interval, job)[:, self._order]
        # A class that only rows of weight zero had is not one of the fit's.
        numbers[:, self._order < 0] = 0.0
        return numbers
