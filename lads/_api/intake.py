"""From what a command was given to the one incident that a run is about."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lads._api.settings import Settings
from lads._clients.cluster import Cluster
from lads._evidence.collect import collect_evidence, meant_namespace, workload_of
from lads._evidence.documents import MAX_BYTES, plain, read_file
from lads._evidence.formats import Payload, as_one, by_workload, incident_in_text, parse_payload
from lads._evidence.incident_file import require_folder
from lads._evidence.redaction.redactor import Redactor
from lads._kube.health import symptoms
from lads._kube.names import is_target, presumed_workload, read_namespace, read_target
from lads._kube.pods import owner
from lads._values.errors import InputError
from lads._values.incidents import Incident
from lads._values.objects import Ref, Resource
from lads._values.results import Result
from lads._values.runtime import Progress

_LISTED = 10


@dataclass(frozen=True)
class Input:
    incident: Incident
    settings: Settings
    live: Cluster | None


def read_input(
    settings_in: Callable[[Path | None], Settings],
    target: str | None,
    file: Path | None,
    live: str | None,
    namespace: str | None,
    repo: Path | None,
    progress: Progress,
) -> Input:
    """From the arguments of `lads fix`: words, a file, standard input, or an object on the `live` cluster."""
    incident = None
    if file:
        is_piped = str(file) == "-"
        data = sys.stdin.buffer.read(MAX_BYTES + 1) if is_piped else read_file(file)
        name, folder = ("standard input", repo or Path()) if is_piped else (str(file), file.parent)
        incident = given_incident(data, name, folder, repo, target=target, namespace=namespace, has_live=bool(live))
    elif target and os.path.isfile(target):  # noqa: PTH113 (Path raises on a long sentence)
        raise InputError(f"{target} is a file. Give it as --incident {target}")
    elif not target or not (live or (repo and not is_target(target))):
        raise InputError(
            "give either --incident FILE, or KIND/NAME with --live CONTEXT, "
            "or what is wrong in quotes with --repo DIR or --live CONTEXT"
        )
    settings, target = settings_in(incident.root if incident else repo), target or ""
    if not live:
        return Input(incident or told_incident(target, repo, namespace), settings, None)
    cluster = Cluster.connect(live, settings.kubeconfig, writable=False)
    if incident is None:
        progress(f"Reading {f'{target} and what is round it' if is_target(target) else 'what runs'} from {live}")
        incident = live_incident(cluster, target, namespace or "", repo)
    elif not incident.nothing_to_fix:
        progress(f"Reading {'what runs' if incident.is_guessed else f'the namespace {incident.namespace}'} from {live}")
        incident = with_live_evidence(incident, cluster, may_move=not namespace)
    if incident.is_guessed and not namespace:
        progress(f"Taking it to be about the namespace {incident.namespace}. Name another with -n")
    return Input(incident, settings, cluster)


def live_incident(cluster: Cluster, target: str, namespace: str, repo: Path | None) -> Incident:
    """`target` is KIND/NAME, or says in words what is wrong."""
    if not is_target(target):
        return with_live_evidence(told_incident(target, repo, namespace), cluster, may_move=not namespace)
    namespace = read_namespace(namespace or "default")
    require_folder(repo)
    incident = Incident((repo or Path()).resolve(), namespace=namespace, target=read_target(target, namespace))
    return collect_evidence(incident, cluster, must_exist=True)


def told_incident(words: str, repo: Path | None, namespace: str | None) -> Incident:
    """One line is a person's own. More may be a paste."""
    require_folder(repo)
    words, namespace = plain(words).strip(), read_namespace(namespace) if namespace else ""
    if not words:
        raise InputError('say what is wrong, as in: lads fix "checkout returns 502" --repo .')
    if "\n" in words:
        return _with_presumed_target(incident_in_text(words, Path(), repo, namespace))
    return Incident((repo or Path()).resolve(), description=words, namespace=namespace or "default", is_guessed=True)


def with_live_evidence(incident: Incident, cluster: Cluster, *, may_move: bool = False) -> Incident:
    """The cluster's present state in place of the payload's, with the payload's words, and workloads for its pods.

    With `may_move`, free text that gave no namespace of its own is taken to the one that it means.
    """
    if incident.nothing_to_fix:
        return incident
    if may_move and incident.is_guessed and incident.namespace == "default" and not incident.evidence.objects:
        names = (presumed_workload(ref).name for ref in incident.reported)
        namespace = meant_namespace(cluster, "\n".join((incident.description, *incident.evidence.output, *names)))
        moved = [replace(ref, namespace=namespace) for ref in incident.reported]
        incident = _about(replace(incident, namespace=namespace), moved)
    return collect_evidence(incident, cluster)


