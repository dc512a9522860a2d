"""What the server holds between calls: its redactor, its clusters, and the open incident, whose edits it judges."""

import json
import re
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, TypeVar

from lads._agent.answers import read_answer
from lads._agent.edits import field_path, find
from lads._agent.fix import RunDetails, ending_with, finish_run, fix
from lads._agent.fix_answers import large_schema
from lads._agent.fix_task import FixTask
from lads._agent.model import LARGE, Dependencies, Model, Profile
from lads._agent.rule_pass import RulePass
from lads._agent.tools import TOOLS, Toolbox, cut
from lads._api import intake
from lads._api.check import check_paths
from lads._api.fix import open_run, with_patch
from lads._api.scan import scan
from lads._api.settings import Settings, cache_of
from lads._api.wiring import knowledge_of, require_consistent
from lads._clients.chat import Chat
from lads._clients.cluster import Cluster
from lads._deliver.mcp.server import Calls, Fault, Faults, Generated, Judgement, Origin, Permissions, Written
from lads._evidence.documents import read_file
from lads._evidence.redaction.naming import is_secret_file
from lads._evidence.redaction.redactor import Redactor
from lads._kube.names import is_target, read_namespace, read_target
from lads._sources.changes import value_changes
from lads._sources.tree import Tree, is_yaml
from lads._sources.workspace import Workspace
from lads._sources.yaml_writer import to_yaml
from lads._values.errors import InputError
from lads._values.incidents import PROBE_KINDS, Incident, InlineSource, PathSource, Probe
from lads._values.objects import Json, lookup
from lads._values.results import CheckReport, Result
from lads._values.runtime import Deadline, Techniques, silent
from lads._verify.risk import only_deletes
from lads._verify.verdicts import Grade, Journal, Step
from lads._verify.verifier import Verifier, search_for_faults

_Result = TypeVar("_Result")
_MAY_HOLD_SECRETS = re.compile(r"secret|passw|token|credential", re.IGNORECASE)
_UNREVIEWED = (
    "no review ran, since the server has no model of its own. The policy's rules for unreviewed edits stood in for it. "
    "Have a person read the diff"
)


class _Client(Model):
    """The model at the other end. It is briefed as a large one, and lads never asks it anything."""

    def __init__(self, deps: Dependencies) -> None:
        super().__init__(_never, deps.redactor, Deadline(), silent, Techniques())

    @property
    def profile(self) -> Profile:
        return LARGE

    @property
    def window(self) -> int:
        return LARGE.brief * 4


def _never() -> Chat:
    raise AssertionError("the client asks, and is not asked")


def _has_reviewer(deps: Dependencies) -> bool:
    return deps.model is not None and deps.model.is_large


def _for_a_client(deps: Dependencies) -> Dependencies:
    """What the policy lets a large model do only because a review follows, it may not do without one."""
    if _has_reviewer(deps):
        return deps
    return replace(deps, policy=[replace(rule, by="") if rule.by == "unreviewed" else rule for rule in deps.policy])


