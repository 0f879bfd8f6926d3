"""The queries that a cycle sends to the source."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from monitor.config.model import Model
from monitor.instants import HOUR, LATEST, Period
from monitor.source.database import Session
from monitor.source.decoding import Decoder, Wanted
from monitor.source.selection import Cuts, Selection
from monitor.source.sides import Side, build_sides
from monitor.stats.rows import Rows
from monitor.stats.table import Table

_SAMPLES_PER_BATCH = 100
_MAX_BATCH_ROWS = 300_000


class Extent(Struct, frozen=True):
    """About all of one side's rows, those before the history included."""

    oldest: int | None = None
    without_time: int = 0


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

    def cuts(self, session: Session, periods: Sequence[Period], weight: int = 1) -> Cuts:
        """From a random sample. A read returns `weight` rows for each one in the periods."""
        rows = max(self.batch_rows // weight, 1)
        chosen = self.dialect.one_in(max(rows // _SAMPLES_PER_BATCH, 1))
        sample = " UNION ALL ".join(
            f"SELECT CASE WHEN {side.lacks_id} THEN {side.clock.instant} END AS lone, {side.id}"
            f" FROM {side.origin} WHERE {chosen} AND ({side.clock.within_any(periods)})"
            for side in self.sides
        )
        order = ", ".join(str(at + 2) for at in range(len(self.predictions.ids)))
        found = session.rows(f"SELECT * FROM ({sample}) AS sample ORDER BY {order}")
        ids = [row[1:] for row in found if row[0] is None]
        times = sorted(int(row[0]) for row in found if row[0] is not None)
        step = min(_SAMPLES_PER_BATCH, rows)
        return Cuts(
            [list(map(self.dialect.literal, id)) for id in dict.fromkeys(ids[step::step])],
            sorted(set(times[step::step])),
        )

    def read(self, session: Session, selection: Selection) -> Rows:
        decoder = self._decoder()
        fetched = []
        for side, fields in zip(self.sides, decoder.fields, strict=True):
            columns = session.columns(list(fields.values()), selection.rows(side, self.sides))
            fetched.append(dict(zip(fields, columns, strict=True)))
        return decoder.rows(*fetched)

    def _decoder(self) -> Decoder:
        return Decoder(self.dialect, self._model, self.sides, self.attributes, self._wanted)


def _wrapped(total: int) -> int:
    """As a sum of 64-bit integers wraps around in NumPy."""
    return (int(total) + 2**63) % 2**64 - 2**63
