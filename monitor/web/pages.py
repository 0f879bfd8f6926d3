"""The routes of the status page and its API. What answers them is loaded by the first request."""

import importlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from flask import Blueprint, Flask
from werkzeug.exceptions import HTTPException

from monitor.config.settings import Settings
from monitor.errors import MonitorError
from monitor.snapshot.structure import Status
from monitor.state.store import State
from monitor.web.access import guard

# Each names a method of `views.Views`.
_ROUTES = {
    "/": "overview",
    "/models/<path:name>": "model",
    "/flags/<path:name>": "flags",
    "/runbooks": "runbooks",
    "/api/models": "api_models",
    "/api/models/<path:name>": "api_model",
    "/api/flags/<path:name>": "api_flags",
}


def add_pages(
    app: Flask, settings: Callable[[], Settings], statuses: Mapping[str, Status], state: State
) -> None:
    """`settings` and `statuses` give whatever is current when a request comes."""

    def answer(view: str, *arguments: Any, **named: Any) -> Any:
        views = importlib.import_module("monitor.web.views").Views(settings(), statuses, state)
        return getattr(views, view)(*arguments, **named)

    pages = Blueprint("pages", __name__)
    guard(pages, settings)
    for rule, view in _ROUTES.items():
        pages.add_url_rule(rule, view, partial(answer, view), merge_slashes=False)
    for kind in (HTTPException, MonitorError):
        pages.register_error_handler(kind, partial(answer, "refusal"))
    app.register_blueprint(pages)
