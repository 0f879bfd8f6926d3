"""The pages of a real daemon, in Chromium. Opening one checks that it fits and loads nothing."""

import json

import numpy as np
import pandas as pd
import pytest

from monitor.config.load import load_settings
from monitor.instants import HOUR
from monitor.state.store import open_state
from tests.support.processes import eventually
from tests.support.product import Product
from tests.support.tables import execute, model, store
from tests.web.support import bookstore_until_now, now, once_judged, product_of

PHONE, DESK = 360, 1280
MARKUP = "</title></svg><script>alert(1)</script><img src=x>\"'{{7*7}}"


@pytest.fixture(scope="module")
def slowed(tmp_path_factory):
    shop = bookstore_until_now(20_000, slowdown=1.0, slowdown_days=14)
    product = product_of(tmp_path_factory.mktemp("shop"), shop, interval="2s")
    with product.daemon() as daemon:
        once_judged(daemon)
        eventually(lambda: json.loads(daemon.get("/api/models/m"))["analysis"], seconds=180)
        yield product, daemon


@pytest.mark.parametrize("width", [PHONE, DESK])
def test_the_page_says_what_is_wrong_where_and_which_ids(slowed, browser, width):
    product, daemon = slowed
    browser.open(f"{daemon.url}/", width)
    browser.all(".summary")[0].click()
    assert browser.driver.current_url == f"{daemon.url}/models/m"
    browser.open(browser.driver.current_url, width)
    assert browser.health in ("attention", "unhealthy")
    assert "since" in browser.text(".verdict header") and "CarrierB" in browser.text(".alerts")
    assert "CarrierB" in browser.text("#where tbody tr")
    assert product.flags("overdue")[0]["id"] in browser.text("#flags")
    mae = daemon.metrics().value("overall_mae", window="7d", subset="all")
    assert float(browser.text(".tiles dd b")) == pytest.approx(mae, abs=0.005)
    assert [len(browser.all(f"#{part} .plot")) for part in ("history", "errors")] == [6, 3]
    assert all(plot.size["width"] > 280 for plot in browser.all(".plot"))


def test_the_page_answers_the_four_questions(slowed, browser):
    browser.open(f"{slowed[1].url}/models/m")
    assert "CarrierB" in browser.text("#found table") and "where:" in browser.text("#found pre")
    assert "distance_km" in browser.text("#drift")
    assert "no second version" in browser.text("#versions")
    assert "MAE at least" in browser.text("#outlook")
    assert "estimated" not in browser.text("#figures").lower()


def test_an_alert_leads_to_its_runbook_and_a_window_can_be_chosen(slowed, browser):
    browser.open(f"{slowed[1].url}/models/m")
    browser.follow("30d")
    assert browser.text("#figures h2") == "Last 30d"
    alert = browser.text(".alerts .tag")
    browser.follow("runbook")
    assert browser.text(":target") == alert


def test_flags_are_paged_searched_and_show_who_handles_them(slowed, browser):
    product, daemon = slowed
    ids = [flag["id"] for flag in product.flags("out_of_range")]
    browser.open(f"{daemon.url}/flags/m?kind=out_of_range", PHONE)
    browser.follow("Next")
    assert browser.text(".pages span").startswith("51 to 100 of")
    assert browser.text(".flags .id") in ids[45:55]  # the clock moves on meanwhile
    lost = product.flags("overdue")[0]["id"]
    product.run("ack", "m", lost, "--note", "Asked the <b>carrier</b>")
    browser.open(f"{daemon.url}/models/m")
    browser.all("[name=q]")[0].send_keys(f"{lost}\n")
    eventually(lambda: "/flags/" in browser.driver.current_url)
    assert browser.text(".flags .id") == lost
    assert "Asked the <b>carrier</b>" in browser.text(".flags tbody tr")


def log(url, rows, **columns):
    at, ids = now() - pd.Timedelta("5h"), columns.pop("id", np.arange(rows))
    actual = columns.pop("actual", 3.0)
    asked = {"id": ids, "asked_at": at, "predicted": 2.0} | columns
    store(url, "predictions", asked)
    store(url, "actuals", {"id": ids, "arrived_at": at, "actual": actual})
    return pd.DataFrame(asked)


