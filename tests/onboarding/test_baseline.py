import json
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error, root_mean_squared_error

from monitor import save_baseline
from monitor.errors import ConfigError
from tests.support.processes import eventually
from tests.support.product import Product
from tests.support.tables import NOW, execute, model, store

HOUR = pd.Timedelta(hours=1)
SETTINGS = {
    "features": ["km", "carrier", "zip", "size", "express"],
    "categorical": ["size"],
    "outliers": {"error_above": 3},
}


@pytest.fixture
def training():
    random = np.random.default_rng(0)
    predicted = random.uniform(1, 5, 200).round(2)
    return pd.DataFrame(
        {
            "km": random.choice([*np.arange(0.5, 90), np.nan], 200),
            "carrier": random.choice(["NA", "na", "Süd ", "null", None], 200),
            "zip": random.choice(["007", "10115"], 200),
            "size": random.choice([1, 3, np.nan], 200),
            "express": random.random(200) < 0.3,
            "predicted": predicted,
            "actual": predicted + random.normal(0, 2, 200).round(2),
        }
    )


def exported(product, version=""):
    versions = json.loads(product.run("baseline", "export", "m").stdout)["versions"]
    return versions[version] | {"origin": ""}


def log(url, rows, at=NOW - HOUR):
    rows = pd.DataFrame(rows)
    rows = rows.assign(id=range(len(rows)), asked_at=at, arrived_at=at + HOUR / 2)
    rows = rows.assign(**{name: 1.0 for name in ("predicted", "actual") if name not in rows})
    store(url, "predictions", rows.drop(columns=["actual", "arrived_at"]))
    store(url, "actuals", rows[["id", "arrived_at", "actual"]])


def flagged(product):
    product.metrics(NOW)
    return sorted(int(flag["id"]) for flag in product.flags("out_of_range"))


def test_every_origin_gives_one_baseline_that_flags_none_of_its_own_rows(tmp_path, url, training):
    product = Product(tmp_path, url, model(**SETTINGS))
    save_baseline(training, "m", config=product.config, holdout=True)
    expected = exported(product)
    store(url, "training", training)
    log(url, training)
    training.to_csv(tmp_path / "t.csv", index=False)
    duckdb.from_df(training).to_parquet(str(tmp_path / "t.parquet"))
    for origin in (
        ["--file", tmp_path / "t.csv"],
        ["--file", tmp_path / "t.parquet"],
        ["--table", "training"],
        ["--query", "SELECT * FROM training -- all of it"],
        ["--from", "2026-03-01"],
    ):
        product.run("baseline", "m", "--holdout", *origin)
        found = exported(product)
        assert found["error"] == pytest.approx(expected["error"])
        assert found | {"error": 0} == expected | {"error": 0}, origin
    assert flagged(product) == []


def test_describes_the_rows(tmp_path, sqlite_url, training):
    product = Product(tmp_path, sqlite_url, model(**SETTINGS))
    baseline = save_baseline(training, model="m", version=2, config=product.config, holdout=True)
    km, ordinary = (
        baseline.features["km"],
        training[(training.predicted - training.actual).abs() <= 3],
    )
    assert (km.low, km.high) == (training.km.min(), training.km.max())
    assert (sum(km.counts), km.missing) == (training.km.count(), training.km.isna().sum())
    assert baseline.features["size"].categories.keys() == {"1", "3"}
    assert baseline.prediction.high == training.predicted.max()
    pair = ordinary.actual, ordinary.predicted
    assert exported(product, "2")["error"] == pytest.approx(
        {
            "count": len(ordinary),
            "mae": mean_absolute_error(*pair),
            "rmse": root_mean_squared_error(*pair),
            "bias": (ordinary.predicted - ordinary.actual).mean(),
        }
    )


