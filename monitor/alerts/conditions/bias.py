"""ModelBiased: the whole model runs early or late."""

from monitor.alerts import wording
from monitor.alerts.evidence import beyond
from monitor.alerts.outcomes import Outcomes
from monitor.alerts.scene import Finding, Unjudged

NAME = "ModelBiased"
_CONFIDENCE = 0.99
_RECOVERED = 0.75
"""Of the size that fires. A model trained with its outliers never comes near 0 without them."""


def model_biased(outcomes: Outcomes) -> list[Finding]:
    scene, hours = outcomes.scene, outcomes.window()
    rule = scene.model.alerts.ModelBiased
    bias, mae = (outcomes.over(slice(hours), of) for of in ("error", "absolute"))
    if not (bias.evidence >= rule.min_rows and bias.variance >= 0):
        raise Unjudged("the window has too few outcomes")
    needed = rule.size * mae.mean
    if scene.basis(NAME) is None:
        needed += bias.margin(_CONFIDENCE, outcomes.common_variance("error", hours))
    else:
        needed *= _RECOVERED
    if beyond(float(bias.mean), scene.level(NAME)) <= needed:
        return []
    summary = f"Actuals are {wording.bias_clause(bias, hours, scene.model)}."
    return [Finding(summary, {"level": float(bias.mean)})]
