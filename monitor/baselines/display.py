"""Baselines on a terminal."""

from collections.abc import Sequence
from itertools import islice

from monitor.output.formatting import UNKNOWN, count, moment, number, signed
from monitor.output.terminal import heading, plain, print_table
from monitor.state.baselines import Stored
from monitor.stats.rows import label_of
from monitor.stats.training import Baseline, Feature, NumericFeature

_CATEGORIES_SHOWN = 6


def served(version: str) -> str:
    return f"version {version}" if version else "every version without its own"


def print_baseline(model: str, version: str, baseline: Baseline) -> None:
    heading(f"Baseline of {model}, for {served(version)}")
    print(plain(f"{count(baseline.rows)} rows from {baseline.origin}") + "\n")
    features = list(baseline.features.items())
    if baseline.prediction:
        features.append(("(prediction)", baseline.prediction))
    print_table(
        ["feature", "kind", "missing", "training range"],
        [[name, _kind(each), count(each.missing), _range(each)] for name, each in features],
    )
    if error := baseline.error:
        print(
            f"\nHoldout error on {count(error.count)} rows, without outliers:"
            f" MAE {number(error.mae)}, RMSE {number(error.rmse)}, bias {signed(error.bias)}"
        )


def print_listing(listed: Sequence[Stored]) -> None:
    print_table(
        ["model", "version", "rows", "features", "holdout MAE", "stored", "from"],
        [
            [
                model,
                version or "(every)",
                count(baseline.rows),
                count(len(baseline.features)),
                number(baseline.error.mae) if baseline.error else UNKNOWN,
                moment(stored_at),
                baseline.origin,
            ]
            for model, version, stored_at, baseline in listed
        ],
    )


def _kind(feature: Feature) -> str:
    return "numbers" if isinstance(feature, NumericFeature) else "categories"


def _range(feature: Feature) -> str:
    if isinstance(feature, NumericFeature):
        return f"from {label_of(feature.low)} to {label_of(feature.high)}"
    shown = ", ".join(name[:40] or "''" for name in islice(feature.categories, _CATEGORIES_SHOWN))
    others = len(feature.categories) - _CATEGORIES_SHOWN
    return f"{shown} and {count(others)} more" if others > 0 else shown
