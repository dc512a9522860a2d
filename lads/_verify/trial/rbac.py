"""Roles and bindings that grant nothing outside the run, and asking the API server what they allow."""

import time
from collections.abc import Iterator, Mapping, Sequence

from lads._clients.cluster import Cluster
from lads._values.incidents import Access, Symptom
from lads._values.objects import Json, Ref, Resource, lookup
from lads._values.runtime import Deadline
from lads._verify.trial.selection import Selection

_GROUP = "rbac.authorization.k8s.io"
_ACCOUNTS = "system:serviceaccounts"
_WAS_CLUSTER_WIDE = "cluster-wide:"
# The authorizer learns of a new binding through a watch.
_CATCH_UP_SECONDS = 2


def namespaced(item: Resource, selection: Selection, names: Mapping[str, str]) -> Iterator[tuple[str, Json]]:
    """Bodies to create, each with the user's namespace for it. A cluster-wide one is copied into every namespace."""
    name = item.name if item.ref.namespace else _WAS_CLUSTER_WIDE + item.name
    body: Json = {"apiVersion": f"{_GROUP}/v1", "kind": item.kind.removeprefix("Cluster"), "metadata": {"name": name}}
    if body["kind"] == "Role":
        body["rules"] = [rule for rule in _rules(item, selection) if not rule.get("nonResourceURLs")]
    else:
        role = Ref(str(item.get("roleRef", "kind")), str(item.get("roleRef", "name")))
        kind, role_name = (
            ("Role", _WAS_CLUSTER_WIDE + role.name) if role in selection.members else (role.kind, role.name)
        )
        body["roleRef"] = {"apiGroup": _GROUP, "kind": kind, "name": role_name}
        body["subjects"] = [own for _, subject in item.items("subjects") for own in _subjects(subject, item, names)]
    return ((namespace, body) for namespace in ([item.ref.namespace] if item.ref.namespace else names))


def _rules(role: Resource, selection: Selection) -> list[Json]:
    selectors = [found.get("matchLabels") or {} for _, found in role.items("aggregationRule", "clusterRoleSelectors")]
    parts = [
        other
        for other in selection.of_kind("ClusterRole")
        if any(labels and labels.items() <= other.labels.items() for labels in selectors)
    ]
    return [rule for each in (role, *parts) for _, rule in each.items("rules")]


def _subjects(subject: Json, binding: Resource, names: Mapping[str, str]) -> Iterator[Json]:
    name = str(subject.get("name"))
    namespace = subject.get("namespace") or binding.ref.namespace
    if subject.get("kind") == "ServiceAccount" and namespace in names:
        yield {"kind": "ServiceAccount", "name": name, "namespace": names[namespace]}
    for theirs, scratch in names.items():
        if subject.get("kind") == "Group" and name in (_ACCOUNTS, f"{_ACCOUNTS}:{theirs}", "system:authenticated"):
            yield {"apiGroup": _GROUP, "kind": "Group", "name": f"{_ACCOUNTS}:{scratch}"}
        elif subject.get("kind") == "User" and name.startswith(f"system:serviceaccount:{theirs}:"):
            yield {"kind": "ServiceAccount", "name": name.rpartition(":")[2], "namespace": scratch}


def review(
    cluster: Cluster, names: Mapping[str, str], outside: str, wanted: Sequence[Access], deadline: Deadline
) -> tuple[list[Symptom], list[str]]:
    """A symptom for each access that is refused, and a phrase for each that is granted."""
    refused, granted = [], []
    ends = time.monotonic() + _CATCH_UP_SECONDS
    for access in wanted:
        while not (allowed := _is_allowed(cluster, names, outside, access)) and time.monotonic() < ends:
            time.sleep(deadline.left(0.3))
        where = f"in {access.namespace}" if access.namespace else "at the cluster scope"
        action = f"{access.verb} {access.resource}{'.' if access.group else ''}{access.group} {where}"
        if allowed:
            granted.append(f"{access.account} may {action}")
        else:
            refused.append(Symptom(access.account, "forbidden", f"{access.account} cannot {action}"))
    return refused, granted


def _is_allowed(cluster: Cluster, names: Mapping[str, str], outside: str, access: Access) -> bool:
    """The cluster scope is asked about in `outside`, a namespace that holds only what was cluster-wide."""
    home, target = names[access.account.namespace], names.get(access.namespace, outside)
    resource, _, subresource = access.resource.partition("/")
    attributes = {"verb": access.verb, "group": access.group, "resource": resource, "subresource": subresource}
    question = {
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "LocalSubjectAccessReview",
        "metadata": {"namespace": target},
        "spec": {
            "user": f"system:serviceaccount:{home}:{access.account.name}",
            "groups": ["system:serviceaccounts", f"system:serviceaccounts:{home}", "system:authenticated"],
            "resourceAttributes": attributes | {"namespace": target, "name": access.object_name},
        },
    }
    return bool(lookup(cluster.create(question), ("status", "allowed")))
