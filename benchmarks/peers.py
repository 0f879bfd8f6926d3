"""The monitor's job on the bookstore, done as a user would do it instead.

    python -m benchmarks.peers {sql,pandas,polars} URL AS_OF SEGMENTS [JOINED_TABLE]

Each gives MAE, RMSE, R² and bias for three windows, with and without outliers, overall and by
segment, and counts overdue and out-of-range orders. None of them handles repeated or bad rows, or
keeps flags, percentiles or history. The time leaves out imports.
"""

import json
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import product
from typing import Any

import numpy as np
import sqlalchemy as sa

from monitor.config.values import parse_url

SLICES = list(product((1, 7, 30), ("all", "without_outliers")))
Results = Iterator[tuple[tuple[Any, ...], tuple[float, ...]]]
"""(days, subset, and perhaps segment and value), with MAE, RMSE, R² and bias."""


@dataclass
class Task:
    connection: sa.Connection
    at: datetime
    segments: list[str]
    joined: str | None

    def ago(self, days: int) -> str:
        prefix = "" if self.connection.dialect.name == "sqlite" else "TIMESTAMP "
        return f"{prefix}'{self.at - timedelta(days):%Y-%m-%d %H:%M:%S.%f}'"

    @property
    def rows(self) -> str:
        return (
            f"SELECT predicted, actual, {', '.join(self.segments)}, CASE WHEN arrived_at >"
            f" {self.ago(1)} THEN 1 WHEN arrived_at > {self.ago(7)} THEN 7 ELSE 30 END AS days"
            f" FROM {self.joined or 'actuals a JOIN predictions p ON p.id = a.id'}"
            f" WHERE arrived_at > {self.ago(30)} AND arrived_at <= {self.ago(0)}"
        )

    def counts(self) -> list[int]:
        arrived = f"arrived_at <= {self.ago(0)}"
        missing = f"NOT EXISTS (SELECT 1 FROM actuals a WHERE a.id = p.id AND {arrived})"
        conditions = [
            f"asked_at > {self.ago(90)} AND asked_at < {self.ago(15)} AND "
            + (f"(arrived_at IS NULL OR NOT {arrived})" if self.joined else missing),
            f"asked_at > {self.ago(30)} AND asked_at <= {self.ago(0)}"
            " AND NOT (distance_km BETWEEN 0 AND 1000 AND books BETWEEN 1 AND 12)",
        ]
        queries = (
            f"SELECT count(*) FROM {self.joined or 'predictions'} p WHERE {c}" for c in conditions
        )
        return [self.connection.exec_driver_sql(query).scalar_one() for query in queries]


def with_sql() -> Callable[[Task], Results]:
    """One pass and one GROUP BY, whose few rows are then added up."""

    def run(task: Task) -> Results:
        keys, error = ", ".join(["days", "actual > 15", *task.segments]), "(predicted - actual)"
        terms = error, f"abs{error}", f"{error} * {error}", "actual", "actual * actual"
        sums = ", ".join(["count(*)", *(f"sum({term})" for term in terms)])
        totals: defaultdict[tuple[Any, ...], Any] = defaultdict(float)
        for age, is_outlier, *rest in task.connection.exec_driver_sql(
            f"SELECT {keys}, {sums} FROM ({task.rows}) AS scored GROUP BY {keys}"
        ):
            cell = np.array(rest[-6:], float)
            for days, subset in SLICES:
                if age <= days and (subset == "all" or not is_outlier):
                    for part in [(), *zip(task.segments, rest, strict=False)]:
                        totals[days, subset, *part] += cell
        for key, (n, signed, absolute, squared, first, second) in totals.items():
            yield (
                key,
                (
                    absolute / n,
                    (squared / n) ** 0.5,
                    1 - squared / (second - first**2 / n),
                    signed / n,
                ),
            )

    return run


def with_pandas() -> Callable[[Task], Results]:
    import pandas as pd
    from sklearn import metrics

    scores = metrics.mean_absolute_error, metrics.root_mean_squared_error, metrics.r2_score

    def figures(rows: pd.DataFrame) -> tuple[float, ...]:
        actual, predicted = rows["actual"].to_numpy(), rows["predicted"].to_numpy()
        return *(score(actual, predicted) for score in scores), (predicted - actual).mean()

    def run(task: Task) -> Results:
        frame = pd.read_sql(
            task.rows, task.connection, dtype=dict.fromkeys(task.segments, "category")
        )
        for days, subset in SLICES:
            rows = frame[(frame["days"] <= days) & ((frame["actual"] <= 15) | (subset == "all"))]
            yield (days, subset), figures(rows)
            for segment in task.segments:
                for value, part in rows[["actual", "predicted"]].groupby(
                    rows[segment], observed=True
                ):
                    yield (days, subset, segment, value), figures(part)

    return run


def with_polars() -> Callable[[Task], Results]:
    import connectorx  # noqa: F401
    import polars as pl
    import pyarrow  # noqa: F401

    actual = pl.col("actual")
    error = pl.col("predicted") - actual
    mse = error.pow(2).mean()
    figures = {
        "mae": error.abs().mean(),
        "rmse": mse.sqrt(),
        "r2": 1 - mse / actual.var(0),
        "bias": error.mean(),
    }

    def run(task: Task) -> Results:
        url = task.connection.engine.url
        frame = pl.read_database_uri(
            task.rows, url.set(url.get_backend_name()).render_as_string(False)
        )
        for days, subset in SLICES:
            rows = frame.filter(
                pl.col("days") <= days, actual <= (np.inf if subset == "all" else 15)
            )
            yield (days, subset), rows.select(**figures).row(0)
            for segment in task.segments:
                for value, *found in rows.group_by(segment).agg(**figures).iter_rows():
                    yield (days, subset, segment, value), tuple(found)

    return run


def main(name: str, url: str, at: str, segments: str, joined: str | None = None) -> None:
    run = {"sql": with_sql, "pandas": with_pandas, "polars": with_polars}[name]()
    engine = sa.create_engine(parse_url(url))
    started = time.perf_counter()
    with engine.connect() as connection:
        task = Task(connection, datetime.fromisoformat(at), segments.split(","), joined)
        figures, counts = list(run(task)), task.counts()
    print(
        json.dumps({"seconds": time.perf_counter() - started, "figures": figures, "counts": counts})
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
