"""ModelErrorHigh: a lasting rise, a sudden break, or a limit that the user set."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from monitor.alerts import wording
from monitor.alerts.evidence import Estimate, bad_day, rolling
from monitor.alerts.outcomes import Outcomes
from monitor.alerts.scene import HOURS_PER_WEEK, SHORT_SPANS, Finding, Scene, Unjudged
from monitor.instants import HOUR
from monitor.snapshot.errors import SUBSETS, figures_of
from monitor.stats import moments
from monitor.stats.training import baseline_for
from monitor.summaries.head import HOURS_PER_DAY
from monitor.summaries.layout import SHADOW, VERSION

NAME = "ModelErrorHigh"
_CONFIDENCE = 0.99
_SUDDEN_CONFIDENCE = 0.9999
"""Stricter, because each hour is a new chance."""
_ABOVE_BAD_DAY = 1.5
_SUDDEN_REFERENCE = 2 * HOURS_PER_DAY
_SHORTEST_BREAK = 6 * HOUR
_COVERED = 0.7
"""The share of the window that must be free of earlier faults."""
_LIMIT_SLACK = 0.05


def error_high(outcomes: Outcomes) -> list[Finding]:
    scene = outcomes.scene
    basis = scene.basis(NAME) or {}
    limit = _past_limit(scene, "limit" in basis)
    try:
        found = _above_usual(outcomes, basis) if scene.model.alerts.ModelErrorHigh.rise else None
    except Unjudged:
        if not limit and ("usual" in basis or "limit" not in basis):
            raise
        found = Finding("", basis) if "usual" in basis else None
    if not limit:
        return [found] if found else []
    kept = {
        name: value for name, value in (found.basis if found else {}).items() if name != "level"
    }
    return [Finding(limit, kept | {"limit": 1})]


def _above_usual(outcomes: Outcomes, basis: dict[str, float]) -> Finding | None:
    if "usual" in basis:
        return _unrecovered(outcomes, {k: v for k, v in basis.items() if k != "limit"})
    return next(_breaks(outcomes), None) or next(_rises(outcomes), None)


def _unrecovered(outcomes: Outcomes, basis: dict[str, float]) -> Finding | None:
    """The reference stays as it was when the alert fired, so it cannot absorb the fault."""
    scene, hours = outcomes.scene, max(int(basis["span"]), HOURS_PER_DAY)
    if basis["span"] >= scene.window or not _is_enough(scene, outcomes.over(slice(hours), "error")):
        hours = scene.window
    mae = _required(scene, outcomes.over(slice(hours), "absolute"))
    age = scene.head.at - scene.firing[NAME, "", ""].started_at
    if basis["span"] < scene.window and 0 <= age < _SHORTEST_BREAK:
        hours = int(basis["span"] + age // HOUR)
    elif mae.mean <= basis["calm"]:
        return None
    return _finding(outcomes, slice(hours), hours, basis)


def _breaks(outcomes: Outcomes) -> Iterator[Finding]:
    """Far above the usual error, and above what the model's bad hours and days reach."""
    scene, past = outcomes.scene, outcomes.reference(HOURS_PER_DAY)
    rule, reference = scene.model.alerts.ModelErrorHigh, outcomes.over(past, "absolute")
    if len(past) < _SUDDEN_REFERENCE or not _is_enough(scene, reference):
        return
    usual = max(float(reference.mean), scene.recent_level(NAME))
    for hours in SHORT_SPANS:
        mae = outcomes.over(outcomes.sound[outcomes.sound < hours], "absolute")
        least = mae.mean - mae.margin(_SUDDEN_CONFIDENCE)
        is_gross = _is_enough(scene, mae) and least > rule.sudden * usual
        if is_gross and least > _ABOVE_BAD_DAY * _bad_mae(outcomes, past, hours):
            calm = max(usual * (1 + (rule.rise or 0)), _bad_mae(outcomes, past, HOURS_PER_DAY))
            basis = {"usual": usual, "calm": calm, "span": hours}
            yield _finding(outcomes, slice(hours), hours, basis)


def _bad_mae(outcomes: Outcomes, ages: np.ndarray, hours: int) -> float:
    runs = outcomes.estimate(rolling(outcomes.hourly[ages], hours), "absolute")
    return bad_day(np.where(_is_enough(outcomes.scene, runs), runs.mean, 0))


def _rises(outcomes: Outcomes) -> Iterator[Finding]:
    scene, hours = outcomes.scene, outcomes.window()
    ages, rise = outcomes.sound[outcomes.sound < hours], scene.model.alerts.ModelErrorHigh.rise or 0
    if len(ages) < _COVERED * hours:
        return
    mae = _required(scene, outcomes.over(ages, "absolute"))
    references = [*_own_past(outcomes), *_holdout(outcomes, hours)]
    if not references:
        raise Unjudged("there is neither a week of errors before the window nor a holdout error")
    common = outcomes.common_variance("absolute", hours)
    for usual, is_holdout in references:
        change = mae - usual
        if change.mean - change.margin(_CONFIDENCE, common) > rise * usual.mean:
            calm = float(usual.mean * (1 + rise / 2) + np.sqrt(common))
            basis = {"usual": float(usual.mean), "calm": calm, "span": hours, "holdout": is_holdout}
            yield _finding(outcomes, ages, hours, basis)


