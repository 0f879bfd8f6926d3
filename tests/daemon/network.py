"""What can stand before PostgreSQL: a proxy that fails on demand, and PgBouncer."""

import os
import socket
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
from sqlalchemy import make_url

from tests.support.processes import eventually, free_port, program, running


def at_port(url, port):
    return make_url(url).set(port=port).render_as_string(hide_password=False)


class Proxy:
    def __init__(self, url):
        self._target = "127.0.0.1", make_url(url).port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = at_port(url, self._listener.getsockname()[1])
        self._sockets, self._trigger, self._fault, self._refusing = [], None, None, False
        self.faults = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def hang_at(self, text):
        """A connection that sends this stays open, but forwards nothing more."""
        self._trigger, self._fault = text.encode(), "hang"

    def cut_at(self, text):
        self._trigger, self._fault = text.encode(), "cut"

    def cut(self):
        while self._sockets:
            _shut(self._sockets.pop())

    def refuse(self):
        self._refusing = True
        self.cut()

    def heal(self):
        """Connections that hang stay so."""
        self._trigger, self._refusing = None, False

    def close(self):
        _shut(self._listener)
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                if self._refusing:
                    _shut(client)
                    continue
                server = socket.create_connection(self._target)
                self._sockets += [client, server]
                for ends in ((client, server), (server, client)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._forward, args=ends, daemon=True).start()

    def _forward(self, origin, target):
        with suppress(OSError):
            while data := origin.recv(65536):
                if (trigger := self._trigger) is not None and trigger in data:
                    self.faults += 1
                    if self._fault == "hang":
                        return
                    break
                target.sendall(data)
        _shut(origin)
        _shut(target)


def _shut(connection):
    with suppress(OSError), connection:
        connection.shutdown(socket.SHUT_RDWR)


@contextmanager
def pgbouncer(url):
    """Yields the URL through a pool in transaction mode, where nothing of a session survives."""
    port = free_port()
    settings = f"""
        [databases]
        * = host=127.0.0.1 port={make_url(url).port} user=postgres
        [pgbouncer]
        listen_addr = 127.0.0.1
        listen_port = {port}
        unix_socket_dir =
        auth_type = any
        pool_mode = transaction
        server_round_robin = 1
    """
    with tempfile.TemporaryDirectory() as name:
        file = Path(name) / "pgbouncer.ini"
        file.parent.chmod(0o755)
        file.write_text("\n".join(line.strip() for line in settings.splitlines()))
        as_user = ["-u", "postgres"] if os.geteuid() == 0 else []
        with running([program("pgbouncer", "/usr/sbin"), *as_user, file], file.with_name("log")):
            pooled = at_port(url, port)
            eventually(lambda: psycopg.connect(pooled).close() or 1, tolerating=[psycopg.Error])
            yield pooled
