"""Variables that do not reach a program as they were meant."""

import base64
import binascii
import re
from collections.abc import Iterator

from lads._kube.kinds import data_keys, references
from lads._kube.names import is_same_name, slip_for
from lads._rules.history import changes
from lads._rules.logs import is_refused_credential
from lads._rules.registry import RUNNING, Clue, explains
from lads._rules.settings import settings, variable_names, whole, words_of
from lads._rules.snapshot import Failure
from lads._values.edits import Edit, ObjectField
from lads._values.findings import Candidate, Finding, likely_if, proven_if
from lads._values.objects import ABSENT, Resource, lookup

_SHELLS = ("sh", "bash", "ash", "dash")
_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b|(?<=['\"$])[A-Z]{3,}\b")
_UNSET = re.compile(
    r"not set|unset|unbound|missing|required|KeyError|must be|undefined|not defined|empty|parameter", re.IGNORECASE
)
_IN_QUOTES = re.compile(r"""(["'])[^"'\n]+\1""")


@explains(*RUNNING)
def unexpanded_variable(failure: Failure) -> Iterator[Finding]:
    """Kubernetes expands only $(NAME), and only a NAME that is defined before it."""
    container = failure.container
    names, entries = variable_names(failure.graph, container), container.items("env")
    order = [entry.get("name") for _, entry in entries]
    has_shell = any(
        word.rpartition("/")[2] in _SHELLS
        for word in (*words_of(failure.container, "command"), *words_of(failure.container, "args"))[:1]
    )
    for setting in settings(failure.graph, container):
        if setting.field.ref != failure.workload.ref or (setting.kind == "argument" and has_shell):
            continue
        mended = re.sub(
            r"\$\{(\w+)\}|\$(\w+)",
            lambda match: f"$({match[1] or match[2]})" if (match[1] or match[2]) in names else match[0],
            setting.value,
        )
        used = re.findall(r"\$\((\w+)\)", mended)
        late = [name for name in used if setting.name in order and name in order[order.index(setting.name) :]]
        edits = [Edit("set", setting.field, mended)] if mended != setting.value else []
        if late:
            path, entry = entries[order.index(setting.name)]
            edits = [
                Edit("remove", ObjectField(setting.field.ref, path)),
                Edit("add", container.field("env"), {**entry, "value": mended}),
            ]
        is_a_guess = False
        for name in used:
            if name not in names and (meant := slip_for(name, names)):
                edits = [Edit("set", setting.field, mended.replace(f"$({name})", f"$({meant})"))]
                is_a_guess = not is_same_name(name, meant)
        if edits:
            unexpanded = re.compile(rf"\$[({{]?(?:{'|'.join(used)})\b", re.IGNORECASE)
            quotes = list(filter(unexpanded.search, failure.errors))[-1:]
            origin = "Kubernetes expands only $(NAME), and only a variable that is defined earlier"
            candidate = Candidate(tuple(edits), origin, "guess" if is_a_guess else proven_if(quotes))
            summary = f"{setting.name} reaches the program with its variable unexpanded"
            log = quotes or failure.errors[-3:]
            yield failure.finding("unexpanded-variable", summary, [candidate], log=log, narrow=False)


@explains(*RUNNING, by=Clue.LOG)
def unset_variable(failure: Failure) -> Iterator[Finding]:
    container, graph = failure.container, failure.graph
    names = variable_names(graph, container)
    for line in (line for line in reversed(failure.errors) if _UNSET.search(line)):
        for wanted in (name for name in _VARIABLE.findall(line) if name not in names):
            candidates = []
            meant = slip_for(wanted, names)
            for path, entry in container.items("env"):
                if entry.get("name") == meant:
                    edit = Edit("set", ObjectField(container.workload.ref, (*path, "name")), wanted)
                    strength = proven_if(is_same_name(wanted, str(meant)), "guess")
                    candidates.append(Candidate((edit,), f"the program reads {wanted}", strength))
            candidates += _dropped_since_it_worked(failure, wanted)
            for kind, selector in (("ConfigMap", "configMapKeyRef"), ("Secret", "secretKeyRef")):
                for source in graph.of_kind(kind, container.workload.ref.namespace):
                    if key := wanted if wanted in data_keys(source) else slip_for(wanted, data_keys(source)):
                        entry = {"name": wanted, "valueFrom": {selector: {"name": source.name, "key": key}}}
                        # The same key of an object that it does not read may be another program's.
                        is_its_own = is_same_name(wanted, key) and failure.workload in graph.users.get(source.ref, ())
                        edit = Edit("add", container.field("env"), entry)
                        candidates.append(Candidate((edit,), f"{source.ref} has the key {key}", likely_if(is_its_own)))
            summary = f"it needs the variable {wanted}"
            finding = failure.finding("unset-variable", summary, candidates, log=[line], narrow=False)
            if candidates:
                yield finding
                return
            if re.search(r"PASSWORD|TOKEN|SECRET|_KEY|CREDENTIAL", wanted) and not meant:
                reason = f"it needs {wanted}, which no Secret here holds, and a secret is never made up"
                step = f"Put {wanted} in a Secret, and refer to it from the container."
                yield finding.abstaining(reason, step, layer="dependency")
                return


def _dropped_since_it_worked(failure: Failure, name: str) -> Iterator[Candidate]:
    place = failure.container.field("env")
    for change in changes(failure.graph, failure.workload):
        if change.new is ABSENT and place.path in (change.field.path, change.field.path[:-1]):
            entries = change.old if isinstance(change.old, list) else [change.old]
            for entry in (each for each in entries if lookup(each, ("name",)) == name):
                yield Candidate(
                    (Edit("add", place, entry),), f"the previous revision sets {name}", proven_if(change.worked)
                )


@explains(*RUNNING)
def injected_variable(failure: Failure) -> Iterator[Finding]:
    """Kubernetes sets NAME_PORT=tcp://… for each Service, which a program may take for its own setting."""
    if lines := [line for line in failure.errors if re.search(r"tcp://\d+\.\d+", line)]:
        origin = "Kubernetes puts a tcp:// address in a variable for each Service, unless this is off"
        candidate = Candidate.setting({failure.pod_field("enableServiceLinks"): False}, origin)
        summary = "a Service's variable clashes with one of its own"
        yield failure.finding("service-link", summary, [candidate], log=lines[:1], facts=[origin])


@explains(*RUNNING)
def stray_whitespace(failure: Failure) -> Iterator[Finding]:
    variables = (
        each for each in failure.settings if each.kind == "variable" and each.field.ref in failure.graph.sources
    )
    values = {each.field: each.value.strip() for each in variables if _has_stray(each.value)}
    secrets = (
        each for each in references(failure.workload) if each.target.kind == "Secret" and "volumes" not in each.path
    )
    for reference in secrets:
        if secret := failure.graph.sources.get(reference.target):
            keys = [failure.workload.get(*path) for path in reference.key_paths] or list(secret.map("data"))
            values |= {ObjectField(secret.ref, ("data", key)): tidy for key in keys if (tidy := _tidied(secret, key))}
    if values and len(failure.errors) > 1:
        origin = "a variable keeps every character of its value, a last line end too"
        said = "\n".join(failure.errors[:-1])
        is_secret = any(field.ref.kind == "Secret" for field in values)
        is_seen = any(f"{value}\\n" in said for value in values.values()) or (is_secret and is_refused_credential(said))
        candidate = Candidate(
            tuple(Edit("set", field, value) for field, value in values.items()), origin, proven_if(is_seen)
        )
        summary = "a variable's value ends in a line end or a space"
        yield failure.finding(
            "stray-whitespace", summary, [candidate], log=failure.errors[-3:], facts=[origin], narrow=False
        )


@explains(*RUNNING)
def stray_quotes(failure: Failure) -> Iterator[Finding]:
    """A shell and Compose drop the quotes of an env file's values. Kustomize and kubectl keep them, on every line."""
    variables = (each for each in failure.settings if each.kind == "variable")
    quoted = [
        each for each in variables if each.field.ref in failure.graph.sources and _IN_QUOTES.fullmatch(each.value)
    ]
    for setting in quoted:
        opening = re.match(r".\W*\w*", setting.value)
        marks = (setting.name, opening[0] if opening else setting.value)
        if lines := [line for line in failure.errors if any(whole(mark).search(line) for mark in marks)]:
            alike = {each.field: each.value[1:-1] for each in quoted if each.field.ref == setting.field.ref}
            fact = f"the quotes of {setting.name} are part of its value"
            candidate = Candidate.setting(alike, fact, "proven")
            summary = "a variable's value has quotes in it"
            yield failure.finding("stray-quotes", summary, [candidate], log=lines[-1:], facts=[fact], narrow=False)
            return


def _has_stray(value: str) -> bool:
    return value != value.strip() and len(value.split()) == 1


def _tidied(secret: Resource, key: str) -> str:
    try:
        value = base64.b64decode(str(secret.get("data", key, default="")), validate=True).decode()
    except (binascii.Error, ValueError):
        return ""
    return base64.b64encode(value.strip().encode()).decode() if _has_stray(value) else ""
