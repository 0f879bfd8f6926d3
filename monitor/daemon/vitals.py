"""The daemon's metrics about itself. Unlike the figures, they differ between replicas."""

import platform
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version

from prometheus_client import Metric, ProcessCollector

from monitor.output.metrics import Sample, families

HELP = {
    "build_info": "Always 1, with the versions of the program and of Python",
    "interval_seconds": "The configured time between cycles",
    "leader": "Whether this replica computes the model",
    "task_up": "Whether the last attempt at this task succeeded",
    "errors_total": "Attempts at this task that failed",
    "cycles_total": "Cycles that this replica has run, failed ones included",
    "source_queries_total": "Queries sent to the source",
    "source_query_seconds_total": "Time spent in queries on the source",
    "source_rows_total": "Rows fetched from the source",
    "first_read_progress_ratio": "While all of the history is being read, the share that has been",
}


def vitals(samples: Iterable[Sample]) -> list[Metric]:
    metrics = families(samples, HELP)
    for metric in metrics:
        if metric.name.endswith("_total"):
            metric.name, metric.type = metric.name.removesuffix("_total"), "counter"
    return metrics


def process_vitals() -> list[Metric]:
    return [*vitals([("build_info", _versions(), 1)]), *ProcessCollector(registry=None).collect()]


@cache
def _versions() -> dict[str, str]:
    return {"version": version("regression-monitor"), "python": platform.python_version()}
