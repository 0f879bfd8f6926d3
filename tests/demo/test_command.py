import shlex
import signal

import pytest

from monitor.config.load import load_settings
from monitor.config.values import Endpoint, parse_url
from monitor.demo.folder import prepare_folder
from monitor.errors import ConfigError
from tests.support.demo import Demo
from tests.support.processes import eventually
from tests.support.tables import engine, execute

HERE, THERE = Endpoint("127.0.0.1", 1), Endpoint("::1", 2)


@pytest.fixture
def demo(tmp_path):
    return Demo(tmp_path / "demo")


def test_every_suggested_command_works(finished_demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = finished_demo.output.partition("What to try next")[2].splitlines()[1:]
    export, *commands = (shlex.split(line, comments=True) for line in lines)
    assert export == ["export", f"MODEL_MONITOR_CONFIG={finished_demo.config}"]
    assert len(commands) >= 3
    for words in commands:
        assert finished_demo.run(*words[words.index("model-monitor") + 1 :]).output


def test_a_second_run_carries_on_and_serves_while_orders_arrive(demo):
    def seen():
        metrics = daemon.metrics()
        return [
            metrics.value(f"last_{kind}_timestamp_seconds") for kind in ("prediction", "actual")
        ]

    demo.once()
    edited = demo.config.read_text().replace("interval: 10s", "interval: 1s")
    demo.config.write_text(edited)
    with demo.serving(stop=lambda process: process.send_signal(signal.SIGINT)) as daemon:
        first = seen()
        eventually(lambda: all(now > then for now, then in zip(seen(), first, strict=True)))
        assert f"{daemon.url}/metrics" in daemon.log.read_text()
    assert daemon.process.returncode == 0
    assert demo.config.read_text() == edited


@pytest.mark.parametrize("name", ["monitor.yaml", "monitor.db", "bookstore.db"])
def test_files_that_it_did_not_make_are_left_alone(demo, name):
    demo.folder.mkdir()
    (demo.folder / name).write_text("mine")
    assert "did not make" in demo.once(status=2).stderr
    assert {file.name: file.read_text() for file in demo.folder.iterdir()} == {name: "mine"}


def test_new_options_rewrite_the_configuration_unless_it_was_edited(tmp_path):
    prepare_folder(tmp_path, HERE, None)
    config = prepare_folder(tmp_path, THERE, None)
    assert load_settings(config).listen == THERE
    config.write_text("mine")
    with pytest.raises(ConfigError, match="would overwrite your changes"):
        prepare_folder(tmp_path, HERE, None)
    assert config.read_text() == "mine"


def test_secrets_stay_in_the_environment(tmp_path, monkeypatch):
    url = "postgresql://shop:open-sesame@127.0.0.1/shop"
    monkeypatch.setenv("MODEL_MONITOR_PASSWORD", "open-sesame-too")
    monkeypatch.setenv("MODEL_MONITOR_DEMO_SOURCE", url)
    settings = load_settings(prepare_folder(tmp_path, HERE, parse_url(url)))
    assert settings.password.get_secret_value() == "open-sesame-too"
    assert settings.source.password == "open-sesame"
    assert not any("sesame" in file.read_text() for file in tmp_path.iterdir())


def test_it_never_writes_to_a_source_that_was_edited_in(demo):
    prepare_folder(demo.folder, demo.settings["listen"], None)
    demo.config.write_text(demo.config.read_text().replace("bookstore.db", "mine.db"))
    assert "no longer reads the demo's shop" in demo.once(status=2).stderr
    assert not (demo.folder / "mine.db").exists()


@pytest.mark.parametrize("words", [("--listen", "80"), ("--source", "sqlite:///mine.db")])
def test_a_bad_option_is_named_before_anything_is_made(demo, words):
    assert f"Error: {words[0]}: write" in demo.once(*words, status=2).stderr
    assert not demo.folder.exists()


def test_a_database_that_is_not_empty_is_refused(demo, postgresql_url):
    execute(postgresql_url, "CREATE SCHEMA sales", "CREATE TABLE sales.invoices (id int)")
    assert "already holds invoices" in demo.once("--source", postgresql_url, status=2).stderr
    with engine(postgresql_url).connect() as connection:
        tables = "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"
        assert connection.exec_driver_sql(tables).scalar() == 0


@pytest.mark.slow
def test_postgresql_tells_the_same_story_twice(demo, postgresql_url):
    for _ in range(2):
        output = demo.once("--source", postgresql_url).stdout
        assert "60 lost parcels" in output
        assert "The carrier Heron has slowed" in output
    assert not (demo.folder / "bookstore.db").exists()
