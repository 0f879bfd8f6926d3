"""Images and containers without a container engine or a registry."""

from tests.deploy.tools import run

BASE = "localhost/debian"


class Buildah:
    def __init__(self, folder):
        self.options = [
            f"--root={folder}/images",
            f"--runroot={folder}/run",
            "--storage-driver=vfs",
        ]

    def __call__(self, *words, **options):
        return run("buildah", *self.options, *words, **options).strip()

    def container(self, image):
        return self("from", "--pull-never", "--isolation=chroot", image)

    def run(self, container, *command, mounts=(), **options):
        return self("run", "--isolation=chroot", *mounts, container, "--", *command, **options)
