from pathlib import Path

import click

from monitor import instants
from monitor.cli.options import at_option, config_option
from monitor.errors import ConfigError, MonitorError


@click.command()
@click.argument("model")
@at_option
@click.option("--window", help="One of the model's windows.  [default: the nearest to its alerts']")
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="The HTML file to write.",
)
@config_option
def report(model: str, at: int | None, window: str | None, out: Path, config: Path) -> None:
    """Write a model's status page as one HTML file.

    The file needs no network, and holds ids. The state is left as it is, so this is safe beside a
    running daemon.
    """
    from monitor.config.load import load_settings
    from monitor.output.terminal import progress_bar
    from monitor.state.store import open_state
    from monitor.web.content.past import dossier_at
    from monitor.web.drawing.html import render

    settings, now = load_settings(config), instants.now()
    windows = [str(length) for length in settings.model(model).windows]
    if window not in (None, *windows):
        raise ConfigError(f"{model} has no window {window!r}; choose from {', '.join(windows)}")
    if at is not None and at > now:
        raise ConfigError(f"--at {instants.rfc3339(at)} has not happened yet")
    if not out.parent.is_dir():
        raise ConfigError(f"cannot write {out}: there is no folder {out.parent}")
    with open_state(settings.state) as state, progress_bar(f"Reading {model}") as progress:
        dossier = dossier_at(settings, state, model, at or now, window, progress)
    try:
        out.write_text(render("model.html", dossier=dossier, root=None), encoding="utf-8")
    except OSError as error:
        raise MonitorError(f"cannot write {out}: {error.strerror}") from None
    click.echo(f"Wrote {out}.", err=True)
