"""Statuses and flags as JSON and CSV."""

import csv
from collections.abc import Iterable
from typing import Any, TextIO

import msgspec

from monitor.instants import SECOND, rfc3339
from monitor.snapshot.structure import Flag, Status

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _with_times(document: dict[str, Any], *keys: str) -> dict[str, Any]:
    return document | {key: rfc3339(document[key]) for key in keys if document[key] is not None}


def status_document(status: Status) -> dict[str, Any]:
    document = _with_times(msgspec.to_builtins(status), "last_success")
    if snapshot := document.pop("snapshot"):
        for window in snapshot["windows"]:
            window["seconds"] = window.pop("length") / SECOND
        document |= _with_times(snapshot, "at", "last_prediction", "last_actual", "verified_at")
    return document


def flag_document(flag: Flag) -> dict[str, Any]:
    return _with_times(msgspec.to_builtins(flag), "time", "predicted_at")


def as_json(document: object) -> str:
    return msgspec.json.format(msgspec.json.encode(document), indent=2).decode()


def write_flags_csv(flags: Iterable[Flag], file: TextIO) -> None:
    writer = csv.DictWriter(file, Flag.__struct_fields__, lineterminator="\n")
    writer.writeheader()
    for flag in flags:
        writer.writerow({key: _inert(value) for key, value in flag_document(flag).items()})


def _inert(value: object) -> object:
    """A spreadsheet would run such text as a formula."""
    is_formula = isinstance(value, str) and value.lstrip(" \n").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value
