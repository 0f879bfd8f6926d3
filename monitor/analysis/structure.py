"""What an analysis holds. None means unknown; instants are microseconds."""

from typing import Literal

from msgspec import Struct

from monitor.snapshot.structure import Figures, Phase

DriftLevel = Literal["large", "moderate", "none", "too_few"]
Verdict = Literal["better", "worse", "no_difference", "inconclusive"]
"""Of the candidate, against the incumbent."""


class Interval(Struct, frozen=True):
    value: float
    lower: float | None
    upper: float | None


class Finding(Struct, frozen=True):
    """A segment in which the model does worse than elsewhere."""

    name: str
    """A key for `segments.where`."""
    rule: str
    """For people."""
    condition: str
    """The same in the source's SQL."""
    reason: Literal["bias", "spread"]
    """Whether its errors lean one way, or are large both ways."""
    figures: Figures
    held_out: Figures
    """Of only the rows that the rule was not fitted on."""
    row_share: float
    error_share: float
    """Of the sum of the absolute errors."""
    since: int | None
    """If the segment has moved, the time of the first predictions that show it."""
    before: Figures | None
    """Of its predictions before `since`."""
    phase: Phase | None


class Explanation(Struct, frozen=True):
    """Of the outcomes that arrived in the window, without outliers and shadow versions."""

    window: str
    sample_share: float
    searched: bool
    """False where there are too few outcomes, so that no findings is not a clean bill."""
    columns: list[str]
    overall: Figures
    findings: list[Finding]
    notes: list[str]


class Bin(Struct, frozen=True):
    label: str
    baseline_share: float
    share: float


class FeatureDrift(Struct, frozen=True):
    version: str
    feature: str | None
    """None is the predicted value."""
    count: int
    level: DriftLevel
    psi: float
    jensen_shannon: float
    """The distance, from 0 to 1."""
    wasserstein: float | None
    """Of a number, in its own unit."""
    mean: float | None
    baseline_mean: float | None
    missing_ratio: float
    baseline_missing_ratio: float
    unseen_ratio: float | None
    """Of a category, the share of rows with a value that training never saw."""
    unseen: list[str]
    """The most frequent such values."""
    bins: list[Bin]


class Drift(Struct, frozen=True):
    """Of the predictions made in the window, against each version's baseline."""

    window: str
    features: list[FeatureDrift]
    """The greatest drift first."""
    notes: list[str]


class Gap(Struct, frozen=True):
    incumbent: float
    candidate: float
    difference: Interval
    """Candidate minus incumbent, with its 95% interval."""


class Contrast(Struct, frozen=True):
    """Two versions on one subset of the ids, or on one segment."""

    subset: str
    segment: str | None
    value: str | None
    incumbent_ids: int
    candidate_ids: int
    mae: Gap
    rmse: Gap
    bias: Gap
    verdict: Verdict


class Comparison(Struct, frozen=True):
    incumbent: str
    candidate: str
    paired: bool
    start: int
    end: int
    """With `start`, when the predictions compared were made."""
    sample_share: float
    margin: float | None
    """The smallest difference in MAE that matters, in the model's unit."""
    subset: str
    """The one that the verdict is on."""
    verdict: Verdict
    summary: str
    """The verdict as a sentence."""
    subsets: list[Contrast]
    segments: list[Contrast]
    """Where the candidate does worst first."""
    notes: list[str]


class Day(Struct, frozen=True):
    """What has become of the ids first predicted on one day in the model's time zone."""

    date: str
    ids: int
    answered: int
    cancelled: int
    waiting: int
    complete_ratio: float | None
    """The share of those not cancelled that have their actual."""


class Estimate(Struct, frozen=True):
    """The error that the predictions made in a window will turn out to have. Not a measurement."""

    window: str
    subset: str
    mae: Interval
    bias: Interval


class Cohort(Struct, frozen=True):
    """What is already known of the predictions made in a window, outliers included."""

    window: str
    predictions: int
    """In the sample, without those that are cancelled or cannot be scored."""
    complete_ratio: float
    mae_so_far: float | None
    """Of those that have an actual, which are the quick ones."""
    late_ratio: float | None
    """Of a duration, the share still waiting after the predicted time."""
    mae_at_least: float | None
    """What the MAE cannot end up below, if no more actuals than usual fail to arrive."""


class Outlook(Struct, frozen=True):
    days: list[Day]
    """The oldest first. These are exact; the rest is from the sample."""
    sample_share: float
    method: Literal["waiting", "inputs"] | None
    """What the estimates are drawn from, or None where there are none."""
    cohorts: list[Cohort]
    estimates: list[Estimate]
    notes: list[str]


class Analysis(Struct, frozen=True):
    model: str
    unit: str
    at: int
    explanation: Explanation
    drift: Drift
    comparisons: list[Comparison]
    outlook: Outlook


class Latest(Struct, frozen=True):
    """How the last scheduled analysis went, with the result of the last one that succeeded."""

    analysis: Analysis | None
    error: str | None
    attempted_at: int
    seconds: float
    stale_at: int
    """From this instant on, `analysis` should have been replaced."""
    fingerprint: str
    """Of the settings and baselines that it was attempted with."""

    def is_stale(self, now: int) -> bool:
        return now >= self.stale_at
