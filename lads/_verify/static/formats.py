"""What the API server's rules are written in: a part of an object, and the formats of names and schedules."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lads._values.objects import CLUSTER_SCOPED, FieldPath, Resource, dotted
from lads._values.results import Violation

_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = rf"{_LABEL}(?:\.{_LABEL})*"
_WORD = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_FIELDS: tuple[tuple[str, int, int, tuple[str, ...]], ...] = (
    ("minute", 0, 59, ()),
    ("hour", 0, 23, ()),
    ("day of the month", 1, 31, ()),
    ("month", 1, 12, _MONTHS),
    ("day of the week", 0, 6, _DAYS),
)
_SHORTHAND = r"@(yearly|annually|monthly|weekly|daily|midnight|hourly|every [-+]?(0|([0-9.]+(ns|[uµm]?s|m|h))+))"

Violations = Iterator[Violation]


@dataclass(frozen=True)
class Part:
    """A place in an object. A value of the wrong type counts as absent, since the schema check reports that."""

    resource: Resource
    path: FieldPath = ()

    def at(self, *path: str | int) -> "Part":
        return Part(self.resource, (*self.path, *path))

    def get(self, *path: str | int) -> Any:
        return self.resource.get(*self.path, *path)

    def text(self, *path: str | int) -> str:
        value = self.get(*path)
        return value if isinstance(value, str) else ""

    def number(self, *path: str | int) -> int | None:
        value = self.get(*path)
        return value if isinstance(value, int) and not isinstance(value, bool) else None

    def map(self, *path: str | int) -> dict[str, Any]:
        return self.resource.map(*self.path, *path)

    def items(self, *path: str | int) -> list["Part"]:
        return [Part(self.resource, found) for found, _ in self.resource.items(*self.path, *path)]

    def lacks(self, *path: str | int) -> bool:
        return self.get(*path) in (None, "", [], {})

    def present(self, *keys: str) -> list[str]:
        return [key for key in keys if self.get(key) is not None]

    def violation(self, code: str, complaint: str, allowed: Iterable[str] = ()) -> Violation:
        message = f"{dotted(self.path, self.resource.body)} {complaint}".strip()
        return Violation(code, message, self.resource.ref, self.path, tuple(allowed))

    def require(self, *path: str, why: str = "") -> Violations:
        if self.lacks(*path):
            yield self.at(*path).violation("missing-field", f"is required {why}")

    def conflict(self, key: str, complaint: str, allowed: Iterable[str] = ()) -> Violation:
        return self.at(key).violation("conflicting-fields", complaint, allowed)

    def at_most_one(self, *keys: str) -> Violations:
        present = self.present(*keys)
        for key in present[1:]:
            yield self.conflict(key, f"cannot be set together with {present[0]}", (present[0], key))

    def exactly_one(self, *keys: str) -> Violations:
        yield from self.at_most_one(*keys)
        if not self.present(*keys):
            yield self.violation("missing-choice", f"needs one of {', '.join(keys)}", keys)

    def one_of(self, allowed: Sequence[str], why: str = "") -> Violations:
        """The empty string stands for the default."""
        if self.text() and self.text() not in allowed:
            yield self.violation("bad-enum", f"is {self.text()!r}, and must be {' or '.join(allowed)} {why}", allowed)

    def not_negative(self, *keys: str) -> Violations:
        negative = (key for key in keys if (self.number(key) or 0) < 0)
        return (self.at(key).violation("out-of-range", "cannot be negative") for key in negative)


def unique(parts: Iterable[Part], key: str) -> Violations:
    seen = set()
    for part in parts:
        if part.text(key) in seen:
            yield part.at(key).violation("duplicate-name", f"repeats {part.text(key)!r}")
        elif part.text(key):
            seen.add(part.text(key))


@dataclass(frozen=True)
class Format:
    pattern: str
    longest: int
    wording: str

    def fits(self, text: str) -> bool:
        return len(text) <= self.longest and re.fullmatch(self.pattern, text) is not None

    def check(self, part: Part) -> Violations:
        if part.text() and not self.fits(part.text()):
            yield part.violation("bad-name", f"is {part.text()!r}, and must be {self}")

    def check_keys(self, part: Part) -> Violations:
        for key in part.map():
            if not self.fits(str(key)):
                yield part.at(key).violation("bad-key", f"is not a valid key: it must be {self}")

    def __str__(self) -> str:
        return f"at most {self.longest} {self.wording}"


DNS_LABEL = Format(_LABEL, 63, "lower-case letters, digits or '-', with a letter or digit at each end")
SUBDOMAIN = Format(_SUBDOMAIN, 253, "lower-case letters, digits, '-' or '.', with a letter or digit at each end")
HOST = Format(rf"(?:\*\.)?{_SUBDOMAIN}", 253, "characters of a lower-case host name, with no scheme, port or path")
PORT_NAME = Format(rf"(?=.*[a-z])(?!.*--){_LABEL}", 15, "lower-case letters, digits or '-', with at least one letter")
DATA_KEY = Format(r"(?!\.\.|\.$)[-._A-Za-z0-9]+", 253, "letters, digits, '-', '_' or '.'")
LABEL_VALUE = Format(_WORD, 63, "letters, digits, '-', '_' or '.', with a letter or digit at each end")
_KEY_WORDING = "characters: an optional domain and '/', then up to 63 letters, digits, '-', '_' or '.'"
LABEL_KEY = Format(rf"(?:{_SUBDOMAIN}/)?{_WORD}", 317, _KEY_WORDING)
_ANNOTATION_KEY = Format(f"(?ai){LABEL_KEY.pattern}", 317, _KEY_WORDING)
_PATH_SEGMENT = Format(r"[^/%]+", 2**16, "characters, none of them '/' or '%'")
_OBJECT_NAMES = {
    "CronJob": Format(_SUBDOMAIN, 52, SUBDOMAIN.wording),
    "Namespace": DNS_LABEL,
    "Service": DNS_LABEL,
    **dict.fromkeys(
        (
            "ConfigMap", "DaemonSet", "Deployment", "Endpoints", "HorizontalPodAutoscaler", "Ingress", "IngressClass",
            "Job", "LimitRange", "NetworkPolicy", "PersistentVolume", "PersistentVolumeClaim", "Pod", "PriorityClass",
            "ReplicaSet", "ReplicationController", "ResourceQuota", "Secret", "ServiceAccount", "StatefulSet",
            "StorageClass",
        ),
        SUBDOMAIN,
    ),
}  # fmt: skip


def labels(part: Part) -> Violations:
    yield from LABEL_KEY.check_keys(part)
    for key in part.map():
        yield from LABEL_VALUE.check(part.at(key))


def metadata(meta: Part) -> Violations:
    yield from labels(meta.at("labels"))
    yield from _ANNOTATION_KEY.check_keys(meta.at("annotations"))


def identity(root: Part) -> Violations:
    kind = root.resource.kind
    if root.lacks("metadata", "generateName"):
        yield from root.require("metadata", "name")
    yield from _OBJECT_NAMES.get(kind, _PATH_SEGMENT).check(root.at("metadata", "name"))
    if kind not in CLUSTER_SCOPED:
        yield from DNS_LABEL.check(root.at("metadata", "namespace"))


def schedule_fault(schedule: str) -> str | None:
    """What is wrong with it, if anything. A leading time zone is let through, as older CronJobs may keep theirs."""
    schedule = re.sub(r"^(CRON_)?TZ=\S+ +", "", schedule)
    if schedule.startswith("@"):
        return None if re.fullmatch(_SHORTHAND, schedule) else "it is no known shorthand, such as @hourly or @daily"
    fields = schedule.lower().split()
    if len(fields) != len(_FIELDS):
        return f"it has {len(fields)} fields, and needs 5 (minute, hour, day, month, day of the week)"
    for field, (meaning, low, high, names) in zip(fields, _FIELDS, strict=True):
        if not all(_is_range(term, low, high, names) for term in field.split(",") if term):
            return f"the {meaning} is {field!r}, and must be within {low}-{high}"
    return None


def _is_range(term: str, low: int, high: int, names: tuple[str, ...]) -> bool:
    span, slash, step = term.partition("/")
    if slash and not _number(step):
        return False
    ends = span.split("-")
    if ends[0] in ("*", "?"):
        return True
    bounds = [names.index(end) + low if end in names else _number(end) for end in ends]
    first, last = bounds[0], bounds[-1]
    return len(ends) <= 2 and first is not None and last is not None and low <= first <= last <= high


def _number(text: str) -> int | None:
    return int(text) if re.fullmatch(r"\+?[0-9]{1,18}", text) else None
