"""Searches and pages the flags as columns, so that only those shown become objects."""

import io
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from monitor.output.documents import write_flags_csv
from monitor.snapshot.flags import flag_table, flags_in
from monitor.snapshot.structure import FLAG_KINDS, Flag, FlagKind
from monitor.stats.rows import ID_SEPARATOR
from monitor.stats.table import Table
from monitor.summaries.head import Head
from monitor.summaries.store import Summaries

_BATCH = 2000


@dataclass(frozen=True)
class Listing:
    """Kind by kind, each newest first."""

    head: Head
    unit: str
    tables: dict[FlagKind, Table]

    @classmethod
    def of(cls, head: Head, summaries: Summaries, unit: str) -> "Listing":
        return cls(head, unit, {kind: flag_table(kind, head, summaries) for kind in FLAG_KINDS})

    @property
    def size(self) -> int:
        return sum(table.size for table in self.tables.values())

    def only(self, kind: FlagKind | None) -> "Listing":
        kept = {each: table for each, table in self.tables.items() if kind in (each, None)}
        return Listing(self.head, self.unit, kept)

    def newest(self, rows: int) -> "Listing":
        kept = {kind: table.take(slice(rows)) for kind, table in self.tables.items()}
        return Listing(self.head, self.unit, kept)

    def search(self, text: str) -> "Listing":
        """The flags whose id contains `text`. Within a kind, an id that equals it comes first."""
        found = {kind: _matching(table, text.encode()) for kind, table in self.tables.items()}
        return Listing(self.head, self.unit, found)

    def page(self, offset: int, limit: int) -> list[Flag]:
        flags: list[Flag] = []
        for kind, table in self.tables.items():
            rows = table.take(slice(offset, offset + limit - len(flags)))
            flags += flags_in(rows, kind, self.head, self.unit)
            offset = max(offset - table.size, 0)
        return flags


def csv_pieces(listing: Listing) -> Iterator[str]:
    """A few rows at a time, so that a download of any size takes little memory."""
    for offset in range(0, max(listing.size, 1), _BATCH):
        write_flags_csv(listing.page(offset, _BATCH), text := io.StringIO())
        yield text.getvalue().partition("\n")[2] if offset else text.getvalue()


def _matching(table: Table, text: bytes) -> Table:
    if not text or not table.size:
        return table
    ids = np.strings.replace(table["id"], ID_SEPARATOR.encode(), b",")
    rows = np.flatnonzero(np.strings.find(ids, text) >= 0)
    return table.take(rows[np.argsort(ids[rows] != text, kind="stable")])
