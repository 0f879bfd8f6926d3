"""Computes what a report shows, as of any instant, and leaves the state as it is."""

from collections.abc import Sequence

from msgspec.structs import replace

from monitor.alerts.replay import firing_at
from monitor.alerts.structure import Episode, folded
from monitor.analysis.run import analyse
from monitor.analysis.structure import Latest
from monitor.config.settings import Settings
from monitor.cycle.job import Job
from monitor.cycle.oneoff import open_subject
from monitor.cycle.rebuild import Progress
from monitor.cycle.run import run_cycle
from monitor.errors import MonitorError
from monitor.redaction import redact
from monitor.snapshot.structure import Snapshot
from monitor.state.alerts import AlertStore
from monitor.state.store import State, scratch_state
from monitor.stats.table import NEVER
from monitor.web.content.health import Alerts
from monitor.web.content.model import Dossier, Standing, choose_window, ended_by, pictures_of


def dossier_at(
    settings: Settings, state: State, name: str, at: int, window: str | None, progress: Progress
) -> Dossier:
    model, store = settings.model(name), AlertStore(state.database, name)
    recorded = [episode for episode in store.recent() if episode.started_at <= at]
    with open_subject(settings, state, name) as subject, scratch_state() as scratch:
        if (reached := state.cache(name).reached()) and reached <= at:
            state.cache(name).copy_to(scratch.database)
        status, job = run_cycle(subject, scratch.cache(name), at, progress=progress)
        assert status.snapshot
        chosen = choose_window(status.snapshot, model, window)
        return Dossier(
            Standing(model, status, _alerts(job, status.snapshot, recorded), at, at, None, window),
            pictures_of(model, chosen, job.head, job.summaries, subject.baselines),
            _analysis(job) if model.analysis.enabled else None,
            ended_by(recorded, at),
            {id: found for id, found in store.acknowledged().items() if found.at <= at},
        )


def _alerts(job: Job, snapshot: Snapshot, recorded: Sequence[Episode]) -> Alerts:
    """What a daemon recorded as firing then, and whatever else the data shows should have been."""
    at = snapshot.at
    known = [replace(e, ended_at=None) for e in recorded if (e.ended_at or NEVER) > at]
    replayed, unjudged = firing_at(job, snapshot)
    keys = {episode.key for episode in known}
    unrecorded = [episode for episode in replayed if episode.key not in keys]
    return Alerts(folded(known + unrecorded), unjudged, at, frozenset(e.key for e in unrecorded))


def _analysis(job: Job) -> Latest:
    """The rest of a report is worth having without it."""
    try:
        return Latest(analyse(job), None, job.head.at, 0, NEVER, "")
    except MonitorError as error:
        return Latest(None, redact(str(error)), job.head.at, 0, NEVER, "")
