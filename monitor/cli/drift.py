from pathlib import Path
from typing import Any

import click

from monitor.cli.analysing import cycled, window_option
from monitor.cli.options import at_option, config_option, format_option


@click.command()
@click.argument("model")
@window_option("Of the predictions made in this long.  [default: analysis.window]")
@at_option
@format_option("table", "json")
@config_option
def drift(model: str, window: Any, at: int | None, form: str, config: Path) -> None:
    """Show how the inputs have moved from the baseline.

    Covers each feature and the predicted value, for each version that has a baseline.
    """
    from monitor.analysis import drift, run
    from monitor.output.analysis_tables import print_part

    with cycled(config, model, at) as job:
        window = run.window_of(job.model, window)
        found = drift.drift(job.head, job.summaries, job.subject.baselines, window)
    print_part(found, form, model, "", job.head.at)
