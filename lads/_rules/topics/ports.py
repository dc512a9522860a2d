"""Probes and Services that knock where nothing listens."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from lads._kube.graph import Graph
from lads._kube.pods import Container, containers, pod_labels, replicas
from lads._rules.cluster import Alarm, ClusterState
from lads._rules.registry import PROBED, RUNNING, Clue, explains, scans
from lads._rules.settings import Setting, backends, declared_ports, field_of, probed_ports, settings, target_ports
from lads._rules.snapshot import Failure, Snapshot
from lads._rules.topics.probes import failing_probe, may_be_refused
from lads._values.edits import Edit, ObjectField
from lads._values.findings import Candidate, Finding, Leeway, Strength, Suspect, likely_if, proven_if
from lads._values.incidents import Symptom
from lads._values.objects import Resource, multimap

_IN_LOG = re.compile(
    r"(?:listen|serving|running|accepting|started|bound).{0,40}?(?:port[ =:]+|[\s\w\]]:)(\d{2,5})\b(?![:.]\d)",
    re.IGNORECASE,
)
_IN_TEXT = re.compile(
    r"(?:^|[{;])\s*(?:listen|port|http[_-]?port|server\.port)\s*[=:]?\s*\"?(?:[\w.\[\]]*:)?(\d{2,5})\b(?!\.)"
    r"|(?:httpd(?: -\w+)* -p|--port|--listen[\w-]*|--bind|http\.server)[ =]\"?(?:[\w.]*:)?(\d{2,5})\b(?!\.)"
    r"|[sS]erver\(\(['\"][\w.]*['\"], ?(\d{2,5})\)",
    re.MULTILINE,
)
_OWN_PORT = re.compile(r"(?:(?:HTTP|APP|SERVER|LISTEN|WEB)_)?PORT|LISTEN(?:_ADDR(?:ESS)?)?|BIND(?:_ADDR(?:ESS)?)?")
_LOOPBACK = r"(127\.0\.0\.1|localhost)"
_BINDS_LOOPBACK = re.compile(
    rf"(?:listen|bind|--host|httpd.* -p|[sS]erver\(\(|^\s*host)[\w-]*[\s=:\"']+{_LOOPBACK}", re.MULTILINE
)
_OWN_ADDRESS = re.compile(r"(\w+_)?(BIND|LISTEN)\w*|HOST|ADDR(ESS)?|(APP|SERVER|HTTP)_(HOST|ADDR(ESS)?)")
_IMAGE_PORTS = {
    "nginx": 80,
    "httpd": 80,
    "redis": 6379,
    "postgres": 5432,
    "mysql": 3306,
    "mongo": 27017,
    "memcached": 11211,
}
_FIRST_UNPRIVILEGED_PORT = 1024


@dataclass(frozen=True)
class Listener:
    port: int
    fact: str
    setting: Setting | None = None

    @property
    def is_hearsay(self) -> bool:
        """Only a line of the log gives it, which may be about any port, or quote a visitor."""
        return self.fact.startswith("log: ")


def _listeners(graph: Graph, container: Container, log: Sequence[str]) -> dict[int, Listener]:
    found, told = [], settings(graph, container)
    for flag, setting in _with_flags(told):
        number = re.fullmatch(r"(?:[\w.]*:)?(\d{2,5})", setting.value)
        if number and (flag in ("-p", "--port", "http.server") or _OWN_PORT.fullmatch(setting.name)):
            ports = [int(number[1])]
        else:
            ports = [int("".join(groups)) for groups in _IN_TEXT.findall(setting.value) if setting.kind != "variable"]
        found += [Listener(port, f"{setting.name} sets port {port}", setting) for port in ports]
    found += [Listener(int(match[1]), f"log: {line}") for line in log if (match := _IN_LOG.search(line))]
    is_stock = not container.get("command") and all(each.kind != "file" for each in told)
    if not found and is_stock and (port := _IMAGE_PORTS.get(container.program)):
        found = [Listener(port, f"the {container.program} image listens on {port} unless told otherwise")]
    return {port: alike[0] for port, alike in multimap((each.port, each) for each in found).items()}


def _with_flags(told: Sequence[Setting]) -> Iterator[tuple[str, Setting]]:
    """Each setting, and for an argument the word before it."""
    for index, setting in enumerate(told):
        yield told[index - 1].value if index and setting.kind == "argument" else "", setting


def _loopback_binding(graph: Graph, container: Container, log: Sequence[str]) -> tuple[Setting, Candidate] | None:
    """The setting that makes the container listen where only its own pod can reach it, with the cure."""
    for word, setting in _with_flags(settings(graph, container)):
        flag = word if re.fullmatch(r"-[bp]|--(bind|host|listen)[\w-]*", word) else ""
        is_address = flag or _OWN_ADDRESS.fullmatch(setting.name)
        if match := re.match(_LOOPBACK, setting.value) if is_address else _BINDS_LOOPBACK.search(setting.value):
            edit = setting.swap(match[0].strip(), match[0].strip().replace(match[1], "0.0.0.0"))
            # A bare `host` is as often the address of something that it calls.
            is_own = re.search(r"(?i)bind|listen|server|httpd|-[bp]\b", f"{setting.name} {flag} {match[0]}")
            is_logged = any(re.search(rf"(?i)(?:listen|serving|running|bound).*{_LOOPBACK}", line) for line in log)
            origin = "probes and Services reach a pod at its own address, never at loopback"
            return setting, Candidate.of(edit, origin, proven_if(is_own or is_logged))
    return None


@explains(*PROBED, by=Clue.PROBE)
def wrong_port(failure: Failure) -> Iterator[Finding]:
    probe, numbers = failing_probe(failure), probed_ports(failure.container)
    asked = next((number for field, number in numbers.items() if probe in field.path), None)
    heard, declared = _listeners(failure.graph, failure.container, failure.log), declared_ports(failure.container)
    if asked is None or not may_be_refused(failure) or asked in heard:
        return
    probes = [field for field, number in numbers.items() if number == asked]
    served = [port for port in heard if port in declared] if heard else declared
    if served and asked not in declared:
        yield _probe_is_off(failure, asked, probes, served, proven_if(len(served) == 1))
    elif heard:
        if declared and asked not in declared and all(each.is_hearsay for each in heard.values()):
            yield _probe_is_off(failure, asked, probes, declared, "likely")
        yield _listens_elsewhere(failure, asked, probes, next(iter(heard.values())))


def _probe_is_off(
    failure: Failure, asked: int, probes: list[ObjectField], served: list[int], strength: Strength
) -> Finding:
    container, cures = failure.container, []
    for port in served:
        names = tuple(each["name"] for each in container.ports if each["containerPort"] == port and "name" in each)
        origin, leeway = (
            f"container {container.name} declares port {port}",
            [Leeway(each, also=names) for each in probes],
        )
        cures.append(Candidate.setting(dict.fromkeys(probes, port), origin, strength, leeway))
    summary = f"the probe asks port {asked}, which the container does not serve"
    return failure.finding("probe-port", summary, *cures, facts=(each.origin for each in cures))


def _listens_elsewhere(failure: Failure, asked: int, probes: list[ObjectField], heard: Listener) -> Finding:
    """Either every mention of the port follows the application, or the application's one setting follows them."""
    mentions = _mentions(failure, asked, probes)
    cures = [Candidate.setting(dict.fromkeys(mentions, heard.port), heard.fact, likely_if(not heard.is_hearsay))]
    if heard.setting and heard.setting.field.ref in failure.graph.sources:
        edit = heard.setting.swap(str(heard.port), str(asked))
        is_meant = bool(_sent_to(failure, heard.port)) or asked < _FIRST_UNPRIVILEGED_PORT or len(mentions) == 1
        cures.insert(int(is_meant), Candidate.of(edit, f"the container's port and its probe say {asked}"))
    summary = f"the application listens on {heard.port}, and is asked on {asked}"
    return failure.finding("listen-port", summary, *cures, facts=[heard.fact])


