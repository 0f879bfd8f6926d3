"""The daemon's calls, in this process and on a clock that the test sets."""

import json
from contextlib import contextmanager

import numpy as np
import pytest
from prometheus_client import generate_latest

from monitor import instants
from monitor.alerts.service import AlertService
from monitor.config.load import load_settings
from monitor.config.values import parse_url
from monitor.cycle.oneoff import open_subject
from monitor.cycle.run import run_cycle
from monitor.errors import StateError
from monitor.output.metrics import Fixed
from monitor.snapshot.structure import Status
from monitor.state import alerts as stored
from monitor.state.store import open_state
from tests.alerts.logs import DAY, END, HOUR, monitor, orders, scale_errors
from tests.support.processes import free_port
from tests.support.product import Metrics
from tests.support.tables import execute, store

MINUTE = HOUR / 60
NO_FEEDS = {"PredictionsStopped": False, "ActualsStopped": False}


class Driver:
    def __init__(self, product, monkeypatch):
        self.product, self.source, self.now = product, product.settings["source"], END
        monkeypatch.setattr(instants, "now", lambda: instants.from_datetime(self.now))

    @contextmanager
    def service(self, at):
        """A new one each time, as after a restart."""
        self.now, settings = at, load_settings(self.product.config)
        with open_state(settings.state) as state:
            service = AlertService(state)
            yield service, settings, state
            self.metrics = Metrics.parse(
                generate_latest(Fixed(service.metrics(settings, "m"))).decode()
            )

    def cycle(self, at):
        with (
            self.service(at) as (service, settings, state),
            open_subject(settings, state, "m") as subject,
        ):
            service.judge(settings, *run_cycle(subject, state.cache("m"), instants.now()))
        return self.firing()

    def fail(self, at):
        with self.service(at) as (service, settings, _):
            service.judge(settings, Status("m", error="connection\nrefused"), None)
        return self.firing()

    def firing(self):
        return sorted(labels["alert"] for labels, _ in self.metrics.select("alert_firing"))

    def listed(self, *words):
        return json.loads(self.product.run("alerts", "--format", "json", *words).stdout)

    def unsettled(self):
        with open_state(load_settings(self.product.config).state) as state:
            return [episode for episode, _ in stored.AlertStore(state.database, "m").unsettled()]

    def lose(self, *ids):
        rows = [{"id": id, "asked_at": self.now - 5 * DAY, "predicted": 1.0} for id in ids]
        store(self.source, "predictions", rows)


@pytest.fixture
def drive(tmp_path, monkeypatch):
    return lambda rows, **settings: Driver(monitor(tmp_path, rows, **settings), monkeypatch)


@pytest.fixture
def shop(drive):
    rows = orders(days=9, a_day=20)
    rows.loc[[50, 130], "actual"] = np.nan
    return drive(rows, overdue={"after": "2d"}, outliers={"error_above": 30}, alerts=NO_FEEDS)


@pytest.mark.parametrize("state", ["sqlite", "postgresql"])
def test_a_backlog_is_only_listed_and_each_new_id_is_announced_once(shop, state, request):
    if state == "postgresql":
        shop.product.configure(state=request.getfixturevalue("postgresql_url"))
    assert shop.cycle(END) == []
    shop.lose(1001, 1002)
    assert shop.cycle(END + MINUTE) == ["ActualOverdue"]
    shop.lose(1003)
    assert shop.cycle(END + 2 * MINUTE) == shop.cycle(END + 3 * MINUTE) == ["ActualOverdue"] * 2
    assert sorted(shop.listed()[0]["ids"]) == ["1001", "1002", "1003"]
    assert shop.cycle(END + DAY + 1.5 * MINUTE) == ["ActualOverdue"]
    assert shop.cycle(END + DAY + 2 * MINUTE) == shop.cycle(END + DAY + 3 * MINUTE) == []
    assert len(shop.product.flags("overdue")) == 5


def test_after_ten_batches_ids_are_gathered_but_none_is_lost(shop):
    shop.cycle(END)
    for n in range(1, 13):
        shop.lose(1000 + n)
        assert len(shop.cycle(END + n * MINUTE)) == min(n, 10)
    assert len(shop.cycle(END + 70 * MINUTE)) == 11
    assert shop.listed()[0]["count"] == 12


def test_an_acknowledged_id_ends_its_alert_and_is_not_announced_as_an_outlier(shop):
    shop.cycle(END)
    shop.lose(1001)
    shop.cycle(END + MINUTE)
    assert "'1O01'" in shop.product.run("ack", "m", "1001", "1O01", status=2).stderr
    assert shop.cycle(END + 2 * MINUTE) == ["ActualOverdue"]
    shop.product.run("ack", "m", "1001", "--note", "traced")
    assert shop.cycle(END + 3 * MINUTE) == []
    store(
        shop.source, "actuals", [{"id": id, "arrived_at": END, "actual": 99} for id in (50, 1001)]
    )
    assert shop.cycle(END + 4 * MINUTE) == ["OutlierFound"]
    assert shop.listed("--firing")[0]["ids"] == ["50"]


