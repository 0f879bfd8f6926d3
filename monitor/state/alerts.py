"""Alert history, acknowledgements and accepted levels."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, Table, bindparam, delete, false, select, update

from monitor.alerts.structure import Acceptance, Acknowledgement, Episode, Key, Memory
from monitor.state.connection import StateDatabase
from monitor.state.schema import acceptances, acknowledgements, episodes, memories

KEPT_EPISODES = 2000
"""For each model and alert. A count, unlike an age, does not depend on the clock."""

_MEMORY = "memory"
_IS_UNSETTLED = episodes.c.is_settled == false()


class Receipt(msgspec.Struct, frozen=True):
    """When one Alertmanager first took an episode as firing, and as resolved."""

    fired_at: int
    resolved_at: int | None = None


Receipts = dict[str, Receipt]


def unsettled_models(database: StateDatabase) -> set[str]:
    with database.reading() as connection:
        return set(connection.scalars(select(episodes.c.model).where(_IS_UNSETTLED).distinct()))


@dataclass(frozen=True)
class AlertStore:
    database: StateDatabase
    model: str

    def firing(self) -> list[Episode]:
        return [episode for episode, _ in self.unsettled() if episode.ended_at is None]

    def recent(self, limit: int | None = None, since: int | None = None) -> list[Episode]:
        """The newest first; with `since`, those that had not ended by then."""
        query = select(episodes.c.document).where(self._ours(episodes))
        if since is not None:
            query = query.where(episodes.c.ended_at.is_(None) | (episodes.c.ended_at > since))
        rows = self._read(query.order_by(episodes.c.started_at.desc()).limit(limit))
        return [msgspec.json.decode(document, type=Episode) for (document,) in rows]

    def unsettled(self) -> list[tuple[Episode, Receipts]]:
        """Those that fire, or whose end has yet to be delivered; the oldest first."""
        query = select(episodes.c.document, episodes.c.receipts).where(
            self._ours(episodes), _IS_UNSETTLED
        )
        return [
            (msgspec.json.decode(episode, type=Episode), msgspec.json.decode(sent, type=Receipts))
            for episode, sent in self._read(query.order_by(episodes.c.started_at))
        ]

    def memory(self) -> Memory:
        content = self._parts(memories.c.part == _MEMORY).get(_MEMORY)
        return msgspec.msgpack.decode(content, type=Memory) if content else Memory()

    def ledgers(self) -> dict[str, bytes]:
        """By alert, the ids that it has seen."""
        return self._parts(memories.c.part != _MEMORY)

    def save(
        self, changed: Sequence[Episode], memory: Memory, ledgers: Mapping[str, bytes], sends: bool
    ) -> None:
        """All or nothing. Unless the daemon `sends`, every episode that has ended is settled."""
        parts = {_MEMORY: msgspec.msgpack.encode(memory), **ledgers}
        rows = [{"model": self.model, "part": k, "content": v} for k, v in parts.items()]
        with self.database.writing() as connection:
            connection.execute(self.database.upsert(memories), rows)
            if changed:
                self._write_episodes(connection, changed)
            if not sends:
                unsent = update(episodes).where(self._ended(), _IS_UNSETTLED)
                connection.execute(unsent.values(is_settled=True))
            for alert in {episode.alert for episode in changed if episode.ended_at}:
                self._prune(connection, alert)

    def record_delivery(self, episode: Episode, receipts: Receipts, is_settled: bool) -> None:
        same = (column == getattr(episode, column.name) for column in episodes.primary_key)
        values = {"receipts": msgspec.json.encode(receipts).decode(), "is_settled": is_settled}
        with self.database.writing() as connection:
            connection.execute(update(episodes).where(*same).values(values))

    def acknowledged(self) -> dict[str, Acknowledgement]:
        return {row[0]: Acknowledgement(*row) for row in self._rows(acknowledgements)}

    def acknowledge(self, found: Iterable[Acknowledgement]) -> None:
        self._put(acknowledgements, found)

    def withdraw_acknowledgements(self, ids: Collection[str]) -> None:
        doomed = self._ours(acknowledgements) & (acknowledgements.c.id == bindparam("doomed"))
        with self.database.writing() as connection:
            connection.execute(delete(acknowledgements).where(doomed), [{"doomed": i} for i in ids])

    def accepted(self) -> dict[Key, Acceptance]:
        return {tuple(row[:3]): Acceptance(*row) for row in self._rows(acceptances)}

    def accept(self, found: Iterable[Acceptance]) -> None:
        self._put(acceptances, found)

    def withdraw_acceptance(self, key: Key) -> None:
        same = zip(acceptances.primary_key, (self.model, *key), strict=True)
        with self.database.writing() as connection:
            connection.execute(delete(acceptances).where(*(column == to for column, to in same)))

    def _write_episodes(self, connection: Connection, found: Sequence[Episode]) -> None:
        rows = [
            {column.name: getattr(episode, column.name) for column in episodes.primary_key}
            | {
                "ended_at": episode.ended_at,
                "document": msgspec.json.encode(episode).decode(),
                "is_settled": False,
            }
            for episode in found
        ]
        insert = self.database.insert(episodes)
        values = {name: insert.excluded[name] for name in ("ended_at", "document", "is_settled")}
        connection.execute(
            insert.on_conflict_do_update(index_elements=episodes.primary_key, set_=values), rows
        )

    def _prune(self, connection: Connection, alert: str) -> None:
        ended = self._ended() & (episodes.c.alert == alert)
        newest = select(episodes.c.started_at).where(ended).order_by(episodes.c.started_at.desc())
        if oldest := connection.execute(newest.offset(KEPT_EPISODES - 1).limit(1)).scalar():
            connection.execute(delete(episodes).where(ended, episodes.c.started_at < oldest))

    def _ended(self) -> ColumnElement[bool]:
        return self._ours(episodes) & episodes.c.ended_at.is_not(None)

    def _ours(self, table: Table) -> ColumnElement[bool]:
        return table.c.model == self.model

    def _parts(self, which: ColumnElement[bool]) -> dict[str, bytes]:
        query = select(memories.c.part, memories.c.content).where(self._ours(memories), which)
        return dict(self._read(query))

    def _rows(self, table: Table) -> Sequence[Any]:
        return self._read(select(*list(table.columns)[1:]).where(self._ours(table)))

    def _read(self, query: Any) -> Sequence[Any]:
        with self.database.reading() as connection:
            return connection.execute(query).all()

    def _put(self, table: Table, found: Iterable[msgspec.Struct]) -> None:
        rows = [{"model": self.model} | msgspec.structs.asdict(each) for each in found]
        with self.database.writing() as connection:
            connection.execute(self.database.upsert(table), rows)
