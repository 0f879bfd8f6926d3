"""Statuses as Prometheus metrics. Figures are computed once a cycle, so a scrape runs no SQL."""

from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import asdict
from prometheus_client import Metric, generate_latest
from prometheus_client.registry import Collector

from monitor.instants import SECOND
from monitor.snapshot.structure import Snapshot, Status, Window

PREFIX = "model_monitor_"

_FIGURES = {
    "scored_predictions": "Predictions whose actual arrived in the window",
    "mae": "Mean absolute error",
    "mse": "Mean squared error",
    "rmse": "Root mean squared error",
    "r2": "Coefficient of determination",
    "bias": "Mean of predicted minus actual",
    "bias_lower": "Lower end of the bias's 95% interval",
    "bias_upper": "Upper end of the bias's 95% interval",
    "within_tolerance_ratio": "Share of absolute errors within the tolerance",
    "underestimated_ratio": "Share of predictions below their actual",
}
_SEGMENT_FIGURES = ("scored_predictions", "mae", "rmse", "r2", "bias", "bias_lower", "bias_upper")
_BY_VERSION = {
    **_FIGURES,
    **{f"segment_{name}": f"{_FIGURES[name]}, by segment" for name in _SEGMENT_FIGURES},
    "absolute_error": "Percentile of the absolute error, to within 1%",
    "predictions": "Predictions made in the window",
    "outliers": "Scored predictions in the window that match the outliers rule",
    "range_checked_predictions": "Predictions in the window that were compared with a baseline",
    "out_of_range_predictions": "Predictions in the window that are outside the training range",
    "feature_out_of_range_predictions": "Predictions in the window with this feature out of range",
}
HELP = {
    **_BY_VERSION,
    **{f"overall_{name}": f"{text}, all versions pooled" for name, text in _BY_VERSION.items()},
    "version_phase": "1 while a version is starting or ending, which skews its figures",
    "segment_phase": "1 while a segment value is starting or ending, which skews its figures",
    "version_has_baseline": "Whether a training range is stored for the version",
    "ids": "Ids first predicted in the window, by what has become of them",
    "skipped_rows": "Rows in the window that cannot be scored",
    "overdue": "Ids past their deadline that have no actual and are not cancelled",
    "flags": "Flags that stand, over all of the history",
    "unit_info": "The unit of the predicted value, and so of the errors",
    "notes": "Notes on what is pooled, dropped or unchecked; `model-monitor once` prints them",
    "data_problems": "Reasons why the data cannot support the figures",
    "last_prediction_timestamp_seconds": "Time of the newest prediction",
    "last_actual_timestamp_seconds": "Arrival of the newest actual",
    "verified_timestamp_seconds": "All of the history has been compared with the source since then",
    "up": "Whether the last cycle succeeded; if not, the figures are those of the last that did",
    "last_success_timestamp_seconds": "End of the last cycle that succeeded",
    "cycle_duration_seconds": "Length of the last cycle, loading and saving the state included",
}

Sample = tuple[str, dict[str, str], float | None]
"""A name without the prefix, labels and a value. A sample whose value is None is not exported."""


def families(samples: Iterable[Sample], help: Mapping[str, str] = HELP) -> list[Metric]:
    found: dict[str, Metric] = {}
    for name, labels, value in samples:
        if value is not None:
            if name not in found:
                found[name] = Metric(PREFIX + name, f"{help[name]}.", "gauge")
            found[name].add_sample(PREFIX + name, labels, value)
    return list(found.values())


class Fixed(Collector):
    def __init__(self, metrics: list[Metric]) -> None:
        self._metrics = metrics

    def collect(self) -> list[Metric]:
        return self._metrics


def exposition(statuses: Iterable[Status]) -> bytes:
    return generate_latest(
        Fixed(families(s for status in statuses for s in status_samples(status)))
    )


def status_samples(status: Status) -> Iterator[Sample]:
    model = {"model": status.model}
    yield "up", model, status.up
    yield "last_success_timestamp_seconds", model, _seconds(status.last_success)
    yield "cycle_duration_seconds", model, status.cycle_seconds
    if status.snapshot:
        yield from _snapshot_samples(status.snapshot, model)


def _snapshot_samples(snapshot: Snapshot, model: dict[str, str]) -> Iterator[Sample]:
    yield "overdue", model, snapshot.flags.get("overdue")
    yield "unit_info", model | {"unit": snapshot.unit}, 1
    yield "notes", model, len(snapshot.notes)
    yield "data_problems", model, len(snapshot.problems)
    yield "last_prediction_timestamp_seconds", model, _seconds(snapshot.last_prediction)
    yield "last_actual_timestamp_seconds", model, _seconds(snapshot.last_actual)
    yield "verified_timestamp_seconds", model, _seconds(snapshot.verified_at)
    for kind, count in snapshot.flags.items():
        yield "flags", model | {"kind": kind}, count
    for version in snapshot.versions:
        yield "version_has_baseline", model | {"version": version.name}, version.has_baseline
    for window in snapshot.windows:
        labels = model | {"window": window.name}
        yield from _error_samples(window, labels)
        yield from _count_samples(window, labels)


def _error_samples(window: Window, base: dict[str, str]) -> Iterator[Sample]:
    for errors in window.errors:
        prefix, labels = _for_version(errors.version, base | {"subset": errors.subset})
        yield f"{prefix}scored_predictions", labels, errors.figures.count
        for name in list(_FIGURES)[1:]:
            yield prefix + name, labels, getattr(errors.figures, name)
        for rank, size in errors.absolute_error.items():
            yield f"{prefix}absolute_error", labels | {"percentile": str(rank)}, size
    for segment in window.segments:
        named = base | {"segment": segment.segment, "value": segment.value}
        prefix, labels = _for_version(segment.version, named | {"subset": segment.subset})
        yield f"{prefix}segment_scored_predictions", labels, segment.figures.count
        for name in _SEGMENT_FIGURES[1:]:
            yield f"{prefix}segment_{name}", labels, getattr(segment.figures, name)
        if segment.phase and segment.version is None and segment.subset == "all":
            yield "segment_phase", named | {"phase": segment.phase}, 1


def _count_samples(window: Window, base: dict[str, str]) -> Iterator[Sample]:
    for counts in window.counts:
        prefix, labels = _for_version(counts.version, base)
        yield f"{prefix}predictions", labels, counts.predictions
        yield f"{prefix}outliers", labels, counts.outliers
        yield f"{prefix}range_checked_predictions", labels, counts.range_checked
        yield f"{prefix}out_of_range_predictions", labels, counts.out_of_range
        for feature, count in counts.features_out_of_range.items():
            yield f"{prefix}feature_out_of_range_predictions", labels | {"feature": feature}, count
        if counts.phase:
            yield "version_phase", labels | {"phase": counts.phase}, 1
    for state, count in asdict(window.ids).items():
        yield "ids", base | {"state": state}, count
    for reason, count in window.skipped_rows.items():
        yield "skipped_rows", base | {"reason": reason}, count


def _for_version(version: str | None, labels: dict[str, str]) -> tuple[str, dict[str, str]]:
    return ("overall_", labels) if version is None else ("", labels | {"version": version})


def _seconds(instant: int | None) -> float | None:
    return None if instant is None else instant / SECOND
