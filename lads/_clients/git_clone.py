"""A clone of lads' own, to commit and push from.

Its files are the committed bytes: no hook, filter or line-ending conversion runs. A password reaches Git through the
environment, for one host, and is never part of a command line.
"""

import os
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from email.utils import parseaddr
from pathlib import Path
from urllib.parse import unquote, urlsplit

from lads._clients.git import is_git_url, without_credentials
from lads._values.errors import InputError, ServiceError

_SECONDS = 900
_HISTORY = 50
_HELPER = '!f() { test "$1" != get || printf "username=%s\\npassword=%s\\n" "$LADS_GIT_USER" "$LADS_GIT_PASSWORD"; }; f'
_CONFIG = (("core.hooksPath", os.devnull), ("core.fsmonitor", "false"), ("gc.autoDetach", "false"))
_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
# Any other GIT_ variable, as a hook sets them, could point Git at the user's own repository.
_INHERITED = ("GIT_SSH", "GIT_SSL", "GIT_ASKPASS", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH")


@dataclass(frozen=True)
class Origin:
    """`folder` is where in the repository the sources are. `branch` is the one that the user has checked out."""

    url: str = field(repr=False)
    folder: str = ""
    branch: str = ""


@dataclass(frozen=True)
class Commit:
    id: str
    tree: str
    parents: tuple[str, ...]
    message: str


def origin_of(checkout: Path, *, or_itself: bool = False) -> Origin:
    """Only reads the checkout. With `or_itself`, one that has no origin stands for it."""
    try:
        top, folder = _git(checkout, "rev-parse", "--show-toplevel", "--show-prefix").split("\n")[:2]
        is_alone = or_itself and "origin" not in _git(checkout, "remote").split()
        url = top if is_alone else _git(checkout, "remote", "get-url", "--push", "origin").strip()
    except ServiceError as error:
        raise InputError(f"--repo {checkout} must be a Git checkout with a remote named origin: {error}") from error
    is_remote = is_git_url(url) or ":" in url.partition("/")[0]
    branch = _git(checkout, "branch", "--show-current").strip()
    return Origin(url if is_remote else str(Path(top, url)), folder.rstrip("/"), branch)


class Clone:
    def __init__(
        self, path: Path, origin: Origin, login: Callable[[], tuple[str, str]] | None, ca_file: Path | None = None
    ) -> None:
        """`login` gives a user and a password, which may change. One in the origin's address wins."""
        self.path, self.origin = path, origin
        self._login: Callable[[], tuple[str, str]] | None = None
        config, url = list(_CONFIG), origin.url
        self._env = {"GIT_SSL_CAINFO": str(ca_file.resolve())} if ca_file else {}
        if url.startswith(("http://", "https://")):
            url, address = without_credentials(url), urlsplit(url)
            if address.password or (address.username and not login):
                self._login = lambda: (unquote(address.username or ""), unquote(address.password or ""))
            else:
                self._login = login
            if self._login:
                helper = f"credential.{address.scheme}://{urlsplit(url).netloc}.helper"
                config += [(helper, ""), (helper, _HELPER)]
        config += [("remote.origin.url", url)]
        self._env["GIT_CONFIG_COUNT"] = str(len(config))
        for index, (key, value) in enumerate(config):
            self._env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        self._git("init", "--quiet", "--template=")
        (path / ".git/info").mkdir(exist_ok=True)
        (path / ".git/info/attributes").write_text("* -text -filter -ident -working-tree-encoding\n")

    @property
    def root(self) -> Path:
        return (self.path / self.origin.folder).resolve()

    def default_branch(self) -> str:
        first = self._git("ls-remote", "--symref", "origin", "HEAD").partition("\t")[0]
        return first.removeprefix("ref: refs/heads/") if first.startswith("ref: ") else self.origin.branch or "main"

    def fetch(self, branch: str) -> str:
        """The origin's newest commit of a branch."""
        self._git("fetch", "--quiet", "--no-tags", f"--depth={_HISTORY}", "origin", f"refs/heads/{branch}")
        return self._git("rev-parse", "FETCH_HEAD").strip()

    def check_out(self, commit: str) -> None:
        self._git("checkout", "--quiet", "--force", "--detach", commit)
        if not (self.root.is_dir() and self.root.is_relative_to(self.path.resolve())):
            raise InputError(f"the base branch of origin has no folder {self.origin.folder}. Push it first")

    def tip(self, branch: str) -> Commit | None:
        """Of a branch on the origin."""
        if f"\trefs/heads/{branch}\n" not in self._git("ls-remote", "origin", f"refs/heads/{branch}"):
            return None
        name = self.fetch(branch)
        header, _, message = self._git("cat-file", "commit", name).partition("\n\n")
        fields = [line.split(" ", 1) for line in header.split("\n")]
        return Commit(name, fields[0][1], tuple(each[1] for each in fields if each[0] == "parent"), message)

    def tree_with(self, base: str, diff: str) -> str:
        """The diff's paths are relative to the sources' folder. No file changes."""
        index = {"GIT_INDEX_FILE": str(self.path.resolve() / ".git/edited-index")}
        folder = [f"--directory={self.origin.folder}"] if self.origin.folder else []
        self._git("read-tree", base, env=index)
        self._git("apply", "--cached", "--whitespace=nowarn", *folder, stdin=diff, env=index)
        return self._git("write-tree", env=index).strip()

    def changes(self, old: str, new: str) -> dict[str, str]:
        """Each file that differs between two trees, with the names of its old and new content."""
        parts = self._git("diff-tree", "-r", "-z", "--no-renames", old, new).split("\0")
        return dict(zip(parts[1::2], parts[:-1:2], strict=True))

    def commit(self, tree: str, parent: str, message: str, author: str) -> str:
        name, email = parseaddr(author)
        identity = {"NAME": name or email, "EMAIL": email}
        env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()}
        return self._git("commit-tree", "-p", parent, tree, stdin=message, env=env).strip()

    def push(self, branch: str, commit: str | None, replacing: Commit | None) -> None:
        """None deletes the branch. It fails if anyone has pushed there since `replacing` was read."""
        lease = f"--force-with-lease=refs/heads/{branch}:{replacing.id if replacing else ''}"
        self._git("push", "--quiet", "--no-follow-tags", lease, "origin", f"{commit or ''}:refs/heads/{branch}")

    def _git(self, *arguments: str, stdin: str = "", env: Mapping[str, str] | None = None) -> str:
        login = dict(zip(("LADS_GIT_USER", "LADS_GIT_PASSWORD"), self._login(), strict=True)) if self._login else {}
        return _git(self.path, *arguments, stdin=stdin, env={**self._env, **login, **(env or {})})


def _git(folder: Path, *arguments: str, stdin: str = "", env: Mapping[str, str] | None = None) -> str:
    own = {
        key: text
        for key, text in os.environ.items()
        if not key.startswith(("GIT_", "LADS_")) or key.startswith(_INHERITED)
    }
    try:
        run = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env={**own, **_ENVIRONMENT, **(env or {})},
            input=stdin.encode(errors="surrogateescape"),
            capture_output=True,
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise ServiceError(f"git {arguments[0]} took over {_SECONDS // 60} minutes") from None
    except OSError as error:
        raise ServiceError(f"git could not be run in {folder}: {error.strerror}") from error
    if run.returncode:
        said = without_credentials(" ".join(run.stderr.decode(errors="replace").split()))
        if "could not read Username" in said:
            said += ". The token is given to Git only if origin has the same host as --forge-url"
        password = (env or {}).get("LADS_GIT_PASSWORD")
        raise ServiceError(
            f"git {arguments[0]} failed: {(said.replace(password, '<token>') if password else said)[:500]}"
        )
    return run.stdout.decode(errors="surrogateescape")
