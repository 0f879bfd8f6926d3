"""The stored statuses, through which a model's leader tells the other replicas how it fares."""

from collections.abc import Collection
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, delete, func, select, update

from monitor.snapshot.structure import Status
from monitor.state.cache import Dated, decode
from monitor.state.connection import StateDatabase
from monitor.state.schema import analyses, leases, memories, models, pages


@dataclass(frozen=True)
class StatusStore:
    database: StateDatabase

    def of(self, model: str) -> Status:
        with self.database.reading() as connection:
            return _status(connection, model)

    def stamps(self) -> set[tuple[str, int, int | None]]:
        """Each model, with values that change when its status does. Cheap to ask for often."""
        query = select(models.c.model, models.c.revision, func.length(models.c.status))
        with self.database.reading() as connection:
            return {(model, revision, size) for model, revision, size in connection.execute(query)}

    def record_failure(self, model: str, error: str) -> None:
        """The stored figures stay, whoever computed them."""
        row = self.database.insert(models).values(model=model, revision=0).on_conflict_do_nothing()
        ours = update(models).where(models.c.model == model)
        with self.database.writing() as connection:
            connection.execute(row)
            connection.execute(ours.values(model=model))  # locks the row
            status = _status(connection, model)
            if status.error != error:
                failed = replace(status, up=False, error=error)
                connection.execute(ours.values(status=msgspec.msgpack.encode(failed)))

    def prune(self, configured: Collection[str], before: int) -> list[str]:
        """Drop the caches of the other models that nobody has computed since `before`."""
        others = select(models.c.model, models.c.head).where(models.c.model.not_in(configured))
        with self.database.writing() as connection:
            heads = {model: decode(head, Dated) for model, head in connection.execute(others)}
            gone = [model for model, head in heads.items() if not head or head.at < before]
            for table in (models, pages, analyses, memories, leases) if gone else ():
                connection.execute(delete(table).where(table.c.model.in_(gone)))
        return gone


def _status(connection: Connection, model: str) -> Status:
    stored = connection.scalar(select(models.c.status).where(models.c.model == model))
    return decode(stored, Status) or Status(model)
