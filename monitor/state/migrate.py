"""Brings the state's schema up to date."""

from pathlib import Path

from sqlalchemy import Connection, inspect

from monitor.errors import StateError
from monitor.state.connection import StateDatabase
from monitor.state.schema import VERSION_TABLE

_PACKAGE = Path(__file__).resolve().parent.parent
# Inside the package in a wheel, and beside it in a checkout.
MIGRATIONS = (
    _PACKAGE / "migrations"
    if (_PACKAGE / "migrations").is_dir()
    else _PACKAGE.parent / "migrations"
)
_MIGRATION_LOCK = 0x6D6F6E69746F72


class NewerStateError(StateError):
    """Waiting cannot help."""


def revisions() -> list[str]:
    """From the file names, since importing Alembic would slow every start."""
    return sorted(file.name[:4] for file in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def migrate(database: StateDatabase) -> None:
    with database.reading() as connection:
        if _revision(connection, database) == revisions()[-1]:
            return
    with database.writing() as connection:
        if not database.file:  # of several that start at once, one migrates
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        _revision(connection, database)  # that one may have been newer
        upgrade(connection, "head")


def upgrade(connection: Connection, revision: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision)


def _revision(connection: Connection, database: StateDatabase) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    revision = connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
    if revision is not None and revision not in revisions():
        raise NewerStateError(
            f"the state at {database.name} was written by a newer model-monitor (schema {revision};"
            f" this one knows up to {revisions()[-1]}); upgrade the program"
        )
    return revision