def test_the_column_types_of_a_dataframe(tmp_path, sqlite_url):
    columns = {
        "objects": pd.Series([1] * 50_001 + [2.5, None, 1], dtype=object),
        "codes": pd.Categorical([7, 8] * 25_002),
        "nullable": pd.array([True, None] * 25_002, "boolean"),
    }
    product = Product(tmp_path, sqlite_url, model(features=list(columns)))
    frame = pd.DataFrame(columns).assign(unused=1j)
    objects, codes, nullable = save_baseline(frame, "m", config=product.config).features.values()
    assert (objects.high, objects.missing) == (2.5, 1)
    assert (list(codes.categories), list(nullable.categories)) == (["7", "8"], ["true"])


@pytest.mark.parametrize("through", ["frame", "csv", "widened csv"])
def test_float32_training_does_not_flag_the_same_numbers_as_doubles(tmp_path, sqlite_url, through):
    doubles = np.array([0.123456789, 0.4, 0.987654321])
    singles = pd.DataFrame({"x": doubles.astype("f4")})
    assert float(singles.x[0]) > doubles[0]
    product = Product(tmp_path, sqlite_url, model(features=["x"]))
    if through == "frame":
        save_baseline(singles, "m", config=product.config)
    else:
        product.baseline(singles.astype(float) if "widened" in through else singles)
    log(sqlite_url, {"x": [0.1234567, 0.987655, *doubles, *singles.x.astype(float)]})
    assert flagged(product) == [0, 1]


def test_double_bounds_stay_exact_but_admit_their_32_bit_spellings(tmp_path, sqlite_url):
    product = Product(tmp_path, sqlite_url, model(features=["x"]))
    save_baseline({"x": [0.987654321, 50]}, "m", config=product.config)
    log(sqlite_url, {"x": [50.000000001, 0.98765432, 0.9876543, float(np.float32(0.987654321))]})
    assert flagged(product) == [0, 1]


def test_a_period_of_the_log_and_its_version(tmp_path, url):
    columns = {"version": "version", "columns": {"km": "metres / 1000.0"}}
    product = Product(tmp_path, url, model(columns, features=["km", "metres + 1"]))
    times = pd.Series(pd.to_datetime(["2026-03-01", "2026-03-02", "2026-03-02", "2026-03-03"]))
    rows = {"metres": [1500, 2500, 9000, 7000], "version": ["a", "a", "b", "a"]}
    log(url, rows | {"actual": [2, 4, 9, 9]}, times)
    period = ["--from", "2026-03-01", "--to", "2026-03-03"]
    product.run("baseline", "m", *period, "--version", "a", "--holdout")
    baseline = exported(product, "a")
    assert (baseline["features"]["km"]["low"], baseline["features"]["km"]["high"]) == (1.5, 2.5)
    assert (baseline["features"]["metres + 1"]["high"], baseline["error"]["mae"]) == (2501, 2)
    assert "no rows" in product.run("baseline", "m", *period, "--version", "c", status=2).stderr

    store(url, "raw", {"metres": [500, 750]})
    product.run("baseline", "m", "--table", "raw")
    assert exported(product)["features"]["km"]["high"] == 0.75


def test_a_shadow_is_left_out_of_the_log_unless_it_is_named(tmp_path, url):
    columns = {"version": "version", "shadow": "version = 'b'"}
    product = Product(tmp_path, url, model(columns))
    log(url, {"version": ["a", None, "b"], "predicted": [2.0, 4.0, 50.0]})
    for version, rows, mae in (("", 2, 2), ("b", 1, 49), ("(null)", 1, 3)):
        product.run("baseline", "m", "--from", "2026-03-01", "--holdout", "--version", version)
        baseline = exported(product, version)
        assert (baseline["rows"], baseline["error"]["mae"]) == (rows, mae)


