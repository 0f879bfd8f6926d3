"""The state's tables. Every change here needs a migration. Instants are microseconds."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

VERSION_TABLE = "monitor_schema_version"

metadata = MetaData()

baselines = Table(
    "monitor_baselines",
    metadata,
    Column("model", Text, primary_key=True),
    Column("version", Text, primary_key=True),
    Column("stored_at", BigInteger, nullable=False),
    Column("document", Text, nullable=False),
)

models = Table(
    "monitor_models",
    metadata,
    Column("model", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("head", LargeBinary),
    Column("status", LargeBinary),
)

pages = Table(
    "monitor_pages",
    metadata,
    Column("model", Text, primary_key=True),
    Column("part", Text, primary_key=True),
    Column("day", Integer, primary_key=True, autoincrement=False),
    Column("content", LargeBinary, nullable=False),
)

analyses = Table(
    "monitor_analyses",
    metadata,
    Column("model", Text, primary_key=True),
    Column("stored_at", BigInteger, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

leases = Table(
    "monitor_leases",
    metadata,
    Column("model", Text, primary_key=True),
    Column("holder", Text, nullable=False),
    Column("expires_at", BigInteger, nullable=False),
)

episodes = Table(
    "monitor_alert_episodes",
    metadata,
    Column("model", Text, primary_key=True),
    Column("alert", Text, primary_key=True),
    Column("started_at", BigInteger, primary_key=True),
    Column("segment", Text, primary_key=True),
    Column("value", Text, primary_key=True),
    Column("ended_at", BigInteger),
    Column("document", Text, nullable=False),
    Column("is_settled", Boolean, nullable=False, index=True),  # ended, with nothing left to send
    Column("receipts", Text, nullable=False, server_default="{}"),
)

memories = Table(
    "monitor_alert_memories",
    metadata,
    Column("model", Text, primary_key=True),
    Column("part", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

acknowledgements = Table(
    "monitor_acknowledgements",
    metadata,
    Column("model", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("at", BigInteger, nullable=False),
    Column("note", Text, nullable=False),
)

acceptances = Table(
    "monitor_acceptances",
    metadata,
    Column("model", Text, primary_key=True),
    Column("alert", Text, primary_key=True),
    Column("segment", Text, primary_key=True),
    Column("value", Text, primary_key=True),
    Column("level", Double, nullable=False),
    Column("at", BigInteger, nullable=False),
    Column("note", Text, nullable=False),
)
