"""The Helm chart, and values for it."""

import json

from ruamel.yaml import YAML

from tests.deploy.tools import DEPLOY, run
from tests.support.tables import MODEL

CHART = DEPLOY / "helm" / "model-monitor"


def secrets(*entries):
    return {entry: {"name": "passwords", "key": f"{entry}-key"} for entry in entries}


def config(**settings):
    return {"config": {"models": {"m": MODEL}} | settings}


SMALLEST = {"image": {"repository": "model-monitor"}, "secrets": secrets("source")} | config()
REPLICATED = SMALLEST | {"replicas": 2, "secrets": secrets("source", "state", "password")}
OBSERVED = {part: {"enabled": True} for part in ("serviceMonitor", "prometheusRule", "dashboards")}


def helm(*words, values, **options):
    return run("helm", *words, "--values", "-", input=json.dumps(values), **options)


class Release(list):
    """The objects that the chart renders."""

    def __init__(self, values, chart=CHART):
        text = helm("template", "shop", chart, values=values)
        super().__init__(filter(None, YAML(typ="safe").load_all(text)))

    def all(self, kind):
        return [item for item in self if item["kind"] == kind]

    def one(self, kind):
        [item] = self.all(kind)
        return item

    @property
    def pod(self):
        return self.one("Deployment")["spec"]["template"]

    @property
    def container(self):
        [container] = self.pod["spec"]["containers"]
        return container

    @property
    def files(self):
        return {key: text for item in self.all("ConfigMap") for key, text in item["data"].items()}

    def mount(self, root, stored):
        """Lays out the volumes under `root` as a kubelet would. `stored` holds Secrets' keys."""
        volumes = {volume["name"]: volume for volume in self.pod["spec"]["volumes"]}
        for mount in self.container["volumeMounts"]:
            folder, volume = root / mount["mountPath"].lstrip("/"), volumes[mount["name"]]
            folder.mkdir(parents=True, exist_ok=True)
            if "configMap" in volume:
                (folder / "monitor.yaml").write_text(self.files["monitor.yaml"])
            for source in volume.get("projected", {}).get("sources", []):
                for item in source["secret"]["items"]:
                    (folder / item["path"]).write_text(stored[item["key"]])
