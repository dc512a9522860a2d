"""Pods and requests that are refused: by a quota, a limit range, Pod Security, a webhook or RBAC."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from lads._kube.graph import Graph
from lads._kube.names import is_same_name, is_slip
from lads._kube.pods import RUN_ONCE, Container, containers, replicas, service_account, spec_path
from lads._kube.rbac import Refusal, bindings, binds, covers, grants, is_allowed, refusals, role_of, roles_of
from lads._rules.cluster import Alarm, ClusterState
from lads._rules.logs import quoted
from lads._rules.registry import RUNNING, explains, scans
from lads._rules.settings import field_of
from lads._rules.snapshot import Failure, Snapshot
from lads._values.edits import Edit, ObjectField
from lads._values.findings import Candidate, Finding, Leeway, likely_if, proven_if, suspects_of
from lads._values.incidents import Evidence, Log
from lads._values.objects import FieldPath, Json, Ref, Resource, format_quantity, lookup, parse_quantity
from lads._values.results import Violation

_MODEST = {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"cpu": "100m", "memory": "64Mi"}}
_DEMAND = re.compile(
    r'(?P<pod>pod or )?containers? (?P<names>(?:"[\w-]+"(?:, )?)+) must (?P<negated>not )?set '
    r'securityContext\.(?P<key>[\w.]+)(?:=(?P<value>true|false|\[[^]]*\])| to "(?P<word>\w+)")'
)
_NODE_ACCESS = re.compile(r"hostPath|host namespaces|hostPort|restricted volume")
_TOKEN_FOLDER = re.compile(r"secrets/kubernetes\.io/serviceaccount|service ?(?:account )?token file", re.IGNORECASE)
_NOBODY = 65534


def pod_amount(item: Resource, name: str) -> float:
    """What one of its pods takes. `name` is a quota's: limits.memory, or cpu for requests.cpu."""
    side, resource = _quota_key(name)
    return sum(each.amount(side, resource) for each in containers(item) if not each.is_init)


def _quota_key(name: str) -> tuple[str, str]:
    side, _, resource = name.partition(".")
    return (side, resource) if side in ("requests", "limits") else ("requests", name)


@explains("pods-refused")
def over_quota(failure: Failure) -> Iterator[Finding]:
    refusal = re.search(r"exceeded quota: ([\w.-]+), .*limited: (\S+)", failure.detail)
    if not refusal:
        return
    quota, summary = refusal[1], f"its pods do not fit ResourceQuota/{refusal[1]}"
    workloads = failure.graph.workloads(failure.namespace)
    others = [item for item in workloads if item.ref != failure.workload.ref and item.kind not in RUN_ONCE]
    rooms, values, facts, shares = [], {}, [], []
    for name, cap in (pair.split("=", 1) for pair in refusal[2].split(",") if "=" in pair):
        taken = {item.ref: amount for item in others if (amount := replicas(item) * pod_amount(item, name))}
        room = _room(failure.workload, name, (parse_quantity(cap) or 0) - sum(taken.values()))
        if room is None:
            reason = f"ResourceQuota/{quota} has no room for these pods, and a quota is its owner's to raise"
            step = f"kubectl -n {failure.namespace} describe resourcequota {quota}"
            yield failure.finding("over-quota", summary).abstaining(reason, step, layer="cluster")
            return
        _, resource = _quota_key(name)
        rooms.append(room)
        values[room.field] = format_quantity(resource, room.high)
        facts.append(f"the quota leaves {values[room.field]} of {name} for each pod")
        shares += [f"{ref} takes {format_quantity(resource, amount)} of {name}" for ref, amount in taken.items()]
    if values:
        cure = Candidate.setting(values, facts[0], leeway=rooms)
        yield failure.finding("over-quota", summary, cure, facts=[*facts, *shares[:3]])


