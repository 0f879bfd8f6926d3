"""SQLite, where any column may hold any type and times are text or numbers."""

import marshal
import sqlite3
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, QueuePool, create_engine
from xxhash import xxh32_intdigest

from monitor.errors import SourceError
from monitor.instants import EARLIEST, LATEST, MINUTE, from_datetime, wall_clock_offset
from monitor.source.columns import Expression, Field, Kind
from monitor.source.dialects.base import Ask, Dialect, Driver
from monitor.stats.table import Array

_MAX_ARGUMENTS = 100
_EPOCH_DAY = 2440587.5  # in Julian days
_offset = lru_cache(maxsize=20_000)(wall_clock_offset)


def _number(text: bytes | None) -> float | None:
    try:
        return float(text or "")
    except ValueError:
        return None


def _instant(text: bytes, zone: str) -> int | None:
    try:
        moment = datetime.fromisoformat(text.decode().strip().replace(" UTC", "Z"))
    except ValueError:
        return None
    instant = from_datetime(moment)
    if moment.tzinfo or not EARLIEST < instant < LATEST:
        return instant
    return instant - _offset(instant - instant % (15 * MINUTE), zone)


def _is_date(sql: str) -> str:
    return f"substr({sql}, 5, 1) = '-'"


def _decoded(text: bytes) -> str:
    return text.decode(errors="backslashreplace")


def _digest(*values: Any) -> int:
    # Later versions of marshal encode equal values differently, by their reference counts.
    return xxh32_intdigest(marshal.dumps(values, 2))


