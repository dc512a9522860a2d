"""`lads pr`, for the command line and the bot: fix in a clone of lads' own, and offer the edit as a pull request."""

import contextlib
import posixpath
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from email.utils import parseaddr
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from lads._agent.fix import RunDetails
from lads._api.fix import fix_incident
from lads._api.intake import result_without_a_run
from lads._api.settings import Settings, Words, cache_of, source_options
from lads._api.wiring import ModelOptions
from lads._clients.cluster import ApiRefusal, Cluster
from lads._clients.forges import Forge, Gitea, GitHub, GitHubApp, GitLab
from lads._clients.git import Clone, GitOrigin
from lads._deliver.pulls.description import body_of
from lads._deliver.pulls.proposal import PullProposal, branch_name, commits_of, pull_title
from lads._deliver.pulls.publish import PendingPull, PullPolicy, marker_for, open_pulls, publish, withdraw_stale
from lads._sources.workspace import Workspace
from lads._values.errors import InputError, TemporaryError
from lads._values.incidents import Incident, InlineSource, PathSource
from lads._values.objects import Resource
from lads._values.results import PullReport, Result, Wording
from lads._values.runtime import Progress, silent

_FORGES: dict[str, type[Forge]] = {"github": GitHub, "gitlab": GitLab, "gitea": Gitea}
_PUBLIC_SITES = {"github": "https://github.com", "gitlab": "https://gitlab.com"}


class PullSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="LADS_", env_ignore_empty=True, frozen=True, extra="forbid", str_strip_whitespace=True
    )

    forge: Literal["github", "gitlab", "gitea"] | None = None
    forge_url: str | None = None
    forge_token: SecretStr | None = None
    github_app_id: str | int | None = None
    github_app_key: SecretStr | None = None
    forge_ca_file: Path | None = None
    project: str | None = None
    base: str | None = None
    environment: str = ""
    author: str = "lads <lads@noreply.invalid>"
    max_open: int = Field(10, ge=0)
    max_per_hour: int = Field(4, ge=0)
    ignore: Words = ()
    allowed_paths: Words = ()

    @field_validator("forge", mode="before")
    @classmethod
    def _in_any_case(cls, value: Any) -> Any:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("project")
    @classmethod
    def _is_a_path(cls, value: str | None) -> str | None:
        path = value and value.strip("/").removesuffix(".git")
        if path is not None and not re.fullmatch(r"\w[\w.-]*(/(?!\.+(/|$))[\w.-]+)+", path, re.ASCII):
            raise ValueError("it must be OWNER/NAME")
        return path

    @field_validator("author")
    @classmethod
    def _has_an_address(cls, value: str) -> str:
        if "@" not in parseaddr(value)[1]:
            raise ValueError("it must be Name <address>")
        return value

    @property
    def token(self) -> str:
        return self.forge_token.get_secret_value().strip() if self.forge_token else ""

    @property
    def app_key(self) -> str:
        """A variable often holds a key on one line, with its line breaks spelt out."""
        return self.github_app_key.get_secret_value().replace("\\n", "\n").strip() if self.github_app_key else ""

    @property
    def rules(self) -> PullPolicy:
        return PullPolicy(self.ignore, self.allowed_paths, self.max_open, self.max_per_hour)


def forge_of(settings: PullSettings, progress: Progress) -> Forge:
    """Sends nothing yet."""
    if not (settings.forge and settings.project):
        raise InputError("name the forge and the project, as in --forge github --project OWNER/NAME")
    if not (url := settings.forge_url or _PUBLIC_SITES.get(settings.forge)):
        raise InputError(f"--forge {settings.forge} needs the server's address in --forge-url")
    if settings.github_app_id or settings.app_key:
        if not (settings.github_app_id and settings.app_key and settings.forge == "github"):
            raise InputError("a GitHub App needs --forge github, LADS_GITHUB_APP_ID and LADS_GITHUB_APP_KEY")
        app = str(settings.github_app_id)
        return GitHubApp(url, settings.project, app, settings.app_key, settings.forge_ca_file, progress)
    if not settings.token:
        raise InputError("set LADS_FORGE_TOKEN to a token that may push branches and open pull requests")
    return _FORGES[settings.forge](url, settings.project, settings.token, settings.forge_ca_file, progress)


