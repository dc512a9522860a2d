"""Putting one run's objects into its scratch namespaces, and reading back what became of them."""

import contextlib
import json
import time
from collections.abc import Iterable, Iterator
from typing import cast

from lads._clients.cluster import ApiRefusal, Cluster
from lads._kube.graph import selects
from lads._kube.pods import containers, pod_labels, spec_path
from lads._kube.status import read_event
from lads._values.incidents import Evidence, Log, Symptom
from lads._values.objects import Json, Ref, Resource, lookup
from lads._values.runtime import Deadline
from lads._verify.replay import quotas
from lads._verify.replay.copies import drop, is_built_in, portable, runnable, runs_pods
from lads._verify.replay.refusals import plain, why_unjudged
from lads._verify.replay.scratch import Scratch
from lads._verify.replay.surroundings import Surroundings
from lads._verify.trial import fence, rbac, tool_pods
from lads._verify.trial.confinement import confined
from lads._verify.trial.hosts import redirected
from lads._verify.trial.infrastructure import VOLUME_SETUP, Infrastructure
from lads._verify.trial.secrets import Secrets
from lads._verify.trial.selection import Selection

OUTSIDE = "(outside)"
"""The key of one more namespace, for the probe, where the user's quota and Services cannot touch it."""

_LIMITS = ("LimitRange", "ResourceQuota")
_ROLES = ("Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding")
_SUPPORTING = ("ServiceAccount", "ConfigMap", "Secret", "PersistentVolumeClaim", "Service")
_MADE_BY = {
    "Deployment": [("apps/v1", "ReplicaSet")],
    "StatefulSet": [("v1", "PersistentVolumeClaim")],
    "Service": [("discovery.k8s.io/v1", "EndpointSlice")],
}
_INIT_LISTS = (
    ("spec", "initContainers"), ("spec", "template", "spec", "initContainers"), ("status", "initContainerStatuses"),
)  # fmt: skip
_LOGGED_PODS = 30
_REREAD_POLLS = 3


