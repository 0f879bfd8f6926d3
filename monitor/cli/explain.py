from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from monitor import instants
from monitor.cli.analysing import subject_of, window_option
from monitor.cli.options import at_option, config_option, format_option


@click.command()
@click.argument("model")
@window_option("Search the outcomes that arrived in this long.  [default: analysis.window]")
@click.option("--column", "columns", multiple=True, help="Search this column too; repeatable.")
@at_option
@format_option("table", "json")
@config_option
def explain(
    model: str, window: Any, columns: tuple[str, ...], at: int | None, form: str, config: Path
) -> None:
    """Find the segments in which a model is wrong.

    Searches the features, the columns under segments.by and analysis.columns, the version and
    the predicted value. Prints each rule with a condition to paste under segments.where.
    """
    from monitor.analysis import explain, run
    from monitor.output.analysis_tables import print_part

    with subject_of(config, model) as subject:
        settings, window = subject.model.analysis, run.window_of(subject.model, window)
        settings = settings.model_copy(update={"columns": [*settings.columns, *columns]})
        subject = replace(subject, model=subject.model.model_copy(update={"analysis": settings}))
        sample = run.read_sample(subject, at or instants.now(), run.lookback(subject.model, window))
    print_part(explain.explain(sample, window), form, model, sample.model.unit, sample.at)
