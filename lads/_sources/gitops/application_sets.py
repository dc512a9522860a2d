"""The Applications that an ApplicationSet makes with its list, Git and matrix generators."""

import functools
import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from lads._clients import helm
from lads._clients.cache import Cache
from lads._sources.gitops.repository import Repository, pattern_of
from lads._sources.helm.charts import merged
from lads._sources.steps import with_strings
from lads._sources.yaml_reading import load_documents
from lads._values.errors import InputError
from lads._values.objects import Resource
from lads._values.paths import Json, leaves, lookup

MAX_APPLICATIONS = 1000

_ACTION = re.compile(r"\{\{(.*?)\}\}", re.DOTALL)
_NORMALIZE = '{{ define "normalize" }}{{ regexReplaceAll "[^a-z0-9.-]" (lower .) "-" | trimAll "-." }}{{ end }}'


@dataclass
class Expansion:
    """`inputs` are the files that generators read. Each of `gaps` says why some Applications are missing."""

    repository: Repository
    owner: Resource
    applications: list[Resource] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        for _, generator in self.owner.items("spec", "generators"):
            try:
                self.applications += self._made_by(generator)
            except InputError as error:
                self.gaps.append(f"it is not expanded, since {error}")

    def _made_by(self, generator: Json) -> list[Resource]:
        own = next((each.get("template") for each in generator.values() if isinstance(each, dict)), None)
        template = merged(self.owner.map("spec", "template"), _without_blanks(own) if isinstance(own, dict) else {})
        patch = str(self.owner.get("spec", "templatePatch") or "")
        made = []
        for body, text in self._filled([template, patch], self._parameters(generator)):
            body = functools.reduce(merged, _maps(load_documents(text, "templatePatch")), body)
            head = {"apiVersion": self.owner.api_version, "kind": "Application"}
            made.append(Resource.of(head | body, self.owner.ref.namespace))
        return made

    def _parameters(self, generator: Json) -> list[Json]:
        kind = next((key for key in generator if key != "selector"), "empty")
        settings = generator.get(kind)
        if kind not in ("list", "git", "matrix") or not isinstance(settings, dict):
            raise InputError(f"lads cannot run its {kind} generator")
        if kind == "list":
            written = load_documents(str(settings.get("elementsYaml") or ""), "elementsYaml")
            found = _maps(settings.get("elements")) + _maps(written[0] if written else None)
        elif kind == "git":
            found = list(self._from_git(settings))
            values = self._filled(settings.get("values") or {}, found)
            found = [each | {"values": own} if own else each for each, own in zip(found, values, strict=True)]
        else:
            first, second = [*_maps(settings.get("generators")), {}, {}][:2]
            firsts = self._parameters(first)
            pairs = zip(firsts, self._filled(second, firsts, partly=True), strict=True)
            found = [merged(other, one) for one, filled in pairs for other in self._parameters(filled)]
        if len(found) > MAX_APPLICATIONS:
            raise InputError(f"it makes over {MAX_APPLICATIONS:,} Applications, which is the limit")
        return [each for each in found if _is_selected(_flat(each), generator.get("selector"))]

    def _from_git(self, settings: Json) -> Iterator[Json]:
        repository, key = self.repository, "directories" if settings.get("directories") else "files"
        if doubt := repository.doubt(settings.get("repoURL"), settings.get("revision")):
            self.gaps.append(f"its Git generator may find other {key}: {doubt}")
        if repository.is_own(settings.get("repoURL")) is False:
            return
        # Argo CD matches files as Git does, where a * crosses folders.
        is_files, rules = key == "files", _maps(settings.get(key))
        patterns = [str(rule.get("path")) for rule in rules if not rule.get("exclude")]
        excluded = [pattern_of(str(rule.get("path")), is_files) for rule in rules if rule.get("exclude")]
        paths = {path for each in patterns for path in repository.glob(each, folders=not is_files, deep=is_files)}
        if not paths:
            raise InputError(f"its Git generator finds no {', '.join(patterns)} here")
        for path in sorted(path for path in paths if not any(each.fullmatch(path) for each in excluded)):
            contents: list[Any] = [{}]
            if is_files and (file := repository.find(path)):
                self.inputs.append(file)
                contents = load_documents(repository.tree.text(file), file)[:1] or contents
            place = self._place(posixpath.dirname(path) or "." if is_files else path, path if is_files else "")
            prefix = settings.get("pathParamPrefix")
            for content in _maps(contents[0] if isinstance(contents[0], list) else contents):
                yield content | ({str(prefix): place} if prefix else place)

    def _place(self, folder: str, file: str) -> Json:
        names = {"basename": posixpath.basename(folder)} | ({"filename": posixpath.basename(file)} if file else {})
        names |= {
            f"{key}Normalized": re.sub("[^a-z0-9.-]", "-", name.lower()).strip("-.") for key, name in names.items()
        }
        if self.owner.get("spec", "goTemplate"):
            return {"path": {"path": folder, "segments": folder.split("/"), **names}}
        segments = {f"path[{index}]": segment for index, segment in enumerate(folder.split("/"))}
        return {"path": folder, **segments, **{f"path.{key}": name for key, name in names.items()}}

    def _filled(self, template: Any, parameters: list[Json], partly: bool = False) -> list[Any]:
        """The template once for each set of parameters. With `partly`, a generator's own `values` wait."""
        waiting = {key: lookup(template, (key, "values")) for key in template} if partly else {}
        texts: dict[str, str] = {}
        with_strings(template, lambda text: texts.setdefault(text, text) if "{{" in text else text)
        later = {value for _, value in leaves(waiting) if isinstance(value, str)}
        wanted = tuple(text for text in texts if text not in later)
        if wanted and parameters and self.owner.get("spec", "goTemplate"):
            rows = _as_go_templates(self.repository.setting.cache, wanted, json.dumps(parameters))
        else:
            rows = [[_with_tags(text, flat) for text in wanted] for flat in map(_flat, parameters)]
        tables = (dict(zip(wanted, row, strict=True)) for row in rows)
        return [with_strings(template, functools.partial(_looked_up, table)) for table in tables]


