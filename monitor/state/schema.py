"""The state's tables. Every change here needs a migration. Instants are microseconds."""

from sqlalchemy import BigInteger, Column, Integer, LargeBinary, MetaData, Table, Text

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
