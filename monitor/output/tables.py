"""A snapshot, and flags, as tables for the terminal."""

from collections.abc import Iterable

from msgspec.structs import asdict

from monitor.output.formatting import (
    THIN_SEGMENT,
    bias_interval,
    certain_bias,
    count,
    moment,
    number,
    share,
    signed,
)
from monitor.output.terminal import heading, plain, print_table
from monitor.snapshot.structure import Accounting, Errors, Flag, Segment, Snapshot, Window

_WORST_SEGMENTS = 15
_THIN_SEGMENTS = 3


def print_snapshot(snapshot: Snapshot) -> None:
    unit = f", in {snapshot.unit}" if snapshot.unit else ""
    heading(f"{snapshot.model} as of {moment(snapshot.at)}{unit}; error = predicted − actual")
    longest = max(snapshot.windows, key=lambda window: window.length)
    _print_errors(
        "window", [(w.name, e) for w in snapshot.windows for e in w.errors if e.version is None]
    )
    if len(snapshot.versions) > 1:
        heading(f"Versions, {longest.name}")
        phases = {c.version: f" ({c.phase})" if c.phase else "" for c in longest.counts}
        by_version = [e for e in longest.errors if e.version is not None]
        _print_errors("version", [(f"{e.version}{phases[e.version]}", e) for e in by_version])
    _print_segments(longest)
    _print_training_range(snapshot)
    _print_accounting(snapshot)
    print()
    if snapshot.flags:
        flags = ", ".join(f"{total:,} {kind}" for kind, total in snapshot.flags.items())
        print(f"Flags in {snapshot.history}: {flags}.")
    for label, lines in (("Note", snapshot.notes), ("PROBLEM", snapshot.problems)):
        for line in lines:
            print(f"{label}: {plain(line)}")


def _print_errors(first_column: str, rows: list[tuple[str, Errors]]) -> None:
    has_tolerance = any(e.figures.within_tolerance_ratio is not None for _, e in rows)
    header = [first_column, "subset", "scored", "MAE", "RMSE", "R²", "bias", "p90", "p99"]
    lines = []
    for at, (name, errors) in enumerate(rows):
        figures, sizes = errors.figures, errors.absolute_error
        lines.append(
            [
                "" if at and rows[at - 1][0] == name else name,
                errors.subset.replace("_", " "),
                count(figures.count),
                *map(number, (figures.mae, figures.rmse, figures.r2)),
                signed(figures.bias),
                *map(number, (sizes.get(90), sizes.get(99))),
                *[share(figures.within_tolerance_ratio)] * has_tolerance,
            ]
        )
    print_table(header + ["in tolerance"] * has_tolerance, lines)


def _print_segments(window: Window) -> None:
    pooled = [s for s in window.segments if s.version is None and s.subset == "without_outliers"]
    ranked = sorted(pooled, key=lambda segment: -certain_bias(segment.figures))
    thin = [segment for segment in ranked if segment.figures.count < THIN_SEGMENT]
    shown = ranked[: len(ranked) - len(thin)][:_WORST_SEGMENTS] + thin[:_THIN_SEGMENTS]
    if shown:
        part = f" ({len(shown)} of {len(ranked)})" if len(shown) < len(ranked) else ""
        heading(f"Segments, {window.name}, without outliers, the most biased first{part}")
        header = ["segment", "value", "scored", "MAE", "bias", "95% interval", ""]
        print_table(header, map(_segment_line, shown))


def _segment_line(segment: Segment) -> list[str]:
    figures = segment.figures
    return [
        segment.segment,
        segment.value,
        count(figures.count),
        number(figures.mae),
        signed(figures.bias),
        bias_interval(figures),
        "too few to judge" if figures.count < THIN_SEGMENT else segment.phase or "",
    ]


def _print_training_range(snapshot: Snapshot) -> None:
    pooled = [window.counts[0] for window in snapshot.windows]
    if pooled[0].out_of_range is not None:
        heading("Requests outside the training range")
        lines = [
            ["(checked)", *(count(counts.range_checked) for counts in pooled)],
            ["(any feature)", *(count(counts.out_of_range) for counts in pooled)],
        ]
        for feature in pooled[0].features_out_of_range:
            if any(by_window := [counts.features_out_of_range[feature] for counts in pooled]):
                lines.append([feature, *map(count, by_window)])
        print_table(["feature", *(window.name for window in snapshot.windows)], lines)


def _print_accounting(snapshot: Snapshot) -> None:
    heading("What has become of each id, by the time of its first prediction")
    periods = {window.name: window.ids for window in snapshot.windows} | {
        snapshot.history: snapshot.ids
    }
    print_table(
        ["window", *Accounting.__struct_fields__],
        ([name, *map(count, asdict(ids).values())] for name, ids in periods.items()),
    )
    longest = max(snapshot.windows, key=lambda window: window.length)
    if skipped := [f"{rows:,} {reason}" for reason, rows in longest.skipped_rows.items() if rows]:
        print(f"Rows skipped in {longest.name}: {', '.join(skipped)}.")


def print_flags(flags: Iterable[Flag]) -> None:
    print_table(
        ["id", "kind", "since", "version", "predicted", "actual", "detail"],
        (
            [
                f.id,
                f.kind,
                moment(f.time),
                f.version,
                number(f.predicted),
                number(f.actual),
                f.detail,
            ]
            for f in flags
        ),
    )
