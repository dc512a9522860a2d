"""A fix as Git will hold it: cause by cause, with its titles, its branch and its commits."""

import difflib
import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from lads._clients.git import Clone, Commit
from lads._evidence.redaction.redactor import SECRET_PLACEHOLDER, Redactor
from lads._sources.changes import ValueChange, identity, value_changes
from lads._sources.workspace import Workspace
from lads._sources.yaml_writer import to_yaml
from lads._values.incidents import Incident
from lads._values.objects import ABSENT, Ref, Resource, parse_quantity
from lads._values.results import Cause, Result

PREFIX = "lads/"
_SEAL = "Lads-Seal: "
_QUOTABLE = re.compile(r"[\w./:=+-]{1,40}", re.ASCII)
_REFERENCE = re.compile(r"://|www\.|[A-Z]{2}\w*-\d|\bgh-\d")
_LONGEST_TITLE = 150


@dataclass(frozen=True)
class CauseFix:
    """What was done about one cause. `after` holds the earlier causes' edits too. `changes` are redacted."""

    cause: Cause
    target: Ref
    after: Workspace
    changes: tuple[ValueChange, ...]

    @cached_property
    def whole_objects(self) -> dict[Ref, str]:
        """Those that come or go, each with "add" or "remove"."""
        kinds = (each for each in self.changes if each.field.path == ("kind",))
        return {each.field.ref: "add" if each.old is ABSENT else "remove" for each in kinds}


@dataclass(frozen=True)
class PullProposal:
    """`steps` has an object, and the edited sources if any, for each finding of the result."""

    incident: Incident
    result: Result
    original: Workspace
    steps: Sequence[tuple[Ref, Workspace | None]]
    redactor: Redactor
    environment: str
    base: str
    folder: str

    @cached_property
    def mends(self) -> tuple[CauseFix, ...]:
        found, before = [], self.original
        for cause, (target, after) in zip(self.result.findings, self.steps, strict=True):
            if after and after.diff() != before.diff():
                changes = value_changes(self._changed(before, after), self._changed(after, before))
                found.append(CauseFix(cause, target, after, tuple(changes)))
                before = after
        return tuple(found)

    @property
    def edited(self) -> Workspace:
        return self.mends[-1].after

    def place_of(self, target: Ref) -> str:
        """What people call the environment: the name that they gave it, or else the namespace."""
        return self.environment or target.namespace or self.incident.namespace

    def rendered_diff(self) -> Iterator[str]:
        """Of the objects as the cluster will get them, redacted."""
        sides = ((self.original, self.edited), (self.edited, self.original))
        old, new = ({identity(item.ref): to_yaml(item.body) for item in self._changed(*side)} for side in sides)
        for ref in {**old, **new}:
            lines = difflib.unified_diff(old.get(ref, "").splitlines(), new.get(ref, "").splitlines(), lineterm="")
            yield from (f"@@ {ref} @@" if line.startswith("@@") else line for line in list(lines)[2:])

    def adds_a_secret(self) -> bool:
        """A value from the cluster, such as an earlier revision's password, may be one that Git has never held."""
        added = "\n".join(line for line in self.result.redacted_diff.split("\n") if line.startswith("+"))
        secrets = {self.redactor.restore(each) for each in SECRET_PLACEHOLDER.findall(added)}
        if not secrets:
            return False
        files = {*self.original.files, *set(self.result.files).intersection(self.original.repo_files)}
        texts = [self.original.text(file) for file in files]
        return any(all(secret.split("\n")[0] not in text for text in texts) for secret in secrets)

    def _changed(self, side: Workspace, other: Workspace) -> list[Resource]:
        same = {item.ref: item.body for item in other.objects}
        differing = (item for item in side.objects if same.get(item.ref) != item.body)
        return [Resource(item.ref, self.redactor.redact_data(item.body)) for item in differing]


@dataclass(frozen=True)
class Commits:
    """`edit` names the changed files' content before and after, so it changes whenever the base could conflict."""

    tip: str
    edit: str

    def are_in(self, commit: Commit) -> bool:
        return f"\nLads-Edit: {self.edit}\n" in commit.message


def subject_of(proposal: PullProposal, target: Ref) -> str:
    """One object of one environment. Two overlays may render the same name into the same namespace."""
    source = proposal.original.source_of(target)
    return digest(proposal.environment, proposal.base, proposal.folder, source, identity(target))


def digest(*parts: object) -> str:
    return hashlib.sha256("\0".join(json.dumps(part, default=repr) for part in parts).encode()).hexdigest()[:16]


