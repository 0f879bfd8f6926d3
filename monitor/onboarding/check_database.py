"""Checks how well the source is set up for being read every cycle."""

from collections.abc import Iterator, Sequence

from monitor.config.model import Model, Relation
from monitor.onboarding.findings import Finding, Level
from monitor.source.catalog import Catalog
from monitor.source.database import Session
from monitor.source.scope import Scope

Lookups = list[tuple[Relation, list[str]]]
"""The columns by which each table's rows are looked up."""


def check_database(session: Session, model: Model) -> Iterator[Finding]:
    catalog, lookups = Catalog(session), _lookups(model)
    if catalog.backend == "trino":
        times = " and ".join(filter(None, (model.predictions.time, model.actuals.time)))
        yield Finding(Level.NOTE, f"Trino has no indexes; partition the tables by day of {times}.")
    else:
        yield from _indexes(session, catalog, lookups)
    if any(relation.table and catalog.may_write(relation.table) for relation, _ in lookups):
        yield Finding(
            Level.NOTE, "This account may write. The monitor only reads, and needs only SELECT."
        )
    if catalog.reads_block_writers():
        yield Finding(
            Level.WARNING,
            "While the monitor reads this SQLite file, your application cannot write to it."
            " Switch it to a write-ahead log, once:",
            ["PRAGMA journal_mode = WAL;"],
        )


def _lookups(model: Model) -> Lookups:
    predictions, actuals = model.predictions, model.actuals
    other = predictions if model.one_table else actuals
    lookups: Lookups = [(predictions, predictions.id), (predictions, [predictions.time])]
    lookups.append((other, actuals.id or predictions.id))
    return lookups + ([(other, [actuals.time])] if actuals.time else [])


def _indexes(session: Session, catalog: Catalog, lookups: Lookups) -> Iterator[Finding]:
    statements, unseen = [], []
    for relation, texts in lookups:
        columns, table = _plain_columns(session, relation, texts), relation.table
        if not (table and columns) or (indexes := catalog.indexes(table)) is None:
            unseen.append(f"{', '.join(texts)} of {table or 'the query'}")
        elif not any(_serves(index, columns) for index in indexes):
            statements.append(catalog.index_statement(table, columns))
    if statements:
        text = "Cycles read whole tables for want of these indexes:"
        yield Finding(Level.WARNING, text, list(dict.fromkeys(statements)))
    if unseen:
        yield Finding(
            Level.NOTE,
            "Indexes behind a view, a query or an expression cannot be seen;"
            f" make sure of those for {'; '.join(dict.fromkeys(unseen))}.",
        )
    if not (statements or unseen):
        yield Finding(Level.OK, "The id and time columns have indexes.")


def _plain_columns(session: Session, relation: Relation, texts: Sequence[str]) -> list[str]:
    """As the table spells them; none if any is an expression."""
    kinds = Scope(session, relation, "table").kinds
    spelt = {name.lower(): name for name in kinds}
    columns = [text if text in kinds else spelt.get(text.strip('"').lower()) for text in texts]
    return list(filter(None, columns)) if all(columns) else []


def _serves(index: Sequence[str | None], columns: Sequence[str]) -> bool:
    leading = {(name or "").lower() for name in index[: len(columns)]}
    return leading == {name.lower() for name in columns}
