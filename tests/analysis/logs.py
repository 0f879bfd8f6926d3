"""Made-up prediction logs, and the analysis commands run on them."""

import json

import numpy as np
import pandas as pd

from tests.support.product import Product
from tests.support.tables import NOW, model, store

HOUR = pd.Timedelta(hours=1)


def requests(size, seed=0, days=6, until=NOW - 2 * HOUR):
    """Predictions with two numbers and a category, and the `error` that each will have."""
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "id": np.arange(size),
            "asked_at": (until - pd.to_timedelta(random.random(size) * days, "D")).floor("ms"),
            "predicted": random.normal(20, 3, size).round(3),
            "weight": random.uniform(0, 100, size).round(1),
            "items": random.integers(1, 11, size),
            "shop": random.choice(list("ABCDE"), size),
            "error": random.normal(0, 1, size),
        }
    )


def logged(folder, url, log, actuals=None, **settings):
    """Unless `actuals` are given, each id's actual arrives an hour after its prediction."""
    if actuals is None:
        first = log.drop_duplicates("id")
        actuals = {
            "id": first.id,
            "arrived_at": first.asked_at + HOUR,
            "actual": first.predicted - first.error,
        }
    store(url, "predictions", log.drop(columns="error"))
    store(url, "actuals", actuals)
    defaults = {"unit": "euros", "features": ["weight", "items", "shop"]}
    return Product(folder, url, model(**defaults | settings))


def text(product, command, *words, status=0, at=NOW):
    return product.run(command, "m", *words, "--at", at.isoformat(), status=status).stdout


def ask(product, command, *words, **options):
    return json.loads(text(product, command, *words, "--format", "json", **options))
