"""Errors grouped by their size, so that alerts can leave out the largest ones.

Only a model without an `outliers` rule needs this.
"""

import numpy as np

from monitor.stats.table import Table, aggregate, concat
from monitor.summaries.assess import Assessment
from monitor.summaries.layout import SHADOW, VERSION
from monitor.summaries.vocabulary import OUTSIDE

SUMS = ("n", "error", "absolute", "squared", "repeats")
_EXACT = -1100  # below the exponent of the smallest float


def octaves(assessed: Assessment, scored: Table, cells: Table) -> Table:
    """By `dimension`, `value` and `bin`, the power of two of the absolute error."""
    sizes = cells["absolute"]
    bins = np.where(sizes > 0, np.frexp(sizes)[1], _EXACT).astype(np.int16)
    rows = Table({name: cells[name] for name in SUMS}, hour=scored["hour"], bin=bins)
    is_live, found = scored["kind"] & SHADOW == 0, []
    for dimension, codes in enumerate(assessed.dimensions):
        values = codes[scored["row"]]
        inside = is_live if dimension == VERSION else is_live & (values != OUTSIDE)
        with np.errstate(over="ignore", invalid="ignore"):
            merged = aggregate(rows.having(value=values).take(inside), ("hour", "value", "bin"))
        found.append(merged.having(dimension=np.full(merged.size, dimension, np.int16)))
    return concat(found)
