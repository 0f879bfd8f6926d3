"""Monitors regression models from the predictions and actuals logged in a SQL database."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from monitor.baselines.api import save_baseline

__all__ = ["save_baseline"]


def __getattr__(name: str) -> Any:
    """Imported on first use, since every command imports this package."""
    if name != "save_baseline":
        raise AttributeError(f"module 'monitor' has no attribute {name!r}")
    from monitor.baselines.api import save_baseline

    return save_baseline