def given_incident(
    data: bytes,
    name: str,
    folder: Path,
    repo: Path | None,
    *,
    target: str | None = None,
    namespace: str | None = None,
    has_live: bool = False,
) -> Incident:
    """All that a payload of any format says of one namespace. `target` and `namespace` choose among its incidents."""
    namespace = namespace and read_namespace(namespace)
    words, target = ("", target) if target is None or is_target(target) else (plain(target).strip(), None)
    payload = parse_payload(data, name, folder, repo, namespace or "")
    if words and not payload.incidents:
        payload = replace(payload, incidents=(told_incident(words, repo or folder, namespace),))
    notes = tuple(f"Passed over: {why}." for why in _first(payload.passed_over))
    if not payload.incidents:
        return _no_incident(payload, name, (repo or folder).resolve(), notes)
    chosen = _chosen(payload.incidents, name, target, namespace)
    incident = as_one(chosen if has_live else [_with_presumed_target(each) for each in chosen])
    can_stand_in = any(not item.get("metadata", "ownerReferences") for item in incident.evidence.objects)
    if not (incident.sources or repo or has_live or can_stand_in):
        raise InputError(
            f"{name}: it has no manifests and no objects that could stand in for them. "
            "Give the sources with --repo DIR, and the cluster with --live CONTEXT"
        )
    description = "\n".join(dict.fromkeys(filter(None, (words, incident.description))))
    return replace(incident, description=description, notes=(*incident.notes, *notes))


def result_without_a_run(incident: Incident) -> Result | None:
    if not incident.nothing_to_fix:
        return None
    return Result(incident.nothing_to_fix, notes=tuple(map(Redactor().redact, incident.notes)))


def suspects(incident: Incident) -> list[Resource]:
    """The objects whose source is wanted. One that is known only by its name has an empty body."""
    live = {item.ref: item for item in incident.evidence.objects}
    reported = [ref for ref in incident.reported if ref.kind != "Pod"]
    sick = {symptom.ref for symptom in symptoms(incident.evidence)}
    if incident.is_guessed and not reported:
        # Words may be about anything that runs there.
        own = (item for item in live.values() if item.ref.namespace == incident.namespace and not owner(item))
        return sorted(own, key=lambda item: item.ref not in sick) + [live[ref] for ref in sorted(sick) if ref in live]
    if any(ref in live for ref in reported):
        return [live.get(ref) or Resource(ref, {}) for ref in reported]
    unseen = [Resource(ref, {}) for ref in reported or sorted(sick - live.keys())]
    return [*unseen, *(item for ref, item in live.items() if ref in sick)]


def _no_incident(payload: Payload, name: str, root: Path, notes: tuple[str, ...]) -> Incident:
    if payload.passed_over:
        note = f"Nothing in {name} is about an object whose manifest lads could mend."
        return Incident(root, notes=(note, *notes), nothing_to_fix="abstained")
    note = f"{name} reports nothing that is wrong now, so lads checked nothing."
    return Incident(root, notes=(note,), nothing_to_fix="healthy")


def _chosen(incidents: Sequence[Incident], name: str, target: str | None, namespace: str | None) -> list[Incident]:
    if target and incidents[0].is_guessed:
        return [_about(incidents[0], [read_target(target, incidents[0].namespace)])]

    def is_about(incident: Incident) -> bool:
        if not target or incident.target is None:
            return True
        wanted = read_target(target, incident.namespace)
        return wanted in (incident.target, presumed_workload(incident.target))

    chosen = [each for each in incidents if namespace in (None, "", each.namespace) and is_about(each)]
    if len({each.namespace for each in chosen}) == 1:
        if target:
            chosen = [replace(each, target=each.target or read_target(target, each.namespace)) for each in chosen]
        return list(by_workload(chosen)) if len(chosen) > 1 else chosen
    choices = "".join(f"\n  {line}" for line in _first([_as_arguments(each) for each in chosen or incidents]))
    if chosen:
        raise InputError(f"{name} is about several namespaces, and a run mends one. Add one of these:{choices}")
    raise InputError(f"{name} says nothing of {target or f'the namespace {namespace}'}. It is about:{choices}")


def _as_arguments(incident: Incident) -> str:
    target: Ref | None = incident.target and presumed_workload(incident.target)
    return f"{target or ''} -n {incident.namespace}".strip()


def _first(lines: Sequence[str]) -> list[str]:
    return [*lines[:_LISTED], *([f"{len(lines) - _LISTED} more"] if len(lines) > _LISTED else [])]


def _with_presumed_target(incident: Incident) -> Incident:
    """With no cluster to ask, the incident's own objects or else a pod's name must tell its workload."""
    seen = {item.ref for item in incident.evidence.objects}
    roots = (workload_of(incident.evidence, r) if r in seen else presumed_workload(r) for r in incident.reported)
    return _about(incident, list(dict.fromkeys(roots)))


def _about(incident: Incident, targets: Sequence[Ref]) -> Incident:
    return replace(incident, target=next(iter(targets), None), also_reported=tuple(targets[1:]))
