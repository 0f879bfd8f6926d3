"""Runs jobs at intervals, whatever the wall clock does."""

import threading
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.job import Job
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

_MAX_THREADS = 1000
"""More than there can be jobs, so none waits for another. They are started only when needed."""


@dataclass(frozen=True)
class Entry:
    run: Callable[[], None]
    seconds: float
    in_background: bool = False
    """Such jobs share one thread."""


class _Every(BaseTrigger):  # type: ignore[misc]
    """APScheduler's own trigger lists every run that a leap of the clock has skipped."""

    def __init__(self, seconds: float) -> None:
        self.interval = timedelta(seconds=seconds)

    def get_next_fire_time(self, previous: datetime | None, now: datetime) -> datetime:
        if previous is None:
            return now
        return (previous if previous + self.interval > now else now) + self.interval


class Schedule:
    """A job first runs at once, and never beside itself."""

    def __init__(self) -> None:
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={
                "default": ThreadPoolExecutor(_MAX_THREADS),
                "background": ThreadPoolExecutor(1),
            },
            job_defaults={"misfire_grace_time": None},
        )
        self._entries: Mapping[Hashable, Entry] = {}
        self._jobs: dict[Hashable, Job] = {}
        self._lock = threading.Lock()
        self._scheduler.start()

    def follow(self, entries: Mapping[Hashable, Entry]) -> None:
        """From now on run these, and no others."""
        with self._lock:
            for key in self._jobs.keys() - entries.keys():
                self._jobs.pop(key).remove()
            for key, entry in entries.items():
                if entry != self._entries.get(key):
                    self._jobs[key] = self._add(key, entry)
            self._entries = entries

    def run_now(self, key: Hashable) -> None:
        with self._lock:
            if job := self._jobs.get(key):
                job.modify(next_run_time=datetime.now(UTC))

    def follow_the_clock(self) -> None:
        """A step back would otherwise pause every job for as long as the step."""
        with self._lock:
            for job in self._jobs.values():
                due, now = job.next_run_time, datetime.now(UTC)
                if due > now + job.trigger.interval:
                    job.modify(next_run_time=now)

    def stop(self) -> None:
        """Start no more jobs."""
        self.follow({})

    def join(self) -> None:
        """Wait for the jobs that are running."""
        self._scheduler.shutdown()

    def _add(self, key: Hashable, entry: Entry) -> Job:
        return self._scheduler.add_job(
            entry.run,
            _Every(entry.seconds),
            id=repr(key),
            replace_existing=True,
            executor="background" if entry.in_background else "default",
        )
