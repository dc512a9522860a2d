"""What a container is told: its variables, arguments, mounted files and addresses, each with the field that says it."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from lads._kube.graph import Graph
from lads._kube.kinds import data_keys
from lads._kube.names import endpoints_in, port_variable
from lads._kube.neighbours import service_at
from lads._kube.pods import Container, containers, volumes
from lads._values.edits import Edit, ObjectField
from lads._values.findings import Suspect
from lads._values.objects import FieldPath, Json, Ref, Resource, lookup


def field_of(item: Resource, *path: str | int) -> ObjectField:
    return ObjectField(item.ref, path)


def whole(token: str) -> re.Pattern[str]:
    """Matches the token where it is not part of a longer name, number or path."""
    before = r"(?<![\w.-])" if token.startswith("/") else r"(?<![\w-])(?<!\w\.)"
    return re.compile(before + re.escape(token) + r"(?![\w-]|\.\w)")


@dataclass(frozen=True)
class Setting:
    kind: Literal["variable", "argument", "file"]
    name: str
    value: str
    field: ObjectField

    def mentions(self, token: str) -> bool:
        return bool(whole(token).search(self.value))

    def swap(self, old: str, new: str) -> Edit:
        """The edit that puts `new` wherever the token `old` stands."""
        changed = whole(old).sub(lambda _: new, self.value)
        if "\n" not in self.value:
            return Edit("set", self.field, changed)
        lines = [line for line in self.value.splitlines() if whole(old).search(line)]
        if len(lines) == 1 and self.value.count(lines[0].strip()) == 1:
            return Edit("replace", self.field, whole(old).sub(lambda _: new, lines[0].strip()), lines[0].strip())
        return Edit("set", self.field, changed)

    @property
    def suspect(self) -> Suspect:
        return Suspect(self.field, "replace" if "\n" in self.value else "set")


@dataclass(frozen=True)
class Mount:
    """A volumeMount. `files` maps each path in the container to the ConfigMap's or Secret's key that it shows."""

    path: FieldPath
    body: Json
    volume_path: FieldPath
    volume: Json
    source: Resource | None
    files: dict[str, str]

    @property
    def at(self) -> str:
        return posixpath.normpath(str(self.body.get("mountPath")))

    @property
    def source_key(self) -> str:
        """The volume's type, if it shows the keys of an object."""
        return next((key for key in ("configMap", "secret") if key in self.volume), "")

    def holds(self, path: str) -> bool:
        return f"{path}/".startswith(f"{self.at.rstrip('/')}/")


def volume_source(graph: Graph, namespace: str, volume: Json) -> Resource | None:
    config_map, secret = lookup(volume, ("configMap", "name")), lookup(volume, ("secret", "secretName"))
    return graph.get(Ref("ConfigMap" if config_map else "Secret", str(config_map or secret), namespace))


def mounts(graph: Graph, container: Container) -> Iterator[Mount]:
    for path, body in container.items("volumeMounts"):
        volume_path, volume = volumes(container.workload).get(str(body.get("name")), ((), {}))
        source = volume_source(graph, container.workload.ref.namespace, volume)
        items = lookup(volume, ("configMap", "items")) or lookup(volume, ("secret", "items")) or []
        names = {str(lookup(item, ("path",))): str(lookup(item, ("key",))) for item in items}
        names = names or {key: key for key in (data_keys(source) if source else ())}
        at = str(body.get("mountPath"))
        if "subPath" in body:
            files = {at: names[body["subPath"]]} if str(body["subPath"]) in names else {}
        else:
            files = {posixpath.join(at, name): key for name, key in names.items()}
        yield Mount(path, body, volume_path, volume, source, files)


def settings(graph: Graph, container: Container) -> list[Setting]:
    found = list(_variables(graph, container).values())
    for key in ("command", "args"):
        for index, word in enumerate(words_of(container, key)):
            found.append(Setting("argument", key, word, container.field(key, index)))
    if folder := container.get("workingDir"):
        found.append(Setting("argument", "workingDir", str(folder), container.field("workingDir")))
    for mount in mounts(graph, container):
        source = mount.source
        for path, key in mount.files.items():
            if source and source.kind == "ConfigMap" and isinstance(text := source.get("data", key), str):
                found.append(Setting("file", path, text, field_of(source, "data", key)))
    return found


