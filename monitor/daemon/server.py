"""The daemon's HTTP endpoints."""

from collections.abc import Callable

from flask import Flask, Response
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from monitor.config.settings import Settings
from monitor.daemon.board import Board
from monitor.state.store import State
from monitor.web.pages import add_pages


def create_app(settings: Callable[[], Settings], board: Board, state: State) -> Flask:
    app = Flask(__name__, static_folder=None)

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(board.exposition(), content_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/healthz")
    @app.get("/readyz")
    def health() -> Response:
        return Response("ok\n", mimetype="text/plain")

    add_pages(app, settings, board.statuses, state)
    return app
