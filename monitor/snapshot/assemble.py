"""Draws a snapshot from a model's summaries."""

from collections.abc import Iterator, Sequence

from monitor.config.model import Model
from monitor.instants import Period, rfc3339
from monitor.snapshot.accounting import account, waiting_ids
from monitor.snapshot.errors import SUBSETS, Cohort, counts_of, errors_of
from monitor.snapshot.phases import Lifetimes
from monitor.snapshot.problems import problems_of
from monitor.snapshot.segments import MAX_SERIES, break_down, segments_of
from monitor.snapshot.structure import FlagKind, Snapshot, Version, Window
from monitor.snapshot.window import Stretch
from monitor.source.decoding import DEFAULT_VERSION
from monitor.stats.rows import OTHER_LABEL
from monitor.stats.table import MISSING, Array, Table, aggregate
from monitor.stats.training import Baselines, baseline_for
from monitor.summaries.head import Head
from monitor.summaries.layout import SKIP_REASONS, VERSION, Tables
from monitor.summaries.store import Summaries

MAX_VERSIONS = 5
_SERIES_PER_SUBSET = 13


def assemble(
    name: str,
    model: Model,
    baselines: Baselines,
    head: Head,
    summaries: Summaries,
    edges: dict[Period, Tables],
) -> Snapshot:
    history = Stretch.last(head.history, head, summaries, edges)
    stretches = [Stretch.last(length, head, summaries, edges) for length in model.windows]
    waiting = waiting_ids(head, summaries)
    outcomes = aggregate(summaries.daily("outcomes", head.days).without("day"), ["home"])
    lifetimes = Lifetimes.of(head, summaries)
    cells = [stretch.total("errors") for stretch in stretches]
    cohorts = _cohorts(model, baselines, head, lifetimes, cells, min(s.start for s in stretches))
    taken = (
        len(stretches)
        * len(cohorts)
        * (len(SUBSETS) * _SERIES_PER_SUBSET + len(model.features) + 20)
    )
    breakdowns = break_down(
        [stretch.total("segments") for stretch in stretches],
        cohorts,
        model,
        head.vocabulary,
        MAX_SERIES - taken,
    )
    windows = []
    for length, stretch, errors, breakdown in zip(
        model.windows, stretches, cells, breakdowns.by_window, strict=True
    ):
        phases, magnitudes = lifetimes.phases(stretch.start), stretch.total("magnitudes")
        window = Window(
            name=str(length),
            length=int(length),
            errors=[
                row for cohort in cohorts for row in errors_of(errors, magnitudes, cohort, model)
            ],
            segments=list(segments_of(breakdown, model, head.vocabulary, phases)),
            counts=list(counts_of(stretch, errors, cohorts, model, phases)),
            ids=account(stretch, waiting, outcomes),
            actuals=stretch.count("arrivals"),
            skipped_rows=_skipped_rows(stretch, model),
        )
        windows.append(window)
    ids = account(history, waiting, outcomes)
    flags: dict[FlagKind, int | None] = {
        "overdue": ids.overdue if model.overdue else None,
        "outlier": history.count("outlier") if model.outliers else None,
        "out_of_range": history.count("out_of_range") or (0 if cohorts[0].features else None),
    }
    return Snapshot(
        model=name,
        unit=model.unit,
        at=head.at,
        windows=windows,
        versions=[Version(c.name, bool(c.features)) for c in cohorts if c.name is not None],
        history=str(model.history),
        ids=ids,
        flags={kind: count for kind, count in flags.items() if count is not None},
        last_prediction=_latest(history.hours["last_prediction"]),
        last_actual=_latest(history.hours["last_actual"]),
        verified_at=min(head.verified.get(day, head.at) for day in head.days),
        notes=[*_notes(model, head, cohorts, ids.unknown), *breakdowns.notes],
        problems=list(problems_of(model, windows, history)),
    )


def _cohorts(
    model: Model,
    baselines: Baselines,
    head: Head,
    lifetimes: Lifetimes,
    cells: Sequence[Table],
    since: int,
) -> list[Cohort]:
    """All versions pooled, then each that has a prediction or an outcome in some window."""
    seen = lifetimes.table.take(lifetimes.table["dimension"] == VERSION)
    latest = dict(zip(seen["value"].tolist(), seen["latest"].tolist(), strict=True))
    active = {code for code, time in latest.items() if time > since}
    active.update(code for table in cells for code in table["version"].tolist())
    names = {code: head.vocabulary.label(VERSION, code) for code in active}
    ranked = sorted(active, key=lambda code: (-latest.get(code, 0), names[code]))
    if len(ranked) > MAX_VERSIONS:  # a version that is itself called (other) goes into the pool
        ranked.sort(key=lambda code: names[code] == OTHER_LABEL)

    def cohort(name: str | None, codes: list[int]) -> Cohort:
        found = [baseline_for(baselines, names[code]) for code in codes] or baselines.values()
        described = {feature for baseline in found if baseline for feature in baseline.features}
        return Cohort(name, codes, [feature for feature in model.features if feature in described])

    cohorts = [
        cohort(None, ranked),
        *(cohort(names[code], [code]) for code in ranked[:MAX_VERSIONS]),
    ]
    if ranked[MAX_VERSIONS:]:
        cohorts.append(cohort(OTHER_LABEL, ranked[MAX_VERSIONS:]))
    if not ranked and not model.predictions.version:
        cohorts.append(cohort(DEFAULT_VERSION, []))
    return cohorts


def _skipped_rows(stretch: Stretch, model: Model) -> dict[str, int]:
    """Rows without a time belong to no window, so every window counts them."""
    head = stretch.head
    skipped = {reason: stretch.count(reason) for reason in SKIP_REASONS}
    skipped["no_time"] = head.prediction_extent.without_time
    skipped["no_prediction" if model.borrows_time else "no_time"] += head.actual_extent.without_time
    return skipped


def _latest(times: Array) -> int | None:
    latest = int(times.max(initial=MISSING))
    return None if latest == MISSING else latest


def _notes(model: Model, head: Head, cohorts: list[Cohort], unknown: int) -> Iterator[str]:
    for cohort in cohorts[1:]:
        unchecked = [name for name in model.features if name not in cohort.features]
        if unchecked and not cohort.features:
            yield f"Version {cohort.name} has no baseline, so its training range is not checked."
        elif unchecked:
            yield f"Version {cohort.name}'s baseline lacks {', '.join(unchecked)}; store it again."
    if len(cohorts) > MAX_VERSIONS + 1:
        yield f"Versions beyond the {MAX_VERSIONS} most recently active are pooled as (other)."
    if (oldest := head.prediction_extent.oldest) and oldest > head.at:
        yield f"Every prediction is in the future; the first is dated {rfc3339(oldest)}."
    if head.without_time:
        yield f"{head.without_time:,} rows cannot be placed in time, and are skipped."
    if unknown:
        yield f"{unknown:,} ids from before the oldest actual lack one: unknown, not overdue."
    if model.actuals.arrival == "prediction":
        yield "Windows are by prediction time, so they lack the slow outcomes still pending."
