"""Axes for leather. Its own pad the range widely, and fail on very large or very close numbers."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import leather

from monitor.instants import DAY, HOUR, WEEK, to_datetime

LARGEST = 1e300
"""Values are drawn no further out than this, so that their differences stay finite."""
_TIME_STEPS = (HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 4 * DAY, WEEK, 2 * WEEK)
_A_MONDAY = 4 * DAY
_TICKS = 5


@dataclass(frozen=True)
class Numbers(leather.Scale):  # type: ignore[misc]
    low: float
    high: float
    suffix: str = ""

    @classmethod
    def around(cls, values: Iterable[float | None], suffix: str = "") -> "Numbers":
        """With a little room at each end that is not zero."""
        known = [min(max(v, -LARGEST), LARGEST) for v in values if v is not None] or [0]
        low, high = min(known), max(known)
        room = max((high - low) * 0.05, abs(high) * 1e-12) if high > low else abs(high) / 10
        room = room if room > 1 / LARGEST else 1
        return cls(low - room if low else 0, high + room, suffix)

    def contains(self, value: float) -> bool:
        return True

    def project(self, value: float, start: float, end: float) -> float:
        position = (min(max(value, self.low), self.high) - self.low) / (self.high - self.low)
        return round(start + (end - start) * position, 1)

    def percent(self, value: float) -> float:
        return self.project(value, 0, 100)

    @property
    def step(self) -> float:
        least = (self.high - self.low) / _TICKS
        power = 10.0 ** math.floor(math.log10(least))
        return next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= least)

    def ticks(self) -> list[float]:
        first, last = math.ceil(self.low / self.step), math.floor(self.high / self.step)
        return [at * self.step for at in range(first, last + 1)]

    def format_tick(self, value: float, *_: int) -> str:
        for size, letter in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
            if size <= self.step < 1e12 and value:
                return f"{value / size:,.0f}{letter}".replace("-", "−")
        return f"{value:,.12g}{self.suffix}".replace("-", "−", value < 0)


class Counts(Numbers):
    @property
    def step(self) -> float:
        return max(super().step, 1)


class Times(Numbers):
    @property
    def step(self) -> float:
        least = (self.high - self.low) / _TICKS
        return next((s for s in _TIME_STEPS if s >= least), math.ceil(least / WEEK) * WEEK)

    def ticks(self) -> list[float]:
        first = int(self.low + (_A_MONDAY - self.low) % self.step)
        return list(range(first, int(self.high) + 1, int(self.step)))

    def format_tick(self, value: float, *_: int) -> str:
        moment = to_datetime(int(value))
        return f"{moment:%H:%M}" if value % DAY else f"{moment.day} {moment:%b}"
