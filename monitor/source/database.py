"""Read-only transactions on the user's database, with a deadline on every query."""

import copy
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import URL, event
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from monitor.config.values import describe_url
from monitor.deadlines import deadline
from monitor.errors import ConfigError, QueryError, SourceError
from monitor.redaction import reason_of
from monitor.source.columns import Field, Kind
from monitor.source.dialects import dialect_for
from monitor.source.dialects.base import Driver
from monitor.stats.table import Array

# The server's own timeout is given a head start, as it leaves the connection usable.
_GRACE_SECONDS = 0.5


@dataclass
class Usage:
    """What one model has asked of its source."""

    queries: int = 0
    rows: int = 0
    seconds: float = 0.0


@contextmanager
def usable(url: URL) -> Iterator[None]:
    """Around the making of an engine, which is when a URL's options are first read."""
    try:
        yield
    except (ArgumentError, ValueError) as error:
        problem = f"the URL of {describe_url(url)} does not work: {reason_of(error)}"
        raise ConfigError(problem) from None


class Database:
    """One source and its connections, shared by the models that read it."""

    def __init__(self, url: URL, timeout: float = 60, connections: int = 4) -> None:
        self.url, self.name = url, describe_url(url)
        self.timeout = timeout
        self.dialect = dialect_for(url)
        with usable(url):
            self.engine = self.dialect.create_engine(
                url, timeout, pool_size=connections, max_overflow=0, pool_timeout=10 * timeout
            )
        self.driver_error = self.dialect.driver_errors(self.engine)
        self.bulk_readers = ThreadPoolExecutor(self.dialect.parallel_reads, "read")
        """Shared, so that many first reads at once take no more memory than one."""
        self._spare_reader = ThreadPoolExecutor(1, "read-apart")
        self._closed = threading.Event()
        self._sessions: set[Session] = set()
        self._connecting = threading.local()
        event.listen(self.engine, "connect", self._limit_greeting, insert=True)

    @property
    def closed(self) -> bool:
        return self._closed.is_set()

    def apart(self) -> "Database":
        """The same connections, for a model that hangs and must not hold up others' first reads."""
        twin = copy.copy(self)
        twin.bulk_readers = self._spare_reader
        return twin

    @contextmanager
    def transaction(self, usage: Usage | None = None, bulk: bool = False) -> Iterator["Session"]:
        session = self._begin(usage or Usage(), bulk)
        try:
            yield session
        finally:
            self._end(session)

    def vacate(self) -> ExitStack:
        """Close a connection for another process's sake. Its place is kept until the block ends."""
        vacancy = ExitStack()
        session = vacancy.enter_context(self.transaction())
        session.aborted = True
        session.pooled._connection_record.close()  # SQLAlchemy's public ways free the place too
        return vacancy

    def close(self) -> None:
        """Stop the queries that are running, and refuse new ones."""
        self._closed.set()
        for session in list(self._sessions):
            session.abort()
        self.bulk_readers.shutdown(wait=False)
        self._spare_reader.shutdown(wait=False)
        self.engine.dispose()

    def cut(self, driver: Driver) -> None:
        with suppress(OSError, *self.driver_error):
            self.dialect.abort(driver)

    def _connect(self) -> Any:
        if self.closed:
            raise SourceError("the monitor is stopping")
        failures: tuple[type[Exception], ...] = (SQLAlchemyError, *self.driver_error)
        try:
            with ExitStack() as self._connecting.deadlines:
                return self.engine.raw_connection()
        except failures as error:
            raise SourceError(f"cannot connect to {self.name}: {reason_of(error)}") from None
        finally:
            del self._connecting.deadlines

    def _limit_greeting(self, driver: Driver, _record: object) -> None:
        """SQLAlchemy queries a new connection, which hangs at a pooler whose server is down."""
        if deadlines := getattr(self._connecting, "deadlines", None):
            deadlines.enter_context(deadline(self.timeout, lambda: self.cut(driver)))

    def _begin(self, usage: Usage, bulk: bool) -> "Session":
        """Starting the transaction is the test of a pooled connection, as it has a deadline."""
        while True:
            session = Session(self, self._connect(), usage)
            reused = session.pooled.info.get("used", False)
            session.pooled.info["used"] = True
            self._sessions.add(session)
            try:
                with session.deadline():
                    self.dialect.begin(session.driver, self.timeout, bulk)
            except SourceError:
                hung, session.aborted = session.aborted, True
                self._end(session)
                if hung or self.closed or not reused:
                    raise
            else:
                return session

    def _end(self, session: "Session") -> None:
        try:
            with session.deadline():
                self.dialect.end(session.driver)
        except SourceError:
            session.aborted = True
        self._sessions.discard(session)
        if session.aborted:
            session.pooled.invalidate()
        session.pooled.close()


class Session:
    """One read-only transaction."""

    def __init__(self, database: Database, pooled: Any, usage: Usage) -> None:
        self.database, self.pooled, self.usage = database, pooled, usage
        self.dialect = database.dialect
        self.driver: Driver = pooled.driver_connection
        self.aborted = False

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        with self._query():
            return [tuple(row) for row in self.dialect.execute(self.driver, sql).fetchall()]

    def hourly_rows(self, sql: str) -> list[tuple[Any, ...]]:
        with self._query():
            return self.dialect.grouped_by_hour(self.driver, sql)

    def columns(self, fields: Sequence[Field], origin: str) -> list[Array]:
        with self._query():
            columns = self.dialect.fetch(self.driver, fields, origin)
        self.usage.rows += len(columns[0])
        return columns

    def describe(self, select: str) -> dict[str, Kind]:
        with self._query():
            return self.dialect.describe(self.driver, select)

    def abort(self) -> None:
        self.aborted = True
        self.database.cut(self.driver)

    @contextmanager
    def deadline(self) -> Iterator[None]:
        database = self.database
        if database.closed:
            raise SourceError("the monitor is stopping")
        try:
            with deadline(database.timeout + _GRACE_SECONDS, self.abort):
                yield
        except database.driver_error as error:
            if database.closed:
                raise SourceError("the monitor is stopping") from None
            if self.aborted:
                raise SourceError(
                    f"{database.name} did not answer within query_timeout ({database.timeout:g}s)"
                ) from None
            if self.dialect.is_sql_mistake(error):
                raise QueryError(reason_of(error)) from None
            raise SourceError(f"reading {database.name} failed: {reason_of(error)}") from None

    @contextmanager
    def _query(self) -> Iterator[None]:
        started = time.perf_counter()
        try:
            with self.deadline():
                yield
        finally:
            self.usage.queries += 1
            self.usage.seconds += time.perf_counter() - started