_TRIES = 3
_ELSEWHERE = "lads-elsewhere"


@dataclass(frozen=True)
class PullOutcome:
    """`base` is the commit that was fixed. `files` are named from the top of the repository."""

    result: Result
    pull: PullReport
    base: str
    files: tuple[str, ...]
    details: RunDetails | None = None


@dataclass(frozen=True)
class Project:
    """A repository on a forge. With no `forge`, nothing is pushed or asked: that is a dry run.

    `namespaces` are those that the user has named as this repository's.
    """

    clone: Clone
    base: str
    forge: Forge | None
    settings: PullSettings
    namespaces: Sequence[str] = ()

    def offer_fix(
        self,
        incident: Incident,
        settings_in: Callable[[Path], Settings],
        *,
        live: Cluster | None = None,
        progress: Progress = silent,
        model_options: ModelOptions | None = None,
    ) -> PullOutcome:
        """The fix is made on the origin's base branch, and made again if that changes the same files meanwhile."""
        if nothing := result_without_a_run(incident):
            return PullOutcome(nothing, PullReport("none", "there is no incident"), "", ())
        newest = self.clone.fetch(self.base)
        for _ in range(_TRIES):
            self.clone.check_out(base := newest)
            own, runs = self._in_clone(incident), list[RunDetails]()
            settings = settings_in(own.root)
            result = fix_incident(
                own,
                settings,
                has_repo=True,
                live=live,
                progress=progress,
                model_options=model_options,
                on_details=runs.append,
            )
            folder = self.clone.origin.folder
            files = tuple(posixpath.join(folder, file) for file in result.files)
            newest = self.clone.fetch(self.base) if files else base
            if self.clone.changes(base, newest).keys().isdisjoint(files):
                [details] = runs
                place = (self.settings.environment, self.base, folder)
                proposal = PullProposal(own, result, details.original, details.steps, details.redactor, *place)
                doubts = list(self._doubts(proposal, settings, live)) if files else []
                return PullOutcome(result, self._offered(proposal, base, files, doubts), base, files, details)
            progress(f"{self.base} has changed the same files meanwhile. Starting again")
        raise TemporaryError(f"{self.base} changed the files to be edited {_TRIES} times in a row. Try again later")

    def _in_clone(self, incident: Incident) -> Incident:
        """A pull request changes what is committed, so a manifest that came inline stands for the file of its name."""
        root = self.clone.root
        sources = [PathSource(each.path) if isinstance(each, InlineSource) else each for each in incident.sources]
        for path in (each.path for each in sources if isinstance(each, PathSource)):
            if not (root / path).exists():
                raise InputError(f"{path} is not on the branch {self.base} of origin. Push it, or name another --base")
        return replace(incident, root=root, sources=tuple(sources))

    def _doubts(self, proposal: PullProposal, settings: Settings, live: Cluster | None) -> Iterator[str]:
        """Trouble in one place is no reason to change another: a sandbox may run a copy of what production runs."""
        incident, sources = proposal.incident, proposal.original
        if proposal.edited.other_environments_changed():
            yield "The edit also changes other environments, of which the incident shows nothing."
        if incident.sources:
            return
        running = {item.ref: item for item in incident.evidence.objects}
        refs = (*incident.reported, *(mend.target for mend in proposal.mends))
        item = next((item for ref in refs for item in sources.objects if item.ref == ref and ref.namespace), None)
        if item is None or self._is_its_only_home(item, live):
            return
        # A chart writes whichever namespace it is given, so only another rendering can tell.
        with contextlib.suppress(InputError):
            wanted, cache = [running.get(item.ref) or Resource(item.ref, {})], cache_of(settings, silent)
            moved = Workspace.discover(incident.root, wanted, _ELSEWHERE, cache, source_options(settings))
            if moved.source_of(item.ref) == sources.source_of(item.ref):
                return
        yield (
            f"The source of {item.ref} names no namespace, so the one in {item.ref.namespace} may be only a copy. "
            "Make sure that the edit suits every place where this source is deployed."
        )

    def _is_its_only_home(self, item: Resource, live: Cluster | None) -> bool:
        others, named = set(self.namespaces) - {item.ref.namespace}, f"metadata.name={item.name}"
        twins = (twin for each in others if live for twin in live.list(item.api_version, item.kind, each, "", named))
        try:
            return item.ref.namespace in self.namespaces and not any(twins)
        except ApiRefusal:
            return False

    def _offered(self, proposal: PullProposal, base: str, files: tuple[str, ...], doubts: Sequence[str]) -> PullReport:
        opened = open_pulls(self.forge) if self.forge else []
        if not files:
            withdrawn = withdraw_stale(proposal, self.forge, self.clone, opened) if self.forge else []
            return next(iter(withdrawn), PullReport("none", f"the outcome is {proposal.result.outcome}, with no edit"))
        if refusal := self._refusal(proposal, files):
            return refusal
        is_draft = proposal.result.outcome != "fixed" or bool(doubts)
        wording = Wording(pull_title(proposal), body_of(proposal, doubts), is_draft)
        marker, branch = marker_for(proposal, wording), branch_name(proposal)
        report = PullReport("dry-run", "nothing was pushed", branch=branch, draft=wording.draft)
        if self.forge:
            commits = commits_of(proposal, self.clone, base, self.settings.author)
            offer = PendingPull(branch, self.base, commits, wording, marker)
            report = publish(offer, proposal, self.forge, self.clone, self.settings.rules, opened)
            withdraw_stale(proposal, self.forge, self.clone, [each for each in opened if each.number != report.number])
        return replace(report, title=wording.title, body=wording.body)

    def _refusal(self, proposal: PullProposal, files: tuple[str, ...]) -> PullReport | None:
        rules, objects = self.settings.rules, (*proposal.original.objects, *proposal.incident.evidence.objects)
        for mend in proposal.mends:
            for ref in dict.fromkeys((mend.target, *(change.field.ref for change in mend.changes))):
                if reason := rules.ignoring(ref, mend.cause.fault, objects):
                    return PullReport("ignored", reason)
        touched = {change.field.ref.namespace for mend in proposal.mends for change in mend.changes} - {""}
        if self.namespaces and touched and touched.isdisjoint(self.namespaces) and not proposal.incident.reported:
            return PullReport("ignored", f"the edit is for the namespace {min(touched)}, which was not named")
        if proposal.adds_a_secret():
            return PullReport("refused", "the edit would commit a secret that these sources do not hold")
        return PullReport("refused", reason) if (reason := rules.forbidding(files)) else None


@contextlib.contextmanager
def project_at(
    origin: GitOrigin,
    settings: PullSettings,
    forge: Forge | None,
    scratch: Path,
    namespaces: Sequence[str] = (),
    *,
    dry_run: bool = False,
) -> Iterator[Project]:
    """The clone is deleted afterwards, as nothing has redacted it."""
    login = (lambda: (forge.git_user, forge.token)) if forge and _is_on(forge, origin) else None
    if forge and not dry_run:
        next(forge.pulls(only_open=True), None)  # a wrong token or project shows now, and not after the model's work
    with tempfile.TemporaryDirectory(dir=scratch, prefix="clone-") as folder:
        clone = Clone(Path(folder), origin, login, settings.forge_ca_file)
        yield Project(clone, settings.base or clone.default_branch(), None if dry_run else forge, settings, namespaces)


def _is_on(forge: Forge, origin: GitOrigin) -> bool:
    """The token goes to the forge's own host and to no other."""
    site, remote = urlsplit(forge.site), urlsplit(origin.url)
    host = remote.netloc.rpartition("@")[2].lower()
    return remote.scheme == site.scheme and host in (site.netloc, site.netloc.removeprefix("api."))
