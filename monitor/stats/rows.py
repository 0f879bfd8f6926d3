"""Rows as they come out of the source, in columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from monitor.stats.table import Array, Table, group

NULL_VALUE = -np.finfo(float).max
"""A predicted value that is NULL, as opposed to NaN or not a number."""
NULL_LABEL = "(null)"
OTHER_LABEL = "(other)"
ID_SEPARATOR = "\x1f"
"""Between the parts of a composite id."""


@dataclass(frozen=True)
class Labels:
    """A column of text, as positions in a list of values."""

    codes: Array
    values: Sequence[str | None]

    def lookup(self, convert: Callable[[str | None], object], dtype: type = np.int32) -> Array:
        """`convert` applied to every row, though called once for each value."""
        converted: Array = np.array([convert(value) for value in self.values], dtype)
        return converted[self.codes]


def cross(columns: Sequence[Labels]) -> Labels:
    """The columns' values joined with commas, NULL spelt out."""
    groups = group(*(column.codes for column in columns))
    parts = [
        [column.values[code] for code in column.codes[groups.example].tolist()]
        for column in columns
    ]
    joined = [
        ",".join(NULL_LABEL if part is None else part for part in row)
        for row in zip(*parts, strict=True)
    ]
    return Labels(groups.codes, joined)


def label_of(value: object) -> str | None:
    """One spelling for a value, whichever database or file it came from."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return None if value != value else str(int(value)) if value.is_integer() else repr(value)
    return str(value)


@dataclass(frozen=True)
class Rows:
    """Every prediction and actual of some ids, up to an instant.

    Both tables have `key` (equal for equal ids, MISSING for none), `time`, `value` and `digest`
    (a hash of the row). Predictions also have `shadow`, `cancelled` and `activity` (a time, or
    MISSING). The remaining fields are further columns of the predictions.
    """

    predictions: Table
    actuals: Table
    spell_ids: Callable[[Array], Array]
    """From keys to ids, as UTF-8 bytes."""
    version: Labels
    segments: Sequence[Labels]
    """In the order of the segments' names; None where a row does not meet a condition."""
    numbers: dict[str, Array]
    categories: dict[str, Labels]
