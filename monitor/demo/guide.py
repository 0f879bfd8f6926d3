"""What a newcomer should look at in the figures, and what to try next."""

import os
import shlex
import textwrap
from collections.abc import Iterator
from pathlib import Path

from monitor.demo.models import CHALLENGER, LIVE, MODEL
from monitor.instants import WEEK, to_datetime
from monitor.output.formatting import THIN_SEGMENT
from monitor.output.terminal import heading, plain
from monitor.snapshot.structure import Segment, Snapshot, Window


def print_guide(snapshot: Snapshot, config: Path) -> None:
    window = max(snapshot.windows, key=lambda window: window.length)
    heading(f"What to look at ({window.name})")
    for finding in (*_overall(window), *_by_segment(window), *_overdue(snapshot)):
        print(textwrap.fill(finding, 92, initial_indent="- ", subsequent_indent="  "))
    heading("What to try next, in another terminal")
    print(f"  export MODEL_MONITOR_CONFIG={plain(shlex.quote(str(config.absolute())))}")
    program = "uv run model-monitor" if "UV_RUN_RECURSION_DEPTH" in os.environ else "model-monitor"
    commands = _commands(snapshot.at)
    width = max(map(len, commands))
    for command, purpose in commands.items():
        print(f"  {program} {command:{width}}  # {purpose}")


def _commands(now: int) -> dict[str, str]:
    return {
        f"flags {MODEL} --kind overdue": "the parcels to chase",
        f"explain {MODEL}": "where it is wrong, and since when",
        f"compare {MODEL} {LIVE} {CHALLENGER}": "is the challenger better?",
        "alerts": "what fires while the demo serves",
        f"backtest --from {to_datetime(now - 3 * WEEK):%Y-%m-%d}": "when it would have told you",
        f"report {MODEL} --out bookstore.html": "all of it, with plots",
    }


def _overall(window: Window) -> Iterator[str]:
    """Nothing is claimed of figures that an edit to the configuration has taken away."""
    every, ordinary = window.figures("all"), window.figures("without_outliers")
    if every.r2 and ordinary.r2 and every.count > ordinary.count:
        yield (
            f"{every.count - ordinary.count} lost parcels among {every.count:,} take RMSE from"
            f" {ordinary.rmse:.2f} to {every.rmse:.2f} days, and R² from {ordinary.r2:.2f} to"
            f" {every.r2:.2f}. That is why every figure comes with and without outliers."
        )
    inside, outside = window.figures("in_range"), window.figures("out_of_range")
    if inside.mae and outside.mae:
        yield (
            "The models never saw more than 12 books or 1,000 km. Outside the training range"
            f" MAE is {outside.mae:.2f} days, against {inside.mae:.2f} inside it."
        )
    live, challenger = (window.figures("without_outliers", name) for name in (LIVE, CHALLENGER))
    if live.mae and challenger.mae:
        yield (
            f"{CHALLENGER} runs in the shadow of {LIVE}, on the same orders. Without outliers"
            f" its MAE is {challenger.mae:.2f} days, against {live.mae:.2f}."
        )


def _by_segment(window: Window) -> Iterator[str]:
    pooled = [s for s in window.segments if s.version is None and s.subset == "without_outliers"]
    late = [s for s in pooled if (s.figures.bias_upper or 0) < 0 and not _is_thin(s)]
    if carriers := [s for s in late if s.segment == "carrier"]:
        worst = min(carriers, key=lambda segment: segment.figures.bias or 0)
        yield (
            f"Negative bias means later than promised. The carrier {worst.value} has slowed"
            f" down: its bias is {worst.figures.bias:+.2f} days."
        )
    bias = {s.value if s.value != "true" else s.segment: s.figures.bias for s in late}
    if "Express" in bias and "back_ordered" in bias:
        yield (
            f"Express ({bias['Express']:+.2f}) and back-ordered ({bias['back_ordered']:+.2f})"
            " parcels are promised slightly early."
        )
    for thin in filter(_is_thin, pooled):
        if thin.segment == "signed_edition":
            yield f"The {thin.figures.count} signed editions are too few to judge."


def _is_thin(segment: Segment) -> bool:
    return segment.figures.count < THIN_SEGMENT


def _overdue(snapshot: Snapshot) -> Iterator[str]:
    if overdue := snapshot.flags.get("overdue"):
        yield f"{overdue} parcels are overdue right now. No error figure can show those yet."
