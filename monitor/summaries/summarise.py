"""Reduces one read to the tables of `layout`, for the rows that fall in some periods."""

from collections.abc import Sequence

import numpy as np

from monitor.instants import HOUR, Period, hour_of
from monitor.stats import moments
from monitor.stats.cases import usable
from monitor.stats.percentiles import bin_of
from monitor.stats.rows import NULL_VALUE, Labels
from monitor.stats.table import MISSING, NEVER, Array, Groups, Table, concat, group_table, tally
from monitor.stats.training import is_breach
from monitor.summaries import flag_rows
from monitor.summaries.assess import Assessment
from monitor.summaries.head import Head
from monitor.summaries.layout import (
    LOTS,
    OUTLIER,
    SAMPLE_PER_HOUR,
    SHADOW,
    VERSION,
    Tables,
    keep_sample,
)
from monitor.summaries.octaves import octaves
from monitor.summaries.periods import hour_column, within
from monitor.summaries.vocabulary import OUTSIDE


def summarise(assessed: Assessment, periods: Sequence[Period], head: Head, links: Table) -> Tables:
    """Everything that is stored for whole hours."""
    ids = assessed.ids
    settled = np.maximum(ids["arrived"], ids["time"])
    own_links = links.take(within((links["hour"].astype(np.int64) + 1) * HOUR - 1, _whole(periods)))
    scored, cells = _scored_within(assessed, periods)
    return {
        "hours": hours_table(assessed, periods, head, own_links),
        **_error_tables(assessed, scored, cells),
        **_request_tables(assessed, periods),
        "outcomes": _outcomes(ids, settled, periods),
        "delays": _delays(scored),
        "octaves": Table() if assessed.has_outlier_rule else octaves(assessed, scored, cells),
        "sample": _sample(assessed, scored),
        "traffic": _traffic(assessed, periods),
        "outlier": flag_rows.outliers(assessed, periods),
        "out_of_range": flag_rows.breaches(assessed, periods, len(head.features)),
        "waiting": flag_rows.waiting(assessed, periods, head.listed_until),
        "links": own_links,
    }


def summarise_edge(assessed: Assessment, edge: Period, head: Head) -> Tables:
    """What a window needs of the part of an hour that it starts in.

    Its outcomes are those of the ids first predicted there, whenever they arrived.
    """
    return {
        "hours": hours_table(assessed, [edge], head, Table()),
        **_error_tables(assessed, *_scored_within(assessed, [edge])),
        **_request_tables(assessed, [edge]),
        "outcomes": _outcomes(assessed.ids, assessed.ids["time"], [edge]),
    }


def _whole(periods: Sequence[Period]) -> list[Period]:
    return [(start, (hour_of(end) + 1) * HOUR) for start, end in periods]


def hours_table(assessed: Assessment, periods: Sequence[Period], head: Head, links: Table) -> Table:
    rows, cases, ids, scored = assessed.rows, assessed.cases, assessed.ids, assessed.scored
    predictions, actuals = rows.predictions, rows.actuals
    first_hour = hour_of(periods[0][0] + 1)
    spare = hour_of(periods[-1][1]) - first_hour + 1

    def by_hour(times: Array) -> Groups:
        """Rows outside the periods go to a spare group at the end."""
        return Groups(
            np.where(within(times, periods), hour_of(times) - first_hour, spare), spare + 1
        )

    asked, answered, homes = (
        by_hour(predictions["time"]),
        by_hour(actuals["time"]),
        by_hour(ids["time"]),
    )
    linked = Groups(links["hour"] - first_hour, spare + 1)
    counted, is_latest = np.zeros(predictions.size, bool), np.zeros(actuals.size + 1, bool)
    counted[cases.counted] = is_latest[cases.latest] = True
    is_latest, is_asked = is_latest[:-1], cases.first[cases.of_actual] >= 0
    is_null = predictions["value"] == NULL_VALUE
    is_outlier = scored["kind"] & OUTLIER != 0
    breaches = np.zeros(spare + 1, np.int64)
    for placed in assessed.placements:
        if placed.feature < len(head.features):
            breaches += np.bincount(
                asked.codes[placed.rows[is_breach(placed.bins)]], minlength=spare + 1
            )
    table = Table(
        hour=np.arange(first_hour, first_hour + spare + 1, dtype=np.int32),
        # The rows as they were read, to compare with the source's checksums.
        prediction_rows=asked.sizes,
        prediction_digest=asked.sum(predictions["digest"]),
        actual_rows=answered.sizes,
        actual_digest=answered.sum(actuals["digest"]),
        last_prediction=asked.greatest(predictions["time"]),
        last_actual=answered.greatest(actuals["time"]),
        first_source=linked.least(links["source"].astype(np.int64)),
        last_source=linked.greatest(links["source"].astype(np.int64)),
        # The ids that were first predicted in this hour.
        ids=homes.sizes,
        cancelled=homes.sum(ids["cancelled"]),
        before_oldest_actual=homes.sum(~ids["cancelled"] & (ids["time"] < head.oldest_actual)),
        first_deadline=homes.least(np.where(ids["cancelled"], NEVER, ids["deadline"])),
        # The ids whose actual arrived in this hour.
        arrivals=answered.sum(is_latest),
        late=by_hour(ids["arrived"][ids["arrived"] > ids["deadline"]]).sizes,
        # Flags.
        outlier=by_hour(scored["arrived"][is_outlier]).sizes,
        out_of_range=breaches,
        # Skipped rows.
        no_id=asked.sum(predictions["key"] == MISSING) + answered.sum(actuals["key"] == MISSING),
        null_prediction=asked.sum(counted & is_null),
        invalid_prediction=asked.sum(counted & ~is_null & ~usable(predictions["value"])),
        invalid_actual=answered.sum(is_latest & is_asked & ~usable(actuals["value"])),
        no_prediction=answered.sum(is_latest & ~is_asked),
    )
    return table.take((asked.sizes + answered.sizes > 0) & (table["hour"] < first_hour + spare))


