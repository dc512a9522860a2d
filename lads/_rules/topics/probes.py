"""Probes that ask in the wrong way, or too early."""

import math
import re
from collections.abc import Iterator

from lads._kube.names import LOOPBACK, by_likeness, is_same_name, is_slip
from lads._kube.pods import PROBES
from lads._rules.history import Change, change_of
from lads._rules.logs import progress_of
from lads._rules.registry import PROBED, Clue, explains
from lads._rules.settings import words_of
from lads._rules.snapshot import Failure
from lads._rules.topics.commands import split_command
from lads._values.edits import Edit, ObjectField
from lads._values.findings import Candidate, Finding, Leeway, Strength, Suspect, proven_if

_HEALTH_PATH = re.compile(r"(?<![\w.:/-])((?:/[\w.-]+)*/(?:health|ready|readi|live|ping|status|alive)[\w/.-]*)")
_LOCATION = re.compile(r"location\s+(?:[=~^*]+\s*)?(/[\w/.-]+)")
_WANTS_TLS = re.compile(r"HTTP request (?:was sent )?to (?:an )?HTTPS|malformed HTTP response \"\\+x15")
_HOST_LIST = re.compile(r"(?:ALLOWED|TRUSTED|PERMITTED)_(?:HOSTS?|DOMAINS?)|HOST_(?:WHITE|ALLOW)LIST", re.IGNORECASE)
_SERVER_NAME = re.compile(r"^\s*(?:server_name|allowed_hosts\s*[=:])\s*(.+)", re.IGNORECASE | re.MULTILINE)
_NOT_YET = re.compile(r"statuscode: (503|404)|failed: ?$|No such file")
_WHAT_IS_CHECKED = ("httpGet", "tcpSocket", "exec", "grpc", "timeoutSeconds")
_LEAST_GRACE_SECONDS = 120
_MARGIN = 1.5


def failing_probe(failure: Failure) -> str | None:
    """The key of the probe that the symptom is about, if the container has it."""
    named = re.match(r"(Readiness|Liveness|Startup) probe", failure.symptom.detail)
    usual = "livenessProbe" if failure.symptom.code == "liveness-killed" else "readinessProbe"
    probe = f"{named[1].lower()}Probe" if named else usual
    return probe if isinstance(failure.container.get(probe), dict) else None


def may_be_refused(failure: Failure) -> bool:
    """The connection was refused, or the event that would say otherwise is gone."""
    return "connection refused" in failure.symptom.detail or "probe" not in failure.symptom.detail


def _alike(failure: Failure, probe: str, *key: str) -> list[ObjectField]:
    """The same setting in each probe that shares the failing one's value, and so its mistake."""
    container = failure.container
    twins = (each for each in PROBES if container.get(each) and container.get(each, *key) == container.get(probe, *key))
    return [container.field(each, *key) for each in twins]


@explains(*PROBED, by=Clue.PROBE)
def wrong_scheme(failure: Failure) -> Iterator[Finding]:
    probe = failing_probe(failure)
    if probe and "HTTP response to HTTPS client" in failure.symptom.detail:
        values = dict.fromkeys(_alike(failure, probe, "httpGet", "scheme"), "HTTP")
        candidate = Candidate.setting(values, "the server answers in plain HTTP", "proven")
        yield failure.finding("probe-scheme", "the probe speaks TLS to a plain port", [candidate])
    elif probe and failure.container.get(probe, "httpGet") and any(_WANTS_TLS.search(line) for line in failure.errors):
        # The log may be about another client's request.
        is_its_own = re.search("statuscode: 400|malformed HTTP response", failure.symptom.detail)
        ports = _alike(failure, probe, "httpGet", "port")
        schemes = {ObjectField(port.ref, (*port.path[:-1], "scheme")): "HTTPS" for port in ports}
        yield failure.finding(
            "probe-scheme",
            "the probe speaks plain HTTP to a TLS port",
            [Candidate.setting(schemes, "the server answers in TLS", proven_if(is_its_own))],
        )


