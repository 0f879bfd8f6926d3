"""Predictions beside their actuals, for a sample of ids."""

import numpy as np

from monitor.stats.cases import Cases
from monitor.stats.rows import Rows
from monitor.stats.table import Table


def outcomes_of(rows: Rows, cases: Cases) -> Table:
    """Each id's first prediction and its actual, the latest arrival first."""
    both = (cases.first >= 0) & (cases.latest >= 0)
    asked, answered = (
        rows.predictions.take(cases.first[both]),
        rows.actuals.take(cases.latest[both]),
    )
    outcomes = Table(
        key=asked["key"],
        asked=asked["time"],
        predicted=asked["value"],
        arrived=answered["time"],
        actual=answered["value"],
        delay=answered["time"] - asked["time"],
    )
    return outcomes.take(np.argsort(-outcomes["arrived"], kind="stable"))
