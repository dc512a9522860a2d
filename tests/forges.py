"""Forges on loopback: a real Gitea, and stand-ins for GitHub and GitLab that follow their API documentation.

PYTEST_DONT_REWRITE, since test modules import it before they name it as a plugin.
"""

import contextlib
import json
import os
import secrets
import subprocess
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx
import jwt
import pytest
from model_server import serving
from staged_cluster import eventually

from lads._clients.network import free_port
from lads._clients.programs import NoBuildError, install, tethered

_POLLER = httpx.Client(trust_env=False, headers={"Connection": "close"})
_GITEA_SETTINGS = """\
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
DISABLE_GIT_HOOKS = true
[api]
MAX_RESPONSE_ITEMS = 3
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = warn
"""


def git(folder, *words):
    person = ["-c", "user.name=tester", "-c", "user.email=tester@example.test", "-c", "commit.gpgsign=false"]
    done = subprocess.run(["git", *person, *words], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def push(checkout, files, message="Change the sources", branch="main"):
    for name, text in files.items():
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        (checkout / name).write_bytes(text.encode())
    git(checkout, "add", "-A")
    git(checkout, "commit", "-qm", message)
    git(checkout, "push", "-q", "origin", f"HEAD:refs/heads/{branch}")


def checkout_of(origin, folder, files):
    folder.mkdir(parents=True)
    git(folder, "init", "-q", "-b", "main")
    git(folder, "remote", "add", "origin", str(origin))
    push(folder, files, "Add the sources")
    return folder


def answers(url):
    with contextlib.suppress(httpx.HTTPError):
        return _POLLER.get(url).is_success
    return False


@contextlib.contextmanager
def gitea_server(cache, folder):
    """Yields its address and a token of the user `ops`."""
    try:
        program = install(cache, "Gitea", ["gitea >=1.25,<2"]) / "gitea"
    except NoBuildError as error:
        pytest.skip(str(error))
    port = free_port()
    (folder / "app.ini").write_text(_GITEA_SETTINGS.format(port=port))
    command = [program, "--work-path", folder, "--config", folder / "app.ini"]
    env = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    with tethered([*command, "web"], folder / "log", env):
        eventually(lambda: answers(f"http://127.0.0.1:{port}/api/healthz"), 180)
        user = ["--username", "ops", "--email", "ops@example.test", "--random-password", "--must-change-password=false"]
        made = subprocess.run(
            [*command, "admin", "user", "create", *user, "--access-token"], env=env, capture_output=True, text=True
        )
        token = next(line.split()[-1] for line in made.stdout.splitlines() if line.startswith("Access token"))
        yield f"http://127.0.0.1:{port}", token


@dataclass
class Seen:
    """A pull request, as a test looks at it."""

    number: int
    title: str
    body: str
    state: str
    branch: str
    draft: bool


class GiteaProject:
    """A new private repository."""

    kind = "gitea"

    def __init__(self, server):
        self.url, self.token = server
        self.project = f"ops/sources-{secrets.token_hex(4)}"
        self.origin = f"{self.url}/{self.project}.git"
        self.push_url = self.origin.replace("://", f"://ops:{self.token}@")
        self._api = httpx.Client(
            base_url=f"{self.url}/api/v1", headers={"Authorization": f"token {self.token}"}, trust_env=False, timeout=60
        )
        created = self._api.post(
            "/user/repos", json={"name": self.project[4:], "private": True, "default_branch": "main"}
        )
        created.raise_for_status()

    def call(self, method, path, **body):
        return self._api.request(method, f"/repos/{self.project}{path}", json=body or None)

    def pulls(self):
        found = []
        while (page := self.call("GET", f"/pulls?state=all&limit=3&page={len(found) // 3 + 1}")).is_success:
            found += page.json()
            if len(page.json()) < 3:
                break
        return [
            Seen(each["number"], each["title"], each["body"], each["state"], each["head"]["label"], each["draft"])
            for each in reversed(found)
        ]

    def close(self, number):
        self.call("PATCH", f"/pulls/{number}", state="closed").raise_for_status()

    def rendered(self, text):
        return self._api.post("/markdown", json={"Text": text, "Mode": "comment", "Context": self.project}).text

    def merge(self, number):
        eventually(lambda: self.call("POST", f"/pulls/{number}/merge", Do="merge").is_success)


@dataclass
class StandIn:
    """It gives two pull requests a page. `mishaps` are (method, status, headers, body), each answered once."""

    kind: str
    push_url: Path
    url: str = ""
    token: str = field(default_factory=lambda: secrets.token_hex(20))
    project: str = "ops/sources"
    stored: list = field(default_factory=list)
    mishaps: list = field(default_factory=list)
    requests: list = field(default_factory=list)
    has_drafts: bool = True
    loses_next_answer: bool = False
    app_key: object = None

    @property
    def origin(self):
        return self.push_url

    def pulls(self):
        return [Seen(*(each[key] for key in Seen.__annotations__)) for each in self.stored]

    def close(self, number):
        self.stored[number - 1]["state"] = "closed"

    def add(self, branch, title="Something else", body="", draft=False, is_fork=False):
        entry = {"number": len(self.stored) + 1, "title": title, "body": body, "state": "open", "branch": branch}
        self.stored.append(entry | {"draft": draft, "created": datetime.now(UTC).isoformat(), "is_fork": is_fork})
        return self.stored[-1]

    def answer(self, method, address, headers, body):
        self.requests.append(f"{method} {address}")
        if self.app_key and address in ("/repos/ops/sources/installation", "/app/installations/7/access_tokens"):
            return self._as_app(method, headers["Authorization"].removeprefix("Bearer "), body)
        if headers.get("Authorization") != f"Bearer {self.token}":
            return 401, {}, {"message": f"Bad credentials: {headers.get('Authorization')}"}
        if self.mishaps and self.mishaps[0][0] == method:
            return self.mishaps.pop(0)[1:]
        path, query = urlsplit(address).path, dict(parse_qsl(urlsplit(address).query))
        collection = {"github": "/repos/ops/sources/pulls", "gitlab": "/api/v4/projects/ops%2Fsources/merge_requests"}
        if (method, path, self.kind) == ("POST", "/graphql", "github"):
            return self._set_draft(body)
        if path == collection[self.kind]:
            return self._list(path, query) if method == "GET" else self._create(body)
        if (
            path.rpartition("/")[0] == collection[self.kind]
            and method == {"github": "PATCH", "gitlab": "PUT"}[self.kind]
        ):
            return self._update(self.stored[int(path.rpartition("/")[2]) - 1], body)
        return 404, {}, {"message": "Not Found"}

    def _as_app(self, method, signed, body):
        """A new token ends the last, as if an hour had passed."""
        try:
            claims = jwt.decode(signed, self.app_key, ["RS256"], issuer="4711", options={"verify_iat": False})
        except jwt.PyJWTError:
            return 401, {}, {"message": "A JSON web token could not be decoded"}
        if method == "GET":
            return 200, {}, {"id": 7}
        assert (claims["exp"] - claims["iat"], body["repositories"]) == (600, ["sources"])
        self.token = f"ghs_{secrets.token_hex(18)}"
        return 201, {}, {"token": self.token}

    def _list(self, path, query):
        branch = query.get("source_branch") or query.get("head", "").removeprefix("ops:")
        states = {"all": ("open", "closed"), "open" if self.kind == "github" else "opened": ("open",)}[query["state"]]
        found = [each for each in reversed(self.stored) if each["state"] in states and branch in ("", each["branch"])]
        page = int(query.get("page", 1))
        more = (
            {"link": f'<{self.url}{path}?page={page + 1}>; rel="next"'}
            if self.kind == "github"
            else {"x-next-page": str(page + 1)}
        )
        return (
            200,
            more if len(found) > 2 * page else {},
            [self._shown(each) for each in found[2 * page - 2 : 2 * page]],
        )

    def _create(self, body):
        branch = body["head" if self.kind == "github" else "source_branch"]
        git(self.push_url, "rev-parse", "--verify", f"refs/heads/{branch}")
        if any((each["branch"], each["state"], each["is_fork"]) == (branch, "open", False) for each in self.stored):
            if self.kind == "gitlab":
                return 409, {}, {"message": ["Another open merge request already exists for this source branch: !1"]}
            return 422, {}, {"message": "Validation Failed", "errors": [{"message": "A pull request already exists."}]}
        if body.get("draft") and not self.has_drafts:
            return 422, {}, {"message": "Draft pull requests are not supported in this repository."}
        if len(body.get("body", "")) > 65_536:
            return 422, {}, {"message": "Validation Failed", "errors": [{"message": "body is too long"}]}
        answer = self._update(self.add(branch, draft=body.get("draft", False)), body)[2]
        is_lost, self.loses_next_answer = self.loses_next_answer, False
        return (502, {}, "Bad Gateway") if is_lost else (201, {}, answer)

    def _update(self, entry, body):
        entry |= {"title": body["title"], "body": body["body" if self.kind == "github" else "description"]}
        if self.kind == "gitlab":
            entry["draft"] = body["title"].startswith("Draft:")
        if (body.get("state") == "closed") if self.kind == "github" else (body.get("state_event") == "close"):
            entry["state"] = "closed"
        return 200, {}, self._shown(entry)

    def _set_draft(self, body):
        if not self.has_drafts:
            return 200, {}, {"errors": [{"message": "Draft pull requests are not supported in this repository"}]}
        self.stored[int(body["variables"]["id"][3:]) - 1]["draft"] = "convertPullRequestToDraft" in body["query"]
        return 200, {}, {"data": {}}

    def _shown(self, entry):
        number, home = entry["number"], 2 if entry["is_fork"] else 1
        common = {"id": 900 + number, "title": entry["title"], "draft": entry["draft"], "created_at": entry["created"]}
        if self.kind == "github":
            sides = {"head": {"ref": entry["branch"], "repo": {"id": home}}, "base": {"ref": "main", "repo": {"id": 1}}}
            names = {"number": number, "node_id": f"PR_{number}", "html_url": f"{self.url}/ops/sources/pull/{number}"}
            return common | sides | names | {"body": entry["body"] or None, "state": entry["state"], "merged_at": None}
        sides = {"source_branch": entry["branch"], "source_project_id": home, "target_project_id": 1}
        names = {"iid": number, "web_url": f"{self.url}/ops/sources/-/merge_requests/{number}"}
        return (
            common | sides | names | {"description": entry["body"], "state": entry["state"].replace("open", "opened")}
        )


@contextlib.contextmanager
def stand_in(kind, folder):
    """Its repository is a bare one in `folder`."""
    git(folder, "init", "-q", "--bare", "-b", "main", "origin.git")
    forge = StandIn(kind, folder / "origin.git")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
            status, headers, answer = forge.answer(self.command, self.path, self.headers, sent)
            data = json.dumps(answer).encode()
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(data)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

        do_POST = do_PATCH = do_PUT = do_GET

        def log_message(self, *args):
            pass

    with serving(Handler) as forge.url:
        yield forge


@pytest.fixture
def github(tmp_path):
    with stand_in("github", tmp_path) as forge:
        yield forge


@pytest.fixture(scope="session")
def gitea(cache, tmp_path_factory):
    with gitea_server(cache, tmp_path_factory.mktemp("gitea")) as server:
        yield server
