"""Putting the sources before an API server in dry runs, and the record of what it said."""

import contextlib
import re
from collections.abc import Iterable, Iterator

from lads._clients.cluster import ApiRefusal
from lads._kube.pods import RUN_ONCE, replicas
from lads._values.objects import ABSENT, FieldPath, Ref, Resource, differences, dotted, format_quantity, lookup
from lads._values.results import Check, Violation, counted
from lads._values.runtime import Deadline
from lads._verify.scratch import Replay, Scratch, Usage, amounts, covers_every_pod, usage
from lads._verify.surroundings import Surroundings, is_built_in, pod_of, portable, runs_pods

_STEP = re.compile(r"\[(\d+)\]|\[([^\]]+)\]|([^.\[\]]+)")
_FIXED = {
    "Deployment": ("spec.selector",),
    "ReplicaSet": ("spec.selector",),
    "DaemonSet": ("spec.selector",),
    "StatefulSet": ("spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"),
    "Job": ("spec.template", "spec.completionMode", "spec.podFailurePolicy"),
    "RoleBinding": ("roleRef",),
    "ClusterRoleBinding": ("roleRef",),
    "Secret": ("type",),
    "StorageClass": ("provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"),
    "PriorityClass": ("value",),
}
# The cluster fills these in, so they are compared only where the source sets them.
_FIXED_IF_SET = {
    "Service": ("spec.clusterIP",),
    "PersistentVolumeClaim": ("spec.storageClassName", "spec.accessModes", "spec.volumeMode", "spec.volumeName"),
}
_EMPTY: tuple[object, ...] = (ABSENT, None, "", {}, [])
_FIXED_IN_A_POD = ("command", "args", "env", "envFrom", "ports", "livenessProbe", "readinessProbe", "startupProbe")


