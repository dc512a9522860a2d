"""Wiring for a live cluster: measuring it before the diagnosis, changing it with --apply, and `lads undo`."""

import time
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from lads._api.settings import Settings
from lads._clients.cluster import Cluster
from lads._deliver.apply.plan import DeclinedError
from lads._deliver.apply.records import last_record, new_record
from lads._deliver.apply.writer import ClusterWriter, Confirm, Writer, take_back
from lads._evidence.cluster import Neighbourhood, PodLogs, read_state, runs
from lads._evidence.measure import measure
from lads._kube.health import may_be_starving, symptoms
from lads._kube.pods import ROLLED_OUT
from lads._values.edits import ObjectChange
from lads._values.errors import ServiceError
from lads._values.incidents import Evidence, Incident
from lads._values.objects import Ref
from lads._values.results import CheckReport, Result
from lads._values.runtime import Deadline, Progress
from lads._verify.recovery import ApplySession, Recovery

_MEASURING_SECONDS = 40
_LISTENING_SECONDS = 15
_STATUS = (*ROLLED_OUT, "ReplicaSet", "Pod", "Service", "EndpointSlice", "PersistentVolumeClaim", "Event")


@dataclass(frozen=True)
class ApplyTarget:
    """A cluster that lads may change. With a `writer`, somebody else makes the writes, and `cluster` is only read."""

    cluster: Cluster
    confirm: Confirm = lambda _: False
    writer: Writer | None = None
    records: Path | None = None
    """A folder for the record, in place of the one where `lads undo` looks."""


def with_measurements(incident: Incident, live: Cluster, deadline: Deadline, progress: Progress) -> Incident:
    """The reported objects or, if there are none, all workloads of the namespace."""
    evidence = incident.evidence
    subjects = set(incident.reported) or {item.ref for item in evidence.objects if item.kind in ROLLED_OUT}
    # Where the status already shows a fault that no strain explains, measuring would only hold up the answer.
    subjects -= {each.ref for each in symptoms(evidence) if not may_be_starving(each)}
    has_time = deadline.ends - time.monotonic() > _MEASURING_SECONDS
    if subjects and has_time:
        progress("Measuring the pods that run, for up to 30 s")
    found = measure(live, evidence, subjects, Deadline(), counters=has_time)
    if subjects and not has_time:
        gap = "CPU, memory and latency were not measured: the time limit is too short."
        found = replace(found, gaps=(*found.gaps, gap))
    return replace(incident, evidence=replace(evidence, measurements=found), notes=(*incident.notes, *found.gaps))


def start_apply(
    apply: ApplyTarget, incident: Incident, settings: Settings, deadline: Deadline, stack: ExitStack, progress: Progress
) -> ApplySession:
    cluster = apply.cluster

    def look(refs: Collection[Ref]) -> Evidence:
        namespaces = {ref.namespace for ref in refs if ref.namespace} or {incident.namespace}
        kinds = {ref.kind for ref in refs}
        states = [read_state(cluster, namespace, {*_STATUS, *kinds} - {"Secret"}) for namespace in namespaces]
        if hidden := {"Pod", *kinds} & {kind for each in states for kind in each.not_seen}:
            raise ServiceError(
                f"the context '{cluster.context}' may not list {min(hidden)}s, so no recovery could be seen"
            )
        objects = tuple(item for state in states for item in state.objects)
        return Evidence(objects, tuple(event for state in states for event in state.events))

    def with_logs(view: Evidence, refs: Collection[Ref]) -> Evidence:
        """The newest sick pods come first, as they are the ones that the change made."""
        newest = sorted(view.objects, key=lambda item: str(item.get("metadata", "creationTimestamp")), reverse=True)
        around = Neighbourhood(replace(view, objects=tuple(newest)), incident.namespace, list(refs))
        return PodLogs(cluster).added_to(view, around.pods_to_log(siblings=0))

    def new_log(ref: Ref) -> str:
        pods = Neighbourhood(look([ref]), ref.namespace, [ref]).own_pods()
        sources = [(pod.name, name) for pod in pods[:3] for name, previous in runs(pod) if not previous]
        progress(f"Reading what {ref} logs now")
        for seconds in range(_LISTENING_SECONDS, 9 * _LISTENING_SECONDS, _LISTENING_SECONDS):
            time.sleep(deadline.left(_LISTENING_SECONDS))
            if text := "".join(cluster.logs(ref.namespace, pod, name, seconds=seconds) for pod, name in sources):
                return text
        return ""

    writer = apply.writer
    if writer is None:
        record = stack.enter_context(new_record(apply.records or settings.data_dir, cluster))
        writer = ClusterWriter(cluster, record, incident.evidence.objects, apply.confirm)
    recovery = Recovery(look, with_logs, partial(measure, cluster, deadline=deadline), progress, deadline)
    return ApplySession(cluster.context, writer, recovery, new_log)


def with_apply_status(result: Result, live: ApplySession) -> Result:
    """Says what is on the cluster now. With --apply, an edit that is not there is no fix."""

    def names(changes: Sequence[ObjectChange]) -> str:
        return ", ".join(dict.fromkeys(str(change.ref) for change in changes))

    undone = f" Attempts on {names(live.rolled_back)} were rolled back." if live.rolled_back else ""
    if live.kept:
        detail = f"Changed {names(live.kept)} on '{live.context}'.{undone} To undo: lads undo --apply {live.context}"
        check = CheckReport("apply", "passed", detail)
    else:
        check = CheckReport("apply", "failed" if undone else "not-run", f"'{live.context}' is as it was.{undone}")
    outcome = "suggested" if result.outcome == "fixed" and not live.kept else result.outcome
    return replace(result, outcome=outcome, checks=(*result.checks, check), applied=bool(live.kept))


def undo_last(context: str, settings: Settings, confirm: Confirm) -> list[tuple[ObjectChange, str]] | None:
    """What became of each change of the last --apply; None if that was not agreed to."""
    cluster = Cluster.connect(context, settings.kubeconfig, writable=True)
    with last_record(settings.data_dir, cluster) as record:
        if record is None:
            return []
        if not confirm([entry.change for entry in reversed(record.entries)]):
            return None
        try:
            return [(entry.change, result) for entry, result in take_back(cluster, record)]
        except DeclinedError as error:
            raise ServiceError(
                f"{error}. The earlier values are in {record.file}; delete it to give them up"
            ) from error
