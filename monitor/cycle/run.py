"""A whole cycle, from the stored state to the stored state."""

import time

from monitor import instants
from monitor.cycle.job import Job, Subject
from monitor.cycle.rebuild import Progress
from monitor.cycle.tracker import Effort, Tracker
from monitor.snapshot.assemble import assemble
from monitor.snapshot.structure import Status
from monitor.snapshot.window import edges_of
from monitor.state.cache import Cache


def run_cycle(
    subject: Subject,
    cache: Cache,
    at: int,
    effort: Effort = Effort(),  # noqa: B008
    progress: Progress = lambda done, total: None,
) -> tuple[Status, Job]:
    """The job holds the summaries behind the status, for whatever else is to be drawn from them."""
    started = time.perf_counter()
    model, baselines = subject.model, subject.baselines

    def checkpoint(job: Job) -> None:
        cache.save(job.head, job.summaries)

    tracker = Tracker(subject, *cache.open(), checkpoint, progress)
    job, edges = tracker.advance(at, effort, edges_of(model, at))
    snapshot = assemble(subject.name, model, baselines, job.head, job.summaries, edges)

    def status() -> Status:
        return Status(subject.name, True, snapshot, instants.now(), time.perf_counter() - started)

    cache.save(job.head, job.summaries, status())
    return status(), job