class _ClientTask(FixTask):
    """Judges the client's edits as a large model's. `probes` were fixed by an earlier opening of the same incident."""

    def __init__(self, rules: RulePass, probes: tuple[Probe, ...]) -> None:
        super().__init__(rules, _Client(rules.deps))
        self._probes = probes
        self._reviewed: list[CheckReport] = []

    @property
    def tools(self) -> Toolbox:
        return self._tools

    @property
    def probes(self) -> tuple[Probe, ...]:
        return self._probes

    def try_edit(self, cause: str, edits: Sequence[Json], probes: Sequence[Json]) -> tuple[Judgement, Workspace]:
        _require_form({"action": "edit", "edits": edits, "probes": probes})
        self._reviewed = []
        self._open_sources(edits)
        proposal, verdict = self._judged(cause, edits, probes)
        if verdict.grade == Grade.REJECTED:
            refusal = Judgement("rejected", verdict.remark, probes=verdict.probes, shown=verdict.shown)
            return refusal, self.state.workspace
        judged, edited = self._concluded(Step(self._told(cause), proposal, verdict, "model-edit"))
        has_failed = any(check.status == "failed" for check in judged.checks)
        judged = replace(judged, checks=(*judged.checks, *self._reviewed))
        if judged.outcome == "fixed":
            return judged, edited
        return replace(judged, outcome="rejected" if has_failed else judged.outcome, shown=verdict.shown), edited

    def confirm_healthy(self, cause: str, probes: Sequence[Json]) -> Judgement:
        _require_form({"action": "healthy", "probes": probes})
        self.best = None
        self._healthy(cause, {"probes": probes})
        assert self.best is not None
        return self._concluded(self.best)[0]

    def _concluded(self, step: Step) -> tuple[Judgement, Workspace]:
        runs: list[RunDetails] = []
        result, edited = finish_run(*ending_with(self, step), self._journal, self._deps, runs.append)
        return _judgement(result, runs[-1], self._verifier.incident, self._deps), edited

    def _review(self, model: Model, after: Workspace) -> str | None:
        """The client has seen too much to review its own edit, so lads' own model does, if there is one."""
        own, why = self._deps.model, None
        if own:
            why = super()._review(own, after)
        self._reviewed = [
            CheckReport("review", "failed" if why else "passed", why or "a fresh call finds no harm in the diff")
            if own
            else CheckReport("review", "not-run", _UNREVIEWED)
        ]
        if why or _has_reviewer(self._deps) or self._whole.violations:
            return why
        # The policy knows safeguards by name. It cannot know a feature, and dropping one passes many a trial.
        if only_deletes(value_changes(self.state.workspace.objects, after.objects)):
            return "it only deletes, and no large model reviewed whether the owners want what it drops"
        return None


def _judgement(result: Result, details: RunDetails, incident: Incident, deps: Dependencies) -> Judgement:
    if deps.live and not deps.has_repo:
        result = with_patch(result, details, incident, deps.live)
    causes = [each for each in result.findings if each.outcome != "fixed"] or result.findings
    return Judgement(
        result.outcome,
        "\n".join(f"{each.target}: {each.summary} ({each.reason})" for each in causes),
        result.proof,
        result.risk,
        result.redacted_diff,
        result.patch,
        result.checks,
        result.probes,
        notes=(*(step for each in causes for step in each.next_steps), *result.notes),
    )


def _require_form(answer: Json) -> None:
    read_answer(json.dumps(answer), large_schema(PROBE_KINDS, reasoning=False, may_keep=False))


@dataclass
class _OpenIncident:
    """`stamps` tell whether a source has changed on disk. `last` is the newest edit that was judged."""

    incident: Incident
    workspace: Workspace
    deps: Dependencies
    task: _ClientTask
    stamps: dict[Path, int | None]
    last: tuple[Judgement, Workspace] | None = None


