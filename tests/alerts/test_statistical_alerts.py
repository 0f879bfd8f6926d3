import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks import workloads
from benchmarks.alerts import LAST, subject_of
from benchmarks.alerts import backtest as replay
from monitor import instants
from tests.alerts.logs import DAY, END, backtest, monitor, named, orders, scale_errors

RULE = {"outliers": {"error_above": 30}}
SEGMENTS = {"segments": {"by": ["carrier", "service", ["carrier", "service"]]}}
either_rule = pytest.mark.parametrize("rule", [RULE, {}], ids=["outliers rule", "no rule"])


def test_a_slow_carrier_is_named_alone_with_its_figures(tmp_path):
    rows = orders()
    rows.loc[(rows.carrier == "B") & (rows.age < 9), "actual"] += 1
    product = monitor(tmp_path, rows, **RULE, **SEGMENTS, alerts={"ModelErrorHigh": False})
    [episode] = backtest(product, 0)
    assert (episode["alert"], episode["segment"], episode["value"]) == (
        "SegmentBiased",
        "carrier",
        "B",
    )
    assert 4 <= episode["started"] < 9
    start = END - episode["started"] * DAY
    week = rows[(rows.arrived_at > start - 7 * DAY) & (rows.arrived_at <= start)]
    late = (week.actual - week.predicted)[week.carrier == "B"]
    low, high = stats.ttest_1samp(late, 0).confidence_interval()
    assert episode["summary"].startswith(
        f"Actuals for carrier B are {late.mean():.2f} days later than predicted"
        f" ({low:.2f} to {high:.2f}, {len(late)} predictions in 7d), against"
    )


def test_without_a_rule_lost_parcels_do_not_hide_a_slow_carrier(tmp_path):
    rows = orders()
    rows.loc[(rows.carrier == "B") & (rows.age < 9), "actual"] += 1
    rows.loc[rows.id % 300 == 0, "actual"] = 1e9
    found = named(backtest(monitor(tmp_path, rows, **SEGMENTS), 0), "SegmentBiased")
    assert [episode["value"] for episode in found] == ["B"]


def test_a_shift_in_every_segment_is_one_model_biased(tmp_path):
    rows = orders()
    rows.loc[(rows.age < 20) & (rows.age > 10), "actual"] += 1.5
    found = backtest(monitor(tmp_path, rows, **RULE, **SEGMENTS), 21)
    assert not named(found, "SegmentBiased")
    [episode] = named(found, "ModelBiased")
    assert episode["started"] >= 15 and 3 <= episode["ended"] < 10


def test_twelve_orders_prove_nothing_however_often_they_are_quoted(tmp_path):
    rows = orders(days=15)
    few = rows[rows.age < 5].sample(12, random_state=0).index
    rows.loc[few, ["carrier"]] = "D"
    rows.loc[few, "actual"] += 3
    again = [
        rows.loc[few].assign(asked_at=lambda r, n=n: r.asked_at - n * DAY / 99) for n in range(9)
    ]
    product = monitor(tmp_path, pd.concat([rows, *again]), **RULE, **SEGMENTS)
    assert not named(backtest(product, 0), "SegmentBiased")


def test_a_segment_that_leaves_the_window_takes_its_alert_along(tmp_path):
    rows = orders()
    rows.loc[rows.carrier == "C", "actual"] += 1
    rows.loc[(rows.carrier == "C") & (rows.age < 9.5), ["carrier", "actual"]] = "A", 10
    product = monitor(tmp_path, rows, **RULE, segments={"by": ["carrier"]})
    assert [(e["value"], e["ended"]) for e in backtest(product, 4)] == [("C", 2)]


