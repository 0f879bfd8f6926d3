"""Sets of hours as ranges of time, and back."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np

from monitor.instants import HOUR, Period, hour_of
from monitor.stats.table import Array


def periods_of(hours: Iterable[int], until: int) -> list[Period]:
    """Consecutive hours are joined, and the last one ends at `until` if that is sooner."""
    periods: list[Period] = []
    for hour in sorted(hours):
        start = periods.pop()[0] if periods and periods[-1][1] == hour * HOUR else hour * HOUR
        periods.append((start, min((hour + 1) * HOUR, until)))
    return periods


def bridged(hours: Iterable[int], sizes: Mapping[int, int], rows: int) -> set[int]:
    """With the gaps that hold under `rows` filled in, as each period makes a query dearer."""
    found = set(hours)
    for before, after in pairwise(sorted(found)):
        if sum(sizes.get(hour, 0) for hour in range(before + 1, after)) < rows:
            found.update(range(before + 1, after))
    return found


def hours_of(period: Period) -> range:
    return range(hour_of(period[0] + 1), hour_of(period[1]) + 1)


def ragged_start(start: int, end: int) -> Period:
    """The part of (start, end] that is left when its whole hours are taken away."""
    return start, min((hour_of(start) + 1) * HOUR, end)


def within(times: Array, periods: Sequence[Period]) -> Array:
    inside = np.zeros(len(times), bool)
    for start, end in periods:
        inside |= (times > start) & (times <= end)
    return inside


def hour_column(times: Array) -> Array:
    return hour_of(times).astype(np.int32)
