"""Bridge sampling with a normal proposal (Meng and Wong, 1996).

This is the default method of R's bridgesampling package. That calls the density once a draw; here all draws go through
NumPy together, which is faster.
"""

import numpy as np

from benches.peers.problem import Floats, Problem

# Points whose logits are held at once.
BATCH = 100


def log_evidence(problem: Problem, theta: Floats, seed: int) -> float:
    """The first half of the draws shapes the proposal, and the second half is bridged to as many draws from that."""
    shaping, posterior = np.array_split(problem.coordinates(theta), 2)
    centre, factor = shaping.mean(axis=0), np.linalg.cholesky(np.cov(shaping, rowvar=False))
    proposed = centre + np.random.default_rng(seed).standard_normal(posterior.shape) @ factor.T

    def log_ratios(points: Floats) -> Floats:
        distances = np.square(np.linalg.solve(factor, (points - centre).T)).sum(axis=0)
        proposal = -(distances + len(centre) * np.log(2 * np.pi)) / 2 - np.log(np.diag(factor)).sum()
        target = np.concatenate([problem.log_density(points[at : at + BATCH]) for at in range(0, len(points), BATCH)])
        return np.asarray(target - proposal)

    at_posterior, at_proposed = log_ratios(posterior), log_ratios(proposed)
    estimate = float(np.median(at_posterior))
    for _ in range(1000):
        above = np.logaddexp.reduce(at_proposed - np.logaddexp(at_proposed, estimate))
        below = np.logaddexp.reduce(-np.logaddexp(at_posterior, estimate))
        previous, estimate = estimate, float(above - below)
        if abs(estimate - previous) < 1e-6:
            break
    return estimate
