"""Variables that do not reach a program as they were meant."""

import base64
import posixpath
import re
from collections.abc import Iterator

from lads._kube.kinds import data_keys, references
from lads._kube.names import is_same_name, slip_for
from lads._rules.logs import is_refused_credential
from lads._rules.registry import RUNNING, Clue, explains
from lads._rules.settings import field_of, variable_names, whole, words_of
from lads._rules.snapshot import Failure, changes
from lads._values.edits import Edit
from lads._values.findings import Candidate, Finding, likely_if, proven_if
from lads._values.objects import ABSENT, Resource, lookup

_SHELLS = ("sh", "bash", "ash", "dash")
_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b|(?<=['\"$])[A-Z]{3,}\b")
_UNSET = re.compile(
    r"(?i)not set|unset|unbound|missing|required|KeyError|must be|undefined|not defined|empty|parameter"
)
_IN_SHELL_FORM = re.compile(r"\$\{(\w+)\}|\$(\w+)")
_IN_QUOTES = re.compile(r"""(["'])[^"'\n]+\1""")


@explains(*RUNNING)
def unexpanded_variable(failure: Failure) -> Iterator[Finding]:
    """Kubernetes expands only $(NAME), and only a NAME that is defined before it."""
    container = failure.container
    names, entries = variable_names(failure.graph, container), container.items("env")
    order = [entry.get("name") for _, entry in entries]
    program = (*words_of(container, "command"), *words_of(container, "args"), "")[0]

    def in_own_form(match: re.Match[str]) -> str:
        return f"$({name})" if (name := match[1] or match[2]) in names else match[0]

    for setting in (each for each in failure.settings if each.field.ref == failure.workload.ref):
        if setting.kind == "argument" and posixpath.basename(program) in _SHELLS:
            continue
        mended = _IN_SHELL_FORM.sub(in_own_form, setting.value)
        used = re.findall(r"\$\((\w+)\)", mended)
        edits, is_a_guess = [Edit("set", setting.field, mended)] if mended != setting.value else [], False
        if setting.name in order and set(used) & set(order[order.index(setting.name) :]):
            path, entry = entries[order.index(setting.name)]
            edits = [
                Edit("remove", failure.field(*path)),
                Edit("add", container.field("env"), entry | {"value": mended}),
            ]
        for name in used:
            if name not in names and (meant := slip_for(name, names)):
                edits = [Edit("set", setting.field, mended.replace(f"$({name})", f"$({meant})"))]
                is_a_guess = not is_same_name(name, meant)
        if edits:
            log = failure.errors_with(rf"(?i)\$[({{]?(?:{'|'.join(used)})\b")[-1:]
            origin = "Kubernetes expands only $(NAME), and only a variable that is defined earlier"
            cure = Candidate.of(edits, origin, "guess" if is_a_guess else proven_if(log))
            summary = f"{setting.name} reaches the program with its variable unexpanded"
            yield failure.finding("unexpanded-variable", summary, cure, log=log or failure.errors[-3:], narrow=False)


@explains(*RUNNING, by=Clue.LOG)
def unset_variable(failure: Failure) -> Iterator[Finding]:
    names = variable_names(failure.graph, failure.container)
    for line in reversed(failure.errors_with(_UNSET)):
        for wanted in (name for name in _VARIABLE.findall(line) if name not in names):
            slip = slip_for(wanted, names)
            cures = list(_sources_of(failure, wanted, slip))
            finding = failure.finding(
                "unset-variable", f"it needs the variable {wanted}", *cures, log=[line], narrow=False
            )
            if cures or (re.search(r"PASSWORD|TOKEN|SECRET|_KEY|CREDENTIAL", wanted) and not slip):
                reason = f"it needs {wanted}, which no Secret here holds, and a secret is never made up"
                step = f"Put {wanted} in a Secret, and refer to it from the container."
                yield finding if cures else finding.abstaining(reason, step, layer="dependency")
                return


def _sources_of(failure: Failure, wanted: str, slip: str | None) -> Iterator[Candidate]:
    """A variable under a mistyped name, one that the last rollout dropped, or a key of that name."""
    graph, env = failure.graph, failure.container.field("env")
    for path in (path for path, entry in failure.container.items("env") if slip and entry.get("name") == slip):
        strength = proven_if(is_same_name(wanted, str(slip)), "guess")
        yield Candidate.setting({failure.field(*path, "name"): wanted}, f"the program reads {wanted}", strength)
    for change in changes(graph, failure.workload):
        if change.new is ABSENT and env.path in (change.field.path, change.field.path[:-1]):
            dropped = change.old if isinstance(change.old, list) else [change.old]
            for edit in (Edit("add", env, each) for each in dropped if lookup(each, ("name",)) == wanted):
                yield Candidate.of(edit, f"the previous revision sets {wanted}", proven_if(change.worked))
    for kind, selector in (("ConfigMap", "configMapKeyRef"), ("Secret", "secretKeyRef")):
        for source in graph.of_kind(kind, failure.namespace):
            if key := wanted if wanted in data_keys(source) else slip_for(wanted, data_keys(source)):
                entry = {"name": wanted, "valueFrom": {selector: {"name": source.name, "key": key}}}
                # The same key of an object that it does not read may be another program's.
                is_its_own = is_same_name(wanted, key) and failure.workload in graph.users.get(source.ref, ())
                yield Candidate.of(Edit("add", env, entry), f"{source.ref} has the key {key}", likely_if(is_its_own))


@explains(*RUNNING)
def injected_variable(failure: Failure) -> Iterator[Finding]:
    """Kubernetes sets NAME_PORT=tcp://… for each Service, which a program may take for its own setting."""
    if lines := failure.errors_with(r"tcp://\d+\.\d+"):
        origin = "Kubernetes puts a tcp:// address in a variable for each Service, unless this is off"
        cure = Candidate.setting({failure.pod_field("enableServiceLinks"): False}, origin)
        summary = "a Service's variable clashes with one of its own"
        yield failure.finding("service-link", summary, cure, log=lines[:1], facts=[origin])


@explains(*RUNNING)
def stray_whitespace(failure: Failure) -> Iterator[Finding]:
    variables = (each for each in failure.editable_settings if each.kind == "variable")
    values = {each.field: each.value.strip() for each in variables if _has_stray(each.value)}
    for reference in (each for each in references(failure.workload) if "volumes" not in each.path):
        if reference.target.kind == "Secret" and (secret := failure.graph.sources.get(reference.target)):
            keys = [failure.workload.get(*path) for path in reference.key_paths] or list(secret.map("data"))
            values |= {field_of(secret, "data", key): tidy for key in keys if (tidy := _tidied(secret, key))}
    if values and (said := "\n".join(failure.errors[:-1])):
        is_secret = any(field.ref.kind == "Secret" for field in values)
        is_seen = any(f"{value}\\n" in said for value in values.values()) or (is_secret and is_refused_credential(said))
        origin = "a variable keeps every character of its value, a last line end too"
        cure = Candidate.setting(values, origin, proven_if(is_seen))
        summary = "a variable's value ends in a line end or a space"
        yield failure.finding("stray-whitespace", summary, cure, log=failure.errors[-3:], facts=[origin], narrow=False)


def _has_stray(value: str) -> bool:
    return value != value.strip() and len(value.split()) == 1


def _tidied(secret: Resource, key: str) -> str:
    try:
        value = base64.b64decode(str(secret.get("data", key, default="")), validate=True).decode()
    except ValueError:
        return ""
    return base64.b64encode(value.strip().encode()).decode() if _has_stray(value) else ""


@explains(*RUNNING)
def stray_quotes(failure: Failure) -> Iterator[Finding]:
    """A shell and Compose drop the quotes of an env file's values. Kustomize and kubectl keep them, on every line."""
    variables = [
        each for each in failure.editable_settings if each.kind == "variable" and _IN_QUOTES.fullmatch(each.value)
    ]
    for setting in variables:
        marks = (setting.name, *re.findall(r"^.\W*\w*", setting.value))
        if lines := [line for line in failure.errors if any(whole(mark).search(line) for mark in marks)]:
            alike = {each.field: each.value[1:-1] for each in variables if each.field.ref == setting.field.ref}
            fact, summary = f"the quotes of {setting.name} are part of its value", "a variable's value has quotes in it"
            cure = Candidate.setting(alike, fact, "proven")
            yield failure.finding("stray-quotes", summary, cure, log=lines[-1:], facts=[fact], narrow=False)
            return
