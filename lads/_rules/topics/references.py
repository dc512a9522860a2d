"""Names of objects, keys and ports that lead nowhere."""

from collections.abc import Sequence
from dataclasses import replace

from lads._kube.graph import Graph
from lads._kube.kinds import Reference, data_keys, references, selections
from lads._kube.names import by_likeness, is_same_name, likeness, slip_for, words
from lads._kube.pods import containers
from lads._rules.history import change_of
from lads._rules.registry import repairs
from lads._rules.snapshot import Snapshot
from lads._sources.changes import without_hash
from lads._values.edits import Edit, ObjectField
from lads._values.findings import Candidate, Finding, Leeway, Strength, proven_if
from lads._values.objects import Ref, Resource
from lads._values.results import Violation


def dangling(finding: Finding, *facts: str) -> Finding:
    """Any name that exists would pass the checks, so the new one needs evidence."""
    return replace(finding, evidence=(*finding.evidence, *facts)).handled(needs_evidence=True)


def _is_variant(one: str, other: str) -> bool:
    """Whether one name is the other with words added, as a prefix or a renaming leaves them."""
    mine, theirs = set(words(one)), set(words(other))
    return mine <= theirs or theirs <= mine


@repairs("missing-object")
def missing_object(snapshot: Snapshot, item: Resource, violation: Violation, finding: Finding) -> Finding:
    reference = next(each for each in references(item) if each.path == violation.path)
    wanted = reference.target
    listing = f"{wanted.kind}s that exist: {', '.join(violation.allowed[:12]) or 'none'}"
    finding = dangling(finding, listing)
    twins = [each.path for each in references(item) if each.target == wanted]
    candidates = tuple(
        Candidate(tuple(Edit("set", ObjectField(item.ref, path), name) for path in twins), origin, strength)
        for name, origin, strength in _other_objects(snapshot, reference, violation.allowed)
    )
    wider = Ref(f"Cluster{wanted.kind}", wanted.name)
    if item.is_custom and violation.path[-1] == "name" and snapshot.graph.get(wider):
        values = {ObjectField(item.ref, (*violation.path[:-1], "kind")): wider.kind}
        candidates = (Candidate.setting(values, f"{wider} has that very name", "proven"), *candidates)
    # A binding that names the account shows that it is wanted. Else it may be a slip for one that has rights.
    is_bound = any(each.kind.endswith("RoleBinding") for each in snapshot.graph.users.get(wanted, ()))
    if (is_bound or not candidates) and wanted.kind == "ServiceAccount" and item.template_path is not None:
        account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": wanted.name}}
        if item.get("metadata", "namespace"):
            account["metadata"] = {"name": wanted.name, "namespace": wanted.namespace}
        candidates = (
            Candidate((Edit("create", ObjectField(wanted), account),), "the account that the pods name"),
            *candidates,
        )
    if candidates:
        return finding.handled(candidates=tuple(sorted(candidates, key=lambda each: each.strength != "proven")))
    return replace(finding, layer="dependency").handled(
        abstention=f"{wanted} does not exist, nothing else stands for it, and its content cannot be made up",
        next_steps=(f"Create {wanted}, or ask its owner to.", f"kubectl get {wanted.kind.lower()} --all-namespaces"),
    )


def _other_objects(snapshot: Snapshot, reference: Reference, names: Sequence[str]) -> list[tuple[str, str, Strength]]:
    """A pod starts on any ConfigMap or Secret, so one that only looks right is a guess."""
    holder, wanted, graph = reference.holder, reference.target, snapshot.graph
    needed = {holder.get(*path) for each in references(holder) if each.target == wanted for path in each.key_paths}

    def has_the_keys(name: str) -> bool:
        other = graph.get(replace(wanted, name=name))
        return other is None or needed <= set(data_keys(other)) or name == slip_for(wanted.name, names)

    def exists(name: str) -> str:
        maker = graph.makers.get(replace(wanted, name=name))
        return f"{maker.ref} makes {wanted.kind}/{name}" if maker else f"{wanted.kind}/{name} exists"

    fitting = [name for name in names if name not in ("default", "kube-root-ca.crt") and has_the_keys(name)]
    spare = [name for name in fitting if replace(wanted, name=name) not in graph.users]
    if (change := change_of(graph, holder, ObjectField(holder.ref, reference.path))) and change.old in fitting:
        return [(change.old, change.fact, "proven")]
    if len(same := [name for name in fitting if is_same_name(name, wanted.name)]) == 1:
        return [(same[0], f"{exists(same[0])}, the same name but for case or separators", "proven")]
    if len(hashed := [name for name in fitting if without_hash(wanted.kind, name) == wanted.name]) == 1:
        return [(hashed[0], f"{exists(hashed[0])}, which is that name with Kustomize's hash", "likely")]
    written = [other for name in spare if (other := graph.sources.get(replace(wanted, name=name)))]
    if len(written) == 1 and _confers_nothing(graph, written[0]):
        return [(written[0].name, f"{written[0].ref} is unused, and has no rights that it could lend", "likely")]
    near = [name for name in (fitting if needed else spare) if _is_variant(wanted.name, name)]
    # Another Secret or claim may hold another service's credentials or data, so being the only one is not enough.
    is_sensitive = wanted.kind in ("Secret", "PersistentVolumeClaim", "PersistentVolume")
    alike = by_likeness(wanted.name, spare, 0.6)
    alike = [name for name in alike if not is_sensitive or words(name)[:1] == words(wanted.name)[:1]]
    only = [each.name for each in written] or spare
    hints = [*filter(None, [slip_for(wanted.name, fitting)]), *near, *alike]
    hints += only if len(only) == 1 and not is_sensitive else []
    return [(name, f"{exists(name)}, and may be the one", "guess") for name in list(dict.fromkeys(hints))[:2]]


