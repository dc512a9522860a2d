"""Model files from Hugging Face: announced, verified, and fetched once however many processes ask."""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lads._clients import IMPORT_LOCK
from lads._clients.cache import Cache
from lads._values.errors import InputError, ServiceError

_PLAIN_PATH = re.compile(r"\w[\w.+-]*(/\w[\w.+-]*)*", re.ASCII)
_SECONDS_BETWEEN_REPORTS = 5


class NotServedError(ServiceError):
    """The hub has no such repository or file, or does not give it to this user."""


def download(cache: Cache, repo: str, files: Sequence[str]) -> Path:
    """The folder that holds `files`, under their paths in the repository. A file is there only once it is whole."""
    if repo.count("/") != 1 or not _PLAIN_PATH.fullmatch(repo):
        raise InputError(f"{repo!r} is not the name of a Hugging Face repository, which is OWNER/NAME")
    for name in files:
        if not _PLAIN_PATH.fullmatch(name):
            raise InputError(f"{name!r} is not the path of a file inside {repo}")
    folder = cache.root / "hub" / "v1" / repo
    if all((folder / name).is_file() for name in files):
        return folder
    cache.require_network(repo)
    with cache.lock(f"hub-{repo.replace('/', '--')}"):
        missing = [name for name in files if not (folder / name).is_file()]
        try:
            _fetch(cache, repo, missing, folder)
        except ServiceError:
            raise
        except Exception as error:  # the errors of the hub's client, its HTTP library and the disk share no base
            what = f"{repo}/{', '.join(missing)}"
            if getattr(getattr(error, "response", None), "status_code", None) in (401, 403, 404):
                advice = "Check the name; a private or gated model needs HF_TOKEN"
                raise NotServedError(f"the hub does not serve {what}. {advice}") from error
            raise ServiceError(f"could not download {what}: {error}. Check the network and HF_ENDPOINT") from error
        finally:
            shutil.rmtree(folder / ".part", ignore_errors=True)
    return folder


def _fetch(cache: Cache, repo: str, names: Sequence[str], folder: Path) -> None:
    with IMPORT_LOCK:
        from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    hub = os.environ.get("HF_ENDPOINT", "").rstrip("/") or None
    remotes = {name: get_hf_file_metadata(hf_hub_url(repo, name, endpoint=hub), endpoint=hub) for name in names}
    total, free = sum(remote.size or 0 for remote in remotes.values()), shutil.disk_usage(cache.root).free
    if total > free:
        raise ServiceError(
            f"{repo} needs {_amount(total)} and {cache.root} has {_amount(free)} free. "
            "Make room, or set LADS_CACHE_DIR to another folder"
        )
    if total >= 1e6:
        cache.progress(f"Downloading {repo} ({_amount(total)}, once)")
    meter = _meter(cache, repo, total)
    for name, remote in remotes.items():
        part = Path(hf_hub_download(repo, name, local_dir=folder / ".part", endpoint=hub, tqdm_class=meter))
        if _is_damaged(part, remote.etag or ""):
            raise ServiceError(f"{repo}/{name} arrived damaged: its checksum is not the hub's. Run again")
        (folder / name).parent.mkdir(exist_ok=True)
        part.replace(folder / name)


def _is_damaged(file: Path, tag: str) -> bool:
    """The library checks only the size. A large file's tag is its SHA-256, and a small one's is its id in Git."""
    digest = hashlib.sha256() if len(tag) == 64 else hashlib.sha1(b"blob %d\0" % file.stat().st_size)
    with file.open("rb") as content:
        return len(tag) in (40, 64) and hashlib.file_digest(content, lambda: digest).hexdigest() != tag


def _meter(cache: Cache, repo: str, total: int) -> Any:
    """A progress bar that draws nothing, and says now and again how far the download has got."""
    from huggingface_hub.utils.tqdm import tqdm

    done, reported = 0, time.monotonic()

    class Meter(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            nonlocal done, reported
            done = min(done + int(n or 0), total)
            if time.monotonic() - reported >= _SECONDS_BETWEEN_REPORTS:
                reported = time.monotonic()
                cache.progress(f"Downloading {repo}: {_amount(done)} of {_amount(total)}")

    return Meter


def _amount(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
