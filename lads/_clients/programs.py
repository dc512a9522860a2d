"""Programs that lads runs: installed from conda-forge on first use, with no root and no compiler."""

import asyncio
import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path

from lads._clients.cache import Cache
from lads._values.errors import ServiceError


class NoBuildError(ServiceError):
    """conda-forge has no build of a program for this platform."""


def installed(cache: Cache, specs: Sequence[str]) -> Path | None:
    """The `bin` folder of these packages, if an install has finished and no program has since been lost or cut."""
    prefix = _prefix(cache, specs)
    try:
        recorded = (prefix / ".complete").read_text(errors="replace").splitlines()
    except OSError:
        return None
    return prefix / "bin" if set(recorded) <= set(_inventory(prefix)) else None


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


def program(cache: Cache, name: str, spec: str) -> Path:
    """The user's own program from PATH, else conda-forge's."""
    on_path = shutil.which(name)
    return Path(on_path) if on_path else install(cache, name, [spec]) / name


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
