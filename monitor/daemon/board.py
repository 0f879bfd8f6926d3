"""The latest results, ready to serve."""

import threading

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
        self._sections: dict[tuple[str, str], Rendered] = {}
        self._lock = threading.Lock()

    def post(self, status: Status) -> None:
        self.post_metrics(status.model, "status", families(status_samples(status)))
        self.statuses[status.model] = status

    def post_metrics(self, model: str, section: str, metrics: list[Metric]) -> None:
        rendered = _render(metrics)
        with self._lock:
            self._sections[model, section] = rendered

    def exposition(self) -> bytes:
        with self._lock:
            sections = list(self._sections.values())
        merged: dict[bytes, list[bytes]] = {}
        for section in sections:
            for header, samples in section.items():
                merged.setdefault(header, [header]).append(samples)
        return b"".join(piece for family in merged.values() for piece in family)
