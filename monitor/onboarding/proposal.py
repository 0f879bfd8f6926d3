"""Looks at a database and proposes the settings of one model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from monitor.config.values import length_of_unit
from monitor.errors import ConfigError
from monitor.onboarding import attributes, names, roles
from monitor.onboarding.ids import find_links
from monitor.onboarding.interview import NONE, Interview, Scores, unless_none
from monitor.onboarding.profile import Column, Profile
from monitor.source.columns import Kind
from monitor.source.database import Database
from monitor.source.survey import Survey, column_names


@dataclass
class Proposal:
    name: str
    model: dict[str, Any]
    """As it will stand in the configuration; None marks a setting that is left off."""
    cancelled: str | None
    """The condition that the columns suggest."""
    training_table: str | None
    remarks: dict[str, str] = field(default_factory=dict)
    """Why a setting is as it is, by its key."""
    newest: int | None = None
    """The time of the newest prediction."""


def propose(database: Database, interview: Interview) -> Proposal:
    flags = interview.flags
    tables = {} if flags["predictions"] and flags["actuals"] else column_names(database)
    if not (tables or flags["predictions"]):
        raise ConfigError(f"{database.name} has no table that this account may read")
    question = "Which table holds the predictions?"
    asked = _profile(database, interview, "predictions", question, roles.prediction_tables(tables))
    question = f"Which column of {asked.table} holds the predicted value?"
    predicted = interview.choose("predicted", question, roles.predicted_values(asked))
    scores = roles.actual_tables(tables, asked, predicted)
    answered = _profile(
        database, interview, "actuals", "Which table holds the actuals?", scores, asked
    )
    question = f"Which column of {answered.table} holds the actual value?"
    actual = interview.choose("actual", question, roles.actual_values(asked, answered, predicted))

    model = _sides(interview, asked, answered, predicted, actual)
    training = _training_table(tables, asked)
    model |= _attributes(interview, asked, answered, model, tables[training] if training else None)
    name = flags["name"] or _model_name(asked.table, predicted, actual, answered.table)
    return Proposal(name, model, attributes.cancelled_condition(asked), training)


def _profile(
    database: Database,
    interview: Interview,
    flag: str,
    question: str,
    scores: Scores,
    known: Profile | None = None,
) -> Profile:
    table = interview.choose(flag, question, scores)
    if known and known.table == table:
        return known
    return Profile(Survey(database, table, f"--{flag}"))


def _sides(
    interview: Interview, asked: Profile, answered: Profile, predicted: str, actual: str
) -> dict[str, Any]:
    ours, theirs = _ids(interview, asked, answered, {predicted, actual})
    question = f"Which column of {asked.table} says when the prediction was made?"
    time = interview.choose("time", question, roles.prediction_times(asked, ours))
    question = "Which column holds the model's version?"
    version = unless_none(interview.choose("version", question, attributes.versions(asked)))
    unit = _unit(interview, [asked.column(predicted), answered.column(actual)])
    arrival = _arrival(interview, roles.arrival_times(asked, answered, time, actual, theirs), unit)
    predictions: dict[str, Any] = {
        "table": asked.table,
        "id": _one_or_list(ours),
        "time": time,
        "value": predicted,
    }
    predictions |= {"version": version, "cancelled": unless_none(interview.flags["cancelled"])}
    actuals = {} if asked is answered else {"table": answered.table, "id": _one_or_list(theirs)}
    times = [asked.column(time), answered.column(arrival.get("time"))]
    is_local = any(column and column.lacks_zone for column in times)
    question = "The times have no zone. Which zone are they in?"
    return {
        "unit": unit,
        "timezone": interview.ask("timezone", question, "UTC")
        if is_local
        else interview.flags["timezone"],
        "predictions": predictions | {"shadow": attributes.shadow_condition(asked)},
        "actuals": actuals | arrival | {"value": actual},
    }


def _ids(
    interview: Interview, asked: Profile, answered: Profile, values: set[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    ours, theirs = interview.flags["id"], interview.flags["actual-id"]
    if ours and (theirs or all(map(answered.column, ours))):
        return ours, theirs or ours
    links = {" + ".join(link.ours): link for link in reversed(find_links(asked, answered, values))}
    if not ours:
        scores = {spelt: link.score for spelt, link in links.items()}
        question = f"Which columns of {asked.table} tie a prediction to its actual?"
        ours = tuple(part.strip() for part in interview.choose("id", question, scores).split("+"))
    link = links.get(" + ".join(ours))
    return ours, theirs or (link.theirs if link else ours)


def _unit(interview: Interview, values: list[Column | None]) -> str | None:
    columns = list(filter(None, values))
    named = [unit for column in columns if (unit := names.unit_in(column.name))]
    if len(set(named)) > 1 and not interview.flags["unit"]:
        raise ConfigError(
            f"the predicted value seems to be in {named[0]} and the actual in {named[1]};"
            " convert one with an expression in --actual, or name their common --unit"
        )
    if unit := interview.flags["unit"] or next(iter(named), None):
        return str(unit)
    if any(column.kind is Kind.INTERVAL for column in columns):
        return interview.choose("unit", "In which unit of time is the predicted value?", {})
    return None


def _arrival(interview: Interview, times: Scores, unit: str | None) -> dict[str, str]:
    fallback = "elapsed" if length_of_unit(unit or "") else "prediction"
    question = (
        "Which column says when the actual arrived? Without one, `elapsed` adds the actual to the"
        " prediction's time, and `prediction` takes that time itself."
    )
    scores = {name: score for name, score in times.items() if score > 0}
    answer = interview.choose("arrival", question, scores or {fallback: 0})
    return {"arrival" if answer in ("elapsed", "prediction") else "time": answer}


def _attributes(
    interview: Interview,
    asked: Profile,
    answered: Profile,
    model: dict[str, Any],
    trained_on: Sequence[str] | None,
) -> dict[str, Any]:
    predictions, actuals, flags = model["predictions"], model["actuals"], interview.flags
    ids = predictions["id"]
    used = [predictions["value"], predictions["version"] or "", *[ids] * isinstance(ids, str)]
    actual = asked.column(actuals["value"]) if asked is answered else None
    inputs = attributes.inputs_of(asked, used + [actuals["value"]] * bool(actual), actual)
    features = [
        column.name
        for column in attributes.features(inputs)
        if trained_on is None or column.name.lower() in map(str.lower, trained_on)
    ]
    features, segments = (
        [name for name in given or proposed if name != NONE]
        for given, proposed in (
            (flags["feature"], features),
            (flags["segment"], attributes.segments(inputs)),
        )
    )
    return {
        "features": features or None,
        "categorical": attributes.codes(list(filter(None, map(asked.column, features)))) or None,
        "segments": {"by": segments} if segments else None,
    }


def _training_table(tables: roles.Tables, asked: Profile) -> str | None:
    """One that is so named, and shares most of its columns with the log."""
    shared = {
        table: sum(bool(asked.column(name)) for name in columns) / len(columns)
        for table, columns in tables.items()
        if names.TRAINING(table) and table != asked.table
    }
    return max((t for t in shared if shared[t] >= 0.5), key=shared.__getitem__, default=None)


def _model_name(*candidates: str) -> str:
    """From the first that says what is predicted. An expression says nothing."""
    for name in (each.rpartition(".")[2] for each in candidates if not re.search(r"[-+*/(]", each)):
        words = [w for w in names.words_of(name) if not (names.FILLER(w))]
        if words and not names.unit_in(words[0]):
            return "_".join(words)
    return "model"


def _one_or_list(columns: tuple[str, ...]) -> str | list[str]:
    return columns[0] if len(columns) == 1 else list(columns)
