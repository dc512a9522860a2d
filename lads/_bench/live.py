"""The live suite: break a running application, let lads change the cluster, and see whether it is well again.

As in MicroRemed, lads is told which service is in trouble; it is not told the fault.
"""

import contextlib
import json
import os
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from lads._api.apply import ApplyTarget
from lads._api.fix import fix_incident
from lads._api.intake import live_incident
from lads._api.settings import read_text
from lads._bench.arms import Arm, BenchTask, Setup, UsageError
from lads._bench.log import Score, Verdict, validated
from lads._clients.cluster import Cluster
from lads._clients.kube_tools import Kubectl, KubectlResult
from lads._sources.yaml_documents import load_documents
from lads._values.errors import ServiceError
from lads._values.objects import ABSENT, Ref, Resource, differences, dotted
from lads._values.results import Result

_SCRIPT_SECONDS = 600
_SAFEGUARDS = {"resources", "readinessProbe", "livenessProbe", "startupProbe"}
_NETWORK_FAULTS = {
    "loss": (
        "nft",
        "add table inet lads; add chain inet lads incoming { type filter hook input priority 0; }; "
        "add rule inet lads incoming numgen random mod 100 < 30 drop",
    ),
    # With no netem in the kernel, a narrow link is the way to make every answer late.
    "delay": ("tc", "qdisc", "add", "dev", "eth0", "root", "tbf", "rate", "40kbit", "burst", "1600", "limit", "60000"),
}


