"""AIOpsLab's four tasks, each answered by one run of the loop over a whole namespace."""

import json
import pickle
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from lads._agent.fix import RunDetails
from lads._api.apply import ApplyTarget
from lads._api.fix import changes_of, fix_incident
from lads._api.settings import Settings, load_settings
from lads._clients.cluster import Cluster
from lads._deliver.apply.commands import ShellWriter
from lads._deliver.apply.plan import DeclinedError
from lads._evidence.cluster import Neighbourhood, PodLogs, read_state
from lads._kube.graph import Graph
from lads._kube.kinds import references
from lads._kube.names import read_namespace, read_target
from lads._rules.unexplained import THIN_EVIDENCE
from lads._values.errors import EditError, InputError, LadsError, ServiceError
from lads._values.incidents import Incident
from lads._values.objects import Ref
from lads._values.results import Cause, Result
from lads._values.runtime import Progress

_TASKS = {"detect": "detection", "localiz": "localization", "root cause": "analysis", "mitigat": "mitigation"}
_ANALYSES = {
    ("Virtualization", "Operation Error"): ("scaled-to-zero", "pod-failure"),
    ("Virtualization", "Dependency Problem"): ("no-matching-node", "node-taint", "missing-object", "too-few-nodes"),
    ("Virtualization", "Network/Storage Issue"): ("packet-loss", "network-delay", "claim-unbound", "slow-disk"),
    ("Virtualization", "Authentication Issue"): ("forbidden",),
    ("Operating System", "Operation Error"): ("node-not-ready", "node-saturation", "node-out-of-memory"),
    ("Operating System", "Misconfiguration"): ("node-setting",),
    ("Application", "Authentication Issue"): ("bad-credential",),
    ("Application", "Misconfiguration"): ("wrong-program",),
    ("Application", "Code Defect"): ("application-bug", "memory-leak"),
    ("Application", "Network/Storage Issue"): ("io-saturation",),
    ("Application", "Dependency Problem"): ("dependency-down",),
}


def serve(requests: BinaryIO, replies: BinaryIO) -> None:
    """One problem, for the `lads.aiopslab.Agent` that started this process."""

    def say(message: object) -> None:
        pickle.dump(message, replies)
        replies.flush()

    def shell(command: str) -> str:
        say(("shell", command))
        try:
            return str(pickle.load(requests))
        except EOFError:
            raise ServiceError("the problem was given up") from None

    description, context, flags = pickle.load(requests)
    try:
        (task, namespace), settings = _problem(description), load_settings(**flags)
        live = Cluster.connect(context, settings.kubeconfig, writable=False)
        say(("answer", *_solve(task, namespace, live, settings, shell, lambda message: say(("progress", message)))))
    except LadsError as error:
        say((InputError if isinstance(error, InputError) else ServiceError)(str(error)))


def _problem(description: str) -> tuple[str, str]:
    """Its first sentence names the task, and a line of its own the namespace."""
    opening = description.strip().partition("\n")[0].lower()
    task = next((name for word, name in _TASKS.items() if word in opening), None)
    namespace = re.search(r"^\s*Namespace: *(\S+)", description, re.MULTILINE)
    if not (task and namespace):
        raise InputError("the problem's description must begin with its task, and have a line `Namespace: NAME`")
    return task, read_namespace(namespace[1])


def _solve(
    task: str, namespace: str, live: Cluster, settings: Settings, shell: Callable[[str], str], progress: Progress
) -> tuple[str, Result]:
    """The call that submits the answer. Only a mitigation uses `shell`, or a model that was not named."""
    state = read_state(live, namespace)
    graph = Graph((), state.objects)
    around = Neighbourhood(state, namespace, [item.ref for item in graph.workloads(namespace)])
    evidence = PodLogs(live).added_to(around.evidence(), around.pods_to_log())
    incident = Incident(Path.cwd(), (), evidence, "Something may be wrong here.", namespace)
    apply = ApplyTarget(live, writer=ShellWriter(shell)) if task == "mitigation" else None
    if apply is None and not (settings.model or settings.base_url):
        settings = settings.model_copy(update={"no_model": True, "no_candidates": False})
    runs: list[RunDetails] = []
    result = fix_incident(
        incident, settings, has_repo=False, live=live, progress=progress, apply=apply, on_details=runs.append
    )
    if apply and result.outcome == "suggested" and result.risk != "high" and not result.applied:
        result = _accepted(result, runs[-1], shell)
    causes = list(filter(_is_a_fault, result.findings))
    causes = [each for each in causes if each.fault != "dependency-down"] or causes
    # A model's finding is named after what suffers. The fault is where its cure is.
    is_by_model = any(each.decided_by == "model-edit" for each in causes)
    refs = [change.ref for change in changes_of(runs[-1])] if is_by_model else []
    refs = refs or [read_target(each.target, namespace) for each in causes]
    answer = {
        "detection": json.dumps("Yes" if causes else "No"),
        "localization": json.dumps(list(dict.fromkeys(_service_of(ref, graph) for ref in refs))),
        # Its instructions ask for submit() where there is no fault, but the function requires an argument.
        "analysis": json.dumps(_analysis(causes[0])) if causes else "None",
    }
    return f"submit({answer.get(task, '')})", result


def _accepted(result: Result, details: RunDetails, shell: Callable[[str], str]) -> Result:
    """lads sends nothing to a port that is not HTTP, so it sees no recovery there. The benchmark judges instead."""
    writer = ShellWriter(shell)
    try:
        writer.write(changes_of(details))
    except (EditError, DeclinedError) as error:
        writer.roll_back()
        return replace(result, notes=(*result.notes, details.redactor.redact(f"The suggestion was not made: {error}")))
    return replace(result, applied=True, notes=(*result.notes, "The suggestion was made, and nothing confirms it."))


def _is_a_fault(cause: Cause) -> bool:
    """Nobody has complained, so a report that nothing explains is none."""
    is_unexplained = cause.fault in (THIN_EVIDENCE, "reported") and cause.layer == "unknown"
    return cause.outcome != "healthy" and not is_unexplained


def _service_of(ref: Ref, graph: Graph) -> str:
    """The Service of that name, or in front of the workload that is or uses the object."""
    users = (
        item
        for item in graph.workloads(ref.namespace)
        if item.ref == ref or any(each.target == ref for each in references(item))
    )
    names = [each.name for item in users for each in graph.in_front_of(item)]
    return ref.name if ref.kind == "Service" or ref.name in names or not names else names[0]


def _analysis(cause: Cause) -> dict[str, str]:
    otherwise = ("Virtualization" if cause.layer == "manifest" else "Application", "Misconfiguration")
    level, kind = next((answer for answer, faults in _ANALYSES.items() if cause.fault in faults), otherwise)
    return {"system_level": level, "fault_type": kind}
