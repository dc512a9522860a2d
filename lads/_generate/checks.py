"""What a configuration is held to: its requirements, budgets and quotas, its system's rules, the ladder and a load."""

import math
import operator
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from lads._agent.model import Dependencies
from lads._generate.catalog import System, lines_of, rules_check
from lads._generate.drafts import Configuration, Draft
from lads._generate.intent import amount_of, as_text
from lads._kube.pods import containers, replicas
from lads._sources.changes import ValueChange, without_shifts
from lads._values.incidents import Incident, Log
from lads._values.objects import FieldPath, Json, Resource, dotted, format_quantity, leaves, lookup, parse_quantity
from lads._values.results import Check, Decider, Grade, Measurement, RequirementReport
from lads._verify.ladder import assess
from lads._verify.verifier import Verifier

TOTAL, LOAD = "Total/all", "Load/measured"
"""Objects that no chart renders: the sum of what the pods request, and the figures of a run under load."""
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
TESTS = ("=", "!=", *_ORDERS, "contains", "lacks", "exists", "absent")
_SHOWN = 3
_MEANT_EMPTY = (("emptyDir",), ("podSelector",), ("namespaceSelector",), ("selfSigned",))
_HOURS_A_MONTH = 730
_LOAD_JOB = "lads-load"
_FIGURES = re.compile(r"^lads-load ([\d.]+) ([\d.]+) ([\d.]+)$", re.MULTILINE)


@dataclass(frozen=True)
class Predicate:
    """`*` stands for any text in `object` and `path`. A practice's `line` and `no line` look for `value` in a line."""

    object: str
    path: str
    test: str
    value: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, (self.object, self.path, self.test, self.value)))

    def judge(self, objects: Sequence[Resource]) -> tuple[bool, str]:
        """Whether it holds, and what the rendering has there."""
        if self.test in ("line", "no line"):
            line = next((each for each in lines_of(objects).split("\n") if re.search(self.value, each)), "")
            return bool(line) == (self.test == "line"), _short(line) or f"no line has {self.value}"
        chosen = [item for item in objects if _matches(self.object, str(item.ref)) or self.object == item.kind]
        found = [(item, path, value) for item in chosen for path, value in self._fields(item)]
        if not found:
            return self.test == "absent", f"{self.object} {self.path} is absent".replace("  ", " ")
        verdicts = [self._passes(value) for _, _, value in found]
        holds = any(verdicts) if self.test in ("contains", "exists") else all(verdicts)
        telling = [each for each, verdict in zip(found, verdicts, strict=True) if verdict == holds]
        return holds, "; ".join(self._in_words(*each) for each in telling[:_SHOWN])

    def speaks_of(self, item: Resource, path: FieldPath) -> bool:
        return _matches(self.object, str(item.ref)) and bool(self.path) and _leads_to(self.path, path, item.body)

    def _fields(self, item: Resource) -> Iterator[tuple[FieldPath, Any]]:
        """A list's item goes by its name or by its index. A path that names a map stands for all that is in it."""
        pattern = re.sub(r"\[[\"']([^\]]*)[\"']\]", r".\1", self.path).replace("\\.", ".")
        for path, value in leaves(item.body) if pattern else [((), item.kind)]:
            is_there = value not in (None, {}, []) or self.test in ("=", "!=") or path[-1:] in _MEANT_EMPTY
            if is_there and (not pattern or _leads_to(pattern, path, item.body)):
                yield path, value

    def _passes(self, value: Any) -> bool:
        if self.test in ("exists", "absent"):
            return self.test == "exists"
        if self.test in ("contains", "lacks"):
            return (" ".join(self.value.split()) in " ".join(as_text(value).split())) == (self.test == "contains")
        if self.test in _ORDERS:
            have, want = amount_of(value), amount_of(self.value)
            return have is not None and want is not None and _ORDERS[self.test](have, want)
        # As amounts the tags 1.3 and 1.30 would be the same.
        amounts = {parse_quantity(each) for each in (value, self.value)}
        is_version = isinstance(value, str) and re.fullmatch(r"[1-9]\d*\.\d+", value) and "." in self.value
        is_equal = as_text(value) == self.value or (None not in amounts and len(amounts) == 1 and not is_version)
        return is_equal == (self.test == "=")

    def _in_words(self, item: Resource, path: FieldPath, value: Any) -> str:
        if not path or item.kind == "Secret":
            return f"{item.ref} {dotted(path)} is there".replace("  ", " ")
        lines = as_text(value).split("\n")
        line = next((each for each in lines if self.value and self.value in each), " ".join(lines))
        return _short(f"{item.ref} {dotted(path, item.body)}: {line.strip()}")


