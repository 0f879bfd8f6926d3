"""Searches for the short rule whose rows stand out most from the rest.

Shallow trees propose rules. A tree chooses each split before it knows the next, so each test of
a promising rule is then chosen again given the others, or dropped.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from monitor.analysis.columns import FIRST_VALUE, NULL, Column
from monitor.analysis.sample import MIN_IDS
from monitor.stats.table import Array

_TREES, _DEPTH, _REFINED = 6, 3, 6
_MAX_TREE_CELLS = 1_000_000
_PROPOSED_VALUES = 8
_MAX_LISTED = 8
# What each bound or listed value has to add to a rule's score, absolutely and relatively.
_PART_COST, _PART_DISCOUNT = 8.0, 0.98


class Condition(NamedTuple):
    column: int
    passes: Array
    """For each of the column's codes."""
    parts: int = 1


Rule = list[Condition]


def matches(rule: Rule, columns: Sequence[Column], rows: Array) -> Array:
    inside = np.ones(len(rows), bool)
    for condition in rule:
        inside &= condition.passes[columns[condition.column].codes[rows]]
    return inside


def by_column(rule: Rule) -> dict[int, Array]:
    """The codes that pass, for each column that the rule tests."""
    merged: dict[int, Array] = {}
    for column, passes, _ in sorted(rule, key=lambda condition: condition.column):
        merged[column] = merged.get(column, passes) & passes
    return merged


def best_rule(columns: Sequence[Column], rows: Array, target: Array, least: float) -> Rule:
    """Whose rows' mean `target` is further from zero than the rest's, and `least` away from it.

    Empty if there is none.
    """
    if not (search := _Search.of(columns, rows, target, least)):
        return []
    proposed = sorted(search.proposals(), key=search.score, reverse=True)[:_REFINED]
    best = max(map(search.refined, proposed), key=search.score, default=[])
    return best if search.score(best) > 0 else []


def pruned(rule: Rule, columns: Sequence[Column], rows: Array, target: Array) -> Rule:
    """The rule, with each of its tests chosen again on other rows, or dropped."""
    search = _Search.of(columns, rows, target, 0)
    return (search.refined(rule) if search and search.score(rule) > 0 else None) or rule


