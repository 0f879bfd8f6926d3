"""The monitor's own health. Replicas differ here, so most panels keep them apart."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from . import queries as q
from .frame import page
from .panels import COUNT, SECONDS, Look, Panel, graph, listing
from .status import ABOUT_STATUS, STATUS, TROUBLES

_WORKING = Look("none", colours={0: "red", 1: "green"}, words={0: "failing", 1: "working"})
_SCRAPED = Look("none", colours={0: "red", 1: "green"}, words={0: "down", 1: "up"})
_SCRAPES = 'job="model-monitor"'


def health() -> Dashboard:
    return page(
        "health",
        "Health",
        "Whether the monitor itself works, and what it costs.",
        [],
        {
            "Now": [_models(), _replicas(), _tasks()],
            "Cycles": _cycles(),
            "Load on the source": _source(),
            "Process": _process(),
        },
    )


def _models() -> Panel:
    return listing(
        "Models",
        f"{ABOUT_STATUS} One replica should lead each model. `model-monitor once` prints the data"
        " problems and the notes.",
        ["model"],
        {
            "Status": (STATUS, q.status()),
            "Leaders": (COUNT, f"sum by (model) ({q.series('leader')})"),
            "Interval": (SECONDS, q.reported("interval_seconds")),
            "Since last cycle": (SECONDS, q.age("last_success")),
            "Since last analysis": (SECONDS, q.age("analysis")),
            "Since history verified": (SECONDS, q.age("verified")),
            "Data problems": (TROUBLES, q.figure("data_problems")),
            "Notes": (COUNT, q.figure("notes")),
        },
        sort_by="Status",
        descending=False,
        height=7,
    )


def _replicas() -> Panel:
    def by_instance(name: str) -> str:
        return f"max by (instance) ({name}{{{_SCRAPES}}})"

    return listing(
        "Replicas",
        "The targets of the Prometheus job `model-monitor`.",
        ["instance"],
        {
            "Scrape": (_SCRAPED, by_instance("up")),
            "Running for": (SECONDS, f"time() - {by_instance('process_start_time_seconds')}"),
            "Series": (COUNT, by_instance("scrape_samples_scraped")),
        },
        width=12,
    )


def _tasks() -> Panel:
    labels = "instance, task, model"
    errors = f"sum by ({labels}) (increase({q.series('errors_total')}[$__range]))"
    return listing(
        "Tasks",
        "How the last attempt at each task went, the failing first. The daemon's log says why.",
        labels.split(", "),
        {
            "Last attempt": (_WORKING, q.reported("task_up", by=labels)),
            "Failures in time range": (TROUBLES, f"round({errors})"),
        },
        sort_by="Last attempt",
        descending=False,
        width=12,
    )


def _rate(counter: str, by: str = "model") -> str:
    """Each replica counts its own work, so these do add up."""
    return f"sum by ({by}) (rate({q.series(counter)}[$__rate_interval]))"


def _cycles() -> list[Panel]:
    return [
        graph(
            "Since the last successful cycle",
            "A sawtooth as high as the interval is normal. A steady climb means stale figures.",
            SECONDS,
            {"{{model}}": q.age("last_success")},
        ),
        graph(
            "Duration",
            "Of the last cycle and the last analysis. A cycle should be well within the interval.",
            SECONDS,
            {
                "{{model}}": q.figure("cycle_duration_seconds"),
                "{{model}}, analysis": q.figure("analysis_duration_seconds"),
            },
        ),
        graph(
            "Cycles and failures",
            "Cycles run, failed ones included, and failed attempts at each task.",
            Look("opm"),
            {
                "cycles of {{model}}": f"60 * {_rate('cycles_total')}",
                "failures of {{task}}": f"60 * {_rate('errors_total', 'task')}",
            },
        ),
    ]


def _source() -> list[Panel]:
    counters = {
        "source_queries_total": ("Queries", "Sent to the source database.", "reqps"),
        "source_rows_total": ("Rows read", "High while the history is first read.", "rowsps"),
        "source_query_seconds_total": (
            "Time in queries",
            "100% is one connection that is always busy.",
            "percentunit",
        ),
    }
    return [
        graph(title, about, Look(unit), {"{{model}}": _rate(counter)})
        for counter, (title, about, unit) in counters.items()
    ]


def _process() -> list[Panel]:
    measures = {
        f"process_resident_memory_bytes{{{_SCRAPES}}}": ("Memory", "Resident set size.", "bytes"),
        f"rate(process_cpu_seconds_total{{{_SCRAPES}}}[$__rate_interval])": (
            "CPU",
            "100% is one core.",
            "percentunit",
        ),
        f"scrape_duration_seconds{{{_SCRAPES}}}": ("Scrape", "How long /metrics takes.", "s"),
    }
    return [
        graph(title, about, Look(unit), {"{{instance}}": query})
        for query, (title, about, unit) in measures.items()
    ]
