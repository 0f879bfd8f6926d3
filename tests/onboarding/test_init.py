import os
import pty
import shlex
import subprocess
import sys
from functools import reduce
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from ruamel.yaml import YAML

from benchmarks import workloads
from monitor.cli import main
from monitor.config.load import load_settings
from tests.onboarding import schemas
from tests.support.product import Metrics
from tests.support.tables import NOW, execute, store


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run(*words, status=0):
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def written(path=""):
    [model] = YAML(typ="safe").load(Path("monitor.yaml"))["models"].values()
    return reduce(dict.get, filter(None, path.split(".")), model)


def follow_baseline_step(result):
    for step in result.stdout.splitlines():
        if " --table " in step:
            run(*shlex.split(step)[1:])


def assert_figures(outcomes, at):
    metrics = Metrics.parse(run("once", "--at", at.isoformat(), "--format", "prometheus").stdout)
    errors = outcomes.error[outcomes.arrived.between(at - pd.Timedelta(days=7), at, "right")]
    pooled = {"window": "7d", "subset": "all"}
    assert metrics.value("overall_scored_predictions", **pooled) == len(errors) > 0
    assert metrics.value("overall_mae", **pooled) == pytest.approx(errors.abs().mean())
    return metrics


@pytest.mark.parametrize("name", ["trips", "houses", "demand", "repairs", "bookstore"])
def test_gives_right_figures_without_an_edit(url, name):
    schema = getattr(schemas, name)()
    schema.store(url)
    follow_baseline_step(run("init", url))
    assert {path: written(path) for path in schema.expected} == schema.expected
    run("check")
    assert_figures(schema.outcomes, NOW)


@pytest.mark.slow
def test_real_flights(url):
    flights = workloads.flights()
    flights.store(url)
    workloads.store(url, "training", flights.training)
    follow_baseline_step(run("init", url))
    assert "cancelled" in written("predictions.cancelled")
    log, at = flights.predictions, pd.Timestamp("2013-07-10 21:17")
    both = log.merge(flights.actuals)
    outcomes = pd.DataFrame({"arrived": both.arrived_at, "error": both.predicted - both.actual})
    metrics = assert_figures(outcomes, at)
    week = log[log.asked_at.between(at - pd.Timedelta(days=7), at, "right")]
    unseen = metrics.value("feature_out_of_range_predictions", window="7d", feature="dest")
    assert unseen == (~week.dest.isin(flights.training.dest)).sum() > 0


def test_overdue_waits_for_a_cancelled_condition(sqlite_url):
    trips = schemas.trips()
    trips.tables["Trips"]["status"] = [status[0] for status in trips.tables["Trips"]["status"]]
    trips.store(sqlite_url)
    told = run("init", sqlite_url).stderr
    assert "of old ids have no actual" in told
    assert "--cancelled" in told
    assert written("overdue") is None

    Path("monitor.yaml").unlink()
    run("init", sqlite_url, "--cancelled", "status = 'C'")
    assert written("overdue") == {"after": "2h"}


def test_a_cancelled_condition_that_the_rows_bear_out_is_taken_and_told(url):
    schemas.trips().store(url)
    assert "took status = 'CANCELLED_BY_RIDER'" in run("init", url).stderr
    assert written("overdue")


def test_asks_on_a_terminal(sqlite_url):
    schemas.trips().store(sqlite_url)
    ours, theirs = pty.openpty()
    os.write(ours, b"Europe/Lisbon\nstatus <> 'DONE'\n")
    command = [sys.executable, "-m", "monitor", "init", sqlite_url]
    done = subprocess.run(command, stdin=theirs, capture_output=True, text=True, timeout=120)
    os.close(ours), os.close(theirs)
    assert done.returncode == 0, done.stderr
    assert "Which zone" in done.stderr
    assert written("timezone") == "Europe/Lisbon"
    assert written("predictions.cancelled") == "status <> 'DONE'"


