"""What the dashboards show of replicas, odd names, a failing source and a dead daemon."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.grafana.dashboards import Dashboard
from tests.support.processes import eventually
from tests.support.product import Product
from tests.support.prometheus import prometheus_server
from tests.support.tables import model, store

NAME = """o'clock "m" \\d.+ $1"""
VERSION = """v(1.0), "it's" \\"""


def replica(folder, actuals):
    """Each has a source of its own, so that a test can tell whose figures are shown."""
    folder.mkdir()
    url, now = f"sqlite:///{folder / 'log.db'}", datetime.now(UTC).replace(tzinfo=None)
    ids, earlier = range(len(actuals)), now - timedelta(minutes=5)
    store(url, "predictions", {"id": ids, "asked_at": earlier, "predicted": 1, "version": VERSION})
    store(url, "actuals", {"id": ids, "arrived_at": now, "actual": actuals})
    models = {NAME: model({"version": "version"})}
    return Product(folder, url, None, models=models, interval="1s")


@pytest.fixture
def two_replicas(tmp_path):
    products = replica(tmp_path / "a", [2, 4]), replica(tmp_path / "b", [9, 11])
    with (
        products[0].daemon() as first,
        products[1].daemon() as second,
        prometheus_server(tmp_path, [p.settings["listen"] for p in products]) as prometheus,
    ):
        eventually(lambda: len(prometheus.query("model_monitor_up == 1")) == 2)
        yield Dashboard("model", prometheus).choose(model=NAME, version=VERSION), first, second


def test_figures_come_from_one_working_replica_or_not_at_all(two_replicas, tmp_path):
    page, first, second = two_replicas
    overview = Dashboard("overview", page.prometheus).choose()
    assert page.shown("Scored in $window") == 2
    assert page.rows("Versions over $window")[(VERSION,)]["Scored"] == 2
    assert page.ask(page.panels[-2]["targets"][0]), "the chosen version has no figures"
    eventually(lambda: page.shown("Status") == "No alerts")
    assert overview.rows("Models")[(NAME,)]["Alerts"] == 0
    alerts = {alert: cells["State"] for (_, alert, _, _), cells in page.rows("Alerts").items()}
    assert alerts["ModelErrorHigh"] == "too little data to judge"
    assert page.shown("Overdue") is None, "without a rule, it is unknown"

    (tmp_path / "b" / "log.db").unlink()
    eventually(lambda: page.prometheus.query("model_monitor_up == 0"))
    assert page.prometheus.query("model_monitor_overall_mae == 9"), "it still exports them"
    eventually(lambda: page.shown("MAE $unit") == 2)

    (tmp_path / "a" / "log.db").unlink()
    eventually(lambda: page.shown("Status") == "Stale")
    assert page.shown("MAE $unit") is None
    assert page.shown("Since last cycle") > 0
    assert overview.rows("Error over $window, with and without outliers") == {}
    assert overview.rows("Models")[(NAME,)].get("Alerts") != 0

    first.process.terminate()
    second.process.terminate()
    eventually(lambda: page.shown("Status") == "Not reporting")
    assert overview.rows("Models") == {(NAME,): {"Status": "Not reporting"}}