@functools.lru_cache(maxsize=256)
def _as_go_templates(cache: Cache, texts: tuple[str, ...], parameters: str) -> list[list[str]]:
    """Helm has the same template language and, but for a few, the same functions."""
    calls = (_ACTION.sub(lambda a: re.sub(r'(?<![\w."$])normalize\b', 'include "normalize"', a[0]), t) for t in texts)
    defined = "".join(f'{{{{ define "{index}" }}}}{text}{{{{ end }}}}' for index, text in enumerate(calls))
    row = "".join(f'{{{{ include "{index}" . | toJson }}}},' for index in range(len(texts)))
    chart = {
        "Chart.yaml": "{apiVersion: v2, name: set, version: 1.0.0}",
        "values.yaml": f'{{"all": {parameters}}}',
        "templates/_texts": _NORMALIZE + defined,
        "templates/rows.yaml": f"rows: [{{{{ range .Values.all }}}}[{row}],{{{{ end }}}}]",
    }
    output = helm.template(cache, {name: text.encode() for name, text in chart.items()}, [], "set", "default")
    if output.complaint:
        raise InputError(f"its template failed: {output.complaint.rpartition('): ')[2]}")
    return list(load_documents(output.text, "the template")[0]["rows"])


def _with_tags(text: str, flat: dict[str, str]) -> str:
    return _ACTION.sub(lambda tag: flat.get(tag[1].strip(), tag[0]), text)


def _looked_up(table: dict[str, str], text: str) -> str:
    return table.get(text, text)


def _flat(parameters: Json) -> dict[str, str]:
    named = ((".".join(map(str, path)), value) for path, value in leaves(parameters))
    return {name: value if isinstance(value, str) else json.dumps(value) for name, value in named}


def _is_selected(flat: dict[str, str], selector: Any) -> bool:
    labels = lookup(selector, ("matchLabels",))
    tests = [{"key": key[0], "operator": "In", "values": [value]} for key, value in leaves(labels) if key]
    for test in (*tests, *_maps(lookup(selector, ("matchExpressions",)))):
        value, operator = flat.get(str(test.get("key"))), str(test.get("operator"))
        holds = value in (test.get("values") or ()) if operator.endswith("In") else value is not None
        if holds == ("Not" in operator):
            return False
    return True


def _without_blanks(data: Json) -> Json:
    return {key: _without_blanks(value) if isinstance(value, dict) else value for key, value in data.items() if value}


def _maps(items: Any) -> list[Json]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
