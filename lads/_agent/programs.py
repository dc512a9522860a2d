"""A failing program as a small model is shown it: its own settings, log and options, without the manifests."""

import functools
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lads._agent.excerpts import excerpts, named_lines
from lads._evidence.redaction.redactor import SECRET_PLACEHOLDER, Redactor
from lads._kube.graph import Graph
from lads._kube.names import words
from lads._kube.pods import Container, containers, root_of, volumes
from lads._kube.status import is_probe
from lads._rules.digest import log_excerpt
from lads._rules.logs import is_failed_call, is_failure, is_trouble, lines_of, shape, still_current
from lads._values.edits import ObjectField
from lads._values.incidents import Evidence, Probe, Symptom
from lads._values.objects import Location, Ref, Resource, leaves, lookup

_PROGRAMS = 3
_SCRIPT = re.compile(r"\.(?:py|m?js|rb|php|pl|lua|sh|sql|html?|crt|pem)$")
_LOG_FIELDS = re.compile(r'\b(?:ts|time|caller|component|duration\w*)=(?:"[^"]*"|\S+) ?|\x1b\[[\d;]*m')
_PHRASE = re.compile(r"\b[A-Za-z][A-Za-z_ -]{8,}[a-z]\b")
_FAILED_REQUEST = re.compile(r'"(GET /\S*) HTTP/[\d.]+" 5\d\d ')
_OPTION = re.compile(r"\s{0,8}--?\w|\S")
_OPTIONS_SHOWN = 4
_BLAMED = 5
_IDENTIFIER = re.compile(
    r"(?<![\w/.=-])(?:--[a-z][\w.-]*\w|[a-z]+(?:_[a-z0-9]+)+(?![\w=/]|\.\w)|[A-Z]+(?:_[A-Z]+)+(?![\w=]))"
)
_NAME = re.compile(r"\s*(?:- |-\w, )?(-{0,2}[A-Za-z][A-Za-z_.-]*\w?)(?<!\d)")
_QUOTED = re.compile(r"""["'`](\w{3,})\\?["'`]""")
_WORD = re.compile(r"[\w./@-]{3,}")
_RECENT = 15
_LAST_WORDS = 5
_WARNING = re.compile(r"\[(?:\w+:)?warn\]|level=warn|\bWRN\b")
_INFO = re.compile(r"\[INF\]|\bINF\b|\bLOG: |\bSTATEMENT: ")
_WORDS_OF_ADVICE = 8


@dataclass(frozen=True)
class Program:
    container: Container
    graph: Graph
    log: Sequence[str]
    """Redacted."""
    is_down: bool

    @functools.cached_property
    def errors(self) -> list[str]:
        """Those that it logged last. One that is down may say why in any words."""
        found = still_current([line for line in self.log[-_RECENT:] if is_trouble(line) or _WARNING.search(line)])
        # A call that failed while something started has been followed by other work.
        found = [
            line for line in found if not _INFO.search(line) and (line in self.log[-2:] or not is_failed_call(line))
        ]
        return (
            list(self.log[-_LAST_WORDS:]) if self.is_down else list({shape(line): line for line in found}.values())[-2:]
        )

    @functools.cached_property
    def data_mounts(self) -> list[str]:
        """Where what it writes outlives its pod."""
        kinds = {name: volume for name, (_, volume) in volumes(self.container.workload).items()}
        mounts = ((each, kinds.get(each.get("name", ""))) for _, each in self.container.items("volumeMounts"))
        return [
            each["mountPath"]
            for each, kind in mounts
            if not kind or kind.keys() & {"persistentVolumeClaim", "hostPath"}
        ]

    @functools.cached_property
    def arguments(self) -> dict[ObjectField, str]:
        lists = ((key, self.container.get(key) or ()) for key in ("command", "args"))
        return {self.container.field(key, index): str(word) for key, each in lists for index, word in enumerate(each)}

    @functools.cached_property
    def script(self) -> str:
        """A shell's, if that is the program, and does more than start another."""
        return next((each for each in self.arguments.values() if re.search(r"[;\n]\s*(?:do|then)\b", each)), "")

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
    def variables_by_reference(self) -> set[str]:
        secrets = (lookup(each, ("secretRef", "name")) for _, each in self.container.items("envFrom"))
        refs = (Ref("Secret", name, self.container.workload.ref.namespace) for name in secrets if name)
        keys = {key for item in self.graph.existing(refs) for key in (*item.map("data"), *item.map("stringData"))}
        return keys | {each.get("name", "") for _, each in self.container.items("env") if "value" not in each}

    @functools.cached_property
    def texts(self) -> dict[ObjectField, str]:
        return self.files | self.arguments | {field: text for field, (_, text) in self.variables.items()}

    @functools.cached_property
    def files(self) -> dict[ObjectField, str]:
        known, found = volumes(self.container.workload), dict[ObjectField, str]()
        # An init container may copy a file to where the program can write it.
        readers = (each for each in containers(self.container.workload) if each == self.container or each.is_init)
        for _, mount in (mount for each in readers for mount in each.items("volumeMounts")):
            for item in self._maps([known.get(mount.get("name", ""), ((), {}))[1]]):
                data = item.map("data")
                keys = [mount["subPath"]] if mount.get("subPath") in data else data
                found |= {
                    ObjectField(item.ref, ("data", key)): str(data[key]) for key in keys if not _SCRIPT.search(key)
                }
        return found

    def _maps(self, holders: Sequence[object]) -> list[Resource]:
        names = (
            name
            for holder in holders
            for path, name in leaves(holder)
            if path[-1:] == ("name",) and any(str(step).startswith("configMap") for step in path[-2:-1])
        )
        refs = (Ref("ConfigMap", str(name), self.container.workload.ref.namespace) for name in names)
        return self.graph.existing(refs)


