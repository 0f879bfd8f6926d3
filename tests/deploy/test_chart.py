"""The chart, without a cluster."""

import json
import tomllib

import pytest

from monitor.config.load import load_settings
from tests.deploy.chart import (
    CHART,
    OBSERVED,
    REPLICATED,
    SMALLEST,
    Release,
    config,
    helm,
    secrets,
)
from tests.deploy.tools import DEPLOY, ROOT, documented, read_yaml, run
from tests.support.tables import MODEL, model

STORED = {
    "source-key": "postgresql://reader:first-secret@db/shop",
    "state-key": "postgresql://writer:second-secret@db/monitor\n",
    "password-key": "third-secret",
    "other-key": "fourth-secret",
}


def settings_in_pod(values, root):
    Release(values).mount(root, STORED)
    file = root / "etc/model-monitor/monitor.yaml"
    file.write_text(file.read_text().replace("${file:/", f"${{file:{root}/"))
    return load_settings(file)


@pytest.mark.parametrize("values", [SMALLEST, REPLICATED | OBSERVED])
def test_lint_passes(values):
    helm("lint", "--strict", CHART, values=values)


def test_the_default_tag_is_the_program_s_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert Release(SMALLEST).container["image"] == f"model-monitor:{version}"


def test_sqlite_state_is_on_a_volume_that_outlives_the_release(tmp_path):
    release, settings = Release(SMALLEST), settings_in_pod(SMALLEST, tmp_path)
    mounts = {mount["name"]: mount["mountPath"] for mount in release.container["volumeMounts"]}
    assert settings.state.database == mounts["state"] + "/monitor.db"
    assert settings.listen == ("0.0.0.0", release.container["ports"][0]["containerPort"])
    claim = release.one("PersistentVolumeClaim")
    assert claim["metadata"]["annotations"] == {"helm.sh/resource-policy": "keep"}
    assert release.one("Deployment")["spec"]["strategy"] == {"type": "Recreate"}
    assert not release.all("PodDisruptionBudget")


def test_an_existing_claim_is_used():
    release = Release(SMALLEST | {"persistence": {"existingClaim": "mine"}})
    volume = {"name": "state", "persistentVolumeClaim": {"claimName": "mine"}}
    assert volume in release.pod["spec"]["volumes"]
    assert not release.all("PersistentVolumeClaim")


def test_replicas_have_a_budget_and_no_volume():
    release = Release(REPLICATED)
    budget = release.one("PodDisruptionBudget")["spec"]
    assert budget["selector"]["matchLabels"].items() <= release.pod["metadata"]["labels"].items()
    assert not release.all("PersistentVolumeClaim")


def test_secrets_reach_the_monitor_as_files_that_can_change(tmp_path):
    own = "postgresql://reader:${file:/run/secrets/model-monitor/other}@elsewhere/shop"
    values = REPLICATED | config(models={"m": MODEL, "n": model(source=own)})
    values["secrets"] = secrets("source", "state", "password", "other")
    settings = settings_in_pod(values, tmp_path)
    assert settings.source_of("m").password == "first-secret"
    assert settings.state.password == "second-secret"
    assert settings.password.get_secret_value() == "third-secret"
    assert settings.source_of("n").password == "fourth-secret"
    assert not any("subPath" in mount for mount in Release(values).container["volumeMounts"])


def test_sql_and_numbers_pass_through_unchanged(tmp_path):
    conditions = {"odd": "note = '{{ .Release.Name }}: #1 <é> \\'\n  AND size > 3", "plain": "on"}
    given = model(segments={"where": conditions}, max_flags=1_000_000, tolerance=1e-7)
    loaded = settings_in_pod(SMALLEST | config(models={"m": given}), tmp_path).model("m")
    assert (loaded.segments.where, loaded.max_flags) == (conditions, 1_000_000)
    assert loaded.tolerance == 1e-7


def test_null_is_not_taken_for_the_default(tmp_path):
    given = model(alerts={"ModelErrorHigh": {"rise": None, "mae_above": 1}})
    loaded = settings_in_pod(SMALLEST | config(models={"m": given}), tmp_path).model("m")
    assert loaded.alerts.ModelErrorHigh.rise is None


def test_a_changed_configuration_replaces_the_pods():
    assert Release(SMALLEST).pod != Release(SMALLEST | config(interval="5m")).pod


def test_the_documented_values_load(tmp_path):
    [text] = documented("kubernetes.md", "Install", "yaml")
    values = read_yaml(text)
    values["secrets"] = secrets(*values["secrets"])
    assert list(settings_in_pod(values, tmp_path).models) == ["delivery_time"]


def test_the_service_monitor_gives_the_job_that_the_rules_expect():
    labels = {"release": "prometheus"}
    release = Release(SMALLEST | {"serviceMonitor": {"enabled": True, "labels": labels}})
    monitor, service = release.one("ServiceMonitor"), release.one("Service")
    spec, service_labels = monitor["spec"], service["metadata"]["labels"]
    assert monitor["metadata"]["labels"].items() >= labels.items()
    assert spec["selector"]["matchLabels"].items() <= service_labels.items()
    assert service_labels[spec["jobLabel"]] == "model-monitor"
    assert spec["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]
    assert spec["endpoints"][0]["honorLabels"]


@pytest.mark.parametrize("packaged", [False, True])
def test_rules_and_dashboards_are_those_in_the_repository(packaged, tmp_path):
    run("helm", "package", CHART, "--destination", tmp_path)
    release = Release(SMALLEST | OBSERVED, next(tmp_path.glob("*.tgz")) if packaged else CHART)
    assert release.one("PrometheusRule")["spec"] == read_yaml(DEPLOY / "prometheus/rules.yml")
    rendered = [json.loads(text) for key, text in release.files.items() if key.endswith(".json")]
    files = sorted((DEPLOY / "grafana/dashboards").glob("*.json"))
    assert rendered == [json.loads(file.read_text()) for file in files] != []


def without_secrets(**settings):
    return {"secrets": {}} | config(**settings)


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"replicas": 2}, "replicas cannot share a SQLite state"),
        ({"replicas": 2} | config(state="sqlite:///x.db"), "must be a PostgreSQL URL"),
        ({"image": {}}, "set image.repository"),
        ({"config": {}}, "set config.models"),
        ({"secrets": {}}, "the model m has no database"),
        (config(listen="127.0.0.1:1"), "remove config.listen"),
        (config(source="postgresql://db/shop"), "both config.source and secrets.source"),
        (config(password="hunter22"), "use secrets.password"),
        (config(password="${PASSWORD:-hunter22}"), "use secrets.password"),
        (config(state="postgresql://u:hunter22@db/x"), "config.state holds a password"),
        (config(alertmanager=["http://u:hunter22@am"]), "config.alertmanager holds a password"),
        (without_secrets(source="postgresql://db/x?password=hunter22"), "holds a password"),
        (config(models={"m": model(source="mysql://u:hunter22@db/x")}), "models.m.source holds"),
        (without_secrets(source="${file:/run/secrets/model-monitor/db}"), "reads the secret db"),
        ({"secrets": {"source": {"name": "passwords"}}}, "key"),
        ({"replicaCount": 2}, "replicaCount"),
    ],
)
def test_values_that_cannot_work_are_refused(change, advice):
    message = helm("template", "shop", CHART, values=SMALLEST | change, succeeds=False)
    assert advice in message
    assert "hunter22" not in message
