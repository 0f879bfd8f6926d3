"""`kill -9` at any moment loses and doubles nothing."""

import multiprocessing
import os
import random
import re
import signal
import time

import pytest

from monitor.daemon.main import serve
from tests.daemon.live_log import LiveLog, repeatedly
from tests.daemon.watching import catches_up, run_to_its_end
from tests.support.processes import eventually
from tests.support.product import Daemon

FIGURES = ("overall_", "mae", "scored_", "segment_", "flags", "ids", "skipped_rows", "overdue")
# Python imports this as the daemon starts: a small log takes many batches, and it dies after two.
DYING = """
import os
import signal

from monitor.cycle import rebuild
from monitor.source.dialects.base import Dialect
from monitor.state.cache import Cache

rebuild.CHECKPOINT_SECONDS, Dialect.batch_values = 0, 5000


def save(cache, head, *rest, original=Cache.save):
    if head.batches_read > 2:
        os.kill(os.getpid(), signal.SIGKILL)
    original(cache, head, *rest)


Cache.save = save
"""


def figures(metrics):
    return {key: value for key, value in metrics.items() if key[0].startswith(FIGURES)}


def start_and_kill(product, chance):
    """In its first cycle, which starts as soon as it leads, or at any moment after that one.

    It is forked from a process that has done the imports, which take longer than the rest.
    """
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload(["monitor.daemon.main", "monitor.state.postgresql"])
    process = forks.Process(target=serve, args=[product.config])
    daemon = Daemon(process, f"http://{product.settings['listen']}", log=None)
    sign, seconds = chance.choice([("leader", 0.3), ("cycles_total", 1.2)])
    process.start()
    try:
        eventually(lambda: re.search(rf'_{sign}{{model="m"}} [1-9]', daemon.get("/metrics")))
        time.sleep(chance.uniform(0, seconds))
    finally:
        process.kill()
        process.join()
    assert process.exitcode == -signal.SIGKILL


@pytest.mark.parametrize(
    ("kills", "on_server"),
    [
        (3, False),
        pytest.param(100, False, marks=pytest.mark.slow),
        pytest.param(20, True, marks=pytest.mark.slow),
    ],
)
def test_after_kills_under_live_writes_all_equals_a_fresh_computation(
    request, monitor, sqlite_url, kills, on_server
):
    log = LiveLog(request.getfixturevalue("postgresql_url") if on_server else sqlite_url, 3000)
    product, chance = monitor(log, **{"state": log.url} if on_server else {}), random.Random(kills)
    product.baseline(log.training)
    with repeatedly(log.change, 0.2):
        for _ in range(kills):
            start_and_kill(product, chance)

    fresh = monitor(log, "fresh")
    fresh.baseline(log.training)
    expected = pytest.approx(figures(fresh.metrics()), rel=1e-9, abs=1e-12)
    with product.daemon() as daemon:
        catches_up(daemon, log)
        eventually(lambda: figures(daemon.metrics()) == expected)
    for kind in ("outlier", "overdue", "out_of_range"):
        assert product.flags(kind) == fresh.flags(kind) != []
    assert kills < 20 or "reading the history" not in daemon.log.read_text()  # that would hide all


@pytest.mark.slow
def test_a_first_read_that_was_killed_carries_on(monitor, sqlite_url, tmp_path):
    log = LiveLog(sqlite_url, 20_000)
    product = monitor(log)
    (tmp_path / "sitecustomize.py").write_text(DYING)
    dying = os.environ | {"PYTHONPATH": str(tmp_path)}
    assert run_to_its_end(product, env=dying).returncode == -signal.SIGKILL
    for _ in range(10):
        log.change()
    with product.daemon() as daemon:
        metrics = catches_up(daemon, log)
    assert "reading the history: 100%" in daemon.log.read_text()
    assert "reading the history: 0%" not in daemon.log.read_text()
    assert figures(metrics) == pytest.approx(figures(monitor(log, "fresh").metrics()), rel=1e-9)
