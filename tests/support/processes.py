"""Throwaway servers on loopback."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest


def program(name, *folders):
    """The program's path. Without it the test is skipped, or fails where NO_SKIPS is set."""
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    if path is None:
        (pytest.fail if os.environ.get("NO_SKIPS") else pytest.skip)(f"{name} is not installed")
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(attempt, seconds=60, tolerating=(OSError, AssertionError)):
    """The first true result of `attempt`, which is tried until the time is up."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            result = attempt()
            assert result, f"still {result!r} after {seconds} seconds"
            return result
        except (AssertionError, *tolerating):
            if time.monotonic() > deadline:
                raise
        time.sleep(0.1)


@contextmanager
def running(command, log, stop=subprocess.Popen.terminate, **options):
    with log.open("a") as output:
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=subprocess.STDOUT, **options
        )
    try:
        yield process
    finally:
        stop(process)
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
