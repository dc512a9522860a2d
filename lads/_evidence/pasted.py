"""Any text as one incident. Commands and what kubectl prints for people are read, and all is kept for the model."""

import contextlib
import re
import shlex
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Self

from lads._evidence.documents import essentials, plain, shortened
from lads._evidence.payloads import Complaint, Reading, read_evidence
from lads._kube.names import is_name, is_namespace, kind_of
from lads._values.incidents import ChartSource, Event, Evidence, Log, PathSource, Source
from lads._values.objects import Json, Ref, Resource

_FENCE = re.compile(r"^[ \t]*+(?:`{3,}+|~{3,}+)[ \w-]{0,20}+$", re.MULTILINE)
_TOOL = r"(?:sudo )?(?:kubectl|k|oc|helm|kustomize|flux|argocd)[ ]"
_PROMPT = re.compile(
    rf"^[ \t]*+(?:\$ |(?:[^\n]{{0,80}}?[$#%>\u276f\u279c]|\+|\u279c +\S+(?: git:\S+)?|\S*Run) +(?={_TOOL})"
    r"|(?=kubectl [a-z-]))"
    r"((?:[^\n]*\\\n)*+[^\n]*+)",
    re.MULTILINE,
)
_LONGEST_COMMAND = 4000
_TAKE_A_VALUE = re.compile(
    r"-[ncofkl]|--(?:namespace|container|output|filename|kustomize|values|selector|(?:kube-)?context|kubeconfig|tail"
    r"|since(?:-time)?|set(?:-\w+)?|version|timeout|repo|as)"
)
_RELEASE = re.compile(r"[a-z0-9][a-z0-9.-]{0,52}")

_APPLIED = re.compile(
    r"^\s{0,8}(?:Error from server\b|[Ee]rror: |The \w+ \S+ is invalid|resource mapping not found"
    r"|Warning: would violate|[a-z0-9.]+/\S+ (?:created|configured|unchanged|serverside-applied)\b)",
    re.MULTILINE,
)
_DESCRIBED = re.compile(r"^[ \t]*+Name: +\S+ *\n(?:[ \t]*+Labels: .*\n(?: .*\n)*?)?[ \t]*+Namespace: +\S", re.MULTILINE)
_FILE = re.compile(r'(?:error when [a-z ]+|error validating |for: |from )"([^"\n]+)"|error parsing (\S+):')
# What a CI job or a quoted reply puts before each line.
_MARGIN = re.compile(
    r"^(?:(?:[^\t\n]{1,80}\t){0,2}\[?(?:\d{4}-\d\d-\d\dT)?\d\d:\d\d:\d\d(?:\.\d+)?Z?\]? |> |>$)?(?:##\[\w+\])?", re.M
)
_WELL = ("Running", "Completed", "Succeeded", "Terminating")
_OPENING_LINES = 10
_MOST_COMMANDS = 500
_Reader = Callable[[str, str], Sequence[Reading]]

_EVENT = re.compile(r"^\s+(Normal|Warning)\s+(\w+)\s+\S+(?: \(x(\d+) over \S+\))?\s+\S+\s+(.+)$", re.MULTILINE)
_STATE = re.compile(r"^    (State|Last State): +(\w+)\n((?:      .*\n)*)", re.MULTILINE)
_NEXT_OBJECT = re.compile(r"^(?=Name: )", re.MULTILINE)
_HEAD = re.compile(r"Name: +(\S+) *\n(?:Labels: .*\n(?: .*\n)*)?Namespace: +(\S+)")
_COLUMNS = re.compile(r"(?:NAME|NAMESPACE|LAST SEEN)(?:\s{2,}|\t)[A-Z][A-Z()\s-]*")
_GAP = re.compile(r" *\t\s*| {2,}")
# Of a built-in object, `kubectl describe` does not print the kind. The first of these headings gives it away.
_HEADINGS = {
    "StrategyType": "Deployment",
    "Volume Claims": "StatefulSet",
    "Desired Number of Nodes Scheduled": "DaemonSet",
    "Schedule": "CronJob",
    "Parallelism": "Job",
    "Session Affinity": "Service",
    "Ingress Class": "Ingress",
    "Used By": "PersistentVolumeClaim",
    "Min replicas": "HorizontalPodAutoscaler",
    "Containers": "Pod",
}


