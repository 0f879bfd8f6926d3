"""The two versions of the delivery-time model."""

import numpy as np
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LinearRegression

from monitor.demo.simulation import CATEGORIES, NUMBERS, training_orders
from monitor.stats.table import Array, Table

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

    def training_data(self) -> dict[str, Table]:
        """By version, with what it predicts for those orders."""
        predictions = self.predict(self._training).items()
        return {name: self._training.having(predicted_days=days) for name, days in predictions}


def _inputs(orders: Table) -> Array:
    one_hot = [orders[name] == value for name, values in CATEGORIES.items() for value in values]
    return np.column_stack([*(orders[name] for name in NUMBERS), *one_hot])
