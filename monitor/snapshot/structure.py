"""What a snapshot holds. None means unknown or undefined; a `version` of None is all, pooled."""

from typing import Literal

from msgspec import Struct

Phase = Literal["starting", "ending"]
"""Such a version's or segment's outcomes are its fastest, or its slowest."""
FlagKind = Literal["outlier", "overdue", "out_of_range"]
FLAG_KINDS: tuple[FlagKind, ...] = ("overdue", "outlier", "out_of_range")
PERCENTILES = (50, 90, 99)


class Figures(Struct, frozen=True):
    """error = predicted − actual, and bias is its mean."""

    count: int
    mae: float | None = None
    mse: float | None = None
    rmse: float | None = None
    r2: float | None = None
    bias: float | None = None
    bias_lower: float | None = None
    bias_upper: float | None = None
    within_tolerance_ratio: float | None = None
    underestimated_ratio: float | None = None


class Errors(Struct, frozen=True):
    version: str | None
    subset: str
    figures: Figures
    absolute_error: dict[int, float]
    """By percentile."""


class Segment(Struct, frozen=True):
    version: str | None
    subset: str
    segment: str
    value: str
    figures: Figures
    phase: Phase | None


class Counts(Struct, frozen=True):
    version: str | None
    predictions: int
    outliers: int | None
    range_checked: int
    """The predictions that had a baseline to be compared with."""
    out_of_range: int | None
    features_out_of_range: dict[str, int]
    phase: Phase | None = None


class Accounting(Struct, frozen=True):
    """What has become of the ids that were first predicted in a period."""

    scored: int
    pending: int
    overdue: int
    cancelled: int
    unknown: int
    skipped: int


class Window(Struct, frozen=True):
    name: str
    length: int
    errors: list[Errors]
    segments: list[Segment]
    counts: list[Counts]
    ids: Accounting
    actuals: int
    skipped_rows: dict[str, int]

    def figures(self, subset: str = "all", version: str | None = None) -> Figures:
        found = (e.figures for e in self.errors if (e.subset, e.version) == (subset, version))
        return next(found, Figures(0))


class Version(Struct, frozen=True):
    name: str
    has_baseline: bool


class Snapshot(Struct, frozen=True):
    model: str
    unit: str
    at: int
    windows: list[Window]
    versions: list[Version]
    """The most recently active first."""
    history: str
    ids: Accounting
    """Over all of the history."""
    flags: dict[FlagKind, int]
    """Over all of the history; a kind that nothing is configured to find is left out."""
    last_prediction: int | None
    last_actual: int | None
    verified_at: int
    """When the part of the history that has waited longest was last compared with the source."""
    notes: list[str]
    """What has been pooled, dropped or not checked."""
    problems: list[str]
    """Why the data cannot support the figures."""


class Status(Struct, frozen=True):
    """How a model's last cycle went, with the snapshot of the last one that succeeded."""

    model: str
    up: bool = False
    snapshot: Snapshot | None = None
    last_success: int | None = None
    cycle_seconds: float | None = None
    error: str | None = None


class Flag(Struct, frozen=True, omit_defaults=True):
    id: str
    kind: FlagKind
    time: int
    """When the actual arrived, the deadline passed, or the request was made."""
    version: str
    predicted_at: int
    detail: str
    predicted: float | None = None
    actual: float | None = None
    feature: str | None = None
    value: float | str | None = None
    bound: float | None = None
