"""OutOfTrainingRange: a material share of requests is unlike anything in training."""

import numpy as np
from scipy.special import bdtrc

from monitor.alerts import wording
from monitor.alerts.scene import Finding, Scene, Unjudged
from monitor.stats.table import Table
from monitor.stats.training import is_breach
from monitor.summaries.head import HOURS_PER_DAY
from monitor.summaries.layout import IN_RANGE, OUT_OF_RANGE, SHADOW

NAME = "OutOfTrainingRange"
_FALSE_CHANCE = 1e-4
_RECOVERED = 0.8
_ENOUGH_FOR_A_DAY = 200
_NAMED_FEATURES = 3


def out_of_range(scene: Scene) -> list[Finding]:
    """Judged on the last day, or on the window if a day has too few requests."""
    rule = scene.model.alerts.OutOfTrainingRange
    if not scene.model.features or not scene.baselines:
        return []
    for hours in (HOURS_PER_DAY, scene.window):
        requests = _checked_requests(scene, hours)
        if (checked := int(requests["n"].sum())) >= _ENOUGH_FOR_A_DAY:
            break
    if checked < rule.min_rows:
        raise Unjudged("too few recent requests have a baseline")
    outside = int(requests["n"][requests["kind"] & OUT_OF_RANGE != 0].sum())
    accepted = scene.level(NAME)
    if scene.basis(NAME) is None:
        chance = bdtrc(outside - 1, checked, min(accepted + rule.share, 1))
        if outside < rule.min_rows or chance > _FALSE_CHANCE:
            return []
    elif outside / checked <= accepted + _RECOVERED * rule.share:
        return []
    summary = (
        f"{outside / checked:.1%} of requests are outside the training range"
        f" ({outside:,} of {checked:,} in {wording.span(hours)}):"
        f" {_features(scene, hours)}."
    )
    return [Finding(summary, {"level": outside / checked})]


def _checked_requests(scene: Scene, hours: int) -> Table:
    requests = scene.summaries.total("requests", scene.last_hour - hours + 1, scene.last_hour)
    kinds = requests["kind"]
    return requests.take((kinds & SHADOW == 0) & (kinds & (IN_RANGE | OUT_OF_RANGE) != 0))


def _features(scene: Scene, hours: int) -> str:
    names = scene.model.features
    bins = scene.summaries.total("features", scene.last_hour - hours + 1, scene.last_hour)
    bins = bins.take(is_breach(bins["bin"]) & (bins["kind"] & SHADOW == 0))
    counts = np.bincount(bins["feature"], bins["n"], len(names))[: len(names)]
    ranked = [f"{names[at]} in {counts[at]:,.0f}" for at in np.argsort(-counts) if counts[at]]
    more = len(ranked) - _NAMED_FEATURES
    return ", ".join(ranked[:_NAMED_FEATURES]) + (f" and {more} more" if more > 0 else "")
