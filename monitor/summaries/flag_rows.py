"""The rows that summaries keep with their ids, for a person to look at."""

from collections.abc import Sequence

import numpy as np

from monitor.instants import Period, hour_of
from monitor.stats.rows import Labels
from monitor.stats.table import MISSING, Array, Table, concat
from monitor.stats.training import BELOW, NumericFeature, is_breach
from monitor.summaries.assess import Assessment, Placement
from monitor.summaries.layout import OUTLIER, VERSION
from monitor.summaries.periods import hour_column, within

_MAX_CATEGORY_BYTES = 200


def _flagged(assessed: Assessment, row: Array, time: Array) -> Table:
    predictions = assessed.rows.predictions
    return Table(
        hour=hour_column(time),
        id=assessed.rows.spell_ids(predictions["key"][row]),
        asked=predictions["time"][row],
        predicted=predictions["value"][row],
        version=assessed.dimensions[VERSION][row],
        shadow=predictions["shadow"][row],
    )


def outliers(assessed: Assessment, periods: Sequence[Period]) -> Table:
    scored = assessed.scored
    found = scored.take((scored["kind"] & OUTLIER != 0) & within(scored["arrived"], periods))
    flagged = _flagged(assessed, found["row"], found["arrived"])
    return flagged.having(arrived=found["arrived"], actual=found["actual"])


def breaches(assessed: Assessment, periods: Sequence[Period], features: int) -> Table:
    """One row for each request and feature that is outside the training range."""
    inside = within(assessed.rows.predictions["time"], periods)
    return concat(
        _breaches(assessed, placed, np.flatnonzero(is_breach(placed.bins) & inside[placed.rows]))
        for placed in assessed.placements
        if placed.feature < features
    )


def _breaches(assessed: Assessment, placed: Placement, at: Array) -> Table:
    row = placed.rows[at]
    number = bound = np.full(len(at), np.nan)
    category = np.zeros(len(at), "S1")
    if isinstance(placed.values, Labels):
        names = (placed.values.values[code] or "" for code in placed.values.codes[at].tolist())
        category = np.array([name.encode()[:_MAX_CATEGORY_BYTES] for name in names], "S")
    elif isinstance(placed.trained, NumericFeature):
        number = placed.values[at]
        bound = np.where(placed.bins[at] == BELOW, placed.trained.low, placed.trained.high)
    return _flagged(assessed, row, assessed.rows.predictions["time"][row]).having(
        feature=np.full(len(at), placed.feature, np.int16),
        number=number,
        bound=bound,
        category=category,
    )


def waiting(assessed: Assessment, periods: Sequence[Period], listed_until: int) -> Table:
    ids = assessed.ids
    unanswered = (ids["arrived"] == MISSING) & ~ids["cancelled"]
    found = ids.take(
        unanswered & within(ids["time"], periods) & (hour_of(ids["time"]) <= listed_until)
    )
    return _flagged(assessed, found["row"], found["time"]).having(deadline=found["deadline"])


def answered(assessed: Assessment, periods: Sequence[Period], listed_until: int) -> Table:
    """The ids whose actual arrived in the periods, which another hour may list as waiting."""
    ids = assessed.ids
    elsewhere = (hour_of(ids["time"]) <= listed_until) & ~within(ids["time"], periods)
    found = ids.take(within(ids["arrived"], periods) & elsewhere)
    keys = assessed.rows.predictions["key"][found["row"]]
    return Table(hour=hour_column(found["time"]), id=assessed.rows.spell_ids(keys))
