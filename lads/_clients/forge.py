"""What lads needs of a forge, and the HTTP that all three share. There is no way to merge."""

import contextlib
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

import httpx

from lads._clients.http_trust import is_loopback, trust
from lads._values.errors import InputError, ServiceError, TemporaryError
from lads._values.paths import Json
from lads._values.pulls import Pull, Wording
from lads._values.runtime import Progress, silent

_SECONDS = 60
_RETRY_WAITS = (1, 3, 9)
_LONGEST_WAIT = 90
_UNSTATED_WAIT = 60
_ADVICE = {
    401: "Check that LADS_FORGE_TOKEN is a token of this forge, and has not expired",
    403: "The token needs to write to the project's branches and pull requests",
    404: "Check --project and --forge-url, and that the token may see the project",
}


class ForgeRefusal(ServiceError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Forge(ABC):
    name: ClassVar[str]
    git_user: ClassVar[str]
    """The user name that goes with a token in Git over HTTP."""

    def __init__(
        self, url: str, project: str, token: str, ca_file: Path | None = None, progress: Progress = silent
    ) -> None:
        if not (token.isascii() and token.isprintable()):
            raise InputError("LADS_FORGE_TOKEN holds a line break or a character that is not ASCII. Copy it again")
        self.site = _site(url)
        self.project, self._token = project, token
        self._trust, self._progress = trust(ca_file), progress

    @property
    def token(self) -> str:
        return self._token

    @abstractmethod
    def pulls(self, *, only_open: bool = False, branch: str = "") -> Iterator[Pull]:
        """Newest first. A page is fetched only when it is reached."""

    @abstractmethod
    def _create(self, branch: str, base: str, wording: Wording) -> Pull: ...

    @abstractmethod
    def update(self, pull: Pull, wording: Wording, *, close: bool = False) -> Pull: ...

    def create(self, branch: str, base: str, wording: Wording) -> Pull:
        """A forge takes one open pull request for a branch. If an earlier request got through, that one stands."""
        try:
            return self._create(branch, base, wording)
        except ForgeRefusal as refusal:
            found = next(self.pulls(only_open=True, branch=branch), None) if refusal.status in (409, 422) else None
            if found is None:
                raise
            return found

    def _headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"}

    def _pages(self, url: str, query: Mapping[str, str | int]) -> Iterator[Json]:
        """Only the page number is taken from an answer: behind a proxy, its links may name another host."""
        page = 1
        while True:
            response = self._send("GET", url, query={**query, "page": page})
            items = response.json()
            yield from items
            if not items or not ("next" in response.links or response.headers.get("x-next-page")):
                return
            page += 1

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ServiceError(
                f"{self.site} does not answer like {self.name}. Check --forge and --forge-url"
            ) from error

    def _send(
        self, method: str, url: str, body: Json | None = None, query: Mapping[str, str | int] | None = None
    ) -> httpx.Response:
        return self._request(method, url, self._headers(), body, query)

    def _request(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: Json | None = None,
        query: Mapping[str, str | int] | None = None,
        advice: Mapping[int, str] = _ADVICE,
    ) -> httpx.Response:
        headers, waits = {"User-Agent": "lads", **headers}, iter(_RETRY_WAITS)
        while True:
            try:
                with httpx.Client(verify=self._trust, trust_env=not is_loopback(httpx.URL(url).host)) as client:
                    response = client.request(method, url, json=body, params=query, headers=headers, timeout=_SECONDS)
            except httpx.HTTPError as error:
                raise TemporaryError(f"{self.name} at {self.site} does not answer: {self._quote(error)}") from None
            if response.is_success:
                return response
            status, throttled = response.status_code, _throttled_for(response)
            said = f"{self.name} at {self.site} answered {status}: {self._quote(_complaint(response))}"
            if throttled is None and status < 500:
                cure = advice.get(404 if response.is_redirect else status)
                raise ForgeRefusal(f"{said}. {cure}" if cure else said, status)
            wait = next(waits, None)
            if wait is None or (throttled or 0) > _LONGEST_WAIT:
                raise TemporaryError(said + (f". Its rate limit lifts in {throttled:.0f} s" if throttled else ""))
            self._progress(f"{said}. Trying again in {throttled or wait:.0f} s")
            time.sleep(throttled or wait)

    def _quote(self, text: object) -> str:
        return " ".join((str(text).replace(self._token, "<token>") if self._token else str(text)).split())[:300]


def _site(url: str) -> str:
    try:
        parsed = httpx.URL(url.strip() if "://" in url else f"https://{url.strip()}")
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.userinfo or parsed.query:
        raise InputError("--forge-url must be an address such as https://git.example.com, with no credentials in it")
    return str(parsed).rstrip("/")


def _throttled_for(response: httpx.Response) -> float | None:
    """Seconds to wait, or None if this is no rate limit. GitHub also throttles with 403."""
    if response.status_code not in (403, 429):
        return None
    headers = response.headers
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdecimal():
        return max(1, int(headers["x-ratelimit-reset"]) - time.time())
    return _UNSTATED_WAIT if response.status_code == 429 or "rate limit" in response.text.lower() else None


def _complaint(response: httpx.Response) -> str:
    try:
        answer: Any = response.json()
        return " ".join(str(answer[key]) for key in ("message", "error", "errors") if answer.get(key))
    except (ValueError, AttributeError):
        return response.reason_phrase
