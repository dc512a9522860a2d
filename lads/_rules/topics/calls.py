"""Calls that fail: for the host, the port, the DNS, or a Service that is down."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from lads._kube.health import is_available
from lads._kube.names import (
    LOOPBACK,
    has_cluster_domain,
    host_for,
    is_same_name,
    is_slip,
    is_variant,
    likeness,
    member_hosts,
    service_hosts,
    service_readings,
    split_member,
    words,
)
from lads._kube.neighbours import service_at
from lads._kube.pods import containers, replicas
from lads._rules.cluster import Alarm, ClusterState
from lads._rules.logs import is_failed_call, is_unknown_name, quote, quoted, waiting
from lads._rules.registry import RUNNING, Clue, explains
from lads._rules.settings import Address, addresses, backends, declared_ports, field_of, settings, target_ports, whole
from lads._rules.snapshot import Failure, change_of
from lads._rules.topics.ports import misdirected
from lads._values.edits import Edit
from lads._values.findings import Candidate, Finding, Strength, proven_if
from lads._values.objects import Ref, Resource

WAITS_ON_ANOTHER = "waits-on-another"
"""A fault that is only the echo of another finding, and goes with it."""


@dataclass(frozen=True)
class _FailedCall:
    """`is_named` means that an error names this address, and not only that some call failed."""

    failure: Failure
    address: Address
    line: str
    is_named: bool

    def finding(self, fault: str, summary: str, fact: str, *candidates: Candidate) -> Finding:
        suspects = (each.suspect for each in (self.address.setting, self.address.port_setting) if each)
        return self.failure.finding(fault, summary, *candidates, log=[self.line], facts=[fact], suspects=suspects)


@explains(*RUNNING)
def no_cluster_dns(failure: Failure) -> Iterator[Finding]:
    field = failure.pod_field("dnsPolicy")
    on_host, policy = failure.value(failure.pod_field("hostNetwork")), failure.value(field) or "ClusterFirst"
    if policy != "Default" and not (on_host and policy == "ClusterFirst"):
        return
    hosts = [
        each.host for each in addresses(failure.settings) if service_at(each.host, failure.namespace, failure.graph)
    ]
    lines = [line for line in failure.errors if is_unknown_name(line) and any(whole(one).search(line) for one in hosts)]
    if lines:
        origin = "with this dnsPolicy the pod asks the node's resolver, which knows no Service"
        cure = Candidate.setting({field: "ClusterFirstWithHostNet" if on_host else "ClusterFirst"}, origin, "proven")
        yield failure.finding("dns-policy", "it does not use the cluster's DNS", cure, log=lines[-1:], facts=[origin])


@explains(*RUNNING, by=Clue.LOG)
def failed_calls(failure: Failure) -> Iterator[Finding]:
    errors, waits = [line for line in failure.errors[:-1] if is_failed_call(line)], waiting(failure.log)
    if not errors and not waits:
        return
    known = list(dict.fromkeys(addresses(failure.settings)))
    # A list of peers has any form at all, so the error says which of its words is a host.
    for host in member_hosts("\n".join(errors)):
        if _resolve(failure, host)[1] and all(host != each.host for each in known):
            known += (Address(host, each) for each in failure.settings if each.mentions(host))
    quotes = ((address, _lines_about(failure, address.host, [*errors, *waits])) for address in known)
    calls = [_FailedCall(failure, address, lines[-1], bool(errors)) for address, lines in quotes if lines]
    if not calls and failure.symptom.code != "logs-errors":
        calls = [
            _FailedCall(failure, each, (errors or waits)[-1], False) for each in known if each.host not in LOOPBACK
        ]
    for call in calls:
        service, pod = _resolve(failure, call.address.host)
        if service is None:
            yield from _unknown_host(call)
        elif (pod or call.address.is_member) and (finding := _peer_names(call, service)):
            yield finding
        elif call.address.port and (offered := _offered_ports(service)) and call.address.port not in offered:
            yield _wrong_port(call, service, offered)
        elif failure.workload not in failure.graph.behind(service):
            yield from _right_address(call, service)


def _resolve(failure: Failure, host: str) -> tuple[Resource | None, str]:
    """The Service that cluster DNS would answer with, and the pod's name if the host names one pod of it."""
    readings = service_readings(host, failure.namespace)
    return next(((service, pod) for ref, pod in readings if (service := failure.graph.get(ref))), (None, ""))


