import base64
import csv
import io
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from benchmarks import workloads
from monitor.alerts.structure import Acknowledgement, Episode, Memory
from monitor.config.load import load_settings
from monitor.instants import DAY, from_datetime
from monitor.state.alerts import AlertStore
from monitor.state.store import open_state
from tests.analysis.logs import requests
from tests.support.product import Product
from tests.support.tables import NOW, model, store
from tests.web.support import product_of

AT = workloads.END - pd.Timedelta("1D")


@pytest.fixture(scope="module")
def shop():
    """With a worse model in the shadow of the first."""
    shop = workloads.bookstore(12_000, slowdown=1.5, slowdown_days=14)
    second = shop.predictions.assign(predicted=shop.predictions.predicted + 1, version="v2")
    both = pd.concat([shop.predictions, second])
    settings = shop.model | {
        "predictions": shop.model["predictions"] | {"shadow": "version = 'v2'"}
    }
    return workloads.Workload(both, shop.actuals, shop.training, settings)


@pytest.fixture(scope="module")
def product(shop, tmp_path_factory):
    product = product_of(tmp_path_factory.mktemp("shop"), shop)
    product.metrics(AT - pd.Timedelta("2D"))
    return product


def state_of(product):
    with closing(sqlite3.connect(product.folder / "monitor.db")) as connection:
        return list(connection.iterdump())


def report(product, at, *words):
    file = product.folder / "report.html"
    product.run("report", "m", "--at", at.isoformat(), "--out", file, *words)
    return file.as_uri()


def test_a_report_is_the_page_as_of_its_instant_in_one_file(product, shop, browser):
    before = state_of(product)
    browser.open(report(product, AT), width=360)
    assert state_of(product) == before
    rows = shop.predictions[shop.predictions.version == "v1"].merge(shop.actuals)
    week = rows[rows.arrived_at.between(AT - pd.Timedelta("7D"), AT, "right")]
    assert browser.text(".tiles dd b") == f"{(week.predicted - week.actual).abs().mean():.3f}"
    assert "As of 31 May 2026" in browser.text(".verdict") and "CarrierB" in browser.text(".alerts")
    assert "· replayed" in browser.text(".alerts")
    assert "v2 against v1" in browser.text("#versions") and "Paired" in browser.text("#versions")
    assert "CarrierB" in browser.text("#found")
    assert {link.get_dom_attribute("href")[:1] for link in browser.all("a:not([download])")} == {
        "#"
    }
    download = browser.all("#outlier [download]")[0].get_attribute("href").partition(",")[2]
    listed = csv.DictReader(io.StringIO(base64.b64decode(download).decode()))
    late = shop.actuals[(shop.actuals.actual > 15) & (shop.actuals.arrived_at <= AT)]
    assert {row["id"] for row in listed} == set(late.id.astype(str))


def test_an_earlier_report_knows_only_what_had_happened(product, shop, browser):
    at = AT - pd.Timedelta("20D")
    instant, outlier = from_datetime(at), shop.actuals[shop.actuals.actual > 15].id.iloc[0]
    episodes = [
        Episode(
            "m", "ActualsStopped", "page", instant + start * DAY, text, ended_at=instant + end * DAY
        )
        for start, end, text in [(-9, -8, "Ended."), (-3, 1, "Going on."), (2, 3, "Yet to come.")]
    ]
    with open_state(load_settings(product.config).state) as state:
        alerts = AlertStore(state.database, "m")
        alerts.save(episodes, Memory(), {}, sends=False)
        alerts.acknowledge([Acknowledgement(str(outlier), instant + DAY, "Yet to come.")])
    browser.open(report(product, at, "--window", "30d"))
    assert browser.health == "unhealthy" and "for 3 days" in browser.text(".verdict header")
    assert "Going on." in browser.text(".verdict") and "Ended." in browser.text("#details")
    assert "replayed" not in browser.text(".alerts li")
    assert "Yet to come." not in browser.text() and "CarrierB" not in browser.text(".verdict")
    assert browser.text("#figures h2") == "Last 30d"


def test_a_small_log_of_huge_values_without_arrival_times(tmp_path, sqlite_url, browser):
    log = requests(600, days=60)
    log[["predicted", "error"]] *= 1e11
    answered = log[log.asked_at < NOW - pd.Timedelta("2D")]
    store(sqlite_url, "predictions", log.drop(columns="error"))
    store(sqlite_url, "actuals", answered.assign(actual=answered.predicted - answered.error))
    settings = model(actuals={"time": None, "arrival": "prediction"}, unit="yen")
    browser.open(report(Product(tmp_path, sqlite_url, settings), NOW))
    pending = len(log) - len(answered)
    assert f"prediction was made; {pending} of its ids are still pending" in browser.text(
        "#figures"
    )
    assert "actuals that arrived" not in browser.text()
    assert "Not searched." in browser.text("#found") and browser.all(".estimate table")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["absent", "--out", "r.html"], "no model is called"),
        (["m", "--out", "r.html", "--window", "2d"], "1d, 7d, 30d"),
        (["m", "--out", "r.html", "--at", "2999-01-01"], "has not happened yet"),
        (["m", "--out", "absent/r.html"], "no folder absent"),
    ],
)
def test_bad_options_are_refused(product, words, cause):
    assert cause in product.run("report", *words, status=2).stderr
