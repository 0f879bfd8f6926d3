"""A model's summaries: stored by day, changed by hour, and added up over any run of hours."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

import numpy as np

from monitor.stats.table import Table, concat
from monitor.summaries.head import HOURS_PER_DAY
from monitor.summaries.layout import LAYOUTS, Tables, merge_hourly, merge_hours

Pages = dict[tuple[str, int], Table]
"""By part and day. A part is a table's hours, or that table's total for the day."""
Load = Callable[[Collection[str], Collection[int]], Pages]


def nothing_stored(parts: Collection[str], days: Collection[int]) -> Pages:
    return {}


def _total_part(name: str) -> str:
    return f"{name}:total"


def _with_total(name: str, day: int, table: Table) -> Pages:
    pages = {(name, day): table}
    if LAYOUTS[name].has_day_totals:
        pages[_total_part(name), day] = merge_hours(name, [table])
    return pages


def days_of(hours: Iterable[int]) -> set[int]:
    return {hour // HOURS_PER_DAY for hour in hours}


def _day_range(first_hour: int, last_hour: int) -> range:
    return range(first_hour // HOURS_PER_DAY, last_hour // HOURS_PER_DAY + 1)


def _by_day(table: Table) -> dict[int, Table]:
    days = table["hour"] // HOURS_PER_DAY
    order = np.argsort(days, kind="stable")
    distinct, starts = np.unique(days[order], return_index=True)
    pieces = np.split(order, starts[1:])
    return {day: table.take(rows) for day, rows in zip(distinct.tolist(), pieces, strict=False)}


class Summaries:
    """Pages are loaded when first needed. Changes wait in memory until they are saved."""

    def __init__(self, load: Load = nothing_stored) -> None:
        self.load = load
        self._pages: Pages = {}
        self._joined: dict[str, tuple[Collection[int], Table]] = {}
        self.changes: Pages = {}
        self._additions: Pages = {}

    def hourly(self, name: str, first_hour: int, last_hour: int) -> Table:
        table = self.on_days(name, _day_range(first_hour, last_hour))
        inside = (table["hour"] >= first_hour) & (table["hour"] <= last_hour)
        return table if inside.all() else table.take(inside)

    def on_days(self, name: str, days: Collection[int]) -> Table:
        """The last result for each table is kept, as a cycle asks for the same days many times."""
        if name not in self._joined or self._joined[name][0] != days:
            self._joined[name] = days, concat(self._get(name, days))
        return self._joined[name][1]

    def total(self, name: str, first_hour: int, last_hour: int, *more: Table) -> Table:
        """These hours and any further tables added up, from day totals where there are any."""
        whole = range(-(-first_hour // HOURS_PER_DAY), (last_hour + 1) // HOURS_PER_DAY)
        if not whole or not LAYOUTS[name].has_day_totals:
            return merge_hours(name, [self.hourly(name, first_hour, last_hour), *more])
        ends = [
            (first_hour, whole.start * HOURS_PER_DAY - 1),
            (whole.stop * HOURS_PER_DAY, last_hour),
        ]
        ragged = [self.hourly(name, first, last) for first, last in ends if first <= last]
        return merge_hours(name, [*self._get(_total_part(name), whole), *ragged, *more])

    def daily(self, name: str, days: Sequence[int]) -> Table:
        """Each day's total, with a `day` column."""
        totals = self._get(_total_part(name), days)
        return concat(totals).having(day=np.repeat(days, [total.size for total in totals]))

    def replace(self, hours: Collection[int], tables: Tables) -> None:
        """These hours now hold exactly what is in `tables`."""
        days, gone = days_of(hours), np.array(list(hours))
        self.prefetch(LAYOUTS, days)
        for name in LAYOUTS:
            new = _by_day(tables.get(name, Table()))
            for day, old in zip(days, self._get(name, days), strict=True):
                kept = old.take(~np.isin(old["hour"], gone))
                if day in new or kept.size < old.size:
                    self._put(name, day, concat([kept, new.get(day, Table())]))

    def add(self, tables: Tables) -> None:
        """Each page is merged when it is next read or saved, so all need not be in memory."""
        for name, table in tables.items():
            self._joined.pop(name, None)
            for day, new in _by_day(table).items():
                waiting = self._additions.get((name, day), Table())
                self._additions[name, day] = merge_hourly(name, [waiting, new])

    def remove(
        self, name: str, days: Collection[int], doomed: Callable[[Table], np.ndarray]
    ) -> None:
        for day, old in zip(days, self._get(name, days), strict=True):
            if old.size and (gone := doomed(old)).any():
                self._put(name, day, old.take(~gone))

    def prefetch(self, parts: Collection[str], days: Collection[int]) -> None:
        """Load in one go what is about to be needed."""
        absent = [(part, day) for part in parts for day in days if (part, day) not in self._pages]
        if absent:
            loaded = self.load({part for part, _ in absent}, {day for _, day in absent})
            self._pages |= {page: loaded.get(page) or Table() for page in absent}

    def unsaved(self, load: Load) -> Iterator[Pages]:
        """A few pages at a time, while `load` reads the state. An empty page is to be deleted."""
        yield self.changes
        for day in sorted({day for _, day in self._additions}):
            names = [name for name in LAYOUTS if (name, day) in self._additions]
            stored = load(names, [day])
            merged: Pages = {}
            for name in names:
                parts = [stored.get((name, day), Table()), self._additions.pop((name, day))]
                merged |= _with_total(name, day, merge_hourly(name, parts))
            yield merged

    def saved(self, load: Load) -> None:
        """The changes are now part of what `load` returns, so memory can be given back."""
        self.load, self._pages, self._joined, self.changes = load, {}, {}, {}

    def _get(self, part: str, days: Collection[int]) -> list[Table]:
        name = part.partition(":")[0]
        if added := [day for day in days if (name, day) in self._additions]:
            self.prefetch([name], added)
            for day in added:
                parts = [self._pages[name, day], self._additions.pop((name, day))]
                self._put(name, day, merge_hourly(name, parts))
        self.prefetch([part], days)
        return [self._pages[part, day] for day in days]

    def _put(self, name: str, day: int, table: Table) -> None:
        pages = _with_total(name, day, table)
        self._joined.pop(name, None)
        self._pages |= pages
        self.changes |= pages
