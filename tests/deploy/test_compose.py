"""The Compose file, without a Docker engine."""

import json
import os
import re
import shutil
import sys
import tomllib
from pathlib import Path

import pytest

from tests.deploy.tools import DEPLOY, ROOT, documented, read_yaml, run
from tests.support.processes import eventually, free_port, program, running
from tests.support.prometheus import Prometheus

PASSWORDS = ("POSTGRES_PASSWORD", "MODEL_MONITOR_PASSWORD", "GRAFANA_PASSWORD")


def compose_config(folder, **options):
    environment = {name: value for name, value in os.environ.items() if name not in PASSWORDS}
    words = ["--file", folder / "compose.yaml", "config", "--format", "json"]
    return run("docker-compose", *words, env=environment, **options)


@pytest.fixture
def folder(tmp_path):
    """deploy/docker in a fresh clone."""
    shutil.copytree(DEPLOY, tmp_path / "deploy", ignore=shutil.ignore_patterns(".env", "helm"))
    return tmp_path / "deploy/docker"


@pytest.fixture
def services(folder, tmp_path):
    make_passwords, *_ = documented("docker.md", "The demo stack", "sh")
    run("sh", "-ec", make_passwords, cwd=tmp_path)
    return json.loads(compose_config(folder))["services"]


def mounts(service):
    """The host's paths, by their place in the container."""
    return {v["target"]: Path(v["source"]) for v in service["volumes"] if v["type"] == "bind"}


def test_there_are_no_default_passwords(folder):
    for missing in PASSWORDS:
        (folder / ".env").write_text("".join(f"{n}=x\n" for n in PASSWORDS if n != missing))
        assert missing in compose_config(folder, succeeds=False)


def test_ports_are_published_on_loopback_only(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * 4


def test_everything_that_is_mounted_or_built_exists(services):
    build = services["monitor"]["build"]
    paths = [path for service in services.values() for path in mounts(service).values()]
    paths.append(Path(build["context"], build["dockerfile"]))
    assert [path for path in paths if not path.exists()] == []


def test_grafana_finds_its_dashboards_and_prometheus(services):
    mounted, environment = mounts(services["grafana"]), services["grafana"]["environment"]
    [providers] = mounted["/etc/grafana/provisioning"].glob("dashboards/*.yaml")
    assert any(mounted[read_yaml(providers)["providers"][0]["options"]["path"]].glob("*.json"))
    [sources] = mounted["/etc/grafana/provisioning"].glob("datasources/*.yaml")
    variable = read_yaml(sources)["datasources"][0]["url"].strip("${}")
    assert environment[variable] == "http://prometheus:9090"
    assert environment["GF_ANALYTICS_REPORTING_ENABLED"] == "false"


def test_the_build_context_has_every_file_of_the_package():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    admitted = re.findall("^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert {*wheel["packages"], *wheel["force-include"]} <= set(admitted)


class Native:
    """Runs services as plain processes, with their addresses and paths moved to this host."""

    def __init__(self, services, root, database):
        self.services, self.root = services, root
        ports = {"monitor": 10311, "prometheus": 9090, "alertmanager": 9093}
        self.addresses = {name: f"127.0.0.1:{free_port()}" for name in ports}
        self._moves = {f"{name}:{port}": self.addresses[name] for name, port in ports.items()}
        self._moves["0.0.0.0:10311"] = self.addresses["monitor"]
        self._moves["postgresql://shop@postgres:5432/shop"] = database

    def moved(self, text):
        for old, new in self._moves.items():
            text = text.replace(old, new)
        return text.replace("=/", f"={self.root}/")

    def start(self, name, *entry_point):
        service = self.services[name]
        for target, source in mounts(service).items():
            file = self.root / target.lstrip("/")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(self.moved(source.read_text()))
        command = [*entry_point, *map(self.moved, service["command"])]
        environment = os.environ | service.get("environment", {})
        return running(command, self.root / f"{name}.log", env=environment)

    def start_server(self, name, executable):
        return self.start(name, program(executable), f"--web.listen-address={self.addresses[name]}")


@pytest.mark.slow
def test_the_services_carry_the_demo_s_alerts_to_alertmanager(services, postgresql_url, tmp_path):
    stack = Native(services, tmp_path, postgresql_url)
    query = ["alert", "query", f"--alertmanager.url=http://{stack.addresses['alertmanager']}"]
    with (
        stack.start("monitor", sys.executable, "-m", "monitor"),
        stack.start_server("alertmanager", "prometheus-alertmanager"),
        stack.start_server("prometheus", "prometheus"),
    ):
        prometheus = Prometheus(f"http://{stack.addresses['prometheus']}")
        eventually(lambda: prometheus.query('model_monitor_overall_mae{job="model-monitor"}'), 600)
        eventually(lambda: "SegmentBiased" in run("amtool", *query, "model=delivery_time"), 600)
