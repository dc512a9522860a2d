"""When the incident shows too little: ask an API server, and a trial, before concluding anything."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lads._kube.graph import Graph
from lads._kube.health import is_well
from lads._rules.logs import quote
from lads._rules.unexplained import THIN_EVIDENCE
from lads._values.findings import Finding
from lads._values.incidents import Probe
from lads._values.objects import Ref
from lads._verify.state import State, Verifier, api_symptoms, violations_of
from lads._verify.trials import trial_check

_APPLY_ERROR = re.compile(r"^(?:error|The \w+ \S+ is invalid).*", re.IGNORECASE | re.MULTILINE)
# Kubernetes' own words for a pod's state. Of these, and of nothing else, its status is evidence.
_STATUS = re.compile(
    r"crash|restart|back-?off|unhealthy|not ?ready|pending|oom|evict|image ?pull|unschedul|replicas|rollout",
    re.IGNORECASE,
)
OVER = "no-fault-now"


def searched(verifier: Verifier, state: State) -> State:
    if not state.findings:
        state = _admitted(verifier, state)
    if all(
        finding.fault == THIN_EVIDENCE or (finding.doubtful and not finding.handling.abstention)
        for finding in state.findings
    ):
        state = _tried(verifier, state)
    state = replace(state, findings=tuple(map(_unless_passing, state.findings)))
    return state if state.findings else replace(state, findings=tuple(filter(None, [_unaccounted(verifier, state)])))


def _admitted(verifier: Verifier, state: State) -> State:
    """What already runs was admitted, whatever a replay says of it."""
    api = verifier.admit(state.workspace, ())
    evidence = verifier.incident.evidence
    live = set() if evidence.output else {item.ref for item in evidence.objects}
    symptoms = [each for each in api_symptoms(api) if each.ref not in live]
    return replace(
        verifier.diagnosed(state.workspace, state.static, state.evidence, [*state.symptoms, *symptoms]), api=api
    )


def _tried(verifier: Verifier, state: State) -> State:
    observation = verifier.run(state.workspace, [finding.target for finding in state.findings])
    if observation is None:
        return state
    if not observation.symptoms:
        trial = trial_check("passed", f"The sources run as they are: {'; '.join(observation.exercised)}", observation)
        return replace(state, trial=trial, findings=tuple(each for each in state.findings if not each.doubtful))
    live = {item.ref for item in verifier.incident.evidence.objects}
    is_news = state.findings or all(each.ref not in live or each.code == "unreachable" for each in observation.symptoms)
    if observation.lacked or not is_news:
        detail = f"Inconclusive: the application cannot run in the trial ({observation.symptoms[0].detail})"
        return replace(state, trial=trial_check("not-run", detail, observation))
    return replace(
        verifier.observed(state, observation), trial=trial_check("failed", observation.symptoms[0].detail, observation)
    )


def _unless_passing(finding: Finding) -> Finding:
    if not (finding.doubtful and finding.layer == "unknown") or finding.handling.abstention:
        return finding
    steps = (f"kubectl -n {finding.target.namespace} get pods --watch",)
    return finding.handled(
        abstention="it restarted and is up again, and it is too early to say whether that lasts", next_steps=steps
    )


def why_not_healthy(verifier: Verifier, state: State, probes: Sequence[Probe] = ()) -> str | None:
    """None if there is positive evidence that all is well. What a log's errors mean is left to the caller."""
    evidence, workspace = verifier.incident.evidence, state.workspace
    for violation in violations_of(state.static):
        return f"a check fails: {violation.message}"
    for symptom in (each for each in state.symptoms if not each.doubtful and each.code != "logs-errors"):
        return f"{symptom.ref} shows {symptom.code}: {symptom.detail}"
    for layer in workspace.unresolved_layers:
        return f"{layer} could not be rendered"
    if "Pod" in evidence.not_seen:
        return "pods could not be read, so nothing shows that they are well"
    observation = verifier.run(workspace, (), probes) if probes else None
    for result in (each for each in (observation.probes if observation else ()) if each.status == "failed"):
        return f"this probe fails: {result.probe} ({result.detail})"
    graph = Graph(workspace.objects, evidence.objects)
    reported = [ref for ref in verifier.incident.reported if graph.get(ref) and ref.kind != "Namespace"]
    has_run = state.trial is not None and state.trial.status == "passed"
    running = (item.ref for item in evidence.objects if item.template_path is not None)
    if has_run or (all if reported else any)(is_well(graph, ref) for ref in reported or running):
        return None
    if state.trial:
        return "the sources do not run in a trial, and nothing shows that they run anywhere"
    if reported and any(item.map("status") for item in evidence.objects):
        return f"the sources pass every check, and no status shows that {reported[0]} works"
    return "the sources pass every check, and the incident has no status of any pod"


def _unaccounted(verifier: Verifier, state: State) -> Finding | None:
    """Finding nothing is `healthy` only on evidence about what was reported."""
    incident, evidence = verifier.incident, verifier.incident.evidence
    target = incident.target or Ref("Namespace", incident.namespace)
    errors = [quote(line) for text in evidence.output for line in _APPLY_ERROR.findall(text)]
    warnings = [quote(event.message) for event in evidence.events if event.warning]
    complaint = "\n".join((incident.description, *verifier.deps.told)).strip()
    doubt = why_not_healthy(verifier, state)
    steps = (f"lads scan --live CONTEXT -n {incident.namespace} --save incidents",)
    if errors:
        doubt = "no check finds the error that was reported in these sources"
    elif not (complaint or evidence.output):
        is_only_a_check = not (evidence.logs or warnings or state.trial or evidence.not_seen - {"Secret"})
        if doubt is None or (is_only_a_check and not state.workspace.unresolved_layers):
            return None
    elif doubt is None:
        pods = sum(item.kind == "Pod" for item in evidence.objects)
        looked = f"the sources, the status of {pods} pods, {len(evidence.logs)} logs and {len(evidence.events)} events"
        looked += " and a trial" * bool(state.trial)
        if _is_about_status(complaint) and not evidence.output:
            reason = f"the report is about the pods' state, which is good now. lads looked at {looked}"
            return Finding(target, OVER, "what was reported is over", tuple(warnings[:3])).handled(abstention=reason)
        doubt = f"nothing confirms or explains the report. lads looked at {looked}"
        steps = ("Give a request that fails, a log line or an error with --hint, or as part of the incident",)
    quotes = tuple((errors or warnings)[:3])
    summary = "the evidence points at no field"
    return Finding(target, THIN_EVIDENCE, summary, quotes, layer="unknown").handled(
        abstention=doubt or "", next_steps=steps
    )


def _is_about_status(complaint: str) -> bool:
    claims = [each for each in re.split(r"(?<=[.!?;])\s+", complaint) if not each.endswith("?")]
    return bool(claims) and all(map(_STATUS.search, claims)) and not re.search(r"\b[45]\d\d(?:s|\b)", complaint)
