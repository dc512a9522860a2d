"""Selectors of workloads, Services and policies that match no pod."""

from collections.abc import Iterator
from dataclasses import replace

from lads._kube.graph import Graph
from lads._kube.kinds import Selection, matches, selections
from lads._kube.names import by_likeness, is_same_name, likeness
from lads._kube.pods import RUN_ONCE, containers, labels_path, pod_labels
from lads._rules.history import change_of
from lads._rules.registry import repairs
from lads._rules.snapshot import Snapshot
from lads._rules.topics.references import dangling
from lads._values.edits import Edit, ObjectField
from lads._values.findings import Candidate, Finding, Strength, Suspect, likely_if
from lads._values.incidents import Symptom
from lads._values.objects import Json, Resource
from lads._values.results import Violation


@repairs("selects-nothing")
def selects_nothing(snapshot: Snapshot, service: Resource, violation: Violation, finding: Finding) -> Finding:
    selector = service.map("spec", "selector")
    workloads = [item for item in snapshot.graph.workloads(service.ref.namespace) if item.kind not in RUN_ONCE]
    ranked = sorted(((_affinity(snapshot, service, item), item) for item in workloads), key=lambda pair: -pair[0])[:3]
    facts = [f"the pods of {item.ref} have the labels {_pairs(item)}" for _, item in ranked]
    finding = dangling(finding, *facts)
    off = (key for key in selector if ranked and pod_labels(ranked[0][1]).get(key) != selector[key])
    suspects = tuple(Suspect(ObjectField(service.ref, (*violation.path, key))) for key in off)
    if not ranked or ranked[0][0] < 2:
        steps = (f"kubectl -n {service.ref.namespace} get pods --show-labels",)
        return replace(finding, layer="dependency").handled(
            abstention=f"no workload here looks like the one that {service.ref} is for", next_steps=steps
        )
    is_clear = len(ranked) == 1 or ranked[0][0] - ranked[1][0] >= 1
    candidates = tuple(
        Candidate(
            _select(snapshot, service, item),
            f"the labels of {item.ref}, whose name and ports fit the Service",
            _strength(snapshot, service, item) if is_clear else "guess",
        )
        for _, item in ranked[: 1 if is_clear else 2]
    )
    return replace(finding, suspects=suspects or (Suspect(ObjectField(service.ref, violation.path)),)).handled(
        candidates=candidates
    )


def _strength(snapshot: Snapshot, service: Resource, workload: Resource) -> Strength:
    """Any pod that listens would answer, so more than a likeness of labels must tie the two together."""
    labels, selector = pod_labels(workload), service.map("spec", "selector")
    agreed = {key: value for key, value in selector.items() if is_same_name(str(value), str(labels.get(key, "")))}
    if is_same_name(service.name, workload.name) or len(agreed) == len(selector):
        return "proven"
    rest = snapshot.graph.behind(Resource(service.ref, {"spec": {"selector": agreed}}))
    has_own_value = all(value in labels.values() for value in selector.values())
    is_singled_out = has_own_value or [each.ref for each in rest] == [workload.ref]
    return likely_if(is_singled_out and not snapshot.graph.in_front_of(workload))


def _pairs(workload: Resource) -> str:
    return ", ".join(f"{key}={value}" for key, value in pod_labels(workload).items())


def _affinity(snapshot: Snapshot, service: Resource, workload: Resource) -> float:
    """How much speaks for this workload being the one that the Service is for."""
    labels, selector = pod_labels(workload), service.map("spec", "selector")
    alike = sum(
        max(
            (likeness(str(value), str(own)) for own in ([labels[key]] if key in labels else labels.values())), default=0
        )
        for key, value in selector.items()
    )
    targets = [port.get("targetPort", port.get("port")) for _, port in service.items("spec", "ports")]
    serves = any(
        target in (port.get("name"), port["containerPort"])
        for container in containers(workload)
        for port in container.ports
        for target in targets
    )
    is_taken = bool(snapshot.graph.in_front_of(workload))
    return 1.5 * alike / len(selector) + 2 * likeness(service.name, workload.name) + serves - 0.5 * is_taken


