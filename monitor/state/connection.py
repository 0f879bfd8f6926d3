"""Transactions on the state, in SQLite or PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Table, create_engine, event
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import SQLAlchemyError

from monitor.config.values import describe_url
from monitor.errors import StateError
from monitor.redaction import redact
from monitor.source.dialects.postgresql import connection_options

TIMEOUT_SECONDS = 30


class StateDatabase:
    def __init__(self, url: URL) -> None:
        self.name = describe_url(url)
        self.file = Path(str(url.database)) if url.drivername == "sqlite" else None
        options: dict[str, Any] = {"timeout": TIMEOUT_SECONDS, "isolation_level": None}
        self.engine = create_engine(
            url,
            connect_args=options if self.file else connection_options(url, TIMEOUT_SECONDS),
            pool_pre_ping=not self.file,
            pool_size=4,
            max_overflow=4,
            hide_parameters=True,
        )
        if self.file:
            event.listen(self.engine, "connect", _use_write_ahead_log)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Everything read in one of these is from one moment."""
        with self._transaction(
            "BEGIN", "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        ) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        limits = ("statement_timeout", "idle_in_transaction_session_timeout")
        settings = "; ".join(f"SET LOCAL {limit} = '{TIMEOUT_SECONDS}s'" for limit in limits)
        with self._transaction("BEGIN IMMEDIATE", settings) as connection:
            yield connection

    def insert(self, table: Table) -> postgresql.Insert | sqlite.Insert:
        """An INSERT that takes ON CONFLICT clauses."""
        return sqlite.insert(table) if self.file else postgresql.insert(table)

    def upsert(self, table: Table) -> postgresql.Insert | sqlite.Insert:
        insert = self.insert(table)
        values = {c.name: insert.excluded[c.name] for c in table.columns if not c.primary_key}
        return insert.on_conflict_do_update(index_elements=table.primary_key.columns, set_=values)

    @contextmanager
    def _transaction(self, on_sqlite: str, on_postgresql: str) -> Iterator[Connection]:
        try:
            with self.engine.begin() as connection:
                connection.exec_driver_sql(on_sqlite if self.file else on_postgresql)
                yield connection
        except SQLAlchemyError as error:
            reason = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
            raise StateError(f"the state at {self.name} failed: {redact(reason)}") from None


def _use_write_ahead_log(driver: sqlite3.Connection, _record: object) -> None:
    """So that readers and the writer never wait for each other."""
    driver.execute("PRAGMA journal_mode = WAL")
