import os
import shutil
import ssl
from pathlib import Path

import pytest

from tests.deploy.buildah import BASE, Buildah
from tests.deploy.tools import run

TRUST_STORE = "/etc/ssl/certs/ca-certificates.crt"


@pytest.fixture(scope="session")
def debian(pytestconfig, tmp_path_factory):
    """An archive of Debian with Python. It takes minutes to make, so pytest's cache keeps it."""
    if os.geteuid() != 0:
        pytest.skip("debootstrap and buildah need root")
    archive = pytestconfig.cache.mkdir("debian") / "bookworm.tar"
    if not archive.exists():
        folder, packages = tmp_path_factory.mktemp("debian"), "python3,python3-venv,ca-certificates"
        run(
            "debootstrap", "--variant=minbase", f"--include={packages}", "bookworm", folder / "root"
        )
        run("tar", "-C", folder / "root", "-cf", folder / "root.tar", ".")
        shutil.move(folder / "root.tar", archive)
    return archive


@pytest.fixture(scope="module")
def buildah(debian, tmp_path_factory):
    """With BASE in its store, which trusts the certificates that this host does."""
    folder = tmp_path_factory.mktemp("buildah")
    buildah = Buildah(folder)
    container = buildah.container("scratch")
    buildah("add", container, debian, "/")
    buildah("copy", container, Path(ssl.get_default_verify_paths().cafile).resolve(), TRUST_STORE)
    variables = ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"]
    variables += [f"{name}={TRUST_STORE}" for name in ("SSL_CERT_FILE", "PIP_CERT")]
    buildah("config", *(f"--env={variable}" for variable in variables), container)
    buildah("commit", "--rm", container, BASE)
    yield buildah
    shutil.rmtree(folder)
