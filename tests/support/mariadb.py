"""A real MariaDB server."""

import getpass
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from tests.support.processes import eventually, free_port, program, running
from tests.support.tables import execute


@dataclass
class MariaDB:
    port: int

    def url(self, database="mysql"):
        return f"mariadb://root@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        execute(self.url(), f"CREATE DATABASE {name} CHARACTER SET utf8mb4")
        return self.url(name)


@contextmanager
def mariadb_server():
    installer, daemon = program("mariadb-install-db"), program("mariadbd", "/usr/sbin")
    with tempfile.TemporaryDirectory() as folder:
        server = MariaDB(free_port())
        common = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        setup = [installer, *common, "--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run(setup, check=True, capture_output=True)
        listen = [f"--socket={folder}/socket", "--bind-address=127.0.0.1", f"--port={server.port}"]
        # A zone other than UTC, to show that the monitor does not depend on the server's.
        options = ["--default-time-zone=+05:30", "--innodb-flush-log-at-trx-commit=0"]
        with running([daemon, *common, *listen, *options], Path(folder) / "log"):
            eventually(server.new_database, tolerating=[sa.exc.OperationalError])
            yield server
