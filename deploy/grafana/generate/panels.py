"""The kinds of panel. In each, a missing figure is words or a gap: never zero, never green."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Any, TypeVar

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models import dashboard as models
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

DATA_SOURCE = styles.DataSourceRef(type_val="prometheus", uid="${datasource}")
NO_DATA = "No current data"

Panel = stat.Panel | table.Panel | timeseries.Panel
AnyPanel = TypeVar("AnyPanel", stat.Panel, table.Panel, timeseries.Panel)


@dataclass(frozen=True)
class Look:
    """How a value is shown."""

    unit: str
    decimals: int | None = None
    colours: Mapping[float, str] = field(default_factory=dict)
    """Each holds from its value upward."""
    words: Mapping[int, str] = field(default_factory=dict)
    """Shown in place of these values."""

    def thresholds(self) -> dashboard.ThresholdsConfig:
        # Grafana paints a missing value in the first colour.
        steps = [models.Threshold(value, colour) for value, colour in self.colours.items()]
        config = dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE)
        return config.steps([models.Threshold(None, "text"), *steps])

    def mappings(self) -> list[models.ValueMapping]:
        results = {
            str(value): models.ValueMappingResult(text) for value, text in self.words.items()
        }
        return [models.ValueMap(options=results)] if results else []


ERROR = Look("none", 3)
"""In the model's own unit, which Grafana cannot take from a label; titles name it."""
SCORE = Look("none", 3)
COUNT = Look("locale", 0)
SHARE = Look("percentunit", 1)
SECONDS = Look("s")


def number(title: str, about: str, look: Look, query: str, width: int = 4) -> stat.Panel:
    """An instant query: the last value of a range would outlive the daemon."""
    return (
        _described(stat.Panel(), title, about, look, width, 4)
        .with_target(_target(0, query).instant())
        .reduce_options(common.ReduceDataOptions().calcs(["last"]))
        .graph_mode(styles.BigValueGraphMode.NONE)
        .color_mode(styles.BigValueColorMode.VALUE)
    )


def graph(
    title: str, about: str, look: Look, lines: Mapping[str, str], width: int = 8
) -> timeseries.Panel:
    """`lines` holds queries by their legend."""
    legend = common.VizLegendOptions().show_legend(True).display_mode(styles.LegendDisplayMode.LIST)
    panel = (
        _described(timeseries.Panel(), title, about, look, width, 8)
        .color_scheme(dashboard.FieldColor().mode(models.FieldColorModeId.PALETTE_CLASSIC))
        .legend(legend.placement(styles.LegendPlacement.BOTTOM))
        .tooltip(common.VizTooltipOptions().mode(styles.TooltipDisplayMode.MULTI))
        .span_nulls(False)
        .axis_soft_min(0)
    )
    for at, (name, query) in enumerate(lines.items()):
        panel.with_target(_target(at, query).range().legend_format(name))
    return panel


def listing(
    title: str,
    about: str,
    labels: Sequence[str],
    columns: Mapping[str, tuple[Look, str]],
    sort_by: str | None = None,
    descending: bool = True,
    width: int = 24,
    height: int = 8,
) -> table.Panel:
    """One row for each combination of `labels`; `columns` holds looks and queries by heading."""
    panel = _described(table.Panel(), title, about, Look("none"), width, height).min_width(80)
    for at, (heading, (look, query)) in enumerate(columns.items()):
        panel.with_target(_target(at, query).instant().format(PromQueryFormat.TABLE))
        panel.override_by_name(heading, _cell(look))
    for label in labels:  # else version 1.10 would be shown as the number 1.1
        panel.override_by_name(label, _properties({"unit": "string", "noValue": "–"}))
    panel.with_transformation(models.DataTransformerConfig("merge", options={}))
    panel.with_transformation(_headings(labels, list(columns)))
    order = common.TableSortByFieldState().display_name(sort_by or labels[0])
    return panel.sort_by([order.desc(bool(sort_by) and descending)])


def link_models(panel: table.Panel, url: str) -> table.Panel:
    link = {"title": "Open this model", "url": url}
    return panel.override_by_name("model", _properties({"links": [link]}))


def set_widths(panel: table.Panel, pixels: Mapping[str, int]) -> table.Panel:
    """The other columns share what is left."""
    for heading, width in pixels.items():
        panel.override_by_name(heading, _properties({"custom.width": width}))
    return panel


def _described(
    panel: AnyPanel, title: str, about: str, look: Look, width: int, height: int
) -> AnyPanel:
    panel.title(title).description(about).datasource(DATA_SOURCE).span(width).height(height)
    panel.unit(look.unit).thresholds(look.thresholds()).mappings(look.mappings()).no_value(NO_DATA)
    return panel if look.decimals is None else panel.decimals(look.decimals)


def _target(at: int, query: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().ref_id(ascii_uppercase[at]).datasource(DATA_SOURCE).expr(query)


def _headings(labels: Sequence[str], headings: list[str]) -> models.DataTransformerConfig:
    values = [f"Value #{letter}" for letter in ascii_uppercase[: len(headings)]]
    values = values if len(values) > 1 else ["Value"]
    options = {
        "excludeByName": {"Time": True},
        "indexByName": {name: at for at, name in enumerate([*labels, *values])},
        "renameByName": dict(zip(values, headings, strict=True)),
    }
    return models.DataTransformerConfig("organize", options=options)


def _cell(look: Look) -> list[models.DynamicConfigValue]:
    return _properties(
        {
            "unit": look.unit,
            "decimals": look.decimals,
            "noValue": "–",
            "mappings": look.mappings() or None,
            "thresholds": look.thresholds().build() if look.colours else None,
            "custom.cellOptions": {"type": "color-text"} if look.colours else None,
        }
    )


def _properties(values: Mapping[str, Any]) -> list[models.DynamicConfigValue]:
    return [models.DynamicConfigValue(key, v) for key, v in values.items() if v is not None]
