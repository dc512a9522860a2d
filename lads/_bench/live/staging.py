"""One copy of the suite's application, in a namespace of its own on the judge's cluster."""

import contextlib
import json
import secrets
from collections.abc import Iterator
from dataclasses import dataclass

from lads._bench.live.cases import Case
from lads._bench.live.network import impair
from lads._clients.kube_tools import Ended, Kubectl
from lads._values.errors import ServiceError
from lads._values.objects import Ref, Resource

_SCRIPT_SECONDS = 600


@dataclass(frozen=True)
class Copy:
    kubectl: Kubectl
    namespace: str
    helpers: str
    case: Case

    def break_it(self) -> None:
        """A fault that does not show would make any answer look right, so that is an error."""
        self._require("rolled_out; until_true answers", "the application does not come up")
        self._require(self.case.inject, "the fault could not be injected")
        if self.case.network:
            impair(self._listed("pods", f"--selector=app={self.case.target}")[0], self.case.network)
        if (trouble := self.trouble()) and self.case.expect == "healthy":
            raise ServiceError(f"the control is not healthy: {trouble}")
        if not trouble and self.case.expect != "healthy":
            raise ServiceError("the fault was injected, and does not show")

    def trouble(self) -> str:
        """Empty if the application is well."""
        ended = self._run(f"is_well\n{self.case.check}")
        return "" if ended.ok else ended.output.strip()[-200:] or f"`{self.case.check}` fails"

    def written(self) -> dict[Ref, Resource]:
        """What people write of each object, so that two of these differ only if somebody made a change."""
        return {
            item.ref: Resource(item.ref, {key: item.body[key] for key in ("spec", "data") if key in item.body})
            for item in self._listed("deployments,services,configmaps,persistentvolumeclaims")
        }

    def _listed(self, *what: str) -> list[Resource]:
        listing = json.loads(self.kubectl.require("get", *what, f"--namespace={self.namespace}", "--output=json"))
        return list(map(Resource.of, listing["items"]))

    def _run(self, script: str) -> Ended:
        variables = {"NAMESPACE": self.namespace, "TARGET": self.case.target}
        return self.kubectl.script(f"{self.helpers}\n{script}", variables, _SCRIPT_SECONDS)

    def _require(self, script: str, failure: str) -> None:
        if not (ended := self._run(script)).ok:
            raise ServiceError(f"{failure}: {ended.errors.strip()[-300:]}")


@contextlib.contextmanager
def deployed(kubectl: Kubectl, manifests: str, helpers: str, case: Case) -> Iterator[Copy]:
    namespace = f"lads-live-{secrets.token_hex(4)}"
    kubectl.require("create", "namespace", namespace)
    try:
        kubectl.require("apply", f"--namespace={namespace}", "--filename=-", given=manifests)
        yield Copy(kubectl, namespace, helpers, case)
    finally:
        kubectl.run("delete", "namespace", namespace, "--wait=false")
