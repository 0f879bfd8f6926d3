"""Runs the heavy part of an analysis in a process of its own.

scikit-learn and its memory go when that process does, and a cycle never waits for its locks.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

import msgspec

from monitor.analysis.run import Summarised, conclude
from monitor.analysis.sample import Sample
from monitor.analysis.structure import Analysis
from monitor.errors import MonitorError
from monitor.instants import MINUTE, now

_LIMIT = 30 * MINUTE
_POLL_SECONDS = 0.2
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def conclude_apart(
    name: str, summarised: Summarised, sample: Sample, is_stopping: Callable[[], bool]
) -> Analysis:
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=pipe, env=os.environ | _ONE_THREAD
    ) as child:
        try:
            output, errors = _wait(child, pickle.dumps((name, summarised, sample)), is_stopping)
        finally:
            child.kill()
    if child.returncode:
        reason = errors.decode(errors="replace").strip().rpartition("\n")[2]
        reason = reason or "it may have run out of memory; lower analysis.max_rows"
        raise MonitorError(f"the analysis ended with status {child.returncode}: {reason}")
    return msgspec.msgpack.decode(output, type=Analysis)


def _wait(
    child: subprocess.Popen[bytes], task: bytes, is_stopping: Callable[[], bool]
) -> tuple[bytes, bytes]:
    assert child.stdin
    deadline = now() + _LIMIT
    with suppress(BrokenPipeError):  # its status says why
        child.stdin.write(task)
    while not is_stopping() and now() < deadline:
        with suppress(subprocess.TimeoutExpired):
            return child.communicate(timeout=_POLL_SECONDS)
    raise MonitorError("the analysis was stopped before it had finished")


if __name__ == "__main__":
    arguments = pickle.load(sys.stdin.buffer)
    os.nice(5)
    sys.stdout.buffer.write(msgspec.msgpack.encode(conclude(*arguments)))
