"""The newest ids of a log, at a cost that hardly grows with its size."""

from monitor.config.model import Model
from monitor.instants import DAY, EARLIEST, MINUTE
from monitor.source.database import Session
from monitor.source.decoding import Decoder, Wanted
from monitor.source.reader import Extent, Reader
from monitor.source.sides import Side
from monitor.stats.rows import Rows

SAMPLE = 10_000
MAX_ROWS = 10 * SAMPLE
"""Of each side. A sample that reaches this is incomplete, because its ids repeat so often."""


class Recent:
    """As of `now`. Building it checks the configuration against the database."""

    def __init__(self, session: Session, name: str, model: Model, wanted: Wanted, now: int) -> None:
        self._session, self._model, self._wanted, self._now = session, model, wanted, now
        self._reader = Reader(session, name, model, wanted)
        self.predictions, self.actuals = self._reader.sides

    def newest(self, side: Side, until: int | None = None) -> Rows:
        """All rows of the ids that the side's newest rows, up to `until`, belong to."""
        reader, fetched = self._reader, []
        decoder = Decoder(
            reader.dialect, self._model, reader.sides, reader.attributes, self._wanted
        )
        for each, fields in zip(reader.sides, decoder.fields, strict=True):
            origin = (
                f"(SELECT * FROM {each.origin} WHERE ({each.id}) IN"
                f" (SELECT * FROM {self._newest_ids(side, until or self._now)})"
                f" AND {each.clock.exactly(EARLIEST, self._now)} LIMIT {MAX_ROWS}) AS selected"
            )
            columns = self._session.columns(list(fields.values()), origin)
            fetched.append(dict(zip(fields, columns, strict=True)))
        return decoder.rows(*fetched)

    def without_id(self, side: Side) -> tuple[int, int]:
        """How many of the side's newest rows lack an id, and out of how many."""
        lacks = " OR ".join(f"k{at} IS NULL" for at in range(len(side.ids)))
        [(lacking, rows)] = self._session.rows(
            f"SELECT count(CASE WHEN {lacks} THEN 1 END), count(*)"
            f" FROM {self._newest_ids(side, self._now)}"
        )
        return lacking, rows

    def extent(self, side: Side) -> Extent:
        return self._reader.extent(self._session, side)

    def ahead(self, side: Side) -> int:
        """Rows dated later than a clock that runs a little fast would explain."""
        future = side.clock.within(self._now + 5 * MINUTE, self._now + 3650 * DAY)
        return int(self._session.rows(f"SELECT count(*) FROM {side.origin} WHERE {future}")[0][0])

    def unreadable_time(self, side: Side) -> object:
        """An example, or None where all such times are NULL."""
        time = side.clock.column
        found = self._session.rows(
            f"SELECT {self._reader.dialect.as_text(time)} FROM {side.origin}"
            f" WHERE {time.sql} IS NOT NULL AND ({side.clock.unreadable}) LIMIT 1"
        )
        return found[0][0] if found else None

    def _newest_ids(self, side: Side, until: int) -> str:
        """Ties are broken by id, so that every query chooses the same ones."""
        named = ", ".join(f"{column.sql} AS k{at}" for at, column in enumerate(side.ids))
        order = ", ".join(f"{column.sql} DESC" for column in (side.clock.column, *side.ids))
        return (
            f"(SELECT {named} FROM {side.origin} WHERE {side.clock.exactly(EARLIEST, until)}"
            f" ORDER BY {order} LIMIT {SAMPLE}) AS newest"
        )
