"""Stan, NumPyro and nutpie on one problem. Making a sampler compiles it, which is never timed."""

import json
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import nutpie
import pandas as pd
import pymc
import pytensor.tensor as pt

from benches import common, install
from benches.peers.problem import Floats, Problem, Tensor

WARM_UP = 1000
# NumPyro is compiled for this many iterations, so that one compilation serves any multiple.
STRETCH = 100


@dataclass(frozen=True)
class Draws:
    """Probabilities by chain, draw and cell, and the CPU seconds that warm-up and sampling took."""

    theta: Floats
    cpu: float
    divergences: int


class Sampler(Protocol):
    def sample(self, chains: int, draws: int, seed: int) -> Draws:
        """Runs the chains one after another. `draws` is for each chain, and a multiple of STRETCH."""


def compile_all(problem: Problem) -> dict[str, Sampler]:
    return {"Stan": Stan(problem), "NumPyro": NumPyro(problem), "nutpie": Nutpie(problem)}


class Stan:
    def __init__(self, problem: Problem) -> None:
        self.program = install.stan_program(Path(__file__).with_name("naive_bayes.stan"))
        if problem.classes == 2:
            design, outcome, trials = problem.design, problem.counts[:, 1], problem.counts.sum(axis=1)
        else:
            # Stan's fused softmax regression takes no weights.
            rows = np.repeat(np.arange(problem.counts.size), problem.counts.ravel())
            design, outcome = problem.design[rows // problem.classes], rows % problem.classes + 1
            trials = np.ones_like(outcome)
        indices = ["class_cell", "reference_cells", "column_cell", "column_reference"]
        self.data = {name: (getattr(problem, name) + 1).tolist() for name in indices} | {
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

    def sample(self, chains: int, draws: int, seed: int) -> Draws:
        cpu, frames = 0.0, []
        with tempfile.TemporaryDirectory() as folder:
            data, output = Path(folder, "data.json"), Path(folder, "draws.csv")
            data.write_text(json.dumps(self.data))
            for chain in range(1, chains + 1):
                method = f"sample num_warmup={WARM_UP} num_samples={draws} id={chain} random seed={seed}".split()
                cpu += common.run([self.program, *method, "data", f"file={data}", "output", f"file={output}"]).cpu
                frames.append(pd.read_csv(output, comment="#"))
        theta = np.stack([frame.filter(like="theta.").to_numpy() for frame in frames])
        return Draws(theta, cpu, sum(int(frame["divergent__"].sum()) for frame in frames))


class NumPyro:
    """Drives the kernel from a compiled loop, which leaves out the overhead of `numpyro.infer.MCMC`."""

    def __init__(self, problem: Problem) -> None:
        numpyro.enable_x64()
        self.problem = problem
        self.kernel = numpyro.infer.NUTS(self._model)
        stretch = jax.jit(lambda state: jax.lax.scan(self._step, state, length=STRETCH))
        self.stretch = stretch.lower(self._start(0, 0)).compile()

    def sample(self, chains: int, draws: int, seed: int) -> Draws:
        states = [self._start(seed, chain) for chain in range(chains)]
        start, kept = time.process_time(), []
        for state in states:
            for done in range(0, WARM_UP + draws, STRETCH):
                state, found = jax.block_until_ready(self.stretch(state))
                kept += [found] if done >= WARM_UP else []
        cpu = time.process_time() - start
        theta, diverged = (np.concatenate(each) for each in zip(*kept, strict=True))
        return Draws(theta.reshape(chains, draws, -1), cpu, int(diverged.sum()))

    def _start(self, seed: int, chain: int) -> object:
        return self.kernel.init(jax.random.fold_in(jax.random.PRNGKey(seed), chain), WARM_UP, None, (), {})

    def _step(self, state: Tensor, _: None) -> tuple[object, tuple[Tensor, Tensor]]:
        state = self.kernel.sample(state, (), {})
        to_simplex = numpyro.distributions.biject_to(numpyro.distributions.constraints.simplex)
        theta = jnp.concatenate([to_simplex(state.z[f"rows{k}"]).ravel() for k, _ in self.problem.groups])
        return state, (theta, state.diverging)

    def _model(self) -> None:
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


class Nutpie:
    """A PyMC model compiled by Numba, sampled with the low-rank metric."""

    def __init__(self, problem: Problem) -> None:
        priors = {f"rows{k}": np.ones((rows, k)) for k, rows in problem.groups}
        with pymc.Model() as model:
            theta = pt.concatenate([pymc.Dirichlet(name, prior).ravel() for name, prior in priors.items()])
            intercepts, slopes, linear = problem.regression(pt.log(theta))
            if problem.classes == 2:
                normalisers = pt.softplus(pt.dot(problem.design, slopes[0]) + intercepts[0])
            else:
                logits = pt.dot(slopes, np.ascontiguousarray(problem.design.T)) + intercepts[:, None]
                normalisers = pt.log1p(pt.exp(logits).sum(axis=0))
            pymc.Potential("likelihood", linear - (normalisers * problem.trials).sum())
        self.names = list(priors)
        self.model = nutpie.compile_pymc_model(model)

    def sample(self, chains: int, draws: int, seed: int) -> Draws:
        settings = {"tune": WARM_UP, "cores": 1, "progress_bar": False, "low_rank_modified_mass_matrix": True}
        start = time.process_time()
        trace = nutpie.sample(self.model, chains=chains, draws=draws, seed=seed, **settings)
        cpu = time.process_time() - start
        theta = np.concatenate([trace.posterior[name].to_numpy().reshape(chains, draws, -1) for name in self.names], 2)
        return Draws(theta, cpu, int(trace.sample_stats["diverging"].sum()))
