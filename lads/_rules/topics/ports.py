"""Probes and Services that knock where nothing listens."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lads._kube.graph import Graph
from lads._kube.pods import Container, containers, pod_labels
from lads._rules.registry import PROBED, RUNNING, Clue, explains
from lads._rules.settings import Setting, settings
from lads._rules.snapshot import Failure, Snapshot
from lads._rules.topics.probes import failing_probe, may_be_refused
from lads._values.edits import Edit, ObjectField
from lads._values.findings import Candidate, Finding, Leeway, Suspect, likely_if, proven_if
from lads._values.objects import Resource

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
_STOCK_PORTS = {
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


def listeners(graph: Graph, container: Container, log: Sequence[str]) -> list[Listener]:
    told = settings(graph, container)
    found = [Listener(port, f"{setting.name} sets port {port}", setting) for setting, port in _configured(told)]
    found += [Listener(int(match[1]), f"log: {line}") for line in log if (match := _IN_LOG.search(line))]
    name = re.split(r"[:@]", container.image.rpartition("/")[2])[0]
    if (
        not found
        and name in _STOCK_PORTS
        and not container.get("command")
        and not any(each.kind == "file" for each in told)
    ):
        found.append(
            Listener(_STOCK_PORTS[name], f"the {name} image listens on {_STOCK_PORTS[name]} unless told otherwise")
        )
    return list({listener.port: listener for listener in reversed(found)}.values())[::-1]


def _configured(told: Sequence[Setting]) -> Iterator[tuple[Setting, int]]:
    for index, setting in enumerate(told):
        number = re.fullmatch(r"(?:[\w.]*:)?(\d{2,5})", setting.value)
        follows_flag = (
            setting.kind == "argument" and index > 0 and told[index - 1].value in ("-p", "--port", "http.server")
        )
        if number and (follows_flag or _OWN_PORT.fullmatch(setting.name)):
            yield setting, int(number[1])
        elif setting.kind != "variable":
            yield from ((setting, int(next(filter(None, groups)))) for groups in _IN_TEXT.findall(setting.value))


def loopback_binding(graph: Graph, container: Container, log: Sequence[str]) -> tuple[Setting, Candidate] | None:
    """The setting that makes the container listen where only its own pod can reach it, with the cure."""
    told = settings(graph, container)
    for index, setting in enumerate(told):
        is_address = re.fullmatch(
            r"(\w+_)?(BIND|LISTEN)\w*|HOST|ADDR(ESS)?|(APP|SERVER|HTTP)_(HOST|ADDR(ESS)?)", setting.name
        )
        follows_flag = (
            setting.kind == "argument"
            and index > 0
            and re.fullmatch(r"-[bp]|--(bind|host|listen)[\w-]*", told[index - 1].value)
        )
        match = (
            re.match(_LOOPBACK, setting.value) if is_address or follows_flag else _BINDS_LOOPBACK.search(setting.value)
        )
        if match:
            edit = setting.swap(match[0].strip(), match[0].strip().replace(match[1], "0.0.0.0"))
            # A bare `host` is as often the address of something that it calls.
            said = f"{setting.name} {told[index - 1].value if follows_flag else ''} {match[0]}"
            is_certain = re.search(r"(?i)bind|listen|server|httpd|-[bp]\b", said) or any(
                re.search(rf"(?i)(?:listen|serving|running|bound).*{_LOOPBACK}", line) for line in log
            )
            origin = "probes and Services reach a pod at its own address, never at loopback"
            return setting, Candidate((edit,), origin, proven_if(is_certain))
    return None


@explains(*PROBED, by=Clue.PROBE)
def wrong_port(failure: Failure) -> Iterator[Finding]:
    container, probe = failure.container, failing_probe(failure)
    numbers = {field: container.port_number(failure.value(field)) for field in container.probe_ports()}
    asked = next((number for field, number in numbers.items() if probe in field.path), None)
    heard = listeners(failure.graph, container, failure.log)
    if asked is None or not may_be_refused(failure) or any(listener.port == asked for listener in heard):
        return
    probes = [field for field, number in numbers.items() if number == asked]
    declared = [port["containerPort"] for port in container.ports]
    served = [listener.port for listener in heard if listener.port in declared] if heard else declared
    if served and asked not in declared:
        yield _probe_is_off(failure, asked, probes, served)
    elif heard:
        if declared and asked not in declared and all(listener.is_hearsay for listener in heard):
            yield _probe_is_off(failure, asked, probes, declared, is_contested=True)
        yield _listens_elsewhere(failure, asked, probes, heard[0])


def _probe_is_off(
    failure: Failure, asked: int, probes: Sequence[ObjectField], served: Sequence[int], *, is_contested: bool = False
) -> Finding:
    container, candidates = failure.container, []
    for port in served:
        names = tuple(each["name"] for each in container.ports if each["containerPort"] == port and "name" in each)
        origin = f"container {container.name} declares port {port}"
        leeway = [Leeway(field, also=names) for field in probes]
        candidates.append(
            Candidate.setting(
                dict.fromkeys(probes, port), origin, proven_if(len(served) == 1 and not is_contested), leeway
            )
        )
    summary = f"the probe asks port {asked}, which the container does not serve"
    facts = (candidate.origin for candidate in candidates)
    return failure.finding("probe-port", summary, candidates, facts=facts)


def _listens_elsewhere(failure: Failure, asked: int, probes: Sequence[ObjectField], heard: Listener) -> Finding:
    """Either every mention of the port follows the application, or the application's one setting follows them."""
    graph, targets, mentions = failure.graph, _targets(failure), _mentions(failure, asked, probes)
    candidates = [Candidate.setting(dict.fromkeys(mentions, heard.port), heard.fact, likely_if(not heard.is_hearsay))]
    if heard.setting and heard.setting.field.ref in graph.sources:
        edit = heard.setting.swap(str(heard.port), str(asked))
        is_meant = heard.port in targets.values() or asked < _FIRST_UNPRIVILEGED_PORT or len(mentions) == 1
        candidates.insert(int(is_meant), Candidate((edit,), f"the container's port and its probe say {asked}"))
    summary = f"the application listens on {heard.port}, and is asked on {asked}"
    return failure.finding("listen-port", summary, candidates, facts=[heard.fact])


