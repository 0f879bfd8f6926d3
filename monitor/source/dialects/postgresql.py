"""PostgreSQL 13 and later, through psycopg."""

import os
import socket
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
from sqlalchemy import URL, Engine, create_engine

from monitor.source.columns import NULL_BYTES, NUMBERS, Coder, Expression, Field, Kind
from monitor.source.dialects.base import (
    DATE_PATTERN,
    LOCAL_TIME_PATTERN,
    NUMBER_PATTERN,
    ZONED_TIME_PATTERN,
    Ask,
    Dialect,
    Driver,
)
from monitor.stats.table import Array

_KINDS = {
    16: Kind.BOOLEAN,
    20: Kind.INTEGER,
    21: Kind.INTEGER,
    23: Kind.INTEGER,
    25: Kind.TEXT,
    700: Kind.FLOAT32,
    701: Kind.FLOAT,
    1042: Kind.TEXT,
    1043: Kind.TEXT,
    1082: Kind.DATE,
    1114: Kind.LOCAL_TIME,
    1184: Kind.ZONED_TIME,
    1186: Kind.INTERVAL,
    1700: Kind.DECIMAL,
    2950: Kind.UUID,
}
# Each kind's hash function, the cast it needs, and a stand-in for NULL.
_HASHES = {
    Kind.INTEGER: ("hashint8extended", "::int8", "-7046029254386353131"),
    Kind.FLOAT: ("hashfloat8extended", "", "'-1.23456789e-300'"),
    Kind.FLOAT32: ("hashfloat4extended", "", "'-1.234567e-37'"),
    Kind.LOCAL_TIME: ("timestamp_hash_extended", "", "'0002-03-04 05:06:07'"),
    Kind.ZONED_TIME: ("timestamp_hash_extended", " AT TIME ZONE 'UTC'", "'0002-03-04 05:06:07'"),
    Kind.UUID: ("uuid_hash_extended", "", "'ffffffff-0000-ffff-0000-fffffffffffe'"),
}
_FLOATS = (Kind.FLOAT, Kind.FLOAT32)
_HASH_AS_TEXT = ("hashtextextended", '::text COLLATE "C"', "chr(1)")


def connection_options(url: URL, timeout: float) -> dict[str, Any]:
    """Notice a dead network in good time, unless the URL says otherwise."""
    options = {
        "application_name": "model-monitor",
        "connect_timeout": int(min(max(timeout, 2), 10)),
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "keepalives_count": 3,
        "tcp_user_timeout": 25_000,
    }
    unset = {name: value for name, value in options.items() if name not in url.query}
    # Prepared statements do not survive every PgBouncer.
    return unset | {"prepare_threshold": None, "client_encoding": "utf8"}


def cut_connection(driver: Driver) -> None:
    with socket.socket(fileno=os.dup(driver.fileno())) as connection:
        connection.shutdown(socket.SHUT_RDWR)


