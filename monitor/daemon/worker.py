"""One model's scheduled work."""

import logging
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
from monitor.errors import MonitorError
from monitor.redaction import redact
from monitor.snapshot.structure import Status
from monitor.source.database import Database
from monitor.state.store import State

log = logging.getLogger(__name__)

VERIFY_SHARE = 0.1
"""Of the interval, the most to spend on verifying old rows."""


@dataclass
class Worker:
    name: str
    settings: Settings
    database: Database
    state: State
    board: Board
    alerts: AlertService
    analysis: AnalysisService
    is_leader: bool = False

    def serve_stored(self) -> None:
        with self.state.cache(self.name).view() as stored:
            self.board.post(stored.status or Status(self.name))

    def cycle(self) -> None:
        job = None
        try:
            self.is_leader = self.state.leases.take(self.name, self.settings.interval * 3 // 2)
            if self.is_leader:
                job = self._compute()
            else:
                self.serve_stored()
        except MonitorError as error:
            log.error("%s: %s", self.name, error)
            last = self.board.statuses[self.name]
            self.board.post(replace(last, up=False, error=redact(str(error))))
        if self.is_leader:
            self.alerts.judge(self.settings, self.board.statuses[self.name], job)
        self.board.post_metrics(self.name, "alerts", self.alerts.metrics(self.settings, self.name))
        self.board.post_metrics(self.name, "analysis", self.analysis.metrics(self._subject()))

    def analyse(self) -> None:
        if self.is_leader:
            self.analysis.run_if_due(self._subject())

    def _subject(self) -> Subject:
        baselines = self.state.baselines.of(self.name)
        return Subject(self.name, self.settings.model(self.name), self.database, baselines)

    def _compute(self) -> Job:
        effort = Effort(budget=self.settings.interval.seconds * VERIFY_SHARE)
        status, job = run_cycle(
            self._subject(), self.state.cache(self.name), instants.now(), effort
        )
        self.board.post(status)
        return job
