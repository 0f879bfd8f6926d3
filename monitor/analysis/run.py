"""Gathers what an analysis needs from the summaries and the source, and then computes it."""

from dataclasses import dataclass

from monitor.analysis.compare import compare_recent
from monitor.analysis.completeness import completeness
from monitor.analysis.drift import drift
from monitor.analysis.sample import Sample, sample_of
from monitor.analysis.structure import Analysis, Day, Drift
from monitor.config.model import Model
from monitor.config.values import Span
from monitor.cycle.job import Job, Subject
from monitor.errors import ConfigError
from monitor.instants import DAY
from monitor.snapshot.phases import settling_time
from monitor.source.sampling import draw
from monitor.summaries.head import Head
from monitor.summaries.store import Summaries

_LOOKBACK = 35 * DAY


def window_of(model: Model, asked: Span | None = None) -> Span:
    if asked and asked > model.history:
        raise ConfigError(f"--window {asked} is longer than the history ({model.history})")
    return asked or min(model.analysis.window, model.history)


def lookback(model: Model, window: int, settling: int = 0) -> int:
    """How much past a window is seen against."""
    return min(int(model.history), max(_LOOKBACK, 2 * window, 3 * settling))


def read_sample(subject: Subject, at: int, length: int) -> Sample:
    period = at - length, at
    with subject.database.transaction(subject.usage, bulk=True) as session:
        drawn = draw(session, subject.name, subject.model, subject.wanted, period)
    return sample_of(drawn, subject.model, subject.baselines, period)


@dataclass(frozen=True)
class Summarised:
    """What an analysis takes from a cycle's summaries."""

    at: int
    length: int
    """Of the sample to read."""
    drift: Drift
    days: list[Day]

    @classmethod
    def of(cls, subject: Subject, head: Head, summaries: Summaries) -> "Summarised":
        model, window = subject.model, window_of(subject.model)
        length = lookback(model, window, settling_time(head, summaries))
        return cls(
            at=head.at,
            # Ids whose actuals have been purged would pass for ids that are still waiting.
            length=min(length, head.at - head.unknown_before),
            drift=drift(head, summaries, subject.baselines, window),
            days=completeness(head, summaries, model.timezone),
        )


def conclude(subject: Subject, summarised: Summarised) -> Analysis:
    """The heavy part. Only here is scikit-learn loaded."""
    from monitor.analysis.estimate import outlook
    from monitor.analysis.explain import explain

    sample = read_sample(subject, summarised.at, summarised.length)
    window = window_of(sample.model)
    return Analysis(
        model=subject.name,
        unit=sample.model.unit,
        at=sample.at,
        explanation=explain(sample, window),
        drift=summarised.drift,
        comparisons=compare_recent(sample, sample.at - window),
        outlook=outlook(sample, summarised.days),
    )


def analyse(job: Job) -> Analysis:
    """All four answers, as of a finished cycle."""
    return conclude(job.subject, Summarised.of(job.subject, job.head, job.summaries))
