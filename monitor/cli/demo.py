from pathlib import Path

import click


@click.command()
@click.option(
    "--folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="bookstore-demo",
    show_default=True,
    help="For the demo's configuration and databases. A second run carries on from the first.",
)
@click.option(
    "--listen",
    metavar="HOST:PORT",
    default="127.0.0.1:10311",
    show_default=True,
    help="Beyond loopback, the status page needs a password in MODEL_MONITOR_PASSWORD.",
)
@click.option(
    "--source",
    metavar="URL",
    envvar="MODEL_MONITOR_DEMO_SOURCE",
    show_envvar=True,
    help="An empty PostgreSQL database to hold the shop's tables, in place of SQLite.",
)
@click.option("--no-serve", is_flag=True, help="Print the figures and exit.")
def demo(folder: Path, listen: str, source: str | None, no_serve: bool) -> None:
    """Try the monitor on a simulated bookstore, with nothing to set up.

    Trains two delivery-time models, logs 90 days of their predictions and prints the figures.
    Then it serves the status page and the metrics while orders go on arriving.
    """
    click.echo("Training two models and simulating a bookstore's orders...", err=True)
    from monitor.demo.main import run_demo

    run_demo(folder, listen, source, keep_serving=not no_serve)
