import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import jensenshannon

from monitor.analysis import distances
from tests.analysis.logs import ask, logged, requests, text

TRAINING = requests(4000, seed=9).drop(columns="error")


def drifts(folder, url, log, training=TRAINING):
    product = logged(folder, url, log)
    product.baseline(training)
    return {found["feature"]: found for found in ask(product, "drift")["features"]}


@pytest.mark.parametrize("seed", range(5))
def test_distances_equal_scipys_and_ignore_the_row_count(seed):
    random = np.random.default_rng(seed)
    (p, q), (u, v) = random.integers(5, 500, (2, 12)), random.normal(size=(2, 12))
    for seen in (q, q * 1000):
        assert distances.psi(p, seen) == pytest.approx(stats.entropy(p, q) + stats.entropy(q, p))
        assert distances.jensen_shannon(p, seen) == pytest.approx(jensenshannon(p, q, base=2))
        assert distances.wasserstein(u, p, v, seen) == pytest.approx(
            stats.wasserstein_distance(u, v, p, q)
        )


def test_drift_from_histograms_matches_scipy_on_the_rows(tmp_path, sqlite_url):
    log = requests(4000)
    log["weight"] = (log.weight + 25).mask(log.id % 10 == 0)
    log["predicted"] *= 1.1
    log["shop"] = log.shop.replace("E", "F")
    before = requests(1000, days=3, until=log.asked_at.min() - pd.Timedelta(days=2))
    found = drifts(tmp_path, sqlite_url, pd.concat([log, before.assign(id=-1 - before.id)]))

    for feature, column in (("weight", "weight"), (None, "predicted")):
        moved = stats.wasserstein_distance(TRAINING[column], log[column].dropna())
        assert found[feature]["wasserstein"] == pytest.approx(moved, rel=0.03)
        assert found[feature]["mean"] == pytest.approx(log[column].mean())
        assert found[feature]["level"] == "large"
    shares = pd.concat([TRAINING.shop.value_counts(), log.shop.value_counts()], axis=1).fillna(0)
    assert found["shop"]["jensen_shannon"] == pytest.approx(jensenshannon(*shares.T.values, 2))
    assert found["shop"]["unseen"] == ["F"]
    assert found["shop"]["unseen_ratio"] == pytest.approx((log.shop == "F").mean())
    assert (found["weight"]["missing_ratio"], found["weight"]["baseline_missing_ratio"]) == (0.1, 0)
    assert found["items"]["level"] == "none"


@pytest.mark.parametrize(
    ("rows", "levels"), [(40, {"too_few"}), (120, {"too_few", "none"}), (5000, {"none"})]
)
def test_unchanged_inputs_never_drift(tmp_path, sqlite_url, rows, levels):
    found = drifts(tmp_path, sqlite_url, requests(rows))
    assert len(found) == 4
    assert {feature["level"] for feature in found.values()} <= levels


def test_without_a_baseline_it_says_what_to_do(tmp_path, sqlite_url):
    assert "model-monitor baseline" in text(logged(tmp_path, sqlite_url, requests(20)), "drift")


def test_a_feature_that_the_baseline_lacks_is_said_to_be_unknown(tmp_path, sqlite_url):
    product = logged(tmp_path, sqlite_url, requests(200))
    product.baseline(TRAINING.drop(columns=["weight", "predicted"]), "--skip-missing")
    assert "baseline lacks: weight, the predicted value." in text(product, "drift")
