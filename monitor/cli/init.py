import math
import sys
from pathlib import Path
from typing import Any

import click

from monitor.cli.options import config_option


def _duration(ctx: click.Context, param: click.Parameter, text: str | None) -> str | None:
    if text and text != "none":
        from monitor.config.values import Span

        try:
            Span.parse_positive(text)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None
    return text


def _size(ctx: click.Context, param: click.Parameter, text: str | None) -> str | None:
    if text and text != "none" and not 0 < click.FLOAT(text, param, ctx) < math.inf:
        raise click.BadParameter("use a number above 0")
    return text


@click.command()
@click.argument("url")
@click.option("--name", help="Of the model.")
@click.option("--predictions", metavar="TABLE", help="Where predictions are logged.")
@click.option("--actuals", metavar="TABLE", help="Where actuals are; it may be the same table.")
@click.option("--id", metavar="COLUMN", multiple=True, help="Repeat it for a composite id.")
@click.option("--actual-id", metavar="COLUMN", multiple=True, help="Where it has another name.")
@click.option("--time", metavar="COLUMN", help="When the prediction was made.")
@click.option("--arrival", metavar="COLUMN", help="When the actual arrived; elapsed; prediction.")
@click.option("--predicted", metavar="COLUMN", help="The predicted value.")
@click.option("--actual", metavar="COLUMN", help="The actual value.")
@click.option("--version", metavar="COLUMN", help="The model's version, or none.")
@click.option("--cancelled", metavar="SQL", help="Holds where no actual is expected, or none.")
@click.option("--unit", help="Of the predicted value, such as days.")
@click.option("--timezone", metavar="ZONE", help="Of times that are stored without a zone.")
@click.option("--feature", metavar="COLUMN", multiple=True, help="Repeat it for each, or none.")
@click.option("--segment", metavar="COLUMN", multiple=True, help="Repeat it for each, or none.")
@click.option("--outlier-error", metavar="SIZE", callback=_size, help="The limit, or none.")
@click.option("--overdue", metavar="DURATION", callback=_duration, help="The deadline, or none.")
@click.option("--no-input", is_flag=True, help="Never ask, even on a terminal.")
@config_option
def init(url: str, no_input: bool, config: Path, **flags: Any) -> None:
    """Look at a database and write a starter configuration.

    URL is like postgresql://user@host/database or mysql://user@host/database, or the path of a
    SQLite file. It asks where it is unsure; the options answer in advance, and a COLUMN may be a
    SQL expression. It never overwrites a file, and never writes a password.
    """
    from monitor.onboarding.interview import Interview
    from monitor.onboarding.starter import write_starter
    from monitor.output.terminal import plain

    answers = {name.replace("_", "-"): value for name, value in flags.items()}
    interview = Interview(answers, can_ask=not no_input and sys.stdin.isatty())
    steps = write_starter(url, config, interview)
    for remark in interview.told:
        click.echo(plain(remark), err=True)
    click.echo(f"\nWrote {config}. Read it, then:")
    for step in steps:
        click.echo(f"  {plain(step)}")
