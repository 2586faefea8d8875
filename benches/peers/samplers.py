"""Stan, NumPyro and nutpie on one model. Compiling is never timed."""

import json
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import jax
import numpy as np
import numpyro
import nutpie
import pandas as pd
import pymc

from benches import common, install
from benches.peers.problem import Floats, Tensor

# NumPyro is compiled for this many iterations, so that one compilation serves any multiple.
STRETCH = 100


class Model(Protocol):
    """One posterior in each peer's language. All three report the same quantities, which Stan calls `theta`."""

    stan_file: str

    def stan_data(self) -> dict[str, Any]: ...

    def numpyro_model(self) -> None: ...

    def numpyro_quantities(self, free: dict[str, Tensor]) -> Tensor: ...

    def pymc_model(self) -> list[str]:
        """Adds its variables to the open model, and names those to report."""


@dataclass(frozen=True)
class Draws:
    """Quantities by chain and draw, and the CPU seconds that warm-up and sampling took."""

    theta: Floats
    cpu: float
    divergences: int


class Sampler(Protocol):
    def sample(self, chains: int, warm_up: int, draws: int, seed: int) -> Draws:
        """Runs the chains one after another. `warm_up` and `draws` are for each chain, and multiples of STRETCH."""


def compile_all(model: Model, names: Sequence[str]) -> dict[str, Sampler]:
    compilers: dict[str, Callable[[Model], Sampler]] = {"Stan": Stan, "NumPyro": NumPyro, "nutpie": Nutpie}
    return {name: compilers[name](model) for name in names}


class Stan:
    def __init__(self, model: Model) -> None:
        self.program = install.stan_program(Path(__file__).with_name(model.stan_file))
        self.data = json.dumps(model.stan_data())

    def sample(self, chains: int, warm_up: int, draws: int, seed: int) -> Draws:
        cpu, frames = 0.0, []
        with tempfile.TemporaryDirectory() as folder:
            data, output = Path(folder, "data.json"), Path(folder, "draws.csv")
            data.write_text(self.data)
            for chain in range(1, chains + 1):
                method = f"sample num_warmup={warm_up} num_samples={draws} id={chain} random seed={seed}".split()
                cpu += common.run([self.program, *method, "data", f"file={data}", "output", f"file={output}"]).cpu
                frames.append(pd.read_csv(output, comment="#"))
        theta = np.stack([frame.filter(like="theta.").to_numpy() for frame in frames])
        return Draws(theta, cpu, sum(int(frame["divergent__"].sum()) for frame in frames))


class NumPyro:
    """Drives the kernel from a compiled loop, which leaves out the overhead of `numpyro.infer.MCMC`."""

    def __init__(self, model: Model) -> None:
        numpyro.enable_x64()
        self.model = model

    def sample(self, chains: int, warm_up: int, draws: int, seed: int) -> Draws:
        kernel, key = numpyro.infer.NUTS(self.model.numpyro_model), jax.random.PRNGKey(seed)
        states = [kernel.init(jax.random.fold_in(key, chain), warm_up, None, (), {}) for chain in range(chains)]

        def step(state: Tensor, _: None) -> tuple[object, tuple[Tensor, Tensor]]:
            state = kernel.sample(state, (), {})
            return state, (self.model.numpyro_quantities(state.z), state.diverging)

        stretch = jax.jit(lambda state: jax.lax.scan(step, state, length=STRETCH)).lower(states[0]).compile()
        start, kept = time.process_time(), []
        for state in states:
            for done in range(0, warm_up + draws, STRETCH):
                state, found = jax.block_until_ready(stretch(state))
                kept += [found] if done >= warm_up else []
        cpu = time.process_time() - start
        theta, diverged = (np.concatenate(each) for each in zip(*kept, strict=True))
        return Draws(theta.reshape(chains, draws, -1), cpu, int(diverged.sum()))


class Nutpie:
    """A PyMC model compiled by Numba, sampled with the low-rank metric."""

    def __init__(self, model: Model) -> None:
        with pymc.Model() as context:
            self.names = model.pymc_model()
        self.model = nutpie.compile_pymc_model(context)

    def sample(self, chains: int, warm_up: int, draws: int, seed: int) -> Draws:
        settings = {"tune": warm_up, "cores": 1, "progress_bar": False, "low_rank_modified_mass_matrix": True}
        start = time.process_time()
        trace = nutpie.sample(self.model, chains=chains, draws=draws, seed=seed, **settings)
        cpu = time.process_time() - start
        theta = np.concatenate([trace.posterior[name].to_numpy().reshape(chains, draws, -1) for name in self.names], 2)
        return Draws(theta, cpu, int(trace.sample_stats["diverging"].sum()))
