"""`lads fix`, for the command line and for programs, and what can be kept of a run: a shot, or a page to read."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, Literal

from lads._agent.fix import DetailsCallback, RunDetails
from lads._agent.fix import fix as run_loop
from lads._agent.model import Dependencies
from lads._agent.review import shown_diff
from lads._agent.tools import live_source
from lads._agent.trajectories import save_if_proven, save_trajectory
from lads._api.apply import ApplyTarget, start_apply, with_apply_status, with_measurements
from lads._api.check import crds_beside, crds_in, crds_on
from lads._api.intake import Input, read_input, result_without_a_run, suspects
from lads._api.settings import Settings, cache_of, load_settings, source_options
from lads._api.wiring import ModelOptions, dependencies_of, require_consistent
from lads._clients.cache import Cache
from lads._clients.cluster import Cluster
from lads._deliver.apply.commands import script
from lads._deliver.apply.plan import changes_between, source_of
from lads._evidence.redaction.redactor import Redactor
from lads._knowledge.shots import save_shot, shot_of
from lads._sources.workspace import Workspace
from lads._values.edits import ObjectChange, in_words
from lads._values.errors import InputError
from lads._values.incidents import Incident, InlineSource
from lads._values.results import CheckReport, ProbeReport, Result
from lads._values.runtime import Deadline, Progress, silent
from lads._verify.verdicts import Verdict

_MADE_BY_THE_CLUSTER = ("Endpoints", "EndpointSlice", "Event", "Lease", "Secret", "Namespace", "Node")
_LONGEST_COMPLAINT = 20_000


@dataclass(frozen=True)
class Decision:
    """A person's word on a result that is no fix. With neither, the run ends as it is."""

    accept: bool = False
    hint: str = ""


def fix(
    incident: str | os.PathLike[str],
    *,
    repo: str | os.PathLike[str] | None = None,
    live: str | None = None,
    target: str | None = None,
    namespace: str | None = None,
    write: bool = False,
    accept: bool = False,
    hint: str | None = None,
    model: str | None = None,
    base_url: str | None = None,
    no_model: bool | None = None,
    no_candidates: bool | None = None,
    max_attempts: int | None = None,
    timeout: float | None = None,
    verify: Literal["static", "api", "run"] | None = None,
    trial: str | None = None,
    allow_egress: bool | None = None,
    kubeconfig: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
) -> Result:
    """Fixes the incident in a file. Each argument is a `lads fix` flag, and None leaves it to the settings.

    Files change only with `write`, for the outcome `fixed`, or with `accept`, for `suggested` too.
    Raises InputError or ServiceError.
    """
    flags: dict[str, Any] = {"model": model, "base_url": base_url, "no_model": no_model, "no_candidates": no_candidates}
    flags |= {"max_attempts": max_attempts, "timeout": timeout}
    flags |= {"verify": verify, "trial": trial, "allow_egress": allow_egress, "kubeconfig": kubeconfig}
    settings_in = partial(load_settings, None, **flags)
    given = read_input(settings_in, target, Path(incident), live, namespace, Path(repo) if repo else None, progress)
    return fix_incident(
        given.incident,
        given.settings,
        has_repo=repo is not None,
        write=write,
        accept=accept,
        hints=[hint] if hint else (),
        live=given.live,
        progress=progress,
    )


