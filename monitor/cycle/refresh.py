"""Reads changed hours again, then the hours that turn out to depend on them."""

from collections.abc import Collection, Sequence

import numpy as np

from monitor.cycle.job import Job
from monitor.cycle.retention import cap_flags
from monitor.cycle.verify import Changes, row_counts
from monitor.instants import Period
from monitor.source.database import Session
from monitor.source.selection import Cuts, Selection
from monitor.stats.table import Array, Groups, Table, aggregate, concat
from monitor.summaries import flag_rows
from monitor.summaries.layout import Accumulator, Tables
from monitor.summaries.links import links, out_of_date
from monitor.summaries.periods import bridged, hours_of, periods_of
from monitor.summaries.store import days_of
from monitor.summaries.summarise import summarise, summarise_edge

_PERIODS_PER_QUERY = 20
_ROWS_WORTH_A_PERIOD = 500
_MAX_ROUNDS = 5
_CHECKSUMS = ("hour", "prediction_rows", "prediction_digest", "actual_rows", "actual_digest")


def refresh(
    job: Job, session: Session, changes: Changes, edges: Sequence[Period]
) -> dict[Period, Tables]:
    """Returns the summaries of the `edges`, which are read in the same query.

    Within one snapshot this settles in a few rounds. A source that changes while it is read may
    not; what is left is kept for the next cycle.
    """
    head, gathered = job.head, {edge: Accumulator() for edge in edges}
    head.listed_until = job.last_hour_to_list(job.hours())
    due = {hour for hour in (*changes, *head.stale, *_miscounted(job)) if hour >= head.first_hour}
    listed: set[int] = set()
    for attempt in range(_MAX_ROUNDS):
        dependents = _reread(job, session, due, changes, {} if attempt else gathered)
        listed_until, head.listed_until = head.listed_until, job.last_hour_to_list(job.hours())
        listed |= {hour for hour in due if hour <= listed_until}
        due = (dependents | cap_flags(job, days_of(due))) or set(_miscounted(job)) - listed
        if not due:
            break
    head.stale = due
    return {edge: accumulator.tables() for edge, accumulator in gathered.items()}


def _reread(
    job: Job,
    session: Session,
    hours: Collection[int],
    changes: Changes,
    edges: dict[Period, Accumulator],
) -> set[int]:
    """Returns the hours that are out of date as a result."""
    head, before = job.head, job.hours()
    sizes = dict(zip(before["hour"].tolist(), row_counts(before).tolist(), strict=True)) | changes
    hours = bridged(hours, sizes, _ROWS_WORTH_A_PERIOD)
    periods, gathered = periods_of(hours, head.at), Accumulator()
    outgoing: list[Table] = []
    answered: list[Table] = []
    for start in range(0, len(periods) or bool(edges), _PERIODS_PER_QUERY):
        chunk, extra = periods[start : start + _PERIODS_PER_QUERY], {} if start else edges
        selected = [*chunk, *extra]
        # Each id has about as many rows outside the periods as inside.
        rows = 2 * sum(sizes.get(hour, 0) for period in selected for hour in hours_of(period))
        cuts = job.reader.cuts(session, selected, 2) if rows > job.reader.batch_rows else Cuts()
        for selection in Selection(selected, head.at).batches(cuts):
            assessed = job.assess(job.reader.read(session, selection))
            for edge, accumulator in extra.items():
                accumulator.add(summarise_edge(assessed, edge, head))
            if chunk:
                found = links(assessed)
                gathered.add(summarise(assessed, chunk, head, found))
                sources = [hour for period in chunk for hour in hours_of(period)]
                outgoing.append(found.take(np.isin(found["source"], sources)))
                answered.append(flag_rows.answered(assessed, chunk, head.listed_until))
    job.summaries.replace(hours, gathered.tables())
    _close(job, concat(answered))
    return _dependents(job, _differing(before, job.hours()), concat(outgoing))


def _differing(before: Table, after: Table) -> Array:
    """The hours whose checksums differ."""
    old = Table({name: before[name] if name == "hour" else -before[name] for name in _CHECKSUMS})
    change = aggregate(concat([old, Table({name: after[name] for name in _CHECKSUMS})]), ["hour"])
    return change["hour"][np.any([change[name] for name in _CHECKSUMS[1:]], axis=0)]


def _dependents(job: Job, changed: Array, outgoing: Table) -> set[int]:
    hours, changed = job.hours(), np.sort(changed)
    reaches = np.searchsorted(changed, hours["first_source"]) < np.searchsorted(
        changed, hours["last_source"], side="right"
    )
    stored = job.summaries.on_days("links", days_of(hours["hour"][reaches].tolist()))
    both = (table.take(np.isin(table["source"], changed)) for table in (stored, outgoing))
    return {hour for hour in out_of_date(*both).tolist() if hour >= job.head.first_hour}


def _close(job: Job, answered: Table) -> None:
    """Strike ids off the waiting lists without reading their hours again."""
    days = days_of(np.unique(answered["hour"]).tolist()).intersection(job.head.days)
    job.summaries.remove("waiting", days, lambda listed: np.isin(listed["id"], answered["id"]))


def _miscounted(job: Job) -> list[int]:
    """The hours that should list their waiting ids and do not list as many as there are.

    Either their deadlines have only now come near, or an id has lost its actual.
    """
    head = job.head
    first, last = head.first_hour, min(head.listed_until, head.last_hour)
    if last < first:
        return []

    def by_hour(hour: Array, counts: Array) -> Array:
        inside = (hour >= first) & (hour <= last)
        return Groups(hour[inside] - first, last - first + 1).sum(counts[inside])

    hours, listed = job.hours(), job.summaries.hourly("waiting", first, last)["hour"]
    outcomes = job.summaries.daily("outcomes", head.days)
    expected = by_hour(hours["hour"], hours["ids"] - hours["cancelled"])
    expected -= by_hour(outcomes["home"], outcomes["answered"] - outcomes["cancelled"])
    found: list[int] = (
        first + np.flatnonzero(expected != by_hour(listed, listed >= first))
    ).tolist()
    return found