def test_names_that_say_nothing_are_not_guessed_and_flags_answer(url):
    rows = {"k": range(50), "t": NOW, "a": 1.5, "b": 2.5, "odd: ${name} #1": 0.5}
    store(url, "x", rows)
    assert "Answer with --predicted" in run("init", url, status=2).stderr
    assert not Path("monitor.yaml").exists()
    answers = ["--predicted", "a", "--actual", "b * 2", "--id", "k", "--name", "no"]
    run("init", url, *answers, "--outlier-error", "2.5", "--overdue", "100d")
    model = load_settings(Path("monitor.yaml")).model("no")
    assert model.features == ["b", "odd: ${name} #1"]
    assert (model.outliers.error_above, str(model.history)) == (2.5, "200d")
    assert_figures(pd.DataFrame({"arrived": [NOW] * 50, "error": -3.5}), NOW)


@pytest.mark.parametrize(
    ("actual", "name"), [("delivery_days", "delivery_days"), ("actual_days", "deliveries")]
)
def test_the_model_is_named_after_what_it_predicts(sqlite_url, actual, name):
    store(sqlite_url, "predictions", {"order_id": [1], "at": [NOW], "predicted_days": [2.0]})
    store(sqlite_url, "deliveries", {"order_id": [1], "delivered_at": [NOW], actual: [2.5]})
    assert f"Model {name} compares" in run("init", sqlite_url).stderr


def test_values_in_different_units_are_refused(sqlite_url):
    rows = {"id": [1], "at": [NOW], "predicted_minutes": [2.0], "actual_seconds": [120.0]}
    store(sqlite_url, "log", rows)
    assert "in minutes and the actual in seconds" in run("init", sqlite_url, status=2).stderr


def test_an_empty_log(url):
    execute(
        url,
        "CREATE TABLE predictions (order_id INT, predicted_at TIMESTAMP, predicted FLOAT)",
        "CREATE TABLE actuals (order_id INT, arrived_at TIMESTAMP, actual FLOAT)",
    )
    run("init", url)
    assert (written("outliers"), written("overdue")) == (None, None)
    assert "There are no predictions yet" in run("check").stdout


def test_another_schema_and_a_view(postgresql_url):
    schemas.houses().store(postgresql_url)
    execute(
        postgresql_url,
        'CREATE SCHEMA "M.L"; ALTER TABLE valuations RENAME TO backup',
        'CREATE VIEW "M.L".valuations AS SELECT * FROM backup',
    )
    run("init", postgresql_url)
    assert written("predictions.table") == '"M.L".valuations'
    assert "cannot be seen" in run("check").stdout


@pytest.mark.parametrize("spelling", ["postgres:hunter@22@{}", "postgres@{}?password=hunter%4022"])
def test_never_writes_a_password(postgresql_url, spelling, folder, monkeypatch):
    schemas.repairs().store(postgresql_url)
    url = "postgres://" + spelling.format(postgresql_url.partition("@")[2])
    result = run("init", url)
    assert "hunter" not in result.output + (folder / "monitor.yaml").read_text()
    assert "export DATABASE_URL=" in result.stdout
    monkeypatch.setenv("DATABASE_URL", url)
    run("check")


def test_never_overwrites(sqlite_url, folder):
    schemas.repairs().store(sqlite_url)
    (folder / "monitor.yaml").write_text("mine")
    assert "exists" in run("init", sqlite_url, status=2).stderr
    assert (folder / "monitor.yaml").read_text() == "mine"


@pytest.mark.parametrize("config", ["monitor.yaml", "etc/monitor.yaml"])
def test_a_sqlite_path_works_from_any_folder(folder, config):
    schemas.repairs().store(f"sqlite:///{folder}/monitor.db")
    (folder / "etc").mkdir()
    run("init", "monitor.db", "--config", config)
    run("check", "--config", config)


def test_a_missing_database_is_not_created(folder):
    assert "no SQLite database" in run("init", "sqlite:///typo.db", status=1).stderr
    assert not list(folder.iterdir())
