"""Where is it wrong? Finds segments on half of the ids, and confirms them on the other half."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count, islice
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.special import stdtrit

from monitor.analysis.onset import onset
from monitor.analysis.rules import Rule, best_rule, by_column, matches, pruned
from monitor.analysis.sample import MIN_IDS, Sample
from monitor.analysis.structure import Explanation, Finding
from monitor.config.values import Span
from monitor.instants import DAY
from monitor.snapshot.errors import figures_of
from monitor.snapshot.structure import Figures, Phase
from monitor.stats import moments
from monitor.stats.table import Array, Table, group

MAX_FINDINGS = 5
_FALSE_FINDINGS = 0.005
"""How often noise is confirmed, for each of the two reasons."""
_CLIPPED = 0.005
"""At each end, so that a few wild errors cannot make a segment."""
_ROUNDS = 8

Reason = Literal["bias", "spread"]


class _Target(NamedTuple):
    of: Callable[[Array], Array]
    """From errors to what is compared with the rest."""
    matters: float
    """The least difference that is reported, as a share of the MAE."""


_TARGETS: dict[Reason, _Target] = {
    "bias": _Target(np.positive, 0.25),
    "spread": _Target(np.abs, 0.5),
}


def explain(sample: Sample, window: Span) -> Explanation:
    start = sample.at - window
    rows = np.flatnonzero(sample.ordinary & (sample.table["arrived"] > start))
    is_enough = len(rows) >= 4 * MIN_IDS
    findings = islice(_Inquiry(sample, start, rows).findings(), MAX_FINDINGS) if is_enough else []
    too_few = f"Only {len(rows)} outcomes arrived in {window}; the search needs {4 * MIN_IDS}."
    return Explanation(
        window=str(window),
        sample_share=sample.share,
        searched=is_enough,
        columns=[column.term.name for column in sample.columns],
        overall=_figures(sample, rows),
        findings=list(_ranked(findings, sample.model.segments.names)),
        notes=[] if is_enough else [too_few],
    )


@dataclass(frozen=True)
class _Inquiry:
    sample: Sample
    start: int
    rows: Array
    """The outcomes in the window. Arrays here have an entry for each."""

    @cached_property
    def errors(self) -> Array:
        errors = self.sample.table["error"][self.rows]
        return np.asarray(errors.clip(*np.quantile(errors, [_CLIPPED, 1 - _CLIPPED])))

    @cached_property
    def held_out(self) -> Array:
        """Half of the ids, drawn by their place in time, which does not depend on the database."""
        ids = group(self.sample.table["case"][self.rows])
        lots = np.random.default_rng(0).random(len(self.rows))
        return np.asarray(lots[ids.example][ids.codes] < 0.5)

    def findings(self) -> Iterator[Finding]:
        left = np.ones(len(self.rows), bool)
        for reason in _TARGETS:
            for rule in self._confirmed_rules(reason, left):
                yield self._finding(rule, reason)

    def _confirmed_rules(self, reason: Reason, left: Array) -> Iterator[Rule]:
        """Each rule's rows are struck off `left`, or a slow segment would get others blamed."""
        for _ in range(_ROUNDS):
            if not (rule := self._rule(reason, left & ~self.held_out)):
                return
            inside, phase = matches(rule, self.sample.columns, self.rows), self._phase(rule)
            judged = self._judged(phase)
            lead = self._lead(reason, inside, judged & left)
            if not lead and not phase:
                return
            # It is shown and pasted on its own, so it must hold with the earlier rules' rows too.
            alone = self._lead(reason, inside, judged)
            # Where nearly all rows are inside, the rest does well, but nothing has been found.
            over_whole = alone * (1 - inside.mean())
            if min(lead, alone, 2 * over_whole) > self._matters(reason, left):
                yield rule
            left &= ~inside

    def _rule(self, reason: Reason, fitted: Array) -> Rule:
        """A fault that began lately has reached only the quick outcomes, which is no part of it."""
        columns, rows = self.sample.columns, self.rows[fitted]
        target = _TARGETS[reason].of(self.errors[fitted])
        rule = best_rule(columns, rows, target, self._matters(reason, fitted))
        unseen = np.isin(self._history, self.rows[self.held_out])
        if not rule or (since := self._onset(rule, reason, self._history[~unseen])) is None:
            return rule
        later = self.sample.table["asked"][rows] >= since
        return pruned(rule, columns, rows[later], target[later])

    def _phase(self, rule: Rule) -> Phase | None:
        sample = self.sample
        served = np.flatnonzero(sample.served)
        asked = sample.table["asked"][served]
        times = asked[matches(rule, sample.columns, served)]
        if asked[-1] - times[-1] > max(np.diff(times).max(), DAY):
            return "ending"
        settling = sample.at - sample.settled_until
        return "starting" if settling and times[0] > self.start - settling else None

    def _judged(self, phase: Phase | None) -> Array:
        """A new segment's first outcomes are its fast ones, and an old one's last the slow ones."""
        asked = self.sample.table["asked"][self.rows]
        is_fair = (asked > self.start) & (asked <= self.sample.settled_until)
        return np.asarray(self.held_out & is_fair if phase else self.held_out)

    def _matters(self, reason: Reason, left: Array) -> float:
        return _TARGETS[reason].matters * float(np.abs(self.errors[left]).mean())

    def _lead(self, reason: Reason, inside: Array, judged: Array) -> float:
        """How much worse the segment is than the rest, or 0 if that could be chance."""
        values = _TARGETS[reason].of(self.errors[judged])
        cells = _cells(self.sample, self.rows[judged], values)
        sides = moments.merge(cells.having(inside=inside[judged]), ["inside"])
        if sides.size < 2 or (evidence := moments.evidence(sides)).min() < MIN_IDS:
            return 0
        rest, own = sides["error"] / sides["n"]
        errors = moments.standard_error(sides)
        # A small segment that happens to lack the tails would understate its own variance.
        errors[1] = max(errors[1], errors[0] * np.sqrt(evidence[0] / evidence[1]))
        chance = stdtrit(evidence.min() - 1, 1 - _FALSE_FINDINGS / 2) * np.hypot(*errors)
        return float(abs(own - rest)) if abs(own) > abs(rest) and abs(own - rest) > chance else 0

    def _finding(self, rule: Rule, reason: Reason) -> Finding:
        sample, inside = self.sample, matches(rule, self.sample.columns, self.rows)
        columns, phase = sample.columns, self._phase(rule)
        tests = [(columns[at].term, columns[at].test(ok)) for at, ok in by_column(rule).items()]
        sizes = np.abs(sample.table["error"][self.rows])
        since = self._onset(rule, reason, self._history)
        return Finding(
            name=_name([term.name for term, _ in tests]),
            rule=" AND ".join(term.text(test) for term, test in tests),
            condition=" AND ".join(term.sql(test) for term, test in tests),
            reason=reason,
            figures=_figures(sample, self.rows[inside]),
            held_out=_figures(sample, self.rows[inside & self._judged(phase)]),
            row_share=float(inside.mean()),
            error_share=float(sizes[inside].sum() / sizes.sum()),
            since=since,
            before=None if since is None else self._before(rule, since),
            phase=phase,
        )

    @cached_property
    def _history(self) -> Array:
        """The outcomes of all predictions in the sample's period, not only of the window."""
        sample = self.sample
        return np.flatnonzero(sample.ordinary & (sample.table["asked"] > sample.start))

    def _onset(self, rule: Rule, reason: Reason, rows: Array) -> int | None:
        table, inside = self.sample.table, matches(rule, self.sample.columns, rows)
        errors = table["error"][rows].clip(self.errors.min(), self.errors.max())
        values = _TARGETS[reason].of(errors)
        return onset(table["asked"][rows], values, inside, table["repeats"][rows])

    def _before(self, rule: Rule, since: int) -> Figures:
        rows = self._history[self.sample.table["asked"][self._history] < since]
        return _figures(self.sample, rows[matches(rule, self.sample.columns, rows)])


def _cells(sample: Sample, rows: Array, values: Array) -> Table:
    cells = moments.single_cells(values, np.zeros(len(rows)))
    return cells.having(repeats=sample.table["repeats"][rows])


def _figures(sample: Sample, rows: Array) -> Figures:
    """R² is left out, as the sample keeps errors and not actuals."""
    merged = moments.merge(_cells(sample, rows, sample.table["error"][rows]), [])
    return figures_of(merged)[0] if merged.size else Figures(0)


def _name(columns: list[str]) -> str:
    return "_".join(["found", *re.findall(r"[^\W_]+", " ".join(columns).lower())])[:60]


def _ranked(findings: Iterable[Finding], configured: Iterable[str]) -> Iterator[Finding]:
    """The worst first. Names that are taken are numbered in that order."""
    taken = set(configured)
    for finding in sorted(findings, key=lambda f: f.row_share - f.error_share):
        names = chain([finding.name], (f"{finding.name}_{number}" for number in count(2)))
        taken.add(name := next(name for name in names if name not in taken))
        yield replace(finding, name=name)
