"""The routes of the status page and its API."""

from collections.abc import Callable, Mapping

from flask import Flask

from monitor.config.settings import Settings
from monitor.snapshot.structure import Status
from monitor.state.store import State


def add_pages(
    app: Flask, settings: Callable[[], Settings], statuses: Mapping[str, Status], state: State
) -> None:
    """`settings` and `statuses` give whatever is current when a request comes."""