class SQLite(Dialect):
    checksum_rows = 1_000_000
    parallel_reads = 1  # two threads would trade the interpreter lock at every row

    def create_engine(self, url: URL, timeout: float, **pool: Any) -> Engine:
        path = Path(str(url.database)).absolute()

        def connect() -> sqlite3.Connection:
            if not path.is_file():
                raise SourceError(f"there is no SQLite database at {path}")
            driver = sqlite3.connect(
                f"{path.as_uri()}?mode=ro",
                uri=True,
                timeout=min(timeout, 5),
                isolation_level=None,
                check_same_thread=False,
            )
            driver.text_factory = _decoded
            driver.create_function("monitor_number", 1, _number, deterministic=True)
            driver.create_function("monitor_instant", 2, _instant, deterministic=True)
            driver.create_function("monitor_digest", -1, _digest, deterministic=True)
            return driver

        # A connection that was kept would go on reading a file that has since been replaced.
        pool |= {"pool_recycle": 0}
        return create_engine("sqlite://", creator=connect, poolclass=QueuePool, **pool)

    def begin(self, driver: Driver, timeout: float, bulk: bool) -> None:
        driver.execute("BEGIN")

    def abort(self, driver: Driver) -> None:
        driver.interrupt()

    def is_sql_mistake(self, error: Exception) -> bool:
        return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) == sqlite3.SQLITE_ERROR

    def describe(self, driver: Driver, select: str) -> dict[str, Kind]:
        """Only a view reveals declared types. A temporary one is not stored in the user's file."""
        driver.execute(f"CREATE TEMP VIEW monitor_probe AS {select}")
        try:
            columns = driver.execute("SELECT name, type FROM pragma_table_info('monitor_probe')")
            return {
                name: Kind.BOOLEAN if "BOOL" in declared.upper() else Kind.DYNAMIC
                for name, declared in columns.fetchall()
            }
        finally:
            driver.execute("DROP VIEW temp.monitor_probe")

    def fetch(self, driver: Driver, fields: Sequence[Field], origin: str) -> list[Array]:
        driver.text_factory = bytes
        try:
            return super().fetch(driver, fields, origin)
        finally:
            driver.text_factory = _decoded

    def literal(self, value: object) -> str:
        if isinstance(value, str) and "\0" in value:
            return f"CAST(x'{value.encode().hex()}' AS TEXT)"
        return super().literal(value)

    def as_number(self, value: Expression) -> str:
        # Every number sorts before the empty text; the plus keeps a text column's type out of it.
        parsed = f"monitor_number(CAST({value.sql} AS BLOB))"
        return f"CASE WHEN +{value.sql} < '' THEN {value.sql} ELSE {parsed} END"

    def as_text(self, value: Expression) -> str:
        sql = value.sql
        if value.kind is Kind.TEXT:
            return sql
        return (
            f"CASE WHEN typeof({sql}) = 'blob' THEN lower(hex({sql}))"
            f" WHEN typeof({sql}) = 'real' AND {sql} = CAST({sql} AS INTEGER)"
            f" THEN CAST(CAST({sql} AS INTEGER) AS TEXT) ELSE CAST({sql} AS TEXT) END"
        )

    def as_label(self, value: Expression) -> str:
        if value.kind is Kind.BOOLEAN:
            return (
                f"CASE WHEN lower({value.sql}) IN ('1', 't', 'true') THEN 'true'"
                f" WHEN lower({value.sql}) IN ('0', 'f', 'false') THEN 'false' ELSE {value.sql} END"
            )
        return value.sql

    def is_true(self, boolean: str) -> str:
        return f"({boolean} OR lower({boolean}) IN ('t', 'true'))"

    def as_integer(self, number: str) -> str:
        return f"CAST(round({number}) AS INTEGER)"

    def as_instant(self, time: Expression, zone: str) -> str:
        text = time.sql
        # julianday() is only good to the millisecond, so the fraction is taken from the text.
        # Where an offset follows the seconds instead, its hours are taken out and added back.
        fraction = f"CAST(substr({text}, 20) AS REAL)"
        seconds = f"(julianday({text}) - {_EPOCH_DAY}) * 86400 - {fraction}"
        micros = f"{self.as_integer(seconds)} * 1000000 + {self.as_integer(f'{fraction} * 1e6')}"
        # Python is slower, but knows time zones and more ways to write an offset.
        parsed = f"monitor_instant(CAST({text} AS BLOB), {self.literal(zone)})"
        micros = f"coalesce({micros}, {parsed})" if zone == "UTC" else parsed
        number = self.epoch_as_instant(Expression(text, Kind.DYNAMIC))
        return f"CASE WHEN {_is_date(text)} THEN {micros} ELSE {number} END"

    def rough_hour(self, time: Expression, zone: str) -> str | None:
        hour = f"CAST(julianday({time.sql}) * 24 AS INTEGER) - {int(_EPOCH_DAY * 24)}"
        return f"CASE WHEN {_is_date(time.sql)} THEN {hour} END" if zone == "UTC" else None

    def refine_id(self, ask: Ask, origin: str, column: Expression) -> Expression:
        """Values sort by type, so the two ends show whether types are mixed."""
        ends = (f"(SELECT typeof({end}({column.sql})) FROM {origin})" for end in ("min", "max"))
        kinds = {("integer", "integer"): Kind.INTEGER, ("text", "text"): Kind.TEXT}
        kind = kinds.get(ask(f"SELECT {', '.join(ends)}")[0], Kind.OTHER)
        return Expression(self.bytewise(column.sql) if kind is Kind.TEXT else column.sql, kind)

    def bytewise(self, text: str) -> str:
        return f"({text} COLLATE BINARY)"

    def digest(self, columns: Sequence[Expression]) -> str:
        """Text reaches Python as bytes, here and everywhere, since it need not be UTF-8."""
        arguments = [
            f"CASE WHEN +{c.sql} < '' THEN {c.sql} ELSE CAST({c.sql} AS BLOB) END" for c in columns
        ]
        while len(arguments) > _MAX_ARGUMENTS:
            arguments[:_MAX_ARGUMENTS] = [
                f"monitor_digest({', '.join(arguments[:_MAX_ARGUMENTS])})"
            ]
        return f"monitor_digest({', '.join(arguments)})"

    def one_in(self, rows: int) -> str:
        return f"random() % {rows} = 0"