def _confers_nothing(graph: Graph, account: Resource) -> bool:
    """An account that nothing names has no binding. An annotation may give it a role in a cloud."""
    return account.kind == "ServiceAccount" and not (
        account.map("metadata", "annotations") or account.get("imagePullSecrets") or account.get("secrets")
    )


@repairs("missing-key")
def missing_key(snapshot: Snapshot, item: Resource, violation: Violation, finding: Finding) -> Finding:
    reference = next(each for each in references(item) if violation.path in each.key_paths)
    source, field, key = reference.target, ObjectField(item.ref, violation.path), str(item.get(*violation.path))
    finding = dangling(finding, f"its keys are {', '.join(violation.allowed[:20])}")
    taken = {item.get(*path) for each in references(item) if each.target == source for path in each.key_paths}
    free = [name for name in violation.allowed if name not in taken]
    akin = [name for name in free if _is_variant(key, name)]
    if not akin and len(violation.allowed) == 1:
        akin = [name for name in free if set(words(name)) & set(words(key))]
    if source.kind == "ConfigMap":
        akin = akin or by_likeness(key, free, 0.6)
    change = change_of(snapshot.graph, item, field)
    if change and change.old in violation.allowed:
        candidate = Candidate((change.undo,), change.fact, "proven")
    elif name := slip_for(key, violation.allowed):
        strength = proven_if(is_same_name(key, name), "guess")
        candidate = Candidate((Edit("set", field, name),), f"{source} has the key {name}", strength)
    elif len(akin) == 1:
        candidate = Candidate((Edit("set", field, akin[0]),), f"{akin[0]} is the only such key of {source}", "guess")
    elif len(holders := _holders_of(snapshot, source, key)) == 1:
        edit = Edit("set", ObjectField(item.ref, reference.path), holders[0].name)
        candidate = Candidate((edit,), f"{holders[0].ref} is the only one with the key {key}", "guess")
    else:
        return replace(finding, layer="dependency").handled(
            abstention=f"{source} lacks the key {key}. No other key stands for it, and its value cannot be made up",
            next_steps=(
                f"Ask the owner of {source} to add {key}.",
                f"kubectl -n {source.namespace} describe {str(source).lower()}",
            ),
        )
    return finding.handled(candidates=(candidate,))


def _holders_of(snapshot: Snapshot, source: Ref, key: str) -> list[Resource]:
    # A bare `password` in another Secret is some other password.
    is_specific = source.kind == "ConfigMap" or len(words(key)) > 1
    return [
        item for item in snapshot.graph.of_kind(source.kind, source.namespace) if is_specific and key in data_keys(item)
    ]


@repairs("unknown-port")
def unknown_port(snapshot: Snapshot, item: Resource, violation: Violation, finding: Finding) -> Finding:
    field, written = ObjectField(item.ref, violation.path), item.get(*violation.path)
    if item.kind != "Service" and item.template_path is None:
        declared = []
        offered: list[object] = [int(port) if isinstance(written, int) else port for port in violation.allowed]
    else:
        pods = snapshot.graph.behind(item) if item.kind == "Service" else [item]
        holders = [
            each
            for pod in pods
            for each in containers(pod)
            if pod is not item or each.path == field.path[: len(each.path)]
        ]
        declared = [port for container in holders for port in container.ports]
        offered = list(dict.fromkeys(port.get("name", port["containerPort"]) for port in declared))
    if item.kind == "Service":
        offered = [
            port for port in offered if all(other.get("targetPort") != port for _, other in item.items("spec", "ports"))
        ] or offered
    finding = dangling(finding, f"the ports on offer: {', '.join(map(str, offered)) or 'none'}")
    same_number = [port["containerPort"] for port in declared if str(port["containerPort"]) == written]
    same = [*same_number, *(port for port in offered if is_same_name(str(written), str(port)))]
    # A monitor, or one of a Service's several ports, may be meant for a port that was never declared.
    is_for_any = not any(selections(item)) and len(item.items("spec", "ports")) <= 1
    meant = next(iter(same or (offered if len(offered) == 1 and is_for_any else ())), None)
    candidates = []
    for port in [meant] if meant else sorted(offered, key=lambda port: -likeness(str(written), str(port)))[:3]:
        numbers = tuple(each["containerPort"] for each in declared if each.get("name") == port)
        strength = proven_if(meant, "guess")
        candidates.append(
            Candidate(
                (Edit("set", field, port),), f"the port on offer is {port}", strength, (Leeway(field, also=numbers),)
            )
        )
    return finding.handled(candidates=tuple(candidates), narrow=bool(offered), needs_evidence=bool(offered))
