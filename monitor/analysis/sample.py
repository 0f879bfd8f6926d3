"""The predictions that an analysis works on: those that are scored, and those still awaited."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.analysis.columns import Column, category_column, number_column
from monitor.config.model import Model
from monitor.instants import Period
from monitor.source.sampling import Drawn
from monitor.source.terms import Term
from monitor.stats.cases import usable
from monitor.stats.rows import Labels, Rows
from monitor.stats.table import MISSING, Array, Table
from monitor.stats.training import Baselines
from monitor.summaries.assess import Assessment, assess
from monitor.summaries.layout import OUTLIER, SHADOW
from monitor.summaries.vocabulary import Vocabulary

MIN_IDS = 30
"""Fewer than this prove nothing."""
_LARGEST_ERROR = 1e100
"""So that squares and their sums stay finite."""
_SETTLED_SHARE = 0.99


@dataclass(frozen=True)
class Sample:
    """Every prediction made in (start, at] is there, as are older ones answered since."""

    model: Model
    start: int
    at: int
    share: float
    table: Table
    """`case`, `asked`, `predicted`, `kind`, `deadline` and whether it is `scored`; if so, when
    the actual `arrived`, the `error` and its id's `repeats`."""
    version: Labels
    segments: Sequence[Labels]
    columns: Sequence[Column]

    @cached_property
    def served(self) -> Array:
        """Whether each prediction counts in the pooled figures."""
        return np.asarray(self.table["kind"] & SHADOW == 0)

    @cached_property
    def ordinary(self) -> Array:
        return np.asarray(self.table["scored"] & (self.table["kind"] & (OUTLIER | SHADOW) == 0))

    @cached_property
    def settled_until(self) -> int:
        """Predictions made up to this instant have nearly all of their ordinary actuals."""
        table = self.table
        delays = (table["arrived"] - table["asked"])[self.ordinary]
        if not len(delays):
            return self.at
        until = self.at - max(int(np.quantile(delays, _SETTLED_SHARE)), 0)
        later = table["scored"][table["asked"] > until]
        return self.at if later.sum() >= _SETTLED_SHARE * len(later) else until


def sample_of(drawn: Drawn, model: Model, baselines: Baselines, period: Period) -> Sample:
    rows = drawn.rows
    table = _predictions(assess(rows, model, baselines, Vocabulary()))
    # A database returns rows in any order, and the same rows must give the same result.
    table = table.take(np.lexsort((rows.predictions["digest"][table["row"]], table["asked"])))
    row = table["row"]
    return Sample(
        model,
        *period,
        share=drawn.share,
        table=table.without("row"),
        version=_taken(rows.version, row),
        segments=[_taken(segment, row) for segment in rows.segments],
        columns=[_column(term, rows, row) for term in drawn.terms],
    )


def _predictions(assessed: Assessment) -> Table:
    predictions, cases, scored = assessed.rows.predictions, assessed.cases, assessed.scored
    size, case = predictions.size, cases.of_prediction
    table = Table(
        row=np.arange(size),
        case=case,
        asked=predictions["time"],
        predicted=predictions["value"],
        kind=_scattered(assessed.kinds.copy(), scored["row"], scored["kind"]),
        deadline=_scattered(
            np.full(len(cases.first), MISSING), assessed.ids["case"], assessed.ids["deadline"]
        )[case],
        scored=_scattered(np.zeros(size, bool), scored["row"], True),
        arrived=_scattered(np.full(size, MISSING), scored["row"], scored["arrived"]),
        error=_scattered(np.full(size, np.nan), scored["row"], assessed.cells["error"]).clip(
            -_LARGEST_ERROR, _LARGEST_ERROR
        ),
        repeats=_scattered(np.ones(size, np.int64), scored["row"], assessed.cells["repeats"]),
    )
    awaited = usable(predictions["value"]) & ((cases.latest < 0) & ~cases.cancelled)[case]
    return table.take(cases.counted[(table["scored"] | awaited)[cases.counted]])


def _scattered(background: Array, at: Array, values: Array | bool) -> Array:
    background[at] = values
    return background


def _taken(labels: Labels, row: Array) -> Labels:
    return Labels(labels.codes[row], labels.values)


def _column(term: Term, rows: Rows, row: Array) -> Column:
    if term.is_number:
        return number_column(term, rows.numbers[term.name][row])
    return category_column(term, _taken(rows.categories[term.name], row))
