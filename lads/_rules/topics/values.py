"""Values that the API server refuses for their form alone. Each is rewritten so that it means what it meant."""

import base64
import binascii
import re
from dataclasses import replace

from lads._rules.registry import repairs
from lads._rules.snapshot import Snapshot
from lads._values.edits import Edit, ObjectField
from lads._values.errors import EditError
from lads._values.findings import Candidate, Finding, Suspect
from lads._values.objects import Resource, parse_quantity
from lads._values.results import Violation

_UNFILLED = re.compile(r"\$[{(A-Z]|\{\{|<.+>|__\w+__|%\w+%|(?i:change.?me|replace|placeholder|todo|\byour\W)")
"""A placeholder that a pipeline or a person was to fill in. In a valid form it would only hide that."""
_BYTE_UNITS = {f"{prefix}{rest}": f"{prefix.upper()}i" for prefix in "kmgt" for rest in ("", "b", "i", "ib")}
_CPU_UNITS = {**dict.fromkeys(("core", "cores", "cpu", "vcpu"), ""), **dict.fromkeys(("m", "millicores"), "m")}


def _with_first_that_passes(
    snapshot: Snapshot, violation: Violation, finding: Finding, origin: str, *options: tuple[Edit, ...]
) -> Finding:
    for edits in options:
        try:
            left = snapshot.judge(snapshot.workspace.apply(edits))
        except EditError:
            continue
        if sum(each.code == violation.code for each in left) < sum(
            each.code == violation.code for each in snapshot.violations
        ):
            return finding.handled(candidates=(Candidate(edits, origin, "proven"),))
    return finding


def _spellings(name: str) -> list[str]:
    """From the least change to the most. Which words of a long name to drop is left to the model."""
    dashed = re.sub(r"[^\w.-]+", "-", name).strip("-_.")
    lowered = re.sub(r"[_-]+", "-", re.sub(r"(?<=[a-z])(?=[A-Z])", "-", dashed)).lower()
    return [each for each in dict.fromkeys((dashed, lowered, lowered.replace(".", "-"))) if each and each != name]


@repairs("bad-name")
def bad_name(snapshot: Snapshot, item: Resource, violation: Violation, finding: Finding) -> Finding:
    field, name = ObjectField(item.ref, violation.path), str(item.get(*violation.path))
    if field.path == ("metadata", "namespace") or _UNFILLED.search(name):
        return finding
    is_host = field.path[-1] == "host"
    names = [re.sub(r"^\w+://|[:/].*", "", name).lower()] if is_host else _spellings(name)
    options = ((Edit("set", field, each),) for each in names)
    return _with_first_that_passes(snapshot, violation, finding, "the same name, as Kubernetes spells one", *options)


@repairs("bad-path")
def bad_path(snapshot: Snapshot, item: Resource, violation: Violation, finding: Finding) -> Finding:
    field, path = ObjectField(item.ref, violation.path), str(item.get(*violation.path) or "")
    meant = path.lstrip("/") if field.path[-1] == "subPath" else f"/{path}"
    origin = "the same path, with the start that this field takes"
    return _with_first_that_passes(snapshot, violation, finding, origin, (Edit("set", field, meant),))


@repairs("out-of-range")
def out_of_range(snapshot: Snapshot, item: Resource, violation: Violation, finding: Finding) -> Finding:
    field, written = ObjectField(item.ref, violation.path), str(item.get(*violation.path))
    if len(violation.allowed) == 1:
        value, origin = int(violation.allowed[0]), "the only value that Kubernetes takes there"
    elif field.path[-1] in ("mode", "defaultMode") and re.fullmatch(r"[0-7]{3}", written):
        value, origin = int(written, 8), f"{written} is read as decimal, and the octal mode was meant"
    else:
        return finding
    return _with_first_that_passes(snapshot, violation, finding, origin, (Edit("set", field, value),))


@repairs("bad-schedule")
def bad_schedule(snapshot: Snapshot, item: Resource, violation: Violation, finding: Finding) -> Finding:
    """Quartz and Spring begin with the seconds and may end with the year, and Unix cron has a Sunday at 7 too."""
    field, parts = ObjectField(item.ref, violation.path), str(item.get(*violation.path)).split()
    if len(parts) == 7 and parts[-1] == "*":
        parts.pop()
    if len(parts) == 6 and parts[0].isdigit():
        # Quartz counts the days of the week from 1 and Spring from 0, and nothing says which this is.
        if re.search(r"\d", parts[-1]):
            return finding
        parts.pop(0)
    if len(parts) == 5:
        parts[4] = re.sub(r"\b([1-6])-7\b", r"\1-6,0", re.sub(r"(?<![\d/-])7\b", "0", parts[4]))
    origin = "the same times, in the five fields that Kubernetes takes"
    return _with_first_that_passes(snapshot, violation, finding, origin, (Edit("set", field, " ".join(parts)),))


