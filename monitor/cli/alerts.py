from pathlib import Path

import click

from monitor.cli.options import Instant, config_option, format_option

_TABLE_ROWS = 30


@click.command()
@click.argument("models", nargs=-1)
@click.option("--firing", is_flag=True, help="Only those that are firing.")
@click.option("--since", type=Instant(), help="Leave out those that had ended by this time.")
@click.option(
    "--limit",
    type=click.IntRange(min=0),
    help=f"Of those that have ended.  [default: {_TABLE_ROWS} in a table, else all]",
)
@format_option("table", "json")
@config_option
def alerts(
    models: tuple[str, ...],
    firing: bool,
    since: int | None,
    limit: int | None,
    form: str,
    config: Path,
) -> None:
    """List the daemon's alerts, the firing ones first, for all models or those named."""
    from monitor.alerts import listing
    from monitor.alerts.structure import folded
    from monitor.config.load import load_settings
    from monitor.state.alerts import AlertStore
    from monitor.state.store import open_state

    settings = load_settings(config)
    names = {name: settings.model(name) for name in models or settings.models}
    with open_state(settings.state) as state:
        stores = [AlertStore(state.database, name) for name in names]
        found = [episode for store in stores for episode in store.recent(since=since)]
        notes = [(store.model, store.memory(), store.accepted().values()) for store in stores]
    ended = folded(episode for episode in found if episode.ended_at is not None and not firing)
    shown = ended[: _TABLE_ROWS if limit is None and form == "table" else limit]
    episodes = [*folded(episode for episode in found if episode.ended_at is None), *shown]
    if form == "json":
        listing.print_json(episodes)
    elif episodes:
        listing.print_episodes(episodes)
    if len(shown) < len(ended):
        click.echo(
            f"The newest {len(shown):,} of {len(ended):,} that ended; see --limit.", err=True
        )
    for name, memory, accepted in notes:
        count = sum(episode.model == name and episode.ended_at is None for episode in episodes)
        listing.print_standing(name, count, memory, accepted)
