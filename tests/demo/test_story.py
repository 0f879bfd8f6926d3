"""Each claim that the demo makes, checked on what the monitor computes from its database."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from sklearn.metrics import r2_score, root_mean_squared_error


@pytest.fixture(scope="module")
def figure(finished_demo):
    metrics = finished_demo.metrics()

    def figure(name, window="30d", subset="without_outliers", **labels):
        return metrics.value(name, window=window, subset=subset, **labels)

    return figure


def flags(demo, kind):
    return json.loads(demo.run("flags", "delivery_time", "--kind", kind, "--format", "json").stdout)


def table(demo, query):
    with closing(sqlite3.connect(demo.folder / "bookstore.db")) as connection:
        return pd.read_sql(query, connection)


def test_half_a_percent_of_parcels_are_lost_for_15_to_38_days(figure, finished_demo):
    scored = figure("overall_scored_predictions", subset="all")
    assert 0.004 < 1 - figure("overall_scored_predictions") / scored < 0.006
    days = [flag["actual"] for flag in flags(finished_demo, "outlier")]
    assert 15 < min(days) < 17
    assert 36 < max(days) <= 38


def test_lost_parcels_nearly_triple_rmse_and_cut_r2(figure):
    assert 2.6 < figure("overall_rmse", subset="all") / figure("overall_rmse") < 3
    assert figure("overall_r2") == pytest.approx(0.8, abs=0.03)
    assert figure("overall_r2", subset="all") == pytest.approx(0.3, abs=0.04)


def test_the_printed_figures_are_scikit_learns_on_the_shops_tables(finished_demo):
    rows = table(
        finished_demo,
        """SELECT delivery_days, predicted_days FROM predictions JOIN deliveries USING (order_id)
           WHERE model_version = 'v1-linear' AND delivered_at > (
           SELECT datetime(written_until / 1e6, 'unixepoch', '-30 days') FROM bookstore_demo)""",
    )
    every, ordinary = rows.to_numpy().T, rows.query("delivery_days <= 15").to_numpy().T
    assert (
        f"RMSE from {root_mean_squared_error(*ordinary):.2f} to"
        f" {root_mean_squared_error(*every):.2f} days,"
        f" and R² from {r2_score(*ordinary):.2f} to {r2_score(*every):.2f}"
    ) in " ".join(finished_demo.output.split())


@pytest.mark.parametrize(
    ("segment", "value"), [("shipping_method", "Express"), ("back_ordered", "true")]
)
def test_some_parcels_are_promised_slightly_early(figure, segment, value):
    upper = figure("overall_segment_bias_upper", segment=segment, value=value)
    assert upper < figure("overall_bias") < 0
    assert figure("overall_segment_bias", segment=segment, value=value) > -0.25


def test_twelve_orders_are_too_few_to_judge(figure, finished_demo):
    count, lower, upper = (
        figure(f"overall_segment_{name}", segment="signed_edition")
        for name in ("scored_predictions", "bias_lower", "bias_upper")
    )
    assert count == 12
    assert lower < 0 < upper
    assert "The 12 signed editions are too few to judge" in finished_demo.output


@pytest.mark.parametrize("version", ["v1-linear", "v2-boosted"])
@pytest.mark.parametrize("segment", ["institutional", "past_1000_km"])
def test_orders_unlike_the_training_data_have_larger_errors(figure, segment, version):
    mae = figure("segment_mae", segment=segment, version=version)
    assert mae > 2 * figure("mae", version=version)


def test_those_orders_are_flagged_with_the_bound_that_they_broke(finished_demo):
    found = pd.DataFrame(flags(finished_demo, "out_of_range"))
    assert set(zip(found.feature, found.bound, strict=True)) == {
        ("item_count", 12),
        ("distance_km", 1000),
    }
    books = found.value[found.feature == "item_count"]
    assert (books.min(), books.max()) == (20, 120)


def test_one_carrier_has_lately_slowed_down(figure, finished_demo):
    def bias(carrier, window):
        return figure("overall_segment_bias", window, segment="carrier", value=carrier)

    assert bias("Heron", "7d") < -0.6 < -0.3 < bias("Heron", "30d")
    assert abs(bias("Falcon", "7d")) < 0.1 > abs(bias("Swift", "7d"))
    assert "The carrier Heron has slowed" in finished_demo.output


def test_the_default_alert_names_that_carrier_and_no_other_segment(finished_demo):
    start = f"{datetime.now(UTC) - timedelta(days=2):%Y-%m-%d}"
    episodes = json.loads(finished_demo.run("backtest", "--from", start, "--format", "json").stdout)
    named = {(e["segment"], e["value"]) for e in episodes if e["alert"] == "SegmentBiased"}
    assert named == {("carrier", "Heron")}


def test_some_parcels_are_overdue(finished_demo):
    missing = table(
        finished_demo,
        """SELECT DISTINCT order_id FROM predictions LEFT JOIN deliveries USING (order_id)
           WHERE delivered_at IS NULL AND status <> 'cancelled'
           AND predicted_at < datetime('now', '-15 days')""",
    )
    overdue = {int(flag["id"]) for flag in flags(finished_demo, "overdue")}
    assert overdue == set(missing.order_id)
    assert len(overdue) >= 5


def test_both_versions_predict_the_same_orders_and_only_the_live_one_is_pooled(figure):
    live, shadow = ({"version": name} for name in ("v1-linear", "v2-boosted"))
    assert figure("scored_predictions", **live) == figure("scored_predictions", **shadow)
    assert figure("mae", **shadow) < figure("mae", **live) == figure("overall_mae")