def test_a_stricter_rule_lists_old_rows_without_announcing_them(shop):
    shop.cycle(END + HOUR)
    shop.product.settings["models"]["m"]["outliers"] = {"error_above": 1}
    shop.product.configure()
    assert shop.cycle(END + 2 * HOUR) == [] and len(shop.product.flags("outlier")) > 20


def test_while_cycles_fail_nothing_resolves(shop):
    shop.cycle(END)
    shop.lose(1001)
    shop.cycle(END + MINUTE)
    later, both = END + 2 * DAY, ["ActualOverdue", "MonitorFailing"]
    assert shop.fail(later) == shop.fail(later + MINUTE) == ["ActualOverdue"]
    assert shop.fail(later + 2 * MINUTE) == both
    assert shop.listed()[0]["summary"] == "Cycles are failing: connection refused"
    assert shop.cycle(later + 3 * MINUTE) == ["MonitorFailing"]
    assert shop.cycle(later + 5 * MINUTE) == []


def test_data_that_cannot_support_the_figures_is_a_failing_monitor(drive):
    shop = drive(orders(days=3))
    execute(shop.source, "UPDATE actuals SET id = -id WHERE id % 2")
    shop.cycle(END)
    assert shop.cycle(END + 2 * MINUTE) == ["MonitorFailing"]
    assert "find no prediction" in shop.listed()[0]["summary"]


def test_a_state_that_fails_keeps_the_alerts_and_says_so(shop):
    shop.cycle(END)
    shop.lose(1001)
    shop.cycle(END + MINUTE)
    with shop.service(END + MINUTE) as (service, settings, _):
        service.metrics(settings, "m")
        execute(str(settings.state), "DROP TABLE monitor_alert_memories")
        with pytest.raises(StateError):
            service.judge(settings, Status("m", error="the state failed"), None)
        shop.now += 2 * MINUTE
    assert shop.firing() == ["ActualOverdue", "MonitorFailing"]


def test_a_year_forward_and_back_loses_nothing_and_announces_nothing_again(drive):
    shop = drive(orders(days=9), overdue={"after": "2d"})
    shop.cycle(END)
    shop.lose(9001, 9002)
    shop.cycle(END + MINUTE)
    shop.product.run("ack", "m", "9001")
    assert shop.cycle(END + 365 * DAY) == ["ActualsStopped", "PredictionsStopped"]
    assert shop.cycle(END + 2 * MINUTE) == shop.cycle(END + 3 * MINUTE) == []
    assert len(shop.listed()) == 3
    shop.product.run("ack", "m", "9001", "--undo")


def test_history_is_bounded_by_count(shop, monkeypatch):
    monkeypatch.setattr(stored, "KEPT_EPISODES", 2)
    shop.cycle(END)
    for n in range(1, 5):
        shop.lose(1000 + n)
        shop.cycle(END + 2 * n * MINUTE)
        execute(shop.source, "DELETE FROM predictions WHERE id > 1000")
        shop.cycle(END + (2 * n + 1) * MINUTE)
    assert [episode["ids"] for episode in shop.listed()] == [["1004"], ["1003"]]


def test_an_accepted_level_is_quiet_until_it_gets_worse(drive):
    rows = orders()
    scale_errors(rows, rows.age < 16, 1.5)
    scale_errors(rows, rows.age < 7, 1.5)
    shop = drive(rows)
    assert shop.cycle(END - 9 * DAY) == ["ModelErrorHigh"]
    assert "an MAE of 1." in shop.product.run("ack", "m", "--alert", "ModelErrorHigh").stdout
    assert shop.cycle(END - 9 * DAY + MINUTE) == shop.cycle(END - 7 * DAY) == []
    assert shop.cycle(END) == ["ModelErrorHigh"]


def test_an_accepted_bias_can_be_withdrawn(drive):
    rows = orders(days=9)
    rows["actual"] += 2 + 3 * (rows.carrier == "C")
    shop = drive(rows, segments={"by": ["carrier"]})
    assert shop.cycle(END) == ["ModelBiased", "SegmentBiased"]
    shop.product.run("ack", "m", "--alert", "SegmentBiased", "--value", "A", status=2)
    shop.product.run("ack", "m", "--alert", "SegmentBiased", "--value", "C")
    shop.product.run("ack", "m", "--alert", "ModelBiased", "--note", "padded on purpose")
    assert shop.cycle(END + MINUTE) == []
    assert "padded on purpose" in shop.product.run("alerts").stderr
    shop.product.run("ack", "m", "--alert", "ModelBiased", "--undo")
    assert shop.cycle(END + 2 * MINUTE) == ["ModelBiased"]


