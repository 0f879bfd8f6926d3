"""Finds the columns that tie an actual to its prediction: proposed by name, tried on the rows."""

from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

from monitor.onboarding import names
from monitor.onboarding.profile import Column, Profile

_TRIED = 10
_KEYS = 300
_MAX_PARTS = 7


class Link(NamedTuple):
    ours: tuple[str, ...]
    """Columns of the predictions."""
    theirs: tuple[str, ...]
    score: float


def find_links(asked: Profile, answered: Profile, values: set[str]) -> list[Link]:
    """The best first. `values` are columns that cannot be part of an id."""
    ours, theirs = (
        [c for c in side.columns if _may_identify(c) and c.name not in values]
        for side in (asked, answered)
    )
    proposed = _own_ids(ours) if asked is answered else _shared_ids(asked, answered, ours, theirs)
    links: list[Link] = []
    for link in islice(sorted(proposed, key=lambda link: -link.score), _TRIED):
        if links and links[0].score >= link.score + 1:
            break  # nothing further down can come close
        if (doubt := _doubt(asked, answered, link)) is not None:
            links.append(link._replace(score=link.score - doubt))
            links.sort(key=lambda link: -link.score)
    return links


def _may_identify(column: Column) -> bool:
    """In a log of one row, the id 1 looks like a flag."""
    return not column.is_fractional and (names.is_id(column.name) or not column.is_flag)


def _own_ids(columns: list[Column]) -> Iterator[Link]:
    """In one table, whatever tells rows apart will do."""
    ids = [column.name for column in columns if names.is_id(column.name)]
    for rank, name in enumerate(sorted(ids, key=lambda name: name.lower() != "id")):
        yield Link((name,), (name,), len(ids) + 1 - rank)
    for time in (column for column in columns if column.is_time and column.filled.all()):
        key = (*ids[:_MAX_PARTS], time.name)
        yield Link(key, key, 1)


def _shared_ids(
    asked: Profile, answered: Profile, ours: list[Column], theirs: list[Column]
) -> Iterator[Link]:
    shared, dates = [], []
    for our, their in product(ours, theirs):
        is_same = names.words_of(our.name) == names.words_of(their.name)
        if score := _affinity(our.name, asked.table, their.name, answered.table):
            yield Link((our.name,), (their.name,), score)
        if is_same and our.name.lower() != "id" and not names.LOGGED(our.name):
            shared.append((our.name, their.name))
        elif our.is_time and their.is_time and (our.is_date or names.PLANNED(our.name)):
            dates.append((our.name, their.name))
    for pairs in [shared, *([*shared, date] for date in dates)]:
        if 0 < len(pairs) <= _MAX_PARTS:
            yield Link(tuple(our for our, _ in pairs), tuple(their for _, their in pairs), 3)


def _affinity(our: str, our_table: str, their: str, their_table: str) -> float:
    """Two tables' own serial numbers match by accident, so `id` with `id` comes late."""
    if not (names.is_id(our) and names.is_id(their)):
        return 0
    if names.words_of(our) == names.words_of(their):
        return 2 if our.lower() == "id" else 5
    if our.lower() == "id" and names.refers_to(their, our_table):
        return 6
    return 5 if their.lower() == "id" and names.refers_to(our, their_table) else 1


def _doubt(asked: Profile, answered: Profile, link: Link) -> float | None:
    """None where the rows rule it out: it repeats among the actuals, or finds no prediction."""
    if not (keys := answered.keys(link.theirs, _KEYS)):
        return 0
    repeats = answered.survey.occurrences(link.theirs, keys).total() / len(keys) - 1
    if asked is answered:
        return None if repeats > 0 else 0
    found = len(asked.survey.occurrences(link.ours, keys)) / len(keys)
    return None if repeats > 0.5 or not found else 8 * repeats + (1 - found)
