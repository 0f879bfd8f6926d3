"""A time zone as a table of offsets, for databases that may lack zones or read them otherwise."""

from bisect import bisect_left
from datetime import UTC, datetime
from functools import cache

from monitor.instants import MINUTE, WEEK, from_datetime, wall_clock_offset

_FIRST, _LAST = (from_datetime(datetime(year, 1, 1, tzinfo=UTC)) for year in (2000, 2080))


@cache
def offset_table(zone: str) -> tuple[str, str]:
    """As SQL lists: the wall-clock times at which the offset changes, and one more offsets."""
    changes, offsets = [_FIRST], [wall_clock_offset(_FIRST, zone)] * 2
    for week in range(_FIRST, _LAST, WEEK):
        if (offset := wall_clock_offset(week + WEEK, zone)) != offsets[-1]:
            minutes = range(week, week + WEEK + 1, MINUTE)
            at = bisect_left(
                minutes, True, key=lambda wall: wall_clock_offset(wall, zone) == offset
            )
            changes.append(minutes[at])
            offsets.append(offset)
    return ",".join(map(str, changes)), ",".join(map(str, offsets))