def fix_incident(
    incident: Incident,
    settings: Settings,
    *,
    has_repo: bool,
    write: bool = False,
    accept: bool = False,
    hints: Sequence[str] = (),
    steer: Callable[[Result], Decision] | None = None,
    live: Cluster | None = None,
    progress: Progress = silent,
    model_options: ModelOptions | None = None,
    on_details: DetailsCallback | None = None,
    apply: ApplyTarget | None = None,
    crds: Sequence[Path] = (),
) -> Result:
    require_consistent(settings)
    if nothing := result_without_a_run(incident):
        return nothing
    started, deadline, redactor = time.monotonic(), Deadline.after(settings.timeout), Redactor()
    redactor.learn_incident(incident)
    has_files = has_repo or not all(isinstance(source, InlineSource) for source in incident.sources)
    if (write or accept) and not has_files:
        flag = "--write" if write else "--accept"
        raise InputError(f"{flag} needs files to write to. Give --repo, or apply the diff that is printed without it")
    with redactor.guarding(), ExitStack() as stack:
        incident, workspace, deps = open_run(
            incident, settings, live, redactor, deadline, stack, progress, model_options, hints, crds, has_repo=has_repo
        )
        if apply:
            deps = replace(deps, apply=start_apply(apply, incident, settings, deadline, stack, deps.progress))
        stack.callback(save_trajectory, deps.model, deps.cache)
        runs: list[RunDetails] = []
        while True:
            result, edited = run_loop(incident, workspace, deps, runs.append)
            result = replace(result, usage=replace(result.usage, seconds=round(time.monotonic() - started, 1)))
            is_open = result.outcome not in ("fixed", "healthy") and not (deps.apply and deps.apply.kept)
            decision = steer(result) if steer and is_open and has_files and not accept else Decision(accept)
            if not decision.hint:
                break
            deps = _steered(deps, result, edited, decision.hint)
        save_if_proven(deps.model, result, deps.cache)
        if on_details:
            on_details(runs[-1])
        if deps.apply:
            result = with_apply_status(result, deps.apply)
        if live and not deps.has_repo:
            result = with_patch(result, runs[-1], incident, live)
        if result.files and (decision.accept or (write and result.outcome == "fixed")):
            edited.write()
            result = replace(result, written=True)
    return result


def open_run(
    incident: Incident,
    settings: Settings,
    live: Cluster | None,
    redactor: Redactor,
    deadline: Deadline,
    stack: ExitStack,
    progress: Progress,
    model_options: ModelOptions | None = None,
    hints: Sequence[str] = (),
    crds: Sequence[Path] = (),
    *,
    has_repo: bool,
) -> tuple[Incident, Workspace, Dependencies]:
    """All that a run starts from. What is started is stopped when `stack` closes."""
    workspace = _sources(incident, settings, cache_of(settings, progress), has_repo=has_repo)
    redactor.learn(workspace.objects)
    for text in (*hints, *map(workspace.text, workspace.files)):
        redactor.learn_text(text)
    if live and incident.evidence.measurements is None:
        incident = with_measurements(incident, live, deadline, progress)
    deps = dependencies_of(
        settings, incident, live, redactor, deadline, stack, progress, model_options or ModelOptions()
    )
    served = crds_on(live, workspace.objects) if live else ()
    definitions = [*crds_beside(workspace, deps.schemas), *served, *crds_in(crds)]
    deps = replace(deps, schemas=deps.schemas.with_crds(definitions), crds=tuple(definitions))
    return incident, workspace, replace(deps, told=tuple(hints), has_repo=has_repo or bool(incident.sources))


def _steered(deps: Dependencies, result: Result, edited: Workspace, hint: str) -> Dependencies:
    deps.redactor.learn_text(hint)
    if not result.files:
        return replace(deps, told=(*deps.told, hint))
    refusal = f"I refuse this edit, because: {hint}\n{result.redacted_diff}"
    return replace(deps, told=(*deps.told, refusal), refused=deps.refused | {edited.diff()})


def _sources(incident: Incident, settings: Settings, cache: Cache, *, has_repo: bool) -> Workspace:
    options = source_options(settings).for_live(incident.evidence.objects)
    root, namespace = incident.root, incident.namespace
    if has_repo and not incident.sources:
        return Workspace.discover(root, suspects(incident), namespace, cache, options, guessed=incident.is_guessed)
    return Workspace.open(root, incident.sources or _live_sources(incident), namespace, cache, options)


def changes_of(details: RunDetails) -> list[ObjectChange]:
    """What a cluster needs in order to be as the edited sources say."""
    edited = next((workspace for _, workspace in reversed(details.steps) if workspace), details.original)
    return changes_between(edited.original.objects, edited.objects, {ref for ref, _ in details.steps}, details.redactor)