def _room(workload: Resource, name: str, free: float) -> Leeway | None:
    """The amounts of the largest container that would fit. None if that is below its request, or a quarter of now."""
    side, resource = _quota_key(name)
    largest = max(containers(workload), key=lambda each: each.amount(side, resource))
    asked = largest.amount(side, resource)
    most = free / max(replicas(workload), 1) - (pod_amount(workload, name) - asked)
    requested = parse_quantity(largest.get("resources", "requests", resource)) if side == "limits" else None
    least = max(asked / 4, requested or 0)
    fits = resource in ("cpu", "memory") and least <= most < asked
    return Leeway(largest.field("resources", side, resource), least, most) if fits else None


@explains("pods-refused")
def unstated_resources(failure: Failure) -> Iterator[Finding]:
    values, demand = {}, failure.detail.partition("must specify ")[2]
    for name, names in re.findall(r"((?:limits\.|requests\.)?(?:cpu|memory))(?: for: ([\w,-]+))?", demand):
        side, resource = _quota_key(name)
        for each in containers(failure.workload):
            if each.name in names.split(",") if names else not each.get("resources", side, resource):
                values[each.field("resources", side, resource)] = _usual(
                    replace(failure, container=each), side, resource
                )
    if values:
        cure = Candidate.setting(values, "the amounts that this pod or its neighbours already state")
        yield failure.finding("resources-unstated", "the quota needs every container to state its resources", cure)


def _usual(failure: Failure, side: str, resource: str) -> str:
    requested = failure.container.amount("requests", resource)
    for other in failure.neighbours:
        if (value := other.get("resources", side, resource)) and other.amount(side, resource) >= requested:
            return str(value)
    return format_quantity(resource, 2 * requested) if requested else _MODEST[side][resource]


@explains("pods-refused")
def outside_limit_range(failure: Failure) -> Iterator[Finding]:
    if values := dict(pair for each in containers(failure.workload) for pair in _within_range(each, failure.detail)):
        cure = Candidate.setting(values, "the nearest amount that the LimitRange allows")
        yield failure.finding("outside-limit-range", "its resources are outside the namespace's LimitRange", cure)


def _within_range(container: Container, refusal: str) -> Iterator[tuple[ObjectField, str]]:
    for bound, resource, value in re.findall(r"(minimum|maximum) (\w+) usage per Container is (\w+), but", refusal):
        for side in ("requests", "limits"):
            amount, edge = parse_quantity(container.get("resources", side, resource)), parse_quantity(value) or 0
            if amount and (amount < edge if bound == "minimum" else amount > edge):
                yield container.field("resources", side, resource), value
    for resource, ratio in re.findall(r"(\w+) max limit to request ratio per Container is ([\d.]+)", refusal):
        least = container.amount("limits", resource) / float(ratio)
        if least > container.amount("requests", resource):
            yield container.field("resources", "requests", resource), format_quantity(resource, least * 1.02)
    # The range's default limit is below what the container requests.
    for value, resource in re.findall(r'Invalid value: "(\w+)": must be less than or equal to (\w+) limit', refusal):
        if parse_quantity(value) == container.amount("requests", resource) and not container.amount("limits", resource):
            yield container.field("resources", "limits", resource), value


@explains("pods-refused")
def pod_security(failure: Failure) -> Iterator[Finding]:
    if "violates PodSecurity" not in failure.detail:
        return
    values, summary = {}, "its pods break the namespace's Pod Security level"
    for demand in _DEMAND.finditer(failure.detail):
        path = ("securityContext", *demand["key"].split("."))
        wanted = demand["word"] or json.loads(demand["value"])
        if demand["pod"] and not demand["negated"]:
            values[failure.pod_field(*path)] = wanted
        else:
            named = (each for each in containers(failure.workload) if f'"{each.name}"' in demand["names"])
            values |= {each.field(*path): not wanted if demand["negated"] else wanted for each in named}
    if values and not _NODE_ACCESS.search(failure.detail):
        cure = Candidate.setting(values, "what the refusal says must be set", "proven")
        yield failure.finding("pod-security", summary, cure)
    else:
        reason = "the pod asks for access to the node that its namespace forbids, and a person must choose which gives"
        step = f"kubectl get namespace {failure.namespace} --show-labels"
        yield failure.finding("pod-security", summary).abstaining(reason, step, layer="cluster")


