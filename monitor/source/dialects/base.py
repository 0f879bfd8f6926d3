"""What the reader needs from a database, in standard SQL where there is any."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import numpy as np
from sqlalchemy import URL, Engine

from monitor.instants import to_datetime
from monitor.source.columns import Coder, Expression, Field, Kind
from monitor.stats.table import Array

Driver = Any
"""A connection of the DB-API driver. Rows bypass SQLAlchemy, whose `Row`s triple a read's time."""
Ask = Callable[[str], list[tuple[Any, ...]]]

_CHUNK_ROWS = 10_000
# Epoch numbers are told apart by size: seconds, milliseconds, microseconds, nanoseconds.
EPOCH_SCALES = [(10**8, 10**6, 1), (10**11, 10**3, 1), (10**14, 1, 1), (10**17, 1, 10**3)]

# What numbers and times look like when they are stored as text.
NUMBER_PATTERN = "^ *[-+]?([0-9]{1,100}[.]?[0-9]{0,100}|[.][0-9]{1,100})([eE][-+]?[0-9]{1,2})? *$"
DATE_PATTERN = "[12][0-9]{3}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])"
TIME_PATTERN = "[ T]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,9})?)?"
OFFSET_PATTERN = " ?(Z|UTC|[-+](0[0-9]|1[0-4])(:?[0-5][0-9])?)"
LOCAL_TIME_PATTERN = f"^{DATE_PATTERN}({TIME_PATTERN})?$"
ZONED_TIME_PATTERN = f"^{DATE_PATTERN}{TIME_PATTERN}{OFFSET_PATTERN}$"


class Dialect(ABC):
    has_snapshots = True
    """Whether all queries of one transaction see the same rows."""
    charges_for_scans = False
    """Whether few queries matter more than quick ones."""
    checksum_rows = 10_000_000
    """The most rows to checksum in one query, which should take a few seconds."""
    parallel_reads = 2
    batch_values = 800_000
    """About how many values to fetch at once, which bounds memory."""

    # Connections

    @abstractmethod
    def create_engine(self, url: URL, timeout: float, **pool: Any) -> Engine: ...

    @abstractmethod
    def begin(self, driver: Driver, timeout: float, bulk: bool) -> None:
        """Start a read-only transaction whose queries the server stops after `timeout` seconds."""

    def end(self, driver: Driver) -> None:
        driver.rollback()

    def driver_errors(self, engine: Engine) -> tuple[type[Exception], ...]:
        return (engine.dialect.loaded_dbapi.Error,)

    @abstractmethod
    def abort(self, driver: Driver) -> None:
        """From another thread, make the running query fail, even over a dead network."""

    @abstractmethod
    def is_sql_mistake(self, error: Exception) -> bool:
        """Whether the query itself is wrong, as opposed to the database being unavailable."""

    def execute(self, driver: Driver, sql: str) -> Any:
        """The cursor. No parameters are passed, so % and : in the user's SQL stay as they are."""
        cursor = driver.cursor()
        cursor.execute(sql)
        return cursor

    @abstractmethod
    def describe(self, driver: Driver, select: str) -> dict[str, Kind]:
        """The columns of a query, without running it."""

    def fetch(self, driver: Driver, fields: Sequence[Field], origin: str) -> list[Array]:
        cursor = self.execute(driver, f"SELECT {', '.join(f.sql for f in fields)} FROM {origin}")
        forms = [object if isinstance(field.form, Coder) else field.form for field in fields]
        record = np.dtype([(f"f{at}", form) for at, form in enumerate(forms)])
        pieces: list[list[Array]] = []
        while not pieces or len(pieces[-1][0]) == _CHUNK_ROWS:
            chunk = np.fromiter(islice(cursor, _CHUNK_ROWS), record)
            pieces.append([_column(chunk[f"f{at}"], field) for at, field in enumerate(fields)])
        return [np.concatenate(parts) for parts in zip(*pieces, strict=True)]

    def grouped_by_hour(self, driver: Driver, sql: str) -> list[tuple[Any, ...]]:
        """Run a query that groups many rows into few hours."""
        return list(self.execute(driver, sql).fetchall())

    # Names and constants

    def quote(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def literal(self, value: object) -> str:
        if isinstance(value, int | float):
            return repr(value)
        return "'" + str(value).replace("'", "''") + "'"

    def timestamp(self, instant: int, kind: Kind) -> str:
        """A constant to compare with a column of this kind; sessions are in UTC."""
        return f"TIMESTAMP '{to_datetime(instant):%Y-%m-%d %H:%M:%S.%f}'"

    # Conversions. A value that does not convert becomes NULL, and never fails the query.

    @abstractmethod
    def as_number(self, value: Expression) -> str:
        """A double; an interval gives its seconds."""

    @abstractmethod
    def as_text(self, value: Expression) -> str:
        """Whole numbers have no decimals, so that 7, 7.0 and '7' are one id."""

    def as_label(self, value: Expression) -> str:
        """Anything that `fetch` can code and `label_of` can spell."""
        if value.kind is Kind.BOOLEAN:
            return f"CASE WHEN {value.sql} THEN 'true' WHEN NOT {value.sql} THEN 'false' END"
        return self.as_text(value)

    def is_true(self, boolean: str) -> str:
        return boolean

    def as_integer(self, number: str) -> str:
        """Rounded to the nearest 64-bit integer."""
        return f"CAST({number} AS BIGINT)"

    @abstractmethod
    def as_instant(self, time: Expression, zone: str) -> str:
        """Microseconds since the epoch, of a date, a timestamp or text."""

    def epoch_as_instant(self, number: Expression) -> str:
        whole = number.kind is Kind.INTEGER
        value = self.as_integer(number.sql) if whole else self.as_number(number)
        scales = " ".join(
            f"WHEN {value} >= {least} AND {value} < {min(least * 1000, 9 * 10**18)}"
            f" THEN {self.as_integer(f'{value} * {times} / {divisor}')}"
            for least, times, divisor in EPOCH_SCALES
        )
        return f"CASE {scales} END"

    def hour_of(self, instant: str) -> str:
        return f"({instant} - 1) / 3600000000"

    def rough_hour(self, time: Expression, zone: str) -> str | None:
        """Where that is cheaper than `as_instant`: the hour give or take one, or NULL if unsure."""
        return None

    # Ids, checksums and samples

    def refine_id(self, ask: Ask, origin: str, column: Expression) -> Expression:
        """The id column, with the kind that its values really have."""
        return column

    def row(self, columns: Sequence[str]) -> str:
        """The columns of an id, as one value to compare."""
        return f"({', '.join(columns)})"

    def collation(self, ask: Ask, origin: str, text: str) -> str:
        return ""

    def bytewise(self, text: str) -> str:
        """Text that sorts the same in every table."""
        return text

    @abstractmethod
    def digest(self, columns: Sequence[Expression]) -> str:
        """An integer hash of a row, never NULL, whose sum over a table does not overflow."""

    def one_in(self, rows: int) -> str:
        """A condition that holds for rows at random."""
        return f"random() < {1 / rows!r}"


def _column(values: Array, field: Field) -> Array:
    return field.form.encode(values) if isinstance(field.form, Coder) else values.copy()
