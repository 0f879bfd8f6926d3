"""What is around the panels: variables, links and rows."""

from collections.abc import Mapping, Sequence
from itertools import count

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.models import dashboard as models

from .panels import DATA_SOURCE, Panel

TAG = "model-monitor"


def variable(name: str, selector: str, default: str | None = None) -> dashboard.QueryVariable:
    """One value of the label `name`."""
    built = (
        dashboard.QueryVariable(name)
        .label(name.capitalize())
        .datasource(DATA_SOURCE)
        .query(f"label_values({selector}, {name})")
        .regex("/^([^`]*)$/")
        .allow_custom_value(False)
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(models.VariableSort.NATURAL_ASC)
    )
    return built.current(models.VariableOption(text=default, value=default)) if default else built


def unit_variable(selector: str) -> dashboard.QueryVariable:
    """For titles: "(days)", or nothing for a model that has no unit."""
    bracketed = f'label_replace({selector}, "bracketed", "($1)", "unit", "(.+)")'
    return (
        variable("unit", selector)
        .query(f"query_result({bracketed})")
        .regex('/bracketed="([^"]*)"/')
        .hide(models.VariableHide.HIDE_VARIABLE)
    )


def page(
    name: str,
    title: str,
    about: str,
    variables: Sequence[dashboard.QueryVariable],
    rows: Mapping[str, Sequence[Panel]],
) -> dashboard.Dashboard:
    others = dashboard.DashboardLink("Model monitor").type(models.DashboardLinkType.DASHBOARDS)
    others.placement(None)  # type: ignore[arg-type]  # the default hides the links in a menu
    source = dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus")
    built = (
        dashboard.Dashboard(f"Model monitor / {title}")
        .uid(f"{TAG}-{name}")
        .description(about)
        .tags([TAG])
        .time("now-6h", "now")
        .refresh("1m")
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .link(others.tags([TAG]).include_vars(True).keep_time(True))
        .variables([source, *variables])
    )
    ids = count(1)
    for heading, panels in rows.items():
        built.with_row(dashboard.Row(heading).id(next(ids)))
        for panel in panels:
            built.with_panel(panel.id(next(ids)))
    return built
