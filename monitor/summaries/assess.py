"""Judges each row of one read: its version, segments, training range and error."""

from dataclasses import dataclass

import numpy as np

from monitor.config.model import Model
from monitor.stats.cases import Cases, deadlines, is_outlier, resolve, usable
from monitor.stats.moments import single_cells
from monitor.stats.rows import Labels, Rows
from monitor.stats.table import MISSING, Array, Table, group
from monitor.stats.training import (
    Baseline,
    Baselines,
    CategoricalFeature,
    NumericFeature,
    baseline_for,
    is_breach,
)
from monitor.summaries.layout import IN_RANGE, OUT_OF_RANGE, OUTLIER, SHADOW, VERSION
from monitor.summaries.vocabulary import Vocabulary


@dataclass(frozen=True)
class Placement:
    """Where the predictions that one baseline serves fall in one feature's training histogram."""

    feature: int
    """Its position among the model's features; the one after the last is the predicted value."""
    trained: NumericFeature | CategoricalFeature
    rows: Array
    bins: Array
    values: Array | Labels


@dataclass(frozen=True)
class Assessment:
    rows: Rows
    cases: Cases
    dimensions: list[Array]
    """Vocabulary codes of each prediction row: its version, then its segments."""
    kinds: Array
    """Of each prediction row, without the outlier bit."""
    placements: list[Placement]
    scored: Table
    """`row`, `arrived`, `asked`, `predicted`, `actual`, `version` and `kind`."""
    cells: Table
    """The moments of each scored row."""
    ids: Table
    """Cases that have a prediction: `case`, `row` and `time` of the first, `deadline`,
    `cancelled`, `scored`, and when the actual `arrived` (or MISSING)."""
    has_outlier_rule: bool


def assess(rows: Rows, model: Model, baselines: Baselines, vocabulary: Vocabulary) -> Assessment:
    cases = resolve(rows)
    labels = [rows.version, *rows.segments]
    dimensions = [vocabulary.encode(at, column) for at, column in enumerate(labels)]
    kinds = rows.predictions["shadow"] * np.int8(SHADOW)
    placements = []
    for baseline, served in _served_rows(rows, cases, baselines):
        placed = _place(rows, served, baseline, model)
        checked = [each for each in placed if each.feature < len(model.features)]
        if checked:
            outside = np.logical_or.reduce([is_breach(each.bins) for each in checked])
            kinds[served] |= np.where(outside, OUT_OF_RANGE, IN_RANGE).astype(np.int8)
        placements += placed
    scored = _scored(rows, cases, dimensions[VERSION], kinds, model)
    cells = _cells(scored, cases, model)
    ids, has_rule = _ids(rows, cases, model), model.outliers is not None
    return Assessment(rows, cases, dimensions, kinds, placements, scored, cells, ids, has_rule)


def _served_rows(rows: Rows, cases: Cases, baselines: Baselines) -> list[tuple[Baseline, Array]]:
    chosen = [baseline_for(baselines, version or "") for version in rows.version.values]
    codes = rows.version.codes[cases.counted]
    return [
        (baseline, cases.counted[np.array([each is baseline for each in chosen])[codes]])
        for baseline in baselines.values()
        if any(each is baseline for each in chosen)
    ]


def _place(rows: Rows, served: Array, baseline: Baseline, model: Model) -> list[Placement]:
    placements = []
    for at, name in enumerate(model.features):
        trained = baseline.features.get(name)
        if isinstance(trained, NumericFeature):
            numbers = rows.numbers[name][served]
            placements.append(Placement(at, trained, served, trained.bins(numbers), numbers))
        elif trained is not None:
            labels = Labels(rows.categories[name].codes[served], rows.categories[name].values)
            placements.append(Placement(at, trained, served, trained.bins(labels), labels))
    if trained := baseline.prediction:
        values = rows.predictions["value"][served]
        values = np.where(usable(values), values, np.nan)
        placements.append(
            Placement(len(model.features), trained, served, trained.bins(values), values)
        )
    return placements


def _scored(rows: Rows, cases: Cases, versions: Array, kinds: Array, model: Model) -> Table:
    row = cases.scored
    answer = cases.latest[cases.of_prediction[row]]
    predicted, actual = rows.predictions["value"][row], rows.actuals["value"][answer]
    return Table(
        row=row,
        arrived=rows.actuals["time"][answer],
        asked=rows.predictions["time"][row],
        predicted=predicted,
        actual=actual,
        version=versions[row],
        kind=kinds[row] | is_outlier(predicted, actual, model.outliers) * np.int8(OUTLIER),
    )


def _cells(scored: Table, cases: Cases, model: Model) -> Table:
    cells = single_cells(scored["predicted"], scored["actual"], model.tolerance)
    case = cases.of_prediction[scored["row"]]
    if np.bincount(case).max(initial=0) > 1:
        for name, peers in (
            ("repeats", scored["kind"] & SHADOW),
            ("version_repeats", scored["version"]),
        ):
            alike = group(case, peers)
            cells[name] = alike.sizes[alike.codes]
    return cells


def _ids(rows: Rows, cases: Cases, model: Model) -> Table:
    case = np.flatnonzero(cases.first >= 0)
    row = cases.first[case]
    first = Table({name: rows.predictions[name][row] for name in ("time", "value", "shadow")})
    first["activity"] = cases.activity[case]
    is_scored = np.zeros(len(cases.first), bool)
    is_scored[cases.of_prediction[cases.scored]] = True
    return Table(
        case=case,
        row=row,
        time=first["time"],
        deadline=deadlines(first, model.overdue, model.unit_length),
        cancelled=cases.cancelled[case],
        scored=is_scored[case],
        arrived=np.append(rows.actuals["time"], MISSING)[cases.latest[case]],
    )
