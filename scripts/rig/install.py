"""What the rig needs of the machine, and getting the rest."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from lads._clients import programs
from lads._values.errors import ServiceError
from scripts.rig.layout import SYSTEM_PATH, CannotRunHere, Rig

_FOR_THE_NODE = (
    "containerd", "runc", "containernetworking-plugins", "docker-registry", "iptables", "conntrack", "socat", "tini",
    "iproute2", "openssl", "curl", "nftables",
)  # fmt: skip
_FOR_IMAGES = ("busybox-static", "nginx-light", "redis-tools", "stress-ng", "python3")
_FROM_CONDA = (
    "kubernetes-node 1.34.*", "kubernetes-server 1.34.*", "kubernetes-client 1.34.*", "etcd", "coredns",
    "kubernetes-helm", "kustomize",
)  # fmt: skip


def require_suitable_machine() -> None:
    if sys.platform != "linux" or platform.machine() != "x86_64":
        raise CannotRunHere("the rig runs only on Linux for x86-64")
    if os.geteuid() != 0:
        raise CannotRunHere("the rig needs root")
    if not Path("/sys/fs/cgroup/memory/tasks").exists():
        raise CannotRunHere("the rig needs cgroup v1, and this machine has only v2")
    if not shutil.which("apt-get", path=SYSTEM_PATH):
        raise CannotRunHere("the rig needs apt-get, for Debian's containerd and the programs in its images")
    attempt = _run("unshare", "--pid", "--fork", "--mount", "--net", "--cgroup", "true")
    if attempt.returncode:
        raise CannotRunHere(f"the rig needs to make namespaces: {attempt.stderr.strip()}")


def debian_packages(rig: Rig) -> None:
    with rig.cache.lock("apt"):
        missing = [name for name in (*_FOR_THE_NODE, *_FOR_IMAGES) if not _is_installed(name)]
        if not missing:
            return
        rig.cache.progress(f"Installing {', '.join(missing)} with apt-get")
        _run("apt-get", "update", "-qq")
        attempt = _run("apt-get", "install", "--yes", "-qq", "--no-install-recommends", *missing)
        if attempt.returncode:
            raise ServiceError(f"apt-get failed: {attempt.stderr.strip()[-500:]}")


def kubernetes_programs(rig: Rig) -> Path:
    return programs.install(rig.cache, "a Kubernetes node and its tools", _FROM_CONDA)


def _is_installed(package: str) -> bool:
    return _run("dpkg-query", "--show", "--showformat=${db:Status-Status}", package).stdout == "installed"


def _run(*argv: str) -> subprocess.CompletedProcess[str]:
    env = os.environ | {"PATH": SYSTEM_PATH, "DEBIAN_FRONTEND": "noninteractive"}
    return subprocess.run(argv, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
