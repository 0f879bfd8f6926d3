"""MySQL 8 and MariaDB 10.5 and later, through PyMySQL."""

import socket
from collections.abc import Sequence
from typing import Any

from sqlalchemy import URL, Engine, create_engine

from monitor.source.columns import NUMBERS, Expression, Kind
from monitor.source.dialects.base import (
    DATE_PATTERN,
    LOCAL_TIME_PATTERN,
    NUMBER_PATTERN,
    TIME_PATTERN,
    ZONED_TIME_PATTERN,
    Ask,
    Dialect,
    Driver,
)
from monitor.source.dialects.zones import offset_table

_TINYINT, _BIT = 1, 16
_KINDS = {
    **dict.fromkeys((_TINYINT, 2, 3, 8, 9, 13), Kind.INTEGER),
    **dict.fromkeys((15, 247, 249, 250, 251, 252, 253, 254), Kind.TEXT),
    4: Kind.FLOAT32,
    5: Kind.FLOAT,
    7: Kind.ZONED_TIME,
    10: Kind.DATE,
    11: Kind.INTERVAL,
    12: Kind.LOCAL_TIME,
    246: Kind.DECIMAL,
}
# Unknown or ambiguous names, syntax, missing privileges, and misused functions or operands.
_SQL_MISTAKES = {1049, 1052, 1054, 1060, 1064, 1111, 1142, 1143, 1146, 1241, 1267, 1305, 1582, 1630}


class MySQL(Dialect):
    checksum_rows = 3_000_000

    def create_engine(self, url: URL, timeout: float, **pool: Any) -> Engine:
        options = {"connect_timeout": min(timeout, 10), "read_timeout": timeout + 1}
        return create_engine(url, connect_args=options | {"charset": "utf8mb4"}, **pool)

    def begin(self, driver: Driver, timeout: float, bulk: bool) -> None:
        if "mariadb" in driver.get_server_info().lower():
            deadline = f"max_statement_time = {timeout}"
        else:
            deadline = f"max_execution_time = {round(timeout * 1000)}"
        for statement in (
            f"SET time_zone = '+00:00', lock_wait_timeout = {round(min(timeout, 5))}, {deadline}",
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
            "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
        ):
            self.execute(driver, statement)

    def abort(self, driver: Driver) -> None:
        if driver._sock:  # PyMySQL has no public way to interrupt a read
            driver._sock.shutdown(socket.SHUT_RDWR)

    def is_sql_mistake(self, error: Exception) -> bool:
        return bool(error.args) and error.args[0] in _SQL_MISTAKES

    def describe(self, driver: Driver, select: str) -> dict[str, Kind]:
        """BOOLEAN is only another name for TINYINT(1)."""
        return {
            name: Kind.BOOLEAN
            if code in (_TINYINT, _BIT) and size == 1
            else _KINDS.get(code, Kind.OTHER)
            for name, code, _, size, *_ in self.execute(driver, f"{select} LIMIT 0").description
        }

    def quote(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def literal(self, value: object) -> str:
        """What a backslash means depends on the server's mode, so such text goes as hex."""
        if isinstance(value, bytes):
            return f"x'{value.hex()}'"
        if isinstance(value, str) and "\\" in value:
            return f"_utf8mb4 x'{value.encode().hex()}'"
        return super().literal(value)

    def as_number(self, value: Expression) -> str:
        if value.kind is Kind.INTERVAL:
            return f"(TIME_TO_SEC({value.sql}) + 0e0)"
        if value.kind in NUMBERS or value.kind is Kind.BOOLEAN:
            return f"({value.sql} + 0e0)"
        return f"CASE WHEN {value.sql} REGEXP '{NUMBER_PATTERN}' THEN {value.sql} + 0e0 END"

    def as_text(self, value: Expression) -> str:
        sql = value.sql
        if value.kind is Kind.UUID:
            return f"LOWER(HEX({sql}))"
        if value.kind is Kind.DECIMAL:
            return (
                f"IF({sql} = FLOOR({sql}), CAST(FLOOR({sql}) AS CHAR), CAST({sql} + 0e0 AS CHAR))"
            )
        return sql if value.kind is Kind.TEXT else f"CAST({sql} AS CHAR)"

    def as_integer(self, number: str) -> str:
        return f"CAST(ROUND({number}) AS SIGNED)"

    def as_instant(self, time: Expression, zone: str) -> str:
        if time.kind is Kind.TEXT:
            return self._parse_instant(time, zone)
        wall = f"TIMESTAMPDIFF(MICROSECOND, TIMESTAMP '1970-01-01 00:00:00', {time.sql})"
        if time.kind is Kind.ZONED_TIME or zone == "UTC":
            return wall
        changes, offsets = offset_table(zone)  # named zones are often not loaded into the server
        return f"({wall} - CAST(ELT(INTERVAL({wall}, {changes}) + 1, {offsets}) AS SIGNED))"

    def _parse_instant(self, time: Expression, zone: str) -> str:
        text = time.sql
        reading = f"REGEXP_SUBSTR({text}, '^{DATE_PATTERN}({TIME_PATTERN})?')"
        wall = Expression(f"CAST({reading} AS DATETIME(6))", Kind.LOCAL_TIME)
        offset = f"REPLACE(REGEXP_SUBSTR(SUBSTR({text}, 11), '[-+][0-9:]+$'), ':', '')"
        hhmm = f"IFNULL(CAST(RPAD({offset}, 5, '0') AS SIGNED), 0)"
        shift = f"({hhmm} DIV 100 * 60 + {hhmm} % 100) * 60000000"
        local, zoned = self.as_instant(wall, zone), self.as_instant(wall, "UTC")
        return (
            f"CASE WHEN {text} REGEXP '{LOCAL_TIME_PATTERN}' THEN {local}"
            f" WHEN {text} REGEXP '{ZONED_TIME_PATTERN}' THEN {zoned} - {shift}"
            f" ELSE {self.epoch_as_instant(time)} END"
        )

    def hour_of(self, instant: str) -> str:
        return f"({instant} - 1) DIV 3600000000"

    def refine_id(self, ask: Ask, origin: str, column: Expression) -> Expression:
        if column.kind is Kind.TEXT and self.collation(ask, origin, column.sql) == "binary":
            return Expression(column.sql, Kind.UUID)
        if column.kind is Kind.INTEGER:
            [(largest,)] = ask(f"SELECT max({column.sql}) FROM {origin}")
            return Expression(column.sql, Kind.DECIMAL) if (largest or 0) >= 2**63 else column
        return column

    def collation(self, ask: Ask, origin: str, text: str) -> str:
        return str(ask(f"SELECT COLLATION((SELECT {text} FROM {origin} WHERE FALSE))")[0][0])

    def bytewise(self, text: str) -> str:
        return f"(CONVERT({text} USING utf8mb4) COLLATE utf8mb4_bin)"

    def digest(self, columns: Sequence[Expression]) -> str:
        """A CRC alone is linear, so sums of them can miss a swap; that of its digits is not."""
        exact = (f"{c.sql} + 0e0" if c.kind is Kind.FLOAT32 else c.sql for c in columns)
        parts = ", ".join(f"IFNULL(CAST({sql} AS BINARY), x'00')" for sql in exact)
        return f"CAST(CRC32(CRC32(CONCAT_WS(x'1f', {parts}))) AS SIGNED)"

    def one_in(self, rows: int) -> str:
        return f"RAND() < {1 / rows!r}"
