"""Synthetic logs, and the episodes that a backtest finds in them."""

import json

import numpy as np
import pandas as pd

from tests.support.product import Product
from tests.support.tables import execute, model, store

END = pd.Timestamp("2026-03-02")  # a Monday
DAY, HOUR = pd.Timedelta(days=1), pd.Timedelta(hours=1)


def orders(days=45, a_day=200, seed=0):
    """Errors are standard normal, so the MAE is 0.80. Actuals arrive after a minute."""
    random, size = np.random.default_rng(seed), days * a_day
    age = np.sort(random.uniform(0, days, size))[::-1]
    asked_at = (END - pd.to_timedelta(age, "D")).floor("s")
    return pd.DataFrame(
        {
            "id": np.arange(size),
            "age": age,
            "asked_at": asked_at,
            "arrived_at": asked_at + pd.Timedelta(minutes=1),
            "predicted": 10.0,
            "actual": 10 + random.normal(size=size),
            "carrier": random.choice(list("ABC"), size, p=[0.5, 0.3, 0.2]),
            "service": random.choice(["fast", "slow"], size),
            "size": random.uniform(0, 50, size),
        }
    )


def scale_errors(rows, where, factor):
    rows.loc[where, "actual"] = 10 + (rows.actual[where] - 10) * factor


def monitor(folder, rows, **settings):
    """A row whose actual is NaN has none."""
    url = f"sqlite:///{folder / 'log.db'}"
    store(url, "predictions", rows.drop(columns=["arrived_at", "actual"]), "replace")
    store(
        url, "actuals", rows[["id", "arrived_at", "actual"]].dropna().drop_duplicates(), "replace"
    )
    indexed = [("predictions", "id"), ("predictions", "asked_at"), ("actuals", "id")]
    for table, column in [*indexed, ("actuals", "arrived_at")]:
        execute(url, f"CREATE INDEX {table}_{column} ON {table} ({column})")
    return Product(folder, url, model(**{"windows": ["1d"]} | settings))


def backtest(product, start, end=0, step="1d"):
    """Between these numbers of days before END, as `started` and `ended` are too."""
    span = ["--from", (END - start * DAY).isoformat(), "--to", (END - end * DAY).isoformat()]
    found = json.loads(product.run("backtest", *span, "--step", step, "--format", "json").stdout)
    for episode in found:
        for name in ("started", "ended"):
            at = episode[f"{name}_at"]
            episode[name] = at and (END - pd.Timestamp(at).tz_convert(None)) / DAY
    return found


def named(episodes, alert):
    return [episode for episode in episodes if episode["alert"] == alert]
