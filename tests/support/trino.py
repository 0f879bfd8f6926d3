"""A real Trino coordinator and worker, from conda-forge's trino-server, with tables in memory."""

import tempfile
import uuid
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import sqlalchemy as sa

from tests.support.processes import eventually, free_port, program, running
from tests.support.tables import engine, execute

_TYPES = {"b": "BOOLEAN", "i": "BIGINT", "f": "DOUBLE", "M": "TIMESTAMP(6)", "O": "VARCHAR"}


@dataclass
class Trino:
    port: int

    def url(self, schema="default"):
        return f"trino://test@127.0.0.1:{self.port}/memory/{schema}"

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        execute(self.url(), f"CREATE SCHEMA {name}")
        return self.url(name)

    def rows(self, sql):
        with engine(self.url()).connect() as connection:
            return connection.exec_driver_sql(sql).all()


def load(url, table, frame):
    """Far quicker than an INSERT with many VALUES: the cluster splits one long string."""
    types = {name: _TYPES[frame[name].dtype.kind] for name in frame}
    columns = ", ".join(f"{name} {kind}" for name, kind in types.items())
    execute(url, f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
    casts = ", ".join(
        f"CAST(nullif(split_part(line, ',', {at + 1}), '') AS {kind})"
        for at, kind in enumerate(types.values())
    )
    lines = pd.DataFrame(frame).to_csv(index=False, header=False).splitlines()
    step = 900_000 // (max(map(len, lines)) + 1)
    for start in range(0, len(lines), step):
        text = ";".join(lines[start : start + step])
        execute(
            url, f"INSERT INTO {table} SELECT {casts} FROM UNNEST(split('{text}', ';')) AS t (line)"
        )


@contextmanager
def trino_cluster():
    prefix = Path(program("trino-server")).resolve().parent.parent
    home, cluster = prefix / "opt/trino-server", Trino(free_port())
    with tempfile.TemporaryDirectory() as name, ExitStack() as nodes:
        folder = Path(name)
        (folder / "etc/catalog").mkdir(parents=True)
        (folder / "etc/catalog/memory.properties").write_text(
            "connector.name=memory\nmemory.max-data-per-node=2GB"
        )
        (folder / "plugin").mkdir()
        (folder / "plugin/memory").symlink_to(home / "plugin/memory")
        for port in (cluster.port, free_port()):
            settings = {
                "coordinator": port == cluster.port,
                "node.id": f"node{port}",
                "node.environment": "test",
                "node.bind-ip": "127.0.0.1",
                "node.internal-address": "127.0.0.1",
                "http-server.http.port": port,
                "http-server.log.enabled": False,
                "discovery.uri": f"http://127.0.0.1:{cluster.port}",
                "plugin.dir": folder / "plugin",
            }
            (folder / str(port)).write_text(
                "\n".join(f"{key}={value}" for key, value in settings.items())
            )
            java = [prefix / "bin/java", "-Xmx4G", f"-Dconfig={port}", "-cp", home / "lib/*"]
            nodes.enter_context(
                running([*java, "io.trino.server.TrinoServer"], folder / "log", cwd=folder)
            )
        active = "SELECT * FROM system.runtime.nodes WHERE state = 'active'"
        eventually(lambda: len(cluster.rows(active)) == 2, 400, [sa.exc.DBAPIError, OSError])
        yield cluster
