"""Other programs: installing them from conda-forge (with no root and no compiler), running them, and servers."""

import asyncio
import contextlib
import hashlib
import os
import shutil
import signal
import subprocess
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from lads._clients.cache import Cache
from lads._values.errors import InputError, ServiceError

# The shell leads a process group and waits on a pipe that only lads holds. When lads ends in any way, SIGKILL
# included, the pipe closes and the group is killed. Unlike a parent-death signal, this also works on macOS.
_TETHER = 'exec 3<&0; "$@" </dev/null 3<&- & server=$!; (read _ <&3; kill -KILL 0) & wait $server; kill -KILL 0'


class NoBuildError(ServiceError):
    """conda-forge has no build of a program for this platform."""


class TimedOutError(ServiceError):
    """A program did not finish in time, and was stopped."""


def run_program(
    argv: Sequence[str | Path], seconds: float, given: bytes = b"", **options: Any
) -> subprocess.CompletedProcess[bytes]:
    """`options` are those of `subprocess.run`. The exit code is for the caller to judge."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    try:
        return subprocess.run(argv, input=given, timeout=seconds, **options)
    except subprocess.TimeoutExpired:
        raise TimedOutError(f"{Path(argv[0]).name} did not finish in {seconds:g} seconds, and was stopped") from None
    except OSError as error:
        raise ServiceError(f"cannot run {argv[0]}: {error.strerror}. Check that it is installed") from error


def environment_without(*prefixes: str) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}


@contextlib.contextmanager
def tethered(argv: Sequence[str | Path], log: Path, env: Mapping[str, str]) -> Iterator[subprocess.Popen[bytes]]:
    """Runs a server that never outlives lads, with its output in `log`. The process yielded ends when it does."""
    with log.open("ab") as sink:
        argv = ["/bin/sh", "-c", _TETHER, "lads", *argv]
        process = subprocess.Popen(
            argv, stdin=subprocess.PIPE, stdout=sink, stderr=sink, env=env, start_new_session=True
        )
    with process:
        try:
            yield process
        finally:
            if process.poll() is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def program(cache: Cache, name: str, spec: str) -> Path:
    """The user's own program from PATH, else conda-forge's."""
    on_path = shutil.which(name)
    return Path(on_path) if on_path else install(cache, name, [spec]) / name


def install(cache: Cache, what: str, specs: Sequence[str]) -> Path:
    """The `bin` folder of these packages, installing them if need be. `what` names them to the user."""
    prefix = _prefix(cache, specs)
    if not installed(cache, specs):
        cache.require_network(what)
        with cache.lock("programs"):
            if not installed(cache, specs):
                shutil.rmtree(prefix, ignore_errors=True)
                asyncio.run(_install(cache, what, specs, prefix))
                (prefix / ".complete").write_text("\n".join(_inventory(prefix)))
    return prefix / "bin"


def installed(cache: Cache, specs: Sequence[str]) -> Path | None:
    """The `bin` folder of these packages, if an install has finished and no program has since been lost or cut."""
    prefix = _prefix(cache, specs)
    try:
        recorded = (prefix / ".complete").read_text(errors="replace").splitlines()
    except OSError:
        return None
    return prefix / "bin" if set(recorded) <= set(_inventory(prefix)) else None


def _inventory(prefix: Path) -> list[str]:
    return [f"{file.name} {file.stat().st_size}" for file in (prefix / "bin").glob("*") if file.is_file()]


def _prefix(cache: Cache, specs: Sequence[str]) -> Path:
    digest = hashlib.sha256("\n".join(specs).encode()).hexdigest()[:8]
    return cache.root / "programs" / f"{specs[0].split()[0]}-{digest}"


async def _install(cache: Cache, what: str, specs: Sequence[str], prefix: Path) -> None:
    import rattler
    from rattler.exceptions import SolverError

    try:
        records = await rattler.solve(
            ["conda-forge"],
            list(specs),
            gateway=rattler.Gateway(cache_dir=cache.folder("conda", "index")),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        megabytes = sum(record.size or 0 for record in records) / 1e6
        cache.progress(f"Installing {what} from conda-forge ({megabytes:.0f} MB, once)")
        await rattler.install(records, prefix, cache_dir=cache.folder("conda", "packages"), show_progress=False)
    except SolverError as error:
        raise NoBuildError(f"conda-forge has no build of {what} for this platform") from error
    except Exception as error:  # rattler's many error types share no base
        raise ServiceError(f"could not install {what} from conda-forge: {error}. Check the network and disk") from error


def has_gpu() -> bool:
    """An NVIDIA one that its driver lists, or AMD's compute device."""
    with contextlib.suppress(ServiceError):
        if run_program(["nvidia-smi", "--list-gpus"], 30).stdout.startswith(b"GPU"):
            return True
    return Path("/dev/kfd").exists()


def serve_command(weights: str, name: str, host: str, port: int, more: Sequence[str]) -> list[str]:
    """vLLM's own server, which the `gpu` extra installs."""
    # An extra's programs are beside lads' own, and that folder is not on PATH after `uv tool install` or pipx.
    program = shutil.which("vllm", path=os.pathsep.join((sysconfig.get_path("scripts"), *os.get_exec_path())))
    if not program:
        raise InputError("vLLM is not installed. Install lads with its `gpu` extra, or pass --runtime embedded")
    address = ("--host", host, "--port", str(port), "--served-model-name", name)
    return [program, "serve", weights, *address, "--enable-prefix-caching", "--enable-prompt-tokens-details", *more]