def _own_past(outcomes: Outcomes) -> Iterator[tuple[Estimate, bool]]:
    scene, ages = outcomes.scene, outcomes.reference(outcomes.scene.window)
    weeks = ages[: len(ages) // HOURS_PER_WEEK * HOURS_PER_WEEK]
    if _is_enough(scene, past := outcomes.over(weeks, "absolute")):
        variance = past.variance + outcomes.common_variance("absolute", len(weeks))
        mean = np.maximum(past.mean, scene.recent_level(NAME))
        yield replace(past, mean=mean, variance=variance), False


def _holdout(outcomes: Outcomes, hours: int) -> Iterator[tuple[Estimate, bool]]:
    """Of the versions in the window, weighted by their rows, if each of them has one."""
    scene = outcomes.scene
    rows = outcomes.rows.take(outcomes.rows["hour"] > scene.last_hour - hours)
    sizes = np.bincount(rows["version" if scene.model.outliers else "value"], rows["n"])
    codes = np.flatnonzero(sizes).tolist()
    found = [baseline_for(scene.baselines, scene.head.vocabulary.label(VERSION, c)) for c in codes]
    errors = [baseline.error for baseline in found if baseline and baseline.error]
    if len(errors) == len(codes):
        columns = [(e.mae, max(e.rmse**2 - e.mae**2, 0) / e.count, e.count) for e in errors]
        mae, variance, count = np.average(columns, axis=0, weights=sizes[codes])
        yield Estimate(np.maximum(mae, scene.level(NAME)), variance, count, count), True


def _finding(
    outcomes: Outcomes, ages: np.ndarray | slice, hours: int, basis: dict[str, float]
) -> Finding:
    scene, usual = outcomes.scene, basis["usual"]
    mae, today = (outcomes.over(each, "absolute") for each in (ages, slice(HOURS_PER_DAY)))
    origin = "the holdout's" if basis.get("holdout") else "the usual"
    ratio = f"{wording.figure(mae.mean / usual)} times" if usual else "against"
    summary = (
        f"MAE is {wording.amount(mae.mean, scene.model)}, {ratio} {origin} {wording.figure(usual)}"
        f" ({wording.counted(mae.count, 'prediction')} in {wording.span(hours)}, without outliers)."
    )
    # While the error is still climbing, the window lags behind the level that is being accepted.
    level = max(mae.mean, today.mean) if _is_enough(scene, today) else mae.mean
    return Finding(summary, {k: float(v) for k, v in (basis | {"level": float(level)}).items()})


def _is_enough(scene: Scene, found: Estimate) -> np.ndarray:
    return (found.evidence >= scene.model.alerts.ModelErrorHigh.min_rows) & (found.variance >= 0)


def _required(scene: Scene, found: Estimate) -> Estimate:
    if not _is_enough(scene, found):
        raise Unjudged("the window has too few outcomes")
    return found


def _past_limit(scene: Scene, is_firing: bool) -> str:
    """The summary, if a figure is past a limit, or has yet to come clearly back from it."""
    rule, model = scene.model.alerts.ModelErrorHigh, scene.model
    if not (rule.mae_above or rule.rmse_above or rule.within_tolerance_below) and (
        rule.r2_below is None
    ):
        return ""
    cells = scene.summaries.total("errors", scene.last_hour - scene.window + 1, scene.last_hour)
    cells = cells.take(SUBSETS[rule.subset](cells["kind"]) & (cells["kind"] & SHADOW == 0))
    if cells["n"].sum() < rule.min_rows:
        raise Unjudged("the window has too few outcomes")
    [figures] = figures_of(moments.merge(cells, []), has_tolerance=model.tolerance is not None)
    rows = f"{wording.counted(figures.count, 'prediction')} in {wording.span(scene.window)}"
    for name, value, limit, best in (
        ("MAE", figures.mae, rule.mae_above, 0),
        ("RMSE", figures.rmse, rule.rmse_above, 0),
        ("R²", figures.r2, rule.r2_below, 1),
        (
            "The share within tolerance",
            figures.within_tolerance_ratio,
            rule.within_tolerance_below,
            1,
        ),
    ):
        if value is None or limit is None:
            continue
        if abs(value - best) > abs(limit - best) * (1 - _LIMIT_SLACK * is_firing):
            shown = f"{value:.3f}" if best else wording.amount(value, model)
            return f"{name} is {shown}, against a limit of {limit:g} ({rows})."
    return ""
