"""An exception that nobody expected shows, and stops nothing else."""

import os

import pytest

from tests.daemon.watching import catches_up, fails, logs
from tests.support.processes import eventually

# Python imports this as the daemon starts. A method raises while a file is named after it.
SABOTAGE = """
from pathlib import Path

from monitor.alerts.service import AlertService
from monitor.analysis.service import AnalysisService
from monitor.cycle.tracker import Tracker


def sabotage(kind, name, model_of):
    def method(self, *args, original=getattr(kind, name), **options):
        if model_of(self, *args) == "m" and Path(__file__).with_name(name).exists():
            raise ZeroDivisionError(name)
        return original(self, *args, **options)

    setattr(kind, name, method)


sabotage(Tracker, "advance", lambda tracker, *_: tracker.subject.name)
sabotage(AlertService, "judge", lambda _, settings, status, job: status.model)
sabotage(AnalysisService, "run_if_due", lambda _, subject: subject.name)
"""


@pytest.mark.slow
def test_a_bug_in_a_cycle_the_alerts_or_the_analysis(monitor, log, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SABOTAGE)
    (tmp_path / "run_if_due").touch()
    product = monitor(log, models={"m": log.model, "other": log.model})
    with product.daemon(env=os.environ | {"PYTHONPATH": str(tmp_path)}) as daemon:
        eventually(lambda: daemon.metrics().value("task_up", model="m", task="analysis") == 0)
        for method, task in (("advance", "cycle"), ("judge", "alerts")):
            catches_up(daemon, log)
            (tmp_path / method).touch()
            fails(daemon, task=task)
            logs(daemon, f"m: {task} failed: unexpected ZeroDivisionError: {method}")
            (tmp_path / method).unlink()
        catches_up(daemon, log)
        metrics = catches_up(daemon, log, "other")
        assert not any(count for _, count in metrics.select("errors_total", model="other"))
