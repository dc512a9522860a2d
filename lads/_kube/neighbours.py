"""The objects round a few others: those that they need in order to run, and those that may bear on their fault."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from lads._kube.graph import Graph
from lads._kube.kinds import Selector, references, row_of, selections
from lads._kube.names import certain_hosts, likeness, possible_hosts, service_readings
from lads._kube.pods import PROBES, containers, owner, root_of, service_account, spec_path
from lads._kube.rbac import bindings, binds, role_of
from lads._values.incidents import Log
from lads._values.objects import Ref, Resource, leaves

_SMALL_ENOUGH = 40
_SPARE = 3
_NAMED_IN_TEXT = re.compile(r"\b([A-Z]\w+)/(?:([a-z0-9-]+)/)?([a-z0-9][a-z0-9.-]*[a-z0-9])")
_SETTINGS = {"env", "command", "args"}
_CLAIM = "PersistentVolumeClaim"
_GOVERNING = ("ResourceQuota", "LimitRange", "RoleBinding")

_Step = Callable[[Graph, Resource], Iterable[Resource]]


def related(graph: Graph, refs: Iterable[Ref]) -> list[Resource]:
    """Their neighbours in any namespace, the most relevant first, each as the sources have it if they do.

    What they name or select comes first, then the Services in front, what they call, what governs them and who
    uses them. The configuration of the workloads among those comes last.
    """
    own = graph.existing(refs)
    behind = [each for item in own for each in _led_to(graph, item)]
    focus = [*own, *(each for each in behind if each.runs_pods)]
    services = [*(each for each in (*own, *behind) if each.kind == "Service"), *_each(graph, _in_front, focus)]
    called = _each(graph, _called, focus)
    near = [
        *behind,
        *_each(graph, _named, focus),
        *services,
        *(each for service in called for each in (service, *graph.behind(service))),
        *_each(graph, _governing, [*focus, *services]),
        *(each for item in (*focus, *services) for each in graph.users.get(item.ref, ())),
        *_callers(graph, {each.ref for each in services}),
    ]
    others = [each for each in near if each.runs_pods]
    far = [*_each(graph, _named, others), *_each(graph, _policies, others)]
    found = {each.ref: each for each in (*near, *far)}
    copies = {ref for ref, item in found.items() if item.kind in ("Pod", "ReplicaSet") and owner(item)}
    left_out = {each.ref for each in own} | {ref for ref in copies if ref not in graph.sources}
    return [item for ref, item in found.items() if ref not in left_out]


def _each(graph: Graph, step: _Step, items: Iterable[Resource]) -> list[Resource]:
    return [each for item in {item.ref: item for item in items}.values() for each in step(graph, item)]


def _led_to(graph: Graph, item: Resource) -> Iterator[Resource]:
    """From a route, a Service, a policy or a pod to the workloads that it is for."""
    if item.runs_pods:
        yield from graph.existing([graph.root(item)])
        return
    targets = [*_named(graph, item), *(each for selection in selections(item) for each in _meant(graph, selection))]
    yield from targets
    yield from (each for service in (item, *targets) if service.kind == "Service" for each in graph.behind(service))


def _meant(graph: Graph, selection: Selector) -> list[Resource]:
    """For a selector that matches nothing, a few of those that it might have been for."""
    home = selection.namespace
    others = graph.workloads(home) if selection.kind == "Pod" else graph.of_kind(selection.kind, home)
    name = selection.holder.name
    return graph.selected(selection) or sorted(others, key=lambda each: -likeness(each.name, name))[:_SPARE]


def _named(graph: Graph, item: Resource) -> Iterator[Resource]:
    """For a name that leads nowhere, its namesakes, and the others of that kind that nothing uses."""
    for target in (each.target for each in references(item)):
        if found := list(filter(None, (graph.get(target), graph.makers.get(target)))):
            yield from found
        else:
            others = (Ref(target.kind, name, target.namespace) for name in graph.names(target.kind, target.namespace))
            spare = [graph.sources.get(ref) or graph.makers.get(ref) for ref in others if ref not in graph.users]
            yield from [*graph.namesakes(target), *filter(None, spare)][:_SPARE]


def _in_front(graph: Graph, item: Resource) -> list[Resource]:
    """With the Service of its own name, whose selector may be the fault."""
    namesake = Ref("Service", item.name, item.ref.namespace)
    return [*graph.in_front_of(item), *graph.existing([namesake])] if item.runs_pods else []


def _called(graph: Graph, item: Resource) -> Iterator[Resource]:
    """The Services whose names stand in its containers' settings, or in the ConfigMaps that it reads."""
    if not item.runs_pods:
        return
    told = [value for path, value in leaves(item.map(*spec_path(item))) if not _SETTINGS.isdisjoint(path)]
    told += [value for _, value in _config_entries(graph, item)]
    for host in possible_hosts("\n".join(map(str, told))):
        yield from graph.existing(ref for ref, _ in service_readings(host, item.ref.namespace))


def _callers(graph: Graph, services: set[Ref]) -> Iterator[Resource]:
    workloads = (item for item in graph.objects if item.runs_pods and not owner(item))
    return (item for item in workloads if services and any(each.ref in services for each in _called(graph, item)))


def _policies(graph: Graph, item: Resource) -> Iterator[Resource]:
    return (each.holder for each in graph.selecting(item))


