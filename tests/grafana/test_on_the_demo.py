"""Every query, against a real Prometheus that scrapes the running demo."""

import json
import math
import re

import pytest

from monitor.alerts.export import HELP as ALERT_HELP
from monitor.output.metrics import HELP, PREFIX
from tests.grafana.dashboards import Dashboard
from tests.support.demo import Demo
from tests.support.processes import eventually
from tests.support.prometheus import prometheus_server


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grafana")
    demo = Demo(folder / "demo")
    with demo.serving() as daemon, prometheus_server(folder, [demo.settings["listen"]]) as server:
        for name in ("alert_firing", "analysis_up"):
            twice = f"count_over_time(model_monitor_{name}[1m]) > 2"
            eventually(lambda twice=twice: server.query(twice), seconds=180)
        assert server.query("model_monitor_analysis_up == 1"), daemon.log.read_text()
        yield server


@pytest.mark.parametrize("name", ["overview", "model", "health"])
def test_every_variable_and_every_query_has_data(prometheus, name):
    dashboard, empty = Dashboard(name, prometheus).choose(), []
    for panel in dashboard.panels:
        for target in panel["targets"]:
            result = dashboard.ask(target)
            values = [value for row in result for _, value in row.get("values") or [row["value"]]]
            if not values or not all(math.isfinite(float(value)) for value in values):
                empty.append(f"{panel['title']}: {target['refId']}")
        if panel["type"] == "table":
            dashboard.rows(panel["title"])  # whose queries must agree on the labels of a row
    assert empty == []


@pytest.mark.parametrize("name", ["overview", "model", "health"])
def test_no_metric_is_misspelt_in_a_branch_that_the_demo_does_not_take(prometheus, name):
    used = set(re.findall(r"model_monitor_(\w+)", json.dumps(Dashboard(name).json)))
    scraped = {metric.removeprefix(PREFIX) for metric in prometheus.api("label/__name__/values")}
    assert used - scraped <= {*HELP, *ALERT_HELP}


def test_the_model_page_tells_the_demos_story(prometheus):
    page = Dashboard("model", prometheus).choose(window="30d")
    assert page.chosen["unit"] == "(days)"
    assert page.shown("Status") == "Alerts firing"
    assert page.shown("RMSE $unit") > 2.5 * page.shown("RMSE $unit, no outliers")
    summaries = {alert: summary for _, alert, _, summary in page.rows("Alerts")}
    assert "carrier Heron" in summaries["SegmentBiased"]

    segments = page.rows("Segment bias $unit, without outliers")
    assert segments.pop(("signed_edition", "true"))["At least"] == "too few to judge"
    assert max(segments, key=lambda key: segments[key]["At least"]) == ("carrier", "Heron")
    assert segments["carrier", "Heron"]["At least"] == pytest.approx(
        -segments["carrier", "Heron"]["95% to"], abs=0.01
    )
    versions = page.rows("Candidate against incumbent $unit")
    assert versions["v2-boosted", "v1-linear"]["Paired"] == "yes"
