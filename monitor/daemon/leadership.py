"""Keeps in touch with the state, and with it knows which models this replica computes."""

import logging
import threading
import time
from collections.abc import Collection
from contextlib import suppress

from monitor.daemon.tasks import Task
from monitor.errors import StateError
from monitor.state.migrate import NewerStateError, migrate
from monitor.state.store import State

log = logging.getLogger(__name__)


class Leadership:
    def __init__(self, state: State) -> None:
        self.task = Task("state")
        self.has_opened_state = False
        self.refusal: NewerStateError | None = None
        self._state, self._lock, self._resigned = state, threading.Lock(), False
        self._held: set[str] = set()
        self._held_until = 0.0

    def leads(self, model: str) -> bool:
        return model in self._held and time.monotonic() < self._held_until

    def answers_for(self, model: str) -> bool:
        """Whether to raise its alerts. Someone must while the state is out of reach."""
        if self.task.error:
            return model in self._held or not self.has_opened_state
        return self.leads(model)

    def renew(self, models: Collection[str], seconds: float) -> set[str]:
        """Returns the models that it did not lead until now."""
        before = set(filter(self.leads, self._held))
        with self._lock, self.task.attempt():
            if not self._resigned:
                self._open_state()
                asked_at = time.monotonic()
                self._hold(self._state.leases.take(models, seconds), models)
                self._held_until = asked_at + seconds
        return set(filter(self.leads, self._held)) - before

    def resign(self) -> None:
        """So that another replica need not wait for the leases to expire."""
        with self._lock, suppress(StateError):
            self._resigned, held, self._held = True, self._held, set()
            if held:
                self._state.leases.release()

    def _open_state(self) -> None:
        """Every time, since a newer replica may have migrated it."""
        try:
            migrate(self._state.database)
        except NewerStateError as refusal:
            self.refusal = refusal
            raise
        self.has_opened_state = True

    def _hold(self, held: set[str], wanted: Collection[str]) -> None:
        if gained := held - self._held:
            log.info("computing %s", ", ".join(sorted(gained)))
        if lost := self._held.intersection(wanted) - held:
            log.info("another process has taken over %s", ", ".join(sorted(lost)))
        self._held = held
