"""Which hours' summaries depend on the rows of which other hours.

A link holds the sum of the hashes of the rows that `hour` took from `source`. When an hour's rows
change, reading it yields the links that should lead from it; an hour whose stored link differs
is out of date. A deleted row shows as a stored link with no match.
"""

import numpy as np

from monitor.instants import hour_of
from monitor.stats.table import MISSING, Array, Groups, Table, aggregate, concat
from monitor.summaries.assess import Assessment


def links(assessed: Assessment) -> Table:
    cases, predictions, actuals = assessed.cases, assessed.rows.predictions, assessed.rows.actuals
    asked, answered = hour_of(predictions["time"]), hour_of(actuals["time"])
    # The appended value is what row -1, no row, looks up.
    home, arrival = (
        np.append(asked, MISSING)[cases.first],
        np.append(answered, MISSING)[cases.latest],
    )
    first_digest = np.append(predictions["digest"], 0)[cases.first]
    latest_digest = np.append(actuals["digest"], 0)[cases.latest]
    of_prediction, of_actual = cases.of_prediction, cases.of_actual
    has_status = predictions["cancelled"] | (predictions["activity"] != MISSING)
    answered_early = Groups(of_actual, len(home)).least(answered) < home
    found = [
        # Predictions are scored in the hour of the actual.
        _between(arrival[of_prediction], asked, predictions["digest"]),
        # An actual counts unless a later one supersedes it.
        _between(answered, arrival[of_actual], latest_digest[of_actual]),
        # An id is counted in the hour of its first prediction, its home.
        _between(asked, home[of_prediction], first_digest[of_prediction]),
        # Any of its rows can cancel it or move its deadline.
        _between(np.where(has_status, home[of_prediction], MISSING), asked, predictions["digest"]),
        # An outcome that precedes the prediction is counted at home.
        _between(np.where(answered_early, home, MISSING), arrival, latest_digest),
    ]
    return aggregate(concat(found), ("hour", "source"))


def _between(hour: Array, source: Array, digest: Array) -> Table:
    linked = np.flatnonzero((hour != source) & (hour != MISSING) & (source != MISSING))
    return Table(
        hour=hour[linked].astype(np.int32),
        source=source[linked].astype(np.int32),
        digest=digest[linked],
    )


def out_of_date(stored: Table, current: Table) -> Array:
    """The hours whose links differ, given both sets of links from the same sources."""
    differences = aggregate(
        concat([stored, current.having(digest=-current["digest"])]), ("hour", "source")
    )
    return np.unique(differences["hour"][differences["digest"] != 0])