class Sandbox:
    def __init__(
        self,
        cluster: Cluster,
        scratch: Scratch,
        surroundings: Surroundings,
        selection: Selection,
        probe_image: str,
        deadline: Deadline,
    ) -> None:
        self.cluster = cluster
        self.scratch = scratch
        self.surroundings = surroundings
        self.selection = selection
        self.probe_image = probe_image
        self.deadline = deadline
        self.created: dict[Ref, Resource] = {}
        """As the server returned them, under the refs that the user knows."""
        self.gaps: dict[Ref, list[str]] = {}
        self.refused: dict[Ref, Symptom] = {}
        self._view = Evidence()
        self._versions: set[tuple[str, str]] = set()
        self._unchanged = 0
        self._infrastructure = Infrastructure(cluster, surroundings, probe_image)
        self._secrets = Secrets(selection, surroundings.graph, scratch.names)

    def prepare(self) -> None:
        """Everything but the workloads."""
        for namespace in self.scratch.names.values():
            fence.deny_egress(self.cluster, namespace, self.scratch.run)
            tool_pods.add_default_account(self.cluster, namespace)
        for item in self.selection.members.values():
            if item.ref in self.surroundings.graph.sources and item.kind != "Pod":
                self._send(item, portable(item).body, dry_run=True)
            if not (runs_pods(item) or (is_built_in(item) and item.kind in (*_LIMITS, *_ROLES, *_SUPPORTING))):
                self._note_left_out(item)
        for namespace in self.selection.namespaces:
            if self.surroundings.graph.of_kind("ResourceQuota", namespace):
                held = quotas.held_by_others(self.surroundings, namespace, (each.ref for each in self.workloads()))
                with contextlib.suppress(ApiRefusal):
                    for pod in quotas.ballast(held, self.scratch.names[namespace]):
                        self.cluster.create(pod)
        # Roles come before their bindings, and limits last so that nothing here is refused for being counted late.
        for item in (item for kind in (*_SUPPORTING, *_ROLES, *_LIMITS) for item in self.selection.of_kind(kind)):
            if is_built_in(item) and item.ref not in self.refused:
                self._provide(item)
        for namespace in {item.ref.namespace for item in self.selection.of_kind("ResourceQuota")}:
            quotas.await_counted(self.cluster, self.scratch.names[namespace], self.deadline)

    def workloads(self) -> list[Resource]:
        """In the order in which they start. A CronJob runs only if it is judged or probed."""
        able = (item for item in self.selection.members.values() if runs_pods(item) and item.ref not in self.refused)
        wanted = (
            item for item in able if item.kind != "CronJob" or item.ref in self.selection.judged | self.selection.probed
        )
        return sorted(wanted, key=self.surroundings.arrival)

    def behind(self, service: Resource, *, refused: bool = False) -> list[Resource]:
        """The workloads that a Service selects. With `refused`, also those that the API server would not take."""
        workloads = filter(runs_pods, self.selection.members.values()) if refused else self.workloads()
        nearby = (item for item in workloads if item.ref.namespace == service.ref.namespace)
        return [item for item in nearby if selects(service.map("spec", "selector"), pod_labels(item))]

    def start(self, workload: Resource) -> None:
        twin = self._confined(workload)
        self.note_gap(twin.ref, *self._infrastructure.fit(twin))
        spec = twin.map(*spec_path(twin))
        spec.update(redirected(spec, self.scratch.names, self.surroundings.graph))
        twin = runnable(twin)
        if not is_built_in(workload):
            self.note_gap(twin.ref, f"{twin.ref} ran as a {twin.body['kind']}, without its own controller.")
        drop(twin.map("spec"), ("paused", "suspend", "managedBy", "ttlSecondsAfterFinished"))
        self._send(workload, twin.body)
        if self.selection.of_kind("ResourceQuota"):
            # Its pods take their share before the next workload's do, so a shortage falls on the same one each time.
            time.sleep(self.deadline.left(1))

    def rejections(self) -> list[Symptom]:
        return [symptom for ref, symptom in self.refused.items() if ref in self.selection.judged]

    def note_gap(self, ref: Ref, *sentences: str) -> None:
        self.gaps.setdefault(ref, []).extend(sentences)

    def snapshot(self) -> Evidence:
        """What changes while pods run, with every name as the user knows it."""
        listed = self._list("v1", "Pod")
        versions = {(body["metadata"]["uid"], body["metadata"]["resourceVersion"]) for body in listed}
        # The rest follows the pods, so it is read when they change, once more after that, and now and then.
        self._unchanged = self._unchanged + 1 if versions == self._versions else 0
        self._versions = versions
        if self._unchanged < 2 or self._unchanged % _REREAD_POLLS == 0 or not listed:
            self._view = self._read_all(listed)
        return self._view

    def _read_all(self, pods: Iterable[Json]) -> Evidence:
        kinds = {made for item in self.created.values() for made in _MADE_BY.get(item.body["kind"], ())}
        kinds |= {
            (item.api_version, item.body["kind"])
            for item in self.created.values()
            if runs_pods(Resource.of(item.body)) or item.kind in ("Service", "PersistentVolumeClaim")
        }
        others = (body for kind in sorted(kinds - {("v1", "Pod")}) for body in self._list(*kind))
        objects = tuple(self._with_owner(Resource.of(self._original(body))) for body in (*pods, *others))
        custom = (self.selection.members[ref] for ref in self.created)
        objects += tuple(portable(item) for item in custom if not is_built_in(item))
        events = (read_event(self._original(body)) for body in self._list("v1", "Event"))
        return Evidence(objects, tuple(event for event in events if not event.about.name.startswith(quotas.BALLAST)))

    def evidence(self) -> Evidence:
        """The snapshot, with logs and with the objects that stood still."""
        now = self._read_all(self._list("v1", "Pod"))
        counted = [Resource.of(self._original(body)) for body in self._list("v1", "ResourceQuota")]
        steady = ("ServiceAccount", "ConfigMap", "Secret", "CronJob", "LimitRange", *_ROLES)
        still = [_without_values(item) for item in self.selection.of_kind(*steady) if item.ref not in self.refused]
        still += (item for item in self.surroundings.live("Namespace") if item.name in self.selection.namespaces)
        pods = [item for item in now.objects if item.kind == "Pod"][:_LOGGED_PODS]
        output = tuple(symptom.detail for symptom in self.refused.values())
        logs = tuple(log for pod in pods for log in self.logs(pod))
        return Evidence((*now.objects, *counted, *still), now.events, logs, output, self.surroundings.evidence.not_seen)

    def late_logs(self, evidence: Evidence, seconds: int) -> tuple[Log, ...]:
        pods = (item for item in evidence.objects if item.kind == "Pod")
        logged = {log.pod for log in evidence.logs}
        return tuple(log for pod in pods if pod.name in logged for log in self.logs(pod, seconds=seconds))

    def logs(self, pod: Resource, tail: int = 200, seconds: int = 0) -> Iterator[Log]:
        """Those that are not empty. With `seconds`, only so far back, and not from before a restart."""
        restarted = {
            status["name"]
            for key in ("initContainerStatuses", "containerStatuses")
            for _, status in pod.items("status", key)
            if status.get("restartCount") and not seconds
        }
        namespace = self.scratch.names[pod.ref.namespace]
        for container in containers(pod):
            for previous in (False, True) if container.name in restarted else (False,):
                with contextlib.suppress(ApiRefusal):
                    if text := self.cluster.logs(namespace, pod.name, container.name, previous, tail, seconds=seconds):
                        yield Log(pod.name, container.name, self.scratch.original(text), previous)

    def _provide(self, item: Resource) -> None:
        if item.kind in _ROLES:
            for namespace, body in rbac.namespaced(item, self.selection, self.scratch.names):
                self._send(item, body, namespace=namespace)
            return
        twin = self._confined(item)
        if item.kind == "Secret":
            twin.body.update(data=self._secrets.data(item), stringData=None)
        if item.kind == "PersistentVolumeClaim" and not self._infrastructure.keep_pending(twin.body, item.ref):
            if not self._infrastructure.can_provide(item.body):
                return
            self.note_gap(item.ref, f"{item.ref} was a new, empty volume.")
        data, spec = twin.map("data") if item.kind == "ConfigMap" else {}, twin.map("spec")
        for holder, key in [(data, key) for key in data] + [(spec, key) for key in spec.keys() & {"externalName"}]:
            value = holder[key]
            setting = {"name": key, "value": self._secrets.agreeing(value) if isinstance(value, str) else value}
            holder[key] = redirected(setting, self.scratch.names, self.surroundings.graph)["value"]
        self._send(item, twin.body)

    def _confined(self, item: Resource) -> Resource:
        twin, changes = confined(item)
        self.note_gap(item.ref, *changes)
        return twin

    def _send(self, item: Resource, body: Json, *, dry_run: bool = False, namespace: str = "") -> None:
        self.deadline.left(1)
        own = item.ref in self.surroundings.graph.sources
        placed = self.scratch.place(Ref(item.kind, item.name, namespace or item.ref.namespace), body)
        try:
            created = self.cluster.create(placed, dry_run=dry_run, strict=own)
        except ApiRefusal as refusal:
            if refusal.status == 409:
                return
            message = plain(refusal.message, item.ref, self.scratch)
            if reason := why_unjudged(item, refusal, self.surroundings) or ("" if own else message):
                self.note_gap(item.ref, *([] if dry_run else [f"{item.ref} could not be brought along: {reason}."]))
            else:
                refused_pod = item.kind == "Pod" and refusal.status == 403
                self.refused[item.ref] = Symptom(item.ref, "pods-refused" if refused_pod else "rejected", message)
        else:
            if not dry_run:
                self.created[item.ref] = Resource(item.ref, created)

    def _note_left_out(self, item: Resource) -> None:
        if item.kind not in ("Namespace", "PodDisruptionBudget") and item.ref not in self.refused:
            self.note_gap(item.ref, f"{item.ref} was left out, as a trial creates no {item.kind}.")

    def _list(self, api_version: str, kind: str) -> list[Json]:
        namespaces = (self.scratch.names[name] for name in self.selection.namespaces)
        found = (body for namespace in namespaces for body in self.cluster.list(api_version, kind, namespace))
        return [body for body in found if not body["metadata"]["name"].startswith(quotas.BALLAST)]

    def _original(self, body: Json) -> Json:
        drop(body["metadata"], ["managedFields"])
        for *parent, key in _INIT_LISTS:
            holder = lookup(body, tuple(parent))
            if lookup(holder, (key, 0, "name")) == VOLUME_SETUP:
                del holder[key][0]
        return cast(Json, json.loads(self.scratch.original(json.dumps(body))))

    def _with_owner(self, item: Resource) -> Resource:
        """What ran for a CronJob or a custom kind gets that as its owner, which is not on the cluster."""
        for ref, created in self.created.items():
            if ref.kind != item.kind and created.get("metadata", "uid") == item.get("metadata", "uid"):
                api_version = self.selection.members[ref].api_version
                owner = {"apiVersion": api_version, "kind": ref.kind, "name": ref.name, "controller": True}
                item.map("metadata")["ownerReferences"] = [owner]
        return item


def _without_values(item: Resource) -> Resource:
    """In evidence a Secret has its key names and empty values."""
    if item.kind != "Secret":
        return item
    keys = dict.fromkeys((*item.map("data"), *item.map("stringData")), "")
    metadata = {"name": item.name, "namespace": item.ref.namespace}
    return Resource(item.ref, {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": keys})
