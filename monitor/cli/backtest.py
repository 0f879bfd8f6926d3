from pathlib import Path

import click

from monitor import instants
from monitor.cli.options import Instant, config_option, format_option
from monitor.errors import ConfigError

MAX_STEPS = 20_000


@click.command()
@click.argument("models", nargs=-1)
@click.option("--from", "start", type=Instant(), required=True, help="UTC unless it has an offset.")
@click.option("--to", "end", type=Instant(), help="[default: now]")
@click.option("--step", default="1d", show_default=True, help="Between judgements, such as 1h.")
@format_option("table", "json")
@config_option
def backtest(
    models: tuple[str, ...], start: int, end: int | None, step: str, form: str, config: Path
) -> None:
    """Show the alerts that would have fired, for all models or those named."""
    from monitor.alerts import listing, replay
    from monitor.alerts.structure import folded
    from monitor.config.load import load_settings
    from monitor.cycle.oneoff import open_subject
    from monitor.output.terminal import progress_bar
    from monitor.state.store import open_state, scratch_state

    steps, settings, episodes = _steps(start, end, step), load_settings(config), []
    url = settings.state
    is_absent = url.drivername == "sqlite" and not Path(str(url.database)).exists()
    with scratch_state() if is_absent else open_state(url) as state:
        for name in models or settings.models:
            with open_subject(settings, state, name) as subject, progress_bar(name) as progress:
                watch = replay.backtest(subject, steps, progress)
            found = [each.as_opened() for each in watch.episodes.changed.values()]
            episodes += found
            if form == "table":
                listing.print_backtest(name, found)
            listing.print_unjudged(f"{name}, at the end", watch.memory.unjudged)
    if form == "json":
        listing.print_json(folded(episodes)[::-1])


def _steps(start: int, end: int | None, step: str) -> list[int]:
    from monitor.config.values import Span

    try:
        length = Span.parse_positive(step)
    except ValueError as error:
        raise ConfigError(f"--step: {error}") from None
    end = min(end or instants.LATEST, instants.now())
    if start > end:
        raise ConfigError("--from must be in the past, and no later than --to")
    if len(steps := range(start, end, length)) > MAX_STEPS:
        raise ConfigError(f"that is {len(steps):,} steps, over {MAX_STEPS:,}; use a longer --step")
    return [*steps, end]
