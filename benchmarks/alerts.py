"""Measures the alerts at their default settings: python -m benchmarks.alerts --help."""

import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

import click
import msgspec
import numpy as np
import pandas as pd

from benchmarks import workloads
from benchmarks.workloads import END, Workload
from monitor.alerts import listing, replay
from monitor.alerts.episodes import Episodes
from monitor.alerts.structure import TICKETS, Episode
from monitor.alerts.watch import Watch
from monitor.config.model import Model
from monitor.config.values import Span, parse_url
from monitor.cycle.job import Subject
from monitor.cycle.tracker import Effort, Tracker
from monitor.instants import DAY, HOUR, from_datetime
from monitor.output.terminal import print_table
from monitor.snapshot.assemble import assemble
from monitor.source.database import Database
from monitor.stats.training import Baseline, describe_categories, describe_numbers

LAST = from_datetime(END.to_pydatetime())
ORDERS_A_DAY = 300
ROLLOUT_DAYS = 70
_LOG_DAYS = 75


@contextmanager
def subject_of(workload: Workload) -> Iterator[Subject]:
    features = {
        name: describe_numbers(column.to_numpy(float))
        if pd.api.types.is_numeric_dtype(column)
        else describe_categories(Counter(column))
        for name, column in workload.training[workload.model["features"]].items()
    }
    baselines = {"": Baseline(len(workload.training), features)}
    with tempfile.TemporaryDirectory() as folder:
        workload.store(url := f"sqlite:///{folder}/log.db")
        with closing(Database(parse_url(url), 600, 4)) as database:
            yield Subject("m", Model.model_validate(workload.model), database, baselines)


def backtest(subject: Subject, steps: range) -> list[Episode]:
    return list(replay.backtest(subject, steps, lambda done, total: None).episodes.changed.values())


def hourly(subject: Subject, steps: range) -> list[Episode]:
    """Judged from one read of the whole log, which is several times faster than a backtest.

    Ids that were overdue for a while are not seen, so only a backtest measures their surges.
    """
    whole = subject.model.model_copy(update={"history": Span.parse("500d")})
    job, _ = Tracker(replace(subject, model=whole)).advance(steps[-1], Effort(replay=True))
    snapshot = assemble("m", whole, subject.baselines, job.head, job.summaries, {})
    watch = Watch(subject.model, Episodes("m", subject.model.alerts))
    for at in steps:
        scene = watch.scene(job).as_of(at)
        lasts = {name: int(scene.hours[name].max()) for name in ("last_prediction", "last_actual")}
        watch.judge_feeds(scene, msgspec.structs.replace(snapshot, at=at, **lasts))
        watch.judge_statistics(scene)
    return list(watch.episodes.changed.values())


