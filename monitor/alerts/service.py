"""What the daemon calls to judge, export and deliver alerts."""

import logging
import threading
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace
from prometheus_client import Metric
from pydantic import HttpUrl

from monitor import instants
from monitor.alerts.batches import Ledger
from monitor.alerts.delivery import UNSTORED_EXPIRY, Notice, Target, linger_of
from monitor.alerts.episodes import Episodes
from monitor.alerts.export import HELP, alert_metrics
from monitor.alerts.structure import Episode, Memory
from monitor.alerts.watch import Watch, failing_delay
from monitor.config.settings import Settings
from monitor.cycle.job import Job
from monitor.errors import StateError
from monitor.output.metrics import families
from monitor.redaction import redact
from monitor.snapshot.structure import Status
from monitor.state.alerts import AlertStore, unsettled_models
from monitor.state.leases import lease_seconds
from monitor.state.store import State

log = logging.getLogger(__name__)

_ERROR_LENGTH = 400


@dataclass
class _Known:
    """What was last read of a model, to go by while the state is out of reach."""

    firing: list[Episode] = field(default_factory=list)
    memory: Memory = field(default_factory=Memory)
    state_failure: tuple[int, str] | None = None
    """Since when, and why."""
    judging: threading.Lock = field(default_factory=threading.Lock)

    def note(self, error: StateError) -> None:
        since = self.state_failure[0] if self.state_failure else instants.now()
        self.state_failure = since, str(error)


class AlertService:
    def __init__(self, state: State) -> None:
        self._state = state
        self._known: dict[str, _Known] = defaultdict(_Known)
        self._targets: dict[HttpUrl, Target] = {}
        self._outbox: list[Notice] = []

    def judge(self, settings: Settings, status: Status, job: Job | None) -> None:
        """After each cycle, in the process that ran it. A cycle that failed or hangs has no job."""
        known = self._known[status.model]
        with known.judging:
            try:
                watch = self._load(status.model, settings, with_ids=job is not None)
                before = dict(watch.ledgers)
                if job and status.snapshot:
                    watch.succeeded(job, status.snapshot)
                else:
                    watch.failed(_one_line(status.error or "no reason is known"), instants.now())
                self._save(watch, before, settings)
                known.state_failure = None
            except StateError as error:
                known.note(error)
                raise

    def metrics(self, settings: Settings, model: str) -> list[Metric]:
        """After each cycle, in every replica."""
        known, store = self._known[model], self._store(model)
        try:
            known.memory, known.firing = store.memory(), store.firing()
            if known.state_failure and known.memory.judged_at > known.state_failure[0]:
                known.state_failure = None
        except StateError as error:
            known.note(error)
        firing = [*known.firing, *self._unstored_failure(settings, model, known.firing)]
        return alert_metrics(settings, model, firing, known.memory)

    def deliver(self, settings: Settings, models: list[str]) -> list[Metric]:
        """Every few seconds, for the models that this process computes."""
        self._targets = {
            url: self._targets.get(url) or Target(url) for url in settings.alertmanager
        }
        try:
            self._outbox = self._read_outbox(settings, models)
        except StateError:
            self._outbox = [notice for notice in self._outbox if notice.episode.model in models]
        if self._targets:
            self._send(settings, models)
        states = {target.name: target.is_up for target in self._targets.values()}
        return families((("alertmanager_up", {"url": n}, up) for n, up in states.items()), HELP)

    def _read_outbox(self, settings: Settings, models: list[str]) -> list[Notice]:
        unsettled = unsettled_models(self._state.database)
        removed = self._retire(unsettled - settings.models.keys(), settings)
        ours = unsettled & {*models, *removed} if settings.alertmanager else ()
        return [Notice(*row) for model in sorted(ours) for row in self._store(model).unsettled()]

    def _retire(self, removed: set[str], settings: Settings) -> set[str]:
        """End the alerts of models that are no longer configured, here or in another replica."""
        if removed:
            removed = self._state.leases.take(removed, lease_seconds(settings.interval.seconds))
        for store in map(self._store, removed):
            ended = [episode.ended(instants.now()) for episode in store.firing()]
            memory = replace(store.memory(), grounds=0)  # if it comes back, it is judged at once
            store.save(ended, memory, {}, bool(settings.alertmanager))
            _log(ended, memory.judged_at)
        return removed

    def _send(self, settings: Settings, models: list[str]) -> None:
        stored, targets, now = self._outbox, [*self._targets.values()], instants.now()
        episodes, before = [each.episode for each in stored], [each.receipts for each in stored]
        unstored = [
            Notice(failure, {}, UNSTORED_EXPIRY)
            for model in models
            for failure in self._unstored_failure(settings, model, episodes)
        ]
        with ThreadPoolExecutor(len(targets)) as pool:
            list(pool.map(lambda target: target.send(stored + unstored, settings, now), targets))
        with suppress(StateError):  # then they are sent once more
            for notice, receipts in zip(stored, before, strict=True):
                is_settled = notice.is_settled([t.name for t in targets], now, linger_of(settings))
                if is_settled or notice.receipts != receipts:
                    store = self._store(notice.episode.model)
                    store.record_delivery(notice.episode, notice.receipts, is_settled)

    def _store(self, model: str) -> AlertStore:
        return AlertStore(self._state.database, model)

    def _load(self, name: str, settings: Settings, with_ids: bool) -> Watch:
        store, model = self._store(name), settings.model(name)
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

    def _unstored_failure(
        self, settings: Settings, model: str, stored: Sequence[Episode]
    ) -> list[Episode]:
        """MonitorFailing for a state that cannot record it. It ends by not being sent again."""
        rule = settings.model(model).alerts.MonitorFailing
        failure = self._known[model].state_failure
        firing = {each.alert for each in stored if each.model == model and each.ended_at is None}
        if not failure or "MonitorFailing" in firing or not rule.enabled:
            return []
        if abs(instants.now() - failure[0]) < failing_delay(rule, settings.interval):
            return []
        summary = f"Alerts cannot be judged: {_one_line(failure[1])}"
        return [Episode(model, "MonitorFailing", rule.severity, failure[0], summary)]


def _one_line(error: str) -> str:
    return " ".join(redact(error).split())[:_ERROR_LENGTH]


def _log(changed: Sequence[Episode], at: int) -> None:
    for episode in changed:
        if episode.ended_at is not None or episode.started_at == at:
            event = "fires" if episode.ended_at is None else "has ended"
            log.info(
                "%s %s: %s", episode.alert, event, episode.summary, extra={"model": episode.model}
            )
