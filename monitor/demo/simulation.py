"""The bookstore's orders, and how long each really takes to arrive.

Times count from the moment that the demo first ran, and every day has a seed of its own. So each
new demo shows the same figures, and a second run carries on where the first one stopped.
"""

from functools import lru_cache

import numpy as np
from numpy.random import Generator, default_rng

from monitor.instants import DAY, MINUTE
from monitor.stats.table import Array, Table, concat

HISTORY_DAYS = 90
ORDERS_A_DAY = 400
SLOW_CARRIER = "Heron"
SLOW_SINCE = -14 * DAY
LOST_DAYS = (15, 38)
CATEGORIES = {
    "carrier": {"Falcon": 0.45, "Heron": 0.25, "Swift": 0.3},
    "shipping_method": {"Economy": 0.25, "Express": 0.2, "Standard": 0.55},
    "warehouse": {"East": 0.35, "North": 0.4, "South": 0.25},
}
NUMBERS = ("distance_km", "item_count", "queue_hours", "has_backorder")

_SEED = 1
_DAILY, _TRAINING, _SIGNED, _RUSH = range(4)
_IDS_A_BATCH = 1000


def training_orders() -> Table:
    """Last year's: none lost, none past 1,000 km and none of more than 12 books."""
    random = default_rng([_SEED, _TRAINING])
    orders = _ordinary_orders(random, 6000)
    return orders.having(delivery_days=_usual_days(random, orders))


def orders_under_way(start: int, end: int) -> Table:
    """At least those that are placed or delivered between the two times."""
    first = max(start // DAY - LOST_DAYS[1], -HISTORY_DAYS)
    return concat([_special_orders(), *map(_orders_of, range(first, end // DAY + 1))])


@lru_cache(maxsize=64)
def _orders_of(day: int) -> Table:
    batch = day + HISTORY_DAYS
    random = default_rng([_SEED, _DAILY, batch])
    placed = day * DAY + np.sort(random.integers(DAY, size=random.poisson(ORDERS_A_DAY)))
    return _numbered(_todays_orders(random, placed), 100 + batch)


@lru_cache(maxsize=1)
def _special_orders() -> Table:
    return concat([_signed_editions(), *_rush()])


def _signed_editions() -> Table:
    random = default_rng([_SEED, _SIGNED])
    placed = random.integers(-20 * DAY, -15 * DAY, 12)
    orders = _ordinary_orders(random, len(placed))
    orders.update(
        placed=placed,
        delivery_days=_usual_days(random, orders),
        is_signed=np.ones(orders.size, bool),
        status=np.full(orders.size, "shipped"),
    )
    return _numbered(orders, 97)


def _rush() -> tuple[Table, Table]:
    """More orders, and more deliveries, in the first ten minutes: something to watch.

    Few enough not to skew the estimates, to which parcels that all arrive at once look late.
    """
    random = default_rng([_SEED, _RUSH])
    times = np.linspace(0, 10 * MINUTE, 40).astype(np.int64)
    ordered, delivered = _todays_orders(random, times), _todays_orders(random, times)
    delivered.update(placed=times - _duration(delivered))
    return _numbered(ordered, 98), _numbered(delivered, 99)


def _numbered(orders: Table, batch: int) -> Table:
    return orders.having(
        order_id=batch * _IDS_A_BATCH + np.arange(orders.size),
        delivered=orders["placed"] + _duration(orders),
    )


def _duration(orders: Table) -> Array:
    microseconds: Array = (orders["delivery_days"] * DAY).round().astype(np.int64)
    return microseconds


def _ordinary_orders(random: Generator, size: int) -> Table:
    orders = Table(
        distance_km=np.clip(random.gamma(2.2, 150, size), 5, 1000).round(),
        item_count=np.minimum(random.geometric(0.38, size), 12),
        queue_hours=np.clip(random.gamma(2, 6, size), 1, 48).round(1),
        has_backorder=random.random(size) < 0.1,
    )
    for name, shares in CATEGORIES.items():
        orders[name] = random.choice(list(shares), size, p=list(shares.values()))
    return orders


def _usual_days(random: Generator, orders: Table) -> Array:
    """Distance counts for less the faster the service, which a linear model cannot learn."""
    method = orders["shipping_method"]
    pace = np.select([method == "Express", method == "Economy"], [0.8, 3.1], 2.0)
    travel = pace * np.sqrt(np.minimum(orders["distance_km"], 1000) / 330)
    packing = 0.6 + orders["queue_hours"] / 24 + 0.04 * np.minimum(orders["item_count"], 12)
    waiting = 1.9 * orders["has_backorder"] + 0.2 * (orders["warehouse"] == "South")
    chance = random.gamma(6, 0.19, orders.size) - 0.9
    days: Array = np.maximum(packing + travel + waiting + chance, 0.3).round(3)
    return days


def _todays_orders(random: Generator, placed: Array) -> Table:
    """Since the models were trained, the shop has begun to serve libraries and other countries."""
    size = len(placed)
    orders = _ordinary_orders(random, size).having(placed=placed)
    institutional, far = random.random(size) < 0.008, random.random(size) < 0.012
    orders["item_count"][institutional] = random.integers(20, 121, institutional.sum())
    orders["distance_km"][far] = random.integers(1050, 1900, far.sum())
    days = _usual_days(random, orders) + _new_delays(random, orders)
    lost = random.random(size) < 0.005
    return orders.having(
        delivery_days=np.where(lost, random.uniform(*LOST_DAYS, size), days).round(3),
        is_signed=np.zeros(size, bool),
        status=np.where(random.random(size) < 0.01, "cancelled", "shipped"),
    )


def _new_delays(random: Generator, orders: Table) -> Array:
    """What the training data could not teach."""
    freight_or_customs = (orders["item_count"] > 12) | (orders["distance_km"] > 1000)
    slowed = (orders["carrier"] == SLOW_CARRIER) & (orders["placed"] > SLOW_SINCE)
    days: Array = (
        0.1 * (orders["shipping_method"] == "Express")
        + 0.08 * orders["has_backorder"]
        + 0.75 * slowed
        + np.minimum(random.gamma(2, 0.9, orders.size), 5) * freight_or_customs
    )
    return days
