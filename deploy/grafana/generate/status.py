"""A model's status and alerts, as the overview and the model's page both show them."""

from . import queries as q
from .panels import Look, Panel, listing, set_widths

STATUS = Look(
    "none",
    colours={q.NOT_REPORTING: "red", q.ALERTING: "orange", q.QUIET: "green"},
    words={
        q.NOT_REPORTING: "Not reporting",
        q.STALE: "Stale",
        q.ALERTING: "Alerts firing",
        q.QUIET: "No alerts",
    },
)
ABOUT_STATUS = (
    "Stale: the last cycle failed or none has finished lately, so the figures are hidden."
    " Not reporting: Prometheus gets nothing about the model from any replica."
)
TROUBLES = Look("locale", 0, colours={1: "orange"})


def alerts(*matchers: str) -> Panel:
    state = Look("none", colours={1: "red"}, words={0: "too little data to judge", 1: "firing"})
    panel = listing(
        "Alerts",
        "Each has a runbook under its name in docs/runbooks.md. An empty list is good news only"
        " while the status is 'No alerts'.",
        ["model", "alert", "severity", "summary"],
        {"State": (state, q.alert_states(*matchers))},
        sort_by="State",
        height=7,
    )
    widths = {"model": 160, "alert": 180, "severity": 90, "State": 190}
    return set_widths(panel, widths).no_value("None reported; see the status above")
