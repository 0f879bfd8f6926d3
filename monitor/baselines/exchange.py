"""Baselines as JSON files, to carry them from one state to another."""

from itertools import pairwise
from typing import BinaryIO, Literal

import msgspec

from monitor.errors import ConfigError
from monitor.stats.training import (
    MAX_CATEGORIES,
    NUMERIC_BINS,
    Baseline,
    Baselines,
    CategoricalFeature,
    Feature,
)

MAX_BYTES = 100_000_000


class _Document(msgspec.Struct, forbid_unknown_fields=True):
    format: Literal[1]
    versions: dict[str, Baseline]


def export_baselines(baselines: Baselines) -> bytes:
    return msgspec.json.format(msgspec.json.encode(_Document(1, dict(baselines)))) + b"\n"


def import_baselines(file: BinaryIO) -> dict[str, Baseline]:
    if len(content := file.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise ConfigError("the file is larger than the limit of 100 MB")
    try:
        versions = msgspec.json.decode(content.decode("utf-8-sig"), type=_Document).versions
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ConfigError(f"the file is not one that `baseline export` wrote: {error}") from None
    if not versions:
        raise ConfigError("the file holds no baseline")
    for baseline in versions.values():
        for name, feature in [*baseline.features.items(), ("prediction", baseline.prediction)]:
            if feature and not _is_consistent(feature):
                raise ConfigError(f"the bounds, bins and counts of {name!r} do not fit together")
    return versions


def _is_consistent(feature: Feature) -> bool:
    if isinstance(feature, CategoricalFeature):
        counts = list(feature.categories.values())
        fits = len(counts) <= MAX_CATEGORIES
    else:
        counts, marks = feature.counts, [feature.low, *feature.edges, feature.high]
        rises = all(low <= high for low, high in pairwise(marks))
        fits = rises and len(counts) == len(feature.means) == len(marks) - 1 <= NUMERIC_BINS
    return fits and sum(counts) > 0 and min(*counts, feature.missing) >= 0