@dataclass(frozen=True)
class _Command:
    """`line` is empty for text that follows no prompt. `is_code` says that it was in a fence, or after a prompt."""

    line: str
    output: str
    is_code: bool

    @classmethod
    def all_in(cls, text: str) -> Iterator[Self]:
        for number, part in enumerate(_FENCE.split(text)):
            opening, *rest = _PROMPT.split(part)
            pairs = [("", opening), *zip(rest[::2], rest[1::2], strict=True)]
            for line, output in pairs:
                if line or output.strip():
                    yield cls(line, textwrap.dedent(output).strip("\n") + "\n", bool(line or number % 2))

    @cached_property
    def _words(self) -> list[str]:
        """Up to the first pipe or redirection."""
        with contextlib.suppress(ValueError):
            first = re.split(r" \d?[|>;&]", self.line[:_LONGEST_COMMAND].replace("\\\n", " "))[0]
            words = shlex.split(first.removeprefix("sudo "))
            return [part for word in words for part in (word.split("=", 1) if word.startswith("-") else [word])]
        return []

    @cached_property
    def _arguments(self) -> list[str]:
        follows = "logs" in self._words  # there, -f takes no value
        pairs = zip(["", *self._words], self._words, strict=False)
        return [
            word
            for before, word in pairs
            if not word.startswith("-") and (not _TAKE_A_VALUE.fullmatch(before) or (follows and before == "-f"))
        ]

    def _values(self, *flags: str) -> list[str]:
        return [word for before, word in zip(self._words, self._words[1:], strict=False) if before in flags]

    @property
    def namespace(self) -> str:
        """Flux and Argo CD's own objects live apart from what they deploy."""
        named = self._values("-n", "--namespace")
        return next((name for name in named if is_namespace(name) and name not in ("flux-system", "argocd")), "")

    @property
    def log(self) -> Log | None:
        """A workload's name stands for that of its pod."""
        match self._arguments:
            case [_, "logs", subject, *container] if is_name(pod := subject.rpartition("/")[2]) and self.output.strip():
                name = next(iter(self._values("-c", "--container") or container), "")
                return Log(pod, name, self.output, not {"-p", "--previous"}.isdisjoint(self._words))
        return None

    @property
    def sources(self) -> Sequence[Source]:
        """The chart or the overlay that it rendered, relative to a folder that may not be the repository."""
        match self._arguments:
            case ["helm", "install" | "upgrade" | "template", release, chart, *_] if _RELEASE.fullmatch(release):
                values = (file for word in self._values("-f", "--values") for file in word.split(","))
                return [ChartSource(chart, tuple(values), release)]
            case ["kustomize", "build", folder, *_] | [_, "kustomize", folder, *_]:
                return [PathSource(folder)]
            case [_, "apply" | "create" | "replace" | "diff", *_]:
                return [PathSource(path) for path in self._values("-k", "--kustomize")]
        return []


def is_tool_output(text: str) -> bool:
    """Of `kubectl describe`, `kubectl apply` or Helm. It often happens to be YAML."""
    return bool(_DESCRIBED.search(text) or _APPLIED.search(text))


def read_pasted(text: str, namespace: str, structured: _Reader) -> list[Complaint]:
    """One report for each target, alike in all else. `structured` reads JSON or YAML, given its namespace."""
    notes: list[str] = []
    text = plain(text)
    output = shortened(text, "The pasted output", notes)
    if notes and (opening := essentials("\n".join(text.split("\n", _OPENING_LINES)[:-1]))[0]) not in output:
        output = f"{opening}\n...\n{output}"
    commands = list(_Command.all_in(_MARGIN.sub("", text)))[-_MOST_COMMANDS:]
    home = namespace or next(filter(None, (each.namespace for each in commands)), "default")
    found = [
        report
        for each in commands
        for report in _reports(each, each.namespace or home, structured)
        if isinstance(report, Complaint) and is_namespace(report.namespace)
    ]
    homes = Counter(each.namespace for each in found if each.target) or Counter(each.namespace for each in found)
    home = namespace or next((name for name, _ in homes.most_common(1)), home)

    logs = tuple(replace(log, text=essentials(log.text)[0]) for each in commands if (log := each.log))
    evidence = Evidence.combined([Evidence(logs=logs, output=(output,)), *(each.evidence for each in found)])
    # Without a fence or a prompt, nothing tells a person's words from a program's.
    prose = [each.output for each in commands if not each.is_code] if any(each.is_code for each in commands) else []
    words = essentials("".join(each for each in prose if not is_tool_output(each)))[0]
    paths = _sources(text, commands) or tuple(dict.fromkeys(path for each in found for path in each.paths))
    targets = [each.target for each in found if each.target and each.namespace == home and is_name(each.target.name)]
    if not (paths or targets) and _APPLIED.search(text):
        paths = (PathSource("."),)
    return [
        Complaint(home, target, words, evidence, paths, tuple(notes)) for target in dict.fromkeys(targets) or [None]
    ]


def _sources(text: str, commands: Sequence[_Command]) -> tuple[Source, ...]:
    run = [source for each in commands for source in each.sources]
    return tuple(dict.fromkeys(run or (PathSource(quoted or bare) for quoted, bare in _FILE.findall(text))))


def _reports(command: _Command, namespace: str, structured: _Reader) -> Iterator[Reading]:
    if command.log:
        return
    yield from structured(command.output, namespace)
    yield from _in_tables(command.output, namespace)
    pods = list(described_pods(command.output, namespace))
    evidence = Evidence(tuple(pod for pod, _ in pods), tuple(event for _, own in pods for event in own))
    if sick := list(read_evidence(evidence)):
        yield from sick
        return
    # Somebody pasted it because something is wrong, even if no status shows what.
    for home, ref in _described_objects(command.output):
        yield Complaint(home, ref, "", evidence)


