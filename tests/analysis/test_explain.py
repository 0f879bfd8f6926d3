import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks import workloads
from monitor import instants
from monitor.analysis.columns import roundest
from monitor.analysis.explain import explain
from monitor.analysis.run import read_sample
from monitor.cli.analysing import subject_of
from monitor.config.values import Span
from tests.analysis.logs import ask, logged, requests, text
from tests.support.product import Product
from tests.support.tables import NOW, execute


def paste(product):
    """What `explain` prints goes into the configuration. Returns the segments' figures by name."""
    printed = text(product, "explain")
    block = printed[printed.index("where:") :].partition("\n\n")[0]
    model = product.settings["models"]["m"]
    lines = [f"source: {product.settings['source']}", "models:", "  m:"]
    lines += [f"    {key}: {json.dumps(value)}" for key, value in model.items()]
    lines += ["    segments:", *(f"      {line}" for line in block.split("\n"))]
    product.config.write_text("\n".join(lines))
    [week] = [window for window in product.snapshot(NOW)["windows"] if window["name"] == "7d"]
    return {s["segment"]: s["figures"] for s in week["segments"] if s["version"] is None}


def test_finds_an_interaction_in_2_percent_of_50_000_rows(tmp_path, sqlite_url):
    log = requests(50_000)
    log["error"] -= (log.weight >= 90) & (log.shop == "C")
    [found] = ask(logged(tmp_path, sqlite_url, log), "explain")["findings"]

    bound = float(re.fullmatch(r"weight >= ([\d.]+) AND shop = C", found["rule"])[1])
    errors = log.error[(log.weight >= bound) & (log.shop == "C")]
    assert bound == pytest.approx(90, abs=1)
    assert found["figures"]["count"] == len(errors) == pytest.approx(1000, rel=0.1)
    assert (found["figures"]["bias_lower"], found["figures"]["bias_upper"]) == pytest.approx(
        stats.ttest_1samp(errors, 0).confidence_interval()
    )
    assert found["error_share"] == pytest.approx(errors.abs().sum() / log.error.abs().sum())
    assert found["held_out"]["count"] == pytest.approx(len(errors) / 2, rel=0.15)
    assert found["since"] is None