def with_patch(result: Result, details: RunDetails, incident: Incident, live: Cluster) -> Result:
    """The patch is for people to read, so it is redacted. `--output patch` prints the one to run."""
    changes, redactor = changes_of(details), details.redactor
    hidden = [replace(change, patch=redactor.redact_data(change.patch)) for change in changes]
    changed = (item for item in incident.evidence.objects if any(item.ref == change.ref for change in changes))
    sources = (redactor.redact(f"{source}, or a patch will not last.") for source in map(source_of, changed) if source)
    return replace(result, patch=script(hidden, live.context), notes=(*result.notes, *sources))


def _live_sources(incident: Incident) -> list[InlineSource]:
    """What people wrote in the namespace. An object from elsewhere joins when a model edits it."""
    return [
        live_source(item, incident.namespace)
        for item in incident.evidence.objects
        if (item.ref.namespace == incident.namespace or item.ref in incident.reported)
        and item.kind not in _MADE_BY_THE_CLUSTER
        and not item.get("metadata", "ownerReferences")
        and (item.kind, item.name) not in (("ConfigMap", "kube-root-ca.crt"), ("ServiceAccount", "default"))
    ]


def add_shot(given: Input, folder: Path, *, has_repo: bool, progress: Progress) -> tuple[Result, Path | None]:
    """`lads shots add`: the result and, if the outcome is `fixed`, the file of the worked example."""
    runs: list[RunDetails] = []
    result = fix_incident(
        given.incident, given.settings, has_repo=has_repo, live=given.live, progress=progress, on_details=runs.append
    )
    return result, keep_as_shot(result, runs[0], folder) if result.outcome == "fixed" else None


def keep_as_shot(result: Result, details: RunDetails, folder: Path) -> Path:
    edited = next(workspace for _, workspace in reversed(details.steps) if workspace)
    return save_shot(shot_of(result.findings, details.original.objects, edited.objects, details.redactor), folder)


@dataclass(frozen=True)
class _AttemptDetails:
    """What a result does not say of an attempt."""

    diff: str
    checks: tuple[CheckReport, ...]
    probes: tuple[ProbeReport, ...]
    shown: str


def report_page(
    incident: Incident,
    result: Result,
    details: RunDetails | None,
    hints: Sequence[str] = (),
    hide: Callable[[str], str] = str,
) -> str:
    """A run as one page that stands by itself: no script, and nothing to fetch.

    There are no `details` if there was nothing to run. `hide` redacts the secrets that only the caller knows.
    """
    import jinja2

    from lads._deliver.pulls.description import PROOFS

    redactor = details.redactor if details else Redactor()
    complaint = redactor.redact("\n".join(filter(None, (incident.description, *hints, *incident.evidence.output))))
    per_attempt = [
        redactor.redact_record(_attempt_details(each, redactor)) for each in (details.verdicts if details else ())
    ]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("lads._api"),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: hide(value) if type(value) is str else value,
    )
    page = templates.get_template("report.html").render(
        result=result,
        subject=result.findings[0].target if result.findings else "",
        namespace=redactor.redact(incident.namespace),
        complaint=complaint[:_LONGEST_COMPLAINT] + " […]" * (len(complaint) > _LONGEST_COMPLAINT),
        attempts=list(zip(result.attempts, per_attempt, strict=True)),
        proof=PROOFS[result.proof],
        moment=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        in_words=in_words,
    )
    return page.encode(errors="replace").decode()


def _attempt_details(verdict: Verdict, redactor: Redactor) -> _AttemptDetails:
    state = verdict.state
    checks = (*state.static, state.api, state.trial) if state else ()
    return _AttemptDetails(
        shown_diff(*verdict.sides, redactor, 3) if verdict.sides else "",
        tuple(CheckReport(each.name, each.status, each.detail) for each in checks if each),
        verdict.probes,
        verdict.shown,
    )