def test_days_that_move_together_are_not_taken_for_many_rows(tmp_path):
    rows = orders(days=60, a_day=400)
    weather = np.random.default_rng(1).normal(0, 0.7, 61)[rows.age.astype(int)]
    rows["actual"] += weather * (rows.carrier == "B")
    late = (rows.actual - 10).groupby([rows.age // 7, rows.carrier == "B"]).mean().unstack()
    assert (late[True] - late[False])[:4].abs().max() > 0.35  # rows alone would call it certain
    product = monitor(tmp_path, rows, **RULE, segments={"by": ["carrier"]})
    assert not named(backtest(product, 28, step="7d"), "SegmentBiased")


@either_rule
def test_a_lasting_rise_is_not_absorbed_and_ends_on_recovery(tmp_path, rule):
    rows = orders(days=90, a_day=120)
    scale_errors(rows, (rows.age < 58) & (rows.age > 10), 1.4)
    [episode] = backtest(monitor(tmp_path, rows, **rule), 58, step="2d")
    assert episode["alert"] == "ModelErrorHigh"
    assert 50 <= episode["started"] < 58 and 0 <= episode["ended"] < 10


@either_rule
def test_outliers_alone_do_not_raise_the_error(tmp_path, rule):
    rows = orders()
    rows.loc[(rows.age < 7) & (rows.id % 150 == 0), "actual"] = 1e6
    found = backtest(monitor(tmp_path, rows, **rule), 2)
    assert not named(found, "ModelErrorHigh") and not named(found, "ModelBiased")


def test_one_wild_prediction_does_not_hide_a_later_rise(tmp_path):
    rows = orders()
    scale_errors(rows, rows.age < 7, 1.4)
    rows.loc[rows.id == 5000, "predicted"] = 1e12
    [episode] = backtest(monitor(tmp_path, rows, outliers={"actual_above": 30}), 0)
    assert episode["alert"] == "ModelErrorHigh" and episode["started"] < 7


@pytest.mark.parametrize("seed", range(12))
def test_odd_logs_and_settings_give_only_finite_sentences(tmp_path, seed):
    random = np.random.default_rng(seed)
    rows = orders(
        days=int(random.choice([1, 4, 20])), a_day=int(random.choice([1, 150])), seed=seed
    )
    scale_errors(rows, rows.age >= 0, [0, 1, 1e-200, 1e200][seed % 4])
    rows.loc[(rows.age < 2) & (rows.carrier == "B"), "actual"] += random.choice([5, 1e300, np.nan])
    alerts = {
        "window": str(random.choice(["1h", "2d", "30d"])),
        "ModelErrorHigh": {"r2_below": -9e9},
    }
    rules = {"overdue": {"after": "1d"}} | [RULE, {}, {"outliers": {"actual_below": 0}}][seed % 3]
    history = str(random.choice(["1d", "3d", "90d"]))
    product = monitor(tmp_path, rows, **rules, **SEGMENTS, alerts=alerts, history=history)
    for episode in backtest(product, 3, -3, step="31h"):
        assert not re.search(r"\b(nan|inf)\b", episode["summary"])


def test_a_gross_break_is_seen_in_its_first_hour_and_so_is_the_next(tmp_path):
    rows = orders(days=12, a_day=1500)
    scale_errors(rows, rows.age.between(3.8, 4) | (rows.age < 0.5), 6)
    product = monitor(tmp_path, rows, **RULE)
    [first] = named(backtest(product, 4, 3.875, "1h"), "ModelErrorHigh")
    assert first["started"] == pytest.approx(4 - 1 / 24) and " in 1h" in first["summary"]
    first, second = named(backtest(product, 4, step="6h"), "ModelErrorHigh")
    assert first["ended"] >= 2.5 and second["started"] == 0.25


def test_a_limit_is_held_against_the_exact_figure(tmp_path):
    rows = orders(days=8)
    rows["arrived_at"] = END - DAY / 4
    rmse = np.sqrt(((rows.actual - 10) ** 2).mean())

    def summaries(limit):
        alerts = {"ModelErrorHigh": {"rmse_above": limit}}
        found = backtest(monitor(tmp_path, rows, alerts=alerts), 0)
        return [episode["summary"] for episode in named(found, "ModelErrorHigh")]

    assert summaries(rmse * 1.001) == [] and len(summaries(rmse * 0.999)) == 1
    assert summaries(0.5) == [
        f"RMSE is {rmse:.2f} days, against a limit of 0.5 (1,600 predictions in 7d)."
    ]


def test_a_model_that_was_never_as_good_as_its_holdout_fires(tmp_path):
    product = monitor(tmp_path, orders(days=9), **RULE, features=["size"])
    holdout = orders(days=9, seed=1)
    scale_errors(holdout, holdout.id >= 0, 0.6)
    assert not backtest(product, 0)
    product.baseline(holdout, "--holdout")
    [episode] = backtest(product, 0)
    assert "times the holdout's 0.4" in episode["summary"]


def test_only_a_material_share_out_of_range_fires_and_names_the_feature(tmp_path):
    rows = orders(days=6, a_day=1000)
    rows.loc[rows.id % 500 == 0, "size"] = 51
    rows.loc[rows.age.between(2, 3) & (rows.id % 5 == 0), "size"] = 51
    product = monitor(tmp_path, rows, features=["size", "carrier"])
    product.baseline(pd.DataFrame({"size": [0, 50, 9], "carrier": list("ABC")}))
    [episode] = backtest(product, 5)
    day = rows[rows.age.between(2, 3)]
    outside = (day["size"] > 50).sum()
    assert (episode["started"], episode["ended"]) == (2, 1)
    assert episode["summary"].endswith(f"({outside} of {len(day):,} in 24h): size in {outside}.")


def test_shadows_are_not_counted_out_of_range_though_they_share_the_version(tmp_path):
    rows = orders(days=2, a_day=1000)
    rows.loc[(rows.age < 1) & (rows.id % 5 == 0), "size"] = 51
    shadows = {"shadow": "carrier = 'A'"}
    product = monitor(tmp_path, rows, predictions=shadows, features=["size"])
    product.baseline(pd.DataFrame({"size": [0, 50]}))
    [episode] = backtest(product, 0)
    day = rows[(rows.age < 1) & (rows.carrier != "A")]
    outside = (day["size"] > 50).sum()
    assert episode["summary"].endswith(f"({outside} of {len(day)} in 24h): size in {outside}.")


@pytest.mark.parametrize(("actual", "noun"), [(99, "outliers"), (np.nan, "overdue ids")])
def test_a_surge_is_a_page_and_the_routine_is_not(tmp_path, actual, noun):
    rows = orders(days=20)
    rows.loc[rows.id % 100 == 0, "actual"] = actual
    rows.loc[rows.age.between(4.2, 4.8) & (rows.id % 3 == 0), "actual"] = actual
    found = backtest(monitor(tmp_path, rows, **RULE, overdue={"after": "1h"}), 8)
    [page] = [episode for episode in found if episode["severity"] == "page"]
    assert (page["alert"], page["started"], page["ended"]) == ("OutlierSurge", 4, 3)
    assert f"{page['count']} {noun} in 24h" in page["summary"] and len(page["ids"]) > 30


def test_more_traffic_or_briefly_late_actuals_are_no_surge(tmp_path):
    rows = pd.concat([orders(days=12), orders(days=1, a_day=3000, seed=1)], ignore_index=True)
    rows["id"] = rows.index
    rows.loc[rows.id % 50 == 0, "actual"] = 99
    rows.loc[rows.id % 3 == 1, "arrived_at"] += DAY / 6
    product = monitor(tmp_path, rows, **RULE, overdue={"after": "1h"})
    assert not named(backtest(product, 2, step="12h"), "OutlierSurge")


@pytest.mark.slow
def test_a_young_shop_with_a_rollout_raises_nothing():
    shop = workloads.bookstore(1000 * 36, days=36)
    log = shop.predictions.assign(version=np.where(shop.predictions.id > 25_000, "v2", "v1"))
    with subject_of(replace(shop, predictions=log)) as subject:
        fired = replay(subject, range(LAST - 36 * instants.DAY, LAST, 2 * instants.DAY))
    assert {episode.alert for episode in fired} == {"OutlierFound", "ActualOverdue"}
