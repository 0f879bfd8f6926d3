"""Moves a model's summaries to a new instant, by the cheapest way that is exact."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from monitor.cycle.job import Job, Subject
from monitor.cycle.rebuild import Progress, rebuild
from monitor.cycle.refresh import refresh
from monitor.cycle.retention import drop_hours
from monitor.cycle.verify import (
    ALWAYS_VERIFIED_DAYS,
    Changes,
    days_to_verify,
    find_changes,
    row_counts,
)
from monitor.instants import DAY, HOUR, MINUTE, Period, hour_of
from monitor.snapshot.accounting import unknown_before
from monitor.snapshot.window import Stretch
from monitor.source.database import Session
from monitor.source.reader import Reader
from monitor.summaries.head import HOURS_PER_DAY, Head
from monitor.summaries.layout import FORMAT, Tables
from monitor.summaries.store import Summaries

_FEW_ROWS = 5_000
_REBUILD_SHARE = 1 / 4
"""Reading hours again costs several times as much a row as reading everything does."""


@dataclass(frozen=True)
class Effort:
    """How hard a cycle looks for changes to rows that it has seen before."""

    budget: float | None = None
    """Seconds for verifying; None verifies all of the history."""
    replay: bool = False
    """Assume that nothing has changed but the time."""


@dataclass
class Tracker:
    subject: Subject
    head: Head | None = None
    summaries: Summaries | None = None
    checkpoint: Callable[[Job], None] = lambda job: None
    progress: Progress = lambda done, total: None
    _reader: Reader | None = None

    def advance(
        self, at: int, effort: Effort, edges: Sequence[Period] = ()
    ) -> tuple[Job, dict[Period, Tables]]:
        """The summaries as of `at`, and those of the `edges`."""
        subject, is_fresh = self.subject, False
        while True:
            with subject.database.transaction(subject.usage) as session:
                job = self._job(session, at, effort)
                if job.head.complete:
                    verified = is_fresh and job.head.at == at
                    if (
                        read := self._update(job, session, at, effort, edges, verified)
                    ) is not None:
                        return job, read
                    job = self._start_over(job.reader, at)
            rebuild(job, lambda job=job: self.checkpoint(job), self.progress)  # type: ignore[misc]
            is_fresh = True

    def _job(self, session: Session, at: int, effort: Effort) -> Job:
        subject, head = self.subject, self.head
        if not (effort.replay and self._reader):
            self._reader = Reader(session, subject.name, subject.model, subject.wanted)
        fits = head and (effort.replay or head.fingerprint == fingerprint_of(subject, self._reader))
        if fits and head and self.summaries and head.at <= at < head.at + head.history:
            return Job(subject, self._reader, head, self.summaries)
        return self._start_over(self._reader, at)

    def _start_over(self, reader: Reader, at: int) -> Job:
        model, fingerprint = self.subject.model, fingerprint_of(self.subject, reader)
        old = self.head
        self.head = Head(fingerprint, at, int(model.history), model.features, model.max_flags)
        if old and old.at <= at:  # a purge is only seen over several cycles
            self.head.purges, self.head.prediction_extent = old.purges, old.prediction_extent
            self.head.had_actuals = old.had_actuals
        self.summaries = Summaries()
        return Job(self.subject, reader, self.head, self.summaries)

    def _update(
        self,
        job: Job,
        session: Session,
        at: int,
        effort: Effort,
        edges: Sequence[Period],
        verified: bool,
    ) -> dict[Period, Tables] | None:
        """None if it would be better to start over."""
        head, previous, first_hour = job.head, job.head.at, job.head.first_hour
        overflowed, oldest_actual = set(head.vocabulary.overflowed), head.oldest_actual
        head.at = at
        drop_hours(job, range(first_hour, head.first_hour))
        changes = {} if verified else _changes(job, session, effort, previous)
        if head.oldest_actual != oldest_actual and head.oldest_actual > head.since:
            head.stale.add(hour_of(head.oldest_actual))
        rows = max(row_counts(job.hours()).sum() * _REBUILD_SHARE, _FEW_ROWS)
        if sum(changes.values()) > rows and not effort.replay:
            return None
        read = refresh(job, session, changes, edges)
        # Values that have left the history still take up room, until a rebuild.
        if head.vocabulary.overflowed != overflowed and not verified:
            return None
        head.vocabulary.refuse_unbounded_versions()
        head.unknown_before = unknown_before(Stretch.last(head.history, head, job.summaries, read))
        return read


def _changes(job: Job, session: Session, effort: Effort, previous: int) -> Changes:
    head = job.head
    days = [] if effort.replay else days_to_verify(job, effort.budget)
    changes = find_changes(job, session, days, hour_of(previous))
    if effort.replay:
        return changes
    is_thorough = len(days) == len(head.days)
    settled = head.last_hour - ALWAYS_VERIFIED_DAYS * HOURS_PER_DAY
    maybe_purged = any(hour < settled for hour in changes)
    is_quick = effort.budget is None or head.extents_seconds <= effort.budget / 4
    is_cheap = is_thorough and is_quick and not job.reader.dialect.charges_for_scans
    if is_cheap or maybe_purged or head.at - head.extents_at > HOUR:
        job.measure_extents(session)
    hours = job.hours()
    reaches_back = head.has_older_rows or (hours["first_source"] < head.first_hour).any()
    if reaches_back or not (is_thorough and job.reader.dialect.has_snapshots):
        # Checksums cannot vouch for everything, so each hour is also read once a day.
        turn = hours["hour"].astype(np.int64) * 37 * MINUTE
        is_turn = (head.at + turn) // DAY > (previous + turn) // DAY
        due = zip(hours["hour"][is_turn].tolist(), row_counts(hours)[is_turn].tolist(), strict=True)
        changes = dict(due) | changes
    return changes


def fingerprint_of(subject: Subject, reader: Reader) -> str:
    unused = dict.fromkeys(("source", "windows", "alerts", "analysis"), True)
    settings = subject.model.model_dump(mode="json", exclude={**unused, "segments": {"max_values"}})
    described = [FORMAT, subject.database.name, settings, reader.signature, subject.baselines]
    return hashlib.sha256(msgspec.msgpack.encode(described)).hexdigest()
