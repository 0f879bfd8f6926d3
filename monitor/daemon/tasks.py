"""Recurring work whose failures are logged, counted and exported, and stop nothing else."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from monitor.errors import MonitorError
from monitor.output.metrics import Sample
from monitor.redaction import redact

log = logging.getLogger(__name__)


class AbandonedError(Exception):
    """The work was cut short by a stop or a reload, so it has neither failed nor succeeded."""


@dataclass
class Task:
    name: str
    model: str | None = None
    consequence: str = ""
    is_up: bool | None = None
    """None until it has been tried."""
    error: str | None = None
    failures: int = 0

    @contextmanager
    def attempt(self) -> Iterator[None]:
        try:
            yield
        except AbandonedError:
            raise
        except Exception as error:
            self.fail_with(error)
        else:
            if self.error:
                log.info("%s works again", self.name, extra={"model": self.model})
            self.is_up, self.error = True, None

    def fail_with(self, error: Exception) -> None:
        if isinstance(error, MonitorError):
            self.fail(str(error))
        else:
            self.fail(f"unexpected {type(error).__name__}: {error}", error)

    def fail(self, reason: str, cause: Exception | None = None) -> None:
        """A failure that repeats is logged once."""
        if (reason := redact(reason)) != self.error:
            failed = ", ".join(filter(None, [f"{self.name} failed", self.consequence]))
            log.error("%s: %s", failed, reason, exc_info=cause, extra={"model": self.model})
        self.is_up, self.error, self.failures = False, reason, self.failures + 1

    def forget(self) -> None:
        """It is not being tried for now, so its last outcome says nothing."""
        self.is_up = self.error = None

    def samples(self) -> Iterator[Sample]:
        labels = {"task": self.name} | ({"model": self.model} if self.model else {})
        yield "task_up", labels, self.is_up
        yield "errors_total", labels, self.failures
