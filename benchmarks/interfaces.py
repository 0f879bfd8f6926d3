"""Times each command and endpoint as a user calls it, start-up included."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass

from tests.support.processes import eventually, program
from tests.support.product import Daemon, Product

_COMMANDS = [
    "--help",
    "once",
    "flags m",
    "flags m --format csv",
    "check",
    "alerts",
    "drift m",
    "explain m",
    "estimate m",
    "report m --out {folder}/report.html",
    "baseline m --version timed --table predictions",  # last, as the next cycle starts over
]
_ENDPOINTS = [
    "/metrics",
    "/healthz",
    "/",
    "/models/m",
    "/flags/m",
    "/flags/m?q=123",
    "/api/models/m",
]
_REQUESTS = 30
_MANY_MODELS = 50


@dataclass
class Run:
    output: str
    seconds: float
    peak_mb: float


def measure(module: str, *words: object) -> Run:
    """Through GNU time, since a child of this process would start with its peak memory."""
    with tempfile.NamedTemporaryFile("r") as usage:
        timer = [program("time"), "--format", "%e %M", "--output", usage.name]
        done = subprocess.run(
            [*timer, sys.executable, "-m", module, *map(str, words)], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        seconds, kilobytes = map(float, usage.read().split())
    return Run(done.stdout, seconds, kilobytes / 1024)


def time_interfaces(scenario: str, product: Product) -> list[str]:
    timings = [*_commands(product, _COMMANDS), *_endpoints(product, _ENDPOINTS)]
    if scenario == "10k":
        model = product.settings["models"]["m"]
        product.configure(models={"m": model} | {f"m{n}": model for n in range(1, _MANY_MODELS)})
        many = [*_commands(product, ["once", "once"]), *_endpoints(product, ["/metrics", "/"])]
        timings += [(f"{what}, {_MANY_MODELS} models", *figures) for what, *figures in many]
    return [
        f"| {scenario} | {what} | {seconds:.3f} | {memory} |" for what, seconds, memory in timings
    ]


def _commands(product: Product, commands: list[str]) -> Iterator[tuple[str, float, str]]:
    for command in commands:
        words = command.format(folder=product.folder).split()
        run = (
            measure("monitor", *words, "--config", product.config)
            if words[0] != "--help"
            else measure("monitor", *words)
        )
        yield f"`{command.partition(' --out')[0]}`", run.seconds, f"{run.peak_mb:.0f}"


def _endpoints(product: Product, paths: list[str]) -> Iterator[tuple[str, float, str]]:
    """The slowest of several requests, while cycles run back to back."""
    product.configure(interval="1s")
    started = time.time()
    with product.daemon() as daemon:
        eventually(
            lambda: (
                min(t for _, t in daemon.metrics().select("last_success_timestamp_seconds"))
                > started
            ),
            600,
        )
        series = len(daemon.metrics())
        for path in paths:
            daemon.get(path)
            slowest = max(_request_seconds(daemon, path) for _ in range(_REQUESTS))
            yield f"`{path}`" + f" ({series:,} series)" * (path == "/metrics"), slowest, ""


def _request_seconds(daemon: Daemon, path: str) -> float:
    time.sleep(0.05)
    started = time.perf_counter()
    daemon.get(path)
    return time.perf_counter() - started