def _select(snapshot: Snapshot, service: Resource, workload: Resource) -> tuple[Edit, ...]:
    selector, labels = service.map("spec", "selector"), pod_labels(workload)
    off = [key for key, value in selector.items() if labels.get(key) != value]
    change = next(
        filter(
            None,
            (
                change_of(snapshot.graph, workload, ObjectField(workload.ref, (*labels_path(workload), key)))
                for key in off
            ),
        ),
        None,
    )
    if change:
        return (change.undo,)
    edits, kept = [], {key: labels[key] for key in selector if key in labels}
    for key in off:
        field = ObjectField(service.ref, ("spec", "selector", key))
        renamed = next((own for own, value in labels.items() if value == selector[key] and own not in kept), None)
        if key in labels:
            edits.append(Edit("set", field, labels[key]))
        elif renamed:
            kept[renamed] = labels[renamed]
            edits.append(Edit("rename", field, renamed))
        else:
            edits.append(Edit("remove", field))
    caught = snapshot.graph.behind(Resource(service.ref, {"spec": {"selector": kept}}))
    if [item.ref for item in caught] == [workload.ref]:
        return tuple(edits)
    return (
        Edit(
            "set",
            ObjectField(service.ref, ("spec", "selector")),
            workload.map("spec", "selector", "matchLabels") or labels,
        ),
    )


@repairs("selector-mismatch")
def selector_mismatch(snapshot: Snapshot, item: Resource, violation: Violation, finding: Finding) -> Finding:
    place = ("spec", "selector", "matchLabels")
    selector, labels = item.map(*place), pod_labels(item)
    off = [key for key in selector if labels.get(key) != selector[key]]
    relabel = tuple(Edit("set", ObjectField(item.ref, (*labels_path(item), key)), selector[key]) for key in off)
    reselect = tuple(Edit("set", ObjectField(item.ref, (*place, key)), labels[key]) for key in off if key in labels)
    candidates = [Candidate(relabel, "the labels that the workload's selector asks for")]
    live = snapshot.graph.live.get(item.ref)
    if len(reselect) == len(off) and not (live and live.map(*place) == selector):
        # Another selector that agrees with the pods shows that the written one is the odd one out.
        agrees = live or any(
            key in each.map(*path) for each, path in snapshot.graph.selecting_only(item) for key in off
        )
        candidates.insert(0 if agrees else 1, Candidate(reselect, "the labels that the pods carry"))
    suspects = tuple(Suspect(edit.target) for edit in (*relabel, *reselect))
    return replace(finding, suspects=suspects).handled(candidates=tuple(candidates))


@repairs("immutable-selector")
def immutable_selector(snapshot: Snapshot, item: Resource, violation: Violation, finding: Finding) -> Finding:
    kept = snapshot.graph.live[item.ref].map(*violation.path)
    relabel = (
        Edit("set", ObjectField(item.ref, (*labels_path(item), key)), value)
        for key, value in kept.items()
        if pod_labels(item).get(key) != value
    )
    edits = (Edit("set", ObjectField(item.ref, violation.path), kept), *relabel)
    suspects = tuple(Suspect(edit.target) for edit in edits)
    return replace(finding, suspects=suspects).handled(
        candidates=(Candidate(edits, "the selector that the live object has", "proven"),)
    )


def idle_selectors(snapshot: Snapshot) -> Iterator[Finding]:
    graph = snapshot.graph
    for selection in (each for item in graph.sources.values() for each in selections(item)):
        holder, known = selection.holder, _labels_in_view(graph, selection)
        if not known or any(matches(selection.selector, labels) for labels in known.values()):
            continue
        written = holder.map(*selection.path, "matchLabels")
        wanted = ", ".join(f"{key}={value}" for key, value in written.items()) or str(selection.selector)
        summary = f"{holder.ref} selects {wanted}, which no {selection.kind} in view has"
        facts = [f"{name} has {', '.join(f'{k}={v}' for k, v in labels.items())}" for name, labels in known.items()]
        fields = {key: ObjectField(holder.ref, (*selection.path, "matchLabels", key)) for key in written}
        candidates = [
            Candidate.setting(
                {fields[key]: value},
                f"the label {key}={value} is in use",
                "proven" if is_same_name(str(written[key]), value) else "guess",
            )
            for key in written
            for value in by_likeness(str(written[key]), {str(each[key]) for each in known.values() if key in each}, 0.6)
            if any(matches({"matchLabels": written | {key: value}}, labels) for labels in known.values())
        ]
        yield Finding(
            holder.ref,
            "selects-nothing",
            summary,
            (summary, *facts[:6]),
            tuple(map(Suspect, fields.values())) or (Suspect(ObjectField(holder.ref, selection.path)),),
            symptoms=(Symptom(holder.ref, "unreachable", summary, doubtful=not candidates),),
        ).handled(candidates=tuple(candidates[:2]), narrow=False)


def _labels_in_view(graph: Graph, selection: Selection) -> dict[str, Json]:
    """A running pod may have labels that its template lacks."""
    namespace = selection.namespace
    templates = graph.workloads(namespace) if selection.kind == "Pod" else []
    return {
        **{str(item.ref): pod_labels(item) for item in templates},
        **{str(item.ref): item.labels for item in graph.of_kind(selection.kind, namespace)},
    }
