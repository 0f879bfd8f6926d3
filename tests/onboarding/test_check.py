import re
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from tests.support.processes import free_port
from tests.support.product import Product
from tests.support.tables import execute, model, store

DAY = pd.Timedelta(days=1)


def log(days=30):
    """400 predictions up to three days ago, each answered after two days."""
    end = pd.Timestamp.now("UTC").tz_localize(None).floor("s") - 3 * DAY
    asked = pd.date_range(end - days * DAY, end, periods=400).floor("s")
    ids = [f"n{n}" for n in range(400)]
    predictions = pd.DataFrame({"id": ids, "asked_at": asked, "predicted": 2.25, "km": 12.5})
    return predictions, pd.DataFrame({"id": ids, "arrived_at": asked + 2 * DAY, "actual": 2.75})


def product_on(tmp_path, url, predictions, actuals, settings=None):
    store(url, "predictions", predictions)
    store(url, "actuals", actuals)
    return Product(tmp_path, url, settings or model())


def lines(result, level):
    return "\n".join(line for line in result.output.splitlines() if line.startswith(level))


def test_shows_joined_rows_the_share_that_match_and_the_delay(tmp_path, url):
    predictions, actuals = log()
    result = product_on(tmp_path, url, predictions[100:], actuals).run("check")
    assert "75.0% of the newest 400 actuals find their prediction" in lines(result, "warning")
    assert "usually arrive after 2.0 days" in result.stdout
    assert re.search(rf"n399 +{predictions.asked_at[399]} UTC +2.250 .* 2.750", result.stdout)


def test_the_index_statements_run_and_are_then_no_longer_asked_for(tmp_path, url):
    product = product_on(tmp_path, url, *log())
    statements = re.findall("CREATE INDEX.*", product.run("check").stdout)
    assert len(statements) == 4
    execute(url, *(statement.replace(" CONCURRENTLY", "") for statement in statements))
    assert "The id and time columns have indexes" in product.run("check").stdout


def test_a_primary_key_counts_as_an_index_and_a_partial_one_does_not(tmp_path, sqlite_url):
    execute(
        sqlite_url,
        "CREATE TABLE predictions (id INTEGER PRIMARY KEY, asked_at, predicted)",
        "CREATE TABLE actuals (id TEXT UNIQUE, arrived_at, actual)",
        "CREATE INDEX few ON actuals (arrived_at) WHERE actual > 9",
    )
    output = Product(tmp_path, sqlite_url, model()).run("check").stdout
    assert re.findall(r'CREATE INDEX.*\("(\w+)"\)', output) == ["asked_at", "arrived_at"]


def test_advises_a_write_ahead_log_until_there_is_one(tmp_path, sqlite_url):
    product = product_on(tmp_path, sqlite_url, *log())
    [statement] = re.findall("PRAGMA.*", product.run("check").stdout)
    with closing(sqlite3.connect(tmp_path / "log.db")) as connection:
        connection.execute(statement)
    assert "PRAGMA" not in product.run("check").stdout


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (model({"value": "predictd"}), "predictions.value: there is no column predictd"),
        (model({"table": "absent"}), "predictions.table: the database says"),
        (model({"cancelled": "km >"}), "predictions.cancelled: the database says"),
        (model(analysis={"columns": ["kmm"]}), "analysis.columns: there is no column kmm"),
        (model({"id": "km"}, {"id": "id"}), "0.0% of the newest 400 actuals"),
        (model({"time": "id"}), "400 predictions are skipped, as their time is unreadable"),
        (model(actuals={"value": "id"}), "400 of the newest 400 actuals are not numbers"),
    ],
)
def test_a_mistake_exits_with_2(tmp_path, url, settings, message):
    result = product_on(tmp_path, url, *log(), settings).run("check", status=2)
    assert message in lines(result, "error")


def test_an_unreachable_database_exits_with_1(tmp_path):
    url = f"postgresql://me:hunter22@127.0.0.1:{free_port()}/log"
    product = Product(tmp_path, url, model())
    result = product.run("check", status=1)
    assert "cannot connect" in result.stderr
    assert "hunter22" not in result.output
    product.run("check", "--offline")


def test_a_state_that_fails_does_not_hide_the_source(tmp_path, sqlite_url):
    product = product_on(tmp_path, sqlite_url, *log())
    product.configure(state="sqlite:///no/such/folder.db")
    assert "100.0% of the newest" in product.run("check", status=1).stdout


def test_permissions(tmp_path, postgresql_url):
    product = product_on(tmp_path, postgresql_url, *log())
    assert "may write" in product.run("check").stdout
    execute(postgresql_url, "CREATE ROLE checker LOGIN", "GRANT SELECT ON predictions TO checker")
    product.configure(source=postgresql_url.replace("postgres@", "checker@"))
    assert "permission denied for table actuals" in product.run("check", status=2).stderr
    execute(postgresql_url, "GRANT SELECT ON actuals TO checker")
    assert "may write" not in product.run("check").stdout


def test_unreadable_future_and_reversed_times(tmp_path, sqlite_url):
    predictions, actuals = log()
    predictions["asked_at"] = (predictions.asked_at + 2.5 * DAY).astype(str)
    predictions.loc[:2, "asked_at"] = "31/01/2026"
    predictions.loc[3, "asked_at"] = str(actuals.arrived_at.max() + 9 * DAY)
    warnings = lines(product_on(tmp_path, sqlite_url, predictions, actuals).run("check"), "warning")
    assert "3 predictions are skipped, as their time is unreadable, like '31/01/2026'" in warnings
    assert "1 predictions are dated in the future" in warnings
    assert "100.0% of the actuals are dated before their prediction" in warnings


@pytest.mark.parametrize(("days", "kept", "level"), [(30, 50, "warning"), (4, 400, "note")])
def test_tells_a_purged_log_from_a_young_one(tmp_path, sqlite_url, days, kept, level):
    predictions, actuals = log(days)
    settings = model(overdue={"after": "15d"})
    product = product_on(tmp_path, sqlite_url, predictions[-kept:], actuals, settings)
    assert "less than the overdue or outlier limit (15.0" in lines(product.run("check"), level)


def test_versions_baselines_and_segments(tmp_path, url):
    predictions, actuals = log()
    predictions["version"] = np.resize(["v1", "v2"], 400)
    settings = model({"version": "version"}, features=["km"], segments={"by": ["id", "km"]})
    product = product_on(tmp_path, url, predictions, actuals, settings)
    product.baseline(pd.DataFrame({"km": [5000, 20000]}), "--version", "v1")
    warnings = lines(product.run("check"), "warning")
    assert "Version v2 has no baseline" in warnings
    assert "km is outside the training range in 100.0%" in warnings
    assert "12.5 against 5000 to 20000" in warnings
    assert "Segment id has 400 values" in warnings
    assert "Version v1" not in warnings
    assert "Segment km" not in warnings


@pytest.mark.parametrize("blank", [None, ""])
def test_actuals_without_ids(tmp_path, sqlite_url, blank):
    predictions, actuals = log()
    product = product_on(tmp_path, sqlite_url, predictions, actuals.assign(id=blank))
    assert " id" in lines(product.run("check", status=2), "error")
