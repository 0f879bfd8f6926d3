"""Prediction logs as different teams would name them, each with the errors that it holds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks import workloads
from tests.support.tables import NOW, store

DAY = pd.Timedelta(days=1)
ROWS = 1500


@dataclass
class Schema:
    tables: dict
    outcomes: pd.DataFrame
    """`arrived` and `error`, of every prediction that has an actual."""
    expected: dict
    """Settings that `init` has to find."""

    def store(self, url):
        for name, rows in self.tables.items():
            store(url, name, rows)


def _times(random, days=40):
    ages = pd.to_timedelta(np.sort(random.uniform(0, days, ROWS))[::-1], "D")
    return pd.Series((NOW - ages).floor("s"))


def _outcomes(arrived, predicted, actual):
    return pd.DataFrame({"arrived": arrived, "error": predicted - actual}).dropna()


def trips():
    """One table in camel case, whose actual is filled in later, with personal data."""
    random = np.random.default_rng(1)
    asked, eta = _times(random), random.uniform(300, 1800, ROWS).round()
    gave_up = random.random(ROWS) < 0.08
    took = pd.Series(eta + random.normal(0, 90, ROWS).round()).mask(gave_up)
    done = asked + pd.to_timedelta(took, "s")
    rows = {
        "tripId": [f"t-{n:05}" for n in range(ROWS)],
        "riderId": random.integers(0, 4000, ROWS),
        "requestedAt": asked,
        "updatedAt": done.fillna(asked),
        "completedAt": done,
        "etaSeconds": eta,
        "actualSeconds": took,
        "fare": (took / 60).round(2),
        "status": np.where(gave_up, "CANCELLED_BY_RIDER", "DONE"),
        "modelVersion": "2.1",
        "city": random.choice(["Lyon", "Porto", "Graz"], ROWS),
        "driverName": random.choice(["driver a", "driver b"], ROWS),
        "contact": random.choice(["a@example.org", "b@example.org"], ROWS),
        "remark": ["none"] * (ROWS - 20) + [f"gate code {n}" for n in range(20)],
        "distanceKm": random.uniform(1, 20, ROWS).round(2),
    }
    expected = {
        "unit": "seconds",
        "predictions.id": "tripId",
        "predictions.time": "requestedAt",
        "predictions.version": "modelVersion",
        "actuals": {"time": "completedAt", "value": "actualSeconds"},
        "features": ["city", "distanceKm"],
        "segments.by": ["city"],
    }
    return Schema({"Trips": rows}, _outcomes(done, eta, took), expected)


def houses():
    """Both tables have a serial number of their own, times are epochs, and most never sell."""
    random = np.random.default_rng(2)
    asked, estimate = _times(random, 60), random.uniform(2e5, 9e5, ROWS).round(-2)
    valuations = pd.DataFrame(
        {
            "id": range(ROWS),
            "listing_id": random.permutation(ROWS) + 100,
            "created_at": (asked - pd.Timestamp(0)) // pd.Timedelta(seconds=1),
            "estimate_low": estimate * 0.9,
            "estimate": estimate,
            "bedrooms": random.integers(1, 6, ROWS),
            "zip": random.choice([10115, 20095, 80331], ROWS),
        }
    )
    price = (estimate * random.normal(1, 0.05, ROWS)).round(-2)
    closed = (asked + pd.to_timedelta(random.uniform(1, 6, ROWS), "D")).dt.floor("s")
    sold = (random.random(ROWS) < 0.6) & (closed <= NOW)
    sales = pd.DataFrame(
        {"listing_id": valuations.listing_id, "closed_at": closed, "commission": price * 0.03}
    ).assign(price=price)[sold]
    sales.insert(0, "id", range(len(sales)))
    agents = {"id": [1, 2], "name": ["a", "b"], "rate": [0.03, 0.04]}
    expected = {
        "predictions.id": "listing_id",
        "predictions.value": "estimate",
        "actuals.value": "price",
        "categorical": ["zip"],
        "overdue": None,
    }
    tables = {"agents": agents, "sales": sales, "valuations": valuations}
    return Schema(tables, _outcomes(closed, estimate, price)[sold], expected)


def demand():
    """A composite id, one of whose parts has another name among the actuals."""
    random = np.random.default_rng(3)
    days = pd.date_range(end=NOW.date(), periods=41)[:-1]
    keys = pd.MultiIndex.from_product([[1, 2, 3], ["ink", "pen", "pad", "map"], days])
    keys = keys.to_frame(index=False, name=["store_id", "sku", "day"])
    expected_units = random.uniform(20, 80, len(keys)).round(1)
    units = random.poisson(expected_units)
    forecasts = keys.assign(created_at=keys.day - 1.25 * DAY, forecast_units=expected_units)
    sales = keys.assign(units=units, recorded_at=keys.day + 1.1 * DAY)
    tables = {
        "forecasts": forecasts.rename(columns={"day": "target_date"}),
        "daily_sales": sales.rename(columns={"day": "sale_date"}),
    }
    expected = {
        "predictions.id": ["store_id", "sku", "target_date"],
        "predictions.time": "created_at",
        "actuals.id": ["store_id", "sku", "sale_date"],
        "actuals.time": "recorded_at",
    }
    return Schema(tables, _outcomes(sales.recorded_at, expected_units, units), expected)


def repairs():
    """A reserved word for a table, a foreign key for an id, and no arrival time."""
    random = np.random.default_rng(4)
    asked, quote = _times(random), random.uniform(10, 40, ROWS).round(1)
    took = (quote + random.normal(0, 2, ROWS)).round(1)
    arrived = asked + pd.to_timedelta(took, "h")
    order = {"id": range(ROWS), "placed": asked, "quoted_hours": quote}
    order["group"] = random.choice(["phone", "laptop"], ROWS)
    work = pd.DataFrame({"order_id": range(ROWS), "work_hours": took, "parts": 2})[arrived <= NOW]
    expected = {
        "actuals": {"table": "jobs", "id": "order_id", "arrival": "elapsed", "value": "work_hours"},
        "segments.by": ["group"],
    }
    return Schema({"order": order, "jobs": work}, _outcomes(arrived, quote, took), expected)


def bookstore():
    shop = workloads.bookstore(4000)
    early = workloads.END - NOW
    predictions = shop.predictions.assign(
        asked_at=(shop.predictions.asked_at - early).dt.floor("s")
    )
    actuals = shop.actuals.assign(arrived_at=(shop.actuals.arrived_at - early).dt.floor("s"))
    actuals = actuals[actuals.arrived_at <= NOW]
    both = predictions.merge(actuals)
    tables = {"predictions": predictions, "actuals": actuals, "training": shop.training}
    expected = {
        "predictions.version": "version",
        "segments.by": ["service", "carrier", "warehouse", "backordered"],
    }
    return Schema(tables, _outcomes(both.arrived_at, both.predicted, both.actual), expected)
