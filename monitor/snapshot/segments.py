"""Figures by segment, kept within a number of series that Prometheus can bear."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from monitor.config.model import Model
from monitor.snapshot.errors import MAIN_SUBSETS, SUBSETS, Cohort, figures_of
from monitor.snapshot.phases import Key
from monitor.snapshot.structure import Phase, Segment
from monitor.stats import moments
from monitor.stats.rows import OTHER_LABEL
from monitor.stats.table import Table, group_table
from monitor.summaries.vocabulary import MAX_VALUES, Vocabulary

MAX_SERIES = 20_000
_SERIES_PER_CELL = 7.5  # its figures, and a phase for every other one at most
_POOLED = -1

Breakdown = list[tuple[Cohort, str, Table]]
"""For each cohort and subset, one cell for each segment value."""


@dataclass(frozen=True)
class Breakdowns:
    by_window: list[Breakdown]
    notes: list[str]


def break_down(
    windows: Sequence[Table], cohorts: list[Cohort], model: Model, vocabulary: Vocabulary, room: int
) -> Breakdowns:
    """`windows` holds each one's segment cells, and `room` is how many series they may take."""
    limit, notes = model.segments.max_values, []
    while True:
        pooled = [_pool_rarest(cells, limit, vocabulary) for cells in windows]
        by_window = [_merged(cells, cohorts) for cells in pooled]
        rows = sum(cells.size for breakdown in by_window for _, _, cells in breakdown)
        if rows * _SERIES_PER_CELL <= room or (limit == 1 and len(cohorts) == 1):
            break
        if len(cohorts) > 1:
            cohorts = cohorts[:1]
            notes.append(
                f"Segments are not given per version, to stay under {MAX_SERIES:,} series."
            )
        else:
            limit = limit * 3 // 4
    crowded = {
        at for cells in pooled for at in cells["dimension"][cells["value"] == _POOLED].tolist()
    }
    for dimension in sorted(crowded):
        name = model.segments.names[dimension - 1]
        if dimension in vocabulary.overflowed:
            notes.append(
                f"Segment {name} has over {MAX_VALUES:,} values, so all are pooled as (other)."
            )
        else:
            notes.append(
                f"Segment {name} has over {limit} values; the rarest are pooled as (other)."
            )
    return Breakdowns(by_window, notes)


def _pool_rarest(cells: Table, limit: int, vocabulary: Vocabulary) -> Table:
    groups, values = group_table(cells, ("dimension", "value"))
    sizes, shown = groups.sum(cells["n"]), values["value"].copy()
    for dimension in np.unique(values["dimension"]).tolist():
        ours = np.flatnonzero(values["dimension"] == dimension)
        if dimension in vocabulary.overflowed:
            shown[ours] = _POOLED
        elif len(ours) > limit:
            labels = np.array([vocabulary.label(dimension, code) for code in shown[ours].tolist()])
            shown[ours[np.lexsort((labels, -sizes[ours]))[limit:]]] = _POOLED
            shown[ours[labels == OTHER_LABEL]] = _POOLED  # no series may be exported twice
    return cells.having(value=shown[groups.codes])


def _merged(cells: Table, cohorts: list[Cohort]) -> Breakdown:
    return [
        (
            cohort,
            subset,
            moments.merge(ours.take(SUBSETS[subset](ours["kind"])), ("dimension", "value")),
        )
        for cohort, ours in ((cohort, cohort.of(cells)) for cohort in cohorts)
        for subset in MAIN_SUBSETS
    ]


def segments_of(
    breakdown: Breakdown, model: Model, vocabulary: Vocabulary, phases: Mapping[Key, Phase]
) -> Iterator[Segment]:
    names = model.segments.names
    for cohort, subset, cells in breakdown:
        figures = figures_of(cells, cohort.repeats, model.tolerance is not None)
        keys = zip(cells["dimension"].tolist(), cells["value"].tolist(), strict=True)
        rows = [
            (
                at,
                OTHER_LABEL if code == _POOLED else vocabulary.label(at, code),
                phases.get((at, code)),
                found,
            )
            for (at, code), found in zip(keys, figures, strict=True)
        ]
        for at, label, phase, found in sorted(rows, key=lambda row: row[:2]):
            yield Segment(cohort.name, subset, names[at - 1], label, found, phase)
