"""GitHub, GitLab and Gitea: listing, opening and changing pull requests. There is no way to merge."""

import contextlib
import itertools
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, Literal
from urllib.parse import quote

import httpx

from lads._clients.network import is_loopback, trust, without_credentials
from lads._values.errors import InputError, ServiceError, TemporaryError
from lads._values.objects import Json, lookup
from lads._values.results import Pull, Wording
from lads._values.runtime import Progress, silent

_State = Literal["open", "closed", "merged"]
_SECONDS = 60
_RETRY_WAITS = (1, 3, 9)
_LONGEST_WAIT = 90
_UNSTATED_WAIT = 60
_PUSH_WAITS = (0.2, 0.5, 1, 2, 4, 8)
_RENEWAL_SECONDS = 1800  # an installation's token lasts an hour
_ADVICE = {
    401: "Check that LADS_FORGE_TOKEN is a token of this forge, and has not expired",
    403: "The token needs to write to the project's branches and pull requests",
    404: "Check --project and --forge-url, and that the token may see the project",
}
_APP_ADVICE = {
    401: "Check that LADS_GITHUB_APP_KEY is a key of the app LADS_GITHUB_APP_ID, and that the clock is right",
    404: "Check --project and --forge-url, and that the app is installed on the project",
    422: "The app needs write access to contents and pull requests",
}


