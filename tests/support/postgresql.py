"""A real PostgreSQL server."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg

from tests.support.processes import eventually, free_port, program, running


class PostgreSQL:
    def __init__(self, folder):
        self._folder, self.port, self._running = folder, free_port(), ExitStack()
        self._programs = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        # The server refuses to run as root.
        self._as_user = {"user": "postgres", "cwd": folder} if os.geteuid() == 0 else {}
        initdb = program("initdb", *self._programs)
        if self._as_user:
            shutil.chown(folder, "postgres")
        options = ["-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        command = [initdb, "-D", folder / "data", *options]
        subprocess.run(command, check=True, capture_output=True, **self._as_user)

    def start(self):
        command = [program("postgres", *self._programs), "-D", self._folder / "data", "-F"]
        command += ["-h", "127.0.0.1", "-p", self.port, "-k", self._folder]
        self._running.enter_context(
            running(
                command,
                self._folder / "log",
                lambda p: p.send_signal(signal.SIGINT),
                **self._as_user,
            )
        )
        eventually(lambda: self.execute("SELECT 1"), tolerating=[psycopg.OperationalError])

    def stop(self):
        self._running.close()

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def execute(self, sql):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)


@contextmanager
def postgresql_server():
    with tempfile.TemporaryDirectory() as folder:
        server = PostgreSQL(Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop()
