"""A real Alertmanager that notifies a webhook within a second."""

import json
import threading
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.processes import eventually, free_port, program, running


@dataclass
class Webhook:
    url: str = ""
    notifications: list = field(default_factory=list)

    def alerts(self, status, **labels):
        """Each alert with this status and these labels, once for every notification it was in."""
        return [
            alert
            for notification in list(self.notifications)
            for alert in notification["alerts"]
            if alert["status"] == status and alert["labels"].items() >= labels.items()
        ]


@contextmanager
def webhook_receiver():
    webhook = Webhook()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            webhook.notifications.append(json.loads(body))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        webhook.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield webhook
        finally:
            server.shutdown()


@dataclass
class Alertmanager:
    address: str

    @property
    def url(self):
        return f"http://{self.address}"

    def api(self, path):
        with urllib.request.urlopen(f"{self.url}/api/v2/{path}", timeout=30) as response:
            return json.load(response)


@contextmanager
def alertmanager_server(folder, webhook, port=None, **configuration):
    """Each alert is a group of its own. The same `folder` and `port` again make a restart."""
    server, file = Alertmanager(f"127.0.0.1:{port or free_port()}"), folder / "alertmanager.yml"
    route = {"receiver": "hook", "group_by": ["..."], "group_wait": "0s", "group_interval": "1s"}
    receiver = {"name": "hook", "webhook_configs": [{"url": webhook.url, "send_resolved": True}]}
    file.write_text(json.dumps({"route": route, "receivers": [receiver]} | configuration))
    command = [
        program("prometheus-alertmanager"),
        f"--config.file={file}",
        f"--storage.path={folder / 'alertmanager'}",
        f"--web.listen-address={server.address}",
        "--cluster.listen-address=",
    ]
    with running(command, folder / "alertmanager.log"):
        eventually(lambda: server.api("status"))
        yield server
