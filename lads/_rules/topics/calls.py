"""Containers whose calls fail: for the host, the port, the DNS, or a Service that is down."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from lads._kube.health import is_available
from lads._kube.names import LOOPBACK, is_same_name, is_slip, labels_of, likeness, words
from lads._kube.pods import containers, replicas
from lads._rules.history import change_of
from lads._rules.logs import is_failed_call, is_unknown_name, quote
from lads._rules.registry import RUNNING, Clue, explains
from lads._rules.settings import Address, addresses, resolve, settings, whole
from lads._rules.snapshot import Failure
from lads._rules.topics.ports import misdirected
from lads._values.edits import Edit, ObjectField
from lads._values.findings import Candidate, Finding, Strength, proven_if
from lads._values.objects import Resource

WAITS_ON_ANOTHER = "waits-on-another"
"""A fault that is only the echo of another finding, and goes with it."""


@dataclass(frozen=True)
class FailedCall:
    """`is_named` means that an error names this address, and not only that some call failed."""

    failure: Failure
    address: Address
    line: str
    is_named: bool

    def finding(self, fault: str, summary: str, candidates: Iterable[Candidate] = (), *facts: str) -> Finding:
        suspects = (each.suspect for each in (self.address.setting, self.address.port_setting) if each)
        return self.failure.finding(fault, summary, candidates, log=[self.line], facts=facts, suspects=suspects)


@explains(*RUNNING)
def no_cluster_dns(failure: Failure) -> Iterator[Finding]:
    field = failure.pod_field("dnsPolicy")
    on_host, policy = failure.value(failure.pod_field("hostNetwork")), failure.value(field) or "ClusterFirst"
    if policy != "Default" and not (on_host and policy == "ClusterFirst"):
        return
    namespace = failure.workload.ref.namespace
    services = [each.host for each in addresses(failure.settings) if resolve(failure.graph, each.host, namespace)[0]]
    lines = [
        line for line in failure.errors if is_unknown_name(line) and any(whole(host).search(line) for host in services)
    ]
    if lines:
        origin = "with this dnsPolicy the pod asks the node's resolver, which knows no Service"
        candidate = Candidate.setting(
            {field: "ClusterFirstWithHostNet" if on_host else "ClusterFirst"}, origin, "proven"
        )
        yield failure.finding(
            "dns-policy", "it does not use the cluster's DNS", [candidate], log=lines[-1:], facts=[origin]
        )


@explains(*RUNNING, by=Clue.LOG)
def failed_calls(failure: Failure) -> Iterator[Finding]:
    lines = [line for line in failure.errors[:-1] if is_failed_call(line)]
    waiting = [line for line in failure.log[-3:] if re.search(r"wait|retry", line, re.IGNORECASE)]
    if not lines and not waiting:
        return
    graph, namespace = failure.graph, failure.workload.ref.namespace
    known = list(dict.fromkeys(addresses(settings(graph, failure.container))))
    known += [each for each in _pods_named(failure, lines) if all(each.host != other.host for other in known)]
    named = []
    for address in known:
        service, _ = resolve(graph, address.host, namespace)
        marks = [address.host, *(LOOPBACK if address.host in LOOPBACK else ()), *_ips(failure, service)]
        quotes = [
            line for line in (*lines, *waiting) if any(whole(mark).search(line) or f".{mark}" in line for mark in marks)
        ]
        named += [(address, quotes[-1])] if quotes else []
    is_sick = failure.symptom.code != "logs-errors"
    unnamed = [(address, (lines or waiting)[-1]) for address in known if is_sick and address.host not in LOOPBACK]
    for address, line in named or unnamed:
        yield from _explain(FailedCall(failure, address, line, is_named=bool(named and lines)))


def _pods_named(failure: Failure, lines: Sequence[str]) -> Iterator[Address]:
    """A list of peers has any form at all, so the error says which of its words is a host."""
    for host in dict.fromkeys(re.findall(r"[\w-]+-\d+(?:\.[a-z][\w-]*)+", "\n".join(lines))):
        if resolve(failure.graph, host, failure.workload.ref.namespace)[1]:
            yield from (Address(host, each) for each in failure.settings if each.mentions(host))


def _ips(failure: Failure, service: Resource | None) -> list[str]:
    copies = [item for item in failure.snapshot.current.objects if service and item.ref == service.ref]
    return [str(ip) for item in copies if (ip := item.get("spec", "clusterIP")) not in (None, "None")]


def _explain(call: FailedCall) -> Iterator[Finding]:
    failure, address = call.failure, call.address
    service, pod = resolve(failure.graph, address.host, failure.workload.ref.namespace)
    if service is None:
        yield from unknown_host(call)
    elif (pod or address.is_member) and (finding := peer_names(call, service)):
        yield finding
    elif address.port and (offered := _offered_ports(service)) and address.port not in offered:
        yield _wrong_port(call, service, offered)
    elif failure.workload not in failure.graph.behind(service):
        yield from _right_address(call, service)


def _offered_ports(service: Resource) -> list[object]:
    """A headless Service maps no ports: its callers reach the pods' own."""
    is_headless = service.get("spec", "clusterIP") == "None"
    return [
        port["targetPort"] if is_headless and isinstance(port.get("targetPort"), int) else port.get("port")
        for _, port in service.items("spec", "ports")
    ]


