"""OutlierFound and ActualOverdue: each newly flagged id is announced once, in a batch.

A ledger of the ids already seen, not a time, tells which are new, since rows can land late.
"""

from collections.abc import Collection

import numpy as np

from monitor.alerts import wording
from monitor.alerts.scene import Finding, Scene
from monitor.alerts.structure import LISTED_IDS
from monitor.instants import DAY, HOUR
from monitor.snapshot.flags import flag_table, spell_duration, spell_id
from monitor.snapshot.structure import FlagKind
from monitor.stats.table import Array, Table

NOUNS = {"outlier": "outlier", "overdue": "overdue id"}
BATCH_LIFE = DAY
PROMPT_BATCHES = 10
"""After this many in a day, new ids are gathered for an hour."""
LISTED_ONLY = 0

Ledger = dict[int, set[bytes]]
"""The flagged ids that have been seen, by the start of their batch, or under LISTED_ONLY."""


def live_flags(kind: FlagKind, scene: Scene) -> Table:
    flags = flag_table(kind, scene.head, scene.summaries)
    return flags.take(flags["shadow"] == 0)


def may_announce(earlier: list[int], at: int) -> bool:
    """`earlier` are the starts of the last batches. A clock that went back holds nothing up."""
    today = [start for start in earlier if 0 <= at - start < DAY]
    return len(today) < PROMPT_BATCHES or at - today[-1] >= HOUR


def unhandled(ids: set[bytes], acknowledged: Collection[str]) -> set[bytes]:
    return {id for id in ids if spell_id(id) not in acknowledged}


def worst_ids(kind: FlagKind, flags: Table) -> list[str]:
    ranked = dict.fromkeys(flags["id"][_worst_first(kind, flags)].tolist())
    return [spell_id(id) for id in list(ranked)[:LISTED_IDS]]


def batch(kind: FlagKind, flags: Table, ids: set[bytes], scene: Scene) -> Finding:
    ours = flags.take(np.isin(flags["id"], list(ids)))
    worst, model = _worst_first(kind, ours)[0], scene.model
    if kind == "outlier":
        detail = (
            f"an actual of {wording.amount(ours['actual'][worst], model)},"
            f" predicted as {wording.figure(ours['predicted'][worst])}"
        )
    else:
        detail = f"no actual after {spell_duration(scene.head.at - ours['asked'][worst])}"
    opening = wording.counted(len(ids), f"new {NOUNS[kind]}")
    summary = f"{opening}{', with' if len(ids) == 1 else '; the worst has'} {detail}."
    return Finding(summary, ids=worst_ids(kind, ours), count=len(ids))


def _worst_first(kind: FlagKind, flags: Table) -> Array:
    if kind == "overdue":
        return np.argsort(flags["asked"], kind="stable")
    return np.argsort(-np.abs(flags["predicted"] - flags["actual"]), kind="stable")
