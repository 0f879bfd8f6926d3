"""How many of each day's predictions have their actual."""

from datetime import timedelta
from zoneinfo import ZoneInfo

import numpy as np

from monitor.analysis.structure import Day
from monitor.instants import HOUR, to_datetime
from monitor.stats.table import Array
from monitor.summaries.head import Head
from monitor.summaries.store import Summaries

DAYS = 14


def completeness(head: Head, summaries: Summaries, timezone: str) -> list[Day]:
    """Up to today. An hour of the summaries belongs to the day that its middle is in."""
    zone = ZoneInfo(timezone)
    today = to_datetime(head.at).astimezone(zone).date()
    first = max(head.first_hour, head.last_hour - 24 * (DAYS + 1))
    middles = (min(hour * HOUR + HOUR // 2, head.at) for hour in range(first, head.last_hour + 1))
    ago = np.array([(today - to_datetime(at).astimezone(zone).date()).days for at in middles])

    def by_day(hour: Array, counts: Array) -> Array:
        return np.bincount(ago[hour - first], counts, ago[0] + 1).astype(np.int64)

    hours = summaries.hourly("hours", first, head.last_hour)
    outcomes = summaries.total("outcomes", first, head.last_hour)
    outcomes = outcomes.take(outcomes["home"] >= first)
    ids = by_day(hours["hour"], hours["ids"])
    answered = by_day(outcomes["home"], outcomes["answered"])
    cancelled = by_day(hours["hour"], hours["cancelled"])
    cancelled -= by_day(outcomes["home"], outcomes["cancelled"])
    return [
        _day(
            str(today - timedelta(days)), int(ids[days]), int(answered[days]), int(cancelled[days])
        )
        for days in reversed(range(min(DAYS, max(ago[0], 1))))
    ]


def _day(date: str, ids: int, answered: int, cancelled: int) -> Day:
    expected = ids - cancelled
    ratio = answered / expected if expected else None
    return Day(date, ids, answered, cancelled, expected - answered, ratio)
