"""Flux notification events. Their subject is the Flux object, and only their text names the workload."""

import re
from collections.abc import Iterator

from lads._evidence.payloads.reports import PassedOver, Reading, Report, Shape, checked, refusal
from lads._values.incidents import Evidence
from lads._values.objects import CLUSTER_SCOPED, Json, Ref

APPLIERS = ("Kustomization", "HelmRelease")
_OBJECT = re.compile(
    r"(?<![\w/])([A-Z]\w+)/(?:([a-z0-9-]+)/)?([\w.:-]+) (?:status: '|dry-run failed|apply failed|is invalid)"
)
_RELEASE = re.compile(r"for release ([a-z0-9-]+)/")
_WAITED_IN_VAIN = re.compile(r"health check failed|timeout waiting|timed out waiting|deadline exceeded|stalled resou")


class _Subject(Shape):
    kind: str
    name: str
    namespace: str = ""


class _Event(Shape):
    involved_object: _Subject
    severity: str
    reason: str = ""
    message: str = ""


def recognises(document: Json) -> bool:
    return "involvedObject" in document and "severity" in document


def read(document: Json) -> Iterator[Reading]:
    event = checked(_Event, document, "a Flux event")
    if event.severity.lower() == "error":
        subject = event.involved_object
        yield from read_failure(Ref(subject.kind, subject.name, subject.namespace), event.reason, event.message)


def read_failure(subject: Ref, reason: str, message: str) -> Iterator[Reading]:
    if subject.kind not in APPLIERS:
        yield PassedOver(f"Flux's {subject} applies no manifests")
        return
    words = f"Flux reports {reason or 'an error'} for {subject}: {message}"
    evidence = Evidence() if _WAITED_IN_VAIN.search(message) else refusal(message)
    release = _RELEASE.search(message)
    home = release[1] if release else subject.namespace
    targets = [
        Ref(kind, name, "" if kind in CLUSTER_SCOPED else namespace or home)
        for kind, namespace, name in _OBJECT.findall(message)
    ]
    for target in targets:
        yield Report(target.namespace or home, None if target.kind in APPLIERS else target, words, evidence)
    if not targets:
        yield Report(home, None, words, evidence)
