"""Live objects and events, as `kubectl get -o json` or `-o yaml` prints them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from lads._evidence.listing import trimmed
from lads._evidence.payloads import flux
from lads._evidence.payloads.reports import PassedOver, Reading, Report
from lads._kube.health import symptoms
from lads._kube.pods import root_of
from lads._kube.status import read_event
from lads._values.errors import InputError
from lads._values.incidents import Evidence
from lads._values.objects import Json, Resource, lookup


def is_event(document: Json) -> bool:
    return "involvedObject" in document or "regarding" in document


def is_live(document: Json) -> bool:
    """A manifest has none of what the server adds."""
    is_named = bool(document.get("kind") and lookup(document, ("metadata", "name")))
    return is_event(document) or (is_named and bool(document.get("status") or lookup(document, ("metadata", "uid"))))


def read_all(documents: Sequence[Json], namespace: str) -> list[Reading]:
    """They are read together, since a pod is understood by its owners and its events."""
    events = tuple(read_event(body, namespace) for body in documents if is_event(body))
    if any(not (event.about.kind and event.about.name) for event in events if event.warning):
        raise InputError("it looks like a list of events, but a warning does not name its object's kind and name")
    with as_kubectl_prints():
        objects = tuple(Resource.of(trimmed(body), namespace) for body in documents if not is_event(body))
        return list(read_evidence(Evidence(objects, events)))


@contextmanager
def as_kubectl_prints() -> Iterator[None]:
    """An API server's objects have the right types, so what reads them does not ask. A hand-made one may not."""
    try:
        yield
    except (AttributeError, TypeError) as error:
        raise InputError(
            f"an object has a field of the wrong type ({error}). Give objects as `kubectl get -o json` prints them"
        ) from error


def read_evidence(evidence: Evidence) -> Iterator[Reading]:
    """A warning counts only where the payload has no status that says how things stand now."""
    homes = {item.ref.namespace for item in evidence.objects} | {event.about.namespace for event in evidence.events}
    near = {home: _within(evidence, home) for home in homes}
    for symptom in symptoms(evidence):
        yield Report(symptom.ref.namespace, symptom.ref, "", near[symptom.ref.namespace])
    live = {item.ref: item for item in evidence.objects}
    has_pods = {ref.namespace for ref in live if ref.kind == "Pod"}
    judged = {*live, *(root_of(item, live) for item in evidence.objects)}
    for event in evidence.events:
        about = event.about
        is_gone = about.kind == "Pod" and about.namespace in has_pods
        if not event.warning or about in judged or is_gone:
            continue
        if about.kind in flux.APPLIERS:
            yield from flux.read_failure(about, event.reason, event.message)
        elif about.namespace:
            yield Report(about.namespace, about, f"{about}: {event.reason}: {event.message}", near[about.namespace])
        else:
            yield PassedOver(f"the warning {event.reason} is about {about}")


def _within(evidence: Evidence, namespace: str) -> Evidence:
    objects = tuple(item for item in evidence.objects if item.ref.namespace in (namespace, ""))
    events = tuple(event for event in evidence.events if event.about.namespace in (namespace, ""))
    return replace(evidence, objects=objects, events=events)
