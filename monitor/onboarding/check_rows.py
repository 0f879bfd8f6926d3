"""Checks the times, ids and values of the newest rows, and how the two sides meet."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from monitor.config.model import Model
from monitor.onboarding.findings import Finding, Level
from monitor.onboarding.outcomes import outcomes_of
from monitor.output.formatting import count, moment, number, share
from monitor.snapshot.flags import spell_duration
from monitor.snapshot.problems import is_material, longest_wait
from monitor.source.reader import Extent
from monitor.source.recent import MAX_ROWS, Recent
from monitor.source.sides import Side
from monitor.stats.cases import resolve, usable
from monitor.stats.rows import ID_SEPARATOR, Rows
from monitor.stats.table import MISSING, Table

_SHOWN = 5


@dataclass(frozen=True)
class Feed:
    """One side of the log, and all rows of its newest ids."""

    name: str
    side: Side
    extent: Extent
    rows: Rows

    @classmethod
    def read(cls, recent: Recent, name: str, side: Side) -> "Feed":
        return cls(name, side, recent.extent(side), recent.newest(side))

    @property
    def own(self) -> Table:
        return self.rows.predictions if self.name == "predictions" else self.rows.actuals


def check_feed(recent: Recent, feed: Feed, model: Model, now: int) -> Iterator[Finding]:
    name, own = feed.name, feed.own
    if own.size:
        newest = int(own["time"].max())
        text = f"{name.capitalize()} run from {moment(feed.extent.oldest)} to {moment(newest)}."
        if newest > now - max(model.windows):
            yield Finding(Level.OK, text)
        else:
            yield Finding(Level.WARNING, f"{text} None is in a window now; `once --at` looks back.")
    elif feed.extent.oldest is None and not feed.extent.without_time:
        yield Finding(Level.WARNING, f"There are no {name} yet.")
    yield from _times(recent, feed)
    yield from _unusable(*recent.without_id(feed.side), f"{name} have no id; check {name}.id")
    invalid = int((~usable(own["value"])).sum())
    yield from _unusable(invalid, own.size, f"{name} are not numbers; check {name}.value")


def _times(recent: Recent, feed: Feed) -> Iterator[Finding]:
    if unreadable := feed.extent.without_time:
        example = recent.unreadable_time(feed.side)
        yield Finding(
            Level.ERROR if feed.extent.oldest is None else Level.WARNING,
            f"{count(unreadable)} {feed.name} are skipped, as their time is"
            f" {'NULL' if example is None else f'unreadable, like {str(example)[:40]!r}'};"
            f" {feed.name}.time should be a timestamp, ISO 8601 text or an epoch number.",
        )
    if ahead := recent.ahead(feed.side):
        yield Finding(
            Level.WARNING,
            f"{count(ahead)} {feed.name} are dated in the future, and do not count until then;"
            f" check {feed.name}.time, and set timezone if times are local.",
        )


def _unusable(part: int, whole: int, what: str) -> Iterator[Finding]:
    if part:
        yield Finding(_level(part, whole), f"{count(part)} of the newest {count(whole)} {what}.")


def _level(faulty: int, whole: int) -> Level:
    if faulty == whole:
        return Level.ERROR
    return Level.WARNING if is_material(faulty, whole) else Level.NOTE


def check_matching(asked: Feed, answered: Feed, model: Model) -> Iterator[Finding]:
    rows = answered.rows
    if not (rows.actuals.size and asked.own.size):
        return
    if max(rows.predictions.size, rows.actuals.size) >= MAX_ROWS:
        text = "Ids repeat too often to be sampled; check that id names one request, not a group."
        yield Finding(Level.WARNING, text)
        return
    cases = resolve(rows)
    outcomes, ids = outcomes_of(rows, cases), int((cases.latest >= 0).sum())
    yield _matched(outcomes.size, ids, asked, answered)
    if outcomes.size:
        yield Finding(Level.OK, "The newest joined rows:", table=_joined(rows, outcomes))
        if model.actuals.arrival != "prediction":
            yield from _delay(outcomes, model)
            yield from _purged_actuals(asked, answered, outcomes)


def _matched(found: int, ids: int, asked: Feed, answered: Feed) -> Finding:
    text = f"{share(found / max(ids, 1))} of the newest {count(ids)} actuals find their prediction."
    if found and not is_material(ids - found, ids):
        return Finding(Level.OK, text)
    examples = (
        f"{id!r} in {feed.name}"
        for feed in (asked, answered)
        for id in _ids(feed.rows, feed.own.take(feed.own["key"] != MISSING).take(slice(1)))
    )
    # Where actuals were logged first, a new prediction log may have none of its own yet.
    is_young = (answered.extent.oldest or 0) < (asked.extent.oldest or 0)
    return Finding(
        Level.WARNING if found or is_young else Level.ERROR,
        f"{text} Check the ids ({', '.join(examples)}), and how long predictions are kept.",
    )


def _ids(rows: Rows, table: Table) -> list[str]:
    spelt = rows.spell_ids(table["key"]).tolist()
    return [id.decode(errors="replace").replace(ID_SEPARATOR, ",") for id in spelt]


def _joined(rows: Rows, outcomes: Table) -> list[list[str]]:
    shown = outcomes.take(slice(_SHOWN))
    columns = [_ids(rows, shown)]
    for time, value in (("asked", "predicted"), ("arrived", "actual")):
        numbers = zip(shown[value].tolist(), usable(shown[value]), strict=True)
        columns.append(list(map(moment, shown[time].tolist())))
        columns.append([number(each if is_usable else None) for each, is_usable in numbers])
    header = ["id", "predicted at", "predicted", "arrived at", "actual"]
    return [header, *map(list, zip(*columns, strict=True))]


def _delay(outcomes: Table, model: Model) -> Iterator[Finding]:
    delay, rule = outcomes["delay"], model.overdue
    if np.median(delay) >= 0:
        usual, nearly_all = map(spell_duration, np.percentile(delay, [50, 99]))
        text = f"Actuals usually arrive after {usual}, and 99% within {nearly_all}."
        yield Finding(Level.OK, text)
    if is_material(early := int((delay < 0).sum()), len(delay)):
        yield Finding(
            Level.WARNING,
            f"{share(early / len(delay))} of the actuals are dated before their prediction;"
            " check both time columns, and that they are in one time zone.",
        )
    if (
        rule
        and rule.after
        and is_material(late := int((delay > int(rule.after)).sum()), len(delay))
    ):
        yield Finding(
            Level.WARNING,
            f"{share(late / len(delay))} of them take longer than overdue.after ({rule.after}),"
            " so ordinary ids will be flagged; raise it.",
        )


def _purged_actuals(asked: Feed, answered: Feed, outcomes: Table) -> Iterator[Finding]:
    gap = (answered.extent.oldest or 0) - (asked.extent.oldest or 0)
    if gap > 2 * max(outcomes["delay"].max(), 0):
        yield Finding(
            Level.NOTE,
            f"The oldest actual is {spell_duration(gap)} younger than the oldest prediction."
            " If actuals are purged, earlier ids count as unknown, not overdue.",
        )


def check_purging(asked: Feed, answered: Feed, model: Model, now: int) -> Iterator[Finding]:
    """One look cannot tell a purged log from a young one, unless actuals outlive predictions."""
    oldest, needed = asked.extent.oldest, longest_wait(model)
    if oldest is None or now - oldest >= needed:
        return
    text = (
        f"Predictions reach back {spell_duration(now - oldest)}, less than the overdue or"
        f" outlier limit ({spell_duration(needed)})"
    )
    advice = "the worst outcomes are invisible; keep them for longer."
    if (answered.extent.oldest or now) < oldest:
        yield Finding(Level.WARNING, f"{text}, and actuals further. If they are purged, {advice}")
    else:
        yield Finding(
            Level.NOTE, f"{text}. That is fine in a new log. If they are purged, {advice}"
        )
