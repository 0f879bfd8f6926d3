"""The stored baselines."""

from dataclasses import dataclass

import msgspec
from sqlalchemy import select

from monitor import instants
from monitor.state.connection import StateDatabase
from monitor.state.schema import baselines
from monitor.stats.training import Baseline


@dataclass(frozen=True)
class BaselineStore:
    database: StateDatabase

    def of(self, model: str) -> dict[str, Baseline]:
        query = select(baselines.c.version, baselines.c.document).where(baselines.c.model == model)
        with self.database.reading() as connection:
            rows = sorted(connection.execute(query))
        return {version: msgspec.json.decode(document, type=Baseline) for version, document in rows}

    def save(self, model: str, version: str, baseline: Baseline) -> None:
        document = msgspec.json.encode(baseline).decode()
        row = {
            "model": model,
            "version": version,
            "stored_at": instants.now(),
            "document": document,
        }
        with self.database.writing() as connection:
            connection.execute(self.database.upsert(baselines), row)
