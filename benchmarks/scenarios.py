"""The bookstore in the sizes, layouts and databases that the speed benchmark covers."""

import hashlib
import uuid
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import workloads
from benchmarks.workloads import Workload
from tests.support import trino
from tests.support.tables import execute

_TRINO_SEED_ROWS = 50_000


@dataclass(frozen=True)
class Scenario:
    orders: int
    database: str = "postgresql"
    uuids: bool = False
    one_table: bool = False
    arrival_time: bool = True
    indexes: bool = True
    segment_values: int | None = None
    """One segment with this many values, in place of three with 17 in all."""
    features: int = 2
    peers: tuple[str, ...] = ("sql", "pandas")

    @property
    def joined_table(self) -> list[str]:
        return ["predictions"] * self.one_table

    def prepare(
        self, url: str, end: pd.Timestamp, seed: int
    ) -> tuple[dict[str, Any], pd.DataFrame]:
        """Stores 60 days of orders up to `end`, and gives the settings and training rows."""
        on_trino = self.database == "trino"
        load = self._vary(
            workloads.bookstore(_TRINO_SEED_ROWS if on_trino else self.orders, seed=seed), end
        )
        if on_trino:
            _multiply_on_trino(url, load, self.orders // _TRINO_SEED_ROWS)
        elif self.one_table:
            orders = load.predictions.merge(load.actuals, how="left")
            workloads.store(url, "predictions", orders, ["id", "asked_at", "arrived_at"])
        else:
            load.store(url, self.indexes)
        extra = {f"x{n}": [-9, 9] for n in range(self.features - 2)}
        return load.model, pd.DataFrame({"distance_km": [0, 1000], "books": [1, 12], **extra})

    def _vary(self, load: Workload, end: pd.Timestamp) -> Workload:
        random, shift = np.random.default_rng(0), end - workloads.END
        asked, arrived, model = load.predictions, load.actuals, load.model
        asked["asked_at"] += shift
        arrived = arrived.assign(arrived_at=arrived["arrived_at"] + shift).query(
            "arrived_at <= @end"
        )
        if self.uuids:
            digests = (hashlib.sha1(b"%d" % n).digest()[:16] for n in range(self.orders + 1))
            ids = np.array([str(uuid.UUID(bytes=digest)) for digest in digests], object)
            asked, arrived = (rows.assign(id=ids[rows["id"]]) for rows in (asked, arrived))
        if self.segment_values:
            names = [f"Town {n}" for n in range(self.segment_values)]
            asked["town"] = pd.Categorical.from_codes(
                random.integers(len(names), size=len(asked)), names
            )
            model["segments"] = {"by": ["town"]}
        for n in range(self.features - 2):
            asked[f"x{n}"] = random.normal(size=len(asked)).round(3)
            model["features"].append(f"x{n}")
        if self.one_table:
            model["actuals"] = {"time": "arrived_at", "value": "actual"}
        if not self.arrival_time:
            model["actuals"] = model["actuals"] | {"time": None, "arrival": "elapsed"}
        return replace(load, predictions=asked, actuals=arrived)


def _multiply_on_trino(url: str, load: Workload, copies: int) -> None:
    """Rows cannot be sent to Trino quickly, so the cluster copies each order under new ids."""
    for table, rows in (("predictions", load.predictions), ("actuals", load.actuals)):
        trino.load(url, f"{table}_seed", rows)
        columns = ", ".join([f"id * {copies} + copy AS id", *rows.columns.drop("id")])
        numbers = f"UNNEST(sequence(0, {copies - 1})) AS copies (copy)"
        execute(
            url, f"CREATE TABLE {table} AS SELECT {columns} FROM {table}_seed CROSS JOIN {numbers}"
        )


MILLION = 1_000_000
SCENARIOS = {
    "4M": Scenario(4 * MILLION, peers=("sql", "pandas", "polars")),
    "10k": Scenario(10_000),
    "1M": Scenario(MILLION),
    "1M-uuid": Scenario(MILLION, uuids=True),
    "1M-one-table": Scenario(MILLION, one_table=True),
    "1M-no-arrival-time": Scenario(MILLION, one_table=True, arrival_time=False),
    "1M-no-indexes": Scenario(MILLION, indexes=False),
    "1M-5-values": Scenario(MILLION, segment_values=5),
    "1M-1000-values": Scenario(MILLION, segment_values=1000),
    "1M-50-features": Scenario(MILLION, features=50),
    "10k-sqlite": Scenario(10_000, "sqlite"),
    "1M-sqlite": Scenario(MILLION, "sqlite"),
    "1M-mariadb": Scenario(MILLION, "mariadb"),
    "40M": Scenario(40 * MILLION, peers=("sql",)),
    "10M-trino": Scenario(10 * MILLION, "trino", peers=("sql",)),
}