def _right_address(call: FailedCall, service: Resource) -> Iterator[Finding]:
    failure, graph = call.failure, call.failure.graph
    backends = graph.behind(service)
    sick = {each.ref for each in failure.snapshot.symptoms if each.code != "logs-errors"}
    is_down = any(item.ref in sick for item in (service, *backends))
    foreign = [item for item in backends if item.ref not in graph.sources]
    if is_down and (service.ref in graph.sources or graph.editable(backends)):
        yield failure.finding(WAITS_ON_ANOTHER, f"it waits on {service.ref}", log=[call.line])
    elif is_down or not all(replicas(item) and is_available(item) for item in foreign):
        facts = (
            f"{item.ref} has {item.get('status', 'readyReplicas') or 0} ready pods, and wants {replicas(item)}"
            for item in backends
        )
        summary = f"it depends on {service.ref}, which has no ready pods"
        yield failure.finding("dependency-down", summary, log=[call.line], facts=facts).abstaining(
            f"its address for {service.ref} is right, but that Service is down and is not in these sources",
            f"Ask the owner of {service.ref}.",
            f"kubectl -n {service.ref.namespace} describe service/{service.name}",
            layer="dependency",
        )
    elif service.ref in graph.sources:
        yield from misdirected(failure.snapshot, service, (f"{failure.workload.ref} log: {quote(call.line)}",))


def _with_port(address: Address, port: object) -> Edit | None:
    if address.port_setting is address.setting and address.setting.mentions(f"{address.host}:{address.port}"):
        return address.setting.swap(f"{address.host}:{address.port}", f"{address.host}:{port}")
    if address.port_setting:
        return address.port_setting.swap(str(address.port), str(port))
    url = re.search(rf"\w+://{re.escape(address.host)}", address.setting.value)
    return address.setting.swap(url[0], f"{url[0]}:{port}") if url else None


def _wrong_port(call: FailedCall, service: Resource, offered: list[object]) -> Finding:
    graph, asked = call.failure.graph, call.address.port
    ports = service.items("spec", "ports")
    fact = f"{service.ref} offers port {', '.join(map(str, offered))}"
    meant = [port.get("port") for _, port in ports if port.get("targetPort") == asked != port.get("port")] or offered
    edits = (_with_port(call.address, port) for port in meant[:2])
    candidates = [Candidate((edit,), fact, proven_if(len(meant) == 1 and call.is_named)) for edit in edits if edit]
    if service.ref in graph.sources and len(ports) == 1:
        [(path, port)] = ports
        served = [each for item in graph.behind(service) for each in containers(item)]
        is_declared = any(declared["containerPort"] == asked for each in served for declared in each.ports)
        values = {ObjectField(service.ref, (*path, "port")): asked}
        if "targetPort" not in port and not is_declared:
            values[ObjectField(service.ref, (*path, "targetPort"))] = port.get("port")
        # A Service that leads nowhere as it stands is itself the odd one out.
        leads_nowhere = is_declared and port.get("targetPort", port.get("port")) == port.get("port")
        moved = Candidate.setting(values, f"its caller asks for port {asked}")
        candidates.insert(0 if leads_nowhere else len(candidates), moved)
    summary = f"it calls {service.ref} on port {asked}, which that does not offer"
    return call.finding("call-port", summary, candidates, fact)


def unknown_host(call: FailedCall) -> Iterator[Finding]:
    failure, address = call.failure, call.address
    graph, workload, host = failure.graph, failure.workload, address.host
    own_ports = [port["containerPort"] for each in containers(workload) for port in each.ports]
    if host in LOOPBACK and address.port in own_ports:
        return
    candidates = []
    if (change := change_of(graph, workload, address.setting.field)) and host not in str(change.old):
        candidates.append(Candidate((change.undo,), change.fact, proven_if(change.worked and call.is_named)))
    candidates += _fitting_services(call)
    names = ", ".join(service.name for service in graph.of_kind("Service", workload.ref.namespace)[:12])
    fact = f"Services in the namespace: {names or 'none'}"
    finding = call.finding("unknown-host", f"it calls {host}, where no Service answers", candidates, fact)
    if candidates:
        yield finding
    elif call.is_named and host not in LOOPBACK:
        reason = f"{host} does not answer, and nothing in the cluster or the sources stands for it"
        step = f"Ask the owner of {host} whether it is up, or has moved."
        yield replace(finding, fault="dependency-down").abstaining(reason, step, layer="dependency")


def _fitting_services(call: FailedCall) -> Iterator[Candidate]:
    failure, address = call.failure, call.address
    fits = ((_fit(failure, address, service), service) for service in failure.graph.everywhere("Service"))
    ranked = sorted(fits, key=lambda pair: -pair[0])
    tied = [(service, strength) for fit, service in ranked if fit >= 1 and (strength := _tie(call, service))]
    others: list[tuple[Resource, Strength]] = [(service, "guess") for fit, service in ranked[:2] if fit >= 1]
    for service, strength in tied if len(tied) == 1 else others:
        edit = address.setting.swap(address.host, _host_for(address.host, service, failure))
        yield Candidate((edit,), f"{service.ref} is the Service that fits", strength)


