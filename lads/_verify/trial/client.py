"""Real requests, sent over and over from a pod beside the run's namespaces, and whether an answer meets a probe."""

import base64
import contextlib
import gzip
import http.client
import io
import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote, urlsplit

from lads._clients.cluster import ApiRefusal
from lads._kube.pods import Container, probed_host, probed_path, target_number
from lads._values.errors import ServiceError
from lads._values.incidents import Probe
from lads._values.objects import Json, Resource
from lads._verify.scratch import RESTRICTED, Scratch
from lads._verify.surroundings import manifest

OUTSIDE = "(outside)"
"""The key of one more namespace, for lads' own pods, where the user's quota and Services cannot touch them."""
MOST_BYTES = 256 * 1024
_LIFE_SECONDS = 1200
_HOPELESS = ("ImagePullBackOff", "InvalidImageName", "CreateContainerConfigError", "CreateContainerError")
_START_SECONDS = 90
# The node stores a log in lines of 16 kB, and a read returns at most 1 MB.
_LINES_READ = 60
# Arguments come in sixes, as in `ProbeRequest`. `nc -e` leaves the connection open while the answer is read,
# since a proxy gives up on a client that has hung up. Answers are printed one by one, so that none is mixed in another.
_SCRIPT = r"""
cd /tmp
ask() {
  ulimit -f 1024
  rm -f "$1.open"; : >"$1.out"; echo "$7" | base64 -d >"$1.in"
  case $2 in
    dns) timeout 5 nslookup -type=a "$6" "$3:$4" >"$1.out" 2>&1 && : >"$1.open"; return;;
    connect) talk=':';;
    tls) talk='exec ssl_client -s 3 -n "$1" 3<&0 <"$0.in" >"$0.out"';;
    *) talk='cat "$0.in"; exec cat >"$0.out"';;
  esac
  [ "$2" = tcp ] && seconds=3 || seconds=6
  timeout $seconds nc -w 2 "$3" "$4" -e sh -c ': >"$0.open"; '"$talk" "$1" "$6"
}
round() {
  index=0; sizes=
  while [ $# -gt 0 ]; do ask $index "$@" 2>/dev/null & sizes="$sizes $4"; index=$((index + 1)); shift 6; done
  wait; index=0
  for size in $sizes; do
    [ -e $index.open ] && state=open || state=shut
    echo "$count $index $state $(head -c "$size" $index.out | gzip | base64 | tr -d '\n')."
    index=$((index + 1))
  done
}
count=0
while :; do count=$((count + 1)); round "$@"; sleep 0.7; done
"""
_RESULT = re.compile(r"^(\d+) (\d+) (open|shut) (H4sI[\w+/=]+)\.$", re.MULTILINE)
_MOST_SENT = 32_000
_QUOTED = 200
_TLS_PORTS = (443, 8443)
_FIRST_LINE = re.compile(r"(?:([A-Za-z]+)(?:\s+|$))?((?:/|https?://).*?)?(?:\s+HTTP/[\d.]+)?")
_HEADER = re.compile(r"([A-Za-z0-9_-]+):[ \t]*([^\x00-\x1f]*)")
_NAME = re.compile(r"\w[\w.-]{0,252}", re.ASCII)


class Unrunnable(Exception):
    """The message says what to state instead."""