@dataclass(frozen=True)
class _Search:
    columns: Sequence[Column]
    rows: Array
    target: Array
    """With a variance of 1."""
    least: float

    @classmethod
    def of(
        cls, columns: Sequence[Column], rows: Array, target: Array, least: float
    ) -> "_Search | None":
        varies = len(rows) >= 2 * MIN_IDS and target.std() > 0
        return cls(columns, rows, target / target.std(), least / target.std()) if varies else None

    def score(self, rule: Rule) -> float:
        inside = matches(rule, self.columns, self.rows)
        parts = sum(condition.parts for condition in rule)
        return float(self._scores(inside.sum(), self.target[inside].sum(), parts))

    def _scores(self, sizes: Any, totals: Any, parts: Any) -> Array:
        """The squared z-score of the rows against the rest, less the cost of the rule's length."""
        others = len(self.rows) - sizes
        with np.errstate(all="ignore"):
            inside, outside = totals / sizes, (self.target.sum() - totals) / others
            gain = (inside - outside) ** 2 * sizes * others / len(self.rows)
            counts = (np.abs(inside) > np.abs(outside)) & (np.abs(inside - outside) >= self.least)
        counts &= np.minimum(sizes, others) >= MIN_IDS
        return np.where(counts, gain * _PART_DISCOUNT**parts - _PART_COST * parts, -np.inf)

    def proposals(self) -> Iterator[Rule]:
        """The path to every node of a few trees."""
        views = [(at, view) for at in range(len(self.columns)) for view in self._views(at)]
        step = -(-len(self.rows) * len(views) // _MAX_TREE_CELLS)
        rows = self.rows[::step]
        inputs = np.column_stack([view[self.columns[at].codes[rows]] for at, view in views])
        forest = RandomForestRegressor(
            _TREES,
            max_depth=_DEPTH,
            min_samples_leaf=MIN_IDS,
            max_features=0.7,
            bootstrap=False,
            random_state=0,
        ).fit(inputs, self.target[::step])
        for tree in forest.estimators_:
            yield from _paths(tree.tree_, views, 0, [])

    def _views(self, at: int) -> list[Array]:
        """What a tree may split the column on, as a number for each code."""
        column = self.columns[at]
        codes = np.arange(column.width, dtype=np.float32)
        sizes, totals = self._tally(at, slice(None))
        if column.term.is_number:
            singled = [NULL] if sizes[NULL] else []
        else:
            unusual = np.argsort(-np.abs(_excess(sizes, totals)), kind="stable")
            singled = [code for code in unusual[:_PROPOSED_VALUES] if sizes[code]]
        alone = [(codes == code).astype(np.float32) for code in singled]
        return [codes, *alone] if column.term.is_number else alone

    def refined(self, rule: Rule) -> Rule:
        for _ in range(2 * len(rule)):
            if rule:
                first, *others = rule
                rule = [*others, *self._best_condition(first.column, others)]
        return rule

    def _best_condition(self, at: int, others: Rule) -> Rule:
        """On one column, beside the other conditions. Empty if they do better alone."""
        sizes, totals = self._tally(at, matches(others, self.columns, self.rows))
        column = self.columns[at]
        choices = _bounds(column.width) if column.term.is_number else _lists(sizes, totals)
        passes, parts = _with_nulls(*choices)
        length = parts + sum(condition.parts for condition in others)
        best = np.argmax(self._scores(passes @ sizes, passes @ totals, length))
        return [] if passes[best].all() else [Condition(at, passes[best], int(parts[best]))]

    def _tally(self, at: int, among: Array | slice) -> tuple[Array, Array]:
        column = self.columns[at]
        codes, width = column.codes[self.rows[among]], column.width
        return np.bincount(codes, minlength=width), np.bincount(codes, self.target[among], width)


def _paths(tree: Any, views: Sequence[tuple[int, Array]], node: int, path: Rule) -> Iterator[Rule]:
    if tree.children_left[node] >= 0:
        column, view = views[tree.feature[node]]
        left = view <= tree.threshold[node]
        for child, passes in ((tree.children_left[node], left), (tree.children_right[node], ~left)):
            longer = [*path, Condition(column, passes)]
            yield longer
            yield from _paths(tree, views, child, longer)


def _excess(sizes: Array, totals: Array) -> Array:
    """How many standard errors each code's mean is above the mean of them all."""
    mean = totals.sum() / max(sizes.sum(), 1)
    return np.asarray((totals - sizes * mean) / np.sqrt(np.maximum(sizes, 1)))


def _bounds(width: int) -> tuple[Array, Array]:
    """Every upper and lower bound, and the parts that each takes to write."""
    below = np.arange(width) < np.arange(2, width)[:, None]
    return np.vstack([below, ~below]), np.ones(2 * len(below))


def _lists(sizes: Array, totals: Array) -> tuple[Array, Array]:
    """The few highest or lowest values, or all but them."""
    rising = FIRST_VALUE + np.argsort(_excess(sizes, totals)[FIRST_VALUE:], kind="stable")
    lists = [
        np.isin(np.arange(len(sizes)), ranked[:length])
        for ranked in (rising, rising[::-1])
        for length in range(1, min(_MAX_LISTED, len(rising)) + 1)
    ]
    listed = np.array(lists, bool).reshape(-1, len(sizes))
    return np.vstack([listed, ~listed]), np.tile(listed.sum(axis=1), 2)


def _with_nulls(passes: Array, parts: Array) -> tuple[Array, Array]:
    """No test at all, the two tests for NULL, and each choice without NULL and with it."""
    null = np.arange(passes.shape[1]) == NULL
    choices = np.vstack([null | True, null, ~null, passes & ~null, passes | null])
    return choices, np.concatenate([[0, 1, 1], parts, parts + 1])
