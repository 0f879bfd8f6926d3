"""Ends calls that hang. One thread watches them all, as a timer for each would slow every query."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

_PRECISION_SECONDS = 0.1
_pending: dict[object, tuple[float, Callable[[], None]]] = {}
_lock = threading.Lock()


@contextmanager
def deadline(seconds: float, interrupt: Callable[[], None]) -> Iterator[None]:
    """Calls `interrupt` from another thread if the block lasts longer than `seconds`."""
    key = object()
    with _lock:
        _start_watching()
        _pending[key] = time.monotonic() + seconds, interrupt
    try:
        yield
    finally:
        with _lock:
            _pending.pop(key, None)


@cache
def _start_watching() -> None:
    threading.Thread(target=_watch, name="deadlines", daemon=True).start()


def _watch() -> None:
    while True:
        time.sleep(_PRECISION_SECONDS)
        with _lock:
            now = time.monotonic()
            for key in [key for key, (due, _) in _pending.items() if due <= now]:
                _, interrupt = _pending.pop(key)
                # An interruption may have to connect, which must not hold up the others.
                threading.Thread(target=interrupt, daemon=True).start()
