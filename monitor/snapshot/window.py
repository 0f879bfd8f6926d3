"""A period that ends now: whole hours from the summaries, plus a ragged start."""

from dataclasses import dataclass
from functools import cached_property

from monitor.config.model import Model
from monitor.instants import Period, hour_of
from monitor.stats.table import Table, concat
from monitor.summaries.head import Head
from monitor.summaries.layout import Tables
from monitor.summaries.periods import ragged_start
from monitor.summaries.store import Summaries


def edges_of(model: Model, at: int) -> list[Period]:
    """The parts of hours that a snapshot needs read."""
    edges = {ragged_start(at - length, at) for length in (*model.windows, model.history)}
    return sorted((start, end) for start, end in edges if start < end)


@dataclass(frozen=True)
class Stretch:
    """The summaries of (start, head.at]."""

    start: int
    head: Head
    summaries: Summaries
    edge: Tables

    @classmethod
    def last(
        cls, length: int, head: Head, summaries: Summaries, edges: dict[Period, Tables]
    ) -> "Stretch":
        start = head.at - length
        return cls(start, head, summaries, edges.get(ragged_start(start, head.at), {}))

    @property
    def first_whole_hour(self) -> int:
        return hour_of(self.start) + 1

    def total(self, name: str) -> Table:
        edge = self.edge.get(name, Table())
        return self.summaries.total(name, self.first_whole_hour, self.head.last_hour, edge)

    @cached_property
    def hours(self) -> Table:
        whole = self.summaries.hourly("hours", self.first_whole_hour, self.head.last_hour)
        return concat([self.edge.get("hours", Table()), whole])

    def count(self, column: str) -> int:
        return int(self.hours[column].sum())