class PostgreSQL(Dialect):
    checksum_rows = 20_000_000

    def create_engine(self, url: URL, timeout: float, **pool: Any) -> Engine:
        return create_engine(url, connect_args=connection_options(url, timeout), **pool)

    def begin(self, driver: Driver, timeout: float, bulk: bool) -> None:
        settings = {
            "statement_timeout": round(timeout * 1000),
            "lock_timeout": round(min(timeout, 5) * 1000),
            "idle_in_transaction_session_timeout": round(max(timeout, 60) * 1000),
            "timezone": "UTC",
            "standard_conforming_strings": "on",
            "extra_float_digits": 1,
            "jit": "off",  # compiling takes longer than it saves
            "random_page_cost": 1.1,  # look ids up by index: recent rows are in memory
            "work_mem": "32MB",
        }
        if bulk:  # passing whole rows between workers costs more than it gains
            settings["max_parallel_workers_per_gather"] = 0
        driver.execute(
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;"
            + "".join(f"SET LOCAL {name} = '{value}';" for name, value in settings.items())
        )

    def abort(self, driver: Driver) -> None:
        cut_connection(driver)

    def is_sql_mistake(self, error: Exception) -> bool:
        return str(getattr(error, "sqlstate", "")).startswith(("42", "3F", "0A"))

    def execute(self, driver: Driver, sql: str) -> Any:
        """The binary protocol also refuses a second statement hidden in the user's SQL."""
        return driver.execute(sql, binary=True)

    def describe(self, driver: Driver, select: str) -> dict[str, Kind]:
        columns = self.execute(driver, f"{select} LIMIT 0").description
        return {column.name: _KINDS.get(column.type_code, Kind.OTHER) for column in columns}

    def fetch(self, driver: Driver, fields: Sequence[Field], origin: str) -> list[Array]:
        """The server packs each column into one string of bytes, which NumPy reads as it is."""
        packed = ", ".join(map(_pack, fields))
        row = self.execute(driver, f"SELECT {packed} FROM {origin}").fetchone()
        return [_unpack(data, field) for data, field in zip(row, fields, strict=True)]

    def grouped_by_hour(self, driver: Driver, sql: str) -> list[tuple[Any, ...]]:
        """The planner expects as many hours as rows, and would sort them all."""
        driver.execute("SET LOCAL enable_sort = off; SET LOCAL parallel_tuple_cost = 0")
        rows = super().grouped_by_hour(driver, sql)
        driver.execute("SET LOCAL enable_sort = DEFAULT; SET LOCAL parallel_tuple_cost = DEFAULT")
        return rows

    def timestamp(self, instant: int, kind: Kind) -> str:
        wall = super().timestamp(instant, kind)
        return wall.replace("TIMESTAMP", "TIMESTAMPTZ") if kind is Kind.ZONED_TIME else wall

    def as_number(self, value: Expression) -> str:
        match value.kind:
            case Kind.FLOAT32:  # through text, 0.1 stays 0.1
                return f"{value.sql}::text::float8"
            case Kind.BOOLEAN:
                return f"{value.sql}::int::float8"
            case Kind.INTERVAL:
                return f"date_part('epoch', {value.sql})"
            case kind if kind in NUMBERS:
                return f"{value.sql}::float8"
        text = f"{value.sql}::text"
        return f"CASE WHEN {text} ~ '{NUMBER_PATTERN}' THEN {text}::float8 END"

    def as_text(self, value: Expression) -> str:
        if value.kind is Kind.DECIMAL:
            return f"trim_scale({value.sql})::text"
        if value.kind is Kind.DATE:  # whatever the session's DateStyle
            return f"to_char({value.sql}, 'YYYY-MM-DD')"
        return f"{value.sql}::text"

    def as_instant(self, time: Expression, zone: str) -> str:
        if time.kind is Kind.TEXT:
            return self._parse_instant(time.sql, zone)
        moment = time.sql
        if time.kind is not Kind.ZONED_TIME and zone != "UTC":
            moment = f"{moment}::timestamp AT TIME ZONE {self.literal(zone)}"
        micros = f"(date_part('epoch', {moment}) * 1e6::float8)::int8"
        return f"CASE WHEN isfinite({time.sql}) THEN {micros} END"

    def _parse_instant(self, text: str, zone: str) -> str:
        local = self.as_instant(Expression(f"{text}::timestamp", Kind.LOCAL_TIME), zone)
        zoned = self.as_instant(Expression(f"{text}::timestamptz", Kind.ZONED_TIME), zone)
        epoch = self.epoch_as_instant(Expression(text, Kind.TEXT))
        month_end = f"(left({text}, 8) || '01')::date + interval '1 month' - interval '1 day'"
        return (
            f"CASE WHEN {text} !~ '^{DATE_PATTERN}' THEN {epoch}"
            f" WHEN substr({text}, 9, 2)::int > date_part('day', {month_end}) THEN NULL"
            f" WHEN {text} ~ '{LOCAL_TIME_PATTERN}' THEN {local}"
            f" WHEN {text} ~ '{ZONED_TIME_PATTERN}' THEN {zoned} END"
        )

    def collation(self, ask: Ask, origin: str, text: str) -> str:
        return str(ask(f"SELECT pg_collation_for((SELECT {text} FROM {origin} LIMIT 0))")[0][0])

    def bytewise(self, text: str) -> str:
        return f'({text} COLLATE "C")'

    def digest(self, columns: Sequence[Expression]) -> str:
        """Each column's hash seeds the next, which is the cheapest way to combine them."""
        chain, is_mixed = "0", False
        for at, (column, following) in enumerate(zip_longest(columns, columns[1:])):
            function, cast, null = _HASHES.get(column.kind, _HASH_AS_TEXT)
            value, next_kind = f"coalesce({column.sql}{cast}, {null})", following and following.kind
            if column.kind is Kind.INTEGER and at == 0:
                chain = value
            elif column.kind is Kind.INTEGER and is_mixed and next_kind not in (None, *NUMBERS):
                chain = f"({chain} # {value})"  # between two hashes, it needs none of its own
            else:
                chain = f"{function}({value}, {chain})"
                is_mixed |= column.kind not in _FLOATS
            if column.kind in _FLOATS and next_kind in _FLOATS:
                chain = f"({chain} # {at})"  # zero hashes to its seed, so (0, 1) would equal (1, 0)
        return chain


def _pack(field: Field) -> str:
    if field.form is int:
        return f"string_agg(int8send({field.sql}), '')"
    if field.form is float:
        return f"string_agg(float8send(coalesce({field.sql}, 'NaN')), '')"
    return rf"string_agg(coalesce(textsend({field.sql}), '\x{NULL_BYTES.hex()}'), '\x00')"


def _unpack(data: bytes | None, field: Field) -> Array:
    if isinstance(field.form, Coder):
        return field.form.encode(() if data is None else data.split(b"\0"))
    native = np.dtype(field.form)
    return np.frombuffer(data or b"", native.newbyteorder(">")).astype(native)
