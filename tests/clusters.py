"""Real clusters for tests, as a pytest plugin."""

import fcntl
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from filelock import FileLock

from lads._clients import control_plane as embedded
from lads._clients.programs import NoBuildError

ROOT = Path(__file__).resolve().parent.parent
CANNOT_RUN_HERE = 3


@pytest.fixture(scope="session")
def control_plane(cache):
    """The embedded control plane, as a writable Cluster."""
    try:
        with embedded.control_plane(cache) as cluster:
            yield cluster
    except NoBuildError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def rig(tmp_path_factory):
    """The path of a kubeconfig whose context `rig` is a cluster that runs pods.

    Workers share one. The first to need it starts it, and stops it once the others have let go.
    """
    if named := os.environ.get("LADS_TEST_KUBECONFIG"):
        yield Path(named)
        return
    own = tmp_path_factory.getbasetemp()
    folder = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    address = folder / "rig-address"
    with (folder / "rig-users").open("w") as users, ExitStack() as stack:
        with FileLock(folder / "rig-start"):
            fcntl.flock(users, fcntl.LOCK_SH)
            if not address.exists():
                address.write_text(stack.enter_context(_running_rig()))
                stack.callback(address.unlink)
                stack.callback(fcntl.flock, users, fcntl.LOCK_EX)
        yield Path(address.read_text())


@contextmanager
def _running_rig():
    command = [sys.executable, "-m", "scripts.rig", "run", "--name", f"tests-{os.getpid()}"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    # The rig lasts until its standard input closes, so it goes even if pytest is killed.
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, cwd=ROOT, stderr=log, text=True, **pipes) as run,
    ):
        if kubeconfig := run.stdout.readline().strip():
            yield kubeconfig
            return
        status = run.wait()
        log.seek(0)
        (pytest.skip if status == CANNOT_RUN_HERE else pytest.fail)(log.read()[-3000:].strip())
