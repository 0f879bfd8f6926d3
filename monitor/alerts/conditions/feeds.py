"""PredictionsStopped and ActualsStopped: a silence that the feed's own rhythm does not explain."""

from collections.abc import Sequence

import numpy as np

from monitor.alerts import wording
from monitor.alerts.scene import HOURS_PER_WEEK, Finding, Scene, Unjudged
from monitor.config.alerts import Stopped
from monitor.config.model import Model
from monitor.instants import DAY, HOUR, WEEK, hour_of, utc_offset
from monitor.output.formatting import moment
from monitor.snapshot.flags import spell_duration
from monitor.stats.table import Array
from monitor.summaries.head import HOURS_PER_DAY

FEEDS = {"PredictionsStopped": "prediction", "ActualsStopped": "actual"}

_MISSED_ROWS = 20
_COMPARISONS = 8
_LONGEST_GRACE = 3
"""Hours at each end of a silence that are not held against it: jobs run late, clocks change."""
_LONG_WEEKEND = 4 * HOURS_PER_DAY
_ABOVE_GAPS = 3
_ABOVE_LAG = 1.5
_LAG_MEMORY = 3 * WEEK
_LAGS_KEPT = 10

Lags = list[tuple[int, int]]


def stopped(alert: str, scene: Scene, last: int | None, lags: Lags, overdue: int) -> list[Finding]:
    """`last` is the time of the newest row that the feed has been seen to have."""
    feed, at, rule = FEEDS[alert], scene.head.at, scene.model.alerts.of(alert)
    assert isinstance(rule, Stopped)
    if last is None:
        if feed == "actual" and overdue >= _MISSED_ROWS:
            return [Finding("No actual has been seen, although ids are overdue.")]
        raise Unjudged(f"there has been no {feed} yet")
    episode, opening = scene.firing.get((alert, "", "")), f"No {feed} since {moment(last)}"
    if rule.after is not None:
        return [Finding(f"{opening}; the limit is {rule.after}.")] * (at - last > rule.after)
    if episode and last <= episode.basis.get("last", 0) and at >= episode.started_at:
        return [Finding(episode.summary, episode.basis)]
    silent, excused = scene.last_hour - hour_of(last), _ABOVE_LAG * _usual_lag(lags, at)
    if feed == "actual" and scene.model.actuals.arrival == "prediction":
        excused = max(excused, _longest_wait(scene.model))
    if silent < 1 or at - last <= excused:
        return []
    reason = _unexplained(scene, _rows(scene, feed), silent)
    return [Finding(f"{opening}, {reason}.", {"last": last})] if reason else []


def lags_after(alert: str, scene: Scene, last: int, seen_at: int, lags: Lags) -> Lags:
    """Note the silence from `last` to `seen_at`, if rows dated within it have now been loaded.

    Times in the source cannot show that a feed is loaded in batches; only watching it can.
    """
    ages = slice(scene.last_hour - seen_at // HOUR + 1, scene.last_hour - hour_of(last))
    if 0 <= ages.start < ages.stop and _rows(scene, FEEDS[alert])[ages].any():
        longest = sorted([*_recent(lags, seen_at), (seen_at, seen_at - last)], key=lambda x: -x[1])
        return longest[:_LAGS_KEPT]
    return lags


def _recent(lags: Lags, at: int) -> Lags:
    return [lag for lag in lags if at - lag[0] < _LAG_MEMORY]


def _usual_lag(lags: Lags, at: int) -> int:
    """The second longest, since one late load is an outage and not a rhythm."""
    lengths = sorted(length for _, length in _recent(lags, at))
    return lengths[-2] if len(lengths) > 1 else 0


def _longest_wait(model: Model) -> int:
    """Actuals dated by their prediction are always missing from the latest hours."""
    if model.overdue is None:
        raise Unjudged("actuals have no arrival time; set an overdue rule, or this alert's after")
    return max(model.overdue.waits)


def _rows(scene: Scene, feed: str) -> Array:
    return scene.by_age(scene.hours["hour"], scene.hours[f"{feed}_rows"])


def _unexplained(scene: Scene, rows: Array, silent: int) -> str:
    active = np.flatnonzero(rows)
    if not len(active):
        return "before the history begins"
    grace = min(silent // 4, _LONGEST_GRACE)
    counts = sorted(_earlier_counts(scene, rows[: active[-1] + 1], range(grace, silent - grace)))
    # One earlier outage at the same time of the week must not excuse this one.
    if counts and counts[len(counts) // 4] >= _MISSED_ROWS:
        usual = wording.counted(np.median(counts), "row")
        return f"in {wording.span(silent)} that usually bring {usual} or more"
    gap = int(np.diff(active).max(initial=0))
    is_known = rows.sum() >= _MISSED_ROWS and active[-1] - active[0] >= HOURS_PER_DAY
    if is_known and silent > max(_ABOVE_GAPS * gap, _LONG_WEEKEND):
        return f"and its longest gap before was {spell_duration(gap * HOUR)}"
    return ""


def _earlier_counts(scene: Scene, rows: Array, ages: range) -> Sequence[int]:
    """The same hours of earlier weeks or, on the working days of a first week, of earlier days."""
    for period, needed in ((HOURS_PER_WEEK, 1), (HOURS_PER_DAY, 2)):
        first = -(-ages.stop // period) * period
        shifts = range(first, len(rows) - ages.stop + 1, period)[:_COMPARISONS]
        if len(shifts) >= needed:
            return [int(rows[ages.start + shift : ages.stop + shift].sum()) for shift in shifts]
        if _touches_weekend(scene, ages):
            break
    return []


def _touches_weekend(scene: Scene, ages: range) -> bool:
    offset = utc_offset(scene.head.at, scene.model.timezone)
    days = ((scene.last_hour - np.array(ages)) * HOUR + offset) // DAY
    return not np.is_busday(days.astype("datetime64[D]")).all()
