"""Which namespace a report means, and what an incident reaches into in other namespaces."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from lads._clients.cluster import Cluster
from lads._evidence.listing import KINDS, read_state
from lads._evidence.narrowing import Neighbourhood
from lads._evidence.pod_logs import PodLogs
from lads._kube.kinds import references
from lads._kube.names import DNS_LABEL, bare_hosts, names_in, qualified_services
from lads._values.errors import InputError
from lads._values.incidents import Evidence
from lads._values.objects import CLUSTER_SCOPED, Ref, Resource, lookup

_CALLED_A_NAMESPACE = re.compile(
    rf"""(?=(?:\b(?:namespaces?|ns)|(?<!\S)-n)[\s:=\\"'`]+({DNS_LABEL})|(?<![\w-])({DNS_LABEL})["'`]? namespace)"""
)
_RUN_BY_PEOPLE = ("Deployment", "StatefulSet", "DaemonSet", "CronJob", "Service")
_OTHER_NAMESPACES = 5
_NAMESAKES = 5


def meant_namespace(cluster: Cluster, words: str) -> str:
    """The one that the words name, or that has the workload they name. Where that is in doubt, the user must say."""
    state, names = read_state(cluster, "", ("Namespace", *_RUN_BY_PEOPLE)), names_in(words)
    existing = {item.name for item in state.objects if item.kind == "Namespace"}
    if called := [name for name in _called_namespaces(words) if name in existing or not existing]:
        return called[0]
    run = [item.ref for item in state.objects if item.ref.namespace and item.name != "kubernetes"]
    holding = {ref.namespace for ref in run if ref.name in names}
    in_use = {ref.namespace for ref in run if not ref.namespace.startswith("kube-")}
    choices = sorted(holding & names or holding or in_use & names or in_use or {"default"})
    if len(choices) > 1:
        raise InputError(f"which namespace is meant? Add -n with one, such as: {', '.join(choices[:10])}")
    return choices[0]


def _called_namespaces(text: str) -> list[str]:
    """In "the shop namespace is down" both neighbours are offered, so the caller keeps those that exist."""
    return list(dict.fromkeys(after or before for after, before in _CALLED_A_NAMESPACE.findall(text.lower())))


def reached_elsewhere(
    logs: PodLogs, namespace: str, near: Sequence[Resource], said: str, words: str
) -> Iterator[Evidence]:
    """What the objects `near`, the logs and events that `said` holds, and the report's `words` point to."""
    index = read_state(logs.cluster, "", ("Namespace", "Service", "RoleBinding"))
    existing = {item.name for item in index.objects if item.kind == "Namespace"}
    services = {item.ref: item for item in index.objects if item.kind == "Service"}
    text = " ".join((words, said, *(str([item.get("spec"), item.get("data")]) for item in near)))

    whole = [name for name in _called_namespaces(words) if name in existing]
    wanted: dict[str, list[Ref]] = defaultdict(list, {name: [] for name in whole})
    called = (ref for ref in qualified_services(text, services) if ref.name != "kubernetes")
    for ref in (*called, *_referred_to(near)):
        wanted[ref.namespace].append(ref)
    refused_in = [name for name in _called_namespaces(said) if name in existing]
    for binding in (item for item in index.objects if item.kind == "RoleBinding"):
        homes = {subject.get("namespace") for _, subject in binding.items("subjects")}
        if binding.ref.namespace in refused_in or (namespace in homes and not binding.name.startswith("system:")):
            wanted[binding.ref.namespace].append(binding.ref)
    for name in refused_in:
        wanted.setdefault(name, [])

    for name in [name for name in wanted if name not in ("", namespace)][:_OTHER_NAMESPACES]:
        # It may not exist, or be closed to this context.
        with contextlib.suppress(InputError):
            kinds = {"Namespace", *(KINDS - CLUSTER_SCOPED), *(ref.kind for ref in wanted[name])}
            around = Neighbourhood(read_state(logs.cluster, name, kinds), name, wanted[name], words)
            evidence = around.evidence() if name in whole else around.own_evidence()
            yield logs.added_to(evidence, around.pods_to_log(*((4, 4) if name in whole else (0, 0))))

    # A bare host name finds only a Service of the caller's own namespace, and the one that was meant may be elsewhere.
    bare = {name for name in bare_hosts(text) if Ref("Service", name, namespace) not in services}
    yield Evidence(tuple(item for ref, item in services.items() if ref.name in bare - {"kubernetes"})[:_NAMESAKES])


def _referred_to(near: Sequence[Resource]) -> Iterator[Ref]:
    for item in near:
        yield from (each.target for each in references(item) if not item.kind.endswith("RoleBinding"))
        for _, hook in item.items("webhooks"):
            if service := lookup(hook, ("clientConfig", "service")):
                yield Ref("Service", service["name"], service["namespace"])
