"""Tries a proposal on the newest rows, and completes it with the outlier and overdue rules."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from monitor import instants
from monitor.config.load import parse_settings
from monitor.config.model import Model
from monitor.config.values import Span
from monitor.onboarding import limits
from monitor.onboarding.draft import settings_of
from monitor.onboarding.interview import NONE, Interview, unless_none
from monitor.onboarding.outcomes import outcomes_of
from monitor.onboarding.proposal import Proposal
from monitor.output.formatting import share
from monitor.source.database import Database
from monitor.source.decoding import Wanted
from monitor.source.recent import Recent
from monitor.stats.cases import resolve
from monitor.stats.table import Table

_DEFAULT_HISTORY = Model.model_fields["history"].default


def complete_rules(database: Database, proposal: Proposal, interview: Interview) -> None:
    _Trial(database, proposal, interview).complete()


class _Trial:
    def __init__(self, database: Database, proposal: Proposal, interview: Interview) -> None:
        self._database, self._proposal, self._interview = database, proposal, interview

    def complete(self) -> None:
        proposal, flags = self._proposal, self._interview.flags
        with self._recent() as recent:
            rows = recent.newest(recent.actuals)
            times = recent.newest(recent.predictions).predictions["time"]
            oldest_actual = recent.extent(recent.actuals).oldest or 0
        outcomes = outcomes_of(rows, resolve(rows))
        proposal.newest = int(times.max()) if times.size else None
        self._set_outliers(flags["outlier-error"], outcomes)
        self._set_overdue(flags["overdue"], outcomes, oldest_actual)
        with self._recent():  # the last answers are tried too
            pass

    def _set_outliers(self, given: str | None, outcomes: Table) -> None:
        limit = unless_none(given) if given else limits.outlier_limit(outcomes)
        self._proposal.model["outliers"] = limit and {"error_above": _number(limit)}
        if not (limit or given):
            self._proposal.remarks["outliers"] = "Off: too few errors to propose a limit from."

    def _set_overdue(self, given: str | None, outcomes: Table, oldest_actual: int) -> None:
        model, remarks = self._proposal.model, self._proposal.remarks
        after = unless_none(given) if given else limits.deadline(outcomes)
        if after and not given:
            until = int(outcomes["arrived"].max()) - Span.parse(after)
            if reason := self._reason_to_wait(oldest_actual, until):
                remarks["overdue"], after = f"Off: {reason}", None
        elif not given:
            remarks["overdue"] = "Off: there are too few arrival times to propose a deadline from."
        if not self._interview.flags["cancelled"]:
            model["predictions"]["cancelled"] = self._proposal.cancelled
        model["overdue"] = after and {"after": after}
        if after and 2 * Span.parse(after) > _DEFAULT_HISTORY:
            model["history"] = f"{-(-2 * Span.parse(after) // instants.DAY)}d"

    def _reason_to_wait(self, since: int, until: int) -> str | None:
        """Ids that never get an actual would all be flagged, and bury those that are lost."""
        lacking = self._unanswered(since, until)
        if lacking is None:
            return "too few predictions are old enough to tell whether they all get an actual."
        if lacking > limits.TOLERATED_UNANSWERED and not self._interview.flags["cancelled"]:
            question = (
                f"{share(lacking)} of old ids have no actual."
                " Which SQL condition marks those that expect none?"
            )
            answer = self._interview.ask("cancelled", question, self._proposal.cancelled or NONE)
            self._proposal.model["predictions"]["cancelled"] = unless_none(answer)
            self._proposal.cancelled = unless_none(answer)
            lacking = self._unanswered(since, until) or 0
        if lacking > limits.TOLERATED_UNANSWERED:
            return f"{share(lacking)} of old ids have no actual; mark them as cancelled first."
        return None

    def _unanswered(self, since: int, until: int) -> float | None:
        with self._recent() as recent:
            return limits.unanswered_share(recent.newest(recent.predictions, until), since, until)

    @contextmanager
    def _recent(self) -> Iterator[Recent]:
        name = self._proposal.name
        document = settings_of(self._proposal, "postgresql://")
        [model] = parse_settings(document, Path("the proposal")).models.values()
        with self._database.transaction() as session:
            yield Recent(session, name, model, Wanted(), instants.now())


def _number(limit: str | float) -> int | float:
    return int(value) if (value := float(limit)).is_integer() else value