class Submission(Replay):
    """On a user's cluster the sources and their pods are only dry-run, among empty accounts and copies of limits."""

    def __init__(self, scratch: Scratch, surroundings: Surroundings, deadline: Deadline) -> None:
        super().__init__(scratch, surroundings, surroundings.namespaces, deadline)
        self.violations: list[Violation] = []
        self.unchecked: dict[Ref, str] = {}
        self.notes: list[str] = []
        self.doubts: list[str] = []
        """Reasons why finding no violation would not mean a pass."""
        self.pods = 0

    def dry_run(self) -> Check:
        workloads = sorted(filter(runs_pods, self.submit_sources()), key=self.surroundings.arrival)
        self.provide_limits()
        held = {name: self.held_by_others(name, (item.ref for item in workloads)) for name in self.under_quota}
        for workload in workloads:
            twin = portable(workload)
            self.surroundings.drop_unknown_classes(twin, self.cluster)
            if pod := self.submit(twin if twin.kind == "Pod" else pod_of(twin), dry_run=True):
                self.pods += 1
                if workload.kind == "Pod":
                    self.check_update(workload, pod)
                self._charge(workload, pod, held.get(workload.ref.namespace, {}))
        if workloads:
            self.notes.append("scheduling was not judged, since a dry run places no pod")
        return self.verdict(f"a dry run on '{self.cluster.context}'")

    def verdict(self, judge: str) -> Check:
        checked = len(self.surroundings.sources) - len(self.unchecked)
        remarks = [f"{ref} was not checked: {reason}" for ref, reason in self.unchecked.items()]
        remarks += dict.fromkeys((*self.doubts, *self.notes))
        if self.violations:
            first, more = self.violations[0], len(self.violations) - 1
            summary = f"{first.ref}: {first.message}" + (f" (and {more} more)" if more else "")
            return Check("api", "failed", "; ".join((summary, *remarks)), tuple(self.violations))
        if not checked or self.doubts:
            return Check("api", "not-run", "; ".join(remarks))
        summary = f"{judge} took {counted(checked, 'object')} and {counted(self.pods, 'pod')}"
        return Check("api", "passed", "; ".join((summary, *remarks)))

    def submit_sources(self) -> list[Resource]:
        """Those that a dry run takes, and those that are judged by their pods alone."""
        self._provide_accounts()
        accepted = []
        for source in self.surroundings.sources:
            if source.kind == "Pod":  # its dry run needs all that its creation needs
                accepted.append(source)
            elif item := self.submit(portable(source), dry_run=True):
                self.check_update(source, item)
                accepted.append(item)
            elif source.ref in self.unchecked and runs_pods(source) and not is_built_in(source):
                accepted.append(source)
        return accepted

    def submit(self, item: Resource, *, dry_run: bool = False) -> Resource | None:
        """The object with the server's defaults, or None with the reason recorded."""
        self.deadline.left(1)
        try:
            return Resource(item.ref, self.scratch.create(item.ref.namespace, item.body, dry_run=dry_run))
        except ApiRefusal as refusal:
            # The server validates before it looks for a namesake.
            if refusal.status == 409:
                return Resource(item.ref, self.scratch.place(item.ref.namespace, item.body))
            if reason := self.why_unjudged(item, refusal):
                self.unchecked[item.ref] = reason
                return None
            is_pod, path = item.get("kind") == "Pod", _blamed_path(refusal)
            code = "pods-refused" if is_pod and refusal.status == 403 else "rejected"
            path = (*(item.template_path or ()), *path) if is_pod and path else path
            self.violations.append(Violation(code, self.scratch.plain(refusal.message, item.ref), item.ref, path))
            return None

    def add_violation(self, ref: Ref, code: str, message: str) -> None:
        if not any((known.ref, known.code) == (ref, code) for known in self.violations):
            self.violations.append(Violation(code, self.scratch.plain(message, ref), ref))

    def note_unseen(self, ref: Ref, remedy: str) -> None:
        remarks = self.doubts if self.surroundings.is_guess(ref) else self.notes
        remarks.append(f"the incident does not show {ref}, so {remedy}")

    def provide(self, items: Iterable[Resource]) -> None:
        """Creates what surrounds the sources. It is not on trial, so a refusal is only noted."""
        for item in items:
            try:
                self.scratch.create(item.ref.namespace, portable(item).body, strict=False)
            except ApiRefusal as refusal:
                if refusal.status != 409 and item.ref not in self.graph.sources:
                    self.notes.append(f"{item.ref} could not be replayed")

    def provide_limits(self) -> None:
        for namespace in self.surroundings.namespaces:
            self.provide(self.graph.of_kind("LimitRange", namespace))
            self.provide(self.graph.of_kind("ResourceQuota", namespace))
        self.await_quotas()

    def _provide_accounts(self) -> None:
        """By name alone, which is all that admission looks at."""
        stand_ins = self.surroundings.stand_ins(self.surroundings.sources, "ServiceAccount")
        for item in stand_ins:
            self.note_unseen(item.ref, "a stand-in was used")
        for namespace in self.scratch.names:
            accounts = (*self.graph.of_kind("ServiceAccount", namespace), *stand_ins)
            for name in {"default", *(item.name for item in accounts if item.ref.namespace == namespace)}:
                self.scratch.add_account(namespace, name)

    def _charge(self, workload: Resource, pod: Resource, held: Usage) -> None:
        """A dry run uses up no quota, so the replicas are added up here."""
        asked = usage([pod] * min(replicas(workload), 10_000))
        for quota in filter(covers_every_pod, self.graph.of_kind("ResourceQuota", pod.ref.namespace)):
            for key, hard in amounts(quota.map("spec", "hard")).items():
                if key in asked and round(held.get(key, 0) + asked[key], 6) > hard:
                    requested, used, limited = (_shown(key, each) for each in (asked[key], held.get(key, 0), hard))
                    message = f"exceeded quota: {quota.name}, requested: {requested}, used: {used}, limited: {limited}"
                    self.add_violation(workload.ref, "pods-refused", f"with {replicas(workload)} replicas, {message}")
                    return
        if workload.kind not in RUN_ONCE:
            held |= {key: held.get(key, 0) + amount for key, amount in asked.items()}

    def check_update(self, source: Resource, accepted: Resource) -> None:
        """Whether the live object has another value in a field that cannot change.

        `accepted` is the source with the server's defaults. The live object gets the same ones before they meet.
        """
        live = self.graph.live.get(source.ref)
        if live is None or not is_built_in(source) or _is_recreated(source):
            return
        changed = list(_changes(_paths(_FIXED_IF_SET, source), live, source, only_if_set=True))
        if source.kind == "ConfigMap" and live.get("immutable") and (live.map("data") or live.map("binaryData")):
            changed += _changes([("data",), ("binaryData",)], live, accepted)
        if source.kind == "Pod":
            fields = [(*path, key) for path, _ in source.items("spec", "containers") for key in _FIXED_IN_A_POD]
            changed += (path for path in _changes(fields, live, accepted, only_if_set=True) if live.get(*path[:3]))
        if any(_changes(_paths(_FIXED, source), portable(live), portable(accepted))):
            with contextlib.suppress(ApiRefusal):
                body = self.scratch.create(live.ref.namespace, portable(live).body, dry_run=True, strict=False)
                live = Resource(live.ref, body)
            changed += _changes(_paths(_FIXED, source), portable(live), portable(accepted))
        for path in changed:
            message = f"{dotted(path, source.body)} differs from the live {source.ref} and is immutable: "
            message += "the object would have to be deleted and created again"
            self.violations.append(Violation("immutable-field", message, source.ref, path))


def _blamed_path(refusal: ApiRefusal) -> FieldPath:
    unknown = re.search(r'unknown field "([^"]+)"', refusal.message)
    field = unknown[1] if unknown else next(iter(refusal.fields), "")
    return tuple(int(index) if index else key or name for index, key, name in _STEP.findall(field))


def _shown(key: str, amount: float) -> str:
    return f"{key}={int(amount) if key == 'pods' else format_quantity(key, amount)}"


def _is_recreated(source: Resource) -> bool:
    """Helm and Argo CD delete a hook before they run it again, and both Argo CD and Flux can be told to replace."""
    annotations = source.map("metadata", "annotations")
    return (
        "helm.sh/hook" in annotations
        or "argocd.argoproj.io/hook" in annotations
        or "Force=true" in str(annotations.get("argocd.argoproj.io/sync-options"))
        or str(annotations.get("kustomize.toolkit.fluxcd.io/force")).lower() == "enabled"
    )


def _paths(table: dict[str, tuple[str, ...]], item: Resource) -> list[FieldPath]:
    return [tuple(name.split(".")) for name in table.get(item.kind, ())]


def _changes(paths: list[FieldPath], old: Resource, new: Resource, only_if_set: bool = False) -> Iterator[FieldPath]:
    for path in paths:
        if only_if_set and not (new.get(*path) and old.map("spec")):
            continue
        found = differences(lookup(old.body, path, ABSENT), lookup(new.body, path, ABSENT), path)
        real = (place for place, before, after in found if before not in _EMPTY or after not in _EMPTY)
        if first := next(real, None):
            yield first
