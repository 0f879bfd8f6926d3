"""What is stored beside a model's summaries to say how far they go."""

from msgspec import Struct, field

from monitor.instants import hour_of
from monitor.source.reader import Extent
from monitor.source.selection import Cuts
from monitor.stats.table import MISSING
from monitor.summaries.vocabulary import Vocabulary

HOURS_PER_DAY = 24


class Head(Struct):
    fingerprint: str
    """Of everything that decides how rows are summarised."""
    at: int
    history: int
    features: list[str]
    max_flags: int
    vocabulary: Vocabulary = field(default_factory=Vocabulary)

    complete: bool = False
    """False during a first read, which has got as far as `batches_read` of its `cuts`."""
    cuts: Cuts | None = None
    batches_read: int = 0

    prediction_extent: Extent = Extent()
    actual_extent: Extent = Extent()
    extents_at: int = 0
    extents_seconds: float = 0.0
    """How long measuring them took. That follows the size of the tables, not of the history."""
    purges: list[int] = []
    """The last two instants at which the oldest prediction was found to have moved forward."""
    timeless: dict[int, int] = {}
    """How many rows had no time, at the first count of yesterday and of today."""
    had_actuals: bool = False

    listed_until: int = MISSING
    """The last hour whose waiting ids are listed. Later hours can have nothing overdue."""
    unknown_before: int = MISSING
    """Ids first predicted before this have probably had their actuals purged."""
    flags_from: dict[str, int] = {}
    """By kind, the first hour whose flags are kept under `max_flags`."""
    stale: set[int] = set()
    """Hours to read again in the next cycle."""

    verified: dict[int, int] = {}
    """When each day's checksums were last compared with the source."""
    seconds_per_row: float = 0.0

    @property
    def since(self) -> int:
        return self.at - self.history

    @property
    def first_hour(self) -> int:
        return hour_of(self.since + 1)

    @property
    def last_hour(self) -> int:
        return hour_of(self.at)

    @property
    def days(self) -> range:
        return range(self.first_hour // HOURS_PER_DAY, self.last_hour // HOURS_PER_DAY + 1)

    @property
    def oldest_actual(self) -> int:
        """MISSING while there is none."""
        oldest = self.actual_extent.oldest
        return MISSING if oldest is None or oldest > self.at else oldest

    @property
    def without_time(self) -> int:
        return self.prediction_extent.without_time + self.actual_extent.without_time

    @property
    def has_older_rows(self) -> bool:
        extents = self.prediction_extent, self.actual_extent
        return any(e.oldest is not None and hour_of(e.oldest) < self.first_hour for e in extents)
