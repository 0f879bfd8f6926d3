"""Finds the hours whose rows have changed, by comparing checksums with the source."""

import time
from collections.abc import Iterator

import numpy as np

from monitor.cycle.job import Job
from monitor.instants import HOUR
from monitor.source.database import Session
from monitor.source.reader import Checksum, Period
from monitor.source.sides import Side
from monitor.stats.table import Table
from monitor.summaries.head import HOURS_PER_DAY

ALWAYS_VERIFIED_DAYS = 3
"""Today and the 48 hours before it, however long that takes."""
_LIVELY_HOURS = 2
"""Expected to differ, so they are compared hour by hour straight away."""

Changes = dict[int, int]
"""By hour, about how many rows it has now."""


def days_to_verify(job: Job, budget: float | None) -> list[int]:
    """All days, or as many as `budget` seconds allow, those that have waited longest first."""
    head, hours = job.head, job.hours()
    if budget is None:
        return list(head.days)
    rows = np.bincount(
        hours["hour"] // HOURS_PER_DAY - head.days.start, row_counts(hours), len(head.days)
    )
    recent = head.days[-ALWAYS_VERIFIED_DAYS:]
    waiting = sorted(set(head.days) - set(recent), key=lambda day: (head.verified.get(day, 0), day))
    order = np.array([*recent, *waiting])
    affordable = np.cumsum(rows[order - head.days.start]) * head.seconds_per_row <= budget
    return sorted(order[: max(affordable.sum(), len(recent) + 1)].tolist())


def row_counts(hours: Table) -> np.ndarray:
    counts: np.ndarray = hours["prediction_rows"] + hours["actual_rows"]
    return counts


def find_changes(job: Job, session: Session, days: list[int], previous_hour: int) -> Changes:
    """Hours from `previous_hour` on are always compared; earlier ones if they are in `days`."""
    head, hours, started = job.head, job.hours(), time.perf_counter()
    lively = max(min(previous_hour, head.last_hour - _LIVELY_HOURS + 1), head.first_hour)
    settled = [
        hour
        for day in days
        for hour in range(day * HOURS_PER_DAY, (day + 1) * HOURS_PER_DAY)
        if head.first_hour <= hour < lively
    ]
    changes: Changes = {}
    for name, side in zip(("prediction", "actual"), job.reader.sides, strict=True):
        columns = (hours[column].tolist() for column in ("hour", f"{name}_rows", f"{name}_digest"))
        stored = {hour: Checksum.of(*row) for hour, *row in zip(*columns, strict=True)}
        comparison = _Comparison(job, session, side, stored)
        comparison.by_hour(range(lively, head.last_hour + 1))
        for run in _runs(settled, stored, job.reader.dialect.checksum_rows):
            comparison.in_total(run)
        for hour, rows in comparison.changes.items():
            changes[hour] = max(changes.get(hour, 0), 2 * rows)
    head.verified |= dict.fromkeys(days, head.at)
    checked = row_counts(hours)[np.isin(hours["hour"] // HOURS_PER_DAY, days)].sum()
    head.seconds_per_row = (time.perf_counter() - started) / max(int(checked), 1)
    return changes


def _runs(hours: list[int], stored: dict[int, Checksum], max_rows: int) -> Iterator[range]:
    """Consecutive hours, in runs short enough for one query."""
    start, rows = 0, 0
    for at, hour in enumerate(hours):
        rows += stored[hour].rows if hour in stored else 0
        if at + 1 == len(hours) or hours[at + 1] != hour + 1 or rows >= max_rows:
            yield range(hours[start], hour + 1)
            start, rows = at + 1, 0


class _Comparison:
    """One side's stored checksums against the source's."""

    def __init__(self, job: Job, session: Session, side: Side, stored: dict[int, Checksum]) -> None:
        self._job, self._session, self._side, self._expected = job, session, side, stored
        self.changes: Changes = {}

    def by_hour(self, hours: range) -> None:
        found = self._job.reader.hourly_checksums(self._session, self._side, self._period(hours))
        for hour in hours:
            if (checksum := found.get(hour, Checksum())) != self._expected.get(hour, Checksum()):
                self._expected[hour], self.changes[hour] = checksum, checksum.rows

    def in_total(self, hours: range) -> None:
        """One sum is far cheaper than one for each hour, and late rows are mostly recent."""
        found = self._job.reader.checksum(self._session, self._side, self._period(hours))
        recent = ALWAYS_VERIFIED_DAYS * HOURS_PER_DAY
        for part in (hours[-recent:], hours[:-recent]):
            if part and found != self._total(hours):
                self.by_hour(part)

    def _total(self, hours: range) -> Checksum:
        checksums = [self._expected[hour] for hour in hours if hour in self._expected]
        return Checksum.of(sum(c.rows for c in checksums), sum(c.digest for c in checksums))

    def _period(self, hours: range) -> Period:
        return hours.start * HOUR, min(hours.stop * HOUR, self._job.head.at)
