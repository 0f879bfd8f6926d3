"""A column as small codes, so that a test on it is a list of the codes that pass."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from monitor.source.terms import Term, Test
from monitor.stats.rows import Labels
from monitor.stats.table import Array

NULL, RARE, FIRST_VALUE = range(3)
"""A number's bins follow NULL directly."""
_MAX_CODES = 200
_MIN_VALUE_ROWS = 30
"""Rarer values are never named, which also keeps ids and people out of rules."""


@dataclass(frozen=True)
class Column:
    term: Term
    codes: Array
    edges: Sequence[float] = ()
    """Between a number's bins; a bin includes its lower edge."""
    values: Sequence[str] = ()

    @property
    def width(self) -> int:
        return 2 + len(self.edges) + len(self.values)

    def test(self, passes: Array) -> Test:
        """For a number, the codes that pass must be adjacent."""
        nulls = bool(passes[NULL])
        if not self.term.is_number:
            named = np.flatnonzero(passes[FIRST_VALUE:] != passes[RARE])
            values = sorted(self.values[at] for at in named.tolist())
            return Test(values=values, negated=bool(passes[RARE]), nulls=nulls)
        bins, bounds = np.flatnonzero(passes[1:]), [None, *self.edges, None]
        if not len(bins):
            return Test(nulls=nulls)
        return Test(low=bounds[bins[0]], high=bounds[bins[-1] + 1], nulls=nulls)


def number_column(term: Term, numbers: Array) -> Column:
    finite = numbers[np.isfinite(numbers)]
    marks = np.unique(finite)
    if len(marks) > _MAX_CODES:
        marks = np.unique(np.quantile(finite, np.linspace(0, 1, _MAX_CODES), method="nearest"))
    edges = [roundest(low, high) for low, high in pairwise(marks.tolist())]
    codes = np.where(np.isnan(numbers), NULL, 1 + np.searchsorted(edges, numbers, side="right"))
    return Column(term, codes.astype(np.uint8), edges=edges)


def category_column(term: Term, labels: Labels) -> Column:
    counts: dict[str, int] = {}
    for value, rows in zip(labels.values, np.bincount(labels.codes).tolist(), strict=False):
        if value is not None:
            counts[value] = counts.get(value, 0) + rows
    ranked = sorted(counts, key=lambda value: (-counts[value], value))[:_MAX_CODES]
    values = [value for value in ranked if counts[value] >= _MIN_VALUE_ROWS]
    codes = {None: NULL} | {value: FIRST_VALUE + at for at, value in enumerate(values)}
    return Column(term, labels.lookup(lambda v: codes.get(v, RARE), np.uint8), values=values)


def roundest(low: float, high: float) -> float:
    """The number in (low, high] that has the fewest digits."""
    if low < 0 <= high:
        return 0.0
    first = -math.floor(math.log10(max(abs(low), abs(high))))
    tried = (round(n, at) for at in range(first, first + 16) for n in (low / 2 + high / 2, high))
    return next((number for number in tried if low < number <= high), high)
