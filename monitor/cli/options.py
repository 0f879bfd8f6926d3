"""Options that several commands share."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from monitor import instants

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class Instant(click.ParamType):  # type: ignore[type-arg]
    name = "time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            self.fail(f"{value!r} is not a time such as 2026-10-01 or 2026-10-01T08:30:00Z")
        if not 1981 <= moment.year <= 3000:
            self.fail(f"{value!r} is not between the years 1981 and 3000")
        return instants.from_datetime(moment)


config_option: Decorator = click.option(
    "--config",
    "config",
    type=click.Path(dir_okay=False, path_type=Path),
    default="monitor.yaml",
    envvar="MODEL_MONITOR_CONFIG",
    show_default=True,
    help="The configuration file.",
)
at_option: Decorator = click.option(
    "--at", type=Instant(), help="As of this time (UTC unless it has an offset) instead of now."
)


def format_option(*formats: str) -> Decorator:
    return click.option(
        "--format", "form", type=click.Choice(formats), default=formats[0], show_default=True
    )
