import subprocess
import sys
import urllib.error
from concurrent.futures import ThreadPoolExecutor

import pytest

from monitor.config.load import load_settings
from monitor.web.access import MAX_REQUESTS
from tests.support.processes import eventually
from tests.support.product import Product
from tests.support.tables import NOW, engine, model, store
from tests.web.support import client_of, once_judged

PATHS = [
    "/",
    "/models/m",
    "/flags/m",
    "/api/models",
    "/api/models/m",
    "/api/flags/m",
    "/api/flags/m?format=csv",
]
PASSWORD = "sésame ouvre-toi"


@pytest.fixture
def product(tmp_path, sqlite_url):
    store(sqlite_url, "predictions", [{"id": 1, "asked_at": NOW, "predicted": 2.0}])
    store(sqlite_url, "actuals", [{"id": 1, "arrived_at": NOW, "actual": 3.0}])
    product = Product(tmp_path, sqlite_url, model())
    product.run("once")
    return product


def codes(client, **options):
    return {client.fetch(path, **options).status_code for path in PATHS}


def test_beyond_loopback_the_pages_are_off_without_a_password(product):
    product.configure(listen="0.0.0.0:10311")
    with client_of(product) as client:
        assert codes(client) == {403}
        assert "Set `password`" in client.fetch("/api/models").json["error"]
        assert 'id="modelbiased"' in client.fetch("/runbooks").text


@pytest.mark.parametrize("listen", ["127.0.0.1:10311", "0.0.0.0:10311"])
def test_a_password_is_needed_wherever_the_daemon_listens(product, listen):
    product.configure(listen=listen, password=PASSWORD)
    with client_of(product) as client:
        assert codes(client) == codes(client, auth=("me", "wrong")) == {401}
        assert codes(client, headers={"Authorization": "Bearer x"}) == {401}
        assert client.fetch("/models/absent").status_code == 401
        assert client.fetch("/").headers["WWW-Authenticate"].startswith("Basic")
        assert codes(client, auth=("anyone", PASSWORD), headers={"Host": "a.example"}) == {200}


def test_a_reload_cannot_make_a_public_socket_count_as_loopback(product):
    product.configure(listen="0.0.0.0:10311", password=PASSWORD)
    with client_of(product, lambda: load_settings(product.config)) as client:
        product.configure(listen="127.0.0.1:10311", password=None)
        assert codes(client) == {403}


def test_without_a_password_only_our_own_names_are_answered(product):
    product.configure(external_url="https://monitor.example/prefix/")
    with client_of(product) as client:
        for host in ("localhost:1", "127.0.0.1", "[::1]:10311", "monitor.example"):
            assert codes(client, headers={"Host": host}) == {200}
        for host in ("other.example", "127.0.0.1.other.example", "localhost.other.example:1"):
            assert codes(client, headers={"Host": host}) == {421}


def test_every_answer_has_a_strict_policy(product):
    with client_of(product) as client:
        for path in [*PATHS, "/models/absent"]:
            headers = client.fetch(path).headers
            assert headers["Content-Security-Policy"].startswith("default-src 'none'")
            assert "unsafe" not in headers["Content-Security-Policy"]
            assert (headers["X-Content-Type-Options"], headers["Cache-Control"]) == (
                "nosniff",
                "no-store",
            )


def test_a_download_holds_its_place_until_it_ends(product):
    with client_of(product) as client:
        downloads = [client.get("/api/flags/m?format=csv") for _ in range(MAX_REQUESTS)]
        assert client.fetch("/").status_code == 503
        downloads.pop().close()
        assert codes(client) == {200}


def test_a_hung_state_starves_nothing_and_leaves_the_figures_in_memory(product, postgresql_url):
    def page():
        try:
            return daemon.get("/models/m")
        except urllib.error.HTTPError as error:
            return error.code

    product.configure(state=postgresql_url, interval="1h")
    with product.daemon() as daemon, ThreadPoolExecutor(3 * MAX_REQUESTS) as people:
        once_judged(daemon)
        with engine(postgresql_url).begin() as connection:
            connection.exec_driver_sql("LOCK TABLE monitor_alert_memories")
            pages = [people.submit(page) for _ in range(3 * MAX_REQUESTS)]
            eventually(lambda: sum(each.done() for each in pages) >= 2 * MAX_REQUESTS)
            assert daemon.get("/healthz") and daemon.metrics().value("up") == 1
            assert not all(each.done() for each in pages)
            drawn = [each.result() for each in pages if each.result() != 503]
        assert drawn
        for html in drawn:
            assert "state cannot be read" in html and 'id="figures"' in html
        eventually(lambda: "state cannot be read" not in daemon.get("/models/m"))


def test_the_daemon_starts_without_what_draws_pages():
    script = "import sys, monitor.daemon.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "monitor.web.pages" in loaded
    assert not {"leather", "monitor.web.views"} & set(loaded)
