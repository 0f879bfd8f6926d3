"""The stored baselines."""

from dataclasses import dataclass
from typing import NamedTuple

import msgspec
from sqlalchemy import delete, false, select

from monitor import instants
from monitor.state.connection import StateDatabase
from monitor.state.schema import baselines
from monitor.stats.training import Baseline, Baselines


class Stored(NamedTuple):
    model: str
    version: str
    stored_at: int
    baseline: Baseline


@dataclass(frozen=True)
class BaselineStore:
    database: StateDatabase

    def of(self, model: str) -> dict[str, Baseline]:
        return {stored.version: stored.baseline for stored in self.listed(model)}

    def listed(self, model: str | None = None) -> list[Stored]:
        query = select(baselines)
        if model is not None:
            query = query.where(baselines.c.model == model)
        with self.database.reading() as connection:
            rows = sorted(connection.execute(query))
        return [
            Stored(name, version, stored_at, msgspec.json.decode(document, type=Baseline))
            for name, version, stored_at, document in rows
        ]

    def save(self, model: str, version: str, baseline: Baseline) -> None:
        self.save_all(model, {version: baseline})

    def save_all(self, model: str, versions: Baselines) -> None:
        rows = [
            {
                "model": model,
                "version": version,
                "stored_at": instants.now(),
                "document": msgspec.json.encode(baseline).decode(),
            }
            for version, baseline in versions.items()
        ]
        with self.database.writing() as connection:
            connection.execute(self.database.upsert(baselines), rows)

    def remove(self, model: str, version: str) -> None:
        chosen = (baselines.c.model == model) & (baselines.c.version == version)
        with self.database.writing() as connection:
            connection.execute(delete(baselines).where(chosen))

    def prove_writable(self) -> None:
        with self.database.writing() as connection:
            connection.execute(delete(baselines).where(false()))
