"""The first read: all of the history, in batches of ids.

Each row is read once, with its hash, so the checksums describe exactly what was summarised. The
batches therefore need no common transaction, and a restart carries on from the last checkpoint.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future

from monitor.cycle.job import Job
from monitor.cycle.retention import cap_flags
from monitor.errors import SourceError
from monitor.instants import HOUR
from monitor.source.selection import Selection
from monitor.stats.table import Table
from monitor.summaries.layout import Accumulator, Tables
from monitor.summaries.links import links
from monitor.summaries.store import nothing_stored
from monitor.summaries.summarise import summarise

Progress = Callable[[int, int], None]
"""Called with the batches read and the batches in all."""

CHECKPOINT_SECONDS = 10
CHECKPOINT_BYTES = 12_000_000


def rebuild(job: Job, checkpoint: Callable[[], None], progress: Progress) -> None:
    head, subject = job.head, job.subject
    periods = [(head.first_hour * HOUR, head.at)]
    if head.cuts is None:
        with subject.database.transaction(subject.usage) as session:
            job.measure_extents(session)
            head.cuts = job.reader.cuts(session, periods)
        head.listed_until = job.last_hour_to_list(Table())
    batches = Selection(periods, head.at, head.has_older_rows).batches(head.cuts)
    gathered, saved_at = Accumulator(), time.monotonic()
    progress(head.batches_read, len(batches))
    for tables in _summarised(job, batches[head.batches_read :]):
        head.vocabulary.refuse_unbounded_versions()
        gathered.add(tables)
        head.batches_read += 1
        progress(head.batches_read, len(batches))
        # With random ids each batch touches every hour, and saving often would gain nothing.
        room = CHECKPOINT_BYTES + 2 * sum(table.nbytes for table in tables.values())
        is_due = gathered.nbytes > room or time.monotonic() - saved_at > CHECKPOINT_SECONDS
        if is_due or head.batches_read == len(batches):
            for table in gathered.drain():
                job.summaries.add(table)
            cap_flags(job, head.days)
            if is_due or job.summaries.load is not nothing_stored:
                checkpoint()
            saved_at = time.monotonic()
    head.complete, head.cuts = True, None
    head.verified = dict.fromkeys(head.days, head.at)


def _summarised(job: Job, batches: Sequence[Selection]) -> Iterator[Tables]:
    """In order, while the next batches are read."""
    running: deque[Future[Tables]] = deque()
    try:
        for batch in batches:
            try:
                running.append(job.subject.database.bulk_readers.submit(_summarise, job, batch))
            except RuntimeError:
                raise SourceError("the monitor is stopping") from None
            if len(running) >= job.reader.dialect.parallel_reads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()


def _summarise(job: Job, batch: Selection) -> Tables:
    with job.subject.database.transaction(job.subject.usage, bulk=True) as session:
        rows = job.reader.read(session, batch)
    assessed = job.assess(rows)
    return summarise(assessed, batch.periods, job.head, links(assessed))
