"""Runs the daemon on many models under live writes and constant scraping, and tables its size.

    python -m benchmarks.soak --minutes 30

It starts a PostgreSQL server of its own, and fails if the daemon grows or its figures are wrong.
"""

import itertools
import tempfile
import time
from pathlib import Path

import click
import pandas as pd

from tests.daemon.live_log import LiveLog, repeatedly
from tests.daemon.watching import catches_up
from tests.support.postgresql import PostgreSQL, postgresql_server
from tests.support.product import Daemon, Product

STRETCHES = 6
ALLOWED_GROWTH = {"memory_mb": 1.05, "threads": 1.1, "files": 1.25, "connections": 1.25}
"""From the third stretch to the last; by then every model has been analysed."""


def measure(daemon: Daemon, server: PostgreSQL) -> dict[str, float]:
    process = Path(f"/proc/{daemon.process.pid}")
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    started = time.perf_counter()
    text = daemon.get("/metrics")
    seconds, lines = time.perf_counter() - started, text.splitlines()
    ours = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'model-monitor'"
    state = "SELECT pg_database_size('state')"
    return {
        "memory_mb": int(status["VmRSS"].split()[0]) / 1024,
        "threads": int(status["Threads"]),
        "files": len(list((process / "fd").iterdir())),
        "connections": server.execute(ours)[0][0],
        "state_mb": server.execute(state)[0][0] / 2**20,
        "series": sum(not line.startswith("#") for line in lines),
        "models_up": sum(n.startswith("model_monitor_up{") and n.endswith("1.0") for n in lines),
        "scrape_ms": seconds * 1000,
    }


def watch(daemon: Daemon, server: PostgreSQL, minutes: float) -> pd.DataFrame:
    """The medians of each stretch of the run."""
    started, samples = time.monotonic(), []
    while (share := (time.monotonic() - started) / (minutes * 60)) < 1:
        until = (int(share * STRETCHES) + 1) * minutes / STRETCHES
        samples.append({"until_minute": until} | measure(daemon, server))
        time.sleep(1)
    table = pd.DataFrame(samples)
    print("Greatest:", table.max().round().to_dict())
    return table.groupby("until_minute").median()


def report(daemon: Daemon, table: pd.DataFrame) -> None:
    metrics = daemon.metrics()
    print(table.round(1).to_string())
    for name in ("cycles_total", "errors_total", "process_cpu_seconds_total"):
        print(f"{name}: {sum(value for _, value in metrics.select(name)):.0f}")
    growth = table.iloc[-1] / table.iloc[2]
    if grown := [name for name, limit in ALLOWED_GROWTH.items() if growth[name] > limit]:
        raise click.ClickException(f"these grew: {', '.join(grown)}")


@click.command(help=__doc__)
@click.option("--minutes", default=30.0)
@click.option("--models", default=50)
@click.option("--interval", default="20s")
def main(minutes: float, models: int, interval: str) -> None:
    with postgresql_server() as server, tempfile.TemporaryDirectory() as folder:
        source = server.new_database()
        server.execute("CREATE DATABASE state")
        logs = {f"m{n}": LiveLog(source, 2000, f"m{n}_", seed=n) for n in range(models)}
        product = Product(Path(folder), source, {}, state=server.url("state"), interval=interval)
        product.configure(models={name: log.model for name, log in logs.items()})
        logs["m0"].training.to_csv(training := Path(folder) / "training.csv", index=False)
        for name in logs:
            product.run("baseline", name, "--file", training)
        turns = itertools.cycle(logs.values())
        with product.daemon() as daemon:
            with repeatedly(lambda: next(turns).change(), 0.25):
                table = watch(daemon, server, minutes)
            print(*(n for n in daemon.log.read_text().splitlines() if " INFO " not in n), sep="\n")
            report(daemon, table)
            for name, log in logs.items():
                catches_up(daemon, log, name)
            print("Every model's MAE equals the database's.")


if __name__ == "__main__":
    main()
