"""The supervised score: CPU time to a given standard error."""

import math
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benches import common
from benches.common import figure
from benches.peers import bridge, posterior
from benches.peers.problem import Floats, Problem
from benches.peers.samplers import STRETCH

PRECISION = 0.1
BNQL_SEEDS = range(1, 10)
# One long chain is cut into each of these numbers of blocks.
BLOCKS = [32, 16, 8, 4]
SHORTEST_BLOCK = 500


def draws_needed(problem: Problem, chain: Floats) -> int:
    """The length of chain at which estimates from fresh draws have a standard deviation of PRECISION.

    Blocks share no draws, so their spread is an honest error; repeating the bridge on the same draws would understate
    it. A power law through the spreads gives the length. The spread falls at least as fast as one over its root.
    """
    spreads = [
        statistics.stdev(bridge.log_evidence(problem, block, seed) for seed, block in enumerate(np.split(chain, count)))
        for count in BLOCKS
    ]
    log_lengths, log_spreads, weights = np.log(len(chain) / np.array(BLOCKS)), np.log(spreads), np.array(BLOCKS) - 1
    slope = min(np.polyfit(log_lengths, log_spreads, 1, w=np.sqrt(weights))[0], -0.5)
    log_length = np.average(log_lengths + (math.log(PRECISION) - log_spreads) / slope, weights=weights)
    return STRETCH * math.ceil(max(math.exp(log_length), fewest_draws(problem)) / STRETCH)


def fewest_draws(problem: Problem) -> int:
    """Half of the draws must give a covariance matrix of full rank, with some to spare."""
    return 4 * problem.dimension


def peer_seconds(problem: Problem, peers: posterior.Peers, name: str, draws: int) -> float:
    """A single chain is the cheapest way there, since it warms up only once."""
    found = peers.sample(name, draws, seed=3)
    start = time.process_time()
    bridge.log_evidence(problem, found.theta[0], seed=3)
    return found.cpu + time.process_time() - start


def compare(binary: Path, table: Path, names: posterior.Names) -> tuple[list[str], float]:
    problem, peers = Problem(table), posterior.naive_bayes_peers(table, names)
    common.progress(f"{table.stem}: bridge sampling")
    block = STRETCH * math.ceil(max(SHORTEST_BLOCK, fewest_draws(problem)) / STRETCH)
    chain = peers.sample(peers.fastest, block * BLOCKS[0], seed=2).theta[0]
    draws = draws_needed(problem, chain)
    seconds, tool = min((peer_seconds(problem, peers, name, draws), name) for name in peers.samplers)

    source = f"{common.complete_data(table)}score naive_bayes() by supervised with precision = {PRECISION}\n"
    runs = [common.query(binary, source, seed) for seed in BNQL_SEEDS]
    scores = [run.report()["results"][0]["models"][0]["scores"]["supervised"] for run in runs]
    values = [score["value"] for score in scores]
    cpu = statistics.median(run.cpu for run in runs)
    theirs = [f"{bridge.log_evidence(problem, chain, seed=2):.2f}", tool, f"{draws:,}", figure(seconds)]
    errors = [statistics.median(score["se"] for score in scores), statistics.stdev(values)]
    ours = [f"{statistics.mean(values):.2f}", *(f"{error:.3f}" for error in errors), figure(cpu)]
    return [table.stem, *theirs, *ours, figure(seconds / cpu)], seconds / cpu


def measure(binary: Path, tables: Sequence[Path], names: posterior.Names) -> None:
    rows, ratios = zip(*(compare(binary, table, names) for table in tables), strict=True)
    theirs = ["Bridge sampling", "Fastest peer", "Draws needed", "CPU seconds"]
    common.print_table(
        f"The `supervised` score to a standard error of {PRECISION}",
        ["Table", *theirs, "bnql", "Stated error", "Spread over seeds", "CPU seconds", "Ratio"],
        rows,
        f"Geometric mean of the ratios: **{figure(statistics.geometric_mean(ratios))}**, the least "
        f"{figure(min(ratios))}. The figures of bnql are over {len(BNQL_SEEDS)} seeds.",
    )
