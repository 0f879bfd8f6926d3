"""The bookstore's database. Rows are only ever added to it."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy.exc import SQLAlchemyError

from monitor import instants
from monitor.config.values import describe_url
from monitor.demo.models import Versions
from monitor.demo.simulation import CATEGORIES, HISTORY_DAYS, orders_under_way
from monitor.errors import ConfigError, SourceError
from monitor.redaction import reason_of
from monitor.source.dialects.postgresql import connection_options
from monitor.stats.table import Array, Table

log = logging.getLogger(__name__)

_TICK_SECONDS = 2
_TIMEOUT_SECONDS = 30

_schema = sa.MetaData()
_predictions = sa.Table(
    "predictions",
    _schema,
    sa.Column("order_id", sa.Integer, primary_key=True),
    sa.Column("model_version", sa.Text, primary_key=True),
    sa.Column("predicted_at", sa.DateTime, index=True),
    sa.Column("predicted_days", sa.Double),
    sa.Column("distance_km", sa.Double),
    sa.Column("item_count", sa.Integer),
    sa.Column("queue_hours", sa.Double),
    sa.Column("has_backorder", sa.Boolean),
    sa.Column("is_signed", sa.Boolean),
    *(sa.Column(name, sa.Text) for name in (*CATEGORIES, "status")),
)
_deliveries = sa.Table(
    "deliveries",
    _schema,
    sa.Column("order_id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("delivered_at", sa.DateTime, index=True),
    sa.Column("delivery_days", sa.Double),
)
# One row. The table also marks the database as the demo's own.
_clock = sa.Table(
    "bookstore_demo",
    _schema,
    sa.Column("first_run", sa.BigInteger),
    sa.Column("written_until", sa.BigInteger),
)


class Shop:
    def __init__(self, url: sa.URL, versions: Versions) -> None:
        self._name, self._versions = describe_url(url), versions
        self._is_sqlite = url.drivername == "sqlite"
        options = {} if self._is_sqlite else connection_options(url, _TIMEOUT_SECONDS)
        self._engine = sa.create_engine(url, connect_args=options, pool_pre_ping=True)

    def close(self) -> None:
        self._engine.dispose()

    def open(self) -> None:
        """Creates the tables, unless an earlier run has."""
        with self._transaction() as connection:
            if sa.inspect(connection).has_table(_clock.name):
                return
            if name := next(_table_names(connection), None):
                raise ConfigError(
                    f"{self._name} already holds {name}; give the demo an empty database"
                )
            _schema.create_all(connection)
            now = instants.now()
            start = now - HISTORY_DAYS * instants.DAY
            connection.execute(_clock.insert().values(first_run=now, written_until=start))

    def catch_up(self) -> None:
        """Logs the orders and deliveries that have come since the last call, by any process."""
        with self._transaction() as connection:
            first_run, written = connection.execute(_clock.select().with_for_update()).one()
            now = max(instants.now(), written)
            orders = orders_under_way(written - first_run, now - first_run)
            placed, delivered = orders["placed"] + first_run, orders["delivered"] + first_run
            orders = orders.having(predicted_at=_times(placed), delivered_at=_times(delivered))
            self._quote(connection, orders.take((written < placed) & (placed <= now)))
            arrived = (written < delivered) & (delivered <= now) & (orders["status"] == "shipped")
            _insert(connection, _deliveries, orders.take(arrived))
            connection.execute(_clock.update().values(written_until=now))

    @contextmanager
    def trading(self) -> Iterator[None]:
        """Orders and deliveries go on arriving until the block ends."""
        closing = threading.Event()
        threading.Thread(target=self._trade, args=[closing], daemon=True).start()
        try:
            yield
        finally:
            closing.set()

    def _trade(self, closing: threading.Event) -> None:
        while not closing.wait(_TICK_SECONDS):
            try:
                self.catch_up()
            except SourceError as error:
                log.warning("%s", error)

    def _quote(self, connection: sa.Connection, orders: Table) -> None:
        if orders.size:
            for version, days in self._versions.predict(orders).items():
                quotes = orders.having(model_version=np.full(len(days), version))
                _insert(connection, _predictions, quotes.having(predicted_days=days))

    @contextmanager
    def _transaction(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                if self._is_sqlite:  # the shop and the monitor must not wait for each other
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
        except SQLAlchemyError as error:
            raise SourceError(
                f"the shop cannot write to {self._name}: {reason_of(error)}"
            ) from None


def _table_names(connection: sa.Connection) -> Iterator[str]:
    inspector = sa.inspect(connection)
    for schema in inspector.get_schema_names():
        if schema != "information_schema":
            yield from inspector.get_table_names(schema) + inspector.get_view_names(schema)


def _times(microseconds: Array) -> Array:
    return microseconds.astype("datetime64[us]")


def _insert(connection: sa.Connection, table: sa.Table, rows: Table) -> None:
    names = table.columns.keys()
    values: Iterator[Any] = zip(*(rows[name].tolist() for name in names), strict=True)
    if rows.size:
        connection.execute(table.insert(), [dict(zip(names, row, strict=True)) for row in values])
