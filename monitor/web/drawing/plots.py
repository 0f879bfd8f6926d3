"""The plots. Everywhere, ordinary predictions are blue and whatever includes outliers is orange."""

from collections.abc import Sequence
from datetime import date
from itertools import pairwise

import numpy as np
from markupsafe import Markup

from monitor.analysis.structure import Day
from monitor.instants import from_datetime
from monitor.output.formatting import THIN_SEGMENT, count, number, share, signed
from monitor.snapshot.structure import Figures
from monitor.stats.training import CATEGORY_BINS
from monitor.web.content.features import FeatureRange
from monitor.web.content.history import History, Point
from monitor.web.content.sample import Histogram, Points, Sample
from monitor.web.drawing.canvas import Box, Canvas
from monitor.web.drawing.scales import Counts, Numbers, Times

_TALL = 270
_TREND_GROUPS = 10


def _period(point: Point) -> tuple[int, int]:
    return from_datetime(point.start), from_datetime(point.end)


def _over_time(history: History, y: Numbers, since: int | None) -> Canvas:
    """The time from `since` on is shaded."""
    start, end = _period(history.points[0])[0], _period(history.points[-1])[1]
    canvas = Canvas(Times(start, end), y)
    if since is not None:
        canvas.boxes([(since, y.high, end, y.low, "")], "alerting")
    if since is not None and since >= start:
        canvas.line([(since, y.low), (since, y.high)], "onset")
    return canvas


def _tip(point: Point, text: str) -> str:
    return f"{point.start:%d %b %H:%M} to {point.end:%d %b %H:%M} UTC\n{text}"


def figure_over_time(history: History, name: str, title: str, since: int | None) -> Markup:
    times = [sum(_period(point)) / 2 for point in history.points]
    everything = [getattr(point.all, name) for point in history.points]
    ordinary = [getattr(point.without_outliers, name) for point in history.points]
    canvas = _over_time(history, Numbers.around([0, *everything, *ordinary]), since)
    for values, style in ((everything, "all"), (ordinary, "ordinary")):
        points = list(zip(times, values, strict=True))
        canvas.line(points, style)
        canvas.dots(points, style, radius=1.8 if len(points) < 40 else 1)
    tips: list[Box] = []
    for point, first, second in zip(history.points, everything, ordinary, strict=True):
        start, end = _period(point)
        text = f"{title} {number(first)} of {count(point.all.count)} scored"
        tip = _tip(point, f"{text}; {number(second)} without outliers")
        tips.append((start, canvas.y.high, end, canvas.y.low, tip))
    canvas.boxes(tips, "tips")
    return canvas.svg(f"{title} over time")


def count_over_time(history: History, what: str, since: int | None) -> Markup:
    """`what` is "scored" or "outliers"."""
    bars: list[Box] = []
    for point in history.points:
        rows = point.all.count - (point.without_outliers.count if what == "outliers" else 0)
        start, end = _period(point)
        bars.append((start, rows, end, 0, _tip(point, f"{rows:,} {what}")))
    canvas = _over_time(history, Counts.around([0, *(bar[1] for bar in bars)]), since)
    canvas.boxes(bars, "all" if what == "outliers" else "neutral")
    return canvas.svg(f"Count of {what} over time")


def predicted_against_actual(sample: Sample, unit: str) -> Markup:
    ordinary, outliers = sample.ordinary, sample.outliers
    x = Numbers.around([*ordinary.actual, *outliers.actual, *ordinary.predicted])
    y = Numbers.around([*ordinary.predicted, *outliers.predicted])
    canvas = Canvas(x, y, _named("actual", unit), _named("predicted", unit))
    canvas.dots(list(zip(ordinary.actual, ordinary.predicted, strict=True)), "ordinary cloud")
    canvas.dots(list(zip(outliers.actual, outliers.predicted, strict=True)), "all ring", 3)
    if (low := max(x.low, y.low)) < (high := min(x.high, y.high)):
        canvas.line([(low, low), (high, high)], "ideal")
    return canvas.svg("Predicted against actual", height=_TALL)


