"""Requests that the API server refuses, for want of a right or of a token."""

import re
from collections.abc import Iterator

from lads._kube.graph import Graph
from lads._kube.names import is_same_name, is_slip
from lads._kube.pods import spec_path
from lads._kube.rbac import Refusal, bindings, binds, covers, grants, is_allowed, refusals, role_of, roles_of
from lads._rules.registry import RUNNING, explains
from lads._rules.snapshot import Failure, Snapshot
from lads._values.edits import Edit, ObjectField
from lads._values.findings import Candidate, Finding, Suspect, likely_if, proven_if
from lads._values.objects import Ref, Resource
from lads._values.results import Violation

_TOKEN_FOLDER = re.compile(r"secrets/kubernetes\.io/serviceaccount|service ?(?:account )?token file", re.IGNORECASE)


def forbidden(snapshot: Snapshot, violation: Violation) -> Finding:
    quoted = refusals(snapshot.incident.evidence, snapshot.incident.description, snapshot.graph)
    return _finding(snapshot.graph, next(each for each in quoted if each.quote == violation.message))


@explains(*RUNNING)
def refused_in_a_run(failure: Failure) -> Iterator[Finding]:
    """A refusal that an earlier fault hid is not in the incident, so no static check knows of it."""
    for refusal in failure.snapshot.refusals:
        if refusal.caller == failure.workload.ref and not is_allowed(failure.graph, refusal):
            yield _finding(failure.graph, refusal)
            return


def _finding(graph: Graph, refusal: Refusal) -> Finding:
    access = refusal.access
    summary = f"{access.account} may not {access.verb} {access.resource}"
    roles = graph.editable(roles_of(graph, access))
    offered = (*_rebindings(graph, refusal), *(each for role in roles for each in _grants(role, refusal)))
    candidates = tuple(sorted(offered, key=lambda each: each.strength == "guess"))
    if not candidates:
        scope = f"-n {access.namespace}" if access.namespace else "--all-namespaces"
        user = f"system:serviceaccount:{access.account.namespace}:{access.account.name}"
        check = f"kubectl auth can-i --list {scope} --as {user}"
        reason = f"no role in these sources is bound to {access.account} there, and new access is a person's to grant"
        return Finding(access.account, "forbidden", summary, (refusal.quote,), layer="cluster").handled(
            abstention=reason, next_steps=(check,)
        )
    targets = [edit.target for candidate in candidates for edit in candidate.edits]
    target = next(each.ref for each in targets if isinstance(each, ObjectField))
    suspects = tuple(Suspect(edit.target, edit.op) for candidate in candidates for edit in candidate.edits)
    return Finding(target, "forbidden", summary, (refusal.quote,), suspects).handled(
        candidates=candidates[:3], needs_evidence=True
    )


def _rebindings(graph: Graph, refusal: Refusal) -> Iterator[Candidate]:
    """The right is written down already, and only fails to reach the account."""
    account = refusal.access.account
    caller = graph.sources.get(refusal.caller) if refusal.caller else None
    for binding in graph.editable(bindings(graph, refusal.access.namespace)):
        role = role_of(graph, binding)
        if role is None and binds(binding, account):
            for other in graph.editable(graph.of_kind("Role", binding.ref.namespace)):
                if grants(other, refusal):
                    wanted = {"kind": "Role", "name": other.name}.items()
                    edits = tuple(
                        Edit("set", ObjectField(binding.ref, ("roleRef", key)), value)
                        for key, value in wanted
                        if binding.get("roleRef", key) != value
                    )
                    # A role that is bound already is somebody else's, and may grant much more.
                    is_same = is_same_name(other.name, str(binding.get("roleRef", "name")))
                    origin = f"{other.ref} grants it, and the binding names a role that does not exist"
                    yield Candidate(edits, origin, proven_if(is_same, likely_if(other.ref not in graph.users)))
        for path, subject in binding.items("subjects") if role and _is_for(role, refusal) else ():
            name, home = str(subject.get("name")), subject.get("namespace") or binding.ref.namespace
            exists = any(item.name == name for item in graph.of_kind("ServiceAccount", home))
            if subject.get("kind") == "ServiceAccount" and exists and home == account.namespace and name != "default":
                if caller and account.name == "default" and role and grants(role, refusal):
                    field = ObjectField(caller.ref, (*spec_path(caller), "serviceAccountName"))
                    users = graph.users.get(Ref("ServiceAccount", name, home), ())
                    is_free = all(each.template_path is None for each in users)
                    origin = f"{binding.ref} grants it to ServiceAccount/{name}"
                    yield Candidate((Edit("set", field, name),), origin, proven_if(is_free, "guess"))
            elif (not exists or _is_idle_default(graph, name, home)) and (
                name == account.name
                or is_slip(name, account.name)
                or (home == account.namespace and account.name != "default")
            ):
                actual = {"kind": "ServiceAccount", "name": account.name, "namespace": account.namespace}
                edits = tuple(
                    Edit("set", ObjectField(binding.ref, (*path, key)), value)
                    for key, value in actual.items()
                    if {"namespace": home, **subject}.get(key) != value
                )
                if subject.get("kind") == "ServiceAccount" and edits and role:
                    rest = () if grants(role, refusal) else next(_grants(role, refusal)).edits
                    origin = f"{binding.ref} is for it, and names an account that nothing uses"
                    is_its_own = name == "default" or account.name in (binding.name, role.name)
                    is_certain = is_its_own or is_same_name(name, account.name)
                    yield Candidate((*edits, *rest), origin, proven_if(is_certain, "guess"))


