import numpy as np
import pandas as pd
import pytest

from benchmarks import estimate as benchmark
from benchmarks import workloads
from tests.analysis.logs import ask, logged, requests, text
from tests.support.product import Product
from tests.support.tables import NOW

DAY = pd.Timedelta(days=1)


def one(rows, **keys):
    [found] = [row for row in rows if keys.items() <= row.items()]
    return found


def parcels(ages, took):
    """Each is promised in 3 days, and was ordered so many days ago."""
    asked_at = NOW - pd.to_timedelta(ages, "D")
    log = requests(len(ages)).assign(asked_at=asked_at, predicted=3.0)
    arrived_at = asked_at + pd.to_timedelta(took, "D")
    return log, pd.DataFrame({"id": log.id, "arrived_at": arrived_at, "actual": took}).dropna()


def test_each_day_is_counted_in_the_models_time_zone(tmp_path, url):
    random = np.random.default_rng(0)
    log, actuals = parcels(random.uniform(0, 20, 1000), random.uniform(1, 5, 1000))
    log["gone"] = log.id % 10 == 0
    actuals = actuals[actuals.id % 20 > 0]
    waiting = ~log.id.isin(actuals.id[actuals.arrived_at <= NOW])
    for table, column in ((log, "asked_at"), (actuals, "arrived_at")):
        table[column] += pd.Timedelta(hours=9)
    product = logged(
        tmp_path, url, log, actuals, timezone="Asia/Tokyo", predictions={"cancelled": "gone"}
    )
    days = ask(product, "estimate")["days"]

    assert [day["date"] for day in days] == [f"2026-03-{n:02}" for n in range(7, 21)]
    for day in days:
        ours = log.asked_at.dt.strftime("%Y-%m-%d") == day["date"]
        answered, open_ = (ours & ~waiting).sum(), (ours & waiting & ~log.gone).sum()
        assert (day["ids"], day["answered"], day["waiting"]) == (ours.sum(), answered, open_)
        assert day["complete_ratio"] == pytest.approx(answered / (answered + open_))


@pytest.mark.parametrize(("feed_lag", "at_least"), [(0, 3), (2, 1)])
def test_promised_in_3_days_and_out_after_6_is_3_wrong(tmp_path, sqlite_url, feed_lag, at_least):
    took = np.linspace(8, 12, 50)
    log, actuals = parcels([6, *(took + feed_lag + np.arange(50) / 5)], [np.nan, *took])
    found = ask(logged(tmp_path, sqlite_url, log, actuals, unit="days"), "estimate")
    week = one(found["cohorts"], window="7d")
    assert week["mae_at_least"] == pytest.approx(at_least)
    assert (week["late_ratio"], week["complete_ratio"], week["mae_so_far"]) == (1, 0, None)
    assert found["estimates"] == []
    assert "an estimate needs 200" in found["notes"][0]


def test_waiting_counts_for_nothing_where_actuals_are_reported_late(tmp_path, sqlite_url):
    random = np.random.default_rng(0)
    log, actuals = parcels(random.uniform(0, 30, 1000), random.normal(3, 0.2, 1000))
    actuals["arrived_at"] += pd.to_timedelta(random.uniform(0, 7, 1000), "D")
    found = ask(logged(tmp_path, sqlite_url, log, actuals, unit="days"), "estimate")
    truth = (actuals.actual - 3)[log.asked_at > NOW - 7 * DAY].abs().mean()
    assert found["method"] == "inputs"
    assert one(found["cohorts"], window="7d")["mae_at_least"] < truth
    assert one(found["estimates"], window="7d")["mae"]["value"] == pytest.approx(truth, rel=0.15)


def test_sees_a_slowdown_before_the_measured_window_does(tmp_path):
    shop = workloads.bookstore(20_000, 40, slowdown=1.5, slowdown_days=5)
    trial = benchmark.Trial(shop, ["7d"], [], {workloads.END: "slow"})
    results = benchmark.backtest(trial, tmp_path, nannyml=None)
    [week] = results[results.subset == "without_outliers"].to_dict("records")
    assert abs(week["estimate"] - week["truth"]) < abs(week["last window"] - week["truth"]) / 2
    assert week["covered"]
    assert results["bound held"].dropna().tolist() == [True]


def test_sees_harder_inputs_when_the_target_is_no_duration(tmp_path, sqlite_url):
    log = requests(4000, days=30)
    is_recent = log.asked_at > NOW - 7 * DAY
    log.loc[is_recent, "weight"] = 80 + log.weight / 5
    log["error"] *= np.where(log.weight >= 80, 4, 1)
    actuals = {
        "id": log.id,
        "arrived_at": log.asked_at + 7 * DAY,
        "actual": log.predicted - log.error,
    }
    found = ask(logged(tmp_path, sqlite_url, log, actuals), "estimate")
    mae, truth = one(found["estimates"], window="7d")["mae"], log.error[is_recent].abs().mean()
    assert mae["lower"] < truth < mae["upper"]
    assert mae["value"] == pytest.approx(truth, rel=0.15)
    assert mae["lower"] > log.error[~is_recent].abs().mean()


