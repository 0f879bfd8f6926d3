"""The CPU time and size of each page, over a state that a cycle has filled.

python -m benchmarks.pages CONFIG MODEL
"""

import statistics
import time
from pathlib import Path
from urllib.parse import quote

import click
from flask import Flask

from monitor.config.load import load_settings
from monitor.state.store import open_state
from monitor.web.pages import add_pages

RUNS = 9


@click.command()
@click.argument("config", type=click.Path(exists=True, path_type=Path))
@click.argument("model")
def main(config: Path, model: str) -> None:
    settings, app, name = load_settings(config), Flask(__name__), quote(model, safe="")
    paths = [f"/models/{name}?window={window}" for window in settings.model(model).windows]
    paths += [f"/flags/{name}", f"/flags/{name}?q=123", f"/api/models/{name}", "/"]
    login = ("", settings.password.get_secret_value()) if settings.password else None
    with open_state(settings.state) as state, state.cache(model).view() as stored:
        if not stored.status:
            raise click.ClickException("run `model-monitor once` first")
        add_pages(app, lambda: settings, {model: stored.status}, state)
        for path in paths:
            times = []
            for _ in range(RUNS):
                started = time.process_time()
                answer = app.test_client().get(path, auth=login, buffered=True)
                times.append(1000 * (time.process_time() - started))
                assert answer.status_code == 200, answer.text
            print(
                f"{path:40} median {statistics.median(times):4.0f} ms, first {times[0]:4.0f} ms,"
                f" {len(answer.data) / 1000:5.0f} kB"
            )


if __name__ == "__main__":
    main()
