"""What lads knows of a pull request, kept in a comment in its body. So `lads pr` needs no database."""

import base64
import hashlib
import json
import re
from collections.abc import Iterable

from pydantic import BaseModel, ConfigDict

from lads._deliver.pulls.proposal import Proposal
from lads._kube.graph import Graph
from lads._kube.neighbours import neighbourhood
from lads._sources.changes import identity, value_changes
from lads._sources.workspace import Workspace
from lads._values.errors import InputError
from lads._values.objects import ABSENT, Ref, dotted, leaves
from lads._values.results import Pull, Wording

FORMAT = 1
_COMMENT = re.compile(r"(?:\r?\n){0,2}<!-- lads:(\d{1,9}):([A-Za-z0-9+/=]+) -->(?:\r?\n){0,2}")
_LONGEST_BODY = 63_000  # with the comment, under GitHub's 65,536
_EARLIER = "---\n\n**The earlier description follows. It is kept, since a person may have edited it.**"
_NO_ROOM = "**lads has updated this pull request, and has no room here to describe it. See the commits.**"
_MOST_VALUES = 20


class Marker(BaseModel):
    """Values are held as digests only. `title`, `text` and `lines` tell what lads wrote from what people add."""

    model_config = ConfigDict(frozen=True)

    target: Ref
    reported: Ref | None
    subject: str
    broken: dict[str, str]
    surroundings: str
    was_live: bool
    draft: bool
    withdrawn: bool = False
    title: str = ""
    text: str = ""
    lines: int = 0

    def added_to(self, body: str) -> str:
        data = base64.b64encode(self.model_dump_json().encode()).decode()
        return f"{_without_comment(body)}\n\n<!-- lads:{FORMAT}:{data} -->"

    def describing(self, text: str) -> "Marker":
        lines = text.split("\n")
        return self.model_copy(update={"text": _digest_of_lines(lines), "lines": len(lines)})

    def written_into(self, body: str, text: str, known: "Marker | None") -> str:
        """`text` takes the place of lads' earlier text only if nobody has touched that. All else stays."""
        if known and known.text == self.text:
            return body if known == self else self.added_to(body)
        lines = _without_comment(body).split("\n")
        around = (known and known._around_own_text(lines)) or self._around_own_text(lines)
        before, after = around or ([], ["", _EARLIER, "", *lines] if any(lines) else [])
        if sum(len(line) + 1 for line in (*before, text, *after)) > _LONGEST_BODY:
            text = _NO_ROOM
        return self.describing(text).added_to("\n".join([*before, text, *after]))

    def _around_own_text(self, lines: list[str]) -> tuple[list[str], list[str]] | None:
        for start in range(len(lines) - self.lines + 1 if self.lines else 0):
            if lines[start].strip() and _digest_of_lines(lines[start : start + self.lines]) == self.text:
                return lines[:start], lines[start + self.lines :]
        return None

    def is_still_broken(self, sources: Workspace) -> bool:
        values = {
            digest(identity(item.ref), dotted(path, item.body)): digest(value)
            for item in sources.objects
            for path, value in leaves(item.body)
        }
        return all(values.get(place, digest(ABSENT)) == value for place, value in self.broken.items())


def marker_for(proposal: Proposal, wording: Wording) -> Marker:
    target, changes = proposal.mends[0].target, value_changes(proposal.original.objects, proposal.edited.objects)
    old = {item.ref: item.body for item in proposal.original.objects}
    # A list item goes by its name, which the edit itself may have changed.
    labels = (each.label if each.old is ABSENT else dotted(each.field.path, old[each.field.ref]) for each in changes)
    broken = [
        (digest(identity(each.field.ref), label), digest(each.old)) for each, label in zip(changes, labels, strict=True)
    ]
    return Marker(
        target=target,
        reported=proposal.incident.target,
        subject=subject_of(proposal, target),
        broken=dict(broken[:_MOST_VALUES]),
        surroundings=surroundings_of(proposal.original, target),
        was_live=is_live(proposal, target),
        draft=wording.draft,
        title=digest(wording.title),
    ).describing(wording.body)


def marker_in(pull: Pull) -> Marker | None:
    found = next(reversed([*_COMMENT.finditer(pull.wording.body)]), None)
    if found and int(found[1]) > FORMAT:
        raise InputError(f"{pull.url} was written by a newer lads, in format {found[1]}. Upgrade lads")
    try:
        return Marker.model_validate_json(base64.b64decode(found[2])) if found else None
    except ValueError:
        return None


def subject_of(proposal: Proposal, target: Ref) -> str:
    """One object of one environment. Two overlays may render the same name into the same namespace."""
    source = proposal.original.source_of(target)
    return digest(proposal.environment, proposal.base, proposal.folder, source, identity(target))


def surroundings_of(sources: Workspace, target: Ref) -> str:
    return digest(sorted(_texts(item.body for item in neighbourhood(Graph(sources.objects), [target]))))


def is_live(proposal: Proposal, target: Ref) -> bool:
    """Whether the incident shows how the object fares on a cluster."""
    return any(item.ref == target or item.kind == "Pod" for item in proposal.incident.evidence.objects)


def digest(*parts: object) -> str:
    return hashlib.sha256("\0".join(_texts(parts)).encode()).hexdigest()[:16]


def _without_comment(body: str) -> str:
    return _COMMENT.sub("\n\n", body).rstrip()


def _digest_of_lines(lines: Iterable[str]) -> str:
    """A forge's editor changes line ends, and trims lines."""
    return digest("\n".join(line.rstrip() for line in lines))


def _texts(values: Iterable[object]) -> list[str]:
    return [json.dumps(value, default=repr) for value in values]
