"""The walls of a scratch namespace, and the test that the cluster honours them."""

import time
from collections.abc import Callable

from lads._clients.cluster import Cluster
from lads._values.errors import InputError, ServiceError
from lads._values.objects import Json
from lads._values.runtime import Deadline
from lads._verify.replay.scratch import ENFORCE, RUN_LABEL, Leases, replayable_labels
from lads._verify.trial import tool_pods

_TEST_SECONDS = 120
_LISTEN = "exec httpd -f -p 8080 -h /tmp"
_KNOCK = 'while :; do if timeout 2 nc -w 1 "$1" 8080 </dev/null; then echo open; else echo shut; fi; sleep 1; done'
# Some network plugins take a moment to apply a policy to a new pod.
_KNOCKS, _LAST_KNOCKS = 5, 3


def pod_security(labels: Json) -> Json:
    """The user's level, and at least baseline."""
    own = replayable_labels(labels, only_pod_security=True)
    return own if own.get(ENFORCE) == "restricted" else {ENFORCE: "baseline"}


def deny_egress(cluster: Cluster, namespace: str, run: str) -> None:
    """Pods may reach DNS and the namespaces of their own run."""
    egress = [
        {"to": [{"namespaceSelector": {"matchLabels": {RUN_LABEL: run}}}]},
        {"ports": [{"protocol": protocol, "port": 53} for protocol in ("UDP", "TCP")]},
    ]
    cluster.create(
        {
            "apiVersion": "networking.k8s.io/v1",
            "kind": "NetworkPolicy",
            "metadata": {"name": "lads-fence", "namespace": namespace},
            "spec": {"podSelector": {}, "policyTypes": ["Egress"], "egress": egress},
        }
    )


def require_enforcement(cluster: Cluster, leases: Leases, image: str, deadline: Deadline) -> None:
    """Two pods call a listener that lads starts. Only the fence tells them apart, so only it can stop just one."""
    labels = {"test": {ENFORCE: "restricted"}}
    ends = time.monotonic() + _TEST_SECONDS

    def await_value(read: Callable[[], str]) -> str:
        while not (value := read()):
            if time.monotonic() > ends:
                raise ServiceError(
                    f"cannot tell whether '{cluster.context}' enforces NetworkPolicy: in {_TEST_SECONDS} s one test "
                    "pod did not reach another. Check that the cluster can run pods, or pass --allow-egress"
                )
            time.sleep(deadline.left(0.5))
        return value

    def last_knocks(namespace: str) -> list[str]:
        tool_pods.status(cluster, namespace, "caller")
        lines = cluster.logs(namespace, "caller", tool_pods.CONTAINER).splitlines()
        knocks = [line for line in lines if line in ("open", "shut")]
        return knocks[-_LAST_KNOCKS:] if len(knocks) >= _KNOCKS else []

    with leases.scratch(labels) as first, leases.scratch(labels) as second, leases.scratch(labels) as third:
        target, free, fenced = (scratch.names["test"] for scratch in (first, second, third))
        deny_egress(cluster, fenced, third.run)
        for namespace in (target, free, fenced):
            tool_pods.add_default_account(cluster, namespace)
        tool_pods.start(cluster, target, "listener", image, _LISTEN)
        address = await_value(lambda: tool_pods.status(cluster, target, "listener").get("status", "podIP") or "")
        for namespace in (free, fenced):
            tool_pods.start(cluster, namespace, "caller", image, _KNOCK, address)
        await_value(lambda: "reached" if set(last_knocks(free)) == {"open"} else "")
        leaks = "open" in await_value(lambda: " ".join(last_knocks(fenced)))
    if leaks:
        raise InputError(
            f"the cluster '{cluster.context}' does not enforce NetworkPolicy, so a trial's pods could reach real "
            "databases, queues and mail servers. Name a cluster that does, or accept that with --allow-egress"
        )
