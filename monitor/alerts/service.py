"""What the daemon calls to judge, export and deliver alerts."""

import logging
import threading
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec
from prometheus_client import Metric
from pydantic import HttpUrl

from monitor import instants
from monitor.alerts.batches import Ledger
from monitor.alerts.delivery import Notice, Target, linger_of
from monitor.alerts.episodes import Episodes
from monitor.alerts.export import HELP, alert_metrics
from monitor.alerts.structure import Episode, Memory
from monitor.alerts.watch import Watch, failing_delay
from monitor.config.model import Model
from monitor.config.settings import Settings
from monitor.cycle.job import Job
from monitor.errors import StateError
from monitor.output.metrics import families
from monitor.redaction import redact
from monitor.snapshot.structure import Status
from monitor.state.alerts import AlertStore
from monitor.state.store import State

log = logging.getLogger(__name__)

_ERROR_LENGTH = 400


@dataclass
class _Known:
    """What was last read of a model, to go by while the state is out of reach."""

    notices: list[Notice] = field(default_factory=list)
    memory: Memory = field(default_factory=Memory)
    state_failure: tuple[int, str] | None = None
    """Since when, and why."""
    judged: Model | None = None
    """Its settings, if this process has judged it."""
    judging: threading.Lock = field(default_factory=threading.Lock)

    def note(self, error: StateError) -> None:
        self.state_failure = (self.state_failure or [instants.now()])[0], str(error)


class AlertService:
    def __init__(self, state: State) -> None:
        self._state = state
        self._known: dict[str, _Known] = defaultdict(_Known)
        self._targets: dict[HttpUrl, Target] = {}

    def judge(self, settings: Settings, status: Status, job: Job | None) -> None:
        """After each cycle, in the process that ran it. A cycle that failed or hangs has no job."""
        known = self._known[status.model]
        with known.judging:
            try:
                known.judged = settings.model(status.model)
                watch = self._load(status.model, known.judged, settings, with_ids=job is not None)
                before = dict(watch.ledgers)
                if job and status.snapshot:
                    watch.succeeded(job, status.snapshot)
                else:
                    watch.failed(_one_line(status.error or "no reason is known"), instants.now())
                self._save(watch, before, settings)
                known.state_failure = None
            except StateError as error:
                log.error("cannot judge alerts: %s", error, extra={"model": status.model})
                known.note(error)

    def metrics(self, settings: Settings, model: str) -> list[Metric]:
        """After each cycle, in every replica."""
        known, store = self._known[model], self._store(model)
        try:
            known.memory = store.memory()
            known.notices = [Notice(*row) for row in store.unsettled()]
            if known.state_failure and known.memory.judged_at > known.state_failure[0]:
                known.state_failure = None
        except StateError as error:
            known.note(error)
        notices = [*known.notices, *self._unstored_failure(settings, model)]
        firing = [notice.episode for notice in notices if notice.episode.ended_at is None]
        return alert_metrics(settings, model, firing, known.memory)

    def deliver(self, settings: Settings, models: list[str]) -> list[Metric]:
        """Every few seconds, for the models that this process computes."""
        retired = self._retire_removed(settings)
        self._targets = {
            url: self._targets.get(url) or Target(url) for url in settings.alertmanager
        }
        if not (targets := list(self._targets.values())):
            return []
        stored = [notice for model in [*models, *retired] for notice in self._outbox(model)]
        unstored = [
            notice for model in models for notice in self._unstored_failure(settings, model)
        ]
        before, now = [notice.receipts for notice in stored], instants.now()
        with ThreadPoolExecutor(len(targets)) as pool:
            list(pool.map(lambda target: target.send(stored + unstored, settings, now), targets))
        for notice, receipts in zip(stored, before, strict=True):
            is_settled = notice.is_settled([t.name for t in targets], now, linger_of(settings))
            if is_settled or notice.receipts != receipts:
                with suppress(StateError):  # then it is sent once more
                    store = self._store(notice.episode.model)
                    store.record_delivery(notice.episode, notice.receipts, is_settled)
        states = {target.name: target.is_up for target in targets}
        return families((("alertmanager_up", {"url": n}, up) for n, up in states.items()), HELP)

    def _store(self, model: str) -> AlertStore:
        return AlertStore(self._state.database, model)

    def _load(self, name: str, model: Model, settings: Settings, with_ids: bool) -> Watch:
        store = self._store(name)
        watch = Watch(
            model, Episodes(name, model.alerts, store.firing()), settings.interval, store.memory()
        )
        watch.accepted = store.accepted()
        if with_ids:
            watch.acknowledged = store.acknowledged()
            for alert, content in store.ledgers().items():
                watch.ledgers[alert] = msgspec.msgpack.decode(content, type=Ledger)
        return watch

    def _save(self, watch: Watch, before: dict[str, Ledger], settings: Settings) -> None:
        ledgers = {
            alert: msgspec.msgpack.encode(ledger)
            for alert, ledger in watch.ledgers.items()
            if ledger != before.get(alert)
        }
        changed = list(watch.episodes.changed.values())
        self._store(watch.episodes.model).save(
            changed, watch.memory, ledgers, bool(settings.alertmanager)
        )
        _log(changed, watch.memory.judged_at)

    def _outbox(self, model: str) -> list[Notice]:
        known = self._known[model]
        with suppress(StateError):
            known.notices = [Notice(*row) for row in self._store(model).unsettled()]
        return known.notices

    def _unstored_failure(self, settings: Settings, model: str) -> list[Notice]:
        """MonitorFailing for a state that cannot record it. It ends by not being sent again."""
        known, rule = self._known[model], settings.model(model).alerts.MonitorFailing
        episodes = [notice.episode for notice in known.notices]
        is_stored = any(e.alert == "MonitorFailing" and e.ended_at is None for e in episodes)
        if not (failure := known.state_failure) or is_stored or not rule.enabled:
            return []
        if abs(instants.now() - failure[0]) < failing_delay(rule, settings.interval):
            return []
        summary = f"Alerts cannot be judged: {_one_line(failure[1])}"
        episode = Episode(model, "MonitorFailing", rule.severity, failure[0], summary)
        return [Notice(episode, {}, linger_of(settings))]

    def _retire_removed(self, settings: Settings) -> list[str]:
        """End the alerts of models that a reload has removed; returns those with ends to send."""
        removed = {k: v for k, v in list(self._known.items()) if k not in settings.models}
        for name, known in removed.items():
            with known.judging, suppress(StateError):
                if known.judged:
                    self._end_all(name, known.judged, settings)
                if not (known.judged and settings.alertmanager and self._outbox(name)):
                    del self._known[name]
        return [name for name in removed if name in self._known]

    def _end_all(self, name: str, model: Model, settings: Settings) -> None:
        watch = self._load(name, model, settings, with_ids=False)
        for episode in list(watch.episodes.firing):
            watch.episodes.end(episode, instants.now())
        if watch.episodes.changed:
            self._save(watch, {}, settings)


def _one_line(error: str) -> str:
    return " ".join(redact(error).split())[:_ERROR_LENGTH]


def _log(changed: Sequence[Episode], at: int) -> None:
    for episode in changed:
        if episode.ended_at is not None or episode.started_at == at:
            event = "fires" if episode.ended_at is None else "has ended"
            log.info(
                "%s %s: %s", episode.alert, event, episode.summary, extra={"model": episode.model}
            )
