"""What an install holds is not what the checkout holds: migrations and templates can be missed."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.processes import program

CHECKOUT = Path(__file__).parents[2]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel(folder):
    run(program("uv"), "build", "--wheel", "--out-dir", folder, cwd=CHECKOUT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """Of what is committed."""
    run(program("git"), "clone", "--quiet", CHECKOUT, folder / "clone", cwd=folder)
    return f"git+{(folder / 'clone').as_uri()}"


@pytest.mark.slow
@pytest.mark.parametrize("origin", [wheel, git_url])
def test_an_install_outside_the_checkout_runs_the_demo(origin, tmp_path):
    uv, programs = program("uv"), tmp_path / "venv" / "bin"
    run(uv, "venv", "--python", sys.executable, "venv", cwd=tmp_path)
    run(uv, "pip", "install", "--python", programs / "python", origin(tmp_path), cwd=tmp_path)
    output = run(programs / "model-monitor", "demo", "--no-serve", cwd=tmp_path)
    assert "The carrier Heron has slowed" in output
    assert (tmp_path / "bookstore-demo" / "monitor.yaml").is_file()
