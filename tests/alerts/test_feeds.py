import numpy as np
import pytest

from tests.alerts.logs import backtest, monitor, named, orders


def office_hours(rows):
    return rows[(rows.asked_at.dt.day_of_week < 5) & rows.asked_at.dt.hour.between(8, 17)]


@pytest.mark.parametrize("days", [8, 30], ids=["its first weekend", "an old log"])
def test_nights_and_weekends_are_not_outages(tmp_path, days):
    rows = office_hours(orders(days, a_day=600))
    assert backtest(monitor(tmp_path, rows), 4, step="7h") == []


def test_a_silent_working_morning_is_an_outage_until_the_next_row(tmp_path):
    rows = office_hours(orders(30, a_day=600))
    rows = rows[~rows.age.between(4 - 15 / 24, 4 - 10 / 24)]
    [episode] = named(backtest(monitor(tmp_path, rows), 3.625, 3.25, "1h"), "PredictionsStopped")
    assert (4 - episode["started"]) * 24 == pytest.approx(11.5, abs=0.51)
    assert (4 - episode["ended"]) * 24 == pytest.approx(16)


def test_a_nightly_batch_may_be_late_but_not_missing(tmp_path):
    rows = orders(30, a_day=60)
    late = (rows.age < 4).to_numpy(int) * np.timedelta64(2, "h")
    rows["arrived_at"] = rows.asked_at.dt.ceil("D") + np.timedelta64(30, "m") + late
    rows.loc[rows.age < 3, "actual"] = np.nan
    [episode] = backtest(monitor(tmp_path, rows), 3.25, 1.5, "2h")
    assert episode["alert"] == "ActualsStopped" and 1.5 <= episode["started"] < 2


def test_a_stopped_feed_holds_back_its_overdue_ids_and_resolves_nothing(tmp_path):
    rows = orders(30)
    rows["actual"] += 2
    rows.loc[rows.age < 10, "actual"] = np.nan
    found = backtest(monitor(tmp_path, rows, overdue={"after": "12h"}), 11)
    assert [(e["alert"], e["ended"]) for e in found] == [
        ("ModelBiased", None),
        ("ActualsStopped", None),
    ]


def test_a_fixed_limit_replaces_the_rhythm_and_false_switches_off(tmp_path):
    alerts = {"PredictionsStopped": {"after": "1d", "severity": "ticket"}, "ActualsStopped": False}
    [episode] = backtest(monitor(tmp_path, office_hours(orders(9)), alerts=alerts), 3)
    assert (episode["alert"], episode["severity"]) == ("PredictionsStopped", "ticket")
    assert episode["started"] == 1


@pytest.mark.parametrize(("overdue", "stops"), [(None, 0), ("3d", 0), ("1d", 1)])
def test_actuals_dated_by_their_prediction_are_awaited_until_overdue(tmp_path, overdue, stops):
    rows = orders(30)
    rows.loc[rows.age < 2, "actual"] = np.nan
    actuals = {"time": None, "arrival": "prediction"}
    product = monitor(tmp_path, rows, actuals=actuals, overdue=overdue and {"after": overdue})
    assert len(named(backtest(product, 2, step="6h"), "ActualsStopped")) == stops
