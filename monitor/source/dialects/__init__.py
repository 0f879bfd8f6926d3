"""What differs between databases: one `Dialect` each."""

from sqlalchemy import URL
from sqlalchemy.exc import NoSuchModuleError

from monitor.errors import ConfigError
from monitor.source.dialects.base import Dialect
from monitor.source.dialects.mysql import MySQL
from monitor.source.dialects.postgresql import PostgreSQL
from monitor.source.dialects.sqlite import SQLite
from monitor.source.dialects.trino import Trino

_DIALECTS: dict[str, type[Dialect]] = {
    "mysql": MySQL,
    "postgresql": PostgreSQL,
    "sqlite": SQLite,
    "trino": Trino,
}


def dialect_for(url: URL) -> Dialect:
    """Also loads the driver."""
    backend = url.get_backend_name()
    try:
        url.get_dialect().import_dbapi()
    except (ImportError, NoSuchModuleError):
        raise ConfigError(
            f"the driver for {backend} is not installed; install regression-monitor[{backend}]"
        ) from None
    return _DIALECTS[backend]()
