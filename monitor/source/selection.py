"""Which rows one read takes, and how a long read is divided into batches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from msgspec import Struct

from monitor.instants import EARLIEST, Period
from monitor.source.columns import Expression, Kind
from monitor.source.sides import Side

Cut = list[str]
"""An id, as one SQL constant for each of its columns."""

_BUCKETS = 1_000_003


class Cuts(Struct, frozen=True):
    """Where one batch ends and the next begins."""

    ids: list[Cut] = []
    times: list[int] = []
    """Of the rows without an id, if those are too many to go with the first batch."""


@dataclass(frozen=True)
class Selection:
    """The ids that have a row in one of the periods, and all of their rows up to `until`."""

    periods: Sequence[Period]
    until: int
    has_other_rows: bool = True
    """False spares the search for rows outside the periods, where there are none."""
    share: float = 1.0
    """Below 1, only a sample of the ids, chosen by their hashes."""
    low: Cut | None = None
    high: Cut | None = None
    """With `low`, limits the ids to [low, high)."""
    needs_id: bool = False
    without_id: Period | None = None
    """In place of any ids, the rows of this period that have none."""

    def batches(self, cuts: Cuts) -> list["Selection"]:
        times = [self._start, *cuts.times, self.until] if cuts.times else []
        return [
            replace(self, low=low, high=high, needs_id=bool(low or times))
            for low, high in pairwise([None, *cuts.ids, None])
        ] + [replace(self, without_id=period, has_other_rows=False) for period in pairwise(times)]

    def rows(self, side: Side, sides: Sequence[Side]) -> str:
        """SQL to follow FROM."""
        own = f"{side.origin} WHERE {self._holds(side)}"
        if not self.has_other_rows:
            return own
        ids = " UNION ALL ".join(
            f"SELECT {each.id} FROM {each.origin} WHERE {self._holds(each)}" for each in sides
        )
        # As a derived table, since MySQL would run a bare UNION again for every row.
        among = f"({side.id}) IN (SELECT * FROM ({ids}) AS ids)"
        others = f"{side.origin} WHERE {among} AND {self._is_elsewhere(side)}"
        return f"(SELECT * FROM {own} UNION ALL SELECT * FROM {others}) AS selected"

    @property
    def _start(self) -> int:
        return min(start for start, _ in self.periods)

    def _is_elsewhere(self, side: Side) -> str:
        if list(self.periods) == [(self._start, self.until)]:
            return side.clock.exactly(EARLIEST, self._start)
        inside = side.clock.within_any(self.periods, indexed=False)
        return f"{side.clock.exactly(EARLIEST, self.until)} AND NOT ({inside})"

    def _holds(self, side: Side) -> str:
        low, high, dialect = self.low, self.high, side.clock.dialect
        id = dialect.row([column.sql for column in side.ids])
        tests = [side.clock.within_any(self.periods, indexed=not (low or high or self.without_id))]
        if self.without_id:
            tests += [side.clock.within(*self.without_id), side.lacks_id]
        if self.needs_id:
            tests.append(f"NOT ({side.lacks_id})")
        if low:
            tests.append(f"{id} >= ({', '.join(low)})")
        if high:
            below = f"{id} < ({', '.join(high)})"
            tests.append(below if self.needs_id else f"{below} OR {side.lacks_id}")
        if self.share < 1:
            texts = [Expression(f"({dialect.as_text(column)})", Kind.TEXT) for column in side.ids]
            tests.append(f"abs({dialect.digest(texts)} % {_BUCKETS}) < {self.share * _BUCKETS:.0f}")
        return " AND ".join(f"({test})" for test in tests)
