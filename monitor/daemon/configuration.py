"""The configuration in force. One that does not work never replaces it."""

from pathlib import Path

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
        """Read the file again. Returns whether it works."""
        self.reloading.error = None  # whoever asks again is told again
        with self.reloading.attempt():
            document = read_document(self._path)
            self._adopt(parse_settings(document, self._path))
            self._document = document
        return not self.reloading.error

    def reread_secrets(self) -> bool:
        """Returns whether one has changed. An edit of the file itself is not picked up."""
        before = self.settings
        with self.rereading.attempt():
            if (settings := parse_settings(self._document, self._path)) != before:
                self._adopt(settings)
        return self.settings is not before

    def _adopt(self, settings: Settings) -> None:
        _refuse_moves(self.settings, settings)
        _refuse_unusable_urls(settings)
        self.settings = settings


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