def _scored_within(assessed: Assessment, periods: Sequence[Period]) -> tuple[Table, Table]:
    inside = within(assessed.scored["arrived"], periods)
    chosen = slice(None) if inside.all() else np.flatnonzero(inside)
    scored = assessed.scored.take(chosen)
    return scored.having(hour=hour_column(scored["arrived"])), assessed.cells.take(chosen)


def _error_tables(assessed: Assessment, scored: Table, cells: Table) -> Tables:
    keys = {name: scored[name] for name in ("hour", "version", "kind")}
    by_segment = cells.having(**keys | {"kind": scored["kind"] & (OUTLIER | SHADOW)})
    segments = []
    for dimension, values in enumerate(assessed.dimensions):
        if dimension != VERSION:
            merged = moments.merge(by_segment.having(value=values[scored["row"]]), [*keys, "value"])
            merged = merged.having(dimension=np.full(merged.size, dimension, np.int16))
            segments.append(merged.take(merged["value"] != OUTSIDE))
    return {
        "errors": moments.merge(cells.having(**keys), list(keys)),
        "segments": concat(segments),
        "magnitudes": tally(**keys, bin=bin_of(cells["absolute"])),
    }


def _request_tables(assessed: Assessment, periods: Sequence[Period]) -> Tables:
    times, versions = assessed.rows.predictions["time"], assessed.dimensions[VERSION]
    inside, hours = within(times, periods), hour_column(times)
    histograms = []
    for placed in assessed.placements:
        at = np.flatnonzero(inside[placed.rows])
        row = placed.rows[at]
        kind = assessed.kinds[row] & SHADOW
        keys = Table(hour=hours[row], version=versions[row], kind=kind, bin=placed.bins[at])
        bins, histogram = group_table(keys, list(keys))
        numbers = np.zeros(len(at)) if isinstance(placed.values, Labels) else placed.values[at]
        numbers[np.isnan(numbers)] = 0
        with np.errstate(over="ignore"):
            histogram.update(
                feature=np.full(bins.count, placed.feature, np.int16),
                n=bins.sizes,
                total=bins.sum(numbers),
                low=bins.least(numbers),
                high=bins.greatest(numbers),
            )
        histograms.append(histogram)
    row = assessed.cases.counted[inside[assessed.cases.counted]]
    return {
        "requests": tally(hour=hours[row], version=versions[row], kind=assessed.kinds[row]),
        "features": concat(histograms),
    }


def _traffic(assessed: Assessment, periods: Sequence[Period]) -> Table:
    row = assessed.cases.counted
    row = row[within(assessed.rows.predictions["time"][row], periods)]
    times = assessed.rows.predictions["time"][row]
    hours, found = hour_column(times), []
    for dimension, values in enumerate(assessed.dimensions):
        groups, table = group_table(Table(hour=hours, value=values[row]), ("hour", "value"))
        table.update(
            dimension=np.full(groups.count, dimension, np.int16),
            n=groups.sizes,
            latest=groups.greatest(times),
        )
        found.append(table.take(table["value"] != OUTSIDE))
    return concat(found)


def _outcomes(ids: Table, counted_at: Array, periods: Sequence[Period]) -> Table:
    at = np.flatnonzero((ids["arrived"] != MISSING) & within(counted_at, periods))
    keys = Table(hour=hour_column(counted_at[at]), home=hour_column(ids["time"][at]))
    groups, table = group_table(keys, list(keys))
    return table.having(
        answered=groups.sizes,
        scored=groups.sum(ids["scored"][at]),
        cancelled=groups.sum(ids["cancelled"][at]),
    )


def _delays(scored: Table) -> Table:
    ordinary = scored["kind"] & (OUTLIER | SHADOW) == 0
    hours = np.maximum((scored["arrived"] - scored["asked"])[ordinary] / HOUR, 1 / 60)
    return tally(hour=scored["hour"][ordinary], bin=bin_of(hours) // 4 * 4 + 2)  # 8% wide


def _sample(assessed: Assessment, scored: Table) -> Table:
    digests = assessed.rows.predictions["digest"][scored["row"]].view(np.uint64)
    lots = (digests * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(33)).astype(np.int32)
    hours, _ = group_table(scored, ["hour"])
    # A lot this high cannot be among the hour's lowest, and leaving it out spares the sort.
    hopeful = lots < (4 * SAMPLE_PER_HOUR * LOTS / hours.sizes)[hours.codes]
    drawn = scored.having(lot=lots).take(hopeful & (scored["kind"] & SHADOW == 0))
    return keep_sample(drawn.without("row", "asked"))