@explains(*PROBED)
def wrong_host(failure: Failure) -> Iterator[Finding]:
    """The kubelet dials from the node, so a probe's `host` of localhost is the node and not the pod."""
    fields = [
        failure.container.field(probe, handler, "host") for probe in PROBES for handler in ("httpGet", "tcpSocket")
    ]
    edits = tuple(Edit("remove", field) for field in fields if failure.value(field) in (*LOOPBACK, "0.0.0.0"))
    if edits and not failure.value(failure.pod_field("hostNetwork")):
        candidate = Candidate(edits, "with no host, a probe asks the pod's own address", "proven")
        yield failure.finding("probe-host", "the probe asks the node, and not the pod", [candidate])


@explains(*PROBED, by=Clue.PROBE)
def refused_host_header(failure: Failure) -> Iterator[Finding]:
    """The kubelet sends the pod's IP as Host, which an application with a list of allowed hosts refuses."""
    probe = failing_probe(failure)
    if not probe or not re.search(r"statuscode: (40[034]|421)", failure.symptom.detail):
        return
    lines = [line for line in failure.errors[:-1] if re.search(r"host|domain", line, re.IGNORECASE)]
    lists = [(each.name, each.value) for each in failure.settings if _HOST_LIST.search(each.name)]
    lists += [(each.name, found) for each in failure.settings for found in _SERVER_NAME.findall(each.value)]
    allowed = [(name, first[0]) for name, text in lists if (first := re.search(r"(?<![\w.*-])[a-z][\w.-]+", text))]
    unnamed = (
        each for each in PROBES if "host" not in str(failure.container.get(each, "httpGet", "httpHeaders")).lower()
    )
    fields = [
        failure.container.field(each, "httpGet", "httpHeaders")
        for each in unnamed
        if failure.container.get(each, "httpGet")
    ]
    for name, host in allowed[:1] if fields else ():
        edits = tuple(Edit("add", field, {"name": "Host", "value": host}) for field in fields)
        candidate = Candidate(edits, f"{name} allows the host {host}", proven_if(lines))
        summary = "the application refuses the Host that the probe sends"
        yield failure.finding(
            "probe-host", summary, [candidate], log=lines[-1:], facts=[candidate.origin], narrow=False
        )


@explains(*PROBED, by=Clue.PROBE)
def too_impatient(failure: Failure) -> Iterator[Finding]:
    container, probe = failure.container, failing_probe(failure)
    if not probe or not re.search(r"deadline exceeded|Client\.Timeout|timed out", failure.symptom.detail):
        return
    timeout = container.get(probe, "timeoutSeconds") or 1
    same_request = {field.path[-2] for field in _alike(failure, probe, "httpGet")}
    fields = [field for field in _alike(failure, probe, "timeoutSeconds") if field.path[-2] in same_request]
    candidates = [
        Candidate.setting(dict.fromkeys(fields, timeout * times), f"{times} times the timeout that it misses")
        for times in (5, 10)
    ]
    summary = f"it answers more slowly than the probe's timeout of {timeout} s"
    yield failure.finding("probe-timeout", summary, candidates, log=failure.log[-2:], narrow=False)


@explains(*PROBED, by=Clue.PROBE)
def wrong_path(failure: Failure) -> Iterator[Finding]:
    probe = failing_probe(failure)
    asked = str(probe and failure.container.get(probe, "httpGet", "path"))
    if not probe or not re.search(r"statuscode: 40[1345]", failure.symptom.detail):
        return
    served = _served_paths(failure, asked)
    if asked in served:
        return  # the path is right, and the application is not yet willing
    for other in PROBES:
        if path := failure.container.get(other, "httpGet", "path"):
            served.setdefault(str(path), f"its {other} asks for {path}")
    fields = _alike(failure, probe, "httpGet", "path")
    options = {path: served[path] for path in by_likeness(asked, served)[:2] if path != "/"}
    if change := change_of(failure.graph, failure.workload, fields[0]):
        options = {str(change.old): change.fact, **options}
    candidates = [
        Candidate.setting(dict.fromkeys(fields, path), fact, _path_strength(asked, path, fact, change))
        for path, fact in options.items()
    ]
    if candidates:
        summary = f"the probe asks for {asked}, which the application does not serve"
        yield failure.finding("probe-path", summary, candidates, facts=options.values(), narrow=False)


