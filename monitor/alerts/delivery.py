"""Sends alerts straight to Alertmanager, at least once.

Alertmanager forgets its alerts when it restarts, and tells no one of an alert that has already
ended. So firing alerts are sent again and again, and one that ended before it got through is
first sent as firing for a while.
"""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import urllib3
from pydantic import HttpUrl

from monitor.alerts.export import annotations_of, labels_of
from monitor.alerts.structure import Episode
from monitor.config.settings import Settings
from monitor.instants import DAY, MINUTE, rfc3339
from monitor.redaction import redact
from monitor.state.alerts import Receipt, Receipts

log = logging.getLogger(__name__)

EXPIRY = DAY
"""Long, since ends are sent explicitly and a dead daemon must not look like a recovery."""
UNSTORED_EXPIRY = 6 * MINUTE
"""Of an alert whose end is never sent. It outlasts the waits for a state that hangs."""
_LONGEST_LINGER = 6 * MINUTE
"""Over Alertmanager's default group_interval."""
_RESEND_SECONDS = 30
_TIMEOUT_SECONDS = 5


def linger_of(settings: Settings) -> int:
    return min(6 * settings.interval, _LONGEST_LINGER)


@dataclass
class Notice:
    """An episode on its way to each Alertmanager."""

    episode: Episode
    receipts: Receipts
    expiry: int = EXPIRY

    def is_resolved(self, target: str, now: int, linger: int) -> bool:
        receipt = self.receipts.get(target)
        has_fired = receipt is not None and abs(now - receipt.fired_at) >= linger
        return has_fired and self.episode.ended_at is not None

    def taken(self, target: str, now: int, linger: int) -> None:
        receipt = self.receipts.get(target, Receipt(now))
        if receipt.resolved_at is None and self.is_resolved(target, now, linger):
            receipt = Receipt(receipt.fired_at, now)
        self.receipts = self.receipts | {target: receipt}

    def is_settled(self, targets: Sequence[str], now: int, linger: int) -> bool:
        """A target that is still away a day after another has had it all is not waited for."""
        ends = [self.receipts.get(target, Receipt(0)).resolved_at for target in targets]
        ages = [abs(now - end) for end in ends if end is not None]
        return bool(ages) and (min(ages) >= linger if None not in ends else max(ages) >= EXPIRY)

    def alert(self, target: str, settings: Settings, now: int) -> dict[str, Any]:
        episode, annotations = self.episode, annotations_of(self.episode, settings)
        if episode.ids:
            more = episode.count - len(episode.ids)
            annotations["ids"] = ", ".join(episode.ids) + f" and {more:,} more" * (more > 0)
        is_resolved = self.is_resolved(target, now, linger_of(settings))
        return {
            "labels": {"alertname": episode.alert} | labels_of(episode),
            "annotations": annotations,
            "generatorURL": annotations["status_url"],
            "startsAt": rfc3339(min(episode.started_at, now)),
            "endsAt": rfc3339(
                min(episode.ended_at or now, now) if is_resolved else now + self.expiry
            ),
        }


class Target:
    """One Alertmanager."""

    def __init__(self, url: HttpUrl) -> None:
        self.name = f"{url.scheme}://{url.host}:{url.port}{(url.path or '').rstrip('/')}"
        self.is_up: bool | None = None
        login = url.username and f"{unquote(url.username)}:{unquote(url.password or '')}"
        self._headers = urllib3.make_headers(basic_auth=login)
        self._sent: object = None
        self._sent_at = 0.0

    def send(self, notices: Sequence[Notice], settings: Settings, now: int) -> None:
        """Oldest first: where two have the same labels, the newer speaks for both."""
        linger = linger_of(settings)
        news = [(each.episode, each.is_resolved(self.name, now, linger)) for each in notices]
        period = min(settings.interval.seconds, _RESEND_SECONDS)
        if self.is_up and news == self._sent and time.monotonic() - self._sent_at < period:
            return
        alerts = (notice.alert(self.name, settings, now) for notice in notices)
        problem = self._post([*{tuple(a["labels"].items()): a for a in alerts}.values()])
        if problem and self.is_up is not False:
            log.error("cannot send alerts to %s, and will keep trying: %s", self.name, problem)
        elif not problem and self.is_up is False:
            log.info("%s takes alerts again", self.name)
        self.is_up, self._sent, self._sent_at = not problem, news, time.monotonic()
        for notice in notices if self.is_up else ():
            notice.taken(self.name, now, linger)

    def _post(self, alerts: list[dict[str, Any]]) -> str:
        """What went wrong. Even an empty list is posted, so a wrong URL shows before it matters."""
        try:
            response = urllib3.request(
                "POST",
                f"{self.name}/api/v2/alerts",
                json=alerts,
                headers=self._headers,
                timeout=_TIMEOUT_SECONDS,
                retries=False,
                redirect=False,
            )
        except urllib3.exceptions.HTTPError as error:
            return redact(str(error))
        return "" if response.status == 200 else f"HTTP status {response.status}"