def _sent_to(failure: Failure, port: int) -> list[ObjectField]:
    services = failure.graph.editable(failure.graph.in_front_of(failure.workload))
    targets = ((service, *target) for service in services for target in target_ports(service).items())
    return [field_of(service, *path, "targetPort") for service, path, target in targets if target == port]


def _mentions(failure: Failure, port: int, probes: list[ObjectField]) -> list[ObjectField]:
    """The probes, declarations and Services that give this port by its number."""
    declarations = [failure.field(*path, "containerPort") for path, _ in failure.container.items("ports")]
    return [*(field for field in (*probes, *declarations) if failure.value(field) == port), *_sent_to(failure, port)]


@explains(*RUNNING)
def privileged_port(failure: Failure) -> Iterator[Finding]:
    """Only root may listen below 1024. Moving the port keeps the pod as restricted as it is."""
    log = failure.errors_with(r"(?i)(?:bind|listen).*(?:permission denied|EACCES)")[-1:]
    for old, heard in _listeners(failure.graph, failure.container, ()).items() if log else ():
        if heard.setting and old < _FIRST_UNPRIVILEGED_PORT:
            new, summary = 8000 + old, f"it may not listen on port {old}"
            moved = (Edit("set", field, new) for field in _mentions(failure, old, failure.container.probe_ports()))
            origin = f"port {new} needs no privilege, and callers keep the Service's port"
            cure = Candidate((heard.setting.swap(str(old), str(new)), *moved), origin)
            yield failure.finding("privileged-port", summary, cure, log=log, facts=[heard.fact], narrow=False)


