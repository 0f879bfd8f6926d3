from pathlib import Path

import click

from monitor.cli.options import config_option


@click.command()
@config_option
def run(config: Path) -> None:
    """Run the daemon."""
    from monitor.daemon.main import serve

    serve(config)
