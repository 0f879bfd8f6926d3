"""Loads a CSV file into DuckDB as text, every row whole or not at all.

The header is the line that names the model's columns, and it shows the separator. DuckDB's own
sniffer cannot be told those names, and takes a file with one uneven line for a single column.
"""

import csv
import gzip
import re
import shutil
import tempfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

import duckdb

from monitor.baselines.frames import Connection, missing_column, positions
from monitor.errors import ConfigError

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50
_LONGEST_HEADER = 100_000


class _Header(NamedTuple):
    titles: list[str]
    separator: str
    line: int


def load_csv(connection: Connection, path: Path, names: Sequence[str], encoding: str) -> list[str]:
    """Creates the table `training` from the rows below the header, and returns the header."""
    with tempfile.TemporaryDirectory(prefix="model-monitor-") as folder:
        body = Path(folder, "rows.csv")
        header = _copy_rows(path, body, names, encoding)
        try:
            _create_table(connection, body, header)
        except duckdb.InvalidInputException as error:
            line = re.search(r"Error on Line: (\d+)", str(error))
            where = f"line {int(line[1]) + header.line}" if line else "a line"
            raise ConfigError(
                f"{path.name}: {where} has too many cells, or a quote that is not closed"
            ) from None
    if uneven := connection.execute("SELECT uneven FROM training WHERE uneven <> ''").fetchone():
        raise ConfigError(
            f"{path.name}: the row {uneven[0][:80]!r} does not have the header's"
            f" {len(header.titles)} cells; correct it, and quote cells that hold the separator"
        )
    connection.execute("ALTER TABLE training DROP uneven")
    return header.titles


def _copy_rows(path: Path, body: Path, names: Sequence[str], encoding: str) -> _Header:
    """As UTF-8, with one kind of line end."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding) as file, body.open("w", encoding="utf-8") as out:
            header, below = _find_header(file, path.name, names)
            out.writelines(below)
            shutil.copyfileobj(file, out)
    except (UnicodeError, LookupError):
        raise ConfigError(
            f"{path.name} is not text in {encoding}; save it as CSV in UTF-8, or name its"
            " encoding, as in --encoding cp1252 or --encoding utf-16"
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise ConfigError(f"cannot read {path.name}: {error}") from None
    return header


def _find_header(file: TextIO, origin: str, names: Sequence[str]) -> tuple[_Header, list[str]]:
    """Also returns the lines below it that were read in the search."""
    lines = [file.readline(_LONGEST_HEADER) for _ in range(_HEADER_WITHIN)]
    if not "".join(lines).strip("\ufeff \n"):
        raise ConfigError(f"{origin} is empty")
    candidates = [
        _Header(next(csv.reader([line.lstrip("\ufeff")], delimiter=separator)), separator, at + 1)
        for at, line in enumerate(lines)
        for separator in _SEPARATORS
    ]

    def merit(header: _Header) -> tuple[int, int]:
        return sum(bool(positions(name, header.titles)) for name in names), len(header.titles)

    header = max(candidates, key=merit)
    if not merit(header)[0]:
        raise missing_column(origin, names[0], header.titles)
    return header, lines[header.line :]


def _create_table(connection: Connection, body: Path, header: _Header) -> None:
    """One spare column catches rows that are too long, and NULL marks those that are too short."""
    cells = [f"c{at}" for at in range(len(header.titles) + 1)]
    last = max(at for at, title in enumerate(header.titles) if title.strip())
    values = [
        f"nullif({cell if title == title.strip() else f'trim({cell})'}, '') AS {cell}"
        for cell, title in zip(cells, header.titles, strict=False)
    ]
    connection.execute(
        f"""CREATE TABLE training AS SELECT {", ".join(values)},
          CASE WHEN c{last} IS NULL OR trim({cells[-1]}) <> ''
            THEN concat_ws($separator, {", ".join(cells)}) END AS uneven
        FROM read_csv(
          $file, columns = $columns, delim = $separator, quote = '"', escape = '"', header = false,
          auto_detect = false, null_padding = true, nullstr = $never, parallel = false
        ) WHERE trim(concat({", ".join(cells)})) <> ''""",
        {
            "file": str(body),
            "columns": dict.fromkeys(cells, "VARCHAR"),
            "separator": header.separator,
            "never": "\x01\x02",
        },
    )
