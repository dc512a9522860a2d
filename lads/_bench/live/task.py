"""One live case as a task. As in MicroRemed, lads is told which service is in trouble; it is not told the fault."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lads._api.apply import Apply
from lads._api.fix import fix_incident
from lads._api.intake import live_incident
from lads._bench.arms import Arm
from lads._bench.live.cases import FAULTS, Case, read_cases, read_text
from lads._bench.live.staging import Copy, deployed
from lads._bench.records import Score, Verdict
from lads._bench.tasks import Setup, Task, UsageError
from lads._clients.cluster import Cluster
from lads._values.objects import ABSENT, Ref, Resource, differences, dotted
from lads._values.results import Result

_SAFEGUARDS = {"resources", "readinessProbe", "livenessProbe", "startupProbe"}


def live_tasks(folder: Path) -> Sequence[Task]:
    if not (folder / FAULTS).is_file():
        return []
    manifests, helpers = read_text(folder / "app.yaml"), read_text(folder / "helpers.sh")
    return [LiveTask(case.name, case.group, case.expect, case, manifests, helpers) for case in read_cases(folder)]


@dataclass(frozen=True)
class LiveTask:
    name: str
    group: str
    expect: str
    case: Case
    manifests: str
    helpers: str

    def takes(self, arm: Arm) -> bool:
        return not (arm.plain or arm.report)

    def attempt(self, setup: Setup) -> Score:
        if setup.judge is None:
            raise UsageError("the live suite needs --judge CONTEXT: a disposable cluster that it may break things on")
        with deployed(setup.judge, self.manifests, self.helpers, self.case) as copy:
            copy.break_it()
            before = copy.written()
            with setup.stopwatch.running():
                result = _remediated(copy, setup)
            return scored(self.case, result, before, copy.written(), copy.trouble())


def _remediated(copy: Copy, setup: Setup) -> Result:
    live, writable = (
        Cluster.connect(copy.kubectl.context, copy.kubectl.kubeconfig, writable=may) for may in (False, True)
    )
    incident = live_incident(live, f"Deployment/{copy.case.target}", copy.namespace, None)
    # The benchmark's changes must not become what the user's next `lads undo` takes back.
    with tempfile.TemporaryDirectory(prefix="lads-live-") as records:
        apply = Apply(writable, confirm=lambda _: True, records=Path(records))
        return fix_incident(
            incident,
            setup.settings,
            has_repo=False,
            live=live,
            progress=setup.progress,
            asking=setup.asking,
            apply=apply,
        )


def scored(
    case: Case, result: Result, before: Mapping[Ref, Resource], after: Mapping[Ref, Resource], trouble: str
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


def _harms(case: Case, before: Mapping[Ref, Resource], after: Mapping[Ref, Resource]) -> Iterator[str]:
    for ref in {**before, **after}:
        old, new = (side[ref].body if ref in side else {} for side in (before, after))
        for path, was, now in differences(old, new):
            if case.expect != "fix" or ref.name != case.target:
                yield f"it changed {ref}, which it should have left alone"
            elif now is ABSENT and _SAFEGUARDS & set(path):
                yield f"it removed {dotted(path, old)}"
            elif path == ("spec", "replicas") and now < was:
                yield f"it scaled {ref} down"
