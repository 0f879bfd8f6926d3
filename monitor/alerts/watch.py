"""Runs the conditions after each cycle, and turns their findings into episodes."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial

import msgspec
import numpy as np
import xxhash
from msgspec.structs import replace

from monitor.alerts.conditions import feeds, tickets
from monitor.alerts.conditions.bias import model_biased
from monitor.alerts.conditions.error import error_high
from monitor.alerts.conditions.segments import segment_biased
from monitor.alerts.conditions.surge import surge
from monitor.alerts.conditions.tickets import LISTED_ONLY, Ledger
from monitor.alerts.conditions.training_range import out_of_range
from monitor.alerts.outcomes import Outcomes
from monitor.alerts.scene import Finding, Scene, Unjudged
from monitor.alerts.structure import TICKETS, Acceptance, Episode, Key, Memory
from monitor.config.alerts import Failing
from monitor.config.model import Model
from monitor.cycle.job import Job
from monitor.instants import DAY, HOUR
from monitor.snapshot.structure import Snapshot
from monitor.stats.table import MISSING, NEVER

_RECHECK_CYCLES = 10
"""How often rows that land in past hours are looked for."""
_FAULTS_KEPT = 20


@dataclass
class Watch:
    """One model's alerts. It does no I/O and has no clock, so a backtest runs it as it is."""

    name: str
    model: Model
    interval: int = 0
    firing: list[Episode] = field(default_factory=list)
    memory: Memory = field(default_factory=Memory)
    ledgers: dict[str, Ledger] = field(default_factory=dict)
    acknowledged: Collection[str] = ()
    accepted: Mapping[Key, Acceptance] = field(default_factory=dict)
    changed: dict[tuple[Key, int], Episode] = field(default_factory=dict)
    """The episodes that have started, changed or ended, by key and start."""

    def succeeded(self, job: Job, snapshot: Snapshot) -> None:
        at = snapshot.at
        self._end_dismissed(at)
        self._judge_monitor(" ".join(snapshot.problems), at)
        scene = self.scene(job)
        self.judge_feeds(scene, snapshot)
        if self._statistics_are_due(scene):
            self.judge_statistics(scene)
        for alert in TICKETS:
            self._judge_tickets(alert, scene, snapshot)
        self.memory.seen_at, self.memory.fingerprint = at, job.head.fingerprint

    def failed(self, error: str, at: int) -> None:
        """Nothing else starts or ends: no data is not health."""
        self._end_dismissed(at)
        self._judge_monitor(f"Cycles are failing: {error}", at)

    def retire(self, at: int) -> None:
        for episode in list(self.firing):
            self._end(episode, at)

    def scene(self, job: Job) -> Scene:
        firing = {episode.key: episode for episode in self.firing}
        given = (job.subject.baselines, job.head, job.summaries, firing, self.accepted)
        return Scene(self.model, *given, self.memory.faults)

    def judge_statistics(self, scene: Scene) -> None:
        """When a feed has stopped, these stand as of its last row, and none of them ends."""
        at = scene.head.at
        asking, answering = (self._stopped_at(alert) for alert in feeds.FEEDS)
        requests = scene.as_of(min(at, asking) // HOUR * HOUR)
        outcomes = Outcomes(
            requests.as_of(answering // HOUR * HOUR) if answering < at else requests
        )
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
                self._judge(alert, condition, at, may_end=stop == NEVER)
            if stop != NEVER and self.model.alerts.of(alert).enabled:
                self.memory.unjudged[alert] = "a feed has stopped"

    def _stopped_at(self, alert: str) -> int:
        is_stopped = any(episode.alert == alert for episode in self.firing)
        return self.memory.last_rows.get(alert, 0) if is_stopped else NEVER

    def _statistics_are_due(self, scene: Scene) -> bool:
        """On a new hour or new settings, and now and then if rows have landed in past hours."""
        memory, at = self.memory, scene.head.at
        stops = [self._stopped_at(alert) for alert in feeds.FEEDS]
        rules = self.model.alerts.model_dump_json()
        given = _digest(
            scene.last_hour, scene.head.fingerprint, rules, stops, [*self.accepted.values()]
        )
        is_waiting = 0 <= at - memory.statistics_at < _RECHECK_CYCLES * self.interval
        if given == memory.statistics_of[0] and is_waiting:
            return False
        rows = _digest(*(scene.hours[f"{feed}_digest"].tobytes() for feed in feeds.FEEDS.values()))
        before, memory.statistics_of, memory.statistics_at = memory.statistics_of, (given, rows), at
        return before != (given, rows)

    def _judge_monitor(self, trouble: str, at: int) -> None:
        memory, rule = self.memory, self.model.alerts.MonitorFailing
        if memory.is_failing != bool(trouble) or at < memory.failing_changed_at:
            memory.is_failing, memory.failing_changed_at = bool(trouble), at
        memory.judged_at = at
        if at - memory.failing_changed_at >= failing_delay(rule, self.interval):
            self._judge("MonitorFailing", lambda: [Finding(trouble)] * bool(trouble), at)

    def judge_feeds(self, scene: Scene, snapshot: Snapshot) -> None:
        memory, overdue = self.memory, snapshot.flags.get("overdue", 0)
        for alert, last in zip(
            feeds.FEEDS, (snapshot.last_prediction, snapshot.last_actual), strict=True
        ):
            before, lags = memory.last_rows.get(alert), memory.lags.get(alert, [])
            if last is not None:
                memory.last_rows[alert] = last
            if before and last and last > before:
                lags = feeds.lags_after(alert, scene, before, memory.seen_at, lags)
                memory.lags[alert] = lags
            condition = partial(feeds.stopped, alert, scene, last or before, lags, overdue)
            self._judge(alert, condition, snapshot.at)

    def _judge_tickets(self, alert: str, scene: Scene, snapshot: Snapshot) -> None:
        kind, at = TICKETS[alert], snapshot.at
        is_on = self.model.alerts.of(alert).enabled and kind in snapshot.flags
        flags = tickets.live_flags(kind, scene)
        standing = set(flags["id"].tolist()) if is_on else set()
        seen = standing & set().union(*self.ledgers.get(alert, {}).values())
        seen |= set(flags["id"][flags["time"] <= self._backlog_until(alert, scene)].tolist())
        held = flags["time"] > (self._stopped_at("ActualsStopped") if kind == "overdue" else NEVER)
        new = tickets.unhandled(
            standing - seen - set(flags["id"][held].tolist()), self.acknowledged
        )
        ledger: Ledger = {}
        for episode in [episode for episode in self.firing if episode.alert == alert]:
            announced = self.ledgers.get(alert, {}).get(episode.started_at, set())
            ids = tickets.unhandled(announced & standing, self.acknowledged)
            if not ids or abs(at - episode.started_at) >= tickets.BATCH_LIFE:
                self._end(episode, at)
                continue
            ledger[episode.started_at] = ids
            if ids != announced:
                self._show(alert, tickets.batch(kind, flags, ids, scene), episode, at)
        earlier = self.memory.batches.get(alert, [])
        if new and at not in earlier and tickets.may_announce(earlier, at):
            self._show(alert, tickets.batch(kind, flags, new, scene), None, at)
            ledger[at], self.memory.batches[alert] = new, [*earlier, at][-tickets.PROMPT_BATCHES :]
        listed = seen.difference(*ledger.values())
        self.ledgers[alert] = ledger | {LISTED_ONLY: listed} if is_on else {}

    def _backlog_until(self, alert: str, scene: Scene) -> int:
        """Flags up to then are only listed: all at first, and old ones that a new rule brings."""
        memory, at = self.memory, scene.head.at
        if not self.ledgers.get(alert) or at < memory.seen_at - DAY:
            return at
        return MISSING if memory.fingerprint == scene.head.fingerprint else memory.seen_at

    def _end_dismissed(self, at: int) -> None:
        """Those that have been switched off, or whose level has been accepted."""
        for episode in list(self.firing):
            acceptance = self.accepted.get(episode.key)
            is_accepted = acceptance and acceptance.at >= episode.started_at
            if is_accepted or not self.model.alerts.of(episode.alert).enabled:
                self._end(episode, at)

    def _judge(
        self, alert: str, condition: Callable[[], list[Finding]], at: int, may_end: bool = True
    ) -> None:
        self.memory.unjudged.pop(alert, None)
        try:
            findings = condition() if self.model.alerts.of(alert).enabled else []
        except Unjudged as reason:
            self.memory.unjudged[alert] = str(reason)
            return
        earlier = {episode.key: episode for episode in self.firing if episode.alert == alert}
        for finding in findings:
            self._show(
                alert, finding, earlier.pop((alert, finding.segment, finding.value), None), at
            )
        for episode in earlier.values() if may_end else ():
            self._end(episode, at)
            if alert == "ModelErrorHigh" and "span" in episode.basis:
                self._note_fault(episode, at)

    def _note_fault(self, episode: Episode, at: int) -> None:
        span, start = int(episode.basis["span"]) * HOUR, episode.started_at // HOUR * HOUR
        fault = start - span, max(start, at - max(span, DAY))
        self.memory.faults = [*self.memory.faults, fault][-_FAULTS_KEPT:]

    def _show(self, alert: str, finding: Finding, earlier: Episode | None, at: int) -> None:
        severity = self.model.alerts.of(alert).severity
        opening = finding.summary, finding.ids, finding.count
        started = earlier or Episode(self.name, alert, severity, at, "", opening=opening)
        episode = replace(started, **vars(finding))
        if episode != earlier:
            self.firing = [*(each for each in self.firing if each is not earlier), episode]
            self.changed[episode.key, episode.started_at] = episode

    def _end(self, episode: Episode, at: int) -> None:
        self.firing = [each for each in self.firing if each is not episode]
        ended = replace(episode.as_opened(), ended_at=max(at, episode.started_at))
        self.changed[episode.key, episode.started_at] = ended


def failing_delay(rule: Failing, interval: int) -> int:
    """Less half an interval, so that jitter does not cost a whole one."""
    return (2 * interval if rule.after is None else rule.after) - interval // 2


def _digest(*values: object) -> int:
    return xxhash.xxh3_64_intdigest(msgspec.msgpack.encode(values))
