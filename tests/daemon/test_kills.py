"""`kill -9` at any moment loses and doubles nothing."""

import random
import time

import pytest

from tests.daemon.live_log import LiveLog, repeatedly
from tests.daemon.watching import catches_up
from tests.support.processes import eventually

FIGURES = ("overall_", "mae", "scored_", "segment_", "flags", "ids", "skipped_rows", "overdue")


def figures(metrics):
    return {key: value for key, value in metrics.items() if key[0].startswith(FIGURES)}


def kill_at_work(product, chance):
    """A cycle starts as soon as the daemon leads, so the short waits end inside one."""
    with product.daemon() as daemon:
        eventually(lambda: daemon.metrics().value("leader"))
        time.sleep(chance.uniform(0, chance.choice([0.3, 2])))
        daemon.process.kill()


@pytest.mark.parametrize(
    ("kills", "on_server"),
    [
        (3, False),
        pytest.param(100, False, marks=pytest.mark.slow),
        pytest.param(25, True, marks=pytest.mark.slow),
    ],
)
def test_after_kills_under_live_writes_all_equals_a_fresh_computation(
    request, monitor, sqlite_url, kills, on_server
):
    log = LiveLog(request.getfixturevalue("postgresql_url") if on_server else sqlite_url, 3000)
    state = {"state": log.url} if on_server else {}
    product, fresh = monitor(log, **state), monitor(log, "fresh")
    for each in (product, fresh):
        each.baseline(log.training)
    chance = random.Random(kills)
    with repeatedly(log.change, 0.1):
        for _ in range(kills):
            kill_at_work(product, chance)
    expected = pytest.approx(figures(fresh.metrics()), rel=1e-9, abs=1e-12)
    with product.daemon() as daemon:
        catches_up(daemon, log)
        eventually(lambda: figures(daemon.metrics()) == expected)
    for kind in ("outlier", "overdue", "out_of_range"):
        assert product.flags(kind) == fresh.flags(kind) != []
