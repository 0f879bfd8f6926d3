"""The demo's folder, and the configuration in it."""

import json
import os
from importlib.resources import files
from pathlib import Path
from string import Template

from sqlalchemy import URL

from monitor.config.values import Endpoint
from monitor.errors import ConfigError

PASSWORD_VARIABLE = "MODEL_MONITOR_PASSWORD"
SOURCE_VARIABLE = "MODEL_MONITOR_DEMO_SOURCE"
SHOP_FILE = "bookstore.db"
_CONFIG_FILE, _STATE_FILE = "monitor.yaml", "monitor.db"
_AS_WRITTEN = ".bookstore-demo"
"""The configuration as the demo last wrote it. The file also marks the folder as the demo's."""


def prepare_folder(folder: Path, listen: Endpoint, source: URL | None) -> Path:
    """The configuration file, written unless the user has edited it."""
    config, marker = folder / _CONFIG_FILE, folder / _AS_WRITTEN
    wanted = _configuration(listen, source).encode()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not marker.exists():
            _refuse_others_files(folder)
        if not config.exists() or config.read_bytes() in (wanted, marker.read_bytes()):
            marker.touch()
            config.write_bytes(wanted)
            marker.write_bytes(wanted)
        elif marker.read_bytes() != wanted:
            raise ConfigError(
                f"these options would overwrite your changes to {config}; run the demo as"
                " before, move that file away, or choose another --folder"
            )
    except OSError as error:
        raise ConfigError(f"cannot use {folder}: {error.strerror}; try another --folder") from None
    return config


def _refuse_others_files(folder: Path) -> None:
    for name in (_CONFIG_FILE, _STATE_FILE, SHOP_FILE):
        if os.path.lexists(folder / name):
            raise ConfigError(f"the demo did not make {folder / name}; choose another --folder")


def _configuration(listen: Endpoint, source: URL | None) -> str:
    template = files(__package__).joinpath("monitor.yaml.template").read_text(encoding="utf-8")
    password = f"password: ${{{PASSWORD_VARIABLE}}}"
    return Template(template).substitute(
        source=_source_setting(source),
        listen=json.dumps(str(listen)),
        password=password if os.environ.get(PASSWORD_VARIABLE) else f"# {password}",
    )


def _source_setting(source: URL | None) -> str:
    if source is None:
        return f"sqlite:///{SHOP_FILE}"
    return f"${{{SOURCE_VARIABLE}}}" if may_hold_secret(source) else json.dumps(str(source))


def may_hold_secret(source: URL) -> bool:
    """Such a URL stays in the environment, and is never written to the folder."""
    return bool(source.password or source.query)