def error_against_predicted(points: Points, unit: str) -> Markup:
    errors = [p - a for p, a in zip(points.predicted, points.actual, strict=True)]
    pairs = sorted(zip(points.predicted, errors, strict=True))
    x, y = Numbers.around(points.predicted), Numbers.around([0, *errors])
    canvas = Canvas(x, y, _named("predicted", unit), _named("error", unit))
    canvas.dots(pairs, "ordinary cloud")
    canvas.line([(x.low, 0), (x.high, 0)], "ideal")
    if (groups := min(_TREND_GROUPS, len(pairs) // THIN_SEGMENT)) > 1:
        means = [(part / len(part)).sum(axis=0) for part in np.array_split(np.array(pairs), groups)]
        canvas.line([tuple(mean.tolist()) for mean in means], "trend")
    return canvas.svg("Error against predicted", height=_TALL)


def error_histogram(histogram: Histogram, unit: str) -> Markup:
    bars: list[Box] = []
    for (low, high), rows in zip(pairwise(histogram.edges), histogram.counts, strict=True):
        part = rows / histogram.rows
        bars.append((low, 100 * part, high, 0, f"{signed(low)} to {signed(high)}: {share(part)}"))
    x, y = Numbers.around([0, *histogram.edges]), Numbers.around([0, *(b[1] for b in bars)], "%")
    canvas = Canvas(x, y, _named("error", unit))
    canvas.boxes(bars, "ordinary")
    canvas.line([(0, 0), (0, y.high)], "ideal")
    return canvas.svg("Histogram of the errors", height=_TALL)


def feature_bins(feature: FeatureRange) -> Markup:
    """What arrives now as columns, under the outline of the training data."""
    bins = feature.bins
    now = np.array([each.now for each in bins]) * 100 / max(feature.count - feature.missing, 1)
    training = np.array([each.training for each in bins], float)
    training *= 100 / max(training.sum(), 1)
    canvas = Canvas(Numbers(0, len(bins)), Numbers.around([0, *now, *training], "%"))
    canvas.label_x(_bin_labels(feature))
    for at, each in enumerate(bins):
        tip = f"{each.label}: {now[at]:.1f}% now, {training[at]:.1f}% in training"
        canvas.boxes([(at, now[at], at + 1, 0, tip)], "outside" if each.outside else "pale")
    outline = [(at + side, height) for at, height in enumerate(training) for side in (0, 1)]
    canvas.line(outline, "training")
    return canvas.svg(f"{feature.name} now and in training", height=125)


def _bin_labels(feature: FeatureRange) -> dict[float, str]:
    """A few, evenly spaced: under categories, or at the edges between numbers."""
    bins, last = feature.bins, len(feature.bins) - 1
    every = -(-last // 4)
    if feature.training:
        edges: dict[float, str] = {
            at: bins[at].label.split()[0] for at in range(1, last - every // 2, every)
        }
        return edges | {last: bins[last].label.split()[-1]}
    named = {at + 0.5: bins[at].label for at in range(0, last - every + 1, every)}
    short = {at: text if len(text) < 10 else f"{text[:8]}…" for at, text in named.items()}
    return short | ({last: "rest, new"} if last > CATEGORY_BINS else {last + 0.5: "new"})


def completeness(days: Sequence[Day]) -> Markup:
    canvas = Canvas(Numbers(0, len(days)), Numbers(0, 100, "%"))
    dates = [date.fromisoformat(day.date) for day in days]
    labelled = range(len(days) - 1, -1, -max(len(days) // 4, 1))
    canvas.label_x({at + 0.5: f"{dates[at].day} {dates[at]:%b}" for at in labelled})
    for at, day in enumerate(days):
        if day.complete_ratio is not None:
            tip = f"{day.date}: {day.answered:,} answered, {day.waiting:,} waiting"
            canvas.boxes([(at, 100, at + 1, 100 * day.complete_ratio, tip)], "waiting")
            canvas.boxes([(at, 100 * day.complete_ratio, at + 1, 0, tip)], "ordinary")
    return canvas.svg("Share of each day's predictions that have their actual")


def bias_scale(figures: Sequence[Figures]) -> Numbers:
    """For a column of intervals, with room on both sides of zero. Thin segments do not set it."""
    judged = [each for each in figures if each.count >= THIN_SEGMENT] or figures
    ends = (end for each in judged for end in (each.bias_lower, each.bias, each.bias_upper))
    scale = Numbers.around([0, *ends])
    return Numbers(min(scale.low, -scale.high / 3), max(scale.high, -scale.low / 3))


def _named(what: str, unit: str) -> str:
    return f"{what}, {unit}" if unit else what
