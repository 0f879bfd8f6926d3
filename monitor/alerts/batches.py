"""Announces each newly flagged id once, in a batch that is an episode of its own.

A ledger of the ids already seen, not a time, tells which are new, since rows can land late.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from monitor.alerts.conditions.tickets import batch, live_flags
from monitor.alerts.episodes import Episodes
from monitor.alerts.scene import Finding, Scene
from monitor.alerts.structure import TICKETS
from monitor.instants import DAY, HOUR
from monitor.snapshot.flags import spell_id
from monitor.stats.table import Array, Table

BATCH_LIFE = DAY
PROMPT_BATCHES = 10
"""After this many in a day, new ids are gathered for an hour."""
LISTED_ONLY, WAITING = 0, -1

Ledger = dict[int, set[bytes]]
"""The flagged ids by the start of their batch, or under LISTED_ONLY, or WAITING for a batch."""


@dataclass(frozen=True)
class Batches:
    alert: str
    scene: Scene
    episodes: Episodes
    acknowledged: Collection[str]

    def advance(self, before: Ledger, starts: list[int], backlog: int, hold: int) -> Ledger:
        """Flags dated up to `backlog` are only listed, and those after `hold` have to wait.

        `starts` are those of the last batches; a new one is added to them.
        """
        at, times = self.scene.head.at, self._flags["time"]
        standing, waiting = self._ids(slice(None)), before.get(WAITING, set())
        seen = (standing & set().union(*before.values()) | self._ids(times <= backlog)) - waiting
        ledger, waiting = self._carried_on(before, standing), self._unhandled(standing - seen)
        new = waiting - self._ids(times > hold)
        if new and _may_announce(starts, at):
            self.episodes.start(self.alert, self._finding(new), at)
            ledger[at], starts[:] = new, [*starts, at][-PROMPT_BATCHES:]
        others = {LISTED_ONLY: seen, WAITING: waiting}
        return ledger | {key: ids.difference(*ledger.values()) for key, ids in others.items()}

    def _carried_on(self, before: Ledger, standing: set[bytes]) -> Ledger:
        """The batches that still have ids to deal with; the others are ended."""
        at, ledger = self.scene.head.at, {}
        for episode in self.episodes.of(self.alert):
            announced = before.get(episode.started_at, set())
            ids = self._unhandled(announced & standing)
            if not ids or abs(at - episode.started_at) >= BATCH_LIFE:
                self.episodes.end(episode, at)
                continue
            ledger[episode.started_at] = ids
            if ids != announced:
                self.episodes.update(episode, self._finding(ids))
        return ledger

    @cached_property
    def _flags(self) -> Table:
        return live_flags(TICKETS[self.alert], self.scene)

    def _ids(self, rows: Array | slice) -> set[bytes]:
        return set(self._flags["id"][rows].tolist())

    def _unhandled(self, ids: set[bytes]) -> set[bytes]:
        return {id for id in ids if spell_id(id) not in self.acknowledged}

    def _finding(self, ids: set[bytes]) -> Finding:
        return batch(TICKETS[self.alert], self._flags, ids, self.scene)


def _may_announce(starts: list[int], at: int) -> bool:
    """A clock that went back holds nothing up."""
    today = [start for start in starts if 0 <= at - start < DAY]
    return at not in starts and (len(today) < PROMPT_BATCHES or at - today[-1] >= HOUR)
