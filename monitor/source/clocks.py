"""Time columns: how each becomes an instant, and how a range of it can use an index."""

from collections.abc import Sequence
from dataclasses import dataclass

from monitor.instants import (
    DAY,
    EARLIEST,
    HOUR,
    LATEST,
    Period,
    hour_of,
    to_datetime,
    utc_offset,
)
from monitor.source.columns import NUMBERS, TIMES, Expression, Kind
from monitor.source.dialects.base import EPOCH_SCALES, Dialect

READABLE = TIMES | NUMBERS | {Kind.TEXT, Kind.DYNAMIC}
_WIDEST_OFFSET = 14 * HOUR


@dataclass(frozen=True)
class Clock:
    """All ranges are (start, end]."""

    dialect: Dialect
    column: Expression
    zone: str
    delay: str = ""
    """SQL for microseconds to add to the column."""

    @property
    def instant(self) -> str:
        return self._convert(self.column.sql)

    def within(self, start: int, end: int) -> str:
        return self.within_any([(start, end)])

    def within_any(self, periods: Sequence[Period], indexed: bool = True) -> str:
        """An exact condition. Unless another index should serve, it can use one on the column."""
        exact = " OR ".join(f"({self.exactly(*period)})" for period in periods)
        if len(periods) > 2 and not self._is_plain:
            exact = self._sieved(periods, exact)
        if self._is_plain or self.delay or not indexed:
            return f"({exact})"
        # SQLite uses an index for one flat OR, but not for nested ones.
        return f"({' OR '.join(self._roughly(*period) for period in periods)}) AND ({exact})"

    def exactly(self, start: int, end: int) -> str:
        if self._is_plain:
            return self._between(start, end)
        exact = f"{self.instant} BETWEEN {start + 1} AND {end}"
        if not (hour := self._rough_hour) or end - start < DAY:
            return exact
        well_inside = f"{hour} BETWEEN {hour_of(start) + 2} AND {hour_of(end) - 2}"
        return f"CASE WHEN {well_inside} THEN 1 ELSE {exact} END"

    @property
    def unreadable(self) -> str:
        if self.column.kind not in TIMES:
            return f"NOT coalesce({self.exactly(EARLIEST, LATEST)}, 1 = 0)"
        first, last = (self.dialect.timestamp(end, self.column.kind) for end in (EARLIEST, LATEST))
        column = self.column.sql
        return f"{column} IS NULL OR {column} <= {first} OR {column} > {last}"

    def oldest(self, origin: str, until: int) -> str:
        """A query for the first readable instant, which may be NULL if that is after `until`."""
        if self.column.kind not in TIMES or self.delay:
            early = self.within_any([(EARLIEST, until)], indexed=until < LATEST)
            return f"SELECT min({self.instant}) FROM {origin} WHERE {early}"
        readable = self._between(EARLIEST, LATEST)
        first = f"SELECT min({self.column.sql}) AS oldest FROM {origin} WHERE {readable}"
        return f"SELECT {self._convert('oldest')} FROM ({first}) AS earliest"

    @property
    def _rough_hour(self) -> str | None:
        return None if self.delay else self.dialect.rough_hour(self.column, self.zone)

    def _sieved(self, periods: Sequence[Period], exact: str) -> str:
        """A test of the hour comes first, so that most rows are converted only once."""
        hours = {
            hour for start, end in periods for hour in range(hour_of(start) - 1, hour_of(end) + 2)
        }
        listed, hour = ", ".join(map(str, sorted(hours))), self.dialect.hour_of(self.instant)
        if rough := self._rough_hour:  # SQLite would reorder an AND
            return f"CASE WHEN coalesce({rough}, {hour}) IN ({listed}) THEN {exact} ELSE 0 END"
        return f"{hour} IN ({listed}) AND ({exact})"

    @property
    def _is_plain(self) -> bool:
        """Whether the column can be compared with an instant as it is."""
        kind = self.column.kind
        return not self.delay and (
            kind is Kind.ZONED_TIME or (kind in TIMES and self.zone == "UTC")
        )

    def _convert(self, sql: str) -> str:
        time = Expression(sql, self.column.kind)
        if time.kind in NUMBERS:
            instant = self.dialect.epoch_as_instant(time)
        else:
            instant = self.dialect.as_instant(time, self.zone)
        return f"({instant} + {self.delay})" if self.delay else f"({instant})"

    def _between(self, start: int, end: int) -> str:
        after, until = (self.dialect.timestamp(edge, self.column.kind) for edge in (start, end))
        return f"{self.column.sql} > {after} AND {self.column.sql} <= {until}"

    def _roughly(self, start: int, end: int) -> str:
        """Plain comparisons that select the range and a little more."""
        column, kind = self.column.sql, self.column.kind
        if kind in TIMES:
            return self._between(start + min(self._offsets(start)), end + max(self._offsets(end)))
        bounds: list[tuple[object, object]] = [
            (max(start * divisor // times, least), (end // times + 1) * divisor)
            for least, times, divisor in EPOCH_SCALES
        ]
        if kind not in NUMBERS:  # as text, the range of the seconds covers the finer units too
            as_text = str(bounds[0][0]), str(bounds[0][1])
            bounds = [as_text, *bounds] if kind is Kind.DYNAMIC else [as_text]
        if kind not in NUMBERS:  # text may carry any offset, so only its date can be relied on
            days = (start - _WIDEST_OFFSET, end + _WIDEST_OFFSET + DAY)
            first, last = (to_datetime(day).date().isoformat() for day in days)
            bounds.append((first, last))
        literal = self.dialect.literal
        return " OR ".join(
            f"{column} BETWEEN {literal(low)} AND {literal(high)}" for low, high in bounds
        )

    def _offsets(self, instant: int) -> list[int]:
        return [utc_offset(instant + shift, self.zone) for shift in (-DAY, DAY)]
