"""Opens, updates or withdraws a pull request, or says why not.

Each step can be made again after a kill: all that was done before is read back from the branch, and from a marker in
the pull request's body. So `lads pr` needs no database.
"""

import base64
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from itertools import takewhile

from pydantic import BaseModel, ConfigDict

from lads._clients.forges import Forge
from lads._clients.git import Clone, Commit
from lads._deliver.pulls.proposal import PREFIX, Commits, PullProposal, digest, is_untouched, subject_of
from lads._kube.graph import Graph
from lads._kube.neighbours import neighbourhood
from lads._sources.changes import identity, value_changes
from lads._sources.workspace import Workspace
from lads._values.errors import InputError
from lads._values.objects import ABSENT, Ref, Resource, dotted, leaves
from lads._values.results import Action, Pull, PullReport, Wording

FORMAT = 1
_COMMENT = re.compile(r"(?:\r?\n){0,2}<!-- lads:(\d{1,9}):([A-Za-z0-9+/=]+) -->(?:\r?\n){0,2}")
_LONGEST_BODY = 63_000  # with the comment, under GitHub's 65,536
_EARLIER = "---\n\n**The earlier description follows. It is kept, since a person may have edited it.**"
_NO_ROOM = "**lads has updated this pull request, and has no room here to describe it. See the commits.**"
_MOST_VALUES = 20
ANNOTATION = "lads.dev/ignore"
_WITHDRAWN = " - autoclosed"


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


