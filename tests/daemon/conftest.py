from contextlib import ExitStack, closing

import pytest

from tests.daemon.live_log import LiveLog
from tests.daemon.network import Proxy
from tests.support.product import Product


@pytest.fixture
def log(sqlite_url):
    return LiveLog(sqlite_url)


@pytest.fixture
def server_log(postgresql_url):
    return LiveLog(postgresql_url)


@pytest.fixture
def monitor(tmp_path):
    """Makes a product that watches a log every second. Each `name` has a folder and a port."""

    def make(log, name="monitor", **settings):
        settings = {"source": log.url, "interval": "1s"} | settings
        return Product(tmp_path / name, model=log.model, **settings)

    return make


@pytest.fixture
def proxy_to():
    with ExitStack() as stack:
        yield lambda url: stack.enter_context(closing(Proxy(url)))
