"""Accounts for every id: scored, pending, overdue, cancelled, unknown or skipped."""

from monitor.instants import hour_of
from monitor.snapshot.problems import is_material
from monitor.snapshot.structure import Accounting
from monitor.snapshot.window import Stretch
from monitor.stats.table import MISSING, Table, concat
from monitor.summaries.head import Head
from monitor.summaries.store import Summaries


def waiting_ids(head: Head, summaries: Summaries) -> Table:
    listed = summaries.hourly(
        "waiting", head.first_hour, max(head.listed_until, head.first_hour - 1)
    )
    return listed.take(listed["asked"] > head.since)


def unknown_before(history: Stretch) -> int:
    """The oldest actual's time if so many earlier ids lack one that theirs were purged."""
    oldest, hours = history.head.oldest_actual, history.hours
    if oldest <= history.start:
        return MISSING
    earlier = int((hours["ids"] - hours["cancelled"])[hours["hour"] < hour_of(oldest)].sum())
    earlier += int(hours["before_oldest_actual"][hours["hour"] == hour_of(oldest)].sum())
    lacking = int((waiting_ids(history.head, history.summaries)["asked"] < oldest).sum())
    return oldest if is_material(lacking, earlier) else MISSING


def overdue_ids(head: Head, waiting: Table) -> Table:
    return waiting.take((waiting["deadline"] < head.at) & (waiting["asked"] >= head.unknown_before))


def account(stretch: Stretch, waiting: Table, outcomes: Table) -> Accounting:
    """`outcomes` are those of the whole history."""
    head, edge = stretch.head, stretch.edge.get("outcomes", Table())
    ours = concat(
        [outcomes.take(outcomes["home"] >= stretch.first_whole_hour), edge.without("hour")]
    )
    answered, scored = int(ours["answered"].sum()), int(ours["scored"].sum())
    cancelled = max(stretch.count("cancelled") - int(ours["cancelled"].sum()), 0)
    late = waiting["asked"][(waiting["deadline"] < head.at) & (waiting["asked"] > stretch.start)]
    unknown = int((late < head.unknown_before).sum())
    return Accounting(
        scored=scored,
        pending=max(stretch.count("ids") - answered - cancelled - len(late), 0),
        overdue=len(late) - unknown,
        cancelled=cancelled,
        unknown=unknown,
        skipped=answered - scored,
    )