def security_setting(container: Container, key: str) -> object:
    """A container's own setting wins over its pod's."""
    own = container.get("securityContext", key)
    return container.workload.get(*spec_path(container.workload), "securityContext", key) if own is None else own


@explains("container-config")
def runs_as_root(failure: Failure) -> Iterator[Finding]:
    if not re.search("runAsNonRoot|non-root policy", failure.detail):
        return
    user = next(filter(None, (security_setting(each, "runAsUser") for each in failure.neighbours)), None)
    field = failure.container.field("securityContext", "runAsUser")
    if failure.value(failure.pod_field("securityContext", "runAsNonRoot")) and failure.value(field) is None:
        field = failure.pod_field("securityContext", "runAsUser")
    origin = "the user that its neighbours run as" if user else "the user nobody, since the image names no numeric user"
    cure = Candidate.setting({field: user or _NOBODY}, origin)
    yield failure.finding("runs-as-root", "it must not run as root, and no other user is set", cure)


def not_admitted(graph: Graph, finding: Finding, message: str) -> Alarm | None:
    ref = finding.target
    if found := re.search(r"exceeded quota: ([\w.-]+)", message):
        quota = Ref("ResourceQuota", found[1], ref.namespace)
        own = replace(finding, fault="over-quota", summary=f"{ref} does not fit in {quota}")
        return Alarm(own, shared=Finding(quota, own.fault, f"{quota} is used up", layer="cluster"))
    if "violates PodSecurity" in message:
        return Alarm(replace(finding, fault="pod-security", summary=f"Pod Security refuses the pods of {ref}"))
    if found := re.search(r'failed calling webhook "([^"]+)"', message):
        down = _webhook_down(Ref("Webhook", found[1]), f"the webhook {found[1]}")
        own = replace(finding, fault=down.fault, layer=down.layer, summary=f"{finding.summary}: {down.summary}")
        return Alarm(own, tuple(holder for holder, hook in _webhooks(graph) if hook["name"] == found[1]), down)
    return None


@scans()
def dead_webhooks(cluster: ClusterState) -> Iterator[Alarm]:
    for holder, hook in _webhooks(cluster.graph):
        backend = lookup(hook, ("clientConfig", "service"), {})
        ref = Ref("Service", backend.get("name", ""), backend.get("namespace", ""))
        service = cluster.graph.get(ref)
        if backend and (cluster.lacks(ref) or (service and cluster.is_down(service))):
            effect = "is skipped" if hook.get("failurePolicy") == "Ignore" else "refuses every request that it matches"
            state = "has no ready endpoints" if service else "does not exist"
            fact = f"{ref} in {ref.namespace} {state}, so the webhook {effect}"
            yield Alarm(_webhook_down(holder, f"the webhook {hook['name']}", fact), (ref,))
        else:
            # It may be elsewhere, or have a bad certificate. The refusals of workloads then lead here.
            yield Alarm(_webhook_down(holder, f"a webhook of {holder}"), quiet=True)


def _webhook_down(ref: Ref, webhook: str, *evidence: str) -> Finding:
    return Finding(ref, "webhook-down", f"{webhook} does not answer", evidence, layer="cluster")


def _webhooks(graph: Graph) -> Iterator[tuple[Ref, Json]]:
    for kind in ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"):
        yield from ((item.ref, hook) for item in graph.of_kind(kind) for _, hook in item.items("webhooks"))


def forbidden(snapshot: Snapshot, violation: Violation) -> Finding:
    reported = refusals(snapshot.incident.evidence, snapshot.incident.description, snapshot.graph)
    return _missing_right(snapshot.graph, next(each for each in reported if each.quote == violation.message))


