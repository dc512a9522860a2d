"""Ports, Services, Ingresses and NetworkPolicies."""

import re

from lads._verify.validation.names import DNS_LABEL, HOST, PORT_NAME, labels
from lads._verify.validation.part import Part, Rule, Violations, at_most_one, exactly_one, require, unique


def _port(part: Part, *, zero_is_unset: bool = False, named: bool = False) -> Violations:
    number = part.number()
    if number is not None and not (0 if zero_is_unset else 1) <= number <= 65535:
        yield part.violation("bad-port", f"is {number}, and must be from 1 to 65535")
    elif named and re.fullmatch("[0-9]+", part.text()):
        yield part.violation("wrong-type", "is a number in quotes, which is read as a port's name", ("integer",))
    elif named:
        yield from PORT_NAME.check(part)


def _container_port(entry: Part) -> Violations:
    yield from _port(entry.at("containerPort"))
    yield from _port(entry.at("hostPort"), zero_is_unset=True)
    yield from PORT_NAME.check(entry.at("name"))


def _service(spec: Part) -> Violations:
    ports, exposure = spec.items("ports"), spec.text("type") or "ClusterIP"
    headless = "None" in (spec.get("clusterIP"), spec.get("clusterIPs", 0))
    if exposure == "ExternalName":
        yield from require(spec, "externalName", why="for the type ExternalName")
    elif not headless:
        yield from require(spec, "ports", why="unless the Service is headless")
    elif exposure in ("NodePort", "LoadBalancer"):
        yield spec.at("clusterIP").violation("conflicting-fields", f"cannot be None for the type {exposure}")
    yield from labels(spec.at("selector"))
    yield from unique(ports, "name")
    taken = set()
    for entry in ports:
        if len(ports) > 1:
            yield from require(entry, "name", why="when a Service has several ports")
        yield from DNS_LABEL.check(entry.at("name"))
        yield from _port(entry.at("port"))
        yield from _port(entry.at("targetPort"), zero_is_unset=True, named=True)
        yield from _port(entry.at("nodePort"), zero_is_unset=True)
        if entry.number("nodePort") and exposure == "ClusterIP":
            yield entry.at("nodePort").violation("conflicting-fields", "cannot be set for the type ClusterIP")
        address = entry.number("port"), entry.text("protocol") or "TCP"
        if address[0] and address in taken:
            yield entry.at("port").violation("bad-port", f"repeats {address[0]}/{address[1]}")
        taken.add(address)


def _ingress(spec: Part) -> Violations:
    if spec.lacks("defaultBackend"):
        yield from require(spec, "rules", why="unless there is a defaultBackend")
    for rule in spec.items("rules"):
        yield from HOST.check(rule.at("host"))


def _ingress_path(entry: Part) -> Violations:
    path = entry.text("path")
    if (path or entry.text("pathType") in ("Prefix", "Exact")) and not path.startswith("/"):
        yield entry.at("path").violation("bad-path", "must begin with /")


def _ingress_service(service: Part) -> Violations:
    yield from DNS_LABEL.check(service.at("name"))
    yield from PORT_NAME.check(service.at("port", "name"))
    yield from _port(service.at("port", "number"), zero_is_unset=True)
    if service.get("port", "name") and service.get("port", "number"):
        yield from at_most_one(service.at("port"), "number", "name")
    elif not service.get("port", "name") and not service.get("port", "number"):
        yield service.at("port").violation("missing-choice", "needs a number or a name", ("number", "name"))


def _named_port(holder: Part) -> Violations:
    return _port(holder.at("port"), named=True)


RULES: dict[str, Rule] = {
    "ContainerPort": _container_port,
    "GRPCAction": lambda action: _port(action.at("port")),
    "HTTPGetAction": _named_port,
    "HTTPIngressPath": _ingress_path,
    "IngressBackend": lambda backend: exactly_one(backend, "service", "resource"),
    "IngressServiceBackend": _ingress_service,
    "IngressSpec": _ingress,
    "NetworkPolicyPort": _named_port,
    "ServiceSpec": _service,
    "TCPSocketAction": _named_port,
}