def healthy_year(seed: int, has_rule: bool) -> Workload:
    """A year and its 90 days of history, with a new version every ten weeks."""
    workload = workloads.bookstore(ORDERS_A_DAY * 455, 455, seed)
    log = workload.predictions
    log["version"] = "v" + (log.id // (ORDERS_A_DAY * ROLLOUT_DAYS)).astype(str)
    return workload if has_rule else replace(workload, model=workload.model | {"outliers": None})


Rows = pd.DataFrame
"""Predictions joined with their `actual`, which is NaN if it never arrives."""


def _slow_carrier(rows: Rows, onset: pd.Timestamp, random: np.random.Generator) -> Rows:
    return rows.assign(
        actual=rows.actual + 0.5 * _since(rows, onset) * (rows.carrier == "CarrierB")
    )


def _slow_shop(rows: Rows, onset: pd.Timestamp, random: np.random.Generator) -> Rows:
    return rows.assign(actual=rows.actual + 0.5 * _since(rows, onset))


def _noisy_model(rows: Rows, onset: pd.Timestamp, random: np.random.Generator) -> Rows:
    noise = random.normal(0, 0.48, len(rows))  # raises the MAE by about 30%
    return rows.assign(predicted=rows.predicted + noise * _since(rows, onset))


def _long_trips(rows: Rows, onset: pd.Timestamp, random: np.random.Generator) -> Rows:
    is_far = _since(rows, onset) & (random.random(len(rows)) < 0.1)
    return rows.assign(distance_km=rows.distance_km.mask(is_far, 2000))


def _lost_parcels(rows: Rows, onset: pd.Timestamp, random: np.random.Generator) -> Rows:
    """Counted from when the first of them is due."""
    is_lost = _since(rows, onset - pd.Timedelta(days=15)) & (random.random(len(rows)) < 0.05)
    return rows.assign(actual=rows.actual.mask(is_lost))


def _no_orders(rows: Rows, onset: pd.Timestamp, random: np.random.Generator) -> Rows:
    return rows[~_since(rows, onset)]


def _no_actuals(rows: Rows, onset: pd.Timestamp, random: np.random.Generator) -> Rows:
    return rows.assign(actual=rows.actual.mask(_arrival(rows) > onset))


def _wrong_unit(rows: Rows, onset: pd.Timestamp, random: np.random.Generator) -> Rows:
    return rows.assign(predicted=rows.predicted.mask(_arrival(rows) > onset, rows.predicted * 2))


def _since(rows: Rows, onset: pd.Timestamp) -> pd.Series:
    return rows.asked_at > onset


def _arrival(rows: Rows) -> pd.Series:
    return (rows.asked_at + pd.to_timedelta(rows.actual, "D")).dt.floor("ms")


@dataclass(frozen=True)
class Fault:
    title: str
    alert: str
    inject: Callable[[Rows, pd.Timestamp, np.random.Generator], Rows]
    step: int = 6 * HOUR
    steps: int = 40
    value: str = ""
    orders_a_day: int = ORDERS_A_DAY

    def delay(self, seed: int) -> tuple[float, set[str]]:
        """In hours, with the other alerts. Each seed starts on another day of the week."""
        workload = workloads.bookstore(self.orders_a_day * _LOG_DAYS, _LOG_DAYS, seed)
        onset = END - pd.Timedelta(days=10 + seed % 7)
        rows = workload.predictions.merge(workload.actuals[["id", "actual"]], how="left")
        rows = self.inject(rows, onset, np.random.default_rng([seed, 1]))
        actuals = rows.assign(arrived_at=_arrival(rows))[["id", "arrived_at", "actual"]].dropna()
        faulty = replace(workload, predictions=rows.drop(columns="actual"), actuals=actuals)
        start = from_datetime(onset.to_pydatetime())
        with subject_of(faulty) as subject:
            fired = backtest(subject, range(start, start + self.steps * self.step + 1, self.step))
        starts = [e.started_at for e in fired if (e.alert, e.value) == (self.alert, self.value)]
        others = {f"{e.alert} {e.value}".strip() for e in fired if e.alert not in TICKETS}
        own = f"{self.alert} {self.value}".strip()
        return (min(starts, default=np.inf) - start) / HOUR, others - {own}


FAULTS = [
    Fault("one carrier slows by half a day", "SegmentBiased", _slow_carrier, value="CarrierB"),
    Fault("every carrier slows by half a day", "ModelBiased", _slow_shop),
    Fault("the MAE rises by 30%", "ModelErrorHigh", _noisy_model),
    Fault("predictions double, 2,000 a day", "ModelErrorHigh", _wrong_unit, HOUR, 6, "", 2000),
    Fault("10% more requests are out of range", "OutOfTrainingRange", _long_trips, 2 * HOUR, 24),
    Fault("5% of parcels are lost", "OutlierSurge", _lost_parcels, steps=24),
    Fault("orders stop", "PredictionsStopped", _no_orders, HOUR, 12),
    Fault("actuals stop", "ActualsStopped", _no_actuals, HOUR, 16),
]


@click.group()
def main() -> None:
    """Measure the alerts at their default settings."""


@main.command()
@click.option("--years", default=10, show_default=True)
@click.option("--step", type=click.Choice(["1d", "1h"]), default="1d", show_default=True)
@click.option("--rule/--no-rule", default=True, help="Whether the model has an outliers rule.")
def healthy(years: int, step: str, rule: bool) -> None:
    """Count the false alerts of healthy years."""
    judge, false, seconds = backtest if step == "1d" else hourly, Counter[str](), []
    for seed in range(years):
        with subject_of(healthy_year(seed, rule)) as subject:
            started = time.process_time()
            fired = judge(subject, range(LAST - 365 * DAY, LAST + 1, Span.parse(step)))
            seconds.append(time.process_time() - started)
        false.update(episode.alert for episode in fired if episode.alert not in TICKETS)
    click.echo(f"False alerts in {years} years: {dict(false) or 'none'}")
    click.echo(f"CPU seconds a year: {np.median(seconds):.0f}")


@main.command()
@click.option("--seeds", default=7, show_default=True)
def delays(seeds: int) -> None:
    """Time from the start of each fault to its alert."""
    rows = []
    for fault in FAULTS:
        found = [fault.delay(seed) for seed in range(seeds)]
        hours = np.quantile([delay for delay, _ in found], [0, 0.5, 1], method="nearest")
        others = Counter(name for _, names in found for name in names)
        also = ", ".join(f"{name} ({count})" for name, count in others.most_common())
        times = (f"{each:g}" for each in (fault.step / HOUR, *hours))
        rows.append([fault.title, fault.alert, *times, also])
    print_table(["fault", "alert", "step (h)", "least", "median", "most", "also (seeds)"], rows)


@main.command()
def flights() -> None:
    """List what fires on ten months of real flights."""
    start, end = (from_datetime(pd.Timestamp(day)) for day in ("2013-03-02", "2013-12-31"))
    with subject_of(workloads.flights()) as subject:
        listing.print_backtest("flights", backtest(subject, range(start, end + 1, DAY)))


if __name__ == "__main__":
    main()
