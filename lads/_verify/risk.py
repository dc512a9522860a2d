"""Refusing an edit that gets to green by cheating, and weighing the rest."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lads._evidence.redaction.naming import is_secret_name
from lads._kube.graph import Graph
from lads._kube.kinds import references
from lads._sources.changes import ValueChange, identity, value_changes, without_shifts
from lads._sources.workspace import Workspace
from lads._values.edits import ObjectField
from lads._values.findings import Finding
from lads._values.objects import ABSENT, Resource, leaves, lookup, starts_with
from lads._verify.guesses import MOST_LINES_DELETED, SETTING, Concern, EditUnderReview, doubts, settings_in, short
from lads._verify.policy import Rule, replaced, words_changed

_MISSHAPEN = ("unknown-field", "wrong-type", "removed-api")
_COMMENT = re.compile(r"(?:^|\s)(?:#|// ).*", re.MULTILINE)
_VALUE_READ = re.compile(r"\.Values(?:\.(\w+))+")
_CONFLICT = re.compile(r"^(?:<{7}|={7}|>{7}).*", re.MULTILINE)
_SAFEGUARD = re.compile(r"Probe|limits|requests|securityContext|runAs|readOnly|[vV]olumeClaim|capabilities")


def concerns(edit: EditUnderReview, policy: Sequence[Rule]) -> list[Concern]:
    changes = value_changes(edit.before.objects, edit.after.objects)
    found: list[Concern] = []
    if edit.before.violations:
        # What did not parse was never rendered, so its objects look new. The text shows what really changed.
        old, added = {item.ref for item in edit.before.objects}, _added_lines(edit)
        had = f" {' '.join(_words(was) for was, _ in _texts(edit).values())} "
        changes = [change for change in changes if change.field.ref in old or _is_written(change, added, had)]
        found += _reworded(edit)
    is_respelling = _is_respelling(edit, changes)
    if any(each.label.endswith("].restartPolicy") and each.new == "Always" for each in changes):
        changes = list(map(_as_a_container, changes))
    changes = _without_moves(without_shifts(changes, across_objects=is_respelling), edit.finding)
    changes = changes if edit.author == "small-model" else _without_the_excluded(changes, edit.finding)
    changes = _without_the_brought_in(_with_deletions_whole(changes), edit) if edit.by_model else changes
    # Putting a key right brings in only values that the user wrote, so their faults are not the edit's.
    for change in _not_the_users(changes) if is_respelling else changes:
        found += (
            Concern("medium" if is_respelling and rule.risk == "high" else rule.risk, f"{rule.why} ({short(change)})")
            for rule in policy
            if rule.matches(change, edit.author)
        )
    for name, before, after in () if is_respelling else _settings(edit):
        matching = (rule for rule in policy if rule.matches_settings(before, after, edit.author))
        found += (Concern(rule.risk, f"{rule.why} ({name})") for rule in matching if not _was_asked_for(rule, edit))
    found += _owned_by_an_autoscaler(edit, changes)
    if edit.by_model and not is_respelling:
        found += (*doubts(edit, changes), *_secrets_spread(edit))
    found += (
        Concern("high", f"{layer} also shapes the objects, and could not be rendered")
        for layer in edit.after.unresolved_layers
    )
    found += (Concern("high", f"it also changes {other}") for other in edit.after.other_environments_changed())
    found.sort(key=lambda concern: ("forbidden", "high", "medium").index(concern.level))
    return list({concern.why.partition(" (")[0]: concern for concern in reversed(found)}.values())[::-1]


def _settings(edit: EditUnderReview) -> Iterator[tuple[str, str, str]]:
    if edit.before.violations:
        yield from ((file, _COMMENT.sub("", was), _COMMENT.sub("", now)) for file, (was, now) in _texts(edit).items())
        return
    old = {identity(item.ref): item for item in edit.before.objects}
    for item in edit.after.objects:
        if (was := old.get(identity(item.ref))) != item:
            yield str(item.ref), _as_settings(was) if was else "", _as_settings(item)


def _was_asked_for(rule: Rule, edit: EditUnderReview) -> bool:
    """Whether the one line that is rewritten said so already, and only failed to take effect."""
    old = [line for was, now in _texts(edit).values() for line in set(was.splitlines()) - set(now.splitlines())]
    return (
        rule.risk != "forbidden" and len(old) == 1 and rule.matches_settings("", _COMMENT.sub("", old[0]), edit.author)
    )


def _as_settings(item: Resource) -> str:
    """Each value after its name, be that a variable's, a key's or the flag before it. Comments are left out."""
    lines = []
    for path, value in leaves(item.body):
        name = lookup(item.body, (*path[:-1], "name"), "") if path[-1] == "value" else ".".join(map(str, path[-2:]))
        is_argument = path[-2:-1] in (("args",), ("command",))
        text = _COMMENT.sub("", str(value)) or '""'
        lines.append(f" {text}" if is_argument else f"\n{text}" if "\n" in text else f"\n{name}={text}")
    return "".join(lines)


def _texts(edit: EditUnderReview) -> dict[str, tuple[str, str]]:
    def text(side: Workspace, file: str) -> str:
        return side.text(file) if file in side.files or file in side.repo_files else ""

    return {file: (text(edit.before, file), text(edit.after, file)) for file in edit.after.changed_files}


def _added_lines(edit: EditUnderReview) -> list[tuple[set[str], set[str]]]:
    """Of each line that is new, and not only written with other syntax: its words, and those that it brings."""
    added = []
    for sides in _texts(edit).values() if edit.by_model else ():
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
        is_chosen = change.field.ref.kind == "Secret" or change.label.endswith(".image") or SETTING.search(change.label)
        files = edit.after.sources_of(change.field.ref) if texts and is_chosen and isinstance(change.new, str) else ()
        return any(change.new in texts[file] for file in files if file in texts)

    return [each for each in changes if not is_the_users(each)]


def _not_the_users(changes: Sequence[ValueChange]) -> list[ValueChange]:
    """A misspelt key that grants something is still judged, since the edit is what puts the grant in force."""
    return [each for each in changes if not each.label.endswith(".image")]


def _as_a_container(change: ValueChange) -> ValueChange:
    """A container that becomes a sidecar keeps its limits and probes, though it moves to another list."""
    return replace(change, label=change.label.replace(".initContainers[", ".containers["))


def _is_respelling(edit: EditUnderReview, changes: Sequence[ValueChange]) -> bool:
    """Whether the edit only gave a key its right name, so that every value is one that the user wrote."""
    old, new = (
        Counter(str(value) for value in side if value is not ABSENT)
        for side in ([each.old for each in changes], [each.new for each in changes])
    )
    is_swap = any(each.old is not ABSENT and each.new is not ABSENT for each in changes)
    is_trusted = edit.author == "code" or (edit.author == "large-model" and not is_swap)
    return is_trusted and edit.finding.fault in ("unknown-field", "missing-field") and old == new


def _without_moves(changes: Sequence[ValueChange], finding: Finding) -> list[ValueChange]:
    """A value that only leaves a place where the API has no use for it, and turns up in a right one, is not removed."""
    places = [each for each in finding.violations if each.code in _MISSHAPEN]
    arrived = Counter(str(change.new).lower() for change in changes if change.new is not ABSENT)

    def has_moved(change: ValueChange) -> bool:
        was_misplaced = any(
            each.ref == change.field.ref and starts_with(change.field.path, each.path) for each in places
        )
        return was_misplaced and change.new is ABSENT and arrived[str(change.old).lower()] > 0

    return [change for change in changes if not has_moved(change)]


def _without_the_excluded(changes: Sequence[ValueChange], finding: Finding) -> list[ValueChange]:
    """A probe that has two handlers, and may have only one, is not removed when it loses one."""
    pairs = (each for each in finding.violations if each.code == "conflicting-fields")
    places = [(each.ref, (*each.path[:-1], key)) for each in pairs for key in each.allowed]

    def is_excluded(field: ObjectField) -> bool:
        return any(field.ref == ref and starts_with(field.path, path) for ref, path in places)

    return [each for each in changes if not (each.new is ABSENT and "Probe" in each.label and is_excluded(each.field))]


def _reworded(edit: EditUnderReview) -> Iterator[Concern]:
    for file in sorted(set(edit.before.files) - set(edit.after.files)) if edit.by_model else ():
        if file in edit.before.repo_files and not edit.after.violations:
            yield Concern("high", f"it leaves {file} out, in place of mending it")
    for file, sides in _texts(edit).items():
        old, new = (re.sub(r"[-.]", " ", text) for text in sides)
        if edit.author == "large-model":
            if len(_SAFEGUARD.findall(new)) < len(_SAFEGUARD.findall(old)):
                yield Concern("high", f"it takes a probe, a limit, a claim or hardening out of {file}")
            was, now = (settings_in(_CONFLICT.sub("", text)) for text in sides)
            if len(was) - len(now) > MOST_LINES_DELETED:
                yield Concern("high", f"it deletes settings that somebody wrote on purpose ({file})")
            elif now < was and (unlisted := _unlisted_beside(file, edit.after)):
                yield Concern("high", f"it only deletes from {file}, where {unlisted[0]} may have been meant")
        elif words_changed(old, new) > (edit.finding.fault == "render-failed") * 2:
            yield Concern("high", f"it changes the words of {file}, and not only its syntax")


def _secrets_spread(edit: EditUnderReview) -> Iterator[Concern]:
    """A template can disguise a secret, so that no comparison of values finds the copy."""
    for file, sides in _texts(edit).items():
        was, now = (sum(map(is_secret_name, _VALUE_READ.findall(text))) for text in sides)
        if now > was:
            yield Concern("high", f"it makes a template read a secret ({file})")


def _unlisted_beside(file: str, sources: Workspace) -> list[str]:
    folder, is_listing = posixpath.dirname(file), posixpath.basename(file).lower().startswith("kustomization")
    beside = (each for each in sources.repo_files if is_listing and posixpath.dirname(each) == folder)
    return [each for each in beside if each.endswith((".yaml", ".yml")) and each not in sources.files]


def _owned_by_an_autoscaler(edit: EditUnderReview, changes: Sequence[ValueChange]) -> Iterator[Concern]:
    for change in (
        change for change in changes if change.field.path == ("spec", "replicas") and str(change.old) != str(change.new)
    ):
        scalers = Graph(edit.after.objects, edit.evidence.objects).of_kind(
            "HorizontalPodAutoscaler", change.field.ref.namespace
        )
        if any(reference.target == change.field.ref for scaler in scalers for reference in references(scaler)):
            yield Concern("forbidden", f"an autoscaler owns the replicas of {change.field.ref}")
