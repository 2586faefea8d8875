"""The supervised posterior: the smallest bulk effective sample size for each CPU second."""

import functools
import statistics
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import arviz
import pandas as pd

from benches import common
from benches.common import figure
from benches.peers import models, samplers
from benches.peers.problem import Floats, Problem
from benches.peers.samplers import Draws

CHAINS = 4
DRAWS = 1000
# Below the first, the warm-up would be under a tenth of the iterations anyway.
WARM_UPS = [100, 200, 500, 1000]
MOST_RHAT = 1.01
LEAST_ESS = 400
# A run of bnql is so short that one timing would be mostly noise.
BNQL_SEEDS = range(1, 6)

# The samplers to compare with.
Names = tuple[str, ...]


@dataclass(frozen=True)
class Efficiency:
    ess: float
    rhat: float
    cpu: float
    divergences: int
    warm_up: int | None = None

    @property
    def rate(self) -> float:
        return self.ess / self.cpu

    @property
    def converged(self) -> bool:
        """Divergences are reported, but not held against a peer."""
        return self.rhat <= MOST_RHAT and self.ess >= LEAST_ESS


@dataclass(frozen=True)
class Peers:
    """The compiled samplers for one model, and how each did."""

    samplers: dict[str, samplers.Sampler]
    efficiency: dict[str, Efficiency]

    @property
    def fastest(self) -> str:
        return max(self.efficiency, key=lambda name: self.efficiency[name].rate)

    def sample(self, name: str, draws: int, seed: int) -> Draws:
        """One chain, with the warm-up that served this peer."""
        return self.samplers[name].sample(1, self.efficiency[name].warm_up or WARM_UPS[-1], draws, seed)


def judged(theta: Floats, cpu: float, divergences: int) -> Efficiency:
    draws = arviz.convert_to_dataset(theta)
    ess, rhat = arviz.ess(draws, method="bulk")["x"].min(), arviz.rhat(draws)["x"].max()
    return Efficiency(float(ess), float(rhat), cpu, divergences)


def race(model: samplers.Model, names: Names) -> Peers:
    """Each peer gets the shortest warm-up on which it converges, and the fastest a longer one if that does better."""
    peers = Peers(samplers.compile_all(model, names), {})

    def run(name: str, warm_up: int) -> Efficiency:
        draws = peers.samplers[name].sample(CHAINS, warm_up, DRAWS, seed=1)
        found = replace(judged(draws.theta, draws.cpu, draws.divergences), warm_up=warm_up)
        common.progress(f"{name}: {found}")
        return found

    for name in peers.samplers:
        for warm_up in WARM_UPS:
            peers.efficiency[name] = run(name, warm_up)
            if peers.efficiency[name].converged:
                break
    name = peers.fastest
    for warm_up in [longer for longer in WARM_UPS if longer > (peers.efficiency[name].warm_up or 0)]:
        if (found := run(name, warm_up)).rate <= peers.efficiency[name].rate:
            break
        peers.efficiency[name] = found
    return peers


@functools.cache
def naive_bayes_peers(table: Path, names: Names) -> Peers:
    return race(models.NaiveBayes(Problem(table)), names)


def query(source: str, model: str) -> str:
    return f"{source}supervised posterior {model} with chains = {CHAINS}, draws = {CHAINS * DRAWS}"


def naive_bayes(binary: Path, table: Path, seed: int) -> Efficiency:
    """The draws are timed without writing them, and judged from a second run that does."""
    source = query(common.complete_data(table), "naive_bayes()")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "draws.csv")
        runs = [common.query(binary, text, seed) for text in [source, f"{source} to {common.quoted(file)}"]]
        frame = pd.read_csv(file)
    plain, written = (run.report()["results"][0] for run in runs)
    if plain["parameters"] != written["parameters"]:
        raise common.Failed("writing the draws changed them")
    theta = frame.drop(columns=[".chain", ".iteration", ".draw"]).to_numpy().reshape(CHAINS, DRAWS, -1)
    return judged(theta, runs[0].cpu, plain["diagnostics"]["divergences"])


def additive(binary: Path, table: Path, seed: int) -> Efficiency:
    """bnql judges the weights itself, by formulas that its tests hold against ArviZ's."""
    run = common.query(binary, query(common.data(table) + models.ADDITIVE, "fixed"), seed)
    found = run.report()["results"][0]["diagnostics"]
    return Efficiency(found["min_ess"], found["max_rhat"], run.cpu, found["divergences"])


def compare(
    title: str, tables: Sequence[Path], theirs: Callable[[Path], Peers], ours: Callable[[Path, int], Efficiency]
) -> None:
    rows, ratios = [], []
    for table in tables:
        common.progress(f"{title}: {table.stem}")
        others = theirs(table)
        best = others.efficiency[others.fastest].rate
        own = sorted((ours(table, seed) for seed in BNQL_SEEDS), key=lambda run: run.rate)[len(BNQL_SEEDS) // 2]
        common.progress(f"bnql: {own}")
        for tool, found in (others.efficiency | {"bnql": own}).items():
            numbers = map(figure, [found.ess, found.cpu, found.rate, found.rate / best])
            rows.append([table.stem, tool, str(found.warm_up or ""), *numbers, str(found.divergences)])
        ratios.append(own.rate / best)
    measures = ["Smallest ESS", "CPU seconds", "ESS a second", "Over the fastest peer", "Divergences"]
    common.print_table(
        title,
        ["Table", "Tool", "Warm-up", *measures],
        rows,
        f"Geometric mean of the ratios: **{figure(statistics.geometric_mean(ratios))}**, the least "
        f"{figure(min(ratios))}. The figures of bnql are those of its median run of {len(BNQL_SEEDS)}.",
    )


def measure_naive_bayes(binary: Path, tables: Sequence[Path], names: Names) -> None:
    ours = functools.partial(naive_bayes, binary)
    compare("Supervised posterior of naive Bayes", tables, lambda table: naive_bayes_peers(table, names), ours)


def measure_additive(binary: Path, tables: Sequence[Path], names: Names) -> None:
    ours = functools.partial(additive, binary)
    compare(
        "Supervised posterior of an additive model", tables, lambda table: race(models.Additive(table), names), ours
    )
