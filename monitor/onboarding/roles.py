"""Weighs which tables and columns hold the predictions, the actuals and their times."""

from collections.abc import Mapping, Sequence

import numpy as np

from monitor.onboarding import names
from monitor.onboarding.interview import Scores
from monitor.onboarding.profile import Column, Profile

Tables = Mapping[str, Sequence[str]]
"""The names of each table's columns."""


def prediction_tables(tables: Tables) -> Scores:
    return {
        table: 2 * names.PREDICTED(table)
        + 2 * any(names.PREDICTED(name) and not names.is_id(name) for name in columns)
        - 3 * names.SIDE_TABLE(table)
        for table, columns in tables.items()
    }


def predicted_values(asked: Profile) -> Scores:
    return {
        column.name: 3 * names.PREDICTED(column.name)
        + (column.name.lower() in ("value", "y"))
        - 2 * names.BOUND(column.name.removesuffix("_min"))
        - 4 * (names.ACTUAL(column.name) or names.ERROR(column.name))
        for column in _quantities(asked)
    }


def prediction_times(asked: Profile, ids: Sequence[str]) -> Scores:
    return {
        column.name: 1
        + 3 * names.PREDICTED(column.name)
        + 2 * names.LOGGED(column.name)
        - 4 * names.PLANNED(column.name)
        - 3 * (names.CHANGED(column.name) or names.OUTCOME(column.name))
        - 2 * (not column.filled.all())
        - 2 * (column.name in ids or column.is_date)
        for column in asked.times
    }


def actual_tables(tables: Tables, asked: Profile, predicted: str) -> Scores:
    """The predictions' own table competes by its best column."""
    subject, ours = names.subject_of(predicted), {name.lower() for name in asked.survey.kinds}
    scores = {asked.table: max(actual_values(asked, asked, predicted).values(), default=-1)}
    for table, columns in tables.items():
        if table != asked.table and any(map(names.is_id, columns)) | bool(ours & set(columns)):
            scores[table] = (
                2 * names.OUTCOME(table)
                + 2 * any(map(names.ACTUAL, columns))
                + any(subject & set(names.words_of(name)) for name in columns)
                + any(_links(name, table, asked) for name in columns)
                - 4 * names.SIDE_TABLE(table)
                - 3 * (names.PREDICTED(table) and not names.OUTCOME(table))
            )
    return scores


def _links(column: str, table: str, asked: Profile) -> bool:
    if column.lower() == "id":
        return any(names.refers_to(name, table) for name in asked.survey.kinds)
    return names.is_id(column) and (
        bool(asked.column(column)) or names.refers_to(column, asked.table)
    )


def actual_values(asked: Profile, answered: Profile, predicted: str) -> Scores:
    subject, is_one_table = names.subject_of(predicted), asked is answered
    return {
        column.name: 4 * names.ACTUAL(column.name)
        + 2 * (set(names.words_of(column.name)) == subject)
        + bool(subject & set(names.words_of(column.name)))
        + 2 * (is_one_table and any(map(column.is_filled_with, asked.times)))
        + _resemblance(column, asked.column(predicted))
        - 2 * is_one_table
        - 5 * (names.PREDICTED(column.name) or names.ERROR(column.name))
        for column in _quantities(answered)
        if not (is_one_table and column is asked.column(predicted))
    }


def _resemblance(column: Column, predicted: Column | None) -> int:
    """Actuals are of about the size of their predictions."""
    if not (predicted and predicted.numbers.size and column.numbers.size):
        return 0
    low, middle, high = np.percentile(predicted.numbers, [10, 50, 90])
    is_near = abs(np.median(column.numbers) - middle) <= max(high - low, abs(middle) / 2) / 2
    return 1 if is_near else -1


def arrival_times(
    asked: Profile, answered: Profile, asked_at: str, actual: str, ids: Sequence[str]
) -> Scores:
    value = answered.column(actual)
    return {
        column.name: (asked is not answered)
        + 3 * (names.OUTCOME(column.name) or names.ACTUAL(column.name))
        + (asked is not answered and names.LOGGED(column.name))
        + 3 * bool(value and column.is_filled_with(value))
        - 4 * (names.PLANNED(column.name) or names.PREDICTED(column.name))
        - 2 * (names.CHANGED(column.name) or names.STARTED(column.name))
        - 3 * (column.name in ids)
        for column in answered.times
        if not (asked is answered and column is asked.column(asked_at))
    }


def _quantities(profile: Profile) -> list[Column]:
    return [
        column for column in profile.columns if column.is_number and not names.is_id(column.name)
    ]
