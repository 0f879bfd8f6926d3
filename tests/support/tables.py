"""A small prediction log in any database."""

from datetime import datetime

import pandas as pd
import sqlalchemy as sa

from monitor.config.values import parse_url

NOW = datetime(2026, 3, 20, 12, 20)
"""In the past, and not on a whole hour."""

MODEL = {
    "unit": "days",
    "predictions": {"table": "predictions", "id": "id", "time": "asked_at", "value": "predicted"},
    "actuals": {"table": "actuals", "id": "id", "time": "arrived_at", "value": "actual"},
}


def model(predictions=(), actuals=(), **settings):
    """MODEL with some settings added or replaced."""
    sides = {"predictions": predictions, "actuals": actuals}
    return MODEL | {side: MODEL[side] | dict(keys) for side, keys in sides.items()} | settings


def engine(url):
    return sa.create_engine(parse_url(url), poolclass=sa.NullPool)


def store(url, table, rows, if_exists="append"):
    """`rows` is a DataFrame, or what makes one. The table is created if need be."""
    with engine(url).begin() as connection:
        pd.DataFrame(rows).to_sql(table, connection, index=False, if_exists=if_exists)


def execute(url, *statements):
    with engine(url).begin() as connection:
        for statement in statements:
            connection.execution_options(no_parameters=True).exec_driver_sql(statement)
