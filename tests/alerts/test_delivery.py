"""From an INSERT to a webhook, through the real daemon, Prometheus and Alertmanager."""

import re
import subprocess
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from monitor.config.alerts import ALERT_NAMES
from tests.support.alertmanager import alertmanager_server, webhook_receiver
from tests.support.processes import eventually, free_port, program
from tests.support.product import Product
from tests.support.prometheus import prometheus_server
from tests.support.tables import model, store

ROOT = Path(__file__).parents[2]
DEPLOYED = ROOT / "deploy" / "prometheus"


def ago(**length):
    return datetime.now(UTC).replace(tzinfo=None) - timedelta(**length)


def lose(url, id):
    store(url, "predictions", [{"id": id, "asked_at": ago(days=16), "predicted": 2.0}])


def arrive(url, id):
    store(url, "actuals", [{"id": id, "arrived_at": ago(seconds=1), "actual": 16.0}])


def judged(daemon):
    return eventually(lambda: daemon.metrics().value("alerts_expiry_timestamp_seconds"))


@pytest.fixture
def product(tmp_path, sqlite_url):
    lose(sqlite_url, "parcel-0")
    arrive(sqlite_url, "parcel-0")
    return Product(tmp_path, sqlite_url, model(overdue={"after": "15d"}), interval="1s")


@pytest.mark.parametrize("route", ["prometheus", "direct"])
def test_a_lost_parcel_reaches_a_webhook_and_resolves(product, sqlite_url, tmp_path, route):
    with ExitStack() as stack:
        hook = stack.enter_context(webhook_receiver())
        manager = stack.enter_context(alertmanager_server(tmp_path, hook))
        if route == "direct":
            product.configure(alertmanager=[manager.url])
        daemon = stack.enter_context(product.daemon())
        if route == "prometheus":
            wiring = {
                "rule_files": [str(DEPLOYED / "rules.yml")],
                "alerting": {
                    "alertmanagers": [{"static_configs": [{"targets": [manager.address]}]}]
                },
            }
            stack.enter_context(prometheus_server(tmp_path, [product.settings["listen"]], **wiring))
        judged(daemon)

        lose(sqlite_url, "parcel-1")
        [first] = eventually(lambda: hook.alerts("firing", alertname="ActualOverdue"))
        notes = first["annotations"]
        assert notes["summary"] == "1 new overdue id, with no actual after 16.0 days."
        assert notes["runbook_url"] == f"{daemon.url}/runbooks#actualoverdue"
        assert ("parcel-1" if route == "direct" else "model-monitor alerts m") in notes["ids"]
        assert "parcel-1" not in daemon.get("/metrics")

        lose(sqlite_url, "parcel-2")
        eventually(lambda: len(hook.alerts("firing", alertname="ActualOverdue")) == 2)
        arrive(sqlite_url, "parcel-1")
        [resolved] = eventually(lambda: hook.alerts("resolved", alertname="ActualOverdue"))
        assert resolved["labels"] == first["labels"]
        assert len(hook.alerts("firing")) == 2


def test_direct_alerts_survive_an_outage_and_restarts_of_both_sides(product, sqlite_url, tmp_path):
    port = free_port()
    product.configure(alertmanager=[f"http://user:hunter2pw@127.0.0.1:{port}"])
    with product.daemon() as daemon:
        judged(daemon)
        for count, id in enumerate(["come-and-gone", "still-lost"], 1):
            lose(sqlite_url, id)
            eventually(lambda count=count: len(daemon.metrics().select("alert_firing")) == count)
        arrive(sqlite_url, "come-and-gone")
        eventually(lambda: len(daemon.metrics().select("alert_firing")) == 1)
        assert daemon.metrics().value("alertmanager_up") == 0
        assert "hunter2pw" not in daemon.get("/metrics") + daemon.log.read_text()

    def ids(alerts):
        return sorted(alert["annotations"]["ids"] for alert in alerts)

    with webhook_receiver() as hook, product.daemon():
        with alertmanager_server(tmp_path, hook, port):
            eventually(lambda: ids(hook.alerts("resolved")) == ["come-and-gone"])
            assert ids(hook.alerts("firing")) == ["come-and-gone", "still-lost"]
        with alertmanager_server(tmp_path, hook, port) as manager:
            eventually(lambda: ids(manager.api("alerts")) == ["still-lost"])


def test_a_model_that_is_gone_after_a_restart_is_resolved(product, sqlite_url, tmp_path):
    with webhook_receiver() as hook, alertmanager_server(tmp_path, hook) as manager:
        product.configure(alertmanager=[manager.url])
        with product.daemon() as daemon:
            judged(daemon)
            lose(sqlite_url, "parcel-1")
            eventually(lambda: hook.alerts("firing", model="m"))
        product.configure(models={"other": product.settings["models"]["m"]})
        with product.daemon():
            eventually(lambda: hook.alerts("resolved", model="m"))


def test_the_rules_pass_their_cases_and_the_example_routes_pages():
    def run(name, *words):
        done = subprocess.run([program(name), *words], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    run("promtool", "test", "rules", DEPLOYED / "rules_test.yml")
    routes = ["config", "routes", "test", f"--config.file={DEPLOYED / 'alertmanager.yml'}"]
    assert run("amtool", *routes, "severity=page") == "pager"
    assert run("amtool", *routes, "severity=ticket", "batch=1") == "tickets"


def test_every_alert_has_a_rule_a_case_and_a_runbook():
    def names(pattern, file):
        return set(re.findall(pattern, file.read_text(), re.MULTILINE))

    expected = {*ALERT_NAMES, "MonitorDown", "MonitorTaskFailing"}
    assert names(r"- alert: (\w+)", DEPLOYED / "rules.yml") == expected
    assert names(r"alertname: (\w+)", DEPLOYED / "rules_test.yml") == expected
    assert names(r"^## (\w+)", ROOT / "docs" / "runbooks.md") == expected
