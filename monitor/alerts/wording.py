"""The phrases that alerts' summaries share."""

import math
from typing import SupportsFloat

from monitor.alerts.evidence import Estimate
from monitor.config.model import Model
from monitor.summaries.head import HOURS_PER_DAY


def figure(value: SupportsFloat) -> str:
    size = abs(value := float(value))
    if not math.isfinite(size) or size >= 1e9 or 0 < size < 0.01:
        return f"{value:.2g}"
    return f"{value:,.{2 if size < 10 else 1 if size < 100 else 0}f}"


def amount(value: SupportsFloat, model: Model) -> str:
    return f"{figure(value)} {model.unit}".strip()


def span(hours: int) -> str:
    days, rest = divmod(hours, HOURS_PER_DAY)
    return f"{hours}h" if rest or days < 2 else f"{days}d"


def counted(count: SupportsFloat, noun: str) -> str:
    return f"{float(count):,.0f} {noun}{'' if count == 1 else 's'}"


def offset(bias: SupportsFloat, model: Model) -> str:
    """Where actuals lie beside their predictions, as in "0.52 days later"."""
    words = ("later", "earlier") if model.unit_length else ("higher", "lower")
    return f"{amount(abs(float(bias)), model)} {words[float(bias) > 0]}"


def bias_clause(bias: Estimate, hours: int, model: Model) -> str:
    size, margin = abs(bias.mean), bias.margin(0.95)
    return (
        f"{offset(bias.mean, model)} than predicted ({figure(size - margin)} to"
        f" {figure(size + margin)}, {counted(bias.count, 'prediction')} in {span(hours)})"
    )
