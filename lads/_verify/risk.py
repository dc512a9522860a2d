"""Refusing an edit that gets to green by cheating, and weighing what a passing trial cannot vouch for."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from lads._evidence.redaction.naming import holds_secret, is_secret_name
from lads._kube.graph import Graph
from lads._kube.kinds import references
from lads._kube.names import dotted_hosts, is_in_cluster
from lads._sources.changes import ValueChange, identity, value_changes, without_shifts
from lads._sources.workspace import Workspace
from lads._values.edits import ObjectField
from lads._values.findings import Finding
from lads._values.incidents import Evidence
from lads._values.objects import ABSENT, FieldPath, Ref, Resource, leaves, lookup, starts_with
from lads._verify.policy import Author, Concern, Level, PolicyRule, replaced, words_changed

_MISSHAPEN = ("unknown-field", "wrong-type", "removed-api")
_COMMENT = re.compile(r"(?:^|\s)(?:#|// ).*", re.MULTILINE)
_VALUE_READ = re.compile(r"\.Values(?:\.(\w+))+")
_CONFLICT = re.compile(r"^(?:<{7}|={7}|>{7}).*", re.MULTILINE)
_SAFEGUARD = re.compile(r"Probe|limits|requests|securityContext|runAs|readOnly|[vV]olumeClaim|capabilities")
_SECRET_NAME = re.compile(r"pass|pwd|token|secret|api_?key|credential", re.IGNORECASE)
_NO_SECRET = re.compile(r"/.*|\$[({].*|.*\n.+", re.DOTALL)
_SETTING = re.compile(r"(?<=\.env\[)[^]]+(?=\]\.value$)|(?<=^data\.).+")
_ARGUMENT = re.compile(r"\.(?:command|args)\[")
_MOST_LINES_DELETED = 2


@dataclass(frozen=True)
class EditUnderReview:
    """`told` is what people have said. Unlike a log, no visitor can write to it."""

    before: Workspace
    after: Workspace
    finding: Finding
    evidence: Evidence
    author: Author
    told: str = ""

    @property
    def by_model(self) -> bool:
        return self.author != "code"

    @property
    def brought_in(self) -> set[str]:
        """Files that the sources now read, and that are as the user wrote them."""
        files = set(self.after.files).difference(self.before.files, self.after.changed_files)
        return files.intersection(self.before.repo_files) if files else files

    @cached_property
    def texts(self) -> dict[str, list[str]]:
        """Each changed file, before and after."""
        sides = (self.before, self.after)
        return {
            file: [side.text(file) if file in side.files or file in side.repo_files else "" for side in sides]
            for file in self.after.changed_files
        }


def concerns(edit: EditUnderReview, policy: Sequence[PolicyRule]) -> list[Concern]:
    changes = value_changes(edit.before.objects, edit.after.objects)
    found: list[Concern] = []
    if edit.before.violations:
        # What did not parse was never rendered, so its objects look new. The text shows what really changed.
        old, added = {item.ref for item in edit.before.objects}, _added_lines(edit)
        had = f" {' '.join(_words(was) for was, _ in edit.texts.values())} "
        changes = [change for change in changes if change.field.ref in old or _is_written(change, added, had)]
        found += _reworded(edit)
    is_respelling = _is_respelling(edit, changes)
    if any(each.label.endswith("].restartPolicy") and each.new == "Always" for each in changes):
        # A container that becomes a sidecar keeps its limits and probes, though it moves to another list.
        changes = [replace(each, label=each.label.replace(".initContainers[", ".containers[")) for each in changes]
    changes = _without_moves(without_shifts(changes, across_objects=is_respelling), edit.finding)
    changes = changes if edit.author == "small-model" else _without_the_excluded(changes, edit.finding)
    changes = _without_the_brought_in(_with_deletions_whole(changes), edit) if edit.by_model else changes
    # Putting a key right brings in only values that the user wrote, so their faults are not the edit's.
    # A misspelt key that grants something is still judged, since the edit is what puts the grant in force.
    for change in (each for each in changes if not (is_respelling and each.label.endswith(".image"))):
        for rule in (rule for rule in policy if rule.matches(change, edit.author)):
            level: Level = "medium" if is_respelling and rule.risk == "high" else rule.risk
            found.append(_concern(level, rule.why, change))
    for name, before, after in () if is_respelling else _settings(edit):
        matching = (rule for rule in policy if rule.matches_settings(before, after, edit.author))
        found += (Concern(rule.risk, f"{rule.why} ({name})") for rule in matching if not _was_asked_for(rule, edit))
    found += _owned_by_an_autoscaler(edit, changes)
    if edit.by_model and not is_respelling:
        found += (*_made_up(edit, changes), *_dropped(edit, changes), *_leaves_its_data(edit, changes))
        if edit.author == "small-model":
            found += (*_astray(edit.finding, changes), *_redirected(edit, changes), *_quieted(edit.finding, changes))
        found += _secrets_spread(edit)
    for layer in edit.after.unresolved_layers:
        found.append(Concern("high", f"{layer} also shapes the objects, and could not be rendered"))
    found += (Concern("high", f"it also changes {other}") for other in edit.after.other_environments_changed())
    found.sort(key=lambda concern: ("forbidden", "high", "medium").index(concern.level))
    return list({concern.why.partition(" (")[0]: concern for concern in reversed(found)}.values())[::-1]


def only_deletes(changes: Sequence[ValueChange]) -> bool:
    return all(not _settings_in(each.new) - _settings_in(each.old) for each in changes)


def _settings(edit: EditUnderReview) -> Iterator[tuple[str, str, str]]:
    if edit.before.violations:
        yield from ((file, _COMMENT.sub("", was), _COMMENT.sub("", now)) for file, (was, now) in edit.texts.items())
        return
    old = {identity(item.ref): item for item in edit.before.objects}
    for item in edit.after.objects:
        if (was := old.get(identity(item.ref))) != item:
            yield str(item.ref), _as_settings(was) if was else "", _as_settings(item)


def _was_asked_for(rule: PolicyRule, edit: EditUnderReview) -> bool:
    """Whether the one line that is rewritten said so already, and only failed to take effect."""
    old = [line for was, now in edit.texts.values() for line in set(was.splitlines()) - set(now.splitlines())]
    is_excusable = rule.risk != "forbidden" and len(old) == 1
    return is_excusable and rule.matches_settings("", _COMMENT.sub("", old[0]), edit.author)


def _as_settings(item: Resource) -> str:
    """Each value after its name, be that a variable's, a key's or the flag before it. Comments are left out."""
    lines = []
    for path, value in leaves(item.body):
        name = lookup(item.body, (*path[:-1], "name"), "") if path[-1] == "value" else ".".join(map(str, path[-2:]))
        is_argument = path[-2:-1] in (("args",), ("command",))
        text = _COMMENT.sub("", str(value)) or '""'
        lines.append(f" {text}" if is_argument else f"\n{text}" if "\n" in text else f"\n{name}={text}")
    return "".join(lines)


def _added_lines(edit: EditUnderReview) -> list[tuple[set[str], set[str]]]:
    """Of each line that is new, and not only written with other syntax: its words, and those that it brings."""
    added = []
    for sides in edit.texts.values() if edit.by_model else ():
        old, new = (list(map(_words, text.splitlines())) for text in sides)
        for was, now in replaced(old, new):
            had = set(" ".join(was).split())
            added += [(set(line.split()), set(line.split()) - had) for line in now]
    return added


def _words(text: str) -> str:
    return " ".join(filter(None, (word.rstrip(".:@-") for word in re.findall(r"[\w./:*@-]+", text.lower()))))


def _is_written(change: ValueChange, added: Sequence[tuple[set[str], set[str]]], had: str) -> bool:
    """A new line has the key with the value in any spelling, or brings the value, which a template may carry."""
    key = {step.lower() for step in change.field.path[-1:] if isinstance(step, str)}
    is_odd = bool(key) and not isinstance(change.new, str) and f" {_words(f'{min(key)} {change.new}')} " not in had
    value = str(change.new).lower()
    return any(
        (key <= words and (is_odd or value in words)) or {value, value.rpartition(":")[2]} & brought
        for words, brought in added
    )


def _with_deletions_whole(changes: Sequence[ValueChange]) -> list[ValueChange]:
    """A deleted object is one change, the removal of its `kind`, and not that of each probe and limit in it."""
    gone = {each.field.ref for each in changes if each.label == "kind" and each.new is ABSENT}
    # A workload that comes back under another name or kind has to keep them.
    made = [each for each in changes if each.label == "kind" and each.old is ABSENT]
    new = {_in_the_pod(each) for each in changes if any(each.field.ref == other.field.ref for other in made)}
    is_remade = any(label.endswith(".image") for label in new)

    def counts(change: ValueChange) -> bool:
        is_lost = is_remade and _SAFEGUARD.search(change.label) and _in_the_pod(change) not in new
        return change.field.ref not in gone or change.label == "kind" or bool(is_lost)

    return list(filter(counts, changes))


def _in_the_pod(change: ValueChange) -> str:
    return change.label.rpartition("spec.")[2]


def _without_the_brought_in(changes: Sequence[ValueChange], edit: EditUnderReview) -> list[ValueChange]:
    """The images and secrets of a file that a kustomization forgot are the user's. What it grants is still judged."""
    texts = {file: edit.before.text(file) for file in edit.brought_in}

    def is_the_users(change: ValueChange) -> bool:
        is_chosen = (
            change.field.ref.kind == "Secret" or change.label.endswith(".image") or _SETTING.search(change.label)
        )
        files = edit.after.sources_of(change.field.ref) if texts and is_chosen and isinstance(change.new, str) else ()
        return any(change.new in texts[file] for file in files if file in texts)

    return [each for each in changes if not is_the_users(each)]