def _is_for(role: Resource, refusal: Refusal) -> bool:
    """Whether the role grants the request, or would but for the API group."""
    access = refusal.access
    rules = (rule for _, rule in role.items("rules") if not rule.get("resourceNames"))
    return grants(role, refusal) or any(
        covers(rule, "resources", access.resource) and covers(rule, "verbs", access.verb) for rule in rules
    )


def _is_idle_default(graph: Graph, name: str, namespace: str) -> bool:
    accounts = (item.get(*spec_path(item), "serviceAccountName") for item in graph.workloads(namespace))
    return name == "default" and all(account not in (None, "default") for account in accounts)


def _grants(role: Resource, refusal: Refusal) -> Iterator[Candidate]:
    """The least that lets this one request through. A refusal names only the first call, so more may be needed."""
    access = refusal.access
    origin = f"the refusal names the verb {access.verb} on {access.resource}, and nothing more is granted"
    for path, rule in role.items("rules"):
        resources = rule.get("resources") or []
        on_resource, in_group = covers(rule, "resources", access.resource), covers(rule, "apiGroups", access.group)
        slipped = [
            index
            for index, name in enumerate(resources)
            if is_slip(str(name), access.resource) or name == access.resource.capitalize()
        ]
        if rule.get("resourceNames"):
            if on_resource and in_group and covers(rule, "verbs", access.verb) and access.object_name:
                yield Candidate(
                    (Edit("add", ObjectField(role.ref, (*path, "resourceNames")), access.object_name),),
                    origin,
                    "proven",
                )
        elif on_resource and in_group and len(resources) == 1:
            yield Candidate((Edit("add", ObjectField(role.ref, (*path, "verbs")), access.verb),), origin)
        elif on_resource and not in_group and len(resources) == len(rule.get("apiGroups") or []) == 1:
            edit = Edit("set", ObjectField(role.ref, (*path, "apiGroups", 0)), access.group)
            yield Candidate((edit,), f'{access.resource} are in the API group "{access.group}"', "proven")
        elif slipped and in_group and not on_resource:
            edit = Edit("set", ObjectField(role.ref, (*path, "resources", slipped[0])), access.resource)
            yield Candidate((edit,), f"the resource is called {access.resource}", "proven")
    rule = {"apiGroups": [access.group], "resources": [access.resource], "verbs": [access.verb]}
    yield Candidate((Edit("add", ObjectField(role.ref, ("rules",)), rule),), origin)


@explains(*RUNNING)
def no_token(failure: Failure) -> Iterator[Finding]:
    field = failure.pod_field("automountServiceAccountToken")
    name = failure.value(failure.pod_field("serviceAccountName")) or "default"
    account = failure.graph.get(Ref("ServiceAccount", str(name), failure.workload.ref.namespace))
    own, inherited = failure.value(field), account.get("automountServiceAccountToken") if account else None
    lines = [line for line in failure.errors if _TOKEN_FOLDER.search(line)]
    if lines and (inherited if own is None else own) is False:
        origin = "it calls the API server, and automountServiceAccountToken is off"
        candidate = Candidate.setting({field: True}, origin, proven_if(name != "default"))
        yield failure.finding(
            "no-token", "its service account's token is not mounted", [candidate], log=lines[-1:], facts=[origin]
        )