@dataclass(frozen=True)
class Requirement:
    """One clause of an intent. `doubt` says why lads cannot vouch for it, whatever its predicates show."""

    text: str
    predicates: tuple[Predicate, ...] = ()
    doubt: str = ""
    remark: str = ""
    decided_by: Decider = "code"


def _short(line: str) -> str:
    return re.sub(r"spec\.(jobTemplate\.spec\.)?template\.spec\.", "", line)[:200]


def _matches(pattern: str, text: str) -> bool:
    """Only `*` is special, since a path is full of brackets."""
    return fnmatchcase(text, re.sub(r"[\[?]", r"[\g<0>]", pattern))


def _leads_to(pattern: str, path: FieldPath, body: Json) -> bool:
    labels = [""]
    for length, step in enumerate(path, start=1):
        name = lookup(body, (*path[:length], "name"))
        steps = [f".{step}"] if isinstance(step, str) else [f"[{each}]" for each in (step, name) if each is not None]
        labels = [label + each for label in labels[:16] for each in steps]
        if any(_matches(pattern, label[1:]) or _matches(pattern, label) for label in labels):
            return True
    return False


@dataclass(frozen=True)
class Prices:
    """For one hour of one core, and of one GiB."""

    cpu: float = 0.04
    memory: float = 0.005


class _Pods(NamedTuple):
    """Pods that are alike. With an autoscaler, `most` is its maximum."""

    name: str
    most: int
    spec: Json

    def each(self, resource: str, side: str) -> float:
        """Where one side is left out, the other counts."""
        other = "limits" if side == "requests" else "requests"
        amounts = (
            lookup(each, ("resources", side, resource)) or lookup(each, ("resources", other, resource))
            for each in self.spec.get("containers") or ()
        )
        return 1 if resource == "pods" else sum(parse_quantity(amount) or 0 for amount in amounts)


def _pods_of(objects: Sequence[Resource]) -> Iterator[_Pods]:
    scalers = (item for item in objects if item.kind == "HorizontalPodAutoscaler")
    most = {item.get("spec", "scaleTargetRef", "name"): item.get("spec", "maxReplicas") for item in scalers}
    for item in objects:
        if item.kind == "RayCluster":
            yield _Pods("head", 1, item.map("spec", "headGroupSpec", "template", "spec"))
            for path, group in item.items("spec", "workerGroupSpecs"):
                count = group.get("maxReplicas" if item.get("spec", "enableInTreeAutoscaling") else "replicas")
                yield _Pods(f"worker {group.get('groupName')}", count or 0, item.map(*path, "template", "spec"))
        elif item.template_path is not None and not item.get("metadata", "annotations", "helm.sh/hook"):
            yield _Pods(item.name, most.get(item.name) or replicas(item), item.map(*item.template_path, "spec"))


def totals(
    objects: Sequence[Resource], prices: Prices, side: str = "requests", parts: Sequence[str] = ()
) -> dict[str, float]:
    """Cores, bytes, pods and the cost a month: of the pods of these parts, or else of all."""
    groups = list(_pods_of(objects))
    groups = [each for each in groups if any(part in each.name for part in parts)] or groups
    sums = {name: sum(pods.most * pods.each(name, side) for pods in groups) for name in ("cpu", "memory", "pods")}
    hourly = sums["cpu"] * prices.cpu + sums["memory"] / 2**30 * prices.memory
    return {name: round(amount, 6) for name, amount in sums.items()} | {"cost": round(hourly * _HOURS_A_MONTH, 2)}


@dataclass(frozen=True)
class Ceiling:
    """`resource` is cpu, memory, pods or cost. With `per_pod`, it bounds the largest pod and not the sum."""

    text: str
    resource: str
    most: float
    side: str = "requests"
    parts: tuple[str, ...] = ()
    per_pod: bool = False
    needs_sizes: bool = True
    """Whether it means nothing to pods that have no size, which must then get one."""

    def used(self, objects: Sequence[Resource], prices: Prices) -> float:
        if self.per_pod:
            return max((pods.each(self.resource, self.side) for pods in _pods_of(objects) if pods.most), default=0)
        return totals(objects, prices, "requests" if self.resource == "cost" else self.side, self.parts)[self.resource]

    def account(self, used: float) -> str:
        is_quantity = self.resource in ("cpu", "memory")
        amounts = [format_quantity(self.resource, each) if is_quantity else f"{each:g}" for each in (used, self.most)]
        return f"{self.resource}: {amounts[0]} of {amounts[1]}{' a month' * (self.resource == 'cost')}"


