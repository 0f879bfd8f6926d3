"""The wording of an analysis, shared by the terminal, the page and the report."""

import re
from collections.abc import Iterable

from monitor.analysis.structure import DriftLevel, FeatureDrift, Finding, Interval, Verdict
from monitor.output import formatting

VERDICTS: dict[Verdict, str] = {
    "better": "better",
    "worse": "worse",
    "no_difference": "no difference that matters",
    "inconclusive": "cannot tell",
}
LEVELS: dict[DriftLevel, str] = {
    "large": "large",
    "moderate": "moderate",
    "none": "none",
    "too_few": "too few to judge",
}


def feature_name(drift: FeatureDrift) -> str:
    return "(prediction)" if drift.feature is None else drift.feature


def interval(figure: Interval, signed: bool = False) -> str:
    spell = formatting.signed if signed else formatting.number
    bounds = "" if figure.lower is None else f" ({spell(figure.lower)} to {spell(figure.upper)})"
    return spell(figure.value) + bounds


def where_yaml(findings: Iterable[Finding]) -> str:
    """To paste under a model's `segments`."""
    return "\n".join(["where:", *(f"  {f.name}: {_scalar(f.condition)}" for f in findings)])


def _scalar(sql: str) -> str:
    """A block scalar needs no escapes for SQL's quotes. ${ would be taken for a variable."""
    sql = re.sub(r"\$(?=\{[^{}]*\})", "$$", sql)
    if sql.isprintable():
        return f"|-\n    {sql}"
    escaped = (c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08x}" for c in sql)
    return f'"{"".join(escaped)}"'
