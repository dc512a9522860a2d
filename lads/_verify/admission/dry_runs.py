"""On a user's cluster: the sources and their pods are only dry-run, among empty accounts and copies of the limits."""

from lads._kube.pods import replicas
from lads._values.objects import Resource, format_quantity
from lads._verify.admission.immutables import check_update
from lads._verify.admission.submission import Submission
from lads._verify.replay import quotas
from lads._verify.replay.copies import pod_of, portable, runs_pods
from lads._verify.replay.substitutes import drop_unknown_classes


def dry_run(submission: Submission) -> None:
    surroundings = submission.surroundings
    submission.provide_accounts()
    accepted = []
    for source in surroundings.sources:
        if source.kind != "Pod" and (item := submission.submit(portable(source), dry_run=True)):
            check_update(submission, source, item)
            accepted.append(item)
        elif submission.lacks_only_its_kind(source):
            accepted.append(source)
    submission.provide_limits()
    workloads = [item for item in (*accepted, *(s for s in surroundings.sources if s.kind == "Pod")) if runs_pods(item)]
    held = {
        namespace: quotas.held_by_others(surroundings, namespace, (item.ref for item in workloads))
        for namespace in surroundings.namespaces
    }
    for workload in sorted(workloads, key=surroundings.arrival):
        twin = portable(workload)
        drop_unknown_classes(twin, surroundings, submission.cluster)
        if pod := submission.submit(twin if twin.kind == "Pod" else Resource(twin.ref, pod_of(twin)), dry_run=True):
            submission.pods += 1
            if workload.kind == "Pod":
                check_update(submission, workload, pod)
            _charge(submission, workload, pod, held[workload.ref.namespace])
    if workloads:
        submission.notes.append("scheduling was not judged, since a dry run places no pod")


def _charge(submission: Submission, workload: Resource, pod: Resource, held: quotas.Usage) -> None:
    """A dry run uses up no quota, so the replicas are added up here."""
    asked = quotas.usage([pod] * min(replicas(workload), 10_000))
    for quota in filter(
        quotas.covers_every_pod, submission.surroundings.graph.of_kind("ResourceQuota", pod.ref.namespace)
    ):
        for key, hard in quotas.amounts(quota.map("spec", "hard")).items():
            if key in asked and round(held.get(key, 0) + asked[key], 6) > hard:
                requested, used, limited = (_shown(key, amount) for amount in (asked[key], held.get(key, 0), hard))
                message = f"exceeded quota: {quota.name}, requested: {requested}, used: {used}, limited: {limited}"
                submission.add_violation(workload.ref, "pods-refused", f"with {replicas(workload)} replicas, {message}")
                return
    if workload.kind not in ("Job", "CronJob"):
        held |= {key: held.get(key, 0) + amount for key, amount in asked.items()}


def _shown(key: str, amount: float) -> str:
    return f"{key}={int(amount) if key == 'pods' else format_quantity(key, amount)}"
