"""One model's scheduled work: computing it as its leader, or else following the one that does."""

import logging
import threading
import time
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass

from msgspec.structs import replace

from monitor import instants
from monitor.alerts.service import AlertService
from monitor.analysis.service import AnalysisService
from monitor.config.settings import Settings
from monitor.cycle.job import Job, Subject
from monitor.cycle.run import run_cycle
from monitor.cycle.tracker import Effort
from monitor.daemon.board import Board
from monitor.daemon.leadership import Leadership
from monitor.daemon.schedule import Entry, Schedule
from monitor.daemon.tasks import AbandonedError, Task
from monitor.daemon.timing import as_of, is_stale, patience
from monitor.daemon.turns import STALL_SECONDS, Pulse, Source, Turns
from monitor.daemon.vitals import vitals
from monitor.errors import StateError
from monitor.output.metrics import Sample
from monitor.snapshot.structure import Status
from monitor.source.database import Database, Usage
from monitor.state.store import State

log = logging.getLogger(__name__)

VERIFY_SHARE = 0.1
"""Of the interval, the most to spend on verifying old rows."""
_PROGRESS_SECONDS = 10


@dataclass(frozen=True)
class Shared:
    """What all workers use."""

    state: State
    board: Board
    leadership: Leadership
    schedule: Schedule
    turns: Turns
    alerts: AlertService
    analysis: AnalysisService


@dataclass(frozen=True)
class Assignment:
    """What a reload replaces. A cycle keeps the one that it started with."""

    settings: Settings
    source: Source


