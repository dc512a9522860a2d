"""Starting and stopping. All of the rig lives in one PID namespace, so one signal ends it."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

from lads._clients.cluster import Cluster
from lads._clients.network import free_port
from lads._values.errors import ServiceError
from lads._values.objects import lookup
from scripts.rig import cgroups, credentials, images, install, layout, settings
from scripts.rig.layout import Rig

_START_SECONDS = 240
_HERE = Path(__file__).resolve().parent


def up(rig: Rig) -> None:
    install.require_suitable_machine()
    install.debian_packages(rig)
    programs, registry = install.kubernetes_programs(rig), images.built(rig)
    with rig.cache.lock("clusters"):
        for other in (Rig(folder.name) for folder in rig.cache.folder("clusters").iterdir()):
            if _process(other) is None:
                _clear(other)
        if rig.state.exists():
            raise ServiceError(f"the rig '{rig.name}' is already up, with the kubeconfig {rig.kubeconfig}")
        node = _launch(rig, programs, registry)
    try:
        _await_ready(rig, node)
    except BaseException:
        down(rig)
        raise


def down(rig: Rig) -> None:
    with rig.cache.lock("clusters"):
        if (process := _process(rig)) is not None:
            os.kill(process, signal.SIGKILL)
        _clear(rig)


def _clear(rig: Rig) -> None:
    # Once its cgroups are empty, no process is left to hold a mount under the state folder.
    cgroups.remove(rig)
    shutil.rmtree(rig.state, ignore_errors=True)


def _launch(rig: Rig, programs: Path, registry: Path) -> subprocess.Popen[bytes]:
    rig.state.mkdir(mode=0o700)
    (rig.settings / "logs").mkdir(parents=True)
    port = free_port()
    credentials.write(rig, port)
    settings.write(rig)
    for script in ("network.sh", "components.sh"):
        shutil.copy(_HERE / script, rig.settings)
    cgroups.create(rig)
    names = ("NODE", "NODE_ADDRESS", "DNS_ADDRESS", "SERVICE_RANGE", "INNER_PORT")
    env = {name: str(getattr(layout, name)) for name in names}
    env |= {"PATH": layout.SYSTEM_PATH, "OUTER_PORT": str(port), "PROGRAMS": str(programs), "IMAGES": str(registry)}
    join = 'while read -r group; do echo $$ >"$group/cgroup.procs"; done <../cgroups; exec "$@"'
    apart = ("--pid", "--fork", "--kill-child", "--mount", "--propagation=private", "--uts", "--ipc", "--cgroup")
    with (rig.settings / "logs" / "init.log").open("wb") as log:
        node = subprocess.Popen(
            ["/bin/sh", "-ec", join, "rig", "unshare", *apart, "bash", _HERE / "filesystem.sh"],
            cwd=rig.node_root,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    (rig.state / "process").write_text(f"{node.pid} {_birth(node.pid)}")
    return node


def _process(rig: Rig) -> int | None:
    """The outermost process, if it still runs and its number has not passed to another."""
    with contextlib.suppress(FileNotFoundError, ValueError):
        number, birth = (rig.state / "process").read_text().split()
        if _birth(int(number)) == birth:
            return int(number)
    return None


def _birth(process: int) -> str:
    return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[19]


def _await_ready(rig: Rig, node: subprocess.Popen[bytes]) -> None:
    ends = time.monotonic() + _START_SECONDS
    while node.poll() is None and time.monotonic() < ends:
        with contextlib.suppress(ServiceError):
            if _is_ready(Cluster.connect("rig", rig.kubeconfig, writable=False)):
                return
        time.sleep(0.5)
    logs = sorted((rig.settings / "logs").iterdir())
    tails = (f"{log.stem}: {line[:300]}" for log in logs for line in log.read_text(errors="replace").splitlines()[-2:])
    raise ServiceError("\n".join(("the rig did not come up. Its logs end with:", *tails)))


def _is_ready(cluster: Cluster) -> bool:
    node = cluster.get("v1", "Node", layout.NODE)
    conditions = {each["type"]: each["status"] for each in lookup(node, ("status", "conditions"), ())}
    return (
        conditions.get("Ready") == "True"
        and not lookup(node, ("spec", "taints"))
        and cluster.get("v1", "ServiceAccount", "default", "default") is not None
        and cluster.get("v1", "ConfigMap", "kube-root-ca.crt", "default") is not None
    )
