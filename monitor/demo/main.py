"""The demo from start to finish."""

import os
import sys
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL

from monitor import save_baseline
from monitor.config.load import load_settings
from monitor.config.settings import Settings
from monitor.config.values import Endpoint, describe_url, parse_endpoint, parse_url
from monitor.cycle.oneoff import one_cycle
from monitor.demo.folder import (
    PASSWORD_VARIABLE,
    SHOP_FILE,
    SOURCE_VARIABLE,
    may_hold_secret,
    prepare_folder,
)
from monitor.demo.guide import print_guide
from monitor.demo.models import MODEL, Versions
from monitor.demo.shop import Shop
from monitor.errors import ConfigError
from monitor.output.tables import print_snapshot
from monitor.output.terminal import heading, progress_bar
from monitor.snapshot.structure import Snapshot
from monitor.state.store import open_state


def run_demo(folder: Path, listen: str, source: str | None, keep_serving: bool) -> None:
    endpoint, url = _endpoint(listen), _postgresql_url(source) if source else None
    os.environ[SOURCE_VARIABLE] = source or ""
    config = prepare_folder(folder, endpoint, url)
    settings = load_settings(config)
    url = url or URL.create("sqlite", database=str(folder.absolute() / SHOP_FILE))
    if settings.source_of(MODEL) != url:
        raise ConfigError(f"{config} no longer reads the demo's shop, {describe_url(url)}")
    versions = Versions()
    with closing(Shop(url, versions)) as shop:
        shop.open()
        shop.catch_up()
        snapshot = _first_figures(config, settings, versions)
        print_snapshot(snapshot)
        print_guide(snapshot, config)
        if may_hold_secret(url):
            print(f"Set {SOURCE_VARIABLE} to the database's URL for these; it is not stored.")
        if keep_serving:
            _serve(config, settings, shop)


def _endpoint(listen: str) -> Endpoint:
    try:
        return parse_endpoint(listen)
    except ValueError as error:
        raise ConfigError(f"--listen: {error}") from None


def _postgresql_url(source: str) -> URL:
    try:
        url = parse_url(source)
    except ValueError:
        url = None
    if url is None or url.get_backend_name() != "postgresql":
        raise ConfigError("--source: write a URL such as postgresql://user@host/database")
    return url


def _first_figures(config: Path, settings: Settings, versions: Versions) -> Snapshot:
    with open_state(settings.state) as state, progress_bar("Reading the orders") as progress:
        stored = state.baselines.of(MODEL)
        for version, orders in versions.training_data().items():
            if version not in stored:
                save_baseline(orders, model=MODEL, version=version, config=config)
        with one_cycle(settings, state, MODEL, None, progress) as (status, _):
            assert status.snapshot
            return status.snapshot


def _serve(config: Path, settings: Settings, shop: Shop) -> None:
    from monitor.daemon.main import serve
    from monitor.web.access import is_loopback

    heading("Orders and deliveries go on arriving; stop with Ctrl+C")
    print(f"  Status page  http://{settings.listen}/")
    print(f"  Metrics      http://{settings.listen}/metrics")
    if not settings.password and not is_loopback(settings.listen.host):
        print(f"Beyond loopback the status page is off until you set {PASSWORD_VARIABLE}.")
    sys.stdout.flush()
    with shop.trading():
        serve(config)
