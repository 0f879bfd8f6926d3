"""Reads the committed dashboards, and sends their queries as Grafana would."""

import json
import re
import time
from collections import defaultdict
from pathlib import Path

FOLDER = Path(__file__).parents[2] / "deploy" / "grafana"
_REFERENCE = re.compile(r"\$\{(\w+):raw\}|\$(__\w+)")
_BUILT_IN = {"__range": "1h", "__rate_interval": "1m"}


class Dashboard:
    def __init__(self, name, prometheus=None):
        self.json = json.loads((FOLDER / "dashboards" / f"{name}.json").read_text())
        self.panels = [panel for panel in self.json["panels"] if panel["type"] != "row"]
        self.variables = {
            v["name"]: v for v in self.json["templating"]["list"] if v["type"] == "query"
        }
        self.prometheus, self.chosen = prometheus, {}

    def choose(self, **values):
        """The variables that are not given take their default, or else their first option."""
        for name, variable in self.variables.items():
            options = self.options(name)
            assert options, f"${name} has no options"
            default = variable.get("current", {}).get("value")
            self.chosen[name] = values.get(name, default if default in options else options[0])
            assert self.chosen[name] in options
        return self

    def options(self, name):
        variable = self.variables[name]
        query = self._interpolate(variable["query"])
        if found := re.fullmatch(r"label_values\((.+), (\w+)\)", query):
            texts = self.prometheus.api(f"label/{found[2]}/values", **{"match[]": found[1]})
        else:
            result = self.prometheus.query(re.fullmatch(r"query_result\((.+)\)", query)[1])
            texts = [", ".join(f'{k}="{v}"' for k, v in row["metric"].items()) for row in result]
        matches = (re.search(variable["regex"].strip("/"), text) for text in texts)
        return [match[1] for match in matches if match]

    def ask(self, target):
        query = self._interpolate(target["expr"])
        if target.get("instant"):
            return self.prometheus.query(query)
        now = time.time()
        return self.prometheus.api("query_range", query=query, start=now - 5, end=now, step=1)[
            "result"
        ]

    def panel(self, title):
        return next(panel for panel in self.panels if panel["title"] == title)

    def shown(self, title):
        """A single number as it is shown: its words, its value, or None."""
        panel = self.panel(title)
        values = [
            _shown(row, panel["fieldConfig"]["defaults"]) for row in self.ask(*panel["targets"])
        ]
        assert len(values) < 2
        return values[0] if values else None

    def rows(self, title):
        """A table's cells by heading, under each row's labels."""
        panel, rows = self.panel(title), {}
        layout = panel["transformations"][-1]["options"]
        order = sorted(layout["indexByName"], key=layout["indexByName"].get)
        labels = [name for name in order if name not in layout["renameByName"]]
        looks = defaultdict(dict)
        for override in panel["fieldConfig"]["overrides"]:
            properties = {p["id"]: p["value"] for p in override["properties"]}
            looks[override["matcher"]["options"]] |= properties
        for target, column in zip(panel["targets"], order[len(labels) :], strict=True):
            heading = layout["renameByName"][column]
            for row in self.ask(target):
                assert set(row["metric"]) <= set(labels), f"{title}: {heading} adds a column"
                cells = rows.setdefault(tuple(map(row["metric"].get, labels)), {})
                cells[heading] = _shown(row, looks[heading])
        return rows

    def _interpolate(self, query):
        return _REFERENCE.sub(lambda m: (self.chosen | _BUILT_IN)[m[1] or m[2]], query)


def _shown(row, look):
    value = float(row["value"][1])
    mappings = look.get("mappings") or []
    words = {float(k): v["text"] for mapping in mappings for k, v in mapping["options"].items()}
    return words.get(value, value)
