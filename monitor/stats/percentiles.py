"""Percentiles to within 1%, from counts in logarithmic bins (as in DDSketch)."""

from collections.abc import Sequence

import numpy as np

from monitor.stats.table import Array

_RATIO = 1.02
_ZERO = -40_000  # below the bin of the smallest float
_LARGEST = np.finfo(float).max / _RATIO**2


def bin_of(magnitudes: Array) -> Array:
    with np.errstate(divide="ignore"):
        bins = np.ceil(np.log(np.minimum(magnitudes, _LARGEST)) / np.log(_RATIO))
    return np.asarray(np.maximum(bins, _ZERO), np.int32)


def value_of(bins: Array) -> Array:
    """The value that is within 1% of both ends of each bin."""
    return np.asarray(_RATIO**bins * (2 / (1 + _RATIO)))


def percentiles(bins: Array, counts: Array, ranks: Sequence[float]) -> list[float]:
    """NumPy's `inverted_cdf` percentiles of a histogram that is not empty; bins may repeat."""
    order = np.argsort(bins)
    reached = np.cumsum(counts[order])
    found = np.searchsorted(reached, reached[-1] * (np.array(ranks) / 100))
    return [float(value) for value in value_of(bins[order][found])]
