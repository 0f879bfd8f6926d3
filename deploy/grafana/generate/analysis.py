"""What the scheduled analysis adds to a model's page."""

from .panels import ERROR, SCORE, SHARE, Look, Panel, graph, listing
from .queries import ALL, ORDINARY, WINDOW, analysed

_VERDICTS = ("inconclusive", "no_difference", "better", "worse")
_VERDICT = Look(
    "none",
    colours={_VERDICTS.index("better"): "green", _VERDICTS.index("worse"): "red"},
    words={code: verdict.replace("_", " ") for code, verdict in enumerate(_VERDICTS)},
)


def found() -> Panel:
    def column(name: str) -> str:
        return analysed(f"found_segment_{name}", by="rank, rule, window")

    return listing(
        "Segments that the analysis found $unit",
        "Where the model does worse than elsewhere, whether or not a segment is configured there."
        " Without outliers. `model-monitor explain` says more.",
        ["rank", "rule", "window"],
        {
            "Bias": (ERROR, column("bias")),
            "95% from": (ERROR, column("bias_lower")),
            "95% to": (ERROR, column("bias_upper")),
            "MAE": (ERROR, column("mae")),
            "Share of rows": (SHARE, column("row_ratio")),
            "Share of error": (SHARE, column("error_ratio")),
        },
        height=6,
    ).no_value("None found, or no current analysis")


def drift() -> Panel:
    def column(name: str) -> str:
        return analysed(f"drift_{name}", by="feature, version, window")

    return listing(
        "Drift from the training data",
        "A population stability index (PSI) of 0.1 is a moderate shift, and 0.25 a large one."
        " Needs a baseline, but no actuals.",
        ["feature", "version", "window"],
        {
            "PSI": (Look("none", 3, colours={0.1: "orange", 0.25: "red"}), column("psi")),
            "Jensen-Shannon": (SCORE, column("jensen_shannon")),
            "Missing": (SHARE, column("missing_ratio")),
            "Missing in training": (SHARE, column("baseline_missing_ratio")),
            "Unseen categories": (SHARE, column("unseen_ratio")),
        },
        sort_by="PSI",
    )


def right_now() -> list[Panel]:
    return [
        graph(
            "Actuals in so far",
            "Of the predictions made in the window. Late ones have waited longer than predicted.",
            SHARE,
            {
                "have their actual": analysed("complete_ratio", WINDOW),
                "late": analysed("late_ratio", WINDOW),
            },
        ),
        _estimate("mae", "MAE"),
        _estimate("bias", "bias"),
    ]


def _estimate(name: str, title: str) -> Panel:
    return graph(
        f"Estimated final {title} $unit",
        f"The {title} that the predictions made in the window should turn out to have once all"
        " their actuals are in, without outliers. An estimate, not a measurement.",
        ERROR,
        {
            legend: analysed(f"estimated_{name}{end}", WINDOW, ORDINARY)
            for legend, end in (("estimate", ""), ("95% from", "_lower"), ("95% to", "_upper"))
        },
    )


def comparison() -> Panel:
    def column(name: str, *matchers: str) -> str:
        return analysed(f"comparison_{name}", *matchers, by="candidate, incumbent")

    verdict = " or ".join(
        f"{code} * " + column("verdict", f'verdict="{name}"') for code, name in enumerate(_VERDICTS)
    )
    return listing(
        "Candidate against incumbent $unit",
        "The candidate's figure minus the incumbent's, so a negative MAE difference favours the"
        " candidate. Paired versions predicted the same ids. `model-monitor compare` says more.",
        ["candidate", "incumbent"],
        {
            "Verdict": (_VERDICT, verdict),
            "Paired": (Look("none", words={0: "no", 1: "yes"}), column("paired")),
            "MAE difference, no outliers": (ERROR, column("mae_difference", ORDINARY)),
            "95% from": (ERROR, column("mae_difference_lower", ORDINARY)),
            "95% to": (ERROR, column("mae_difference_upper", ORDINARY)),
            "MAE difference": (ERROR, column("mae_difference", ALL)),
            "RMSE difference": (ERROR, column("rmse_difference", ALL)),
        },
        height=5,
    )
