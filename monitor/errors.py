"""Failures that are reported to the user as one message, without a traceback."""


class MonitorError(Exception):
    """Something failed while running."""

    exit_status = 1


class ConfigError(MonitorError):
    """The configuration, an option or an input file has to be changed."""

    exit_status = 2


class SourceError(MonitorError):
    """The user's database could not be read."""


class QueryError(SourceError):
    """The user's database rejected the SQL itself, so trying again cannot help."""


class StateError(MonitorError):
    """The monitor's own database could not be read or written."""