def marker_for(proposal: PullProposal, wording: Wording) -> Marker:
    target, changes = proposal.mends[0].target, value_changes(proposal.original.objects, proposal.edited.objects)
    old, broken = {item.ref: item.body for item in proposal.original.objects}, {}
    for each in changes[:_MOST_VALUES]:
        # A list item goes by its name, which the edit itself may have changed.
        label = each.label if each.old is ABSENT else dotted(each.field.path, old[each.field.ref])
        broken[digest(identity(each.field.ref), label)] = digest(each.old)
    return Marker(
        target=target,
        reported=proposal.incident.target,
        subject=subject_of(proposal, target),
        broken=broken,
        surroundings=_surroundings_of(proposal.original, target),
        was_live=_is_live(proposal, target),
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


def _surroundings_of(sources: Workspace, target: Ref) -> str:
    near = neighbourhood(Graph(sources.objects), [target])
    return digest(sorted(json.dumps(item.body, default=repr) for item in near))


def _is_live(proposal: PullProposal, target: Ref) -> bool:
    """Whether the incident shows how the object fares on a cluster."""
    return any(item.ref == target or item.kind == "Pod" for item in proposal.incident.evidence.objects)


def _without_comment(body: str) -> str:
    return _COMMENT.sub("\n\n", body).rstrip()


def _digest_of_lines(lines: Iterable[str]) -> str:
    """A forge's editor changes line ends, and trims lines."""
    return digest("\n".join(line.rstrip() for line in lines))


@dataclass(frozen=True)
class PullPolicy:
    """What a team has told lads to leave alone, and how many pull requests it will take."""

    ignore: Sequence[str]
    allowed_paths: Sequence[str]
    max_open: int
    max_per_hour: int

    def ignoring(self, target: Ref, fault: str, objects: Iterable[Resource]) -> str:
        """Why this is to be left alone, or nothing. A rule is namespace[/kind[/name]][:fault], with wildcards."""
        for rule in self.ignore:
            place, _, faults = rule.lower().partition(":")
            patterns = (*(*place.split("/"), "", "")[:3], faults)
            facts = (target.namespace, target.kind.lower(), target.name, fault)
            if all(fnmatchcase(fact, pattern.strip() or "*") for fact, pattern in zip(facts, patterns, strict=True)):
                return f"the ignore rule {rule} covers {target}"
        holders = (target, Ref("Namespace", target.namespace))
        for item in objects:
            if item.ref in holders and str(item.get("metadata", "annotations", ANNOTATION)).lower() == "true":
                return f"{item.ref} has the annotation {ANNOTATION}"
        return ""

    def forbidding(self, files: Iterable[str]) -> str:
        """Paths are from the top of the repository. A folder allows all that is in it."""
        folders = [path.replace("\\", "/").removeprefix("./").strip("/") for path in self.allowed_paths]
        patterns = [pattern for folder in folders for pattern in (folder, f"{folder}/*" if folder.strip(".") else "*")]
        outside = [file for file in files if patterns and not any(fnmatchcase(file, each) for each in patterns)]
        return f"{outside[0]} is outside the allowed paths" if outside else ""

    def limiting(self, forge: Forge, open_pulls: Sequence[Pull]) -> str:
        """Counted on the forge, so that the limits hold across runs and machines."""
        if len(open_pulls) >= self.max_open:
            return f"{len(open_pulls)} pull requests of lads are open, and max_open is {self.max_open}"
        since = datetime.now(UTC) - timedelta(hours=1)
        newest = takewhile(lambda pull: pull.created > since, forge.pulls())
        recent = sum(pull.branch.startswith(PREFIX) for pull in newest)
        if recent >= self.max_per_hour:
            return f"lads has opened {recent} pull requests in the last hour, and max_per_hour is {self.max_per_hour}"
        return ""


@dataclass(frozen=True)
class PendingPull:
    branch: str
    base: str
    commits: Commits
    wording: Wording
    marker: Marker


def open_pulls(forge: Forge) -> list[Pull]:
    return [pull for pull in forge.pulls(only_open=True) if pull.branch.startswith(PREFIX)]


def publish(
    offer: PendingPull, proposal: PullProposal, forge: Forge, clone: Clone, rules: PullPolicy, opened: Sequence[Pull]
) -> PullReport:
    pull = next((each for each in opened if each.branch == offer.branch), None) or _twin(offer.marker, opened)
    branch = pull.branch if pull else offer.branch
    if pull is None and (declined := _declined(forge, branch, proposal)):
        return _report("declined", declined, "a person closed it, and the broken values are unchanged")
    tip = clone.tip(branch)
    if tip and not is_untouched(tip):
        reason = f"a person has changed the branch {branch}. Delete it to let lads start again"
        return _report("taken-over", pull, reason) if pull else PullReport("taken-over", reason, branch=branch)
    if pull is None and (limit := rules.limiting(forge, opened)):
        return PullReport("limited", limit, branch=branch)

    must_push = not (pull and tip and offer.commits.are_in(tip))
    if must_push:
        clone.push(branch, offer.commits.tip, tip)
    if pull is None:
        wording = replace(offer.wording, body=offer.marker.added_to(offer.wording.body))
        return _report("opened", forge.create(branch, offer.base, wording))
    wording = _reworded(pull, offer, tip)
    if wording == pull.wording:
        return _report("updated" if must_push else "unchanged", pull)
    return _report("updated", forge.update(pull, wording))


def withdraw_stale(proposal: PullProposal, forge: Forge, clone: Clone, opened: Sequence[Pull]) -> list[PullReport]:
    reports = []
    for pull in opened:
        marker = marker_in(pull)
        if not (marker and (reason := _staleness(marker, proposal))):
            continue
        tip = clone.tip(pull.branch)
        if tip and not is_untouched(tip):
            continue
        text = f"**Closed by lads: {reason}.**\n\n{pull.wording.body}"
        body = marker.model_copy(update={"withdrawn": True}).added_to(text)
        closed = forge.update(pull, replace(pull.wording, title=pull.wording.title + _WITHDRAWN, body=body), close=True)
        if tip:
            clone.push(pull.branch, None, tip)
        reports.append(_report("withdrawn", closed, reason))
    return reports


def _reworded(pull: Pull, offer: PendingPull, tip: Commit | None) -> Wording:
    """What a person has written, or has set by marking it ready or holding it back, stays."""
    known, old, new = marker_in(pull), pull.wording, offer.wording
    is_own_title = (known and known.title == digest(old.title)) or (tip and tip.message.startswith(f"{old.title}\n"))
    return Wording(
        new.title if is_own_title else old.title,
        offer.marker.written_into(old.body, new.body, known),
        old.draft if known and known.draft == new.draft else new.draft,
    )


def _twin(marker: Marker, opened: Sequence[Pull]) -> Pull | None:
    """One broken value can show as two faults, such as a pod that is not Ready and is then killed."""
    for pull in opened:
        other = marker_in(pull)
        if other and other.subject == marker.subject and other.broken.keys() & marker.broken.keys():
            return pull
    return None


def _declined(forge: Forge, branch: str, proposal: PullProposal) -> Pull | None:
    """If a person has taken the marker out too, nothing says that the values have changed."""
    for pull in forge.pulls(branch=branch):
        marker = marker_in(pull)
        if pull.state != "closed" or (marker and marker.withdrawn):
            continue
        if not marker or marker.is_still_broken(proposal.original):
            return pull
    return None


def _staleness(marker: Marker, proposal: PullProposal) -> str:
    """A workload that is well for the moment is not enough: something must have changed in Git."""
    target, sources = marker.target, proposal.original
    is_here = target.name in sources.files if target.kind == "File" else bool(sources.source_of(target))
    reported = proposal.incident.reported
    is_examined = not reported or {target, marker.reported} & {*reported, *dict(proposal.steps)}
    if not (is_here and is_examined and marker.subject == subject_of(proposal, target)):
        return ""
    if not marker.is_still_broken(sources):
        return "the values that it would mend have been changed on the base branch"
    is_well = proposal.result.outcome == "healthy" and (_is_live(proposal, target) or not marker.was_live)
    if is_well and marker.surroundings != _surroundings_of(sources, target):
        return "the fault is gone, after another change on the base branch"
    return ""


def _report(action: Action, pull: Pull, reason: str = "") -> PullReport:
    return PullReport(action, reason, pull.url, pull.number, pull.branch, draft=pull.wording.draft)
