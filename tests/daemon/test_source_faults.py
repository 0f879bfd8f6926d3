"""The source is only read, within bounds; its faults show, and heal without a restart."""

import time
from contextlib import closing

import psycopg
import pytest
from sqlalchemy import make_url

from monitor.config.values import parse_url
from monitor.errors import SourceError
from monitor.source.database import Database
from tests.daemon.live_log import LiveLog
from tests.daemon.watching import catches_up, fails, firing, logs, mae, more_cycles, status_of
from tests.support.postgresql import postgresql_server
from tests.support.processes import eventually
from tests.support.tables import execute


def our_connections(postgresql, url):
    ours = f"datname = '{make_url(url).database}' AND application_name = 'model-monitor'"
    return postgresql.execute(f"SELECT count(*) FROM pg_stat_activity WHERE {ours}")[0][0]


@pytest.mark.slow
def test_a_database_that_starts_late_and_then_stops(monitor):
    with postgresql_server() as server:
        log = LiveLog(server.new_database())
        server.stop()
        with monitor(log).daemon() as daemon:
            assert mae(fails(daemon)) is None
            server.start()
            catches_up(daemon, log)
            alerts = eventually(lambda: firing(daemon.metrics()) - {"MonitorFailing"})
            figure = log.mae()

            server.stop()
            last_success = fails(daemon).value("last_success_timestamp_seconds")
            more_cycles(daemon, 3)
            metrics = daemon.metrics()
            assert metrics.value("last_success_timestamp_seconds") == last_success
            assert mae(metrics) == pytest.approx(figure)
            assert firing(metrics) >= alerts
            assert status_of(daemon, "/healthz") == status_of(daemon, "/readyz") == 200

            server.start()
            log.add_order()
            catches_up(daemon, log)


def test_connections_that_are_refused_or_cut(monitor, server_log, proxy_to):
    proxy = proxy_to(server_log.url)
    proxy.refuse()
    with monitor(server_log, source=proxy.url).daemon() as daemon:
        assert mae(fails(daemon)) is None
        proxy.heal()
        catches_up(daemon, server_log)
        figure = server_log.mae()

        proxy.cut_at("string_agg")
        assert mae(fails(daemon)) == pytest.approx(figure)
        proxy.heal()
        server_log.add_order()
        catches_up(daemon, server_log)


def test_a_connection_cut_between_cycles_costs_no_cycle(postgresql_url, proxy_to):
    proxy = proxy_to(postgresql_url)
    with closing(Database(parse_url(proxy.url))) as database:
        for _ in range(2):
            with database.transaction() as session:
                assert session.rows("SELECT 1") == [(1,)]
            proxy.cut()


def test_a_connection_that_hangs_right_after_the_login_is_given_up(postgresql_url, proxy_to):
    proxy = proxy_to(postgresql_url)
    proxy.hang_at("version()")
    with closing(Database(parse_url(proxy.url), timeout=1)) as database:
        with pytest.raises(SourceError, match="cannot connect"), database.transaction():
            pass
        assert proxy.faults == 1
        proxy.heal()
        with database.transaction() as session:
            assert session.rows("SELECT 1") == [(1,)]


@pytest.mark.slow
def test_a_locked_table_piles_up_no_connections(monitor, server_log, postgresql):
    with monitor(server_log, query_timeout="2s").daemon() as daemon:
        catches_up(daemon, server_log)
        with psycopg.connect(server_log.url) as other:
            other.execute("LOCK TABLE actuals")
            target, scrapes = fails(daemon).value("cycles_total") + 5, 0
            while scrapes < 50 or daemon.metrics().value("cycles_total") < target:
                assert daemon.metrics().value("up") == 0
                assert our_connections(postgresql, server_log.url) <= 4
                scrapes += 1
                time.sleep(0.1)
            logs(daemon, "canceling statement")
        server_log.add_order()
        catches_up(daemon, server_log)


@pytest.mark.slow
def test_a_query_that_hangs_is_ended_while_other_models_go_on(monitor, server_log, proxy_to):
    other, proxy = LiveLog(server_log.url, prefix="other_"), proxy_to(server_log.url)
    models = {"m": server_log.model, "other": other.model}
    product = monitor(server_log, source=proxy.url, query_timeout="2s", models=models)
    with product.daemon() as daemon:
        catches_up(daemon, server_log)
        proxy.hang_at('"actuals"')
        fails(daemon)
        logs(daemon, "did not answer within query_timeout")
        other.add_order()
        catches_up(daemon, other, "other")
        proxy.heal()
        server_log.add_order()
        catches_up(daemon, server_log)


@pytest.mark.slow
def test_more_hanging_models_than_connections_leave_room_for_the_rest(
    monitor, server_log, postgresql
):
    asleep = "SELECT * FROM predictions WHERE (SELECT pg_sleep(600)::text) = ''"
    hanging = server_log.model | {
        "predictions": server_log.model["predictions"] | {"table": None, "query": asleep}
    }
    models = {f"hanging{n}": hanging for n in range(3)} | {"m": server_log.model}
    with monitor(
        server_log, query_timeout="8s", max_connections=2, models=models
    ).daemon() as daemon:
        for n in range(3):
            fails(daemon, f"hanging{n}")
        catches_up(daemon, server_log)

        def failures():
            return sum(count for _, count in daemon.metrics().select("errors_total", task="cycle"))

        before = failures()
        more_cycles(daemon, 8)
        assert (
            failures() - before < 8
        )  # waiting behind them, it would get one cycle for every three
        assert daemon.metrics().value("up", model="m") == 1
        assert our_connections(postgresql, server_log.url) <= 2


def test_the_analysis_keeps_within_max_connections(monitor, server_log, postgresql):
    """The server itself refuses a second connection."""
    role = make_url(server_log.url).database
    execute(
        server_log.url,
        f"CREATE ROLE {role} LOGIN CONNECTION LIMIT 1",
        f"GRANT SELECT ON predictions, actuals TO {role}",
    )
    source = make_url(server_log.url).set(username=role).render_as_string()
    with monitor(server_log, source=source, max_connections=1).daemon() as daemon:
        eventually(lambda: daemon.metrics().select("analysis_up"), seconds=180)
        assert daemon.metrics().value("analysis_up") == 1, daemon.log.read_text()
        server_log.add_order()
        catches_up(daemon, server_log)


def test_sql_that_would_write_is_refused(monitor, server_log):
    execute(
        server_log.url,
        "CREATE FUNCTION wipe() RETURNS bool LANGUAGE sql AS 'DELETE FROM actuals; SELECT true'",
    )
    figure = server_log.mae()
    server_log.model["segments"] = {"where": {"wiping": "wipe()"}}
    assert "read-only" in monitor(server_log).run("once", status=1).stderr
    assert server_log.mae() == figure
