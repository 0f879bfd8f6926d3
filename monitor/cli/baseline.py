from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from monitor.cli.options import Instant, config_option
from monitor.errors import ConfigError, MonitorError

if TYPE_CHECKING:
    from monitor.state.baselines import BaselineStore
    from monitor.stats.training import Baselines


class StoreByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] not in (*self.commands, *ctx.help_option_names):
            args = ["store", *args]
        return super().parse_args(ctx, args)


@click.group(cls=StoreByDefault, subcommand_metavar="[COMMAND] MODEL [OPTIONS]...")
def baseline() -> None:
    """Store and manage what a model was trained on.

    \b
    Without a command it stores; `baseline store --help` lists the options.
      model-monitor baseline MODEL --file training.csv
      model-monitor baseline MODEL --version v2 --table training --holdout
      model-monitor baseline MODEL --query 'SELECT * FROM orders WHERE in_training'
      model-monitor baseline MODEL --from 2026-01-01 --to 2026-02-01
    """


@baseline.command()
@click.argument("model")
@click.option("--version", default="", help="Else it serves every version without its own.")
@click.option("--file", type=click.Path(exists=True, path_type=Path), help="CSV or Parquet.")
@click.option("--table", help="A table or view in the model's source.")
@click.option("--query", help="A SELECT on the model's source.")
@click.option("--from", "start", type=Instant(), help="The predictions logged from this time on.")
@click.option("--to", "end", type=Instant(), help="With --from: and before this time.")
@click.option("--holdout", is_flag=True, help="The rows were held out: store their error too.")
@click.option("--predicted", metavar="COLUMN", help="Where it is not called predictions.value.")
@click.option("--actual", metavar="COLUMN", help="Where it is not called actuals.value.")
@click.option("--skip-missing", is_flag=True, help="Leave out the features that the rows lack.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark of a CSV file.")
@click.option("--encoding", default="utf-8", help="Of a CSV file that is not in UTF-8.")
@config_option
def store(
    model: str,
    version: str,
    holdout: bool,
    predicted: str | None,
    actual: str | None,
    skip_missing: bool,
    config: Path,
    **where: Any,
) -> None:
    """Store the range and distribution of the features.

    It replaces the version's baseline, and a running daemon picks it up by itself.
    """
    from monitor.baselines.build import Choices, build_baseline
    from monitor.baselines.display import print_baseline
    from monitor.baselines.origins import Origin, open_rows
    from monitor.config.load import load_settings
    from monitor.state.store import open_state

    origin, choices = Origin(**where), Choices(holdout, predicted, actual, skip_missing)
    given = [
        each for each in (origin.file, origin.table, origin.query, origin.start) if each is not None
    ]
    if len(given) != 1 or not str(given[0]).strip() or (origin.end and not origin.start):
        raise click.UsageError("give one of --file, --table, --query and --from (with --to)")
    if actual and (origin.start or not holdout):
        raise click.UsageError("--actual goes with --holdout, on a file, a table or a query")
    settings = load_settings(config)
    with open_rows(settings, model, version, origin, choices) as rows:
        made = build_baseline(rows, settings.model(model), choices)
    with open_state(settings.state) as state:
        state.baselines.save(model, version, made)
    print_baseline(model, version, made)


@baseline.command("list")
@config_option
def list_all(config: Path) -> None:
    """List the stored baselines."""
    from monitor.baselines.display import print_listing

    with _open_store(config) as stored:
        listed = stored.listed()
    if listed:
        print_listing(listed)
    else:
        click.echo("No baseline is stored; see `model-monitor baseline --help`.", err=True)


@baseline.command()
@click.argument("model")
@click.option("--version", help="Only this version's own.")
@config_option
def show(model: str, version: str | None, config: Path) -> None:
    """Show a model's training ranges."""
    from monitor.baselines.display import print_baseline

    with _open_store(config) as stored:
        for name, each in _chosen(stored, model, version).items():
            print_baseline(model, name, each)


@baseline.command()
@click.argument("model")
@click.option("--version", help="Only this version's own.")
@click.option(
    "--out", type=click.Path(dir_okay=False, allow_dash=True), default="-", help="Else to stdout."
)
@config_option
def export(model: str, version: str | None, out: str, config: Path) -> None:
    """Write a model's baselines as JSON."""
    from monitor.baselines.exchange import export_baselines

    with _open_store(config) as stored:
        content = export_baselines(_chosen(stored, model, version))
    try:
        with click.open_file(out, "wb") as file:
            file.write(content)
    except OSError as error:
        raise MonitorError(f"cannot write {out}: {error.strerror}") from None


@baseline.command("import")
@click.argument("model")
@click.argument("file", type=click.File("rb"))
@config_option
def import_file(model: str, file: BinaryIO, config: Path) -> None:
    """Store the baselines that `export` wrote to FILE (- for stdin)."""
    from monitor.baselines.display import print_baseline
    from monitor.baselines.exchange import import_baselines

    with _open_store(config, model) as stored:
        versions = import_baselines(file)
        stored.save_all(model, versions)
    for version, each in versions.items():
        print_baseline(model, version, each)


@baseline.command()
@click.argument("model")
@click.option("--version", default="", help="Else the one that serves every version.")
@config_option
def remove(model: str, version: str, config: Path) -> None:
    """Remove one baseline."""
    from monitor.baselines.display import served

    with _open_store(config) as stored:
        _chosen(stored, model, version)
        stored.remove(model, version)
    click.echo(f"Removed the baseline of {model} for {served(version)}.")


@contextmanager
def _open_store(config: Path, configured: str | None = None) -> Iterator["BaselineStore"]:
    from monitor.config.load import load_settings
    from monitor.state.store import open_state

    settings = load_settings(config)
    if configured is not None:
        settings.model(configured)
    with open_state(settings.state) as state:
        yield state.baselines


def _chosen(stored: "BaselineStore", model: str, version: str | None) -> "Baselines":
    from monitor.baselines.display import served

    if found := {name: each for name, each in stored.of(model).items() if version in (None, name)}:
        return found
    which = "" if version is None else f" for {served(version)}"
    raise ConfigError(f"{model} has no baseline{which}; `model-monitor baseline list` shows all")
