"""Probes that ask in the wrong way, or too early."""

import math
import re
from collections.abc import Iterator

from lads._kube.names import LOOPBACK, by_likeness, first_host, is_same_name, is_slip
from lads._kube.pods import PROBES
from lads._rules.cluster import probe_timing
from lads._rules.logs import progress_of
from lads._rules.registry import PROBED, Clue, explains
from lads._rules.settings import words_of
from lads._rules.snapshot import Failure, change_of
from lads._rules.topics.containers import split_command
from lads._values.edits import Edit, ObjectField
from lads._values.findings import Candidate, Finding, Leeway, Suspect, proven_if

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
    named = re.match(r"(Readiness|Liveness|Startup) probe", failure.detail)
    usual = "livenessProbe" if failure.symptom.code == "liveness-killed" else "readinessProbe"
    probe = f"{named[1].lower()}Probe" if named else usual
    return probe if isinstance(failure.container.get(probe), dict) else None


def may_be_refused(failure: Failure) -> bool:
    """The connection was refused, or the event that would say otherwise is gone."""
    return "connection refused" in failure.detail or "probe" not in failure.detail


def _alike(failure: Failure, probe: str, *key: str) -> list[ObjectField]:
    """The same setting in each probe that shares the failing one's value, and so its mistake."""
    container = failure.container
    twins = (each for each in PROBES if container.get(each) and container.get(each, *key) == container.get(probe, *key))
    return [container.field(each, *key) for each in twins]


@explains(*PROBED, by=Clue.PROBE)
def wrong_scheme(failure: Failure) -> Iterator[Finding]:
    probe = failing_probe(failure)
    if probe and "HTTP response to HTTPS client" in failure.detail:
        values = dict.fromkeys(_alike(failure, probe, "httpGet", "scheme"), "HTTP")
        cure = Candidate.setting(values, "the server answers in plain HTTP", "proven")
        yield failure.finding("probe-scheme", "the probe speaks TLS to a plain port", cure)
    elif probe and failure.container.get(probe, "httpGet") and failure.errors_with(_WANTS_TLS):
        # The log may be about another client's request.
        is_its_own = re.search("statuscode: 400|malformed HTTP response", failure.detail)
        values = {
            failure.field(*each.path[:-1], "scheme"): "HTTPS" for each in _alike(failure, probe, "httpGet", "port")
        }
        cure = Candidate.setting(values, "the server answers in TLS", proven_if(is_its_own))
        yield failure.finding("probe-scheme", "the probe speaks plain HTTP to a TLS port", cure)


@explains(*PROBED)
def wrong_host(failure: Failure) -> Iterator[Finding]:
    """The kubelet dials from the node, so a probe's `host` of localhost is the node and not the pod."""
    fields = (failure.container.field(probe, way, "host") for probe in PROBES for way in ("httpGet", "tcpSocket"))
    edits = [Edit("remove", field) for field in fields if failure.value(field) in (*LOOPBACK, "0.0.0.0")]
    if edits and not failure.value(failure.pod_field("hostNetwork")):
        cure = Candidate.of(edits, "with no host, a probe asks the pod's own address", "proven")
        yield failure.finding("probe-host", "the probe asks the node, and not the pod", cure)


@explains(*PROBED, by=Clue.PROBE)
def refused_host_header(failure: Failure) -> Iterator[Finding]:
    """The kubelet sends the pod's IP as Host, which an application with a list of allowed hosts refuses."""
    if not failing_probe(failure) or not re.search(r"statuscode: (40[034]|421)", failure.detail):
        return
    lists = [(each.name, each.value) for each in failure.settings if _HOST_LIST.search(each.name)]
    lists += [(each.name, found) for each in failure.settings for found in _SERVER_NAME.findall(each.value)]
    allowed = [(name, host) for name, text in lists if (host := first_host(text))]
    container = failure.container
    headers = (container.field(probe, "httpGet", "httpHeaders") for probe in PROBES if container.get(probe, "httpGet"))
    fields = [field for field in headers if "host" not in str(failure.value(field)).lower()]
    if allowed and fields:
        name, host = allowed[0]
        log = [line for line in failure.errors[:-1] if re.search(r"host|domain", line, re.IGNORECASE)][-1:]
        edits = (Edit("add", field, {"name": "Host", "value": host}) for field in fields)
        cure = Candidate.of(edits, f"{name} allows the host {host}", proven_if(log))
        summary = "the application refuses the Host that the probe sends"
        yield failure.finding("probe-host", summary, cure, log=log, facts=[cure.origin], narrow=False)


