"""The small pods that lads itself runs."""

import contextlib

from lads._clients.cluster import ApiRefusal, Cluster
from lads._values.errors import ServiceError
from lads._values.objects import Resource
from lads._verify.replay.quotas import RESTRICTED

CONTAINER = "main"
_LIFE_SECONDS = 1200
_HOPELESS = ("ImagePullBackOff", "InvalidImageName", "CreateContainerConfigError", "CreateContainerError")


def add_default_account(cluster: Cluster, namespace: str) -> None:
    """A pod is refused until this exists, and its controller may take a moment."""
    with contextlib.suppress(ApiRefusal):
        metadata = {"name": "default", "namespace": namespace}
        cluster.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})


def start(cluster: Cluster, namespace: str, name: str, image: str, script: str, *arguments: str) -> None:
    """Runs a shell script. Whatever varies goes in as an argument, never into its text."""
    container = {
        "name": CONTAINER,
        "image": image,
        # Kubernetes expands $(NAME) in a command, and reads $$ as one dollar.
        "command": [part.replace("$", "$$") for part in ("sh", "-c", script, name, *arguments)],
        "resources": {"requests": {"cpu": "10m", "memory": "16Mi"}, "limits": {"memory": "128Mi"}},
        "securityContext": RESTRICTED,
    }
    spec = {
        "containers": [container],
        "restartPolicy": "Never",
        "activeDeadlineSeconds": _LIFE_SECONDS,
        "terminationGracePeriodSeconds": 0,
        "automountServiceAccountToken": False,
    }
    cluster.create(
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": namespace}, "spec": spec}
    )


def status(cluster: Cluster, namespace: str, name: str) -> Resource:
    """The pod as it is now. It is an error if it cannot run."""
    pod = Resource.of(cluster.get("v1", "Pod", name, namespace) or {})
    waiting = pod.map("status", "containerStatuses", 0, "state", "waiting")
    if waiting.get("reason") in _HOPELESS or pod.get("status", "phase") in ("Failed", None):
        cause = waiting.get("message") or pod.get("status", "message") or "it stopped"
        raise ServiceError(
            f"the trial's probe pod cannot run {pod.get('spec', 'containers', 0, 'image')} on '{cluster.context}': "
            f"{cause}. Set the probe image to a BusyBox that this cluster can pull"
        )
    return pod