@pytest.mark.parametrize("size", [3_000, pytest.param(50_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("noise", ["standard_normal", "lognormal"])
def test_finds_nothing_in_noise(tmp_path, sqlite_url, noise, size):
    with subject_of(logged(tmp_path, sqlite_url, requests(size)).config, "m") as subject:
        sample = read_sample(subject, instants.from_datetime(NOW), instants.WEEK)
    quiet = 0
    for seed in range(20):
        errors = getattr(np.random.default_rng(seed), noise)(size=size)
        found = explain(replace(sample, table=sample.table.having(error=errors)), Span.parse("7d"))
        quiet += found.searched and not found.findings
    assert quiet >= 19


def test_predictions_for_one_id_are_one_piece_of_evidence(tmp_path, sqlite_url):
    once = requests(300)
    quotes = [once.assign(asked_at=once.asked_at + pd.Timedelta(seconds=n)) for n in range(30)]
    assert ask(logged(tmp_path, sqlite_url, pd.concat(quotes)), "explain")["findings"] == []


def test_finds_errors_that_are_large_both_ways(tmp_path, sqlite_url):
    log = requests(4000)
    log["error"] *= np.where(log["items"] >= 9, 3, 1)
    [found] = ask(logged(tmp_path, sqlite_url, log), "explain")["findings"]
    assert (found["rule"], found["reason"]) == ("items >= 9", "spread")


def test_says_since_when_a_carrier_has_been_slow(tmp_path, sqlite_url):
    shop = workloads.bookstore(12_000, 30, slowdown=1, slowdown_days=8)
    shop.store(sqlite_url)
    found = ask(Product(tmp_path, sqlite_url, shop.model), "explain", at=workloads.END)["findings"]
    assert found[0]["rule"] == "carrier = CarrierB"
    began = workloads.END.tz_localize("UTC") - pd.Timedelta(days=8)
    assert abs(pd.Timestamp(found[0]["since"]) - began) < pd.Timedelta(hours=12)
    assert found[0]["before"]["bias"] == pytest.approx(0.1, abs=0.05)
    assert not any("carrier" in other["rule"] for other in found[1:])


@pytest.mark.parametrize("days", [2, 8])
def test_an_unchanged_model_under_a_new_name_is_not_blamed(tmp_path, sqlite_url, days):
    shop = workloads.bookstore(15_000, 25)
    is_new = shop.predictions.asked_at > workloads.END - pd.Timedelta(days=days)
    shop.predictions["version"] = np.where(is_new, "v2", "v1")
    shop.store(sqlite_url)
    found = ask(Product(tmp_path, sqlite_url, shop.model), "explain", at=workloads.END)["findings"]
    assert not [finding["rule"] for finding in found if "version" in finding["rule"]]


def test_pasted_rules_select_the_same_rows(tmp_path, url):
    log, random = requests(6000), np.random.default_rng(1)
    odd = 'it\'s "${HOME}": #1 \\ 100%\n\x1b[2J'
    log["shop"] = log.shop.replace("A", odd).mask(log.shop == "B")
    log["weight"] = log.weight.mask(random.random(len(log)) < 0.1)
    log["Gift Wrap"] = random.random(len(log)) < 0.3
    log["error"] += np.select(
        [~(log.weight < 90), log.shop == odd, log.shop.isna() & log["Gift Wrap"]], [9, -6, 4]
    )
    product = logged(tmp_path, url, log, analysis={"columns": ["Gift Wrap"]})
    found = ask(product, "explain")["findings"]

    assert "\x1b" not in text(product, "explain")
    rules = " | ".join(finding["rule"] for finding in found)
    for part in ("(weight >= 90 OR weight IS NULL)", odd, "shop IS NULL AND Gift Wrap = true"):
        assert part in rules
    pasted = paste(product)
    for finding in found:
        assert pasted[finding["name"]]["count"] == finding["figures"]["count"]
        assert pasted[finding["name"]]["bias"] == pytest.approx(finding["figures"]["bias"])


@pytest.mark.parametrize(
    ("database", "statements"),
    [
        ("sqlite", ["UPDATE predictions SET weight = '' WHERE id % 10 = 0"]),
        ("postgresql", ["UPDATE predictions SET weight = 'NaN' WHERE id % 10 = 0"]),
        ("postgresql", ["ALTER TABLE predictions ALTER weight TYPE real"]),
    ],
)
def test_pasted_rules_survive_odd_numbers(tmp_path, request, database, statements):
    log, url = requests(3000), request.getfixturevalue(f"{database}_url")
    log["weight"] = (log.weight // 10 / 10).round(1)
    log["error"] += 3 * ((log.weight >= 0.7) & (log.id % 10 > 0))
    product = logged(tmp_path, url, log)
    execute(url, *statements)
    found = ask(product, "explain")["findings"][0]
    assert found["rule"] == "weight >= 0.7"
    assert paste(product)[found["name"]]["count"] == found["figures"]["count"]


def test_a_large_log_is_sampled_and_says_so(tmp_path, url):
    product = logged(tmp_path, url, requests(5000), analysis={"max_rows": 1000})
    found = ask(product, "explain")
    assert found["sample_share"] == 0.2
    assert found["overall"]["count"] == pytest.approx(1000, rel=0.12)
    assert found == ask(product, "explain")
    assert "a sample of 20.0%" in text(product, "explain")


def test_too_few_outcomes_are_not_a_clean_bill(tmp_path, sqlite_url):
    printed = text(logged(tmp_path, sqlite_url, requests(50)), "explain")
    assert "Only 50 outcomes" in printed
    assert "No segment" not in printed


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--column", "wieght"], "did you mean weight?"),
        (["--window", "200d"], "longer than the history"),
        (["--window", "soon"], "a number and a unit"),
    ],
)
def test_bad_options_are_named(tmp_path, sqlite_url, words, message):
    product = logged(tmp_path, sqlite_url, requests(5))
    assert message in product.run("explain", "m", *words, status=2).stderr


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, unique=True))
def test_a_bound_separates_its_neighbours(numbers):
    low, high = sorted(numbers[:2])
    assert low < roundest(low, high) <= high


def test_a_broad_lean_too_small_to_matter_hides_nothing(tmp_path, sqlite_url):
    log = requests(20_000)
    log["error"] += 0.15 * (log.weight > 50) + 0.7 * ((log["items"] == 10) & (log.shop == "A"))
    [found] = ask(logged(tmp_path, sqlite_url, log), "explain")["findings"]
    assert found["rule"] == "items >= 10 AND shop = A"


def test_names_keep_their_letters_and_are_numbered_as_listed(tmp_path, sqlite_url):
    log = requests(6000)
    log["error"] += 3 * (log.weight > 95) - 1.5 * (log.weight < 30)
    log = log.rename(columns={"weight": "größe"})
    found = ask(logged(tmp_path, sqlite_url, log, features=["größe"]), "explain")["findings"]
    assert [finding["name"] for finding in found] == ["found_größe", "found_größe_2"]


def test_all_but_a_few_easy_rows_are_no_segment(tmp_path, sqlite_url):
    log = requests(6000)
    log["error"] *= np.where(log.weight < 5, 0.1, 1)
    assert ask(logged(tmp_path, sqlite_url, log), "explain")["findings"] == []
