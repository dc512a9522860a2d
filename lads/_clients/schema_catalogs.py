"""Catalogues of JSON Schemas for custom resources: a URL or a folder that holds GROUP/KIND_VERSION.json."""

import contextlib
import hashlib
import json
import re
import tempfile
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lads._clients.cache import Cache
from lads._clients.network import without_credentials
from lads._values.errors import ServiceError
from lads._values.objects import Json

PUBLIC_CATALOGS = (
    "https://raw.githubusercontent.com/fluxcd/flux-schema/9946a7cd4487b6d47cc9cd27d19ec8a274941af6/catalog/latest",
    "https://raw.githubusercontent.com/datreeio/CRDs-catalog/7b1e26ef9deea49293714d204c1a2270aab1178f",
)
_FILE = re.compile(r"[a-z0-9-]{1,63}(\.[a-z0-9-]{1,63}){1,9}/[a-z0-9]{1,63}_[a-z0-9]{1,63}\.json")
_SILENCE_SECONDS = 3
_DOWNLOAD_SECONDS = 30
_MAX_BYTES = 32_000_000
_MISS_SECONDS = 24 * 3600

Kind = tuple[str, str]


class SchemaCatalogs:
    """For one run. The first catalogue that has a kind wins, and a server that fails is not asked again."""

    def __init__(self, locations: Sequence[str], cache: Cache) -> None:
        self._locations = [each.rstrip("/") for each in locations if each != "none"]
        self._cache = cache
        self._answers: dict[Kind, Json | str] = {}
        self._down: dict[str, str] = {}

    def find(self, kinds: Iterable[Kind]) -> dict[Kind, Json | str]:
        """The schema of each (apiVersion, kind), or why there is none."""
        kinds = list(kinds)
        if new := [kind for kind in kinds if kind not in self._answers]:
            with ThreadPoolExecutor(8) as pool:
                self._answers |= zip(new, pool.map(self._find, new), strict=True)
        return {kind: self._answers[kind] for kind in kinds}

    def _find(self, kind: Kind) -> Json | str:
        group, _, version = kind[0].partition("/")
        file, troubles = f"{group}/{kind[1].lower()}_{version}.json", []
        for location in self._locations if _FILE.fullmatch(file) else ():
            try:
                if schema := (self._served if "://" in location else _in_folder)(location, file):
                    return schema
            except ServiceError as error:
                troubles.append(str(error))
        return troubles[0] if troubles else "no catalogue has it" if self._locations else "no catalogue is set"

    def _served(self, url: str, file: str) -> Json | None:
        """An empty file in the cache says that the catalogue lacks the kind."""
        folder = ("schemas", hashlib.sha256(without_credentials(url).encode()).hexdigest()[:16], file.split("/")[0])
        kept = self._cache.root.joinpath(*folder[:2], file)
        with contextlib.suppress(OSError, ServiceError):
            if data := kept.read_bytes():
                return _parsed(data, file)
            if self._cache.offline or time.time() - kept.stat().st_mtime < _MISS_SECONDS:
                return None
        if self._cache.offline:
            raise ServiceError("--offline forbids asking the catalogue")
        data = self._download(url, file)
        schema = _parsed(data, file) if data else None
        with contextlib.suppress(OSError, ServiceError):
            with tempfile.NamedTemporaryFile(dir=self._cache.folder(*folder), delete=False) as partial:
                partial.write(data)
            Path(partial.name).replace(kept)
        return schema

    def _download(self, url: str, file: str) -> bytes:
        import httpx

        host = without_credentials(url).split("/")[2]
        if host in self._down:
            raise ServiceError(self._down[host])
        data, started = bytearray(), time.monotonic()
        try:
            with httpx.stream("GET", f"{url}/{file}", timeout=_SILENCE_SECONDS) as response:
                if response.status_code == 404:
                    return b""
                response.raise_for_status()
                for chunk in response.iter_bytes():
                    data += chunk
                    if len(data) > _MAX_BYTES or time.monotonic() - started > _DOWNLOAD_SECONDS:
                        raise ServiceError(f"the catalogue's {file} is too large or too slow to download")
        except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
            is_answer = isinstance(error, httpx.HTTPStatusError)
            trouble = f"answers {response.status_code}" if is_answer else "is out of reach"
            self._down[host] = f"the catalogue at {host} {trouble}"
            raise ServiceError(self._down[host]) from error
        return bytes(data)


def _in_folder(folder: str, file: str) -> Json | None:
    path = Path(folder).expanduser()
    try:
        return _parsed((path / file).read_bytes(), file)
    except OSError as error:
        if isinstance(error, FileNotFoundError) and path.is_dir():
            return None
        raise ServiceError(f"cannot read the catalogue {folder}: {error.strerror}") from error


def _parsed(data: bytes, file: str) -> Json:
    """A proxy may answer with a page of its own, which would pass every object."""
    with contextlib.suppress(ValueError, RecursionError):
        schema = json.loads(data)
        if isinstance(schema, dict) and isinstance(schema.get("properties"), dict):
            return schema
    raise ServiceError(f"the catalogue's {file} is not a schema")
