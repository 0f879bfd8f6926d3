"""How numbers and times are written for people. An unknown figure is a dash, never a zero."""

from monitor.instants import to_datetime
from monitor.snapshot.structure import Figures

UNKNOWN = "–"
THIN_SEGMENT = 30
"""Fewer scored predictions than this prove nothing."""


def number(value: float | None, sign: str = "") -> str:
    if value is None:
        return UNKNOWN
    size = abs(value)
    if size >= 1e9 or 0 < size < 0.0001:
        return f"{value:{sign}.2e}"
    decimals = 5 if 0 < size < 0.001 else 3 - sum(size >= limit for limit in (10, 100, 1000))
    return f"{value:{sign},.{decimals}f}"


def signed(value: float | None) -> str:
    return number(value, "+")


def count(value: int | None) -> str:
    return UNKNOWN if value is None else f"{value:,}"


def share(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:.1%}"


def bias_interval(figures: Figures) -> str:
    if figures.bias_lower is None:
        return UNKNOWN
    return f"{signed(figures.bias_lower)} to {signed(figures.bias_upper)}"


def certain_bias(figures: Figures) -> float:
    """How far the whole interval is from zero, to rank segments by; -1 with too few rows."""
    if figures.count < THIN_SEGMENT or figures.bias_lower is None or figures.bias_upper is None:
        return -1
    return max(figures.bias_lower, -figures.bias_upper, 0)


def moment(instant: int | None) -> str:
    return UNKNOWN if instant is None else f"{to_datetime(instant):%Y-%m-%d %H:%M:%S} UTC"
