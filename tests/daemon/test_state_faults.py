"""Faults of the state show, and heal without a restart."""

import resource

import pytest

from monitor.config.values import parse_url
from monitor.errors import StateError
from monitor.state.connection import StateDatabase
from tests.daemon.watching import catches_up, fails, firing, logs, mae, more_cycles, status_of
from tests.support.processes import eventually
from tests.support.tables import execute


def test_a_state_that_is_down_at_the_start_and_again_later(monitor, log, postgresql_url, proxy_to):
    proxy = proxy_to(postgresql_url)
    proxy.refuse()
    with monitor(log, state=proxy.url).daemon() as daemon:
        assert fails(daemon).value("task_up", task="state") == 0
        assert (status_of(daemon, "/healthz"), status_of(daemon, "/readyz")) == (200, 503)
        proxy.heal()
        catches_up(daemon, log)
        alerts = eventually(lambda: firing(daemon.metrics()) - {"MonitorFailing"})

        proxy.refuse()
        assert mae(fails(daemon)) == pytest.approx(log.mae())
        eventually(lambda: firing(daemon.metrics()) >= alerts | {"MonitorFailing"})
        assert status_of(daemon, "/readyz") == 200
        proxy.heal()
        log.add_order()
        catches_up(daemon, log)


def test_alerts_that_cannot_be_stored_put_the_model_down(monitor, log):
    product = monitor(log)
    state = f"sqlite:///{product.folder / 'monitor.db'}"
    with product.daemon() as daemon:
        catches_up(daemon, log)
        refusal = "BEGIN SELECT RAISE(ABORT, 'no room'); END"
        execute(state, f"CREATE TRIGGER full BEFORE INSERT ON monitor_alert_memories {refusal}")
        fails(daemon, task="alerts")
        eventually(lambda: "MonitorFailing" in firing(daemon.metrics()))
        assert daemon.log.read_text().count("no room") == 1
        execute(state, "DROP TRIGGER full")
        catches_up(daemon, log)


@pytest.mark.slow
def test_a_known_failure_is_not_replaced_by_a_hang(monitor, log, postgresql_url, proxy_to):
    proxy = proxy_to(postgresql_url)
    with monitor(log, state=proxy.url, query_timeout="5s").daemon() as daemon:
        catches_up(daemon, log)
        proxy.hang_at("INTO monitor_models")  # as the failure is being stored
        execute(log.url, "DROP TABLE actuals")
        logs(daemon, "actuals")
        eventually(lambda: "MonitorFailing" in firing(daemon.metrics()))
        [(labels, _)] = daemon.metrics().select("alert_info", alert="MonitorFailing")
        assert "actuals" in labels["summary"]
        proxy.heal()


@pytest.mark.parametrize("moment", ["version()", "SELECT 42", "COMMIT"])
def test_no_exchange_with_the_state_hangs_for_ever(postgresql_url, proxy_to, moment):
    def ask():
        with database.writing() as connection:
            return connection.exec_driver_sql("SELECT 42").scalar()

    proxy = proxy_to(postgresql_url)
    database = StateDatabase(parse_url(proxy.url), timeout=0.5)
    proxy.hang_at(moment)
    with pytest.raises(StateError, match="no answer"):
        ask()
    proxy.heal()
    assert eventually(ask, tolerating=[StateError]) == 42
    database.engine.dispose()


@pytest.mark.slow
def test_a_state_that_hangs_shows_on_every_replica(monitor, log, postgresql_url, proxy_to):
    proxy = proxy_to(postgresql_url)
    settings = {"interval": "2s", "query_timeout": "3s"}
    with monitor(log, state=proxy.url, **settings).daemon() as leader:
        catches_up(leader, log)
        with monitor(log, "second", state=postgresql_url, **settings).daemon() as follower:
            catches_up(follower, log)
            proxy.hang_at("FROM monitor_pages")
            fails(leader)
            logs(leader, "no progress")
            eventually(lambda: follower.metrics().value("up") == 0)
            eventually(lambda: "MonitorFailing" in firing(follower.metrics()))
            assert status_of(leader, "/healthz") == 200
            proxy.heal()
            log.add_order()
            catches_up(leader, log)
            catches_up(follower, log)


@pytest.mark.slow
def test_a_disk_that_takes_no_more_writes(monitor, log):
    """A limit on the size of files fails writes as a full disk does, and needs no privilege."""
    with monitor(log).daemon() as daemon:
        catches_up(daemon, log)
        figure, pid = log.mae(), daemon.process.pid
        limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, limits[1]))
        fails(daemon)
        log.add_order()
        more_cycles(daemon, 1)
        assert mae(fails(daemon)) == pytest.approx(figure)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
        catches_up(daemon, log)
