"""Connections to a PostgreSQL state that give up on a server that does not answer."""

import threading
from contextlib import suppress
from typing import Any

import psycopg
from sqlalchemy import URL, Engine, create_engine, event

from monitor.deadlines import deadline
from monitor.source.dialects.postgresql import connection_options, cut_connection

# The server's own timeout is given a head start, as it leaves the connection usable.
_GRACE_SECONDS = 1


class _ImpatientConnection(psycopg.Connection[Any]):
    """Every exchange with the server passes through `wait`, pings and commits included."""

    timeout: float

    def wait(self, *args: Any, **options: Any) -> Any:
        expired = threading.Event()

        def cut() -> None:
            expired.set()
            with suppress(OSError, psycopg.Error):
                cut_connection(self)

        try:
            with deadline(self.timeout + _GRACE_SECONDS, cut):
                return super().wait(*args, **options)
        except psycopg.Error:
            if expired.is_set():
                raise psycopg.OperationalError(f"no answer within {self.timeout:g}s") from None
            raise


def create_impatient_engine(url: URL, timeout: float, **pool: Any) -> Engine:
    options = connection_options(url, timeout)
    engine = create_engine(url, connect_args=options, pool_pre_ping=True, **pool)

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: object, _record: object, args: Any, keywords: Any) -> Any:
        connection = _ImpatientConnection.connect(*args, **keywords)
        connection.timeout = timeout
        return connection

    return engine
