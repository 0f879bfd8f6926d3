"""What the commands of an investigation share."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from monitor.cli.options import Decorator

if TYPE_CHECKING:
    from monitor.config.values import Span
    from monitor.cycle.job import Job, Subject


class Length(click.ParamType):  # type: ignore[type-arg]
    name = "duration"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> "Span":
        from monitor.config.values import Span

        try:
            return Span.parse_positive(value)
        except ValueError as error:
            self.fail(str(error))


def window_option(help: str) -> Decorator:
    return click.option("--window", type=Length(), help=help)


@contextmanager
def subject_of(config: Path, model: str) -> Iterator["Subject"]:
    from monitor.config.load import load_settings
    from monitor.cycle.oneoff import open_subject
    from monitor.state.store import open_state

    settings = load_settings(config)
    with open_state(settings.state) as state, open_subject(settings, state, model) as subject:
        yield subject


@contextmanager
def cycled(config: Path, model: str, at: int | None) -> Iterator["Job"]:
    from monitor.config.load import load_settings
    from monitor.cycle.oneoff import one_cycle
    from monitor.output.terminal import progress_bar
    from monitor.state.store import open_state

    settings = load_settings(config)
    with open_state(settings.state) as state, ExitStack() as stack:
        with progress_bar(f"Reading {model}") as progress:
            _, job = stack.enter_context(one_cycle(settings, state, model, at, progress))
        yield job
