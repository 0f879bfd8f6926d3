import csv
from collections import Counter
from pathlib import Path

import click

from monitor.cli.options import config_option


@click.command()
@click.argument("model")
@click.option("--version", default="")
@click.option("--file", type=click.Path(exists=True, path_type=Path), required=True)
@config_option
def baseline(model: str, version: str, file: Path, config: Path) -> None:
    """Store the training range of a model's features, from a plain CSV file."""
    import numpy as np

    from monitor.config.load import load_settings
    from monitor.state.store import open_state
    from monitor.stats.training import Baseline, Feature, describe_categories, describe_numbers

    settings = load_settings(config)
    with file.open(newline="") as lines:
        rows = list(csv.DictReader(lines))
    features: dict[str, Feature] = {}
    for name in settings.model(model).features:
        try:
            features[name] = describe_numbers(np.array([float(row[name] or "nan") for row in rows]))
        except ValueError:
            features[name] = describe_categories(Counter(row[name] or None for row in rows))
    with open_state(settings.state) as state:
        state.baselines.save(model, version, Baseline(len(rows), features, origin=file.name))
