"""Training rows in the source: a table, a query, or a period of the prediction log."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from monitor import instants
from monitor.config.model import Model, Relation
from monitor.instants import Period
from monitor.source.clocks import Clock
from monitor.source.columns import NUMBERS, Expression, Field, Kind
from monitor.source.database import Session
from monitor.source.decoding import DEFAULT_VERSION, Wanted
from monitor.source.reader import Reader
from monitor.source.scope import Scope
from monitor.source.selection import Selection
from monitor.stats.cases import resolve
from monitor.stats.rows import NULL_LABEL, Rows, label_of
from monitor.stats.table import Array
from monitor.stats.training import MAX_CATEGORIES


class SourceRows:
    def __init__(
        self, session: Session, model: Model, scope: Scope, origin: str, condition: str = "1 = 1"
    ) -> None:
        self.origin = origin
        self._session, self._dialect, self._model = session, session.dialect, model
        self._scope, self._rows = scope, f"{scope.origin} WHERE {condition}"

    def count(self) -> int:
        return int(self._session.rows(f"SELECT count(*) FROM {self._rows}")[0][0])

    def has(self, name: str) -> bool:
        """An expression counts as present if it is a feature, and fails when it is tried."""
        is_expression = name in self._model.features and not re.fullmatch(r"[\w ]+", name)
        return is_expression or _is_among(name, self._scope.kinds)

    def numbers(self, name: str) -> Array:
        [numbers] = self._session.columns([self._number(name)], self._rows)
        return numbers.astype(np.float32) if self._column(name).kind is Kind.FLOAT32 else numbers

    def labels(self, name: str) -> Counter[str | None]:
        return self._count_labels(self._column(name), "1 = 1")

    def strays(self, name: str) -> Counter[str | None]:
        column = self._column(name)
        if column.kind in NUMBERS | {Kind.INTERVAL}:
            return Counter()
        text = self._dialect.as_text(column)
        is_code = f"{text} LIKE '0%' AND substr({text}, 2, 1) BETWEEN '0' AND '9'"
        return self._count_labels(column, f"({self._number(name).sql}) IS NULL OR {is_code}")

    def pairs(self, predicted: str, actual: str) -> tuple[Array, Array]:
        fields = [self._number(predicted), self._number(actual)]
        predictions, actuals = self._session.columns(fields, self._rows)
        return predictions, actuals

    def _column(self, name: str) -> Expression:
        return self._scope.resolve(name, self.origin)

    def _number(self, name: str) -> Field:
        column = self._column(name)
        number = self._dialect.as_number(column)
        if column.kind is Kind.BOOLEAN:  # a category, as it is in a file
            number = f"CASE WHEN 1 = 0 THEN {number} END"
        elif column.kind is Kind.INTERVAL and name not in self._model.features:
            number += f" / {(self._model.unit_length or instants.SECOND) / instants.SECOND!r}"
        return Field(number, float)

    def _count_labels(self, column: Expression, condition: str) -> Counter[str | None]:
        label = self._dialect.bytewise(self._dialect.as_label(column))
        counts: Counter[str | None] = Counter()
        for value, count in self._session.rows(
            f"SELECT {label}, count(*) FROM {self._rows} AND ({condition})"
            f" GROUP BY 1 LIMIT {MAX_CATEGORIES + 2}"
        ):
            counts[label_of(value)] += count
        return counts


def relation_rows(
    session: Session, model: Model, relation: Relation, needed: Collection[str]
) -> SourceRows:
    """The model's named expressions stand in for the `needed` columns that the relation lacks."""
    scope = Scope(session, relation, "baseline")
    named = {
        name: sql
        for name, sql in model.predictions.columns.items()
        if _is_among(name, needed) and not _is_among(name, scope.kinds)
    }
    scope = Scope(session, relation, "baseline", named) if named else scope
    return SourceRows(
        session, model, scope, f"table {relation.table}" if relation.table else "the query"
    )


class LoggedRows(SourceRows):
    """The predictions of a period: those of one version, or all but the shadows."""

    def __init__(
        self, session: Session, name: str, model: Model, period: Period, version: str
    ) -> None:
        self._reader = Reader(session, name, model, Wanted())
        self._period, self._version = period, version
        dialect, columns, key = session.dialect, model.predictions, f"models.{name}.predictions"
        scope = Scope(session, columns, key, columns.columns)
        condition = Clock(dialect, scope.resolve(columns.time, key), model.timezone).within(*period)
        origin = "the log from {} to {}".format(*(instants.rfc3339(end + 1) for end in period))
        if version:
            logged = dialect.literal(DEFAULT_VERSION)
            if columns.version:
                logged = dialect.bytewise(dialect.as_text(scope.resolve(columns.version, key)))
            is_ours = "IS NULL" if version == NULL_LABEL else f"= {dialect.literal(version)}"
            condition += f" AND {logged} {is_ours}"
            origin = f"version {version} in {origin}"
        elif columns.shadow:
            condition += f" AND {scope.condition(columns.shadow, f'{key}.shadow')} = 0"
        super().__init__(session, model, scope, origin, condition)

    def has(self, name: str) -> bool:
        return name in (self._model.predictions.value, *self._model.features)

    def pairs(self, predicted: str, actual: str) -> tuple[Array, Array]:
        """Matched as a cycle matches them, with the actuals that have arrived by now."""
        periods, now = [self._period], instants.now()
        cuts = self._reader.cuts(self._session, periods, weight=2)
        batches = [
            self._scored(self._reader.read(self._session, batch))
            for batch in Selection(periods, now).batches(cuts)
        ]
        predictions, actuals = map(np.concatenate, zip(*batches, strict=True))
        return predictions, actuals

    def _scored(self, rows: Rows) -> tuple[Array, Array]:
        cases, (start, end), time = resolve(rows), self._period, rows.predictions["time"]
        ours = ~rows.predictions["shadow"]
        if self._version:
            ours = rows.version.lookup(lambda version: version == self._version, bool)
        row = cases.scored[(ours & (time > start) & (time <= end))[cases.scored]]
        answer = cases.latest[cases.of_prediction[row]]
        return rows.predictions["value"][row], rows.actuals["value"][answer]


def _is_among(name: str, names: Collection[str]) -> bool:
    return name.lower() in map(str.lower, names)
