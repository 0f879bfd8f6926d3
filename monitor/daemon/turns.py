"""Bounds how many cycles run at once, without letting one that hangs hold up the rest."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from sqlalchemy import URL

from monitor.daemon.tasks import AbandonedError
from monitor.source.database import Database, Usage

CYCLES_AT_ONCE = 3
STALL_SECONDS = 5


@dataclass(eq=False)
class Pulse:
    """Whether a cycle is getting anywhere, judged by the queries that it finishes."""

    usage: Usage
    _queries: int = -1
    _moved_at: float = field(default_factory=time.monotonic)

    def beat(self) -> None:
        self._queries, self._moved_at = self.usage.queries, time.monotonic()

    def seconds_still(self) -> float:
        if self._queries != self.usage.queries:
            self.beat()
        return time.monotonic() - self._moved_at


class Turns:
    """First come, first served. A cycle that has stalled no longer counts."""

    def __init__(self) -> None:
        self._waiting: deque[Pulse] = deque()
        self._running: list[Pulse] = []
        self._changed = threading.Condition()

    @contextmanager
    def take(self, pulse: Pulse) -> Iterator[None]:
        with self._changed:
            self._waiting.append(pulse)
            while self._waiting[0] is not pulse or self._busy() >= CYCLES_AT_ONCE:
                self._changed.wait(1)
            self._running.append(self._waiting.popleft())
            pulse.beat()
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._running.remove(pulse)
                self._changed.notify_all()

    def _busy(self) -> int:
        return sum(pulse.seconds_still() < STALL_SECONDS for pulse in self._running)


class Source:
    """A database, whose connections the models that hung last time use one at a time."""

    def __init__(self, url: URL, timeout: float, connections: int) -> None:
        self.database = Database(url, timeout, connections)
        self._lane, self._slow_lane = threading.Semaphore(connections), threading.Semaphore(1)

    @contextmanager
    def lane(self, hung: bool) -> Iterator[Database]:
        with self._slow_lane if hung else self._lane:
            yield self.database.apart() if hung else self.database

    @contextmanager
    def unless_closed(self) -> Iterator[None]:
        """A stop or a reload cuts the connections, which is no failure of the model."""
        try:
            yield
        except Exception:
            if self.database.closed:
                raise AbandonedError from None
            raise
