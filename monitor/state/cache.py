"""One model's summaries and last status in the state. All of it can be rebuilt from the source."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import msgspec
from sqlalchemy import Connection, bindparam, delete, select, update

from monitor.errors import StateError
from monitor.snapshot.structure import Status
from monitor.state.connection import StateDatabase
from monitor.state.pages import decode_page, encode_page
from monitor.state.schema import models, pages
from monitor.summaries.head import Head
from monitor.summaries.store import Pages, Summaries, nothing_stored

Cached = TypeVar("Cached")

_SELECT_PAGES = select(pages.c.part, pages.c.day, pages.c.content).where(
    pages.c.model == bindparam("model"),
    pages.c.part.in_(bindparam("parts", expanding=True)),
    pages.c.day.in_(bindparam("days", expanding=True)),
)
_DELETE_PAGE = delete(pages).where(
    *(column == bindparam(column.name) for column in pages.primary_key)
)


@dataclass(frozen=True)
class Stored:
    """What the last cycle left. There is no head before, or during, a first read."""

    status: Status | None
    head: Head | None
    summaries: Summaries


class Dated(msgspec.Struct):
    """A head's instant alone, which is quicker to decode than all of it."""

    at: int


class Cache:
    def __init__(self, database: StateDatabase, model: str) -> None:
        self.database, self.model = database, model
        self._revision = 0

    def reached(self) -> int | None:
        """The instant that the stored summaries are as of."""
        query = select(models.c.head).where(models.c.model == self.model)
        with self.database.reading() as connection:
            head = decode(connection.scalar(query), Dated)
        return head.at if head else None

    def open(self) -> tuple[Head | None, Summaries]:
        """For a cycle, which may then `save` for as long as nobody else has."""
        query = select(models.c.revision, models.c.head).where(models.c.model == self.model)
        with self.database.reading() as connection:
            self._revision, head = connection.execute(query).first() or (0, None)
        return decode(head, Head), Summaries(self._load)

    @contextmanager
    def view(self) -> Iterator[Stored]:
        """For reading, beside whichever process is writing."""
        query = select(models.c.status, models.c.head).where(models.c.model == self.model)
        with self.database.reading() as connection:
            status, encoded = connection.execute(query).first() or (None, None)
            head = decode(encoded, Head)
            summaries = Summaries(partial(self._load_pages, connection))
            yield Stored(
                decode(status, Status), head if head and head.complete else None, summaries
            )

    def save(self, head: Head, summaries: Summaries, status: Status | None = None) -> None:
        """All or nothing. Summaries that did not come from the state replace all that is there."""
        values = {"revision": self._revision + 1, "head": msgspec.msgpack.encode(head)}
        values |= {"status": msgspec.msgpack.encode(status)} if status else {}
        with self.database.writing() as connection:
            self._claim(connection, values)
            if summaries.load is nothing_stored:
                connection.execute(delete(pages).where(pages.c.model == self.model))
            for changes in summaries.unsaved(partial(self._load_pages, connection)):
                self._write_pages(connection, changes)
        self._revision += 1
        summaries.saved(self._load)

    def copy_to(self, other: StateDatabase) -> None:
        with self.database.reading() as source, other.writing() as target:
            for table in (models, pages):
                query = (
                    select(table).where(table.c.model == self.model).execution_options(yield_per=20)
                )
                for rows in source.execute(query).mappings().partitions():
                    target.execute(table.insert(), [dict(row) for row in rows])

    def _claim(self, connection: Connection, values: dict[str, object]) -> None:
        """A process that was frozen must not overwrite what another has written since."""
        if not self._revision:
            first = self.database.insert(models).values(model=self.model, revision=0)
            connection.execute(first.on_conflict_do_nothing())
        ours = (models.c.model == self.model) & (models.c.revision == self._revision)
        if not connection.execute(update(models).where(ours).values(values)).rowcount:
            raise StateError(f"another process has updated the state of {self.model} meanwhile")

    def _write_pages(self, connection: Connection, changes: Pages) -> None:
        keys = {page: {"model": self.model, "part": page[0], "day": page[1]} for page in changes}
        if empty := [keys[page] for page, table in changes.items() if not table.size]:
            connection.execute(_DELETE_PAGE, empty)
        filled = [page for page, table in changes.items() if table.size]
        for start in range(0, len(filled), 100):
            rows = [
                keys[page] | {"content": encode_page(changes[page])}
                for page in filled[start : start + 100]
            ]
            connection.execute(self.database.upsert(pages), rows)

    def _load(self, parts: Collection[str], days: Collection[int]) -> Pages:
        with self.database.reading() as connection:
            return self._load_pages(connection, parts, days)

    def _load_pages(
        self, connection: Connection, parts: Collection[str], days: Collection[int]
    ) -> Pages:
        rows = connection.execute(
            _SELECT_PAGES, {"model": self.model, "parts": list(parts), "days": list(days)}
        )
        return {(part, day): decode_page(content) for part, day, content in rows}


def decode(content: bytes | None, kind: type[Cached]) -> Cached | None:
    """What another release has cached in another shape is simply computed again."""
    try:
        return None if content is None else msgspec.msgpack.decode(content, type=kind)
    except msgspec.DecodeError:
        return None
