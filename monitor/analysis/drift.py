"""What changed? Each feature's histogram in a window, against its version's baseline."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from monitor.analysis import distances
from monitor.analysis.structure import Bin, Drift, DriftLevel, FeatureDrift
from monitor.config.values import Span
from monitor.instants import hour_of
from monitor.snapshot.assemble import MAX_VERSIONS
from monitor.stats.rows import NULL_LABEL
from monitor.stats.table import Array, Table, aggregate
from monitor.stats.training import (
    ABSENT,
    UNSEEN,
    Baseline,
    Baselines,
    Feature,
    NumericFeature,
    TrainingBin,
    baseline_for,
    training_bins,
)
from monitor.summaries.head import Head
from monitor.summaries.layout import VERSION
from monitor.summaries.store import Summaries

MIN_ROWS = 100
_LEVELS: tuple[tuple[DriftLevel, float], ...] = (("large", 0.25), ("moderate", 0.1))
"""The customary limits of the PSI."""
_UNSEEN_SHOWN = 5


def drift(head: Head, summaries: Summaries, baselines: Baselines, window: Span) -> Drift:
    """The window starts on a whole hour, so up to an hour early."""
    hours = max(hour_of(head.at - window + 1), head.first_hour), head.last_hour
    histograms = summaries.total("features", *hours)
    flagged = summaries.hourly("out_of_range", *hours)
    traffic = aggregate(summaries.total("requests", *hours).without("kind"), ["version"])
    busiest = traffic["version"][np.argsort(-traffic["n"], kind="stable")].tolist()
    found: list[FeatureDrift] = []
    notes = [] if busiest else [f"No predictions were made in {window}."]
    for code in busiest[:MAX_VERSIONS]:
        version = head.vocabulary.label(VERSION, code)
        baseline = baseline_for(baselines, version)
        notes += _gaps(version, baseline, head.features)
        ours = (table.take(table["version"] == code) for table in (histograms, flagged))
        found += _features(version, head.features, baseline, *ours) if baseline else []
    if len(busiest) > MAX_VERSIONS:
        notes.append(f"Only the {MAX_VERSIONS} busiest of {len(busiest)} versions are shown.")
    return Drift(str(window), sorted(found, key=lambda f: (f.level == "too_few", -f.psi)), notes)


def _gaps(version: str, baseline: Baseline | None, features: list[str]) -> Iterator[str]:
    if baseline is None:
        yield f"Version {version} has no baseline to drift from; see `model-monitor baseline`."
        return
    lacking = [name for name in features if name not in baseline.features]
    if lacking := lacking + ["the predicted value"] * (baseline.prediction is None):
        yield f"Drift is unknown for what version {version}'s baseline lacks: {', '.join(lacking)}."


def _features(
    version: str, names: list[str], baseline: Baseline, histograms: Table, flagged: Table
) -> Iterator[FeatureDrift]:
    for at, name in enumerate([*names, None]):
        trained = baseline.prediction if name is None else baseline.features.get(name)
        histogram = histograms.take(histograms["feature"] == at)
        if trained and histogram.size:
            breaches = flagged["category"][flagged["feature"] == at]
            yield _feature(version, name, trained, histogram, breaches)


def _feature(
    version: str, name: str | None, trained: Feature, histogram: Table, breaches: Array
) -> FeatureDrift:
    bins = [*training_bins(trained), TrainingBin(ABSENT, NULL_LABEL, trained.missing)]
    expected = np.bincount([each.code for each in bins], [each.rows for each in bins])
    seen = np.bincount(histogram["bin"], histogram["n"], len(expected))
    was, now = expected / expected.sum(), seen / seen.sum()
    is_number = isinstance(trained, NumericFeature)
    moved, mean, baseline_mean = _positions(trained, histogram)
    unseen = [] if is_number else Counter(np.sort(breaches).tolist()).most_common(_UNSEEN_SHOWN)
    return FeatureDrift(
        version=version,
        feature=name,
        count=int(seen.sum()),
        level=_level(expected, seen),
        psi=distances.psi(expected, seen),
        jensen_shannon=distances.jensen_shannon(expected, seen),
        wasserstein=moved,
        mean=mean,
        baseline_mean=baseline_mean,
        missing_ratio=float(now[ABSENT]),
        baseline_missing_ratio=float(was[ABSENT]),
        unseen_ratio=None if is_number else float(now[UNSEEN]),
        unseen=[value.decode(errors="replace") for value, _ in unseen],
        bins=[
            Bin(text, float(was[at]), float(now[at])) for at, text, _ in bins if was[at] + now[at]
        ],
    )


def _positions(
    trained: Feature, histogram: Table
) -> tuple[float | None, float | None, float | None]:
    """The Wasserstein distance, the mean and the baseline's mean, of a number."""
    if not isinstance(trained, NumericFeature):
        return None, None, None
    means, counts = np.array(trained.means), np.array(trained.counts)
    baseline_mean = float(means @ (counts / counts.sum()))
    known = histogram.take(histogram["bin"] != ABSENT)
    with np.errstate(all="ignore"):
        mean = float(known["total"].sum() / known["n"].sum())
        if not math.isfinite(mean):
            return None, None, baseline_mean
        moved = distances.wasserstein(means, counts, known["total"] / known["n"], known["n"])
    is_rounding = moved < 1e-12 * abs(mean)
    return 0.0 if is_rounding else moved, mean, baseline_mean


def _level(expected: Array, seen: Array) -> DriftLevel:
    if seen.sum() < MIN_ROWS:
        return "too_few"
    index = distances.psi(expected, seen)
    if index > distances.psi_by_chance(expected, seen):
        return next((level for level, limit in _LEVELS if index >= limit), "none")
    return "none" if index < _LEVELS[-1][1] else "too_few"
