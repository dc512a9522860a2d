"""Gitea."""

import time
from collections.abc import Iterator, Mapping
from datetime import datetime

import httpx

from lads._clients.forge import Forge, ForgeRefusal
from lads._values.paths import Json, lookup
from lads._values.pulls import Pull, Wording

_DRAFT = "WIP: "
_PUSH_WAITS = (0.2, 0.5, 1, 2, 4, 8)


class Gitea(Forge):
    name = "Gitea"
    git_user = "oauth2"

    @property
    def _pulls(self) -> str:
        return f"{self.site.removesuffix('/api/v1')}/api/v1/repos/{self.project}/pulls"

    def _headers(self) -> dict[str, str]:
        return {"Authorization": f"token {self.token}"}

    def pulls(self, *, only_open: bool = False, branch: str = "") -> Iterator[Pull]:
        """Gitea cannot filter by branch."""
        pages = self._pages(self._pulls, {"state": "open" if only_open else "all", "limit": 50})
        with self._reading():
            yield from (pull for pull in map(_pull, filter(None, pages)) if branch in ("", pull.branch))

    def _create(self, branch: str, base: str, wording: Wording) -> Pull:
        with self._reading():
            return _pull(self._send("POST", self._pulls, {"head": branch, "base": base, **_fields(wording)}).json())

    def _send(
        self, method: str, url: str, body: Json | None = None, query: Mapping[str, str | int] | None = None
    ) -> httpx.Response:
        """Gitea takes a push in after Git has returned, and until then it answers 404."""
        waits = iter(_PUSH_WAITS[: 4 if method == "GET" else None])
        while True:
            try:
                return super()._send(method, url, body, query)
            except ForgeRefusal as refusal:
                if refusal.status != 404 or (wait := next(waits, None)) is None:
                    raise
                time.sleep(wait)

    def update(self, pull: Pull, wording: Wording, *, close: bool = False) -> Pull:
        request = _fields(wording) | ({"state": "closed"} if close else {})
        with self._reading():
            return _pull(self._send("PATCH", f"{self._pulls}/{pull.number}", request).json())


def _fields(wording: Wording) -> Json:
    return {"title": _DRAFT * wording.draft + wording.title, "body": wording.body}


def _pull(item: Json) -> Pull:
    is_own = lookup(item, ("head", "repo_id")) == lookup(item, ("base", "repo_id"))
    return Pull(
        item["number"],
        item["html_url"],
        "merged" if item.get("merged") else item["state"],
        # Once a branch is deleted, `ref` no longer names it.
        item["head"]["label"] if is_own else "",
        datetime.fromisoformat(item["created_at"]),
        Wording(item["title"].removeprefix(_DRAFT), item.get("body") or "", item["title"].startswith(_DRAFT)),
    )
