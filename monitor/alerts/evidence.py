"""The statistics behind the alerts.

`Sums` is an array whose last axis holds the SUMS of some errors, and whose last axis but one
sorts those errors into bins of rising size.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from monitor.stats import moments
from monitor.stats.table import Array, Table
from monitor.summaries.head import HOURS_PER_DAY
from monitor.summaries.octaves import SUMS

Sums = Array

_PERSISTENCE = 2
"""Days for which a common cause, such as weather, is taken to last."""
_CHANCE = 2.5
"""Standard errors by which days must differ more than their rows explain."""
_ROWS_A_DAY = 5


@dataclass(frozen=True)
class Estimate:
    """Means with their variances, which are NaN where there is too little to go by."""

    mean: Array
    variance: Array
    count: Array
    """Of the rows, before any was left out."""
    evidence: Array

    def __getitem__(self, rows: int) -> "Estimate":
        return Estimate(self.mean[rows], self.variance[rows], self.count[rows], self.evidence[rows])

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(
            self.mean - other.mean,
            self.variance + other.variance,
            self.count,
            np.minimum(self.evidence, other.evidence),
        )

    def margin(self, confidence: float, common_variance: Array | float = 0.0) -> Array:
        """Half the width of a two-sided interval."""
        quantile = stdtrit(self.evidence - 1, (1 + confidence) / 2)
        return np.asarray(quantile * np.sqrt(self.variance + common_variance))


def gather(table: Table, groups: Array, count: int, bins: Array) -> Sums:
    """The table's rows added up by group. `bins` lists every `bin` that it has, in order."""
    sums = np.zeros((count, len(bins), len(SUMS)))
    columns = np.stack([table[name] for name in SUMS], axis=-1)
    np.add.at(sums, (groups, np.searchsorted(bins, table["bin"])), columns)
    return sums


def estimate(sums: Sums, of: str, trim: float) -> Estimate:
    """Of the bias (`of="error"`) or the MAE (`"absolute"`), less the largest `trim` of errors."""
    counts = sums[..., 0]
    count = counts.sum(axis=-1)
    room = np.floor(count * (1 - trim))[..., None] - (np.cumsum(counts, axis=-1) - counts)
    kept = np.clip(room / np.maximum(counts, 1), 0, 1)[..., None]
    totals = np.where(kept > 0, kept * sums, 0).sum(axis=-2)
    cells = Table({name: totals[..., at] for at, name in enumerate(SUMS)})
    ids = np.nan_to_num(np.rint(count * count / sums[..., -1].sum(axis=-1)))
    return Estimate(cells[of] / cells["n"], moments.standard_error(cells, of) ** 2, count, ids)


def common_variance(days: Estimate, hours: int) -> float:
    """What causes that are common to a day's rows add to the variance of a mean over `hours`.

    It is the spread between consecutive `days` that neither chance nor the weekday explains.
    """
    known = np.flatnonzero((days.evidence >= _ROWS_A_DAY) & np.isfinite(days.variance))
    has_weeks = len(known) >= 14 and hours % (7 * HOURS_PER_DAY) == 0
    _, weekdays = np.unique(known % 7 * has_weeks, return_inverse=True)
    if (freedom := len(known) - weekdays.max(initial=0) - 1) < 3:
        return 0.0
    means = days.mean[known]
    residuals = means - (np.bincount(weekdays, means) / np.bincount(weekdays))[weekdays]
    chance = days.variance[known].mean() * (1 + _CHANCE * np.sqrt(2 / freedom))
    excess = max(float(residuals @ residuals / freedom - chance), 0.0)
    return excess * min(_PERSISTENCE * HOURS_PER_DAY / hours, 1)


def rolling(hourly: Array, span: int) -> Array:
    """The sum of each run of `span` hours."""
    runs = np.lib.stride_tricks.sliding_window_view(hourly, span, axis=0)
    return np.asarray(runs.sum(axis=-1))


def bad_day(hourly: Array) -> float:
    """The peak that nine days in ten stay under; NaN counts as 0."""
    peaks = np.maximum.reduceat(np.nan_to_num(hourly), np.arange(0, len(hourly), HOURS_PER_DAY))
    return float(np.sort(peaks)[int(0.9 * (len(peaks) - 1))])


def beyond(value: float, accepted: float) -> float:
    """How far a value is outside the stretch from 0 to the accepted level."""
    return max(value - max(accepted, 0), min(accepted, 0) - value, 0)
