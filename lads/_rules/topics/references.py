"""Names of objects, keys and ports that lead nowhere, and selectors that match no pod.

Any name that exists would pass the checks, so a new one needs evidence.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from lads._kube.graph import Graph
from lads._kube.kinds import Reference, data_keys, matches, references, selections
from lads._kube.names import by_likeness, is_same_name, is_variant, likeness, slip_for, words
from lads._kube.pods import RUN_ONCE, containers, labels_path, owner, pod_labels, replicas
from lads._rules.cluster import Alarm, ClusterState
from lads._rules.registry import Clue, repairs, scans
from lads._rules.settings import backends, field_of, mounted_volumes, target_ports
from lads._rules.snapshot import InvalidField, change_of
from lads._sources.changes import without_hash
from lads._values.edits import Edit, ObjectField
from lads._values.findings import Candidate, Finding, Leeway, Strength, Suspect, likely_if, proven_if, suspects_of
from lads._values.incidents import Symptom
from lads._values.objects import Json, Ref, Resource, dotted, starts_with

_NAMED_KINDS = {kind.lower(): kind for kind in ("ConfigMap", "Secret", "PersistentVolumeClaim", "ServiceAccount")}
_DEFAULT_CLASS = ("metadata", "annotations", "ingressclass.kubernetes.io/is-default-class")


@repairs("missing-object")
def missing_object(invalid: InvalidField) -> Iterator[Finding]:
    item, graph = invalid.item, invalid.graph
    wanted = next(each.target for each in references(item) if each.path == invalid.path)
    twins = [each for each in references(item) if each.target == wanted]
    cures = []
    # A binding that names the account shows that it is wanted. Else it may be a slip for one that has rights.
    is_bound = any(each.kind.endswith("RoleBinding") for each in graph.users.get(wanted, ()))
    if (
        item.is_custom
        and invalid.path[-1] == "name"
        and (wider := graph.get(Ref(f"Cluster{wanted.kind}", wanted.name)))
    ):
        values = {field_of(item, *invalid.path[:-1], "kind"): wider.kind}
        cures.append(Candidate.setting(values, f"{wider.ref} has that very name", "proven"))
    for name, origin, strength in _other_objects(
        invalid, wanted, {item.get(*path) for each in twins for path in each.key_paths}
    ):
        cures.append(Candidate.setting({field_of(item, *each.path): name for each in twins}, origin, strength))
    if (is_bound or not cures) and wanted.kind == "ServiceAccount" and item.runs_pods:
        metadata = {"name": wanted.name} | (
            {"namespace": wanted.namespace} if item.get("metadata", "namespace") else {}
        )
        account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}
        cures.insert(0, Candidate.of(Edit("create", ObjectField(wanted), account), "the account that the pods name"))
    cures.sort(key=lambda each: each.strength != "proven")
    listing = f"{wanted.kind}s that exist: {', '.join(invalid.allowed[:12]) or 'none'}"
    finding = invalid.finding(*cures, facts=[listing], needs_evidence=True)
    reason = f"{wanted} does not exist, nothing else stands for it, and its content cannot be made up"
    steps = (f"Create {wanted}, or ask its owner to.", f"kubectl get {wanted.kind.lower()} --all-namespaces")
    yield finding if cures else finding.abstaining(reason, *steps, layer="dependency")


def _other_objects(invalid: InvalidField, wanted: Ref, keys: set[str]) -> list[tuple[str, str, Strength]]:
    """A pod starts on any ConfigMap or Secret, so one that only looks right is a guess."""
    graph, refs = invalid.graph, {name: replace(wanted, name=name) for name in invalid.allowed}

    def has_the_keys(name: str) -> bool:
        other = graph.get(refs[name])
        return other is None or keys <= set(data_keys(other)) or name == slip_for(wanted.name, refs)

    def exists(name: str) -> str:
        maker = graph.makers.get(refs[name])
        return f"{maker.ref} makes {refs[name]}" if maker else f"{refs[name]} exists"

    fitting = [name for name in refs if name not in ("default", "kube-root-ca.crt") and has_the_keys(name)]
    spare = [name for name in fitting if refs[name] not in graph.users]
    if (change := change_of(graph, invalid.field)) and change.old in fitting:
        return [(change.old, change.fact, "proven")]
    if len(same := [name for name in fitting if is_same_name(name, wanted.name)]) == 1:
        return [(same[0], f"{exists(same[0])}, the same name but for case or separators", "proven")]
    if len(hashed := [name for name in fitting if without_hash(wanted.kind, name) == wanted.name]) == 1:
        return [(hashed[0], f"{exists(hashed[0])}, which is that name with Kustomize's hash", "likely")]
    written = [other for name in spare if (other := graph.sources.get(refs[name]))]
    if len(written) == 1 and _confers_nothing(written[0]):
        return [(written[0].name, f"{written[0].ref} is unused, and has no rights that it could lend", "likely")]
    # Another Secret or claim may hold another service's credentials or data, so being the only one is not enough.
    is_sensitive = wanted.kind in ("Secret", "PersistentVolumeClaim", "PersistentVolume")
    alike, only = by_likeness(wanted.name, spare, 0.6), [each.name for each in written] or spare
    hints = [slip] if (slip := slip_for(wanted.name, fitting)) else []
    hints += [name for name in (fitting if keys else spare) if is_variant(wanted.name, name)]
    hints += [name for name in alike if not is_sensitive or words(name)[:1] == words(wanted.name)[:1]]
    hints += only if len(only) == 1 and not is_sensitive else []
    return [(name, f"{exists(name)}, and may be the one", "guess") for name in list(dict.fromkeys(hints))[:2]]


def _confers_nothing(account: Resource) -> bool:
    """An account that nothing names has no binding. An annotation may give it a role in a cloud."""
    extras = account.map("metadata", "annotations") or account.get("imagePullSecrets") or account.get("secrets")
    return account.kind == "ServiceAccount" and not extras


@repairs("missing-key")
def missing_key(invalid: InvalidField) -> Iterator[Finding]:
    reference = next(each for each in references(invalid.item) if invalid.path in each.key_paths)
    source, key, cure = reference.target, invalid.value, _other_key(invalid, reference)
    finding = invalid.finding(facts=[f"its keys are {', '.join(invalid.allowed[:20])}"], needs_evidence=True)
    reason = f"{source} lacks the key {key}. No other key stands for it, and its value cannot be made up"
    steps = (
        f"Ask the owner of {source} to add {key}.",
        f"kubectl -n {source.namespace} describe {str(source).lower()}",
    )
    yield finding.offering(cure) if cure else finding.abstaining(reason, *steps, layer="dependency")


def _other_key(invalid: InvalidField, reference: Reference) -> Candidate | None:
    item, field, source, key = invalid.item, invalid.field, reference.target, str(invalid.value)
    if (change := change_of(invalid.graph, field)) and change.old in invalid.allowed:
        return Candidate.of(change.undo, change.fact, "proven")
    if slip := slip_for(key, invalid.allowed):
        return Candidate.setting(
            {field: slip}, f"{source} has the key {slip}", proven_if(is_same_name(key, slip), "guess")
        )
    taken = {item.get(*path) for each in references(item) if each.target == source for path in each.key_paths}
    free = [name for name in invalid.allowed if name not in taken]
    akin = [
        name for name in free if is_variant(key, name) or (len(invalid.allowed) == 1 and {*words(name)} & {*words(key)})
    ]
    if source.kind == "ConfigMap":
        akin = akin or by_likeness(key, free, 0.6)
    if len(akin) == 1:
        return Candidate.setting({field: akin[0]}, f"{akin[0]} is the only such key of {source}", "guess")
    holders = [each for each in invalid.graph.of_kind(source.kind, source.namespace) if key in data_keys(each)]
    # A bare `password` in another Secret is some other password.
    if len(holders) == 1 and (source.kind == "ConfigMap" or len(words(key)) > 1):
        origin = f"{holders[0].ref} is the only one with the key {key}"
        return Candidate.setting({field_of(item, *reference.path): holders[0].name}, origin, "guess")
    return None


@repairs("unknown-port")
def unknown_port(invalid: InvalidField) -> Iterator[Finding]:
    item, field, written = invalid.item, invalid.field, invalid.value
    own = [each for each in containers(item) if starts_with(invalid.path, each.path)]
    declared = [
        port for each in (backends(invalid.graph, item) if item.kind == "Service" else own) for port in each.ports
    ]
    offered = list(dict.fromkeys(port.get("name", port["containerPort"]) for port in declared))
    if item.kind == "Service":
        taken = [port.get("targetPort") for _, port in item.items("spec", "ports")]
        offered = [port for port in offered if port not in taken] or offered
    elif not item.runs_pods:
        offered = [int(port) if isinstance(written, int) else port for port in invalid.allowed]
    same = [port["containerPort"] for port in declared if str(port["containerPort"]) == written]
    same += [port for port in offered if is_same_name(str(written), str(port))]
    # A monitor, or one of a Service's several ports, may be meant for a port that was never declared.
    is_for_any = not any(selections(item)) and len(item.items("spec", "ports")) <= 1
    meant, cures = same[:1] or (offered if len(offered) == 1 and is_for_any else []), []
    for port in meant or sorted(offered, key=lambda port: -likeness(str(written), str(port)))[:3]:
        leeway = Leeway(field, also=tuple(each["containerPort"] for each in declared if each.get("name") == port))
        cures.append(
            Candidate.setting({field: port}, f"the port on offer is {port}", proven_if(meant, "guess"), [leeway])
        )
    fact = f"the ports on offer: {', '.join(map(str, offered)) or 'none'}"
    yield invalid.finding(*cures, facts=[fact], narrow=bool(offered), needs_evidence=bool(offered))


@repairs("selects-nothing")
def selects_nothing(invalid: InvalidField) -> Iterator[Finding]:
    graph, service = invalid.graph, invalid.item
    workloads = (item for item in graph.workloads(service.ref.namespace) if item.kind not in RUN_ONCE)
    ranked = sorted(((_affinity(graph, service, item), item) for item in workloads), key=lambda pair: -pair[0])[:3]
    facts = [f"the pods of {item.ref} have the labels {_pairs(pod_labels(item))}" for _, item in ranked]
    if not ranked or ranked[0][0] < 2:
        reason = f"no workload here looks like the one that {service.ref} is for"
        step = f"kubectl -n {service.ref.namespace} get pods --show-labels"
        yield invalid.finding(facts=facts, needs_evidence=True).abstaining(reason, step, layer="dependency")
        return
    is_clear, cures = len(ranked) == 1 or ranked[0][0] - ranked[1][0] >= 1, []
    for _, item in ranked[: 1 if is_clear else 2]:
        origin = f"the labels of {item.ref}, whose name and ports fit the Service"
        cures.append(
            Candidate.of(_select(graph, service, item), origin, _tie(graph, service, item) if is_clear else "guess")
        )
    suspects = (Suspect(field_of(service, *invalid.path, key)) for key in _unmet(invalid.value, ranked[0][1]))
    yield invalid.finding(*cures, facts=facts, suspects=suspects, needs_evidence=True)


def _pairs(labels: Json) -> str:
    return ", ".join(f"{key}={value}" for key, value in labels.items())


def _unmet(selector: Json, workload: Resource) -> Json:
    return {key: value for key, value in selector.items() if pod_labels(workload).get(key) != value}


def _selects_only(graph: Graph, selector: Json, workload: Resource) -> bool:
    selected = graph.behind(Resource(workload.ref, {"spec": {"selector": selector}}))
    return [each.ref for each in selected] == [workload.ref]


def _affinity(graph: Graph, service: Resource, workload: Resource) -> float:
    """How much speaks for this workload being the one that the Service is for."""
    labels, selector, alike = pod_labels(workload), service.map("spec", "selector"), 0.0
    for key, value in selector.items():
        values = [labels[key]] if key in labels else labels.values()
        alike += max((likeness(str(value), str(own)) for own in values), default=0)
    ports = [(port.get("name"), port["containerPort"]) for each in containers(workload) for port in each.ports]
    serves = any(target in port for port in ports for target in target_ports(service).values())
    is_taken = bool(graph.in_front_of(workload))
    return 1.5 * alike / len(selector) + 2 * likeness(service.name, workload.name) + serves - 0.5 * is_taken


def _tie(graph: Graph, service: Resource, workload: Resource) -> Strength:
    """Any pod that listens would answer, so more than a likeness of labels must tie the two together."""
    labels, selector = pod_labels(workload), service.map("spec", "selector")
    agreed = {key: value for key, value in selector.items() if is_same_name(str(value), str(labels.get(key, "")))}
    if is_same_name(service.name, workload.name) or agreed == selector:
        return "proven"
    is_singled_out = all(value in labels.values() for value in selector.values()) or _selects_only(
        graph, agreed, workload
    )
    return likely_if(is_singled_out and not graph.in_front_of(workload))


def _select(graph: Graph, service: Resource, workload: Resource) -> list[Edit]:
    selector, labels = service.map("spec", "selector"), pod_labels(workload)
    edits, kept = [], {key: labels[key] for key in selector if key in labels}
    for key, value in _unmet(selector, workload).items():
        field = field_of(service, "spec", "selector", key)
        if key in labels:
            edits.append(Edit("set", field, labels[key]))
        elif renamed := next((own for own in labels if labels[own] == value and own not in kept), None):
            kept[renamed] = value
            edits.append(Edit("rename", field, renamed))
        else:
            edits.append(Edit("remove", field))
    if _selects_only(graph, kept, workload):
        return edits
    own_selector = workload.map("spec", "selector", "matchLabels") or labels
    return [Edit("set", field_of(service, "spec", "selector"), own_selector)]


def _relabelling(item: Resource, selector: Json) -> list[Edit]:
    return [
        Edit("set", field_of(item, *labels_path(item), key), value) for key, value in _unmet(selector, item).items()
    ]


@repairs("selector-mismatch")
def selector_mismatch(invalid: InvalidField) -> Iterator[Finding]:
    item, place = invalid.item, ("spec", "selector", "matchLabels")
    selector, labels, live = item.map(*place), pod_labels(item), invalid.graph.live.get(item.ref)
    unmet = _unmet(selector, item)
    relabel = Candidate.of(_relabelling(item, selector), "the labels that the workload's selector asks for")
    values = {field_of(item, *place, key): labels[key] for key in unmet if key in labels}
    cures, reselect = [relabel], Candidate.setting(values, "the labels that the pods carry")
    if len(values) == len(unmet) and not (live and live.map(*place) == selector):
        # Another selector that agrees with the pods shows that the written one is the odd one out.
        agrees = live or any(unmet.keys() & each.map(*path).keys() for each, path in invalid.graph.selecting_only(item))
        cures.insert(0 if agrees else 1, reselect)
    yield invalid.finding(*cures, suspects=suspects_of([relabel, reselect]))


@repairs("immutable-selector")
def immutable_selector(invalid: InvalidField) -> Iterator[Finding]:
    kept = invalid.graph.live[invalid.item.ref].map(*invalid.path)
    edits = (Edit("set", invalid.field, kept), *_relabelling(invalid.item, kept))
    cure = Candidate(edits, "the selector that the live object has", "proven")
    yield invalid.finding(cure, suspects=suspects_of([cure]))


def idle_selectors(graph: Graph) -> Iterator[Finding]:
    """Policies, budgets and monitors that select nothing. A running pod may have labels that its template lacks."""
    for selection in (each for item in graph.sources.values() for each in selections(item)):
        holder, kind, namespace = selection.holder, selection.kind, selection.namespace
        known = {item.ref: pod_labels(item) for item in graph.workloads(namespace) if kind == "Pod"}
        known |= {item.ref: item.labels for item in graph.of_kind(kind, namespace)}
        if not known or any(matches(selection.selector, labels) for labels in known.values()):
            continue
        written, cures = holder.map(*selection.path, "matchLabels"), []
        fields = {key: field_of(holder, *selection.path, "matchLabels", key) for key in written}
        for key, value in written.items():
            for other in by_likeness(str(value), {str(each[key]) for each in known.values() if key in each}, 0.6):
                if any(matches({"matchLabels": written | {key: other}}, labels) for labels in known.values()):
                    strength = proven_if(is_same_name(str(value), other), "guess")
                    cures.append(
                        Candidate.setting({fields[key]: other}, f"the label {key}={other} is in use", strength)
                    )
        summary = f"{holder.ref} selects {_pairs(written) or selection.selector}, which no {kind} in view has"
        evidence = (summary, *[f"{ref} has {_pairs(labels)}" for ref, labels in known.items()][:6])
        suspects = tuple(map(Suspect, fields.values() or [field_of(holder, *selection.path)]))
        symptom = Symptom(holder.ref, "unreachable", summary, doubtful=not cures)
        finding = Finding(holder.ref, "selects-nothing", summary, evidence, suspects, symptoms=(symptom,))
        yield finding.offering(*cures[:2], narrow=False)


def lacks_object(holder: Ref, wanted: Ref, *evidence: str) -> Alarm:
    own = Finding(holder, "missing-object", f"{holder} needs {wanted}, which does not exist", evidence)
    return Alarm(own, shared=Finding(wanted, own.fault, f"{wanted} does not exist"))


def _lacks_key(holder: Ref, source: Ref, key: str, *evidence: str) -> Alarm:
    return Alarm(Finding(holder, "missing-key", f"{holder} needs the key {key}, which {source} lacks", evidence))


def not_found(graph: Graph, finding: Finding, message: str) -> Alarm | None:
    holder = finding.target
    if found := re.search(rf'({"|".join(_NAMED_KINDS)}) "([^"]+)" not found', message):
        wanted = Ref(_NAMED_KINDS[found[1]], found[2], holder.namespace)
        maker = graph.makers.get(wanted)
        return replace(lacks_object(holder, wanted, *finding.evidence), upstream=(maker.ref,) if maker else ())
    if found := re.search(r"couldn't find key (\S+) in (ConfigMap|Secret) [^/]+/(\S+)", message):
        return _lacks_key(holder, Ref(found[2], found[3], holder.namespace), found[1], *finding.evidence)
    return None


@scans()
def missing_configuration(cluster: ClusterState) -> Iterator[Alarm]:
    """The pods that run now may be older than the loss. The next ones would not start."""
    kinds = ("Deployment", "StatefulSet", "DaemonSet", "CronJob")
    workloads = (item for kind in kinds for item in cluster.graph.everywhere(kind))
    for workload in (item for item in workloads if replicas(item) and not item.get("spec", "suspend")):
        for reference in filter(_is_needed, references(workload)):
            wanted, fact = reference.target, f"{dotted(reference.path, workload.body)}: {reference.target.name}"
            if cluster.lacks(wanted):
                yield lacks_object(workload.ref, wanted, fact)
            elif source := cluster.graph.get(wanted):
                keys = (workload.get(*path) for path in reference.key_paths)
                yield from (_lacks_key(workload.ref, wanted, key, fact) for key in keys if key not in data_keys(source))


def _is_needed(reference: Reference) -> bool:
    if reference.target.kind != "ConfigMap" or reference.optional or reference.target.name == "kube-root-ca.crt":
        return False
    if "volumes" not in reference.path:
        return True
    # The kubelet passes over a volume that no container mounts.
    volume = reference.holder.get(*reference.path[: reference.path.index("volumes") + 2], "name")
    return volume in mounted_volumes(reference.holder)


@scans(by=Clue.PROBE)
def services_without_pods(cluster: ClusterState) -> Iterator[Alarm]:
    graph = cluster.graph
    for service in filter(cluster.is_down, graph.everywhere("Service")):
        ref, templates, selector = service.ref, graph.behind(service), service.map("spec", "selector")
        behind = tuple(dict.fromkeys((*map(graph.root, cluster.selected(service)), *(item.ref for item in templates))))
        if selector and not behind and cluster.sees_workloads:
            fact = f"no pod or workload has the labels {_pairs(selector)}"
            # Operators keep Services for roles that no pod has at the moment, such as a read replica's.
            yield Alarm(Finding(ref, "selects-nothing", f"{ref} selects no pods", (fact,)), quiet=bool(owner(service)))
            continue
        down = Finding(ref, "no-endpoints", f"{ref} has no ready endpoints", layer="dependency")
        yield Alarm(down, behind, quiet=True)
        for idle in (item.ref for item in templates if not replicas(item)):
            finding = Finding(idle, "scaled-to-zero", f"{idle} is scaled to zero", (down.summary,), layer="dependency")
            yield Alarm(finding, quiet=True)


@scans(by=Clue.PROBE)
def ingress_backends(cluster: ClusterState) -> Iterator[Alarm]:
    for ingress in cluster.graph.everywhere("Ingress"):
        ref, routes = ingress.ref, [each for each in references(ingress) if each.target.kind == "Service"]
        for route in routes:
            port, service = ingress.map(*route.path[:-1], "port"), cluster.graph.get(route.target)
            wanted = port.get("number") or port.get("name")
            offered = [each for _, each in service.items("spec", "ports")] if service else []
            # The AWS load balancer controller takes this port name to mean an action, and no Service.
            if cluster.lacks(route.target) and wanted != "use-annotation":
                yield lacks_object(ref, route.target, f"its backend is {route.target}")
            elif offered and not any(wanted in (each["port"], each.get("name")) for each in offered):
                summary = f"{ref} sends to port {wanted}, which {route.target} does not offer"
                fact = f"{route.target} offers {', '.join(str(each['port']) for each in offered)}"
                yield Alarm(Finding(ref, "unknown-port", summary, (fact,)))
        down = Finding(ref, "no-endpoints", f"{ref} has a backend that is down", layer="dependency")
        yield Alarm(down, tuple(route.target for route in routes), quiet=True)


@scans(by=Clue.PROBE)
def ingress_classes(cluster: ClusterState) -> Iterator[Alarm]:
    """Some controllers serve an Ingress whatever its class. One that has an address has been taken."""
    classes = cluster.graph.of_kind("IngressClass")
    evidence = (f"it has no address; the classes are: {', '.join(each.name for each in classes) or 'none'}",)
    for ingress in cluster.graph.everywhere("Ingress") if cluster.sees("IngressClass") else ():
        ref, name = ingress.ref, ingress.get("spec", "ingressClassName")
        by_annotation = ingress.get("metadata", "annotations", "kubernetes.io/ingress.class")
        if by_annotation or ingress.get("status", "loadBalancer", "ingress"):
            continue
        if name and cluster.lacks(wanted := Ref("IngressClass", name)):
            own = Finding(ref, "ingress-class", f"{ref} names {wanted}, which does not exist", evidence)
            yield Alarm(own, shared=Finding(wanted, own.fault, f"{wanted} does not exist", layer="cluster"))
        elif not name and classes and not any(each.get(*_DEFAULT_CLASS) == "true" for each in classes):
            yield Alarm(Finding(ref, "ingress-class", f"{ref} names no class, and none is the default", evidence))
