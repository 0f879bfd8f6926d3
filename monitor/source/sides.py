"""Predictions and actuals as two subqueries of one shape, however the user stores them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from monitor.config.model import Dimension, Model
from monitor.errors import ConfigError
from monitor.instants import SECOND
from monitor.source.clocks import READABLE, Clock
from monitor.source.columns import NUMBERS, TIMES, Expression, Kind
from monitor.source.database import Session
from monitor.source.dialects.base import Dialect
from monitor.source.scope import Scope
from monitor.stats.rows import NULL_VALUE

CANCELLED_BIT, SHADOW_BIT, FIRST_SEGMENT_BIT = range(3)
_LONGEST_DELAY = 10**17


@dataclass(frozen=True)
class Side:
    """All SQL here refers to the columns of `origin`."""

    origin: str
    ids: Sequence[Expression]
    clock: Clock
    value: str
    """A double: NULL if it is not a number, NULL_VALUE if it is NULL."""
    digest: str

    @property
    def id(self) -> str:
        return ", ".join(column.sql for column in self.ids)

    @property
    def lacks_id(self) -> str:
        # The comparison can use an index, and the length rules out MySQL's padding.
        empty = " OR ({0} = '' AND length({0}) = 0)"
        return " OR ".join(
            ("{0} IS NULL" + empty * (column.kind is Kind.TEXT)).format(column.sql)
            for column in self.ids
        )


@dataclass(frozen=True)
class Attributes:
    """The further columns of the predictions' side."""

    version: Expression | None
    activity: Clock | None
    conditions: Expression | None
    """One bit for each condition."""
    dimensions: dict[str, Expression]
    features: dict[str, Expression]


@dataclass
class _Projection:
    """Gives the user's expressions short names, so that each is evaluated in its own table."""

    scope: Scope
    selected: dict[str, Expression] = field(default_factory=dict)

    def add(self, value: Expression) -> Expression:
        return self.selected.setdefault(value.sql, Expression(f"c{len(self.selected)}", value.kind))

    def column(self, text: str, key: str) -> Expression:
        return self.add(self.scope.resolve(text, key))

    def time(self, text: str, key: str) -> Expression:
        if (time := self.column(text, key)).kind not in READABLE:
            raise ConfigError(f"{key}: {text} is not a timestamp, date, epoch number or text")
        return time

    def dimension(self, dimension: Dimension, key: str) -> Expression:
        return (self.time if dimension.part else self.column)(dimension.column, key)

    @property
    def select(self) -> str:
        columns = ", ".join(f"{sql} AS {alias.sql}" for sql, alias in self.selected.items())
        return f"SELECT {columns} FROM {self.scope.origin}"


def build_sides(
    session: Session, name: str, model: Model, features: Sequence[str]
) -> tuple[Side, Side, Attributes]:
    """Of the model's features, only those in `features` are selected and checksummed."""
    dialect, key = session.dialect, f"models.{name}"
    scope = Scope(session, model.predictions, f"{key}.predictions", model.predictions.columns)
    other = scope if model.one_table else Scope(session, model.actuals, f"{key}.actuals")
    asked, answered = _Projection(scope), _Projection(other)
    asked_ids, answered_ids = _matching_ids(session, model, asked, answered, key)

    value = asked.column(model.predictions.value, f"{key}.predictions.value")
    attributes = _attributes(dialect, model, asked, features, key)
    time = asked.time(model.predictions.time, f"{key}.predictions.time")
    number = _number(dialect, value, model, f"{key}.predictions.value")
    predictions = Side(
        origin=f"({asked.select}) AS p",
        ids=asked_ids,
        clock=Clock(dialect, time, model.timezone),
        value=f"CASE WHEN {value.sql} IS NULL THEN {float(NULL_VALUE)!r} ELSE {number} END",
        digest=dialect.digest(list(asked.selected.values())),
    )
    return (
        predictions,
        _actuals(dialect, model, answered, answered_ids, predictions, attributes.conditions, key),
        attributes,
    )


def _actuals(
    dialect: Dialect,
    model: Model,
    answered: _Projection,
    ids: Sequence[Expression],
    predictions: Side,
    conditions: Expression | None,
    key: str,
) -> Side:
    stored = answered.scope.resolve(model.actuals.value, f"{key}.actuals.value")
    number = _number(dialect, answered.add(stored), model, f"{key}.actuals.value")
    borrows_time = model.borrows_time
    if borrows_time:
        time = Expression("asked_at", predictions.clock.column.kind)
    else:
        time = answered.time(model.actuals.time or model.predictions.time, f"{key}.actuals.time")
    origin = f"({answered.select} WHERE {stored.sql} IS NOT NULL) AS a"
    if borrows_time:
        origin = _with_first_prediction(origin, ids, predictions, conditions, time)
    delay = ""
    if model.actuals.arrival == "elapsed" and (unit := model.unit_length):
        elapsed = dialect.as_integer(f"{number} * {unit}.0e0")
        delay = f"CASE WHEN abs({number}) < {_LONGEST_DELAY // unit} THEN {elapsed} ELSE 0 END"
    hashed = [*answered.selected.values(), *[time] * borrows_time]
    return Side(
        origin, ids, Clock(dialect, time, model.timezone, delay), number, dialect.digest(hashed)
    )


