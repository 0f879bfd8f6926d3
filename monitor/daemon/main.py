"""Starts the daemon, and reloads or stops it on a signal."""

import logging
import os
import queue
import signal
import threading
import time
from collections.abc import Callable
from pathlib import Path

from monitor.daemon import systemd
from monitor.daemon.configuration import Configuration
from monitor.daemon.logs import configure_logging
from monitor.daemon.runtime import Runtime
from monitor.daemon.server import listen, start_server
from monitor.errors import StateError

log = logging.getLogger(__name__)

START_SECONDS = 5
"""The longest that a state that hangs keeps /metrics from answering."""
STOP_SECONDS = 3
"""For the jobs to end, and as long again to give up the leases."""
SECRETS_SECONDS = 10


def serve(config: Path, log_format: str = "text") -> None:
    """Runs until SIGTERM or SIGINT. Call it from the main thread."""
    configure_logging(log_format)
    signals: queue.SimpleQueue[int] = queue.SimpleQueue()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda received, _: signals.put(received))
    configuration = Configuration(config)
    listener = listen(configuration.settings.listen)
    runtime = Runtime(configuration)
    try:
        _open_state(runtime)
        runtime.start()
        start_server(runtime, listener)
        log.info("serving on http://%s", runtime.settings.listen)
        systemd.notify("READY=1")
        _supervise(runtime, signals)
    finally:
        _stop(runtime)


def _open_state(runtime: Runtime) -> None:
    """A server that is down may come up, but a file that cannot be opened is a mistake."""
    _finishes(runtime.open_state, START_SECONDS)
    error = runtime.leadership.task.error
    if error and (runtime.state.database.file or runtime.leadership.refusal):
        raise StateError(error)


def _supervise(runtime: Runtime, signals: queue.SimpleQueue[int]) -> None:
    configuration, reread_at = runtime.configuration, time.monotonic()
    while (received := _next_signal(signals)) not in (signal.SIGTERM, signal.SIGINT):
        if runtime.leadership.refusal:
            raise runtime.leadership.refusal
        if received == signal.SIGHUP:
            _reload(runtime)
        elif time.monotonic() - reread_at > min(runtime.settings.interval.seconds, SECRETS_SECONDS):
            reread_at = time.monotonic()
            if configuration.reread_secrets():
                log.info("a secret has changed")
                runtime.apply(configuration.settings)
        runtime.follow_the_clock()


def _next_signal(signals: queue.SimpleQueue[int]) -> int | None:
    try:
        return signals.get(timeout=0.5)
    except queue.Empty:
        return None


def _reload(runtime: Runtime) -> None:
    systemd.notify(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")
    if runtime.configuration.reload():
        runtime.apply(runtime.configuration.settings)
        log.info("reloaded the configuration")
    systemd.notify("READY=1")


def _stop(runtime: Runtime) -> None:
    """Every write is a transaction, so work that does not end in time can just be dropped."""
    systemd.notify("STOPPING=1")
    finished = [_finishes(step, STOP_SECONDS) for step in (runtime.stop, runtime.leave_state)]
    if not all(finished):
        log.warning("stopping without the jobs that are still running")
        os._exit(1 if runtime.leadership.refusal else 0)


def _finishes(work: Callable[[], None], seconds: float) -> bool:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(seconds)
    return not thread.is_alive()
