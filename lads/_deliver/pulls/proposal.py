"""A fix, cause by cause, with the sources before and after it."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from lads._evidence.redaction.redactor import Redactor
from lads._sources.changes import ValueChange, identity, value_changes
from lads._sources.workspace import Workspace
from lads._sources.yaml_writing import to_yaml
from lads._values.incidents import Incident
from lads._values.objects import ABSENT, Ref, Resource
from lads._values.results import Cause, Result


@dataclass(frozen=True)
class Mend:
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
class Proposal:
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
    def mends(self) -> tuple[Mend, ...]:
        found, before = [], self.original
        for cause, (target, after) in zip(self.result.findings, self.steps, strict=True):
            if after and after.diff() != before.diff():
                changes = value_changes(self._changed(before, after), self._changed(after, before))
                found.append(Mend(cause, target, after, tuple(changes)))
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
        secrets = {self.redactor.restore(each) for each in re.findall(r"<secret-\d+>", added)}
        files = (
            {*self.original.files, *set(self.result.files).intersection(self.original.repo_files)} if secrets else ()
        )
        texts = [self.original.text(file) for file in files]
        return any(all(secret.split("\n")[0] not in text for text in texts) for secret in secrets)

    def _changed(self, side: Workspace, other: Workspace) -> list[Resource]:
        same = {item.ref: item.body for item in other.objects}
        differing = (item for item in side.objects if same.get(item.ref) != item.body)
        return [Resource(item.ref, self.redactor.redact_data(item.body)) for item in differing]
