"""Chooses the columns to fetch from each side, and turns what arrives into `Rows`."""

from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np

from monitor.config.model import Dimension, Model
from monitor.instants import EARLIEST, LATEST, MINUTE, to_datetime
from monitor.source.clocks import Clock
from monitor.source.columns import NULL_BYTES, Coder, Expression, Field, Kind
from monitor.source.dialects.base import Dialect
from monitor.source.sides import CANCELLED_BIT, FIRST_SEGMENT_BIT, SHADOW_BIT, Attributes, Side
from monitor.stats.rows import ID_SEPARATOR, Labels, Rows, cross, label_of
from monitor.stats.table import MISSING, Array, Table, group

DEFAULT_VERSION = "default"
MAX_ID_BYTES = 256
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")

Columns = dict[Hashable, Array]


@dataclass(frozen=True)
class Wanted:
    """The features to read as numbers, and those to read as categories."""

    numbers: Collection[str] = ()
    categories: Collection[str] = ()


class Decoder:
    """Serves one read, since the two sides share its numbering of ids."""

    def __init__(
        self,
        dialect: Dialect,
        model: Model,
        sides: Sequence[Side],
        attributes: Attributes,
        wanted: Wanted,
    ) -> None:
        self._dialect, self._model, self._attributes, self._wanted = (
            dialect,
            model,
            attributes,
            wanted,
        )
        whole_ids = all([id.kind for id in side.ids] == [Kind.INTEGER] for side in sides)
        self._ids = [] if whole_ids else [Coder() for _ in sides[0].ids]
        self.fields = [self._common_fields(side) for side in sides]
        self.fields[0] |= self._attribute_fields()

    def _common_fields(self, side: Side) -> dict[Hashable, Field]:
        if self._ids:
            pairs = zip(side.ids, self._ids, strict=True)
            ids = [Field(self._dialect.as_text(column), coder) for column, coder in pairs]
        else:
            ids = [_nullable(side.ids[0].sql)]
        return {
            **{("id", at): field for at, field in enumerate(ids)},
            "time": Field(side.clock.instant, int),
            "value": Field(side.value, float),
            "digest": Field(side.digest, int),
        }

    def _attribute_fields(self) -> dict[Hashable, Field]:
        """Keyed by form and column, so that a column with several uses travels once."""
        attributes, dialect = self._attributes, self._dialect
        numbers = [attributes.features[name] for name in self._wanted.numbers]
        labels = [attributes.features[name] for name in self._wanted.categories]
        labels += [attributes.version] if attributes.version else []
        times = [attributes.activity.column] if attributes.activity else []
        for dimension in (part for crossing in self._model.segments.by for part in crossing):
            uses = numbers if dimension.bins else times if dimension.part else labels
            uses.append(attributes.dimensions[dimension.column])
        fields: dict[Hashable, Field] = {}
        for column in numbers:
            fields["number", column] = Field(dialect.as_number(column), float)
        for column in labels:
            fields["label", column] = Field(dialect.as_label(column), Coder())
        for column in times:
            fields["time", column] = _nullable(Clock(dialect, column, self._model.timezone).instant)
        if attributes.conditions:
            fields["conditions"] = Field(attributes.conditions.sql, int)
        return fields

    def rows(self, asked: Columns, answered: Columns) -> Rows:
        attributes, size = self._attributes, len(asked["time"])
        parts = [
            np.concatenate([asked["id", at], answered["id", at]])
            for at in range(len(self._ids) or 1)
        ]
        keys, spell_ids = self._identify(parts)
        conditions = asked.get("conditions", np.zeros(size, np.int8))
        activity = attributes.activity
        predictions = Table(
            {name: asked[name] for name in ("time", "value", "digest")},
            key=keys[:size],
            cancelled=(conditions >> CANCELLED_BIT & 1).astype(bool),
            shadow=(conditions >> SHADOW_BIT & 1).astype(bool),
            activity=asked["time", activity.column] if activity else np.full(size, MISSING),
        )
        segments = [
            cross([self._dimension(asked, dimension) for dimension in crossing])
            for crossing in self._model.segments.by
        ] + [
            Labels(conditions >> (FIRST_SEGMENT_BIT + at) & 1, [None, "true"])
            for at in range(len(self._model.segments.where))
        ]
        if attributes.version:
            version = cross([self._labels(asked, attributes.version)])
        else:
            version = Labels(np.zeros(size, np.int8), [DEFAULT_VERSION])
        features = attributes.features
        return Rows(
            predictions=predictions,
            actuals=Table(
                {name: answered[name] for name in ("time", "value", "digest")}, key=keys[size:]
            ),
            spell_ids=spell_ids,
            version=version,
            segments=segments,
            numbers={name: asked["number", features[name]] for name in self._wanted.numbers},
            categories={
                name: self._labels(asked, features[name]) for name in self._wanted.categories
            },
        )

    def _identify(self, parts: list[Array]) -> tuple[Array, Callable[[Array], Array]]:
        if not self._ids:
            return parts[0], lambda keys: _narrow(keys.astype("S"))
        ids = group(*parts)
        keys = ids.codes.copy()
        for part, coder in zip(parts, self._ids, strict=True):
            blanks = [coder.codes.get(blank, -1) for blank in (None, NULL_BYTES, "", b"")]
            keys[np.isin(part, blanks)] = MISSING
        texts = [list(coder.codes) for coder in self._ids]

        def spell(wanted: Array) -> Array:
            columns = [
                [label_of(values[code]) or "" for code in part[ids.example[wanted]].tolist()]
                for part, values in zip(parts, texts, strict=True)
            ]
            joined = (ID_SEPARATOR.join(row).encode() for row in zip(*columns, strict=True))
            return np.array([text[:MAX_ID_BYTES] for text in joined], "S")

        return keys, spell

    def _labels(self, asked: Columns, column: Expression) -> Labels:
        coder = self.fields[0]["label", column].form
        assert isinstance(coder, Coder)
        return Labels(asked["label", column], [label_of(value) for value in coder.values])

    def _dimension(self, asked: Columns, dimension: Dimension) -> Labels:
        column = self._attributes.dimensions[dimension.column]
        if dimension.bins:
            return _binned(asked["number", column], dimension.bins)
        if dimension.part:
            return _part_of_time(asked["time", column], dimension.part, self._model.timezone)
        return self._labels(asked, column)


def _nullable(integer: str) -> Field:
    return Field(f"coalesce({integer}, {MISSING + 1} - 1)", int)


def _narrow(texts: Array) -> Array:
    return texts.astype(f"S{np.strings.str_len(texts).max(initial=1)}")


def _binned(numbers: Array, edges: Sequence[float]) -> Labels:
    spelt = [label_of(edge) for edge in edges]
    names = [f"<{spelt[0]}", *(f"{low}..{high}" for low, high in pairwise(spelt)), f">={spelt[-1]}"]
    codes = np.where(np.isnan(numbers), len(names), np.searchsorted(edges, numbers, side="right"))
    return Labels(codes, [*names, None])


def _part_of_time(instants: Array, part: str, zone: str) -> Labels:
    def spell(instant: int) -> str | None:
        if not EARLIEST < instant < LATEST:
            return None
        local = to_datetime(instant).astimezone(ZoneInfo(zone))
        return f"{local.hour:02}" if part == "hour" else _WEEKDAYS[local.weekday()]

    quarters = group(instants // (15 * MINUTE))  # every zone is offset by whole quarter hours
    return Labels(quarters.codes, [spell(int(instant)) for instant in instants[quarters.example]])
