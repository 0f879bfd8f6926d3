"""What the daemon calls to analyse a model, apart from its cycles."""

from prometheus_client import Metric

from monitor.cycle.job import Subject
from monitor.state.store import State


class AnalysisService:
    def __init__(self, state: State) -> None:
        self._state = state

    def run_if_due(self, subject: Subject) -> None:
        """Called every interval on a thread of its own, in the process that computes the model."""

    def metrics(self, subject: Subject) -> list[Metric]:
        """After each cycle, in every replica."""
        return []
