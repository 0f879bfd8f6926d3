"""Distances between two histograms. None of them grows with the number of rows."""

import numpy as np
from scipy.special import chdtri, rel_entr

from monitor.stats.table import Array

_EMPTY_SHARE = 1e-4
"""Stands in for an empty bin, whose PSI would be infinite."""


def psi(expected: Array, seen: Array) -> float:
    """The population stability index."""
    p, q = (np.maximum(counts / counts.sum(), _EMPTY_SHARE) for counts in (expected, seen))
    return float(((q - p) * np.log(q / p)).sum())


def psi_by_chance(expected: Array, seen: Array) -> float:
    """What two samples of one distribution stay under 99 times in 100."""
    freedom = max(int(np.count_nonzero(expected + seen)) - 1, 1)
    return float(chdtri(freedom, 0.01) * (1 / expected.sum() + 1 / seen.sum()))


def jensen_shannon(expected: Array, seen: Array) -> float:
    """The distance in base 2: 0 for equal shares, and 1 where no bin is common to both."""
    p, q = expected / expected.sum(), seen / seen.sum()
    divergence = (rel_entr(p, (p + q) / 2) + rel_entr(q, (p + q) / 2)).sum() / 2 / np.log(2)
    return float(np.sqrt(max(divergence, 0)))


def wasserstein(expected_at: Array, expected: Array, seen_at: Array, seen: Array) -> float:
    """How far the average row has to move, with each bin's rows taken to lie at their mean."""
    places = np.concatenate([expected_at, seen_at])
    shares = np.concatenate([expected / expected.sum(), -seen / seen.sum()])
    order = np.argsort(places)
    return float(np.abs(np.cumsum(shares[order])[:-1]) @ np.diff(places[order]))
