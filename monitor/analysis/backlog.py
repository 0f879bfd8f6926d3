"""How many outcomes are awaited at an instant, against how many their usual lateness explains."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from monitor.stats.table import Array


@dataclass(frozen=True)
class Backlog:
    awaited: int
    lateness: Array
    """That each prediction made by then would have had if it were still awaited."""
    usual: Array
    """The lateness of past outcomes, in order."""
    never: float
    """The share of the predictions that get no actual."""

    @property
    def surprise(self) -> float:
        """By how many standard errors more are awaited than usual."""
        chances = self._chances(0)
        return float(self._excess(0) / np.sqrt((chances * (1 - chances)).sum() + 1))

    @property
    def lag(self) -> float:
        """How far the clock would have to be put back for this many to be usual."""
        limit = float(self.usual[-1] - self.usual[0])
        if self._excess(-limit) * self._excess(limit) >= 0:
            return 0.0
        return float(brentq(self._excess, -limit, limit, xtol=limit * 1e-4))

    def _excess(self, lag: float) -> float:
        return float(self.awaited - self._chances(lag).sum())

    def _chances(self, lag: float) -> Array:
        arrived = np.searchsorted(self.usual, self.lateness - lag, "right") / len(self.usual)
        return np.asarray(1 - arrived * (1 - self.never))
