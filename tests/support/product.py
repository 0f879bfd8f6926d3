"""The monitor as a user drives it: a configuration file, the command line and the daemon."""

import json
import sys
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass

from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families

from monitor.cli import main
from tests.support.processes import eventually, free_port, running


class Metrics(dict):
    """Values by (name without the prefix, frozenset of labels)."""

    @classmethod
    def parse(cls, text):
        found = cls()
        for family in text_string_to_metric_families(text):
            for sample in family.samples:
                key = sample.name.removeprefix("model_monitor_"), frozenset(sample.labels.items())
                assert key not in found, f"{key} is exported twice"
                found[key] = sample.value
        return found

    def select(self, name, /, **labels):
        """The (labels, value) of each series that has at least these labels."""
        return [
            (dict(has), v) for (n, has), v in self.items() if n == name and has >= labels.items()
        ]

    def value(self, name, /, **labels):
        """Of the one series that has these labels, or None if there is none."""
        found = self.select(name, **labels)
        assert len(found) < 2, found
        return found[0][1] if found else None


@dataclass
class Daemon:
    process: object
    url: str
    log: object

    def get(self, path):
        with urllib.request.urlopen(self.url + path, timeout=30) as response:
            return response.read().decode()

    def metrics(self):
        return Metrics.parse(self.get("/metrics"))


class Product:
    """One model, called `m`, with its configuration and state in `folder`."""

    def __init__(self, folder, source, model, **settings):
        self.folder, self.config = folder, folder / "monitor.yaml"
        self.settings = {"source": source, "models": {"m": model}}
        self.configure(**{"listen": f"127.0.0.1:{free_port()}"} | settings)

    def configure(self, **settings):
        self.settings |= settings
        self.folder.mkdir(exist_ok=True)
        self.config.write_text(json.dumps(self.settings, indent=1))

    def run(self, *words, status=0, input=None):
        """In this process, which is quick. The result has `stdout` and `stderr`."""
        words = [*map(str, words), "--config", str(self.config)]
        result = CliRunner().invoke(main, words, input=input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def baseline(self, frame, *words):
        frame.to_csv(self.folder / "training.csv", index=False)
        return self.run("baseline", "m", "--file", self.folder / "training.csv", *words)

    def metrics(self, at=None):
        return Metrics.parse(self._once("prometheus", at))

    def snapshot(self, at=None):
        return json.loads(self._once("json", at))[0]

    def flags(self, kind):
        return json.loads(self.run("flags", "m", "--kind", kind, "--format", "json").stdout)

    @contextmanager
    def daemon(self, *words, **options):
        command = [sys.executable, "-m", "monitor", "run", "--config", self.config, *words]
        log = self.folder / "daemon.log"
        with running(command, log, **options) as process:
            daemon = Daemon(process, f"http://{self.settings['listen']}", log)
            eventually(lambda: process.poll() is not None or daemon.get("/healthz"))
            assert process.poll() is None, log.read_text()
            yield daemon

    def _once(self, form, at):
        return self.run("once", "--format", form, *(["--at", at.isoformat()] if at else [])).stdout