class ForgeRefusal(ServiceError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Forge(ABC):
    name: ClassVar[str]
    git_user = "oauth2"  # goes with a token in Git over HTTP
    _draft = "Draft: "  # opens the title of a draft

    def __init__(
        self, url: str, project: str, token: str, ca_file: Path | None = None, progress: Progress = silent
    ) -> None:
        if not (token.isascii() and token.isprintable()):
            raise InputError("LADS_FORGE_TOKEN holds a line break or a character that is not ASCII. Copy it again")
        self.site, self.project, self._token = _site(url), project, token
        self._trust, self._progress = trust(ca_file), progress

    @property
    def token(self) -> str:
        return self._token

    def pulls(self, *, only_open: bool = False, branch: str = "") -> Iterator[Pull]:
        """Newest first. A page is fetched only when it is reached."""
        # Pages are counted here: behind a proxy, the links in an answer may name another host.
        for page in itertools.count(1):
            response = self._send("GET", params=self._query(only_open, branch) | {"page": page})
            with self._parsing():
                pulls = [self._pull(item) for item in response.json() if item]
            yield from (pull for pull in pulls if branch in ("", pull.branch))
            if not response.json() or not ("next" in response.links or response.headers.get("x-next-page")):
                return

    def create(self, branch: str, base: str, wording: Wording) -> Pull:
        """A forge takes one open pull request for a branch. If an earlier request got through, that one stands."""
        try:
            return self._create(branch, base, wording)
        except ForgeRefusal as refusal:
            if refusal.status in (409, 422) and (found := next(self.pulls(only_open=True, branch=branch), None)):
                return found
            raise

    @abstractmethod
    def update(self, pull: Pull, wording: Wording, *, close: bool = False) -> Pull: ...

    @abstractmethod
    def _create(self, branch: str, base: str, wording: Wording) -> Pull: ...

    @abstractmethod
    def _url(self) -> str:
        """Of the project's pull requests."""

    @abstractmethod
    def _query(self, only_open: bool, branch: str) -> Json: ...

    @abstractmethod
    def _pull(self, item: Json) -> Pull: ...

    def _headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"}

    def _title(self, wording: Wording) -> str:
        return self._draft + wording.title if wording.draft else wording.title

    def _wording(self, title: str, body: str | None, is_draft: bool = False) -> Wording:
        return Wording(title.removeprefix(self._draft), body or "", is_draft or title.startswith(self._draft))

    def _write(self, method: str, path: str, request: Json) -> Pull:
        with self._parsing():
            return self._pull(self._send(method, path, json=request).json())

    @contextlib.contextmanager
    def _parsing(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ServiceError(
                f"{self.site} does not answer like {self.name}. Check --forge and --forge-url"
            ) from error

    def _send(self, method: str, path: str = "", **options: Any) -> httpx.Response:
        return self._request(method, self._url() + path, self._headers(), **options)

    def _request(
        self, method: str, url: str, headers: Mapping[str, str], advice: Mapping[int, str] = _ADVICE, **options: Any
    ) -> httpx.Response:
        headers, waits = {"User-Agent": "lads", **headers}, iter(_RETRY_WAITS)
        while True:
            try:
                with httpx.Client(verify=self._trust, trust_env=not is_loopback(httpx.URL(url).host)) as client:
                    response = client.request(method, url, headers=headers, timeout=_SECONDS, **options)
            except (httpx.HTTPError, ValueError) as error:  # the latter is a proxy variable that httpx cannot use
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
        shown = without_credentials(str(text).replace(self._token, "<token>") if self._token else str(text))
        return " ".join(shown.split())[:300]


class GitHub(Forge):
    name = "GitHub"
    git_user = "x-access-token"

    @property
    def _api(self) -> str:
        """An API's own address is taken as it is. A site's is completed."""
        site = httpx.URL(self.site)
        if site.host == "github.com" or (site.host.endswith(".ghe.com") and not site.host.startswith("api.")):
            return f"https://api.{site.host}"
        is_api = site.host.startswith("api.") or site.path != "/" or is_loopback(site.host)
        return self.site if is_api else f"{self.site}/api/v3"

    def _url(self) -> str:
        return f"{self._api}/repos/{self.project}/pulls"

    def _headers(self) -> dict[str, str]:
        return super()._headers() | {"Accept": "application/vnd.github+json"}

    def _query(self, only_open: bool, branch: str) -> Json:
        query = {"state": "open" if only_open else "all", "sort": "created", "direction": "desc", "per_page": 100}
        return query | ({"head": f"{self.project.partition('/')[0]}:{branch}"} if branch else {})

    def _create(self, branch: str, base: str, wording: Wording) -> Pull:
        request = {"head": branch, "base": base, "title": wording.title, "body": wording.body, "draft": wording.draft}
        try:
            return self._write("POST", "", request)
        except ForgeRefusal as refusal:
            if "draft pull requests are not supported" not in str(refusal).lower():
                raise
            return self._write("POST", "", request | {"title": self._title(wording), "draft": False})

    def update(self, pull: Pull, wording: Wording, *, close: bool = False) -> Pull:
        # Where a repository's plan has no drafts, the title says it.
        title = wording.title if close or self._set_draft(pull, wording.draft) else self._title(wording)
        request = {"title": title, "body": wording.body} | ({"state": "closed"} if close else {})
        return self._write("PATCH", f"/{pull.number}", request)

    def _set_draft(self, pull: Pull, draft: bool) -> bool:
        """Whether it worked. Only the GraphQL API can do this."""
        if not pull.node or pull.wording.draft == draft:
            return bool(pull.node)
        mutation = "convertPullRequestToDraft" if draft else "markPullRequestReadyForReview"
        query = f"mutation($id: ID!) {{ {mutation}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}"
        url, request = f"{self._api.removesuffix('/v3')}/graphql", {"query": query, "variables": {"id": pull.node}}
        with self._parsing():
            return not self._request("POST", url, self._headers(), json=request).json().get("errors")

    def _pull(self, item: Json) -> Pull:
        is_own = lookup(item, ("head", "repo", "id")) == lookup(item, ("base", "repo", "id"))
        state: _State = "merged" if item.get("merged_at") else item["state"]
        branch, created = item["head"]["ref"] if is_own else "", datetime.fromisoformat(item["created_at"])
        wording = self._wording(item["title"], item.get("body"), bool(item.get("draft")))
        node = "" if wording.draft and not item.get("draft") else item.get("node_id", "")
        return Pull(item["number"], item["html_url"], state, branch, created, wording, node)


class GitHubApp(GitHub):
    """Acts as an app's installation, with tokens that are good for this one project."""

    def __init__(
        self, url: str, project: str, app: str, key: str, ca_file: Path | None = None, progress: Progress = silent
    ) -> None:
        super().__init__(url, project, "", ca_file, progress)
        self._app, self._key, self._renew_at = app, key, 0.0
        self._signed()

    @property
    def token(self) -> str:
        if time.time() >= self._renew_at:
            headers = {"Authorization": f"Bearer {self._signed()}", "Accept": "application/vnd.github+json"}
            rights = {"contents": "write", "pull_requests": "write"}
            scope = {"repositories": [self.project.partition("/")[2]], "permissions": rights}
            with self._parsing():
                url = f"{self._api}/repos/{self.project}/installation"
                installation = int(self._request("GET", url, headers, _APP_ADVICE).json()["id"])
                url = f"{self._api}/app/installations/{installation}/access_tokens"
                self._token = self._request("POST", url, headers, _APP_ADVICE, json=scope).json()["token"]
            self._renew_at = time.time() + _RENEWAL_SECONDS
        return self._token

    def _signed(self) -> str:
        """GitHub takes ten minutes at most, and advises a minute's allowance for clocks."""
        import jwt

        now = int(time.time())
        try:
            return jwt.encode({"iss": self._app, "iat": now - 60, "exp": now + 540}, self._key, "RS256")
        except (ValueError, TypeError, AttributeError, jwt.PyJWTError):
            raise InputError(
                "LADS_GITHUB_APP_KEY must be the whole text of the app's private key, a .pem file"
            ) from None


class GitLab(Forge):
    name = "GitLab"

    def _url(self) -> str:
        return f"{self.site.removesuffix('/api/v4')}/api/v4/projects/{quote(self.project, safe='')}/merge_requests"

    def _query(self, only_open: bool, branch: str) -> Json:
        query = {"state": "opened" if only_open else "all", "order_by": "created_at", "sort": "desc", "per_page": 100}
        return query | ({"source_branch": branch} if branch else {})

    def _create(self, branch: str, base: str, wording: Wording) -> Pull:
        request = {"source_branch": branch, "target_branch": base, "remove_source_branch": True}
        return self._write("POST", "", request | {"title": self._title(wording), "description": wording.body})

    def update(self, pull: Pull, wording: Wording, *, close: bool = False) -> Pull:
        request = {"title": self._title(wording), "description": wording.body}
        return self._write("PUT", f"/{pull.number}", request | ({"state_event": "close"} if close else {}))

    def _pull(self, item: Json) -> Pull:
        state: _State = item["state"] if item["state"] in ("closed", "merged") else "open"
        branch = item["source_branch"] if item.get("source_project_id") == item.get("target_project_id") else ""
        wording = self._wording(item["title"], item.get("description"))
        return Pull(item["iid"], item["web_url"], state, branch, datetime.fromisoformat(item["created_at"]), wording)


class Gitea(Forge):
    name = "Gitea"
    _draft = "WIP: "

    def _url(self) -> str:
        return f"{self.site.removesuffix('/api/v1')}/api/v1/repos/{self.project}/pulls"

    def _headers(self) -> dict[str, str]:
        return {"Authorization": f"token {self.token}"}

    def _query(self, only_open: bool, branch: str) -> Json:
        """Gitea cannot filter by branch."""
        return {"state": "open" if only_open else "all", "limit": 50}

    def _create(self, branch: str, base: str, wording: Wording) -> Pull:
        return self._write(
            "POST", "", {"head": branch, "base": base, "title": self._title(wording), "body": wording.body}
        )

    def update(self, pull: Pull, wording: Wording, *, close: bool = False) -> Pull:
        request = {"title": self._title(wording), "body": wording.body} | ({"state": "closed"} if close else {})
        return self._write("PATCH", f"/{pull.number}", request)

    def _send(self, method: str, path: str = "", **options: Any) -> httpx.Response:
        """Gitea takes a push in after Git has returned, and until then it answers 404."""
        for wait in _PUSH_WAITS[: 4 if method == "GET" else None]:
            try:
                return super()._send(method, path, **options)
            except ForgeRefusal as refusal:
                if refusal.status != 404:
                    raise
                time.sleep(wait)
        return super()._send(method, path, **options)

    def _pull(self, item: Json) -> Pull:
        is_own = lookup(item, ("head", "repo_id")) == lookup(item, ("base", "repo_id"))
        branch = item["head"]["label"] if is_own else ""  # once a branch is deleted, `ref` no longer names it
        state: _State = "merged" if item.get("merged") else item["state"]
        created, wording = datetime.fromisoformat(item["created_at"]), self._wording(item["title"], item.get("body"))
        return Pull(item["number"], item["html_url"], state, branch, created, wording)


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