@dataclass(frozen=True)
class ToolPod:
    """A small pod that lads itself runs."""

    scratch: Scratch
    name: str

    def start(self, image: str, script: str, *arguments: str) -> None:
        """Runs a shell script. Whatever varies goes in as an argument, never into its text."""
        container = {
            "name": "main",
            "image": image,
            # Kubernetes expands $(NAME) in a command, and reads $$ as one dollar.
            "command": [part.replace("$", "$$") for part in ("sh", "-c", script, self.name, *arguments)],
            "resources": {"requests": {"cpu": "10m", "memory": "16Mi"}, "limits": {"memory": "128Mi"}},
            "securityContext": RESTRICTED,
        }
        spec = {
            "containers": [container],
            "restartPolicy": "Never",
            "activeDeadlineSeconds": _LIFE_SECONDS,
            "terminationGracePeriodSeconds": 0,
            "automountServiceAccountToken": False,
        }
        self.scratch.add_account(OUTSIDE)
        self.scratch.create(OUTSIDE, manifest("Pod", self.name, spec=spec))

    def status(self) -> Resource:
        """The pod as it is now. It is an error if it cannot run."""
        cluster = self.scratch.cluster
        pod = Resource.of(cluster.get("v1", "Pod", self.name, self.scratch.names[OUTSIDE]) or {})
        waiting = pod.map("status", "containerStatuses", 0, "state", "waiting")
        if waiting.get("reason") in _HOPELESS or pod.get("status", "phase") in ("Failed", None):
            cause = waiting.get("message") or pod.get("status", "message") or "it stopped"
            raise ServiceError(
                f"the trial's probe pod cannot run {pod.get('spec', 'containers', 0, 'image')} on '{cluster.context}': "
                f"{cause}. Set the probe image to a BusyBox that this cluster can pull"
            )
        return pod

    def log(self, tail: int = 200) -> str:
        return self.scratch.cluster.logs(self.scratch.names[OUTSIDE], self.name, "main", tail=tail)


@dataclass(frozen=True)
class ProbeRequest:
    """`keep` is how many bytes of the answer are wanted. `name` is the one to look up, or the server's for TLS."""

    protocol: Literal["connect", "tcp", "http", "tls", "dns"]
    host: str
    port: int
    keep: int = MOST_BYTES
    name: str = "-"
    payload: bytes = b""

    @property
    def is_repeatable(self) -> bool:
        """A request that changes something may rightly get another answer the second time."""
        return self.protocol in ("connect", "dns") or self.payload.startswith((b"GET /", b"HEAD /"))


@dataclass(frozen=True)
class ProbeAnswer:
    """For DNS, `connected` means that the lookup succeeded."""

    round: int
    connected: bool
    data: bytes = b""

    @property
    def status(self) -> int | None:
        match = re.match(rb"(?:HTTP/[\d.]+ 100 .*?\r\n\r\n)?HTTP/[\d.]+ (\d{3})", self.data, re.DOTALL)
        return int(match[1]) if match else None

    def http_text(self) -> str:
        """The status line, the headers and the body, with its chunks joined."""
        head, _, body = self.data.partition(b"\r\n\r\n")
        response = http.client.HTTPResponse(self)  # type: ignore[arg-type]
        with contextlib.suppress(http.client.HTTPException, ValueError):  # one cut short is searched as it came
            response.begin()
            body = response.read()
        return (head.replace(b"\r\n", b"\n") + b"\n\n" + body).decode(errors="replace")

    def makefile(self, mode: str) -> io.BytesIO:
        return io.BytesIO(self.data)


def http_payload(method: str, path: str, host: str, headers: Sequence[tuple[str, str]] = (), body: str = "") -> bytes:
    """`headers` take the place of the usual ones, but for those that say where the request and its answer end."""
    fields = {name.lower(): (name, value) for name, value in (("Host", host), ("User-Agent", "lads"), *headers)}
    for name in ("content-length", "transfer-encoding", "accept-encoding"):
        fields.pop(name, None)
    fields["connection"] = ("Connection", "close")
    if body or method not in ("GET", "HEAD"):
        fields["content-length"] = ("Content-Length", str(len(body.encode())))
    lines = (f"{method} {path} HTTP/1.1", *(f"{name}: {value}" for name, value in fields.values()), "", body)
    return "\r\n".join(lines).encode()


