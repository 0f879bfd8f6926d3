"""After any sequence of changes to the tables, the figures are those of a fresh computation.

Each cycle starts from the stored state alone, as after a restart.
"""

import random
from datetime import timedelta

import pandas as pd
import pytest
import sqlalchemy as sa

from monitor.cycle import refresh, tracker
from monitor.source.dialects.base import Dialect
from tests.support import tables
from tests.support.oracle import Oracle
from tests.support.product import Product

# Coarse, so that times often coincide with each other, with whole hours and with window edges.
TICK = timedelta(minutes=20)
TICKS_PER_DAY = 72
COLUMNS = {
    "predictions": {
        "asked_at": sa.DateTime,
        "predicted": sa.Double,
        "version": sa.String(9),
        "carrier": sa.String(9),
        "weight": sa.Double,
        "cancelled": sa.Boolean,
        "shadow": sa.Boolean,
        "scanned_at": sa.DateTime,
    },
    "actuals": {"arrived_at": sa.DateTime, "actual": sa.Double},
}
RULES = [
    {"after": "2d"},
    {"past_prediction": "6h"},
    {"idle": "1d"},
    {"after": "3d", "idle": "2d", "past_prediction": "1d"},
]


class Shop:
    """Two tables that change at random. `reach` is how many days back their rows may lie."""

    def __init__(self, url, seed, reach):
        self.random, self.now, self.reach = random.Random(seed), tables.NOW, reach
        self.engine, self.text_ids = tables.engine(url), seed % 2
        self.oddities = [None] + [float("nan"), float("inf")] * url.startswith("postgresql")
        self.rows = {"predictions": [], "actuals": []}
        metadata, id_type = sa.MetaData(), sa.String(9) if self.text_ids else sa.Integer
        for name, columns in COLUMNS.items():
            sa.Table(name, metadata, *(sa.Column(*c) for c in ({"id": id_type} | columns).items()))
        metadata.create_all(self.engine)
        self.tables = metadata.tables
        for _ in range(150):
            self.order()

    def value(self, column):
        chance = self.random.random()
        match column:
            case "id":
                number = self.random.randrange(400)
                return None if chance < 0.02 else f"id-{number}" if self.text_ids else number
            case "asked_at" | "arrived_at" | "scanned_at":
                ticks = self.random.randrange(-20, self.reach * TICKS_PER_DAY)
                return (
                    None
                    if chance < (0.6 if column == "scanned_at" else 0.02)
                    else self.now - ticks * TICK
                )
            case "predicted" | "actual":
                return (
                    self.random.choice(self.oddities)
                    if chance < 0.1
                    else self.random.uniform(-0.5, 3)
                )
            case "cancelled" | "shadow":
                return chance < 0.08
        choices = {
            "version": ["a", "b"],
            "carrier": ["x", "y", None],
            "weight": [0, 5, 10, 11, None],
        }
        return self.random.choice(choices[column])

    def row(self, table, **given):
        return {column: self.value(column) for column in ("id", *COLUMNS[table])} | given

    def order(self):
        asked = self.row("predictions")
        self.rows["predictions"].append(asked)
        if asked["asked_at"] and self.random.random() < 0.7:
            arrived_at = asked["asked_at"] + self.random.randrange(2 * TICKS_PER_DAY) * TICK
            self.rows["actuals"].append(self.row("actuals", id=asked["id"], arrived_at=arrived_at))

    def change(self):
        table = self.random.choice(list(self.rows))
        rows, action = self.rows[table], self.random.random()
        row = self.random.choice(rows)
        if action < 0.15:
            self.order()
        elif action < 0.35:
            rows.append(self.row(table, id=row["id"]))
        elif action < 0.45:  # a repeat, perhaps with another value
            value = "predicted" if table == "predictions" else "actual"
            rows.append(row | {value: self.random.choice([row[value], self.value(value)])})
        elif action < 0.65:
            rows.remove(row)
        else:
            column = self.random.choice(list(row))
            repeats, value = (
                [other for other in rows if repr(other) == repr(row)],
                self.value(column),
            )
            for each in repeats:  # repeats that tie on their value must stay alike
                each[column] = value

    def purge_actuals(self):
        horizon = self.now - TICKS_PER_DAY * TICK
        self.rows["actuals"] = [
            r for r in self.rows["actuals"] if (r["arrived_at"] or horizon) >= horizon
        ]

    def save(self):
        with self.engine.begin() as connection:
            for name, rows in self.rows.items():
                connection.execute(self.tables[name].delete())
                connection.execute(self.tables[name].insert(), rows)


def shop_product(folder, url, rule, history):
    statuses = {"cancelled": "cancelled", "shadow": "shadow", "last_activity": "scanned_at"}
    model = tables.model(
        predictions={"version": "version", **statuses},
        windows=["30m", "1d", "3d"],
        features=["weight"],
        segments={"by": ["carrier"]},
        outliers={"actual_above": 2.5},
        overdue=rule,
        history=history,
    )
    product = Product(folder, url, model)
    product.baseline(pd.DataFrame({"weight": [0, 10]}))
    return product, model


@pytest.fixture(autouse=True)
def read_no_hour_needlessly(monkeypatch):
    """In tables this small all gaps would be read too, which could hide a missed hour."""
    monkeypatch.setattr(refresh, "_ROWS_WORTH_A_PERIOD", 1)


def run_shop(tmp_path, url, seed, history, waits, steps=8):
    shop = Shop(url, seed, reach=6)
    product, model = shop_product(tmp_path, url, RULES[seed % len(RULES)], history)
    for step in range(steps):
        for _ in range(shop.random.choice([0, 1, 3, 20])):
            shop.change()
        if step == steps - 3:
            shop.purge_actuals()
        shop.save()
        shop.now += shop.random.choice(waits) * TICK
        Oracle(model, *shop.rows.values(), shop.now).assert_matches(product)


@pytest.mark.parametrize(
    "seed", [0, 1, 2, *(pytest.param(n, marks=pytest.mark.slow) for n in range(3, 23))]
)
def test_changes_within_the_history_show_in_the_next_cycle(tmp_path, url, seed):
    run_shop(tmp_path, url, seed, history="30d", waits=[0, 1, 2, 7, 40])


def test_changes_from_before_the_history_show_within_a_day(tmp_path, url):
    run_shop(tmp_path, url, seed=3, history="4d", waits=[TICKS_PER_DAY + 1], steps=4)


@pytest.mark.parametrize("rebuild_share", [0.25, 100])
def test_reading_in_many_batches_gives_the_same(tmp_path, url, monkeypatch, rebuild_share):
    monkeypatch.setattr(Dialect, "batch_values", 400)
    monkeypatch.setattr(tracker, "_FEW_ROWS", 50)
    monkeypatch.setattr(tracker, "_REBUILD_SHARE", rebuild_share)
    run_shop(tmp_path, url, seed=4 + (rebuild_share > 1), history="30d", waits=[1, 30], steps=4)


def test_rows_leave_the_history_as_time_passes(tmp_path, sqlite_url):
    shop = Shop(sqlite_url, seed=6, reach=6)
    product, model = shop_product(tmp_path, sqlite_url, RULES[3], history="3d")
    shop.save()
    for ticks in (0, 1, 1, 5, 50, 100, 400):
        shop.now += ticks * TICK
        Oracle(model, *shop.rows.values(), shop.now).assert_matches(product)
