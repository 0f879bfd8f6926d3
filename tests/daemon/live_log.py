"""A prediction log that reaches up to the present, and goes on changing."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import sqlalchemy as sa

from tests.support.tables import engine, execute, model, store

DAYS = 20


def now():
    return datetime.now(UTC).replace(tzinfo=None)


class LiveLog:
    """No row is about to cross the edge of a window or a deadline, so figures hold still."""

    def __init__(self, url, orders=300, prefix="", seed=0):
        self.url, self._random, self._orders = url, np.random.default_rng(seed), orders
        self.predictions, self.actuals = f"{prefix}predictions", f"{prefix}actuals"
        self._engine = engine(url)
        self.model = model(
            {"table": self.predictions},
            {"table": self.actuals},
            windows=["7d", "30d"],
            features=["distance"],
            segments={"by": ["carrier"]},
            outliers={"actual_above": 15},
            overdue={"after": "10d"},
            alerts={"ModelErrorHigh": {"mae_above": 0.1}},  # so that one always fires
        )
        self.training = pd.DataFrame({"distance": np.linspace(10, 990, 200)})
        if url.startswith("sqlite"):
            with self._engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        self._add(np.arange(orders), self._ages(orders), answered=0.95)

    def mae(self):
        """Over the 30d window, which holds every row."""
        join = f"{self.predictions} JOIN {self.actuals} USING (id)"
        with self._engine.connect() as connection:
            return connection.scalar(sa.text(f"SELECT avg(abs(predicted - actual)) FROM {join}"))

    def add_order(self):
        self._add([self._orders], [timedelta(seconds=1)], answered=1)
        self._orders += 1

    def change(self):
        """A new order, a backfill, a correction or a deletion."""
        id, kind = self._random.integers(self._orders), self._random.integers(6)
        if kind < 2:
            self.add_order()
        elif kind == 2:
            self._add([self._orders], self._ages(1), answered=0.5)
            self._orders += 1
        elif kind == 3:
            actual = self._random.uniform(1, 20)
            execute(self.url, f"UPDATE {self.actuals} SET actual = {actual} WHERE id = {id}")
        else:
            table = self.actuals if kind == 4 else self.predictions
            execute(self.url, f"DELETE FROM {table} WHERE id = {id}")

    def _ages(self, size):
        days = self._random.integers(DAYS, size=size) + self._random.uniform(0.1, 0.9, size)
        return pd.to_timedelta(days, "D")

    def _add(self, ids, ages, answered):
        random, size = self._random, len(ids)
        asked = pd.DataFrame({"id": ids, "asked_at": (now() - pd.to_timedelta(ages)).floor("us")})
        features = {
            "predicted": random.uniform(2, 5, size),
            "carrier": random.choice(["A", "B", "C"], size),
            "distance": random.uniform(0, 1000, size),
        }
        actual = (
            features["predicted"] + random.normal(size=size) + 15 * (random.random(size) < 0.02)
        )
        arrived = pd.DataFrame({"id": ids, "arrived_at": asked.asked_at, "actual": actual})
        store(self.url, self.predictions, asked.assign(**features))
        store(self.url, self.actuals, arrived[random.random(size) < answered])


@contextmanager
def repeatedly(action, seconds):
    """Calls `action` on a thread while the block lasts. Its failure fails the block."""
    done = threading.Event()

    def repeat():
        while not done.wait(seconds):
            action()

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(repeat)
        try:
            yield
        finally:
            done.set()
        running.result()
