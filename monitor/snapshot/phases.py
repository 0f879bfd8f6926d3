"""Tells which versions and segment values are starting or ending.

Windows by arrival are unfair to both: the first outcomes to arrive are the fast ones, and the
last the slow ones.
"""

from dataclasses import dataclass

import numpy as np

from monitor.instants import DAY, HOUR
from monitor.snapshot.structure import Phase
from monitor.stats.percentiles import percentiles
from monitor.stats.table import Table, group_table
from monitor.summaries.head import Head
from monitor.summaries.store import Summaries

Key = tuple[int, int]
"""A dimension and a value's code in it."""


def settling_time(head: Head, summaries: Summaries) -> int:
    """How long after a prediction 99% of ordinary actuals have arrived."""
    delays = summaries.daily("delays", head.days)
    return round(percentiles(delays["bin"], delays["n"], [99])[0] * HOUR) if delays.size else 0


@dataclass(frozen=True)
class Lifetimes:
    table: Table
    """By `dimension` and `value`: `first_day`, `latest` prediction, `is_new` and `has_ended`."""
    settling: int

    @classmethod
    def of(cls, head: Head, summaries: Summaries) -> "Lifetimes":
        """A value is new, or has ended, if it was absent for longer than it ever has been since."""
        traffic = summaries.daily("traffic", head.days)
        values, table = group_table(traffic, ("dimension", "value"))
        order = np.argsort(values.codes, kind="stable")
        gaps = np.ones(traffic.size, np.int64)
        same_value = np.diff(values.codes[order]) == 0
        gaps[order[1:]] = np.where(same_value, np.diff(traffic["day"][order]), 1)
        longest_gap, latest = values.greatest(gaps), values.greatest(traffic["latest"])
        first_day = values.least(traffic["day"])
        table.update(
            first_day=first_day,
            latest=latest,
            is_new=first_day - head.days.start > longest_gap,
            has_ended=latest.max(initial=0) - latest > longest_gap * DAY,
        )
        return cls(table, settling_time(head, summaries))

    def phases(self, window_start: int) -> dict[Key, Phase]:
        table = self.table
        starting = table["is_new"] & ((table["first_day"] + 1) * DAY + self.settling > window_start)
        marked = table.take(starting | table["has_ended"])
        columns = (marked[name].tolist() for name in ("dimension", "value", "has_ended"))
        return {
            (dimension, value): "ending" if has_ended else "starting"
            for dimension, value, has_ended in zip(*columns, strict=True)
        }
