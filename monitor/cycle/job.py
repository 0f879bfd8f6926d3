"""What the steps of a cycle work on."""

import time
from dataclasses import dataclass, field

from monitor.config.model import Model
from monitor.instants import DAY, hour_of
from monitor.source.database import Database, Session, Usage
from monitor.source.decoding import Wanted
from monitor.source.reader import Reader
from monitor.stats.rows import Rows
from monitor.stats.table import Table
from monitor.stats.training import Baselines, features_by_kind
from monitor.summaries.assess import Assessment, assess
from monitor.summaries.head import Head
from monitor.summaries.store import Summaries


@dataclass(frozen=True)
class Subject:
    """A model, and where its rows come from."""

    name: str
    model: Model
    database: Database
    baselines: Baselines
    usage: Usage = field(default_factory=Usage)

    @property
    def wanted(self) -> Wanted:
        """Only features that some baseline describes are read."""
        return Wanted(*features_by_kind(self.model.features, self.baselines))


@dataclass
class Job:
    subject: Subject
    reader: Reader
    head: Head
    summaries: Summaries

    @property
    def model(self) -> Model:
        return self.subject.model

    def hours(self) -> Table:
        return self.summaries.hourly("hours", self.head.first_hour, self.head.last_hour)

    def assess(self, rows: Rows) -> Assessment:
        return assess(rows, self.model, self.subject.baselines, self.head.vocabulary)

    def measure_extents(self, session: Session) -> None:
        head, before = self.head, self.head.prediction_extent.oldest
        reader, started = self.reader, time.perf_counter()
        head.prediction_extent = reader.extent(session, reader.predictions, head.prediction_extent)
        head.actual_extent = reader.extent(session, reader.actuals, head.actual_extent)
        head.extents_seconds = time.perf_counter() - started
        head.extents_at, oldest = head.at, head.prediction_extent.oldest
        if before is not None and oldest is not None and oldest > before:
            head.purges = [*head.purges[-1:], head.at]
        head.had_actuals |= head.actual_extent.oldest is not None
        counts = {head.at // DAY: head.without_time} | head.timeless
        head.timeless = {day: counts[day] for day in sorted(counts)[-2:]}

    def last_hour_to_list(self, hours: Table) -> int:
        """Waiting ids are listed where one can be overdue, or from before the oldest actual."""
        if (rule := self.model.overdue) is None:
            return self.head.listed_until
        due = hours["hour"][hours["first_deadline"] < self.head.at]
        before_actuals = hour_of(max(self.head.oldest_actual, 0))
        return max(hour_of(self.head.at - min(rule.waits)), before_actuals, int(due.max(initial=0)))
