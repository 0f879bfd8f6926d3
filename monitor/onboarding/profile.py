"""What a sample of its values says about each column of a table."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.onboarding import names
from monitor.source.columns import NUMBERS, TIMES, Kind
from monitor.source.survey import Survey
from monitor.stats.table import Array

_NUMBER = re.compile(r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]00:00:00(\.0+)?)?")
_ZONED = re.compile(r".{16,}(Z|[-+]\d\d(:?\d\d)?)")
_EPOCH = re.compile(r"[1-3]\d{9}(\d{3}){0,3}(\.\d*)?")
YES, NO = {"true", "t", "1", "y", "yes"}, {"false", "f", "0", "n", "no"}


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    values: Sequence[str | None]

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(value for value in self.values if value is not None)

    @cached_property
    def filled(self) -> Array:
        return np.array([value is not None for value in self.values], bool)

    @cached_property
    def numbers(self) -> Array:
        return np.array([float(v) for v in self.values if v and _NUMBER.fullmatch(v)])

    @cached_property
    def is_time(self) -> bool:
        if self.kind in TIMES or self._mostly(_ISO_TIME):
            return True
        return names.TIME(self.name) and (self._mostly(_EPOCH) or self._is_unknown)

    @cached_property
    def is_number(self) -> bool:
        holds_numbers = self.kind in NUMBERS or self._mostly(_NUMBER) or self._is_unknown
        return (holds_numbers or self.kind is Kind.INTERVAL) and not (self.is_time or self.is_flag)

    @cached_property
    def is_flag(self) -> bool:
        spellings = set(map(str.lower, self.counts))
        return self.kind is Kind.BOOLEAN or (bool(spellings) and spellings <= YES | NO)

    @property
    def is_fractional(self) -> bool:
        return self.is_number and bool((self.numbers % 1).any())

    @property
    def is_date(self) -> bool:
        return self._mostly(_DATE)

    @property
    def lacks_zone(self) -> bool:
        return (
            self.kind is not Kind.ZONED_TIME
            and self._mostly(_ISO_TIME)
            and not self._mostly(_ZONED)
        )

    def is_filled_with(self, other: "Column") -> bool:
        """Whether both are NULL in the same rows, as columns that are filled in later are."""
        gaps = ~self.filled | ~other.filled
        return bool(gaps.any() and (self.filled == other.filled)[gaps].mean() > 0.9)

    @property
    def _is_unknown(self) -> bool:
        return self.kind is Kind.DYNAMIC and not self.counts

    def _mostly(self, pattern: re.Pattern[str]) -> bool:
        matching = sum(count for value, count in self.counts.items() if pattern.fullmatch(value))
        return matching > 0.9 * (self.counts.total() - self.counts[""])


class Profile:
    def __init__(self, survey: Survey) -> None:
        self.survey, self.table = survey, survey.table
        self.columns = [
            Column(name, survey.kinds[name], values) for name, values in survey.sample().items()
        ]
        self.times = [column for column in self.columns if column.is_time]

    def column(self, name: str | None) -> Column | None:
        """None for an expression."""
        return next((c for c in self.columns if c.name.lower() == (name or "").lower()), None)

    def keys(self, columns: Sequence[str], limit: int) -> set[tuple[str, ...]]:
        """Evenly spread over the sample."""
        chosen = [column.values for column in map(self.column, columns) if column]
        rows = [tuple(map(str, row)) for row in zip(*chosen, strict=True) if None not in row]
        return set(rows[:: len(rows) // limit + 1])
