"""Who may see the pages, and how many requests they may hold at once."""

import hmac
import ipaddress
import threading
from collections.abc import Callable
from urllib.parse import urlsplit

from flask import Blueprint, Response, g, request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Forbidden, MisdirectedRequest, ServiceUnavailable, Unauthorized

from monitor.config.settings import Settings

MAX_REQUESTS = 4
"""The server needs more threads than this, so that metrics and probes always find one."""

_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def guard(blueprint: Blueprint, settings: Callable[[], Settings]) -> None:
    # A reload can change the setting, but not the socket.
    listens_on_loopback = is_loopback(settings().listen.host)
    places = threading.BoundedSemaphore(MAX_REQUESTS)

    @blueprint.before_request
    def admit() -> None:
        if request.path != "/runbooks":  # every alert links there, and it holds no user data
            _authorise(settings(), listens_on_loopback)
        if not places.acquire(blocking=False):
            raise ServiceUnavailable("Too many pages are being drawn; try again.", retry_after=1)
        g.has_place = True

    @blueprint.after_request
    def finish(response: Response) -> Response:
        if g.pop("has_place", False):
            response.call_on_close(places.release)  # a download holds its thread to the end
        response.headers.update(_HEADERS)
        response.headers.setdefault("Content-Security-Policy", "default-src 'none'")
        return response


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _authorise(settings: Settings, listens_on_loopback: bool) -> None:
    if settings.password:
        _check_password(settings.password.get_secret_value())
    elif not listens_on_loopback:
        raise Forbidden(
            "The status page and its API are off, because they show ids and the daemon listens"
            " beyond this machine. Set `password` in the configuration to turn them on."
        )
    elif not _is_addressed_to_us(settings):
        raise MisdirectedRequest(
            "Without a password, the status page answers only to localhost and to the host of"
            " `external_url`. Use one of those, or set `password` in the configuration."
        )


def _check_password(password: str) -> None:
    given = request.authorization and request.authorization.get("password")
    if not hmac.compare_digest((given or "").encode(), password.encode()):
        challenge = WWWAuthenticate("basic", {"realm": "model-monitor", "charset": "UTF-8"})
        raise Unauthorized(
            "Give the configured password, with any user name.", www_authenticate=challenge
        )


def _is_addressed_to_us(settings: Settings) -> bool:
    """Another site can point its own name at 127.0.0.1, and then read what a browser fetches."""
    try:
        host = urlsplit(f"//{request.host}").hostname or ""
    except ValueError:
        return False
    return is_loopback(host) or bool(settings.external_url and host == settings.external_url.host)
