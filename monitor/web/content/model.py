"""Gathers everything that is shown of one model."""

from dataclasses import dataclass
from functools import cached_property

from monitor.alerts.structure import Acknowledgement, Episode, folded
from monitor.analysis.structure import Latest
from monitor.config.model import Model
from monitor.output.formatting import certain_bias
from monitor.snapshot.structure import Segment, Snapshot, Status, Window
from monitor.stats.training import Baselines
from monitor.summaries.head import Head
from monitor.summaries.store import Summaries
from monitor.web.content.features import FeatureRange, features_of
from monitor.web.content.flags import Listing
from monitor.web.content.health import Alerts, Health, health_of
from monitor.web.content.history import History, history_of
from monitor.web.content.sample import Sample, sample_of

PAST_ALERTS = 30


@dataclass(frozen=True)
class Standing:
    """What the overview shows, and what a model's page leads with."""

    model: Model
    status: Status
    alerts: Alerts | None
    now: int
    fresh_from: int
    state_error: str | None = None
    window_name: str | None = None

    @cached_property
    def health(self) -> Health:
        return health_of(self.status, self.alerts, self.fresh_from)

    @property
    def is_current(self) -> bool:
        return self.health.verdict not in ("failing", "stale")

    @cached_property
    def window(self) -> Window | None:
        snapshot = self.status.snapshot
        return choose_window(snapshot, self.model, self.window_name) if snapshot else None

    @cached_property
    def segments(self) -> list[Segment]:
        """Without outliers. Those that an alert names come first, then the most surely biased."""
        pooled = [
            segment
            for segment in (self.window.segments if self.window else [])
            if segment.version is None and segment.subset == "without_outliers"
        ]
        return sorted(
            pooled,
            key=lambda s: (not self.is_named(s), -certain_bias(s.figures), -s.figures.count),
        )

    def is_named(self, segment: Segment) -> bool:
        return (segment.segment, segment.value) in self._named

    @cached_property
    def _named(self) -> set[tuple[str, str]]:
        return {(e.segment, e.value) for e in self.alerts.firing} if self.alerts else set()


@dataclass(frozen=True)
class Pictures:
    """What is drawn from the summaries, for one window."""

    history: History
    sample: Sample
    features: list[FeatureRange] | None
    """None until a cycle has used the stored baselines."""
    flags: Listing


@dataclass(frozen=True)
class Dossier:
    standing: Standing
    pictures: Pictures | None = None
    analysis: Latest | None = None
    past_alerts: tuple[Episode, ...] = ()
    acknowledged: dict[str, Acknowledgement] | None = None


def choose_window(snapshot: Snapshot, model: Model, name: str | None) -> Window:
    """By default, the one nearest to what alerts are judged on."""
    return min(
        snapshot.windows, key=lambda w: (w.name != name, abs(w.length - model.alerts.window))
    )


def pictures_of(
    model: Model, window: Window, head: Head, summaries: Summaries, baselines: Baselines | None
) -> Pictures:
    return Pictures(
        history_of(head, summaries, window.length, model.tolerance is not None),
        sample_of(head, summaries, window.length),
        None if baselines is None else features_of(head, summaries, window.length, baselines),
        Listing.of(head, summaries, model.unit),
    )


def ended_by(episodes: list[Episode], at: int) -> tuple[Episode, ...]:
    ended = [e for e in folded(episodes) if e.ended_at is not None and e.ended_at <= at]
    return tuple(ended[:PAST_ALERTS])
