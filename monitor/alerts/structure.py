"""What is known about a model's alerts."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from monitor.config.alerts import Severity
from monitor.snapshot.structure import FlagKind

TICKETS: dict[str, FlagKind] = {"OutlierFound": "outlier", "ActualOverdue": "overdue"}
"""The alerts that announce new ids, in batches, with the kind of flag of each."""
LISTED_IDS = 100

Key = tuple[str, str, str]
"""An alert, a segment and its value."""


class Episode(Struct, frozen=True):
    """One spell of one alert. `segment` and `value` are empty unless it is about a segment."""

    model: str
    alert: str
    severity: Severity
    started_at: int
    summary: str
    """One sentence without ids."""
    ended_at: int | None = None
    segment: str = ""
    value: str = ""
    ids: list[str] = []
    """The worst first, at most LISTED_IDS of `count`."""
    count: int = 0
    basis: dict[str, float] = {}
    """What its condition must remember. `level` is what `ack` would accept."""
    opening: tuple[str, list[str], int] | None = None
    """The first summary, ids and count. Those above are the latest only while it fires."""

    def as_opened(self) -> "Episode":
        summary, ids, count = self.opening or (self.summary, self.ids, self.count)
        return replace(self, summary=summary, ids=ids, count=count, opening=None)

    def ended(self, at: int) -> "Episode":
        return replace(self.as_opened(), ended_at=max(at, self.started_at))

    @property
    def key(self) -> Key:
        return self.alert, self.segment, self.value

    @property
    def runbook(self) -> str:
        """Its path on the daemon."""
        return f"/runbooks#{self.alert.lower()}"


class Acknowledgement(Struct, frozen=True):
    """Someone is handling this id."""

    id: str
    at: int
    note: str


class Acceptance(Struct, frozen=True):
    """Someone has accepted the level that an alert fired for."""

    alert: str
    segment: str
    value: str
    level: float
    at: int
    note: str


def folded(episodes: Iterable[Episode]) -> list[Episode]:
    """Newest first, with overlapping batches of ids joined into one episode, for people to read."""
    runs: list[list[Episode]] = []
    latest: dict[tuple[str, str], tuple[list[Episode], float]] = {}
    for episode in sorted(episodes, key=lambda episode: episode.started_at):
        run, until = latest.get((episode.model, episode.alert), ([], float("-inf")))
        if episode.alert not in TICKETS or episode.started_at > until:
            runs.append(run := [])
        run.append(episode)
        latest[episode.model, episode.alert] = run, max(until, episode.ended_at or float("inf"))
    return [_joined(run) for run in reversed(runs)]


def _joined(run: list[Episode]) -> Episode:
    if len(run) == 1:
        return run[0]
    ends, count = [batch.ended_at for batch in run], sum(batch.count for batch in run)
    return replace(
        run[0],
        ended_at=None if None in ends else max(filter(None, ends)),
        summary=f"{count:,} ids in {len(run):,} batches. The latest: {run[-1].summary}",
        ids=[id for batch in reversed(run) for id in batch.ids][:LISTED_IDS],
        count=count,
    )


class Memory(Struct):
    """What the conditions carry from one cycle to the next, besides the firing episodes."""

    judged_at: int = 0
    """Of the last judgement, even if its cycle failed."""
    seen_at: int = 0
    """Of the last cycle that succeeded."""
    flag_rules: int = 0
    """A digest of the settings that decided, in that cycle, which rows are flagged."""
    unjudged: dict[str, str] = {}
    """By alert, why it cannot be judged at present."""
    is_failing: bool = False
    failing_changed_at: int = 0
    grounds: int = 0
    """A digest of the settings and of the rows that the statistical alerts were judged on."""
    faults: list[tuple[int, int]] = []
    """Past spells of high error, which are no part of what is usual."""
    last_rows: dict[str, int] = {}
    """By feed, the time of its newest row."""
    lags: dict[str, list[tuple[int, int]]] = {}
    """By feed, the end and the length of silences that were filled in afterwards."""
    batches: dict[str, list[int]] = {}
    """By alert, when its last batches of ids went out."""
