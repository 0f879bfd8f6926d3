"""A model's error over time, all versions pooled."""

from datetime import datetime

import numpy as np
from msgspec import Struct

from monitor.instants import DAY, HOUR, SECOND, to_datetime
from monitor.output.formatting import THIN_SEGMENT
from monitor.snapshot.errors import MAIN_SUBSETS, SUBSETS, figures_of
from monitor.snapshot.structure import Figures
from monitor.stats import moments
from monitor.stats.table import Table
from monitor.summaries.head import Head
from monitor.summaries.layout import SHADOW
from monitor.summaries.store import Summaries

_WINDOWS_SHOWN = 4
_STEP_HOURS = (1, 6, 24, 7 * 24, 28 * 24)
_FEWEST_POINTS, _MOST_POINTS = 6, 100


class Point(Struct, frozen=True):
    """Of the actuals that arrived in (start, end]."""

    start: datetime
    end: datetime
    all: Figures
    without_outliers: Figures


class History(Struct, frozen=True):
    step_seconds: int
    points: list[Point]


def history_of(head: Head, summaries: Summaries, window: int, has_tolerance: bool) -> History:
    """Steps are counted back from the current hour, so that the newest is not a mere sliver."""
    hours = -(-min(head.history, max(_WINDOWS_SHOWN * window, 2 * DAY)) // HOUR)
    cells = summaries.hourly("errors", head.last_hour - hours + 1, head.last_hour)
    cells = cells.take(cells["kind"] & SHADOW == 0)
    step = _step(hours, int(cells["n"].sum()))
    cells = cells.having(age=(head.last_hour - cells["hour"]) // step)
    everything, ordinary = (_by_age(cells, subset, has_tolerance) for subset in MAIN_SUBSETS)
    ends = (head.last_hour + 1 - step * np.arange(max(hours // step, 1))) * HOUR
    points = [
        Point(
            to_datetime(end - step * HOUR),
            to_datetime(min(end, head.at)),
            everything.get(age, Figures(0)),
            ordinary.get(age, Figures(0)),
        )
        for age, end in enumerate(ends.tolist())
    ]
    return History(step * HOUR // SECOND, points[::-1])


def _step(hours: int, scored: int) -> int:
    """The shortest that leaves enough rows behind each point."""
    fitting = [step for step in _STEP_HOURS if hours / step <= _MOST_POINTS] or [_STEP_HOURS[-1]]
    for step in fitting:
        is_last = not any(step < each <= hours / _FEWEST_POINTS for each in fitting)
        if is_last or scored * step / hours >= THIN_SEGMENT:
            break
    return step


def _by_age(cells: Table, subset: str, has_tolerance: bool) -> dict[int, Figures]:
    merged = moments.merge(cells.take(SUBSETS[subset](cells["kind"])), ["age"])
    figures = figures_of(merged, has_tolerance=has_tolerance)
    return dict(zip(merged["age"].tolist(), figures, strict=True))
