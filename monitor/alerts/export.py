"""Episodes as labels and annotations, which are the same on both routes to Alertmanager."""

import socket
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from prometheus_client import Metric

from monitor.alerts.structure import TICKETS, Episode, Memory
from monitor.config.settings import Settings
from monitor.instants import MINUTE, SECOND, rfc3339
from monitor.output.metrics import Sample, families
from monitor.redaction import redact

HELP = {
    "alert_firing": "1 while the alert is firing",
    "alert_info": "The summary and links of a firing alert",
    "alert_unjudged": "1 while too little is known for the alert to start or end",
    "alerts_expiry_timestamp_seconds": "When the model counts as unwatched, unless judged again",
    "alertmanager_up": "Whether this Alertmanager took the last alerts that were sent to it",
}
_PATIENT_INTERVALS = 10
_LEAST_PATIENCE = 15 * MINUTE


def labels_of(episode: Episode) -> dict[str, str]:
    """Each batch of ids is an alert of its own, or Alertmanager would not notify anyone of it."""
    labels = {"model": episode.model, "severity": episode.severity}
    if episode.segment:
        labels |= {"segment": episode.segment, "value": episode.value}
    return labels | ({"batch": rfc3339(episode.started_at)} if episode.alert in TICKETS else {})


def annotations_of(episode: Episode, settings: Settings) -> dict[str, str]:
    model, base = settings.models.get(episode.model), _daemon_url(settings)
    own = model and model.alerts.runbook_url
    runbook = f"{own}#{episode.alert.lower()}" if own else base + episode.runbook
    return {
        "summary": episode.summary,
        "runbook_url": redact(runbook),
        "status_url": redact(f"{base}/models/{quote(episode.model, safe='')}"),
    }


def alert_metrics(
    settings: Settings, model: str, firing: Sequence[Episode], memory: Memory
) -> list[Metric]:
    return families(_samples(settings, model, firing, memory), HELP)


def _samples(
    settings: Settings, model: str, firing: Sequence[Episode], memory: Memory
) -> Iterator[Sample]:
    for episode in firing:
        labels = labels_of(episode) | {"alert": episode.alert}
        yield "alert_firing", labels, 1
        yield "alert_info", labels | annotations_of(episode, settings), 1
    for alert in memory.unjudged:
        yield "alert_unjudged", {"model": model, "alert": alert}, 1
    if memory.judged_at:
        expiry = memory.judged_at + max(_PATIENT_INTERVALS * settings.interval, _LEAST_PATIENCE)
        yield "alerts_expiry_timestamp_seconds", {"model": model}, expiry / SECOND


def _daemon_url(settings: Settings) -> str:
    listen = settings.listen
    if listen.host in ("0.0.0.0", "::"):
        listen = listen._replace(host=socket.gethostname())
    return str(settings.external_url or f"http://{listen}").rstrip("/")
