"""The running daemon: which jobs there are, for the configuration in force."""

import logging
import time
from collections.abc import Hashable, Iterator
from contextlib import suppress

from sqlalchemy import URL

from monitor import instants
from monitor.alerts.service import AlertService
from monitor.analysis.service import AnalysisService
from monitor.config.settings import Settings
from monitor.daemon import systemd
from monitor.daemon.board import Board
from monitor.daemon.configuration import Configuration
from monitor.daemon.leadership import Leadership
from monitor.daemon.schedule import Entry, Schedule
from monitor.daemon.tasks import Task
from monitor.daemon.turns import Source, Turns
from monitor.daemon.vitals import process_vitals, vitals
from monitor.daemon.worker import Assignment, Shared, Worker
from monitor.errors import StateError
from monitor.output.metrics import Sample
from monitor.state.leases import RENEWALS_PER_LEASE, lease_seconds
from monitor.state.store import State

log = logging.getLogger(__name__)

KEEP_UNCONFIGURED = 30 * instants.DAY
STUCK_SECONDS = 30


class Runtime:
    def __init__(self, configuration: Configuration) -> None:
        self.configuration, self.settings = configuration, configuration.settings
        self.state, self.board = State(self.settings.state), Board()
        self.leadership = Leadership(self.state)
        services = AlertService(self.state), AnalysisService(self.state)
        self._delivering, self._pruning = Task("delivery"), Task("pruning")
        self._schedule, self._beat_at, self._is_stopping = Schedule(), time.monotonic(), False
        self._shared = Shared(
            self.state, self.board, self.leadership, self._schedule, Turns(), *services
        )
        self._sources: dict[tuple[URL, float, int], Source] = {}
        self._workers: dict[str, Worker] = {}
        self._stamps: set[tuple[str, int, int | None]] = set()
        self._assign(self.settings)

    def is_alive(self) -> bool:
        """Whether the scheduler runs its jobs, however the databases are."""
        return time.monotonic() - self._beat_at < STUCK_SECONDS

    def is_ready(self) -> bool:
        return self.is_alive() and self.leadership.has_opened_state and not self._is_stopping

    def open_state(self) -> None:
        self._renew_leases()
        if self.leadership.has_opened_state:
            for worker in self._workers.values():
                worker.serve_stored()

    def start(self) -> None:
        self._beat()
        self._schedule.follow(self._entries())

    def apply(self, settings: Settings) -> None:
        if settings.state != self.settings.state:
            self.state.database.reconnect(settings.state)
        self._assign(settings)
        self.start()
        self._schedule.run_now("leases")
        for name in settings.models:
            self._wake(name)

    def follow_the_clock(self) -> None:
        self._schedule.follow_the_clock()

    def stop(self) -> None:
        self._is_stopping = True
        self._schedule.stop()
        for source in self._sources.values():
            source.database.close()
        self._schedule.join()

    def leave_state(self) -> None:
        self.leadership.resign()
        self.state.close()

    def _assign(self, settings: Settings) -> None:
        """A page may be drawn meanwhile, so every model in `self.settings` has a status."""
        limits = settings.query_timeout.seconds, settings.max_connections
        keys = {name: (settings.source_of(name), *limits) for name in settings.models}
        old = self._sources
        self._sources = {key: old.get(key) or Source(*key) for key in set(keys.values())}
        workers = {}
        for name, key in keys.items():
            assignment = Assignment(settings, self._sources[key])
            workers[name] = self._workers.get(name) or Worker(name, self._shared, assignment)
            workers[name].assignment = assignment
        self._workers, self.settings = workers, settings
        self.board.keep_only(workers)
        for key in old.keys() - self._sources.keys():
            old[key].database.close()

    def _entries(self) -> dict[Hashable, Entry]:
        interval = self.settings.interval.seconds
        entries: dict[Hashable, Entry] = {
            "beat": Entry(self._beat, 1),
            "leases": Entry(self._renew_leases, lease_seconds(interval) / RENEWALS_PER_LEASE),
            "news": Entry(self._look_for_news, min(interval, 5)),
            "hangs": Entry(self._report_hangs, interval),
            "delivery": Entry(self._deliver, min(interval, 5)),
            "pruning": Entry(self._prune, 3600),
        }
        for worker in self._workers.values():
            entries |= worker.entries()
        return entries

    def _beat(self) -> None:
        """Touches no database, so that it goes on for exactly as long as the scheduler does."""
        for worker in self._workers.values():
            worker.watch()
        self.board.post_metrics(None, "vitals", [*vitals(self._samples()), *process_vitals()])
        self._beat_at = time.monotonic()
        systemd.feed_watchdog()

    def _samples(self) -> Iterator[Sample]:
        configuring = self.configuration.reloading, self.configuration.rereading
        for task in (self.leadership.task, self._delivering, self._pruning, *configuring):
            yield from task.samples()
        for name in self._workers:
            yield "leader", {"model": name}, self.leadership.leads(name)
            yield "interval_seconds", {"model": name}, self.settings.interval.seconds

    def _renew_leases(self) -> None:
        seconds = lease_seconds(self.settings.interval.seconds)
        for name in self.leadership.renew(list(self._workers), seconds):
            self._wake(name)

    def _look_for_news(self) -> None:
        """So that a follower is seconds behind its leader, not a whole interval."""
        followed = {name for name in self._workers if not self.leadership.leads(name)}
        if not (followed and self.leadership.task.is_up):
            return
        with suppress(StateError):  # the cycles report it
            seen, self._stamps = self._stamps, self.state.statuses.stamps()
            for name in followed.intersection(model for model, *_ in self._stamps - seen):
                self._wake(name)

    def _wake(self, name: str) -> None:
        if worker := self._workers.get(name):
            worker.wake()

    def _report_hangs(self) -> None:
        for worker in self._workers.values():
            worker.report_hang()

    def _deliver(self) -> None:
        settings = self.settings
        ours = list(filter(self.leadership.answers_for, settings.models))
        with self._delivering.attempt():
            self.board.post_metrics(None, "delivery", self._shared.alerts.deliver(settings, ours))

    def _prune(self) -> None:
        if not self.leadership.task.is_up:
            return
        with self._pruning.attempt():
            before = instants.now() - KEEP_UNCONFIGURED
            for model in self.state.statuses.prune(list(self._workers), before):
                log.info("dropped its summaries, as it is not configured", extra={"model": model})