@explains(*RUNNING)
def refused_in_a_run(failure: Failure) -> Iterator[Finding]:
    """A refusal that an earlier fault hid is not in the incident, so no static check knows of it."""
    own = (each for each in failure.snapshot.refusals if each.caller == failure.workload.ref)
    if refusal := next((each for each in own if not is_allowed(failure.graph, each)), None):
        yield _missing_right(failure.graph, refusal)


def refused_request(graph: Graph, finding: Finding, logs: Sequence[Log]) -> Alarm | None:
    for refusal in refusals(Evidence(logs=tuple(logs)), "", graph):
        if not is_allowed(graph, refusal):
            account, evidence = refusal.access.account, (finding.evidence[0], *quoted([refusal.quote]))
            own = Finding(finding.target, "forbidden", f"{finding.summary}: {_may_not(refusal)}", evidence)
            return Alarm(own, shared=Finding(account, own.fault, f"RBAC refuses {account}"))
    return None


def _may_not(refusal: Refusal) -> str:
    return f"{refusal.access.account} may not {refusal.access.verb} {refusal.access.resource}"


def _missing_right(graph: Graph, refusal: Refusal) -> Finding:
    access, account = refusal.access, refusal.access.account
    finding = Finding(account, "forbidden", _may_not(refusal), (refusal.quote,))
    offered = [
        each for item in graph.editable(bindings(graph, access.namespace)) for each in _rebindings(graph, item, refusal)
    ]
    offered += (each for role in graph.editable(roles_of(graph, access)) for each in _grants(role, refusal))
    offered.sort(key=lambda each: each.strength == "guess")
    if suspects := suspects_of(offered):
        target = next(each.target.ref for each in suspects if isinstance(each.target, ObjectField))
        return replace(finding, target=target, suspects=suspects).offering(*offered[:3], needs_evidence=True)
    scope = f"-n {access.namespace}" if access.namespace else "--all-namespaces"
    step = f"kubectl auth can-i --list {scope} --as system:serviceaccount:{account.namespace}:{account.name}"
    reason = f"no role in these sources is bound to {account} there, and new access is a person's to grant"
    return finding.abstaining(reason, step, layer="cluster")


def _rebindings(graph: Graph, binding: Resource, refusal: Refusal) -> Iterator[Candidate]:
    """The right is written down already, and only fails to reach the account."""
    role = role_of(graph, binding)
    if role is None and binds(binding, refusal.access.account):
        written = binding.map("roleRef")
        for other in (
            each for each in graph.editable(graph.of_kind("Role", binding.ref.namespace)) if grants(each, refusal)
        ):
            edits = _renaming(field_of(binding, "roleRef"), written, kind="Role", name=other.name)
            # A role that is bound already is somebody else's, and may grant much more.
            strength = proven_if(
                is_same_name(other.name, str(written.get("name"))), likely_if(other.ref not in graph.users)
            )
            yield Candidate(edits, f"{other.ref} grants it, and the binding names a role that does not exist", strength)
    elif role and _is_for(role, refusal):
        for path, subject in binding.items("subjects"):
            if subject.get("kind") == "ServiceAccount":
                yield from _other_subject(graph, binding, path, role, refusal)


