"""Runs an analysis in a process of its own, so that the sample and scikit-learn go when it does.

Its connection takes the place of one of the daemon's, until the sample has been read.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass

import msgspec
from sqlalchemy import URL

from monitor.analysis.run import Summarised, conclude
from monitor.analysis.structure import Analysis
from monitor.config.model import Model
from monitor.cycle.job import Subject
from monitor.errors import MonitorError
from monitor.source.database import Database, Session, Usage
from monitor.stats.training import Baselines

_LIMIT_SECONDS = 30 * 60
_POLL_SECONDS = 0.2
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class _ReadOnce(Database):
    """It disconnects after one transaction, and tells the daemon so with an empty line."""

    @contextmanager
    def transaction(self, usage: Usage | None = None, bulk: bool = False) -> Iterator[Session]:
        with closing(self), super().transaction(usage, bulk) as session:
            yield session
        print(flush=True)


@dataclass(frozen=True)
class _Task:
    """It goes through a pipe, as the URL may hold a password."""

    name: str
    model: Model
    baselines: Baselines
    url: URL
    timeout: float
    summarised: Summarised

    def run(self) -> Analysis | str:
        """The analysis, or why there is none."""
        try:
            with closing(_ReadOnce(self.url, self.timeout, connections=1)) as database:
                subject = Subject(self.name, self.model, database, self.baselines)
                return conclude(subject, self.summarised)
        except MonitorError as error:
            return str(error)


def conclude_apart(subject: Subject, summarised: Summarised) -> Analysis:
    """Gives up when the subject's database is closed."""
    database = subject.database
    task = _Task(
        subject.name, subject.model, subject.baselines, database.url, database.timeout, summarised
    )
    output = _run_child(pickle.dumps(task), database).removeprefix(b"\n")
    result: Analysis | str = msgspec.msgpack.decode(output, type=Analysis | str)
    if isinstance(result, str):
        raise MonitorError(result)
    return result


def _run_child(task: bytes, database: Database) -> bytes:
    command, pipe = [sys.executable, "-P", "-m", __name__, str(os.getpid())], subprocess.PIPE
    with (
        database.vacate() as vacancy,
        subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, env=os.environ | _ONE_THREAD
        ) as child,
    ):
        try:
            output, errors = _wait(child, task, database, vacancy)
        finally:
            child.kill()
    if child.returncode:
        reason = errors.decode(errors="replace").strip().rpartition("\n")[2]
        reason = reason or "if it ran out of memory, lower analysis.max_rows"
        raise MonitorError(f"its process ended with status {child.returncode}: {reason}")
    return output


def _wait(
    child: subprocess.Popen[bytes], task: bytes, database: Database, vacancy: ExitStack
) -> tuple[bytes, bytes]:
    assert child.stdin
    deadline = time.monotonic() + _LIMIT_SECONDS
    with suppress(BrokenPipeError):  # its status says why
        child.stdin.write(task)
    while not database.closed and time.monotonic() < deadline:
        try:
            return child.communicate(timeout=_POLL_SECONDS)
        except subprocess.TimeoutExpired as so_far:
            if so_far.output:
                vacancy.close()
    raise MonitorError("it was stopped before it had finished")


def _end_with(parent: int) -> None:
    """A daemon that is killed cannot stop its child."""
    while os.getppid() == parent:
        time.sleep(_POLL_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    os.nice(5)
    threading.Thread(target=_end_with, args=[int(sys.argv[1])], daemon=True).start()
    sys.stdout.buffer.write(msgspec.msgpack.encode(pickle.load(sys.stdin.buffer).run()))
