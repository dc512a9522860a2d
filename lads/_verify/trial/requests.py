"""The request that an http, tcp or dns probe states, and whether an answer meets it."""

import re
from collections.abc import Sequence
from urllib.parse import quote, urlsplit

from lads._kube.pods import Container, probed_host, probed_path, target_number
from lads._values.incidents import Probe
from lads._values.objects import Resource
from lads._verify.trial.client import MOST_BYTES, Answer, Request, http_payload
from lads._verify.trial.services import address

_MOST_SENT = 32_000
_QUOTED = 200
_TLS_PORTS = (443, 8443)
_FIRST_LINE = re.compile(r"(?:([A-Za-z]+)(?:\s+|$))?((?:/|https?://).*?)?(?:\s+HTTP/[\d.]+)?")
_HEADER = re.compile(r"([A-Za-z0-9_-]+):[ \t]*([^\x00-\x1f]*)")
_NAME = re.compile(r"\w[\w.-]{0,252}", re.ASCII)


class Unrunnable(Exception):
    """The message says what to state instead."""


def to_service(probe: Probe, send: str, created: Resource, serving: Sequence[Container]) -> Request:
    ports = [port for _, port in created.items("spec", "ports") if _fits(probe, port)]
    port = next((each for each in ports if probe.port in (0, each["port"])), None)
    if port is None:
        wanted = f"port {probe.port}" if probe.port else "port"
        known = ", ".join(str(each["port"]) for each in ports)
        raise Unrunnable(f"{created.ref} has no {_protocol(probe)} {wanted}" + (f". It has {known}" if known else ""))
    label = f"{port.get('appProtocol')} {port.get('name')}"
    return _request(probe, send, *address(created, port, serving), target_number(port, serving), label, serving)


def to_pod(probe: Probe, send: str, pod: Resource, serving: Sequence[Container]) -> Request:
    declared = (port for container in serving for port in container.ports if _fits(probe, port))
    port = next((each for each in declared if probe.port in (0, each["containerPort"])), {})
    number = probe.port or port.get("containerPort") or 0
    if not 0 < number < 65536:
        raise Unrunnable(f"{probe.target} declares no such {_protocol(probe)} port. State the port that it listens on")
    return _request(probe, send, pod.get("status", "podIP"), number, number, str(port.get("name")), serving)


def is_repeatable(request: Request) -> bool:
    """A request that changes something may rightly get another answer the second time."""
    return request.protocol in ("connect", "dns") or request.payload.startswith((b"GET /", b"HEAD /"))


def text_of(request: Request, answer: Answer) -> str:
    if request.protocol in ("http", "tls") and answer.status:
        return answer.http_text()
    text = answer.data.decode(errors="replace")
    return re.sub(r"\AServer:.*\nAddress.*\n", "", text) if request.protocol == "dns" else text


def judge(probe: Probe, request: Request, answer: Answer, text: str) -> tuple[bool, str]:
    """Whether the answer meets the probe, and what came back."""
    if probe.kind == "dns":
        resolved = answer.connected and "Address" in text
        return resolved and meets(probe, text), excerpt(text) or "no answer"
    if not answer.connected:
        return False, "the connection was refused, or timed out"
    if probe.kind == "http" and not answer.status:
        if request.protocol == "tls":
            raise Unrunnable("the probe pod's TLS client got no answer from this server. State a tcp or log probe")
        return False, f"the answer is not HTTP: {excerpt(text)}" if text else "it connected, and no answer came"
    is_right = answer.status == probe.status if probe.status else (answer.status or 0) < 400
    is_right = is_right or probe.kind != "http"
    is_open = not holds(text, probe.forbid) if probe.forbid else not meets(probe, text)
    if is_right and is_open and len(answer.data) >= MOST_BYTES:
        raise Unrunnable(f"the answer is over {MOST_BYTES // 1024} kB, and only its start was read. Ask for less")
    status, body = (
        (text.partition("\n")[0].partition(" ")[2], text.partition("\n\n")[2]) if answer.status else ("", text)
    )
    missing = "the expected text is not in it" if probe.expect and not holds(text, probe.expect) else ""
    shown = line_with(text, probe.forbid) or _nearest(text, probe.expect) or excerpt(body)
    return is_right and meets(probe, text), ": ".join(filter(None, (status, missing, shown))) or "it connected"