class Session:
    def __init__(self, permissions: Permissions, settings: Settings, calls: Calls) -> None:
        # The embedded model is a large download, so it runs only if it is named.
        settings = settings if settings.model or settings.base_url else settings.model_copy(update={"no_model": True})
        require_consistent(settings)
        self._permissions, self._settings, self._calls = permissions, settings, calls
        self._live = (
            Cluster.connect(permissions.live, settings.kubeconfig, writable=False) if permissions.live else None
        )
        # With no repo, an empty folder keeps an incident's paths away from the working folder.
        self._nowhere = tempfile.TemporaryDirectory(prefix="lads-mcp-")
        self._root = (permissions.repo or Path(self._nowhere.name)).resolve()
        self._redactor, self._stack = Redactor(), ExitStack()
        self._cache = cache_of(settings, self._progress)
        self._knowledge = knowledge_of(settings, self._cache)
        self._open: _OpenIncident | None = None
        self._fixed_probes: dict[tuple[object, ...], tuple[Probe, ...]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._nowhere:
            self._close()

    def call(self, work: Callable[[Self], _Result]) -> _Result:
        self._calls.limit(self._settings.timeout)
        with self._redactor.guarding():
            return self._redactor.redact_record(work(self))

    def scan(self, namespace: str) -> Faults:
        assert self._live is not None
        self._unrendered()
        found = scan(self._live, namespace and read_namespace(namespace))
        causes = (each.cause for each in found.findings)
        return Faults(
            tuple(
                Fault(str(each.target), each.target.namespace, each.fault, each.summary, each.evidence)
                for each in causes
            ),
            (*sorted(found.not_seen), *(f"{ref} is still starting" for ref in found.starting)),
        )

    def check(self, path: str) -> Faults:
        report = check_paths([self._root / self._inside(path)], self._settings, self._progress, self._root)
        return Faults(
            tuple(Fault(each.target, each.place, each.fault, each.summary) for each in report.findings),
            tuple(f"{each.what}: {each.why}" for each in report.unchecked),
        )

    def look(self, tool: str, **arguments: str | int) -> str:
        tools = self._open.task.tools if self._open else self._unrendered()
        return cut(TOOLS[tool](tools, **arguments), LARGE.brief)

    def open(self, complaint: str, target: str, namespace: str, source: str, file: str) -> str:
        self._close()
        incident = self._incident(complaint.strip(), target.strip(), namespace.strip() or None, file)
        if source:
            incident = replace(incident, sources=(PathSource(self._inside(source)),))
        if nothing := intake.result_without_a_run(incident):
            return "\n".join(nothing.notes)
        self._redactor.learn_incident(incident)
        with ExitStack() as stack:
            incident, workspace, deps = open_run(
                incident,
                self._settings,
                self._live,
                self._redactor,
                self._calls.deadline,
                stack,
                self._progress,
                has_repo=self._permissions.repo is not None,
            )
            deps = _for_a_client(deps)
            verifier, journal = Verifier(incident, deps), Journal(notes=list(incident.notes))
            rules = RulePass(deps, verifier, search_for_faults(verifier, verifier.opening(workspace)), journal)
            if not rules.open:
                return "lads finds nothing wrong, and has opened no incident. If something is, say what."
            journal.notes += verifier.scope.notes
            task = _ClientTask(rules, self._fixed_probes.get(_identity(incident, workspace), ()))
            brief = task.brief(LARGE)
            files = (each for each in workspace.repo_files if each in workspace.files or workspace.chart_file(each))
            self._open = _OpenIncident(incident, workspace, deps, task, _stamps([self._root / each for each in files]))
            self._stack = stack.pop_all()
        no_trial = "The server has no trial cluster, so probes are not run, and only a static fault can be fixed."
        return "\n\n".join((brief, *journal.notes, *([] if deps.run else [no_trial])))

    def trace(self, target: str, path: str) -> Origin:
        tools = self._current().task.tools
        workspace = tools.workspace
        if (item := find(target, workspace.objects)) is None:
            raise InputError(f"{target} is not the Kind/name of an object of the sources")
        field = field_path(path, item.body)
        value, place = lookup(self._redactor.redact_data(item.body), field), workspace.locate(item.ref, field)
        line = tools.text(place.file).split("\n")[place.line - 1] if place and place.line else ""
        shown = "(not set)" if value is None else to_yaml(value) if isinstance(value, dict | list) else str(value)
        return Origin(cut(shown, LARGE.observation), str(place or ""), line, tuple(workspace.sources_of(item.ref)))

    def try_edit(self, cause: str, edits: Sequence[Json], probes: Sequence[Json]) -> Judgement:
        opened = self._current()
        opened.last = None
        opened.last = opened.task.try_edit(cause, edits, probes)
        return opened.last[0]

    def confirm_healthy(self, cause: str, probes: Sequence[Json]) -> Judgement:
        return self._current().task.confirm_healthy(cause, probes)

    def fix(self) -> Judgement:
        opened, runs = self._current(), list[RunDetails]()
        opened.last = None
        result, edited = fix(opened.incident, opened.workspace, opened.deps, runs.append)
        opened.last = _judgement(result, runs[-1], opened.incident, opened.deps), edited
        return opened.last[0]

    def write(self) -> Written:
        opened = self._current()
        if opened.last is None or opened.last[0].outcome != "fixed":
            raise InputError("nothing was written: only an edit whose outcome has just been `fixed` is")
        sources = opened.incident.sources
        if sources and all(isinstance(source, InlineSource) for source in sources):
            raise InputError("nothing was written: the manifests came with the incident, and are no files of the repo")
        judged, edited = opened.last
        edited.write()
        self._close()
        return Written(edited.changed_files, judged.proof)

    def generate(self, intent: str, chart: str, source: str, system: str, namespace: str) -> Generated:
        from lads._api.generate import GenerateArguments, generate

        order = GenerateArguments(
            intent, system=system, namespace=read_namespace(namespace), may_write=self._permissions.may_write
        )
        order = replace(order, chart=self._root / self._inside(chart)) if chart else order
        order = replace(order, repo=self._root, source=self._inside(source)) if source else order
        made = generate(order, self._settings, live=self._live, progress=self._progress, deadline=self._calls.deadline)
        requirements = tuple(f"{each.status}: {each.text} ({each.detail})" for each in made.requirements)
        return Generated(made.outcome, made.reason, made.proof, made.redacted_content, requirements, made.written)

    def _progress(self, message: str) -> None:
        self._calls.progress(self._redactor.redact(message))

    def _close(self) -> None:
        if opened := self._open:
            self._fixed_probes[_identity(opened.incident, opened.workspace)] = opened.task.probes
        self._open = None
        self._stack.close()

    def _current(self) -> _OpenIncident:
        if self._open is None:
            raise InputError("no incident is open. Call open_incident first")
        now = _stamps(list(self._open.stamps))
        if changed := [file.relative_to(self._root) for file, stamp in now.items() if stamp != self._open.stamps[file]]:
            raise InputError(f"{changed[0]} has changed since the incident was opened. Call open_incident again")
        return self._open

    def _unrendered(self) -> Toolbox:
        """The files as they are now. A log may show bare what only one of them calls a secret."""
        workspace = Workspace.empty("default", self._cache, self._root)
        tools = Toolbox(workspace, self._redactor, self._knowledge, live=self._live)
        for file in workspace.repo_files:
            if is_secret_file(file):
                tools.text(file)
            elif is_yaml(file) and _MAY_HOLD_SECRETS.search(text := workspace.text(file)):
                self._redactor.learn_text(text)
        return tools

    def _inside(self, path: str) -> str:
        """A folder of the repo, or a file that may be read."""
        if self._permissions.repo is None:
            raise InputError("the server has no files. Start it with --repo DIR")
        real, tools = Tree(self._root).resolve(path), self._unrendered()
        if not (self._root / real).is_dir():
            tools.workspace.read(real)
        return real

    def _incident(self, complaint: str, target: str, namespace: str | None, file: str) -> Incident:
        if target and not is_target(target):
            raise InputError(f"the target is Kind/name, as in Deployment/web, and not {target!r}")
        if file:
            path, tools = self._root / self._inside(file), self._unrendered()
            if tools.text(file) != self._redactor.redact(tools.workspace.read(file)):
                raise InputError(f"{file} holds secrets, and is no incident")
            incident = intake.given_incident(
                read_file(path),
                file,
                path.parent,
                self._root,
                target=target or None,
                namespace=namespace,
                has_live=bool(self._live),
            )
            incident = replace(incident, description="\n".join(filter(None, (complaint, incident.description))))
        elif not (complaint or target):
            raise InputError("give a complaint, a target or a file")
        else:
            self._unrendered()
            incident = intake.told_incident(complaint, self._root, namespace) if complaint else Incident(self._root)
            if target:
                home = read_namespace(namespace) if namespace else incident.namespace
                aimed = read_target(target, home)
                incident = replace(incident, namespace=home, target=aimed, also_reported=(), is_guessed=False)
        return intake.with_live_evidence(incident, self._live, may_move=not namespace) if self._live else incident


def _identity(incident: Incident, workspace: Workspace) -> tuple[object, ...]:
    """Opening the same incident again is no way to be rid of a probe."""
    return incident.description, incident.target, str([item.body for item in workspace.objects])


def _stamps(files: Sequence[Path]) -> dict[Path, int | None]:
    return {file: file.stat().st_mtime_ns if file.exists() else None for file in files}
