"""What else must change when a name does."""

from collections.abc import Iterator

from lads._kube.graph import Graph
from lads._kube.pods import containers, labels_path, spec_path
from lads._kube.references import references
from lads._values.edits import Edit, ObjectField
from lads._values.objects import Resource
from lads._values.paths import FieldPath, leaves


def knock_on_edits(before: Graph, edit: Edit) -> list[Edit]:
    """Edits that carry a renamed port, volume, label, key or object to all that use the old name."""
    field = edit.target
    if not isinstance(field, ObjectField) or field.ref not in before.sources or not isinstance(edit.value, str):
        return []
    item = before.sources[field.ref]
    old = field.path[-1] if edit.op == "rename" else item.get(*field.path)
    users = _users(before, item, field.path, edit.op) if edit.op in ("set", "rename") else ()
    return [
        Edit("set", ObjectField(user.ref, path), edit.value)
        for user, path in users
        if user.ref in before.sources and old is not None and user.get(*path) == old
    ]


def _users(graph: Graph, item: Resource, path: FieldPath, op: str) -> Iterator[tuple[Resource, FieldPath]]:
    links = (link for holder in graph.sources.values() for link in references(holder) if link.target == item.ref)
    holder = path[-3] if len(path) > 2 and path[-1] == "name" else None
    if op == "rename":
        if len(path) == 2 and path[0] in ("data", "stringData", "binaryData"):
            yield from ((link.holder, key) for link in links for key in link.key_paths)
    elif path == ("metadata", "name"):
        yield from ((link.holder, link.path) for link in links)
    elif holder == "ports" and item.kind == "Service":
        yield from ((link.holder, port) for link in links for port in link.port_paths)
        yield from ((each.holder, port) for each in graph.selecting(item) for port in each.port_paths)
    elif holder == "ports":
        yield from (
            (item, field.path) for each in containers(item) if each.path == path[:-3] for field in each.probe_ports()
        )
        yield from (
            (service, (*port, "targetPort"))
            for service in graph.in_front_of(item)
            for port, _ in service.items("spec", "ports")
        )
    elif holder == "volumes":
        mounts = (
            leaf for leaf, _ in leaves(item.map(*spec_path(item)), spec_path(item)) if leaf[-3:-2] == ("volumeMounts",)
        )
        yield from ((item, leaf) for leaf in mounts if leaf[-1] == "name")
    elif item.template_path is not None and path[:-1] == labels_path(item):
        # A selector that takes in other workloads too would lose them.
        yield from ((holder, (*selector, path[-1])) for holder, selector in graph.selecting_only(item))
