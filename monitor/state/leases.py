"""Which process computes a model. The others only read what it stores."""

import threading
import uuid
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Protocol

from filelock import FileLock, Timeout
from sqlalchemy import BigInteger, Connection, cast, delete, extract, func, select

from monitor.errors import StateError
from monitor.instants import SECOND
from monitor.state.connection import StateDatabase
from monitor.state.schema import leases

RENEWALS_PER_LEASE = 6
_LONGEST_SECONDS = 45


def lease_seconds(interval: float) -> float:
    """With the wait for the next renewal, a dead holder is replaced within 1.75 intervals."""
    return min(1.5 * interval, _LONGEST_SECONDS)


class Leases(Protocol):
    def take(self, models: Collection[str], seconds: float) -> set[str]:
        """Take or extend leases. Returns the models that no other process has."""

    def fence(self, model: str) -> AbstractContextManager[None]:
        """In the block, this thread's writes fail once another process has taken the model."""

    def release(self) -> None: ...


def leases_on(database: StateDatabase) -> Leases:
    return _FileLease(f"{database.file}.lock") if database.file else _TimedLeases(database)


@contextmanager
def holding(leases: Leases, model: str, seconds: float) -> Iterator[bool]:
    """Whether the lease was free. If so, it is renewed for as long as the block lasts."""
    if not leases.take([model], seconds):
        yield False
        return
    done = threading.Event()

    def renew() -> None:
        while not done.wait(seconds / RENEWALS_PER_LEASE):
            with suppress(StateError):  # a save is refused if another process has taken over
                leases.take([model], seconds)

    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield True
    finally:
        done.set()
        renewer.join()
        with suppress(StateError):  # it expires
            leases.release()


class _FileLease:
    """One process has all of a SQLite state, until it ends in whatever way."""

    def __init__(self, path: str) -> None:
        self._lock = FileLock(path, blocking=False, thread_local=False)

    def take(self, models: Collection[str], seconds: float) -> set[str]:
        try:
            if not self._lock.is_locked:
                self._lock.acquire()
        except Timeout:
            return set()
        except OSError as error:
            raise StateError(f"cannot lock {self._lock.lock_file}: {error.strerror}") from None
        return set(models)

    def fence(self, model: str) -> AbstractContextManager[None]:
        return nullcontext()

    def release(self) -> None:
        self._lock.release(force=True)


class _TimedLeases:
    """Rows that expire by the database's clock. Unlike advisory locks, they survive PgBouncer."""

    def __init__(self, database: StateDatabase) -> None:
        self._database, self._holder = database, uuid.uuid4().hex

    def take(self, models: Collection[str], seconds: float) -> set[str]:
        now = cast(extract("epoch", func.clock_timestamp()) * SECOND, BigInteger)
        ours = {"holder": self._holder, "expires_at": now + round(seconds * SECOND)}
        # No lease is that long, unless the database's clock has been set back since.
        is_void = leases.c.expires_at > now + (_LONGEST_SECONDS + 1) * SECOND
        is_free = (leases.c.holder == self._holder) | (leases.c.expires_at < now) | is_void
        rows = [{"model": model, **ours} for model in sorted(models)]  # in order, or they deadlock
        insert = self._database.insert(leases).values(rows)
        claim = insert.on_conflict_do_update(index_elements=["model"], set_=ours, where=is_free)
        with self._database.writing(idle_seconds=seconds) as connection:
            return set(connection.scalars(claim.returning(leases.c.model)))

    def fence(self, model: str) -> AbstractContextManager[None]:
        def check(connection: Connection) -> None:
            holder = connection.scalar(select(leases.c.holder).where(leases.c.model == model))
            if holder != self._holder:
                raise StateError(f"another process has taken over {model} meanwhile")

        return self._database.fenced(check)

    def release(self) -> None:
        with self._database.writing() as connection:
            connection.execute(delete(leases).where(leases.c.holder == self._holder))
