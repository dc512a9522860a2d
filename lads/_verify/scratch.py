"""Replaying an incident in scratch namespaces, as the API check and the trial both do."""

import contextlib
import re
import secrets
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from lads._clients.cluster import ApiRefusal, Cluster
from lads._kube.pods import containers
from lads._kube.status import seconds
from lads._values.errors import ServiceError
from lads._values.objects import Json, Ref, Resource, lookup, parse_quantity
from lads._values.runtime import Deadline
from lads._verify.static.formats import LABEL_KEY, LABEL_VALUE
from lads._verify.surroundings import Surroundings, is_built_in, manifest

SCRATCH_LABEL = "lads.dev/scratch"
RUN_LABEL = "lads.dev/run"
LEASE_SECONDS = 30
_FORMAT = "1"
_RENEWALS = "lads.dev/renewals"
_RENEW_SECONDS = 3
_NAME = re.compile(r"lads-[0-9a-f]{10}-\d+")
ENFORCE = "pod-security.kubernetes.io/enforce"
_POD_SECURITY = {ENFORCE: r"privileged|baseline|restricted", f"{ENFORCE}-version": r"latest|v1\.(0|[1-9]\d*)"}
_NOT_PERMITTED = re.compile(r'User ".*" cannot \w+ resource|attempting to grant RBAC permissions')
_CLASH = re.compile(r"already (defined|allocated|marked as default)")
BALLAST = "lads-ballast-"
_COMPUTE = ("cpu", "memory", "ephemeral-storage")
_MOST_BALLAST_PODS = 200
_STATUS_SECONDS = 30
RESTRICTED = {
    "runAsNonRoot": True,
    "runAsUser": 65534,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}
"""A container's security context that passes every Pod Security level."""
NEVER_SCHEDULED = {"schedulingGates": [{"name": "lads.dev/never"}]}

Usage = dict[str, float]


def polls(seconds: float, pause: float, deadline: Deadline) -> Iterator[float]:
    """The seconds that have passed, at once and after each pause, until the time is up."""
    began = time.monotonic()
    while (waited := time.monotonic() - began) < seconds:
        yield waited
        time.sleep(deadline.left(pause))


@dataclass(frozen=True)
class Scratch:
    """`names` maps each of the user's namespaces to the one that stands in for it."""

    cluster: Cluster
    run: str
    names: Mapping[str, str]

    def original(self, text: str) -> str:
        """The text with the user's namespaces in place of the scratch ones."""
        theirs = {scratch: name for name, scratch in self.names.items()}
        return _NAME.sub(lambda match: theirs.get(match[0], match[0]), text)

    def plain(self, message: str, ref: Ref) -> str:
        """Without scratch names and random suffixes, so that the same fault reads the same in every run."""
        message = re.sub(r"^(Error creating|create Pod \S+ in StatefulSet \S+ failed error): ", "", message)
        message = re.sub(r'\b([Pp]ods?) "[^"]+" is (forbidden|invalid)', rf'\1 "{ref.name}" is \2', message)
        return self.original(message.partition(" preemption: ")[0].removesuffix(" no new claims to deallocate,"))

    def place(self, namespace: str, body: Json) -> Json:
        """The body, addressed to what stands in for the user's `namespace`."""
        metadata = {key: value for key, value in Resource.of(body).map("metadata").items() if key != "namespace"}
        return {**body, "metadata": metadata | ({"namespace": self.names[namespace]} if namespace else {})}

    def create(self, namespace: str, body: Json, *, dry_run: bool = False, strict: bool = True) -> Json:
        return self.cluster.create(self.place(namespace, body), dry_run=dry_run, strict=strict)

    def add_account(self, namespace: str, name: str = "default") -> None:
        """A pod is refused until its account exists, and the controller of the default one may take a moment."""
        with contextlib.suppress(ApiRefusal):
            self.create(namespace, manifest("ServiceAccount", name))


