import select
import signal
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest

from benchmarks import workloads
from monitor import instants
from monitor.analysis.run import analyse
from monitor.analysis.service import AnalysisService
from monitor.analysis.structure import Analysis
from monitor.config.load import load_settings
from monitor.cycle.oneoff import one_cycle, open_subject
from monitor.output.analysis_metrics import analysis_metrics
from monitor.state.analyses import AnalysisStore
from monitor.state.store import open_state
from tests.analysis.logs import logged, requests
from tests.analysis.test_compare import VERSIONS, beside
from tests.support.processes import eventually, program
from tests.support.product import Product


@pytest.fixture
def product(tmp_path, request):
    url = request.getfixturevalue(f"{getattr(request, 'param', 'sqlite')}_url")
    log = requests(1500, until=pd.Timestamp(datetime.now(UTC).replace(tzinfo=None)))
    log["error"] += 3 * (log.shop == "B")
    product = logged(tmp_path, url, beside(log, log.error / 2), predictions=VERSIONS)
    product.baseline(log.assign(weight=log.weight / 2))
    return product


def tick(product):
    """One turn of the scheduler. Returns what is stored afterwards."""
    settings = load_settings(product.config)
    with open_state(settings.state) as state, open_subject(settings, state, "m") as subject:
        AnalysisService(state).run_if_due(subject)
        return AnalysisStore(state.database).of("m")


def reconfigure(product, **analysis):
    product.configure(models={"m": product.settings["models"]["m"] | {"analysis": analysis}})


@pytest.mark.parametrize("product", ["postgresql"], indirect=True)
def test_the_daemon_exports_all_four_answers_without_loading_scikit_learn(product):
    product.configure(interval="1s")
    with product.daemon() as daemon:
        eventually(lambda: daemon.metrics().value("analysis_up") == 1, seconds=180)
        metrics, command = daemon.metrics(), [program("promtool"), "check", "metrics"]
        lint = subprocess.run(command, input=daemon.get("/metrics"), text=True, capture_output=True)
        if sys.platform == "linux":
            assert "sklearn" not in Path(f"/proc/{daemon.process.pid}/maps").read_text()
    assert (lint.returncode, lint.stdout, lint.stderr) == (0, "", "")
    assert metrics.value("analysis_stale") == 0
    assert metrics.value("found_segment_bias", rule="shop = B") == pytest.approx(3, abs=0.2)
    assert metrics.value("drift_psi", version="old", feature="weight") > 0.25
    assert metrics.value("comparison_verdict", incumbent="old", verdict="better") == 1
    assert metrics.value("day_complete_ratio", days_ago="2") == 1
    assert metrics.value("estimated_mae", window="7d") == pytest.approx(1.24, abs=0.1)


def test_it_runs_when_due_and_keeps_the_last_result_through_a_failure(product):
    assert tick(product) is None, "there has been no cycle"
    product.metrics()
    first = tick(product)
    assert first.analysis.explanation.findings
    product.metrics()
    assert tick(product) == first

    reconfigure(product, columns=["absent"])
    failed = tick(product)
    assert "analysis.columns: there is no column absent" in failed.error
    assert failed.analysis == first.analysis
    assert tick(product) == failed, "it is not tried again at once"
    for hours, stale in ((1, 0), (3, 1)):
        exported = analysis_metrics("m", failed, instants.now() + hours * instants.HOUR)
        values = {metric.name: metric.samples[0].value for metric in exported}
        assert values["model_monitor_analysis_stale"] == stale
        assert values["model_monitor_analysis_up"] == 0


def test_it_waits_for_a_cycle_after_a_new_baseline(product):
    product.metrics()
    product.baseline(requests(100))
    assert tick(product) is None


def test_it_can_be_switched_off(product):
    reconfigure(product, enabled=False)
    product.metrics()
    assert tick(product) is None


@pytest.mark.parametrize("days", [-40, -18, 0, 80])
def test_an_analysis_as_of_any_instant_can_be_stored(tmp_path, sqlite_url, days):
    shop = workloads.bookstore(2000, 20)
    shop.predictions["version"] = np.where(shop.predictions.id % 3, "v1", "v2")
    shop.store(sqlite_url)
    product = Product(tmp_path, sqlite_url, shop.model)
    product.baseline(shop.training)
    settings, at = load_settings(product.config), instants.from_datetime(workloads.END)
    at += days * instants.DAY
    with (
        open_state(settings.state) as state,
        one_cycle(settings, state, "m", at, lambda *_: None) as (_, job),
    ):
        analysis = analyse(job)
    assert msgspec.json.decode(msgspec.json.encode(analysis), type=Analysis) == analysis
    assert (analysis.at, bool(analysis.outlook.estimates)) == (at, days == 0)


def test_stopping_ends_the_analysis_and_stores_nothing(product, monkeypatch):
    product.metrics()
    settings, started = load_settings(product.config), []

    def start_and_stop(*arguments, popen=subprocess.Popen, **options):
        started.append(popen(*arguments, **options))
        subject.database.close()
        return started[0]

    with open_state(settings.state) as state, open_subject(settings, state, "m") as subject:
        monkeypatch.setattr(subprocess, "Popen", start_and_stop)
        AnalysisService(state).run_if_due(subject)
        assert AnalysisStore(state.database).of("m") is None
    assert started[0].returncode == -signal.SIGKILL


def test_the_analysis_ends_when_its_daemon_is_killed():
    """The child still waits for its task, as this test keeps its input open."""
    start = (
        "import os, subprocess, sys;"
        "subprocess.Popen([sys.executable, '-m', 'monitor.analysis.child', str(os.getpid())]);"
        "os.kill(os.getpid(), 9)"
    )
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", start], stdin=pipe, stdout=pipe) as daemon:
        assert select.select([daemon.stdout], [], [], 60)[0], "the child outlived its parent"
        assert daemon.stdout.read() == b""
