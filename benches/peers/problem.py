"""The supervised posterior of naive Bayes on one table, laid out as the peers compute it fastest."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benches.common import read_rows

Floats = NDArray[np.float64]
# An array of NumPy, JAX or PyTensor.
Tensor = Any


class Problem:
    """Equal rows are merged, and the cells of all tables lie in one vector, with rows of equal length together.

    The likelihood is that of a softmax regression on reference-coded features. Priors are uniform.
    """

    def __init__(self, table: Path) -> None:
        columns = np.array(read_rows(table)[1:]).T
        codes = np.column_stack([np.unique(column, return_inverse=True)[1] for column in columns])
        # A constant feature has nothing to sample.
        x, y = codes[:, :-1][:, codes[:, :-1].max(axis=0) > 0], codes[:, -1]
        sizes = x.max(axis=0) + 1
        self.classes = int(y.max()) + 1

        # Row 0 is the target's, and row 1 + class * features + feature is that feature's under that class.
        lengths = np.concatenate([[self.classes], np.tile(sizes, self.classes)])
        order = np.argsort(lengths, kind="stable")
        starts = (np.cumsum(lengths[order]) - lengths[order])[np.argsort(order)]
        self.groups = [(int(k), int(rows)) for k, rows in zip(*np.unique(lengths, return_counts=True), strict=True)]
        self.cells = int(lengths.sum())
        self.dimension = self.cells - len(lengths)
        self.class_cell = starts[0] + np.arange(self.classes)
        self.reference_cells = starts[1:].reshape(self.classes, len(sizes))

        feature = np.repeat(np.arange(len(sizes)), sizes - 1)
        state = np.concatenate([np.arange(1, size) for size in sizes])
        self.column_reference = self.reference_cells[:, feature]
        self.column_cell = self.column_reference + state

        patterns, pattern_of = np.unique(x, axis=0, return_inverse=True)
        self.design = (patterns[:, feature] == state).astype(np.float64)
        self.counts = np.zeros((len(patterns), self.classes), dtype=np.int64)
        np.add.at(self.counts, (pattern_of.ravel(), y), 1)
        self.trials = self.counts.sum(axis=1).astype(np.float64)

    def regression(self, log_theta: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Intercepts and slopes against the first class, and the part of the log-likelihood that is linear in them."""
        intercepts = log_theta[self.class_cell] + log_theta[self.reference_cells].sum(axis=1)
        slopes = log_theta[self.column_cell] - log_theta[self.column_reference]
        intercepts, slopes = intercepts[1:] - intercepts[0], slopes[1:] - slopes[0]
        others = self.counts[:, 1:].T
        return intercepts, slopes, (intercepts * others.sum(axis=1)).sum() + (slopes * (others @ self.design)).sum()

    def coordinates(self, theta: Floats) -> Floats:
        """Each row's log ratios against its first cell, for draws by cells."""
        groups = np.split(np.log(theta), np.cumsum([k * rows for k, rows in self.groups])[:-1], axis=1)
        tables = [group.reshape(len(theta), rows, k) for group, (k, rows) in zip(groups, self.groups, strict=True)]
        return np.hstack([(table[..., 1:] - table[..., :1]).reshape(len(theta), -1) for table in tables])

    def log_density(self, points: Floats) -> Floats:
        """The log of prior times likelihood at many points in those coordinates, with every constant."""
        groups = np.split(points, np.cumsum([(k - 1) * rows for k, rows in self.groups])[:-1], axis=1)
        tables = []
        for group, (k, rows) in zip(groups, self.groups, strict=True):
            logits = np.pad(group.reshape(len(points), rows, k - 1), [(0, 0), (0, 0), (1, 0)])
            tables.append((logits - np.logaddexp.reduce(logits, axis=2, keepdims=True)).reshape(len(points), -1))
        log_theta = np.hstack(tables)
        prior = log_theta.sum(axis=1) + sum(rows * math.lgamma(k) for k, rows in self.groups)

        intercepts = log_theta[:, self.class_cell] + log_theta[:, self.reference_cells].sum(axis=2)
        slopes = log_theta[:, self.column_cell] - log_theta[:, self.column_reference]
        logits = (slopes.reshape(-1, slopes.shape[2]) @ self.design.T).reshape(len(points), self.classes, -1)
        logits += intercepts[..., None]
        logits -= logits.max(axis=1, keepdims=True)
        likelihood = (
            logits.reshape(len(points), -1) @ self.counts.T.ravel() - np.log(np.exp(logits).sum(axis=1)) @ self.trials
        )
        return np.asarray(prior + likelihood)
