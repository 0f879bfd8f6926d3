"""What a condition is given, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import msgspec
import numpy as np

from monitor.alerts.structure import Acceptance, Episode, Key
from monitor.config.model import Model
from monitor.instants import HOUR
from monitor.snapshot.phases import Lifetimes
from monitor.stats.table import Array, Groups, Table
from monitor.stats.training import Baselines
from monitor.summaries.head import HOURS_PER_DAY, Head
from monitor.summaries.store import Summaries

HOURS_PER_WEEK = 7 * HOURS_PER_DAY
REFERENCE_HOURS = 4 * HOURS_PER_WEEK
"""How much of the past says what is usual."""
SHORT_SPANS = (1, 6, HOURS_PER_DAY)
"""Hours over which a sudden change is looked for."""


@dataclass(frozen=True)
class Finding:
    """A reason for an alert to fire, or to go on firing."""

    summary: str
    basis: dict[str, float] = field(default_factory=dict)
    segment: str = ""
    value: str = ""
    ids: list[str] = field(default_factory=list)
    count: int = 0


class Unjudged(Exception):
    """Too little is known, so the alert neither starts nor ends."""


@dataclass(frozen=True)
class Scene:
    """A model's summaries as of `head.at`. An hour's age is 0 for the last whole one."""

    model: Model
    baselines: Baselines
    head: Head
    summaries: Summaries
    firing: Mapping[Key, Episode] = field(default_factory=dict)
    accepted: Mapping[Key, Acceptance] = field(default_factory=dict)
    faults: Sequence[tuple[int, int]] = ()

    def as_of(self, at: int) -> "Scene":
        """The same summaries at an earlier instant."""
        history = min(max(at - self.head.since, 1), int(self.model.history))
        return replace(self, head=msgspec.structs.replace(self.head, at=at, history=history))

    @property
    def last_hour(self) -> int:
        return self.head.at // HOUR - 1

    @property
    def length(self) -> int:
        """Whole hours of history."""
        return max(self.last_hour - self.head.first_hour + 1, 0)

    @property
    def window(self) -> int:
        return min(self.model.alerts.window, self.model.history) // HOUR

    @cached_property
    def hours(self) -> Table:
        return self.summaries.hourly("hours", self.head.first_hour, self.last_hour)

    @cached_property
    def lifetimes(self) -> Lifetimes:
        return Lifetimes.of(self.head, self.summaries)

    def by_age(self, hours: Array, counts: Array) -> Array:
        ages = self.last_hour - hours
        inside = (ages >= 0) & (ages < self.length)
        return Groups(ages[inside], self.length).sum(counts[inside])

    def hours_after(self, wait: int) -> int:
        """How many of the last hours came at least `wait` after the log began."""
        asked = np.flatnonzero(self.by_age(self.hours["hour"], self.hours["prediction_rows"]))
        age = int(asked.max(initial=-1)) + 1
        began_earlier = self.head.has_older_rows and self.length - age < HOURS_PER_WEEK
        return self.length if began_earlier else max(age - -(-wait // HOUR), 0)

    def basis(self, alert: str, segment: str = "", value: str = "") -> dict[str, float] | None:
        """None unless the alert is firing."""
        episode = self.firing.get((alert, segment, value))
        return episode.basis if episode else None

    def level(self, alert: str, segment: str = "", value: str = "") -> float:
        """What someone has accepted, or 0."""
        acceptance = self.accepted.get((alert, segment, value))
        return acceptance.level if acceptance else 0.0

    def recent_level(self, alert: str) -> float:
        """What someone has accepted, until the trailing reference has caught up with it."""
        acceptance = self.accepted.get((alert, "", ""))
        lasts = (self.window + REFERENCE_HOURS) * HOUR
        return acceptance.level if acceptance and self.head.at < acceptance.at + lasts else 0.0
