"""The chart's pod without a kubelet: the image's files and the pod's volumes under bubblewrap."""

import os
import signal
from contextlib import contextmanager
from pathlib import Path

from tests.deploy.tools import run
from tests.support.processes import eventually, free_port, program, running
from tests.support.product import Daemon


def stop(sandbox):
    """As a kubelet does, with SIGTERM to the command itself."""
    if sandbox.poll() is None:
        pid = sandbox.pid
        os.kill(int(Path(f"/proc/{pid}/task/{pid}/children").read_text()), signal.SIGTERM)


class Pod:
    """It shares the host's network, so its listener is moved to loopback."""

    def __init__(self, release, image, files, folder, stored):
        self.release, self.image, self.files, self.folder = release, image, files, folder
        self.address = f"127.0.0.1:{free_port()}"
        release.mount(folder, stored)
        config = folder / "etc/model-monitor/monitor.yaml"
        config.write_text(config.read_text().replace("0.0.0.0:10311", self.address))

    def exec(self, *command, **options):
        return run("bwrap", *self._sandbox(), *command, **options)

    @contextmanager
    def running(self):
        command = [*self._sandbox(), *self.image["Entrypoint"], *self.release.container["args"]]
        log = self.folder / "pod.log"
        with running([program("bwrap"), *command], log, stop=stop) as process:
            daemon = Daemon(process, f"http://{self.address}", log)
            eventually(lambda: process.poll() is not None or daemon.get("/readyz"))
            assert process.poll() is None, log.read_text()
            yield daemon

    def _sandbox(self):
        user = self.release.pod["spec"]["securityContext"]["runAsUser"]
        is_locked = self.release.container["securityContext"]["readOnlyRootFilesystem"]
        words = ["--ro-bind" if is_locked else "--bind", self.files, "/"]
        for mount in self.release.container["volumeMounts"]:
            path = mount["mountPath"]
            (self.files / path[1:]).mkdir(parents=True, exist_ok=True)
            os.chown(self.folder / path[1:], user, user)
            words += ["--ro-bind" if mount.get("readOnly") else "--bind", self.folder / path[1:]]
            words.append(path)
        words += ["--dev", "/dev", "--proc", "/proc", "--chdir", self.image["WorkingDir"]]
        # As in a container it is process 1, which ignores the signals that it does not handle.
        words += ["--unshare-pid", "--as-pid-1"]
        words += ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
        words += ["--no-new-privs", "--bounding-set=-all", "--inh-caps=-all"]
        return [*words, "env", "--ignore-environment", *self.image["Env"]]
