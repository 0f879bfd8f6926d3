"""What a model was trained on, and where a request falls in it.

Baselines are stored as the JSON of these structures, so a change to them needs a migration.
"""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from msgspec import Struct

from monitor.stats.rows import Labels
from monitor.stats.table import Array

# The bins of a feature's histogram. Those from FIRST_INSIDE on divide the training range.
ABSENT, BELOW, ABOVE, UNSEEN, FIRST_INSIDE = range(5)
NUMERIC_BINS = 20
CATEGORY_BINS = 30
"""The most frequent categories have a bin each, and the rest share one."""
EVERY_VERSION = ""


class NumericFeature(Struct, frozen=True, tag="numeric", tag_field="kind"):
    low: float
    high: float
    edges: list[float]
    """Between the bins inside the range; a bin includes its lower edge."""
    counts: list[int]
    means: list[float]
    missing: int

    def bins(self, values: Array) -> Array:
        found = np.full(len(values), FIRST_INSIDE, np.int8)
        for edge in self.edges:  # for so few edges, faster than a binary search
            found += values >= edge
        found[(values < self.low) & (values != _as_float32(self.low))] = BELOW
        found[(values > self.high) & (values != _as_float32(self.high))] = ABOVE
        found[np.isnan(values)] = ABSENT
        return found


def _as_float32(bound: float) -> float:
    """What a fractional bound turns into when it is logged in a 32-bit column."""
    return bound if bound == int(bound) else float(np.float32(bound))


class CategoricalFeature(Struct, frozen=True, tag="categorical", tag_field="kind", dict=True):
    categories: dict[str, int]
    """Row counts, the most frequent first."""
    missing: int

    @cached_property
    def _bin_of(self) -> dict[str | None, int]:
        bins: dict[str | None, int] = {
            name: FIRST_INSIDE + min(rank, CATEGORY_BINS)
            for rank, name in enumerate(self.categories)
        }
        for word, digit in (("true", "1"), ("false", "0")):  # booleans logged as numbers
            if word in bins:
                bins.setdefault(digit, bins[word])
        return bins | {None: ABSENT}

    def bins(self, labels: Labels) -> Array:
        return labels.lookup(lambda value: self._bin_of.get(value, UNSEEN), np.int8)


Feature = NumericFeature | CategoricalFeature


class HoldoutError(Struct, frozen=True):
    """The error on held-out rows, outliers left out."""

    count: int
    mae: float
    rmse: float
    bias: float


class Baseline(Struct, frozen=True):
    rows: int
    features: dict[str, Feature]
    prediction: NumericFeature | None = None
    error: HoldoutError | None = None
    origin: str = ""
    """Where the rows came from, for people to read."""


Baselines = Mapping[str, Baseline]
"""By version; the one under EVERY_VERSION serves each version that has none of its own."""


def baseline_for(baselines: Baselines, version: str) -> Baseline | None:
    return baselines.get(version) or baselines.get(EVERY_VERSION)


def is_breach(bins: Array) -> Array:
    outside: Array = (bins > ABSENT) & (bins < FIRST_INSIDE)
    return outside


def describe_numbers(values: Array) -> NumericFeature:
    """Of a column with at least one finite value; the others count as missing."""
    known = values[np.isfinite(values)].astype(float)
    low, ranks = known.min(), np.arange(1, NUMERIC_BINS) / NUMERIC_BINS
    edges = np.unique(np.quantile(known, ranks, method="inverted_cdf"))
    # Without an edge just above it, a frequent minimum would hide the rest of its bin.
    above_low = known[known > low].min(initial=np.inf)
    edges = np.unique(np.where(edges == low, above_low, edges))
    edges = edges[np.isfinite(edges)]
    bins = np.searchsorted(edges, known, side="right")
    counts = np.bincount(bins)
    return NumericFeature(
        low=float(low),
        high=float(known.max()),
        edges=edges.tolist(),
        counts=counts.tolist(),
        means=np.bincount(bins, known / counts[bins]).tolist(),
        missing=len(values) - len(known),
    )


def describe_categories(counts: Mapping[str | None, int]) -> CategoricalFeature:
    known = [(name, count) for name, count in counts.items() if name is not None]
    ranked = sorted(known, key=lambda item: (-item[1], item[0]))
    return CategoricalFeature(dict(ranked), missing=counts.get(None, 0))