@explains(*PROBED, by=Clue.PROBE)
def short_timeout(failure: Failure) -> Iterator[Finding]:
    probe = failing_probe(failure)
    if not probe or not re.search(r"deadline exceeded|Client\.Timeout|timed out", failure.detail):
        return
    timeout = failure.container.get(probe, "timeoutSeconds") or 1
    same_request = {field.path[-2] for field in _alike(failure, probe, "httpGet")}
    fields = [field for field in _alike(failure, probe, "timeoutSeconds") if field.path[-2] in same_request]
    cures = (
        Candidate.setting(dict.fromkeys(fields, timeout * times), f"{times} times the timeout that it misses")
        for times in (5, 10)
    )
    summary = f"it answers more slowly than the probe's timeout of {timeout} s"
    yield failure.finding("probe-timeout", summary, *cures, log=failure.log[-2:], narrow=False)


@explains(*PROBED, by=Clue.PROBE)
def wrong_path(failure: Failure) -> Iterator[Finding]:
    probe = failing_probe(failure)
    if not probe or not re.search(r"statuscode: 40[1345]", failure.detail):
        return
    asked, fields = str(failure.container.get(probe, "httpGet", "path")), _alike(failure, probe, "httpGet", "path")
    served = _served_paths(failure, asked)
    if asked in served or not fields:
        return  # the path is right, and the application is not yet willing
    for other in PROBES:
        if path := failure.container.get(other, "httpGet", "path"):
            served.setdefault(str(path), f"its {other} asks for {path}")
    options = {path: served[path] for path in by_likeness(asked, served)[:2] if path != "/"}
    if change := change_of(failure.graph, fields[0]):
        options = {str(change.old): change.fact, **options}
    cures = []
    for path, fact in options.items():
        is_a_visitors = re.match(r'log: .*"(?:GET|HEAD) /', fact)
        strength = "guess" if is_a_visitors else proven_if(is_same_name(asked, path))
        strength = proven_if(change.worked) if change and change.old == path else strength
        cures.append(Candidate.setting(dict.fromkeys(fields, path), fact, strength))
    if cures:
        summary = f"the probe asks for {asked}, which the application does not serve"
        yield failure.finding("probe-path", summary, *cures, facts=options.values(), narrow=False)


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
    path = (failing_probe(failure) or "", "exec", "command")
    words = words_of(failure.container, *path)
    if len(words) == 1 and " " in words[0].strip() and (cure := split_command(failure.container.field(*path), words)):
        yield failure.finding("probe-command", f"the {path[0]} looks for a program called {words[0]!r}", cure)


@explains("liveness-killed", by=Clue.TIMING)
def slow_start(failure: Failure) -> Iterator[Finding]:
    container, probe = failure.container, failing_probe(failure)
    if not probe or not (may_be_refused(failure) or _NOT_YET.search(failure.detail)):
        return
    delay, period, failures = probe_timing(container.get(probe))
    allowed = delay + period * failures
    done, line = max(((progress_of(line) or 0, line) for line in failure.log), default=(0, ""))
    needed = math.ceil(max(failure.last_run_seconds, allowed) / done) if 0 < done < 1 else 0

    origin = f"its log shows a start-up of about {needed} s" if needed else "it is killed before it has begun to answer"
    tries = math.ceil(max(3 * needed, 4 * allowed, _LEAST_GRACE_SECONDS) / period)
    delay_field, failures_field = (container.field(probe, key) for key in ("initialDelaySeconds", "failureThreshold"))
    # A startup probe waits as long as it takes and no longer, and leaves the liveness probe as strict as it was.
    check = {key: value for key, value in container.get(probe).items() if key in _WHAT_IS_CHECKED}
    startup = {container.field("startupProbe"): {**check, "periodSeconds": period, "failureThreshold": tries}}
    cures = [Candidate.setting({failures_field: tries} if probe == "startupProbe" else startup, origin)]
    facts = [f"the {probe} kills it {allowed} s after it starts"]
    if needed:
        # A delay that only just suffices passes one trial and fails the next start.
        least_delay = max(_MARGIN * needed - period * (failures - 1), delay)
        leeway = [Leeway(delay_field, least_delay, 10 * needed), Leeway(failures_field, failures, tries)]
        cures.append(Candidate.setting({delay_field: 2 * needed}, origin, "guess", leeway))
        facts.append(f"at that pace it needs about {needed} s to start, and {2 * needed} s on a busy node")
    summary, log = f"the {probe} kills it while it is still starting", [line] if needed else failure.log[-2:]
    suspects = [Suspect(delay_field), Suspect(failures_field)]
    yield failure.finding("slow-start", summary, *cures, log=log, facts=facts, suspects=suspects, narrow=False)
