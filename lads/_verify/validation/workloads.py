"""Controllers of pods, and what scales and protects them."""

from collections.abc import Sequence

from lads._verify.validation.part import Part, Rule, Violations, at_most_one, one_of, require
from lads._verify.validation.schedules import schedule_fault

_JOB_POLICIES = ("OnFailure", "Never")


def _controller(spec: Part) -> Violations:
    yield from one_of(spec.at("template", "spec", "restartPolicy"), ("Always",), f"in a {spec.resource.kind}")
    yield from _not_negative(spec, "replicas", "minReadySeconds", "revisionHistoryLimit")
    if isinstance(spec.get("template"), dict):
        yield from require(spec, "template", "spec")
    if spec.resource.kind == "ReplicationController":
        yield from _selects_template(spec, spec.at("selector"), [])
        return
    selector = spec.at("selector")
    if isinstance(selector.get(), dict) and not any(selector.map().values()):
        yield from require(selector, "matchLabels")
    yield from _selects_template(spec, selector.at("matchLabels"), selector.items("matchExpressions"))


def _selects_template(spec: Part, wanted: Part, expressions: Sequence[Part]) -> Violations:
    labels = spec.at("template", "metadata", "labels")
    if not spec.map("template") or not isinstance(labels.get(), dict | None):
        return
    # A label written with no value holds the empty string.
    have = {key: "" if value is None else value for key, value in labels.map().items()}
    unmet = [
        f"{key}={value or ''}"
        for key, value in wanted.map().items()
        if isinstance(value, str | None) and isinstance(have.get(key, ""), str) and have.get(key) != (value or "")
    ]
    for expression in expressions:
        key, operator, values = expression.text("key"), expression.text("operator"), expression.get("values")
        listed = isinstance(values, list) and key in have and have[key] in values
        met = {"In": listed, "NotIn": not listed, "Exists": key in have, "DoesNotExist": key not in have}
        if not met.get(operator, True):
            unmet.append(f"{key} {operator} {values or ''}".strip())
    if unmet:
        yield labels.violation("selector-mismatch", f"do not match spec.selector, which needs {', '.join(unmet)}")


def _not_negative(part: Part, *keys: str) -> Violations:
    for key in keys:
        if (part.number(key) or 0) < 0:
            yield part.at(key).violation("out-of-range", "cannot be negative")


def _job(spec: Part) -> Violations:
    yield from _not_negative(spec, "backoffLimit", "completions", "parallelism")
    policy = spec.at("template", "spec", "restartPolicy")
    yield from one_of(policy, _JOB_POLICIES, "in a Job")
    if spec.map("template", "spec") and policy.lacks():
        yield policy.violation("bad-enum", "defaults to Always, and must be OnFailure or Never in a Job", _JOB_POLICIES)
    if isinstance(spec.get("template"), dict):
        yield from require(spec, "template", "spec")


def _cron_job(spec: Part) -> Violations:
    if isinstance(spec.get("schedule"), str) and (fault := schedule_fault(spec.text("schedule"))):
        yield spec.at("schedule").violation("bad-schedule", f"is {spec.text('schedule')!r}: {fault}")


def _strategy(strategy: Part) -> Violations:
    if strategy.text("type") == "Recreate" and strategy.present("rollingUpdate"):
        yield strategy.at("rollingUpdate").violation("conflicting-fields", "cannot be set with the type Recreate")


def _counts(part: Part, *keys: str) -> Violations:
    for key in keys:
        written = part.text(key)
        if written.isdecimal():
            yield part.at(key).violation("wrong-type", "is a number in quotes, and needs none or a %", ("integer",))
        elif written and not (written.endswith("%") and written[:-1].isdecimal()):
            yield part.at(key).violation("out-of-range", f"is {written!r}, and must be a count or a percentage")


def _rolling_update(update: Part) -> Violations:
    yield from _counts(update, "maxSurge", "maxUnavailable")
    if update.get("maxSurge") in (0, "0%") and update.get("maxUnavailable") in (0, "0%"):
        yield update.at("maxUnavailable").violation("conflicting-fields", "cannot be 0 when maxSurge is 0")


def _disruption_budget(spec: Part) -> Violations:
    yield from _counts(spec, "minAvailable", "maxUnavailable")
    yield from at_most_one(spec, "minAvailable", "maxUnavailable")


def _autoscaler(spec: Part) -> Violations:
    least, most = spec.number("minReplicas") or 1, spec.number("maxReplicas")
    if most is not None and most < least:
        yield spec.at("maxReplicas").violation("out-of-range", f"is {most}, and must be at least {least}")


RULES: dict[str, Rule] = {
    "CronJobSpec": _cron_job,
    "DaemonSetSpec": _controller,
    "DeploymentSpec": _controller,
    "DeploymentStrategy": _strategy,
    "HorizontalPodAutoscalerSpec": _autoscaler,
    "JobSpec": _job,
    "PodDisruptionBudgetSpec": _disruption_budget,
    "ReplicaSetSpec": _controller,
    "ReplicationControllerSpec": _controller,
    "RollingUpdateDeployment": _rolling_update,
    "StatefulSetSpec": _controller,
}
