"""The settings of one monitored model."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from monitor.config.alerts import Alerts
from monitor.config.analysis import Analysis
from monitor.config.values import (
    DatabaseUrl,
    Delay,
    Duration,
    Name,
    Section,
    Span,
    Text,
    length_of_unit,
)


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _refuse_repeats(names: Iterable[object], what: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{what} {repeated[0]} is listed twice; remove one")


def _known_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("use an IANA name, such as UTC or Europe/Berlin") from None


Id = Annotated[
    list[Text],
    Field(min_length=1, max_length=8),
    BeforeValidator(_listed, json_schema_input_type=str | list[str]),
]


class Relation(Section):
    table: Text | None = None
    """A table or view, optionally as schema.table."""
    query: Text | None = None
    """A SELECT to read in place of a table."""

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if self.table and self.query:
            raise ValueError("give either table or query, not both")
        return self


class Predictions(Relation):
    id: Id
    """The column, or columns, that an actual is matched on."""
    time: Text
    """When the prediction was made."""
    value: Text
    """The predicted value."""
    version: Text | None = None
    """The model version; without it, every row is version "default"."""
    cancelled: Text | None = None
    """SQL condition: no actual is expected."""
    shadow: Text | None = None
    """SQL condition: scored as a version, but never pooled or alerted on."""
    last_activity: Text | None = None
    """The last sign of life, for overdue.idle."""
    columns: dict[Name, Text] = {}
    """Named SQL expressions, usable wherever a column is."""

    @model_validator(mode="after")
    def _has_origin(self) -> Self:
        if not (self.table or self.query):
            raise ValueError("add table or query")
        return self


class Actuals(Relation):
    """Without table or query, the actual is filled in on the prediction's own row."""

    id: Id | None = None
    """Defaults to predictions.id."""
    time: Text | None = None
    """When the actual arrived."""
    arrival: Literal["elapsed", "prediction"] | None = None
    """In place of time: the prediction's time plus the actual, or the prediction's time."""
    value: Text
    """The actual value; NULL means not yet."""

    @model_validator(mode="after")
    def _one_arrival(self) -> Self:
        if bool(self.time) == bool(self.arrival):
            raise ValueError(
                "give either time, or, where no arrival time is stored, arrival: elapsed"
                " (the target is a duration) or arrival: prediction"
            )
        return self


class Dimension(Section):
    """A column to segment by: as it is, in bins, or by a part of its time."""

    column: Text
    bins: Annotated[list[float], Field(min_length=1, max_length=100)] | None = None
    """Rising edges; each bin includes its lower edge."""
    part: Literal["hour", "weekday"] | None = None
    """Of a time column, in the model's time zone."""

    @model_validator(mode="after")
    def _one_transformation(self) -> Self:
        if self.bins and self.part:
            raise ValueError("give either bins or part, not both")
        if any(low >= high for low, high in pairwise(self.bins or [])):
            raise ValueError("list the bins in rising order")
        return self

    @property
    def name(self) -> str:
        return f"{self.column}:{self.part}" if self.part else self.column


def _dimensions(value: Any) -> Any:
    return [{"column": item} if isinstance(item, str) else item for item in _listed(value)]


Crossing = Annotated[
    list[Dimension],
    Field(min_length=1, max_length=4),
    BeforeValidator(_dimensions, json_schema_input_type=str | Dimension | list[str | Dimension]),
]


class Segments(Section):
    by: Annotated[list[Crossing], Field(max_length=50)] = []
    """Columns, or lists of columns to cross."""
    where: Annotated[dict[Name, Text], Field(max_length=50)] = {}
    """Named SQL conditions on the prediction's columns."""
    max_values: Annotated[int, Field(ge=1, le=2000)] = 200
    """Past this many values in a segment, the rarest are pooled as (other)."""

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        _refuse_repeats(self.names, "the segment")
        return self

    @property
    def names(self) -> list[str]:
        crossed = [",".join(dimension.name for dimension in crossing) for crossing in self.by]
        return [*crossed, *self.where]


class Rule(Section):
    @model_validator(mode="after")
    def _has_limit(self) -> Self:
        if all(limit is None for _, limit in self):
            raise ValueError(f"give at least one of {', '.join(type(self).model_fields)}")
        return self


class Outliers(Rule):
    """A scored prediction strictly past any of these limits is an outlier."""

    actual_above: float | None = None
    actual_below: float | None = None
    error_above: Annotated[float, Field(ge=0)] | None = None
    """A limit on the absolute error."""


class Overdue(Rule):
    """An id with no actual is overdue once it is past the earliest of these deadlines."""

    after: Duration | None = None
    """From its first prediction."""
    idle: Duration | None = None
    """From its last activity."""
    past_prediction: Delay | None = None
    """From the time that its first prediction promised."""

    @property
    def waits(self) -> list[Span]:
        return [wait for _, wait in self if wait is not None]


class Model(Section):
    source: DatabaseUrl | None = None
    """Defaults to the top-level source."""
    unit: Annotated[str, Field(max_length=50)] = ""
    """Of the predicted value, such as days."""
    timezone: Annotated[str, AfterValidator(_known_zone)] = "UTC"
    """Of times that are stored without a zone."""
    predictions: Predictions
    actuals: Actuals
    windows: Annotated[list[Duration], Field(min_length=1, max_length=10)] = [
        Span.parse(length) for length in ("1d", "7d", "30d")
    ]
    tolerance: Annotated[float, Field(ge=0)] | None = None
    """Report the share of absolute errors up to this size."""
    features: Annotated[list[Text], Field(max_length=500)] = []
    """Columns to compare with the training range."""
    categorical: list[Text] = []
    """Features whose numbers are codes, not quantities."""
    segments: Segments = Segments()
    outliers: Outliers | None = None
    overdue: Overdue | None = None
    history: Duration = Span.parse("90d")
    """How far back predictions are watched and flags kept."""
    max_flags: Annotated[int, Field(ge=1, le=5_000_000)] = 250_000
    """Past this many flags of a kind, only the newest are listed."""
    alerts: Alerts = Alerts()
    analysis: Analysis = Analysis()

    @property
    def unit_length(self) -> int | None:
        """Microseconds in one unit, when the target is a duration."""
        return length_of_unit(self.unit)

    @property
    def one_table(self) -> bool:
        origin = self.actuals.table, self.actuals.query
        return origin in ((None, None), (self.predictions.table, self.predictions.query))

    @property
    def borrows_time(self) -> bool:
        """Whether actuals have no time but that of a prediction in another table."""
        return not (self.actuals.time or self.one_table)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _refuse_repeats(map(str, self.windows), "the window")
        _refuse_repeats(self.features, "the feature")
        self.alerts.check(self.tolerance is not None, self.segments.names)
        if strays := [name for name in self.categorical if name not in self.features]:
            raise ValueError(f"categorical names {strays[0]}; add it to features")
        if self.actuals.id and len(self.actuals.id) != len(self.predictions.id):
            raise ValueError("give predictions.id and actuals.id the same number of columns")
        for span in [*self.windows, *(self.overdue.waits if self.overdue else [])]:
            if span > self.history:
                raise ValueError(
                    f"the window or deadline {span} is longer than history ({self.history});"
                    " raise history or shorten it"
                )
        promised = self.overdue and self.overdue.past_prediction is not None
        if (promised or self.actuals.arrival == "elapsed") and not self.unit_length:
            key = "overdue.past_prediction" if promised else "arrival: elapsed"
            raise ValueError(
                f"{key} needs a unit of time; set unit to seconds, minutes, hours, days or weeks"
            )
        return self
