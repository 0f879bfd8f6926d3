"""Since when a segment has stood out from the rest."""

import numpy as np

from monitor.analysis.sample import MIN_IDS
from monitor.stats.table import Array, Groups

_SLICES = 100
_MIN_Z = 4.5
"""Well above what the best of all possible dates reaches by chance."""


def onset(times: Array, values: Array, inside: Array, repeats: Array) -> int | None:
    """The time at which the segment's lead over the rest more than doubled, if there is one.

    `times` are in order. Each value is measured against the rest at about the same time, which
    cancels what befell everyone, and the lack of slow outcomes among the newest.
    """
    if inside.sum() < 2 * MIN_IDS or inside.all():
        return None
    lead = (values - _level_of_rest(values, ~inside))[inside]
    before = np.arange(MIN_IDS, len(lead) - MIN_IDS + 1)
    after, running = len(lead) - before, np.cumsum(lead)
    earlier, later = running[before - 1] / before, (running[-1] - running[before - 1]) / after
    step = np.abs(later - earlier) * np.sqrt(before * after / len(lead))
    at = int(np.argmax(step))
    noise = lead.std() * np.sqrt(repeats[inside].mean() * len(values) / (~inside).sum())
    has_moved = step[at] > _MIN_Z * noise and abs(later[at]) > 2 * abs(earlier[at])
    old, new = (part.mean() for part in np.split(values[inside], [before[at]]))
    moved_itself = (new - old) / (later[at] - earlier[at] or np.inf) > 0.5  # and not the rest
    return int(times[inside][before[at]]) if has_moved and moved_itself else None


def _level_of_rest(values: Array, rest: Array) -> Array:
    """For each row, the mean of the rest's rows in its slice of time."""
    count = int(np.clip(rest.sum() // MIN_IDS, 1, _SLICES))
    slices = np.maximum(np.cumsum(rest) - 1, 0) * count // rest.sum()
    others = Groups(slices[rest], count)
    return np.asarray((others.sum(values[rest]) / others.sizes)[slices])
