from pathlib import Path
from typing import Any

import click

from monitor import instants
from monitor.cli.analysing import subject_of, window_option
from monitor.cli.options import at_option, config_option, format_option
from monitor.errors import ConfigError

_PASSING = {"no-worse": ("better", "no_difference"), "better": ("better",)}
_REFUSED, _UNDECIDED = 3, 4


@click.command()
@click.argument("model")
@click.argument("incumbent")
@click.argument("candidate")
@click.option(
    "--require",
    type=click.Choice(list(_PASSING)),
    default="no-worse",
    show_default=True,
    help="What the candidate must be shown to be, for exit status 0.",
)
@click.option(
    "--margin",
    type=float,
    help="The change that matters, as a share of the incumbent's MAE.  [default: analysis.margin]",
)
@window_option("Of the predictions made in this long.  [default: history]")
@at_option
@format_option("table", "json")
@config_option
def compare(
    model: str,
    incumbent: str,
    candidate: str,
    require: str,
    margin: float | None,
    window: Any,
    at: int | None,
    form: str,
    config: Path,
) -> None:
    """Tell whether one version is better than another.

    Exit status: 0 if CANDIDATE meets --require, 3 if it does not, and 4 if there is too little
    evidence to tell. As for every command, 1 is a failure and 2 bad usage.
    """
    from monitor.analysis import compare, run
    from monitor.output.analysis_tables import print_part

    if incumbent == candidate:
        raise ConfigError("name two different versions")
    if margin is not None and not 0 < margin < 1:
        raise ConfigError("--margin is a share between 0 and 1, such as 0.05")
    with subject_of(config, model) as subject:
        settings = subject.model
        if not settings.predictions.version:
            raise ConfigError(f"{model} has no versions; set models.{model}.predictions.version")
        length = run.window_of(settings, window or settings.history)
        sample = run.read_sample(subject, at or instants.now(), length)
    found = compare.compare(sample, incumbent, candidate, margin or settings.analysis.margin)
    print_part(found, form, model, settings.unit, sample.at)
    if found.verdict not in _PASSING[require]:
        raise SystemExit(_UNDECIDED if found.verdict == "inconclusive" else _REFUSED)
