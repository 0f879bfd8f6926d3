"""One model: whether it is wrong, and where."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from monitor.output.formatting import THIN_SEGMENT

from . import analysis
from . import queries as q
from .frame import page, unit_variable, variable
from .panels import COUNT, ERROR, SCORE, SECONDS, SHARE, Look, Panel, graph, listing, number
from .queries import ALL, MODEL, ORDINARY, VERSION, WINDOW, figure
from .status import ABOUT_STATUS, STATUS, TROUBLES, alerts

_SIGN = "Bias is the mean of predicted minus actual: negative means predictions are too low."
_FIGURES = {
    "mae": ("MAE $unit", ERROR, "Mean absolute error."),
    "rmse": ("RMSE $unit", ERROR, "Root mean squared error, which a few large errors dominate."),
    "r2": ("R²", SCORE, "1 is perfect; 0 is no better than predicting the mean."),
}
_PHASE = Look(
    "none",
    colours={q.STARTING: "orange"},
    words={q.STEADY: "steady", q.STARTING: "starting", q.ENDING: "ending"},
)
_ABOUT_PHASE = "While one is starting or ending, its fastest or slowest outcomes skew its figures."


def model() -> Dashboard:
    return page(
        "model",
        "Model",
        "One model's error, segments, requests and versions.",
        [
            variable("model", q.series("up")),
            variable("window", q.series("overall_predictions", MODEL), default="7d"),
            variable("version", q.series("predictions", MODEL)),
            unit_variable(q.series("unit_info", MODEL)),
        ],
        {
            "Now": [*_now(), alerts(MODEL)],
            "Error over $window, all versions pooled": [
                *_headlines(),
                *_errors_over_time("overall_"),
                *_shape_of_errors(),
            ],
            "Where it is wrong": [_segments("overall_"), _worst_segments(), analysis.found()],
            "Requests": [*_training_range(), analysis.drift()],
            "Lost and late": [*_outcomes(), *analysis.right_now()],
            "Versions": [_versions(), analysis.comparison()],
            "Version $version": [*_errors_over_time("", VERSION), _segments("", VERSION).span(24)],
        },
    )


def _pooled(name: str, *matchers: str, by: str = "model") -> str:
    return figure(f"overall_{name}", MODEL, WINDOW, *matchers, by=by)


def _now() -> list[Panel]:
    ages = {
        "last_success": ("cycle", "The age of every figure on this page."),
        "last_prediction": ("prediction", "Of the newest one that the last cycle saw."),
        "last_actual": ("actual", "Of the newest one that the last cycle saw."),
    }
    return [
        number("Status", ABOUT_STATUS, STATUS, q.status(MODEL)),
        *(
            number(f"Since last {what}", about, SECONDS, q.age(event, MODEL))
            for event, (what, about) in ages.items()
        ),
        number(
            "Overdue",
            "Ids past their deadline that have no actual, such as parcels that are lost now."
            " `model-monitor flags` lists them. Needs an `overdue` rule.",
            TROUBLES,
            figure("overdue", MODEL),
        ),
        number(
            "Scored in $window",
            "The predictions behind the error figures: those whose actual arrived in the window.",
            COUNT,
            _pooled("scored_predictions", ALL),
        ),
    ]


def _headlines() -> list[Panel]:
    return [
        number(f"{title}{suffix}", f"{about} {rows}", look, _pooled(name, subset))
        for name, (title, look, about) in _FIGURES.items()
        for subset, suffix, rows in (
            (ALL, "", "Of every scored prediction."),
            (ORDINARY, ", no outliers", "Of those that do not match the `outliers` rule."),
        )
    ]


def _errors_over_time(prefix: str, *matchers: str) -> list[Panel]:
    return [
        graph(
            title,
            f"{about} Each point covers the window that ends there.",
            look,
            {
                legend: figure(prefix + name, MODEL, WINDOW, subset, *matchers)
                for legend, subset in (("all", ALL), ("without outliers", ORDINARY))
            },
        )
        for name, (title, look, about) in _FIGURES.items()
    ]


def _shape_of_errors() -> list[Panel]:
    return [
        graph(
            "Bias $unit",
            f"{_SIGN} The 95% interval is of the bias without outliers.",
            ERROR,
            {
                "all": _pooled("bias", ALL),
                "without outliers": _pooled("bias", ORDINARY),
                "95% from": _pooled("bias_lower", ORDINARY),
                "95% to": _pooled("bias_upper", ORDINARY),
            },
        ),
        graph(
            "Percentiles of absolute error $unit",
            "Outliers included. Nine errors in ten are no larger than p90.",
            ERROR,
            {"p{{percentile}}": _pooled("absolute_error", ALL, by="percentile")},
        ),
        graph(
            "Within tolerance, and underestimated",
            "Shares of all scored predictions. The first needs a `tolerance`.",
            SHARE,
            {
                "within tolerance": _pooled("within_tolerance_ratio", ALL),
                "below the actual": _pooled("underestimated_ratio", ALL),
            },
        ),
    ]


def _segments(prefix: str, *matchers: str) -> Panel:
    def column(name: str) -> str:
        return q.segment(name, prefix, *matchers)

    certain = Look("none", 3, words={q.TOO_FEW: "too few to judge"})
    return listing(
        "Segment bias $unit, without outliers",
        f"{_SIGN} 'At least' is how far the whole 95% interval is from zero; it needs"
        f" {THIN_SEGMENT} rows. {_ABOUT_PHASE}",
        ["segment", "value"],
        {
            "At least": (certain, q.certain_bias(prefix, *matchers)),
            "Bias": (ERROR, column("bias")),
            "95% from": (ERROR, column("bias_lower")),
            "95% to": (ERROR, column("bias_upper")),
            "MAE": (ERROR, column("mae")),
            "Scored": (COUNT, column("scored_predictions")),
            "Phase": (_PHASE, q.phase("segment_phase", column("bias"), "segment, value")),
        },
        sort_by="At least",
        width=16,
        height=11,
    )


def _worst_segments() -> Panel:
    worst = f"topk(5, ({q.certain_bias('overall_')}) >= 0)"
    return graph(
        "The most biased segments $unit",
        f"The five that head the table at each moment, without outliers. {_SIGN}",
        ERROR,
        {"{{segment}} = {{value}}": f"{q.segment('bias', 'overall_')} and {worst}"},
    ).height(11)


def _training_range() -> list[Panel]:
    return [
        graph(
            "Outside the training range, by feature",
            "Of the window's requests that had a baseline to be compared with. Store one with"
            " `model-monitor baseline`.",
            SHARE,
            {
                "(any feature)": q.out_of_range_share(MODEL, WINDOW),
                "{{feature}}": q.out_of_range_share_by_feature(MODEL, WINDOW),
            },
        ),
        graph(
            "MAE $unit inside and outside the range",
            "What leaving the training range costs, outliers included.",
            ERROR,
            {
                "inside": _pooled("mae", 'subset="in_range"'),
                "outside": _pooled("mae", 'subset="out_of_range"'),
            },
        ),
        graph(
            "Predictions in $window",
            "Those made in the window, and those whose actual arrived in it.",
            COUNT,
            {"made": _pooled("predictions"), "scored": _pooled("scored_predictions", ALL)},
        ),
    ]


def _outcomes() -> list[Panel]:
    return [
        graph(
            "Overdue and outliers",
            "A lost parcel is overdue while it is missing, and an outlier once it arrives.",
            COUNT,
            {
                "overdue now": figure("overdue", MODEL),
                "outliers in the window": _pooled("outliers"),
            },
        ),
        graph(
            "What has become of each id",
            "Of those first predicted in the window.",
            COUNT,
            {"{{state}}": figure("ids", MODEL, WINDOW, by="state")},
        ),
        graph(
            "Skipped rows",
            "Rows in the window that cannot be scored, by reason.",
            COUNT,
            {"{{reason}}": figure("skipped_rows", MODEL, WINDOW, by="reason")},
        ),
    ]


def _versions() -> Panel:
    def column(name: str, *matchers: str) -> str:
        return figure(name, MODEL, WINDOW, *matchers, by="version")

    return listing(
        "Versions over $window",
        f"Shadow versions are listed here, though never pooled. {_ABOUT_PHASE}",
        ["version"],
        {
            "Phase": (_PHASE, q.phase("version_phase", column("predictions"), "version")),
            "Predictions": (COUNT, column("predictions")),
            "Scored": (COUNT, column("scored_predictions", ALL)),
            "MAE": (ERROR, column("mae", ALL)),
            "MAE, no outliers": (ERROR, column("mae", ORDINARY)),
            "RMSE": (ERROR, column("rmse", ALL)),
            "RMSE, no outliers": (ERROR, column("rmse", ORDINARY)),
            "R²": (SCORE, column("r2", ALL)),
            "R², no outliers": (SCORE, column("r2", ORDINARY)),
        },
        height=6,
    )
