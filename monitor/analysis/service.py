"""What the daemon calls to analyse a model, apart from its cycles."""

import hashlib
import logging

from prometheus_client import Metric

from monitor import instants
from monitor.analysis.child import conclude_apart
from monitor.analysis.run import Summarised
from monitor.analysis.structure import Latest
from monitor.config.model import Model
from monitor.cycle import tracker
from monitor.cycle.job import Subject
from monitor.errors import MonitorError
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
        last = self._store.of(subject.name)
        with self._state.cache(subject.name).view() as stored:
            head = stored.head
            if not (head and _is_due(subject, head, last) and _is_current(subject, head)):
                return
            summarised = Summarised.of(subject, head, stored.summaries)
        latest = _attempt(subject, summarised, _fingerprint(subject, head), last)
        if not subject.database.closed:
            self._store.save(subject.name, latest)

    def metrics(self, name: str, model: Model) -> list[Metric]:
        """After each cycle, in every replica."""
        latest = self._store.of(name) if model.analysis.enabled else None
        return analysis_metrics(name, latest, instants.now()) if latest else []


def _fingerprint(subject: Subject, head: Head) -> str:
    settings = subject.model.model_dump_json(include={"analysis", "windows"})
    return hashlib.sha256(f"{head.fingerprint}{settings}".encode()).hexdigest()


def _is_due(subject: Subject, head: Head, last: Latest | None) -> bool:
    """An analysis is as of the last cycle, so there is none to do while cycles fail."""
    if last is None or last.fingerprint != _fingerprint(subject, head):
        return True
    every = int(subject.model.analysis.every)
    if last.error or not last.analysis:
        return abs(instants.now() - last.attempted_at) >= min(every, _RETRY)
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
            log.error("the analysis failed: %s", failure, extra={"model": subject.name})
    seconds = (instants.now() - started) / instants.SECOND
    return Latest(analysis, failure, started, seconds, stale_at, fingerprint)