def test_an_empty_log_is_not_healthy_and_shows_no_zero_error(tmp_path, sqlite_url, browser):
    log(sqlite_url, 1)
    execute(sqlite_url, "DELETE FROM predictions", "DELETE FROM actuals")
    with Product(tmp_path, sqlite_url, model(overdue={"after": "15d"})).daemon() as daemon:
        once_judged(daemon)
        for path in ("/flags/m", "/", "/models/m"):
            browser.open(daemon.url + path, PHONE)
        assert browser.health == "empty" and not browser.all(".verdict.good")
        assert [tile.text for tile in browser.all(".tiles dd")] == ["–", "–", "–", "–", "0"]


def test_a_lost_source_shows_as_failing_beside_the_old_figures(tmp_path, sqlite_url, browser):
    log(sqlite_url, 50)
    product = Product(tmp_path, sqlite_url, model())
    product.metrics(now() - pd.Timedelta("3h"))
    (tmp_path / "log.db").unlink()
    with product.daemon() as daemon:
        eventually(lambda: json.loads(daemon.get("/api/models/m"))["error"])
        browser.open(f"{daemon.url}/models/m", PHONE)
    assert browser.health == "failing" and "last 3 hours" in browser.text(".verdict")
    assert "log.db" in browser.text(".trouble")
    assert browser.text(".outdated .tiles dd") == "1.000"


def test_old_figures_show_as_stale_though_no_cycle_failed(tmp_path, sqlite_url, browser):
    """The daemon stands by for a process that holds the model and has stopped computing it."""
    log(sqlite_url, 50)
    product = Product(tmp_path, sqlite_url, model())
    product.metrics(now() - pd.Timedelta("3h"))
    with open_state(load_settings(product.config).state) as state:
        assert state.leases.take("m", HOUR)
        with product.daemon() as daemon:
            for path in ("/", "/models/m"):
                browser.open(daemon.url + path)
                assert browser.health == "stale" and "last 3 hours" in browser.text(".verdict")


def test_hostile_looking_text_and_numbers_stay_data(tmp_path, sqlite_url, browser):
    labels = [MARKUP, "=1+1", "W" * 500, "\u202egnirts", "a\x01b"] * 40
    ids = [f"{label}{at}" for at, label in enumerate(labels)]
    actual = [1e308, -1e308, 99.0, 2.0, 1e-300] * 40
    size = [np.inf, -np.inf, 1e300, None, 1.0] * 40
    rows = log(sqlite_url, 200, id=ids, kind=labels, version=labels, size=size, actual=actual)
    settings = model(
        {"version": "version"},
        unit="<i>days</i>",
        features=["kind", "size"],
        segments={"by": ["kind"]},
        outliers={"actual_above": 15},
    )
    name, product = f"a/b ?#%{MARKUP}", Product(tmp_path, sqlite_url, settings)
    product.configure(models={name: settings})
    rows[rows.kind != "=1+1"].assign(size=1.0).to_csv(tmp_path / "training.csv")
    product.run("baseline", name, "--file", tmp_path / "training.csv")
    product.run("report", name, "--out", tmp_path / "report.html")
    with product.daemon() as daemon:
        once_judged(daemon)
        browser.open(f"{daemon.url}/", PHONE)
        page = browser.all(".summary a")[0].get_attribute("href")
        browser.open(page, PHONE)
        flags = browser.all("#flags .kind a")[0].get_attribute("href")
        for url in (page, (tmp_path / "report.html").as_uri(), flags):
            browser.open(url, PHONE)
            assert MARKUP in browser.text("main") and name in browser.driver.title
            assert not browser.all("script, img, i")
        download = browser.all("a.button")[0].get_attribute("href").removeprefix(daemon.url)
        assert "\n=1+1" not in daemon.get(download.replace("outlier", "out_of_range"))
        assert "\n'=1+1" in daemon.get(download.replace("outlier", "out_of_range"))