def _is_respelling(edit: EditUnderReview, changes: Sequence[ValueChange]) -> bool:
    """Whether the edit only gave a key its right name, so that every value is one that the user wrote."""
    old = Counter(str(each.old) for each in changes if each.old is not ABSENT)
    new = Counter(str(each.new) for each in changes if each.new is not ABSENT)
    is_swap = any(each.old is not ABSENT and each.new is not ABSENT for each in changes)
    is_trusted = edit.author == "code" or (edit.author == "large-model" and not is_swap)
    return is_trusted and edit.finding.fault in ("unknown-field", "missing-field") and old == new


def _without_moves(changes: Sequence[ValueChange], finding: Finding) -> list[ValueChange]:
    """A value that only leaves a place where the API has no use for it, and turns up in a right one, is not removed."""
    places = [(each.ref, each.path) for each in finding.violations if each.code in _MISSHAPEN]
    arrived = Counter(str(change.new).lower() for change in changes if change.new is not ABSENT)

    def has_moved(change: ValueChange) -> bool:
        return change.new is ABSENT and arrived[str(change.old).lower()] > 0 and _is_under(change, places)

    return [change for change in changes if not has_moved(change)]


def _without_the_excluded(changes: Sequence[ValueChange], finding: Finding) -> list[ValueChange]:
    """A probe that has two handlers, and may have only one, is not removed when it loses one."""
    pairs = (each for each in finding.violations if each.code == "conflicting-fields")
    places = [(each.ref, (*each.path[:-1], key)) for each in pairs for key in each.allowed]
    return [each for each in changes if not (each.new is ABSENT and "Probe" in each.label and _is_under(each, places))]


