"""An Argo CD Application, from kubectl, from `argocd app get`, or from a notification that posts it."""

from collections.abc import Iterator

from lads._evidence.payloads.reports import Reading, Report, Shape, checked, refusal
from lads._values.incidents import Evidence, PathSource
from lads._values.objects import CLUSTER_SCOPED, Json, Ref, Resource, lookup


class _Health(Shape):
    status: str = ""
    message: str = ""


class _Resource(Shape):
    kind: str
    name: str
    namespace: str = ""
    status: str = ""
    message: str = ""
    hook_phase: str = ""
    health: _Health = _Health()


class _SyncResult(Shape):
    resources: tuple[_Resource, ...] = ()


class _Operation(Shape):
    phase: str = ""
    message: str = ""
    sync_result: _SyncResult = _SyncResult()


class _Condition(Shape):
    type: str
    message: str = ""


class _Status(Shape):
    health: _Health = _Health()
    sync: _Health = _Health()
    conditions: tuple[_Condition, ...] = ()
    operation_state: _Operation = _Operation()
    resources: tuple[_Resource, ...] = ()


class _Application(Shape):
    status: _Status


def recognises(document: Json) -> bool:
    """`argocd app get` prints no kind, so the destination tells."""
    return lookup(_unwrapped(document), ("spec", "destination")) is not None


def read(document: Json) -> Iterator[Reading]:
    body = _unwrapped(document)
    status = checked(_Application, body, "an Argo CD Application").status
    title = f"Argo CD's Application {lookup(body, ('metadata', 'name'), '')}".strip()
    homes = (lookup(body, ("spec", "destination", "namespace")), *(each.namespace for each in status.resources))
    home = str(next(filter(None, homes), "default"))

    def report(resource: _Resource | None, words: str, evidence: Evidence) -> Report:
        if resource is None:
            return Report(home, None, words, evidence, tuple(map(PathSource, _paths(body))))
        namespace = resource.namespace or home
        target = Ref(resource.kind, resource.name, "" if resource.kind in CLUSTER_SCOPED else namespace)
        return Report(namespace, target, words, evidence)

    for resource, message in _sync_failures(status):
        # With no such folder there are no sources to open, and the fault is in the Application.
        if resource is None and "app path does not exist" in message:
            own = Resource.of({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", **body}, "argocd")
            yield Report(own.ref.namespace, own.ref, f"{title} cannot sync: {message}", Evidence(objects=(own,)))
            continue
        yield report(resource, f"{title} cannot sync: {message}", refusal(message))
    sick = [each for each in status.resources if each.health.status == "Degraded"]
    for each in sick:
        yield report(each, f"{title} is Degraded at {each.kind}/{each.name}. {each.health.message}", Evidence())
    # Since version 3.0, an Application does not say which of its resources is sick.
    if status.health.status == "Degraded" and not sick:
        yield report(None, f"{title} is Degraded. {status.health.message}", Evidence())


def _unwrapped(document: Json) -> Json:
    return document["app"] if isinstance(document.get("app"), dict) else document


def _sync_failures(status: _Status) -> list[tuple[_Resource | None, str]]:
    """The last operation stays on record, so its failure is history once the Application is in sync and well."""
    operation = status.operation_state
    is_history = status.sync.status == "Synced" and status.health.status == "Healthy"
    resources = () if is_history else operation.sync_result.resources
    failures: list[tuple[_Resource | None, str]] = [
        (each, each.message) for each in resources if each.status == "SyncFailed" or each.hook_phase == "Failed"
    ]
    messages = [each.message for each in status.conditions if each.type.endswith("Error")]
    if operation.phase in ("Failed", "Error") and not is_history:
        messages.append(operation.message)
    return failures or [(None, message) for message in messages]


def _paths(body: Json) -> tuple[str, ...]:
    """With settings for Helm, Kustomize or a plugin, the folder alone does not render what Argo CD applies."""
    source = lookup(body, ("spec", "source"))
    is_plain = isinstance(source, dict) and not any(map(source.get, ("helm", "kustomize", "plugin")))
    return (str(source["path"]),) if is_plain and source.get("path") else ()
