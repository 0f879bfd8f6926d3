"""Of several daemons on one PostgreSQL state, one computes a model and all serve it."""

import signal
import time
from contextlib import ExitStack

import psycopg
import pytest

from monitor import instants
from monitor.config.load import load_settings
from monitor.config.values import parse_url
from monitor.cycle.oneoff import one_cycle, open_subject
from monitor.cycle.run import run_cycle
from monitor.errors import StateError
from monitor.state.store import open_state
from tests.daemon.network import pgbouncer
from tests.daemon.watching import catches_up, fails, firing, logs, mae, more_cycles
from tests.support.processes import eventually
from tests.support.tables import execute


@pytest.fixture
def pair(monitor, log):
    """Starts a leader and then a follower, and waits until both serve the figures."""
    with ExitStack() as stack:

        def start(state, interval="2s"):
            daemons = []
            for name in ("first", "second"):
                product = monitor(log, name, state=state, interval=interval)
                daemons.append(stack.enter_context(product.daemon()))
                catches_up(daemons[-1], log)
            return sorted(daemons, key=leads, reverse=True)

        yield start


@pytest.fixture(params=["direct", pytest.param("pgbouncer", marks=pytest.mark.slow)])
def state_url(request, postgresql_url):
    if request.param == "direct":
        yield postgresql_url
    else:
        with pgbouncer(postgresql_url) as pooled:
            yield pooled


def leads(daemon):
    return daemon.metrics().value("leader") == 1


def lease(url):
    """Its holder, and when it was last taken or renewed plus its length, in seconds."""
    with psycopg.connect(url) as connection:
        query = "SELECT holder, expires_at::float8 / 1e6 FROM monitor_leases"
        return connection.execute(query).fetchone()


def test_a_follower_shows_what_the_leader_does_and_takes_over(state_url, pair, log):
    leader, follower = pair(state_url)
    assert not leads(follower)
    assert follower.metrics().value("source_queries_total") == 0

    execute(log.url, "ALTER TABLE actuals RENAME TO away")
    fails(leader)
    eventually(lambda: follower.metrics().value("up") == 0)
    execute(log.url, "ALTER TABLE away RENAME TO actuals")

    leader.process.kill()
    log.add_order()
    catches_up(follower, log)
    eventually(lambda: leads(follower))


@pytest.mark.slow
def test_the_takeover_comes_within_two_intervals(state_url, pair):
    leader, follower = pair(state_url, interval="10s")
    dead, _ = lease(state_url)
    leader.process.kill()
    killed_at = time.time()
    eventually(lambda: lease(state_url)[0] != dead)
    assert time.time() - killed_at < 20
    eventually(lambda: follower.metrics().value("cycles_total"))


@pytest.mark.slow
def test_a_leader_that_stops_hands_over_at_once(postgresql_url, pair):
    leader, follower = pair(postgresql_url, interval="1h")
    _, expiry = lease(postgresql_url)
    leader.process.terminate()
    eventually(lambda: follower.metrics().value("cycles_total"))
    assert time.time() < expiry


@pytest.mark.slow
def test_a_leader_that_froze_wakes_as_a_follower(postgresql_url, pair, log):
    frozen, other = pair(postgresql_url)
    frozen.process.send_signal(signal.SIGSTOP)
    try:
        log.add_order()
        catches_up(other, log)
    finally:
        frozen.process.send_signal(signal.SIGCONT)
    logs(frozen, "another process has taken over m")
    catches_up(frozen, log)
    more_cycles(other, 2)
    assert mae(other.metrics()) == pytest.approx(log.mae())
    assert (leads(frozen), leads(other)) == (False, True)
    eventually(lambda: firing(frozen.metrics()) == firing(other.metrics()))


def test_a_cycle_that_was_overtaken_cannot_save(monitor, log, postgresql_url):
    product = monitor(log, state=postgresql_url)
    settings = load_settings(product.config)

    def overtake(done, total):
        if done == total:
            log.add_order()
            product.metrics()

    with open_state(settings.state) as state, open_subject(settings, state, "m") as subject:
        with pytest.raises(StateError, match="another process"):
            run_cycle(subject, state.cache("m"), instants.now(), progress=overtake)
        stored = state.statuses.of("m").snapshot.windows[1].figures()
    assert stored.mae == pytest.approx(log.mae())


def test_a_replica_that_lost_its_lease_can_write_nothing(postgresql_url):
    url = parse_url(postgresql_url)
    with open_state(url) as old, open_state(url) as new:
        old.leases.take(["m"], 1)
        with old.leases.fence("m"):
            old.statuses.record_failure("m", "in time")
            eventually(lambda: new.leases.take(["m"], 45))
            with pytest.raises(StateError, match="taken over"):
                old.statuses.record_failure("m", "too late")
        assert new.statuses.of("m").error == "in time"


def test_a_command_keeps_its_lease_through_a_long_read(monitor, log, postgresql_url):
    settings = load_settings(monitor(log, state=postgresql_url).config)
    expiries = []

    def dawdle(done, total):
        expiries.append(lease(postgresql_url)[1])
        eventually(lambda: lease(postgresql_url)[1] > expiries[-1])

    with open_state(settings.state) as state, one_cycle(settings, state, "m", None, dawdle):
        assert expiries
    assert lease(postgresql_url) is None


def test_each_lease_has_one_holder_until_it_expires(postgresql_url):
    url = parse_url(postgresql_url)
    with open_state(url) as first, open_state(url) as second:
        assert first.leases.take(["a"], 45) == {"a"}
        assert second.leases.take(["a", "b"], 45) == {"b"}
        assert first.leases.take(["a", "b"], 1) == {"a"}
        eventually(lambda: second.leases.take(["a", "b"], 45) == {"a", "b"})
        second.leases.release()
        assert first.leases.take(["a", "b"], 45) == {"a", "b"}


@pytest.mark.slow
@pytest.mark.parametrize("on_server", [False, True])
def test_commands_beside_a_daemon(monitor, log, postgresql_url, on_server):
    product = monitor(log, **{"state": postgresql_url} if on_server else {})
    with product.daemon() as daemon:
        catches_up(daemon, log)
        product.baseline(log.training)
        log.add_order()
        assert mae(product.metrics()) == pytest.approx(log.mae())
        product.run("ack", "m", product.flags("outlier")[0]["id"])
        eventually(lambda: daemon.metrics().value("flags", kind="out_of_range"))
        assert catches_up(daemon, log).value("errors_total", task="cycle") == 0
