"""Secrets rotate without a restart, and show nowhere."""

import json
import logging
import uuid
from urllib.parse import quote

import pytest
from sqlalchemy import make_url

from monitor import redaction
from monitor.daemon.logs import formatter
from monitor.daemon.tasks import Task
from tests.daemon.live_log import LiveLog
from tests.daemon.watching import catches_up, fails, logs
from tests.support.alertmanager import alertmanager_server, webhook_receiver
from tests.support.postgresql import postgresql_server
from tests.support.processes import eventually, free_port


def test_no_part_of_a_password_shows(monitor, log, postgresql, tmp_path):
    absent, closed = f"127.0.0.1:{postgresql.port}/absent", f"127.0.0.1:{free_port()}"
    sources = {
        "plain": f"postgresql://postgres:tulip7marble@{absent}",
        "option": f"postgresql://postgres@{absent}?password=otter5canyon",
        "raw": f"postgresql://postgres:maple3@violet9@{absent}",
        "encoded": f"postgresql://postgres:{quote('cedar1/ %falcon2', safe='')}@{closed}/d",
    }
    models = {name: log.model | {"source": source} for name, source in sources.items()}
    with webhook_receiver() as hook, alertmanager_server(tmp_path, hook) as alertmanager:
        targets = [alertmanager.url, f"http://user:walnut4harbor@{closed}"]
        with monitor(log, models=models, alertmanager=targets).daemon() as daemon:
            for name in models:
                fails(daemon, name)
                eventually(lambda name=name: hook.alerts("firing", model=name))
            shown = [
                daemon.get(path) for path in ("/metrics", "/", *(f"/models/{m}" for m in models))
            ]
    shown += [daemon.log.read_text(), json.dumps(hook.notifications)]
    assert "absent" in shown[-2] and "absent" in shown[-1]
    for part in ("tulip7", "otter5", "maple3", "violet9", "cedar1", "falcon2", "walnut4"):
        assert not [text for text in shown if part in text]


@pytest.mark.parametrize("form", ["text", "json"])
def test_a_traceback_is_logged_without_secrets_or_terminal_codes(form, caplog):
    secret = f'{uuid.uuid4().hex}\\"é'
    redaction.remember(secret)
    task = Task("cycle", "m")
    with caplog.at_level(logging.ERROR), task.attempt():
        raise KeyError(secret, "\x1b[2J")
    line = formatter(form).format(caplog.records[0])
    assert "Traceback" in line and "***" in line
    assert secret[:32] not in line + task.error
    assert "\x1b" not in line


@pytest.mark.parametrize("password", ["a", "1", "on", "postgres", "monitor", "5432", "t."])
def test_a_commonplace_password_is_hidden_only_where_it_stands_as_one(password):
    redaction.remember(password)
    message = 'model-monitor: password authentication failed for "postgres" on 127.0.0.1:5432, at.'
    assert redaction.redact(message) == message
    for form in ("{}", "postgresql://me:{}@db/shop", "db?PassWord={}&a=1", "{{'password': '{}'}}"):
        assert redaction.redact(form.format(password)) == form.format("***")


@pytest.mark.slow
def test_a_rotated_password_is_picked_up_for_source_and_state(monitor, tmp_path):
    def rotate(password):
        server.execute(f"ALTER ROLE monitor PASSWORD '{password}'")
        ours = "FROM pg_stat_activity WHERE usename = 'monitor'"
        server.execute(f"SELECT pg_terminate_backend(pid) {ours}")

    with postgresql_server() as server:
        log, file = LiveLog(server.new_database()), tmp_path / "password"
        server.execute("CREATE ROLE monitor LOGIN SUPERUSER PASSWORD 'first-secret'")
        [(rules,)] = server.execute("SHOW hba_file")
        with open(rules, "w") as lines:  # noqa: PTH123
            lines.write("host all postgres all trust\nhost all all all scram-sha-256\n")
        server.execute("SELECT pg_reload_conf()")
        file.write_text("first-secret\n")
        url = f"postgresql://monitor:${{file:{file}}}@127.0.0.1:{server.port}/"
        url += make_url(log.url).database
        with monitor(log, source=url, state=url).daemon() as daemon:
            catches_up(daemon, log)
            rotate("second-secret")
            fails(daemon)
            logs(daemon, "password authentication failed")
            file.unlink()
            eventually(lambda: daemon.metrics().value("task_up", task="secrets") == 0)
            file.write_text("second-secret\n")
            log.add_order()
            catches_up(daemon, log)
    assert "-secret" not in daemon.log.read_text()
