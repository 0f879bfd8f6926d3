"""Each feature's training range beside what arrives now."""

import math
from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from monitor.instants import hour_of
from monitor.stats.table import Table
from monitor.stats.training import (
    ABSENT,
    CATEGORY_BINS,
    FIRST_INSIDE,
    Baselines,
    Feature,
    NumericFeature,
    baseline_for,
    is_breach,
    training_bins,
)
from monitor.summaries.head import Head
from monitor.summaries.layout import SHADOW, VERSION
from monitor.summaries.store import Summaries


class Bin(Struct, frozen=True):
    label: str
    """A category, or a range of numbers."""
    outside: bool
    training: int
    now: int


class Range(Struct, frozen=True):
    """None is an infinite end."""

    low: float | None
    high: float | None


class FeatureRange(Struct, frozen=True):
    name: str
    versions: list[str]
    """Those that were trained on the same values of it. Shadow versions are left out."""
    count: int
    outside: int
    missing: int
    training: Range | None
    """Of a number."""
    now: Range | None
    bins: list[Bin]


def features_of(
    head: Head, summaries: Summaries, window: int, baselines: Baselines
) -> list[FeatureRange]:
    """Of the hours that the window touches, with the greatest share outside the range first."""
    hours = hour_of(head.at - window + 1), head.last_hour
    table = summaries.total("features", *hours)
    table = table.take(table["kind"] & SHADOW == 0)
    serving = np.unique(table["version"]).tolist()
    versions = {code: head.vocabulary.label(VERSION, code) for code in serving}
    found = []
    for at, name in enumerate(head.features):
        ours = table.take(table["feature"] == at)
        for trained, codes in _trained_alike(name, versions, baselines):
            if (rows := ours.take(np.isin(ours["version"], codes))).size:
                found.append(_describe(name, sorted(versions[c] for c in codes), trained, rows))
    return sorted(found, key=lambda feature: -feature.outside / feature.count)


def _trained_alike(
    name: str, versions: dict[int, str], baselines: Baselines
) -> Iterator[tuple[Feature, list[int]]]:
    """Each distinct training data of a feature, with the codes of the versions that had it."""
    features = {
        code: baseline.features[name]
        for code, version in versions.items()
        if (baseline := baseline_for(baselines, version)) and name in baseline.features
    }
    while features:
        trained = next(iter(features.values()))
        yield trained, [code for code, each in features.items() if each == trained]
        features = {code: each for code, each in features.items() if each != trained}


def _describe(name: str, versions: list[str], trained: Feature, rows: Table) -> FeatureRange:
    counts = np.bincount(rows["bin"], rows["n"], FIRST_INSIDE + CATEGORY_BINS + 1).astype(int)
    known, training, now = rows.take(rows["bin"] != ABSENT), None, None
    if isinstance(trained, NumericFeature):
        training = Range(trained.low, trained.high)
        if known.size:
            ends = float(known["low"].min()), float(known["high"].max())
            now = Range(*(end if math.isfinite(end) else None for end in ends))
    bins = [
        Bin(label, code < FIRST_INSIDE, trained_rows, int(counts[code]))
        for code, label, trained_rows in training_bins(trained)
    ]
    outside = int(rows["n"][is_breach(rows["bin"])].sum())
    total, missing = int(counts.sum()), int(counts[ABSENT])
    return FeatureRange(name, versions, total, outside, missing, training, now, bins)