def _is_under(change: ValueChange, places: Sequence[tuple[Ref | None, FieldPath]]) -> bool:
    return any(change.field.ref == ref and starts_with(change.field.path, path) for ref, path in places)


def _reworded(edit: EditUnderReview) -> Iterator[Concern]:
    for file in sorted(set(edit.before.files) - set(edit.after.files)) if edit.by_model else ():
        if file in edit.before.repo_files and not edit.after.violations:
            yield Concern("high", f"it leaves {file} out, in place of mending it")
    for file, sides in edit.texts.items():
        old, new = (re.sub(r"[-.]", " ", text) for text in sides)
        if edit.author == "large-model":
            if len(_SAFEGUARD.findall(new)) < len(_SAFEGUARD.findall(old)):
                yield Concern("high", f"it takes a probe, a limit, a claim or hardening out of {file}")
            was, now = (_settings_in(_CONFLICT.sub("", text)) for text in sides)
            if len(was) - len(now) > _MOST_LINES_DELETED:
                yield Concern("high", f"it deletes settings that somebody wrote on purpose ({file})")
            elif now < was and posixpath.basename(file).lower().startswith("kustomization"):
                beside = (each for each in edit.after.repo_files if posixpath.dirname(each) == posixpath.dirname(file))
                manifests = (each for each in beside if each.endswith((".yaml", ".yml")))
                if meant := next((each for each in manifests if each not in edit.after.files), None):
                    yield Concern("high", f"it only deletes from {file}, where {meant} may have been meant")
        elif words_changed(old, new) > (edit.finding.fault == "render-failed") * 2:
            yield Concern("high", f"it changes the words of {file}, and not only its syntax")


