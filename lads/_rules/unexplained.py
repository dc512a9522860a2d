"""Faults that no rule mends: the field that a refusal names, or the lines and settings that bear on a failure."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lads._kube.kinds import row_of
from lads._kube.status import failing
from lads._rules.logs import distinct, paths_in, quote, still_current, troubles
from lads._rules.settings import Setting, called_by, field_of, whole
from lads._rules.snapshot import Failure, Snapshot, changes
from lads._values.findings import Candidate, Finding, Suspect
from lads._values.incidents import Symptom
from lads._values.objects import ABSENT, FieldPath, Resource, dotted, leaves

THIN_EVIDENCE = "thin-evidence"
_ONLY_REPORTS = re.compile(r"probe failed:\s*$|statuscode: 5\d\d")
_BARE_FAILURE = re.compile(r"container \S+ exits with code (?!0$|12[67]$)\d+|only \d+ of .*|CrashLoopBackOff")
_QUOTED_WORDS = (
    r"(?<![\w-])--?[a-z][\w-]+|\b[A-Z][A-Z0-9]+_[A-Z0-9_]+\b",  # a flag or a variable
    r"""['"`]([^'"`\s]{2,60})['"`]""",
    r"([\w.-]+): (?:command )?not found",
)
_REFUSED = re.compile(
    r" is invalid\b|denied (?:the )?request|dry-run failed|decoding error|ValidationError|cannot be handled as|"
    r"not declared in schema|typed patch object|cannot patch|no matches for kind|error when (?:creating|applying)"
)
_NEXT_ERROR = re.compile(
    r"\n(?=\W{0,3}(?:[Ee]rror\b|The \w+ \S+ is invalid|Warning:|\S+ (?:created|configured|unchanged)$))|\n\$ ", re.M
)
_DOTTED = re.compile(
    r"(?<![\w/-])(?:spec|metadata|data|stringData|rules|subjects|roleRef|webhooks)(?:\.[\w-]+|\[[^]\s]+\])+"
)
_POINTER = re.compile(r"(?<![\w.])/(?:spec|metadata)(?:/[\w.-]+)+")
_INVALID_VALUE = re.compile(r'(?:Invalid|Unsupported) value: "([^"]*)"')
_LONGEST = 2000


def unexplained(failure: Failure, *known: str) -> Finding:
    workload, errors = failure.workload, "\n".join(failure.errors)
    linked, changed = linked_settings(failure), changes(failure.graph, workload)[:4]
    blamed = (
        each for each in changed if each.field in [one.field for one in linked] or whole(str(each.new)).search(errors)
    )
    undos = (Candidate.of(each.undo, each.fact) for each in blamed if each.old is not ABSENT)
    # No list of words finds every complaint, so the last lines come too, whatever they say.
    last = distinct(still_current(failure.log), 2 if len(failure.errors) > 1 else 4)
    log = distinct([*failure.errors[:-1][-3:], *last], 4)
    facts = (*_complaints_of_the_called(failure), *known, *(each.fact for each in changed))
    suspects = [each.suspect for each in linked[:3]] + [
        Suspect(each.field) for each in changed if each.new is not ABSENT
    ]
    code, summary = failure.symptom.code, f"{workload.ref} fails, for a reason that no rule knows"
    finding = failure.finding(code, summary, *undos, log=log, facts=facts, suspects=suspects, narrow=False)
    # A probe that only passes on what the log complains of would lead away from the cause.
    if len(failure.errors) > 1 and _ONLY_REPORTS.search(failure.detail):
        unwell = f"container {failure.container.name} reports that it is unwell"
        finding = replace(finding, evidence=(unwell, *finding.evidence[1:]))
    if failure.log or changed or not _BARE_FAILURE.fullmatch(failure.detail):
        return replace(finding, layer="unknown")
    finding = replace(finding, fault=THIN_EVIDENCE, summary=f"{workload.ref} fails, and the evidence does not say why")
    reason = "it fails, but there is no log, and nothing else points at a field"
    return finding.abstaining(reason, failure.command("logs", "--previous"), layer="unknown")


def linked_settings(failure: Failure) -> list[Setting]:
    """Settings that the errors name or quote, those that they quote whole first."""
    errors = "\n".join(failure.errors)
    tokens = {path for line in failure.errors for path in paths_in(line)}
    tokens |= {word for pattern in _QUOTED_WORDS for word in re.findall(pattern, errors)}

    def strength(setting: Setting) -> int:
        is_quoted = len(setting.value) > 2 and "\n" not in setting.value and bool(whole(setting.value).search(errors))
        is_named = setting.kind != "argument" and bool(whole(setting.name).search(errors))
        return 2 * (is_quoted or is_named) + any(setting.mentions(token) for token in tokens)

    return sorted(filter(strength, failure.editable_settings), key=strength, reverse=True)


def _complaints_of_the_called(failure: Failure) -> Iterator[str]:
    for other in called_by(failure.graph, failure.container)[:2]:
        whose = "" if other.workload.ref in failure.graph.sources else " and is not in these sources"
        for line in troubles(failure.snapshot.log(other)[-6:], 2):
            yield f"{other.workload.ref}, which it calls{whose}, logs: {quote(line)}"


def reported_rejections(snapshot: Snapshot) -> Iterator[Symptom]:
    """An error stays in the report after its object was edited, so it counts only while the object is as it was."""
    incident = snapshot.incident
    deployers = (item for item in incident.evidence.objects if row_of(item).deploys)
    texts = (
        *incident.evidence.output,
        incident.description,
        *(each.text for one in deployers for each in failing(one)),
    )
    for error in (part for text in texts for part in _NEXT_ERROR.split(text.replace('\\"', '"'))):
        if refusal := _REFUSED.search(error):
            unedited = {item.ref: item.body for item in snapshot.workspace.original.objects}
            words = " ".join(error[max(0, error.rfind("\n", 0, refusal.start())) :][:_LONGEST].split())
            for item in _named(snapshot, words):
                if unedited.get(item.ref, item.body) == item.body and not _has_moved_on(item, words):
                    yield Symptom(item.ref, "rejected", words)


def located(item: Resource, symptom: Symptom, summary: str, *facts: str) -> Finding:
    """The suspects are the fields whose path the message gives, and else those whose value it quotes."""
    values = set(re.findall(r"""["'`]([^"'`\s]{2,})["'`]""", symptom.detail)) - {item.name}
    holders = [path for path, value in leaves(item.map("spec"), ("spec",)) if str(value) in values]
    paths = _fields_named(item, symptom.detail) or holders[:4]
    places = [f"{dotted(path, item.body)} is {item.get(*path)}" for path in paths if _is_scalar(item, path)]
    evidence = (quote(symptom.detail), *map(quote, places), *facts)
    suspects = tuple(Suspect(field_of(item, *path)) for path in paths)
    return Finding(item.ref, symptom.code, summary, evidence, suspects).handled(narrow=False)


def _fields_named(item: Resource, message: str) -> list[FieldPath]:
    """Each as far as the object has it: a field that is required is missing from its parent."""
    found = []
    for written in (*_DOTTED.findall(message), *_POINTER.findall(message)):
        path: FieldPath = ()
        for step in re.findall(r"(?<=\[)[^]]+|[^][./]+", written):
            key = int(step) if step.isdigit() else step
            if item.get(*path, key, default=ABSENT) is ABSENT:
                break
            path = (*path, key)
        found.append(path)
    return [path for path in dict.fromkeys(found) if len(path) > 1][:4]


def _named(snapshot: Snapshot, error: str) -> Sequence[Resource]:
    """By its kind and name, else as the only one of its kind in the file, or the only one that has the field."""
    words = set(re.findall(r"[\w.-]+", error))
    kinds = {word.lower() for word in re.findall(r"\w+", error)}
    objects = [item for item in snapshot.graph.sources.values() if not row_of(item).deploys or item.name in words]
    of_kind = [item for item in objects if item.kind.lower() in kinds]
    if named := [item for item in of_kind if item.name in words and _is_called(item, error)]:
        return [item for item in named if item.ref.namespace in words] or named
    if re.search(r'[A-Z][\w.]+ "[^"]+" is invalid', error):
        return []
    files = {word for word in words if word.endswith((".yaml", ".yml", ".json"))}
    places = ((item, snapshot.workspace.locate(item.ref)) for item in (objects if files else ()))
    in_file = [item for item, place in places if place and place.file.rpartition("/")[2] in files]
    for fitting in (in_file, [item for item in in_file if item in of_kind]):
        if len(fitting) == 1:
            return fitting
    depths = [(max(map(len, _fields_named(item, error)), default=0), item) for item in in_file or of_kind or objects]
    deepest = max((depth for depth, _ in depths), default=0)
    best = [item for depth, item in depths if depth == deepest > 0]
    return best if len(best) == 1 else []


def _is_called(item: Resource, error: str) -> bool:
    """An application's objects often share one name, so it must stand beside the kind."""
    kind, name = re.escape(item.kind), re.escape(item.name)
    forms = (
        rf'\b{kind}(?:e?s)?(?:\.[\w.]+)?[ /]"?(?:[\w-]+/)?{name}(?![\w-])',
        rf'"{name}" with kind {kind}\b',
        rf'Kind={kind}"\s+Name: "{name}"',
        rf'name: "{name}".*kind "{kind}"',
    )
    return any(re.search(form, error, re.IGNORECASE) for form in forms)


def _has_moved_on(item: Resource, error: str) -> bool:
    """Whether the sources no longer hold the value that was refused."""
    refused, paths = _INVALID_VALUE.findall(error), _fields_named(item, error)
    values = [str(item.get(*path)) for path in paths if _is_scalar(item, path)]
    # For a wrong type, the server quotes the type's name in place of the value.
    is_about_a_value = refused and "must be of type" not in error and "string" not in refused
    return bool(is_about_a_value and values and len(values) == len(paths) and not set(refused) & set(values))


def _is_scalar(item: Resource, path: FieldPath) -> bool:
    return item.kind != "Secret" and not isinstance(item.get(*path), dict | list)
