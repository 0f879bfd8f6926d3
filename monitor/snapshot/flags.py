"""Lists the flags that stand, from the stored summaries."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from monitor.instants import DAY, HOUR, MINUTE
from monitor.snapshot.accounting import overdue_ids, waiting_ids
from monitor.snapshot.structure import Flag, FlagKind
from monitor.stats.cases import usable
from monitor.stats.rows import ID_SEPARATOR
from monitor.stats.table import Table
from monitor.summaries.head import Head
from monitor.summaries.layout import VERSION
from monitor.summaries.store import Summaries


def flag_table(kind: FlagKind, head: Head, summaries: Summaries) -> Table:
    """Newest first and at most `max_flags`, with the flag's `time` beside its stored columns."""
    if kind == "overdue":
        table, time = overdue_ids(head, waiting_ids(head, summaries)), "deadline"
    else:
        table = summaries.hourly(kind, head.first_hour, head.last_hour)
        time = "arrived" if kind == "outlier" else "asked"
        table = table.take(table[time] > head.since)
    newest = np.argsort(-table[time], kind="stable")[: head.max_flags]
    return table.having(time=table[time]).take(newest)


def spell_id(stored: bytes) -> str:
    return stored.decode(errors="replace").replace(ID_SEPARATOR, ",")


def flags_in(table: Table, kind: FlagKind, head: Head, unit: str) -> Iterator[Flag]:
    table = table.having(predicted=np.where(usable(table["predicted"]), table["predicted"], np.nan))
    for values in zip(*(column.tolist() for column in table.values()), strict=True):
        row = dict(zip(table, values, strict=True))
        yield Flag(
            id=spell_id(row["id"]),
            kind=kind,
            time=row["time"],
            version=head.vocabulary.label(VERSION, row["version"]),
            predicted_at=row["asked"],
            predicted=None if math.isnan(row["predicted"]) else row["predicted"],
            **_DETAILS[kind](row, head, unit),
        )


def spell_duration(length: int) -> str:
    for size, name in ((DAY, "days"), (HOUR, "hours"), (MINUTE, "minutes")):
        if length >= 2 * size:
            return f"{length / size:.1f} {name}"
    return f"{length / 1e6:.0f} seconds"


def _outlier(row: dict[str, Any], head: Head, unit: str) -> dict[str, Any]:
    error = row["predicted"] - row["actual"]
    size = f"{abs(error):.4g} {unit}".strip()
    verdict = f"{size} too {'high' if error > 0 else 'low'}" if error else "exactly"
    return {"actual": row["actual"], "detail": f"predicted {verdict}"}


def _overdue(row: dict[str, Any], head: Head, unit: str) -> dict[str, Any]:
    return {"detail": f"no actual after {spell_duration(head.at - row['asked'])}"}


def _out_of_range(row: dict[str, Any], head: Head, unit: str) -> dict[str, Any]:
    feature, number, bound = head.features[row["feature"]], row["number"], row["bound"]
    if math.isnan(bound):
        category = row["category"].decode(errors="replace")
        return {
            "feature": feature,
            "value": category,
            "detail": f"{feature} {category} was not seen in training",
        }
    side = "above the training maximum" if number > bound else "below the training minimum"
    return {
        "feature": feature,
        "value": number if math.isfinite(number) else str(number),
        "bound": bound,
        "detail": f"{feature} {number:.12g} is {side} {bound:.12g}",
    }


_DETAILS = {"outlier": _outlier, "overdue": _overdue, "out_of_range": _out_of_range}