def holds(text: str, part: str) -> bool:
    return bool(part) and part.lower() in text.lower()


def meets(probe: Probe, text: str) -> bool:
    return (not probe.expect or holds(text, probe.expect)) and not holds(text, probe.forbid)


def line_with(text: str, part: str) -> str:
    """The last line that holds `part`, cut to the words around it."""
    found = list(re.finditer(re.escape(part), text, re.IGNORECASE)) if part else []
    if not found:
        return ""
    before, after = text[: found[-1].start()].rpartition("\n")[2], text[found[-1].end() :].partition("\n")[0]
    if len(before) > _QUOTED // 2:
        before = "... " + before[-_QUOTED // 2 :].partition(" ")[2]
    return excerpt(before + found[-1][0] + after, _QUOTED + len(part))


def excerpt(text: str, most: int = _QUOTED) -> str:
    plain = " ".join("".join(each if each.isprintable() else " " for each in text[: 20 * most]).split())
    # Half of a secret would not be recognised as one.
    return plain if len(plain) <= most else re.sub(r'[^\s",<>]*$', "", plain[:most]).rstrip() + " ..."


def _nearest(text: str, part: str) -> str:
    """The line with the longest start of `part`, such as a metric that has another value."""
    lowered, starts = text.lower(), (part[:end] for end in range(min(len(part), _QUOTED), 3, -1))
    return line_with(text, next((start for start in starts if start.lower() in lowered), part))


def _protocol(probe: Probe) -> str:
    return "UDP" if probe.kind == "dns" else "TCP"


def _fits(probe: Probe, port: dict[str, object]) -> bool:
    return port.get("protocol", "TCP") == _protocol(probe)


def _request(
    probe: Probe, send: str, host: str, port: int, pod_port: int, label: str, serving: Sequence[Container]
) -> Request:
    """Only `host` is ever dialled. A host in the probe's text goes no further than the Host header."""
    if len(send.encode()) > _MOST_SENT:
        raise Unrunnable(f"a probe sends at most {_MOST_SENT} bytes")
    if probe.kind == "dns":
        if not _NAME.fullmatch(send.strip()):
            raise Unrunnable("`send` must be the one name to look up, such as db.example.com")
        return Request("dns", host, port, name=send.strip())
    if probe.kind == "tcp":
        if not (send or probe.expect or probe.forbid):
            return Request("connect", host, port)
        # Servers that speak in lines wait for the end of one.
        line = send if send.endswith("\n") or not send else send + "\r\n"
        return Request("tcp", host, port, payload=line.encode())
    head, _, body = send.lstrip().replace("\r\n", "\n").partition("\n\n")
    first, *lines = head.strip().split("\n")
    start, fields = _FIRST_LINE.fullmatch(first.strip()), [_HEADER.fullmatch(line.strip()) for line in lines]
    try:
        url = urlsplit(start[2] if start and start[2] and not start[2].startswith("/") else "")
    except ValueError:
        start = None
    if not start or not all(fields):
        raise Unrunnable('`send` must be like "GET /path", then any "Name: value" lines, a blank line and a body')
    path = (url.path or "/") + (f"?{url.query}" if url.query else "") if url.scheme else start[2] or "/"
    headers = [(field[1], field[2]) for field in fields if field]
    named = (value for key, value in headers if key.lower() == "host")
    name = next(named, None) or url.netloc or probed_host(pod_port, serving) or probe.target.name
    payload = http_payload((start[1] or "GET").upper(), quote(path, safe="/?&=%:;,+@!$'()*[]~"), name, headers, body)
    is_tls = url.scheme == "https" or probed_path(pod_port, serving) == "" or "https" in label or port in _TLS_PORTS
    if is_tls and not probed_path(pod_port, serving):
        return Request("tls", host, port, name=name.partition(":")[0], payload=payload)
    return Request("http", host, port, payload=payload)