def _targets(failure: Failure) -> dict[ObjectField, object]:
    return {
        ObjectField(service.ref, (*path, "targetPort")): port.get("targetPort", port.get("port"))
        for service in failure.graph.editable(failure.graph.in_front_of(failure.workload))
        for path, port in service.items("spec", "ports")
    }


def _mentions(failure: Failure, port: int, probes: Sequence[ObjectField]) -> list[ObjectField]:
    """The probes, declarations and Services that give this port by its number."""
    declarations = [failure.field(*path, "containerPort") for path, _ in failure.container.items("ports")]
    own = [field for field in (*probes, *declarations) if failure.value(field) == port]
    return [*own, *(field for field, target in _targets(failure).items() if target == port)]


@explains(*RUNNING)
def privileged_port(failure: Failure) -> Iterator[Finding]:
    """Only root may listen below 1024. Moving the port keeps the pod as restricted as it is."""
    lines = [line for line in failure.errors if re.search(r"(?i)(?:bind|listen).*(?:permission denied|EACCES)", line)]
    for heard in listeners(failure.graph, failure.container, ()) if lines else ():
        if heard.setting and heard.port < _FIRST_UNPRIVILEGED_PORT:
            port = 8000 + heard.port
            moved = (
                Edit("set", field, port) for field in _mentions(failure, heard.port, failure.container.probe_ports())
            )
            origin = f"port {port} needs no privilege, and callers keep the Service's port"
            candidate = Candidate((heard.setting.swap(str(heard.port), str(port)), *moved), origin)
            summary = f"it may not listen on port {heard.port}"
            yield failure.finding(
                "privileged-port", summary, [candidate], log=lines[-1:], facts=[heard.fact], narrow=False
            )


@explains(*PROBED, by=Clue.PROBE)
def bound_to_loopback(failure: Failure) -> Iterator[Finding]:
    if may_be_refused(failure) and (found := loopback_binding(failure.graph, failure.container, failure.log)):
        setting, candidate = found
        facts = [f"{setting.name} binds it to loopback"]
        yield failure.finding("bound-to-loopback", "it listens on loopback only", [candidate], facts=facts)


def misdirected(snapshot: Snapshot, service: Resource, complaint: tuple[str, ...]) -> Iterator[Finding]:
    """`complaint` quotes a request that failed. Without one, a port that is merely undeclared proves nothing."""
    yield from _wrong_protocol(snapshot, service, complaint)
    yield from _selects_strangers(snapshot, service, complaint)
    backends = [
        each for workload in snapshot.graph.behind(service) for each in containers(workload) if not each.is_init
    ]
    heard = {
        listener.port: listener for each in backends for listener in listeners(snapshot.graph, each, snapshot.log(each))
    }
    probed = {
        port
        for each in backends
        for field in each.probe_ports()
        if (port := each.port_number(each.workload.get(*field.path)))
    }
    declared = {port["containerPort"]: port.get("name") for each in backends for port in each.ports}
    serving = sorted(heard.keys() | probed or declared)
    hearsay = {port for port, listener in heard.items() if listener.is_hearsay} - probed - declared.keys()
    targets = {path: port.get("targetPort", port.get("port")) for path, port in service.items("spec", "ports")}
    numbers = {
        path: next(filter(None, (each.port_number(target) for each in backends)), None)
        for path, target in targets.items()
    }
    for path, number in numbers.items():
        field = ObjectField(service.ref, (*path, "targetPort"))
        if not serving or number is None or number in serving or (number in declared and not heard):
            continue
        options = [port for port in serving if port not in numbers.values()]
        facts = [
            heard[port].fact if port in heard else f"its pods declare or are probed on port {port}" for port in options
        ]
        if isinstance(targets[path], str):
            holder = next(each for each in backends if each.port_number(targets[path]))
            field = next(
                ObjectField(holder.workload.ref, (*at, "containerPort"))
                for at, port in holder.items("ports")
                if port.get("name") == targets[path]
            )
        candidates = tuple(
            Candidate(
                (Edit("set", field, port),),
                fact,
                "guess" if port in hearsay else proven_if(complaint and len(options) == 1),
                (Leeway(field, also=(declared.get(port),)),),
            )
            for port, fact in zip(options, facts, strict=True)
        )
        if candidates:
            summary = f"{service.ref} sends to port {number}, where nothing listens"
            yield Finding(service.ref, "target-port", summary, (*complaint, *facts), (Suspect(field),)).handled(
                candidates=candidates
            )
    for backend in backends if complaint else ():
        if found := loopback_binding(snapshot.graph, backend, snapshot.log(backend)):
            evidence = (*complaint, f"{found[0].name} binds it to loopback")
            yield Finding(
                service.ref,
                "bound-to-loopback",
                "the pods behind it listen on loopback only",
                evidence,
                (found[0].suspect,),
            ).handled(candidates=(found[1],))


