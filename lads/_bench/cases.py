"""One case on disk: its label, its files, and what they render to.

The agent's own reader of YAML is not used, so that a fault in it cannot excuse itself.
"""

import contextlib
import json
import posixpath
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.resolver import VersionedResolver

from lads._api.settings import read_text
from lads._bench.log import validated
from lads._clients.cache import Cache
from lads._clients.kube_tools import Output, helm_template, kustomize_build
from lads._values.errors import InputError

FORMAT = 1
KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")

Files = Mapping[str, bytes]
Values = dict[str, Any]
"""Each rendered value, by `Kind/name:dotted.path`."""


class ChartLabel(BaseModel):
    model_config = ConfigDict(frozen=True)

    chart: str
    values: tuple[str, ...] = ()
    release: str = "release"


class Label(BaseModel):
    """case.json, as benchmarks/README.md describes it."""

    model_config = ConfigDict(frozen=True, str_strip_whitespace=True)

    set: int | None = None
    group: str = "ungrouped"
    expect: Literal["fix", "abstain", "healthy"]
    namespace: str = Field(pattern=r"^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$")
    manifests: tuple[str | ChartLabel, ...] = ("repo",)
    may_change: tuple[str, ...] = ()
    untouched: tuple[str | ChartLabel, ...] = ()
    timeout: float = Field(45, gt=0)
    hold: float = Field(8, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _as_people_type_it(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        label = {key.strip().lower().replace("-", "_"): value for key, value in given.items() if value is not None}
        if str(label.get("schema", FORMAT)) != str(FORMAT):
            raise ValueError(f"it is in format {label['schema']}, and this lads reads {FORMAT}. Upgrade lads")
        words = {key: str(label[key]).strip().lower() for key in ("group", "expect", "namespace") if key in label}
        return label | words


@dataclass(frozen=True)
class Case:
    folder: Path
    label: Label

    @classmethod
    def read(cls, folder: Path) -> Self:
        file = folder / "case.json"
        try:
            label = validated(Label, json.loads(read_text(file)), file)
        except json.JSONDecodeError as error:
            raise InputError(f"{file}:{error.lineno}: not valid JSON: {error.msg}") from error
        needed = ("incident.json", "repo", *(["fixed"] if label.expect == "fix" else []))
        if missing := [name for name in needed if not (folder / name).exists()]:
            raise InputError(f"the case {folder} has no {missing[0]}")
        return cls(folder, label)

    def text(self, name: str) -> str | None:
        file = self.folder / name
        return read_text(file) if file.is_file() else None

    def files(self, overlay: str | None = None) -> dict[str, bytes]:
        """`repo/`, with the files of another folder laid over it."""
        return repo_files(self.folder / "repo") | (repo_files(self.folder / overlay) if overlay else {})

    @contextlib.contextmanager
    def copy(self) -> Iterator[Path]:
        """All that the agent may see, in a folder whose name gives nothing away."""
        with tempfile.TemporaryDirectory(prefix="lads-case-") as scratch:
            write_files(Path(scratch), self.files() | {"incident.json": (self.folder / "incident.json").read_bytes()})
            yield Path(scratch)


def repo_files(folder: Path) -> dict[str, bytes]:
    """By the names that they have in a case."""
    found = sorted(file for file in folder.rglob("*") if file.is_file())
    return {f"repo/{file.relative_to(folder).as_posix()}": file.read_bytes() for file in found}


def changed_files(before: Files, after: Files) -> set[str]:
    return {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


class RenderError(Exception):
    """The files do not render, or what they render is not Kubernetes objects."""


class _KubernetesResolver(VersionedResolver):
    """Kubernetes reads YAML 1.1, where 0755 is octal and `yes` is true. `YAML.version` holds for one document only."""

    @property
    def processing_version(self) -> tuple[int, int]:
        return 1, 1


@dataclass(frozen=True)
class Renderer:
    cache: Cache
    namespace: str

    def text(self, files: Files, sources: Sequence[str | ChartLabel]) -> str:
        return "\n---\n".join(text for source in sources for text in self._texts(files, source))

    def values(self, files: Files, sources: Sequence[str | ChartLabel]) -> Values:
        reader = YAML(typ="safe", pure=True)
        reader.Resolver = _KubernetesResolver
        try:
            documents = [document for document in reader.load_all(self.text(files, sources)) if document]
            return {
                f"{document['kind']}/{document['metadata']['name']}:{'.'.join(path)}": value
                for document in documents
                for path, value in _leaves(document, ())
            }
        except (YAMLError, ValueError, RecursionError) as error:
            raise RenderError(" ".join(str(getattr(error, "problem", error)).split())) from error
        except (KeyError, TypeError) as error:
            raise RenderError("a document has no kind or no name") from error

    def _texts(self, files: Files, source: str | ChartLabel) -> list[str]:
        if isinstance(source, str) and posixpath.join(source, "Chart.yaml") in files:
            source = ChartLabel(chart=source)
        if isinstance(source, ChartLabel):
            if missing := [name for name in source.values if name not in files]:
                raise RenderError(f"there is no {missing[0]}")
            chart, values = inside(files, source.chart), [files[name] for name in source.values]
            return [_accepted(helm_template(self.cache, chart, values, source.release, self.namespace, None))]
        held = inside(files, source)
        if any(name in held for name in KUSTOMIZATIONS):
            return [_accepted(kustomize_build(self.cache, files, source, files_above=False))]
        manifests = [
            data
            for name, data in sorted(held.items())
            if name.endswith((".yaml", ".yml")) or (name.endswith(".json") and is_manifest(name, data))
        ]
        return [_decoded(data) for data in ([files[source]] if source in files else manifests)]


def inside(files: Files, folder: str) -> dict[str, bytes]:
    prefix = f"{posixpath.normpath(folder)}/"
    return {name.removeprefix(prefix): data for name, data in files.items() if name.startswith(prefix)}


def is_manifest(name: str, data: bytes) -> bool:
    return name.endswith((".yaml", ".yml", ".json")) and "apiVersion" in _decoded(data)


def changed_paths(before: Values, after: Values) -> set[str]:
    """`1`, `"1"` and `true` all differ."""
    return {path for path in before.keys() | after.keys() if repr(before.get(path, ...)) != repr(after.get(path, ...))}


def _decoded(data: bytes) -> str:
    return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", errors="replace")


def _accepted(output: Output) -> str:
    if output.complaint:
        raise RenderError(output.complaint)
    return output.text


def _leaves(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if not (value and isinstance(value, dict | list)):
        yield path, value
        return
    for step, child in value.items() if isinstance(value, dict) else _named(value):
        yield from _leaves(child, (*path, str(step)))


def _named(items: list[Any]) -> Iterator[tuple[str, Any]]:
    """An item goes by its name, else by its index. A name that is repeated gets a number from its second use."""
    uses: Counter[str] = Counter()
    for index, item in enumerate(items):
        name = str(item.get("name", index) if isinstance(item, dict) else index)
        uses[name] += 1
        yield (name if uses[name] == 1 else f"{name}.{uses[name]}"), item