def test_intervals_are_numbers(tmp_path, postgresql_url):
    product = Product(tmp_path, postgresql_url, model(unit="hours", features=["wait"]))
    log(postgresql_url, {"minutes": [1, 5, 6]})
    execute(
        postgresql_url,
        "ALTER TABLE predictions ADD wait interval",
        "UPDATE predictions SET wait = minutes * interval '1 minute'",
        "CREATE TABLE t AS SELECT *, interval '3 hours' AS actual FROM predictions WHERE id < 2",
    )
    product.run("baseline", "m", "--table", "t", "--holdout")
    assert exported(product)["error"]["mae"] == 2
    assert flagged(product) == [2]


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["m", "--table", "t", "--query", ""], 2, "give one of"),
        (["m", "--table", " "], 2, "give one of"),
        (["export", "m", "--out", "."], 2, "is a directory"),
        (["export", "m", "--out", "absent/baselines.json"], 1, "cannot write"),
    ],
)
def test_bad_options_are_refused(tmp_path, sqlite_url, words, status, cause):
    product = Product(tmp_path, sqlite_url, model(features=["x"]))
    save_baseline({"x": [1, 2]}, "m", config=product.config)
    assert cause in product.run("baseline", *words, status=status).stderr


def test_numbers_stored_as_text_and_a_stray_among_them(tmp_path, url):
    product = Product(tmp_path, url, model(features=["km"]))
    store(url, "training", {"km": ["1.5", "20", "", "NaN"]})
    product.run("baseline", "m", "--table", "training")
    assert exported(product)["features"]["km"]["high"] == 20
    store(url, "training", {"km": ["far"]})
    assert "holds 'far'" in product.run("baseline", "m", "--table", "training", status=2).stderr


def test_value_columns_of_one_name_are_not_taken_for_a_perfect_model(tmp_path, sqlite_url):
    product = Product(tmp_path, sqlite_url, model({"value": "value"}, {"value": "value"}))
    rows = {"value": [1, 2], "y": [2, 5]}
    with pytest.raises(ConfigError, match="hold the same values"):
        save_baseline(rows, "m", config=product.config, holdout=True)
    assert save_baseline(rows, "m", None, product.config, True, actual="y").error.bias == -2


def test_show_list_export_remove_and_import(tmp_path, sqlite_url, training):
    product = Product(tmp_path, sqlite_url, model(**SETTINGS))
    product.baseline(training)
    product.baseline(training[:50], "--version", "v2")
    assert "50 rows from" in product.run("baseline", "show", "m", "--version", "v2").stdout
    product.run("baseline", "export", "m", "--out", file := tmp_path / "all.json")
    product.run("baseline", "remove", "m", "--version", "v2")
    listing = product.run("baseline", "list").stdout
    assert ("(every)" in listing, "v2" in listing) == (True, False)
    product.run("baseline", "remove", "m", "--version", "v2", status=2)
    product.run("baseline", "import", "m", file)
    assert product.run("baseline", "export", "m").stdout == file.read_text()

    for damaged in (file.read_text()[:99], file.read_text().replace('"low": 0.5', '"low": 99')):
        product.run("baseline", "import", "m", "-", input=damaged, status=2)
    assert product.run("baseline", "export", "m").stdout == file.read_text()


def test_a_running_daemon_picks_a_new_baseline_up(tmp_path, sqlite_url):
    log(sqlite_url, {"km": [1, 5, 9]}, pd.Timestamp.now("UTC").tz_localize(None) - HOUR)
    product = Product(tmp_path, sqlite_url, model(features=["km"]), interval="1s")
    with product.daemon() as daemon:

        def outside():
            return daemon.metrics().value("out_of_range_predictions", window="1d")

        eventually(lambda: daemon.metrics().value("version_has_baseline") == 0)
        assert outside() is None
        save_baseline({"km": [0, 6]}, "m", config=product.config)
        eventually(lambda: outside() == 1)


def test_importing_the_package_stays_light():
    code = "import sys, monitor; assert not {'duckdb', 'numpy', 'sqlalchemy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
