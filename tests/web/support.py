import json
from contextlib import contextmanager
from datetime import UTC, datetime

import pandas as pd
from flask import Flask

from benchmarks import workloads
from monitor.config.load import load_settings
from monitor.snapshot.structure import Status
from monitor.state.store import open_state
from monitor.web.pages import add_pages
from tests.support.processes import eventually
from tests.support.product import Product


def now():
    return pd.Timestamp(datetime.now(UTC).replace(tzinfo=None))


def bookstore_until_now(orders, **options):
    shop, shift = workloads.bookstore(orders, **options), now().floor("s") - workloads.END
    shop.predictions["asked_at"] += shift
    shop.actuals["arrived_at"] += shift
    return shop


def product_of(folder, workload, model=(), **settings):
    url = f"sqlite:///{folder / 'log.db'}"
    workload.store(url)
    product = Product(folder, url, workload.model | dict(model), **settings)
    product.baseline(workload.training)
    return product


@contextmanager
def client_of(product, settings=None):
    """The pages in this process, over the state that the last command left."""
    loaded, app = load_settings(product.config), Flask(__name__)
    app.testing = True
    with open_state(loaded.state) as state:
        statuses = {}
        for name in loaded.models:
            with state.cache(name).view() as stored:
                statuses[name] = stored.status or Status(name)
        add_pages(app, settings or (lambda: loaded), statuses, state)
        client = app.test_client()
        client.fetch = lambda path, **options: client.get(path, buffered=True, **options)
        yield client


def once_judged(daemon):
    def standing():
        [found] = json.loads(daemon.get("/api/models"))
        memory = daemon.metrics().value("alerts_expiry_timestamp_seconds")
        return found["at"] and memory and found

    return eventually(standing)