def _tie(call: FailedCall, service: Resource) -> Strength | None:
    """What links the host to this Service, beyond a likeness of names. Another namespace may be another stage."""
    failure, address, labels = call.failure, call.address, labels_of(call.address.host)
    graph, ports = failure.graph, [port for _, port in service.items("spec", "ports")]
    if service.ref.namespace != failure.workload.ref.namespace and service.ref not in graph.sources:
        return None
    if address.host in LOOPBACK or labels[0].isdigit():
        return "likely" if any(address.port == port.get("port") for port in ports) else None
    if len(labels) > 1 and re.fullmatch(r".+-\d+", labels[0]):
        return proven_if(call.is_named)
    # Kustomize's namePrefix and nameSuffix change the Service's name, and not the addresses that hold it.
    place = failure.snapshot.workspace.locate(service.ref, ("metadata", "name")) if labels[0] in service.name else None
    is_readable = place and place.line and place.file in failure.snapshot.workspace.files
    line = (
        failure.snapshot.workspace.text(place.file).split("\n")[place.line - 1]
        if place and place.line and is_readable
        else ""
    )
    was_renamed = re.search(rf"\bname: [\"']?{re.escape(labels[0])}(?![\w.-])", line)
    is_its_workload = any(item.name == labels[0] for item in graph.behind(service))
    return proven_if(call.is_named) if is_same_name(labels[0], service.name) or was_renamed or is_its_workload else None


def _fit(failure: Failure, address: Address, service: Resource) -> float:
    """How much speaks for this Service being the one that the address means."""
    labels, backends = labels_of(address.host), failure.graph.behind(service)
    names_a_pod = bool(re.fullmatch(r".+-\d+", labels[0])) and len(labels) > 1
    if failure.workload in backends and not names_a_pod:
        return 0
    has_port = any(
        address.port in (port.get("port"), port.get("targetPort")) for _, port in service.items("spec", "ports")
    )
    name = labels[1] if names_a_pod else labels[0]
    is_external = len(labels) > 1 + names_a_pod and ".svc" not in address.host and name != service.name
    if address.host in LOOPBACK or labels[0].isdigit():
        is_private = address.host in LOOPBACK or address.host.startswith("10.")
        return (has_port + bool(set(words(address.setting.name)) & set(words(service.name)))) * is_private
    if names_a_pod:
        return 3 * any(
            item.get("spec", "serviceName") == service.name and labels[0].startswith(f"{item.name}-")
            for item in backends
        )
    is_same = name == service.name or is_slip(name, service.name) or any(item.name == name for item in backends)
    is_variant = set(words(name)) <= set(words(service.name)) or set(words(service.name)) <= set(words(name))
    return 0 if is_external else 2 * is_same + 1.5 * is_variant + likeness(name, service.name) + 0.9 * has_port


def _host_for(host: str, service: Resource, failure: Failure) -> str:
    labels = labels_of(host)
    pod = [labels.pop(0)] if len(labels) > 1 and re.fullmatch(r".+-\d+", labels[0]) else []
    suffix = re.search(r"\.svc(\.cluster\.local)?\.?$", host)
    is_qualified = (
        suffix
        or (len(labels) > 1 and not labels[0].isdigit())
        or service.ref.namespace != failure.workload.ref.namespace
    )
    return ".".join([*pod, service.name, *([service.ref.namespace] if is_qualified else [])]) + (
        suffix[0] if suffix else ""
    )


def peer_names(call: FailedCall, service: Resource) -> Finding | None:
    """A pod has a DNS name only through its StatefulSet's own headless Service, and by default only once Ready."""
    failure, caller = call.failure, call.failure.workload
    members = [item for item in failure.graph.behind(service) if item.kind == "StatefulSet"]
    value: object
    if members and members[0].get("spec", "serviceName") != service.name:
        holder, key, value = members[0], "serviceName", service.name
        origin = "pods are named under their StatefulSet's serviceName"
    elif service.get("spec", "clusterIP") != "None":
        holder, key, value = service, "clusterIP", "None"
        origin = "only a headless Service gives its pods names"
    elif caller in members and not service.get("spec", "publishNotReadyAddresses"):
        holder, key, value = service, "publishNotReadyAddresses", True
        origin = "the pods need each other's names before they are Ready"
    elif caller in members and caller.get("spec", "podManagementPolicy") != "Parallel":
        holder, key, value = caller, "podManagementPolicy", "Parallel"
        origin = "the next pod is only made once this one is Ready"
    else:
        return None
    candidate = Candidate.setting({ObjectField(holder.ref, ("spec", key)): value}, origin)
    summary = f"the names of the pods of {service.ref} do not resolve"
    return failure.finding("peer-dns", summary, [candidate], log=[call.line], facts=[origin])
