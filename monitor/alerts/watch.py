"""Runs the conditions after each cycle, and turns their findings into episodes."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial

import msgspec
import numpy as np
import xxhash

from monitor.alerts.batches import LISTED_ONLY, Batches, Ledger
from monitor.alerts.conditions import feeds
from monitor.alerts.conditions.bias import model_biased
from monitor.alerts.conditions.error import error_high
from monitor.alerts.conditions.segments import segment_biased
from monitor.alerts.conditions.surge import surge
from monitor.alerts.conditions.training_range import out_of_range
from monitor.alerts.episodes import Episodes
from monitor.alerts.outcomes import Outcomes
from monitor.alerts.scene import Finding, Scene, Unjudged
from monitor.alerts.structure import TICKETS, Acceptance, Episode, Key, Memory
from monitor.config.alerts import Failing
from monitor.config.model import Model
from monitor.cycle.job import Job
from monitor.instants import DAY, HOUR
from monitor.snapshot.structure import Snapshot
from monitor.stats.table import MISSING, NEVER

_FAULTS_KEPT = 20


@dataclass
class Watch:
    """One model's alerts. It does no I/O and has no clock, so a backtest runs it as it is."""

    model: Model
    episodes: Episodes
    interval: int = 0
    memory: Memory = field(default_factory=Memory)
    ledgers: dict[str, Ledger] = field(default_factory=dict)
    acknowledged: Collection[str] = ()
    accepted: Mapping[Key, Acceptance] = field(default_factory=dict)

    def succeeded(self, job: Job, snapshot: Snapshot) -> None:
        at = snapshot.at
        self._end_dismissed(at)
        self._judge_monitor(" ".join(snapshot.problems), at)
        scene = self.scene(job)
        self.judge_feeds(scene, snapshot)
        if (grounds := self._grounds(scene)) != self.memory.grounds:
            self.judge_statistics(scene)
        rules = _flag_rules(job)
        for alert in TICKETS:
            self._judge_tickets(alert, scene, snapshot, self._backlog_until(alert, rules, at))
        self.memory.seen_at, self.memory.grounds, self.memory.flag_rules = at, grounds, rules

    def failed(self, error: str, at: int) -> None:
        """Nothing else starts or ends: no data is not health."""
        self._end_dismissed(at)
        self._judge_monitor(f"Cycles are failing: {error}", at)

    def scene(self, job: Job) -> Scene:
        firing = {episode.key: episode for episode in self.episodes.firing}
        given = (job.subject.baselines, job.head, job.summaries, firing, self.accepted)
        return Scene(self.model, *given, self.memory.faults)

    def judge_statistics(self, scene: Scene) -> None:
        """When a feed has stopped, these stand as of its last row. Lacking data, none ends."""
        at = scene.head.at
        is_blind = self.memory.is_failing and self.model.alerts.MonitorFailing.enabled
        asking, answering = (self._stopped_at(alert) for alert in feeds.FEEDS)
        requests = scene.as_of(min(at, asking) // HOUR * HOUR)
        outcomes = Outcomes(requests.as_of(min(at, asking, answering) // HOUR * HOUR))
        conditions: dict[str, Callable[[], list[Finding]]] = {
            "ModelErrorHigh": partial(error_high, outcomes),
            "ModelBiased": partial(model_biased, outcomes),
            "SegmentBiased": partial(segment_biased, outcomes),
            "OutlierSurge": partial(surge, outcomes.scene),
            "OutOfTrainingRange": partial(out_of_range, requests),
        }
        for alert, condition in conditions.items():
            stop = asking if alert == "OutOfTrainingRange" else min(asking, answering)
            with np.errstate(all="ignore"):
                self._judge(alert, condition, at, may_end=stop == NEVER and not is_blind)
            if stop != NEVER and self.model.alerts.of(alert).enabled:
                self.memory.unjudged[alert] = "a feed has stopped"

    def _stopped_at(self, alert: str) -> int:
        return self.memory.last_rows.get(alert, 0) if self.episodes.of(alert) else NEVER

    def _grounds(self, scene: Scene) -> int:
        """A digest of all that the statistical alerts depend on: whole hours, and settings."""
        rows = [scene.hours[f"{feed}_digest"].tobytes() for feed in feeds.FEEDS.values()]
        stops = [self._stopped_at(alert) for alert in feeds.FEEDS]
        rules = self.model.alerts.model_dump_json(), [*self.accepted.values()]
        is_failing = self.memory.is_failing
        return _digest(scene.last_hour, scene.head.fingerprint, rows, rules, stops, is_failing)

    def _judge_monitor(self, trouble: str, at: int) -> None:
        memory, rule = self.memory, self.model.alerts.MonitorFailing
        if memory.is_failing != bool(trouble) or at < memory.failing_changed_at:
            memory.is_failing, memory.failing_changed_at = bool(trouble), at
        memory.judged_at = at
        if at - memory.failing_changed_at >= failing_delay(rule, self.interval):
            self._judge("MonitorFailing", lambda: [Finding(trouble)] * bool(trouble), at)

    def judge_feeds(self, scene: Scene, snapshot: Snapshot) -> None:
        memory, overdue = self.memory, snapshot.flags.get("overdue", 0)
        lasts = snapshot.last_prediction, snapshot.last_actual
        for alert, last in zip(feeds.FEEDS, lasts, strict=True):
            before, lags = memory.last_rows.get(alert), memory.lags.get(alert, [])
            if last is not None:
                memory.last_rows[alert] = last
            if before and last and last > before:
                lags = feeds.lags_after(alert, scene, before, memory.seen_at, lags)
                memory.lags[alert] = lags
            condition = partial(feeds.stopped, alert, scene, last or before, lags, overdue)
            self._judge(alert, condition, snapshot.at)

    def _judge_tickets(self, alert: str, scene: Scene, snapshot: Snapshot, backlog: int) -> None:
        before = self.ledgers.get(alert, {})
        hold = self._stopped_at("ActualsStopped") if alert == "ActualOverdue" else NEVER
        if not (self.model.alerts.of(alert).enabled and TICKETS[alert] in snapshot.flags):
            self.ledgers[alert] = {}
            self._judge(alert, list, snapshot.at)
            return
        batches = Batches(alert, scene, self.episodes, self.acknowledged)
        starts = self.memory.batches.setdefault(alert, [])
        ledger = batches.advance(before, starts, backlog, hold)
        is_empty = None in (snapshot.last_prediction, snapshot.last_actual)
        listed = before.get(LISTED_ONLY, set())
        if (snapshot.problems or is_empty) and len(listed) <= self.model.max_flags:
            # Flags that vanish while a table is being reloaded are not news when they return.
            ledger[LISTED_ONLY] |= listed
        self.ledgers[alert] = ledger

    def _backlog_until(self, alert: str, rules: int, at: int) -> int:
        """Flags up to then are only listed: all at first, and old ones that a new rule brings."""
        memory = self.memory
        if not self.ledgers.get(alert) or at < memory.seen_at - DAY:
            return at
        return MISSING if memory.flag_rules == rules else memory.seen_at

    def _end_dismissed(self, at: int) -> None:
        """Those that have been switched off, or whose level has been accepted."""
        for episode in list(self.episodes.firing):
            acceptance = self.accepted.get(episode.key)
            is_accepted = acceptance and episode.started_at <= acceptance.at < at + DAY
            if is_accepted or not self.model.alerts.of(episode.alert).enabled:
                self.episodes.end(episode, at)

    def _judge(
        self, alert: str, condition: Callable[[], list[Finding]], at: int, may_end: bool = True
    ) -> None:
        self.memory.unjudged.pop(alert, None)
        try:
            findings = condition() if self.model.alerts.of(alert).enabled else []
        except Unjudged as reason:
            self.memory.unjudged[alert] = str(reason)
            return
        firing = self.episodes.of(alert)
        earlier = {(episode.segment, episode.value): episode for episode in firing}
        found = {(finding.segment, finding.value): finding for finding in findings}
        for subject, finding in found.items():
            if subject in earlier:
                self.episodes.update(earlier[subject], finding)
            else:
                self.episodes.start(alert, finding, at)
        for episode in firing:
            if may_end and (episode.segment, episode.value) not in found:
                self.episodes.end(episode, at)
                self._note_fault(episode, at)

    def _note_fault(self, episode: Episode, at: int) -> None:
        if episode.alert == "ModelErrorHigh" and "span" in episode.basis:
            span, start = int(episode.basis["span"]) * HOUR, episode.started_at // HOUR * HOUR
            fault = start - span, max(start, at - max(span, DAY))
            self.memory.faults = [*self.memory.faults, fault][-_FAULTS_KEPT:]


def failing_delay(rule: Failing, interval: int) -> int:
    """Less half an interval, so that jitter does not cost a whole one."""
    return (2 * interval if rule.after is None else rule.after) - interval // 2


def _flag_rules(job: Job) -> int:
    """A digest of what decides which rows are outliers or overdue. A baseline does not."""
    rows = {"predictions", "actuals", "timezone", "unit"}
    rules = job.model.model_dump_json(
        include=rows | {"outliers", "overdue", "history", "max_flags"}
    )
    return _digest(job.subject.database.name, rules)


def _digest(*values: object) -> int:
    return xxhash.xxh3_64_intdigest(msgspec.msgpack.encode(values))
