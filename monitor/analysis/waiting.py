"""Forecasts awaited outcomes from how long they have been awaited, when the target is a duration.

An outcome's lateness is its delay less the predicted time. Past outcomes, in order of lateness,
are what an awaited one can turn into: any that is later than it already is. Gradient boosting
learns, from the arrived and the awaited alike, how much faster or slower than usual a prediction
moves through that order (a piecewise exponential survival model).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from monitor.analysis.backlog import Backlog
from monitor.analysis.sample import MIN_IDS, Sample
from monitor.instants import DAY, WEEK
from monitor.stats.table import Array
from monitor.summaries.layout import OUTLIER

# As shares of the outcomes, in order of lateness: the stages that have a pace of their own, and
# the finer cells whose outcomes are taken to be alike.
_STAGES = np.array([0, 0.08, 0.22, 0.42, 0.62, 0.78, 0.89, 0.95, 0.98, 0.993])
_CELLS = np.concatenate([np.linspace(0, 0.96, 48, endpoint=False), np.linspace(0.96, 1, 41)])
_MIN_CORRELATION = 0.8
_FITTED_ROWS = 12_000
_CHUNK_ROWS = 5_000
_MIN_STRAGGLERS = 0.005
# In standard errors: a backlog that marks a routine when it recurs, and one that is no chance.
_ROUTINE_SURPRISE, _MAX_SURPRISE = 2, 4

Pace = Callable[[Array, Array], Array]
"""From rows and stages to the rate of arrival there, where 1 is usual."""


@dataclass(frozen=True)
class Waiting:
    sample: Sample
    past: Array
    """The rows of the outcomes to learn from."""
    unit: int

    @cached_property
    def lateness(self) -> Array:
        """Of each row, so far. Waiting ends at the newest actual: a lagging feed is no slowdown."""
        table = self.sample.table
        return self._lateness_at(np.where(table["scored"], table["arrived"], self._newest))

    @cached_property
    def _newest(self) -> int:
        return int(self.sample.table["arrived"].max())

    def _lateness_at(self, until: Array | int) -> Array:
        table = self.sample.table
        return np.asarray((until - table["asked"]) / self.unit - table["predicted"])

    @cached_property
    def routine_lag(self) -> float:
        """How far arrivals have always trailed at this time of the week, as before a batch.

        It is negative where they have always been ahead, as just after one.
        """
        span = self._newest - max(self.sample.start, self.sample.table["asked"][0])
        period = WEEK if span > 3 * WEEK else DAY
        earlier = self._newest - period * np.arange(1, min(span // period, 5))
        backlogs = [self._backlog(int(at), self.past) for at in earlier]
        surprises = [backlog.surprise for backlog in backlogs]
        recurs = len(surprises) > 1 and min(surprises) * max(surprises) > 0
        if not recurs or abs(np.median(surprises)) < _ROUTINE_SURPRISE:
            return 0.0
        return float(np.median([backlog.lag for backlog in backlogs]))

    def latest(self, length: int = 0) -> Array:
        """The outcomes of the last `length`, or of the time that outcomes take if it is longer."""
        sample, arrived = self.sample, self.sample.table["arrived"][self.past]
        length = max(length, sample.at - sample.settled_until)
        return np.asarray(self.past[arrived >= arrived.max() - length])

    @cached_property
    def is_held_up(self) -> bool:
        """Whether more are awaited than the routine and the latest outcomes account for."""
        return self._backlog(self._newest, self.latest(), self.routine_lag).surprise > _MAX_SURPRISE

    def _backlog(self, at: int, outcomes: Array, lag: float = 0) -> Backlog:
        sample, table = self.sample, self.sample.table
        made = sample.served & (table["asked"] > sample.start) & (table["asked"] <= at)
        awaited = np.count_nonzero(made & (~table["scored"] | (table["arrived"] > at)))
        usual = np.sort(self.lateness[outcomes])
        return Backlog(int(awaited), self._lateness_at(at)[made] - lag, usual, self._never)

    def tells_error(self) -> bool:
        """Whether actuals do arrive when the time that they measure has passed."""
        both = self.lateness[self.past], -self.sample.table["error"][self.past]
        clipped = [values.clip(*np.quantile(values, [0.05, 0.95])) for values in both]
        with np.errstate(all="ignore"):
            return bool(np.corrcoef(clipped)[0, 1] > _MIN_CORRELATION)

    def least_errors(self, rows: Array) -> Array:
        """Of awaited rows, allowing for the longest that an actual has taken to be reported."""
        reporting = (self.lateness + self.sample.table["error"])[self.past].max()
        return np.asarray(np.maximum(self.lateness[rows] - max(reporting, 0), 0))

    def expected(self, rows: Array, outcomes: Array) -> Array:
        """The expected value of each column of `outcomes`, which has a row for each of `past`."""
        order = np.argsort(self.lateness[self.past], kind="stable")
        cuts = np.unique(np.rint(_CELLS * len(order)).astype(int))
        means = np.add.reduceat(outcomes[order], cuts[:-1]) / np.diff(cuts)[:, None]
        chunks = np.array_split(rows, -(-len(rows) // _CHUNK_ROWS))
        with threadpool_limits(1):  # on fits this small, threads cost more than they gain
            pace, edges = self._fit(), self._progress(cuts)
            return np.vstack([self._chances(chunk, pace, edges) @ means for chunk in chunks])

    def to_come(self, awaited: Array, among: int) -> Array:
        """Less the latest, as many as may be never to arrive out of so many predictions."""
        usual = self._never * among
        kept = len(awaited) - int(np.ceil(usual + 3 * np.sqrt(usual)))
        return np.asarray(awaited[np.argsort(self.lateness[awaited])[: max(kept, 0)]])

    @cached_property
    def _never(self) -> float:
        """The share that never arrive. Of the older half, so a stoppage does not pass for usual."""
        table, longest = self.sample.table, np.quantile(self.lateness[self.past], 0.999)
        had_time = self._lateness_at(self._newest)
        old = self.sample.served & (table["asked"] > self.sample.start) & (had_time > longest)
        arrived = np.array_split(table["scored"][old], 2)[0]
        return float((~arrived).sum() / (len(arrived) + 1))

    @cached_property
    def _total(self) -> float:
        """The past outcomes, and in proportion those that never arrive."""
        return (len(self.past) + 1) / (1 - self._never)

    def _progress(self, ranks: Array) -> Array:
        """The cumulative hazard of a usual outcome that has outlasted so many of the past ones."""
        return np.asarray(-np.log1p(-ranks / self._total))

    @cached_property
    def _reached(self) -> Array:
        known, scored = np.sort(self.lateness[self.past]), self.sample.table["scored"]
        lateness = self.lateness - self.routine_lag * ~scored
        first, last = (np.searchsorted(known, lateness, side) for side in ("left", "right"))
        return self._progress(np.where(scored, (first + last) / 2, last))

    def _chances(self, rows: Array, pace: Pace, edges: Array) -> Array:
        """Of ending in each cell. What is missing from 1 is the chance of never arriving."""
        outlasting, reached = self._outlasting(rows, pace, edges), self._reached[rows]
        cell = np.minimum(np.searchsorted(edges, reached, "right") - 1, len(edges) - 2)
        entering, leaving = (outlasting[np.arange(len(rows)), at] for at in (cell, cell + 1))
        within = (reached - edges[cell]) / np.diff(edges)[cell]
        left = (entering * (leaving / entering) ** within)[:, None]
        return np.asarray(-np.diff(np.minimum(outlasting, left), axis=1) / left)

    def _outlasting(self, rows: Array, pace: Pace, edges: Array) -> Array:
        """The chance that each row had, when it was new, of still waiting at each edge."""
        stages = np.arange(len(_STAGES))
        paces = pace(np.repeat(rows, len(stages)), np.tile(stages, len(rows)))
        paces = paces.reshape(len(rows), -1)[:, _stage_at((edges[:-1] + edges[1:]) / 2)]
        modelled = np.exp(-np.cumsum(np.pad(np.diff(edges) * paces, ((0, 0), (1, 0))), axis=1))
        # A slowdown is not taken to make stragglers commoner: too few arrive in time to tell.
        usual = np.exp(-edges)
        is_tail = usual <= self._stragglers
        return np.where(is_tail, usual, np.maximum(modelled, usual[is_tail].max()))

    @cached_property
    def _stragglers(self) -> float:
        """The share of predictions that end as late outliers or never end, and a cell more."""
        table = self.sample.table.take(self.past)
        late = np.mean((table["kind"] & OUTLIER != 0) & (table["error"] < 0))
        others = _CELLS[-2] - max(late, _MIN_STRAGGLERS)
        return float(1 - others * table.size / self._total)

    def _fit(self) -> Pace:
        """What the inputs have always told, times what has changed of late."""
        sample, asked = self.sample, self.sample.table["asked"]
        rows = np.flatnonzero(sample.served & (asked > sample.start) & (self._reached > 0))
        lately = rows[asked[rows] > sample.at - 2 * (sample.at - sample.settled_until)]
        usual = self._boost(rows, lambda rows, stages: np.ones(len(rows)), timed=False)
        return self._boost(lately, usual, timed=True)

    def _boost(self, rows: Array, prior: Pace, timed: bool) -> Pace:
        rows, stages, exposure, arrived = self._spells(rows[:: len(rows) // _FITTED_ROWS + 1])
        if arrived.sum() < MIN_IDS:
            return prior
        exposure, columns = exposure * prior(rows, stages), self.sample.columns

        def inputs(rows: Array, stages: Array) -> Array:
            times = (self.sample.table["asked"][rows] - self.sample.at) * timed
            return np.column_stack([stages, times, *(column.codes[rows] for column in columns)])

        booster = _booster([False, False, *(not column.term.is_number for column in columns)])
        booster.fit(inputs(rows, stages), arrived / exposure, sample_weight=exposure)
        return lambda rows, stages: prior(rows, stages) * booster.predict(inputs(rows, stages))

    def _spells(self, rows: Array) -> tuple[Array, Array, Array, Array]:
        """For each row and stage that it entered: how far it got, and whether it arrived there."""
        reached, starts = self._reached[rows], -np.log1p(-_STAGES)
        exposure = np.minimum(reached[:, None], np.append(starts[1:], np.inf)) - starts
        at, stages = np.nonzero(exposure > 0)
        arrived = self.sample.table["scored"][rows[at]] & (stages == _stage_at(reached[at]))
        return rows[at], stages, exposure[at, stages], arrived


def _stage_at(progress: Array) -> Array:
    return np.asarray(np.searchsorted(-np.log1p(-_STAGES), progress) - 1)


def _booster(is_category: list[bool]) -> HistGradientBoostingRegressor:
    return HistGradientBoostingRegressor(
        loss="poisson",
        learning_rate=0.15,
        max_iter=60,
        max_leaf_nodes=8,
        min_samples_leaf=40,
        l2_regularization=10,
        categorical_features=is_category,
        early_stopping=False,
        random_state=0,
    )
