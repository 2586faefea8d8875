"""The two posteriors that the peers sample, each in their three languages."""

import json
import subprocess
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import pymc
import pytensor.tensor as pt

from benches import common
from benches.peers.problem import Problem, Tensor

# `additive()` with its scales fixed, so that no sampler has to learn them.
ADDITIVE = "model fixed {\n  logistic target given features with scale = 1\n}\n"


class NaiveBayes:
    """The quantities are the cells of the tables."""

    stan_file = "naive_bayes.stan"

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def stan_data(self) -> dict[str, Any]:
        problem = self.problem
        if problem.classes == 2:
            design, outcome, trials = problem.design, problem.counts[:, 1], problem.counts.sum(axis=1)
        else:
            # Stan's fused softmax regression takes no weights.
            rows = np.repeat(np.arange(problem.counts.size), problem.counts.ravel())
            design, outcome = problem.design[rows // problem.classes], rows % problem.classes + 1
            trials = np.ones_like(outcome)
        indices = ["class_cell", "reference_cells", "column_cell", "column_reference"]
        return {name: (getattr(problem, name) + 1).tolist() for name in indices} | {
            "groups": len(problem.groups),
            "row_length": [length for length, _ in problem.groups],
            "row_count": [rows for _, rows in problem.groups],
            "cells": problem.cells,
            "classes": problem.classes,
            "features": problem.reference_cells.shape[1],
            "columns": design.shape[1],
            "patterns": design.shape[0],
            "design": design.tolist(),
            "outcome": outcome.tolist(),
            "trials": trials.tolist(),
        }

    def numpyro_model(self) -> None:
        problem = self.problem
        priors = {f"rows{k}": numpyro.distributions.Dirichlet(jnp.ones((rows, k))) for k, rows in problem.groups}
        theta = jnp.concatenate([numpyro.sample(name, prior.to_event(1)).ravel() for name, prior in priors.items()])
        intercepts, slopes, linear = problem.regression(jnp.log(theta))
        if problem.classes == 2:
            normalisers = jax.nn.softplus(problem.design @ slopes[0] + intercepts[0])
        else:
            logits = slopes @ problem.design.T + intercepts[:, None]
            shift = jax.lax.stop_gradient(logits.max(axis=0, initial=0))
            normalisers = shift + jnp.log(jnp.exp(logits - shift).sum(axis=0) + jnp.exp(-shift))
        numpyro.factor("likelihood", linear - normalisers @ problem.trials)

    def numpyro_quantities(self, free: dict[str, Tensor]) -> Tensor:
        to_simplex = numpyro.distributions.biject_to(numpyro.distributions.constraints.simplex)
        return jnp.concatenate([to_simplex(free[f"rows{k}"]).ravel() for k, _ in self.problem.groups])

    def pymc_model(self) -> list[str]:
        problem = self.problem
        priors = {f"rows{k}": np.ones((rows, k)) for k, rows in problem.groups}
        theta = pt.concatenate([pymc.Dirichlet(name, prior).ravel() for name, prior in priors.items()])
        intercepts, slopes, linear = problem.regression(pt.log(theta))
        if problem.classes == 2:
            normalisers = pt.softplus(pt.dot(problem.design, slopes[0]) + intercepts[0])
        else:
            logits = pt.dot(slopes, np.ascontiguousarray(problem.design.T)) + intercepts[:, None]
            normalisers = pt.log1p(pt.exp(logits).sum(axis=0))
        pymc.Potential("likelihood", linear - (normalisers * problem.trials).sum())
        return list(priors)


class Additive:
    """`ADDITIVE` on a complete table of two classes, as a logistic regression on bnql's own basis."""

    stan_file = "additive.stan"

    def __init__(self, table: Path) -> None:
        # It only exports numbers, so the build of the tests serves.
        command = ["cargo", "bench", "--quiet", "--profile=dev", "--bench=regression", "--"]
        source = f"{common.data(table)}{ADDITIVE}supervised posterior fixed\n"
        found = json.loads(
            subprocess.run([*command, source], cwd=common.ROOT, check=True, stdout=subprocess.PIPE).stdout
        )
        self.design = np.ascontiguousarray(np.array(found["columns"]).T)
        self.trials, self.outcome = np.array(found["trials"]), np.array(found["successes"])

    def stan_data(self) -> dict[str, Any]:
        counts = {"trials": self.trials.astype(int).tolist(), "outcome": self.outcome.astype(int).tolist()}
        return counts | {"patterns": len(self.design), "columns": self.design.shape[1], "design": self.design.tolist()}

    def numpyro_model(self) -> None:
        weights = numpyro.sample("theta", numpyro.distributions.Normal(jnp.zeros(self.design.shape[1])).to_event(1))
        linear = weights @ (self.outcome @ self.design)
        numpyro.factor("likelihood", linear - jax.nn.softplus(self.design @ weights) @ self.trials)

    def numpyro_quantities(self, free: dict[str, Tensor]) -> Tensor:
        return free["theta"]

    def pymc_model(self) -> list[str]:
        weights = pymc.Normal("theta", shape=self.design.shape[1])
        linear = pt.dot(weights, self.outcome @ self.design)
        pymc.Potential("likelihood", linear - (pt.softplus(pt.dot(self.design, weights)) * self.trials).sum())
        return ["theta"]
