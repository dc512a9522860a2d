"""Any text as one incident. What has structure is read, and all of it is kept as it was for the model."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from lads._evidence.commands import Command
from lads._evidence.describe import described_objects, described_pods, tables
from lads._evidence.merging import combined
from lads._evidence.payloads.kubectl import read_evidence
from lads._evidence.payloads.reports import Reading, Report
from lads._evidence.text import essentials, plain, shortened
from lads._kube.names import is_name, is_namespace, kind_of
from lads._values.incidents import Event, Evidence, Log, PathSource, Source
from lads._values.objects import Ref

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


def is_tool_output(text: str) -> bool:
    """Of `kubectl describe`, `kubectl apply` or Helm. It often happens to be YAML."""
    return bool(_DESCRIBED.search(text) or _APPLIED.search(text))


def read(text: str, namespace: str, structured: Callable[[str, str], Sequence[Reading]]) -> list[Report]:
    """One report for each target, alike in all else. `structured` reads JSON or YAML, given its namespace."""
    notes: list[str] = []
    text = plain(text)
    output = shortened(text, "The pasted output", notes)
    if notes and (opening := essentials("\n".join(text.split("\n", _OPENING_LINES)[:-1]))[0]) not in output:
        output = f"{opening}\n...\n{output}"
    commands = list(Command.all_in(_MARGIN.sub("", text)))[-_MOST_COMMANDS:]
    home = namespace or next(filter(None, (each.namespace for each in commands)), "default")
    found = [
        report
        for each in commands
        for report in _reports(each, each.namespace or home, structured)
        if isinstance(report, Report) and is_namespace(report.namespace)
    ]
    homes = Counter(each.namespace for each in found if each.target) or Counter(each.namespace for each in found)
    home = namespace or next((name for name, _ in homes.most_common(1)), home)

    logs = (
        Log(log.pod, log.container, essentials(log.text)[0], log.previous) for each in commands if (log := each.log)
    )
    parts = {id(each.evidence): each.evidence for each in found}.values()
    evidence = combined([Evidence(logs=tuple(logs), output=(output,)), *parts])
    # Without a fence or a prompt, nothing tells a person's words from a program's.
    prose = [each.output for each in commands if not each.is_code] if any(each.is_code for each in commands) else []
    words = essentials("".join(each for each in prose if not is_tool_output(each)))[0]
    paths = _sources(text, commands) or tuple(dict.fromkeys(path for each in found for path in each.paths))
    targets = [each.target for each in found if each.target and each.namespace == home and is_name(each.target.name)]
    if not (paths or targets) and _APPLIED.search(text):
        paths = (PathSource("."),)
    return [Report(home, target, words, evidence, paths, tuple(notes)) for target in dict.fromkeys(targets) or [None]]


def _sources(text: str, commands: Sequence[Command]) -> tuple[Source, ...]:
    run = [source for each in commands for source in each.sources]
    return tuple(dict.fromkeys(run or (PathSource(quoted or bare) for quoted, bare in _FILE.findall(text))))


def _reports(
    command: Command, namespace: str, structured: Callable[[str, str], Sequence[Reading]]
) -> Iterator[Reading]:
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
    for home, ref in described_objects(command.output):
        yield Report(home, ref, "", evidence)


def _in_tables(text: str, namespace: str) -> Iterator[Report]:
    """A row is too little to stand for an object, so it only says which one to look at."""
    for row in tables(text):
        home = row.get("NAMESPACE", namespace)
        if row.keys() >= {"TYPE", "REASON", "OBJECT", "MESSAGE"} and row["TYPE"] == "Warning":
            kind, _, name = row["OBJECT"].partition("/")
            about = Ref(kind_of(kind), name, home)
            events = (Event(about, row["REASON"], row["MESSAGE"]),)
            yield Report(home, about if about.kind[:1].isupper() else None, "", Evidence(events=events))
        elif row.keys() >= {"NAME", "READY", "STATUS", "RESTARTS"}:
            ready, _, wanted = row["READY"].partition("/")
            if row["STATUS"] not in _WELL or (row["STATUS"] == "Running" and ready != wanted):
                yield Report(home, Ref("Pod", row["NAME"].removeprefix("pod/"), home), "")