def batched(folder, url, arrival, reported=1.0):
    """The last week's estimate and its true errors. `arrival` may put off or withhold actuals."""
    random = np.random.default_rng(0)
    log, actuals = parcels(random.uniform(0, 45, 5000), random.normal(3, 0.6, 5000).clip(0.1))
    errors = (3 - actuals.actual)[log.asked_at > NOW - 7 * DAY]
    ordinary = random.random(5000) > reported
    actuals["arrived_at"] = actuals.arrived_at.where(ordinary, arrival(actuals.arrived_at))
    found = ask(logged(folder, url, log, actuals.dropna(), unit="days"), "estimate")
    return found, one(found["estimates"], window="7d"), errors


def next_batch(days):
    """The next is an hour away."""
    due = NOW + DAY / 24
    return lambda times: due + np.ceil((times - due) / (days * DAY)) * days * DAY


@pytest.mark.parametrize(
    ("days", "share", "method"), [(1, 1, "waiting"), (1, 0.9, "waiting"), (2, 0.3, "inputs")]
)
def test_a_regular_batch_is_no_change(tmp_path, sqlite_url, days, share, method):
    found, week, errors = batched(tmp_path, sqlite_url, next_batch(days), share)
    assert found["method"] == method
    assert week["mae"]["value"] == pytest.approx(errors.abs().mean(), abs=0.04)
    assert week["bias"]["value"] == pytest.approx(errors.mean(), abs=0.12)
    assert week["bias"]["lower"] < errors.mean() < week["bias"]["upper"]


def test_a_backlog_that_may_only_be_unrecorded_is_said_to_be_in_doubt(tmp_path, sqlite_url):
    found, week, errors = batched(tmp_path, sqlite_url, lambda t: t.mask(t > NOW - 2 * DAY), 0.9)
    assert "waiting to be recorded" in found["notes"][0]
    assert week["mae"]["lower"] < errors.abs().mean() < week["mae"]["value"]
    assert week["bias"]["value"] < errors.mean() < week["bias"]["upper"]


def test_nothing_known_is_no_lower_bound_of_zero(tmp_path, sqlite_url):
    log, actuals = parcels(np.linspace(0, 20, 500), np.full(500, 3.0))
    found = ask(logged(tmp_path, sqlite_url, log, actuals), "estimate")
    assert one(found["cohorts"], window="1d")["mae_at_least"] is None


def test_with_nothing_awaited_the_estimate_is_the_measurement(tmp_path, sqlite_url):
    log = requests(500)
    product = logged(tmp_path, sqlite_url, log)
    mae = one(ask(product, "estimate")["estimates"], window="7d")["mae"]
    assert list(mae.values()) == pytest.approx([log.error.abs().mean()] * 3)
    assert "ESTIMATED" in text(product, "estimate")


def test_purged_actuals_are_not_taken_for_a_slowdown(tmp_path, sqlite_url):
    random = np.random.default_rng(0)
    log, actuals = parcels(random.uniform(0, 34, 4000), random.normal(3, 0.5, 4000))
    kept = actuals[actuals.arrived_at > NOW - 14 * DAY]
    product = logged(tmp_path, sqlite_url, log, kept, unit="days", overdue={"after": "10d"})
    found = ask(product, "estimate")
    assert [cohort["window"] for cohort in found["cohorts"]] == ["1d", "7d"]
    assert one(found["estimates"], window="7d")["mae"]["value"] == pytest.approx(0.4, abs=0.05)


@pytest.mark.parametrize(("days", "note"), [(-30, "Only 0"), (3, "too young"), (80, "Only 0")])
def test_a_log_that_is_empty_young_or_over_gets_no_estimate(tmp_path, sqlite_url, days, note):
    shop = workloads.bookstore(1500, 5)
    shop.store(sqlite_url)
    product = Product(tmp_path, sqlite_url, shop.model)
    at = workloads.END + (days - 5) * DAY
    printed = "".join(text(product, command, at=at) for command in ("explain", "drift", "estimate"))
    assert note in printed
    assert "ESTIMATED" not in printed
    assert "nan" not in printed


@pytest.mark.parametrize("has_stopped", [False, True])
def test_a_stoppage_is_told_from_the_few_that_never_arrive(tmp_path, sqlite_url, has_stopped):
    random = np.random.default_rng(0)
    ages, took = random.uniform(0, 34, 4000), random.normal(3, 0.3, 4000)
    is_stuck = has_stopped & (ages < 7) & (random.random(4000) < 0.4)
    never = random.random(4000) < 0.02
    log, actuals = parcels(ages, np.where(never | is_stuck, np.nan, took))
    found = ask(logged(tmp_path, sqlite_url, log, actuals, unit="days"), "estimate")
    estimate = one(found["estimates"], window="7d")["mae"]["value"]
    if has_stopped:
        assert estimate > one(found["cohorts"], window="7d")["mae_at_least"] > 0.35
    else:
        assert estimate == pytest.approx(0.24, abs=0.03)
        assert found["notes"] == []
        assert one(found["cohorts"], window="30d")["mae_at_least"] < 0.24
