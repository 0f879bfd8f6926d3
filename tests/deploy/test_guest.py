"""The manual's steps for systemd, followed in an emulated Debian host."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.deploy.buildah import BASE
from tests.deploy.tools import DEPLOY, ROOT, documented, read_yaml, run
from tests.support.processes import program, running

pytestmark = pytest.mark.slow

PREPARE = """
apt-get update
DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends systemd-sysv udev dbus \
    linux-image-cloud-amd64 procps curl postgresql prometheus prometheus-alertmanager
python3 -m venv /opt/uv
/opt/uv/bin/pip install uv
PATH=$PATH:/opt/uv/bin
cd /clone
"""
KERNEL_OPTIONS = (
    "root=/dev/vda rw console=ttyS0 quiet panic=-1 systemd.hostname=localhost"
    # NumPy's argsort crashes on the AVX2 that QEMU 7.2 emulates, in the sandbox or out of it.
    " systemd.setenv=NPY_DISABLE_CPU_FEATURES=X86_V3"
    ' systemd.run="/bin/bash /steps/guest.sh"'
    " systemd.run_success_action=poweroff systemd.run_failure_action=poweroff"
)


def install(buildah):
    """The steps that need the network, which the guest lacks."""
    container = buildah.container(BASE)
    buildah("copy", "--contextdir", ROOT, container, ROOT, "/clone")
    buildah("copy", container, DEPLOY, "/clone/deploy")
    [steps] = documented("systemd.md", "Install", "sh")
    buildah.run(container, "bash", "-ec", PREPARE + steps)
    return Path(buildah("mount", container))


def write_steps(folder):
    folder.mkdir(exist_ok=True)
    install_rules, prove = documented("systemd.md", "Get paged", "sh")
    prometheus, receivers = documented("systemd.md", "Get paged", "yaml")
    receivers = receivers.replace("https://oncall.example.com", "http://127.0.0.1:8000")
    example = read_yaml(DEPLOY / "prometheus/alertmanager.yml")
    files = {
        "guest.sh": (Path(__file__).parent / "guest.sh").read_text(),
        "monitor.yaml": documented("systemd.md", "Configure", "yaml")[0],
        "start.sh": documented("systemd.md", "Start", "sh")[0],
        "install-rules.sh": install_rules,
        "prometheus.yml": prometheus,
        "alertmanager.yml": json.dumps(example | read_yaml(receivers)),
        "prove.sh": prove,
    }
    for name, text in files.items():
        (folder / name).write_text(text)


def boot(root, folder):
    disk, console = folder / "disk.img", folder / "console.log"
    run("mke2fs", "-qF", "-t", "ext4", "-d", root, disk, "4G")
    command = [program("qemu-system-x86_64"), "-m", "2G", "-cpu", "max", "-nic", "none"]
    # The guest's clock follows its instructions, so that a busy host cannot trip the watchdog.
    command += ["-icount", "shift=0", "-nographic", "-no-reboot", "-append", KERNEL_OPTIONS]
    command += ["-kernel", root / "vmlinuz", "-initrd", root / "initrd.img"]
    command += ["-drive", f"file={disk},format=raw,if=virtio,cache=unsafe"]
    with running(command, console, stdin=subprocess.DEVNULL) as guest:
        guest.wait(3600)
    disk.unlink()
    return console.read_text(errors="replace")


def test_from_a_bare_host_to_a_page(buildah, tmp_path):
    root = install(buildah)
    write_steps(root / "steps")
    console = boot(root, tmp_path)
    assert "EVERY STEP PASSED" in console, console[-8000:]
