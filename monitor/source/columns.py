"""The types of SQL expressions, and the forms in which their values travel."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from itertools import count

import numpy as np

from monitor.stats.table import Array


class Kind(Enum):
    INTEGER = auto()
    FLOAT = auto()
    FLOAT32 = auto()
    DECIMAL = auto()
    BOOLEAN = auto()
    TEXT = auto()
    UUID = auto()
    DATE = auto()
    LOCAL_TIME = auto()
    ZONED_TIME = auto()
    INTERVAL = auto()
    DYNAMIC = auto()
    """SQLite: each value has a type of its own."""
    OTHER = auto()


NUMBERS = frozenset({Kind.INTEGER, Kind.FLOAT, Kind.FLOAT32, Kind.DECIMAL})
TIMES = frozenset({Kind.DATE, Kind.LOCAL_TIME, Kind.ZONED_TIME})


@dataclass(frozen=True)
class Expression:
    sql: str
    kind: Kind


NULL_BYTES = b"\xff"
"""Stands for NULL among packed strings; it is not valid UTF-8."""


class Coder:
    """Numbers values in the order of their first appearance, without a Python call for each."""

    def __init__(self) -> None:
        self.codes: defaultdict[object, int] = defaultdict(count().__next__)

    def encode(self, values: Iterable[object]) -> Array:
        return np.fromiter(map(self.codes.__getitem__, values), np.int64)

    @property
    def values(self) -> list[object]:
        return [None if value == NULL_BYTES else value for value in self.codes]


@dataclass(frozen=True)
class Field:
    """A column to fetch: as int64 (never NULL), as float64 (NULL is NaN), or as codes."""

    sql: str
    form: type[int] | type[float] | Coder