def _with_first_prediction(
    actuals: str,
    ids: Sequence[Expression],
    predictions: Side,
    conditions: Expression | None,
    time: Expression,
) -> str:
    """Adds the time of each id's first prediction; a shadow one only if it has no other."""
    asked, columns = predictions.clock.column.sql, ", ".join(id.sql for id in predictions.ids)
    first = f"min({asked})"
    if conditions:
        is_live = f"{conditions.sql} % {2 << SHADOW_BIT} < {1 << SHADOW_BIT}"
        first = f"coalesce(min(CASE WHEN {is_live} THEN {asked} END), {first})"
    firsts = f"SELECT {columns}, {first} AS {time.sql} FROM {predictions.origin} GROUP BY {columns}"
    pairs = zip(ids, predictions.ids, strict=True)
    same_id = " AND ".join(f"a.{ours.sql} = f.{theirs.sql}" for ours, theirs in pairs)
    return f"(SELECT a.*, f.{time.sql} FROM {actuals} LEFT JOIN ({firsts}) AS f ON {same_id}) AS a"


def _attributes(
    dialect: Dialect, model: Model, asked: _Projection, features: Sequence[str], key: str
) -> Attributes:
    columns, version, activity = model.predictions, None, None
    if columns.version:
        version = asked.column(columns.version, f"{key}.predictions.version")
    if columns.last_activity:
        time = asked.time(columns.last_activity, f"{key}.predictions.last_activity")
        activity = Clock(dialect, time, model.timezone)
    tests = {
        "predictions.cancelled": columns.cancelled,
        "predictions.shadow": columns.shadow,
    } | {f"segments.where.{name}": test for name, test in model.segments.where.items()}
    bits = [
        f"{asked.scope.condition(test, f'{key}.{path}')} * {1 << bit}"
        for bit, (path, test) in enumerate(tests.items())
        if test
    ]
    conditions = Expression(f"({' + '.join([dialect.as_integer('0'), *bits])})", Kind.INTEGER)
    resolved = {name: asked.scope.resolve(name, f"{key}.features") for name in model.features}
    return Attributes(
        version=version,
        activity=activity,
        conditions=asked.add(conditions) if bits else None,
        dimensions={
            dimension.column: asked.dimension(dimension, f"{key}.segments.by")
            for crossing in model.segments.by
            for dimension in crossing
        },
        features={name: asked.add(resolved[name]) for name in features},
    )


def _number(dialect: Dialect, value: Expression, model: Model, key: str) -> str:
    if value.kind in TIMES or value.kind is Kind.UUID:
        raise ConfigError(f"{key}: this is not a number; name the column that holds the value")
    if value.kind is not Kind.INTERVAL:
        return f"({dialect.as_number(value)})"
    if not model.unit_length:
        raise ConfigError(f"{key}: an interval needs a unit of time; set unit, for example to days")
    return f"({dialect.as_number(value)} / {model.unit_length / SECOND!r})"


def _matching_ids(
    session: Session, model: Model, asked: _Projection, answered: _Projection, key: str
) -> tuple[list[Expression], list[Expression]]:
    """Id columns that compare and sort alike on both sides, converted only where they differ."""
    dialect, scopes = session.dialect, (asked.scope, answered.scope)
    keys = (f"{key}.predictions.id", f"{key}.actuals.id")
    matched = []
    for texts in zip(model.predictions.id, model.actuals.id or model.predictions.id, strict=True):
        pair = [
            dialect.refine_id(session.rows, scope.origin, scope.resolve(text, path))
            for scope, text, path in zip(scopes, texts, keys, strict=True)
        ]
        kinds = {column.kind for column in pair}
        if not (kinds <= NUMBERS or (len(kinds) == 1 and Kind.OTHER not in kinds)):
            pair = [Expression(f"({dialect.as_text(column)})", Kind.TEXT) for column in pair]
        if pair[0].kind is Kind.TEXT:
            collations = {
                dialect.collation(session.rows, scope.origin, column.sql)
                for scope, column in zip(scopes, pair, strict=True)
            }
            if len(collations) > 1:
                pair = [Expression(dialect.bytewise(column.sql), Kind.TEXT) for column in pair]
        matched.append(pair)
    return [asked.add(pair[0]) for pair in matched], [answered.add(pair[1]) for pair in matched]
