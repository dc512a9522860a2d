"""Which objects a run deploys, and which of them it judges."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from lads._kube.graph import Graph
from lads._kube.kinds import references
from lads._kube.neighbours import services_named, settings
from lads._kube.pods import RUN_ONCE, root_of, service_account
from lads._values.incidents import Access
from lads._values.objects import Ref, Resource
from lads._verify.surroundings import Surroundings, manifest, runs_pods

LIMITS = ("LimitRange", "ResourceQuota")
_BINDINGS = ("RoleBinding", "ClusterRoleBinding")


@dataclass(frozen=True)
class TrialSelection:
    members: dict[Ref, Resource]
    judged: frozenset[Ref]
    probed: frozenset[Ref]
    stand_ins: frozenset[Ref]
    namespaces: tuple[str, ...]

    def of_kind(self, *kinds: str) -> list[Resource]:
        return [item for item in self.members.values() if item.kind in kinds]


def select(
    surroundings: Surroundings, focus: Sequence[Ref], access: Sequence[Access], probed: Sequence[Resource] = ()
) -> TrialSelection:
    graph = surroundings.graph
    judged = _judged(surroundings, focus)
    if not focus or not (access or any(runs_pods(item) or item.kind == "Service" for item in judged)):
        judged += _judged(surroundings, [item.ref for item in surroundings.sources])
    asking = (each.account for each in access)
    accounts = [graph.get(ref) or Resource(ref, manifest(ref.kind, ref.name)) for ref in asking]
    members: dict[Ref, Resource] = {}
    waiting = [*surroundings.sources, *judged, *accounts, *probed]
    while waiting:
        item = waiting.pop(0)
        if item.ref not in members and not _is_other_hook(item):
            members[item.ref] = item
            waiting += _needs(item, surroundings)
    wanted = surroundings.stand_ins(members.values(), "ServiceAccount", "ConfigMap", "Secret")
    stand_ins = {item.ref: item for item in wanted if not surroundings.is_guess(item.ref)}
    members |= stand_ins
    namespaces = tuple(sorted({ref.namespace for ref in members} - {""}))
    judged_refs, probed_refs = (frozenset(item.ref for item in group) & {*members} for group in (judged, probed))
    return TrialSelection(members, judged_refs, probed_refs, frozenset(stand_ins), namespaces)


def bindings_of(account: Ref, graph: Graph) -> Iterator[Resource]:
    groups = (f"system:serviceaccounts:{account.namespace}", "system:serviceaccounts")
    for binding in (item for kind in _BINDINGS for item in graph.everywhere(kind)):
        named = any(need.target == account for need in references(binding))
        if named or any(subject.get("name") in groups for _, subject in binding.items("subjects")):
            yield binding


def _judged(surroundings: Surroundings, focus: Iterable[Ref]) -> list[Resource]:
    """The focus, the workloads that it bears on, and the Services in front of those."""
    graph = surroundings.graph
    refs = {root_of(graph.live[ref], graph.live) if ref in graph.live else ref for ref in focus}
    chosen = [item for ref in sorted(refs) if (item := graph.get(ref))]
    for item in list(chosen):
        if item.kind in ("Ingress", "HorizontalPodAutoscaler"):
            chosen += filter(None, (graph.get(need.target) for need in references(item)))
    chosen += [behind for item in chosen if item.kind == "Service" for behind in _behind(item, graph)]
    for namespace in surroundings.namespaces:
        limits = (ref for ref in refs if ref.kind in LIMITS and ref.namespace == namespace)
        limited = Ref("Namespace", namespace) in refs or any(limits)
        for workload in _written(graph.workloads(namespace), graph):
            own = workload.ref in graph.sources
            if (own and limited) or ((own or workload.kind not in RUN_ONCE) and refs & _reliances(workload, graph)):
                chosen.append(workload)
    lasting = [item for item in chosen if runs_pods(item) and item.kind not in RUN_ONCE]
    return chosen + [service for item in lasting for service in graph.in_front_of(item)]


def _reliances(workload: Resource, graph: Graph) -> set[Ref]:
    bindings = list(bindings_of(service_account(workload), graph))
    roles = {need.target for binding in bindings for need in references(binding) if need.path[0] == "roleRef"}
    return {need.target for need in references(workload)} | {binding.ref for binding in bindings} | roles


def _needs(item: Resource, surroundings: Surroundings) -> Iterator[Resource]:
    graph, namespace = surroundings.graph, item.ref.namespace
    brought = ("ConfigMap", "Secret", "ServiceAccount", "PersistentVolumeClaim", "Service", "Role", "ClusterRole")
    yield from (found for kind in LIMITS for found in graph.of_kind(kind, namespace))
    yield from filter(None, (graph.get(need.target) for need in references(item) if need.target.kind in brought))
    if item.kind == "Service":
        yield from _behind(item, graph)
        yield from services_named(str(item.get("spec", "externalName") or ""), namespace, graph)
    if item.kind == "ServiceAccount":
        yield from bindings_of(item.ref, graph)
    if runs_pods(item):
        yield from bindings_of(service_account(item), graph)
        # A host that is built into the image shows only in the logs.
        logs = (log.text for log in surroundings.evidence.logs if log.pod.startswith(item.name))
        yield from services_named("\n".join((*(text for _, text in settings(item, graph)), *logs)), namespace, graph)


def _behind(service: Resource, graph: Graph) -> list[Resource]:
    return [item for item in _written(graph.behind(service), graph) if item.kind not in RUN_ONCE]


def _written(workloads: Iterable[Resource], graph: Graph) -> list[Resource]:
    """Without the live pods whose controller is in the sources."""
    return [item for item in workloads if item.ref in graph.sources or root_of(item, graph.live) not in graph.sources]


def _is_other_hook(item: Resource) -> bool:
    """A Helm hook for a test, a rollback or a deletion is no part of a running release."""
    hook = str(item.get("metadata", "annotations", "helm.sh/hook") or "install")
    return "install" not in hook and "upgrade" not in hook
