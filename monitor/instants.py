"""Time as integers: an instant is microseconds since the Unix epoch, so comparisons are exact."""

import time
from datetime import UTC, datetime, timedelta
from typing import TypeVar
from zoneinfo import ZoneInfo

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)

Instants = TypeVar("Instants")
Period = tuple[int, int]
"""The instants (start, end]."""


def now() -> int:
    return time.time_ns() // 1000


def from_datetime(moment: datetime) -> int:
    """A datetime without a zone is taken as UTC."""
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) // MICROSECOND


def to_datetime(instant: int) -> datetime:
    return EPOCH + int(instant) * MICROSECOND


def rfc3339(instant: int) -> str:
    return to_datetime(instant).isoformat().replace("+00:00", "Z")


def hour_of(instant: Instants) -> Instants:
    """Hour h is (h, h + 1] hours after the epoch: open on the left, as windows are."""
    return (instant - 1) // HOUR  # type: ignore[operator, return-value]


def utc_offset(instant: int, zone: str) -> int:
    return (
        to_datetime(instant).astimezone(ZoneInfo(zone)).utcoffset() or timedelta()
    ) // MICROSECOND


def wall_clock_offset(wall: int, zone: str) -> int:
    """A reading that a clock change repeats or skips takes the smaller offset, as in PostgreSQL."""
    readings = (to_datetime(wall).replace(tzinfo=ZoneInfo(zone), fold=fold) for fold in (0, 1))
    return min(reading.utcoffset() or timedelta() for reading in readings) // MICROSECOND


# Times outside this range are placeholders, such as infinity or a zero date.
EARLIEST = from_datetime(datetime(1001, 1, 1, tzinfo=UTC))
LATEST = from_datetime(datetime(9000, 1, 1, tzinfo=UTC))