def _wrong_protocol(snapshot: Snapshot, service: Resource, complaint: tuple[str, ...]) -> Iterator[Finding]:
    """A Service's port is TCP unless it says otherwise, whatever the container declares."""
    backends = [each for workload in snapshot.graph.behind(service) for each in containers(workload)]
    ports = service.items("spec", "ports")
    for path, port in ports:
        target, written = port.get("targetPort", port.get("port")), port.get("protocol", "TCP")
        spoken = {
            protocol: fact for each in backends for protocol, fact in reversed([*_protocols(snapshot, each, target)])
        }
        is_one_of_a_pair = sum(other.get("port") == port.get("port") for _, other in ports) > 1
        if len(spoken) == 1 and written not in spoken and not is_one_of_a_pair:
            [(protocol, fact)] = spoken.items()
            edit = Edit("set", ObjectField(service.ref, (*path, "protocol")), protocol)
            summary = f"{service.ref} forwards {written} to a {protocol} port"
            candidates = (Candidate((edit,), fact, proven_if(not fact.startswith("log: "))),)
            yield Finding(
                service.ref, "service-protocol", summary, (*complaint, fact), (Suspect(edit.target),)
            ).handled(candidates=candidates)


def _protocols(snapshot: Snapshot, container: Container, target: object) -> Iterator[tuple[str, str]]:
    """What shows the protocol of a port. A declaration that names none shows nothing."""
    number = container.port_number(target)
    for port in (each for each in container.ports if each["containerPort"] == number and "protocol" in each):
        yield port["protocol"], f"container {container.name} declares port {number} as {port['protocol']}"
    if number and number in (
        container.port_number(container.workload.get(*each.path)) for each in container.probe_ports()
    ):
        yield "TCP", f"its pods are probed over TCP on port {number}"
    beside = re.compile(
        rf"\b(udp|tcp)\W{{1,3}}(?:port |[\d.]*:)?{number}\b|\b{number}\W{{1,2}}(udp|tcp)\b(?!\W{{1,3}}\d)",
        re.IGNORECASE,
    )
    for line in snapshot.log(container):
        yield from (((found[1] or found[2]).upper(), f"log: {line}") for found in beside.finditer(line))
        named = set(re.findall(r"\b(udp|tcp)[46]?\b", line.lower()))
        if len(named) == 1 and re.findall(r"(?:port |:)(\d{2,5})\b(?![:.]\d)", line.lower()) == [str(number)]:
            yield named.pop().upper(), f"log: {line}"


def _selects_strangers(snapshot: Snapshot, service: Resource, complaint: tuple[str, ...]) -> Iterator[Finding]:
    """A selector that is too wide sends a share of the requests to pods that do not serve its port."""
    targets = [port.get("targetPort", port.get("port")) for _, port in service.items("spec", "ports")]
    behind = snapshot.graph.behind(service)
    own = [
        item for item in behind if any(_serves(snapshot, each, port) for each in containers(item) for port in targets)
    ]
    strangers = [item for item in behind if item not in own]
    # Kubernetes leaves a pod out of a named port that it does not have.
    if len(own) != 1 or not strangers or not any(isinstance(port, int) for port in targets):
        return
    telling = {
        ObjectField(service.ref, ("spec", "selector", key)): value
        for key, value in (own[0].map("spec", "selector", "matchLabels") or pod_labels(own[0])).items()
        if all(pod_labels(item).get(key) != value for item in strangers)
    }
    fact = f"it selects {strangers[0].ref} too, which does not serve its port"
    for field, value in list(telling.items())[:1]:
        candidate = Candidate.setting({field: value}, f"the label that only {own[0].ref} has", proven_if(complaint))
        summary = f"{service.ref} also sends requests to pods that are not its own"
        yield Finding(
            service.ref, "selects-strangers", summary, (*complaint, fact, candidate.origin), (Suspect(field),)
        ).handled(candidates=(candidate,))


def _serves(snapshot: Snapshot, container: Container, target: object) -> bool:
    heard = (each.port for each in listeners(snapshot.graph, container, snapshot.log(container)))
    return container.port_number(target) in (*heard, *(port["containerPort"] for port in container.ports))
