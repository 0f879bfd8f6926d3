"""What a model was trained on, and where a request falls in it.

Baselines are stored as the JSON of these structures, so a change to them needs a migration.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from monitor.stats.rows import Labels
from monitor.stats.table import Array

# The bins of a feature's histogram. Those from FIRST_INSIDE on divide the training range.
ABSENT, BELOW, ABOVE, UNSEEN, FIRST_INSIDE = range(5)
NUMERIC_BINS = 20
CATEGORY_BINS = 30
"""The most frequent categories have a bin each, and the rest share one."""
MAX_CATEGORIES = 100_000
EVERY_VERSION = ""
_BOOLEANS = (("true", "True", "TRUE", "t", "1"), ("false", "False", "FALSE", "f", "0"))
_ANY_BOOLEAN = {spelling for spellings in _BOOLEANS for spelling in spellings}


class NumericFeature(Struct, frozen=True, tag="numeric", tag_field="kind"):
    low: float
    high: float
    edges: list[float]
    """Between the bins inside the range; a bin includes its lower edge."""
    counts: list[int]
    means: list[float]
    missing: int
    float32: bool = False
    """The model saw its values rounded to 32 bits, so requests are compared at that precision."""

    def bins(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            values = values.astype(np.float32 if self.float32 else float, copy=False)
            found = np.full(len(values), FIRST_INSIDE, np.int8)
            for edge in self.edges:  # for so few edges, faster than a binary search
                found += values >= edge
            found[(values < self.low) & ~np.isin(values, _logged_as(self.low))] = BELOW
            found[(values > self.high) & ~np.isin(values, _logged_as(self.high))] = ABOVE
        found[np.isnan(values)] = ABSENT
        return found


def _float32_forms(number: float) -> tuple[float, float]:
    """Rounded to 32 bits, as that prints (0.1) and as it widens again (0.10000000149...)."""
    with np.errstate(over="ignore"):
        rounded = np.float32(number)
    return float(str(rounded)), float(rounded)


def _logged_as(bound: float) -> tuple[float, ...]:
    """What a fractional bound turns into when it is logged in a 32-bit column."""
    return () if bound == int(bound) else _float32_forms(bound)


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
        for spellings in _BOOLEANS if self.categories.keys() <= _ANY_BOOLEAN else ():
            if known := [bins[name] for name in spellings if name in bins]:
                bins = dict.fromkeys(spellings, known[0]) | bins
        # A CSV file cannot tell the text 3.0 from the number, nor empty text from NULL.
        for name in filter(str.isdecimal, self.categories):
            bins.setdefault(f"{name}.0", bins[name])
        if self.missing:
            bins.setdefault("", ABSENT)
        return bins | {None: ABSENT}

    def bins(self, labels: Labels) -> Array:
        return labels.lookup(lambda value: self._bin_of.get(value, UNSEEN), np.int8)


Feature = NumericFeature | CategoricalFeature


class TrainingBin(NamedTuple):
    code: int
    label: str
    rows: int


def training_bins(trained: Feature) -> list[TrainingBin]:
    """Each bin that a value can fall in, in the order to show them. ABSENT is not among them."""
    if isinstance(trained, NumericFeature):
        bounds = [f"{bound:g}" for bound in (trained.low, *trained.edges, trained.high)]
        labels = [low if low == high else f"{low} to {high}" for low, high in pairwise(bounds)]
        return [
            TrainingBin(BELOW, f"below {bounds[0]}", 0),
            *_inside(list(zip(labels, trained.counts, strict=True))),
            TrainingBin(ABOVE, f"above {bounds[-1]}", 0),
        ]
    named = list(trained.categories.items())
    if rare := [rows for _, rows in named[CATEGORY_BINS:]]:
        named[CATEGORY_BINS:] = [(f"{len(rare):,} rarer values", sum(rare))]
    return [*_inside(named), TrainingBin(UNSEEN, "not seen in training", 0)]


def _inside(bins: list[tuple[str, int]]) -> list[TrainingBin]:
    return [TrainingBin(code, *each) for code, each in enumerate(bins, FIRST_INSIDE)]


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


def features_by_kind(names: Sequence[str], baselines: Baselines) -> tuple[list[str], list[str]]:
    """Those that some baseline describes as numbers, and those described as categories."""
    numbers, categories = (
        [n for n in names if any(isinstance(b.features.get(n), kind) for b in baselines.values())]
        for kind in (NumericFeature, CategoricalFeature)
    )
    return numbers, categories


def is_breach(bins: Array) -> Array:
    outside: Array = (bins > ABSENT) & (bins < FIRST_INSIDE)
    return outside


def describe_numbers(values: Array) -> NumericFeature:
    """Of a column with at least one finite value; the others count as missing."""
    known = values[np.isfinite(values)].astype(float, copy=False)
    edges = _edges(known)
    bins = np.searchsorted(edges, known, side="right")
    counts = np.bincount(bins)
    marks = [float(known.min()), *edges.tolist(), float(known.max())]
    if float32 := values.dtype == np.float32 or _were_float32(marks):
        marks = [_float32_forms(mark)[0] for mark in marks]
    return NumericFeature(
        low=marks[0],
        high=marks[-1],
        edges=marks[1:-1],
        counts=counts.tolist(),
        means=np.bincount(bins, known / counts[bins]).tolist(),
        missing=len(values) - len(known),
        float32=float32,
    )


def _edges(known: Array) -> Array:
    low, ranks = known.min(), np.arange(1, NUMERIC_BINS) / NUMERIC_BINS
    edges = np.unique(np.quantile(known, ranks, method="inverted_cdf"))
    # Without an edge just above it, a frequent minimum would hide the rest of its bin.
    above_low = known.min(where=known > low, initial=np.inf)
    edges = np.unique(np.where(edges == low, above_low, edges))
    finite: Array = edges[np.isfinite(edges)]
    return finite


def _were_float32(numbers: list[float]) -> bool:
    """Text and double columns keep no type, but long fractions that all fit 32 bits show it."""
    is_long = any(not each.is_integer() and float(f"{each:.7g}") != each for each in numbers)
    return is_long and all(each in _float32_forms(each) for each in numbers)


def describe_categories(counts: Mapping[str | None, int]) -> CategoricalFeature:
    known = [(name, count) for name, count in counts.items() if name is not None]
    ranked = sorted(known, key=lambda item: (-item[1], item[0]))
    return CategoricalFeature(dict(ranked), missing=counts.get(None, 0))


def holdout_error(errors: Array) -> HoldoutError:
    """Of at least one error."""
    size = np.abs(errors)
    scale = float(size.max()) or 1.0  # so that squares cannot overflow
    return HoldoutError(
        count=len(errors),
        mae=float(np.mean(size / scale)) * scale,
        rmse=float(np.sqrt(np.mean((size / scale) ** 2))) * scale,
        bias=float(np.mean(errors / scale)) * scale,
    )