def _other_subject(
    graph: Graph, binding: Resource, path: FieldPath, role: Resource, refusal: Refusal
) -> Iterator[Candidate]:
    """Either the pods take the account that is bound, or the binding takes the pods' account."""
    account, subject = refusal.access.account, binding.map(*path)
    name, home = str(subject.get("name")), subject.get("namespace") or binding.ref.namespace
    bound = Ref("ServiceAccount", name, home)
    if graph.get(bound) and home == account.namespace and name != "default":
        caller = refusal.caller and graph.sources.get(refusal.caller)
        if caller and account.name == "default" and grants(role, refusal):
            field = field_of(caller, *spec_path(caller), "serviceAccountName")
            is_free = not any(each.runs_pods for each in graph.users.get(bound, ()))
            yield Candidate.setting({field: name}, f"{binding.ref} grants it to {bound}", proven_if(is_free, "guess"))
        return
    is_idle = name == "default" and all(service_account(item) != bound for item in graph.workloads(home))
    is_near = (
        name == account.name or is_slip(name, account.name) or (home == account.namespace and account.name != "default")
    )
    written = {"namespace": home, **subject}
    edits = _renaming(field_of(binding, *path), written, name=account.name, namespace=account.namespace)
    if edits and is_near and (is_idle or not graph.get(bound)):
        rest = () if grants(role, refusal) else next(_grants(role, refusal)).edits
        is_certain = name == "default" or account.name in (binding.name, role.name) or is_same_name(name, account.name)
        origin = f"{binding.ref} is for it, and names an account that nothing uses"
        yield Candidate((*edits, *rest), origin, proven_if(is_certain, "guess"))


def _renaming(place: ObjectField, written: Json, **wanted: str) -> tuple[Edit, ...]:
    wrong = (key for key, value in wanted.items() if written.get(key) != value)
    return tuple(Edit("set", ObjectField(place.ref, (*place.path, key)), wanted[key]) for key in wrong)


def _is_for(role: Resource, refusal: Refusal) -> bool:
    """Whether the role grants the request, or would but for the API group."""
    access = refusal.access
    rules = (rule for _, rule in role.items("rules") if not rule.get("resourceNames"))
    is_near = any(covers(rule, "resources", access.resource) and covers(rule, "verbs", access.verb) for rule in rules)
    return is_near or grants(role, refusal)


def _grants(role: Resource, refusal: Refusal) -> Iterator[Candidate]:
    """The least that lets this one request through. A refusal names only the first call, so more may be needed."""
    access, resource = refusal.access, refusal.access.resource
    origin = f"the refusal names the verb {access.verb} on {resource}, and nothing more is granted"
    for path, rule in role.items("rules"):
        listed, at = rule.get("resources") or [], partial(field_of, role, *path)
        on_resource, in_group = covers(rule, "resources", resource), covers(rule, "apiGroups", access.group)
        slips = [index for index, name in enumerate(listed) if is_slip(str(name), resource)]
        if rule.get("resourceNames"):
            if on_resource and in_group and covers(rule, "verbs", access.verb) and access.object_name:
                yield Candidate.of(Edit("add", at("resourceNames"), access.object_name), origin, "proven")
        elif on_resource and in_group and len(listed) == 1:
            yield Candidate.of(Edit("add", at("verbs"), access.verb), origin)
        elif on_resource and not in_group and len(listed) == len(rule.get("apiGroups") or []) == 1:
            fact = f'{resource} are in the API group "{access.group}"'
            yield Candidate.setting({at("apiGroups", 0): access.group}, fact, "proven")
        elif slips and in_group and not on_resource:
            yield Candidate.setting(
                {at("resources", slips[0]): resource}, f"the resource is called {resource}", "proven"
            )
    rule = {"apiGroups": [access.group], "resources": [resource], "verbs": [access.verb]}
    yield Candidate.of(Edit("add", field_of(role, "rules"), rule), origin)


@explains(*RUNNING)
def no_token(failure: Failure) -> Iterator[Finding]:
    field, ref = failure.pod_field("automountServiceAccountToken"), service_account(failure.workload)
    own, account = failure.value(field), failure.graph.get(ref)
    is_off = (account.get("automountServiceAccountToken") if account and own is None else own) is False
    if is_off and (log := failure.errors_with(_TOKEN_FOLDER)[-1:]):
        origin = "it calls the API server, and automountServiceAccountToken is off"
        cure = Candidate.setting({field: True}, origin, proven_if(ref.name != "default"))
        yield failure.finding("no-token", "its service account's token is not mounted", cure, log=log, facts=[origin])