def _lines_about(failure: Failure, host: str, lines: Sequence[str]) -> list[str]:
    service, _ = _resolve(failure, host)
    ips = (
        item.get("spec", "clusterIP")
        for item in failure.snapshot.current.objects
        if service and item.ref == service.ref
    )
    marks = [*(LOOPBACK if host in LOOPBACK else [host]), *(str(ip) for ip in ips if ip not in (None, "None"))]
    return [line for line in lines if any(whole(mark).search(line) or f".{mark}" in line for mark in marks)]


def _offered_ports(service: Resource) -> list[object]:
    """A headless Service maps no ports: its callers reach the pods' own."""
    is_headless = service.get("spec", "clusterIP") == "None"
    return [
        port["targetPort"] if is_headless and isinstance(port.get("targetPort"), int) else port.get("port")
        for _, port in service.items("spec", "ports")
    ]


def _right_address(call: _FailedCall, service: Resource) -> Iterator[Finding]:
    failure, graph = call.failure, call.failure.graph
    behind = graph.behind(service)
    sick = {each.ref for each in failure.snapshot.symptoms if each.code != "logs-errors"}
    is_down = any(item.ref in sick for item in (service, *behind))
    if is_down and graph.editable([service, *behind]):
        yield failure.finding(WAITS_ON_ANOTHER, f"it waits on {service.ref}", log=[call.line])
    elif is_down or not all(replicas(item) and is_available(item) for item in behind if item.ref not in graph.sources):
        facts = (
            f"{item.ref} has {item.get('status', 'readyReplicas') or 0} ready pods, and wants {replicas(item)}"
            for item in behind
        )
        summary = f"it depends on {service.ref}, which has no ready pods"
        finding = failure.finding("dependency-down", summary, log=[call.line], facts=facts)
        reason = f"its address for {service.ref} is right, but that Service is down and is not in these sources"
        step = f"kubectl -n {service.ref.namespace} describe service/{service.name}"
        yield finding.abstaining(reason, f"Ask the owner of {service.ref}.", step, layer="dependency")
    elif service.ref in graph.sources:
        yield from misdirected(failure.snapshot, service, f"{failure.workload.ref} log: {quote(call.line)}")


def _wrong_port(call: _FailedCall, service: Resource, offered: list[object]) -> Finding:
    graph, asked, ports = call.failure.graph, call.address.port, service.items("spec", "ports")
    fact = f"{service.ref} offers port {', '.join(map(str, offered))}"
    meant = [port.get("port") for _, port in ports if port.get("targetPort") == asked != port.get("port")] or offered
    edits = (_with_port(call.address, port) for port in meant[:2])
    candidates = [Candidate.of(edit, fact, proven_if(len(meant) == 1 and call.is_named)) for edit in edits if edit]
    if service.ref in graph.sources and len(ports) == 1:
        [(path, port)] = ports
        is_declared = any(asked in declared_ports(each) for each in backends(graph, service))
        values = {field_of(service, *path, "port"): asked}
        if "targetPort" not in port and not is_declared:
            values[field_of(service, *path, "targetPort")] = port.get("port")
        # A Service that leads nowhere as it stands is itself the odd one out.
        leads_nowhere = is_declared and target_ports(service)[path] == port.get("port")
        moved = Candidate.setting(values, f"its caller asks for port {asked}")
        candidates.insert(0 if leads_nowhere else len(candidates), moved)
    summary = f"it calls {service.ref} on port {asked}, which that does not offer"
    return call.finding("call-port", summary, fact, *candidates)


