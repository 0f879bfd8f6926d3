"""Proposes the version, the conditions, the segments and the features."""

from collections.abc import Collection, Sequence

from monitor.onboarding import names
from monitor.onboarding.interview import NONE, Scores
from monitor.onboarding.profile import YES, Column, Profile
from monitor.source.columns import NUMBERS, Kind

_MAX_SEGMENTS = 8
_SEGMENT_VALUES = 30
_REPEATS = 20
_MAX_FEATURES = 50
_FEATURE_VALUES = 500


def versions(asked: Profile) -> Scores:
    return {NONE: 1} | {
        column.name: _version_score(column.name.lower())
        for column in asked.columns
        if names.is_version(column.name) and len(column.counts) <= 100 and not column.is_time
    }


def _version_score(name: str) -> float:
    """A column called model may as well hold a car's."""
    return 0.5 if name == "model" else 2 + ("model" in name) + ("ver" in name)


def shadow_condition(asked: Profile) -> str | None:
    flags = [column for column in asked.columns if column.is_flag and names.SHADOW(column.name)]
    return _holds(asked, flags[0]) if flags else None


def cancelled_condition(asked: Profile) -> str | None:
    for column in asked.columns:
        if names.CANCELLED(column.name) and column.is_flag and not names.ABILITY(column.name):
            return _holds(asked, column)
        if names.CANCELLED(column.name) and column.is_time and not column.filled.all():
            return f"{asked.survey.name(column.name)} IS NOT NULL"
        if names.STATUS(column.name) and (ended := sorted(filter(names.CANCELLED, column.counts))):
            return asked.survey.equals(column.name, ended, as_numbers=False)
    return None


def _holds(asked: Profile, flag: Column) -> str:
    spellings = sorted(value for value in flag.counts if value.lower() in YES)
    if flag.kind is Kind.BOOLEAN:
        return flag.name
    is_text = flag.kind is Kind.TEXT or not (flag.kind in NUMBERS or flag.numbers.size)
    return asked.survey.equals(flag.name, spellings or ["true" if is_text else "1"], not is_text)


def inputs_of(asked: Profile, used: Collection[str], actual: Column | None) -> list[Column]:
    """The columns that describe the request, as opposed to the log, the model or the outcome."""
    hints = (names.PREDICTED, names.ACTUAL, names.ERROR, names.CANCELLED, names.SHADOW)
    return [
        column
        for column in asked.columns
        if column.name.lower() not in map(str.lower, used)
        and column.counts
        and not (column.is_time or (actual and column.is_filled_with(actual)))
        and not (any(hint(column.name) for hint in hints) and not names.RATING(column.name))
        and not (names.is_status(column.name) or names.is_personal(column.name))
        and not any("@" in value or value.startswith(("{", "[")) for value in column.counts)
    ]


def segments(inputs: Sequence[Column]) -> list[str]:
    """Only columns with few, often repeated values, since those become public labels."""
    chosen = [
        column
        for column in inputs
        if not _is_quantity(column)
        and 2 <= len(column.counts) <= _SEGMENT_VALUES
        and _repeats(column)
    ]
    return [column.name for column in sorted(chosen, key=lambda c: c.is_flag)][:_MAX_SEGMENTS]


def features(inputs: Sequence[Column]) -> list[Column]:
    """Dates' parts and ids are left out, since new values of those are no surprise."""
    return [
        column
        for column in inputs
        if not names.is_calendar(column.name)
        and (_is_quantity(column) or (len(column.counts) <= _FEATURE_VALUES and _repeats(column)))
    ][:_MAX_FEATURES]


def codes(columns: Sequence[Column]) -> list[str]:
    return [column.name for column in columns if column.is_number and not _is_quantity(column)]


def _is_quantity(column: Column) -> bool:
    is_code = names.is_id(column.name) or names.is_code(column.name)
    return column.is_number and (column.is_fractional or not is_code)


def _repeats(column: Column) -> bool:
    """A common value must not cover for many that each belong to one row."""
    counts = column.counts
    singles = sum(count == 1 for count in counts.values())
    return counts.total() >= _REPEATS * len(counts) and singles <= len(counts) / 4
