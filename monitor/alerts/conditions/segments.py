"""SegmentBiased: one segment's bias differs from that of the other rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.alerts import wording
from monitor.alerts.evidence import Estimate, Sums, beyond, common_variance, gather
from monitor.alerts.outcomes import Outcomes
from monitor.alerts.scene import Finding, Unjudged
from monitor.instants import HOUR
from monitor.stats.table import Array, Table, group_table
from monitor.summaries.head import HOURS_PER_DAY

NAME = "SegmentBiased"
_FALSE_CHANCE = 0.01
"""Shared between all of the segments."""
_RECOVERED = 0.5
_HARMLESS_BIAS = 0.25
"""Of the MAE: how far from 0 the whole model's usual bias may put the mark for "unbiased"."""


@dataclass(frozen=True)
class _Suspect:
    segment: str
    value: str
    bias: Estimate
    rest: Estimate
    margin: float

    @property
    def difference(self) -> float:
        return float(self.bias.mean - self.rest.mean)

    def explains(self, other: "_Suspect") -> bool:
        """Whether the other is a crossing with this value that is not clearly further off."""
        names, values = other.segment.split(","), other.value.split(",")
        is_part = len(names) > 1 and (self.segment, self.value) in zip(names, values, strict=False)
        is_alike = self.difference * other.difference > 0
        return is_part and is_alike and abs(other.difference) - other.margin <= abs(self.difference)


def segment_biased(outcomes: Outcomes) -> list[Finding]:
    scene = outcomes.scene
    if not scene.model.segments.names:
        return []
    trial = _Trial(outcomes, outcomes.window())
    suspects = list(trial.suspects())
    found = [
        trial.finding(suspect)
        for suspect in suspects
        if scene.basis(NAME, suspect.segment, suspect.value) is not None
        or not any(other.explains(suspect) for other in suspects)
    ]
    if not found and not trial.tests and not any(key[0] == NAME for key in scene.firing):
        raise Unjudged("no segment has enough outcomes in the window")
    return found


