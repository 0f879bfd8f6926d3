"""The PromQL that the dashboards share."""

from monitor.output.formatting import THIN_SEGMENT
from monitor.output.metrics import PREFIX


def chosen(variable: str) -> str:
    """Matches the label of the same name.

    Grafana's own escaping mangles quotes unless a feature toggle is on. Between backticks PromQL
    needs none, and the variables offer no value that holds a backtick.
    """
    return f"{variable}=`${{{variable}:raw}}`"


MODEL, VERSION, WINDOW = map(chosen, ("model", "version", "window"))
ALL, ORDINARY = 'subset="all"', 'subset="without_outliers"'

NOT_REPORTING, STALE, ALERTING, QUIET = -1, 0, 1, 2
TOO_FEW = -1
STEADY, STARTING, ENDING = 0, 1, 2
_EPISODE = "model, alert, severity, segment, value, batch"


def series(name: str, *matchers: str) -> str:
    return f"{PREFIX}{name}{{{', '.join(matchers)}}}" if matchers else PREFIX + name


def reported(name: str, *matchers: str, by: str = "model") -> str:
    """Whether or not the model is up."""
    return f"max by ({by}) ({series(name, *matchers)})"


def figure(name: str, *matchers: str, by: str = "model") -> str:
    """From the one replica that is up and has the newest cycle; absent if there is none."""
    return f"max by ({by}) ({_on_freshest_replica(name, matchers)})"


def analysed(name: str, *matchers: str, by: str = "model") -> str:
    """The analysis has a schedule of its own, so it can be stale when the model is not."""
    current = f"{series('analysis_stale', MODEL)} == 0"
    found = _on_freshest_replica(name, (MODEL, *matchers))
    return f"max by ({by}) ({found} and on (instance, model) {current})"


def _on_freshest_replica(name: str, matchers: tuple[str, ...]) -> str:
    scope = [MODEL] if MODEL in matchers else []
    success, up = series("last_success_timestamp_seconds", *scope), series("up", *scope)
    freshest = f"topk by (model) (1, {success} and {up} == 1)"
    return f"{series(name, *matchers)} and on (instance, model) {freshest}"


def age(event: str, *matchers: str) -> str:
    return f"clamp_min(time() - {reported(f'{event}_timestamp_seconds', *matchers)}, 0)"


def firing(*matchers: str) -> str:
    """Not hidden with stale figures, since MonitorFailing is one of them."""
    return f"({reported('alert_firing', *matchers, by=_EPISODE)} == 1)"


def alert_states(*matchers: str) -> str:
    """1 for each firing alert, with one replica's summary, and 0 for those not being judged."""
    summaries = f"topk by ({_EPISODE}) (1, {series('alert_info', *matchers)})"
    unjudged = reported("alert_unjudged", *matchers, by="model, alert")
    return f"max by (model, alert, severity, summary) ({summaries}) or 0 * {unjudged}"


def firing_count(*matchers: str) -> str:
    """Zero only for a model that is up."""
    return f"count by (model) {firing(*matchers)} or 0 * {figure('up', *matchers)}"


def status(*matchers: str) -> str:
    """A model that was there earlier in the time range does not just vanish from the list."""
    up = reported("up", *matchers)
    seen = f"group by (model) (last_over_time({series('up', *matchers)}[$__range]))"
    return (
        f"({up} == {STALE}) or {ALERTING} * group by (model) {firing(*matchers)}"
        f" or {QUIET} * {up} or {NOT_REPORTING} * {seen}"
    )


def out_of_range_share(*matchers: str) -> str:
    outside = figure("overall_out_of_range_predictions", *matchers)
    return f"{outside} / {_range_checked(matchers)}"


def out_of_range_share_by_feature(*matchers: str) -> str:
    outside = figure("overall_feature_out_of_range_predictions", *matchers, by="model, feature")
    return f"{outside} / on (model) group_left () {_range_checked(matchers)}"


def _range_checked(matchers: tuple[str, ...]) -> str:
    return f"({figure('overall_range_checked_predictions', *matchers)} > 0)"


def segment(name: str, prefix: str, *matchers: str) -> str:
    return figure(
        f"{prefix}segment_{name}", MODEL, WINDOW, ORDINARY, *matchers, by="segment, value"
    )


def certain_bias(prefix: str, *matchers: str) -> str:
    """How far a segment's whole interval is from zero, or TOO_FEW."""
    count, lower, upper = (
        segment(name, prefix, *matchers)
        for name in ("scored_predictions", "bias_lower", "bias_upper")
    )
    thin = f"0 * ({count} < {THIN_SEGMENT}) + {TOO_FEW}"
    return f"{thin} or clamp_min({lower}, 0) - clamp_max({upper}, 0)"


def phase(name: str, rows: str, by: str) -> str:
    """STEADY for each of `rows` that is neither starting nor ending."""
    starting, ending = (
        figure(name, MODEL, WINDOW, f'phase="{phase}"', by=by) for phase in ("starting", "ending")
    )
    return f"({STARTING} * {starting} or {ENDING} * {ending} or {STEADY} * {rows}) and {rows}"
