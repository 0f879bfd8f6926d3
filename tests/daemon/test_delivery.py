"""An alert is delivered at least once."""

import pytest

from tests.daemon.watching import catches_up, firing
from tests.support.alertmanager import alertmanager_server, webhook_receiver
from tests.support.processes import eventually, free_port


@pytest.mark.slow
def test_an_alert_outlasts_an_outage_of_alertmanager_and_a_kill(monitor, log, tmp_path):
    port = free_port()
    product = monitor(log, alertmanager=[f"http://127.0.0.1:{port}"])
    with product.daemon() as daemon:
        catches_up(daemon, log)
        alerts = eventually(lambda: firing(daemon.metrics()))
        eventually(lambda: daemon.metrics().value("alertmanager_up") == 0)
        daemon.process.kill()
    with product.daemon() as daemon, webhook_receiver() as hook:
        assert firing(daemon.metrics()) >= alerts
        with alertmanager_server(tmp_path, hook, port):
            for name in alerts:
                eventually(lambda name=name: hook.alerts("firing", alertname=name, model="m"))
            eventually(lambda: daemon.metrics().value("alertmanager_up") == 1)
