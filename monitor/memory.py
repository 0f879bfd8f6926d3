"""Keeps the process's memory close to what it has in use."""

import ctypes
import os
import platform

_M_ARENA_MAX = -8


def limit_fragmentation() -> None:
    """Call before NumPy is imported or a thread is started.

    glibc would keep a heap for each thread, and NumPy would ask for huge pages.
    """
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
