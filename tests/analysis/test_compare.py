import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks import workloads
from monitor.analysis.contrast import Match
from monitor.stats.table import Table
from tests.analysis.logs import ask, logged, requests, text
from tests.support.product import Product

VERSIONS = {"version": "version", "shadow": "version = 'new'"}


def beside(log, errors):
    """The log as version old, and the same ids with other errors as version new."""
    new = log.assign(version="new", predicted=log.predicted - log.error + errors, error=errors)
    return pd.concat([log.assign(version="old"), new])


def bounds(gap):
    return gap["difference"]["lower"], gap["difference"]["upper"]


def test_paired_figures_equal_scipys(tmp_path, sqlite_url):
    log = requests(2000)
    log.loc[:9, "error"] = 40
    errors = log.error * np.where(log.shop == "A", 1.3, 0.6)
    settings = {"outliers": {"error_above": 30}, "segments": {"by": ["shop"]}}
    product = logged(tmp_path, sqlite_url, beside(log, errors), predictions=VERSIONS, **settings)
    product.baseline(
        pd.DataFrame({"weight": [0, 80] * 5, "items": [1, 10] * 5, "shop": [*"ABCDE"] * 2})
    )
    found = ask(product, "compare", "old", "new", "--require", "better")

    assert (found["paired"], found["verdict"]) == (True, "better")
    subsets = {
        "all": log.id >= 0,
        "without_outliers": log.id > 9,
        "in_range": log.weight <= 80,
        "out_of_range": log.weight > 80,
    }
    assert [contrast["subset"] for contrast in found["subsets"]] == list(subsets)
    for contrast, rows in zip(found["subsets"], subsets.values(), strict=True):
        old, new = log.error[rows], errors[rows]
        for figure, pair in (("mae", (new.abs(), old.abs())), ("bias", (new, old))):
            expected = stats.ttest_rel(*pair).confidence_interval()
            assert bounds(contrast[figure]) == pytest.approx(expected)
        assert contrast["rmse"]["candidate"] == pytest.approx(np.sqrt((new**2).mean()))
    assert (found["segments"][0]["value"], found["segments"][0]["verdict"]) == ("A", "worse")
    assert "new is better than old" in text(product, "compare", "old", "new")
    assert ask(product, "compare", "new", "old", status=3)["verdict"] == "worse"


@pytest.mark.parametrize("paired", [True, False])
def test_the_interval_of_the_rmse_covers_the_truth(paired):
    random, covered = np.random.default_rng(0), 0
    for _ in range(400):
        common = random.normal(size=500) * paired
        errors = common + random.normal(size=(2, 500)) * [[1], [2]]
        old, new = (Table(error=e, absolute=np.abs(e), squared=e**2) for e in errors)
        gap = Match(old, new, paired).contrast("all", 0.05).rmse.difference
        covered += gap.lower < np.sqrt(paired + 4) - np.sqrt(paired + 1) < gap.upper
    assert 0.92 < covered / 400 < 0.98


def test_a_certain_gap_of_0_011_days_is_no_reason_to_switch(tmp_path, sqlite_url):
    log = requests(2000)
    log["error"] *= 0.432 / log.error.abs().mean()
    both = beside(log, log.error * (1 - 0.011 / 0.432))
    product = logged(tmp_path, sqlite_url, both, predictions=VERSIONS)
    found = ask(product, "compare", "old", "new")
    assert found["verdict"] == "no_difference"
    assert bounds(found["subsets"][0]["mae"]) == pytest.approx((-0.011, -0.011), abs=0.001)
    text(product, "compare", "old", "new", "--require", "better", status=3)
    assert ask(product, "compare", "old", "new", "--margin", "0.01")["verdict"] == "better"


def test_few_ids_decide_nothing_however_often_they_are_quoted(tmp_path, sqlite_url):
    log = requests(20)
    once = beside(log, log.error / 10)
    quotes = [once.assign(asked_at=once.asked_at + pd.Timedelta(seconds=n)) for n in range(10)]
    product = logged(tmp_path, sqlite_url, pd.concat(quotes), predictions=VERSIONS)
    found = ask(product, "compare", "old", "new", status=4)
    assert (found["verdict"], found["subsets"][0]["candidate_ids"]) == ("inconclusive", 20)


def test_versions_without_common_ids_are_unpaired(tmp_path, sqlite_url):
    log = requests(2000).sort_values("asked_at").assign(version=["old"] * 1200 + ["new"] * 800)
    log["error"] *= np.where(log.version == "new", 1.5, 1)
    product = logged(tmp_path, sqlite_url, log, predictions={"version": "version"})
    found = ask(product, "compare", "old", "new", status=3)
    sizes = (log.error[log.version == version].abs() for version in ("new", "old"))
    welch = stats.ttest_ind(*sizes, equal_var=False).confidence_interval()
    assert (found["paired"], found["verdict"]) == (False, "worse")
    assert bounds(found["subsets"][0]["mae"]) == pytest.approx(welch)
    assert "The comparison is unpaired" in text(product, "compare", "old", "new", status=3)


def test_a_version_too_new_to_judge_passes_no_gate(tmp_path, sqlite_url):
    shop = workloads.bookstore(5000, 20)
    is_new = shop.predictions.asked_at > workloads.END - pd.Timedelta(days=3)
    shop.predictions["version"] = np.where(is_new, "v2", "v1")
    shop.store(sqlite_url)
    product = Product(tmp_path, sqlite_url, shop.model)
    assert "old enough" in text(product, "compare", "v1", "v2", status=4, at=workloads.END)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["old", "nwe"], "choose from new, old"),
        (["old", "old"], "two different versions"),
        (["old", "new", "--margin", "nan"], "between 0 and 1"),
    ],
)
def test_bad_usage_is_no_verdict(tmp_path, sqlite_url, words, message):
    product = logged(tmp_path, sqlite_url, beside(requests(5), 0), predictions=VERSIONS)
    assert message in product.run("compare", "m", *words, "--at", "2026-03-21", status=2).stderr
