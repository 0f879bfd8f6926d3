"""Named columns of equal length, and grouping over them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

MISSING = np.iinfo(np.int64).min
"""NULL in an integer column; it loses every maximum."""
NEVER = np.iinfo(np.int64).max
"""No time at all; it loses every minimum."""


class Table(dict[str, Array]):
    """A table with no columns stands for an empty one of any shape."""

    def __missing__(self, name: str) -> Array:
        if self:
            raise KeyError(name)
        return np.empty(0, np.int64)

    @property
    def size(self) -> int:
        for column in self.values():
            return len(column)
        return 0

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self.values())

    def take(self, rows: Array | slice) -> "Table":
        if isinstance(rows, np.ndarray) and rows.dtype == bool:
            rows = np.flatnonzero(rows)
        return Table({name: column[rows] for name, column in self.items()})

    def having(self, **columns: Array) -> "Table":
        """With these columns added or replaced."""
        return Table(self, **columns) if self else self

    def without(self, *names: str) -> "Table":
        return Table({name: column for name, column in self.items() if name not in names})


def concat(tables: Iterable[Table]) -> Table:
    filled = [table for table in tables if table.size]
    if len(filled) < 2:
        return filled[0] if filled else Table()
    return Table({name: np.concatenate([table[name] for table in filled]) for name in filled[0]})


@dataclass(frozen=True)
class Groups:
    """Rows assigned to groups numbered from 0."""

    codes: Array
    count: int

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.codes, minlength=self.count)

    @cached_property
    def example(self) -> Array:
        """One row of each group, or -1 for a group that has none."""
        rows = np.full(self.count, -1)
        rows[self.codes] = np.arange(len(self.codes))
        return rows

    def sum(self, values: Array) -> Array:
        """Integers wrap around, which checksums rely on."""
        if values.dtype == bool:
            return np.bincount(self.codes[values], minlength=self.count)
        totals = np.zeros(self.count, values.dtype)
        np.add.at(totals, self.codes, values)
        return totals

    def least(self, values: Array) -> Array:
        found = np.full(self.count, np.inf if values.dtype.kind == "f" else NEVER)
        np.minimum.at(found, self.codes, values)
        return found

    def greatest(self, values: Array) -> Array:
        found = np.full(self.count, -np.inf if values.dtype.kind == "f" else MISSING)
        np.maximum.at(found, self.codes, values)
        return found

    def best(self, *ranks: Array) -> Array:
        """Each group's row with the greatest ranks, in order of precedence; NaN is greatest."""
        contested = np.flatnonzero(self.sizes[self.codes] > 1)
        keys = [column[contested] for column in (*reversed(ranks), self.codes)]
        ordered = contested[np.lexsort(keys)]
        last = ordered[np.diff(self.codes[ordered], append=-1) != 0]
        winners = self.example.copy()
        winners[self.codes[last]] = last
        return winners


def group(first: Array, *others: Array) -> Groups:
    """Group rows by integer columns; groups are numbered in sorted order."""
    if not len(first):
        return Groups(np.empty(0, np.int64), 0)
    key, span = _offsets(first)
    for column in others:
        offsets, width = _offsets(column)
        if span * width >= 2**62:
            key, span = _ranks(key)
        key, span = key * width + offsets, span * width
    if span > 16 * len(key) + 4096:
        return Groups(*_ranks(key))
    # Few enough possible keys to tick them off, which is several times faster than sorting.
    seen = np.zeros(span, bool)
    seen[key] = True
    present, rank = np.flatnonzero(seen), np.empty(span, np.int32)
    rank[present] = np.arange(len(present))
    return Groups(rank[key].astype(np.int64), len(present))


def _offsets(column: Array) -> tuple[Array, int]:
    low = int(column.min())
    width = int(column.max()) - low + 1
    return _ranks(column) if width >= 2**31 else (column.astype(np.int64) - low, width)


def _ranks(column: Array) -> tuple[Array, int]:
    distinct, codes = np.unique(column, return_inverse=True)
    return codes, len(distinct)


def group_table(table: Table, keys: Sequence[str]) -> tuple[Groups, Table]:
    """The groups, and a table of their keys. No keys make one group."""
    groups = group(*[table[key] for key in keys] or [np.zeros(table.size, np.int64)])
    return groups, Table({key: table[key][groups.example] for key in keys})


def aggregate(
    table: Table,
    keys: Sequence[str],
    least: Collection[str] = (),
    greatest: Collection[str] = (),
) -> Table:
    """One row per key; the other columns are summed unless named as `least` or `greatest`."""
    if not table.size:
        return Table()
    groups, merged = group_table(table, keys)
    for name, column in table.without(*keys).items():
        combine = groups.least if name in least else groups.greatest if name in greatest else None
        merged[name] = (combine or groups.sum)(column)
    return merged


def tally(**keys: Array) -> Table:
    """The number of rows, `n`, for each combination of the keys."""
    groups, counted = group_table(Table(keys), list(keys))
    return counted.having(n=groups.sizes)
