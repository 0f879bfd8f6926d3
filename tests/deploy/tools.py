"""What the deployment tests share."""

import re
import subprocess
from pathlib import Path

from ruamel.yaml import YAML

from tests.support.processes import program

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def run(name, *words, succeeds=True, **options):
    """What the program prints: its results if it should succeed, and everything if not."""
    command = [program(name, "/usr/sbin"), *map(str, words)]
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert (result.returncode == 0) == succeeds, result.stdout + result.stderr
    return result.stdout if succeeds else result.stdout + result.stderr


def read_yaml(source):
    return YAML(typ="safe").load(source)


def documented(page, heading, language):
    """The code blocks under a heading of the manual, so that tests run what users are told to."""
    _, section = (ROOT / "docs" / page).read_text().split(f"\n## {heading}\n")
    section = section.partition("\n## ")[0]
    return re.findall(rf"^```{language}\n(.*?)^```", section, re.DOTALL | re.MULTILINE)