class Leases:
    """Makes scratch namespaces on one cluster, and clears away those of runs that were killed."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._server_ahead: float | None = None

    @contextlib.contextmanager
    def scratch(self, labels: Mapping[str, Json]) -> Iterator[Scratch]:
        """A fresh namespace for each key, with its labels. On exit its pods are gone and the rest is going."""
        run = secrets.token_hex(5)
        scratch = Scratch(self._cluster, run, {name: f"lads-{run}-{index}" for index, name in enumerate(labels)})
        made: list[str] = []
        done = threading.Event()
        threading.Thread(target=self._renew, args=(made, done), daemon=True).start()
        try:
            for name, own in scratch.names.items():
                made.append(own)
                self._create(own, {**labels[name], SCRATCH_LABEL: _FORMAT, RUN_LABEL: run})
            self._sweep()
            yield scratch
        finally:
            done.set()
            for own in made:
                self._remove(own)

    def settle(self, deadline: Deadline) -> None:
        """Waits out the lease of a run that has stopped renewing. The cluster finishes a deletion by itself."""
        ends = min(time.monotonic() + LEASE_SECONDS, deadline.ends)
        with contextlib.suppress(ServiceError):
            while self._server_ahead is not None and self._sweep() and time.monotonic() < ends:
                time.sleep(1)

    def _create(self, name: str, labels: Json) -> None:
        try:
            created = self._cluster.create(manifest("Namespace", name, labels=labels))
        except ApiRefusal as refusal:
            raise ServiceError(
                f"cannot make a scratch namespace on '{self._cluster.context}': {refusal.message}. "
                "Name a cluster where you may create namespaces"
            ) from refusal
        self._server_ahead = (seconds(created["metadata"]["creationTimestamp"]) or 0) - time.monotonic()

    def _renew(self, names: list[str], done: threading.Event) -> None:
        count = 0
        while not done.wait(_RENEW_SECONDS):
            count += 1
            for name in tuple(names):
                with contextlib.suppress(ServiceError):
                    renewal = {"metadata": {"annotations": {_RENEWALS: str(count)}}}
                    self._cluster.patch("v1", "Namespace", name, None, renewal)

    def _remove(self, name: str, preconditions: Json | None = None) -> None:
        # If this fails, the lease runs out and a later run does it.
        with contextlib.suppress(ServiceError):
            self._cluster.delete("v1", "Namespace", name, preconditions=preconditions)
            self._cluster.kill_pods(name)

    def _sweep(self) -> bool:
        """Removes what has expired. True while something is still worth waiting for."""
        pending = False
        with contextlib.suppress(ApiRefusal):
            for body in self._cluster.list("v1", "Namespace", label_selector=f"{SCRATCH_LABEL}={_FORMAT}"):
                metadata = body["metadata"]
                if (
                    self._server_ahead is None
                    or "deletionTimestamp" in metadata
                    or not _NAME.fullmatch(metadata["name"])
                ):
                    continue
                silence = time.monotonic() + self._server_ahead - _renewed(metadata)
                if silence > LEASE_SECONDS:
                    # The precondition fails if the holder renews at this very moment.
                    self._remove(metadata["name"], {"resourceVersion": metadata["resourceVersion"]})
                else:
                    pending |= silence > 3 * _RENEW_SECONDS
        return pending


def _renewed(metadata: Json) -> float:
    writes = [lookup(entry, ("time",)) for entry in metadata.get("managedFields", ()) if entry["manager"] == "lads"]
    return max(seconds(stamp) or 0 for stamp in (metadata["creationTimestamp"], *writes))


def replayable_labels(labels: Json, *, only_pod_security: bool) -> Json:
    """On a user's cluster any other label could let the namespace through a network policy or into a mesh.

    A malformed label is left out, since the source that holds it is judged by itself.
    """

    def fits(key: str, value: str) -> bool:
        if key in _POD_SECURITY:
            return bool(re.fullmatch(_POD_SECURITY[key], value))
        is_wanted = not (only_pod_security or key.startswith("pod-security."))
        return is_wanted and LABEL_KEY.fits(key) and (not value or LABEL_VALUE.fits(value))

    return {key: value for key, value in labels.items() if isinstance(value, str) and fits(str(key), value)}


class Replay:
    """One replay. `namespaces` are those of the user's whose quotas apply."""

    def __init__(self, scratch: Scratch, surroundings: Surroundings, namespaces: Sequence[str], deadline: Deadline):
        self.scratch, self.cluster, self.deadline = scratch, scratch.cluster, deadline
        self.surroundings, self.graph = surroundings, surroundings.graph
        self.under_quota = [name for name in namespaces if self.graph.of_kind("ResourceQuota", name)]

    def why_unjudged(self, item: Resource, refusal: ApiRefusal) -> str:
        """Why this refusal says nothing about the object; empty if it does. A failing server is raised."""
        if refusal.status == 404:
            is_served = any(live.api_version == item.api_version for live in self.surroundings.live(item.kind))
            may_exist = is_served or not is_built_in(item)
            return f"this cluster does not serve {item.api_version} {item.kind}" if may_exist else ""
        if _NOT_PERMITTED.search(refusal.message):
            return "the context's user may not create it"
        if _CLASH.search(refusal.message):
            return "it clashes with an object of this cluster"
        if "does not support dry run" in refusal.message or "failed calling webhook" in refusal.message:
            return "a webhook of this cluster could not judge it"
        # The server answers 500 to some values that it cannot decode.
        if refusal.status in (401, 429) or (refusal.status >= 500 and "unmarshal" not in refusal.message):
            raise refusal
        return ""

    def held_by_others(self, namespace: str, replayed: Iterable[Ref]) -> Usage:
        """What the namespace's quota counts beyond the pods of the `replayed` workloads."""
        roots, running = {ref for ref in replayed if ref.namespace == namespace}, self.surroundings.running_pods
        others = usage(pod for root in running.keys() - roots if root.namespace == namespace for pod in running[root])
        # The quota's total also holds pods that the incident left out, but only helps if the replayed ones are in it.
        if "Pod" in self.surroundings.evidence.not_seen or not all(map(self._shows_pods, roots)):
            return others
        own = usage(pod for root in roots for pod in running.get(root, ()))
        for quota in self.surroundings.live("ResourceQuota"):
            if quota.ref.namespace == namespace and covers_every_pod(quota):
                for key, used in amounts(quota.map("status", "used")).items():
                    if _is_of_pods(key):
                        others[key] = max(others.get(key, 0), round(used - own.get(key, 0), 6))
        return others

    def add_ballast(self, replayed: Collection[Ref]) -> None:
        """Pods that never run, and take up the quota that other workloads hold."""
        for namespace in self.under_quota:
            with contextlib.suppress(ApiRefusal):
                for pod in _ballast(self.held_by_others(namespace, replayed)):
                    self.scratch.create(namespace, pod)

    def await_quotas(self) -> None:
        """Until its controller has counted, a quota either refuses everything or nothing."""
        for namespace in (self.scratch.names[name] for name in self.under_quota):
            for _ in polls(_STATUS_SECONDS, 0.1, self.deadline):
                quotas = self.cluster.list("v1", "ResourceQuota", namespace)
                actual = usage(map(Resource.of, self.cluster.list("v1", "Pod", namespace)))
                if all(_is_counted(Resource.of(quota), actual) for quota in quotas):
                    break

    def _shows_pods(self, ref: Ref) -> bool:
        live, pods = self.graph.live.get(ref), self.surroundings.running_pods.get(ref, ())
        if live is None:
            return bool(pods) or self.surroundings.shows_kind(ref.kind, ref.namespace)
        counts = (live.get("status", key) for key in ("replicas", "currentNumberScheduled", "active"))
        count = next(filter(None, counts), 0)
        return len(pods) >= (len(count) if isinstance(count, list) else count)


