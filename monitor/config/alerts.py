"""How each alert is tuned."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from monitor.config.values import Delay, Duration, Section, Span, WebUrl
from monitor.instants import HOUR

Severity = Literal["page", "ticket"]
Positive = Annotated[float, Field(gt=0)]
Factor = Annotated[float, Field(gt=1)]
Rows = Annotated[int, Field(ge=2)]


class Alert(Section):
    """`false` in place of the section switches the alert off."""

    enabled: bool = True
    severity: Severity = "page"

    @model_validator(mode="before")
    @classmethod
    def _switch(cls, value: Any) -> Any:
        return {"enabled": value} if isinstance(value, bool | str) else value


class Ticket(Alert):
    severity: Severity = "ticket"


class ErrorHigh(Alert):
    rise: Positive | None = 0.05
    """The rise in MAE that matters, as a share; null leaves only the limits."""
    sudden: Factor = 2
    """How many times the usual MAE makes a gross break, in a day or less."""
    min_rows: Rows = 30
    mae_above: Positive | None = None
    rmse_above: Positive | None = None
    r2_below: Annotated[float, Field(lt=1)] | None = None
    within_tolerance_below: Annotated[float, Field(gt=0, le=1)] | None = None
    subset: Literal["all", "without_outliers"] = "without_outliers"
    """The rows that the four limits apply to."""


class Biased(Alert):
    size: Positive = 0.5
    """The bias that matters, as a multiple of the model's MAE."""
    min_rows: Rows = 30


class BiasedSegment(Ticket):
    size: Positive = 0.25
    """The difference from the other rows' bias that matters, as a multiple of the model's MAE."""
    min_rows: Rows = 30
    ignore: list[str] = []
    """Segments that are never alerted on."""


class OutOfRange(Ticket):
    share: Annotated[float, Field(gt=0, lt=1)] = 0.05
    """The share of requests that matters."""
    min_rows: Rows = 20
    """Of requests outside the range."""


class Surge(Alert):
    factor: Factor = 2
    """How many times the usual number, and that of a bad day, is a surge."""
    min_rows: Rows = 10


class Stopped(Alert):
    after: Duration | None = None
    """A fixed limit on silence, in place of the feed's own rhythm."""


class Failing(Alert):
    after: Delay | None = None
    """How long cycles must fail, and then succeed again; by default two intervals."""


class Alerts(Section):
    window: Duration = Span.parse("7d")
    """Of the statistical alerts. Whole weeks cancel a weekly rhythm."""
    runbook_url: WebUrl | None = None
    """Your own runbooks, with an anchor for each alert; by default those that the daemon serves."""

    ModelErrorHigh: ErrorHigh = ErrorHigh()
    ModelBiased: Biased = Biased()
    SegmentBiased: BiasedSegment = BiasedSegment()
    OutOfTrainingRange: OutOfRange = OutOfRange()
    OutlierFound: Ticket = Ticket()
    ActualOverdue: Ticket = Ticket()
    OutlierSurge: Surge = Surge()
    PredictionsStopped: Stopped = Stopped()
    ActualsStopped: Stopped = Stopped()
    MonitorFailing: Failing = Failing()

    @field_validator("window")
    @classmethod
    def _whole_hours(cls, window: Span) -> Span:
        if window % HOUR:
            raise ValueError("use a whole number of hours")
        return window

    def check(self, has_tolerance: bool, segments: list[str]) -> None:
        """Against the rest of the model's settings."""
        if self.ModelErrorHigh.within_tolerance_below and not has_tolerance:
            raise ValueError("alerts.ModelErrorHigh.within_tolerance_below needs tolerance")
        if strays := [name for name in self.SegmentBiased.ignore if name not in segments]:
            raise ValueError(f"alerts.SegmentBiased.ignore names {strays[0]}, which is no segment")

    def of(self, name: str) -> Alert:
        alert: Alert = getattr(self, name)
        return alert


ALERT_NAMES = tuple(name for name, value in Alerts() if isinstance(value, Alert))
