"""The queries that a cycle sends to the source."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from monitor.config.model import Model
from monitor.instants import EARLIEST, HOUR, LATEST
from monitor.source.columns import Expression, Kind
from monitor.source.database import Session
from monitor.source.decoding import Decoder, Wanted
from monitor.source.sides import Side, build_sides
from monitor.stats.rows import Rows
from monitor.stats.table import Table

Period = tuple[int, int]
"""The instants (start, end]."""
Cut = list[str]
"""An id, as one SQL constant for each of its columns."""

_SAMPLES_PER_BATCH = 100
_MAX_BATCH_ROWS = 300_000
_BUCKETS = 1_000_003


class Extent(Struct, frozen=True):
    """About all of one side's rows, those before the history included."""

    oldest: int | None = None
    without_time: int = 0


@dataclass(frozen=True)
class Selection:
    """The ids that have a row in one of the periods, and all of their rows up to `until`."""

    periods: Sequence[Period]
    until: int
    low: Cut | None = None
    high: Cut | None = None
    """With `low`, limits the ids to [low, high)."""
    has_other_rows: bool = True
    """False spares the search for rows outside the periods, where there are none."""
    share: float = 1.0
    """Below 1, only a sample of the ids, chosen by their hashes."""


class Reader:
    """Reads one model's rows. Building it checks the configuration against the database."""

    def __init__(self, session: Session, name: str, model: Model, wanted: Wanted) -> None:
        self.dialect, self._model, self._wanted = session.dialect, model, wanted
        features = [f for f in model.features if f in wanted.numbers or f in wanted.categories]
        self.predictions, self.actuals, self.attributes = build_sides(
            session, name, model, features
        )
        self.sides = self.predictions, self.actuals
        width = sum(map(len, self._decoder().fields)) / 2
        self.batch_rows = min(int(self.dialect.batch_values / width), _MAX_BATCH_ROWS)
        """How many rows, of both sides together, to read at once."""

    @property
    def signature(self) -> list[str]:
        """Changes whenever the same rows would be read or hashed differently."""
        fields = [field.sql for side in self._decoder().fields for field in side.values()]
        return [self.predictions.origin, self.actuals.origin, *fields]

    def extent(self, session: Session, side: Side, last: Extent = Extent()) -> Extent:  # noqa: B008
        """The oldest row is first sought near the `last` one, which spares converting all times."""
        until = LATEST if last.oldest is None else min(last.oldest + HOUR, LATEST)
        timeless = f"SELECT count(*) FROM {side.origin} WHERE {side.clock.unreadable}"
        [(oldest, count)] = session.rows(
            f"SELECT ({side.clock.oldest(side.origin, until)}), ({timeless})"
        )
        if oldest is None and until < LATEST:
            [(oldest,)] = session.rows(side.clock.oldest(side.origin, LATEST))
        return Extent(None if oldest is None else int(oldest), count)

    def checksum(self, session: Session, side: Side, period: Period) -> int:
        [(total,)] = session.rows(
            f"SELECT sum({side.digest}) FROM {side.origin} WHERE {side.clock.within(*period)}"
        )
        return _wrapped(total or 0)

    def hourly_checksums(self, session: Session, side: Side, period: Period) -> Table:
        """The `hour`, `rows` and `digest` of each hour that has rows."""
        rows = session.hourly_rows(
            f"SELECT {self.dialect.hour_of(side.clock.instant)}, count(*), sum({side.digest})"
            f" FROM {side.origin} WHERE {side.clock.within(*period)} GROUP BY 1"
        )
        found = np.array([(int(h), n, _wrapped(total)) for h, n, total in rows], np.int64)
        return Table(zip(("hour", "rows", "digest"), found.reshape(-1, 3).T, strict=True))

    def cuts(self, session: Session, periods: Sequence[Period], weight: int = 1) -> list[Cut]:
        """Ids, from a random sample, that divide the periods' rows into batches.

        `weight` is how many rows a read returns for each one in the periods.
        """
        rows = max(self.batch_rows // weight, 1)
        chosen = self.dialect.one_in(max(rows // _SAMPLES_PER_BATCH, 1))
        sample = " UNION ALL ".join(
            f"SELECT {_columns(side)} FROM {side.origin}"
            f" WHERE {chosen} AND ({side.clock.within_any(periods)}) AND NOT ({_lacks_id(side)})"
            for side in self.sides
        )
        order = ", ".join(str(at + 1) for at in range(len(self.predictions.ids)))
        ids = session.rows(f"SELECT * FROM ({sample}) AS sample ORDER BY {order}")
        step = min(_SAMPLES_PER_BATCH, rows)
        return [
            [self.dialect.literal(part) for part in id] for id in dict.fromkeys(ids[step::step])
        ]

    def read(self, session: Session, selection: Selection) -> Rows:
        decoder = self._decoder()
        fetched = []
        for side, fields in zip(self.sides, decoder.fields, strict=True):
            columns = session.columns(list(fields.values()), self._selected_rows(side, selection))
            fetched.append(dict(zip(fields, columns, strict=True)))
        return decoder.rows(*fetched)

    def _decoder(self) -> Decoder:
        return Decoder(self.dialect, self._model, self.sides, self.attributes, self._wanted)

    def _selected_rows(self, side: Side, selection: Selection) -> str:
        own = f"{side.origin} WHERE {_selected(side, selection)}"
        if not selection.has_other_rows:
            return own
        ids = " UNION ALL ".join(
            f"SELECT {_columns(each)} FROM {each.origin} WHERE {_selected(each, selection)}"
            for each in self.sides
        )
        (start, end), *more = selection.periods
        if not more and end == selection.until:
            elsewhere = side.clock.exactly(EARLIEST, start)
        else:
            inside = side.clock.within_any(selection.periods, indexed=False)
            elsewhere = f"{side.clock.exactly(EARLIEST, selection.until)} AND NOT ({inside})"
        # As a derived table, since MySQL would run a bare UNION again for every row.
        among = f"({_columns(side)}) IN (SELECT * FROM ({ids}) AS ids)"
        others = f"{side.origin} WHERE {among} AND {elsewhere}"
        return f"(SELECT * FROM {own} UNION ALL SELECT * FROM {others}) AS selected"


def _wrapped(total: int) -> int:
    """As a sum of 64-bit integers wraps around in NumPy."""
    return (int(total) + 2**63) % 2**64 - 2**63


def _columns(side: Side) -> str:
    return ", ".join(column.sql for column in side.ids)


def _lacks_id(side: Side) -> str:
    return " OR ".join(f"{column.sql} IS NULL" for column in side.ids)


def _selected(side: Side, selection: Selection) -> str:
    """Rows without an id go with the first batch."""
    low, high, dialect = selection.low, selection.high, side.clock.dialect
    id = dialect.row([column.sql for column in side.ids])
    tests = [side.clock.within_any(selection.periods, indexed=not (low or high))]
    if low:
        tests += [f"{id} >= ({', '.join(low)})", f"NOT ({_lacks_id(side)})"]
    if high:
        tests.append(f"{id} < ({', '.join(high)})" + ("" if low else f" OR {_lacks_id(side)}"))
    if selection.share < 1:
        texts = [Expression(f"({dialect.as_text(column)})", Kind.TEXT) for column in side.ids]
        tests.append(
            f"abs({dialect.digest(texts)} % {_BUCKETS}) < {selection.share * _BUCKETS:.0f}"
        )
    return " AND ".join(f"({test})" for test in tests)
