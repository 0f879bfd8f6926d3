"""A cycle for a command, which must not disturb a daemon or move the state back in time."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from msgspec.structs import replace

from monitor import instants
from monitor.config.settings import Settings
from monitor.cycle.job import Job, Subject
from monitor.cycle.rebuild import Progress
from monitor.cycle.run import run_cycle
from monitor.snapshot.structure import Status
from monitor.source.database import Database
from monitor.state.leases import holding, lease_seconds
from monitor.state.store import State, scratch_state


@contextmanager
def open_subject(settings: Settings, state: State, name: str) -> Iterator[Subject]:
    url, timeout = settings.source_of(name), settings.query_timeout.seconds
    with closing(Database(url, timeout, settings.max_connections)) as database:
        yield Subject(name, settings.model(name), database, state.baselines.of(name))


@contextmanager
def one_cycle(
    settings: Settings, state: State, name: str, at: int | None, progress: Progress
) -> Iterator[tuple[Status, Job]]:
    """As of `at`, or now. The job's summaries can be read until the block ends."""
    started, now = time.perf_counter(), instants.now()
    at = now if at is None else at
    with ExitStack() as stack:
        subject = stack.enter_context(open_subject(settings, state, name))
        cache = state.cache(name)
        is_later = (reached := cache.reached()) is None or reached <= at
        lease = holding(state.leases, name, lease_seconds(settings.interval.seconds))
        if not (is_later and at <= now and stack.enter_context(lease)):
            scratch = stack.enter_context(scratch_state())
            if is_later:
                cache.copy_to(scratch.database)
            cache = scratch.cache(name)
        status, job = run_cycle(subject, cache, at, progress=progress)
        yield replace(status, cycle_seconds=time.perf_counter() - started), job
