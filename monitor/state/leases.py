"""Which process computes a model. The others only read what it stores."""

import uuid
from typing import Protocol

from filelock import FileLock, Timeout
from sqlalchemy import BigInteger, cast, delete, extract, func

from monitor.errors import StateError
from monitor.state.connection import StateDatabase
from monitor.state.schema import leases


class Leases(Protocol):
    def take(self, model: str, duration: int) -> bool:
        """Take or extend the lease; False if another process has it."""

    def release(self) -> None: ...


def leases_on(database: StateDatabase) -> Leases:
    return _FileLease(f"{database.file}.lock") if database.file else _TimedLeases(database)


class _FileLease:
    """One process has all of a SQLite state, until it ends in whatever way."""

    def __init__(self, path: str) -> None:
        self._lock = FileLock(path, blocking=False, thread_local=False)

    def take(self, model: str, duration: int) -> bool:
        try:
            if not self._lock.is_locked:
                self._lock.acquire()
        except Timeout:
            return False
        except OSError as error:
            raise StateError(f"cannot lock {self._lock.lock_file}: {error.strerror}") from None
        return True

    def release(self) -> None:
        self._lock.release(force=True)


class _TimedLeases:
    """Rows that expire by the database's clock. Unlike advisory locks, they survive PgBouncer."""

    def __init__(self, database: StateDatabase) -> None:
        self._database, self._holder = database, uuid.uuid4().hex

    def take(self, model: str, duration: int) -> bool:
        now = cast(extract("epoch", func.clock_timestamp()) * 1_000_000, BigInteger)
        ours = {"holder": self._holder, "expires_at": now + int(duration)}
        is_free = (leases.c.holder == self._holder) | (leases.c.expires_at < now)
        insert = self._database.insert(leases).values(model=model, **ours)
        claim = insert.on_conflict_do_update(index_elements=["model"], set_=ours, where=is_free)
        with self._database.writing() as connection:
            return connection.execute(claim.returning(leases.c.model)).first() is not None

    def release(self) -> None:
        with self._database.writing() as connection:
            connection.execute(delete(leases).where(leases.c.holder == self._holder))