def test_a_feed_that_is_loaded_daily_is_learnt(drive):
    rows = orders(days=30)
    shop = drive(rows.assign(actual=rows.actual.where(rows.age > 4)))
    fired = []
    for day in (4, 3, 2):
        shop.cycle(END - day * DAY)
        fired.append(shop.cycle(END - day * DAY + 23 * HOUR))
        loaded = rows[rows.age.between(day - 1, day)]
        store(shop.source, "actuals", loaded[["id", "arrived_at", "actual"]])
    assert fired == [["ActualsStopped"], ["ActualsStopped"], []]


def test_an_empty_log_is_unjudged_rather_than_healthy(drive):
    shop = drive(orders(days=1)[:0], segments={"by": ["carrier"]}, overdue={"after": "2d"})
    assert "never judged" in shop.product.run("alerts").stderr
    assert shop.cycle(END) == []
    assert shop.metrics.value("alert_unjudged", alert="ModelErrorHigh") == 1
    assert "there has been no actual yet" in shop.product.run("alerts").stderr


def test_a_backtest_leaves_the_state_alone_and_refuses_a_bad_period(shop, tmp_path):
    shop.product.run("backtest", "--from", END - 2 * DAY)
    assert not (tmp_path / "monitor.db").exists()
    for words in (["--to", "2020-01-01"], ["--step", "1s"], ["--step", "soon"], ["absent"]):
        shop.product.run("backtest", "--from", END - 2 * DAY, *words, status=2)


def test_a_removed_model_has_its_alerts_ended_once_no_replica_computes_it(drive, postgresql_url):
    def deliver_without_it():
        with shop.service(END + MINUTE) as (service, settings, state):
            service.deliver(settings.model_copy(update={"models": {}}), [])
            state.leases.release()
        return shop.firing()

    shop = drive(orders(days=9).assign(predicted=12.0))
    shop.product.configure(state=postgresql_url)
    assert shop.cycle(END + MINUTE) == ["ModelBiased"]
    with open_state(parse_url(postgresql_url)) as replica:
        replica.leases.take(["m"], 45)
        assert deliver_without_it() == ["ModelBiased"]
        replica.leases.release()
    assert deliver_without_it() == [] and shop.listed()[0]["ended_at"]
    assert shop.cycle(END + 2 * MINUTE) == ["ModelBiased"]


def test_flags_that_return_with_a_reloaded_table_are_not_news(shop):
    shop.cycle(END)
    execute(
        shop.source, "CREATE TABLE aside AS SELECT * FROM predictions", "DELETE FROM predictions"
    )
    shop.cycle(END + MINUTE)
    execute(shop.source, "INSERT INTO predictions SELECT * FROM aside")
    assert shop.cycle(END + 2 * MINUTE) == [] and len(shop.product.flags("overdue")) == 2


def test_a_segment_whose_rows_are_deleted_loses_its_alert_in_the_next_cycle(drive):
    rows = orders(days=9)
    rows["actual"] += rows.carrier == "C"
    shop = drive(rows, segments={"by": ["carrier"]}, alerts=NO_FEEDS)
    assert shop.cycle(END + MINUTE) == ["SegmentBiased"]
    gone = "WHERE id IN (SELECT id FROM predictions WHERE carrier = 'C')"
    execute(shop.source, f"DELETE FROM actuals {gone}", f"DELETE FROM predictions {gone}")
    assert shop.cycle(END + 2 * MINUTE) == []


def test_a_new_baseline_does_not_swallow_an_id_that_lands_late(shop):
    shop.cycle(END)
    shop.lose(1001)
    shop.product.baseline(orders(days=1), "--holdout")
    assert shop.cycle(END + MINUTE) == ["ActualOverdue"]


def test_ids_that_were_being_gathered_survive_a_changed_rule(shop):
    shop.cycle(END)
    for n in range(1, 12):
        shop.lose(1000 + n)
        shop.cycle(END + n * MINUTE)
    shop.product.settings["models"]["m"]["outliers"] = {"error_above": 20}
    shop.product.configure()
    assert len(shop.cycle(END + 12 * MINUTE)) == 10
    assert len(shop.cycle(END + 70 * MINUTE)) == 11
    assert shop.listed()[0]["ids"][0] == "1011"


def test_ends_are_not_kept_for_an_alertmanager_that_is_no_longer_configured(shop):
    shop.product.configure(alertmanager=[f"http://127.0.0.1:{free_port()}"])
    shop.cycle(END)
    shop.lose(1001)
    shop.cycle(END + MINUTE)
    shop.cycle(END + 2 * DAY)
    assert shop.unsettled()
    shop.product.configure(alertmanager=[])
    shop.cycle(END + 4 * DAY)
    assert all(episode.ended_at is None for episode in shop.unsettled())