def _with_port(address: Address, port: object) -> Edit | None:
    if address.port_setting is address.setting and address.setting.mentions(f"{address.host}:{address.port}"):
        return address.setting.swap(f"{address.host}:{address.port}", f"{address.host}:{port}")
    if address.port_setting:
        return address.port_setting.swap(str(address.port), str(port))
    url = re.search(rf"\w+://{re.escape(address.host)}", address.setting.value)
    return address.setting.swap(url[0], f"{url[0]}:{port}") if url else None


def _unknown_host(call: _FailedCall) -> Iterator[Finding]:
    failure, address, host = call.failure, call.address, call.address.host
    if host in LOOPBACK and any(address.port in declared_ports(each) for each in containers(failure.workload)):
        return
    candidates = list(_fitting_services(call))
    if (change := change_of(failure.graph, address.setting.field)) and host not in str(change.old):
        candidates.insert(0, Candidate.of(change.undo, change.fact, proven_if(change.worked and call.is_named)))
    names = ", ".join(service.name for service in failure.graph.of_kind("Service", failure.namespace)[:12])
    fact = f"Services in the namespace: {names or 'none'}"
    finding = call.finding("unknown-host", f"it calls {host}, where no Service answers", fact, *candidates)
    if candidates:
        yield finding
    elif call.is_named and host not in LOOPBACK:
        reason = f"{host} does not answer, and nothing in the cluster or the sources stands for it"
        step = f"Ask the owner of {host} whether it is up, or has moved."
        yield replace(finding, fault="dependency-down").abstaining(reason, step, layer="dependency")


def _fitting_services(call: _FailedCall) -> Iterator[Candidate]:
    failure, address = call.failure, call.address
    fits = ((_fit(failure, address, service), service) for service in failure.graph.everywhere("Service"))
    ranked = [service for fit, service in sorted(fits, key=lambda pair: -pair[0]) if fit >= 1]
    tied = [(service, strength) for service in ranked if (strength := _tie(call, service))]
    guesses: list[tuple[Resource, Strength]] = [(service, "guess") for service in ranked[:2]]
    for service, strength in tied if len(tied) == 1 else guesses:
        edit = address.setting.swap(address.host, host_for(service.ref, address.host, failure.namespace))
        yield Candidate.of(edit, f"{service.ref} is the Service that fits", strength)


def _fit(failure: Failure, address: Address, service: Resource) -> float:
    """How much speaks for this Service being the one that the address means."""
    (pod, (name, *domain)), behind = split_member(address.host), failure.graph.behind(service)
    if pod:
        owners = (item for item in behind if item.get("spec", "serviceName") == service.name)
        return 3 * any(pod.startswith(f"{item.name}-") for item in owners)
    if failure.workload in behind:
        return 0
    ports = service.items("spec", "ports")
    has_port = any(address.port in (port.get("port"), port.get("targetPort")) for _, port in ports)
    if address.host in LOOPBACK or name.isdigit():
        is_private = address.host in LOOPBACK or name == "10"
        return (has_port + bool(set(words(address.setting.name)) & set(words(service.name)))) * is_private
    if domain and not has_cluster_domain(address.host) and name != service.name:
        return 0  # a host outside the cluster
    is_same = name == service.name or is_slip(name, service.name) or any(item.name == name for item in behind)
    return 2 * is_same + 1.5 * is_variant(name, service.name) + likeness(name, service.name) + 0.9 * has_port


