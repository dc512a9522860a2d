"""Workloads whose controller replaces their pods when the template changes."""

from datetime import UTC, datetime

from lads._kube.pods import replicas
from lads._values.edits import Edit, ObjectField
from lads._values.objects import Resource

ROLLED_OUT = ("Deployment", "StatefulSet", "DaemonSet")
RESTART_STAMP = ("spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt")


def restart(workload: Resource) -> Edit:
    """What `kubectl rollout restart` does."""
    return Edit("set", ObjectField(workload.ref, RESTART_STAMP), datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"))


def is_rolled_out(workload: Resource) -> bool:
    """Whether every pod is of the present template, and Ready. The old pods of a stuck rollout are Ready too."""
    status = workload.map("status")
    if status.get("observedGeneration", 0) < workload.get("metadata", "generation", default=0):
        return False
    if workload.kind == "DaemonSet":
        wanted, counts = status.get("desiredNumberScheduled", 0), ("updatedNumberScheduled", "numberReady")
        return all(status.get(count, 0) == wanted for count in counts)
    held_back = workload.get("spec", "updateStrategy", "rollingUpdate", "partition", default=0)
    is_updated = bool(status.get("updatedReplicas", 0) >= replicas(workload) - held_back)
    return is_updated and status.get("replicas", 0) == status.get("readyReplicas", 0) == replicas(workload)
