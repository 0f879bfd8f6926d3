"""Training rows in a DataFrame, or in a dict of arrays."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from monitor.baselines.frames import FrameRows, missing_column, positions, workspace
from monitor.errors import ConfigError
from monitor.stats.table import Array

_ORIGIN = "the DataFrame"


@contextmanager
def open_frame(frame: Any, names: Sequence[str]) -> Iterator[tuple[FrameRows, list[str]]]:
    """The rows, and those of `names` whose type is categorical. Other columns are not touched."""
    if not (isinstance(frame, Mapping) or hasattr(frame, "columns")):
        raise ConfigError("pass a DataFrame, or a dict of arrays by column name")
    keys = list(getattr(frame, "columns", frame))
    header = list(map(str, keys))
    columns = {at: frame[keys[at]] for name in names for at in positions(name, header)}
    if not columns:
        raise missing_column(_ORIGIN, names[0], header)
    arrays = {f"c{at}": _array(column, header[at]) for at, column in columns.items()}
    if len(set(map(len, arrays.values()))) > 1:
        raise ConfigError("the columns differ in length")
    cells = (f"c{at}" if at in columns else f"NULL AS c{at}" for at in range(len(header)))
    with workspace(_ORIGIN) as connection:
        # Judged by a sample, a column of objects that starts with integers would be rounded.
        connection.execute(f"SET pandas_analyze_sample = {2**40}")
        connection.register("frame", arrays)
        connection.execute(f"CREATE VIEW training AS SELECT {', '.join(cells)} FROM frame")
        coded = [n for n in names if any(_is_coded(columns[at]) for at in positions(n, header))]
        yield FrameRows(connection, _ORIGIN, header), coded


def _array(column: Any, name: str) -> Array:
    """A list is kept as objects, or NumPy would turn a NaN among texts into the text nan."""
    array = np.asarray(column, None if hasattr(column, "dtype") else object)
    if array.ndim != 1:
        raise ConfigError(f"{_ORIGIN} has more than one column called {name}; keep one")
    return array


def _is_coded(column: Any) -> bool:
    return str(getattr(column, "dtype", "")).lower().startswith("categor")
