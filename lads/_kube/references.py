"""The places where one object names, selects or makes another."""

from collections.abc import Iterator
from dataclasses import dataclass

from lads._kube.hosts import service_readings
from lads._kube.kinds import Refers, found_at, pod_row, row_of
from lads._kube.pods import spec_path
from lads._values.objects import CLUSTER_SCOPED, Ref, Resource
from lads._values.paths import FieldPath, Json, lookup

_NOT_OBJECTS = ("User", "Group")


@dataclass(frozen=True)
class Reference:
    """`path` holds the name of `target`; `key_paths` and `port_paths` hold names of its keys and ports.

    `beside` means that the two are deployed together, as an autoscaler and its workload are.
    """

    holder: Resource
    path: FieldPath
    target: Ref
    key_paths: tuple[FieldPath, ...] = ()
    optional: bool = False
    port_paths: tuple[FieldPath, ...] = ()
    beside: bool = False


@dataclass(frozen=True)
class Selection:
    """`path` holds a label selector for the Pods or Services of `namespace`."""

    holder: Resource
    path: FieldPath
    kind: str
    namespace: str
    port_paths: tuple[FieldPath, ...] = ()

    @property
    def selector(self) -> Json:
        return self.holder.map(*self.path)


def data_keys(item: Resource) -> list[str]:
    return [key for section in ("data", "stringData", "binaryData") for key in item.map(section)]


def references(item: Resource) -> Iterator[Reference]:
    for entry in pod_row().refers if item.template_path is not None else ():
        yield from _references(item, entry, spec_path(item))
    for entry in row_of(item).refers:
        yield from _references(item, entry, ())


def _references(item: Resource, entry: Refers, start: FieldPath) -> Iterator[Reference]:
    for path, name in found_at(item.body, entry.at, start):
        if not isinstance(name, str) or not name:
            continue
        # By the API's convention, a `kind` and a `namespace` beside a `name` say more about the target.
        beside = item.map(*path[:-1])
        about = beside if path[-1] == "name" else {}
        kind = str(about.get("kind") or entry.to)
        namespace = "" if kind in CLUSTER_SCOPED else str(about.get("namespace") or item.ref.namespace)
        target = Ref(kind, name, namespace)
        if entry.host:
            readings = [ref for ref, pod in service_readings(name, namespace) if not pod]
            if not readings or ("." in name and ".svc" not in name):
                continue
            target = readings[0]
        if kind not in _NOT_OBJECTS:
            keys, ports = (
                tuple(place for place, _ in found_at(item.body, each, path[:-1])) for each in (entry.key, entry.port)
            )
            optional = entry.optional or beside.get("optional") is True
            yield Reference(item, path, target, keys, optional, ports, entry.beside)


def selections(item: Resource) -> Iterator[Selection]:
    """One whose namespaceSelector may take in several namespaces is left out."""
    for entry in row_of(item).selects:
        ports = tuple(place for place, _ in found_at(item.body, entry.port))
        for path, selector in found_at(item.body, entry.at):
            match item.get(*path[:-1], "namespaceSelector"):
                case None if isinstance(selector, dict):
                    yield Selection(item, path, entry.kind, item.ref.namespace, ports)
                case {"matchNames": [name]} | {"matchLabels": {"kubernetes.io/metadata.name": name}}:
                    yield Selection(item, path, entry.kind, str(name), ports)


def made_by(item: Resource) -> Iterator[Ref]:
    """What its controller creates, such as an ExternalSecret's Secret."""
    for entry in row_of(item).makes:
        annotations = item.map("metadata", "annotations")
        if not entry.if_annotated or any(str(key).startswith(entry.if_annotated) for key in annotations):
            names = [str(name) for _, name in found_at(item.body, entry.at) if name]
            for name in names or [item.name] * entry.or_own_name:
                yield Ref(entry.kind, name, "" if entry.kind in CLUSTER_SCOPED else item.ref.namespace)


def matches(selector: Json, labels: Json) -> bool:
    """For a selector with matchLabels and matchExpressions. An empty one matches everything."""
    pairs = selector.get("matchLabels")
    terms = [(key, "In", [value]) for key, value in pairs.items()] if isinstance(pairs, dict) else []
    for _, term in found_at(selector, "matchExpressions.*"):
        terms.append((str(lookup(term, ("key",))), lookup(term, ("operator",)), lookup(term, ("values",))))
    return all(
        (key in labels and (not isinstance(values, list) or not values or str(labels[key]) in map(str, values)))
        == (operator in ("In", "Exists"))
        for key, operator, values in terms
    )