def cluster_ceilings(objects: Sequence[Resource]) -> Iterator[Ceiling]:
    """What is left of each quota, and what the nodes can hold."""
    for quota in (item for item in objects if item.kind == "ResourceQuota"):
        for name, hard in quota.map("spec", "hard").items():
            side, _, resource = name.rpartition(".")
            if resource in ("cpu", "memory", "pods") and side in ("", "requests", "limits"):
                left = (parse_quantity(hard) or 0) - (parse_quantity(quota.get("status", "used", name)) or 0)
                yield Ceiling(f"fit {name} of {quota.ref}", resource, left, side or "requests")
    nodes = [item for item in objects if item.kind == "Node" and not item.get("spec", "unschedulable")]
    for resource in ("cpu", "memory") if nodes else ():
        sizes = [parse_quantity(node.get("status", "allocatable", resource)) or 0 for node in nodes]
        yield Ceiling(f"fit the {resource} of all nodes", resource, sum(sizes), needs_sizes=False)
        yield Ceiling(f"fit each pod's {resource} on a node", resource, max(sizes), per_pod=True, needs_sizes=False)


@dataclass
class Evaluation:
    """One attempt. `reasons` are by the names of keys, and `objections` say why it was rejected."""

    configuration: Configuration = field(default_factory=Configuration)
    reasons: Mapping[str, str] = field(default_factory=dict)
    decided_by: Decider = "code"
    reasoning: str = ""
    objects: Sequence[Resource] = ()
    requirements: list[RequirementReport] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    objections: list[str] = field(default_factory=list)
    criticism: list[str] = field(default_factory=list)
    """What a review held against it. It may still be suggested."""
    failed_running: bool = False
    """It lacked room, crashed or was too slow, which another size may cure."""
    measurement: Measurement | None = None
    is_of_use: bool = False
    """Whether it does anything that was asked for."""

    @property
    def is_whole(self) -> bool:
        return self.is_of_use and not self.objections and all(each.status == "met" for each in self.requirements)


@dataclass(frozen=True)
class GenerateRequest:
    """One run of `generate`, and the judge of its attempts. `surroundings` holds the CRDs, quota and nodes."""

    intent: str
    draft: Draft
    surroundings: Incident
    ceilings: Sequence[Ceiling]
    prices: Prices
    deps: Dependencies
    attempts: list[Evaluation] = field(default_factory=list)

    def judge(self, evaluation: Evaluation, requirements: Sequence[Requirement]) -> None:
        """Fills in the evaluation of a configuration, and keeps it as an attempt."""
        workspace, system = self.draft.rendered(evaluation.configuration), self.draft.catalog.system
        self.attempts.append(evaluation)
        self.deps.redactor.learn(workspace.objects)
        if workspace.violations:
            evaluation.checks.append(Check("syntax", "failed", workspace.violations[0].message))
            evaluation.objections += [each.message for each in workspace.violations]
            return
        evaluation.objects = workspace.objects
        self._report(evaluation, requirements)
        if evaluation.is_of_use and not evaluation.objections:
            found = assess(
                Verifier(self.surroundings, self.deps),
                workspace,
                before=None if self.draft.form in ("system", "new") else self.draft.start,
                own_checks=lambda sources: [rules_check(sources.objects, system.name)],
                to_run=with_load(workspace.objects, system) if self.deps.run else (),
            )
            evaluation.checks, evaluation.objections = found.checks, found.objections
            evaluation.failed_running = found.failed_running
            if found.observation and (load := _measurement(found.observation.evidence.logs, system)):
                evaluation.measurement = load
                self._report(evaluation, requirements)
                evaluation.failed_running = bool(evaluation.objections)
        if evaluation.objections:
            self.deps.progress(f"Rejected: {evaluation.objections[0].splitlines()[0]}")

    def forbidden(self, changes: Iterable[ValueChange]) -> Iterator[str]:
        """The user may ask for anything. What a model does of its own accord is held to the risk policy."""
        there = {item.ref for item in self.draft.start.objects}
        changes = [each for each in without_shifts(list(changes)) if each.field.ref in there]
        for rule in (rule for rule in self.deps.policy if rule.risk == "forbidden"):
            if any(rule.matches(each, "small-model") for each in changes):
                yield rule.why

    def _report(self, evaluation: Evaluation, requirements: Sequence[Requirement]) -> None:
        figures: list[Json] = [
            {"kind": "Total", "metadata": {"name": "all"}, **totals(evaluation.objects, self.prices)}
        ]
        if load := evaluation.measurement:
            figures.append({"kind": "Load", "metadata": {"name": "measured"}, **vars(load)})
        evaluation.requirements = [
            _status(each, evaluation.objects, [*map(Resource.of, figures)]) for each in requirements
        ]
        for ceiling in self.ceilings:
            used = ceiling.used(evaluation.objects, self.prices)
            report = RequirementReport(
                ceiling.text, "met" if used <= ceiling.most else "not met", ceiling.account(used)
            )
            evaluation.requirements.append(report)
        evaluation.is_of_use |= any(each.predicates for each in requirements)
        unmet = (each for each in evaluation.requirements if each.status == "not met")
        evaluation.objections += [f"“{each.text}” is not met: {each.detail}" for each in unmet]


