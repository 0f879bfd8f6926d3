from pathlib import Path

import click

from monitor.cli.options import at_option, config_option, format_option
from monitor.errors import MonitorError
from monitor.redaction import redact


@click.command()
@click.argument("models", nargs=-1)
@at_option
@format_option("table", "json", "prometheus")
@config_option
def once(models: tuple[str, ...], at: int | None, form: str, config: Path) -> None:
    """Run one cycle and print the figures.

    Covers the MODELS named, or all. It notifies no one, and is safe beside a running daemon.
    """
    from monitor.config.load import load_settings
    from monitor.cycle.oneoff import one_cycle
    from monitor.output.documents import as_json, status_document
    from monitor.output.metrics import exposition
    from monitor.output.tables import print_snapshot
    from monitor.output.terminal import progress_bar
    from monitor.snapshot.structure import Status
    from monitor.source.dialects import dialect_for
    from monitor.state.store import open_state

    settings = load_settings(config)
    names = list(dict.fromkeys(models or settings.models))
    for name in names:  # an unknown name or a missing driver is refused before any work is done
        dialect_for(settings.source_of(name))
    statuses, exit_status = [], 0
    with open_state(settings.state) as state:
        for name in names:
            try:
                with (
                    progress_bar(f"Reading {name}") as progress,
                    one_cycle(settings, state, name, at, progress) as (status, _),
                ):
                    statuses.append(status)
            except MonitorError as error:
                statuses.append(Status(name, error=redact(str(error))))
                click.echo(f"Error: {name}: {statuses[-1].error}", err=True)
                exit_status = max(exit_status, error.exit_status)
    if form == "prometheus":
        click.echo(exposition(statuses), nl=False)
    elif form == "json":
        click.echo(as_json([status_document(status) for status in statuses]))
    else:
        for snapshot in filter(None, (status.snapshot for status in statuses)):
            print_snapshot(snapshot)
    raise SystemExit(exit_status)