@repairs("bad-base64")
def plain_secret(snapshot: Snapshot, item: Resource, violation: Violation, finding: Finding) -> Finding:
    """Plain text under `data`. A word such as admin123 is valid base64 by chance, and is plain text all the same."""
    data = item.map("data")
    if item.kind != "Secret" or violation.path[0] != "data":
        return finding
    plain = {key: value for key, value in data.items() if not _encodes_text(str(value))}
    if violation.path[-1] not in plain or any(_UNFILLED.search(str(value)) for value in plain.values()):
        return finding
    # A long run of base64's letters is a damaged encoding, or one of binary data, and only its owner knows which.
    if any(re.fullmatch(r"[A-Za-z0-9+/\s]{40,}=*", str(value)) for value in plain.values()):
        return finding
    if len(plain) == len(data) and item.get("stringData") is None:
        edits = [Edit("rename", ObjectField(item.ref, ("data",)), "stringData")]
    else:
        edits = [Edit("set", ObjectField(item.ref, ("stringData", key)), value) for key, value in plain.items()]
        edits += [Edit("remove", ObjectField(item.ref, ("data", key))) for key in plain]
    return _with_first_that_passes(snapshot, violation, finding, "stringData takes the text as it is", tuple(edits))


def _encodes_text(value: str) -> bool:
    try:
        text = base64.b64decode(value.strip() + "==", validate=False).decode()
    except (binascii.Error, ValueError):
        return False
    return bool(re.fullmatch(r"[A-Za-z0-9+/\s]*=*", value.strip())) and "".join(text.split()).isprintable()


def superfluous_field(snapshot: Snapshot, item: Resource, violation: Violation, finding: Finding) -> Finding:
    """What a strategy's type, or a toleration's operator, leaves with no use."""
    path = violation.path
    if path[-2:] != ("strategy", "rollingUpdate") and (path[-3:-2], path[-1]) != (("tolerations",), "value"):
        return finding
    origin = f"{path[-1]} has no use there"
    return _with_first_that_passes(snapshot, violation, finding, origin, (Edit("remove", ObjectField(item.ref, path)),))


@repairs("bad-quantity")
def bad_quantity(snapshot: Snapshot, item: Resource, violation: Violation, finding: Finding) -> Finding:
    field = ObjectField(item.ref, violation.path)
    written = re.fullmatch(r"([\d.]+)\s*([A-Za-z]+)", str(item.get(*field.path)).strip())
    units = _CPU_UNITS if str(field.path[-1]).endswith("cpu") else _BYTE_UNITS
    if not written or written[2].lower() not in units:
        return finding
    value = written[1] + units[written[2].lower()]
    candidate = Candidate((Edit("set", field, value),), "the same amount, in a unit that Kubernetes knows", "proven")
    return finding.handled(candidates=(candidate,), needs_evidence=True)


@repairs("request-above-limit")
def request_above_limit(snapshot: Snapshot, item: Resource, violation: Violation, finding: Finding) -> Finding:
    *resources, _, name = violation.path
    request, limit = ObjectField(item.ref, violation.path), ObjectField(item.ref, (*resources, "limits", name))
    asked, allowed = item.get(*request.path), item.get(*limit.path)
    candidates = []
    for field, value in (
        (request, re.sub(r"Gi$", "Mi", str(asked)) if name != "cpu" else f"{asked}m"),
        (limit, re.sub(r"(?<=\d)m?$", "Mi", str(allowed)) if name != "cpu" else ""),
    ):
        low, high = (
            (parse_quantity(value), parse_quantity(allowed))
            if field is request
            else (parse_quantity(asked), parse_quantity(value))
        )
        if low and high and high / 16 <= low <= high:
            candidates.append(
                Candidate((Edit("set", field, value),), "the same number in the unit that its partner uses")
            )
    candidates.append(Candidate((Edit("set", limit, asked),), "a limit may not be below the request"))
    candidates.append(Candidate((Edit("set", request, allowed),), "a request may not be above the limit"))
    return replace(finding, suspects=(Suspect(request), Suspect(limit))).handled(candidates=tuple(candidates))
