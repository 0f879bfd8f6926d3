"""Fills the templates. A page is one file: its style and plots are inline, and it has no script."""

import base64
import hashlib
from importlib.metadata import version
from importlib.resources import files
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from monitor.instants import DAY, HOUR, MINUTE, SECOND, to_datetime
from monitor.output import analysis_text, formatting
from monitor.web.content.flags import Listing, csv_pieces
from monitor.web.drawing import plots

_STYLE = (files("monitor.web") / "templates" / "style.css").read_text(encoding="utf-8")
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
POLICY = (
    f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; img-src data:;"
    " form-action 'self'; base-uri 'none'"
)


def _length(length: int) -> str:
    for size, name in ((DAY, "days"), (HOUR, "hours"), (MINUTE, "minutes")):
        if length >= 2 * size:
            return f"{length // size:,} {name}"
    return f"{max(length, 0) // SECOND} s"


def _minute(instant: int) -> str:
    moment = to_datetime(instant)
    return f"{moment.day} {moment:%b %Y, %H:%M} UTC"


def _bound(value: float | None) -> str:
    return "infinity" if value is None else f"{value:,.7g}"


def _rare_share(value: float | None) -> str:
    """A few rows are not none."""
    return "<0.1%" if value and value < 0.0005 else formatting.share(value)


def _link(root: str, section: str, name: str, **query: object) -> str:
    given = urlencode({key: value for key, value in query.items() if value})
    return f"{root}{section}/{quote(name, safe='')}{'?' * bool(given)}{given}"


def _csv_link(listing: Listing) -> str:
    text = "".join(csv_pieces(listing))
    return f"data:text/csv;charset=utf-8;base64,{base64.b64encode(text.encode()).decode()}"


_environment = Environment(
    loader=PackageLoader("monitor.web"),
    autoescape=True,
    undefined=StrictUndefined,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters.update(
    number=formatting.number,
    signed=formatting.signed,
    rows=formatting.count,
    share=_rare_share,
    moment=formatting.moment,
    bias_interval=formatting.bias_interval,
    minute=_minute,
    duration=_length,
    bound=_bound,
    csv_link=_csv_link,
)
_environment.globals.update(
    style=Markup(_STYLE),
    policy=POLICY,
    release=version("regression-monitor"),
    link=_link,
    plots=plots,
    wording=analysis_text,
    THIN=formatting.THIN_SEGMENT,
)


def render(template: str, root: str | None, **values: object) -> str:
    """`root` leads from the page to the daemon's top page. A report has none."""
    return _environment.get_template(template).render(root=root, **values)
