"""What the source says about itself: its tables, their indexes, and what the account may do."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import Connection, Inspector, inspect
from sqlalchemy.exc import SAWarning, SQLAlchemyError

from monitor.config.model import Relation
from monitor.errors import SourceError
from monitor.redaction import reason_of
from monitor.source.database import Session
from monitor.source.scope import name_parts, origin_of

_MYSQL_WRITES = re.compile(r"GRANT .*\b(ALL PRIVILEGES|INSERT|UPDATE|DELETE|DROP)\b.* ON ")
_MYSQL_PREFIX = 64


class Catalog:
    """Tables are named as in the configuration: table, or schema.table."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.backend = session.database.engine.name
        # SQLAlchemy knows each database's catalog; this lends it the read-only transaction.
        self._inspector = inspect(Connection(session.database.engine, session.pooled))

    def tables(self) -> list[str]:
        """Views too. On PostgreSQL, those of every schema that the account may read."""
        with self._inspecting() as inspector:
            if self.backend != "postgresql":
                names = [*inspector.get_table_names(), *inspector.get_view_names()]
                return sorted({_joined(None, name) for name in names})
        return [_joined(*row) for row in self._session.rows(_POSTGRESQL_TABLES)]

    def indexes(self, table: str) -> list[Sequence[str | None]] | None:
        """The columns of each index on all of the rows; None for a view."""
        schema, name = _split(table)
        with self._inspecting() as inspector:
            if name.lower() in map(str.lower, inspector.get_view_names(schema)):
                return None
            options = {"include_auto_indexes": True} if self.backend == "sqlite" else {}
            whole = [
                index["column_names"]
                for index in inspector.get_indexes(name, schema, **options)
                if f"{self.backend}_where" not in index.get("dialect_options", {})
            ]
            return [inspector.get_pk_constraint(name, schema)["constrained_columns"], *whole]

    def index_statement(self, table: str, columns: Sequence[str]) -> str:
        quote, (schema, name) = self._session.dialect.quote, _split(table)
        keys, manner = [quote(column) for column in columns], ""
        if self.backend == "mysql":  # which indexes only the start of a TEXT column
            with self._inspecting() as inspector:
                types = {c["name"]: str(c["type"]) for c in inspector.get_columns(name, schema)}
            keys = [
                key + f"({_MYSQL_PREFIX})" * bool(re.match(r"\w*(TEXT|BLOB)", types[column]))
                for key, column in zip(keys, columns, strict=True)
            ]
        elif self.backend == "postgresql":  # without blocking writes, unless it is partitioned
            kind = (
                f"SELECT relkind::text FROM pg_class WHERE oid = {self._constant(table)}::regclass"
            )
            manner = "" if self._session.rows(kind) == [("p",)] else " CONCURRENTLY"
        title = re.sub(r"\W", "_", f"{name[:28]}_{'_'.join(columns)[:28]}_idx", flags=re.ASCII)
        return f"CREATE INDEX{manner} {quote(title)} ON {self._sql(table)} ({', '.join(keys)});"

    def may_write(self, table: str) -> bool:
        """As far as the database tells."""
        if self.backend == "postgresql":
            rights = "'INSERT, UPDATE, DELETE, TRUNCATE'"
            query = f"SELECT has_table_privilege({self._constant(table)}, {rights})"
            return bool(self._session.rows(query)[0][0])
        if self.backend == "mysql":
            return any(_MYSQL_WRITES.match(row[0]) for row in self._session.rows("SHOW GRANTS"))
        return False

    def reads_block_writers(self) -> bool:
        return self.backend == "sqlite" and self._session.rows("PRAGMA journal_mode") != [("wal",)]

    def _sql(self, table: str) -> str:
        return origin_of(Relation(table=table), self._session.dialect)[0]

    def _constant(self, table: str) -> str:
        return self._session.dialect.literal(self._sql(table))

    @contextmanager
    def _inspecting(self) -> Iterator[Inspector]:
        with self._session.deadline(), warnings.catch_warnings():
            warnings.simplefilter("ignore", SAWarning)  # about types and indexes that it skips
            try:
                yield self._inspector
            except SQLAlchemyError as error:
                raise SourceError(f"cannot read the catalog: {reason_of(error)}") from None


_POSTGRESQL_TABLES = """
    SELECT CASE WHEN NOT pg_table_is_visible(c.oid) THEN n.nspname::text END, c.relname::text
    FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND c.relispopulated AND NOT c.relispartition
      AND n.nspname !~ '^(pg_|information_schema$)'
      AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
    ORDER BY 1 NULLS FIRST, 2
"""


def _joined(schema: str | None, name: str) -> str:
    return ".".join(
        '"' + part.replace('"', '""') + '"' if re.search(r'[."`]|^\s|\s$', part) else part
        for part in filter(None, (schema, name))
    )


def _split(table: str) -> tuple[str | None, str]:
    *schema, name = name_parts(table)
    return ".".join(schema) or None, name
