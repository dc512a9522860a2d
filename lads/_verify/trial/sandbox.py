"""Putting one run's objects into its scratch namespaces, reading back what became of them, and what they lacked."""

import contextlib
import json
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import cast

from lads._clients.cluster import ApiRefusal
from lads._kube.graph import selects
from lads._kube.health import symptoms as symptoms_in
from lads._kube.kinds import data_keys, references
from lads._kube.names import labels_of
from lads._kube.neighbours import addresses, service_at, services_named, settings
from lads._kube.pods import containers, pod_labels, replicas, service_account, spec_path
from lads._kube.status import read_event, statuses
from lads._values.incidents import Access, Evidence, Log, Symptom
from lads._values.objects import Json, Ref, Resource, lookup
from lads._values.runtime import Deadline
from lads._verify.scratch import BALLAST, ENFORCE, Replay, Scratch
from lads._verify.surroundings import (
    Surroundings,
    drop,
    is_built_in,
    manifest,
    portable,
    runnable,
    runs_pods,
)
from lads._verify.trial.client import OUTSIDE
from lads._verify.trial.confinement import confined, deny_egress, namespaced, redirected
from lads._verify.trial.selection import LIMITS, TrialSelection, bindings_of
from lads._verify.trial.stand_ins import VOLUME_SETUP, Infrastructure, Secrets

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
# The authorizer learns of a new binding through a watch.
_CATCH_UP_SECONDS = 2