def amounts(entries: Json) -> Usage:
    """A quota's `hard` or `used`, under one spelling for each resource."""
    names = {"count/pods": "pods"} | {name: f"requests.{name}" for name in _COMPUTE}
    return {
        names.get(key, key): amount for key, text in entries.items() if (amount := parse_quantity(text)) is not None
    }


def usage(pods: Iterable[Resource]) -> Usage:
    """What pods count for: the sum of their containers, or an init container if that is more."""
    total: Usage = {}
    for pod in pods:
        every = containers(Resource.of(pod.body))
        own: Usage = {"pods": 1}
        for side, name in product(("requests", "limits"), _COMPUTE):
            asked = [(each, parse_quantity(each.get("resources", side, name)) or 0) for each in every]
            lasting = sum(amount for each, amount in asked if not each.is_init or each.get("restartPolicy") == "Always")
            if most := max([lasting, *(amount for _, amount in asked)]):
                own[f"{side}.{name}"] = most
        total |= {key: total.get(key, 0) + amount for key, amount in own.items()}
    return total


def covers_every_pod(quota: Resource) -> bool:
    return not (quota.get("spec", "scopes") or quota.get("spec", "scopeSelector"))


def _ballast(held: Usage) -> Iterator[Json]:
    limits = {name: held[f"limits.{name}"] for name in _COMPUTE if held.get(f"limits.{name}")}
    requests = {name: held.get(f"requests.{name}", 0) for name in _COMPUTE}
    resources = {
        "requests": {name: f"{round(amount * 1000)}m" for name, amount in requests.items()},
        "limits": {name: f"{round(max(amount, requests[name]) * 1000)}m" for name, amount in limits.items()},
    }
    needed = max(int(held.get("pods", 0)), 1 if limits or any(requests.values()) else 0)
    container = {"name": "ballast", "image": "none", "securityContext": RESTRICTED}
    for index in range(min(needed, _MOST_BALLAST_PODS)):
        spec = {**NEVER_SCHEDULED, "containers": [container | {"resources": {} if index else resources}]}
        yield manifest("Pod", f"{BALLAST}{index}", spec=spec)


def _is_counted(quota: Resource, actual: Usage) -> bool:
    used = quota.map("status", "used")
    lagging = any(_is_of_pods(key) and amount > actual.get(key, 0) + 1e-3 for key, amount in amounts(used).items())
    return not lagging and all(key in used for key in quota.map("spec", "hard") if "." not in key.partition("/")[2])


def _is_of_pods(key: str) -> bool:
    return key == "pods" or key.partition(".")[2] in _COMPUTE
