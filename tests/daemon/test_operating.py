"""Starting, reloading and stopping, and what the daemon tells its operator."""

import gzip
import json
import os
import signal
import socket
import urllib.request
from datetime import timedelta

import pytest

from monitor import instants
from monitor.config.load import load_settings
from monitor.state.store import open_state
from tests.daemon.live_log import LiveLog, now
from tests.daemon.watching import catches_up, fails, logs, mae, more_cycles, run_to_its_end
from tests.support.processes import eventually
from tests.support.product import Metrics


def test_a_taken_port_is_one_clear_error(monitor, log):
    with socket.create_server(("127.0.0.1", 0)) as other:
        address = f"127.0.0.1:{other.getsockname()[1]}"
        result = run_to_its_end(monitor(log, listen=address))
    assert result.returncode == 1
    assert result.stderr.splitlines() == [
        f"Error: cannot listen on {address}: Address already in use; change `listen`"
    ]


@pytest.mark.slow
def test_a_state_file_that_cannot_be_made_ends_the_start(monitor, log):
    result = run_to_its_end(monitor(log, state="sqlite:///absent/s.db"), "--log-format", "json")
    assert result.returncode == 1
    last = json.loads(result.stderr.splitlines()[-1])
    assert last["level"] == "critical"
    assert "absent/s.db" in last["message"]


def test_a_reload_applies_a_good_configuration_and_survives_a_bad_one(monitor, log):
    def reloaded(**settings):
        product.configure(**settings)
        daemon.process.send_signal(signal.SIGHUP)

    other, product = LiveLog(log.url, prefix="other_", seed=1), monitor(log, interval="1h")
    with product.daemon() as daemon:
        catches_up(daemon, log)
        log.add_order()
        reloaded()
        catches_up(daemon, log)

        reloaded(models={"other": other.model}, interval="1s")
        assert not catches_up(daemon, other, "other").select("up", model="m")
        eventually(lambda: 'model="m"' not in daemon.get("/metrics"))

        reloaded(interval="soon")
        eventually(lambda: daemon.metrics().value("task_up", task="reload") == 0)
        logs(daemon, "'soon' does not work")
        other.add_order()
        catches_up(daemon, other, "other")

        reloaded(interval="1s", source="postgresql://127.0.0.1/log?port=many")
        logs(daemon, "the URL of postgresql://127.0.0.1/log does not work")
        reloaded(source=log.url, state="sqlite:///elsewhere.db")
        logs(daemon, "takes a restart")
        reloaded(state="sqlite:///monitor.db", query_timeout="30s")
        eventually(lambda: daemon.metrics().value("task_up", task="reload") == 1)
        other.add_order()
        assert catches_up(daemon, other, "other").value("errors_total", task="cycle") == 0


def test_systemd_hears_of_each_step_and_of_life_during_an_outage(monitor, log, tmp_path):
    def hear(word):
        eventually(lambda: word in systemd.recv(1000).decode())

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        name = f"model-monitor-test-{os.getpid()}"
        systemd.bind("\0" + name)
        systemd.settimeout(60)
        unit = os.environ | {"NOTIFY_SOCKET": "@" + name, "WATCHDOG_USEC": "30000000"}
        with monitor(log, source="sqlite:///absent.db").daemon(env=unit) as daemon:
            hear("READY=1")
            fails(daemon)
            for _ in range(2):
                hear("WATCHDOG=1")
            daemon.process.send_signal(signal.SIGHUP)
            hear("RELOADING=1")
            hear("READY=1")
            daemon.process.terminate()
            hear("STOPPING=1")
            assert daemon.process.wait(60) == 0


def test_json_logs_and_metrics_of_its_own_work(monitor, log):
    with monitor(log).daemon("--log-format", "json") as daemon:
        more_cycles(daemon, 1)
        scrape = urllib.request.Request(daemon.url + "/metrics", None, {"Accept-Encoding": "gzip"})
        with urllib.request.urlopen(scrape) as response:
            metrics = Metrics.parse(gzip.decompress(response.read()).decode())
    assert metrics.value("source_rows_total") >= 300
    for name in ("source_queries_total", "source_query_seconds_total", "process_open_fds"):
        assert metrics.value(name) > 0
    assert metrics.value("build_info") == metrics.value("interval_seconds") == 1
    entries = [json.loads(line) for line in daemon.log.read_text().splitlines()]
    assert {"level": "info", "model": "m", "message": "reading the history: 100%"} in [
        {key: entry.get(key) for key in ("level", "model", "message")} for entry in entries
    ]


@pytest.mark.slow
@pytest.mark.parametrize("database", ["source", "state"])
def test_a_stop_does_not_wait_for_a_database_that_hangs(monitor, server_log, proxy_to, database):
    proxy = proxy_to(server_log.url)
    server_log.model["analysis"] = {"enabled": False}  # or a login may hang, which cannot be cut
    with monitor(server_log, query_timeout="10m", **{database: proxy.url}).daemon() as daemon:
        catches_up(daemon, server_log)
        proxy.hang_at("")
        eventually(lambda: proxy.faults)
        daemon.process.terminate()
        assert daemon.process.wait(20) == 0
    assert ("still running" in daemon.log.read_text()) == (database == "state")


def test_only_the_caches_of_models_long_gone_are_pruned(monitor, log):
    product = monitor(log, models=dict.fromkeys(["m", "recent", "idle"], log.model))
    product.baseline(log.training)
    long_ago = (now() - timedelta(days=31)).isoformat()
    product.run("once", "m", "idle", "--at", long_ago)
    product.run("once", "recent")
    with open_state(load_settings(product.config).state) as state:
        assert state.statuses.prune(["idle"], instants.now() - 30 * instants.DAY) == ["m"]
        kept = [name for name in ("m", "recent", "idle") if state.statuses.of(name).snapshot]
        assert kept == ["recent", "idle"]
        assert state.baselines.of("m")


@pytest.mark.slow
def test_an_old_stored_status_is_served_but_not_as_up(monitor, log):
    """The test holds the lease, as a leader would that has stopped computing."""
    product = monitor(log, query_timeout="2s")
    product.metrics()
    with open_state(load_settings(product.config).state) as state:
        assert state.leases.take(["m"], 45)
        with product.daemon() as daemon:
            eventually(lambda: daemon.metrics().value("up") == 0)
            assert mae(daemon.metrics()) == pytest.approx(log.mae())
            assert state.statuses.of("m").up
            state.leases.release()
            catches_up(daemon, log)
