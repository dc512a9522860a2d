"""Real requests, sent over and over from one pod beside the run's namespaces."""

import base64
import gzip
import http.client
import io
import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from lads._clients.cluster import ApiRefusal, Cluster
from lads._values.errors import ServiceError
from lads._verify.trial import tool_pods

MOST_BYTES = 256 * 1024
_POD = "client"
_START_SECONDS = 90
# The node stores a log in lines of 16 kB, and a read returns at most 1 MB.
_LINES_READ = 60
# Arguments come in sixes, as in `Request`. `nc -e` leaves the connection open while the answer is read,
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


@dataclass(frozen=True)
class Request:
    """`keep` is how many bytes of the answer are wanted. `name` is the one to look up, or the server's for TLS."""

    protocol: Literal["connect", "tcp", "http", "tls", "dns"]
    host: str
    port: int
    keep: int = MOST_BYTES
    name: str = "-"
    payload: bytes = b""


@dataclass(frozen=True)
class Answer:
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
        try:
            response.begin()
            body = response.read()
        except (http.client.HTTPException, ValueError):
            pass  # an answer that was cut short is searched as it came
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


class Client:
    def __init__(self, cluster: Cluster, namespace: str, image: str) -> None:
        self.error = ""
        """Why no request can be sent."""
        self._answers: dict[Request, list[Answer]] = {}
        self._cluster, self._namespace, self._image = cluster, namespace, image
        self._started = 0.0

    def start(self, requests: Iterable[Request]) -> None:
        self._answers = {request: [] for request in requests}
        self._started = time.monotonic()
        arguments = [
            str(part)
            for each in self._answers
            for part in (each.protocol, each.host, each.port, each.keep, each.name, _encoded(each.payload))
        ]
        try:
            if arguments:
                tool_pods.start(self._cluster, self._namespace, _POD, self._image, _SCRIPT, *arguments)
        except ApiRefusal as refusal:
            self.error = f"the trial's probe pod was refused: {refusal.message}"

    def answers(self, request: Request) -> list[Answer]:
        return self._answers.get(request, [])

    def listen(self) -> None:
        """Adds the answers that have come since the last call."""
        if self.error or not self._answers:
            return
        known = list(self._answers.values())
        log = self._cluster.logs(self._namespace, _POD, tool_pods.CONTAINER, tail=max(_LINES_READ, 3 * len(known)))
        is_new = False
        for count, index, state, packed in _RESULT.findall(log):
            answers = known[int(index)]
            if not answers or answers[-1].round < int(count):
                answers.append(Answer(int(count), state == "open", gzip.decompress(base64.b64decode(packed))))
                is_new = True
        if not is_new:
            self._check_pod()

    def _check_pod(self) -> None:
        try:
            tool_pods.status(self._cluster, self._namespace, _POD)
        except ApiRefusal:
            raise
        except ServiceError as error:
            self.error = str(error)
        if not any(self._answers.values()) and time.monotonic() - self._started > _START_SECONDS:
            self.error = f"the trial's probe pod did not start in {_START_SECONDS} s"


def _encoded(payload: bytes) -> str:
    return base64.b64encode(payload).decode()
