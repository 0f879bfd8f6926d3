"""The Dockerfile, built and run with buildah."""

import json
import os
import signal
import tomllib
from pathlib import Path

import pytest

from tests.deploy.buildah import BASE
from tests.deploy.chart import SMALLEST, Release, config
from tests.deploy.tools import DEPLOY, ROOT
from tests.support.processes import eventually, free_port, program, running
from tests.support.product import Daemon
from tests.support.tables import execute

pytestmark = pytest.mark.slow

IMAGE = "localhost/model-monitor"
ROWS = (
    "CREATE TABLE predictions AS SELECT 1 id, now() - interval '3d' asked_at, 2.5 predicted",
    "CREATE TABLE actuals AS SELECT 1 id, now() - interval '2h' arrived_at, 3.0 actual",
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


def pod_volumes(release, root, stored, port):
    """The chart's volumes as options for buildah, with the listener moved to loopback."""
    release.mount(root, stored)
    file = root / "etc/model-monitor/monitor.yaml"
    file.write_text(file.read_text().replace("0.0.0.0:10311", f"127.0.0.1:{port}"))
    for mount in release.container["volumeMounts"]:
        path, mode = mount["mountPath"], "ro" if mount.get("readOnly") else "rw"
        os.chown(f"{root}{path}", 10311, 10311)
        yield f"--volume={root}{path}:{path}:{mode}"


def daemon_under(pid):
    """buildah runs the command a few processes down."""
    if Path(f"/proc/{pid}/comm").read_text() == "model-monitor\n":
        return pid
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    [child] = [child for file in lists for child in file.read_text().split()]
    return daemon_under(int(child))


def test_the_chart_s_pod_computes_and_writes_only_to_its_volumes(
    buildah, container, image, postgresql_url, tmp_path
):
    execute(postgresql_url, *ROWS)
    release = Release(SMALLEST | config(interval="2s"))
    port, log = free_port(), tmp_path / "pod.log"
    volumes = list(pod_volumes(release, tmp_path, {"source-key": postgresql_url}, port))
    command = [program("buildah"), *buildah.options, "run", "--isolation=chroot", *volumes]
    command += [container, "--", *image["Entrypoint"], *release.container["args"]]
    with running(command, log) as process:
        daemon = Daemon(process, f"http://127.0.0.1:{port}", log)
        pooled = {"window": "1d", "subset": "all"}
        eventually(lambda: process.poll() or daemon.metrics().value("overall_mae", **pooled), 600)
        assert process.poll() is None, log.read_text()
        assert daemon.metrics().value("overall_mae", **pooled) == 0.5
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            daemon.get(release.container[probe]["httpGet"]["path"])
        check = [word.replace("10311", str(port)) for word in image["Healthcheck"]["Test"][1:]]
        buildah.run(container, *check)
        os.kill(daemon_under(process.pid), signal.SIGTERM)
        assert process.wait(60) == 0
    buildah.run(container, *check, succeeds=False)
    # buildah mounts the image's own VOLUME over the one that it is given.
    buildah.run(container, "test", "-s", "/var/lib/model-monitor/monitor.db")
    written = buildah.run(container, "sh", "-c", "find / -xdev -user 10311 2>/dev/null; true")
    assert all(Path(path).is_relative_to("/var/lib/model-monitor") for path in written.split())
