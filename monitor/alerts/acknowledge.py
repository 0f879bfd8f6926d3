"""What `ack` records: ids that someone is handling, and levels that someone accepts."""

from collections.abc import Collection, Sequence

from monitor.alerts.structure import TICKETS, Acceptance, Acknowledgement, Key
from monitor.errors import ConfigError
from monitor.snapshot.flags import flag_table, spell_id
from monitor.snapshot.structure import FLAG_KINDS
from monitor.state.alerts import AlertStore
from monitor.state.cache import Cache

_NAMED_IDS = 5


def acknowledge(store: AlertStore, cache: Cache, ids: Sequence[str], note: str, at: int) -> None:
    """A mistyped id is refused, or its case would seem handled. No note keeps the old one."""
    known = store.acknowledged()
    with cache.view() as stored:
        tables = [flag_table(k, stored.head, stored.summaries) for k in FLAG_KINDS if stored.head]
    flagged = {spell_id(id) for table in tables for id in table["id"].tolist()}
    _refuse_others(ids, flagged | set(known), "flagged as of the last cycle")
    notes = {id: note or (known[id].note if id in known else "") for id in ids}
    store.acknowledge(Acknowledgement(id, at, text) for id, text in notes.items())


def withdraw(store: AlertStore, ids: Sequence[str]) -> None:
    _refuse_others(ids, store.acknowledged(), "acknowledged")
    store.withdraw_acknowledgements(ids)


def accept(
    store: AlertStore, alert: str, segment: str | None, value: str | None, note: str, at: int
) -> list[Acceptance]:
    if alert in TICKETS:
        raise ConfigError(f"{alert} has no level to accept; name its ids, as in `ack MODEL ID...`")
    firing = [each for each in store.firing() if _matches(each.key, alert, segment, value)]
    if not firing:
        raise ConfigError(f"no such {alert} is firing; `model-monitor alerts` lists what is")
    if any("limit" in episode.basis for episode in firing):
        raise ConfigError(f"this is past a limit under alerts.{alert}; change the limit instead")
    if any("level" not in episode.basis for episode in firing):
        raise ConfigError(f"{alert} has no level to accept; silence it in Alertmanager instead")
    found = [Acceptance(*e.key, e.basis["level"], max(at, e.started_at), note) for e in firing]
    store.accept(found)
    return found


def unaccept(
    store: AlertStore, alert: str, segment: str | None, value: str | None
) -> list[Acceptance]:
    found = {k: v for k, v in store.accepted().items() if _matches(k, alert, segment, value)}
    if not found:
        raise ConfigError(f"no such level of {alert} has been accepted")
    for key in found:
        store.withdraw_acceptance(key)
    return list(found.values())


def _matches(key: Key, alert: str, segment: str | None, value: str | None) -> bool:
    return key[0] == alert and segment in (None, key[1]) and value in (None, key[2])


def _refuse_others(ids: Sequence[str], allowed: Collection[str], what: str) -> None:
    if others := [repr(id) for id in ids if id not in allowed]:
        named = ", ".join(others[:_NAMED_IDS]) + ", …" * (len(others) > _NAMED_IDS)
        raise ConfigError(f"not {what}: {named}; nothing was changed")