@explains(*PROBED, by=Clue.PROBE)
def bound_to_loopback(failure: Failure) -> Iterator[Finding]:
    if may_be_refused(failure) and (found := _loopback_binding(failure.graph, failure.container, failure.log)):
        setting, cure = found
        fact = f"{setting.name} binds it to loopback"
        yield failure.finding("bound-to-loopback", "it listens on loopback only", cure, facts=[fact])


def unanswered(snapshot: Snapshot, service: Resource, symptom: Symptom) -> Finding | None:
    """None for a Service that is only down because of a fault of its pods."""
    behind, evidence = snapshot.graph.behind(service), (symptom.detail,)
    if any(item.ref in snapshot.sick for item in behind):
        return None
    if behind and not any(map(replicas, behind)):
        finding = Finding(behind[0].ref, "scaled-to-zero", f"{service.ref} has no pods behind it", evidence)
        reason = f"{behind[0].ref} is scaled to zero, and nothing says that this was not meant"
        step = f"kubectl -n {service.ref.namespace} scale {str(behind[0].ref).lower()} --replicas=1"
        return finding.abstaining(reason, step, layer="manifest")
    if symptom.code == "no-endpoints" and any(each.ref == item.ref for item in behind for each in snapshot.violations):
        return None
    unknown = Finding(service.ref, symptom.code, f"{service.ref} does not answer", evidence, layer="unknown")
    return next(misdirected(snapshot, service, *evidence), unknown.handled(narrow=False))


def suspicious_services(snapshot: Snapshot) -> Iterator[Finding]:
    """Where somebody complains, and no request is known to have failed."""
    for service in (item for item in snapshot.graph.sources.values() if item.kind == "Service"):
        if snapshot.incident.target in (None, service.ref, *(item.ref for item in snapshot.graph.behind(service))):
            doubt = Symptom(service.ref, "unreachable", "its target port looks wrong", doubtful=True)
            yield from (replace(finding, symptoms=(doubt,)) for finding in misdirected(snapshot, service))


