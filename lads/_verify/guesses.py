"""What a passing trial cannot vouch for in a model's edit, and that no row of the policy can state."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lads._evidence.redaction.naming import holds_secret
from lads._sources.changes import ValueChange
from lads._sources.workspace import Workspace
from lads._values.edits import ObjectField
from lads._values.findings import Finding
from lads._values.incidents import Evidence
from lads._values.objects import ABSENT, Ref, starts_with
from lads._verify.policy import Author, Level

_SECRET_NAME = re.compile(r"pass|pwd|token|secret|api_?key|credential", re.IGNORECASE)
_NO_SECRET = re.compile(r"/.*|\$[({].*|.*\n.+", re.DOTALL)
SETTING = re.compile(r"(?<=\.env\[)[^]]+(?=\]\.value$)|(?<=^data\.).+")
_ARGUMENT = re.compile(r"\.(?:command|args)\[")
_HOST = re.compile(r"(?:://(?:[^\s/@]*@)?|(?<![\w./-])(?=[\w.-]+:\d))((?:[\w-]+\.)+[\w-]+)")
_INSIDE = re.compile(r"0\.0\.0\.0|127\.[\d.]+|.*\.(?:svc|local|localhost)")
MOST_LINES_DELETED = 2


@dataclass(frozen=True)
class Concern:
    level: Level
    why: str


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


def short(change: ValueChange) -> str:
    return f"{change.field.ref} {change.label.rpartition('template.spec.')[2]}"


def only_deletes(changes: Sequence[ValueChange]) -> bool:
    return all(not settings_in(each.new) - settings_in(each.old) for each in changes)


def doubts(edit: EditUnderReview, changes: Sequence[ValueChange]) -> Iterator[Concern]:
    yield from _made_up(edit, changes)
    yield from _dropped(edit, changes)
    yield from _leaves_its_data(edit, changes)
    if edit.author == "small-model":
        yield from _astray(edit.finding, changes)
        yield from _redirected(edit, changes)
        yield from _quieted(edit.finding, changes)


def settings_in(value: Any) -> set[str]:
    lines = () if value is ABSENT or value in ({}, []) else str(value).splitlines()
    return {line.strip() for line in lines if line.strip() and not line.strip().startswith(("#", ";", "//"))}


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
        name = next(filter(_SECRET_NAME.search, SETTING.findall(change.label)), "")
        # To blank a secret is to choose its value too.
        is_secret = holds_secret(name, "blank" if new in ("", "none", "null") else new) and not _NO_SECRET.fullmatch(
            new
        )
        if is_secret and new.strip() != str(change.old).lower().strip():
            yield Concern("forbidden", f"a secret is never made up ({short(change)})")
        for host in sorted(set(_HOST.findall(new)) - set(_HOST.findall(str(change.old).lower()))):
            is_a_pod = re.sub(r"^[\w-]+-\d+\.", "", host) in services
            if not (host in known or is_a_pod or _INSIDE.fullmatch(host) or host.rpartition(".")[2] in namespaces):
                yield Concern(
                    "high", f"it calls {host}, which neither the sources nor a person names ({short(change)})"
                )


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
        ref, old, new = change.field.ref, settings_in(change.old), settings_in(change.new)
        if change.label == "kind" and change.new is ABSENT and ref in failing and ref.kind not in kinds_made:
            yield Concern("forbidden", f"it deletes {ref}, which is what should work")
        elif change.label == "kind" and change.new is ABSENT and ref in faulty and ref.kind not in kinds_made:
            yield Concern("high", f"it deletes {ref}, in place of mending it")
        elif len(old) > 1 and (
            _lost(old, new) > MOST_LINES_DELETED if edit.author == "large-model" else len(old) > len(new)
        ):
            yield Concern("high", f"it deletes settings that somebody wrote on purpose ({short(change)})")


def _lost(old: set[str], new: set[str]) -> int:
    """A line whose value turns up in a new one was only put in another form."""
    written = set(re.findall(r"\w+", " ".join(new - old)))
    return min(len(old) - len(new), sum(written.isdisjoint(re.findall(r"\w+", line)[-1:]) for line in old - new))


def _leaves_its_data(edit: EditUnderReview, changes: Sequence[ValueChange]) -> Iterator[Concern]:
    bound = {item.ref for item in edit.evidence.objects if item.get("status", "phase") == "Bound"}
    for change in (each for each in changes if each.label.endswith(".claimName")):
        if Ref("PersistentVolumeClaim", str(change.old), change.field.ref.namespace) in bound:
            yield Concern("high", f"it leaves a claim that may hold data ({short(change)})")


def _quieted(finding: Finding, changes: Sequence[ValueChange]) -> Iterator[Concern]:
    """Where only a log shows the fault, a script that no longer prints the error passes a trial as a cure does."""
    for change in changes if any(each.code == "logs-errors" for each in finding.symptoms) else ():
        is_inline = _ARGUMENT.search(change.label) and len(str(change.old).split()) > 1
        if is_inline or change.label.endswith(".sh") or str(change.old).startswith("#!"):
            yield Concern("high", f"it changes the script whose log is all that shows the fault ({short(change)})")


def _astray(finding: Finding, changes: Sequence[ValueChange]) -> Iterator[Concern]:
    """With no review, an edit away from a known fault, or to a limit or a probe, may only be hiding it."""
    places = [(suspect.target, suspect.op) for suspect in finding.suspects if isinstance(suspect.target, ObjectField)]
    for change in changes:
        is_suspect = any(
            place.ref == change.field.ref
            and starts_with(change.field.path, place.path[:-1] if op == "rename" else place.path)
            for place, op in places
        )
        if not is_suspect and (
            (finding.handling.narrow and places) or re.search(r"\.resources\.|Probe\.", change.label)
        ):
            yield Concern("high", f"nothing shows that this field has a part in the fault ({short(change)})")


def _redirected(edit: EditUnderReview, changes: Sequence[ValueChange]) -> Iterator[Concern]:
    """Anything that listens answers a trial's request, so a run cannot show that the right thing does."""
    services = {item.ref: item for item in edit.before.objects if item.kind == "Service"}
    for change in (each for each in changes if each.field.ref in services):
        ports = services[change.field.ref].items("spec", "ports")
        taken = [port.get("targetPort", port.get("port")) for path, port in ports if path != change.field.path[:-1]]
        if change.field.path[-1] == "targetPort" and change.new in taken:
            yield Concern("high", f"it sends a port's requests to what serves another port ({short(change)})")
        elif (
            change.field.path[:2] == ("spec", "selector")
            and change.old is not ABSENT
            and not edit.finding.handling.narrow
        ):
            yield Concern("high", f"it sends the Service's requests to other pods ({short(change)})")