def failing_programs(
    graph: Graph, refs: Sequence[Ref], evidence: Evidence, symptoms: Sequence[Symptom], redactor: Redactor
) -> list[Program]:
    """Those of `refs` that log errors, then the others, where the cause may lie. None, if none logs an error."""
    down = {(each.ref, each.container) for each in symptoms if each.code in ("crashing", "job-failed")}
    found = [
        Program(
            each,
            graph,
            _log(each, evidence, {each.pod for each in symptoms}, redactor),
            not down.isdisjoint({(item.ref, each.name), (item.ref, "")}),
        )
        for item in graph.existing(refs)
        for each in containers(item)
    ]
    erring = [each for each in found if each.errors]
    quiet = [each for each in found if not (each.errors or each.container.is_init)]
    return [*erring, *quiet][:_PROGRAMS] if erring else []


def _log(container: Container, evidence: Evidence, sick: set[str], redactor: Redactor) -> list[str]:
    """Of an old revision and a new, the one that fails."""
    live = {item.ref: item for item in evidence.objects}
    pods = {item.name for item in live.values() if item.kind == "Pod" and root_of(item, live) == container.workload.ref}
    texts = (
        log.text for log in evidence.logs if log.pod in (pods & sick or pods) and log.container in ("", container.name)
    )
    logs = [[line for line in lines_of(redactor.redact(text)) if not is_probe(line)] for text in texts]
    return max(logs, key=lambda lines: any(map(is_trouble, lines[-3:])), default=[])


def complaint_as_probes(programs: Sequence[Program]) -> Iterator[Probe]:
    """A small model states no probes, so the errors of programs that stay up must stop, and failed requests work."""
    for program in (each for each in programs if each.errors and not each.is_down):
        workload, error = program.container.workload, program.errors[-1]
        # To end a warning that was logged once would prove nothing about the complaint.
        is_fault = is_failure(error) or sum(shape(line) == shape(error) for line in program.log) > 1
        if is_fault and (phrases := _PHRASE.findall(SECRET_PLACEHOLDER.sub("|", error))):
            yield Probe("log", workload.ref, expect=_sign_of_work(program), forbid=max(phrases, key=len))
        requests = _FAILED_REQUEST.findall("\n".join(program.log[-_RECENT:]))
        if requests and not SECRET_PLACEHOLDER.search(requests[-1]):
            yield from (Probe("http", each.ref, send=requests[-1]) for each in program.graph.in_front_of(workload)[:1])


def _sign_of_work(program: Program) -> str:
    """A loop that hangs logs no error either. So a line that it logged on each round must still come."""
    shapes = Counter(shape(line) for line in program.log[-_RECENT:] if program.script and not is_trouble(line))
    rounds = [line for line, count in shapes.most_common(1) if count > 1]
    parts = (part.strip() for line in rounds for part in re.split(r"<secret-0>|0", line))
    return max(parts, key=len, default="")


