"""The daemon's HTTP endpoints."""

import socket
import sys
import threading
import zlib

from flask import Flask, Response, request
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from waitress.server import create_server

from monitor.config.values import Endpoint
from monitor.daemon.runtime import Runtime
from monitor.errors import MonitorError
from monitor.web.access import MAX_REQUESTS
from monitor.web.pages import add_pages

_GZIP = 16 + zlib.MAX_WBITS


def listen(endpoint: Endpoint) -> socket.socket:
    family = socket.AF_INET6 if ":" in endpoint.host else socket.AF_INET
    try:
        return socket.create_server(endpoint, family=family, dualstack_ipv6=endpoint.host == "::")
    except (OSError, ValueError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise MonitorError(f"cannot listen on {endpoint}: {reason}; change `listen`") from None


def start_server(runtime: Runtime, listener: socket.socket) -> None:
    server = create_server(
        create_app(runtime),
        sockets=[listener],
        threads=MAX_REQUESTS + 4,  # so that pages cannot crowd out scrapes and probes
        outbuf_overflow=sys.maxsize,  # or a large scrape needs room on a disk
        max_request_body_size=100_000,
        asyncore_use_poll=True,
    )
    threading.Thread(target=server.run, name="server", daemon=True).start()


def create_app(runtime: Runtime) -> Flask:
    app = Flask(__name__, static_folder=None)

    @app.get("/metrics")
    def metrics() -> Response:
        body, headers = runtime.board.exposition(), {"Vary": "Accept-Encoding"}
        if request.accept_encodings["gzip"]:
            body, headers["Content-Encoding"] = zlib.compress(body, 1, _GZIP), "gzip"
        return Response(body, headers=headers, content_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/healthz")
    def health() -> Response:
        return _verdict(runtime.is_alive(), "the scheduler has stopped")

    @app.get("/readyz")
    def readiness() -> Response:
        return _verdict(runtime.is_ready(), "the state has not been opened, or the daemon stops")

    add_pages(app, lambda: runtime.settings, runtime.board.statuses, runtime.state)
    return app


def _verdict(is_well: bool, otherwise: str) -> Response:
    return Response(
        f"{'ok' if is_well else otherwise}\n", 200 if is_well else 503, mimetype="text/plain"
    )
