"""Turns what the configuration says about one table or query into SQL expressions."""

import re
from collections.abc import Mapping
from difflib import get_close_matches

from monitor.config.model import Relation
from monitor.errors import ConfigError, QueryError
from monitor.source.columns import Expression, Kind
from monitor.source.database import Session
from monitor.source.dialects.base import Dialect

_NAME_PART = re.compile(r'"((?:[^"]|"")+)"|`([^`]+)`|([^.]+)')


def name_parts(table: str) -> list[str]:
    """A table's name split at the dots that are outside quotes."""
    found = _NAME_PART.findall(table)
    return [quoted.replace('""', '"') or ticked or bare for quoted, ticked, bare in found] or [
        table
    ]


def origin_of(relation: Relation, dialect: Dialect) -> tuple[str, str]:
    """SQL to follow FROM, and the name by which conditions may refer to it."""
    if relation.query:
        # The line break ends a comment that the query may end with.
        return f"({relation.query.rstrip('; ')}\n) AS q", "q"
    parts = [dialect.quote(part) for part in name_parts(relation.table or "")]
    return ".".join(parts), parts[-1]


class Scope:
    """A table or query, in which names and expressions are looked up.

    `key` arguments are paths in the configuration, for error messages.
    """

    def __init__(
        self, session: Session, relation: Relation, key: str, named: Mapping[str, str] = {}
    ) -> None:
        self._session = session
        self.origin, alias = origin_of(relation, session.dialect)
        self.kinds = self._describe("*", f"{key}.{'query' if relation.query else 'table'}")
        if named:
            self._add_columns(named, alias, f"{key}.columns")

    def resolve(self, text: str, key: str) -> Expression:
        """A column's name, in any letter case that is unambiguous, or else a SQL expression."""
        alike = [name for name in self.kinds if name.lower() == text.lower()]
        if text in self.kinds or len(alike) == 1:
            name = text if text in self.kinds else alike[0]
            return Expression(self._session.dialect.quote(name), self.kinds[name])
        if re.fullmatch(r'[^\W\d]\w*|"[^"]*"', text) and text.strip('"') not in self.kinds:
            close = get_close_matches(text, self.kinds, n=1)
            advice = (
                f"did you mean {close[0]}?" if close else f"choose from {', '.join(self.kinds)}"
            )
            raise ConfigError(f"{key}: there is no column {text}; {advice}")
        return self._expression(f"({text}\n)", key)

    def condition(self, text: str, key: str) -> str:
        """SQL for 1 where the condition holds, and 0 where it is false or NULL."""
        dialect = self._session.dialect
        test = dialect.quote(text) if text in self.kinds else f"({text}\n)"
        if self.kinds.get(text) is Kind.BOOLEAN:
            test = dialect.is_true(test)
        return self._expression(f"CASE WHEN {test} THEN 1 ELSE 0 END", key).sql

    def _expression(self, sql: str, key: str) -> Expression:
        return Expression(sql, self._describe(f"{sql} AS value", key)["value"])

    def _add_columns(self, named: Mapping[str, str], alias: str, key: str) -> None:
        added = {name: self.resolve(text, f"{key}.{name}") for name, text in named.items()}
        if taken := [name for name in added if name.lower() in map(str.lower, self.kinds)]:
            raise ConfigError(f"{key}.{taken[0]}: a column already has this name; choose another")
        quote = self._session.dialect.quote
        selected = ", ".join(f"{value.sql} AS {quote(name)}" for name, value in added.items())
        self.origin = f"(SELECT *, {selected} FROM {self.origin}) AS {alias}"
        self.kinds |= {name: value.kind for name, value in added.items()}

    def _describe(self, selected: str, key: str) -> dict[str, Kind]:
        try:
            return self._session.describe(f"SELECT {selected} FROM {self.origin}")
        except QueryError as error:
            raise ConfigError(f"{key}: the database says: {error}") from None
