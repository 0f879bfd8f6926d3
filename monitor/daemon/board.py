"""The latest results, ready to serve."""

import threading
from collections.abc import Collection

from prometheus_client import Metric, generate_latest

from monitor.output.metrics import Fixed, families, status_samples
from monitor.snapshot.structure import Status

Rendered = dict[bytes, bytes]
"""Each family's samples, by its HELP and TYPE lines."""


def _render(metrics: list[Metric]) -> Rendered:
    parts = (generate_latest(Fixed([metric])).split(b"\n", 2) for metric in metrics)
    return {b"%b\n%b\n" % (help, kind): samples for help, kind, samples in parts}


class Board:
    """Metrics are rendered when they are posted, so a scrape only joins bytes."""

    def __init__(self) -> None:
        self.statuses: dict[str, Status] = {}
        self._sections: dict[tuple[str | None, str], Rendered] = {}
        self._lock = threading.Lock()

    def add(self, model: str) -> None:
        self.statuses[model] = Status(model)
        self.post(Status(model))

    def post(self, status: Status) -> None:
        """What comes late for a model that has been removed is dropped."""
        rendered = _render(families(status_samples(status)))
        with self._lock:
            if status.model in self.statuses:
                self._sections[status.model, "status"] = rendered
                self.statuses[status.model] = status

    def post_metrics(self, model: str | None, section: str, metrics: list[Metric]) -> None:
        """About one model, or about the whole daemon."""
        rendered = _render(metrics)
        with self._lock:
            if model is None or model in self.statuses:
                self._sections[model, section] = rendered

    def keep_only(self, models: Collection[str]) -> None:
        with self._lock:
            for model in self.statuses.keys() - models:
                del self.statuses[model]
            self._sections = {
                (model, section): rendered
                for (model, section), rendered in self._sections.items()
                if model is None or model in models
            }

    def exposition(self) -> bytes:
        with self._lock:
            sections = list(self._sections.values())
        merged: dict[bytes, list[bytes]] = {}
        for section in sections:
            for header, samples in section.items():
                merged.setdefault(header, [header]).append(samples)
        return b"".join(piece for family in merged.values() for piece in family)
