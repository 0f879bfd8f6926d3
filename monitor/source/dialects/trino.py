"""Trino, which has no indexes and no snapshot across queries, and whose queries cost money."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any
from uuid import UUID

import msgspec
import numpy as np
from sqlalchemy import URL, Engine, create_engine

from monitor.source.columns import NUMBERS, Coder, Expression, Field, Kind
from monitor.source.dialects.base import (
    DATE_PATTERN,
    LOCAL_TIME_PATTERN,
    TIME_PATTERN,
    ZONED_TIME_PATTERN,
    Dialect,
    Driver,
)
from monitor.source.dialects.zones import offset_table
from monitor.stats.table import Array

_KINDS = {
    **dict.fromkeys(("tinyint", "smallint", "integer", "bigint"), Kind.INTEGER),
    "boolean": Kind.BOOLEAN,
    "date": Kind.DATE,
    "decimal": Kind.DECIMAL,
    "double": Kind.FLOAT,
    "interval day to second": Kind.INTERVAL,
    "real": Kind.FLOAT32,
    "timestamp": Kind.LOCAL_TIME,
    "uuid": Kind.UUID,
    "varchar": Kind.TEXT,
}
_PACKETS = 64
"""A read comes back in this many rows, which keeps each well under Trino's page size."""


class Trino(Dialect):
    has_snapshots = False
    charges_for_scans = True
    checksum_rows = 1_000_000_000
    batch_values = 3_000_000

    def create_engine(self, url: URL, timeout: float, **pool: Any) -> Engine:
        options = {
            "timezone": "UTC",
            "source": "model-monitor",
            "request_timeout": timeout,
            "max_attempts": 1,
        }
        return create_engine(url, connect_args=options, **pool)

    def begin(self, driver: Driver, timeout: float, bulk: bool) -> None:
        """Not every connector has transactions; only SELECTs are ever sent."""
        driver._client_session.properties["query_max_run_time"] = f"{round(timeout * 1000)}ms"

    def end(self, driver: Driver) -> None:
        driver.running = None

    def driver_errors(self, engine: Engine) -> tuple[type[Exception], ...]:
        from trino.exceptions import Error, HttpError

        return Error, HttpError

    def execute(self, driver: Driver, sql: str) -> Any:
        driver.running = driver.cursor()
        return driver.running.execute(sql)

    def abort(self, driver: Driver) -> None:
        if cursor := getattr(driver, "running", None):
            cursor.cancel()

    def is_sql_mistake(self, error: Exception) -> bool:
        is_users = getattr(error, "error_type", None) == "USER_ERROR"
        return is_users and getattr(error, "error_name", None) != "USER_CANCELED"

    def describe(self, driver: Driver, select: str) -> dict[str, Kind]:
        cursor = self.execute(driver, f"{select} LIMIT 0")
        cursor.fetchall()
        return {column.name: _kind(column.type_code.lower()) for column in cursor.description}

    def fetch(self, driver: Driver, fields: Sequence[Field], origin: str) -> list[Array]:
        """The client is slow for each value, so the cluster packs many into a few strings."""
        numbers = [field for field in fields if not isinstance(field.form, Coder)]
        texts = [field for field in fields if isinstance(field.form, Coder)]
        binary = " || ".join(["x''", *map(_binary, numbers)])
        record = ", ".join([f"to_hex({binary})", *(field.sql for field in texts)])
        columns = ["array_join(transform(packet, r -> r[1]), '')"] + [
            f"json_format(CAST(transform(packet, r -> r[{at + 2}]) AS JSON))"
            for at in range(len(texts))
        ]
        records = f"SELECT ROW({record}) AS record, random({_PACKETS}) AS lot FROM {origin}"
        packets = self.execute(
            driver,
            f"SELECT {', '.join(columns)} FROM (SELECT array_agg(record) AS packet FROM"
            f" ({records}) GROUP BY lot)",
        ).fetchall()
        words = np.frombuffer(b"".join(bytes.fromhex(packet[0]) for packet in packets), ">i8")
        by_number = iter(words.reshape(-1, len(numbers) or 1).T)
        by_text = (
            (value for packet in packets for value in msgspec.json.decode(packet[at + 1]))
            for at in range(len(texts))
        )
        return [
            field.form.encode(next(by_text))
            if isinstance(field.form, Coder)
            else next(by_number).astype(np.int64).view(field.form)
            for field in fields
        ]

    def literal(self, value: object) -> str:
        prefix = (
            "UUID " if isinstance(value, UUID) else "DECIMAL " if isinstance(value, Decimal) else ""
        )
        return prefix + super().literal(value)

    def timestamp(self, instant: int, kind: Kind) -> str:
        wall = super().timestamp(instant, kind)
        return f"{wall[:-1]} UTC'" if kind is Kind.ZONED_TIME else wall

    def as_number(self, value: Expression) -> str:
        if value.kind is Kind.INTERVAL:
            return f"(to_milliseconds({value.sql}) / 1e3)"
        if value.kind is Kind.FLOAT32:  # through text, 0.1 stays 0.1
            return f"CAST(CAST({value.sql} AS VARCHAR) AS DOUBLE)"
        return f"TRY_CAST({value.sql} AS DOUBLE)"

    def as_text(self, value: Expression) -> str:
        sql = value.sql
        if value.kind in NUMBERS - {Kind.INTEGER}:
            whole = f"TRY_CAST({sql} AS DECIMAL(38))"
            fraction = f"json_format(CAST({self.as_number(value)} AS JSON))"
            return f"IF({sql} = {whole}, CAST({whole} AS VARCHAR), {fraction})"
        return f"CAST({sql} AS VARCHAR)"

    def as_instant(self, time: Expression, zone: str) -> str:
        if time.kind is Kind.TEXT:
            return self._parse_instant(time, zone)
        wall = self.as_integer(
            f"to_unixtime(CAST({time.sql} AS TIMESTAMP(6) WITH TIME ZONE)) * 1e6"
        )
        if time.kind is Kind.ZONED_TIME or zone == "UTC":
            return wall
        changes, offsets = offset_table(zone)  # Trino's own zones fail on a skipped hour
        return f"({wall} - ARRAY[{offsets}][width_bucket({wall}, ARRAY[{changes}]) + 1])"

    def _parse_instant(self, time: Expression, zone: str) -> str:
        text = time.sql
        wall = f"replace(regexp_extract({text}, '^{DATE_PATTERN}({TIME_PATTERN})?'), 'T', ' ')"
        offset = f"coalesce(regexp_extract(substr({text}, 11), '[-+].*'), 'UTC')"
        local = Expression(f"TRY_CAST({wall} AS TIMESTAMP(6))", Kind.LOCAL_TIME)
        zoned = f"TRY_CAST({wall} || ' ' || {offset} AS TIMESTAMP(6) WITH TIME ZONE)"
        return (
            f"CASE WHEN regexp_like({text}, '{LOCAL_TIME_PATTERN}')"
            f" THEN {self.as_instant(local, zone)}"
            f" WHEN regexp_like({text}, '{ZONED_TIME_PATTERN}')"
            f" THEN {self.as_instant(Expression(zoned, Kind.ZONED_TIME), zone)}"
            f" ELSE {self.epoch_as_instant(time)} END"
        )

    def row(self, columns: Sequence[str]) -> str:
        """Comparing a row that holds a NULL is an error."""
        if len(columns) == 1:
            return columns[0]
        known = " AND ".join(f"{column} IS NOT NULL" for column in columns)
        return f"IF({known}, ROW({', '.join(columns)}))"

    def digest(self, columns: Sequence[Expression]) -> str:
        parts = ", ".join(f"coalesce({self._hashable(column)}, x'ff'), x'1f'" for column in columns)
        return f"(from_big_endian_64(xxhash64(concat({parts}))) / 4294967296)"

    def _hashable(self, column: Expression) -> str:
        if column.kind is Kind.INTEGER:
            return f"to_big_endian_64({column.sql})"
        if column.kind in (Kind.FLOAT, Kind.FLOAT32):
            return f"to_ieee754_64({column.sql})"
        if column.kind in (Kind.LOCAL_TIME, Kind.ZONED_TIME):
            return f"to_big_endian_64({self.as_instant(column, 'UTC')})"
        return f"to_utf8(CAST({column.sql} AS VARCHAR))"


def _kind(name: str) -> Kind:
    if name.startswith("timestamp") and name.endswith("with time zone"):
        return Kind.ZONED_TIME
    return _KINDS.get(name.partition("(")[0], Kind.OTHER)


def _binary(field: Field) -> str:
    if field.form is int:
        return f"to_big_endian_64({field.sql})"
    return f"to_ieee754_64(coalesce({field.sql}, nan()))"
