"""What the sources would land among: what the incident shows, what it shows to be missing, and what it leaves out."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from lads._kube.graph import Graph
from lads._kube.health import is_available
from lads._kube.kinds import references
from lads._kube.pods import root_of, spec_path
from lads._values.incidents import Evidence
from lads._values.objects import Json, Ref, Resource
from lads._verify.replay.copies import PLACEHOLDER, runs_pods

_MISSING = re.compile(
    r'(serviceaccount|secret|configmap|persistentvolumeclaim|storageclass)[\w.]* \\?"([^"\\]+)\\?" not found'
    r"|no (PriorityClass) with name (\S+)",
    re.IGNORECASE,
)
_MISSING_KEY = re.compile(r"couldn't find key (\S+) in (Secret|ConfigMap) [^/\s]+/([\w.-]*\w)")
_MADE_BY_THE_CLUSTER = {("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt")}


class Surroundings:
    def __init__(self, objects: Sequence[Resource], evidence: Evidence, deleted: Collection[Ref] = ()) -> None:
        """What an edit has `deleted` counts as missing, with all that it owns, even if the incident shows it."""
        self._deleted = set(deleted) - {item.ref for item in objects}
        live = {item.ref: item for item in evidence.objects}
        kept = (item for item in evidence.objects if not {item.ref, root_of(item, live)} & self._deleted)
        self.evidence = replace(evidence, objects=tuple(kept)) if self._deleted else evidence
        self.graph = Graph(objects, self.evidence.objects)
        self.sources = list(self.graph.sources.values())
        self.namespaces = sorted({item.ref.namespace for item in objects} - {""})

    def live(self, *kinds: str) -> list[Resource]:
        return [item for item in self.graph.live.values() if item.kind in kinds]

    def live_only(self, *kinds: str) -> list[Resource]:
        """Live objects that the sources do not replace: cluster-wide ones, and those in the sources' namespaces."""
        nearby = (item for item in self.live(*kinds) if item.ref.namespace in ("", *self.namespaces))
        return [item for item in nearby if item.ref not in self.graph.sources]

    def namespace_labels(self, name: str) -> Json:
        ref = Ref("Namespace", name)
        found = (self.graph.live.get(ref), self.graph.sources.get(ref))
        return {key: value for item in found if item for key, value in item.labels.items()}

    def running_pods(self) -> dict[Ref, list[Resource]]:
        """The live pods that hold quota and room on a node, by the workload that they belong to."""
        pods: dict[Ref, list[Resource]] = {}
        for pod in self.live("Pod"):
            if pod.get("status", "phase") not in ("Succeeded", "Failed"):
                pods.setdefault(root_of(pod, self.graph.live), []).append(pod)
        return pods

    def arrival(self, workload: Resource) -> tuple[bool, bool]:
        """A sort key. Workloads that run well already hold their room, so a shortage falls on the one in trouble."""
        live = self.graph.live.get(workload.ref)
        return workload.kind in ("Job", "CronJob"), not (live and is_available(live))

    def shows_kind(self, kind: str, namespace: str) -> bool:
        others = (item for item in self.live(kind) if item.ref.namespace == namespace)
        return kind not in self.evidence.not_seen and any(item.name != "kube-root-ca.crt" for item in others)

    def is_absent(self, ref: Ref) -> bool:
        """Whether the incident shows that there is no such object. Unseen is not absent."""
        if self.graph.get(ref) or ref in self.graph.makers or (ref.kind, ref.name) in _MADE_BY_THE_CLUSTER:
            return False
        if ref in self._deleted:
            return True
        return (ref.kind.lower(), ref.name) in self._reported_missing or self.shows_kind(ref.kind, ref.namespace)

    def is_guess(self, ref: Ref) -> bool:
        """Whether an unseen object may be only a new name, made up in place of one that was reported missing."""
        is_named = ref in self._named_live or ref in self.graph.makers
        return not is_named and any(kind == ref.kind.lower() for kind, _ in self._reported_missing)

    def stand_ins(self, workloads: Iterable[Resource], *kinds: str) -> list[Resource]:
        """An object for each one that the workloads need and the incident does not show, with the keys they read."""
        keys: dict[Ref, set[str]] = {}
        for workload in filter(runs_pods, workloads):
            for need in references(workload):
                target = need.target
                known = self.graph.get(target) or self.is_absent(target) or need.optional
                if target.kind in kinds and not known and (target.kind, target.name) not in _MADE_BY_THE_CLUSTER:
                    keys.setdefault(target, set()).update(str(workload.get(*path)) for path in need.key_paths)
        return [self._stand_in(ref, wanted) for ref, wanted in sorted(keys.items())]

    def _stand_in(self, ref: Ref, keys: set[str]) -> Resource:
        body: Json = {"apiVersion": "v1", "kind": ref.kind, "metadata": {"name": ref.name}}
        if ref.kind in ("Secret", "ConfigMap"):
            if any((kind, name) == (ref.kind, ref.name) for _, kind, name in self._missing_keys):
                # A key was reported missing, so a key that nothing live reads may be just as wrong.
                keys = (keys & self._named_live.get(ref, set())) - {key for key, _, _ in self._missing_keys}
            body["stringData" if ref.kind == "Secret" else "data"] = dict.fromkeys(sorted(keys), PLACEHOLDER)
        return Resource(ref, body)

    @cached_property
    def _named_live(self) -> dict[Ref, set[str]]:
        named: dict[Ref, set[str]] = {}
        for item in self.graph.live.values():
            for need in references(item):
                named.setdefault(need.target, set()).update(str(item.get(*path)) for path in need.key_paths)
        return named

    @cached_property
    def messages(self) -> str:
        """What the cluster said, in events, statuses and pasted output. Logs are the application's word."""
        statuses = (str(item.get("status")) for item in self.graph.live.values() if runs_pods(item))
        return "\n".join((*(event.message for event in self.evidence.events), *self.evidence.output, *statuses))

    @cached_property
    def _reported_missing(self) -> set[tuple[str, str]]:
        return {((m[1] or m[3]).lower(), m[2] or m[4]) for m in _MISSING.finditer(self.messages)}

    @cached_property
    def _missing_keys(self) -> set[tuple[str, str, str]]:
        return set(_MISSING_KEY.findall(self.messages))


def account_of(workload: Resource) -> Ref:
    spec = workload.map(*spec_path(workload))
    name = spec.get("serviceAccountName") or spec.get("serviceAccount") or "default"
    return Ref("ServiceAccount", str(name), workload.ref.namespace)
