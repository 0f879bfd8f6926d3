"""Proposes the outlier limit and the overdue deadline from how the model has done so far."""

import math

import numpy as np

from monitor.instants import DAY, HOUR
from monitor.stats.cases import resolve, usable
from monitor.stats.rows import Rows
from monitor.stats.table import Table

MIN_ROWS = 100
TOLERATED_UNANSWERED = 0.01
_STEPS = (1, 1.5, 2, 3, 4, 5, 6, 8, 10)


def outlier_limit(outcomes: Table) -> float | None:
    """Far enough out that ordinary errors never reach it."""
    both = outcomes.take(usable(outcomes["predicted"]) & usable(outcomes["actual"]))
    if both.size < MIN_ROWS:
        return None
    most, nearly_all = np.percentile(np.abs(both["predicted"] - both["actual"]), [90, 99])
    return _rounded_up(limit) if (limit := max(8 * most, 2 * nearly_all)) > 0 else None


def deadline(outcomes: Table) -> str | None:
    """Twice as long as 99% of actuals take."""
    if outcomes.size < MIN_ROWS or (wait := 2 * np.percentile(outcomes["delay"], 99)) <= 0:
        return None
    if wait <= 20 * HOUR:
        return f"{math.ceil(_rounded_up(wait / HOUR))}h"
    return f"{math.ceil(_rounded_up(wait / DAY))}d" if wait <= 1000 * DAY else None


def unanswered_share(rows: Rows, since: int, until: int) -> float | None:
    """Of the uncancelled ids first predicted in (since, until]; None if they are too few."""
    cases = resolve(rows)
    ids = np.flatnonzero((cases.first >= 0) & ~cases.cancelled)
    first = rows.predictions.take(cases.first[ids])
    old = ids[(first["time"] > since) & (first["time"] <= until) & ~first["shadow"]]
    return float((cases.latest[old] < 0).mean()) if len(old) >= MIN_ROWS else None


def _rounded_up(value: float) -> float:
    power = math.floor(math.log10(value))
    return next(limit for step in _STEPS if (limit := float(f"{step}e{power}")) >= value)
