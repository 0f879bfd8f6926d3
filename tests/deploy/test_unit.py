"""The systemd unit, without booting it."""

import sys
from pathlib import Path

from monitor.config.load import load_settings
from tests.deploy.tools import DEPLOY, documented, run

UNIT = DEPLOY / "systemd" / "model-monitor.service"


def test_systemd_knows_every_setting(tmp_path):
    installed = UNIT.read_text().replace("/opt/model-monitor/bin", str(Path(sys.executable).parent))
    (tmp_path / UNIT.name).write_text(installed)
    run("systemd-analyze", "verify", "--recursive-errors=no", tmp_path / UNIT.name)


def test_exposure_is_at_most_2():
    run("systemd-analyze", "security", "--offline=true", "--threshold=20", UNIT)


def test_the_documented_configuration_loads(tmp_path, monkeypatch):
    [text] = documented("systemd.md", "Configure", "yaml")
    (tmp_path / "monitor.yaml").write_text(text)
    (tmp_path / "secret_source").write_text("postgresql://reader:first-secret@db/shop\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    settings = load_settings(tmp_path / "monitor.yaml")
    assert settings.source.password == "first-secret"
    assert settings.state.database == "/var/lib/model-monitor/monitor.db"