def _secrets_spread(edit: EditUnderReview) -> Iterator[Concern]:
    """A template can disguise a secret, so that no comparison of values finds the copy."""
    for file, sides in edit.texts.items():
        was, now = (sum(map(is_secret_name, _VALUE_READ.findall(text))) for text in sides)
        if now > was:
            yield Concern("high", f"it makes a template read a secret ({file})")


def _owned_by_an_autoscaler(edit: EditUnderReview, changes: Sequence[ValueChange]) -> Iterator[Concern]:
    scaled = (each for each in changes if each.field.path == ("spec", "replicas") and str(each.old) != str(each.new))
    for ref in (each.field.ref for each in scaled):
        scalers = Graph(edit.after.objects, edit.evidence.objects).of_kind("HorizontalPodAutoscaler", ref.namespace)
        if any(reference.target == ref for scaler in scalers for reference in references(scaler)):
            yield Concern("forbidden", f"an autoscaler owns the replicas of {ref}")


def _made_up(edit: EditUnderReview, changes: Sequence[ValueChange]) -> Iterator[Concern]:
    objects = (*edit.before.objects, *edit.evidence.objects)
    files = (edit.before.text(file) for file in (*edit.before.files, *edit.brought_in))
    known = "\n".join((edit.told, *files, *(str(item.body) for item in objects))).lower()
    namespaces = {item.ref.namespace for item in objects}
    services = {item.name for item in edit.after.objects if item.kind == "Service"}
    for change in (change for change in changes if isinstance(change.new, str)):
        new = change.new.lower()
        if change.label.endswith(".image") and not _is_known_image(change, known, edit):
            yield Concern("forbidden", f"the image {change.new} is not known from anywhere, and a tag is never guessed")
        name = next(filter(_SECRET_NAME.search, _SETTING.findall(change.label)), "")
        # To blank a secret is to choose its value too.
        is_secret = holds_secret(name, "blank" if new in ("", "none", "null") else new)
        if is_secret and not _NO_SECRET.fullmatch(new) and new.strip() != str(change.old).lower().strip():
            yield _concern("forbidden", "a secret is never made up", change)
        for host in sorted(dotted_hosts(new) - dotted_hosts(str(change.old).lower())):
            if host not in known and not is_in_cluster(host, services, namespaces):
                yield _concern("high", f"it calls {host}, which neither the sources nor a person names", change)


def _is_known_image(change: ValueChange, known: str, edit: EditUnderReview) -> bool:
    """Values and overlays give the tag apart from the name. It counts if a file of the object has it, or a person."""

    def holds(text: str, word: str, lead: str = r"(?<![\w./-])") -> bool:
        return bool(re.search(rf"{lead}{re.escape(word)}(?![\w-]|\.\w)", text))

    image, before = change.new.lower(), edit.before
    name, _, tag = image.rpartition(":")
    files = {*edit.after.sources_of(change.field.ref), *set(edit.after.changed_files).intersection(before.files)}
    files |= {f"{each.chart}/Chart.yaml".removeprefix("./") for each in map(before.chart_file, files) if each}
    texts = map(before.read, files.intersection((*before.repo_files, *before.fetched_files)))
    own = "\n".join((edit.told, *texts)).lower()
    # A short tag, such as 1 or v1, is in every file. One after a colon is another image's.
    lead = r"(?<![\w./:-])" if "." in tag or len(tag) > 5 else r"(?:tag|(?<!api)version)\W+"
    is_given = str(change.old).lower().endswith(f":{tag}") or holds(own, tag, lead)
    # A chart may give the registry apart too.
    is_named = holds(known, name) or all(holds(own, part) for part in name.split("/", 1)) or holds(own, name)
    return holds(known, image) or (is_named and is_given)


