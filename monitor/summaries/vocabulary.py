"""Numbers for the versions and segment values that summaries refer to."""

import threading
import zlib

from msgspec import Struct

from monitor.errors import ConfigError
from monitor.stats.rows import OTHER_LABEL, Labels
from monitor.stats.table import Array
from monitor.summaries.layout import VERSION

MAX_VALUES = 10_000
MAX_LABEL_LENGTH = 200
OUTSIDE = -1
"""The code of a row that does not meet a segment's condition."""

_adding = threading.Lock()


def _shortened(label: str) -> str:
    if len(label) <= MAX_LABEL_LENGTH:
        return label
    return f"{label[: MAX_LABEL_LENGTH - 9]}…{zlib.crc32(label.encode()):08x}"


class Vocabulary(Struct):
    values: dict[int, list[str]] = {}
    """By dimension; a value's code is its position."""
    overflowed: set[int] = set()
    """Segments with too many values. All of their rows count as (other)."""

    def encode(self, dimension: int, labels: Labels) -> Array:
        with _adding:
            known = self.values.setdefault(dimension, [])
            if dimension not in self.overflowed:
                spelt = {value: _shortened(value) for value in labels.values if value is not None}
                known += sorted(set(spelt.values()).difference(known))
                if len(known) <= MAX_VALUES:
                    codes = {label: code for code, label in enumerate(known)}
                    return labels.lookup(lambda v: OUTSIDE if v is None else codes[spelt[v]])
            known.clear()
            self.overflowed.add(dimension)
        return labels.lookup(lambda value: 0)

    def label(self, dimension: int, code: int) -> str:
        return OTHER_LABEL if dimension in self.overflowed else self.values[dimension][code]

    def refuse_unbounded_versions(self) -> None:
        if VERSION in self.overflowed:
            raise ConfigError(
                f"predictions.version has over {MAX_VALUES:,} values;"
                " name the column that holds the model's version"
            )
