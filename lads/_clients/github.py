"""GitHub and GitHub Enterprise Server."""

import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import httpx

from lads._clients.forge import Forge, ForgeRefusal
from lads._clients.http_trust import is_loopback
from lads._values.errors import InputError
from lads._values.paths import Json, lookup
from lads._values.pulls import Pull, Wording
from lads._values.runtime import Progress, silent

_DRAFT = "Draft: "
_RENEWAL_SECONDS = 1800  # an installation's token lasts an hour
_APP_ADVICE = {
    401: "Check that LADS_GITHUB_APP_KEY is a key of the app LADS_GITHUB_APP_ID, and that the clock is right",
    404: "Check --project and --forge-url, and that the app is installed on the project",
    422: "The app needs write access to contents and pull requests",
}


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

    @property
    def _pulls(self) -> str:
        return f"{self._api}/repos/{self.project}/pulls"

    def _headers(self) -> dict[str, str]:
        return super()._headers() | {"Accept": "application/vnd.github+json"}

    def pulls(self, *, only_open: bool = False, branch: str = "") -> Iterator[Pull]:
        query: Json = {"state": "open" if only_open else "all", "sort": "created", "direction": "desc", "per_page": 100}
        query |= {"head": f"{self.project.partition('/')[0]}:{branch}"} if branch else {}
        with self._reading():
            yield from (pull for pull in map(_pull, self._pages(self._pulls, query)) if branch in ("", pull.branch))

    def _create(self, branch: str, base: str, wording: Wording) -> Pull:
        request = {"head": branch, "base": base, "title": wording.title, "body": wording.body, "draft": wording.draft}
        try:
            response = self._send("POST", self._pulls, request)
        except ForgeRefusal as refusal:
            if "draft pull requests are not supported" not in str(refusal).lower():
                raise
            response = self._send("POST", self._pulls, request | {"title": _DRAFT + wording.title, "draft": False})
        with self._reading():
            return _pull(response.json())

    def update(self, pull: Pull, wording: Wording, *, close: bool = False) -> Pull:
        with self._reading():
            is_set = close or self._set_draft(pull, wording.draft)
            # Where a repository's plan has no drafts, the title says it.
            request = {"title": _DRAFT * (wording.draft and not is_set) + wording.title, "body": wording.body}
            request |= {"state": "closed"} if close else {}
            return _pull(self._send("PATCH", f"{self._pulls}/{pull.number}", request).json())

    def _set_draft(self, pull: Pull, draft: bool) -> bool:
        """Whether it worked. Only the GraphQL API can do this."""
        if not pull.node or pull.wording.draft == draft:
            return bool(pull.node)
        mutation = "convertPullRequestToDraft" if draft else "markPullRequestReadyForReview"
        query = f"mutation($id: ID!) {{ {mutation}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}"
        request = {"query": query, "variables": {"id": pull.node}}
        return not self._send("POST", f"{self._api.removesuffix('/v3')}/graphql", request).json().get("errors")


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
            with self._reading():
                url = f"{self._api}/repos/{self.project}/installation"
                installation = int(self._request("GET", url, headers, advice=_APP_ADVICE).json()["id"])
                url = f"{self._api}/app/installations/{installation}/access_tokens"
                self._token = self._request("POST", url, headers, scope, advice=_APP_ADVICE).json()["token"]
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


def _pull(item: Json) -> Pull:
    is_own = lookup(item, ("head", "repo", "id")) == lookup(item, ("base", "repo", "id"))
    is_titled_draft = item["title"].startswith(_DRAFT) and not item.get("draft")
    return Pull(
        item["number"],
        item["html_url"],
        "merged" if item.get("merged_at") else item["state"],
        item["head"]["ref"] if is_own else "",
        datetime.fromisoformat(item["created_at"]),
        Wording(item["title"].removeprefix(_DRAFT), item.get("body") or "", bool(item.get("draft")) or is_titled_draft),
        "" if is_titled_draft else item.get("node_id", ""),
    )