def _governing(graph: Graph, item: Resource) -> Iterator[Resource]:
    yield from _policies(graph, item)
    if item.runs_pods:
        namespace, account = item.ref.namespace, service_account(item)
        # The cluster's own bindings reach every account through a group, and say nothing about this one.
        for binding in (*graph.everywhere("RoleBinding"), *bindings(graph, "")):
            if binds(binding, account) and not binding.name.startswith("system:"):
                yield from filter(None, (binding, role_of(graph, binding)))
        yield from (each for kind in ("ResourceQuota", "LimitRange") for each in graph.of_kind(kind, namespace))


def waited_on(graph: Graph, item: Resource, message: str) -> Iterator[Ref]:
    """Whose trouble may be all that is wrong with it: what it names, what makes that, and what its message names."""
    for target in (each.target for each in references(item) if not each.optional):
        yield graph.makers[target].ref if target in graph.makers else target
    for kind, namespace, name in _NAMED_IN_TEXT.findall(message):
        yield Ref(kind, name, namespace or item.ref.namespace)
    for _, entry in item.items("status", "resources") if row_of(item).deploys else ():
        yield Ref(str(entry.get("kind")), str(entry.get("name")), str(entry.get("namespace", "")))


def neighbourhood(graph: Graph, start: Iterable[Ref]) -> list[Resource]:
    """All of a small set of sources. Of a large one, what `start` names, selects, is selected by or mentions."""
    if len(graph.sources) <= _SMALL_ENOUGH:
        return list(graph.sources.values())
    found = _reached(graph, filter(None, map(graph.sources.get, start)), lambda item: item.ref in graph.sources)
    return [item for ref, item in graph.sources.items() if ref in found]


def bystanders(graph: Graph, target: Ref, logs: Sequence[Log]) -> set[Ref]:
    """The workloads of its namespace that `target` does not depend on, and what serves only those."""
    item = graph.get(target)
    if item is None or not (item.runs_pods or (item.kind == "Service" and graph.behind(item))):
        return set()
    start = graph.existing([root_of(item, graph.live), target])
    needed = _reached(graph, start, lambda _: True)
    # An address may be in an image or a Secret, and then only a log names it.
    told = (log.text for log in logs if any(log.pod.startswith(ref.name) for ref in needed))
    needed = _reached(graph, [*start, *_services_in(graph, " ".join(told), target.namespace)], lambda _: True)
    others = [each for each in graph.workloads(target.namespace) if each.ref not in needed]
    claims = (each.target for other in others for each in references(other) if each.target.kind == _CLAIM)
    services = (service.ref for other in others for service in graph.in_front_of(other))
    return {*(other.ref for other in others), *services, *claims} - needed


def _reached(graph: Graph, start: Iterable[Resource], is_followed: Callable[[Resource], bool]) -> set[Ref]:
    found: set[Ref] = set()
    waiting = list(start)
    while waiting:
        item = waiting.pop()
        if item.ref not in found:
            found.add(item.ref)
            waiting += filter(is_followed, _adjacent(graph, item))
    return found


def _adjacent(graph: Graph, item: Resource) -> Iterator[Resource]:
    namespace = item.ref.namespace
    named = (each.target for each in references(item))
    yield from graph.existing(ref for ref in named if item.kind != "Ingress" or ref.kind == "Service")
    yield from graph.behind(item) if item.kind == "Service" else ()
    if item.runs_pods:
        yield from graph.in_front_of(item)
        yield from (each for kind in _GOVERNING for each in graph.of_kind(kind, namespace))
        yield from graph.existing([Ref("Namespace", namespace)])
    if item.runs_pods or item.kind == "ConfigMap":
        yield from _services_in(graph, str(item.body), namespace)


def _services_in(graph: Graph, text: str, namespace: str) -> list[Resource]:
    words = set(re.findall(r"[a-z0-9-]+", text))
    return [service for service in graph.of_kind("Service", namespace) if service.name in words]


def service_at(host: str, namespace: str, graph: Graph) -> Resource | None:
    """The Service that this name leads to from a pod in `namespace`. It may begin with the name of a pod."""
    return next(filter(None, (graph.get(ref) for ref, _ in service_readings(host, namespace))), None)


def services_named(text: str, namespace: str, graph: Graph) -> Iterator[Resource]:
    return filter(None, (service_at(word, namespace, graph) for word in possible_hosts(text)))


def settings(workload: Resource, graph: Graph) -> Iterator[tuple[str, str]]:
    """Named text that its programs read: variables, arguments, probes and the entries of its ConfigMaps."""
    for container in containers(workload):
        yield from ((str(each.get("name")), str(each.get("value") or "")) for _, each in container.items("env"))
        for key in ("command", "args", "lifecycle", *PROBES):
            yield "", " " + " ".join(value for _, value in leaves(container.get(key)) if isinstance(value, str))
    yield from _config_entries(graph, workload)


def addresses(workload: Resource, graph: Graph) -> list[str]:
    """The hosts that its settings plainly tell it to connect to."""
    return list(dict.fromkeys(host for name, text in settings(workload, graph) for host in certain_hosts(name, text)))


def _config_entries(graph: Graph, workload: Resource) -> Iterator[tuple[str, str]]:
    maps = graph.existing(each.target for each in references(workload) if each.target.kind == "ConfigMap")
    return ((str(key), str(value)) for each in maps for key, value in each.map("data").items())
