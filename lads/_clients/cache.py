"""The folder where lads keeps what it downloads and builds, and the data that ships with it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from filelock import BaseFileLock, FileLock, Timeout

from lads._values.errors import ServiceError
from lads._values.runtime import Progress, silent


@dataclass(frozen=True)
class Cache:
    root: Path
    offline: bool = False
    progress: Progress = silent

    def folder(self, *parts: str) -> Path:
        path = self.root.joinpath(*parts)
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise _unwritable(path, error) from error
        return path

    def lock(self, name: str) -> BaseFileLock:
        """Held while one process builds something that others would otherwise see half done."""
        return _Lock(self.folder("locks") / f"{name}.lock")

    def require_network(self, what: str) -> None:
        if self.offline:
            raise ServiceError(f"{what} is not in {self.root}, and --offline forbids the download. Run once without it")


class _Lock(FileLock):
    def acquire(self, *arguments: Any, **options: Any) -> Any:
        try:
            return super().acquire(*arguments, **options)
        except Timeout:
            raise
        except OSError as error:
            raise _unwritable(self.lock_file, error) from error


def _unwritable(path: Path | str, error: OSError) -> ServiceError:
    return ServiceError(f"cannot write {path} in the cache: {error.strerror}. Set LADS_CACHE_DIR to another folder")


def bundled(folder: Literal["benchmarks", "knowledge", "shots", "validators"]) -> Path:
    """A wheel holds them inside the package; a checkout holds them beside it, and those are the ones being edited."""
    package = Path(__file__).resolve().parent.parent
    packaged = package / "_data" / folder
    return packaged if packaged.is_dir() else package.parent / folder
