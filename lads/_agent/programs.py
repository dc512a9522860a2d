"""A failing program as a small model is shown it: its own settings, log and options, without the manifests round them."""

import functools
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lads._agent.excerpts import excerpts
from lads._evidence.redaction.redactor import Redactor
from lads._kube.graph import Graph
from lads._kube.names import words
from lads._kube.pods import Container, containers, root_of, volumes
from lads._rules.digest import telling
from lads._rules.logs import is_trouble, lines_of, records
from lads._values.edits import ObjectField
from lads._values.incidents import Evidence
from lads._values.objects import Location, Ref, Resource, leaves

_PROGRAMS = 3
_SCRIPT = re.compile(r"\.(?:py|m?js|rb|php|pl|lua|sh|sql|html?|crt|pem)$")
_LOG_FIELDS = re.compile(r'\b(?:ts|time|caller|component|level|duration\w*)=(?:"[^"]*"|\S+) ?|\x1b\[[\d;]*m')
_OPTION = re.compile(r"\s{0,8}--?\w|\S")
_OPTIONS_SHOWN = 3
_SHORT_HELP = 900
_WORDS_OF_ADVICE = 8


@dataclass(frozen=True)
class Program:
    container: Container
    graph: Graph

    @functools.cached_property
    def arguments(self) -> dict[ObjectField, str]:
        lists = ((key, self.container.get(key) or ()) for key in ("command", "args"))
        return {self.container.field(key, index): str(word) for key, each in lists for index, word in enumerate(each)}

    @functools.cached_property
    def variables(self) -> dict[ObjectField, tuple[str, str]]:
        """Those with a value of their own, and their names."""
        found = {
            ObjectField(item.ref, ("data", key)): (key, str(value))
            for item in self._maps([each for _, each in self.container.items("envFrom")])
            for key, value in item.map("data").items()
        }
        own = ((path, each) for path, each in self.container.items("env") if "value" in each)
        ref = self.container.workload.ref
        return found | {ObjectField(ref, (*path, "value")): (each["name"], str(each["value"])) for path, each in own}

    @functools.cached_property
    def files(self) -> dict[ObjectField, str]:
        known, found = volumes(self.container.workload), {}
        for _, mount in self.container.items("volumeMounts"):
            for item in self._maps([known.get(mount.get("name", ""), ((), {}))[1]]):
                data = item.map("data")
                keys = [mount["subPath"]] if mount.get("subPath") in data else data
                found |= {
                    ObjectField(item.ref, ("data", key)): str(data[key]) for key in keys if not _SCRIPT.search(key)
                }
        return found

    def log(self, evidence: Evidence) -> list[str]:
        live = {item.ref: item for item in evidence.objects}
        own = self.container.workload.ref
        pods = {item.name for item in live.values() if item.kind == "Pod" and root_of(item, live) == own}
        logs = (log for log in evidence.logs if log.pod in pods and log.container in ("", self.container.name))
        # Of an old revision and a new, the one that fails.
        texts = sorted((log.text for log in logs), key=lambda text: any(map(is_trouble, records(lines_of(text))[-3:])))
        return records(lines_of(texts[-1])) if texts else []

    def _maps(self, holders: Sequence[object]) -> list[Resource]:
        names = (
            name
            for holder in holders
            for path, name in leaves(holder)
            if path[-1:] == ("name",) and any(str(step).startswith("configMap") for step in path[-2:-1])
        )
        refs = (Ref("ConfigMap", str(name), self.container.workload.ref.namespace) for name in names)
        return [self.graph.sources[ref] for ref in refs if ref in self.graph.sources]


def failing_programs(graph: Graph, refs: Sequence[Ref], evidence: Evidence) -> list[Program]:
    """Those of `refs` that log errors, then the others, where the cause may lie. None, if none logs an error."""
    found = [Program(each, graph) for ref in refs if ref in graph.sources for each in containers(graph.sources[ref])]
    erring = [each for each in found if any(map(is_trouble, each.log(evidence)[-30:]))]
    quiet = [each for each in found if each not in erring and not each.container.is_init]
    return [*erring, *quiet][:_PROGRAMS] if erring else []


