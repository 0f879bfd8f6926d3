"""Keeps the state from growing: old hours are dropped, and flags are capped."""

from collections.abc import Collection

import numpy as np

from monitor.cycle.job import Job
from monitor.summaries.store import days_of

CAPPED_FLAGS = ("outlier", "out_of_range")


def drop_hours(job: Job, hours: range) -> None:
    if hours:
        job.summaries.replace(hours, {})
        job.head.verified = {
            day: at for day, at in job.head.verified.items() if day in job.head.days
        }


def cap_flags(job: Job, changed_days: Collection[int]) -> set[int]:
    """Keep the newest hours that hold `max_flags`. Returns older hours that have room again."""
    head, hours = job.head, job.hours()
    hours = hours.take(np.argsort(hours["hour"])[::-1])
    restorable: set[int] = set()
    for kind in CAPPED_FLAGS:
        full = hours["hour"][np.cumsum(hours[kind]) > head.max_flags]
        before = max(head.flags_from.get(kind, 0), head.first_hour)
        first = head.flags_from[kind] = int(full[0]) if len(full) else 0
        days = days_of(range(before, first)) | {
            day for day in changed_days if day <= min(days_of([first]))
        }
        job.summaries.remove(kind, days, lambda flags, first=first: flags["hour"] < first)  # type: ignore[misc]
        dropped = (hours["hour"] >= first) & (hours["hour"] < before) & (hours[kind] > 0)
        restorable.update(hours["hour"][dropped].tolist())
    return restorable
