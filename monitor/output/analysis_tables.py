"""The parts of an analysis as text for the terminal, and as JSON."""

from collections.abc import Iterable, Sequence

from monitor.analysis.structure import (
    Comparison,
    Contrast,
    Drift,
    Explanation,
    FeatureDrift,
    Finding,
    Outlook,
)
from monitor.output.analysis_documents import analysis_document
from monitor.output.analysis_text import LEVELS, VERDICTS, feature_name, interval, where_yaml
from monitor.output.documents import as_json
from monitor.output.formatting import bias_interval, count, moment, number, share, signed
from monitor.output.terminal import heading, plain, print_table

Part = Explanation | Drift | Comparison | Outlook

_SEGMENTS_SHOWN = 10
_METHODS = {"waiting": "the inputs and how long each has waited", "inputs": "the inputs"}


def print_part(part: Part, form: str, model: str, unit: str, at: int) -> None:
    if form == "json":
        header = analysis_document({"model": model, "unit": unit, "at": at})
        print(as_json(header | analysis_document(part)))
        return
    heading(f"{model} as of {moment(at)}{f', in {unit}' if unit else ''}")
    match part:
        case Explanation():
            _print_explanation(part)
        case Drift():
            _print_drift(part)
        case Comparison():
            _print_comparison(part)
        case Outlook():
            _print_outlook(part)
    _say("", *(f"Note: {note}" for note in _notes(part)))


def _notes(part: Part) -> Iterable[str]:
    yield from part.notes
    if not isinstance(part, Drift) and part.sample_share < 1:
        exact = " Each day's counts are exact." if isinstance(part, Outlook) else ""
        yield f"From a sample of {share(part.sample_share)} of the ids (analysis.max_rows).{exact}"


def _say(*lines: str) -> None:
    if any(lines):
        print("\n".join(map(plain, lines)))


def _print_explanation(explanation: Explanation) -> None:
    overall = explanation.overall
    _say(
        f"{count(overall.count)} outcomes in {explanation.window}, without outliers:"
        f" MAE {number(overall.mae)}, bias {signed(overall.bias)} (predicted − actual)."
    )
    for rank, finding in enumerate(explanation.findings, 1):
        heading(f"{rank}. {finding.rule}")
        _say(*(f"   {line}" for line in _describe(finding)))
    if explanation.findings:
        heading("To watch them, merge this into the model's segments:")
        _say(*where_yaml(explanation.findings).split("\n"))
    elif explanation.searched:
        heading("No segment does worse than the rest by enough to matter.")
    if explanation.searched:
        _say("", f"Searched {', '.join(explanation.columns)}. Add more with --column.")


def _describe(finding: Finding) -> Iterable[str]:
    figures, held_out = finding.figures, finding.held_out
    lean = "too high" if (figures.bias or 0) > 0 else "too low"
    yield (
        f"{f'Predicted {lean}' if finding.reason == 'bias' else 'Far off, either way'}:"
        f" bias {signed(figures.bias)} ({bias_interval(figures)}), MAE {number(figures.mae)}."
    )
    yield (
        f"{count(figures.count)} outcomes, {share(finding.row_share)} of all,"
        f" with {share(finding.error_share)} of the total error."
    )
    yield (
        f"Confirmed on {count(held_out.count)} that the rule was not fitted on:"
        f" bias {signed(held_out.bias)}, MAE {number(held_out.mae)}."
    )
    if finding.before:
        yield (
            f"Since the predictions of about {moment(finding.since)}."
            f" Before: bias {signed(finding.before.bias)}, MAE {number(finding.before.mae)}."
        )
    if finding.phase:
        yield f"This segment is {finding.phase}, which skews its figures but not the confirmation."


