"""What the daemon makes of the clock."""

from monitor import instants
from monitor.config.settings import Settings
from monitor.instants import MINUTE, SECOND
from monitor.snapshot.structure import Status

MAX_SKEW = 5 * MINUTE
"""Between replicas, or across a step back of the clock."""


def as_of(reached: int | None) -> int:
    """Now, unless that is a little before the last cycle: going back means reading all again."""
    now = instants.now()
    return reached if reached and now < reached <= now + MAX_SKEW else now


def patience(settings: Settings) -> float:
    """The seconds without a sign of life after which a model is down."""
    return 2 * settings.interval.seconds + settings.query_timeout.seconds


def is_stale(status: Status, settings: Settings, now: int) -> bool:
    if not status.up or status.last_success is None:
        return False
    limit = (patience(settings) + (status.cycle_seconds or 0)) * SECOND
    return not -MAX_SKEW <= now - status.last_success <= limit
