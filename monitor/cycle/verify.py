"""Finds the hours whose rows have changed, by comparing checksums with the source."""

import time

import numpy as np

from monitor.cycle.job import Job
from monitor.instants import HOUR, Period
from monitor.source.database import Session
from monitor.source.sides import Side
from monitor.stats.table import Array, Groups, Table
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


def row_counts(hours: Table) -> Array:
    counts: Array = hours["prediction_rows"] + hours["actual_rows"]
    return counts


def find_changes(job: Job, session: Session, days: list[int], previous_hour: int) -> Changes:
    """Hours from `previous_hour` on are always compared; earlier ones if they are in `days`."""
    head, stored, started = job.head, job.hours(), time.perf_counter()
    lively = max(min(previous_hour, head.last_hour - _LIVELY_HOURS + 1), head.first_hour)
    settled = np.arange(head.first_hour, lively)
    settled = settled[np.isin(settled // HOURS_PER_DAY, days)]
    sides = [
        _Comparison(job, session, side, stored, name)
        for name, side in zip(("prediction", "actual"), job.reader.sides, strict=True)
    ]
    for side in sides:
        if job.reader.dialect.charges_for_scans:
            for run in side.runs(np.append(settled, range(lively, head.last_hour + 1))):
                side.by_hour(run)
            continue
        side.by_hour(range(lively, head.last_hour + 1))
        for run in side.runs(settled):
            side.in_total(run)
    head.verified |= dict.fromkeys(days, head.at)
    checked = row_counts(stored)[np.isin(stored["hour"] // HOURS_PER_DAY, days)].sum()
    head.seconds_per_row = (time.perf_counter() - started) / max(int(checked), 1)
    changed = np.flatnonzero(sides[0].differs | sides[1].differs)
    rows = (sides[0].rows + sides[1].rows)[changed]
    return dict(zip((head.first_hour + changed).tolist(), rows.tolist(), strict=True))


class _Comparison:
    """One side's checksums, with an element for each hour of the history."""

    def __init__(self, job: Job, session: Session, side: Side, stored: Table, name: str) -> None:
        self._job, self._session, self._side = job, session, side
        self.rows = self._spread(stored, f"{name}_rows")
        self._digests = self._spread(stored, f"{name}_digest")
        self.differs = np.zeros(len(self.rows), bool)

    def runs(self, hours: Array) -> list[range]:
        """Consecutive hours, in runs short enough for one query."""
        rows = np.cumsum(self.rows[hours - self._job.head.first_hour])
        query = rows // self._job.reader.dialect.checksum_rows
        breaks = np.flatnonzero((np.diff(hours) > 1) | (np.diff(query) > 0)) + 1
        return [range(run[0], run[-1] + 1) for run in np.split(hours, breaks) if len(run)]

    def by_hour(self, hours: range) -> None:
        found = self._job.reader.hourly_checksums(self._session, self._side, self._period(hours))
        span = self._span(hours)
        rows, digests = self._spread(found, "rows")[span], self._spread(found, "digest")[span]
        self.differs[span] = (rows != self.rows[span]) | (digests != self._digests[span])
        self.rows[span], self._digests[span] = rows, digests

    def in_total(self, hours: range) -> None:
        """One sum is cheaper than one for each hour, and changed rows are mostly recent.

        On a mismatch, ever longer runs are compared by hour, until the sum is explained.
        """
        found = self._job.reader.checksum(self._session, self._side, self._period(hours))
        unexplained, length = hours, 2 * HOURS_PER_DAY
        while unexplained and found != self._digests[self._span(hours)].sum():
            self.by_hour(unexplained[-length:])
            unexplained, length = unexplained[:-length], 4 * length

    def _spread(self, table: Table, column: str) -> Array:
        head = self._job.head
        hours = Groups(table["hour"] - head.first_hour, head.last_hour - head.first_hour + 1)
        return hours.sum(table[column])

    def _span(self, hours: range) -> slice:
        return slice(
            hours.start - self._job.head.first_hour, hours.stop - self._job.head.first_hour
        )

    def _period(self, hours: range) -> Period:
        return hours.start * HOUR, min(hours.stop * HOUR, self._job.head.at)