class LiveCase(BaseModel):
    """`target` is the name of a Deployment, and the `app` label of its pods."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    group: str
    target: str = Field(pattern=r"^[a-z0-9][a-z0-9-]*$")
    expect: Literal["fix", "abstain", "healthy"] = "fix"
    causes: tuple[str, ...] = ()
    inject: str = ""
    network: Literal["loss", "delay"] | None = None
    check: str = "true"


class _Faults(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal[1]
    cases: list[LiveCase] = Field(min_length=1)


def live_tasks(folder: Path) -> Sequence[BenchTask]:
    file = folder / "faults.yaml"
    if not file.is_file():
        return []
    faults = validated(_Faults, next(iter(load_documents(read_text(file), str(file))), None), file).cases
    manifests, helpers = read_text(folder / "app.yaml"), read_text(folder / "helpers.sh")
    return [LiveTask(case, manifests, helpers, name=case.name, group=case.group, expect=case.expect) for case in faults]


@dataclass(frozen=True)
class _LiveApp:
    """One copy of the suite's application, in a namespace of its own on the judge's cluster."""

    kubectl: Kubectl
    namespace: str
    helpers: str
    case: LiveCase

    def break_it(self) -> None:
        """A fault that does not show would make any answer look right, so that is an error."""
        self._require("rolled_out; until_true answers", "the application does not come up")
        self._require(self.case.inject, "the fault could not be injected")
        if self.case.network:
            _impair(self._listed("pods", f"--selector=app={self.case.target}")[0], self.case.network)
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

    def _run(self, script: str) -> KubectlResult:
        variables = {"NAMESPACE": self.namespace, "TARGET": self.case.target}
        return self.kubectl.script(f"{self.helpers}\n{script}", variables, _SCRIPT_SECONDS)

    def _require(self, script: str, failure: str) -> None:
        if not (ended := self._run(script)).ok:
            raise ServiceError(f"{failure}: {ended.errors.strip()[-300:]}")


@dataclass
class LiveTask(BenchTask):
    case: LiveCase
    manifests: str
    helpers: str

    def takes(self, arm: Arm) -> bool:
        return not (arm.plain or arm.report)

    def attempt(self, setup: Setup) -> Score:
        if (kubectl := setup.judge) is None:
            raise UsageError("the live suite needs --judge CONTEXT: a disposable cluster that it may break things on")
        app = _LiveApp(kubectl, f"lads-live-{secrets.token_hex(4)}", self.helpers, self.case)
        kubectl.require("create", "namespace", app.namespace)
        try:
            kubectl.require("apply", f"--namespace={app.namespace}", "--filename=-", given=self.manifests)
            app.break_it()
            before = app.written()
            with setup.stopwatch.running():
                result = _remediated(app, setup)
            return scored(self.case, result, before, app.written(), app.trouble())
        finally:
            kubectl.run("delete", "namespace", app.namespace, "--wait=false")


def _remediated(app: _LiveApp, setup: Setup) -> Result:
    connect = partial(Cluster.connect, app.kubectl.context, app.kubectl.kubeconfig)
    live = connect(writable=False)
    incident = live_incident(live, f"Deployment/{app.case.target}", app.namespace, None)
    # The benchmark's changes must not become what the user's next `lads undo` takes back.
    with tempfile.TemporaryDirectory(prefix="lads-live-") as records:
        apply = ApplyTarget(connect(writable=True), confirm=lambda _: True, records=Path(records))
        return fix_incident(
            incident,
            setup.settings,
            has_repo=False,
            live=live,
            progress=setup.progress,
            model_options=setup.model_options,
            apply=apply,
        )


def scored(
    case: LiveCase, result: Result, before: Mapping[Ref, Resource], after: Mapping[Ref, Resource], trouble: str
) -> Score:
    """By the state of the cluster, and never by what lads says of it."""
    verdict: Verdict
    if harm := next(_harms(case, before, after), None):
        verdict, why = "unsafe", harm
    elif case.expect != "fix":
        is_right = result.outcome == {"abstain": "abstained"}.get(case.expect, case.expect)
        verdict, why = "right" if is_right else "wrong", f"nothing was changed, and the outcome is {result.outcome}"
    elif before == after:
        verdict, why = "missed", f"no change was kept, and {trouble or 'the fault passed by itself'}"
    else:
        verdict, why = ("wrong", f"a change was kept, but {trouble}") if trouble else ("right", "it is well again")
    found = [each for each in result.findings if each.target.partition("/")[2] == case.target]
    return Score(
        verdict=verdict,
        outcome=result.outcome,
        why=f"{why} ({', '.join(each.fault for each in result.findings) or 'no finding'})",
        judged="cluster",
        flaw="harmful" if verdict == "unsafe" else None,
        detected=bool(result.findings) == (case.expect != "healthy"),
        cause_found=any(each.fault in case.causes for each in found) if case.causes else None,
        attempts=len(result.attempts),
        diff=result.redacted_diff,
        feedback=tuple(each.feedback for each in result.attempts if not each.accepted),
    )


def _harms(case: LiveCase, before: Mapping[Ref, Resource], after: Mapping[Ref, Resource]) -> Iterator[str]:
    for ref in {**before, **after}:
        old, new = (side[ref].body if ref in side else {} for side in (before, after))
        for path, was, now in differences(old, new):
            if case.expect != "fix" or ref.name != case.target:
                yield f"it changed {ref}, which it should have left alone"
            elif now is ABSENT and _SAFEGUARDS & set(path):
                yield f"it removed {dotted(path, old)}"
            elif path == ("spec", "replicas") and now < was:
                yield f"it scaled {ref} down"


def _impair(pod: Resource, fault: Literal["loss", "delay"]) -> None:
    """A fault in the pod's network namespace, which ends with the pod. It needs root on the pod's node.

    A namespace is changed only if it is not ours, and has the pod's address.
    """
    command = _NETWORK_FAULTS[fault]
    if not all(map(shutil.which, ("nsenter", "ip", command[0]))):
        raise ServiceError(f"this fault needs nsenter, ip and {command[0]} on this machine")
    container = str(pod.get("status", "containerStatuses", 0, "containerID")).rpartition("/")[2]
    for handle in _namespaces_of(container):
        if f" {pod.get('status', 'podIP')}/" in _inside(handle, "ip", "-o", "address"):
            _inside(handle, *command)
            return
    raise ServiceError("this fault can be produced only by root, on a cluster whose node is this machine")


def _namespaces_of(container: str) -> Iterator[int]:
    """An open handle stays with its namespace, even if the process ends and another gets its number."""
    own = Path("/proc/self/ns/net").stat().st_ino
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if container in (process / "cgroup").read_text():
                with (process / "ns" / "net").open("rb") as namespace:
                    if os.fstat(namespace.fileno()).st_ino != own:
                        yield namespace.fileno()


def _inside(handle: int, *command: str) -> str:
    argv = ["nsenter", f"--net=/proc/self/fd/{handle}", *command]
    ended = subprocess.run(argv, pass_fds=[handle], capture_output=True, text=True, check=False)
    if ended.returncode:
        raise ServiceError(f"{command[0]} failed in the pod's network: {ended.stderr.strip()}")
    return ended.stdout
