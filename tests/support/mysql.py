"""Real MariaDB and MySQL servers."""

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
class Server:
    scheme: str
    port: int

    def url(self, database="mysql"):
        return f"{self.scheme}://root@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        execute(self.url(), f"CREATE DATABASE {name} CHARACTER SET utf8mb4")
        return self.url(name)


def mariadb_server():
    installer = [program("mariadb-install-db"), "--auth-root-authentication-method=normal"]
    return _server("mariadb", [*installer, "--skip-test-db"], [program("mariadbd", "/usr/sbin")])


def mysql_server():
    # MariaDB installs a mysqld too, so MySQL's is found beside a tool that only MySQL has.
    daemon = Path(program("ibd2sdi")).with_name("mysqld")
    options = ["--mysqlx=OFF", "--skip-log-bin"]
    return _server("mysql", [daemon, "--initialize-insecure"], [daemon, *options])


@contextmanager
def _server(scheme, installer, daemon):
    with tempfile.TemporaryDirectory() as folder:
        server = Server(scheme, free_port())
        first = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        subprocess.run([installer[0], *first, *installer[1:]], check=True, capture_output=True)
        listen = [f"--socket={folder}/socket", "--bind-address=127.0.0.1", f"--port={server.port}"]
        # A zone other than UTC, to show that the monitor does not depend on the server's.
        options = ["--default-time-zone=+05:30", "--innodb-flush-log-at-trx-commit=0"]
        with running([daemon[0], *first, *daemon[1:], *listen, *options], Path(folder) / "log"):
            eventually(server.new_database, tolerating=[sa.exc.OperationalError])
            yield server
