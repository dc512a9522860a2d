"""From an error of an API server, a webhook or a controller to the object and the field that it names."""

import re
from collections.abc import Iterator, Sequence

from lads._kube.kinds import row_of
from lads._kube.status import failing
from lads._rules.logs import quote
from lads._rules.snapshot import Snapshot
from lads._values.edits import ObjectField
from lads._values.findings import Finding, Suspect
from lads._values.incidents import Symptom
from lads._values.objects import ABSENT, FieldPath, Resource, dotted, leaves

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


def reported_rejections(snapshot: Snapshot) -> Iterator[Symptom]:
    """An error stays in the report after its object was edited, so it counts only while the object is as it was."""
    incident, workspace = snapshot.incident, snapshot.workspace
    deployers = (item for item in incident.evidence.objects if row_of(item).deploys)
    texts = (
        *incident.evidence.output,
        incident.description,
        *(each.text for one in deployers for each in failing(one)),
    )
    errors = [part for text in texts for part in _NEXT_ERROR.split(text.replace('\\"', '"')) if _REFUSED.search(part)]
    unedited = {item.ref: item.body for item in workspace.original.objects} if errors else {}
    for error in errors:
        words = " ".join(error[max(0, error.rfind("\n", 0, _start(error))) :][:_LONGEST].split())
        for item in _named(snapshot, words):
            if unedited.get(item.ref, item.body) == item.body and not _has_moved_on(item, words):
                yield Symptom(item.ref, "rejected", words)


def located(item: Resource, symptom: Symptom, summary: str, *facts: str) -> Finding:
    """The suspects are the fields whose path the message gives, and else those whose value it quotes."""
    paths = fields_named(item, symptom.detail) or _fields_quoted(item, symptom.detail)
    places = [f"{dotted(path, item.body)} is {item.get(*path)}" for path in paths if _is_scalar(item, path)]
    return Finding(
        item.ref,
        symptom.code,
        summary,
        (quote(symptom.detail), *map(quote, places), *facts),
        tuple(Suspect(ObjectField(item.ref, path)) for path in paths),
    ).handled(narrow=False)


def fields_named(item: Resource, message: str) -> list[FieldPath]:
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


def _fields_quoted(item: Resource, message: str) -> list[FieldPath]:
    quoted = set(re.findall(r"""["'`]([^"'`\s]{2,})["'`]""", message)) - {item.name}
    return [path for path, value in leaves(item.map("spec"), ("spec",)) if str(value) in quoted][:4]


def _start(error: str) -> int:
    return next(match.start() for match in _REFUSED.finditer(error))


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
    depths = [(max(map(len, fields_named(item, error)), default=0), item) for item in in_file or of_kind or objects]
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
    refused, paths = _INVALID_VALUE.findall(error), fields_named(item, error)
    values = [str(item.get(*path)) for path in paths if _is_scalar(item, path)]
    # For a wrong type, the server quotes the type's name in place of the value.
    is_about_a_value = refused and "must be of type" not in error and "string" not in refused
    return bool(is_about_a_value and values and len(values) == len(paths) and not set(refused) & set(values))


def _is_scalar(item: Resource, path: FieldPath) -> bool:
    return item.kind != "Secret" and not isinstance(item.get(*path), dict | list)