class _Trial:
    """Each segment value in the window against the rest."""

    def __init__(self, outcomes: Outcomes, hours: int) -> None:
        scene = self.scene = outcomes.scene
        self.outcomes, self.hours, self.rule = outcomes, hours, scene.model.alerts.SegmentBiased
        total = scene.summaries.total(
            outcomes.segmented, scene.last_hour - hours + 1, scene.last_hour
        )
        table = outcomes.judged(total, by_segment=True)
        groups, self.keys = group_table(table, ("dimension", "value"))
        self.sums = gather(table, groups.codes, groups.count, np.unique(outcomes.rows["bin"]))
        self.whole = outcomes.every_hour[:hours].sum(axis=0)
        self.tests = int((self.sums[..., 0].sum(axis=-1) >= self.rule.min_rows).sum())
        self.confidence = 1 - _FALSE_CHANCE / max(self.tests, 1)
        self.mae = float(outcomes.estimate(self.whole, "absolute").mean)
        self.phases = scene.lifetimes.phases((scene.last_hour + 1 - hours) * HOUR)
        self._common: dict[int, float] = {}

    def suspects(self) -> Iterator[_Suspect]:
        for dimension, name in enumerate(self.scene.model.segments.names, 1):
            if name not in self.rule.ignore:
                yield from self._in_column(np.flatnonzero(self.keys["dimension"] == dimension))

    def finding(self, suspect: _Suspect) -> Finding:
        model = self.scene.model
        is_condition = suspect.segment in model.segments.where
        name = suspect.segment if is_condition else f"{suspect.segment} {suspect.value}"
        if not np.isfinite(suspect.margin):
            earlier = self.scene.firing[NAME, suspect.segment, suspect.value]
            return Finding(earlier.summary, earlier.basis, suspect.segment, suspect.value)
        summary = (
            f"Actuals for {name} are {wording.bias_clause(suspect.bias, self.hours, model)},"
            f" against {wording.offset(suspect.rest.mean, model)} for the rest."
        )
        return Finding(summary, {"level": suspect.difference}, suspect.segment, suspect.value)

    def _in_column(self, rows: Array) -> Iterator[_Suspect]:
        """The clearest value is taken out before the next, which it would make look off."""
        remaining = self.whole
        while len(rows) and (clearest := self._clearest(rows, remaining)) is not None:
            suspect = self._suspect(clearest, remaining)
            if self._is_new(suspect) or self._is_unrecovered(suspect):
                yield suspect
            rows, remaining = rows[rows != clearest], remaining - self.sums[clearest]
        for row in rows.tolist():
            if self.scene.basis(NAME, *self._names(row)) is not None:
                suspect = self._suspect(row, remaining)
                if self._is_unrecovered(suspect):
                    yield suspect

    def _clearest(self, rows: Array, remaining: Sums) -> int | None:
        """A general shift is no segment's, and a value that has escaped one is not to blame."""
        bias, rest = self._sides(self.sums[rows], remaining)
        difference = bias - rest
        material = np.maximum(self.rule.size * self.mae, np.abs(rest.mean - self._unbiased))
        excess = np.abs(difference.mean) - material
        accepted, scores = self.scene.level("ModelBiased"), {}
        is_candidate = (
            (difference.evidence >= self.rule.min_rows)
            & (excess > difference.margin(self.confidence))
            & (np.abs(bias.mean - accepted) > np.abs(rest.mean - accepted) / 2)
        )
        for at in np.flatnonzero(is_candidate).tolist():
            if self._is_fair(row := int(rows[at]), difference.mean[at]):
                margin = difference[at].margin(self.confidence, self._common_variance(row))
                scores[row] = excess[at] / margin
        return max((row for row in scores if scores[row] > 1), key=scores.__getitem__, default=None)

    def _is_fair(self, row: int, difference: float) -> bool:
        """A starting value's outcomes are its fastest, so if even they are late, it is late."""
        phase = self.phases.get((self.keys["dimension"][row], self.keys["value"][row]))
        against_skew = "starting" if difference < 0 else "ending"
        return phase is None or (bool(self.scene.model.unit_length) and phase == against_skew)

    def _is_new(self, suspect: _Suspect) -> bool:
        return self._unaccepted(suspect) - suspect.margin > self.rule.size * self.mae

    def _is_unrecovered(self, suspect: _Suspect) -> bool:
        if (basis := self.scene.basis(NAME, suspect.segment, suspect.value)) is None:
            return False
        if np.isnan(suspect.margin):
            return True
        is_large = self._unaccepted(suspect) > _RECOVERED * self.rule.size * self.mae
        return is_large and suspect.difference * basis["level"] > 0

    def _unaccepted(self, suspect: _Suspect) -> float:
        return beyond(suspect.difference, self.scene.level(NAME, suspect.segment, suspect.value))

    def _suspect(self, row: int, remaining: Sums) -> _Suspect:
        """Its margin is NaN if either side has too few rows."""
        bias, rest = self._sides(self.sums[row], remaining)
        difference = bias - rest
        margin = float(difference.margin(self.confidence, self._common.get(row, 0)))
        is_enough = difference.evidence >= self.rule.min_rows
        return _Suspect(*self._names(row), bias, rest, margin if is_enough else np.nan)

    def _sides(self, sums: Sums, whole: Sums) -> tuple[Estimate, Estimate]:
        return self.outcomes.estimate(sums, "error"), self.outcomes.estimate(whole - sums, "error")

    def _names(self, row: int) -> tuple[str, str]:
        dimension, code = int(self.keys["dimension"][row]), int(self.keys["value"][row])
        segment = self.scene.model.segments.names[dimension - 1]
        return segment, self.scene.head.vocabulary.label(dimension, code)

    @cached_property
    def _unbiased(self) -> float:
        usual = np.nan_to_num(self.outcomes.over(self.outcomes.reference(self.hours), "error").mean)
        accepted, harmless = self.scene.level("ModelBiased"), _HARMLESS_BIAS * self.mae
        return float(np.clip(usual, min(accepted, -harmless), max(accepted, harmless)))

    def _common_variance(self, row: int) -> float:
        if row not in self._common:
            whole, table, bins = self._days
            is_ours = (table["dimension"] == self.keys["dimension"][row]) & (
                table["value"] == self.keys["value"][row]
            )
            ours = table.take(is_ours)
            bias, rest = self._sides(gather(ours, ours["day"], len(whole), bins), whole)
            self._common[row] = common_variance(bias - rest, self.hours)
        return self._common[row]

    @cached_property
    def _days(self) -> tuple[Sums, Table, Array]:
        """Typical days, numbered from 0: the whole model's sums, the segments' rows, the bins."""
        outcomes, summaries = self.outcomes, self.scene.summaries
        days, hours = np.unique(
            (self.scene.last_hour - outcomes.typical_hours()) // HOURS_PER_DAY, return_counts=True
        )
        days = days[hours == HOURS_PER_DAY].tolist()
        whole = outcomes.judged(summaries.daily(outcomes.whole, days))
        table = outcomes.judged(summaries.daily(outcomes.segmented, days), by_segment=True)
        first, bins = min(days, default=0), np.unique(whole["bin"])
        sums = gather(whole, whole["day"] - first, max(days, default=0) - first + 1, bins)
        return sums, table.having(day=table["day"] - first), bins
