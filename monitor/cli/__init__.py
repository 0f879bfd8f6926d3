"""The command line. A command imports what it needs when it runs, so that `--help` is quick."""

import importlib
import sys
from typing import Any

import click

from monitor.errors import MonitorError
from monitor.memory import limit_fragmentation
from monitor.redaction import redact

# Each is the name of a module here, and of the command in it.
COMMANDS = (
    "demo",
    "init",
    "check",
    "baseline",
    "run",
    "once",
    "flags",
    "alerts",
    "ack",
    "backtest",
    "report",
    "explain",
    "drift",
    "compare",
    "estimate",
    "schema",
)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(
            importlib.import_module(f"{__name__}.{cmd_name}"), cmd_name
        )
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except MonitorError as error:
            click.echo(f"Error: {redact(str(error))}", err=True)
            ctx.exit(error.exit_status)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="regression-monitor", prog_name="model-monitor")
def main() -> None:
    """Monitor regression models from the predictions and actuals in a SQL database."""
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    limit_fragmentation()