def logs_shown(programs: Sequence[Program], evidence: Evidence, redactor: Redactor, report: str, budget: int) -> str:
    parts: list[str] = []
    for program in programs:
        lines = _LOG_FIELDS.sub("", redactor.redact("\n".join(program.log(evidence)[-300:]))).splitlines()
        errors = [index for index, line in enumerate(lines) if is_trouble(line) and index >= len(lines) - 30]
        wanted = {index + step for index in errors for step in range(3)} or _advice(lines, " ".join((report, *parts)))
        if shown := [line for index, line in enumerate(lines) if index in wanted]:
            parts.append(f"{_title(program)} logs:\n{telling(shown, budget // (2 if parts else 1))}")
    return "\n".join(reversed(parts))


def _advice(lines: Sequence[str], clues: str) -> set[int]:
    """A program that logs no error may still say, in a sentence, why it will not do something."""
    sentences = {
        index: line for index, line in enumerate(lines) if len(re.findall(r" [a-z]+\b", line)) >= _WORDS_OF_ADVICE
    }
    shared = {index: len(_stems(line) & _stems(clues)) for index, line in sentences.items()}
    best = max(shared, key=lambda index: shared[index], default=None)
    return {best, best + 1} if best is not None and shared[best] > 1 else set()


def settings_shown(programs: Sequence[Program], redactor: Redactor, clues: str, budget: int) -> str:
    texts, weights, titles = {}, {}, {}
    for rank, program in enumerate(programs):
        for name, text in _texts(program, redactor):
            key = f"{rank}/{name}"
            texts[key], weights[Location(key)], titles[key] = text, 1 / (1 + rank / 4), f"{_title(program)}, {name}:"
    return "\n".join(
        line
        for each in excerpts(texts, weights, (), clues, budget)
        for line in (titles[each.file], *each.lines.values())
        if line.strip() and not line.lstrip().startswith("#")
    )


def _texts(program: Program, redactor: Redactor) -> Iterator[tuple[str, str]]:
    """A secret is known by the name beside it, so whole objects are redacted first."""

    @functools.cache
    def clean(ref: Ref) -> Resource:
        return Resource(ref, redactor.redact_data(program.graph.sources[ref].body))

    def shown(field: ObjectField) -> str:
        return str(clean(field.ref).get(*field.path))

    if program.arguments:
        yield "arguments", "\n".join(map(shown, program.arguments))
    if program.variables:
        yield "environment", "\n".join(f"{name}={shown(field)}" for field, (name, _) in program.variables.items())
    yield from ((str(field.path[-1]), shown(field)) for field in program.files)


def options_shown(help_text: str, clues: str) -> str:
    """The entries of a program's help that share the rarest words with the errors. A short help is shown whole."""
    entries: list[str] = []
    for line in help_text.splitlines():
        if _OPTION.match(line) or not entries:
            entries.append(line)
        else:
            entries[-1] += line
    entries = [" ".join(each.split())[:220] for each in entries]
    if len(whole := " ".join(entries)) <= _SHORT_HELP:
        return whole
    wanted = _stems(clues)
    counts = Counter(stem for each in entries for stem in _stems(each))
    scores = {
        each: sum(math.log(len(entries) / counts[stem]) ** 2 for stem in _stems(each) & wanted) for each in entries
    }
    return "\n".join(each for each in sorted(scores, key=lambda each: -scores[each])[:_OPTIONS_SHOWN] if scores[each])


def _stems(text: str) -> set[str]:
    return {word[:6].removesuffix("s") for word in words(text) if len(word) > 2 and word.isalpha()}


def _title(program: Program) -> str:
    return f"{program.container.workload.name} ({program.container.image.rpartition('/')[2].partition('@')[0]})"
