"""What the tests wait for in a running daemon."""

import subprocess
import sys
import urllib.error

import pytest

from tests.support.processes import eventually


def mae(metrics, model="m"):
    return metrics.value("overall_mae", model=model, window="30d", subset="all")


def catches_up(daemon, log, model="m"):
    """Waits until the model is up with the figure that the database itself computes."""
    expected = pytest.approx(log.mae(), rel=1e-9)

    def attempt():
        metrics = daemon.metrics()
        assert (metrics.value("up", model=model), mae(metrics, model)) == (1, expected), (
            daemon.log.read_text()
        )
        return metrics

    return eventually(attempt)


def fails(daemon, model="m", task="cycle"):
    """Waits until the model is down because a task has failed, not because it has yet to run."""

    def attempt():
        metrics = daemon.metrics()
        assert metrics.value("task_up", model=model, task=task) == 0
        assert metrics.value("up", model=model) == 0
        return metrics

    return eventually(attempt)


def more_cycles(daemon, count, model="m"):
    def cycles():
        return daemon.metrics().value("cycles_total", model=model) or 0

    target = cycles() + count
    eventually(lambda: cycles() >= target)


def logs(daemon, text):
    eventually(lambda: text in daemon.log.read_text())


def status_of(daemon, path):
    try:
        daemon.get(path)
    except urllib.error.HTTPError as error:
        return error.code
    return 200


def firing(metrics):
    return {labels["alert"] for labels, value in metrics.select("alert_firing") if value}


def run_to_its_end(product, *words, env=None):
    command = [sys.executable, "-m", "monitor", "run", "--config", product.config, *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, env=env)
