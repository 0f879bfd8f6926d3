"""All models at a glance."""

from grafana_foundation_sdk.builders import table
from grafana_foundation_sdk.builders.dashboard import Dashboard

from . import queries as q
from .frame import TAG, page, variable
from .panels import COUNT, ERROR, SCORE, SECONDS, SHARE, Panel, graph, link_models, listing
from .queries import ALL, ORDINARY, WINDOW, figure
from .status import ABOUT_STATUS, STATUS, TROUBLES, alerts

_MODEL_PAGE = (
    f"/d/{TAG}-model?var-model=${{__value.raw:percentencode}}"
    "&${window:queryparam}&${datasource:queryparam}&${__url_time_range}"
)


def overview() -> Dashboard:
    return page(
        "overview",
        "Overview",
        "The status and the error of every model, with its versions pooled.",
        [variable("window", q.series("overall_predictions"), default="7d")],
        {
            "Now": [link_models(_statuses(), _MODEL_PAGE), alerts()],
            "Error": [link_models(_errors(), _MODEL_PAGE), *_trends()],
        },
    )


def _statuses() -> table.Panel:
    columns = {
        "Status": (STATUS, q.status()),
        "Alerts": (TROUBLES, q.firing_count()),
        "Overdue": (TROUBLES, figure("overdue")),
        "Since last cycle": (SECONDS, q.age("last_success")),
        "Since last prediction": (SECONDS, q.age("last_prediction")),
        "Since last actual": (SECONDS, q.age("last_actual")),
    }
    about = f"The worst first. {ABOUT_STATUS}"
    return listing("Models", about, ["model"], columns, "Status", descending=False, height=7)


def _errors() -> table.Panel:
    columns = {"Scored": (COUNT, figure("overall_scored_predictions", WINDOW, ALL))}
    for name, heading, look in (
        ("mae", "MAE", ERROR),
        ("rmse", "RMSE", ERROR),
        ("r2", "R²", SCORE),
    ):
        columns[heading] = look, figure(f"overall_{name}", WINDOW, ALL)
        columns[f"{heading}, no outliers"] = look, figure(f"overall_{name}", WINDOW, ORDINARY)
    columns |= {
        "Outliers": (COUNT, figure("overall_outliers", WINDOW)),
        "Out of range": (SHARE, q.out_of_range_share(WINDOW)),
    }
    return listing(
        "Error over $window, with and without outliers",
        "MAE and RMSE are in each model's own unit. A dash is a figure that is undefined or not"
        " configured. Stale models, and those without this window, are left out.",
        ["model"],
        columns,
        height=7,
    )


def _trends() -> list[Panel]:
    return [
        graph(
            "R² without outliers",
            "It has no unit, so models can share an axis. 1 is perfect; 0 is no better than"
            " predicting the mean.",
            SCORE,
            {"{{model}}": figure("overall_r2", WINDOW, ORDINARY)},
        ),
        graph(
            "Outside the training range",
            "Of the window's requests that had a baseline to be compared with.",
            SHARE,
            {"{{model}}": q.out_of_range_share(WINDOW)},
        ),
        graph(
            "Overdue",
            "Ids past their deadline that have no actual. No error figure includes them yet.",
            COUNT,
            {"{{model}}": figure("overdue")},
        ),
    ]
