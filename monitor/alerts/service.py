"""What the daemon calls to judge, export and deliver alerts."""

from prometheus_client import Metric

from monitor.config.settings import Settings
from monitor.cycle.job import Job
from monitor.snapshot.structure import Status
from monitor.state.store import State


class AlertService:
    def __init__(self, state: State) -> None:
        self._state = state

    def judge(self, settings: Settings, status: Status, job: Job | None) -> None:
        """After each cycle, in the process that ran it. A cycle that failed or hangs has no job."""

    def metrics(self, settings: Settings, model: str) -> list[Metric]:
        """After each cycle, in every replica."""
        return []

    def deliver(self, settings: Settings, models: list[str]) -> list[Metric]:
        """Every few seconds, for the models that this process computes."""
        return []
