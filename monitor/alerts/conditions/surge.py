"""OutlierSurge: outliers or overdue ids come much faster than usual."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

from monitor.alerts import wording
from monitor.alerts.conditions.tickets import NOUNS, live_flags, worst_ids
from monitor.alerts.evidence import bad_day, rolling
from monitor.alerts.scene import REFERENCE_HOURS, SHORT_SPANS, Finding, Scene, Unjudged
from monitor.instants import HOUR, hour_of
from monitor.snapshot.problems import longest_wait
from monitor.snapshot.structure import FlagKind
from monitor.stats.table import Array
from monitor.summaries.head import HOURS_PER_DAY
from monitor.summaries.layout import OUTLIER, SHADOW

NAME = "OutlierSurge"
_FALSE_CHANCE = 1e-6
_REFERENCE_SPANS = 4
_SHORTEST_REFERENCE = 3 * HOURS_PER_DAY


@dataclass(frozen=True)
class _Stream:
    """Counts by age, for the hours in which such a flag could occur."""

    kind: FlagKind
    standing: Array
    ever: Array
    """With those that have since been closed."""
    exposure: Array
    """The ids that could have been flagged."""


def surge(scene: Scene) -> list[Finding]:
    streams, basis = list(_streams(scene)), scene.basis(NAME) or {}
    if streams and max(len(each.ever) for each in streams) < HOURS_PER_DAY + _SHORTEST_REFERENCE:
        raise Unjudged("the log is too young to show the usual rate")
    unrecovered = (each for stream in streams for each in _unrecovered(scene, stream, basis))
    new = (each for stream in streams for each in _surges(scene, stream))
    found = next(unrecovered, None) or next(new, None)
    return [found] if found else []


def _streams(scene: Scene) -> Iterator[_Stream]:
    hours, wait = scene.hours, longest_wait(scene.model)
    if scene.model.outliers:
        length = min(scene.hours_after(wait), max(scene.window, HOURS_PER_DAY) + REFERENCE_HOURS)
        cells = scene.summaries.hourly("errors", scene.last_hour - length + 1, scene.last_hour)
        cells = cells.take(cells["kind"] & (OUTLIER | SHADOW) == OUTLIER)
        ids = scene.by_age(cells["hour"], cells["n"] ** 2 / cells["repeats"])[:length]
        yield _Stream("outlier", ids, ids, scene.by_age(hours["hour"], hours["arrivals"]))
    if scene.model.overdue:
        length = max(min(scene.hours_after(wait), scene.length - wait // HOUR), 0)
        deadlines = live_flags("overdue", scene)["time"]
        # Until a later actual arrives, a missed deadline may only mean that the feed has stopped.
        deadlines = deadlines[deadlines <= hours["last_actual"].max(initial=0)]
        ids = scene.by_age(hour_of(deadlines), np.ones(len(deadlines)))[:length]
        closed = scene.by_age(hours["hour"], hours["late"])[:length]
        due = scene.by_age(hour_of(hours["first_deadline"]), hours["ids"])
        yield _Stream("overdue", ids, ids + closed, due)


def _surges(scene: Scene, stream: _Stream) -> Iterator[Finding]:
    rule = scene.model.alerts.OutlierSurge
    for hours in sorted({*SHORT_SPANS, scene.window}):
        start, count = max(hours, HOURS_PER_DAY), stream.standing[:hours].sum()
        past = stream.ever[start : start + REFERENCE_HOURS]
        if count < rule.min_rows or len(past) < max(_REFERENCE_SPANS * hours, _SHORTEST_REFERENCE):
            continue
        # Flags trail the traffic, so after a change in volume either measure alone would mislead.
        exposed = stream.exposure[start : start + len(past)].sum()
        share = max(hours / len(past), stream.exposure[:hours].sum() / max(exposed, 1))
        usual = max(past.sum() * share, scene.recent_level(NAME) * hours)
        bar = rule.factor * max(usual, bad_day(rolling(past, hours)))
        # The binomial tail of this count, given the total of both periods.
        if count > bar and betainc(count, past.sum() + 1, share / (1 + share)) < _FALSE_CHANCE:
            calm = usual / hours * (1 + rule.factor) / 2
            basis = {stream.kind: usual / hours, "calm": calm, "span": hours}
            yield _finding(scene, stream, hours, basis)


def _unrecovered(scene: Scene, stream: _Stream, basis: dict[str, float]) -> Iterator[Finding]:
    """Against the rate that was usual when the alert fired."""
    if stream.kind in basis:
        hours = max(int(basis["span"]), HOURS_PER_DAY)
        least = scene.model.alerts.OutlierSurge.min_rows / 2
        if stream.standing[:hours].sum() > max(basis["calm"] * hours, least):
            yield _finding(scene, stream, hours, basis)


def _finding(scene: Scene, stream: _Stream, hours: int, basis: dict[str, float]) -> Finding:
    count, flags = round(stream.standing[:hours].sum()), live_flags(stream.kind, scene)
    ages = scene.last_hour - hour_of(flags["time"])
    summary = (
        f"{wording.counted(count, NOUNS[stream.kind])} in {wording.span(hours)},"
        f" where {wording.figure(basis[stream.kind] * hours)} would be usual."
    )
    ids = worst_ids(stream.kind, flags.take((ages >= 0) & (ages < hours)))
    basis = {name: float(value) for name, value in (basis | {"level": count / hours}).items()}
    return Finding(summary, basis, ids=ids, count=count)
