import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.processes import eventually, program
from tests.support.product import Product
from tests.support.prometheus import prometheus_server
from tests.support.tables import model, store


def log_order(url, id, predicted, actual, carrier="A"):
    now = datetime.now(UTC).replace(tzinfo=None)
    asked = {
        "id": id,
        "asked_at": now - timedelta(days=2),
        "predicted": predicted,
        "carrier": carrier,
    }
    store(url, "predictions", [asked])
    store(url, "actuals", [{"id": id, "arrived_at": now - timedelta(minutes=1), "actual": actual}])


@pytest.fixture
def product(tmp_path, sqlite_url):
    log_order(sqlite_url, 1, 2.0, 3.0, carrier='a "quoted"\\ name\n')
    log_order(sqlite_url, 2, 2.0, 5.0)
    settings = model(segments={"by": ["carrier"]}, tolerance=1, overdue={"after": "15d"})
    return Product(tmp_path, sqlite_url, settings, interval="1s")


def test_prometheus_scrapes_figures_that_follow_the_source(product, sqlite_url, tmp_path):
    def mae():
        found = prometheus.query('model_monitor_overall_mae{window="1d", subset="all"}')
        return [float(series["value"][1]) for series in found]

    with (
        product.daemon() as daemon,
        prometheus_server(tmp_path, [product.settings["listen"]]) as prometheus,
    ):
        eventually(lambda: mae() == [2])
        log_order(sqlite_url, 3, 2.0, 10.0)
        eventually(lambda: mae() == [4])
        command = [program("promtool"), "check", "metrics"]
        lint = subprocess.run(command, input=daemon.get("/metrics"), text=True, capture_output=True)
        assert (lint.returncode, lint.stdout, lint.stderr) == (0, "", "")
    assert daemon.process.returncode == 0


def test_one_failing_model_leaves_the_others_running(product):
    broken = model(predictions={"table": "absent"})
    product.configure(models=product.settings["models"] | {"broken": broken})
    with product.daemon() as daemon:
        eventually(lambda: daemon.metrics().value("up", model="m") == 1)
        eventually(lambda: "absent" in daemon.log.read_text())
        assert daemon.metrics().value("up", model="broken") == 0
        assert not daemon.metrics().select("overall_scored_predictions", model="broken")


def test_a_restart_serves_the_stored_figures_without_the_source(product, tmp_path):
    product.metrics()
    (tmp_path / "log.db").unlink()
    with product.daemon() as daemon:
        assert daemon.metrics().value("overall_mae", window="1d", subset="all") == 2
        eventually(lambda: daemon.metrics().value("up") == 0)
