"""Starts, updates and ends one model's episodes."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from monitor.alerts.scene import Finding
from monitor.alerts.structure import Episode, Key
from monitor.config.alerts import Alerts


@dataclass
class Episodes:
    model: str
    rules: Alerts
    firing: list[Episode] = field(default_factory=list)
    changed: dict[tuple[Key, int], Episode] = field(default_factory=dict)
    """Those that have started, changed or ended, by key and start."""

    def of(self, alert: str) -> list[Episode]:
        return [episode for episode in self.firing if episode.alert == alert]

    def start(self, alert: str, finding: Finding, at: int) -> None:
        severity = self.rules.of(alert).severity
        opening = finding.summary, finding.ids, finding.count
        self._put(Episode(self.model, alert, severity, at, opening=opening, **vars(finding)))

    def update(self, episode: Episode, finding: Finding) -> None:
        if (updated := replace(episode, **vars(finding))) != episode:
            self._put(updated, episode)

    def end(self, episode: Episode, at: int) -> None:
        self._put(episode.ended(at), episode)

    def _put(self, episode: Episode, earlier: Episode | None = None) -> None:
        self.firing = [each for each in self.firing if each is not earlier]
        if episode.ended_at is None:
            self.firing.append(episode)
        self.changed[episode.key, episode.started_at] = episode