def _path_strength(asked: str, path: str, fact: str, change: Change | None) -> Strength:
    """A path in a request line is a visitor's choice."""
    if change and change.old == path:
        return proven_if(change.worked)
    return "guess" if re.match(r'log: .*"(?:GET|HEAD) /', fact) else proven_if(is_same_name(asked, path))


def _served_paths(failure: Failure, asked: str) -> dict[str, str]:
    """Health paths that the container's settings or log vouch for, each with that fact."""
    found: dict[str, str] = {}
    for setting in failure.settings:
        for path in _LOCATION.findall(setting.value):
            if _HEALTH_PATH.match(path) or is_slip(path, asked):
                found[path] = f"{setting.name} has {path}"
        for path in _HEALTH_PATH.findall(setting.value):
            # A file that a script writes is served by its name, below the server's folder.
            is_written = re.search(rf"(?:>|tee|touch)\s*{re.escape(path)}", setting.value)
            found.setdefault(f"/{path.rpartition('/')[2]}" if is_written else path, f"{setting.name} has {path}")
    for line in failure.log:
        if not re.search(r"\b40\d\b|error", line):
            found = dict.fromkeys(_HEALTH_PATH.findall(line), f"log: {line}") | found
    return found


@explains(*PROBED)
def probe_in_one_string(failure: Failure) -> Iterator[Finding]:
    probe = failing_probe(failure)
    command = words_of(failure.container, probe, "exec", "command") if probe else []
    if probe and len(command) == 1 and " " in command[0].strip() and (split := split_command(command[0])):
        field = failure.container.field(probe, "exec", "command")
        candidate = Candidate.setting({field: split}, "each word of a command is an item of its own", "proven")
        yield failure.finding("probe-command", f"the {probe} looks for a program called {command[0]!r}", [candidate])


@explains("liveness-killed", by=Clue.TIMING)
def slow_start(failure: Failure) -> Iterator[Finding]:
    container, probe = failure.container, failing_probe(failure)
    is_starting = may_be_refused(failure) or _NOT_YET.search(failure.symptom.detail)
    if not probe or failure.symptom.code != "liveness-killed" or not is_starting:
        return
    written = container.get(probe)
    delay = written.get("initialDelaySeconds") or 0
    period, failures = written.get("periodSeconds") or 10, written.get("failureThreshold") or 3
    allowed = delay + period * failures
    done, line = max(((progress_of(line) or 0, line) for line in failure.log), default=(0, ""))
    needed = math.ceil(max(failure.last_run_seconds, allowed) / done) if 0 < done < 1 else 0

    origin = f"its log shows a start-up of about {needed} s" if needed else "it is killed before it has begun to answer"
    tries = math.ceil(max(3 * needed, 4 * allowed, _LEAST_GRACE_SECONDS) / period)
    delay_field, failures_field = (container.field(probe, key) for key in ("initialDelaySeconds", "failureThreshold"))
    # A startup probe waits as long as it takes and no longer, and leaves the liveness probe as strict as it was.
    check = {key: value for key, value in written.items() if key in _WHAT_IS_CHECKED}
    startup = {container.field("startupProbe"): {**check, "periodSeconds": period, "failureThreshold": tries}}
    candidates = [Candidate.setting({failures_field: tries} if probe == "startupProbe" else startup, origin)]
    facts = [f"the {probe} kills it {allowed} s after it starts"]
    if needed:
        # A delay that only just suffices passes one trial and fails the next start.
        least_delay = max(_MARGIN * needed - period * (failures - 1), delay)
        leeway = [Leeway(delay_field, least_delay, 10 * needed), Leeway(failures_field, failures, tries)]
        candidates.append(Candidate.setting({delay_field: 2 * needed}, origin, "guess", leeway))
        facts.append(f"at that pace it needs about {needed} s to start, and {2 * needed} s on a busy node")
    yield failure.finding(
        "slow-start",
        f"the {probe} kills it while it is still starting",
        candidates,
        log=[line] if needed else failure.log[-2:],
        facts=facts,
        suspects=[Suspect(delay_field), Suspect(failures_field)],
        narrow=False,
    )
