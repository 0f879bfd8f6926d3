"""What the daemon calls to analyse a model, apart from its cycles."""

import hashlib
import logging

from prometheus_client import Metric

from monitor import instants
from monitor.analysis.child import conclude_apart
from monitor.analysis.run import Summarised
from monitor.analysis.structure import Latest
from monitor.cycle import tracker
from monitor.cycle.job import Subject
from monitor.errors import MonitorError, StateError
from monitor.output.analysis_metrics import analysis_metrics
from monitor.redaction import redact
from monitor.source.reader import Reader
from monitor.state.analyses import AnalysisStore
from monitor.state.store import State
from monitor.summaries.head import Head

log = logging.getLogger(__name__)

_RETRY = 5 * instants.MINUTE
_GRACE = 10 * instants.MINUTE
"""A result is stale once the next but one is this late."""


class AnalysisService:
    def __init__(self, state: State) -> None:
        self._state, self._store = state, AnalysisStore(state.database)

    def run_if_due(self, subject: Subject) -> None:
        """Called every interval on a thread of its own, in the process that computes the model."""
        if not subject.model.analysis.enabled:
            return
        try:
            last = self._store.of(subject.name)
            with self._state.cache(subject.name).view() as stored:
                if not stored.head or not _is_due(subject, stored.head, last):
                    return
                if not _is_current(subject, stored.head):
                    return
                fingerprint = _fingerprint(subject, stored.head)
                summarised = Summarised.of(subject, stored.head, stored.summaries)
            latest = _attempt(subject, summarised, fingerprint, last)
            if not subject.database.closed:
                self._store.save(subject.name, latest)
        except MonitorError as error:
            log.error("%s: cannot analyse: %s", subject.name, error)

    def metrics(self, subject: Subject) -> list[Metric]:
        """After each cycle, in every replica."""
        try:
            latest = self._store.of(subject.name) if subject.model.analysis.enabled else None
        except StateError:  # the cycle reports that
            return []
        return analysis_metrics(subject.name, latest, instants.now()) if latest else []


def _fingerprint(subject: Subject, head: Head) -> str:
    settings = subject.model.model_dump_json(include={"analysis", "windows"})
    return hashlib.sha256(f"{head.fingerprint}{settings}".encode()).hexdigest()


def _is_due(subject: Subject, head: Head, last: Latest | None) -> bool:
    """An analysis is as of the last cycle, so there is none to do while cycles fail."""
    if last is None or last.fingerprint != _fingerprint(subject, head):
        return True
    every = int(subject.model.analysis.every)
    if last.error or not last.analysis:
        return instants.now() - last.attempted_at >= min(every, _RETRY)
    return abs(head.at - last.analysis.at) >= every


def _is_current(subject: Subject, head: Head) -> bool:
    """After a new baseline, the stored histograms have other bins until a cycle rebuilds them."""
    with subject.database.transaction(subject.usage) as session:
        reader = Reader(session, subject.name, subject.model, subject.wanted)
    return head.fingerprint == tracker.fingerprint_of(subject, reader)


def _attempt(
    subject: Subject, summarised: Summarised, fingerprint: str, last: Latest | None
) -> Latest:
    started, database = instants.now(), subject.database
    analysis, stale_at = (last.analysis, last.stale_at) if last else (None, started)
    failure = None
    try:
        analysis = conclude_apart(subject, summarised)
        stale_at = analysis.at + 2 * subject.model.analysis.every + _GRACE
    except (MonitorError, OSError) as error:
        failure = redact(str(error))
        if not database.closed:
            log.error("%s: the analysis failed: %s", subject.name, failure)
    seconds = (instants.now() - started) / instants.SECOND
    return Latest(analysis, failure, started, seconds, stale_at, fingerprint)
