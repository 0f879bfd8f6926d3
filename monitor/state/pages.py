"""A table of summaries as bytes."""

import msgspec
import numpy as np

from monitor.stats.table import Array, Table

_Column = tuple[str, str, memoryview]
"""Its type, the type that it is stored in, and its bytes."""
_DECODER = msgspec.msgpack.Decoder(dict[str, _Column])
_WORTH_NARROWING = 500


def encode_page(table: Table) -> bytes:
    return msgspec.msgpack.encode({name: _encode(column) for name, column in table.items()})


def decode_page(content: bytes) -> Table:
    return Table(
        (name, np.frombuffer(data, stored).astype(dtype, copy=False))
        for name, (dtype, stored, data) in _DECODER.decode(content).items()
    )


def _encode(column: Array) -> tuple[str, str, bytes]:
    """Most counts fit in a byte or two."""
    stored = column
    if column.dtype.kind == "i" and len(column) > _WORTH_NARROWING and column.min() >= 0:
        stored = column.astype(np.min_scalar_type(column.max()))
    return column.dtype.str, stored.dtype.str, stored.tobytes()
