"""The alerts that would have fired, from the same conditions as the daemon's, without a state."""

from collections.abc import Sequence

from monitor.alerts.batches import BATCH_LIFE, LISTED_ONLY
from monitor.alerts.episodes import Episodes
from monitor.alerts.structure import TICKETS, Episode
from monitor.alerts.watch import Watch
from monitor.cycle.job import Job, Subject
from monitor.cycle.rebuild import Progress
from monitor.cycle.tracker import Effort, Tracker
from monitor.instants import DAY
from monitor.snapshot.assemble import assemble
from monitor.snapshot.structure import Snapshot
from monitor.snapshot.window import edges_of

WARM_UP_DAYS = 35


def firing_at(job: Job, snapshot: Snapshot) -> tuple[list[Episode], dict[str, str]]:
    """What a daemon that had run for some weeks would be firing, and what it could not judge."""
    watch = _warmed_up(job, snapshot)
    return watch.episodes.firing, watch.memory.unjudged


def backtest(subject: Subject, steps: Sequence[int], progress: Progress) -> Watch:
    """Its changed episodes are those that were firing at one of the steps."""
    tracker, watch = Tracker(subject), None
    for done, at in enumerate(steps, 1):
        job, edges = tracker.advance(at, Effort(replay=True), edges_of(subject.model, at))
        snapshot = assemble(
            subject.name, subject.model, subject.baselines, job.head, job.summaries, edges
        )
        if watch is None:
            watch = _warmed_up(job, snapshot)
        else:
            watch.succeeded(job, snapshot)
        progress(done, len(steps))
    assert watch is not None
    return watch


def _warmed_up(job: Job, snapshot: Snapshot) -> Watch:
    """An alert that began weeks ago keeps its reference of then, so those weeks are judged too."""
    watch, at = Watch(job.model, Episodes(snapshot.model, job.model.alerts)), snapshot.at
    end = min(filter(None, (snapshot.last_prediction, snapshot.last_actual)), default=0)
    for earlier in range(at - WARM_UP_DAYS * DAY, at, DAY):
        if job.head.since < earlier <= end:
            watch.judge_statistics(watch.scene(job).as_of(earlier))
    watch.memory.seen_at = at - BATCH_LIFE
    watch.ledgers = {alert: {LISTED_ONLY: set()} for alert in TICKETS}
    watch.succeeded(job, snapshot)
    watch.episodes.changed = {(each.key, each.started_at): each for each in watch.episodes.firing}
    return watch
