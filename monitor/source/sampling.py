"""Reads a bounded sample of a model's ids, with every column that an analysis may use."""

from dataclasses import dataclass

from monitor.config.model import Model
from monitor.instants import Period
from monitor.source.clocks import Clock
from monitor.source.columns import Expression
from monitor.source.database import Session
from monitor.source.decoding import Wanted
from monitor.source.reader import Reader
from monitor.source.scope import Scope
from monitor.source.selection import Selection
from monitor.source.terms import Term, needs_extremes, term_of
from monitor.stats.rows import Rows

_MAX_COLUMNS_AT_FULL_SIZE = 25
"""With more columns than this, fewer rows are read."""


@dataclass(frozen=True)
class Drawn:
    rows: Rows
    terms: list[Term]
    share: float
    """Of the ids."""


def draw(session: Session, name: str, model: Model, trained: Wanted, period: Period) -> Drawn:
    """`trained` says how the baselines describe the features."""
    key = f"models.{name}"
    scope = Scope(session, model.predictions, f"{key}.predictions", model.predictions.columns)
    kinds = _searchable(model, trained)
    columns = {text: scope.resolve(text, _key_of(text, model, key)) for text in kinds}
    time = scope.resolve(model.predictions.time, f"{key}.predictions.time")
    recent = Clock(session.dialect, time, model.timezone).within(*period)
    count, extremes = _survey(session, f"{scope.origin} WHERE {recent}", columns)
    terms = [
        term_of(session.dialect, text, column, extremes.get(text, ()), kinds[text])
        for text, column in columns.items()
    ]
    wanted = Wanted(
        sorted({*trained.numbers, *(term.name for term in terms if term.is_number)}),
        sorted({*trained.categories, *(term.name for term in terms if not term.is_number)}),
    )
    room = model.analysis.max_rows * min(1, _MAX_COLUMNS_AT_FULL_SIZE / len(terms))
    share = min(1.0, room / max(count, 1))
    reader = Reader(session, name, model.model_copy(update={"features": list(kinds)}), wanted)
    return Drawn(reader.read(session, Selection([period], period[1], share=share)), terms, share)


def _searchable(model: Model, trained: Wanted) -> dict[str, bool | None]:
    """Whether each column is a number, where the configuration or a baseline says."""
    kinds: dict[str, bool | None] = dict.fromkeys([*model.features, *model.analysis.columns])
    for dimension in (part for crossing in model.segments.by for part in crossing):
        if not dimension.part:
            kinds.setdefault(dimension.column, bool(dimension.bins))
    kinds |= dict.fromkeys(trained.numbers, True)
    kinds |= dict.fromkeys([*trained.categories, *model.categorical], False)
    if model.predictions.version:
        kinds[model.predictions.version] = False
    return kinds | {model.predictions.value: True}


def _key_of(text: str, model: Model, key: str) -> str:
    own: dict[str | None, str] = {
        model.predictions.version: "predictions.version",
        model.predictions.value: "predictions.value",
    }
    own |= dict.fromkeys(model.analysis.columns, "analysis.columns")
    own |= dict.fromkeys(model.features, "features")
    return f"{key}.{own.get(text, 'segments.by')}"


def _survey(
    session: Session, origin: str, columns: dict[str, Expression]
) -> tuple[int, dict[str, tuple[object, object]]]:
    """How many rows there are, and the least and greatest value of the columns in doubt."""
    doubtful = {text: c.sql for text, c in columns.items() if needs_extremes(session.dialect, c)}
    selected = ["count(*)", *(f"min({sql}), max({sql})" for sql in doubtful.values())]
    [(count, *ends)] = session.rows(f"SELECT {', '.join(selected)} FROM {origin}")
    return count, dict(zip(doubtful, zip(ends[::2], ends[1::2], strict=True), strict=True))
