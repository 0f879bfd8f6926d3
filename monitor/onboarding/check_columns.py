"""Checks the newest predictions' versions, features and segments."""

from collections.abc import Iterator

import numpy as np

from monitor.config.model import Model
from monitor.onboarding.findings import Finding, Level
from monitor.output.formatting import count, share
from monitor.stats.rows import Labels, Rows, label_of
from monitor.stats.table import Array
from monitor.stats.training import ABSENT, Baselines, NumericFeature, baseline_for, is_breach
from monitor.summaries.assess import Placement, assess
from monitor.summaries.vocabulary import Vocabulary

_MANY_VERSIONS = 50
_MISFIT = 0.25


def check_baselines(model: Model, baselines: Baselines, rows: Rows) -> Iterator[Finding]:
    versions = [version for version in rows.version.values if version is not None]
    if len(versions) > _MANY_VERSIONS:
        yield Finding(
            Level.WARNING,
            f"The newest predictions have {count(len(versions))} versions;"
            " check that predictions.version names the model's version.",
        )
    elif not model.features:
        yield Finding(Level.NOTE, "No features are listed, so no training range is checked.")
    else:
        for version in sorted(versions) or [""]:
            yield _coverage(model, baselines, version)
        for placement in assess(rows, model, baselines, Vocabulary()).placements:
            if placement.feature < len(model.features):
                yield from _misfit(model.features[placement.feature], placement)


def _coverage(model: Model, baselines: Baselines, version: str) -> Finding:
    is_named = version and model.predictions.version
    subject = f"Version {version}" if is_named else "The model"
    if (baseline := baseline_for(baselines, version)) is None:
        others = f" Stored are: {', '.join(filter(None, baselines))}." if any(baselines) else ""
        return Finding(
            Level.WARNING,
            f"{subject} has no baseline, so its training range is not checked;"
            f" store one with `model-monitor baseline`.{others}",
        )
    if lacking := [feature for feature in model.features if feature not in baseline.features]:
        text = f"{subject} has a baseline without {', '.join(lacking)}; store it again."
        return Finding(Level.WARNING, text)
    return Finding(Level.OK, f"{subject} has a baseline, from {baseline.origin}.")


def _misfit(feature: str, placed: Placement) -> Iterator[Finding]:
    """So many breaches are more often another unit or spelling than a change in the world."""
    outside, trained = is_breach(placed.bins), placed.trained
    if (placed.bins == ABSENT).all() and not trained.missing:
        text = f"{feature} is NULL or not a number in all of the newest predictions."
        yield Finding(Level.WARNING, text)
    elif outside.mean() > _MISFIT:
        if isinstance(trained, NumericFeature):
            known = f"{label_of(trained.low)} to {label_of(trained.high)}"
        else:
            known = f"values like {next(iter(trained.categories))[:40]!r}"
        yield Finding(
            Level.WARNING,
            f"{feature} is outside the training range in {share(outside.mean())} of the newest"
            f" predictions ({_example(placed.values, outside)} against {known});"
            " check that the baseline has the same unit and spelling.",
        )


def _example(values: Array | Labels, chosen: Array) -> str | None:
    if isinstance(values, Labels):
        return repr(str(values.values[values.codes[chosen][0]])[:40])
    return label_of(float(values[chosen][0]))


def check_segments(model: Model, rows: Rows) -> Iterator[Finding]:
    names, limit, findings = model.segments.names, model.segments.max_values, []
    for name, labels in zip(names, rows.segments, strict=True):
        values = {labels.values[code] for code in np.unique(labels.codes).tolist()}
        if len(values) > limit:
            text = (
                f"Segment {name} has {count(len(values))} values in the newest"
                f" {count(len(labels.codes))} predictions. Each is a public label, and past"
                f" {count(limit)} they are pooled; use bins or a coarser column."
            )
            findings.append(Finding(Level.WARNING, text))
        elif values == {None}:
            text = f"None of the newest predictions meets the condition of segment {name}."
            findings.append(Finding(Level.NOTE, text))
    yield from findings
    if names and rows.predictions.size and not findings:
        yield Finding(Level.OK, f"No segment has over {count(limit)} values in the newest rows.")
