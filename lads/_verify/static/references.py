"""The check that names, keys, selectors and ports lead somewhere.

A manifest may rightly name what lives elsewhere. So a link counts as broken only when both of its ends are in view,
when the cluster says so, or when its name is a slip for one that is in view and that nothing else uses.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from lads._kube.graph import Graph
from lads._kube.health import is_well, symptoms
from lads._kube.kinds import KindRow, Reference, Selector, data_keys, references, row_of, selections
from lads._kube.names import is_other_word, is_slip, slip_for
from lads._kube.pods import ROLLED_OUT, containers, pod_labels
from lads._kube.rbac import is_allowed, refusals
from lads._sources.workspace import Workspace
from lads._values.incidents import BEFORE_START, Incident
from lads._values.objects import Ref, Resource, leaves, multimap
from lads._values.results import Check, Violation

_NOT_FOUND = re.compile(r"not ?found|not exist", re.IGNORECASE)


def references_check(workspace: Workspace, incident: Incident) -> Check:
    """Staging's Service is not held against production's pods, but both may use what is deployed once."""
    violations: list[Violation] = []
    for own in workspace.environments:
        refs = {item.ref for item in own}
        links = _Links((*own, *(item for item in workspace.objects if item.ref not in refs)), incident)
        violations += (*(violation for item in own for violation in links.broken(item)), *links.refused())
    return Check("references", "failed" if violations else "passed", violations=tuple(violations))


class _Links:
    def __init__(self, objects: Sequence[Resource], incident: Incident) -> None:
        self._incident, self._evidence = incident, incident.evidence
        self._graph = Graph(objects, self._evidence.objects)
        found = symptoms(self._evidence, objects)
        self._symptoms = multimap((each.ref, each) for each in found)
        self._listed = {(ref.kind, ref.namespace) for ref in self._graph.live}
        warnings = [event.message for event in self._evidence.events if event.warning]
        self._complaints = "\n".join((*(each.detail for each in found), *warnings, *self._evidence.output))

    def broken(self, item: Resource) -> Iterator[Violation]:
        for reference in references(item):
            if not reference.optional:
                yield from self._reference(reference)
        for selection in selections(item):
            yield from self._selected_ports(selection)
        for container in containers(item):
            names = tuple(port["name"] for port in container.ports if "name" in port)
            for field in container.probe_ports():
                port = item.get(*field.path)
                if isinstance(port, str) and port not in names:
                    why = f"the probe asks for the port named {port}, which container {container.name} does not declare"
                    yield Violation("unknown-port", why, item.ref, field.path, names)
        path = ("spec", "selector", "matchLabels")
        written, live = item.map(*path), self._graph.live.get(item.ref, item).map(*path)
        if item.kind in ROLLED_OUT and written and live and written != live:
            why = f"a selector cannot change, and the live one is {live}"
            yield Violation("immutable-selector", why, item.ref, path)
        if item.kind == "Service" and not item.is_custom and item.map("spec", "selector"):
            yield from self._service(item)

    def refused(self) -> Iterator[Violation]:
        for refusal in refusals(self._evidence, self._incident.description, self._graph):
            if not is_allowed(self._graph, refusal):
                yield Violation("forbidden", refusal.quote, refusal.access.account)

    def _reference(self, reference: Reference) -> Iterator[Violation]:
        holder, wanted, graph = reference.holder, reference.target, self._graph
        target = graph.get(wanted)
        if target is None:
            names = tuple(graph.names(wanted.kind, wanted.namespace))
            if wanted not in graph.makers and self._is_missing(reference, names):
                yield Violation("missing-object", f"{wanted} does not exist", holder.ref, reference.path, names)
        elif ports := [port for _, port in target.items("spec", "ports")]:
            for path in reference.port_paths:
                own_key = "name" if path[-1] == "name" else "port"
                offered = tuple(str(port[own_key]) for port in ports if own_key in port)
                if (port := holder.get(*path)) and str(port) not in offered:
                    yield Violation("unknown-port", f"{wanted} has no port {port}", holder.ref, path, offered)
        elif (keys := tuple(data_keys(target))) and (wanted in graph.live or wanted not in graph.makers):
            # An object without any key is a shell that something else fills. Keys may be added to others too.
            has_key = {*keys, *(data_keys(graph.live[wanted]) if wanted in graph.live else ())}
            for path in reference.key_paths:
                if isinstance(key := holder.get(*path), str) and key not in has_key:
                    yield Violation("missing-key", f"{wanted} has no key {key}", holder.ref, path, keys)

    def _selected_ports(self, selection: Selector) -> Iterator[Violation]:
        """A monitor often lists a port that only some deployments switch on. It is broken if it finds none at all."""
        holder, selected = selection.holder, self._graph.selected(selection) if selection.port_paths else []
        ports = [port for item in selected for _, port in item.items("spec", "ports")]
        ports += [port for item in selected for container in containers(item) for port in container.ports]
        names = tuple(dict.fromkeys(str(port["name"]) for port in ports if "name" in port))
        if selected and not any(holder.get(*path) in names for path in selection.port_paths):
            for path in selection.port_paths:
                message = f"{selected[0].ref}, which it selects, has no port named {holder.get(*path)}"
                yield Violation("unknown-port", message, holder.ref, path, names)

    def _is_missing(self, reference: Reference, names: Sequence[str]) -> bool:
        holder, wanted, graph = reference.holder, reference.target, self._graph
        if wanted.name in ("default", "kube-root-ca.crt") and wanted.kind != "StorageClass":
            return False
        failing = self._symptoms.get(holder.ref, [])
        has_pods = holder.template_path is not None
        runs = holder.ref in graph.live and not failing and (has_pods or is_well(graph, holder.ref))
        quoted = (f'"{wanted.name}" not found', f"name {wanted.name} was found")
        if any(phrase in self._complaints for phrase in quoted) and not runs:
            return True
        if wanted.kind in self._evidence.not_seen:
            return False
        if holder.is_custom and not runs and graph.get(Ref(f"Cluster{wanted.kind}", wanted.name)):
            return True
        listed = (wanted.kind, wanted.namespace) in self._listed
        is_blocked = any(
            each.code in BEFORE_START or (not has_pods and _NOT_FOUND.search(each.detail)) for each in failing
        )
        if listed and (is_blocked or reference.beside or (wanted.kind == "Service" and not has_pods)):
            return True
        if runs or (graph.live and not listed and not is_blocked) or self._may_be_made(wanted):
            return False
        spare = [name for name in names if replace(wanted, name=name) not in graph.users]
        if reference.beside and not any(row_of(item).deploys for item in graph.objects):
            return bool(spare)
        meant = slip_for(wanted.name, names)
        return meant is not None and meant in spare and not is_other_word(wanted.name, meant)

    def _may_be_made(self, wanted: Ref) -> bool:
        """An operator that the table lacks often names what it makes after its own resource, or as a field says."""
        return any(
            item.name == wanted.name or any(value == wanted.name for _, value in leaves(item.map("spec")))
            for item in self._unknown_kinds
            if item.ref.namespace == wanted.namespace
        )

    @cached_property
    def _unknown_kinds(self) -> list[Resource]:
        known = (each for each in self._graph.objects if each.is_custom and each.template_path is None)
        return [item for item in known if row_of(item) == KindRow()]

    def _service(self, service: Resource) -> Iterator[Violation]:
        backends = self._graph.behind(service)
        if not backends and self._selects_nothing(service):
            selector = ", ".join(f"{key}={value}" for key, value in service.map("spec", "selector").items())
            yield Violation("selects-nothing", f"no pod has the labels {selector}", service.ref, ("spec", "selector"))
        ports = [port for workload in backends for container in containers(workload) for port in container.ports]
        names = tuple(dict.fromkeys(port["name"] for port in ports if "name" in port))
        is_served = service.ref in self._graph.live and len(service.items("spec", "ports")) > 1
        for path, port in service.items("spec", "ports") if backends else ():
            target = port.get("targetPort")
            # One Service often lists a port that only some deployments switch on, such as that of metrics.
            is_spare = (is_served or not self._graph.live) and len(service.items("spec", "ports")) > max(len(ports), 1)
            if isinstance(target, str) and target not in names and (not is_spare or slip_for(target, names)):
                message = f"no container behind the Service has a port named {target}"
                yield Violation("unknown-port", message, service.ref, (*path, "targetPort"), names)

    def _selects_nothing(self, service: Resource) -> bool:
        workloads = self._graph.workloads(service.ref.namespace)
        if service.ref in self._symptoms:
            return bool(workloads) and not self._evidence.not_seen & {"Pod", "Deployment"}
        if service.ref in self._graph.live and any(ref.kind.startswith("Endpoint") for ref in self._graph.live):
            return service.map("spec", "selector") != self._graph.live[service.ref].map("spec", "selector")
        selector = service.map("spec", "selector").items()
        unserved = [each for each in workloads if not self._graph.in_front_of(each)]
        pairs = ((str(value), str(pod_labels(each).get(key, ""))) for each in unserved for key, value in selector)
        return any(each.name == service.name for each in unserved) or any(is_slip(*pair) for pair in pairs)
