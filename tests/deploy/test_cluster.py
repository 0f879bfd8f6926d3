"""The chart on a real API server. There is no kubelet, so no pod runs."""

import json
import os
import secrets
from contextlib import contextmanager

import pytest

from tests.deploy.chart import CHART, OBSERVED, REPLICATED, SMALLEST, helm
from tests.deploy.tools import run
from tests.support.processes import eventually, free_port, program, running

pytestmark = pytest.mark.slow


def kubectl(*words, **options):
    return run("kubectl", *words, **options)


@contextmanager
def etcd(folder):
    url, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    command = [program("etcd"), "--data-dir=etcd", f"--listen-peer-urls={peers}"]
    command += [f"--listen-client-urls={url}", f"--advertise-client-urls={url}"]
    with running(command, folder / "etcd.log", cwd=folder):
        yield url


def api_server(folder, storage, port, token):
    run("openssl", "genrsa", "-out", folder / "accounts.key", 2048)
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    options = f"""
        --etcd-servers={storage} --bind-address=127.0.0.1 --advertise-address=127.0.0.1
        --secure-port={port} --endpoint-reconciler-type=none --cert-dir=certs
        --token-auth-file=tokens.csv --authorization-mode=RBAC
        --service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key
        --service-account-issuer=https://127.0.0.1 --disable-admission-plugins=ServiceAccount
    """
    return running([program("kube-apiserver"), *options.split()], folder / "api.log", cwd=folder)


def write_kubeconfig(folder, port, token):
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "certs/apiserver.crt"}
    config = {
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").write_text(json.dumps(config))
    return folder / "kubeconfig"


def define_operator_kind(kind):
    """A stand-in for the Prometheus Operator's definition, which accepts any fields."""
    plural, group = f"{kind.lower()}s", "monitoring.coreos.com"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }
    kubectl("create", "-f", "-", input=json.dumps(definition))
    eventually(lambda: kubectl("get", plural, "-o", "json"))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, port, token = tmp_path_factory.mktemp("cluster"), free_port(), secrets.token_hex()
    with (
        pytest.MonkeyPatch.context() as patch,
        etcd(folder) as storage,
        api_server(folder, storage, port, token),
    ):
        # Helm's own variables would override the file, and could name somebody's real cluster.
        for name in [name for name in os.environ if name.startswith("HELM_")]:
            patch.delenv(name)
        patch.setenv("KUBECONFIG", str(write_kubeconfig(folder, port, token)))
        patch.setenv("KUBECACHEDIR", str(folder / "cache"))
        eventually(lambda: kubectl("get", "--raw", "/readyz"), seconds=600)
        define_operator_kind("ServiceMonitor")
        define_operator_kind("PrometheusRule")
        yield


@pytest.fixture
def namespace(cluster):
    """A new one, restricted, as the default of every command."""
    name = f"test-{secrets.token_hex(4)}"
    kubectl("create", "namespace", name)
    levels = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")]
    kubectl("label", "namespace", name, *levels)
    kubectl("config", "set-context", "--current", f"--namespace={name}")


def dry_run(manifest, **options):
    # A Deployment that breaks the level is only warned about.
    words = ["--dry-run=server", "--warnings-as-errors", "--validate=strict"]
    return kubectl("create", *words, "-f", "-", input=manifest, **options)


def kinds_installed():
    kinds = "deployment,service,configmap,pvc,pdb,servicemonitor,prometheusrule"
    found = kubectl("get", kinds, "-l", "app.kubernetes.io/instance=shop", "-o", "json")
    return {item["kind"] for item in json.loads(found)["items"]}


SCHEDULED = {
    "imagePullSecrets": [{"name": "registry"}],
    "serviceAccountName": "monitor",
    "priorityClassName": "important",
    "podLabels": {"team": "shop"},
    "podAnnotations": {"note": "text"},
    "nodeSelector": {"pool": "small"},
    "tolerations": [{"key": "spot", "operator": "Exists"}],
    "env": [{"name": "PGSSLROOTCERT", "value": "/ca/ca.crt"}],
    "extraVolumes": [{"name": "ca", "configMap": {"name": "ca"}}],
    "extraVolumeMounts": [{"name": "ca", "mountPath": "/ca"}],
}


@pytest.mark.parametrize("values", [SMALLEST, REPLICATED | OBSERVED | SCHEDULED])
def test_the_restricted_level_accepts_every_object(namespace, values):
    assert "deployment.apps/shop" in dry_run(helm("template", "shop", CHART, values=values))


def test_the_restricted_level_is_in_force(namespace):
    values = SMALLEST | {"podSecurityContext": {"runAsNonRoot": False}}
    refusal = dry_run(helm("template", "shop", CHART, values=values), succeeds=False)
    assert "would violate PodSecurity" in refusal


def test_install_upgrade_to_replicas_roll_back_uninstall_and_install_again(namespace):
    helm("install", "shop", CHART, values=SMALLEST)
    on_sqlite = {"Deployment", "Service", "ConfigMap", "PersistentVolumeClaim"}
    assert kinds_installed() == on_sqlite
    claim = kubectl("get", "pvc", "-o", "jsonpath={.items[0].metadata.uid}")

    helm("upgrade", "shop", CHART, values=REPLICATED | OBSERVED)
    added = {"PodDisruptionBudget", "ServiceMonitor", "PrometheusRule"}
    assert kinds_installed() == on_sqlite | added
    run("helm", "rollback", "shop")
    assert kinds_installed() == on_sqlite

    run("helm", "uninstall", "shop")
    assert kinds_installed() == {"PersistentVolumeClaim"}
    helm("install", "shop", CHART, values=SMALLEST)
    assert kubectl("get", "pvc", "-o", "jsonpath={.items[0].metadata.uid}") == claim
