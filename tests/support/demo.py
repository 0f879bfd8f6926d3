"""The bookstore demo, as a newcomer runs it."""

import sys
from contextlib import contextmanager

from click.testing import CliRunner

from monitor.cli import main
from monitor.demo.folder import SOURCE_VARIABLE
from tests.support.processes import eventually, free_port, running
from tests.support.product import Daemon, Product


class Demo(Product):
    def __init__(self, folder):
        self.folder, self.config = folder, folder / "monitor.yaml"
        self.settings = {"listen": f"127.0.0.1:{free_port()}"}

    def once(self, *words, status=0):
        """`demo --no-serve`, in this process."""
        words = [*self._command(), "--no-serve", *words]
        env = {SOURCE_VARIABLE: None}  # the demo sets it, and the runner then puts it back
        result = CliRunner().invoke(main, words, env=env, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    @contextmanager
    def serving(self, *words, **options):
        log = self.folder.with_suffix(".log")
        command = [sys.executable, "-m", "monitor", *self._command(), *words]
        with running(command, log, **options) as process:
            daemon = Daemon(process, f"http://{self.settings['listen']}", log)
            eventually(lambda: process.poll() is not None or daemon.get("/healthz"), seconds=180)
            assert process.poll() is None, log.read_text()
            yield daemon

    def _command(self):
        return ["demo", "--folder", str(self.folder), "--listen", self.settings["listen"]]
