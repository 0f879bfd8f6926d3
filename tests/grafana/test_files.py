import itertools

import pytest
from ruamel.yaml import YAML

from tests.grafana.dashboards import FOLDER, Dashboard

each_dashboard = pytest.mark.parametrize("name", ["overview", "model", "health"])


@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")  # which older Grafanas cannot read
def test_the_json_is_what_the_generator_writes():
    from deploy.grafana.generate.__main__ import documents

    committed = {file.name: file.read_text() for file in (FOLDER / "dashboards").iterdir()}
    is_current = committed == documents()
    assert is_current, "run `uv run python -m deploy.grafana.generate`"


@each_dashboard
def test_every_panel_is_described_and_shows_a_missing_value_as_such(name):
    for panel in Dashboard(name).panels:
        look = panel["fieldConfig"]["defaults"]
        assert panel["description"] and look["unit"], panel["title"]
        assert look["noValue"][0].isalpha()
        assert look["thresholds"]["steps"][0]["color"] == "text"
        assert panel["datasource"]["uid"] == "${datasource}"
        is_graph = panel["type"] == "timeseries"
        assert all(target["instant"] != is_graph for target in panel["targets"])


@each_dashboard
def test_the_panels_fill_the_page_without_overlapping(name):
    boxes = [panel["gridPos"] for panel in Dashboard(name).json["panels"]]
    cells = sorted(
        (box["y"] + down, box["x"] + across)
        for box in boxes
        for down, across in itertools.product(range(box["h"]), range(box["w"]))
    )
    assert cells == list(itertools.product(range(cells[-1][0] + 1), range(24)))


def test_the_provisioned_data_source_is_of_the_type_that_the_dashboards_ask_for():
    files = {file.parent.name: YAML().load(file) for file in FOLDER.glob("provisioning/*/*")}
    asked = Dashboard("model").json["templating"]["list"][0]
    assert [source["type"] for source in files["datasources"]["datasources"]] == [asked["query"]]
    assert files["dashboards"]["providers"][0]["type"] == "file"
