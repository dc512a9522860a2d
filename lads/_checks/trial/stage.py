"""Putting one run's objects into its scratch namespaces, and reading back what became of them."""

import contextlib
import json
import time
from collections.abc import Iterable, Iterator, Sequence

from lads._checks.replay import quotas
from lads._checks.replay.copies import drop, is_built_in, job_of, portable, runs_pods
from lads._checks.replay.refusals import plain, why_unjudged
from lads._checks.replay.scratch import Scratch
from lads._checks.replay.surroundings import Surroundings
from lads._checks.trial import fence, roles, tool_pods
from lads._checks.trial.cast import Cast
from lads._checks.trial.confinement import confined
from lads._checks.trial.hosts import redirected
from lads._checks.trial.venue import Venue
from lads._graph.events import read_event
from lads._graph.pods import containers, spec_path
from lads._outside.cluster import ApiRefusal, Cluster
from lads._values.checks import Symptom
from lads._values.incidents import Evidence, Log
from lads._values.objects import Ref, Resource
from lads._values.paths import Json
from lads._values.runtime import Deadline

OUTSIDE = "(outside)"
"""The key of one more namespace, for the probe, where the user's quota and Services cannot touch it."""

_LIMITS = ("LimitRange", "ResourceQuota")
_ROLES = ("Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding")
_FURNITURE = ("ServiceAccount", "ConfigMap", "Secret", "PersistentVolumeClaim", "Service")
_MADE_BY = {
    "Deployment": [("apps/v1", "ReplicaSet")],
    "StatefulSet": [("v1", "PersistentVolumeClaim")],
    "Service": [("discovery.k8s.io/v1", "EndpointSlice")],
}
_LOGGED_PODS = 30


