"""Trino as the source, on a real coordinator and worker."""

import time
from datetime import timedelta

import pandas as pd
import pytest

from benchmarks import workloads
from monitor.config.values import parse_url
from monitor.errors import SourceError
from monitor.source.database import Database
from monitor.source.dialects.trino import Trino
from monitor.source.reader import Reader
from tests.sources import test_shapes as shapes
from tests.support.oracle import figures
from tests.support.processes import eventually
from tests.support.product import Product
from tests.support.tables import NOW, execute, model
from tests.support.trino import load, trino_cluster

pytestmark = pytest.mark.slow
DAY, MINUTE = timedelta(days=1), timedelta(minutes=1)
OUR_QUERIES = "SELECT query_id FROM system.runtime.queries WHERE source = 'model-monitor'"


@pytest.fixture(scope="module")
def trino():
    with trino_cluster() as cluster:
        yield cluster


@pytest.fixture
def url(trino, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Asia/Kolkata")
        time.tzset()
        yield trino.new_database()
    time.tzset()


def assert_flights(product, flights, landings, at):
    asked = flights.predictions[flights.predictions.asked_at <= at]
    landed = asked.merge(landings[landings.arrived_at <= at])
    found, week = product.metrics(at), landed[landed.arrived_at > at - 7 * DAY]
    for carrier, rows in [(None, week), *week.groupby("carrier")]:
        prefix, labels = (
            ("segment_", {"segment": "carrier", "value": carrier}) if carrier else ("", {})
        )
        for name, figure in figures(rows[["predicted", "actual"]].to_numpy()).items():
            assert found.value(prefix + name, window="7d", subset="all", **labels) == pytest.approx(
                figure, 1e-9
            )
    watched, trained = asked[asked.asked_at > at - 90 * DAY], flights.training
    deadline = watched.asked_at + pd.to_timedelta(watched.predicted + 360, "min")
    is_outlier = (landed.predicted - landed.actual).abs() > 180
    in_range = watched.dest.isin(trained.dest)
    for feature in ("distance", "hour"):
        in_range &= watched[feature].between(trained[feature].min(), trained[feature].max())
    expected = {
        "overdue": watched[~watched.cancelled & ~watched.id.isin(landed.id) & (deadline < at)],
        "outlier": landed[is_outlier & (landed.arrived_at > at - 90 * DAY)],
        "out_of_range": watched[~in_range],
    }
    for kind, rows in expected.items():
        assert len(rows)
        assert {flag["id"] for flag in product.flags(kind)} == set(rows.id)


def test_the_flights_equal_scikit_learn_also_after_late_actuals(url, trino, tmp_path):
    flights, at = workloads.flights(), pd.Timestamp("2013-08-20 17:43")
    late = flights.actuals[flights.actuals.arrived_at.between("2013-08-01", "2013-08-19")][::400]
    early = flights.actuals.drop(late.index)
    load(url, "predictions", flights.predictions)
    load(url, "actuals", early)
    product = Product(tmp_path, url, flights.model, query_timeout="5m")
    load(url, "training", flights.training)
    product.run("baseline", "m", "--table", "training")
    assert_flights(product, flights, early, at)
    load(url, "actuals", late)
    assert_flights(product, flights, flights.actuals, at + MINUTE)

    scans = f"{OUR_QUERIES} AND query NOT LIKE '%LIMIT 0'"
    before = set(trino.rows(scans))
    assert_flights(product, flights, flights.actuals, at + 2 * MINUTE)
    assert 0 < len(set(trino.rows(scans)) - before) <= 6


def test_rows_that_change_between_a_checksum_and_a_read(url, tmp_path, monkeypatch):
    def actual(id, age, value):
        load(url, "actuals", pd.DataFrame([{"id": id, "arrived_at": NOW - age, "actual": value}]))

    load(
        url,
        "predictions",
        pd.DataFrame({"id": [1, 2, 3], "asked_at": NOW - 5 * DAY, "predicted": 2.0}),
    )
    actual(1, 4 * DAY, 3.0)
    product, read = Product(tmp_path, url, model()), Reader.read
    product.metrics(NOW)
    actual(2, 2 * DAY, 5.0)

    def read_after_a_change(self, session, selection):
        monkeypatch.setattr(Reader, "read", read)
        actual(1, 2 * DAY, 9.0)  # supersedes an actual in an hour whose checksum still matches
        actual(3, 3 * DAY, 4.0)
        return read(self, session, selection)

    monkeypatch.setattr(Reader, "read", read_after_a_change)
    week = {"window": "7d", "subset": "all"}
    found = product.metrics(NOW)
    assert (found.value("scored_predictions", **week), found.value("mae", **week)) == (2, 5)
    found = product.metrics(NOW)
    assert (found.value("scored_predictions", **week), found.value("mae", **week)) == (3, 4)


def test_a_query_is_cancelled_at_its_deadline(url, trino):
    numbers = ", ".join(f"UNNEST(sequence(1, 9000)) AS {name} ({name})" for name in "abc")
    database = Database(parse_url(url), timeout=3)
    with pytest.raises(SourceError, match=r"timeout|time limit"), database.transaction() as session:
        session.rows(f"SELECT max(a + b + c) FROM {numbers}")
    database.close()
    running = f"{OUR_QUERIES} AND state = 'RUNNING'"
    eventually(lambda: not trino.rows(running))


@pytest.mark.parametrize(
    ("id", "time", "value", "zone"),
    [
        ("n", "t AT TIME ZONE 'Asia/Tokyo'", "CAST(v AS REAL)", "Europe/Berlin"),
        (
            "CAST(n AS DECIMAL(9, 2))",
            "CAST(t AT TIME ZONE 'America/New_York' AS TIMESTAMP(6))",
            "CAST(v AS VARCHAR)",
            "America/New_York",
        ),
        (
            "CAST(md5(to_big_endian_64(n)) AS UUID)",
            "to_iso8601(t AT TIME ZONE 'Asia/Kolkata')",
            "CAST(v AS DECIMAL(9, 3))",
            "UTC",
        ),
        ("format('o''%s', n)", "to_unixtime(t)", "v", "UTC"),
    ],
)
def test_types(url, tmp_path, monkeypatch, id, time, value, zone):
    monkeypatch.setattr(Trino, "batch_values", 24)
    rows = [(n, p, a, at.replace(tzinfo=None)) for n, (p, a, at) in enumerate(shapes.ORDERS)]
    orders = pd.DataFrame(rows, columns=["n", "p", "a", "arrived"])
    load(url, "orders", orders.assign(asked=orders.arrived - orders.a * DAY))
    columns = f"{id}, n > 0, {time}, {value}"
    execute(
        url,
        f"CREATE TABLE predictions (id, part, asked_at, predicted) AS SELECT {columns}"
        " FROM (SELECT n, with_timezone(asked, 'UTC') AS t, p AS v FROM orders)",
        f"CREATE TABLE actuals (id, part, arrived_at, actual) AS SELECT {columns}"
        " FROM (SELECT n, with_timezone(arrived, 'UTC') AS t, a AS v FROM orders)",
    )
    ids = {"id": ["part", "id"] if zone == "UTC" else "id"}
    found = shapes.Source(url, tmp_path).assert_figures(
        predictions=ids, actuals=ids, timezone=zone, segments={"by": ["part"]}
    )
    assert {labels["value"] for labels, _ in found.select("segment_mae")} == {"true", "false"}
