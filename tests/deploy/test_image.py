"""The Dockerfile, built with buildah and run as the chart's pod."""

import json
import tomllib
from pathlib import Path

import pytest

from tests.daemon.live_log import LiveLog
from tests.deploy.buildah import BASE
from tests.deploy.chart import SMALLEST, Release, config
from tests.deploy.pod import Pod
from tests.deploy.tools import DEPLOY, ROOT, documented, read_yaml
from tests.support.alertmanager import alertmanager_server, webhook_receiver
from tests.support.processes import eventually
from tests.support.prometheus import prometheus_server
from tests.support.tables import execute

pytestmark = pytest.mark.slow

IMAGE = "localhost/model-monitor"
DOCUMENTED_TABLES = (
    "CREATE TABLE predictions AS"
    " SELECT 1 order_id, now() - interval '3d' predicted_at, 2.5 predicted_days",
    "CREATE TABLE deliveries AS"
    " SELECT 1 order_id, now() - interval '2h' delivered_at, 3.0 delivery_days",
)


@pytest.fixture(scope="module")
def container(buildah):
    options = ["--isolation=chroot", "--pull-never", "--format=docker", f"--tag={IMAGE}"]
    options += [f"--build-arg=BASE={BASE}", "--build-arg=EXTRAS=mysql trino"]
    buildah("bud", *options, "--file", DEPLOY / "docker/Dockerfile", ROOT)
    return buildah.container(IMAGE)


@pytest.fixture(scope="module")
def image(buildah, container):
    return json.loads(buildah("inspect", "--type=image", IMAGE))["Docker"]["config"]


@pytest.fixture
def make_pod(buildah, container, image, tmp_path):
    files = Path(buildah("mount", container))
    return lambda values, stored: Pod(Release(values), image, files, tmp_path, stored)


def test_it_runs_as_the_chart_s_user(buildah, container):
    user = Release(SMALLEST).pod["spec"]["securityContext"]["runAsUser"]
    assert buildah.run(container, "id").startswith(f"uid={user}(model-monitor) gid={user}")


def test_it_holds_the_locked_versions_and_no_tools(buildah, container):
    script = "import importlib.metadata as m; [print(d.name, d.version) for d in m.distributions()]"
    listing = buildah.run(container, "python", "-c", script).lower().replace("_", "-")
    installed = {tuple(line.replace(".", "-").split()) for line in listing.splitlines()}
    packages = tomllib.loads((ROOT / "uv.lock").read_text())["package"]
    assert installed < {(p["name"], p["version"].replace(".", "-")) for p in packages}
    assert {"pymysql", "trino", "regression-monitor"} < dict(installed).keys()
    assert not {"pytest", "uv"} & dict(installed).keys()
    assert buildah.run(container, "ls", "/opt") == "model-monitor"


def test_everything_works_on_a_read_only_root(make_pod, image, postgresql_url):
    log = LiveLog(postgresql_url, orders=2000)
    values = SMALLEST | config(interval="2s", models={"m": log.model})
    pod = make_pod(values, {"source-key": postgresql_url})
    assert "Read-only file system" in pod.exec("touch", "/var/tmp/file", succeeds=False)
    log.training.to_csv(pod.folder / "tmp/training.csv", index=False)
    pod.exec("model-monitor", "baseline", "m", "--file", "/tmp/training.csv")
    port = pod.address.rpartition(":")[2]
    health_check = [word.replace("10311", port) for word in image["Healthcheck"]["Test"][1:]]
    with pod.running() as daemon:
        eventually(lambda: daemon.metrics().value("analysis_up") == 1, 300)
        mae = daemon.metrics().value("overall_mae", window="30d", subset="all")
        assert mae == pytest.approx(log.mae())
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            daemon.get(pod.release.container[probe]["httpGet"]["path"])
        pod.exec(*health_check)
        for words in (["check"], ["once"], ["flags", "m"], ["report", "m", "--out=/tmp/m.html"]):
            pod.exec("model-monitor", *words)
    assert daemon.process.returncode == 0
    pod.exec(*health_check, succeeds=False)
    assert (pod.folder / "var/lib/model-monitor/monitor.db").stat().st_size
    assert {json.loads(line)["level"] for line in daemon.log.read_text().splitlines()} == {"info"}


def documented_values():
    [install], [paging] = (documented("kubernetes.md", h, "yaml") for h in ("Install", "Get paged"))
    return read_yaml(install) | read_yaml(paging)


def example_routing(pager, tickets):
    routing = read_yaml(DEPLOY / "prometheus/alertmanager.yml")
    for receiver, webhook in zip(routing["receivers"], (pager, tickets), strict=True):
        receiver["webhook_configs"] = [{"url": webhook.url}]
    return routing


def test_the_documented_values_lead_to_a_page(make_pod, postgresql_url, tmp_path):
    execute(postgresql_url, *DOCUMENTED_TABLES)
    values = documented_values()
    values["config"]["interval"] = "2s"
    pod = make_pod(values, {"source": postgresql_url, "password": "of the page"})
    (tmp_path / "rules.yml").write_text(json.dumps(pod.release.one("PrometheusRule")["spec"]))
    with (
        webhook_receiver() as pager,
        webhook_receiver() as tickets,
        alertmanager_server(tmp_path, pager, **example_routing(pager, tickets)) as alertmanager,
        pod.running(),
        prometheus_server(
            tmp_path,
            [pod.address],
            rule_files=["rules.yml"],
            alerting={"alertmanagers": [{"static_configs": [{"targets": [alertmanager.address]}]}]},
        ) as prometheus,
    ):
        eventually(lambda: prometheus.query("model_monitor_overall_mae == 0.5"))
        execute(postgresql_url, "DROP TABLE deliveries")
        [page] = eventually(lambda: pager.alerts("firing", alertname="MonitorFailing"), 180)
    assert page["labels"]["model"] == "delivery_time"
    assert "deliveries" in page["annotations"]["summary"]
    assert not tickets.notifications