class ProbeClient:
    def __init__(self, scratch: Scratch, image: str) -> None:
        self.error = ""
        """Why no request can be sent."""
        self.answers: dict[ProbeRequest, list[ProbeAnswer]] = {}
        self._pod, self._image, self._started = ToolPod(scratch, "client"), image, 0.0

    def start(self, requests: Iterable[ProbeRequest]) -> None:
        self.answers, self._started = {request: [] for request in requests}, time.monotonic()
        arguments = []
        for each in self.answers:
            payload = base64.b64encode(each.payload).decode()
            arguments += [each.protocol, each.host, str(each.port), str(each.keep), each.name, payload]
        try:
            if arguments:
                self._pod.start(self._image, _SCRIPT, *arguments)
        except ApiRefusal as refusal:
            self.error = f"the trial's probe pod was refused: {refusal.message}"

    def listen(self) -> None:
        """Adds the answers that have come since the last call."""
        if self.error or not self.answers:
            return
        known, is_new = list(self.answers.values()), False
        for count, index, state, packed in _RESULT.findall(self._pod.log(max(_LINES_READ, 3 * len(known)))):
            answers = known[int(index)]
            if not answers or answers[-1].round < int(count):
                answers.append(ProbeAnswer(int(count), state == "open", gzip.decompress(base64.b64decode(packed))))
                is_new = True
        try:
            if not is_new:
                self._pod.status()
        except ApiRefusal:
            raise
        except ServiceError as error:
            self.error = str(error)
        if not any(known) and time.monotonic() - self._started > _START_SECONDS:
            self.error = f"the trial's probe pod did not start in {_START_SECONDS} s"


def address(created: Resource, port: Json, serving: Sequence[Container]) -> tuple[str, int]:
    """Where to dial a port of a Service. Nothing translates the port of a headless one."""
    if created.get("spec", "clusterIP") != "None":
        return created.get("spec", "clusterIP"), port["port"]
    return f"{created.name}.{created.get('metadata', 'namespace')}.svc", target_number(port, serving)


def to_service(probe: Probe, send: str, created: Resource, serving: Sequence[Container]) -> ProbeRequest:
    ports = [port for _, port in created.items("spec", "ports") if port.get("protocol", "TCP") == _protocol(probe)]
    port = next((each for each in ports if probe.port in (0, each["port"])), None)
    if port is None:
        wanted = f"port {probe.port}" if probe.port else "port"
        known = ", ".join(str(each["port"]) for each in ports)
        raise Unrunnable(f"{created.ref} has no {_protocol(probe)} {wanted}" + (f". It has {known}" if known else ""))
    label = f"{port.get('appProtocol')} {port.get('name')}"
    return _request(probe, send, *address(created, port, serving), target_number(port, serving), label, serving)


def to_pod(probe: Probe, send: str, pod: Resource, serving: Sequence[Container]) -> ProbeRequest:
    declared = (
        port for container in serving for port in container.ports if port.get("protocol", "TCP") == _protocol(probe)
    )
    port = next((each for each in declared if probe.port in (0, each["containerPort"])), {})
    number = probe.port or port.get("containerPort") or 0
    if not 0 < number < 65536:
        raise Unrunnable(f"{probe.target} declares no such {_protocol(probe)} port. State the port that it listens on")
    return _request(probe, send, pod.get("status", "podIP"), number, number, str(port.get("name")), serving)


def _request(
    probe: Probe, send: str, host: str, port: int, pod_port: int, label: str, serving: Sequence[Container]
) -> ProbeRequest:
    """Only `host` is ever dialled. A host in the probe's text goes no further than the Host header."""
    if len(send.encode()) > _MOST_SENT:
        raise Unrunnable(f"a probe sends at most {_MOST_SENT} bytes")
    if probe.kind == "dns":
        if not _NAME.fullmatch(send.strip()):
            raise Unrunnable("`send` must be the one name to look up, such as db.example.com")
        return ProbeRequest("dns", host, port, name=send.strip())
    if probe.kind == "tcp":
        if not (send or probe.expect or probe.forbid):
            return ProbeRequest("connect", host, port)
        # Servers that speak in lines wait for the end of one.
        line = send if send.endswith("\n") or not send else send + "\r\n"
        return ProbeRequest("tcp", host, port, payload=line.encode())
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
        return ProbeRequest("tls", host, port, name=name.partition(":")[0], payload=payload)
    return ProbeRequest("http", host, port, payload=payload)


def text_of(request: ProbeRequest, answer: ProbeAnswer) -> str:
    if request.protocol in ("http", "tls") and answer.status:
        return answer.http_text()
    text = answer.data.decode(errors="replace")
    return re.sub(r"\AServer:.*\nAddress.*\n", "", text) if request.protocol == "dns" else text


def judge(probe: Probe, request: ProbeRequest, answer: ProbeAnswer, text: str) -> tuple[bool, str]:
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
