"""Training rows in a DuckDB table, which is how files and DataFrames are read."""

import glob
import re
import tempfile
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from monitor.errors import ConfigError
from monitor.stats.rows import label_of
from monitor.stats.table import Array
from monitor.stats.training import MAX_CATEGORIES

Connection = duckdb.DuckDBPyConnection

_NUMERIC_TYPE = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL.*")
PLAIN_NUMBER = r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?"
"""A leading zero marks a code, such as 007."""


@contextmanager
def workspace(origin: str) -> Iterator[Connection]:
    """A DuckDB that downloads nothing, and spills to a temporary folder past its memory limit."""
    with tempfile.TemporaryDirectory(prefix="model-monitor-") as folder:
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "memory_limit": "200MB",
            "temp_directory": folder,
            "threads": 2,
        }
        with duckdb.connect(config=settings) as connection:
            connection.execute("SET enable_progress_bar = false")
            try:
                yield connection
            except duckdb.Error as error:
                reason = str(error).partition("\n")[0].partition("Error: ")[2]
                raise ConfigError(f"cannot read {origin}: {reason}") from None


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def positions(name: str, header: Sequence[str]) -> list[int]:
    """Of the columns so named; failing that, of those that differ only in case and spacing."""
    exact = [at for at, each in enumerate(header) if each == name]
    return exact or [at for at, each in enumerate(header) if _folded(each) == _folded(name)]


def _folded(name: str) -> str:
    return re.sub(r'[\s_"-]', "", unicodedata.normalize("NFKC", name)).casefold()


class FrameRows:
    """The table or view `training`, whose columns the user knows by the names in `header`."""

    def __init__(self, connection: Connection, origin: str, header: Sequence[str] = ()) -> None:
        self.origin, self._connection = origin, connection
        table = connection.table("training")
        self._columns = [quoted(name) for name in table.columns]
        self._types = dict(zip(self._columns, map(str, table.types), strict=True))
        self._header = list(header or table.columns)

    def count(self) -> int:
        return int(self._select("count(*) FROM training")[0][0])

    def has(self, name: str) -> bool:
        return bool(positions(name, self._header))

    def numbers(self, name: str) -> Array:
        query = f"SELECT coalesce({self._number(name)}, 'NaN') AS number FROM training"
        return np.asarray(self._connection.execute(query).fetchnumpy()["number"])

    def labels(self, name: str) -> Counter[str | None]:
        return self._count_labels(name, "true")

    def strays(self, name: str) -> Counter[str | None]:
        return self._count_labels(name, f"{self._number(name)} IS NULL")

    def pairs(self, predicted: str, actual: str) -> tuple[Array, Array]:
        return self.numbers(predicted), self.numbers(actual)

    def _column(self, name: str) -> str:
        found = positions(name, self._header)
        if len(found) > 1:
            raise ConfigError(f"{self.origin} has {len(found)} columns called {name}; keep one")
        if not found:
            raise missing_column(self.origin, name, self._header)
        return self._columns[found[0]]

    def _number(self, name: str) -> str:
        column = self._column(name)
        if self._types[column] == "VARCHAR":
            return self._parsed(name)
        if self._types[column] == "FLOAT":
            return column
        is_number = _NUMERIC_TYPE.fullmatch(self._types[column])
        return f"{column}::DOUBLE" if is_number else "NULL::DOUBLE"

    def _parsed(self, name: str) -> str:
        text = f"trim({self._column(name)})"
        return f"CASE WHEN regexp_full_match({text}, '{PLAIN_NUMBER}') THEN {text}::DOUBLE END"

    def _count_labels(self, name: str, condition: str) -> Counter[str | None]:
        column = self._column(name)
        value = f"{column}::VARCHAR"
        if self._types[column].startswith(("FLOAT", "DOUBLE", "DECIMAL")):
            value += "::DOUBLE"  # through text, a 32-bit 0.1 stays 0.1
        counts: Counter[str | None] = Counter()
        for label, count in self._select(
            f"{value}, count(*) FROM training WHERE {condition}"
            f" GROUP BY 1 LIMIT {MAX_CATEGORIES + 2}"
        ):
            counts[label_of(label)] += count
        return counts

    def _select(self, rest: str) -> list[tuple[Any, ...]]:
        return self._connection.execute(f"SELECT {rest}").fetchall()


def missing_column(origin: str, name: str, header: Sequence[str]) -> ConfigError:
    close = get_close_matches(name, header, n=1)
    known = ", ".join(repr(each[:40]) for each in header[:20] if each)
    advice = f"rename {close[0]!r} if that is it" if close else f"its columns are {known}"
    return ConfigError(
        f"{origin} has no column {name}; {advice} (--skip-missing leaves out absent features)"
    )


@contextmanager
def open_parquet(path: Path) -> Iterator[FrameRows]:
    """A file, or a folder of parts as Spark and Arrow write them."""
    pattern = glob.escape(str(path.absolute())) + ("/**/*.parquet" if path.is_dir() else "")
    with workspace(path.name) as connection:
        connection.read_parquet(pattern, hive_partitioning=path.is_dir()).to_view("training")
        yield FrameRows(connection, path.name)
