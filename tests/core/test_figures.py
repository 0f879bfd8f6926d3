"""Small inputs with known right results."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import r2_score

from tests.support.product import Product
from tests.support.tables import NOW, execute, model, store

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
WEEK = {"window": "7d", "subset": "all"}


@pytest.fixture
def log(tmp_path, sqlite_url):
    """Stores one order for each predicted value, spread over a day, and gives their monitor."""

    def build(predicted, actual, columns=(), url=sqlite_url, **settings):
        ids = np.arange(len(predicted))
        times = [NOW - DAY * at / len(ids) for at in ids]
        asked = {"id": ids, "asked_at": [time - DAY for time in times], "predicted": predicted}
        store(url, "predictions", asked | dict(columns))
        store(url, "actuals", {"id": ids, "arrived_at": times, "actual": actual})
        return Product(tmp_path, url, model(**settings))

    return build


def test_a_null_actual_is_pending(log):
    found = log([10, 20, 30, 40], [11, 18, None, 44]).metrics(NOW)
    figures = [
        found.value(name, **WEEK) for name in ("scored_predictions", "mae", "rmse", "r2", "bias")
    ]
    assert figures == pytest.approx([3, 2.333, 2.646, 0.965, -1], abs=5e-4)
    assert found.value("ids", window="7d", state="pending") == 1


def test_bad_predictions_are_counted_once_by_reason(log, postgresql_url):
    product = log([2.0] * 102 + [None], [3.0] * 103, url=postgresql_url)
    execute(
        postgresql_url,
        "UPDATE predictions SET predicted = 'NaN' WHERE id = 0",
        "UPDATE predictions SET predicted = 'Infinity' WHERE id = 1",
    )
    for minutes in range(3):
        found = product.metrics(NOW + timedelta(minutes=minutes))
        assert (found.value("scored_predictions", **WEEK), found.value("mae", **WEEK)) == (100, 1)
        assert found.value("skipped_rows", window="7d", reason="null_prediction") == 1
        assert found.value("skipped_rows", window="7d", reason="invalid_prediction") == 2


def test_zero_is_a_value(log):
    assert log([1, 0, -4], [0, 0, -5]).metrics(NOW).value("mae", **WEEK) == pytest.approx(2 / 3)


def test_r2_of_constant_actuals_is_absent(log):
    found = log([0.2] * 3, [0.1] * 3).metrics(NOW)
    assert found.value("mae", **WEEK) == pytest.approx(0.1)
    assert not found.select("r2")


@pytest.mark.parametrize(("offset", "scale"), [(1e12, 1), (0, 1e-100), (0, 1e100), (-1e6, 1e-4)])
def test_r2_is_exact_at_any_magnitude(log, offset, scale):
    random = np.random.default_rng(0)
    actual = offset + scale * random.normal(size=500)
    predicted = actual + scale * random.normal(0, 0.5, 500)
    expected = r2_score(actual - offset, predicted - offset)
    assert log(predicted, actual).metrics(NOW).value("r2", **WEEK) == pytest.approx(expected, 1e-10)


def test_figures_too_large_for_a_float_are_absent(log):
    found = log([1e200, 1.0], [0.0, 2.0]).metrics(NOW)
    assert found.value("mae", **WEEK) == 5e199
    assert all(np.isfinite(value) for value in found.values())


def test_percentiles_shares_and_the_interval(log):
    random = np.random.default_rng(1)
    errors = np.append(random.standard_t(2, 190), np.zeros(10))
    found = log(errors, np.zeros(200), tolerance=1).metrics(NOW)
    for rank in (50, 90, 99):
        expected = np.percentile(abs(errors), rank, method="inverted_cdf")
        assert found.value("absolute_error", percentile=str(rank), **WEEK) == pytest.approx(
            expected, 0.01
        )
    assert found.value("within_tolerance_ratio", **WEEK) == np.mean(abs(errors) <= 1)
    assert found.value("underestimated_ratio", **WEEK) == np.mean(errors < 0)
    bounds = [found.value(f"bias_{end}", **WEEK) for end in ("lower", "upper")]
    assert bounds == pytest.approx(stats.ttest_1samp(errors, 0).confidence_interval())


def test_several_predictions_for_one_id_are_one_piece_of_evidence(log, sqlite_url):
    product = log([1.0, 2.0, 4.0, 3.0], [0.0] * 4)
    before = product.metrics(NOW)
    execute(
        sqlite_url,
        "INSERT INTO predictions SELECT id, date(asked_at), predicted FROM predictions",
    )
    after = product.metrics(NOW)
    assert after.value("scored_predictions", **WEEK) == 8
    assert after.value("bias_upper", **WEEK) == pytest.approx(before.value("bias_upper", **WEEK))


def segment_counts(found, **labels):
    rows = found.select("overall_segment_scored_predictions", **WEEK | labels)
    return {labels["value"]: count for labels, count in rows}


def test_null_and_empty_text_are_segments_of_their_own(log, url):
    product = log(
        [1] * 4, [2] * 4, {"region": ["eu", None, "", "None"]}, url, segments={"by": ["region"]}
    )
    assert segment_counts(product.metrics(NOW)) == {"eu": 1, "(null)": 1, "": 1, "None": 1}


def test_values_with_one_label_are_one_series(log):
    columns = {"a": ["x,y", "x", None, "(null)"], "b": ["z", "y,z", "q", "q"]}
    found = log([1] * 4, [2] * 4, columns, segments={"by": [["a", "b"]]}).metrics(NOW)
    assert segment_counts(found, segment="a,b") == {"x,y,z": 2, "(null),q": 2}


def test_a_segment_ends_when_it_leaves_the_window(log):
    product = log([1, 1], [2, 2], {"carrier": ["new", "old"]}, segments={"by": ["carrier"]})
    assert segment_counts(product.metrics(NOW), window="1d") == {"new": 1, "old": 1}
    assert segment_counts(product.metrics(NOW + 12 * HOUR), window="1d") == {"new": 1}


def test_an_empty_window_has_a_count_and_no_figures(log):
    found = log([1], [2]).metrics(NOW + 40 * DAY)
    assert found.value("up") == 1
    assert found.value("scored_predictions", **WEEK) == 0
    assert found.value("overall_scored_predictions", **WEEK) == 0
    assert not found.select("mae") + found.select("overall_mae")


def test_the_bounds_are_inside_the_range_and_no_actual_is_needed(log, tmp_path):
    weights = [0, 50, 51] + [25] * 4997
    product = log([1] * 5000, [None] * 5000, {"weight": weights}, features=["weight"])
    product.baseline(pd.DataFrame({"weight": [0, 50]}))
    (tmp_path / "training.csv").unlink()
    for _restart in range(2):
        assert product.metrics(NOW).value("out_of_range_predictions", window="7d") == 1
        [flag] = product.flags("out_of_range")
        assert (flag["id"], flag["feature"], flag["value"], flag["bound"]) == (
            "2",
            "weight",
            51,
            50,
        )


def test_each_version_has_its_own_range_or_visibly_none(log):
    columns = {"weight": [5, 5, 5], "release": ["light", "heavy", "untrained"]}
    product = log(
        [1] * 3, [1] * 3, columns, features=["weight"], predictions={"version": "release"}
    )
    product.baseline(pd.DataFrame({"weight": [0, 9]}), "--version", "light")
    product.baseline(pd.DataFrame({"weight": [10, 99]}), "--version", "heavy")
    found = product.metrics(NOW)
    outside = {
        labels["version"]: n for labels, n in found.select("out_of_range_predictions", window="7d")
    }
    assert outside == {"light": 0, "heavy": 1}
    assert found.value("version_has_baseline", version="untrained") == 0
    assert "untrained has no baseline" in product.run("once", "--at", NOW).stdout


def test_an_outlier_says_which_way_the_model_was_wrong(log):
    product = log([10] * 7 + [100], [10] * 8, outliers={"error_above": 50})
    product.metrics(NOW)
    [flag] = product.flags("outlier")
    assert (flag["id"], flag["predicted"], flag["actual"]) == ("7", 100, 10)
    assert flag["detail"] == "predicted 90 days too high"


def test_the_rarest_segment_values_are_pooled(log):
    values = ["common"] * 5 + ["(other)"] * 3 + ["rare", "rarer"]
    product = log([1] * 10, [2] * 10, {"city": values}, segments={"by": ["city"], "max_values": 2})
    assert segment_counts(product.metrics(NOW)) == {"common": 5, "(other)": 5}
    assert "rarest are pooled" in product.snapshot(NOW)["notes"][0]


def test_a_column_of_unique_values_is_pooled_whole(log):
    product = log([1] * 10_500, [2] * 10_500, segments={"by": ["id"]})
    assert segment_counts(product.metrics(NOW)) == {"(other)": 10_500}
    assert "over 10,000 values" in product.snapshot(NOW)["notes"][0]


def test_long_labels_are_shortened_and_stay_distinct(log):
    product = log(
        [1, 1], [2, 2], {"note": ["x" * 999 + "a", "x" * 999 + "b"]}, segments={"by": ["note"]}
    )
    assert [len(label) for label in segment_counts(product.metrics(NOW))] == [200, 200]


def test_a_model_stays_under_its_series_limit(log):
    columns = {f"c{n}": (np.arange(4000) // (n + 1) % 200).astype(str) for n in range(4)}
    product = log([1, 2] * 2000, np.arange(4000), columns, segments={"by": list(columns)})
    found = product.metrics(NOW)
    assert 10_000 < len(found) <= 20_000
    assert not found.select("segment_mae")
    assert sum(segment_counts(found, segment="c0").values()) == 4000


def test_old_versions_are_pooled(log):
    product = log(
        [1] * 7, [2] * 7, {"release": list("gfedcba")}, predictions={"version": "release"}
    )
    counts = {
        labels["version"]: n
        for labels, n in product.metrics(NOW).select("scored_predictions", **WEEK)
    }
    assert counts == dict.fromkeys("gfedc", 1) | {"(other)": 2}


def test_versions_that_start_or_end_are_marked(tmp_path, sqlite_url):
    ages = np.arange(0, 100, 0.25)
    asked = [NOW - age * DAY for age in ages]
    versions = np.where(ages < 3, "new", "old")
    store(
        sqlite_url,
        "predictions",
        {"id": ages * 4, "asked_at": asked, "predicted": 2, "v": versions},
    )
    store(
        sqlite_url,
        "actuals",
        {"id": ages * 4, "arrived_at": [t + 2 * DAY for t in asked], "actual": 2},
    )
    found = Product(tmp_path, sqlite_url, model(predictions={"version": "v"})).metrics(NOW)
    phases = {
        labels["version"]: labels["phase"]
        for labels, _ in found.select("version_phase", window="7d")
    }
    assert phases == {"new": "starting", "old": "ending"}


def test_past_the_cap_counts_stay_exact_and_the_newest_flags_are_listed(log, sqlite_url):
    product = log([1] * 48, [20] * 48, outliers={"actual_above": 15}, max_flags=10)
    assert product.metrics(NOW).value("flags", kind="outlier") == 48
    assert [flag["id"] for flag in product.flags("outlier")] == list(map(str, range(10)))
    assert "newest 10 of 48" in product.run("flags", "m", "--kind", "outlier").stderr
    execute(sqlite_url, "UPDATE actuals SET actual = 1 WHERE id < 30")
    assert product.metrics(NOW).value("flags", kind="outlier") == 18
    assert [flag["id"] for flag in product.flags("outlier")] == list(map(str, range(30, 40)))


def test_actuals_that_find_no_prediction_are_a_problem(log, sqlite_url):
    product = log([1] * 100, [2] * 100)
    assert product.snapshot(NOW)["problems"] == []
    execute(sqlite_url, "DELETE FROM predictions WHERE id < 30")
    [problem] = product.snapshot(NOW)["problems"]
    assert "30 of 100 actuals find no prediction" in problem


def test_predictions_purged_before_their_deadline_are_a_problem(log, sqlite_url):
    product = log([1] * 100, [None] * 100, overdue={"after": "15d"})
    problems = []
    for kept in (100, 90, 80):
        execute(sqlite_url, f"DELETE FROM predictions WHERE id >= {kept}")
        problems.append(product.snapshot(NOW + (100 - kept) * HOUR)["problems"])
    assert problems[:2] == [[], []]
    assert "being purged" in problems[2][0]
    product.configure(models={"m": product.settings["models"]["m"] | {"tolerance": 1}})
    assert product.snapshot(NOW + 20 * HOUR)["problems"] == problems[2], "a rebuild forgot it"


def test_text_from_the_database_stays_text(log, sqlite_url):
    product = log([1], [20], outliers={"actual_above": 15})
    execute(
        sqlite_url, *(f"UPDATE {t} SET id = '=1+1' || char(27)" for t in ("predictions", "actuals"))
    )
    product.metrics(NOW)
    assert "\n'=1+1" in product.run("flags", "m", "--format", "csv").stdout
    assert "=1+1\\x1b" in product.run("flags", "m").stdout


def test_rows_without_a_time_are_a_problem_only_while_they_arrive(log, sqlite_url):
    product = log([1] * 50, [2] * 50)
    timeless = "INSERT INTO actuals SELECT id, NULL, actual FROM actuals"
    execute(sqlite_url, timeless)
    assert product.snapshot(NOW)["problems"] == []
    execute(sqlite_url, timeless)
    assert "no readable time" in product.snapshot(NOW)["problems"][0]


def test_an_emptied_table_of_actuals_is_a_problem(log, sqlite_url):
    product = log([1] * 5, [2] * 5)
    product.metrics(NOW)
    execute(sqlite_url, "DELETE FROM actuals")
    assert "deleted" in product.snapshot(NOW)["problems"][0]


def test_a_log_that_lies_in_the_future_is_pointed_out(log):
    assert "in the future" in log([1], [2]).snapshot(NOW - 9 * DAY)["notes"][0]
