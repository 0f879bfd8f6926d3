"""Mergeable sums from which every error figure follows exactly.

A cell describes a group of scored predictions. Actuals are measured from the group's smallest
one, `floor`, and their spread is centred, so R² survives a large offset (Chan et al.'s update).
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from monitor.stats.table import Array, Table, group_table

_SUMS = ("n", "error", "absolute", "squared", "under", "within", "repeats", "version_repeats")


def single_cells(predicted: Array, actual: Array, tolerance: float | None = None) -> Table:
    """One cell for each prediction, ready for `merge`.

    `repeats` is how many scored predictions share the row's id, and `version_repeats` how many
    of those share its version: they are one piece of evidence.
    """
    with np.errstate(over="ignore"):
        error = predicted - actual
        squared = error * error
    absolute, ones = np.abs(error), np.ones(len(error), np.int64)
    return Table(
        n=ones,
        error=error,
        absolute=absolute,
        squared=squared,
        under=(error < 0).astype(np.int64),
        within=(absolute <= (tolerance or 0)).astype(np.int64),
        repeats=ones,
        version_repeats=ones,
        floor=actual,
        above_floor=np.zeros(len(error)),
        spread=np.zeros(len(error)),
    )


def merge(cells: Table, keys: Sequence[str]) -> Table:
    """One cell for each distinct key; columns that are neither keys nor moments are dropped."""
    if not cells.size:
        return Table()
    groups, merged = group_table(cells, keys)
    with np.errstate(over="ignore", invalid="ignore"):
        merged.update({name: groups.sum(cells[name]) for name in _SUMS})
        merged["floor"] = groups.least(cells["floor"])
        mean = cells["floor"] - merged["floor"][groups.codes] + cells["above_floor"] / cells["n"]
        merged["above_floor"] = groups.sum(mean * cells["n"])
        mean -= (merged["above_floor"] / merged["n"])[groups.codes]
        merged["spread"] = groups.sum(cells["spread"] + cells["n"] * mean * mean)
    return merged


def evidence(cells: Table, repeats: str = "repeats") -> Array:
    """How many independent observations each cell is worth (Kish's effective sample size)."""
    return np.maximum(cells["n"] * (cells["n"] / cells[repeats]), 1.0)


def standard_error(cells: Table, of: str = "error", repeats: str = "repeats") -> Array:
    """Of the bias (`of="error"`) or the MAE (`of="absolute"`); NaN for a single observation."""
    freedom = evidence(cells, repeats) - 1
    with np.errstate(all="ignore"):
        variance = np.maximum(cells["squared"] / cells["n"] - (cells[of] / cells["n"]) ** 2, 0)
        return np.where(freedom >= 1, np.sqrt(variance / freedom), np.nan)


def figures(cells: Table, repeats: str = "repeats") -> Table:
    """The figures of each cell. One that is undefined, or too large for a float, is not finite."""
    n = cells["n"]
    with np.errstate(all="ignore"):
        bias, mse = cells["error"] / n, cells["squared"] / n
        quantile = stdtrit(evidence(cells, repeats) - 1, 0.975)
        margin = quantile * standard_error(cells, "error", repeats)
        varies = (cells["above_floor"] > 0) & np.isfinite(cells["spread"])
        return Table(
            mae=cells["absolute"] / n,
            mse=mse,
            rmse=np.sqrt(mse),
            r2=np.where(varies, 1 - cells["squared"] / cells["spread"], np.nan),
            bias=bias,
            bias_lower=bias - margin,
            bias_upper=bias + margin,
            within_tolerance_ratio=cells["within"] / n,
            underestimated_ratio=cells["under"] / n,
        )
