"""The errors that statistical alerts judge: live versions pooled, without outliers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.alerts.evidence import Estimate, Sums, common_variance, estimate, gather
from monitor.alerts.scene import HOURS_PER_WEEK, REFERENCE_HOURS, Scene, Unjudged
from monitor.instants import HOUR
from monitor.stats.table import Array, Table
from monitor.summaries.head import HOURS_PER_DAY
from monitor.summaries.layout import OUTLIER, SHADOW, VERSION

TRIM = 0.01
"""Without an outliers rule, this share of the errors is left out."""
_WILD = 20
"""Times the median hour's MAE."""
_WILD_HOURS = 5
_SETTLING_TIMES = 10
"""A shorter window than was asked for is fair if it is this long beside the wait for actuals."""


@dataclass(frozen=True)
class Outcomes:
    scene: Scene

    @property
    def whole(self) -> str:
        """The summary table to read for the whole model."""
        return "errors" if self.scene.model.outliers else "octaves"

    @property
    def segmented(self) -> str:
        return "segments" if self.scene.model.outliers else "octaves"

    def judged(self, table: Table, by_segment: bool = False) -> Table:
        """The rows of either table that count, with a `bin`."""
        if not self.scene.model.outliers:
            return table.take((table["dimension"] != VERSION) == by_segment)
        table = table.take(table["kind"] & (OUTLIER | SHADOW) == 0)
        return table.having(bin=np.zeros(table.size, np.int16))

    def estimate(self, sums: Sums, of: str) -> Estimate:
        return estimate(sums, of, 0 if self.scene.model.outliers else TRIM)

    def over(self, ages: Array | slice, of: str) -> Estimate:
        return self.estimate(self.hourly[ages].sum(axis=0), of)

    @cached_property
    def steady(self) -> int:
        """How many of the last hours are fair: a log's first outcomes are its fastest."""
        return self.scene.hours_after(self.scene.lifetimes.settling)

    @cached_property
    def sound(self) -> Array:
        """The ages of the steady hours that were no part of a fault."""
        ages = np.arange(self.steady)
        ends = (self.scene.last_hour + 1 - ages) * HOUR
        is_sound = np.ones(self.steady, bool)
        for start, end in self.scene.faults:
            is_sound &= (ends <= start) | (ends > end)
        return ages[is_sound]

    def reference(self, before: int) -> Array:
        """The ages of the hours that say what is usual."""
        return self.sound[self.sound >= before][:REFERENCE_HOURS]

    @cached_property
    def rows(self) -> Table:
        """By hour, as far back as anything is needed."""
        scene = self.scene
        oldest = int(self.reference(max(scene.window, HOURS_PER_DAY)).max(initial=0))
        hours = min(max(oldest + 1, scene.window, HOURS_PER_DAY), scene.length)
        first = scene.last_hour - hours + 1
        return self.judged(scene.summaries.hourly(self.whole, first, scene.last_hour))

    @cached_property
    def hourly(self) -> Sums:
        """By age, less a few past hours with a wild error that the outliers rule let through.

        One of those would swamp the reference for weeks.
        """
        sums = self.every_hour.copy()
        maes = self.estimate(sums, "absolute").mean
        usual = np.median(maes[maes > 0]) if (maes > 0).any() else np.inf
        is_wild = maes > _WILD * usual
        if self.scene.model.outliers and is_wild.sum() <= _WILD_HOURS:
            sums[HOURS_PER_DAY:][is_wild[HOURS_PER_DAY:]] = 0
        return sums

    @cached_property
    def every_hour(self) -> Sums:
        ages = self.scene.last_hour - self.rows["hour"]
        return gather(self.rows, ages, self.scene.length, np.unique(self.rows["bin"]))

    def window(self) -> int:
        """The hours to judge, which a young log cuts short."""
        enough = _SETTLING_TIMES * self.scene.lifetimes.settling / HOUR
        if self.steady < min(self.scene.window, max(enough, 1)):
            raise Unjudged("the log is so young that its slow outcomes are still to come")
        return min(self.scene.window, self.steady)

    def typical_hours(self) -> Array:
        """Ages from which to learn how days differ: the reference, or all there are."""
        ages = self.reference(self.scene.window)
        return ages if len(ages) >= HOURS_PER_WEEK else self.reference(0)

    def common_variance(self, of: str, hours: int) -> float:
        ages = self.typical_hours()
        days = np.zeros((ages.max(initial=0) // HOURS_PER_DAY + 1, *self.hourly.shape[1:]))
        np.add.at(days, ages // HOURS_PER_DAY, self.hourly[ages])
        return common_variance(self.estimate(days, of), hours)
