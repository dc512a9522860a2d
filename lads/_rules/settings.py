"""What a container is told: its variables, arguments, mounted files and addresses, each with the field that says it."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from lads._kube.graph import Graph
from lads._kube.kinds import data_keys
from lads._kube.names import service_readings
from lads._kube.pods import Container, volumes
from lads._values.edits import Edit, ObjectField
from lads._values.findings import Suspect
from lads._values.objects import FieldPath, Json, Ref, Resource, lookup

_HOST = r"(?P<host>[a-z][a-z0-9_.-]*[a-z0-9]|\d+\.\d+\.\d+\.\d+)(?![\w$-])"
_IN_TEXT = (
    re.compile(rf"(?P<scheme>\w+)://(?:[^\s/@]*@)?(?P<member>\$\{{?\w+\}}?\.)?{_HOST}(?::(?P<port>\d{{2,5}}))?"),
    re.compile(rf"(?<![\w./$-]){_HOST}:(?P<port>\d{{2,5}})(?![\w.])"),
    re.compile(
        rf"(?:\s-h|--host|nslookup|nc(?: -\w+(?: \d+)?)*|^\s*\w*host\w*\s*[:=])"
        rf"[ =]\"?{_HOST}(?:(?: -p)? (?P<port>\d{{2,5}}))?",
        re.MULTILINE,
    ),
)
_HOST_VARIABLE = re.compile(
    r"(\w*?)_?(?:HOST(?:NAME)?|SERVER|SERVICE(?:_NAME)?|ADDR(?:ESS)?|ENDPOINT|UPSTREAM|BACKEND)", re.IGNORECASE
)
_DEFAULT_PORTS = {"http": 80, "https": 443, "redis": 6379}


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


def mounts(graph: Graph, container: Container) -> list[Mount]:
    found = []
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
        found.append(Mount(path, body, volume_path, volume, source, files))
    return found


def settings(graph: Graph, container: Container) -> list[Setting]:
    found = list(_variables(graph, container))
    for key in ("command", "args"):
        words = container.get(key)
        for index, word in enumerate(words if isinstance(words, list) else ()):
            found.append(Setting("argument", key, str(word), container.field(key, index)))
    if folder := container.get("workingDir"):
        found.append(Setting("argument", "workingDir", str(folder), container.field("workingDir")))
    for mount in mounts(graph, container):
        for path, key in mount.files.items():
            if (
                mount.source
                and mount.source.kind == "ConfigMap"
                and isinstance(text := mount.source.get("data", key), str)
            ):
                found.append(Setting("file", path, text, ObjectField(mount.source.ref, ("data", key))))
    return found


def variable_names(graph: Graph, container: Container) -> list[str]:
    """Those of Secrets too, whose values are never looked at."""
    names = [str(entry.get("name")) for _, entry in container.items("env")]
    for _, entry in container.items("envFrom"):
        for kind, key in (("ConfigMap", "configMapRef"), ("Secret", "secretRef")):
            source = graph.get(Ref(kind, str(lookup(entry, (key, "name"))), container.workload.ref.namespace))
            names += [f"{entry.get('prefix', '')}{name}" for name in (data_keys(source) if source else ())]
    return names


def _variables(graph: Graph, container: Container) -> Iterator[Setting]:
    def config_map(name: object) -> Resource | None:
        return graph.get(Ref("ConfigMap", str(name), container.workload.ref.namespace))

    found: dict[str, Setting] = {}
    for _, entry in container.items("envFrom"):
        if source := config_map(lookup(entry, ("configMapRef", "name"))):
            for key, value in source.map("data").items():
                name = f"{entry.get('prefix', '')}{key}"
                found[name] = Setting("variable", name, str(value), ObjectField(source.ref, ("data", key)))
    for path, entry in container.items("env"):
        name, key = str(entry.get("name")), str(lookup(entry, ("valueFrom", "configMapKeyRef", "key")))
        source = config_map(lookup(entry, ("valueFrom", "configMapKeyRef", "name")))
        found.pop(name, None)
        if "value" in entry:
            found[name] = Setting(
                "variable", name, str(entry["value"]), ObjectField(container.workload.ref, (*path, "value"))
            )
        elif source and key in source.map("data"):
            found[name] = Setting(
                "variable", name, str(source.get("data", key)), ObjectField(source.ref, ("data", key))
            )
    yield from found.values()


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
    """Whether a variable puts a pod's name before the host."""


def addresses(told: Sequence[Setting]) -> Iterator[Address]:
    variables = {setting.name.upper(): setting for setting in told if setting.kind == "variable"}
    for setting in told:
        seen = set()
        for match in (match for pattern in _IN_TEXT for match in pattern.finditer(setting.value)):
            if match.span("host") not in seen and match["host"] != "0.0.0.0":
                seen.add(match.span("host"))
                default = _DEFAULT_PORTS.get(match.groupdict().get("scheme") or "")
                port_setting, is_member = setting if match["port"] else None, bool(match.groupdict().get("member"))
                yield Address(match["host"], setting, int(match["port"] or 0) or default, port_setting, is_member)
        named = _HOST_VARIABLE.fullmatch(setting.name) if setting.kind == "variable" else None
        if named and re.fullmatch(_HOST, setting.value) and setting.value != "0.0.0.0":
            port = variables.get(f"{named[1].upper()}_PORT")
            port = port if port and port.value.isdigit() else None
            yield Address(setting.value, setting, int(port.value) if port else None, port)


def resolve(graph: Graph, host: str, namespace: str) -> tuple[Resource | None, str]:
    """The Service that cluster DNS would answer with, and the pod's name if the host names one pod of it."""
    readings = service_readings(host, namespace)
    return next(((service, pod) for ref, pod in readings if (service := graph.get(ref))), (None, ""))
