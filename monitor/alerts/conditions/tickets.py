"""OutlierFound and ActualOverdue: what is said about flagged ids."""

import numpy as np

from monitor.alerts import wording
from monitor.alerts.scene import Finding, Scene
from monitor.alerts.structure import LISTED_IDS
from monitor.snapshot.flags import flag_table, spell_duration, spell_id
from monitor.snapshot.structure import FlagKind
from monitor.stats.table import Array, Table

NOUNS = {"outlier": "outlier", "overdue": "overdue id"}


def live_flags(kind: FlagKind, scene: Scene) -> Table:
    flags = flag_table(kind, scene.head, scene.summaries)
    return flags.take(flags["shadow"] == 0)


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
