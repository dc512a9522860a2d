"""A Kubernetes control plane for one run: real admission, controllers and scheduling, and no node to run pods.

Other local users are shut out: etcd listens only on sockets in a private folder, and the API server wants a token.
"""

import contextlib
import json
import secrets
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from lads._clients import programs
from lads._clients.cache import Cache
from lads._clients.cluster import Cluster
from lads._clients.network import free_port, issue
from lads._clients.programs import tethered
from lads._values.errors import ServiceError
from lads._values.runtime import silent

SPECS = ("kubernetes-server 1.34.*", "etcd")
_CONTEXT = "embedded"
_START_SECONDS = 120
# Relative, because the path of a Unix socket may have only about 100 characters.
_ETCD, _ETCD_PEER = "unix://etcd:1", "unix://etcd:2"
_CONTROLLERS = "deployment,replicaset,replicationcontroller,statefulset,daemonset,job,resourcequota,namespace"
_ETCD_FLAGS = [
    "--data-dir=data",
    f"--listen-client-urls={_ETCD}",
    f"--advertise-client-urls={_ETCD}",
    f"--listen-peer-urls={_ETCD_PEER}",
    f"--initial-advertise-peer-urls={_ETCD_PEER}",
    f"--initial-cluster=default={_ETCD_PEER}",
    "--unsafe-no-fsync",
    "--heartbeat-interval=10",
    "--election-timeout=100",
]
_API_SERVER_FLAGS = [
    f"--etcd-servers={_ETCD}",
    "--bind-address=127.0.0.1",
    "--advertise-address=192.0.2.1",  # required, never used, and reserved for documentation
    "--endpoint-reconciler-type=none",
    "--tls-cert-file=tls.crt",
    "--tls-private-key-file=tls.key",
    "--anonymous-auth=false",
    "--token-auth-file=tokens.csv",
    "--service-account-key-file=tls.key",
    "--service-account-signing-key-file=tls.key",
    "--service-account-issuer=https://kubernetes.default.svc",
    "--service-cluster-ip-range=10.96.0.0/16",
    "--allow-privileged",
    "--enable-priority-and-fairness=false",
    "--profiling=false",
    # Nothing here would lift the taints and finalizers, and a webhook is never called.
    "--disable-admission-plugins=TaintNodesByCondition,StorageObjectInUseProtection,"
    "MutatingAdmissionWebhook,ValidatingAdmissionWebhook",
]
_Servers = dict[str, subprocess.Popen[bytes]]


def is_installed(cache: Cache) -> bool:
    return programs.installed(cache, SPECS) is not None


@contextlib.contextmanager
def control_plane(cache: Cache) -> Iterator[Cluster]:
    """Yields once the API server is ready; the controllers follow within a moment. Raises NoBuildError."""
    binaries = programs.install(cache, "the Kubernetes control plane", SPECS)
    cache.progress("Starting the embedded control plane")
    with _state_folder(cache) as state, contextlib.ExitStack() as stack:
        servers: _Servers = {}

        def start(name: str, *flags: str) -> None:
            argv: list[str | Path] = ["/bin/sh", "-c", 'cd "$0" && exec "$@"', state, binaries.absolute() / name]
            env = {"HOME": str(state), "GOGC": "200", "ETCD_UNSUPPORTED_ARCH": "arm64"}
            servers[name] = stack.enter_context(tethered([*argv, *flags], state / f"{name}.log", env))

        start("etcd", *_ETCD_FLAGS)
        port = free_port()
        _write_credentials(state, port)
        start("kube-apiserver", *_API_SERVER_FLAGS, f"--secure-port={port}")
        cluster = _await_ready(state, servers)
        client = ("--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0")
        unthrottled = ("--kube-api-qps=500", "--kube-api-burst=1000")
        start("kube-controller-manager", *client, *unthrottled, f"--controllers={_CONTROLLERS}")
        start("kube-scheduler", *client, *unthrottled)
        yield cluster


class LazyControlPlane(contextlib.ExitStack):
    """Started when it is first needed, or in the background before that."""

    def __init__(self, cache: Cache) -> None:
        super().__init__()
        self._cache = cache
        self._early: Future[Cluster] | None = None
        self._cluster: Cluster | None = None

    def __exit__(self, *_: object) -> None:
        try:
            if self._early:
                self._early.exception()  # waits, so that all which it started is stopped
        finally:
            super().__exit__(None, None, None)

    def start_early(self) -> None:
        """Nothing is downloaded on a guess, and a failure is raised only to a caller of `cluster`."""
        if not (self._early or self._cluster) and is_installed(self._cache):
            worker = ThreadPoolExecutor(1)
            self._early = worker.submit(self.enter_context, control_plane(replace(self._cache, progress=silent)))
            worker.shutdown(wait=False)

    def cluster(self) -> Cluster:
        if not self._cluster:
            self._cluster = self._early.result() if self._early else self.enter_context(control_plane(self._cache))
        return self._cluster


@contextlib.contextmanager
def _state_folder(cache: Cache) -> Iterator[Path]:
    """A private folder, locked while in use. One that nobody has locked was left by a killed run."""
    parent = cache.folder("control-planes").absolute()
    with cache.lock("control-planes"):
        for folder in filter(Path.is_dir, parent.iterdir()):
            with contextlib.suppress(Timeout, OSError), FileLock(folder / "in-use", timeout=0):
                shutil.rmtree(folder, ignore_errors=True)
        state = Path(tempfile.mkdtemp(dir=parent))
        in_use = FileLock(state / "in-use", thread_local=False)
        in_use.acquire()
    try:
        yield state
    finally:
        with cache.lock("control-planes"):
            in_use.release()
            shutil.rmtree(state, ignore_errors=True)


def _write_credentials(state: Path, port: int) -> None:
    issued = issue("lads")
    token = secrets.token_hex(32)
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "ca.crt"}
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": _CONTEXT,
        "clusters": [{"name": _CONTEXT, "cluster": server}],
        "users": [{"name": _CONTEXT, "user": {"token": token}}],
        "contexts": [{"name": _CONTEXT, "context": {"cluster": _CONTEXT, "user": _CONTEXT}}],
    }
    for name, text in (("ca.crt", issued.authority), ("tls.crt", issued.certificate), ("tls.key", issued.key)):
        (state / name).write_text(text)
    (state / "tokens.csv").write_text(f"{token},lads,lads,system:masters\n")
    (state / "kubeconfig").write_text(json.dumps(kubeconfig))


def _await_ready(state: Path, servers: _Servers) -> Cluster:
    ends = time.monotonic() + _START_SECONDS
    cluster = None
    while time.monotonic() < ends:
        for name, process in servers.items():
            if process.poll() is not None:
                last_words = (state / f"{name}.log").read_text(errors="replace").strip().splitlines()[-3:]
                raise ServiceError(f"{name} of the embedded control plane stopped: {' '.join(last_words)}")
        with contextlib.suppress(ServiceError):
            cluster = cluster or Cluster.connect(_CONTEXT, state / "kubeconfig", writable=True)
            cluster.get_raw("/readyz")
            return cluster
        time.sleep(0.1)
    raise ServiceError(
        f"the embedded control plane was not ready in {_START_SECONDS} s. Use --verify static or --trial"
    )
