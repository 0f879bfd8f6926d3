"""Which rows count. A case is one id with all of its predictions and actuals."""

from dataclasses import dataclass

import numpy as np

from monitor.config.model import Outliers, Overdue
from monitor.stats.rows import NULL_VALUE, Rows
from monitor.stats.table import MISSING, NEVER, Array, Groups, Table, group


@dataclass(frozen=True)
class Cases:
    """Row numbers refer to the tables of `Rows`, and -1 means that there is no such row."""

    of_prediction: Array
    """Each prediction row's case."""
    of_actual: Array
    first: Array
    """Each case's first prediction; a shadow one only if it has no other."""
    latest: Array
    """Each case's actual."""
    cancelled: Array
    activity: Array
    """Each case's last activity, or MISSING."""
    counted: Array
    """The prediction rows that have an id and are not repeats."""
    scored: Array
    """Those of them that have a finite value and a finite actual."""


def usable(values: Array) -> Array:
    finite: Array = np.isfinite(values) & (values != NULL_VALUE)
    return finite


def resolve(rows: Rows) -> Cases:
    """Rows without an id share one case, which has neither a first prediction nor an actual."""
    predictions, actuals = rows.predictions, rows.actuals
    keys = np.concatenate([predictions["key"], actuals["key"]])
    named = keys != MISSING
    ids = group(keys[named])
    case = np.full(len(keys), ids.count)
    case[named] = ids.codes
    asked = Groups(case[: predictions.size], ids.count + 1)
    answered = Groups(case[predictions.size :], ids.count + 1)

    value = predictions["value"]
    merit = (2 * ~np.isnan(value) - 3 * (value == NULL_VALUE), value, predictions["digest"])
    first = asked.best(~predictions["shadow"], -predictions["time"], *merit)
    latest = answered.best(actuals["time"], actuals["value"], actuals["digest"])
    first[-1] = latest[-1] = -1

    counted = np.flatnonzero(named[: predictions.size])
    if asked.sizes[:-1].max(initial=0) > 1:
        identity = (asked.codes, rows.version.codes, predictions["time"])
        repeats = group(*(column[counted] for column in identity))
        counted = counted[repeats.best(*(rank[counted] for rank in merit))]
    has_actual = np.append(usable(actuals["value"]), False)[latest]
    return Cases(
        of_prediction=asked.codes,
        of_actual=answered.codes,
        first=first,
        latest=latest,
        cancelled=asked.sum(predictions["cancelled"]) > 0,
        activity=asked.greatest(predictions["activity"]),
        counted=counted,
        scored=counted[usable(value)[counted] & has_actual[asked.codes[counted]]],
    )


def is_outlier(predicted: Array, actual: Array, rule: Outliers | None) -> Array:
    found = np.zeros(len(actual), bool)
    if rule and rule.actual_above is not None:
        found |= actual > rule.actual_above
    if rule and rule.actual_below is not None:
        found |= actual < rule.actual_below
    if rule and rule.error_above is not None:
        with np.errstate(over="ignore"):
            found |= np.abs(predicted - actual) > rule.error_above
    return found


def deadlines(first: Table, rule: Overdue | None, unit_length: int | None) -> Array:
    """From the `time`, `value` and `shadow` of each id's first prediction, and its `activity`."""
    deadline, asked = np.full(first.size, NEVER), first["time"]
    if rule and rule.after is not None:
        deadline = np.minimum(deadline, asked + int(rule.after))
    if rule and rule.idle is not None:
        moved = np.where(first["activity"] == MISSING, asked, first["activity"])
        deadline = np.minimum(deadline, moved + int(rule.idle))
    if rule and rule.past_prediction is not None and unit_length:
        promises, limit = usable(first["value"]), 2**61 / unit_length
        promised = np.where(promises, first["value"], 0).clip(-limit, limit) * unit_length
        due = asked + np.rint(promised).astype(np.int64) + int(rule.past_prediction)
        deadline = np.minimum(deadline, np.where(promises, due, NEVER))
    return np.where(first["shadow"], NEVER, deadline)
