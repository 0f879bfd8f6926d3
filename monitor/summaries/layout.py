"""The tables that summarise an hour. Each has an `hour` column besides those named here."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from monitor.stats import moments
from monitor.stats.table import Table, aggregate, concat, group

FORMAT = 3
"""Raise this when a table or its meaning changes, and stored summaries are rebuilt."""

# The bits of a `kind` column. A version without a baseline has neither range bit.
OUTLIER, SHADOW, IN_RANGE, OUT_OF_RANGE = 1, 2, 4, 8
VERSION = 0
"""The `dimension` of model versions; segments follow, in the order of their names."""
SAMPLE_PER_HOUR = 48
LOTS = 2**31
"""Each scored row draws a lot below this, from its hash."""
SKIP_REASONS = ("no_id", "null_prediction", "invalid_prediction", "invalid_actual", "no_prediction")

Tables = dict[str, Table]


@dataclass(frozen=True)
class Layout:
    keys: Sequence[str] = ()
    merge: Callable[[Table, Sequence[str]], Table] = aggregate
    has_day_totals: bool = True


def _keep_all(table: Table, keys: Sequence[str]) -> Table:
    return table


def keep_sample(table: Table, keys: Sequence[str] = ("hour",)) -> Table:
    """The rows of each hour that drew the lowest `lot`."""
    ordered = table.take(np.argsort(table["hour"].astype(np.int64) * LOTS + table["lot"]))
    hours = group(ordered["hour"])
    rank = np.arange(ordered.size) - (np.cumsum(hours.sizes) - hours.sizes)[hours.codes]
    return ordered.take(rank < SAMPLE_PER_HOUR)


_LIST = Layout(merge=_keep_all, has_day_totals=False)

LAYOUTS: Mapping[str, Layout] = {
    # One row of counts and checksums; `summarise.hours_table` lists its columns.
    "hours": Layout(
        merge=partial(
            aggregate,
            least=("first_deadline", "first_source"),
            greatest=("last_source", "last_prediction", "last_actual"),
        ),
        has_day_totals=False,
    ),
    # By the hour in which the actual arrived.
    "errors": Layout(("version", "kind"), moments.merge),
    "segments": Layout(("version", "kind", "dimension", "value"), moments.merge),
    "magnitudes": Layout(("version", "kind", "bin")),  # n, by absolute error
    "octaves": Layout(("dimension", "value", "bin")),  # only without an outliers rule
    "delays": Layout(("bin",)),  # n of ordinary outcomes, by hours from prediction to actual
    "outcomes": Layout(("home",)),  # ids answered, scored, and answered though cancelled
    "sample": Layout(merge=keep_sample, has_day_totals=False),
    "outlier": _LIST,
    # By the hour of the prediction.
    "requests": Layout(("version", "kind")),  # n
    "traffic": Layout(("dimension", "value"), partial(aggregate, greatest=("latest",))),  # n
    "features": Layout(  # n, total; the feature after the last is the predicted value
        ("version", "kind", "feature", "bin"),
        partial(aggregate, least=("low",), greatest=("high",)),
    ),
    "out_of_range": _LIST,
    "waiting": _LIST,  # uncancelled ids without an actual, in the hour of their first prediction
    # What each hour's summaries took from the rows of other hours; see `links`.
    "links": Layout(("source",), has_day_totals=False),
}


def merge_hourly(name: str, parts: Sequence[Table]) -> Table:
    layout, filled = LAYOUTS[name], [part for part in parts if part.size]
    if len(filled) < 2:
        return concat(filled)
    return layout.merge(concat(filled), ["hour", *layout.keys])


def merge_hours(name: str, parts: Sequence[Table]) -> Table:
    """Add up over time: the result has no `hour` column."""
    layout = LAYOUTS[name]
    return layout.merge(concat(part.without("hour") for part in parts), layout.keys)


class Accumulator:
    """Adds up the summaries of batches that have no id in common."""

    _LOOSE_BYTES = 4_000_000

    def __init__(self) -> None:
        self._parts: dict[str, list[Table]] = {}
        self._merged_bytes = self.nbytes = 0

    def add(self, tables: Tables) -> None:
        for name, table in tables.items():
            self._parts.setdefault(name, []).append(table)
            self.nbytes += table.nbytes
        if self.nbytes > 1.5 * self._merged_bytes + self._LOOSE_BYTES:
            self.tables()

    def drain(self) -> Iterator[Tables]:
        """One table at a time, so that each can be freed once it is stored."""
        while self._parts:
            name, parts = self._parts.popitem()
            parts[:] = [merge_hourly(name, parts)]
            yield {name: parts.pop()}
        self._merged_bytes = self.nbytes = 0

    def tables(self) -> Tables:
        for name, parts in self._parts.items():
            parts[:] = [merge_hourly(name, parts)]
        merged = {name: parts[0] for name, parts in self._parts.items()}
        self._merged_bytes = self.nbytes = sum(table.nbytes for table in merged.values())
        return merged