def logs_shown(programs: Sequence[Program], report: str, budget: int) -> str:
    parts: list[str] = []
    for program in programs:
        said = program.errors or _advice(program.log, " ".join((report, *parts)))
        if lines := _LOG_FIELDS.sub("", "\n".join(said)).splitlines():
            parts.append(f"{_title(program)} logs:\n{log_excerpt(lines, budget // (2 if parts else 1))}")
        elif not program.script:
            parts.append(f"{_title(program)} works with it, and logs no error.")
    return "\n".join(reversed(parts))


def _advice(lines: Sequence[str], clues: str) -> Sequence[str]:
    """A program that logs no error may still say, in a sentence, why it will not do something."""
    shared = {
        index: len(_stems(line) & _stems(clues))
        for index, line in enumerate(lines)
        if len(re.findall(r" [a-z]+(?= )", line)) >= _WORDS_OF_ADVICE
    }
    best = max(shared, key=lambda index: shared[index], default=None)
    return lines[best : best + 2] if best is not None and shared[best] > 1 else []


def blamed_settings(programs: Sequence[Program], redactor: Redactor, errors: str) -> list[str]:
    """The few lines that the errors point at: by number, or by quoting a word that few lines have."""
    said = "\n".join(line for line in errors.splitlines() if line.startswith(" "))
    files = {name: text.split("\n") for each in reversed(programs) for name, text in _texts(each, redactor)}
    lines = [line for each in programs for _, text in _texts(each, redactor) for line in text.split("\n")]
    places = (each for each in named_lines(files, said) if each.line and each.line <= len(files[each.file]))
    numbered = [files[each.file][each.line - 1] for each in places if each.line]
    settings = [line for line in lines if _NAME.match(line) and not line.rstrip().endswith((":", "{"))]
    # A plain word of an error counts only in quotes.
    telling_words = {*_QUOTED.findall(said), *(word for word in _words(said) if not word.isalpha())}
    shared = {line: _words(line) & telling_words for line in settings}
    counts = Counter(word for found in shared.values() for word in found)
    quoted = (line for line, found in shared.items() if any(counts[word] <= 2 for word in found))
    return [line.strip()[:200] for line in dict.fromkeys((*numbered, *quoted))][:_BLAMED]


def _words(text: str) -> set[str]:
    return {word.strip(".-") for word in _WORD.findall(text)}


def names_in(errors: str, settings: Sequence[str]) -> list[str]:
    """The names of these settings, and the words of the errors that are spelt as settings are."""
    said = "\n".join(line for line in errors.splitlines() if line.startswith(" "))
    own = (found[1] for found in map(_NAME.match, settings) if found)
    return list(dict.fromkeys((*_IDENTIFIER.findall(said), *own)))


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
        return Resource(ref, redactor.redact_data(program.graph.existing([ref])[0].body))

    def shown(field: ObjectField) -> str:
        return str(clean(field.ref).get(*field.path))

    if program.arguments and not program.script:
        yield "arguments", "\n".join(map(shown, program.arguments))
    if program.variables:
        yield "environment", "\n".join(f"{name}={shown(field)}" for field, (name, _) in program.variables.items())
    yield from ((str(field.path[-1]), shown(field)) for field in program.files)
    if program.data_mounts:
        yield "persistent volumes at", "\n".join(program.data_mounts)


def options_shown(help_text: str, clues: str) -> list[str]:
    """The entries of a program's help that share the rarest words with the errors."""
    entries: list[str] = []
    for line in help_text.splitlines():
        if _OPTION.match(line) or not entries:
            entries.append(line)
        else:
            entries[-1] += line
    entries = [" ".join(each.split())[:160] for each in entries]
    wanted = _stems(clues)
    counts = Counter(stem for each in entries for stem in _stems(each))
    scores = {
        each: sum(math.log(len(entries) / counts[stem]) ** 2 for stem in _stems(each) & wanted) for each in entries
    }
    return [each for each in sorted(scores, key=lambda each: -scores[each])[:_OPTIONS_SHOWN] if scores[each]]


def _stems(text: str) -> set[str]:
    return {word[:6].removesuffix("s") for word in words(text) if len(word) > 2 and word.isalpha()}


def _title(program: Program) -> str:
    return f"{program.container.workload.name} ({program.container.image.rpartition('/')[2].partition('@')[0]})"
