"""Running rendered files on the judge's cluster, until the case's check.sh says that the application works."""

import contextlib
import json
import re
import secrets
import time
from collections.abc import Iterator
from typing import Any

from lads._bench.incidents.case import Case
from lads._clients.kube_tools import Kubectl
from lads._values.errors import ServiceError
from lads._values.objects import Json

MARK = "lads.dev/judge"
_CHECK_SECONDS = 60
_PAUSE_SECONDS = 2
_QUEUE_SECONDS = 600


def failure_of(case: Case, check: str, rendered: str, kubectl: Kubectl) -> str | None:
    """Why the application does not work, or None if it does. Only what the judge made is ever changed or deleted."""
    own = case.label.namespace
    surroundings, complaint = _objects(kubectl, case.text("cluster.yaml") or "", own)
    if complaint:
        raise ServiceError(f"cluster.yaml of the case {case.folder.name} is refused: {complaint}")
    objects, complaint = _objects(kubectl, rendered, own)
    if complaint:
        return complaint
    # A name of its own lets many judges run one case at once, but a case that spells its namespace out needs that one.
    rest = json.dumps(_moved([*surroundings, *objects], own, "")) + check
    namespace = own if re.search(rf"(?<![\w-]){own}(?![\w-])", rest) else f"lads-judge-{secrets.token_hex(4)}"
    with contextlib.ExitStack() as made:
        made.enter_context(_namespace(kubectl, namespace))
        if complaint := _deploy(kubectl, _moved(surroundings, own, namespace), namespace, made):
            raise ServiceError(f"cluster.yaml of the case {case.folder.name} is refused: {complaint}")
        return _deploy(kubectl, _moved(objects, own, namespace), namespace, made) or _watch(
            case, check, namespace, kubectl
        )


def _objects(kubectl: Kubectl, text: str, namespace: str) -> tuple[list[Json], str]:
    """As kubectl reads them. It gives the namespace to each object that has one, and refuses any other namespace."""
    if not text.strip():
        return [], ""
    read = kubectl.run("create", "-n", namespace, "--dry-run=client", "--validate=false", "-ojson", "-f-", given=text)
    if not read.ok:
        return [], _refusal(kubectl, read.errors)
    objects: list[Json] = []
    rest = read.output.strip()
    while rest:
        found, end = json.JSONDecoder().raw_decode(rest)
        objects += found["items"] if found["kind"] == "List" else [found]
        rest = rest[end:].lstrip()
    return objects, ""


def _refusal(kubectl: Kubectl, errors: str) -> str:
    """A cluster that is down says nothing about the files."""
    kubectl.require("get", "--raw=/readyz")
    if re.search(r"is forbidden: User ", errors):
        raise ServiceError(f"the judge lacks a permission on '{kubectl.context}': {errors.strip()[-300:]}")
    return " ".join(errors.split())[-300:]


def _moved(data: Any, old: str, new: str) -> Any:
    if isinstance(data, list):
        return [_moved(item, old, new) for item in data]
    if not isinstance(data, dict):
        return data
    if data.get("kind") == "Namespace" and data.get("metadata", {}).get("name") == old:
        return {**data, "metadata": {**data["metadata"], "name": new}}
    return {key: new if (key, value) == ("namespace", old) else _moved(value, old, new) for key, value in data.items()}


@contextlib.contextmanager
def _namespace(kubectl: Kubectl, name: str) -> Iterator[None]:
    body = json.dumps({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {MARK: "true"}}})
    ends = time.monotonic() + _QUEUE_SECONDS
    while not (creation := kubectl.run("create", "-f-", given=body)).ok:
        if "AlreadyExists" not in creation.errors:
            raise ServiceError(f"the judge cannot make a namespace on '{kubectl.context}': {creation.errors.strip()}")
        holder = kubectl.require("get", "namespace", name, "--ignore-not-found", "-ojsonpath={.metadata.labels}")
        if (holder and MARK not in holder) or time.monotonic() > ends:
            raise ServiceError(f"the case needs the namespace {name}, and '{kubectl.context}' has one by that name")
        time.sleep(_PAUSE_SECONDS)
    try:
        kubectl.run("wait", "-n", name, "--for=create", "serviceaccount/default", "--timeout=30s")
        yield
    finally:
        kubectl.run("delete", "namespace", name, "--wait=false")
        kubectl.run("delete", "pods", "-n", name, "--all", "--force", "--wait=false")


def _deploy(kubectl: Kubectl, objects: list[Json], namespace: str, made: contextlib.ExitStack) -> str:
    """A cluster-wide object is created and never applied, so one that somebody else owns stays as it is."""
    ours = []
    for body in objects:
        metadata = body["metadata"]
        if metadata.get("namespace") == namespace or (body["kind"], metadata.get("name")) == ("Namespace", namespace):
            ours.append(body)
            continue
        # An earlier answer's volume goes only after its claim has.
        if kubectl.run("get", "-f-", "-ojsonpath={.metadata.deletionTimestamp}", given=json.dumps(body)).output:
            kubectl.run("wait", "--for=delete", "--timeout=50s", "-f-", given=json.dumps(body))
        creation = kubectl.run("create", "-n", namespace, "-f-", given=json.dumps(body))
        if "AlreadyExists" in creation.errors:
            raise ServiceError(f"the case needs {body['kind']}/{metadata['name']}, and '{kubectl.context}' has one")
        if not creation.ok:
            return _refusal(kubectl, creation.errors)
        made.callback(kubectl.run, "delete", "-n", namespace, "--wait=false", "-f-", given=json.dumps(body))
    if not ours:
        return ""
    applied = kubectl.run("apply", "-n", namespace, "-f-", given="\n".join(map(json.dumps, ours)))
    return "" if applied.ok else _refusal(kubectl, applied.errors)


def _watch(case: Case, check: str, namespace: str, kubectl: Kubectl) -> str | None:
    """The check must pass, and pass again after the hold with no container restarted."""

    def complaint() -> str | None:
        ended = kubectl.script(check, {"NS": namespace}, _CHECK_SECONDS)
        return None if ended.ok else f"check.sh fails: {' '.join((ended.output + ended.errors).split())[-300:]}"

    def restarts() -> int:
        return sum(map(int, kubectl.require("get", "pods", "-n", namespace, "-ojsonpath={..restartCount}").split()))

    ends = time.monotonic() + case.label.timeout
    while True:
        if not (failure := complaint()):
            before = restarts()
            time.sleep(case.label.hold)
            failure = complaint() or (None if restarts() == before else "a container restarted during the hold")
        if not failure:
            return None
        if time.monotonic() > ends:
            kubectl.require("get", "--raw=/readyz")
            return failure
        time.sleep(_PAUSE_SECONDS)
