"""An upgrade keeps the user's data, and an older program leaves a newer state alone."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from monitor.config.values import parse_url
from monitor.state.alerts import AlertStore
from monitor.state.connection import StateDatabase
from monitor.state.migrate import revisions, upgrade
from monitor.state.schema import VERSION_TABLE, metadata
from monitor.state.store import open_state
from tests.daemon import states
from tests.daemon.watching import catches_up, mae, run_to_its_end
from tests.support.tables import engine, execute


@pytest.fixture(params=["sqlite", "postgresql"])
def state_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'state.db'}"
    return request.getfixturevalue("postgresql_url")


def restore(revision, url, folder):
    """PostgreSQL gets the dump's rows, in the tables that the migrations up to then make."""
    with closing(sqlite3.connect(folder / "state.db")) as connection:
        connection.executescript((states.FOLDER / f"{revision}.sql").read_text())
    if url.startswith("sqlite"):
        return
    database, dumped = StateDatabase(parse_url(url)), sa.MetaData()
    with engine(f"sqlite:///{folder / 'state.db'}").connect() as dump, database.writing() as target:
        upgrade(target, revision)
        dumped.reflect(dump, only=lambda name, _: name != VERSION_TABLE)
        for table in dumped.tables.values():
            for row in dump.execute(table.select()).mappings():
                target.execute(table.insert(), dict(row))
    database.engine.dispose()


def differences_from_the_schema(state):
    with state.database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        return compare_metadata(context, metadata)


def test_the_migrations_add_up_to_the_schema(state_url):
    with open_state(parse_url(state_url)) as state:
        assert differences_from_the_schema(state) == []


@pytest.mark.parametrize("revision", revisions())
def test_a_state_of_each_version_keeps_its_data(monitor, log, state_url, revision, tmp_path):
    restore(revision, state_url, tmp_path)
    metrics = monitor(log, state=state_url).metrics()
    assert mae(metrics) == pytest.approx(log.mae())
    assert metrics.value("flags", kind="out_of_range") > 0
    with open_state(parse_url(state_url)) as state:
        assert differences_from_the_schema(state) == []
        assert state.baselines.of("m") == {"": states.BASELINE}
        if revision >= "0002":
            alerts = AlertStore(state.database, "m")
            assert alerts.recent() == [states.EPISODE]
            assert list(alerts.acknowledged().values()) == [states.ACKNOWLEDGEMENT]
            assert list(alerts.accepted().values()) == [states.ACCEPTANCE]


def test_a_newer_state_is_refused(monitor, log, state_url):
    product = monitor(log, state=state_url)
    product.metrics()
    execute(state_url, f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    assert "written by a newer model-monitor (schema 9999" in product.run("once", status=1).stderr


@pytest.mark.slow
def test_a_daemon_leaves_when_a_newer_one_migrates(monitor, log, postgresql_url):
    product = monitor(log, state=postgresql_url)
    with product.daemon() as daemon:
        catches_up(daemon, log)
        execute(postgresql_url, f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
        assert daemon.process.wait(60) == 1
    again = run_to_its_end(product)
    assert again.returncode == 1
    assert again.stderr.splitlines()[-1].endswith("upgrade the program")


# All import first and then wait for a line, so that they do start at the same moment.
OPEN_ON_CUE = """
import sys
import alembic.command
from monitor.config.values import parse_url
from monitor.state.store import open_state

print("ready", flush=True)
input()
with open_state(parse_url(sys.argv[1])):
    pass
"""


@pytest.mark.slow
def test_simultaneous_starts_migrate_once(state_url):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [sys.executable, "-c", OPEN_ON_CUE, state_url]
    starts = [subprocess.Popen(command, bufsize=0, **pipes) for _ in range(4)]
    for start in starts:
        start.stdout.readline()
    for start in starts:
        start.stdin.write(b"\n")
    assert [start.wait(120) for start in starts] == [0] * 4
    with open_state(parse_url(state_url)) as state:
        assert differences_from_the_schema(state) == []
