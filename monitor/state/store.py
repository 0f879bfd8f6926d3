"""Opens the state."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import URL

from monitor.state.baselines import BaselineStore
from monitor.state.cache import Cache
from monitor.state.connection import StateDatabase
from monitor.state.leases import leases_on
from monitor.state.migrate import migrate
from monitor.state.statuses import StatusStore


class State:
    def __init__(self, url: URL) -> None:
        self.database = StateDatabase(url)
        self.baselines = BaselineStore(self.database)
        self.statuses = StatusStore(self.database)
        self.leases = leases_on(self.database)

    def cache(self, model: str) -> Cache:
        return Cache(self.database, model)

    def close(self) -> None:
        self.database.engine.dispose()


@contextmanager
def open_state(url: URL) -> Iterator[State]:
    state = State(url)
    try:
        migrate(state.database)
        yield state
    finally:
        state.close()


@contextmanager
def scratch_state() -> Iterator[State]:
    """A state that is deleted afterwards."""
    with (
        tempfile.TemporaryDirectory(prefix="model-monitor-") as folder,
        open_state(URL.create("sqlite", database=f"{folder}/scratch.db")) as state,
    ):
        yield state
