"""How bad is it right now? The error that recent predictions will turn out to have."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri
from sklearn.ensemble import ExtraTreesRegressor

from monitor.analysis.sample import MIN_IDS, Sample
from monitor.analysis.structure import Cohort, Day, Estimate, Interval, Outlook
from monitor.analysis.waiting import Waiting
from monitor.config.values import Span
from monitor.snapshot.errors import MAIN_SUBSETS, SUBSETS
from monitor.stats.cases import is_outlier
from monitor.stats.table import Array, Groups
from monitor.summaries.layout import OUTLIER

MIN_OUTCOMES = 200
_Z = 1.96
_FITTED_ROWS = 30_000
# What an outcome adds to a subset's sums.
_COUNT, _ABSOLUTE, _ERROR, _SQUARED = _SUMS = range(4)
# How wrong a forecast tends to be, as shares of its distance from the usual and of its size.
_DOUBT_OF_SHIFT, _DOUBT_OF_SIZE = 0.25, 0.05


def outlook(sample: Sample, days: list[Day]) -> Outlook:
    model, table = sample.model, sample.table
    windows = [window for window in model.windows if window <= sample.at - sample.start]
    past = np.flatnonzero(sample.served & (table["arrived"] > sample.start))
    waiting = _waiting(sample, past) if len(past) >= MIN_IDS else None
    obstacle = _obstacle(sample, past, waiting)
    return Outlook(
        days=days,
        sample_share=sample.share,
        method=None if obstacle else "waiting" if waiting else "inputs",
        cohorts=[cohort for window in windows if (cohort := _cohort(sample, window, waiting))],
        estimates=[] if obstacle else list(_estimates(sample, windows, past, waiting)),
        notes=[obstacle] if obstacle else [] if waiting else [_blind_spot(sample)],
    )


def _waiting(sample: Sample, past: Array) -> Waiting | None:
    unit = sample.model.unit_length
    if not unit or sample.model.actuals.arrival == "prediction":
        return None
    waiting = Waiting(sample, past, unit)
    return waiting if waiting.tells_error() else None


def _obstacle(sample: Sample, past: Array, waiting: Waiting | None) -> str | None:
    if len(past) < MIN_OUTCOMES:
        return f"Only {len(past)} outcomes have arrived lately; an estimate needs {MIN_OUTCOMES}."
    age, settling = sample.at - sample.table["asked"][0], sample.at - sample.settled_until
    if waiting and age < 2 * settling:
        return "The log is too young for an estimate: its slow outcomes have had no time to arrive."
    return None


def _blind_spot(sample: Sample) -> str:
    why = "the target is not a duration"
    if sample.model.unit_length:
        why = "when an actual arrives does not tell its value"
    return f"The estimate sees a change only in the inputs or once outcomes arrive, as {why}."


def _made_in(sample: Sample, window: Span) -> Array:
    return np.flatnonzero(sample.served & (sample.table["asked"] > sample.at - window))


def _cohort(sample: Sample, window: Span, waiting: Waiting | None) -> Cohort | None:
    table, rows = sample.table, _made_in(sample, window)
    if not len(rows):
        return None
    scored = table["scored"][rows]
    known, awaited = np.abs(table["error"][rows[scored]]), rows[~scored]
    late, waited = None, 0.0
    if waiting:
        late = int(np.count_nonzero(waiting.least_errors(awaited))) / len(rows)
        coming = waiting.to_come(awaited, len(rows))
        # An overdue actual may never come, so its wait cannot be counted on.
        waited = waiting.least_errors(coming[table["deadline"][coming] >= sample.at]).sum()
    return Cohort(
        window=str(window),
        predictions=len(rows),
        complete_ratio=float(scored.mean()),
        mae_so_far=float(known.mean()) if len(known) else None,
        late_ratio=late,
        mae_at_least=float((known.sum() + waited) / len(rows)),
    )


def _estimates(
    sample: Sample, windows: Sequence[Span], past: Array, waiting: Waiting | None
) -> Iterator[Estimate]:
    table = sample.table
    sums = _sums(np.nan_to_num(table["error"]), table["kind"]) * table["scored"][:, None]
    subsets = MAIN_SUBSETS if sample.model.outliers else MAIN_SUBSETS[:1]
    awaited = np.flatnonzero(sample.served & ~table["scored"] & (table["asked"] > sample.start))
    if len(awaited):
        forecast = waiting.expected if waiting else _Inputs(sample, past).expected
        sums[awaited] = forecast(awaited, sums[past])
    for window in windows:
        rows = _made_in(sample, window)
        filled = _with_stoppage(sample, rows, sums, waiting) if waiting else sums
        for subset, ours in zip(subsets, np.hsplit(filled, len(MAIN_SUBSETS)), strict=False):
            if ours[rows, _COUNT].sum() >= 1:
                mae, bias = (_interval(sample, rows, ours, of) for of in (_ABSOLUTE, _ERROR))
                yield Estimate(str(window), subset, mae, bias)


def _sums(error: Array, kind: Array) -> Array:
    adds = np.column_stack([np.ones(len(error)), np.abs(error), error, error**2])
    return np.hstack([adds * SUBSETS[subset](kind)[:, None] for subset in MAIN_SUBSETS])


def _with_stoppage(sample: Sample, rows: Array, sums: Array, waiting: Waiting) -> Array:
    """Outcomes later than any before seem never to arrive. Unusually many count as they stand."""
    stuck = waiting.to_come(rows[sums[rows, _COUNT] < 0.5], len(rows))
    predicted, least = sample.table["predicted"][stuck], waiting.least_errors(stuck)
    kind = is_outlier(predicted, predicted + least, sample.model.outliers) * OUTLIER
    filled = sums.copy()
    filled[stuck] = _sums(-least, kind)
    return filled


@dataclass(frozen=True)
class _Inputs:
    """Forecasts awaited outcomes from their inputs and their time alone."""

    sample: Sample
    past: Array

    def expected(self, rows: Array, outcomes: Array) -> Array:
        step = len(self.past) // _FITTED_ROWS + 1
        # The squares are carried along at so small a scale that they do not choose the splits.
        scale = np.where(outcomes.std(axis=0) > 0, outcomes.std(axis=0), 1)
        scale[_SQUARED :: len(_SUMS)] *= 1000
        forest = ExtraTreesRegressor(30, min_samples_leaf=20, max_depth=14, random_state=0)
        forest.fit(self._inputs(self.past[::step]), outcomes[::step] / scale)
        return np.asarray(forest.predict(self._inputs(rows)) * scale)

    def _inputs(self, rows: Array) -> Array:
        times = self.sample.table["asked"][rows] - self.sample.at
        return np.column_stack([times, *(column.codes[rows] for column in self.sample.columns)])


def _interval(sample: Sample, rows: Array, sums: Array, of: int) -> Interval:
    """Allows for the luck of the awaited outcomes, for sampling, and for a wrong forecast."""
    ours, is_awaited = sums[rows], ~sample.table["scored"][rows]
    count, awaited = ours[:, _COUNT].sum(), ours[is_awaited]
    value = ours[:, of].sum() / count
    deviations = ours[:, of] - value * ours[:, _COUNT]
    squares = ours[:, _SQUARED] - 2 * value * ours[:, of] + value**2 * ours[:, _COUNT]
    luck = (squares - deviations**2)[is_awaited].sum()
    sampling = (1 - sample.share) * (deviations**2).sum()
    repeats = sample.table["repeats"][sample.table["scored"]].mean()
    misjudged = _misjudged(sample, sums, awaited, of) * awaited[:, _COUNT].sum()
    reach = _Z * float(np.sqrt(max(luck + sampling, 0) * repeats + misjudged**2) / count)
    lower = max(value - reach, 0) if of == _ABSOLUTE else value - reach
    return Interval(float(value), float(lower), float(value + reach))


def _misjudged(sample: Sample, sums: Array, awaited: Array, of: int) -> float:
    """How far off the forecast of the awaited outcomes' mean may be, as a standard error."""
    if not (count := awaited[:, _COUNT].sum()):
        return 0.0
    table = sample.table
    rows = np.flatnonzero(sample.served & table["scored"] & (table["asked"] > sample.start))
    rows = rows[table["asked"][rows] <= sample.settled_until]
    # How much the mean of as many consecutive predictions has varied from one run to the next.
    runs = Groups(np.arange(len(rows)) // max(round(count), MIN_IDS), len(rows))
    sizes = runs.sum(sums[rows, _COUNT])
    means = runs.sum(sums[rows, of])[sizes >= MIN_IDS / 2] / sizes[sizes >= MIN_IDS / 2]
    size = awaited[:, _ABSOLUTE].sum() / count
    if len(means) < 2:
        return float(size / 2)
    swing = np.median(np.abs(np.diff(means))) / (ndtri(0.75) * np.sqrt(2))
    shift = awaited[:, of].sum() / count - np.median(means)
    return float(np.linalg.norm([swing, _DOUBT_OF_SHIFT * shift, _DOUBT_OF_SIZE * size]))
