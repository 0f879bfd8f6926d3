"""A daemon that cannot afford to verify everything in every cycle."""

import time
from datetime import timedelta

from monitor.config.load import load_settings
from monitor.cycle.oneoff import open_subject
from monitor.cycle.run import run_cycle
from monitor.cycle.tracker import Effort
from monitor.instants import MINUTE, from_datetime
from monitor.source.reader import Reader
from monitor.state.store import open_state
from tests.support.product import Product
from tests.support.tables import NOW, execute, model, store


def test_old_days_take_turns_and_the_delay_is_shown(tmp_path, sqlite_url):
    times = [NOW - timedelta(days=age) for age in range(10)]
    store(sqlite_url, "predictions", {"id": range(10), "asked_at": times, "predicted": 1.0})
    store(sqlite_url, "actuals", {"id": range(10), "arrived_at": times, "actual": 1.0})
    settings = load_settings(
        Product(tmp_path, sqlite_url, model(windows=["10d"], history="10d")).config
    )
    start = from_datetime(NOW)
    with open_state(settings.state) as state, open_subject(settings, state, "m") as subject:

        def cycle(minute):
            at = start + minute * MINUTE
            return run_cycle(subject, state.cache("m"), at, Effort(budget=0))[0].snapshot

        cycle(0), cycle(1)
        execute(sqlite_url, "UPDATE actuals SET actual = 11 WHERE id IN (1, 4)")
        snapshots = [cycle(minute) for minute in range(2, 12)]
    errors = [snapshot.windows[0].figures().mae for snapshot in snapshots]
    assert errors[0] == 1, "the recent correction shows at once, and the old one waits its turn"
    assert errors[-1] == 2
    assert snapshots[0].verified_at <= start + MINUTE < snapshots[-1].verified_at < snapshots[-1].at


def test_a_table_that_is_slow_to_scan_is_scanned_hourly(tmp_path, sqlite_url, monkeypatch):
    scans, extent = [], Reader.extent

    def slow_extent(*arguments):
        scans.append(time.sleep(0.2))
        return extent(*arguments)

    monkeypatch.setattr(Reader, "extent", slow_extent)
    store(sqlite_url, "predictions", [{"id": 1, "asked_at": NOW, "predicted": 1.0}])
    store(sqlite_url, "actuals", [{"id": 1, "arrived_at": NOW, "actual": 1.0}])
    settings, counts = load_settings(Product(tmp_path, sqlite_url, model()).config), []
    with open_state(settings.state) as state, open_subject(settings, state, "m") as subject:
        for minute, budget in [(0, 1), (1, 1), (62, 1), (63, 1000)]:
            at = from_datetime(NOW) + minute * MINUTE
            run_cycle(subject, state.cache("m"), at, Effort(budget))
            counts.append(len(scans) // 2)
    assert counts == [1, 1, 2, 3]
