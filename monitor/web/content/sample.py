"""Single predictions to draw: a fair sample of a window, and its newest outliers."""

import numpy as np
from msgspec import Struct

from monitor.instants import hour_of
from monitor.stats.table import NEVER, Array, Table, group
from monitor.summaries.head import Head
from monitor.summaries.layout import OUTLIER, SAMPLE_PER_HOUR
from monitor.summaries.store import Summaries

MAX_POINTS = 1000
MAX_OUTLIERS = 50
_BARS = 40
_TAIL = 0.005


class Points(Struct, frozen=True):
    predicted: list[float]
    actual: list[float]


class Histogram(Struct, frozen=True):
    """Of the errors of `rows` sampled predictions, a few of which lie beyond the edges."""

    rows: int
    edges: list[float]
    counts: list[int]


class Sample(Struct, frozen=True):
    ordinary: Points
    outliers: Points
    histogram: Histogram | None


def sample_of(head: Head, summaries: Summaries, window: int) -> Sample:
    start = head.at - window
    drawn = _fair(summaries.hourly("sample", hour_of(start + 1), head.last_hour))
    drawn = drawn.take((drawn["arrived"] > start) & (drawn["kind"] & OUTLIER == 0))
    outliers = summaries.hourly("outlier", hour_of(start + 1), head.last_hour)
    outliers = outliers.take((outliers["arrived"] > start) & (outliers["shadow"] == 0))
    return Sample(
        _points(drawn.take(np.argsort(drawn["lot"])[:MAX_POINTS])),
        _points(outliers.take(np.argsort(-outliers["arrived"])[:MAX_OUTLIERS])),
        _histogram(drawn["predicted"] - drawn["actual"]) if drawn.size else None,
    )


def _fair(kept: Table) -> Table:
    """A busy hour keeps only its lowest lots, so every hour is cut off where the busiest is."""
    hours = group(kept["hour"])
    cut_offs = hours.greatest(kept["lot"])[hours.sizes >= SAMPLE_PER_HOUR]
    return kept.take(kept["lot"] < cut_offs.min(initial=NEVER))


def _points(rows: Table) -> Points:
    return Points(rows["predicted"].tolist(), rows["actual"].tolist())


def _histogram(errors: Array) -> Histogram | None:
    """None where the errors are too large to subtract."""
    low = np.quantile(errors, _TAIL, method="lower").item()
    high = np.quantile(errors, 1 - _TAIL, method="higher").item()
    bars = min(_BARS, max(round(2 * len(errors) ** 0.5), 5))
    width = max((high - low) / bars, abs(high) * 1e-6) or 1
    if not np.isfinite(width):
        return None
    if np.all(errors == np.round(errors)):  # or bars would alternate in how many values they hold
        width, low = np.ceil(width), low - 0.5
    edges = low + width * np.arange((high - low) // width + 2)
    return Histogram(len(errors), edges.tolist(), np.histogram(errors, edges)[0].tolist())
