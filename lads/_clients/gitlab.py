"""GitLab, where a pull request is a merge request."""

from collections.abc import Iterator
from datetime import datetime
from urllib.parse import quote

from lads._clients.forge import Forge
from lads._values.paths import Json
from lads._values.pulls import Pull, Wording

_DRAFT = "Draft: "


class GitLab(Forge):
    name = "GitLab"
    git_user = "oauth2"

    @property
    def _pulls(self) -> str:
        return f"{self.site.removesuffix('/api/v4')}/api/v4/projects/{quote(self.project, safe='')}/merge_requests"

    def pulls(self, *, only_open: bool = False, branch: str = "") -> Iterator[Pull]:
        query: Json = {"state": "opened" if only_open else "all", "order_by": "created_at", "sort": "desc"}
        query |= {"per_page": 100} | ({"source_branch": branch} if branch else {})
        with self._reading():
            yield from (pull for pull in map(_pull, self._pages(self._pulls, query)) if branch in ("", pull.branch))

    def _create(self, branch: str, base: str, wording: Wording) -> Pull:
        request = {"source_branch": branch, "target_branch": base, "remove_source_branch": True, **_fields(wording)}
        with self._reading():
            return _pull(self._send("POST", self._pulls, request).json())

    def update(self, pull: Pull, wording: Wording, *, close: bool = False) -> Pull:
        request = _fields(wording) | ({"state_event": "close"} if close else {})
        with self._reading():
            return _pull(self._send("PUT", f"{self._pulls}/{pull.number}", request).json())


def _fields(wording: Wording) -> Json:
    return {"title": _DRAFT * wording.draft + wording.title, "description": wording.body}


def _pull(item: Json) -> Pull:
    return Pull(
        item["iid"],
        item["web_url"],
        item["state"] if item["state"] in ("closed", "merged") else "open",
        item["source_branch"] if item.get("source_project_id") == item.get("target_project_id") else "",
        datetime.fromisoformat(item["created_at"]),
        Wording(item["title"].removeprefix(_DRAFT), item.get("description") or "", item["title"].startswith(_DRAFT)),
    )
