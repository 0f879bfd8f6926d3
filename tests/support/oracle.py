"""What the monitor should report, worked out row by row and with scikit-learn.

Rows are dictionaries with the columns of `tables.MODEL`, and optionally `version`, `carrier`
(a segment), `weight` (a feature), `cancelled`, `shadow` and `scanned_at`.
"""

import math
from collections import Counter, defaultdict
from datetime import timedelta

import numpy as np
import pytest
from sklearn import metrics


def span(text):
    return timedelta(**{{"h": "hours", "d": "days", "m": "minutes"}[text[-1]]: int(text[:-1])})


def is_finite(value):
    return value is not None and math.isfinite(value)


def figures(pairs):
    predicted, actual = np.array(pairs).T
    found = {
        "mae": metrics.mean_absolute_error(actual, predicted),
        "rmse": metrics.root_mean_squared_error(actual, predicted),
        "bias": np.mean(predicted - actual),
    }
    return found | ({"r2": metrics.r2_score(actual, predicted)} if len(set(actual)) > 1 else {})


class Oracle:
    def __init__(self, model, predictions, actuals, at, weights=(0, 10)):
        self.model, self.at, self.weights = model, at, weights
        self.since = at - span(model.get("history", "90d"))
        self.asked = [row for row in predictions if row["asked_at"] and row["asked_at"] <= at]
        actuals = [row for row in actuals if row["actual"] is not None]
        self.arrived = [row for row in actuals if row["arrived_at"] and row["arrived_at"] <= at]
        self.timeless = sum(row["asked_at"] is None for row in predictions)
        self.timeless += sum(row["arrived_at"] is None for row in actuals)

        def merit(row):
            value = row["predicted"]
            return (0, 0) if value is None else (1, 0) if math.isnan(value) else (2, value)

        ranked = sorted((row for row in self.asked if row["id"] is not None), key=merit)
        self.counted = list({(r["id"], r["version"], r["asked_at"]): r for r in ranked}.values())
        self.by_id, best_first = defaultdict(list), ranked[::-1]
        for row in sorted(best_first, key=lambda row: (row["shadow"], row["asked_at"])):
            self.by_id[row["id"]].append(row)
        newest_last = sorted(
            self.arrived,
            key=lambda row: (row["arrived_at"], math.isnan(row["actual"]), row["actual"]),
        )
        self.latest = {row["id"]: row for row in newest_last if row["id"] is not None}
        joined = [row | self.latest[row["id"]] for row in self.counted if row["id"] in self.latest]
        self.scored = [r for r in joined if is_finite(r["predicted"]) and is_finite(r["actual"])]

    def is_outlier(self, row):
        return row["actual"] > self.model["outliers"]["actual_above"]

    def is_outside(self, row):
        return row["weight"] is not None and not self.weights[0] <= row["weight"] <= self.weights[1]

    def is_late(self, rows):
        first, rule = rows[0], self.model["overdue"]
        scans = [row["scanned_at"] for row in rows if row["scanned_at"]]
        starts = {"after": first["asked_at"], "idle": max(scans, default=first["asked_at"])}
        if is_finite(first["predicted"]):
            starts["past_prediction"] = first["asked_at"] + timedelta(days=first["predicted"])
        passed = (starts[key] + span(wait) < self.at for key, wait in rule.items() if key in starts)
        return not first["shadow"] and any(passed)

    def states(self):
        watched = {id: rows for id, rows in self.by_id.items() if rows[0]["asked_at"] > self.since}
        cancelled = {id for id, rows in watched.items() if any(row["cancelled"] for row in rows)}
        oldest = min((row["arrived_at"] for row in self.arrived), default=self.since)
        early = {id for id, rows in watched.items() if rows[0]["asked_at"] < oldest} - cancelled
        lacking = len(early - set(self.latest))
        unknown = early if lacking >= 20 and lacking > len(early) / 10 else set()
        scored = {row["id"] for row in self.scored}

        def state(id):
            if id in self.latest:
                return "scored" if id in scored else "skipped"
            if id in cancelled:
                return "cancelled"
            return (
                ("unknown" if id in unknown else "overdue")
                if self.is_late(watched[id])
                else "pending"
            )

        return {id: state(id) for id in watched}

    def flags(self):
        return {
            "overdue": [id for id, state in self.states().items() if state == "overdue"],
            "outlier": [
                r["id"] for r in self.scored if self.is_outlier(r) and r["arrived_at"] > self.since
            ],
            "out_of_range": [
                r["id"] for r in self.counted if self.is_outside(r) and r["asked_at"] > self.since
            ],
        }

    def series(self):
        """Every figure, and every count that is not zero, by (name, labels)."""
        found = {}
        for window in self.model["windows"]:
            start = self.at - span(window)
            for name, labels, value in (*self._errors(start), *self._counts(start)):
                found[name, frozenset({"model": "m", "window": window, **labels}.items())] = value
        return found

    def _cohorts(self, row):
        return [("", ("version", row["version"]))] + [("overall_",)] * (not row["shadow"])

    def _errors(self, start):
        groups = defaultdict(list)
        for row in (row for row in self.scored if row["arrived_at"] > start):
            pair = row["predicted"], row["actual"]
            subsets = ["all"] + ["without_outliers"] * (not self.is_outlier(row))
            segment = (
                ("segment", "carrier"),
                ("value", "(null)" if row["carrier"] is None else row["carrier"]),
            )
            for prefix, *labels in self._cohorts(row):
                for subset in [*subsets, "out_of_range" if self.is_outside(row) else "in_range"]:
                    groups[prefix, ("subset", subset), *labels].append(pair)
                for subset in subsets:
                    groups[f"{prefix}segment_", ("subset", subset), *labels, *segment].append(pair)
        for (prefix, *labels), pairs in groups.items():
            for name, value in (figures(pairs) | {"scored_predictions": len(pairs)}).items():
                yield prefix + name, dict(labels), value

    def _counts(self, start):
        counts = Counter()
        for row in (row for row in self.counted if row["asked_at"] > start):
            for prefix, *labels in self._cohorts(row):
                counts[f"{prefix}predictions", *labels] += 1
                counts[f"{prefix}out_of_range_predictions", *labels] += self.is_outside(row)
                by_feature = f"{prefix}feature_out_of_range_predictions", ("feature", "weight")
                counts[*by_feature, *labels] += self.is_outside(row)
            if not is_finite(row["predicted"]):
                reason = "null_prediction" if row["predicted"] is None else "invalid_prediction"
                counts["skipped_rows", ("reason", reason)] += 1
        for id, row in self.latest.items():
            if row["arrived_at"] > start and not (id in self.by_id and is_finite(row["actual"])):
                reason = "invalid_actual" if id in self.by_id else "no_prediction"
                counts["skipped_rows", ("reason", reason)] += 1
        for rows, time in ((self.asked, "asked_at"), (self.arrived, "arrived_at")):
            nameless = sum(row["id"] is None and row[time] > start for row in rows)
            counts["skipped_rows", ("reason", "no_id")] += nameless
        counts["skipped_rows", ("reason", "no_time")] = self.timeless
        for id, state in self.states().items():
            counts["ids", ("state", state)] += self.by_id[id][0]["asked_at"] > start
        return [(name, dict(labels), count) for (name, *labels), count in counts.items() if count]

    def assert_matches(self, product):
        """Runs a cycle."""
        counts = (
            "scored_predictions",
            "predictions",
            "out_of_range_predictions",
            "feature_out_of_range_predictions",
            "skipped_rows",
            "ids",
        )
        found = {
            (name, labels): value
            for (name, labels), value in product.metrics(self.at).items()
            if (base := name.removeprefix("overall_").removeprefix("segment_"))
            in ("mae", "rmse", "r2", "bias")
            or (base in counts and value)
        }
        expected = self.series()
        wrong = {
            key: (found.get(key), expected.get(key))
            for key in found.keys() | expected.keys()
            if key not in found
            or key not in expected
            or found[key] != pytest.approx(expected[key], 1e-9, 1e-9)
        }
        assert not wrong, f"as of {self.at}, (found, expected): {list(wrong.items())[:5]}"
        for kind, ids in self.flags().items():
            assert sorted(flag["id"] for flag in product.flags(kind)) == sorted(map(str, ids)), kind
