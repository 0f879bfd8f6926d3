"""The difference between two versions' errors, with intervals and a verdict."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from monitor.analysis.sample import MIN_IDS
from monitor.analysis.structure import Contrast, Gap, Interval, Verdict
from monitor.stats.table import Array, Table

_ALPHA = 0.05


@dataclass(frozen=True)
class Match:
    """Each table has an id's mean `error`, `absolute` and `squared` error on each row."""

    incumbent: Table
    candidate: Table
    paired: bool
    """Whether the rows of both are the same ids, in the same order."""

    @property
    def size(self) -> int:
        return min(self.incumbent.size, self.candidate.size)

    def where(self, chosen: Callable[[Table], Array]) -> "Match":
        old, new = (side.take(chosen(side)) for side in (self.incumbent, self.candidate))
        return Match(old, new, self.paired)

    def contrast(
        self,
        subset: str,
        margin: float,
        segment: str | None = None,
        value: str | None = None,
        among: int = 1,
    ) -> Contrast:
        """`among` is how many such verdicts are given at once; each is that much more cautious."""
        old, new = self.incumbent, self.candidate
        mae = self._gap(old["absolute"], new["absolute"], _ALPHA / among)
        verdict = _verdict(mae.difference, margin * mae.incumbent)
        return Contrast(
            subset=subset,
            segment=segment,
            value=value,
            incumbent_ids=old.size,
            candidate_ids=new.size,
            mae=self._gap(old["absolute"], new["absolute"]),
            rmse=self._gap(_linear_root(old["squared"]), _linear_root(new["squared"])),
            bias=self._gap(old["error"], new["error"]),
            verdict=verdict if self.size >= MIN_IDS else "inconclusive",
        )

    def _gap(self, old: Array, new: Array, alpha: float = _ALPHA) -> Gap:
        """The paired t interval of the difference in means, or else Welch's."""
        means = float(old.mean()), float(new.mean())
        difference = means[1] - means[0]
        if self.size < 2:
            return Gap(*means, Interval(difference, None, None))
        parts = [new - old] if self.paired else [old, new]
        sizes = np.array([len(part) for part in parts])
        variances = np.array([part.var(ddof=1) for part in parts]) / sizes
        reach = 0.0
        if variance := variances.sum():
            freedom = 1 / ((variances / variance) ** 2 / (sizes - 1)).sum()
            reach = float(stdtrit(freedom, 1 - alpha / 2) * np.sqrt(variance))
        return Gap(*means, Interval(difference, difference - reach, difference + reach))


def _linear_root(squares: Array) -> Array:
    """Values whose mean is the RMSE, and whose spread is its uncertainty (the delta method)."""
    root = np.sqrt(squares.mean())
    return np.asarray((squares / root + root) / 2 if root else squares)


def _verdict(difference: Interval, margin: float) -> Verdict:
    if difference.lower is None or difference.upper is None:
        return "inconclusive"
    if -margin <= difference.lower and difference.upper <= margin:
        return "no_difference"
    if difference.upper < 0 and difference.value < -margin:
        return "better"
    return "worse" if difference.lower > 0 and difference.value > margin else "inconclusive"
