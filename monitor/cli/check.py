from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from monitor.cli.options import config_option
from monitor.errors import ConfigError, MonitorError, QueryError

if TYPE_CHECKING:
    from monitor.onboarding.findings import Finding
    from monitor.stats.training import Baselines


@click.command()
@click.argument("models", nargs=-1)
@click.option("--offline", is_flag=True, help="Check only the file; connect to nothing.")
@config_option
def check(models: tuple[str, ...], offline: bool, config: Path) -> None:
    """Try the configuration against the database.

    Covers the MODELS named, or all. Exits with 2 if the configuration has to change, 1 if a
    database cannot be reached, and 0 otherwise, warnings or not.
    """
    from monitor.config.load import load_settings
    from monitor.onboarding.checkup import check_model, check_state

    settings = load_settings(config)
    names = list(dict.fromkeys(models or settings.models))
    for name in names:
        settings.model(name)
    if offline:
        click.echo(f"{config} is valid.")
        return
    baselines: dict[str, Baselines] = {}
    levels: Counter[str] = Counter()
    statuses = [_report("State", check_state(settings, baselines), levels)]
    for name in names:
        findings = check_model(settings, name, baselines.get(name))
        statuses.append(_report(f"Model {name}", findings, levels))
    click.echo(f"\nErrors: {levels['error']}. Warnings: {levels['warning']}.")
    raise SystemExit(max(statuses))


def _report(title: str, findings: Iterator["Finding"], levels: Counter[str]) -> int:
    """Prints and counts the findings, and returns the exit status that they call for."""
    from monitor.onboarding.findings import Finding, Level, print_finding
    from monitor.output.terminal import heading

    heading(title)
    errors_before = levels[Level.ERROR]
    try:
        for finding in findings:
            levels[finding.level] += 1
            print_finding(finding)
    except MonitorError as error:
        levels[Level.ERROR] += 1
        print_finding(Finding(Level.ERROR, str(error)), err=True)
        return ConfigError.exit_status if isinstance(error, QueryError) else error.exit_status
    return ConfigError.exit_status if levels[Level.ERROR] > errors_before else 0
