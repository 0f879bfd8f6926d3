"""Training rows in CSV files, where every value is text until its whole column has been seen."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np

from monitor.baselines.csv_table import load_csv
from monitor.baselines.frames import PLAIN_NUMBER, Connection, FrameRows, workspace
from monitor.errors import ConfigError
from monitor.stats.table import Array

_GAPS = r" \x{a0}\x{202f}\x{2019}''"
_THOUSANDS = {".": f"[,{_GAPS}]", ",": f"[.{_GAPS}]"}
"""By decimal mark."""
_TOTAL = re.compile(r"total|\bsum", re.IGNORECASE)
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

    def numbers(self, name: str) -> Array:
        numbers = super().numbers(name)
        above = numbers[:-1][np.isfinite(numbers[:-1])]
        is_sum = np.count_nonzero(above) > 1 and np.isclose(numbers[-1], above.sum(), 1e-4, 0)
        if is_sum and numbers[-1] > above.max() and self._ends_with_summary():
            raise ConfigError(f"{self.origin}: the last row holds the total of {name}; remove it")
        return numbers

    def labels(self, name: str) -> Counter[str | None]:
        """Undoes how programs write booleans (True) and whole numbers (3.0)."""
        counts, spelt = super().labels(name), Counter[str | None]()
        is_boolean = all(text.lower() in ("true", "false") for text in counts if text)
        for text, count in counts.items():
            whole = text and _WHOLE.fullmatch(text)
            spelt[whole[1] if whole else text.lower() if text and is_boolean else text] += count
        return spelt

    def _ends_with_summary(self) -> bool:
        [row] = self._select(f"* FROM training OFFSET {self.count() - 1}")
        return any(cell is None or _TOTAL.search(cell) for cell in row)

    def _parsed(self, name: str) -> str:
        column, mark = self._column(name), self._decimal or self._mark(name)
        digits = f"regexp_replace({column}, '{_THOUSANDS[mark]}', '', 'g')"
        number = f"translate({digits}, '{mark}−', '.-')::DOUBLE"
        is_plain = f"regexp_full_match({column}, '{PLAIN_NUMBER}')" if mark == "." else "false"
        return (
            f"CASE WHEN {is_plain} THEN {column}::DOUBLE"  # the same, but quicker
            f" WHEN {_is_number(column, mark)} THEN {number} END"
        )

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
    """`names` are the columns that may be asked for."""
    with workspace(path.name) as connection:
        header = load_csv(connection, path, names, encoding)
        yield DelimitedRows(connection, path.name, header, decimal)
