"""Opens the training rows that the command line names."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from monitor import instants
from monitor.baselines.build import Choices, TrainingRows
from monitor.baselines.delimited import open_delimited
from monitor.baselines.frames import open_parquet
from monitor.config.model import Relation
from monitor.config.settings import Settings
from monitor.errors import ConfigError
from monitor.source.database import Database
from monitor.source.training import LoggedRows, relation_rows


@dataclass(frozen=True)
class Origin:
    """One of a file, a table, a query and a period [start, end) of the log."""

    file: Path | None = None
    table: str | None = None
    query: str | None = None
    start: int | None = None
    end: int | None = None
    decimal: str | None = None
    encoding: str = "utf-8"


@contextmanager
def open_rows(
    settings: Settings, name: str, version: str, origin: Origin, choices: Choices
) -> Iterator[TrainingRows]:
    model = settings.model(name)
    columns = choices.value_columns(model)
    if origin.file:
        with _open_file(origin.file, origin, [*model.features, *columns]) as rows:
            yield rows
        return
    database = Database(settings.source_of(name), settings.query_timeout.seconds)
    with closing(database), database.transaction(bulk=True) as session:
        if origin.start is None:
            relation = Relation(table=origin.table, query=origin.query)
            yield relation_rows(
                session, model, relation, model.features + columns * choices.holdout
            )
        else:
            end = origin.end or instants.now() // instants.SECOND * instants.SECOND
            yield LoggedRows(session, name, model, (origin.start - 1, end - 1), version)


def _open_file(
    path: Path, origin: Origin, names: list[str]
) -> AbstractContextManager[TrainingRows]:
    suffix = path.suffix.lower()
    if path.is_dir() or suffix in (".parquet", ".parq", ".pq"):
        return open_parquet(path)
    if suffix in (".xls", ".xlsx", ".ods", ".json", ".jsonl", ".pkl", ".feather", ".zip"):
        raise ConfigError(f"{path.name} is neither CSV nor Parquet; save it as one of these")
    return open_delimited(path, names, origin.decimal, origin.encoding)
