"""The configuration in force. One that does not work never replaces it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from monitor.config.load import parse_settings, read_document
from monitor.config.settings import Settings
from monitor.config.values import describe_url
from monitor.daemon.tasks import Task
from monitor.errors import ConfigError
from monitor.source.database import Database
from monitor.state.connection import StateDatabase


class Configuration:
    def __init__(self, path: Path) -> None:
        self._path, self._document = path, read_document(path)
        self.settings = parse_settings(self._document, path)
        self.reloading = Task("reload", consequence="keeping the old configuration")
        self.rereading = Task("secrets", consequence="keeping the old secrets")
        self.reloading.is_up = self.rereading.is_up = True

    def reload(self) -> bool:
        """Read the file again. Returns whether the settings have changed."""
        return self._adopt(self.reloading, lambda: read_document(self._path))

    def reread_secrets(self) -> bool:
        """Only the files that it refers to: an edit that is under way is not picked up."""
        return self._adopt(self.rereading, lambda: self._document)

    def _adopt(self, task: Task, read: Callable[[], dict[str, Any]]) -> bool:
        before = self.settings
        with task.attempt():
            document = read()
            if (settings := parse_settings(document, self._path)) != before:
                _refuse_moves(before, settings)
                _refuse_unusable_urls(settings)
                self.settings = settings
            self._document = document
        return self.settings is not before


def _refuse_unusable_urls(settings: Settings) -> None:
    """Such as one whose driver is missing. Nothing connects."""
    StateDatabase(settings.state)
    for url in set(map(settings.source_of, settings.models)):
        Database(url).close()


def _refuse_moves(old: Settings, new: Settings) -> None:
    if new.listen != old.listen:
        raise ConfigError("listen has changed, which takes a restart")
    if describe_url(new.state) != describe_url(old.state):
        raise ConfigError("state names another database, which takes a restart")
