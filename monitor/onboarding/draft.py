"""Writes a proposal as a commented configuration."""

import io
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from sqlalchemy import URL

from monitor.onboarding.proposal import Proposal
from monitor.redaction import redact

URL_VARIABLE = "DATABASE_URL"

# What each setting is for, and how it might look where the proposal leaves it off.
_GUIDE = {
    "unit": ("Of the predicted value; shown to people.", "days"),
    "timezone": ("Of times that are stored without a zone.", None),
    "predictions": ("Any column may be a SQL expression, and table may be a query instead.", None),
    "version": ("", "model_version"),
    "cancelled": ("SQL condition: no actual is expected.", "status = 'cancelled'"),
    "shadow": ("SQL condition: scored, but never pooled or alerted on.", None),
    "actuals": ("NULL means that the actual has not arrived yet.", None),
    "arrival": ("Stands in for time, the column that says when the actual arrived.", None),
    "windows": ("Errors are windowed by the time the actual arrived.", "[1d, 7d, 30d]"),
    "tolerance": ("Also report the share of errors up to this size.", "1"),
    "features": ("Compared with the training range, once a baseline is stored.", "[a, b]"),
    "categorical": ("Features whose numbers are codes, not quantities.", None),
    "segments": ("Bias is given for each value. The values become public labels.", "{by: [a]}"),
    "outliers": ("Flagged; figures are given with and without them.", "{error_above: 10}"),
    "overdue": ("An id is flagged while it has no actual after this long.", "{after: 15d}"),
    "history": ("How far back predictions are watched.", None),
}
_ORDER = list(_GUIDE)
_HEADER = """\
# Written by `model-monitor init`. Try every change with `model-monitor check`.
# `model-monitor schema` describes all keys, for your editor.

# Only ever read. ${NAME} takes a value from the environment, and ${file:PATH} from a file.
source: %s
# The monitor's own database, with its baselines and alert history.
state: sqlite:///%s
listen: 127.0.0.1:10311
interval: 1m

models:
"""


def source_setting(url: URL, as_given: str, config: Path) -> str:
    """A URL with a secret in it is replaced by the variable that holds it, or that has to."""
    if url.drivername == "sqlite":
        file, folder = Path(str(url.database)), config.absolute().parent
        file = file.relative_to(folder) if file.is_relative_to(folder) else file
        return str(_literal(url.set(database=str(file)).render_as_string()))
    options = [value for values in url.normalized_query.values() for value in values]
    if url.password is None and all(redact(value) == value for value in options):
        return str(_literal(as_given))
    holders = [name for name, value in os.environ.items() if value == as_given]
    variable = URL_VARIABLE if URL_VARIABLE in holders or not holders else holders[0]
    return f"${{{variable}}}"


def settings_of(proposal: Proposal, source: str) -> dict[str, Any]:
    return {"source": source, "models": {proposal.name: _literal(proposal.model)}}


def render(proposal: Proposal, source: str) -> str:
    state = "monitor-state.db" if source.endswith("/monitor.db") else "monitor.db"
    model = {"windows": None, "tolerance": None} | proposal.model
    model = dict(sorted(model.items(), key=lambda item: _ORDER.index(item[0])))
    lines = [f"  {_inline(proposal.name)}:", *_section(model, proposal.remarks, "    ")]
    return _HEADER % (_inline(source), state) + "\n".join(lines) + "\n"


def _section(settings: Mapping[str, Any], remarks: Mapping[str, str], indent: str) -> Iterator[str]:
    for key, value in settings.items():
        purpose, example = _GUIDE.get(key, ("", None))
        if value is None and example is None:
            continue
        yield from (f"{indent}# {text}" for text in (purpose, remarks.get(key)) if text)
        if value is None:
            yield f"{indent}# {key}: {example}"
        elif isinstance(value, dict):
            yield f"{indent}{key}:"
            yield from _section(value, remarks, indent + "  ")
        else:
            yield f"{indent}{key}: {_inline(_literal(value))}"


def _literal(value: Any) -> Any:
    """Without the settings that are off, and with nothing that reads as a variable."""
    if isinstance(value, dict):
        return {key: _literal(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return list(map(_literal, value))
    return value.replace("${", "$${") if isinstance(value, str) else value


def _inline(value: Any) -> str:
    """On one line, quoted where YAML needs it."""
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width = isinstance(value, list), 10**6
    if not str(value).isprintable():
        yaml.default_style = '"'  # type: ignore[assignment]
    yaml.dump(value, text)
    return text.getvalue().removesuffix("...\n").strip()
