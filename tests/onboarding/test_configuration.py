"""Mistakes in the configuration file, and its JSON Schema."""

import json
from pathlib import Path

import jsonschema
import pytest
from click.testing import CliRunner
from ruamel.yaml import YAML

from monitor.cli import main
from monitor.config.load import load_settings

SCHEMA = Path(__file__).parents[2] / "docs" / "monitor.schema.json"
GOOD = """\
source: postgresql://me:hunter22@127.0.0.1/log
max_connections: ${CONNECTIONS:-3}
models:
  m:
    unit: days
    predictions: {table: p, id: [shop, id], time: asked_at, value: predicted}
    actuals: {table: a, time: arrived_at, value: actual}
    windows: [1d, 7d]
    tolerance: 1.5
    segments:
      by: [carrier, [carrier, {column: km, bins: [10, 100]}]]
    alerts: {OutlierFound: false, ModelBiased: {size: 0.4}}
"""
ALIASES = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))

MISTAKES = {
    "models.m.tolerence: unknown key; did you mean tolerance?": ("tolerance", "tolerence"),
    "models.m.actuals.value: missing; add it": (", value: actual", ""),
    "models.m.windows[1]: '7 days' does not work; write a number and a unit": ("7d", "7 days"),
    "models.m.tolerance: '1,5' does not work; it should be a valid number": ("1.5", "1,5"),
    "700d is longer than history (90d); raise history": ("7d", "700d"),
    "max_connections: set the environment variable CONNECTIONS": (":-3", ""),
    "max_connections: '${SECRET}' does not work": ("CONNECTIONS:-3", "SECRET"),
    "max_connections: cannot read": ("CONNECTIONS:-3", "file:absent"),
    "source: start the URL with postgresql": ("postgresql:", "oracle:"),
    "source: write a URL such as": ("postgresql://", ""),
    "password: ": ("models:", "password: hunter2\nmodels:"),
    "line 3: found undefined alias": ("models:", "password: *hunter22\nmodels:"),
    "line 3: could not determine": ("models:", "password: !hunter22 x\nmodels:"),
    'line 3: found duplicate key "source"': ("models:", "source: hunter22\nmodels:"),
    "line 4: a tab is not allowed here; indent with spaces": ("  m:", "\tm:"),
    "replace the no-break space on line 1": ("source: ", "source:\xa0"),
    "aliases expand to over": ("models:", ALIASES + "models:"),
    "larger than the limit of 1 MB": ("models:", "#" * 1_000_000 + "\nmodels:"),
    "must hold keys such as source and models": (GOOD, ""),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_explained_and_no_secret_shown(tmp_path, message):
    (config := tmp_path / "monitor.yaml").write_text(GOOD.replace(*MISTAKES[message]), "utf-8")
    words, secret = ["check", "--offline", "--config", config], {"SECRET": "hunter33"}
    result = CliRunner().invoke(main, words, env=secret, catch_exceptions=False)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert "hunter" not in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(tmp_path, encoding):
    (clean := tmp_path / "clean.yaml").write_text(GOOD)
    (saved := tmp_path / "saved.yaml").write_text(GOOD, encoding, newline="\r\n")
    assert load_settings(saved) == load_settings(clean)


def test_the_published_schema_is_current():
    stale = "run `model-monitor schema > docs/monitor.schema.json`"
    assert json.loads(CliRunner().invoke(main, ["schema"]).stdout) == json.loads(
        SCHEMA.read_text()
    ), stale


def test_the_schema_takes_the_short_forms_and_refuses_a_typo():
    schema, yaml = json.loads(SCHEMA.read_text()), YAML(typ="safe")
    jsonschema.validate(yaml.load(GOOD), schema)
    for mistake in (("tolerance", "tolerence"), ("1.5", "wide"), ("size", "sise")):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(yaml.load(GOOD.replace(*mistake)), schema)