def _in_tables(text: str, namespace: str) -> Iterator[Complaint]:
    """A row is too little to stand for an object, so it only says which one to look at."""
    for row in _table_rows(text):
        home = row.get("NAMESPACE", namespace)
        if row.keys() >= {"TYPE", "REASON", "OBJECT", "MESSAGE"} and row["TYPE"] == "Warning":
            kind, _, name = row["OBJECT"].partition("/")
            about = Ref(kind_of(kind), name, home)
            events = (Event(about, row["REASON"], row["MESSAGE"]),)
            yield Complaint(home, about if about.kind[:1].isupper() else None, "", Evidence(events=events))
        elif row.keys() >= {"NAME", "READY", "STATUS", "RESTARTS"}:
            ready, _, wanted = row["READY"].partition("/")
            if row["STATUS"] not in _WELL or (row["STATUS"] == "Running" and ready != wanted):
                yield Complaint(home, Ref("Pod", row["NAME"].removeprefix("pod/"), home), "")


def _table_rows(text: str) -> Iterator[dict[str, str]]:
    """Each row that has all its cells, by their headings."""
    columns: list[str] = []
    for line in map(str.strip, text.split("\n")):
        if not line or _COLUMNS.fullmatch(line):
            columns = _GAP.split(line) if line else []
        elif columns and len(cells := _GAP.split(line, len(columns) - 1)) == len(columns):
            yield dict(zip(columns, cells, strict=True))


def _described_objects(text: str) -> Iterator[tuple[str, Ref | None]]:
    """The namespace of each, and the object itself if its kind shows."""
    for block in _NEXT_OBJECT.split(text):
        if head := _HEAD.match(block):
            kinds = (kind for heading, kind in _HEADINGS.items() if f"\n{heading}:" in block)
            kind = _value(block, "Kind") or next(kinds, "")
            yield head[2], Ref(kind, head[1], head[2]) if kind.isalnum() else None


def described_pods(text: str, namespace: str) -> Iterator[tuple[Resource, list[Event]]]:
    text = "".join(f"{line.rstrip()}\n" for line in text.split("\n"))  # a terminal pads what is copied from it
    for block in _NEXT_OBJECT.split(text):
        if _value(block, "Status") and re.search(r"^Containers:", block, re.MULTILINE):
            pod = Resource.of(_pod(block), namespace)
            rows = _EVENT.findall(_section(block, "Events"))
            events = [Event(pod.ref, why, said, kind == "Warning", count=int(n or 1)) for kind, why, n, said in rows]
            yield pod, events


def _value(text: str, key: str, indent: str = "") -> str:
    match = re.search(rf"^{indent}{key}: +(.*)$", text, re.MULTILINE)
    return match[1].strip() if match else ""


def _section(block: str, title: str) -> str:
    match = re.search(rf"^{title}:.*\n(?:[ \t].*\n)*", block, re.MULTILINE)
    return match[0] if match else ""


def _pod(block: str) -> Json:
    kind, _, name = _value(block, "Controlled By").partition("/")
    conditions = re.findall(r"^  (\w+) +(True|False)", _section(block, "Conditions"), re.MULTILINE)
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": _value(block, "Name"),
            "namespace": _value(block, "Namespace"),
            "labels": dict(re.findall(r"(\S+?)=(\S*)", _section(block, "Labels"))),
            "ownerReferences": [{"kind": kind, "name": name}] if name else [],
        },
        "spec": {"restartPolicy": "Never"} if kind == "Job" else {},
        "status": {
            "phase": _value(block, "Status"),
            "reason": _value(block, "Reason"),
            "message": _value(block, "Message"),
            "conditions": [{"type": condition, "status": status} for condition, status in conditions],
            "initContainerStatuses": _statuses(_section(block, "Init Containers")),
            "containerStatuses": _statuses(_section(block, "Containers")),
        },
    }


def _statuses(section: str) -> list[Json]:
    statuses = []
    for name, body in re.findall(r"^  (\S+):\n((?:   .*\n)*)", section, re.MULTILINE):
        restarts = _value(body, "Restart Count", "    ")
        status: Json = {
            "name": name,
            "ready": _value(body, "Ready", "    ") == "True",
            "restartCount": int(restarts) if restarts.isdigit() else 0,
        }
        for title, state, details in _STATE.findall(body):
            status["state" if title == "State" else "lastState"] = {state.lower(): _state(details)}
        statuses.append(status)
    return statuses


def _state(details: str) -> Json:
    def time(key: str) -> str | None:
        try:
            return parsedate_to_datetime(_value(details, key, " +")).isoformat()
        except ValueError:
            return None

    code = _value(details, "Exit Code", " +")
    return {
        "reason": _value(details, "Reason", " +"),
        "message": _value(details, "Message", " +"),
        "exitCode": int(code) if code.isdigit() else None,
        "startedAt": time("Started"),
        "finishedAt": time("Finished"),
    }
