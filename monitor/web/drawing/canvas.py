"""A leather chart whose marks take their look from the style sheet, by class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

import leather
from markupsafe import Markup

from monitor.web.drawing.scales import Numbers

# Legends are written in HTML, and the rest is what leather reserves for the style sheet's text.
vars(leather.theme).update(
    margin=0.0,
    legend_font_char_height=0,
    legend_gap=0,
    tick_size=3,
    tick_font_char_height=12,
    tick_font_char_width=7,
    axis_title_font_char_height=8,
    axis_title_gap=12,
)
_PADDING = 8

Point = tuple[float, float | None]
Box = tuple[float, float, float, float, str]
"""Left, top, right, bottom, and what to say when it is pointed at."""


class _Boxes(leather.Shape):  # type: ignore[misc]
    """leather's own columns can only stand on categories."""

    def to_svg(
        self, width: float, height: float, x: Numbers, y: Numbers, series: Any, _: Any
    ) -> Any:
        group = ElementTree.Element("g")
        for datum in series.data():
            left, top, right, bottom, title = datum.row
            left, right = x.project(left, 0, width), x.project(right, 0, width)
            top, bottom = y.project(top, height, 0), y.project(bottom, height, 0)
            outline = f"M{left} {bottom}V{top}H{right}V{bottom}Z"
            box = ElementTree.SubElement(group, "path", d=outline)
            if title:
                ElementTree.SubElement(box, "title").text = title
        return group


@dataclass
class _Styled(leather.Shape):  # type: ignore[misc]
    shape: Any
    style: str

    def validate_series(self, series: Any) -> None:
        """Every series here is of numbers."""

    def legend_to_svg(self, *_: Any) -> list[Any]:
        return []

    def to_svg(self, *arguments: Any) -> Any:
        group = self.shape.to_svg(*arguments)
        group.set("class", self.style)
        return group


class Canvas:
    def __init__(self, x: Numbers, y: Numbers, x_name: str = "", y_name: str = "") -> None:
        self.x, self.y, self._chart = x, y, leather.Chart()
        self._chart.set_x_scale(x)
        self._chart.set_y_scale(y)
        self._chart.add_x_axis(name=x_name or None)
        self._chart.add_y_axis(name=y_name or None)
        self.line([(x.low, y.low), (x.high, y.low)], "floor")

    def label_x(self, labels: dict[float, str]) -> None:
        self._chart.add_x_axis(list(labels), lambda value, *_: labels[value])

    def line(self, points: Sequence[Point], style: str) -> None:
        """An unknown value leaves a gap."""
        self._add(points, leather.Line("none"), f"line {style}")

    def dots(self, points: Sequence[Point], style: str, radius: float = 2) -> None:
        self._add(points, leather.Dots("currentColor", radius), f"dots {style}")

    def boxes(self, boxes: Sequence[Box], style: str) -> None:
        self._add(boxes, _Boxes(), f"boxes {style}")

    def svg(self, description: str, width: int = 350, height: int = 170) -> Markup:
        box = f"0 {-_PADDING} {width + 2 * _PADDING} {height + _PADDING}"
        root = ElementTree.Element(
            "svg", {"class": "plot", "viewBox": box, "role": "img", "aria-label": description}
        )
        root.append(self._chart.to_svg_group(width, height))
        return Markup(ElementTree.tostring(root, "unicode"))  # ElementTree escapes all text

    def _add(self, rows: Sequence[Sequence[Any]], shape: Any, style: str) -> None:
        if any(row[1] is not None for row in rows):
            self._chart.add_series(leather.Series(rows), _Styled(shape, style))
