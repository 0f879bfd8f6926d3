import logging
import signal
from pathlib import Path

import click

from monitor.cli.options import config_option
from monitor.errors import MonitorError


@click.command()
@click.option(
    "--log-format",
    type=click.Choice(["text", "json"]),
    default="text",
    show_default=True,
    help="json writes one object a line.",
)
@config_option
def run(log_format: str, config: Path) -> None:
    """Run the daemon.

    It computes every model each interval, and serves /metrics and the status page.
    SIGHUP reloads the configuration; SIGTERM or Ctrl-C stops it.
    """
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # while it starts, it has yet to read the file
    from monitor.daemon.main import serve

    try:
        serve(config, log_format)
    except MonitorError as error:
        if log_format == "text":
            raise
        logging.getLogger(__name__).critical("%s", error)
        raise SystemExit(error.exit_status) from None
