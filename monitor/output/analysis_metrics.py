"""An analysis as Prometheus metrics."""

from collections.abc import Iterator

from prometheus_client import Metric

from monitor.analysis.structure import Comparison, Drift, Explanation, Interval, Latest, Outlook
from monitor.instants import SECOND
from monitor.output.analysis_text import feature_name
from monitor.output.metrics import Sample, families
from monitor.summaries.vocabulary import MAX_LABEL_LENGTH

_MAX_DRIFTS = 500
"""Of all versions' features, those that have drifted most."""
_WITH_BOUNDS = {
    "found_segment_bias": "Bias of a segment that the analysis found, without outliers",
    "comparison_mae_difference": "The candidate's MAE minus the incumbent's",
    "comparison_rmse_difference": "The candidate's RMSE minus the incumbent's",
    "comparison_bias_difference": "The candidate's bias minus the incumbent's",
    "estimated_mae": "Estimate of the MAE that the window's predictions will turn out to have",
    "estimated_bias": "Estimate of the bias that the window's predictions will turn out to have",
}
HELP = {
    "analysis_up": "Whether the last analysis succeeded; if not, results are of the last that did",
    "analysis_stale": "1 when the results of the analysis are too old to rely on",
    "analysis_timestamp_seconds": "The instant that the analysis is as of",
    "analysis_duration_seconds": "Length of the last analysis",
    "analysis_sample_ratio": "Share of the ids that the analysis read",
    "found_segments": "Segments found in which the model does worse than elsewhere",
    "found_segment_mae": "Mean absolute error of a found segment, without outliers",
    "found_segment_row_ratio": "A found segment's share of the scored predictions",
    "found_segment_error_ratio": "A found segment's share of the total absolute error",
    "found_segment_since_timestamp_seconds": "Since when a found segment's predictions stand out",
    "drift_psi": "Population stability index of a feature against the baseline",
    "drift_jensen_shannon": "Jensen-Shannon distance of a feature from the baseline, from 0 to 1",
    "drift_wasserstein": "Wasserstein distance of a numeric feature from the baseline, in its unit",
    "drift_missing_ratio": "Share of predictions in the window that lack the feature",
    "drift_baseline_missing_ratio": "Share of the baseline's rows that lack the feature",
    "drift_unseen_ratio": "Share of predictions with a category that training never saw",
    "comparison_paired": "Whether two versions are compared on the same ids",
    "comparison_verdict": "1 for the verdict on the candidate against the incumbent",
    "day_complete_ratio": "Share of a day's uncancelled ids that have their actual",
    "complete_ratio": "Share of the predictions made in the window that have their actual",
    "late_ratio": "Share of the predictions made in the window still waiting past their value",
    "mae_at_least": "The least MAE that the window's predictions can have once their actuals come",
    **_WITH_BOUNDS,
    **{
        f"{name}_{end}": f"{text}: {end} end of its interval"
        for name, text in _WITH_BOUNDS.items()
        for end in ("lower", "upper")
    },
}

Labels = dict[str, str]


def analysis_metrics(model: str, latest: Latest, now: int) -> list[Metric]:
    return families(_samples({"model": model}, latest, now), HELP)


def _samples(model: Labels, latest: Latest, now: int) -> Iterator[Sample]:
    yield "analysis_up", model, latest.error is None
    yield "analysis_stale", model, latest.is_stale(now)
    yield "analysis_duration_seconds", model, latest.seconds
    if analysis := latest.analysis:
        yield "analysis_timestamp_seconds", model, analysis.at / SECOND
        yield "analysis_sample_ratio", model, analysis.outlook.sample_share
        yield from _found(model, analysis.explanation)
        yield from _drift(model, analysis.drift)
        for comparison in analysis.comparisons:
            yield from _comparison(model, comparison)
        yield from _outlook(model, analysis.outlook)


def _bounded(name: str, labels: Labels, figure: Interval) -> Iterator[Sample]:
    yield name, labels, figure.value
    yield f"{name}_lower", labels, figure.lower
    yield f"{name}_upper", labels, figure.upper


def _found(model: Labels, explanation: Explanation) -> Iterator[Sample]:
    window = model | {"window": explanation.window}
    yield "found_segments", window, len(explanation.findings) if explanation.searched else None
    for rank, finding in enumerate(explanation.findings, 1):
        labels = window | {"rank": str(rank), "rule": finding.rule[:MAX_LABEL_LENGTH]}
        for name in ("bias", "bias_lower", "bias_upper", "mae"):
            yield f"found_segment_{name}", labels, getattr(finding.figures, name)
        yield "found_segment_row_ratio", labels, finding.row_share
        yield "found_segment_error_ratio", labels, finding.error_share
        yield (
            "found_segment_since_timestamp_seconds",
            labels,
            finding.since and finding.since / SECOND,
        )


def _drift(model: Labels, drift: Drift) -> Iterator[Sample]:
    for feature in drift.features[:_MAX_DRIFTS]:
        labels = model | {"version": feature.version, "window": drift.window}
        labels["feature"] = feature_name(feature)
        # Among so few rows a distance is mostly chance, and would pass for drift on a dashboard.
        distances = () if feature.level == "too_few" else ("psi", "jensen_shannon", "wasserstein")
        for name in (*distances, "missing_ratio", "baseline_missing_ratio", "unseen_ratio"):
            yield f"drift_{name}", labels, getattr(feature, name)


def _comparison(model: Labels, comparison: Comparison) -> Iterator[Sample]:
    pair = model | {"incumbent": comparison.incumbent, "candidate": comparison.candidate}
    yield "comparison_paired", pair, comparison.paired
    yield "comparison_verdict", pair | {"verdict": comparison.verdict}, 1
    for contrast in comparison.subsets:
        labels = pair | {"subset": contrast.subset}
        for name in ("mae", "rmse", "bias"):
            gap = getattr(contrast, name).difference
            yield from _bounded(f"comparison_{name}_difference", labels, gap)


def _outlook(model: Labels, outlook: Outlook) -> Iterator[Sample]:
    for days_ago, day in enumerate(reversed(outlook.days)):
        yield "day_complete_ratio", model | {"days_ago": str(days_ago)}, day.complete_ratio
    for cohort in outlook.cohorts:
        for name in ("complete_ratio", "late_ratio", "mae_at_least"):
            yield name, model | {"window": cohort.window}, getattr(cohort, name)
    for estimate in outlook.estimates:
        labels = model | {"window": estimate.window, "subset": estimate.subset}
        yield from _bounded("estimated_mae", labels, estimate.mae)
        yield from _bounded("estimated_bias", labels, estimate.bias)
