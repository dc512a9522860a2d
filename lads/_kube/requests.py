"""Which request may be sent to a port."""

import re
from collections.abc import Sequence

from lads._kube.pods import Container
from lads._values.paths import Json

_WEB_PORTS = (80, 8000, 8080)
_HOST = re.compile(r"[\w.:-]+")
SERVER_ERRORS = (500, 502, 503, 504)


def _probe_request(number: int, serving: Sequence[Container]) -> Json | None:
    for container in serving:
        for probe in ("readinessProbe", "livenessProbe"):
            request = container.get(probe, "httpGet")
            if isinstance(request, dict) and container.port_number(request.get("port")) == number:
                return request
    return None


def probed_path(number: int, serving: Sequence[Container]) -> str | None:
    """The path on this port that a pod's own probe asks for; empty if that is over HTTPS, and None with no probe."""
    if (request := _probe_request(number, serving)) is None:
        return None
    return "" if request.get("scheme") == "HTTPS" else "/" + str(request.get("path") or "").lstrip("/")


def probed_host(number: int, serving: Sequence[Container]) -> str | None:
    """The Host header of a pod's own probe on this port. An application that needs one refuses a bare address."""
    for header in (_probe_request(number, serving) or {}).get("httpHeaders") or ():
        if str(header.get("name")).lower() == "host" and _HOST.fullmatch(str(header.get("value"))):
            return str(header["value"])
    return None


def target_number(port: Json, serving: Sequence[Container]) -> int:
    """The port of the pods that a port of a live Service leads to."""
    return int(next(filter(None, (each.port_number(port.get("targetPort")) for each in serving)), port["port"]))


def http_path(port: Json, serving: Sequence[Container]) -> str | None:
    """For a Service's port: a path that the pod calls healthy, / for what looks like HTTP, and else None."""
    if (path := probed_path(target_number(port, serving), serving)) is not None:
        return path or None
    protocol = str(port.get("appProtocol") or port.get("name")).partition("-")[0]
    return "/" if protocol in ("http", "web") or port["port"] in _WEB_PORTS else None
