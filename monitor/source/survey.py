"""Looks into a table of which nothing is known yet."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from monitor.config.model import Relation
from monitor.errors import ConfigError
from monitor.source.catalog import Catalog
from monitor.source.columns import Expression, Kind
from monitor.source.database import Database
from monitor.source.scope import Scope

SAMPLE = 5_000
MAX_TABLES = 2_000
_MAX_COLUMNS = 600
_MAX_LENGTH = 100

Key = tuple[str, ...]


def column_names(database: Database) -> dict[str, list[str]]:
    """Of every table that can be read."""
    with database.transaction() as session:
        tables = Catalog(session).tables()
    if len(tables) > MAX_TABLES:
        raise ConfigError(
            f"{database.name} has more than {MAX_TABLES:,} tables to look through;"
            " name yours with --predictions and --actuals"
        )
    names = {}
    for table in tables:
        with suppress(ConfigError):
            names[table] = list(Survey(database, table, table).kinds)
    return names


class Survey:
    """Each query has its own transaction, so that none is open while a person thinks."""

    def __init__(self, database: Database, table: str, key: str) -> None:
        self._database, self._dialect = database, database.dialect
        with database.transaction() as session:
            self._scope = Scope(session, Relation(table=table), key)
        self.table, self.kinds = table, self._scope.kinds

    def sample(self) -> dict[str, Sequence[str | None]]:
        """Random rows, by column, as the start of each value's text."""
        origin, names = self._scope.origin, list(self.kinds)[:_MAX_COLUMNS]
        [(count,)] = self._rows(f"SELECT count(*) FROM {origin}")
        chosen = self._dialect.one_in(count // SAMPLE) if count >= 2 * SAMPLE else "1 = 1"
        cells = ", ".join(f"substr({self._text(name)}, 1, {_MAX_LENGTH})" for name in names)
        rows = self._rows(f"SELECT {cells} FROM {origin} WHERE {chosen}")
        return {name: [_decoded(row[at]) for row in rows] for at, name in enumerate(names)}

    def occurrences(self, columns: Sequence[str], keys: Collection[Key]) -> Counter[Key]:
        """How many rows hold each of these keys, which are spelt as in a sample."""
        texts = [self._text(name) for name in columns]
        tests = [
            f"{text} IN ({', '.join({self._dialect.literal(key[at]) for key in keys})})"
            for at, text in enumerate(texts)
        ]
        rows = self._rows(
            f"SELECT {', '.join(texts)}, count(*) FROM {self._scope.origin}"
            f" WHERE {' AND '.join(tests)}"
            f" GROUP BY {', '.join(str(at + 1) for at in range(len(texts)))}"
        )
        found = {tuple(_decoded(part) or "" for part in row[:-1]): row[-1] for row in rows}
        return Counter({key: found[key] for key in keys if key in found})

    def equals(self, column: str, values: Sequence[str], as_numbers: bool) -> str:
        """A condition, as a person would write it in the configuration."""
        constants = values if as_numbers else list(map(self._dialect.literal, values))
        if len(constants) == 1:
            return f"{self.name(column)} = {constants[0]}"
        return f"{self.name(column)} IN ({', '.join(constants)})"

    def name(self, column: str) -> str:
        """Quoted only where it has to be."""
        preparer = self._database.engine.dialect.identifier_preparer
        return column if preparer.quote(column) == column else self._dialect.quote(column)

    def _rows(self, sql: str) -> list[tuple[Any, ...]]:
        with self._database.transaction() as session:
            return session.rows(sql)

    def _text(self, name: str) -> str:
        column = Expression(self._dialect.quote(name), self.kinds[name])
        spell = self._dialect.as_label if column.kind is Kind.BOOLEAN else self._dialect.as_text
        return spell(column)


def _decoded(value: object) -> str | None:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return None if value is None else str(value)