def _dropped(edit: EditUnderReview, changes: Sequence[ValueChange]) -> Iterator[Concern]:
    """What is not there cannot fail."""
    failing = {edit.finding.target, *(each.ref for each in edit.finding.symptoms)}
    faulty = {each.ref for each in edit.finding.violations}
    kinds_made = {each.field.ref.kind for each in changes if each.label == "kind" and each.old is ABSENT}
    moved = {each.new for each in changes if each.old is ABSENT and isinstance(each.new, str) and "\n" in each.new}
    for change in (each for each in changes if not (each.new is ABSENT and str(each.old) in moved)):
        ref, old, new = change.field.ref, _settings_in(change.old), _settings_in(change.new)
        is_deleted = change.label == "kind" and change.new is ABSENT and ref.kind not in kinds_made
        is_cut = _lost(old, new) > _MOST_LINES_DELETED if edit.author == "large-model" else len(old) > len(new)
        if is_deleted and ref in failing:
            yield Concern("forbidden", f"it deletes {ref}, which is what should work")
        elif is_deleted and ref in faulty:
            yield Concern("high", f"it deletes {ref}, in place of mending it")
        elif len(old) > 1 and is_cut:
            yield _concern("high", "it deletes settings that somebody wrote on purpose", change)


def _lost(old: set[str], new: set[str]) -> int:
    """A line whose value turns up in a new one was only put in another form."""
    written = set(re.findall(r"\w+", " ".join(new - old)))
    return min(len(old) - len(new), sum(written.isdisjoint(re.findall(r"\w+", line)[-1:]) for line in old - new))


def _leaves_its_data(edit: EditUnderReview, changes: Sequence[ValueChange]) -> Iterator[Concern]:
    bound = {item.ref for item in edit.evidence.objects if item.get("status", "phase") == "Bound"}
    for change in (each for each in changes if each.label.endswith(".claimName")):
        if Ref("PersistentVolumeClaim", str(change.old), change.field.ref.namespace) in bound:
            yield _concern("high", "it leaves a claim that may hold data", change)


def _quieted(finding: Finding, changes: Sequence[ValueChange]) -> Iterator[Concern]:
    """Where only a log shows the fault, a script that no longer prints the error passes a trial as a cure does."""
    for change in changes if any(each.code == "logs-errors" for each in finding.symptoms) else ():
        is_inline = _ARGUMENT.search(change.label) and len(str(change.old).split()) > 1
        if is_inline or change.label.endswith(".sh") or str(change.old).startswith("#!"):
            yield _concern("high", "it changes the script whose log is all that shows the fault", change)


def _astray(finding: Finding, changes: Sequence[ValueChange]) -> Iterator[Concern]:
    """With no review, an edit away from a known fault, or to a limit or a probe, may only be hiding it."""
    fields = [(suspect.target, suspect.op) for suspect in finding.suspects if isinstance(suspect.target, ObjectField)]
    places = [(place.ref, place.path[:-1] if op == "rename" else place.path) for place, op in fields]
    for change in (each for each in changes if not _is_under(each, places)):
        if (finding.handling.narrow and places) or re.search(r"\.resources\.|Probe\.", change.label):
            yield _concern("high", "nothing shows that this field has a part in the fault", change)


def _redirected(edit: EditUnderReview, changes: Sequence[ValueChange]) -> Iterator[Concern]:
    """Anything that listens answers a trial's request, so a run cannot show that the right thing does."""
    services = {item.ref: item for item in edit.before.objects if item.kind == "Service"}
    for change in (each for each in changes if each.field.ref in services):
        ports = services[change.field.ref].items("spec", "ports")
        taken = [port.get("targetPort", port.get("port")) for path, port in ports if path != change.field.path[:-1]]
        is_reselected = change.field.path[:2] == ("spec", "selector") and change.old is not ABSENT
        if change.field.path[-1] == "targetPort" and change.new in taken:
            yield _concern("high", "it sends a port's requests to what serves another port", change)
        elif is_reselected and not edit.finding.handling.narrow:
            yield _concern("high", "it sends the Service's requests to other pods", change)


def _concern(level: Level, why: str, change: ValueChange) -> Concern:
    return Concern(level, f"{why} ({change.field.ref} {change.label.rpartition('template.spec.')[2]})")


def _settings_in(value: Any) -> set[str]:
    lines = () if value is ABSENT or value in ({}, []) else str(value).splitlines()
    return {line.strip() for line in lines if line.strip() and not line.strip().startswith(("#", ";", "//"))}
