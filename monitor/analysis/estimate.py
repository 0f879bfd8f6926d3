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
_DOUBT_OF_LAG = 0.35
"""And as a share of the time by which batches hold the actuals back."""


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
        notes=[obstacle] if obstacle else list(_caveats(sample, waiting)),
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


def _caveats(sample: Sample, waiting: Waiting | None) -> Iterator[str]:
    if not waiting:
        why = "the target is not a duration"
        if sample.model.unit_length:
            why = "the time at which an actual arrives does not tell its value"
        yield f"The estimate sees a change only in the inputs or once outcomes arrive, as {why}."
    elif waiting.is_held_up:
        yield (
            "More actuals are awaited than usual. The estimate and the lower bound take them to be"
            " late, and are too high if they are only waiting to be recorded. The intervals allow"
            " for both."
        )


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
        mae_at_least=float((known.sum() + waited) / len(rows)) if len(known) or waited else None,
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
                yield Estimate(str(window), subset, *_figures(sample, window, ours, waiting))


def _figures(
    sample: Sample, window: Span, sums: Array, waiting: Waiting | None
) -> Iterator[Interval]:
    """The MAE and the bias."""
    rows, lag = _made_in(sample, window), waiting.routine_lag if waiting else 0
    is_scored = sample.table["scored"][rows]
    for of in (_ABSOLUTE, _ERROR):
        value, reach = _forecast(sample, rows, sums, of, lag)
        ends = [value - reach, value + reach]
        if waiting and waiting.is_held_up and not is_scored.all():
            ends += _if_like(sums[waiting.latest(window)], of, len(rows))
        least = -np.inf
        if of == _ABSOLUTE:  # the errors already known, unless they are only a sample
            least = sums[rows[is_scored], of].sum() / len(rows) if sample.share == 1 else 0
        yield Interval(value, float(max(min(ends), min(least, value))), float(max(ends)))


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
    """Forecasts awaited outcomes from their inputs, their age and the latest outcomes.

    The newest predictions have only their quick outcomes, so time is counted by arrival, and each
    past outcome is seen at a random moment of its wait, as the awaited ones are.
    """

    sample: Sample
    past: Array

    def expected(self, rows: Array, outcomes: Array) -> Array:
        table, step = self.sample.table, len(self.past) // _FITTED_ROWS + 1
        past, newest = self.past[::step], table["arrived"].max()
        delays = np.maximum(table["arrived"][past] - table["asked"][past], 1)
        ages = delays * np.random.default_rng(0).random(len(past))
        # The squares are carried along at so small a scale that they do not choose the splits.
        scale = np.where(outcomes.std(axis=0) > 0, outcomes.std(axis=0), 1)
        scale[_SQUARED :: len(_SUMS)] *= 1000
        forest = ExtraTreesRegressor(30, min_samples_leaf=20, max_depth=14, random_state=0)
        seen = self._inputs(past, table["arrived"][past] - newest, ages)
        forest.fit(seen, outcomes[::step] / scale, delays / delays.mean())
        awaited = self._inputs(rows, np.zeros(len(rows)), newest - table["asked"][rows])
        return np.asarray(forest.predict(awaited) * scale)

    def _inputs(self, rows: Array, *times: Array) -> Array:
        return np.column_stack([*times, *(column.codes[rows] for column in self.sample.columns)])


def _forecast(sample: Sample, rows: Array, sums: Array, of: int, lag: float) -> tuple[float, float]:
    """A mean, and its reach: for the awaited outcomes' luck, sampling, and a wrong forecast."""
    ours, is_awaited = sums[rows], ~sample.table["scored"][rows]
    count, awaited = ours[:, _COUNT].sum(), ours[is_awaited]
    value = ours[:, of].sum() / count
    deviations = ours[:, of] - value * ours[:, _COUNT]
    squares = ours[:, _SQUARED] - 2 * value * ours[:, of] + value**2 * ours[:, _COUNT]
    luck = (squares - deviations**2)[is_awaited].sum()
    sampling = (1 - sample.share) * (deviations**2).sum()
    repeats = sample.table["repeats"][sample.table["scored"]].mean()
    doubt = np.hypot(_misjudged(sample, sums, awaited, of), _DOUBT_OF_LAG * lag)
    misjudged = doubt * awaited[:, _COUNT].sum()
    spread = np.sqrt(max(luck + sampling, 0) * repeats + misjudged**2) / count
    return float(value), _Z * float(spread)


def _if_like(outcomes: Array, of: int, count: int) -> list[float]:
    """The ends between which the mean of so many would lie, were they like these outcomes."""
    if not (known := outcomes[:, _COUNT].sum()):
        return []
    mean, square = outcomes[:, [of, _SQUARED]].sum(axis=0) / known
    reach = _Z * np.sqrt(max(square - mean**2, 0) * (1 / known + 1 / count))
    return [mean - reach, mean + reach]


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
