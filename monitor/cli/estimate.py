from pathlib import Path

import click

from monitor.cli.analysing import cycled
from monitor.cli.options import at_option, config_option, format_option


@click.command()
@click.argument("model")
@at_option
@format_option("table", "json")
@config_option
def estimate(model: str, at: int | None, form: str, config: Path) -> None:
    """Estimate the error of predictions still waiting.

    Shows how complete each day is, the least error that recent predictions can turn out to have,
    and an estimate of what it will be.
    """
    from monitor.analysis import estimate, run
    from monitor.output.analysis_tables import print_part

    with cycled(config, model, at) as job:
        summarised = run.Summarised.of(job.subject, job.head, job.summaries)
        sample = run.read_sample(job.subject, summarised.at, summarised.length)
    print_part(estimate.outlook(sample, summarised.days), form, model, job.model.unit, sample.at)
