"""Transactions on the state, in SQLite or PostgreSQL."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, Table, create_engine, event
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import SQLAlchemyError

from monitor.config.values import describe_url
from monitor.errors import StateError
from monitor.redaction import reason_of
from monitor.source.database import usable

TIMEOUT_SECONDS = 30
MAX_CONNECTIONS = 6
_POOL: dict[str, Any] = {"pool_size": MAX_CONNECTIONS, "max_overflow": 0, "hide_parameters": True}


class StateDatabase:
    def __init__(self, url: URL, timeout: float = TIMEOUT_SECONDS) -> None:
        self.name, self._timeout = describe_url(url), timeout
        self.file = Path(str(url.database)) if url.drivername == "sqlite" else None
        self._fence = threading.local()
        with usable(url):
            self.engine = self._create_engine(url)

    def reconnect(self, url: URL) -> None:
        """To the same database, with other credentials."""
        old, self.engine = self.engine, self._create_engine(url)
        old.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Everything read in one of these is from one moment."""
        isolation = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        with self._transaction("BEGIN", isolation) as connection:
            yield connection

    @contextmanager
    def writing(self, idle_seconds: float = TIMEOUT_SECONDS) -> Iterator[Connection]:
        """If this process freezes, the server frees its locks after `idle_seconds`."""
        limit = f"SET LOCAL idle_in_transaction_session_timeout = {round(idle_seconds * 1000)}"
        with self._transaction("BEGIN IMMEDIATE", limit) as connection:
            yield connection
            if check := getattr(self._fence, "check", None):
                check(connection)

    @contextmanager
    def fenced(self, check: Callable[[Connection], None]) -> Iterator[None]:
        """Each write of this thread must pass `check` just before it commits."""
        self._fence.check = check
        try:
            yield
        finally:
            del self._fence.check

    def insert(self, table: Table) -> postgresql.Insert | sqlite.Insert:
        """An INSERT that takes ON CONFLICT clauses."""
        return sqlite.insert(table) if self.file else postgresql.insert(table)

    def upsert(self, table: Table) -> postgresql.Insert | sqlite.Insert:
        insert = self.insert(table)
        values = {c.name: insert.excluded[c.name] for c in table.columns if not c.primary_key}
        return insert.on_conflict_do_update(index_elements=table.primary_key.columns, set_=values)

    @contextmanager
    def _transaction(self, on_sqlite: str, on_postgresql: str) -> Iterator[Connection]:
        on_postgresql += f"; SET LOCAL statement_timeout = {round(self._timeout * 1000)}"
        try:
            with self.engine.begin() as connection:
                connection.exec_driver_sql(on_sqlite if self.file else on_postgresql)
                yield connection
        except SQLAlchemyError as error:
            raise StateError(f"the state at {self.name} failed: {reason_of(error)}") from None

    def _create_engine(self, url: URL) -> Engine:
        if not self.file:
            from monitor.state.postgresql import create_impatient_engine

            return create_impatient_engine(url, self._timeout, **_POOL)
        options = {"timeout": self._timeout, "isolation_level": None}
        engine = create_engine(url, connect_args=options, **_POOL)
        event.listen(engine, "connect", self._use_write_ahead_log)
        return engine

    def _use_write_ahead_log(self, driver: sqlite3.Connection, _record: object) -> None:
        """So that readers and the writer never wait for each other."""
        driver.execute("PRAGMA journal_size_limit = 8000000")
        give_up_at = time.monotonic() + self._timeout
        while True:
            try:
                driver.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                # Of two processes that create the file at once, one is refused without waiting.
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > give_up_at:
                    raise
                time.sleep(0.05)
