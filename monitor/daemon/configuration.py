"""The configuration in force. One that does not work never replaces it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from monitor.config.load import parse_settings, read_document
from monitor.config.settings import Settings
from monitor.config.values import describe_url
from monitor.daemon.tasks import Task
from monitor.errors import ConfigError
from monitor.source.dialects import dialect_for


class Configuration:
    def __init__(self, path: Path) -> None:
        self._path, self._document = path, read_document(path)
        self.settings = self._parse(self._document)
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
            settings = self._parse(document)
            _refuse_moves(before, settings)
            self._document, self.settings = document, before if settings == before else settings
        return self.settings is not before

    def _parse(self, document: dict[str, Any]) -> Settings:
        settings = parse_settings(document, self._path)
        for url in set(map(settings.source_of, settings.models)):
            dialect_for(url)  # refuses a missing driver
        return settings


def _refuse_moves(old: Settings, new: Settings) -> None:
    if new.listen != old.listen:
        raise ConfigError("listen has changed, which takes a restart")
    if describe_url(new.state) != describe_url(old.state):
        raise ConfigError("state names another database, which takes a restart")