def branch_name(proposal: PullProposal) -> str:
    first = proposal.mends[0]
    words = _slug(first.target.name), _slug(first.cause.fault), subject_of(proposal, first.target)[:6]
    return f"{PREFIX}{_slug(proposal.place_of(first.target))}/{'-'.join(words)}"


def commits_of(proposal: PullProposal, clone: Clone, base: str, author: str) -> Commits:
    """One for each cause. They hold no text from a log, since a forge acts on what a commit message says."""
    tip, edit = base, ""
    for mend in proposal.mends:
        tree = clone.tree_with(base, mend.after.patch())
        edit = digest(clone.changes(base, tree))
        facts = f"Fault: {_slug(mend.cause.fault)}. Outcome: {mend.cause.outcome}."
        message = f"{_commit_title(proposal, mend)}\n\n{facts}\n\nLads-Edit: {edit}\n"
        tip = clone.commit(tree, tip, f"{message}{_SEAL}{digest(tree, [tip], message)}\n", author)
    return Commits(tip, edit)


def is_untouched(commit: Commit) -> bool:
    """The seal covers content, parent and message, so an amend or a rebase shows even under lads' own name."""
    found = re.fullmatch(rf"(.*){_SEAL}(\w+)\n", commit.message, re.DOTALL)
    return found is not None and found[2] == digest(commit.tree, commit.parents, found[1])


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:60].strip("-") or "x"


def _commit_title(proposal: PullProposal, mend: CauseFix) -> str:
    """In the form of Conventional Commits. A forge acts on a commit message, so only plain values are quoted."""
    name = mend.target.name.rpartition("/")[2]
    return f"fix({_slug(proposal.place_of(mend.target))}/{_slug(name)}): {_summary(mend)}"[:_LONGEST_TITLE]


def pull_title(proposal: PullProposal) -> str:
    first, *others = proposal.mends
    return _commit_title(proposal, first) + (f", and {len(others)} more" if others else "")


def _summary(mend: CauseFix) -> str:
    if mend.target.kind == "File" or not mend.changes:
        return f"mend {_slug(mend.cause.fault)}"
    if whole := list(mend.whole_objects.items()):
        return " and ".join(f"{verb} {_slug(ref.kind)} {_slug(ref.name)}" for ref, verb in whole[:2])
    gone = [each for each in mend.changes if each.new is ABSENT]
    come = [each for each in mend.changes if each.old is ABSENT]
    if gone and [each.old for each in gone] == [each.new for each in come]:
        return _move(gone[0], come[0])
    # A request only follows its limit, and a new list item's name says less than its value.
    return _phrase(min(mend.changes, key=lambda each: (each.old is ABSENT, "requests" in each.field.path)))


def _move(gone: ValueChange, come: ValueChange) -> str:
    old, new = gone.field.path, come.field.path
    keys = [(was, now) for was, now in zip(old, new, strict=False) if was != now]
    if len(old) == len(new) and len(keys) == 1 and all(map(_quoted, keys[0])):
        return f"rename {keys[0][0]} to {keys[0][1]}"
    return f"move {_field(gone)}"


def _phrase(change: ValueChange) -> str:
    field, old, new = _field(change), _quoted(change.old), _quoted(change.new)
    if change.new is ABSENT:
        return f"remove {field}"
    if not (old and new):
        return f"set {field} to {new}" if new else f"{'set' if change.old is ABSENT else 'change'} {field}"
    was, now = parse_quantity(change.old), parse_quantity(change.new)
    is_amount = re.search(r"limit|request|seconds|threshold|replicas", field, re.IGNORECASE)
    verb = ("raise" if now > was else "lower") if is_amount and was and now and was != now else "change"
    return f"{verb} {field} from {old} to {new}"


def _field(change: ValueChange) -> str:
    keys = [step for step in change.field.path if isinstance(step, str)]
    if keys[-3:-1] in (["resources", "limits"], ["resources", "requests"]):
        words = [keys[-1], keys[-2].removesuffix("s")]
    elif variable := re.search(r"\benv\[([^\]]+)\]", change.label):
        words = [variable[1], *(key for key in keys[-1:] if key != "value")]
    else:
        holders = [key for key in keys[:-1] if key.endswith("Probe") or key in ("selector", "nodeSelector", "ports")]
        words = [*(key.removesuffix("s") for key in holders[-1:]), *keys[-1:]]
    return " ".join(filter(None, map(_quoted, words))) or "a field"


def _quoted(value: object) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text if value is not None and _QUOTABLE.fullmatch(text) and not _REFERENCE.search(text) else ""
