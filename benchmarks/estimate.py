"""Backtests the estimate of recent predictions' MAE against what it turned out to be.

Beside it stand the last measured window and, given a Python that has it, NannyML's DLE. At each
instant every method has the same columns, and only the actuals that had arrived by then.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import click
import pandas as pd

from benchmarks import workloads
from monitor import instants
from monitor.analysis.estimate import outlook
from monitor.analysis.run import lookback, read_sample, window_of
from monitor.config.model import Model
from monitor.config.values import parse_url
from monitor.cycle.job import Subject
from monitor.output.terminal import print_table
from monitor.source.database import Database
from monitor.stats.cases import is_outlier

DAY = pd.Timedelta(days=1)


@dataclass(frozen=True)
class Trial:
    workload: workloads.Workload
    windows: list[str]
    columns: list[str]
    moments: dict[pd.Timestamp, str]
    """The instants to estimate at, each with the name of the stretch that it belongs to."""


def bookstore(seed: int) -> Trial:
    """500 orders a day. CarrierB takes 1.5 days longer on those of the last 14 days."""
    workload = workloads.bookstore(60_000, 120, seed, slowdown=1.5, slowdown_days=14)
    moments = {
        workloads.END - days * DAY: "bookstore, slowdown" if days < 14 else "bookstore, steady"
        for days in range(0, 21, 2)
    }
    columns = ["service", "carrier", "warehouse", "distance_km", "books"]
    return Trial(workload, ["1d", "7d"], columns, moments)


def flights() -> Trial:
    """Every week and five hours from August on, except at night, when nothing is in the air."""
    times = pd.date_range("2013-08-05", "2013-12-30", freq="173h", tz="America/New_York")
    moments = dict.fromkeys(times[times.hour >= 8].tz_convert(None), "flights")
    columns = ["carrier", "origin", "dest", "distance", "hour"]
    return Trial(workloads.flights(), ["6h", "1d"], columns, moments)


def backtest(trial: Trial, folder: Path, nannyml: str | None) -> pd.DataFrame:
    """One row for each instant, window and subset."""
    model = Model.model_validate(trial.workload.model | {"windows": trial.windows})
    log = trial.workload.predictions.merge(trial.workload.actuals, on="id", how="left")
    log["error"] = (log.predicted - log.actual).abs()
    log["outlier"] = is_outlier(log.predicted.to_numpy(), log.actual.to_numpy(), model.outliers)
    url = f"sqlite:///{folder / 'log.db'}"
    trial.workload.store(url)
    with closing(Database(parse_url(url), timeout=600)) as database:
        subject = Subject("model", model, database, {})
        results = pd.DataFrame(
            {"stretch": stretch, "at": at} | row
            for at, stretch in trial.moments.items()
            for row in _estimates(subject, log, at)
        )
    results["NannyML DLE"] = _dle(trial, model, log, results, folder, nannyml) if nannyml else None
    return results


def _within(times: pd.Series, at: pd.Timestamp, length: int) -> pd.Series:
    return (times > at - pd.Timedelta(microseconds=length)) & (times <= at)


def _subset(log: pd.DataFrame, subset: str) -> pd.DataFrame:
    return log if subset == "all" else log[~log.outlier]


def _estimates(subject: Subject, log: pd.DataFrame, at: pd.Timestamp) -> Iterator[dict]:
    model = subject.model
    length = lookback(model, window_of(model))
    found = outlook(read_sample(subject, instants.from_datetime(at.to_pydatetime()), length), [])
    windows = {str(window): int(window) for window in model.windows}
    least = {cohort.window: cohort.mae_at_least or 0 for cohort in found.cohorts}
    for each in found.estimates:
        rows, window = _subset(log, each.subset), windows[each.window]
        truth = rows.error[_within(rows.asked_at, at, window)].mean()
        yield {
            "window": each.window,
            "subset": each.subset,
            "truth": truth,
            "estimate": each.mae.value,
            "last window": rows.error[_within(rows.arrived_at, at, window)].mean(),
            "covered": each.mae.lower <= truth <= each.mae.upper,
            "bound held": least[each.window] <= truth + 1e-9 if each.subset == "all" else None,
        }


def _dle(
    trial: Trial, model: Model, log: pd.DataFrame, results: pd.DataFrame, folder: Path, python: str
) -> list[float]:
    """Fitted afresh at each instant, on the outcomes that the estimate learns from."""
    length, inputs = lookback(model, window_of(model)), [*trial.columns, "predicted"]
    live = log[~log.cancelled] if "cancelled" in log else log
    for at, subset in results[["at", "subset"]].drop_duplicates().itertuples(index=False):
        name, rows = f"{at.value}-{subset}.csv", _subset(log, subset)
        reference = rows[_within(rows.arrived_at, at, length)]
        reference[[*inputs, "actual"]].to_csv(folder / f"reference-{name}", index=False)
        windows = {str(window): _within(live.asked_at, at, int(window)) for window in model.windows}
        recent = live[inputs].assign(**windows)[pd.DataFrame(windows).any(axis=1)]
        recent.to_csv(folder / f"recent-{name}", index=False)
    quiet = os.environ | {"NML_DISABLE_USAGE_LOGGING": "1", "OMP_NUM_THREADS": "1"}
    script = Path(__file__).with_name("nannyml_dle.py")
    subprocess.run(
        [python, "-P", "-W", "ignore", script, folder],
        check=True,
        env=quiet,
        stdout=subprocess.DEVNULL,
    )
    found = json.loads((folder / "estimates.json").read_text())
    return [found[f"{row.at.value}-{row.subset}"][row.window] for row in results.itertuples()]


def report(results: pd.DataFrame) -> None:
    """How far each method was from the true MAE, on average."""
    methods = ["estimate", "last window", "NannyML DLE"]
    lines = []
    for keys, rows in results.groupby(["stretch", "window", "subset"], sort=False):
        misses = [(rows[method].astype(float) - rows.truth).abs().mean() for method in methods]
        figures = [f"{x:.3f}".replace("nan", "–") for x in (rows.truth.mean(), *misses)]
        checks = [rows[name].dropna().astype(bool) for name in ("covered", "bound held")]
        lines.append([*keys, *figures, *(f"{c.sum()}/{len(c)}" if len(c) else "" for c in checks)])
    header = ["workload", "window", "subset", "true MAE", *methods, "covered", "bound held"]
    print_table(header, lines)
    print(flush=True)


@click.command(help=__doc__)
@click.option("--nannyml", type=click.Path(exists=True), help="A Python that has NannyML.")
@click.option("--seeds", default=1, show_default=True, help="How many bookstores to simulate.")
def main(nannyml: str | None, seeds: int) -> None:
    def run(trial: Trial) -> pd.DataFrame:
        with tempfile.TemporaryDirectory() as folder:
            return backtest(trial, Path(folder), nannyml)

    report(pd.concat([run(bookstore(seed)) for seed in range(seeds)], ignore_index=True))
    report(run(flights()))


if __name__ == "__main__":
    main()
