"""Reads what the pages show from beside a running daemon."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from msgspec.structs import replace

from monitor import instants
from monitor.alerts.structure import Acknowledgement, folded
from monitor.config.settings import Settings
from monitor.daemon.timing import patience
from monitor.errors import StateError
from monitor.snapshot.structure import Status
from monitor.state.alerts import AlertStore
from monitor.state.analyses import AnalysisStore
from monitor.state.store import State
from monitor.web.content.flags import Listing
from monitor.web.content.health import Alerts
from monitor.web.content.model import (
    Dossier,
    Standing,
    choose_window,
    ended_by,
    pictures_of,
)

Result = TypeVar("Result")

STATE_SECONDS = 10
_RECENT_EPISODES = 500

# One thread, so that pages take one of the state's connections, and can give up on one that hangs.
_reader = ThreadPoolExecutor(1, "pages")


def _read(work: Callable[[], Result]) -> Result:
    future = _reader.submit(work)
    try:
        return future.result(STATE_SECONDS)
    except TimeoutError:
        future.cancel()
        raise StateError(f"the state has not answered in {STATE_SECONDS} seconds") from None


class Live:
    """For one request. Without the state, it falls back on the statuses in memory."""

    def __init__(self, settings: Settings, statuses: Mapping[str, Status], state: State) -> None:
        self._settings, self._state = settings, state
        self._statuses, self._now = dict(statuses), instants.now()

    def overview(self) -> list[Standing]:
        names = list(self._settings.models)
        try:
            alerts = _read(lambda: [self._alerts(name) for name in names])
        except StateError as error:
            return [self._standing(self._status(name), None, None, str(error)) for name in names]
        return [
            self._standing(self._status(name), found)
            for name, found in zip(names, alerts, strict=True)
        ]

    def dossier(self, name: str, window: str | None) -> Dossier:
        try:
            return _read(lambda: self._dossier(name, window))
        except StateError as error:
            return Dossier(self._standing(self._status(name), None, window, str(error)))

    def flags(self, name: str) -> tuple[Standing, Listing | None, dict[str, Acknowledgement]]:
        """There is no listing before the first cycle, or while the summaries are rebuilt."""

        def read() -> tuple[Standing, Listing | None, dict[str, Acknowledgement]]:
            unit = self._settings.model(name).unit
            with self._state.cache(name).view() as stored:
                head = stored.head
                listing = Listing.of(head, stored.summaries, unit) if head else None
            standing = self._standing(self._status(name, stored.status), self._alerts(name))
            return standing, listing, AlertStore(self._state.database, name).acknowledged()

        return _read(read)

    def _dossier(self, name: str, window: str | None) -> Dossier:
        model = self._settings.model(name)
        listed = self._state.baselines.listed(name)
        with self._state.cache(name).view() as stored:
            status, pictures = self._status(name, stored.status), None
            if stored.head and status.snapshot:
                chosen = choose_window(status.snapshot, model, window)
                # A baseline that no cycle has seen yet does not fit the summaries' bins.
                is_seen = all(each.stored_at < (status.last_success or 0) for each in listed)
                baselines = {each.version: each.baseline for each in listed} if is_seen else None
                pictures = pictures_of(model, chosen, stored.head, stored.summaries, baselines)
        store = AlertStore(self._state.database, name)
        return Dossier(
            self._standing(status, self._alerts(name), window),
            pictures,
            AnalysisStore(self._state.database).of(name) if model.analysis.enabled else None,
            ended_by(store.recent(_RECENT_EPISODES), self._now),
            store.acknowledged(),
        )

    def _status(self, name: str, stored: Status | None = None) -> Status:
        """Only memory knows of a failed cycle; only the stored snapshot fits the summaries."""
        status = self._statuses.get(name) or Status(name)
        if stored is None or stored.snapshot is None:
            return status
        return replace(status, snapshot=stored.snapshot) if status.error else stored

    def _alerts(self, name: str) -> Alerts:
        store = AlertStore(self._state.database, name)
        memory = store.memory()
        return Alerts(folded(store.firing()), memory.unjudged, memory.judged_at or None)

    def _standing(
        self,
        status: Status,
        alerts: Alerts | None,
        window: str | None = None,
        state_error: str | None = None,
    ) -> Standing:
        # A snapshot is as of its cycle's start, so it ages through that cycle and the next.
        seconds = patience(self._settings) + 2 * (status.cycle_seconds or 0)
        fresh_from = self._now - round(seconds * instants.SECOND)
        model = self._settings.model(status.model)
        return Standing(model, status, alerts, self._now, fresh_from, state_error, window)