def variable_names(graph: Graph, container: Container) -> list[str]:
    """Those of Secrets too, whose values are never looked at."""
    names = [str(entry.get("name")) for _, entry in container.items("env")]
    for _, entry in container.items("envFrom"):
        for kind, key in (("ConfigMap", "configMapRef"), ("Secret", "secretRef")):
            source = graph.get(Ref(kind, str(lookup(entry, (key, "name"))), container.workload.ref.namespace))
            names += [f"{entry.get('prefix', '')}{name}" for name in (data_keys(source) if source else ())]
    return names


def _variables(graph: Graph, container: Container) -> dict[str, Setting]:
    found: dict[str, Setting] = {}

    def config_map(entry: Json, *path: str) -> Resource | None:
        return graph.get(Ref("ConfigMap", str(lookup(entry, (*path, "name"))), container.workload.ref.namespace))

    def define(name: str, holder: Resource, *path: str | int) -> None:
        found[name] = Setting("variable", name, str(holder.get(*path)), field_of(holder, *path))

    for _, entry in container.items("envFrom"):
        if source := config_map(entry, "configMapRef"):
            for key in source.map("data"):
                define(f"{entry.get('prefix', '')}{key}", source, "data", key)
    for path, entry in container.items("env"):
        name, key = str(entry.get("name")), str(lookup(entry, ("valueFrom", "configMapKeyRef", "key")))
        found.pop(name, None)
        if "value" in entry:
            define(name, container.workload, *path, "value")
        elif (source := config_map(entry, "valueFrom", "configMapKeyRef")) and key in source.map("data"):
            define(name, source, "data", key)
    return found


def words_of(container: Container, *path: str) -> list[str]:
    words = container.get(*path)
    return list(map(str, words)) if isinstance(words, list) else []


@dataclass(frozen=True)
class Address:
    """`port_setting` is where the port is written, and None where it is only the scheme's default or unknown."""

    host: str
    setting: Setting
    port: int | None = None
    port_setting: Setting | None = None
    is_member: bool = False


def addresses(told: Sequence[Setting]) -> Iterator[Address]:
    numbers = {each.name.upper(): each for each in told if each.kind == "variable" and each.value.isdigit()}
    for setting in told:
        for host, port, default_port, is_member in endpoints_in(setting.value):
            yield Address(host, setting, port or default_port, setting if port else None, is_member)
        if setting.kind == "variable" and (name := port_variable(setting.name, setting.value)):
            number = numbers.get(name)
            yield Address(setting.value, setting, int(number.value) if number else None, number)


def called_by(graph: Graph, container: Container) -> list[Container]:
    """The containers behind each Service that its settings name."""
    own = container.workload.ref
    services = (service_at(each.host, own.namespace, graph) for each in addresses(settings(graph, container)))
    behind = (each for service in services if service for each in backends(graph, service))
    others = (each for each in behind if each.workload.ref != own and not each.is_init)
    return list({each.field(): each for each in others}.values())


def backends(graph: Graph, service: Resource) -> list[Container]:
    return [each for workload in graph.behind(service) for each in containers(workload)]


def target_ports(service: Resource) -> dict[FieldPath, Any]:
    """For the place of each of a Service's ports, the pods' port that it sends to."""
    return {path: port.get("targetPort", port.get("port")) for path, port in service.items("spec", "ports")}


def declared_ports(container: Container) -> list[int]:
    return [port["containerPort"] for port in container.ports]


def probed_ports(container: Container) -> dict[ObjectField, int | None]:
    """The number that each probe asks for, also where it gives a name."""
    return {field: container.port_number(container.workload.get(*field.path)) for field in container.probe_ports()}


def mounted_volumes(workload: Resource) -> set[str | None]:
    return {mount.get("name") for each in containers(workload) for _, mount in each.items("volumeMounts")}