def _status(requirement: Requirement, objects: Sequence[Resource], figures: Sequence[Resource]) -> RequirementReport:
    doubt, failed, shown = requirement.doubt, [], []
    for predicate in requirement.predicates:
        if predicate.object == LOAD and len(figures) == 1:
            doubt = doubt or "only a run under load (--verify run) can show it"
            continue
        holds, found = predicate.judge(figures if predicate.object in (LOAD, TOTAL) else objects)
        shown.append(found)
        failed += [] if holds else [f"wanted {predicate}, but {found}"]
    status: Grade = "not met" if failed else "not checkable" if doubt else "met"
    detail = "; ".join(failed or filter(None, dict.fromkeys((doubt, requirement.remark, *shown))))
    predicates = tuple(map(str, requirement.predicates))
    return RequirementReport(requirement.text, status, detail, requirement.decided_by, predicates)


def with_load(objects: Sequence[Resource], system: System) -> list[Resource]:
    """The objects to run. The Job has the system's own image and variables, and with them its client and password."""
    objects = [each for item in objects for each in (_as_plain_pods(item) if item.kind == "RayCluster" else [item])]
    load = system.load
    services = [item for item in objects if item.kind == "Service" and load and re.search(load["service"], item.name)]
    servers = [each for item in objects for each in containers(item) if system.name in each.program]
    if not (services and servers):
        return objects
    service, server = services[0], servers[0]
    port = next((each["port"] for _, each in service.items("spec", "ports")), 0)
    secrets = [each for item in objects if item.kind == "Secret" for each in _passwords(item)]
    variables = [each for _, each in server.items("env") if lookup(each, ("valueFrom", "secretKeyRef"))] or secrets[:1]
    container = {
        "name": "load",
        "image": server.image,
        # Kubernetes expands $(NAME) in a command, and reads $$ as one dollar.
        "command": [part.replace("$", "$$") for part in (*load["command"], service.name, str(port))],
        "env": variables,
    }
    spec = {"backoffLimit": 0, "template": {"spec": {"restartPolicy": "Never", "containers": [container]}}}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": _LOAD_JOB}, "spec": spec}
    return [*objects, Resource.of(job, service.ref.namespace)]


def _passwords(secret: Resource) -> list[Json]:
    keys = (key for key in (*secret.map("data"), *secret.map("stringData")) if "password" in key)
    return [{"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": secret.name, "key": key}}} for key in keys]


def _measurement(logs: Sequence[Log], system: System) -> Measurement | None:
    found = next(
        (found for log in logs if log.pod.startswith(_LOAD_JOB) and (found := _FIGURES.search(log.text))), None
    )
    return found and Measurement(system.load["name"], *(round(float(each), 2) for each in found.groups()))


def _as_plain_pods(cluster: Resource) -> list[Resource]:
    """What KubeRay would make of a RayCluster, since a trial installs no operator."""
    head = f"{cluster.name}-head"
    service = {"clusterIP": "None", "selector": {"lads.dev/ray": head}, "ports": [{"name": "gcs", "port": 6379}]}
    bodies = [
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": head}, "spec": service},
        _ray_nodes(head, cluster.map("spec", "headGroupSpec"), "--head"),
        *(
            _ray_nodes(f"{cluster.name}-{group['groupName']}".lower(), group, f"--address={head}:6379")
            for _, group in cluster.items("spec", "workerGroupSpecs")
        ),
    ]
    return [Resource.of(body, cluster.ref.namespace) for body in bodies]


def _ray_nodes(name: str, group: Json, role: str) -> Json:
    spec, labels = group["template"]["spec"], {"lads.dev/ray": name}
    amounts = (lookup(spec, ("containers", 0, "resources", side, "cpu")) for side in ("limits", "requests"))
    cores = next(filter(None, map(parse_quantity, amounts)), None)
    # Ray rounds part of a core down, and would run no task on it. KubeRay rounds it up.
    parameters = ({"num-cpus": math.ceil(cores)} if cores else {}) | (group.get("rayStartParams") or {})
    flags = [f"--{flag}={value}" for flag, value in parameters.items()]
    main = spec["containers"][0] | {"command": ["ray", "start", "--block", role, *flags], "args": []}
    template = {"metadata": {"labels": labels}, "spec": spec | {"containers": [main, *spec["containers"][1:]]}}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {"replicas": group.get("replicas", 1), "selector": {"matchLabels": labels}, "template": template},
    }
