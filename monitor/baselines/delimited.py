"""Training rows in CSV files, where every value is text until its whole column has been seen."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import duckdb

from monitor.baselines.frames import (
    Connection,
    FrameRows,
    literal_path,
    missing_column,
    positions,
    quoted,
    workspace,
)
from monitor.errors import ConfigError

_HEADER_WITHIN = 50
_GAPS = r" \x{a0}\x{202f}\x{2019}''"
_THOUSANDS = {".": f"[,{_GAPS}]", ",": f"[.{_GAPS}]"}
"""By decimal mark."""
_WHOLE = re.compile(r"(-?(?:0|[1-9]\d*))[.,]0{1,2}")


def _is_number(text: str, mark: str) -> str:
    whole = rf"(0|[1-9]\d*|[1-9]\d{{0,2}}({_THOUSANDS[mark]}\d{{3}})+)"
    number = rf"\s*[-+−]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?\s*"
    return f"regexp_full_match({text}, '{number}')"


class DelimitedRows(FrameRows):
    def __init__(
        self, connection: Connection, origin: str, header: Sequence[str], decimal: str | None
    ) -> None:
        super().__init__(connection, origin, header)
        self._decimal = decimal
        self._evidence = cache(self._weigh_marks)

    def labels(self, name: str) -> Counter[str | None]:
        """Undoes how programs write booleans (True) and whole numbers (3.0)."""
        counts, spelt = super().labels(name), Counter[str | None]()
        is_boolean = all(text.lower() in ("true", "false") for text in counts if text)
        for text, count in counts.items():
            whole = text and _WHOLE.fullmatch(text)
            spelt[whole[1] if whole else text.lower() if text and is_boolean else text] += count
        return spelt

    def _parsed(self, name: str) -> str:
        column, mark = self._column(name), self._decimal or self._mark(name)
        digits = f"regexp_replace({column}, '{_THOUSANDS[mark]}', '', 'g')"
        number = f"translate({digits}, '{mark}−', '.-')::DOUBLE"
        return f"CASE WHEN {_is_number(column, mark)} THEN {number} END"

    def _mark(self, name: str) -> str:
        """The column's own numbers settle the decimal mark, or else those of the other columns."""
        marks, doubtful = self._evidence(self._column(name))
        if marks or not doubtful:
            return marks.most_common(1)[0][0] if marks else "."
        elsewhere = {mark for column in self._columns for mark in self._evidence(column)[0]}
        if len(elsewhere) == 1:
            return elsewhere.pop()
        raise ConfigError(
            f"{self.origin}: {name} holds {doubtful!r}, which may be a fraction or thousands;"
            " give the decimal mark with --decimal . or --decimal ,"
        )

    def _weigh_marks(self, column: str) -> tuple[Counter[str], str | None]:
        """How many values are numbers only with each mark, and one that would be with either."""
        [(points, commas, doubtful)] = self._select(
            "count(*) FILTER (point AND NOT comma), count(*) FILTER (comma AND NOT point),"
            " min(text) FILTER (point AND comma)"
            f" FROM (SELECT {column} AS text, {_is_number(column, '.')} AS point,"
            f" {_is_number(column, ',')} AS comma FROM training"
            f" WHERE contains({column}, '.') OR contains({column}, ','))"
        )
        return +Counter({".": points, ",": commas}), doubtful


@contextmanager
def open_delimited(
    path: Path, names: Sequence[str], decimal: str | None, encoding: str
) -> Iterator[DelimitedRows]:
    """`names` are the columns that may be asked for, by which the header row is recognised."""
    with workspace(path.name) as connection:
        try:
            header = _load(connection, path, names, encoding)
        except duckdb.InvalidInputException as error:
            raise ConfigError(f"cannot read {path.name}: {str(error).splitlines()[0]}") from None
        yield DelimitedRows(connection, path.name, header, decimal)


def _load(connection: Connection, path: Path, names: Sequence[str], encoding: str) -> list[str]:
    file = connection.read_csv(
        literal_path(path),
        header=False,
        all_varchar=True,
        comment="",
        encoding=encoding,
        hive_partitioning=False,
    )
    top = [[cell or "" for cell in row] for row in file.limit(_HEADER_WITHIN).fetchall()]
    if not top:
        raise ConfigError(f"{path.name} is empty")
    header = max(top, key=lambda row: sum(bool(positions(name, row)) for name in names))
    if not any(positions(name, header) for name in names):
        raise missing_column(path.name, names[0], header)
    cells = [quoted(column) for column in file.columns]
    values = [
        f"nullif(trim({cell}), '') AS {cell}" if title != title.strip() else cell
        for cell, title in zip(cells, header, strict=True)
    ]
    file.to_view("file")
    connection.execute(
        f"CREATE TABLE training AS SELECT {', '.join(values)}"
        f" FROM (FROM file OFFSET {top.index(header) + 1})"
        f" WHERE trim(concat({', '.join(cells)})) <> ''"
    )
    return header
