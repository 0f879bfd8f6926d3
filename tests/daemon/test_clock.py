"""The wall clock may jump."""

import os
from pathlib import Path

import pytest

from monitor import instants
from monitor.config.load import load_settings
from monitor.daemon.timing import as_of
from monitor.state.alerts import AlertStore
from monitor.state.store import open_state
from tests.daemon.watching import catches_up, more_cycles
from tests.support.processes import eventually, program


@pytest.mark.parametrize(("ahead", "is_kept"), [(-60, False), (60, True), (3600, False)])
def test_only_a_small_step_back_is_absorbed(ahead, is_kept):
    reached = instants.now() + ahead * instants.SECOND
    before, at = instants.now(), as_of(reached)
    assert at == reached if is_kept else before <= at <= instants.now()


@pytest.mark.slow
def test_cycles_go_on_and_nothing_is_purged(monitor, log, tmp_path):
    def set_clock(offset):
        (tmp_path / "next").write_text(f"{offset:+d}\n")
        (tmp_path / "next").replace(tmp_path / "clock")

    def last_success():
        return daemon.metrics().value("last_success_timestamp_seconds")

    program("faketime")
    set_clock(0)
    faked = os.environ | {
        "LD_PRELOAD": str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))),
        "FAKETIME_TIMESTAMP_FILE": str(tmp_path / "clock"),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }
    product = monitor(log)
    product.baseline(log.training)
    with product.daemon(env=faked) as daemon:
        before = catches_up(daemon, log)
        eventually(lambda: daemon.metrics().select("alert_firing"))
        history = episodes(product)
        for offset in (-3600, 365 * 86400, 0):
            set_clock(offset)
            eventually(lambda o=offset: abs(last_success() - instants.now() / 1e6 - o) < 600)
            more_cycles(daemon, 2)
        assert catches_up(daemon, log).select("flags") == before.select("flags")
    assert episodes(product) >= history != set()


def episodes(product):
    with open_state(load_settings(product.config).state) as state:
        return {(e.alert, e.started_at) for e in AlertStore(state.database, "m").recent()}