def misdirected(snapshot: Snapshot, service: Resource, *complaint: str) -> Iterator[Finding]:
    """`complaint` quotes a request that failed. Without one, a port that is merely undeclared proves nothing."""
    pods = [each for each in backends(snapshot.graph, service) if not each.is_init]
    yield from _wrong_protocol(snapshot, service, complaint)
    yield from _selects_strangers(snapshot, service, complaint)
    yield from _wrong_target(snapshot, service, pods, complaint)
    for container in pods if complaint else ():
        if found := _loopback_binding(snapshot.graph, container, snapshot.log(container)):
            setting, cure = found
            evidence = (*complaint, f"{setting.name} binds it to loopback")
            summary = "the pods behind it listen on loopback only"
            yield Finding(service.ref, "bound-to-loopback", summary, evidence, (setting.suspect,)).offering(cure)


def _wrong_target(
    snapshot: Snapshot, service: Resource, pods: list[Container], complaint: Sequence[str]
) -> Iterator[Finding]:
    heard = {port: one for each in pods for port, one in _listeners(snapshot.graph, each, snapshot.log(each)).items()}
    probed = {port for each in pods for port in probed_ports(each).values() if port}
    declared = {port["containerPort"]: port.get("name") for each in pods for port in each.ports}
    hearsay = {port for port, listener in heard.items() if listener.is_hearsay} - probed - declared.keys()
    serving, targets = sorted(heard.keys() | probed or declared), target_ports(service)
    numbers = [next(filter(None, (each.port_number(target) for each in pods)), None) for target in targets.values()]
    options = [port for port in serving if port not in numbers]
    for (path, target), number in zip(targets.items(), numbers, strict=True):
        if not options or number is None or number in serving or (number in declared and not heard):
            continue
        # For a port that goes by name, the number is in the container.
        named = (
            field_of(each.workload, *at, "containerPort")
            for each in pods
            for at, port in each.items("ports")
            if port.get("name") == target
        )
        field, cures = next(named, field_of(service, *path, "targetPort")), []
        for port in options:
            fact = heard[port].fact if port in heard else f"its pods declare or are probed on port {port}"
            strength = "guess" if port in hearsay else proven_if(complaint and len(options) == 1)
            cures.append(Candidate.setting({field: port}, fact, strength, [Leeway(field, also=(declared.get(port),))]))
        summary = f"{service.ref} sends to port {number}, where nothing listens"
        evidence = (*complaint, *(each.origin for each in cures))
        yield Finding(service.ref, "target-port", summary, evidence, (Suspect(field),)).offering(*cures)


def _wrong_protocol(snapshot: Snapshot, service: Resource, complaint: Sequence[str]) -> Iterator[Finding]:
    """A Service's port is TCP unless it says otherwise, whatever the container declares."""
    pods, ports = backends(snapshot.graph, service), service.items("spec", "ports")
    for path, port in ports:
        target, written = target_ports(service)[path], port.get("protocol", "TCP")
        spoken = dict(pair for each in pods for pair in reversed([*_protocols(snapshot, each, target)]))
        is_one_of_a_pair = sum(other.get("port") == port.get("port") for _, other in ports) > 1
        if len(spoken) == 1 and written not in spoken and not is_one_of_a_pair:
            [(protocol, fact)] = spoken.items()
            field, summary = (
                field_of(service, *path, "protocol"),
                f"{service.ref} forwards {written} to a {protocol} port",
            )
            cure = Candidate.setting({field: protocol}, fact, proven_if(not fact.startswith("log: ")))
            yield Finding(service.ref, "service-protocol", summary, (*complaint, fact)).offering(cure)


