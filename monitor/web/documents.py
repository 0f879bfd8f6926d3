"""The answers of the API."""

from collections.abc import Iterable, Mapping
from typing import Any

from monitor.alerts.structure import Acknowledgement, Episode
from monitor.analysis.structure import Latest
from monitor.instants import rfc3339
from monitor.output.analysis_documents import analysis_document
from monitor.output.documents import flag_document, status_document
from monitor.snapshot.structure import Flag
from monitor.web.content.model import Dossier, Standing

Document = dict[str, Any]

_EPISODE_FIELDS = ("alert", "severity", "segment", "value", "summary", "ids", "count", "runbook")


def _time(instant: int | None) -> str | None:
    return None if instant is None else rfc3339(instant)


def _episode(episode: Episode) -> Document:
    times = {"started_at": _time(episode.started_at), "ended_at": _time(episode.ended_at)}
    return {name: getattr(episode, name) for name in _EPISODE_FIELDS} | times


def standing_document(standing: Standing) -> Document:
    status, alerts, window = standing.status, standing.alerts, standing.window
    return {
        "model": status.model,
        "health": standing.health.verdict,
        "since": _time(standing.health.since),
        "at": _time(status.snapshot.at) if status.snapshot else None,
        "error": status.error,
        "state_error": standing.state_error,
        "alerts": alerts and [_episode(episode) for episode in alerts.by_urgency],
        "unjudged": alerts and alerts.unjudged,
        "window": window and window.name,
        "all": window and window.figures("all"),
        "without_outliers": window and window.figures("without_outliers"),
        "flags": status.snapshot and status.snapshot.flags,
    }


def dossier_document(dossier: Dossier) -> Document:
    standing, pictures = dossier.standing, dossier.pictures
    return standing_document(standing) | {
        "status": status_document(standing.status),
        "history": pictures and pictures.history,
        "sample": pictures and pictures.sample,
        "features": pictures and pictures.features,
        "analysis": dossier.analysis and _analysis(dossier.analysis, standing.now),
        "past_alerts": standing.alerts and [_episode(e) for e in dossier.past_alerts],
    }


def _analysis(latest: Latest, now: int) -> Document:
    found = analysis_document(latest.analysis or {})
    return {"stale": latest.is_stale(now), "error": latest.error} | found


def flag_documents(
    flags: Iterable[Flag], acknowledged: Mapping[str, Acknowledgement]
) -> list[Document]:
    def acknowledgement(id: str) -> Document | None:
        found = acknowledged.get(id)
        return {"at": _time(found.at), "note": found.note} if found else None

    return [flag_document(flag) | {"acknowledged": acknowledgement(flag.id)} for flag in flags]