class Worker:
    def __init__(self, name: str, shared: Shared, assignment: Assignment) -> None:
        self.name, self.assignment, self._is_due = name, assignment, False
        self._shared, self._status, self._posting = shared, Status(name), threading.RLock()
        self._cycling, self._alerting, self._analysing, self._exporting = (
            Task(task, name) for task in ("cycle", "alerts", "analysis", "export")
        )
        self._usage, self._cycles, self._hung_last_time = Usage(), 0, False
        self._pulse: Pulse | None = None
        self._progress: float | None = None
        self._progress_logged_at = 0.0
        shared.board.add(name)

    def entries(self) -> dict[Hashable, Entry]:
        interval = self.assignment.settings.interval.seconds
        return {
            ("cycle", self.name): Entry(self._cycle, interval),
            ("analysis", self.name): Entry(self._analyse, interval, in_background=True),
        }

    def wake(self) -> None:
        self._is_due = True
        self._shared.schedule.run_now(("cycle", self.name))

    def serve_stored(self) -> None:
        """The alerts too, or a restart would seem to resolve them."""
        with suppress(StateError):  # the first cycle reports it
            self._post(self._shared.state.statuses.of(self.name))
        self._export(self.assignment)

    def _cycle(self) -> None:
        """Repeats if it is woken meanwhile, since the schedule skips a job that is running."""
        self._is_due = True
        while self._is_due:
            self._is_due, assignment, self._pulse = False, self.assignment, Pulse(self._usage)
            with suppress(AbandonedError), self._fence():
                if self._shared.leadership.leads(self.name):
                    self._lead(assignment, self._pulse)
                else:
                    self._follow(assignment, self._pulse)
            self._pulse = self._progress = None
            self._post_vitals()

    def _analyse(self) -> None:
        assignment = self.assignment
        if not (self._shared.leadership.leads(self.name) and self._status.up):
            self._analysing.forget()
            return
        with suppress(AbandonedError), self._analysing.attempt(), assignment.source.unless_closed():
            with self._fence():
                self._shared.analysis.run_if_due(self._subject(assignment))
            self._export_analysis(assignment)

    def watch(self) -> None:
        """Shows that a cycle hangs, or that the figures are old. It waits for no database."""
        with self._posting:
            if (reason := self._hang()) and not self._cycling.error:  # a known cause says more
                self._cycling.fail(reason)
                self._post_failure(reason)
                self._post_vitals()
            self._post(self._status)

    def report_hang(self) -> None:
        """To the alerts and the other replicas, as the cycle itself cannot."""
        if self._hang() and not self._status.up:
            with self._fence():
                self._report_failure(self.assignment.settings)
            self._export(self.assignment)

    def _fence(self) -> AbstractContextManager[None]:
        return self._shared.state.leases.fence(self.name)

    def _hang(self) -> str | None:
        limit, pulse = patience(self.assignment.settings), self._pulse
        is_still = pulse and pulse.seconds_still() > limit
        return f"the cycle has made no progress for {limit:g}s" if is_still else None

    def _lead(self, assignment: Assignment, pulse: Pulse) -> None:
        source = assignment.source
        with source.lane(self._hung_last_time) as database, self._shared.turns.take(pulse):
            started = time.monotonic()
            with self._cycling.attempt(), source.unless_closed():
                status, job = self._compute(assignment, database)
                self._judge(assignment, status, job)
                seconds = time.monotonic() - started
                if error := self._alerting.error:
                    status = replace(status, up=False, error=f"judging alerts failed: {error}")
                self._post(replace(status, cycle_seconds=seconds))
            was_slow = time.monotonic() - started >= min(database.timeout, STALL_SECONDS)
            self._hung_last_time = was_slow and not self._cycling.is_up
        self._cycles += 1
        if error := self._cycling.error:
            self._post_failure(error)
        if self._cycling.error or self._alerting.error:
            self._report_failure(assignment.settings)
        self._export(assignment)
        if self._status.up and self._analysing.is_up is None:  # the first need not wait
            self._shared.schedule.run_now(("analysis", self.name))

    def _compute(self, assignment: Assignment, database: Database) -> tuple[Status, Job]:
        cache, subject = self._shared.state.cache(self.name), self._subject(assignment, database)
        effort = Effort(budget=assignment.settings.interval.seconds * VERIFY_SHARE)
        return run_cycle(subject, cache, as_of(cache.reached()), effort, self._note_progress)

    def _judge(self, assignment: Assignment, status: Status, job: Job) -> None:
        if self._shared.leadership.answers_for(self.name):
            with self._alerting.attempt(), assignment.source.unless_closed():
                self._shared.alerts.judge(assignment.settings, status, job)

    def _follow(self, assignment: Assignment, pulse: Pulse) -> None:
        with self._shared.turns.take(pulse), self._cycling.attempt():
            if error := self._shared.leadership.task.error:
                raise StateError(error)
            self._post(self._shared.state.statuses.of(self.name))
        if error := self._cycling.error:
            self._post_failure(error)
            self._report_failure(assignment.settings)
        else:
            self._alerting.forget()
        self._export(assignment)

    def _report_failure(self, settings: Settings) -> None:
        leadership, status = self._shared.leadership, self._status
        if leadership.leads(self.name) and status.error:
            with suppress(StateError):  # the other replicas find the stored status old
                self._shared.state.statuses.record_failure(self.name, status.error)
        if leadership.answers_for(self.name):
            try:
                self._shared.alerts.judge(settings, status, None)
            except Exception as error:
                self._alerting.fail_with(error)

    def _export(self, assignment: Assignment) -> None:
        """If this fails the last metrics stay, so that no alert seems to resolve."""
        shared = self._shared
        with self._exporting.attempt():
            firing = shared.alerts.metrics(assignment.settings, self.name)
            shared.board.post_metrics(self.name, "alerts", firing)
            self._export_analysis(assignment)

    def _export_analysis(self, assignment: Assignment) -> None:
        metrics = self._shared.analysis.metrics(self.name, assignment.settings.model(self.name))
        self._shared.board.post_metrics(self.name, "analysis", metrics)

    def _subject(self, assignment: Assignment, database: Database | None = None) -> Subject:
        model, baselines = assignment.settings.model(self.name), self._shared.state.baselines
        database = database or assignment.source.database
        return Subject(self.name, model, database, baselines.of(self.name), self._usage)

    def _note_progress(self, done: int, total: int) -> None:
        self._progress, now = done / total, time.monotonic()
        if done in (0, total) or now - self._progress_logged_at > _PROGRESS_SECONDS:
            self._progress_logged_at = now
            log.info("reading the history: %d%%", 100 * done // total, extra={"model": self.name})
        self._post_vitals()

    def _post_failure(self, reason: str) -> None:
        with self._posting:
            self._post(replace(self._status, up=False, error=reason))

    def _post(self, status: Status) -> None:
        if is_stale(status, self.assignment.settings, instants.now()):
            status = replace(status, up=False, error="no cycle has finished lately")
        with self._posting:
            if status is not self._status and status != self._status:
                self._shared.board.post(status)
                self._status = status

    def _post_vitals(self) -> None:
        self._shared.board.post_metrics(self.name, "vitals", vitals(self._samples()))

    def _samples(self) -> Iterator[Sample]:
        model = {"model": self.name}
        yield "cycles_total", model, self._cycles
        yield "source_queries_total", model, self._usage.queries
        yield "source_query_seconds_total", model, self._usage.seconds
        yield "source_rows_total", model, self._usage.rows
        yield "first_read_progress_ratio", model, self._progress
        for task in (self._cycling, self._alerting, self._analysing, self._exporting):
            yield from task.samples()
