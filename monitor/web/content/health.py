"""One verdict on a model. It is healthy only if fresh data has been judged and nothing fires."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from monitor.alerts.structure import TICKETS, Episode, Key
from monitor.snapshot.structure import Status

Verdict = Literal[
    "failing",
    "stale",
    "unhealthy",
    "unreliable",
    "attention",
    "waiting",
    "empty",
    "unjudged",
    "ids_to_chase",
    "healthy",
]
"""The gravest first."""


@dataclass(frozen=True)
class Alerts:
    firing: list[Episode]
    unjudged: dict[str, str]
    """By alert, why it cannot be judged."""
    judged_at: int | None
    replayed: frozenset[Key] = frozenset()
    """In a report, those that no daemon recorded."""

    @property
    def by_urgency(self) -> list[Episode]:
        return sorted(self.firing, key=lambda e: (e.severity != "page", e.alert in TICKETS))


@dataclass(frozen=True)
class Health:
    verdict: Verdict
    since: int | None = None


def health_of(status: Status, alerts: Alerts | None, fresh_from: int) -> Health:
    """`alerts` is None if they could not be read. What is older than `fresh_from` is stale."""
    return next(_verdicts(status, alerts, fresh_from))


def _verdicts(status: Status, alerts: Alerts | None, fresh_from: int) -> Iterator[Health]:
    snapshot, firing = status.snapshot, alerts.firing if alerts else []
    if status.error:
        yield Health("failing", status.last_success)
    if snapshot and snapshot.at < fresh_from:
        yield Health("stale", snapshot.at)
    if pages := [episode.started_at for episode in firing if episode.severity == "page"]:
        yield Health("unhealthy", min(pages))
    if snapshot is None:
        yield Health("waiting")
        return
    if snapshot.problems:
        yield Health("unreliable")
    if tickets := [episode.started_at for episode in firing if episode.alert not in TICKETS]:
        yield Health("attention", min(tickets))
    if not any(window.figures().count for window in snapshot.windows):
        yield Health("empty")
    if not alerts or alerts.unjudged or (alerts.judged_at or 0) < fresh_from:
        yield Health("unjudged")
    yield Health("ids_to_chase" if firing else "healthy")
