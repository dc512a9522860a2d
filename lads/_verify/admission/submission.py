"""One pass of objects before an API server, and the record of what it said."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass, field

from lads._clients.cluster import ApiRefusal, Cluster
from lads._values.objects import Json, Ref, Resource
from lads._values.results import Violation
from lads._values.runtime import Deadline
from lads._verify.replay import quotas
from lads._verify.replay.copies import is_built_in, portable, runs_pods
from lads._verify.replay.refusals import blamed_path, plain, why_unjudged
from lads._verify.replay.scratch import Scratch
from lads._verify.replay.surroundings import Surroundings


@dataclass
class Submission:
    cluster: Cluster
    scratch: Scratch
    surroundings: Surroundings
    deadline: Deadline
    violations: list[Violation] = field(default_factory=list)
    unchecked: dict[Ref, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    """Reasons why finding no violation would not mean a pass."""
    pods: int = 0

    def submit(self, item: Resource, *, dry_run: bool) -> Resource | None:
        """The object with the server's defaults, or None with the reason recorded."""
        self.deadline.left(1)
        body = self.scratch.place(item.ref, item.body)
        try:
            return Resource(item.ref, self.cluster.create(body, dry_run=dry_run))
        except ApiRefusal as refusal:
            # The server validates before it looks for a namesake.
            if refusal.status == 409:
                return Resource(item.ref, body)
            if reason := why_unjudged(item, refusal, self.surroundings):
                self.unchecked[item.ref] = reason
            else:
                code = "pods-refused" if body.get("kind") == "Pod" and refusal.status == 403 else "rejected"
                path = blamed_path(refusal)
                if body.get("kind") == "Pod" and path:
                    path = (*(item.template_path or ()), *path)
                self.violations.append(Violation(code, plain(refusal.message, item.ref, self.scratch), item.ref, path))
            return None

    def lacks_only_its_kind(self, item: Resource) -> bool:
        """The pods of a custom workload can be judged on a cluster that does not serve it."""
        return item.ref in self.unchecked and runs_pods(item) and not is_built_in(item)

    def add_violation(self, ref: Ref, code: str, message: str) -> None:
        if not any((known.ref, known.code) == (ref, code) for known in self.violations):
            self.violations.append(Violation(code, plain(message, ref, self.scratch), ref))

    def provide(self, items: Iterable[Resource]) -> None:
        """Creates what surrounds the sources. It is not on trial, so a refusal is only noted."""
        for item in items:
            try:
                self.cluster.create(self.scratch.place(item.ref, portable(item).body), strict=False)
            except ApiRefusal as refusal:
                if refusal.status != 409 and item.ref not in self.surroundings.graph.sources:
                    self.notes.append(f"{item.ref} could not be replayed")

    def provide_accounts(self) -> None:
        """Service accounts by name alone, which is all that admission looks at."""
        surroundings = self.surroundings
        stand_ins = surroundings.stand_ins(surroundings.sources, "ServiceAccount")
        for item in stand_ins:
            unsure = self.doubts if surroundings.is_guess(item.ref) else self.notes
            unsure.append(f"the incident does not show {item.ref}, so a stand-in was used")
        for namespace in self.scratch.names:
            accounts = (*surroundings.graph.of_kind("ServiceAccount", namespace), *stand_ins)
            for name in {"default", *(item.name for item in accounts if item.ref.namespace == namespace)}:
                body: Json = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}}
                with contextlib.suppress(ApiRefusal):
                    self.cluster.create(self.scratch.place(Ref("ServiceAccount", name, namespace), body))

    def provide_limits(self) -> None:
        for namespace in self.surroundings.namespaces:
            self.provide(self.surroundings.graph.of_kind("LimitRange", namespace))
            self.provide(self.surroundings.graph.of_kind("ResourceQuota", namespace))
        self.await_quotas()

    def await_quotas(self) -> None:
        for namespace in self.surroundings.namespaces:
            if self.surroundings.graph.of_kind("ResourceQuota", namespace):
                quotas.await_counted(self.cluster, self.scratch.names[namespace], self.deadline)
