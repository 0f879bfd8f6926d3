"""Stores a baseline from Python, at the end of a training script."""

import os
from pathlib import Path
from typing import Any

from monitor.baselines.build import Choices, build_baseline
from monitor.baselines.dataframes import open_frame
from monitor.config.load import load_settings
from monitor.state.store import open_state
from monitor.stats.rows import label_of
from monitor.stats.training import EVERY_VERSION, Baseline


def save_baseline(
    frame: Any,
    model: str,
    version: str | int | None = None,
    config: str | os.PathLike[str] | None = None,
    holdout: bool = False,
    *,
    predicted: str | None = None,
    actual: str | None = None,
    skip_missing: bool = False,
) -> Baseline:
    """Store the range and distribution of a model's features, and return what was stored.

    `frame` is a pandas DataFrame, or a dict of arrays, with a column for each of the model's
    `features`. Without `version`, the baseline serves every version that has none of its own.
    `config` defaults to $MODEL_MONITOR_CONFIG, then monitor.yaml. With `holdout`, the error is
    stored too; `predicted` and `actual` name its columns where they differ from the model's.
    `skip_missing` leaves out the features that `frame` lacks.

    Raises `monitor.errors.MonitorError`, with a message that names the cause.
    """
    settings = load_settings(Path(config or os.getenv("MODEL_MONITOR_CONFIG") or "monitor.yaml"))
    choices = Choices(holdout, predicted, actual, skip_missing)
    described = settings.model(model)
    with open_frame(frame, [*described.features, *choices.value_columns(described)]) as (
        rows,
        coded,
    ):
        described = described.model_copy(update={"categorical": described.categorical + coded})
        baseline = build_baseline(rows, described, choices)
    with open_state(settings.state) as state:
        state.baselines.save(model, label_of(version) or EVERY_VERSION, baseline)
    return baseline