def _print_drift(drift: Drift) -> None:
    if drift.features:
        heading(f"Predictions made in {drift.window}, against the baseline")
        header = ["version", "feature", "rows", "drift", "PSI", "Jensen-Shannon", "Wasserstein"]
        print_table(
            [*header, "mean", "was", "missing", "was", "unseen"], map(_line, drift.features)
        )
    _say(
        "",
        *(
            f"New in {feature_name(f)} ({f.version}): {', '.join(f.unseen)}"
            for f in drift.features
            if f.unseen
        ),
    )


def _line(drift: FeatureDrift) -> list[str]:
    return [
        drift.version,
        feature_name(drift),
        count(drift.count),
        LEVELS[drift.level],
        *(f"{distance:.3f}" for distance in (drift.psi, drift.jensen_shannon)),
        *map(number, (drift.wasserstein, drift.mean, drift.baseline_mean)),
        *map(share, (drift.missing_ratio, drift.baseline_missing_ratio, drift.unseen_ratio)),
    ]


def _print_comparison(comparison: Comparison) -> None:
    _say(comparison.summary)
    if not comparison.subsets:
        return
    heading(
        f"{'Paired on the same ids' if comparison.paired else 'Unpaired'}, predicted from"
        f" {moment(comparison.start)} to {moment(comparison.end)}"
    )
    columns = ["ids", "", comparison.incumbent, comparison.candidate, "change (95%)", "verdict"]
    figures = ("MAE", "RMSE", "bias")
    lines = (_rows(c.subset.replace("_", " "), c, comparison, figures) for c in comparison.subsets)
    print_table(["subset", *columns], (row for rows in lines for row in rows))
    if segments := comparison.segments:
        shown = segments[:_SEGMENTS_SHOWN]
        part = f" ({len(shown)} of {len(segments)})" if len(shown) < len(segments) else ""
        heading(f"Segments, where {comparison.candidate} does worst first{part}")
        lines = (_rows(f"{c.segment} = {c.value}", c, comparison, ["MAE"]) for c in shown)
        print_table(["segment", *columns], (row for rows in lines for row in rows))


def _rows(
    title: str, contrast: Contrast, comparison: Comparison, figures: Sequence[str]
) -> Iterable[list[str]]:
    ids = count(contrast.incumbent_ids)
    ids += "" if comparison.paired else f" / {count(contrast.candidate_ids)}"
    verdict = VERDICTS[contrast.verdict]
    for name in figures:
        gap, spell = getattr(contrast, name.lower()), signed if name == "bias" else number
        change = interval(gap.difference, signed=True)
        yield [title, ids, name, spell(gap.incumbent), spell(gap.candidate), change, verdict]
        title = ids = verdict = ""


def _print_outlook(outlook: Outlook) -> None:
    heading("Ids by the day of their first prediction")
    print_table(
        ["day", "ids", "answered", "cancelled", "waiting", "complete"],
        (
            [
                d.date,
                *map(count, (d.ids, d.answered, d.cancelled, d.waiting)),
                share(d.complete_ratio),
            ]
            for d in outlook.days
        ),
    )
    if outlook.cohorts:
        _print_cohorts(outlook)
    if outlook.method and outlook.estimates:
        heading(f"ESTIMATED: the error they will turn out to have, from {_METHODS[outlook.method]}")
        print_table(
            ["made in", "subset", "estimated MAE", "estimated bias"],
            (
                [e.window, e.subset.replace("_", " "), interval(e.mae), interval(e.bias, True)]
                for e in outlook.estimates
            ),
        )


def _print_cohorts(outlook: Outlook) -> None:
    heading("Known so far of recent predictions, outliers included")
    print_table(
        ["made in", "predictions", "complete", "already late", "MAE so far", "MAE at least"],
        (
            [
                cohort.window,
                count(cohort.predictions),
                *map(share, (cohort.complete_ratio, cohort.late_ratio)),
                *map(number, (cohort.mae_so_far, cohort.mae_at_least)),
            ]
            for cohort in outlook.cohorts
        ),
    )
