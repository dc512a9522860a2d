"""Scratch namespaces: their labels, and the leases by which those of a killed run are found."""

import contextlib
import re
import secrets
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from lads._clients.cluster import ApiRefusal, Cluster
from lads._kube.status import seconds
from lads._values.errors import ServiceError
from lads._values.objects import Json, Ref, Resource, lookup
from lads._values.runtime import Deadline

SCRATCH_LABEL = "lads.dev/scratch"
RUN_LABEL = "lads.dev/run"
LEASE_SECONDS = 30
_FORMAT = "1"
_RENEWALS = "lads.dev/renewals"
_RENEW_SECONDS = 3
_NAME = re.compile(r"lads-[0-9a-f]{10}-\d+")
ENFORCE = "pod-security.kubernetes.io/enforce"
_POD_SECURITY = {ENFORCE: r"privileged|baseline|restricted", f"{ENFORCE}-version": r"latest|v1\.(0|[1-9]\d*)"}
_WORD = r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?"
_KEY = re.compile(rf"(?!pod-security\.)([a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]+(-+[a-z0-9]+)*)*/)?{_WORD}", re.ASCII)


@dataclass(frozen=True)
class Scratch:
    """`names` maps each of the user's namespaces to the one that stands in for it."""

    run: str
    names: Mapping[str, str]

    def original(self, text: str) -> str:
        """The text with the user's namespaces in place of the scratch ones."""
        theirs = {scratch: name for name, scratch in self.names.items()}
        return _NAME.sub(lambda match: theirs.get(match[0], match[0]), text)

    def place(self, ref: Ref, body: Json) -> Json:
        """The body, addressed to the scratch namespace of `ref`."""
        metadata = {key: value for key, value in Resource(ref, body).map("metadata").items() if key != "namespace"}
        return {**body, "metadata": metadata | ({"namespace": self.names[ref.namespace]} if ref.namespace else {})}


class Leases:
    """Makes scratch namespaces on one cluster, and clears away those of runs that were killed."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._server_ahead: float | None = None

    @contextlib.contextmanager
    def scratch(self, labels: Mapping[str, Json]) -> Iterator[Scratch]:
        """A fresh namespace for each key, with its labels. On exit its pods are gone and the rest is going."""
        run = secrets.token_hex(5)
        scratch = Scratch(run, {name: f"lads-{run}-{index}" for index, name in enumerate(labels)})
        made: list[str] = []
        done = threading.Event()
        threading.Thread(target=self._renew, args=(made, done), daemon=True).start()
        try:
            for name, own in scratch.names.items():
                made.append(own)
                self._create(own, {**labels[name], SCRATCH_LABEL: _FORMAT, RUN_LABEL: run})
            self._sweep()
            yield scratch
        finally:
            done.set()
            for own in made:
                self._remove(own)

    def settle(self, deadline: Deadline) -> None:
        """Waits out the lease of a run that has stopped renewing. The cluster finishes a deletion by itself."""
        ends = min(time.monotonic() + LEASE_SECONDS, deadline.ends)
        with contextlib.suppress(ServiceError):
            while self._server_ahead is not None and self._sweep() and time.monotonic() < ends:
                time.sleep(1)

    def _create(self, name: str, labels: Json) -> None:
        body = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}
        try:
            created = self._cluster.create(body)
        except ApiRefusal as refusal:
            raise ServiceError(
                f"cannot make a scratch namespace on '{self._cluster.context}': {refusal.message}. "
                "Name a cluster where you may create namespaces"
            ) from refusal
        self._server_ahead = (seconds(created["metadata"]["creationTimestamp"]) or 0) - time.monotonic()

    def _renew(self, names: list[str], done: threading.Event) -> None:
        count = 0
        while not done.wait(_RENEW_SECONDS):
            count += 1
            for name in tuple(names):
                with contextlib.suppress(ServiceError):
                    renewal = {"metadata": {"annotations": {_RENEWALS: str(count)}}}
                    self._cluster.patch("v1", "Namespace", name, None, renewal)

    def _remove(self, name: str, preconditions: Json | None = None) -> None:
        # If this fails, the lease runs out and a later run does it.
        with contextlib.suppress(ServiceError):
            self._cluster.delete("v1", "Namespace", name, preconditions=preconditions)
            self._cluster.kill_pods(name)

    def _sweep(self) -> bool:
        """Removes what has expired. True while something is still worth waiting for."""
        pending = False
        with contextlib.suppress(ApiRefusal):
            for body in self._cluster.list("v1", "Namespace", label_selector=f"{SCRATCH_LABEL}={_FORMAT}"):
                metadata = body["metadata"]
                if self._server_ahead is None or not _NAME.fullmatch(metadata["name"]):
                    continue
                silence = time.monotonic() + self._server_ahead - _renewed(metadata)
                if metadata.get("deletionTimestamp"):
                    continue
                if silence > LEASE_SECONDS:
                    # The precondition fails if the holder renews at this very moment.
                    self._remove(metadata["name"], {"resourceVersion": metadata["resourceVersion"]})
                else:
                    pending |= silence > 3 * _RENEW_SECONDS
        return pending


def _renewed(metadata: Json) -> float:
    writes = [lookup(entry, ("time",)) for entry in metadata.get("managedFields", ()) if entry["manager"] == "lads"]
    return max(seconds(stamp) or 0 for stamp in (metadata["creationTimestamp"], *writes))


def replayable_labels(labels: Json, *, only_pod_security: bool) -> Json:
    """On a user's cluster any other label could let the namespace through a network policy or into a mesh.

    A malformed label is left out, since the source that holds it is judged by itself.
    """

    def fits(key: str, value: str) -> bool:
        if key in _POD_SECURITY:
            return bool(re.fullmatch(_POD_SECURITY[key], value))
        return not only_pod_security and bool(_KEY.fullmatch(key) and re.fullmatch(f"({_WORD})?", value, re.ASCII))

    return {key: value for key, value in labels.items() if isinstance(value, str) and fits(str(key), value)}
