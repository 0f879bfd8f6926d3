"""The two versions of the delivery-time model."""

from collections import Counter

import numpy as np
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LinearRegression

from monitor.demo.simulation import CATEGORIES, NUMBERS, training_orders
from monitor.stats.table import Array, Table
from monitor.stats.training import Baseline, Feature, describe_categories, describe_numbers

MODEL = "delivery_time"
LIVE, CHALLENGER = "v1-linear", "v2-boosted"


class Versions:
    """Both are trained on the same orders, and both predict every new one."""

    def __init__(self) -> None:
        self._training = training_orders()
        inputs, days = _inputs(self._training), self._training["delivery_days"]
        boosting = GradientBoostingRegressor(n_estimators=80, learning_rate=0.15, random_state=0)
        self._fitted = {
            LIVE: LinearRegression().fit(inputs, days),
            CHALLENGER: boosting.fit(inputs, days),
        }

    def predict(self, orders: Table) -> dict[str, Array]:
        inputs = _inputs(orders)
        return {name: model.predict(inputs).round(3) for name, model in self._fitted.items()}

    def baselines(self) -> dict[str, Baseline]:
        orders = self._training
        features: dict[str, Feature] = {
            **{name: describe_numbers(orders[name]) for name in NUMBERS if name != "has_backorder"},
            **{name: describe_categories(Counter(orders[name].tolist())) for name in CATEGORIES},
        }
        return {
            version: Baseline(orders.size, features, describe_numbers(days), origin="the demo")
            for version, days in self.predict(orders).items()
        }


def _inputs(orders: Table) -> Array:
    one_hot = [orders[name] == value for name, values in CATEGORIES.items() for value in values]
    return np.column_stack([*(orders[name] for name in NUMBERS), *one_hot])