def _protocols(snapshot: Snapshot, container: Container, target: object) -> Iterator[tuple[str, str]]:
    """What shows the protocol of a port. A declaration that names none shows nothing."""
    number = container.port_number(target)
    for port in (each for each in container.ports if each["containerPort"] == number and "protocol" in each):
        yield port["protocol"], f"container {container.name} declares port {number} as {port['protocol']}"
    if number and number in probed_ports(container).values():
        yield "TCP", f"its pods are probed over TCP on port {number}"
    beside = rf"\b(udp|tcp)\W{{1,3}}(?:port |[\d.]*:)?{number}\b|\b{number}\W{{1,2}}(udp|tcp)\b(?!\W{{1,3}}\d)"
    for line in snapshot.log(container):
        yield from (("".join(found).upper(), f"log: {line}") for found in re.findall(beside, line.lower()))
        named = set(re.findall(r"\b(udp|tcp)[46]?\b", line.lower()))
        if len(named) == 1 and re.findall(r"(?:port |:)(\d{2,5})\b(?![:.]\d)", line.lower()) == [str(number)]:
            yield named.pop().upper(), f"log: {line}"


def _selects_strangers(snapshot: Snapshot, service: Resource, complaint: Sequence[str]) -> Iterator[Finding]:
    """A selector that is too wide sends a share of the requests to pods that do not serve its port."""
    targets, behind = target_ports(service).values(), snapshot.graph.behind(service)

    def serves(container: Container) -> bool:
        ports = (*_listeners(snapshot.graph, container, snapshot.log(container)), *declared_ports(container))
        return any(container.port_number(target) in ports for target in targets)

    own = [item for item in behind if any(map(serves, containers(item)))]
    strangers = [item for item in behind if item not in own]
    # Kubernetes leaves a pod out of a named port that it does not have.
    if len(own) != 1 or not strangers or not any(isinstance(port, int) for port in targets):
        return
    for key, value in (own[0].map("spec", "selector", "matchLabels") or pod_labels(own[0])).items():
        if all(pod_labels(item).get(key) != value for item in strangers):
            origin = f"the label that only {own[0].ref} has"
            cure = Candidate.setting({field_of(service, "spec", "selector", key): value}, origin, proven_if(complaint))
            evidence = (*complaint, f"it selects {strangers[0].ref} too, which does not serve its port", origin)
            summary = f"{service.ref} also sends requests to pods that are not its own"
            yield Finding(service.ref, "selects-strangers", summary, evidence).offering(cure)
            return


@scans()
def undeclared_ports(cluster: ClusterState) -> Iterator[Alarm]:
    """A Service often lists a spare port, so it is at fault only when none of its ports leads anywhere."""
    graph = cluster.graph
    for service in graph.everywhere("Service"):
        targets = list(target_ports(service).values())
        pods = list({graph.root(pod): pod for pod in cluster.selected(service)}.values())
        served = [each for pod in pods for each in containers(pod)]
        if service.get("spec", "type") == "ExternalName" or not pods or not targets or cluster.is_down(service):
            continue
        if any(_may_serve(graph, each, target) for each in served for target in targets):
            continue
        # A container may listen on more than it declares. A second Service, for the declared port, is the sign of that.
        used = {port for pod in pods for other in graph.in_front_of(pod) for port in target_ports(other).values()}
        ports = [(port["containerPort"], port.get("name")) for each in served for port in each.ports]
        if any(isinstance(target, int) for target in targets) and any(used & {*port} for port in ports):
            continue
        declared = (
            ", ".join(dict.fromkeys(f"{port} ({name})" if name else str(port) for port, name in ports)) or "no port"
        )
        evidence = (f"its targetPort is {', '.join(map(str, targets))}", f"{graph.root(pods[0])} declares {declared}")
        summary = f"{service.ref} sends to a port that its pods do not declare"
        yield Alarm(Finding(service.ref, "unknown-port", summary, evidence))


def _may_serve(graph: Graph, container: Container, target: int | str) -> bool:
    if isinstance(target, str):
        return bool(container.port_number(target))
    declares_none = not (container.ports or container.is_init)
    is_known = target in (*declared_ports(container), *probed_ports(container).values())
    return declares_none or is_known or any(each.mentions(str(target)) for each in settings(graph, container))
