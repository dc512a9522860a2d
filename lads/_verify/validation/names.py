"""Names, labels and selectors."""

import re
from dataclasses import dataclass

from lads._values.objects import CLUSTER_SCOPED
from lads._verify.validation.part import Part, Rule, Violations, require

_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = rf"{_LABEL}(?:\.{_LABEL})*"
_WORD = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"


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
_LABEL_VALUE = Format(_WORD, 63, "letters, digits, '-', '_' or '.', with a letter or digit at each end")
_KEY_WORDING = "characters: an optional domain and '/', then up to 63 letters, digits, '-', '_' or '.'"
_LABEL_KEY = Format(rf"(?:{_SUBDOMAIN}/)?{_WORD}", 317, _KEY_WORDING)
_ANNOTATION_KEY = Format(f"(?ai){_LABEL_KEY.pattern}", 317, _KEY_WORDING)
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
    yield from _LABEL_KEY.check_keys(part)
    for key in part.map():
        yield from _LABEL_VALUE.check(part.at(key))


def _metadata(meta: Part) -> Violations:
    yield from labels(meta.at("labels"))
    yield from _ANNOTATION_KEY.check_keys(meta.at("annotations"))


def identity(root: Part) -> Violations:
    kind = root.resource.kind
    if root.lacks("metadata", "generateName"):
        yield from require(root, "metadata", "name")
    yield from _OBJECT_NAMES.get(kind, _PATH_SEGMENT).check(root.at("metadata", "name"))
    if kind not in CLUSTER_SCOPED:
        yield from DNS_LABEL.check(root.at("metadata", "namespace"))


def _requirement(requirement: Part) -> Violations:
    operator = requirement.text("operator")
    if operator in ("In", "NotIn"):
        yield from require(requirement, "values", why=f"with the operator {operator}")
    elif operator in ("Exists", "DoesNotExist") and not requirement.lacks("values"):
        yield requirement.at("values").violation("conflicting-fields", f"cannot be set with the operator {operator}")


RULES: dict[str, Rule] = {
    "ObjectMeta": _metadata,
    "LabelSelector": lambda selector: labels(selector.at("matchLabels")),
    "LabelSelectorRequirement": _requirement,
    "NodeSelectorRequirement": _requirement,
}
