"""A real Prometheus that scrapes every second."""

import json
import urllib.parse
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass

from tests.support.processes import eventually, free_port, program, running


@dataclass
class Prometheus:
    url: str

    def api(self, path, **parameters):
        query = urllib.parse.urlencode(parameters)
        with urllib.request.urlopen(f"{self.url}/api/v1/{path}?{query}", timeout=30) as response:
            return json.load(response)["data"]

    def query(self, expression):
        return self.api("query", query=expression)["result"]


@contextmanager
def prometheus_server(folder, targets, **configuration):
    """`targets` are host:port, scraped as the job model-monitor."""
    address, file = f"127.0.0.1:{free_port()}", folder / "prometheus.yml"
    job = {"job_name": "model-monitor", "static_configs": [{"targets": targets}]}
    intervals = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    file.write_text(json.dumps({"global": intervals, "scrape_configs": [job]} | configuration))
    command = [program("prometheus"), f"--config.file={file}", f"--web.listen-address={address}"]
    with running([*command, f"--storage.tsdb.path={folder / 'tsdb'}"], folder / "prometheus.log"):
        server = Prometheus(f"http://{address}")
        eventually(lambda: server.query("vector(1)"))
        yield server
