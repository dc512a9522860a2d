"""The hosts that a workload's settings name."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from lads._kube.graph import Graph
from lads._kube.kinds import references
from lads._kube.names import possible_hosts, service_readings
from lads._kube.pods import containers
from lads._values.objects import Resource, leaves

_HOST = r"([a-z0-9][a-z0-9.-]*[a-z0-9])(?![\w$({-])"
_IN_TEXT = re.compile(rf"://(?:[^/@\s]*@)?{_HOST}|(?:\s-h|--host(?:name)?)[ =]{_HOST}")
_HOST_SETTING = re.compile(r"(HOST|HOSTNAME|ADDR|ADDRESS|SERVER|ENDPOINT|BROKER)S?$", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"""([\w.-]+)["']?[ \t]*[=:][ \t]*["']?([^\s"']+)""")
_OWN = re.compile(r"localhost|127\.[\d.]+|0\.0\.0\.0|\d+|true|false")
_NAMESPACE_FLAG = re.compile(r"-n|--?[\w.-]*namespaces?")
# As in `--namespace=shop`, `namespaces: {names: [shop]}`, `/namespaces/shop` and `kubectl -n shop`.
_BEFORE_NAMESPACE = r"""(?i:namespaces?)["']?[\s:=/]{1,40}(?:\{? ?names:)?[\s\["'-]{0,40}|kubectl\b[^\n|;]{0,80} -n """
_NOT_ADDRESSES = ("image", "name", "key", "path", "mountPath", "subPath", "secretName", "claimName")


def settings(workload: Resource, graph: Graph) -> Iterator[tuple[str, str]]:
    """Named text that its programs read: variables, arguments, probes and the entries of its ConfigMaps."""
    for container in containers(workload):
        yield from (
            (str(variable.get("name")), str(variable.get("value") or "")) for _, variable in container.items("env")
        )
        for key in ("command", "args", "lifecycle", "readinessProbe", "livenessProbe", "startupProbe"):
            yield "", " " + " ".join(value for _, value in leaves(container.get(key)) if isinstance(value, str))
    for need in references(workload):
        if need.target.kind == "ConfigMap" and (found := graph.get(need.target)):
            yield from ((str(key), str(value)) for key, value in found.map("data").items())


def service_at(host: str, namespace: str, graph: Graph) -> Resource | None:
    """The Service that this name leads to from a pod in `namespace`. It may begin with the name of a pod."""
    return next(filter(None, (graph.get(ref) for ref, _ in service_readings(host, namespace))), None)


def services_named(text: str, namespace: str, graph: Graph) -> Iterator[Resource]:
    return filter(None, (service_at(word, namespace, graph) for word in possible_hosts(text)))


def addresses(workload: Resource, graph: Graph) -> list[str]:
    """What is plainly a host to connect to: in a URL, after -h, or in a setting that is named as one."""
    found: list[str] = []
    for name, text in settings(workload, graph):
        found += (match[1] or match[2] for match in _IN_TEXT.finditer(text))
        for key, value in ((name, text.strip()), *_ASSIGNMENT.findall(text)):
            if _HOST_SETTING.search(key):
                found += (match[1] for part in value.split(",") if (match := re.fullmatch(rf"{_HOST}(:\d+)?", part)))
    return [host for host in dict.fromkeys(found) if not _OWN.fullmatch(host)]


def redirected(value: Any, names: Mapping[str, str], graph: Graph) -> Any:
    """A copy in which `db.shop.svc`, `db.shop` and a setting for a namespace lead to the scratch namespace."""
    if isinstance(value, list):
        follows_flag = [False, *(isinstance(item, str) and bool(_NAMESPACE_FLAG.fullmatch(item)) for item in value)]
        return [
            names.get(str(item), item) if is_namespace else redirected(item, names, graph)
            for item, is_namespace in zip(value, follows_flag, strict=False)
        ]
    if isinstance(value, dict):
        if "NAMESPACE" in str(value.get("name")) and isinstance(value.get("value"), str) and value["value"] in names:
            return {**value, "value": names[value["value"]]}
        return {key: item if key in _NOT_ADDRESSES else redirected(item, names, graph) for key, item in value.items()}
    if isinstance(value, str):
        for namespace, scratch in names.items():
            value = re.sub(rf"(?<=\.){re.escape(namespace)}(?=\.svc\b)", scratch, value)
            value = re.sub(rf"({_BEFORE_NAMESPACE}){re.escape(namespace)}(?![\w.-])", rf"\g<1>{scratch}", value)
            for service in graph.of_kind("Service", namespace):
                short = rf"(?<![\w-]){re.escape(service.name)}\.{re.escape(namespace)}(?![\w-]|\.\w)"
                value = re.sub(short, f"{service.name}.{scratch}".replace("\\", ""), value)
    return value
