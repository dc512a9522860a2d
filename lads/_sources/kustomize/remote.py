"""Remote bases and files of a kustomization, from the hosts that the user allows. Nothing of them is kept on disk."""

import functools
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qs

from lads._clients import git
from lads._clients.git_files import files_at
from lads._sources.tree import MAX_FILE_BYTES
from lads._sources.units import Setting
from lads._values.errors import InputError, ServiceError

_MAX_REDIRECTS = 5
_SECONDS = 60
_REPOSITORY = re.compile(r"(\w+://[^/]+/)(.+?(?=//)|.*?_git/[^/]+|.+?\.git(?=/|$)|[^/]+/[^/]+)/*(.*)")


@dataclass(frozen=True)
class Remote:
    """`path` is the file or folder among `files` that is meant. With no files, `refusal` says why."""

    files: dict[str, bytes] = field(default_factory=dict)
    path: str = ""
    refusal: str = ""


@functools.lru_cache(maxsize=32)
def remote(setting: Setting, target: str) -> Remote:
    url = re.sub(r"^(?i:github\.com)[:/]", "https://github.com/", target.removeprefix("git::"))
    address, _, query = re.sub(r"^([\w.-]+@[\w.-]+)[:/]", r"ssh://\1/", url).partition("?")
    revision = next((values[0] for key, values in parse_qs(query).items() if key in ("ref", "version")), "")
    parts = _REPOSITORY.fullmatch(address)
    try:
        _check_allowed(setting, address)
        if not parts or (address.startswith("http") and not revision and re.search(r"\.(ya?ml|json)$", address)):
            return Remote({"file.yaml": _downloaded(setting, url)}, "file.yaml")
        return Remote(_cloned(setting, parts[1] + parts[2], revision or "HEAD"), parts[3].strip("/") or ".")
    except (InputError, ServiceError) as error:
        return Remote(refusal=git.without_credentials(str(error)))


def _check_allowed(setting: Setting, url: str) -> None:
    if not setting.options.allows(url, ("http", "https", "ssh")):
        host = re.sub(r"^\w+://([^/]*@)?|[/?].*", "", url)
        raise InputError(f"{host or 'its host'} is not allowed with --chart-host")
    if setting.cache.offline:
        raise InputError("--offline forbids it")


@functools.lru_cache(maxsize=8)
def _cloned(setting: Setting, url: str, revision: str) -> dict[str, bytes]:
    with git.fetched(setting.cache, url, revision) as folder:
        return files_at(folder, "FETCH_HEAD")


def _downloaded(setting: Setting, url: str) -> bytes:
    import httpx

    try:
        for _ in range(_MAX_REDIRECTS):
            with httpx.stream("GET", url, timeout=_SECONDS) as response:
                if response.next_request:
                    _check_allowed(setting, url := str(response.next_request.url))
                    continue
                if not response.is_success:
                    raise ServiceError(f"its server answered {response.status_code}")
                data = bytearray()
                for chunk in response.iter_bytes():
                    data += chunk
                    if len(data) > MAX_FILE_BYTES:
                        raise InputError(f"it is over {MAX_FILE_BYTES // 1_000_000} MB, which is the limit")
                return bytes(data)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise ServiceError(f"its server could not be reached: {error}") from error
    raise ServiceError("its server redirects too often")