def _tie(call: _FailedCall, service: Resource) -> Strength | None:
    """What links the host to this Service, beyond a likeness of names. Another namespace may be another stage."""
    failure, address = call.failure, call.address
    pod, (name, *_) = split_member(address.host)
    if service.ref.namespace != failure.namespace and service.ref not in failure.graph.sources:
        return None
    if pod:
        return proven_if(call.is_named)
    if address.host in LOOPBACK or name.isdigit():
        return "likely" if any(address.port == port.get("port") for _, port in service.items("spec", "ports")) else None
    # Kustomize's namePrefix and nameSuffix change the Service's name, and not the addresses that hold it.
    line = failure.snapshot.source_line(field_of(service, "metadata", "name")) if name in service.name else ""
    was_renamed = re.search(rf"\bname: [\"']?{re.escape(name)}(?![\w.-])", line)
    is_its_workload = any(item.name == name for item in failure.graph.behind(service))
    return proven_if(call.is_named) if is_same_name(name, service.name) or was_renamed or is_its_workload else None


def _peer_names(call: _FailedCall, service: Resource) -> Finding | None:
    """A pod has a DNS name only through its StatefulSet's own headless Service, and by default only once Ready."""
    failure, caller = call.failure, call.failure.workload
    members = [item for item in failure.graph.behind(service) if item.kind == "StatefulSet"]
    needs: list[tuple[Sequence[Resource], str, object, str]] = [
        (members[:1], "serviceName", service.name, "pods are named under their StatefulSet's serviceName"),
        ([service], "clusterIP", "None", "only a headless Service gives its pods names"),
    ]
    if caller in members:
        needs += [
            ([service], "publishNotReadyAddresses", True, "the pods need each other's names before they are Ready"),
            ([caller], "podManagementPolicy", "Parallel", "the next pod is only made once this one is Ready"),
        ]
    for holders, key, value, origin in needs:
        if holders and holders[0].get("spec", key) != value:
            cure = Candidate.setting({field_of(holders[0], "spec", key): value}, origin)
            summary = f"the names of the pods of {service.ref} do not resolve"
            return failure.finding("peer-dns", summary, cure, log=[call.line], facts=[origin])
    return None


def failing_dependency(cluster: ClusterState, finding: Finding, pod: Resource, log: Sequence[str]) -> Alarm:
    """With what a sick pod waits on. An address alone blames nothing: the log must end in failed calls too."""
    graph, namespace = cluster.graph, pod.ref.namespace
    failures = [*filter(is_failed_call, log[-40:]), *waiting(log)]
    if not failures:
        return Alarm(finding)
    told = (address.host for container in containers(pod) for address in addresses(settings(graph, container)))
    hosts = {host: service_at(host, namespace, graph) for host in told if host not in LOOPBACK}
    # An address may also be in the image or in a Secret, and then only the log names it.
    known = {service.name: service for service in graph.of_kind("Service", namespace)} | hosts
    others = {host: service for host, service in known.items() if not (service and pod in cluster.selected(service))}
    named = {host: line for host, service in others.items() for line in failures if _names(line, host, service)}
    services = tuple(service.ref for host in named or hosts if (service := others.get(host)))
    [last] = quoted([next(iter(named.values()), failures[-1])])
    finding = replace(finding, evidence=(*(line for line in finding.evidence if line != last), last))
    outside = next((host for host in named if others[host] is None), None)
    if outside is None:
        return Alarm(finding, services)
    is_local = "." not in outside and cluster.sees("Service")
    fault, reason = ("unknown-host", "is no Service's name") if is_local else ("dependency-down", "does not answer")
    host = Finding(Ref("Host", outside, namespace * is_local), fault, f"{outside} {reason}", layer="dependency")
    finding = replace(finding, fault=fault, summary=f"{finding.target} calls {outside}, which {reason}")
    return Alarm(replace(finding, layer="manifest" if is_local else "dependency"), services, host)


def _names(line: str, host: str, service: Resource | None) -> bool:
    marks = [host]
    if service:
        marks += [service_hosts(service.name, service.ref.namespace)[-1], service.get("spec", "clusterIP")]
    return any(mark in line and whole(mark).search(line) for mark in marks if mark not in (None, "None"))