class Sandbox(Replay):
    """`prepare` it, `start` a workload, and read its pods from `snapshot` and their `logs`."""

    def __init__(
        self,
        scratch: Scratch,
        surroundings: Surroundings,
        selection: TrialSelection,
        probe_image: str,
        deadline: Deadline,
    ) -> None:
        super().__init__(scratch, surroundings, selection.namespaces, deadline)
        self.selection, self.probe_image = selection, probe_image
        self.created: dict[Ref, Resource] = {}
        """As the server returned them, under the refs that the user knows."""
        self.gaps: defaultdict[Ref, list[str]] = defaultdict(list)
        """What each object lacked, in sentences."""
        self.refused: dict[Ref, Symptom] = {}
        self._view, self._unchanged = Evidence(), 0
        self._versions: set[tuple[str, str]] = set()
        self._infrastructure = Infrastructure(self.cluster, surroundings, probe_image)
        self._secrets = Secrets(selection, self.graph, scratch.names)

    def prepare(self) -> None:
        """Everything but the workloads."""
        for namespace in self.scratch.names:
            deny_egress(self.scratch, namespace)
            self.scratch.add_account(namespace)
        # Roles come before their bindings, and limits last so that nothing here is refused for being counted late.
        provided = (*_SUPPORTING, *_ROLES, *LIMITS)
        for item in self.selection.members.values():
            if item.ref in self.graph.sources and item.kind != "Pod":
                self._send(item, portable(item).body, dry_run=True)
            is_created = runs_pods(item) or (is_built_in(item) and item.kind in provided)
            if not (is_created or item.kind in ("Namespace", "PodDisruptionBudget") or item.ref in self.refused):
                self.gaps[item.ref].append(f"{item.ref} was left out, as a trial creates no {item.kind}.")
        self.add_ballast([each.ref for each in self.workloads()])
        for item in (item for kind in provided for item in self.selection.of_kind(kind)):
            if is_built_in(item) and item.ref not in self.refused:
                self._provide(item)
        self.await_quotas()

    def workloads(self) -> list[Resource]:
        """In the order in which they start. A CronJob runs only if it is judged or probed."""
        able = (item for item in self.selection.members.values() if runs_pods(item) and item.ref not in self.refused)
        watched = self.selection.judged | self.selection.probed
        return sorted((w for w in able if w.kind != "CronJob" or w.ref in watched), key=self.surroundings.arrival)

    def behind(self, service: Resource, *, refused: bool = False) -> list[Resource]:
        """The workloads that a Service selects. With `refused`, also those that the API server would not take."""
        workloads = filter(runs_pods, self.selection.members.values()) if refused else self.workloads()
        nearby = (item for item in workloads if item.ref.namespace == service.ref.namespace)
        return [item for item in nearby if selects(service.map("spec", "selector"), pod_labels(item))]

    def start(self, workload: Resource) -> None:
        twin, changes = confined(workload)
        self.gaps[twin.ref] += (*changes, *self._infrastructure.fit(twin))
        spec = twin.map(*spec_path(twin))
        spec.update(redirected(spec, self.scratch.names, self.graph))
        twin = runnable(twin)
        if not is_built_in(workload):
            self.gaps[twin.ref].append(f"{twin.ref} ran as a {twin.body['kind']}, without its own controller.")
        drop(twin.map("spec"), ("paused", "suspend", "managedBy", "ttlSecondsAfterFinished"))
        self._send(workload, twin.body)
        if self.under_quota:
            # Its pods take their share before the next workload's do, so a shortage falls on the same one each time.
            time.sleep(self.deadline.left(1))

    def rejections(self) -> list[Symptom]:
        return [symptom for ref, symptom in self.refused.items() if ref in self.selection.judged]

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
        return Evidence(objects, tuple(event for event in events if not event.about.name.startswith(BALLAST)))

    def evidence(self) -> Evidence:
        """The snapshot, with logs and with the objects that stood still."""
        now = self._read_all(self._list("v1", "Pod"))
        counted = [Resource.of(self._original(body)) for body in self._list("v1", "ResourceQuota")]
        steady = ("ServiceAccount", "ConfigMap", "Secret", "CronJob", "LimitRange", *_ROLES)
        still = [_without_values(item) for item in self.selection.of_kind(*steady) if item.ref not in self.refused]
        still += (item for item in self.surroundings.live("Namespace") if item.name in self.selection.namespaces)
        pods = [item for item in now.objects if item.kind == "Pod"][:_LOGGED_PODS]
        output = tuple(symptom.detail for symptom in self.refused.values())
        # A program's help is long, and is wanted whole.
        logs = tuple(log for pod in pods for log in self.logs(pod, 2000 if pod.name.startswith("help-") else 200))
        return Evidence((*now.objects, *counted, *still), now.events, logs, output, self.surroundings.evidence.not_seen)

    def late_logs(self, evidence: Evidence, seconds: int) -> tuple[Log, ...]:
        pods = (item for item in evidence.objects if item.kind == "Pod")
        logged = {log.pod for log in evidence.logs}
        return tuple(log for pod in pods if pod.name in logged for log in self.logs(pod, seconds=seconds))

    def logs(self, pod: Resource, tail: int = 200, seconds: int = 0) -> Iterator[Log]:
        """Those that are not empty. With `seconds`, only so far back, and not from before a restart."""
        restarted = {status["name"] for status in statuses(pod) if status.get("restartCount") and not seconds}
        namespace = self.scratch.names[pod.ref.namespace]
        for container in containers(pod):
            for previous in (False, True) if container.name in restarted else (False,):
                with contextlib.suppress(ApiRefusal):
                    if text := self.cluster.logs(namespace, pod.name, container.name, previous, tail, seconds=seconds):
                        yield Log(pod.name, container.name, self.scratch.original(text), previous)

    def review(self, wanted: Sequence[Access]) -> tuple[list[Symptom], list[str]]:
        """A symptom for each access that is refused, and a phrase for each that is granted."""
        refused, granted = [], []
        ends = time.monotonic() + _CATCH_UP_SECONDS
        for access in wanted:
            while not (allowed := self._is_allowed(access)) and time.monotonic() < ends:
                time.sleep(self.deadline.left(0.3))
            where = f"in {access.namespace}" if access.namespace else "at the cluster scope"
            action = f"{access.verb} {access.resource}{'.' if access.group else ''}{access.group} {where}"
            if allowed:
                granted.append(f"{access.account} may {action}")
            else:
                refused.append(Symptom(access.account, "forbidden", f"{access.account} cannot {action}"))
        return refused, granted

    def _is_allowed(self, access: Access) -> bool:
        """The cluster scope is asked about in the outside namespace, which holds only what was cluster-wide."""
        names = self.scratch.names
        home, target = names[access.account.namespace], access.namespace if access.namespace in names else OUTSIDE
        resource, _, subresource = access.resource.partition("/")
        attributes = {"verb": access.verb, "group": access.group, "resource": resource, "subresource": subresource}
        spec = {
            "user": f"system:serviceaccount:{home}:{access.account.name}",
            "groups": ["system:serviceaccounts", f"system:serviceaccounts:{home}", "system:authenticated"],
            "resourceAttributes": attributes | {"namespace": names[target], "name": access.object_name},
        }
        question = {"apiVersion": "authorization.k8s.io/v1", "kind": "LocalSubjectAccessReview", "spec": spec}
        return bool(lookup(self.scratch.create(target, question), ("status", "allowed")))

    def _provide(self, item: Resource) -> None:
        if item.kind in _ROLES:
            for namespace, body in namespaced(item, self.selection, self.scratch.names):
                self._send(item, body, namespace=namespace)
            return
        twin, changes = confined(item)
        self.gaps[item.ref] += changes
        if item.kind == "Secret":
            twin.body.update(data=self._secrets.data(item), stringData=None)
        if item.kind == "PersistentVolumeClaim" and not self._infrastructure.keep_pending(twin.body, item.ref):
            if not self._infrastructure.can_provide(item.body):
                return
            self.gaps[item.ref].append(f"{item.ref} was a new, empty volume.")
        data, spec = twin.map("data") if item.kind == "ConfigMap" else {}, twin.map("spec")
        for holder, key in [(data, key) for key in data] + [(spec, key) for key in spec.keys() & {"externalName"}]:
            value = holder[key]
            setting = {"name": key, "value": self._secrets.agreeing(value) if isinstance(value, str) else value}
            holder[key] = redirected(setting, self.scratch.names, self.graph)["value"]
        self._send(item, twin.body)

    def _send(self, item: Resource, body: Json, *, dry_run: bool = False, namespace: str = "") -> None:
        self.deadline.left(1)
        own = item.ref in self.graph.sources
        try:
            created = self.scratch.create(namespace or item.ref.namespace, body, dry_run=dry_run, strict=own)
            if not dry_run:
                self.created[item.ref] = Resource(item.ref, created)
        except ApiRefusal as refusal:
            if refusal.status == 409:
                return
            message, reason = self.scratch.plain(refusal.message, item.ref), self.why_unjudged(item, refusal)
            if own and not reason:
                refused_pod = item.kind == "Pod" and refusal.status == 403
                self.refused[item.ref] = Symptom(item.ref, "pods-refused" if refused_pod else "rejected", message)
            elif not dry_run:
                self.gaps[item.ref].append(f"{item.ref} could not be brought along: {reason or message}.")

    def _list(self, api_version: str, kind: str) -> list[Json]:
        namespaces = (self.scratch.names[name] for name in self.selection.namespaces)
        found = (body for namespace in namespaces for body in self.cluster.list(api_version, kind, namespace))
        return [body for body in found if not body["metadata"]["name"].startswith(BALLAST)]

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

    def lacked(
        self, symptoms: Sequence[Symptom], failed: Mapping[Ref, Sequence[Symptom]], *, fenced: bool, probe_failed: bool
    ) -> Iterator[str]:
        """What the run lacked that the judged objects could have noticed.

        `failed` are the workloads that did not come up, judged or not. `fenced`: egress is known to be shut.
        """
        watched = self.selection.judged | self.selection.probed
        judged = [item for ref, item in self.selection.members.items() if ref in watched]
        yield from (sentence for item in judged for sentence in self.gaps[item.ref])
        for workload in (item for item in self.workloads() if item.ref in watched):
            text = "\n".join(text for _, text in settings(workload, self.graph))
            called = list(services_named(text, workload.ref.namespace, self.graph))
            uses_the_api = any(bindings_of(service_account(workload), self.graph))
            yield from self._lacked_objects(workload)
            yield from self._lacked_hosts(workload, called, failed)
            if fenced and uses_the_api:
                yield f"{workload.ref} could not reach the Kubernetes API, as egress was denied."
            # A server that came up may still lack its accounts or its data.
            for server in (each for service in called for each in self.behind(service) if symptoms or probe_failed):
                yield from (*self.gaps[server.ref], *self._lacked_objects(server))
            if probe_failed and uses_the_api and not (fenced or symptoms):
                yield f"Through the Kubernetes API, {workload.ref} saw only the objects of the trial."
        yield from (sentence for item in judged for sentence in self.lacked_endpoints(item))
        yield from (sentence for symptom in symptoms for sentence in self.excuses(symptom))
        if any(symptom.code == "forbidden" for symptom in symptoms):
            yield from (sentence for item in self.selection.of_kind(*_ROLES) for sentence in self.gaps[item.ref])
        if not judged and not self.selection.of_kind("ServiceAccount"):
            yield "There was nothing to run."

    def _lacked_objects(self, workload: Resource) -> Iterator[str]:
        yield from self.gaps[service_account(workload)]
        for need in references(workload):
            ref, member = need.target, self.selection.members.get(need.target)
            if ref.kind not in ("Secret", "ConfigMap", "ServiceAccount", "PersistentVolumeClaim"):
                continue
            yield from self.gaps[ref]
            if ref in self.selection.stand_ins:
                yield f"The incident does not show {ref}, so a stand-in took its place."
            elif member is None and not need.optional and ref.kind != "PersistentVolumeClaim":
                if self.surroundings.is_guess(ref) and not self.surroundings.is_absent(ref):
                    yield f"The incident does not show whether {ref} exists, and the trial had none."
            elif member and ref.kind == "Secret" and data_keys(member) and "imagePullSecrets" not in need.path:
                yield f"{ref} held placeholders, not its real values."

    def _lacked_hosts(
        self, workload: Resource, called: Sequence[Resource], failed: Mapping[Ref, Sequence[Symptom]]
    ) -> Iterator[str]:
        for service in called:
            behind = self.behind(service)
            theirs = all(item.ref not in self.graph.sources for item in behind or [service])
            idle = not any(item.ref in self.created and item.ref not in failed and replicas(item) for item in behind)
            if idle and (theirs or not service.map("spec", "selector")):
                causes = (
                    f": {each.ref} failed ({each.detail})" for item in behind for each in failed.get(item.ref, ())
                )
                yield f"{workload.ref} names {service.ref}, which had nothing running behind it{next(causes, '')}."
        namespace = workload.ref.namespace
        for host in addresses(workload, self.graph):
            parts = labels_of(host)
            is_near = len(parts) == 1 or (parts[-1] == namespace and len(parts) <= 3)
            # A name that leads nowhere for the user either is the fault itself.
            is_judged = is_near and self.surroundings.shows_kind("Service", namespace)
            if not (is_judged or service_at(host, namespace, self.graph)):
                yield f"{workload.ref} names the host {host}, which is not part of the trial."

    def lacked_endpoints(self, service: Resource) -> Iterator[str]:
        """Those of pods that the incident does not show. If it shows them, the sources have lost them."""
        if service.kind != "Service" or self.behind(service, refused=True):
            return
        slices = self.graph.of_kind("EndpointSlice", service.ref.namespace)
        own = (item for item in slices if item.labels.get("kubernetes.io/service-name") == service.name)
        for _, endpoint in (each for item in own if item.ref in self.graph.live for each in item.items("endpoints")):
            pod = Ref("Pod", str(lookup(endpoint, ("targetRef", "name"))), service.ref.namespace)
            if lookup(endpoint, ("conditions", "ready")) is not False and pod not in self.graph.live:
                yield f"{service.ref} had nothing behind it, while in the incident it has ready endpoints."

    def excuses(self, symptom: Symptom) -> Iterator[str]:
        """For a failure that belongs to the trial's cluster, and that the user's would not have."""
        surroundings, ref = self.surroundings, symptom.ref
        if 'violates PodSecurity "baseline' in symptom.detail:
            if surroundings.namespace_labels(ref.namespace).get(ENFORCE) not in ("baseline", "restricted"):
                yield f"A trial enforces baseline Pod Security, which refuses the host access or privileges of {ref}."
        elif "admission webhook" in symptom.detail or "ValidatingAdmissionPolicy" in symptom.detail:
            if symptom.detail[-60:] not in surroundings.messages:
                yield f"A policy of the trial's cluster refused {ref}."
        elif symptom.code == "unschedulable" and "persistentvolumeclaim" not in symptom.detail.lower():
            known = {each.ref for each in symptoms_in(surroundings.evidence) if each.code == "unschedulable"}
            if ref not in known and "nodes are available" not in "".join(surroundings.evidence.output):
                yield f"The trial's nodes had no place for {ref}, which the incident does not show as unschedulable."
        elif symptom.code == "image-pull" and (workload := self.selection.members.get(ref)):
            image = next((each.image for each in containers(workload) if each.name == symptom.container), "")
            if any(image in _pulled_images(pod) for pod in surroundings.live("Pod")):
                yield f"The trial's cluster cannot pull {image}, which runs in the incident."
            elif workload.get(*spec_path(workload), "imagePullSecrets"):
                yield f"The trial had no real pull secret for {image}."


def _pulled_images(pod: Resource) -> list[str]:
    pulled = {status.get("name") for status in statuses(pod) if status.get("imageID")}
    return [container.image for container in containers(pod) if container.name in pulled]


def _without_values(item: Resource) -> Resource:
    """In evidence a Secret has its key names and empty values."""
    if item.kind != "Secret":
        return item
    body = manifest("Secret", item.name, data=dict.fromkeys((*item.map("data"), *item.map("stringData")), ""))
    body["metadata"]["namespace"] = item.ref.namespace
    return Resource(item.ref, body)
