"""Git, for reading the files of a remote repository."""

import contextlib
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from lads._clients.cache import Cache
from lads._values.errors import InputError, ServiceError

_SECONDS = 900
_OWN_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
_URL = re.compile(r"(?:https?|ssh|git|file)://\S.*|\w[\w.-]*@\w[\w.-]*:\S+")
_CREDENTIALS = re.compile(r"(https?://)[^/\s]*@|(://[^/\s:@]*):[^/\s]*(?=@)")


def is_git_url(text: str) -> bool:
    return _URL.fullmatch(text) is not None


def without_credentials(text: str) -> str:
    return _CREDENTIALS.sub(r"\1\2", text)


@contextlib.contextmanager
def checkout(cache: Cache, url: str) -> Iterator[Path]:
    """The newest files of the default branch. They are deleted afterwards, as nothing has redacted them."""
    with _scratch(cache, url) as folder:
        _run(url, "clone", "--quiet", "--depth=1", "--no-tags", "--", url, folder)
        yield Path(folder)


@contextlib.contextmanager
def fetched(cache: Cache, url: str, revision: str) -> Iterator[Path]:
    """A bare repository whose FETCH_HEAD is that revision. No redirect is followed, so no other host is asked."""
    with _scratch(cache, url) as folder:
        _run(url, "init", "--quiet", "--bare", "--template=", folder)
        options = (f"--git-dir={folder}", "-c", "http.followRedirects=false")
        _run(url, *options, "fetch", "--quiet", "--depth=1", "--no-tags", "--", url, revision)
        yield Path(folder)


def _scratch(cache: Cache, url: str) -> tempfile.TemporaryDirectory[str]:
    if cache.offline and not url.startswith("file://"):
        raise InputError(f"--offline forbids cloning {without_credentials(url)}. Add a folder that holds a copy")
    cache.progress(f"Cloning {without_credentials(url)}")
    return tempfile.TemporaryDirectory(dir=cache.folder("scratch"))


def _run(url: str, *arguments: str) -> None:
    shown = without_credentials(url)
    # A hook that runs lads points Git at the user's own repository.
    env = {name: value for name, value in os.environ.items() if name not in _OWN_REPOSITORY} | {
        "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file",
        "GIT_LFS_SKIP_SMUDGE": "1",
        "GIT_TERMINAL_PROMPT": "0",
    }
    try:
        run = subprocess.run(
            ["git", *arguments], env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise ServiceError(f"cloning {shown} took over {_SECONDS // 60} minutes. Add a local copy") from None
    except OSError as error:
        raise ServiceError(f"git could not be run: {error.strerror}. Install it, or add a folder") from error
    if run.returncode:
        reason = without_credentials(run.stderr.decode(errors="replace")).strip().partition("\n")[0]
        raise ServiceError(f"could not clone {shown}: {reason}")
