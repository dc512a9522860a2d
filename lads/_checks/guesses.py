"""What a passing trial cannot vouch for, in an edit that a model wrote or picked."""

import re
from collections.abc import Iterator, Sequence

from lads._checks.review import Concern, EditUnderReview, short
from lads._graph.pods import containers
from lads._graph.references import references
from lads._sources.changes import ValueChange
from lads._values.edits import ObjectField
from lads._values.findings import Finding
from lads._values.paths import ABSENT, leaves, starts_with

_SECRET_NAME = re.compile(r"password|passwd|token|secret|api_?key|credential", re.IGNORECASE)
_SETTING = re.compile(r"\.env\[[^]]+\]\.value$|^data\.")
_ARGUMENT = re.compile(r"\.(?:command|args)\[")
_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?")


def doubts(edit: EditUnderReview, changes: Sequence[ValueChange]) -> Iterator[Concern]:
    yield from _made_up(edit, changes)
    yield from _astray(edit.finding, changes)
    yield from _redirected(edit, changes)
    yield from _of_another_workload(edit, changes)
    yield from _chosen_numbers(edit, changes)
    yield from _resized(edit.finding, changes)
    yield from _quieted(edit.finding, changes)


def _chosen_numbers(edit: EditUnderReview, changes: Sequence[ValueChange]) -> Iterator[Concern]:
    """A program starts on any timeout or size in range, and may then do its work badly."""
    values = (leaf for item in (*edit.before.objects, *edit.evidence.objects) for leaf in leaves(item.map("spec")))
    ports = {str(value) for path, value in values if path[-1:] in (("port",), ("containerPort",))}
    given = ports | set(_NUMBER.findall("\n".join(edit.finding.evidence[1:])))
    settings = (each for each in changes if _SETTING.search(each.label) or _ARGUMENT.search(each.label))
    for change in (each for each in settings if each.new is not ABSENT and edit.finding.layer == "unknown"):
        old, new = (set(str(side).splitlines()) for side in (change.old, change.new))
        # A decimal comma, or a unit that is added, leaves the same number.
        had = _NUMBER.findall("\n".join(f"{line} {line.replace(',', '.')}" for line in old - new))
        if set(_NUMBER.findall("\n".join(new - old))) - set(had) - given:
            yield Concern("high", f"nothing in the evidence gives this number ({short(change)})")


def _resized(finding: Finding, changes: Sequence[ValueChange]) -> Iterator[Concern]:
    """A chart may take a setting from a limit, so that an edit to the setting lands on the limit."""
    for change in (each for each in changes if finding.layer == "unknown" and ".resources." in each.label):
        yield Concern("high", f"it changes resources, and nothing shows that they are at fault ({short(change)})")


def _quieted(finding: Finding, changes: Sequence[ValueChange]) -> Iterator[Concern]:
    """Where only a log shows the fault, a script that no longer prints the error passes a trial as a cure does."""
    for change in changes if any(each.code == "logs-errors" for each in finding.symptoms) else ():
        is_inline = _ARGUMENT.search(change.label) and len(str(change.old).split()) > 1
        if is_inline or change.label.endswith(".sh") or str(change.old).startswith("#!"):
            yield Concern("high", f"it changes the script whose log is all that shows the fault ({short(change)})")


def _made_up(edit: EditUnderReview, changes: Sequence[ValueChange]) -> Iterator[Concern]:
    """A program may start on any value at all, so a run cannot vouch for one that came from nowhere."""
    evidence = edit.evidence
    texts = [str(item.body) for item in (*edit.before.objects, *evidence.objects)]
    known = "\n".join((*texts, *(log.text for log in evidence.logs), *edit.finding.evidence)).lower()
    for change in (change for change in changes if isinstance(change.new, str)):
        is_new = [
            word
            for word in re.findall(r"[a-z][a-z0-9]+", change.new.lower())
            if word not in known and word not in ("true", "false", "svc", "cluster", "local")
        ]
        if change.label.endswith(".image") and f"'{change.new.lower()}'" not in known:
            yield Concern("forbidden", f"the image {change.new} is not known from anywhere, and a tag is never guessed")
        elif (
            _SETTING.search(change.label)
            and _SECRET_NAME.search(change.label)
            and change.new.lower() != str(change.old).lower()
            and not change.new.startswith("/")
        ):
            yield Concern("forbidden", f"a secret is never made up ({short(change)})")
        elif (
            _SETTING.search(change.label)
            and "\n" not in change.new
            and (is_new or (change.old is ABSENT and change.new.lower() not in known))
        ):
            yield Concern("high", f"nothing in the evidence gives this value ({short(change)})")
        elif re.search(r"\.env\[[^]]+\]\.name$", change.label) and change.new.lower() not in known:
            yield Concern("high", f"nothing in the evidence shows that the program reads {change.new}")


def _astray(finding: Finding, changes: Sequence[ValueChange]) -> Iterator[Concern]:
    """When the fault is known, an edit somewhere else can only be hiding it."""
    places = [(suspect.target, suspect.op) for suspect in finding.suspects if isinstance(suspect.target, ObjectField)]
    for change in changes if finding.narrow and places else ():
        if not any(
            place.ref == change.field.ref
            and starts_with(change.field.path, place.path[:-1] if op == "rename" else place.path)
            for place, op in places
        ):
            yield Concern("high", f"it changes a field that has no part in the fault ({short(change)})")


def _redirected(edit: EditUnderReview, changes: Sequence[ValueChange]) -> Iterator[Concern]:
    """Anything that listens answers a trial's request, so a run cannot show that the right thing does."""
    services = {item.ref: item for item in edit.before.objects if item.kind == "Service"}
    for change in (each for each in changes if each.field.ref in services):
        ports = services[change.field.ref].items("spec", "ports")
        taken = [port.get("targetPort", port.get("port")) for path, port in ports if path != change.field.path[:-1]]
        if change.field.path[-1] == "targetPort" and change.new in taken:
            yield Concern("high", f"it sends a port's requests to what serves another port ({short(change)})")
        elif change.field.path[:2] == ("spec", "selector") and change.old is not ABSENT and not edit.finding.narrow:
            yield Concern("high", f"it sends the Service's requests to other pods ({short(change)})")


def _of_another_workload(edit: EditUnderReview, changes: Sequence[ValueChange]) -> Iterator[Concern]:
    """Loosening a server's limit quiets its client for as long as a trial lasts, whether or not that is the cure."""
    target = next((item for item in edit.before.objects if item.ref == edit.finding.target), None)
    if target and containers(target) and edit.finding.layer == "unknown":
        own = {target.ref, *(reference.target for reference in references(target))}
        for change in (each for each in changes if each.field.ref not in own and each.old is not ABSENT):
            yield Concern("high", f"it changes the settings of another workload ({short(change)})")
