"""What the page draws, against pandas and scikit-learn on the same rows."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

from benchmarks import workloads
from monitor.web.content import flags as flag_content
from tests.support.product import Product
from tests.support.tables import NOW, model, store
from tests.web.support import client_of, product_of

AT = workloads.END - pd.Timedelta("100min")
WEEK = pd.Timedelta("7D")


@pytest.fixture(scope="module")
def shop():
    return workloads.bookstore(20_000)


@pytest.fixture(scope="module")
def product(shop, tmp_path_factory):
    product = product_of(tmp_path_factory.mktemp("shop"), shop)
    product.metrics(AT)
    return product


@pytest.fixture(scope="module")
def client(product):
    with client_of(product) as client:
        yield client


@pytest.fixture(scope="module")
def scored(shop):
    return shop.predictions.merge(shop.actuals[shop.actuals.arrived_at <= AT])


def naive(text):
    return pd.Timestamp(text).tz_convert(None)


@pytest.mark.parametrize(("window", "hours", "points"), [("1d", 6, 16), ("7d", 24, 28)])
def test_history_equals_scikit_learn_on_each_step(client, scored, window, hours, points):
    history = client.fetch(f"/api/models/m?window={window}").json["history"]
    assert (history["step_seconds"], len(history["points"])) == (hours * 3600, points)
    assert naive(history["points"][-1]["end"]) == AT
    for point in history["points"]:
        rows = scored[
            scored.arrived_at.between(naive(point["start"]), naive(point["end"]), "right")
        ]
        for subset, kept in (("all", rows), ("without_outliers", rows[rows.actual <= 15])):
            scores = (mean_absolute_error, root_mean_squared_error, r2_score)
            expected = [len(kept), *(score(kept.actual, kept.predicted) for score in scores)]
            found = [point[subset][name] for name in ("count", "mae", "rmse", "r2")]
            assert found == pytest.approx(expected)


def test_the_sample_is_of_the_window_with_outliers_apart(client, scored):
    sample, week = (
        client.fetch("/api/models/m").json["sample"],
        scored[scored.arrived_at > AT - WEEK],
    )
    ordinary, outliers = week[week.actual <= 15], week[week.actual > 15]

    def pairs(points):
        return set(zip(points["predicted"], points["actual"], strict=True))

    assert len(sample["ordinary"]["actual"]) == 1000
    assert pairs(sample["ordinary"]) < pairs(ordinary)
    assert pairs(sample["outliers"]) == pairs(outliers) != set()
    histogram = sample["histogram"]
    expected, _ = np.histogram(ordinary.predicted - ordinary.actual, histogram["edges"])
    assert (histogram["rows"], histogram["counts"]) == (len(ordinary), expected.tolist())
    assert sum(histogram["counts"]) >= 0.99 * len(ordinary)


def test_a_busy_hour_weighs_in_the_sample_as_in_the_window(tmp_path, sqlite_url):
    """The busy hours hold 90% of the rows, but only a fifth of those that summaries keep."""
    hours_ago = np.concatenate([np.repeat(np.arange(10), 1800), np.repeat(np.arange(10, 60), 40)])
    times = NOW - pd.to_timedelta(hours_ago, "h")
    ids, is_busy = np.arange(len(times)), hours_ago < 10
    store(sqlite_url, "predictions", {"id": ids, "asked_at": times, "predicted": is_busy * 1.0})
    store(sqlite_url, "actuals", {"id": ids, "arrived_at": times, "actual": 0.0})
    product = Product(tmp_path, sqlite_url, model())
    product.metrics(NOW)
    with client_of(product) as client:
        drawn = client.fetch("/api/models/m").json["sample"]["ordinary"]["predicted"]
    assert len(drawn) > 250
    assert np.mean(drawn) == pytest.approx(0.9, abs=0.05)


def test_features_equal_the_rows(client, shop):
    asked = shop.predictions.asked_at
    week = shop.predictions[(asked > (AT - WEEK).floor("h")) & (asked <= AT)]
    features = client.fetch("/api/models/m").json["features"]
    assert {feature["name"] for feature in features} == {"books", "distance_km"}
    for feature in features:
        now, trained = week[feature["name"]], shop.training[feature["name"]]
        assert feature["training"] == {"low": trained.min(), "high": trained.max()}
        assert feature["now"] == {"low": now.min(), "high": now.max()}
        assert feature["outside"] == (~now.between(trained.min(), trained.max())).sum() > 0
        assert sum(each["now"] for each in feature["bins"]) == feature["count"] == len(week)
        assert sum(each["training"] for each in feature["bins"]) == len(trained)


def test_a_new_baseline_is_not_drawn_over_the_old_bins(tmp_path):
    shop = workloads.bookstore(300, days=5)
    product = product_of(tmp_path, shop)
    product.metrics(AT)
    product.baseline(shop.training[shop.training.books < 3])
    with client_of(product) as client:
        assert "A new baseline has been stored" in client.fetch("/models/m").text
        product.metrics(AT)
        assert client.fetch("/api/models/m").json["features"][0]["training"]["high"] == 2


def test_pages_of_flags_add_up_to_the_command_and_the_download(client, product, monkeypatch):
    expected = product.run("flags", "m", "--format", "csv").stdout
    monkeypatch.setattr(flag_content, "_BATCH", 70)
    assert client.fetch("/api/flags/m?format=csv").text == expected
    rows = [(row["kind"], row["id"]) for row in csv.DictReader(io.StringIO(expected))]
    pages = [
        client.fetch(f"/api/flags/m?per_page=97&page={page}").json
        for page in range(1, len(rows) // 97 + 3)
    ]
    assert [(flag["kind"], flag["id"]) for page in pages for flag in page["flags"]] == rows
    assert pages[0]["matches"] == sum(pages[0]["counts"].values()) == len(rows)


def test_a_search_finds_parts_of_ids_and_puts_the_whole_id_first(client, product):
    ids = [flag["id"] for flag in product.flags("out_of_range")]
    wanted = next(id for id in reversed(ids) if any(id in other != id for other in ids))
    found = client.fetch(f"/api/flags/m?kind=out_of_range&per_page=1000&q={wanted}").json["flags"]
    assert sorted(flag["id"] for flag in found) == sorted(id for id in ids if wanted in id)
    assert found[0]["id"] == wanted
    assert client.fetch("/api/flags/m?q=%25").json["matches"] == 0


@pytest.mark.parametrize(
    ("path", "code", "named"),
    [
        ("/api/models/absent", 404, "absent"),
        ("/api/models/m?window=2d", 400, "1d, 7d, 30d"),
        ("/api/flags/m?kind=lost", 400, "kind"),
        ("/api/flags/m?page=0", 400, "page"),
        ("/api/flags/m?per_page=1001", 400, "per_page"),
    ],
)
def test_a_bad_request_is_told_its_cause(client, path, code, named):
    answer = client.fetch(path)
    assert answer.status_code == code and named in answer.json["error"]
    assert client.fetch(path.removeprefix("/api")).status_code == code
