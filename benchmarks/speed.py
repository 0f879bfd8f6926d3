"""Times the monitor beside its peers, in one run, and checks that their answers agree.

    uv run --group benchmark python -m benchmarks.speed [SCENARIO...]

It starts its own database servers, and prints Markdown tables.
"""

import json
import math
import statistics
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
import pandas as pd

from benchmarks.interfaces import measure, time_interfaces
from benchmarks.scenarios import SCENARIOS, Scenario
from tests.support.mysql import mariadb_server
from tests.support.postgresql import postgresql_server
from tests.support.product import Product
from tests.support.tables import execute
from tests.support.trino import trino_cluster

MINUTE = pd.Timedelta(minutes=1)
LATER_CYCLES = 3
WITH_INTERFACES = ("10k", "4M")
_SERVERS = {"postgresql": postgresql_server, "mariadb": mariadb_server, "trino": trino_cluster}


@contextmanager
def empty_database(kind: str, folder: Path) -> Iterator[str]:
    if kind == "sqlite":
        yield f"sqlite:///{folder}/log.db"
    else:
        with _SERVERS[kind]() as server:
            yield server.new_database()


class Race:
    def __init__(self, scenario: Scenario, product: Product, at: pd.Timestamp) -> None:
        self.scenario, self.product, self.at = scenario, product, at
        self.peak_mb = 0.0

    def cycle(self, *peers: str) -> list[float]:
        """A minute later: the monitor's seconds, then each peer's."""
        self.at += MINUTE
        run = measure(
            "monitor", "once", "--at", self.at, "--format", "json", "--config", self.product.config
        )
        [ours] = json.loads(run.output)
        self.peak_mb = max(self.peak_mb, run.peak_mb)
        return [ours["cycle_seconds"], *(self._peer(name, ours) for name in peers)]

    def _peer(self, name: str, ours: dict[str, Any]) -> float:
        settings = self.product.settings
        segments = ",".join(settings["models"]["m"]["segments"]["by"])
        words = name, settings["source"], self.at, segments, *self.scenario.joined_table
        theirs = json.loads(measure("benchmarks.peers", *words).output)
        assert_agreement(ours, theirs)
        return theirs["seconds"]


def assert_agreement(ours: dict[str, Any], theirs: dict[str, Any]) -> None:
    expected = {tuple(key): figures for key, figures in theirs["figures"]}
    for days, window in zip((1, 7, 30), ours["windows"], strict=True):
        for row in (*window["errors"], *window["segments"]):
            part = (row["segment"], row["value"]) if "segment" in row else ()
            if row["version"] or "range" in row["subset"] or "(other)" in part:
                continue
            for name, figure in zip(
                ("mae", "rmse", "r2", "bias"), expected[days, row["subset"], *part], strict=True
            ):
                found = row["figures"][name]
                assert found is None or math.isclose(found, figure, rel_tol=1e-6, abs_tol=1e-9), (
                    days,
                    row,
                    figure,
                )
    counts = [ours["flags"]["overdue"], ours["windows"][-1]["counts"][0]["out_of_range"]]
    assert counts == theirs["counts"], (counts, theirs["counts"])


def correct_an_old_row(scenario: Scenario, url: str) -> None:
    """Trino's memory connector cannot update, so there a late row is added."""
    number = scenario.orders // 2
    middle = f"SELECT id FROM predictions ORDER BY asked_at OFFSET {number} LIMIT 1"
    if scenario.database == "trino":
        execute(
            url,
            f"INSERT INTO actuals SELECT -id, arrived_at, actual FROM actuals WHERE id = {number}",
        )
        return
    if scenario.database != "postgresql":
        middle = str(number)
    execute(url, f"UPDATE predictions SET predicted = predicted + 1 WHERE id = ({middle})")


def race(name: str, seed: int) -> tuple[str, list[str]]:
    """A row of the table of cycles, and any of the table of interfaces."""
    scenario, end = SCENARIOS[name], pd.Timestamp.now("UTC").tz_localize(None).floor("s")
    with (
        tempfile.TemporaryDirectory() as folder,
        empty_database(scenario.database, Path(folder)) as url,
    ):
        model, training = scenario.prepare(url, end, seed)
        product = Product(Path(folder), url, model, query_timeout="10m")
        product.baseline(training)
        contest = Race(scenario, product, end - 10 * MINUTE)
        first, *others = contest.cycle(*scenario.peers[1:])
        later, sql = map(
            statistics.median,
            zip(*(contest.cycle("sql") for _ in range(LATER_CYCLES)), strict=True),
        )
        correct_an_old_row(scenario, url)
        corrected, _ = contest.cycle("sql")
        state_mb = (product.folder / "monitor.db").stat().st_size / 1e6
        interfaces = time_interfaces(name, product) if name in WITH_INTERFACES else []
    cells = [
        name,
        f"{sql:.2f}",
        " / ".join(f"{seconds:.2f}" for seconds in others) or "–",
        f"{first:.2f}" + (f" ({others[0] / first:.1f}×)" if others else ""),
        *(f"{seconds:.2f} ({sql / seconds:.1f}×)" for seconds in (later, corrected)),
        f"{contest.peak_mb:.0f}",
        f"{state_mb:.0f}",
    ]
    return f"| {' | '.join(cells)} |", interfaces


@click.command(help=__doc__)
@click.argument("scenarios", nargs=-1, type=click.Choice(list(SCENARIOS)))
@click.option("--seed", default=0)
def main(scenarios: tuple[str, ...], seed: int) -> None:
    print("| scenario | SQL | pandas / Polars | first | later | corrected | peak MB | state MB |")
    print("|---" * 8 + "|")
    interfaces = []
    for name in scenarios or SCENARIOS:
        row, timed = race(name, seed)
        print(row, flush=True)
        interfaces += timed
    print(
        "\n| scenario | interface | seconds | peak MB |\n|---|---|---|---|", *interfaces, sep="\n"
    )


if __name__ == "__main__":
    main()
