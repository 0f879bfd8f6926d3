import sys
from pathlib import Path
from typing import Any

import click

from monitor.cli.options import config_option, format_option
from monitor.errors import MonitorError

_TABLE_ROWS = 20


@click.command()
@click.argument("model")
@click.option("--kind", type=click.Choice(["overdue", "outlier", "out_of_range"]))
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    help=f"Only the newest of each kind.  [default: {_TABLE_ROWS} in a table, else all]",
)
@format_option("table", "json", "csv")
@config_option
def flags(model: str, kind: Any, limit: int | None, form: str, config: Path) -> None:
    """List the rows to look at, as of the last cycle."""
    from monitor.config.load import load_settings
    from monitor.output.documents import as_json, flag_document, write_flags_csv
    from monitor.output.tables import print_flags
    from monitor.snapshot.flags import flag_table, flags_in
    from monitor.snapshot.structure import FLAG_KINDS
    from monitor.state.store import open_state

    settings = load_settings(config)
    unit = settings.model(model).unit
    newest = slice(limit or (_TABLE_ROWS if form == "table" else None))
    with open_state(settings.state) as state, state.cache(model).view() as stored:
        head, snapshot = stored.head, stored.status and stored.status.snapshot
        if not head or not snapshot:
            raise MonitorError(f"no cycle of {model} has finished yet; run `model-monitor once`")
        kinds = [kind] if kind else FLAG_KINDS
        tables = {each: flag_table(each, head, stored.summaries).take(newest) for each in kinds}
    found = (flag for each, table in tables.items() for flag in flags_in(table, each, head, unit))
    if form == "json":
        click.echo(as_json([flag_document(flag) for flag in found]))
    elif form == "csv":
        write_flags_csv(found, sys.stdout)
    else:
        print_flags(found)
    for each, table in tables.items():
        if (total := snapshot.flags.get(each)) is None:
            click.echo(f"Not looked for: {each} flags need {_NEEDS[each]}.", err=True)
        elif table.size < total:
            more = "--limit" if table.size == newest.stop else "max_flags"
            click.echo(
                f"The newest {table.size:,} of {total:,} {each} flags; see {more}.", err=True
            )


_NEEDS = {
    "overdue": "an overdue rule",
    "outlier": "an outliers rule",
    "out_of_range": "features and a baseline",
}
