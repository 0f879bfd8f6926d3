"""Columns as they are written in a condition, so that SQL picks the rows that NumPy picked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from monitor.source.columns import NUMBERS, Expression, Kind
from monitor.source.dialects.base import Dialect
from monitor.source.dialects.sqlite import SQLite
from monitor.stats.rows import label_of

_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")
_NULLS_ONLY, _NUMBERS_ONLY, _TEXT_ONLY = set[bool](), {True}, {False}


@dataclass(frozen=True)
class Test:
    """A number in [low, high), or a category among `values`; with neither, any value."""

    low: float | None = None
    high: float | None = None
    values: Sequence[str] | None = None
    negated: bool = False
    """Whether `values` are the ones that fail."""
    nulls: bool = False
    """Whether NULL passes."""


@dataclass(frozen=True)
class Term:
    name: str
    is_number: bool
    value: Expression
    dialect: Dialect

    def sql(self, test: Test) -> str:
        return _spell(self.value.sql, test, [self._constant(v) for v in test.values or ()])

    def text(self, test: Test) -> str:
        return _spell(self.name, test, test.values or ())

    def _constant(self, label: str) -> str:
        if self.value.kind is Kind.BOOLEAN and label in ("true", "false"):
            return label.upper()
        is_number = self.value.kind in NUMBERS and _NUMBER.fullmatch(label)
        return label if is_number else self.dialect.literal(label)


def _spell(column: str, test: Test, values: Sequence[str]) -> str:
    bounds = (">=", test.low), ("<", test.high)
    parts = [f"{column} {sign} {label_of(bound)}" for sign, bound in bounds if bound is not None]
    if len(values) == 1:
        parts = [f"{column} {'<>' if test.negated else '='} {values[0]}"]
    elif values:
        parts = [f"{column} {'NOT IN' if test.negated else 'IN'} ({', '.join(values)})"]
    if not parts:
        return f"{column} IS NULL" if test.nulls else f"{column} IS NOT NULL"
    return f"({' AND '.join(parts)} OR {column} IS NULL)" if test.nulls else " AND ".join(parts)


def needs_extremes(dialect: Dialect, column: Expression) -> bool:
    """Whether its type leaves open what it holds: text in SQLite, or NaN anywhere."""
    return isinstance(dialect, SQLite) or column.kind in (Kind.FLOAT, Kind.DECIMAL)


def term_of(
    dialect: Dialect, name: str, column: Expression, extremes: Sequence[Any], is_number: bool | None
) -> Term:
    """`extremes` are its least and greatest value. `is_number` None leaves it to the type."""
    if not re.search("--|#", column.sql):  # the line break after an expression ends a comment
        column = Expression(column.sql.replace("\n)", ")"), column.kind)
    column = _refined(column, extremes)
    if column.kind is Kind.BOOLEAN:
        is_number = False
    elif is_number is None:
        is_number = column.kind in NUMBERS | {Kind.INTERVAL, Kind.DYNAMIC}
    value = _as_number(dialect, column, extremes) if is_number else _as_category(dialect, column)
    return Term(name, is_number, value, dialect)


def _refined(column: Expression, extremes: Sequence[Any]) -> Expression:
    """SQLite sorts by type, so the two ends show what is there. A mixture stays DYNAMIC."""
    held = {isinstance(value, int | float | Decimal) for value in extremes if value is not None}
    if column.kind is Kind.BOOLEAN and held not in (_NULLS_ONLY, _NUMBERS_ONLY):
        return Expression(SQLite().as_label(column), Kind.TEXT)
    if column.kind is Kind.DYNAMIC and len(held) < 2:
        return Expression(column.sql, Kind.TEXT if held == _TEXT_ONLY else Kind.FLOAT)
    return column


def _as_number(dialect: Dialect, column: Expression, extremes: Sequence[Any]) -> Expression:
    if any(value != value for value in extremes):  # PostgreSQL's NaN is above every number
        return Expression(f"NULLIF({column.sql}, 'NaN')", Kind.FLOAT)
    if column.kind in NUMBERS - {Kind.FLOAT32}:
        return column
    return Expression(f"({dialect.as_number(column)})", Kind.FLOAT)


def _as_category(dialect: Dialect, column: Expression) -> Expression:
    if column.kind in (Kind.TEXT, Kind.BOOLEAN, Kind.INTEGER, Kind.FLOAT, Kind.DECIMAL):
        return column
    return Expression(f"({dialect.as_text(column)})", Kind.TEXT)
