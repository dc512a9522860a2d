"""What RBAC allows, and the refusals that evidence quotes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from lads._kube.graph import Graph
from lads._kube.pods import root_of, service_account
from lads._kube.status import without_visitors_words
from lads._values.incidents import Access, Evidence
from lads._values.objects import Json, Ref, Resource

_REFUSAL = re.compile(
    r'(?:"(?P<object>[\w.-]+)" is forbidden: )?'
    r'User "system:serviceaccount:(?P<home>[\w-]+):(?P<account>[\w.-]+)" cannot (?P<verb>\w+) '
    r'resource "(?P<resource>[\w/.-]+)" in API group "(?P<group>[\w.-]*)"(?: in the namespace "(?P<namespace>[\w-]+)")?'
)


@dataclass(frozen=True)
class Refusal:
    """A request that the API server refused. `caller` is the workload whose log holds it."""

    access: Access
    quote: str
    caller: Ref | None = None


def refusals(evidence: Evidence, description: str, graph: Graph) -> list[Refusal]:
    """Each with the account that its caller has in the sources now, since changing that is one of the cures."""
    live = {item.ref: item for item in evidence.objects}
    roots = {item.name: root_of(item, live) for item in evidence.objects if item.kind == "Pod"}
    texts = [
        (roots.get(log.pod), without_visitors_words(line))
        for log in evidence.logs
        if "serviceaccount" in log.text
        for line in log.text.splitlines()
    ]
    found: dict[Access, Refusal] = {}
    for caller, text in [*texts, *((None, text) for text in (description, *evidence.output))]:
        for match in _REFUSAL.finditer(text.replace('\\"', '"')) if "serviceaccount" in text else ():
            account = Ref("ServiceAccount", match["account"], match["home"])
            place = (match["group"], match["namespace"] or "", match["object"] or "")
            quoted = Access(account, match["verb"], match["resource"], *place)
            access = quoted
            if caller and (workload := graph.sources.get(caller)):
                access = replace(quoted, account=replace(account, name=service_account(workload).name))
            found.setdefault(quoted, Refusal(access, match[0], caller))
    return list(found.values())


def bindings(graph: Graph, namespace: str) -> list[Resource]:
    """Those that can grant something in this namespace; an empty one stands for the whole cluster."""
    return [*(graph.of_kind("RoleBinding", namespace) if namespace else ()), *graph.of_kind("ClusterRoleBinding")]


def role_of(graph: Graph, binding: Resource) -> Resource | None:
    kind = str(binding.get("roleRef", "kind"))
    return graph.get(Ref(kind, str(binding.get("roleRef", "name")), binding.ref.namespace if kind == "Role" else ""))


def binds(binding: Resource, account: Ref) -> bool:
    groups = ("system:authenticated", "system:serviceaccounts", f"system:serviceaccounts:{account.namespace}")
    return any(
        Ref(str(subject.get("kind")), str(subject.get("name")), subject.get("namespace") or binding.ref.namespace)
        == account
        or (subject.get("kind") == "Group" and subject.get("name") in groups)
        for _, subject in binding.items("subjects")
    )


def roles_of(graph: Graph, access: Access) -> Iterator[Resource]:
    for binding in bindings(graph, access.namespace):
        if binds(binding, access.account) and (role := role_of(graph, binding)):
            yield role


def covers(rule: Json, key: str, wanted: str) -> bool:
    listed = rule.get(key)
    return isinstance(listed, list) and (wanted in listed or "*" in listed)


def grants(role: Resource, refusal: Refusal) -> bool:
    access = refusal.access
    return any(
        covers(rule, "verbs", access.verb)
        and covers(rule, "resources", access.resource)
        and covers(rule, "apiGroups", access.group)
        and (not rule.get("resourceNames") or covers(rule, "resourceNames", access.object_name))
        for _, rule in role.items("rules")
    )


def is_allowed(graph: Graph, refusal: Refusal) -> bool:
    return any(grants(role, refusal) for role in roles_of(graph, refusal.access))
