from pathlib import Path

import click

from monitor import instants
from monitor.cli.options import config_option
from monitor.errors import ConfigError


@click.command()
@click.argument("model")
@click.argument("ids", nargs=-1)
@click.option("--alert", metavar="NAME", help="Accept the level that this alert is firing for.")
@click.option("--segment", help="With --alert SegmentBiased: only this segment.")
@click.option("--value", help="With --alert SegmentBiased: only this value.")
@click.option("--note", default="", help="Who is on it, or why it is acceptable.")
@click.option("--undo", is_flag=True, help="Take it back.")
@config_option
def ack(
    model: str,
    ids: tuple[str, ...],
    alert: str | None,
    segment: str | None,
    value: str | None,
    note: str,
    undo: bool,
    config: Path,
) -> None:
    """Record that someone is handling flagged ids, or accept an alert's new level."""
    from monitor.alerts import acknowledge
    from monitor.alerts.listing import describe_acceptance
    from monitor.alerts.wording import counted
    from monitor.config.alerts import ALERT_NAMES
    from monitor.config.load import load_settings
    from monitor.output.terminal import plain
    from monitor.state.alerts import AlertStore
    from monitor.state.store import open_state

    if bool(ids) == bool(alert) or (ids and (segment, value) != (None, None)):
        raise click.UsageError("give either ids, or --alert with any --segment and --value")
    if alert and alert not in ALERT_NAMES:
        raise ConfigError(f"no alert is called {alert!r}; choose from {', '.join(ALERT_NAMES)}")
    settings = load_settings(config)
    settings.model(model)
    with open_state(settings.state) as state:
        store, levels, now = AlertStore(state.database, model), [], instants.now()
        if alert and undo:
            levels = acknowledge.unaccept(store, alert, segment, value)
        elif alert:
            levels = acknowledge.accept(store, alert, segment, value, note, now)
        elif undo:
            acknowledge.withdraw(store, ids)
        else:
            acknowledge.acknowledge(store, state.cache(model), ids, note, now)
    verb = "Withdrew" if undo else "Accepted" if alert else "Acknowledged"
    for what in map(describe_acceptance, levels) if alert else [counted(len(set(ids)), "id")]:
        click.echo(plain(f"{verb} {what}."))
    click.echo("The daemon takes this up in its next cycle.", err=True)
