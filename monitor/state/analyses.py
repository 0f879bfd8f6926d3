"""Each model's latest scheduled analysis. It is a cache: the daemon computes it again."""

from dataclasses import dataclass

import msgspec
from sqlalchemy import select

from monitor.analysis.structure import Latest
from monitor.state.cache import decode
from monitor.state.connection import StateDatabase
from monitor.state.schema import analyses


@dataclass(frozen=True)
class AnalysisStore:
    database: StateDatabase

    def of(self, model: str) -> Latest | None:
        query = select(analyses.c.content).where(analyses.c.model == model)
        with self.database.reading() as connection:
            return decode(connection.scalar(query), Latest)

    def save(self, model: str, latest: Latest) -> None:
        content = msgspec.msgpack.encode(latest)
        row = {"model": model, "stored_at": latest.attempted_at, "content": content}
        with self.database.writing() as connection:
            connection.execute(self.database.upsert(analyses), row)
