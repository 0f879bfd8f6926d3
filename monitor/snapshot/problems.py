"""Signs that the data cannot support the figures, because the worst outcomes are invisible."""

from collections.abc import Iterator, Sequence

from monitor.config.model import Model
from monitor.instants import DAY
from monitor.snapshot.structure import Window
from monitor.snapshot.window import Stretch
from monitor.summaries.head import HOURS_PER_DAY

_MATERIAL_SHARE = 0.1
_MATERIAL_ROWS = 20


def is_material(part: int, whole: int) -> bool:
    return part >= _MATERIAL_ROWS and part > _MATERIAL_SHARE * whole


def longest_wait(model: Model) -> int:
    """How long a prediction must be kept for its outlier or overdue flag to be seen."""
    waits = [int(wait) for wait in model.overdue.waits] if model.overdue else []
    if model.outliers and model.unit_length:
        waits.append(int((model.outliers.actual_above or 0) * model.unit_length))
    return max(waits, default=0)


def problems_of(model: Model, windows: Sequence[Window], history: Stretch) -> Iterator[str]:
    # Each cause is told once, for the first window that shows it.
    yield from dict(
        found for window in reversed(windows) for found in _unscorable(window, model)
    ).values()
    head = history.head
    if _times_are_lacking(history):
        cause = "actuals find no prediction, or rows" if model.borrows_time else "rows"
        yield f"{head.without_time:,} {cause} have no readable time; check the id and time columns."
    if head.had_actuals and head.actual_extent.oldest is None:
        yield "All actuals have been deleted, so ids that had one look overdue."
    oldest, needed = head.prediction_extent.oldest, longest_wait(model)
    keeps_moving = len(head.purges) > 1 and head.at - head.purges[-1] < needed
    if keeps_moving and oldest is not None and head.at - oldest < needed:
        yield (
            f"Predictions are being purged after {(head.at - oldest) / DAY:.1f} days, sooner than"
            f" the overdue or outlier limit ({needed / DAY:.1f} days); keep them for longer."
        )


def _times_are_lacking(history: Stretch) -> bool:
    """Such rows have no age, and old ones do no harm. So they must be all, or be arriving now."""
    head, hours = history.head, history.hours
    extents = head.prediction_extent, head.actual_extent
    if any(extent.oldest is None and is_material(extent.without_time, 0) for extent in extents):
        return True
    recent = hours.take(hours["hour"] >= min(head.timeless, default=0) * HOURS_PER_DAY)
    new = head.without_time - min(head.timeless.values(), default=head.without_time)
    return is_material(new, new + int((recent["prediction_rows"] + recent["actual_rows"]).sum()))


def _unscorable(window: Window, model: Model) -> Iterator[tuple[str, str]]:
    """The causes that keep a material share of the window's rows from being scored."""
    skipped = window.skipped_rows
    predictions = sum(counts.predictions for counts in window.counts if counts.version is not None)
    unmatched = "actuals find no prediction; check the ids, and how long predictions are kept"
    causes = {
        unmatched: (0 if model.borrows_time else skipped["no_prediction"], window.actuals),
        "actuals are not finite numbers": (skipped["invalid_actual"], window.actuals),
        "predictions are NULL or not finite numbers": (
            skipped["null_prediction"] + skipped["invalid_prediction"],
            predictions,
        ),
        "rows have no id": (skipped["no_id"], skipped["no_id"] + predictions + window.actuals),
    }
    for cause, (part, whole) in causes.items():
        if is_material(part, whole):
            yield cause, f"In {window.name}, {part:,} of {whole:,} {cause}."