class Stage:
    def __init__(
        self, cluster: Cluster, scratch: Scratch, surroundings: Surroundings, cast: Cast, deadline: Deadline
    ) -> None:
        self.cluster = cluster
        self.scratch = scratch
        self.surroundings = surroundings
        self.cast = cast
        self.deadline = deadline
        self.created: dict[Ref, Resource] = {}
        """As the server returned them, under the refs that the user knows."""
        self.losses: dict[Ref, list[str]] = {}
        self._refused: dict[Ref, Symptom] = {}
        self._venue = Venue(cluster, surroundings)

    def prepare(self) -> None:
        """Everything but the workloads."""
        for namespace in self.scratch.names.values():
            fence.deny_egress(self.cluster, namespace, self.scratch.run)
            tool_pods.add_default_account(self.cluster, namespace)
        for item in self.cast.members.values():
            if item.ref in self.surroundings.graph.sources and item.kind != "Pod":
                self._send(item, portable(item).body, dry_run=True)
            if not (runs_pods(item) or (is_built_in(item) and item.kind in (*_LIMITS, *_ROLES, *_FURNITURE))):
                self._note_left_out(item)
        for namespace in self.cast.namespaces:
            if self.surroundings.graph.of_kind("ResourceQuota", namespace):
                held = quotas.held_by_others(self.surroundings, namespace, (each.ref for each in self.workloads()))
                with contextlib.suppress(ApiRefusal):
                    for pod in quotas.ballast(held, self.scratch.names[namespace]):
                        self.cluster.create(pod)
        # Roles come before their bindings, and limits last so that nothing here is refused for being counted late.
        for item in (item for kind in (*_FURNITURE, *_ROLES, *_LIMITS) for item in self.cast.of_kind(kind)):
            if is_built_in(item) and item.ref not in self._refused:
                self._furnish(item)
        for namespace in {item.ref.namespace for item in self.cast.of_kind("ResourceQuota")}:
            quotas.await_counted(self.cluster, self.scratch.names[namespace], self.deadline)

    def workloads(self) -> list[Resource]:
        """In the order in which they start. A CronJob runs only if it is judged."""
        able = (item for item in self.cast.members.values() if runs_pods(item) and item.ref not in self._refused)
        wanted = (item for item in able if item.kind != "CronJob" or item.ref in self.cast.judged)
        return sorted(wanted, key=self.surroundings.arrival)

    def start(self, workload: Resource) -> None:
        twin = self._confined(workload)
        self.lose(twin.ref, *self._venue.fit(twin))
        spec = twin.map(*spec_path(twin))
        spec.update(redirected(spec, self.scratch.names, self.surroundings.graph))
        twin = job_of(twin) if twin.kind == "CronJob" else twin
        drop(twin.map("spec"), ("paused", "suspend", "managedBy", "ttlSecondsAfterFinished"))
        self._send(workload, twin.body)
        if self.cast.of_kind("ResourceQuota"):
            # Its pods take their share before the next workload's do, so a shortage falls on the same one each time.
            time.sleep(self.deadline.left(1))

    def rejections(self) -> list[Symptom]:
        return [symptom for ref, symptom in self._refused.items() if ref in self.cast.judged]

    def lose(self, ref: Ref, *sentences: str) -> None:
        self.losses.setdefault(ref, []).extend(sentences)

    def snapshot(self) -> Evidence:
        """What changes while pods run, with every name as the user knows it."""
        kinds = {("v1", "Pod"), *(made for item in self.created.values() for made in _MADE_BY.get(item.kind, ()))}
        kinds |= {
            (item.api_version, item.body["kind"])
            for item in self.created.values()
            if runs_pods(item) or item.kind in ("Service", "PersistentVolumeClaim")
        }
        objects = tuple(self._with_cron_job(Resource.of(body)) for body in self._read(sorted(kinds)))
        events = (read_event(body) for body in self._read([("v1", "Event")]))
        return Evidence(objects, tuple(event for event in events if not event.about.name.startswith(quotas.BALLAST)))

    def evidence(self) -> Evidence:
        """The snapshot, with logs and with the objects that stood still."""
        now = self.snapshot()
        counted = [Resource.of(body) for body in self._read([("v1", "ResourceQuota")])]
        steady = ("ServiceAccount", "ConfigMap", "Secret", "CronJob", "LimitRange", *_ROLES)
        still = [_without_placeholders(item) for item in self.cast.of_kind(*steady) if item.ref not in self._refused]
        still += (item for item in self.surroundings.live("Namespace") if item.name in self.cast.namespaces)
        pods = [item for item in now.objects if item.kind == "Pod"][:_LOGGED_PODS]
        output = tuple(symptom.detail for symptom in self._refused.values())
        logs = tuple(log for pod in pods for log in self._logs(pod))
        return Evidence((*now.objects, *counted, *still), now.events, logs, output, self.surroundings.evidence.not_seen)

    def late_logs(self, logs: Sequence[Log], seconds: int) -> Iterator[Log]:
        """Of each of these logs that is current, its last seconds."""
        homes = {each.name: each.ref.namespace for each in self.snapshot().objects if each.kind == "Pod"}
        for log in (each for each in logs if not each.previous and each.pod in homes):
            with contextlib.suppress(ApiRefusal):
                text = self.cluster.logs(self.scratch.names[homes[log.pod]], log.pod, log.container, seconds=seconds)
                yield Log(log.pod, log.container, self.scratch.original(text))

    def _furnish(self, item: Resource) -> None:
        if item.kind in _ROLES:
            for namespace, body in roles.namespaced(item, self.cast, self.scratch.names):
                self._send(item, body, namespace=namespace)
            return
        twin = self._confined(item)
        if item.kind == "PersistentVolumeClaim" and not self._venue.keep_pending(twin.body, item.ref):
            if not self._venue.can_provide(item.body):
                return
            self.lose(item.ref, f"{item.ref} was a new, empty volume.")
        data, spec = twin.map("data") if item.kind == "ConfigMap" else {}, twin.map("spec")
        for holder, key in [(data, key) for key in data] + [(spec, key) for key in spec.keys() & {"externalName"}]:
            holder[key] = redirected(holder[key], self.scratch.names, self.surroundings.graph)
        self._send(item, twin.body)

    def _confined(self, item: Resource) -> Resource:
        twin, changes = confined(item)
        self.lose(item.ref, *changes)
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
                self.lose(item.ref, *([] if dry_run else [f"{item.ref} could not be brought along: {reason}."]))
            else:
                refused_pod = item.kind == "Pod" and refusal.status == 403
                self._refused[item.ref] = Symptom(item.ref, "pods-refused" if refused_pod else "rejected", message)
        else:
            if not dry_run:
                self.created[item.ref] = Resource(item.ref, created)

    def _note_left_out(self, item: Resource) -> None:
        if item.kind not in ("Namespace", "PodDisruptionBudget") and item.ref not in self._refused:
            self.lose(item.ref, f"{item.ref} was left out, as a trial creates no {item.kind}.")

    def _read(self, kinds: Iterable[tuple[str, str]]) -> Iterator[Json]:
        for api_version, kind in kinds:
            for namespace in self.cast.namespaces:
                for body in self.cluster.list(api_version, kind, self.scratch.names[namespace]):
                    drop(body["metadata"], ["managedFields"])
                    if not body["metadata"]["name"].startswith(quotas.BALLAST):
                        yield json.loads(self.scratch.original(json.dumps(body)))

    def _with_cron_job(self, item: Resource) -> Resource:
        """A CronJob's run gets its owner back. On the cluster it has none, since the CronJob itself is not there."""
        for ref, job in self.created.items():
            if ref.kind == "CronJob" and job.get("metadata", "uid") == item.get("metadata", "uid"):
                owner = {"apiVersion": "batch/v1", "kind": ref.kind, "name": ref.name, "controller": True}
                item.map("metadata")["ownerReferences"] = [owner]
        return item

    def _logs(self, pod: Resource) -> Iterator[Log]:
        restarted = {
            status["name"]
            for key in ("initContainerStatuses", "containerStatuses")
            for _, status in pod.items("status", key)
            if status.get("restartCount")
        }
        for container in containers(pod):
            for previous in (False, True) if container.name in restarted else (False,):
                with contextlib.suppress(ApiRefusal):
                    text = self.cluster.logs(self.scratch.names[pod.ref.namespace], pod.name, container.name, previous)
                    if text:
                        yield Log(pod.name, container.name, self.scratch.original(text), previous)


def _without_placeholders(item: Resource) -> Resource:
    """In evidence a Secret has its key names and empty values."""
    if item.kind != "Secret":
        return item
    keys = dict.fromkeys((*item.map("data"), *item.map("stringData")), "")
    metadata = {"name": item.name, "namespace": item.ref.namespace}
    return Resource(item.ref, {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": keys})
