"""Servers that lads starts for one run, and that never outlive it."""

import contextlib
import os
import signal
import socket
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

# The shell leads a process group and waits on a pipe that only lads holds. When lads ends in any way, SIGKILL
# included, the pipe closes and the group is killed. Unlike a parent-death signal, this also works on macOS.
_TETHER = 'exec 3<&0; "$@" </dev/null 3<&- & server=$!; (read _ <&3; kill -KILL 0) & wait $server; kill -KILL 0'


@contextlib.contextmanager
def tethered(argv: Sequence[str | Path], log: Path, env: Mapping[str, str]) -> Iterator[subprocess.Popen[bytes]]:
    """Runs a server, with its output in `log`. The process yielded ends when the server does."""
    with log.open("ab") as sink:
        process = subprocess.Popen(
            ["/bin/sh", "-c", _TETHER, "lads", *argv],
            stdin=subprocess.PIPE,
            stdout=sink,
            stderr=sink,
            env=env,
            start_new_session=True,
        )
    with process:
        try:
            yield process
        finally:
            if process.poll() is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
