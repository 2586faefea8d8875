"""The supervised posterior: the smallest bulk effective sample size for each CPU second."""

import functools
import statistics
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import arviz
import pandas as pd

from benches import common
from benches.common import figure
from benches.peers import samplers
from benches.peers.problem import Floats, Problem

CHAINS = 4
DRAWS = 1000
# A run of bnql is so short that one timing would be mostly noise.
BNQL_SEEDS = range(1, 6)


@dataclass(frozen=True)
class Efficiency:
    ess: float
    cpu: float
    divergences: int

    @property
    def rate(self) -> float:
        return self.ess / self.cpu


@dataclass(frozen=True)
class Peers:
    """The compiled samplers for one table, and how each did."""

    problem: Problem
    samplers: dict[str, samplers.Sampler]
    efficiency: dict[str, Efficiency]

    @property
    def fastest(self) -> str:
        return max(self.efficiency, key=lambda name: self.efficiency[name].rate)


def smallest_ess(theta: Floats) -> float:
    return float(arviz.ess(arviz.convert_to_dataset(theta), method="bulk")["x"].min())


@functools.cache
def peers(table: Path) -> Peers:
    common.progress(f"{table.stem}: compiling the peers")
    problem = Problem(table)
    compiled, efficiency = samplers.compile_all(problem), {}
    for name, sampler in compiled.items():
        common.progress(f"{table.stem}: sampling with {name}")
        draws = sampler.sample(CHAINS, DRAWS, seed=1)
        efficiency[name] = Efficiency(smallest_ess(draws.theta), draws.cpu, draws.divergences)
    return Peers(problem, compiled, efficiency)


def bnql(binary: Path, table: Path, seed: int) -> tuple[Efficiency, Efficiency]:
    """The same draws, timed without and with writing them."""
    source = common.complete_data(table)
    source += f"supervised posterior naive_bayes() with chains = {CHAINS}, draws = {CHAINS * DRAWS}"
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "draws.csv")
        runs = [common.query(binary, text, seed) for text in [source, f"{source} to {common.quoted(file)}"]]
        frame = pd.read_csv(file)
    plain, written = (run.report()["results"][0] for run in runs)
    if plain["parameters"] != written["parameters"]:
        raise common.Failed("writing the draws changed them")
    theta = frame.drop(columns=[".chain", ".iteration", ".draw"]).to_numpy()
    ess = smallest_ess(theta.reshape(frame[".chain"].nunique(), -1, theta.shape[1]))
    divergences = plain["diagnostics"]["divergences"]
    return Efficiency(ess, runs[0].cpu, divergences), Efficiency(ess, runs[1].cpu, divergences)


def measure(binary: Path, tables: Sequence[Path]) -> None:
    rows, ratios = [], []
    for table in tables:
        others = peers(table)
        best = others.efficiency[others.fastest].rate
        runs = zip(*(bnql(binary, table, seed) for seed in BNQL_SEEDS), strict=True)
        plain, written = (sorted(each, key=lambda run: run.rate)[len(each) // 2] for each in runs)
        for tool, found in (others.efficiency | {"bnql": plain, "bnql, writing its draws": written}).items():
            numbers = [found.ess, found.cpu, found.rate, found.rate / best]
            rows.append([table.stem, tool, *map(figure, numbers), str(found.divergences)])
        ratios.append((plain.rate / best, written.rate / best))
    plain_ratios, written_ratios = zip(*ratios, strict=True)
    common.print_table(
        "Supervised posterior of naive Bayes",
        ["Table", "Tool", "Smallest ESS", "CPU seconds", "ESS a second", "Over the fastest peer", "Divergences"],
        rows,
        f"Geometric mean of the ratios: **{figure(statistics.geometric_mean(plain_ratios))}**, the least "
        f"{figure(min(plain_ratios))}. Writing the draws: {figure(statistics.geometric_mean(written_ratios))}, the "
        f"least {figure(min(written_ratios))}. The figures of bnql are those of its median run of {len(BNQL_SEEDS)}.",
    )
