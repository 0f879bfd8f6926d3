"""Decides what each training column is, by the same rules wherever the rows are kept."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from monitor.config.model import Model
from monitor.errors import ConfigError
from monitor.stats.cases import is_outlier, usable
from monitor.stats.table import Array
from monitor.stats.training import (
    MAX_CATEGORIES,
    Baseline,
    Feature,
    HoldoutError,
    describe_categories,
    describe_numbers,
    holdout_error,
)

# Among numbers these mean "missing"; among categories they are values like any other.
_NO_NUMBER = re.compile(r"(|#?n/?a|<na>|[-+]?(nan|inf|infinity)|null|none|\\n)", re.IGNORECASE)
_CODE = re.compile(r"0\d+")
_NEARLY_A_NUMBER = re.compile(r"\W{0,3}\d[\d.,'\s]*(e[-+]?\d+)?([^\d\s]{1,12}\d?)?", re.IGNORECASE)


class TrainingRows(Protocol):
    """Columns are named as in the configuration, and read one at a time to bound memory."""

    origin: str

    def count(self) -> int: ...

    def has(self, name: str) -> bool: ...

    def numbers(self, name: str) -> Array:
        """NaN where a value is missing or not a number."""

    def labels(self, name: str) -> Counter[str | None]:
        """Spelt as the source's reader spells them; cut off just past MAX_CATEGORIES."""

    def strays(self, name: str) -> Counter[str | None]:
        """The labels of the values that are not numbers, or that have a leading zero."""

    def pairs(self, predicted: str, actual: str) -> tuple[Array, Array]: ...


@dataclass(frozen=True)
class Choices:
    holdout: bool = False
    predicted: str | None = None
    """With `actual`, the value columns where they are not called as in the log."""
    actual: str | None = None
    skip_missing: bool = False
    """Leave out the features that the rows lack."""

    def value_columns(self, model: Model) -> list[str]:
        return [self.predicted or model.predictions.value, self.actual or model.actuals.value]


def build_baseline(rows: TrainingRows, model: Model, choices: Choices) -> Baseline:
    if not (count := rows.count()):
        raise ConfigError(f"{rows.origin} has no rows")
    names = [name for name in model.features if not choices.skip_missing or rows.has(name)]
    features = {name: _feature(rows, name, name in model.categorical) for name in names}
    (predicted, actual), prediction = choices.value_columns(model), None
    if choices.holdout or choices.predicted or rows.has(predicted):
        numbers = _only_numbers(rows, predicted)
        prediction = describe_numbers(numbers) if np.isfinite(numbers).any() else None
    error = _error(rows, model, predicted, actual) if choices.holdout else None
    if not (features or prediction):
        raise ConfigError(
            f"there is nothing to store: {rows.origin} has neither {predicted} nor any column"
            " that the model lists under features"
        )
    return Baseline(count, features, prediction, error, rows.origin)


def _feature(rows: TrainingRows, name: str, is_categorical: bool) -> Feature:
    if not is_categorical:
        numbers, strays = rows.numbers(name), _strays(rows, name)
        count = int(np.isfinite(numbers).sum())
        if count and not strays:
            return describe_numbers(numbers)
        if not count and not strays:
            raise _empty(rows, name)
        if _mostly_numbers(count, strays) and not any(map(_CODE.fullmatch, strays)):
            raise ConfigError(
                f"{_not_a_number(rows, name, strays)}; correct it, or, if the values are codes,"
                f" list {name} under the model's `categorical`"
            )
    return _categories(rows, name)


def _categories(rows: TrainingRows, name: str) -> Feature:
    described = describe_categories(rows.labels(name))
    if not described.categories:
        raise _empty(rows, name)
    if len(described.categories) > MAX_CATEGORIES:
        raise ConfigError(
            f"{rows.origin}: {name} has more than the limit of {MAX_CATEGORIES:,} categories,"
            " as an id or free text would; remove it from features"
        )
    return described


def _strays(rows: TrainingRows, name: str) -> dict[str, int]:
    found = rows.strays(name).most_common()
    return {text: count for text, count in found if text and not _NO_NUMBER.fullmatch(text.strip())}


def _mostly_numbers(numbers: int, strays: dict[str, int]) -> bool:
    """Amounts with a unit or a currency count too: as categories, each new one would be flagged."""
    nearly = sum(count for text, count in strays.items() if _NEARLY_A_NUMBER.fullmatch(text))
    words = [count for text, count in strays.items() if not _NEARLY_A_NUMBER.fullmatch(text)]
    return numbers + nearly >= sum(words) or (numbers > 20 and len(words) == 1)


def _only_numbers(rows: TrainingRows, name: str) -> Array:
    numbers = rows.numbers(name)
    if strays := _strays(rows, name):
        raise ConfigError(f"{_not_a_number(rows, name, strays)}; correct it")
    return numbers


def _error(rows: TrainingRows, model: Model, predicted: str, actual: str) -> HoldoutError:
    predictions, actuals = (side.astype(float) for side in rows.pairs(predicted, actual))
    kept = usable(predictions) & usable(actuals) & ~is_outlier(predictions, actuals, model.outliers)
    if rows.has(actual):
        _only_numbers(rows, actual)
    if not kept.any():
        raise ConfigError(f"{rows.origin} has no row with both {predicted} and {actual}")
    if np.array_equal(predictions[kept], actuals[kept]):
        raise ConfigError(
            f"{rows.origin}: {predicted} and {actual} hold the same values; name the two columns"
            " with the predicted and actual options"
        )
    return holdout_error(predictions[kept] - actuals[kept])


def _not_a_number(rows: TrainingRows, name: str, strays: dict[str, int]) -> str:
    example, others = next(iter(strays)), sum(strays.values()) - 1
    more = f" (and {others:,} more)" if others else ""
    return f"{rows.origin}: {name} holds {example[:60]!r}{more}, which is not a plain number"


def _empty(rows: TrainingRows, name: str) -> ConfigError:
    return ConfigError(f"{rows.origin}: {name} has no values; fill it or remove it from features")
