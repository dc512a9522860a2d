"""Works through the queue: groups many alerts into the few causes behind them, and takes each to a pull request.

An alert leaves the queue only when all its causes are dealt with.
"""

import functools
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from lads._api.fix import report_page
from lads._api.pulls import Project, PullOutcome
from lads._api.scan import ClusterScan, is_workload
from lads._api.settings import Settings, cache_of
from lads._api.wiring import ModelOptions, chat_of
from lads._clients.chat import Chat, Message, Reply
from lads._clients.cluster import Cluster
from lads._deliver.bot.monitoring import Metrics, RedactorFactory, log, log_failure
from lads._deliver.bot.store import Alert, IncidentRecord, Store, fingerprint
from lads._deliver.bot.web import ServeSettings
from lads._deliver.pulls.publish import open_pulls
from lads._evidence.collect import present_form, with_evidence
from lads._kube.graph import Graph
from lads._kube.neighbours import bystanders
from lads._values.errors import InputError, ServiceError
from lads._values.findings import Finding
from lads._values.incidents import Evidence, Incident, PathSource
from lads._values.objects import Ref

_FRESH_SECONDS = 120
_SETTLING_SECONDS = 5
_LONGEST_BACKOFF = 600
_HELD_SECONDS = 300
_REMEMBERED_FAULTS = 50
_OPEN = ("opened", "updated", "unchanged")
_CHARACTERS_A_TOKEN = 4


@dataclass
class Group:
    """Alerts with one root. There is no cause if the cluster shows no fault there, as after a failed apply."""

    root: Ref
    cause: Finding | None
    alerts: list[Alert] = field(default_factory=list)

    @property
    def output(self) -> tuple[str, ...]:
        """What a tool said of the root itself. A victim's words would only mislead."""
        own = (alert for alert in self.alerts if self.cause is None or alert.target == self.root)
        return tuple(dict.fromkeys(text for alert in own for text in alert.output))

    def fingerprints(self, scan: ClusterScan) -> list[str]:
        """One for each thing that is wrong. The same fault in the pods of a new rollout is news too."""
        found = list(map(fingerprint, self.output))
        if self.cause:
            item = next((item for item in scan.state.objects if item.ref == self.root), None)
            template = item.get(*item.template_path) if item and item.template_path else None
            found.append(fingerprint(self.cause.summary, self.cause.fault, template))
        return found or [fingerprint(alert.description) for alert in self.alerts]


def _grouped(alerts: Iterable[Alert], scan: ClusterScan) -> list[Group]:
    """An alert that names no object belongs to every cause of its namespace."""
    live = {item.ref: item for item in scan.state.objects}
    cause_of = {ref: cause for cause in scan.causes for ref in (*cause.affected, cause.target)}
    groups: dict[Ref, Group] = {}
    for alert in alerts:
        if alert.target:
            subject = present_form(alert.target, live)
            causes = [cause_of[subject]] if subject in cause_of else []
        else:
            subject = Ref("Namespace", alert.namespace, alert.namespace)
            causes = [cause for cause in scan.causes if _reaches(cause, alert.namespace)]
        roots: list[tuple[Ref, Finding | None]] = [(cause.target, cause) for cause in causes]
        if not (causes or alert.is_scan) or (alert.output and not alert.target):
            roots.append((subject, None))
        for root, cause in roots:
            groups.setdefault(root, Group(root, cause)).alerts.append(alert)
    return list(groups.values())


def incident_of(group: Group, scan: ClusterScan, record: IncidentRecord) -> Incident:
    """It is about this group alone, whatever else is wrong in the same files. With no cause, the record speaks."""
    target, output = record.target, record.output
    if group.cause:
        incident = scan.incident_of(group.cause)
    else:
        namespace = target.namespace if target else group.root.namespace
        # A failed build that names no object may lie in any file, whichever workloads happen to be sick.
        sources = (PathSource("."),) if output and not target else ()
        bare = Incident(Path(), sources, Evidence(), namespace=namespace, target=target)
        incident = with_evidence(bare, scan.near(namespace), scan.logs)
    own = {group.root, *(group.cause.affected if group.cause else ())}
    graph = Graph((), incident.evidence.objects)
    apart = [bystanders(graph, ref, incident.evidence.logs) for ref in incident.reported]
    return replace(
        incident,
        evidence=replace(incident.evidence, output=tuple(output)),
        description=incident.description or ("" if record.fault else record.summary),
        set_aside=frozenset((scan.involved - own) | (set.intersection(*apart) if apart else set())),
    )


def _reaches(cause: Finding, namespace: str) -> bool:
    return not namespace or any(ref.namespace == namespace for ref in (cause.target, *cause.affected))


@dataclass
class Worker:
    """`connect` is called for each look, since a service account's token is replaced while the bot runs."""

    settings: ServeSettings
    store: Store
    metrics: Metrics
    redactors: RedactorFactory
    project: Project
    settings_in: Callable[[Path], Settings]
    connect: Callable[[], Cluster]
    _next_scan: float = 0
    _next_upkeep: float = 0

    def step(self) -> None:
        now, settings = time.time(), self.settings
        if settings.scan_interval and now >= self._next_scan:
            scans = [Alert(namespace=each, received=now, is_scan=True) for each in settings.namespaces or [""]]
            self.store.enqueue(scans, now, self.store.depth() + settings.queue_size + len(scans))
            self._next_scan = now + settings.scan_interval
        by_view: dict[str, list[Alert]] = defaultdict(list)
        for alert in self.store.due():
            by_view[self._view_of(alert.namespace)].append(alert)
        for view, alerts in by_view.items():
            self._work_on(view, alerts)
        if now >= self._next_upkeep:
            self._next_upkeep = now + settings.upkeep_interval
            self._keep_up()

    def require_tokens(self) -> None:
        """What code can mend goes on when the limit is reached."""
        if (spent := self.store.spent_in_a_day()) >= (most := self.settings.daily_tokens):
            raise BudgetSpentError(
                f"it needs the model, which has used {spent} tokens in 24 hours (daily_tokens is {most})"
            )

    def _view_of(self, namespace: str) -> str:
        """With the whole cluster in view, a cause in one namespace accounts for its victims in another."""
        return namespace if self.settings.namespaces else ""

    def _work_on(self, view: str, alerts: Sequence[Alert]) -> None:
        live = self.connect()
        try:
            scan = ClusterScan(live, view, self.redactors.redactor())
        except InputError as error:
            reason = self.redactors.redact(str(error))
            self.store.save(
                IncidentRecord(root=Ref("Namespace", view or "all", view), outcome="abstained", reason=reason)
            )
            self.store.remove(alerts)
            log("done", incident=view, outcome="abstained", reason=reason)
            return
        later: dict[str, float] = {}
        stale_at = time.time() + _FRESH_SECONDS
        for group in sorted(_grouped(alerts, scan), key=lambda each: self.store.record(each.root).attempts):
            # After a long run, the rest is grouped again from a new look.
            due = stale_at if time.time() > stale_at else self._deal_with(group, scan)
            later |= {alert.key: min(due, later.get(alert.key, due)) for alert in group.alerts} if due else {}
        self.store.remove(alert for alert in alerts if alert.key not in later)
        self.store.postpone(later)

    def _deal_with(self, group: Group, scan: ClusterScan) -> float:
        """When to look at it again, or 0 if it is done with."""
        record, now = self.store.record(group.root), time.time()
        if record.retry_at > now:
            return record.retry_at
        if group.root in scan.starting and not group.output:
            return now + max(self.settings.group_wait, _SETTLING_SECONDS)
        last = min((record.answered.get(each, 0) for each in group.fingerprints(scan)), default=0)
        if now < last + self.settings.cooldown or all(alert.received <= last for alert in group.alerts):
            return 0
        return self._handle(group, scan).retry_at

    def _keep_up(self) -> None:
        """Looks again at an open pull request once the base has moved, if that touched its files or ended the fault."""
        self.store.prune()
        project, watched = self.project, self.store.with_open_pulls()
        if not (watched and project.forge):
            return
        still_open, newest = {pull.number for pull in open_pulls(project.forge)}, project.clone.fetch(project.base)
        for record in watched:
            if record.open_pull not in still_open:
                record.open_pull, record.action = None, "merged or closed"
                self.store.save(record)
        scan_of = functools.cache(lambda view: ClusterScan(self.connect(), view, self.redactors.redactor()))
        for record in watched:
            if not record.open_pull or record.base == newest:
                continue
            scan = scan_of(self._view_of((record.target or record.root).namespace))
            cause = next((cause for cause in scan.causes if cause.target == record.root), None)
            is_gone = record.fault and not (cause or record.output or record.root in scan.involved)
            if is_gone or self._could_conflict(record, newest):
                self._handle(Group(record.root, cause), scan)

    def _could_conflict(self, record: IncidentRecord, newest: str) -> bool:
        try:
            return not self.project.clone.changes(record.base, newest).keys().isdisjoint(record.files)
        except ServiceError:  # the old commit is no longer in the clone
            return True

    def _handle(self, group: Group, scan: ClusterScan) -> IncidentRecord:
        """The attempt is written down first, so that an incident which kills the bot goes to the back of the queue."""
        record, started = self._described(group, scan), time.monotonic()
        name = f"{group.root.namespace}/{group.root}".lstrip("/")
        record.attempts += 1
        record.outcome, record.reason, record.finished = "working", "", 0
        record.retry_at = time.time() + backoff(record.attempts)
        self.store.save(record)
        log("working", incident=name, fault=record.fault, alerts=len(group.alerts))
        wait: float = _HELD_SECONDS
        try:
            outcome, reason = self._without_a_run(group, scan, record) or self._run(group, scan, record)
        except BudgetSpentError as error:
            outcome, reason = "waiting", str(error)
        except InputError as error:
            outcome, reason = "abstained", str(error)
        except Exception as error:  # one incident's failure must not stop the others
            outcome = "waiting" if isinstance(error, ServiceError | OSError) else "failed"
            reason, wait = log_failure(error, incident=name), backoff(record.attempts)
            self.metrics.errors.inc()
        if outcome == "waiting":
            record.retry_at = time.time() + wait
        else:
            record.finished, record.attempts, record.retry_at = time.time(), 0, 0
            answered = record.answered | dict.fromkeys(group.fingerprints(scan), record.finished)
            record.answered = dict(sorted(answered.items(), key=lambda each: each[1])[-_REMEMBERED_FAULTS:])
        record.outcome, record.reason = outcome, self.redactors.redact(reason)
        self.store.save(record)
        self.metrics.incidents.labels(record.outcome).inc()
        self.metrics.seconds.observe(time.monotonic() - started)
        log("done", incident=name, outcome=record.outcome, reason=record.reason, action=record.action, url=record.url)
        return record

    def _described(self, group: Group, scan: ClusterScan) -> IncidentRecord:
        record = self.store.record(group.root)
        if group.cause:
            cause = scan.redacted(group.cause)
            record.fault, record.summary, record.evidence = cause.fault, cause.summary, cause.evidence
            record.affected = sum(map(is_workload, cause.affected))
        elif group.alerts:
            record.fault, record.summary, record.evidence, record.affected = "", group.alerts[0].description, (), 0
        if group.alerts:
            record.output = group.output
        if not record.open_pull:
            record.diff, record.target = "", None if group.root.kind == "Namespace" else group.root
        return record

    def _without_a_run(self, group: Group, scan: ClusterScan, record: IncidentRecord) -> tuple[str, str] | None:
        forge, rules, root, cause = self.project.forge, self.project.settings.rules, group.root, group.cause
        if reason := rules.ignoring(root, record.fault, scan.state.objects):
            return "ignored", reason
        # A workload that someone has stopped, or a dead Node or outside host.
        if cause and (cause.fault == "scaled-to-zero" or not (cause.target.namespace or cause.layer == "manifest")):
            behind = f", and {record.affected} workloads fail because of it" if record.affected else ""
            return "abstained", f"{record.summary}{behind}. No edit to a manifest is the answer"
        if group.alerts and not (cause or record.output):
            if not scan.state.not_seen.isdisjoint(("Pod", root.kind)):
                return "abstained", f"lads cannot read {root} or its pods"
            if root.kind == "Namespace":
                return "abstained", "the alert names no object, and a scan finds no fault in its namespace"
            if all(item.ref != root for item in scan.state.objects):
                return "abstained", f"{root} is not among the objects that lads reads on the cluster"
        if forge and record.action == "limited" and (limit := rules.limiting(forge, open_pulls(forge))):
            return "waiting", limit
        return None

    def _run(self, group: Group, scan: ClusterScan, record: IncidentRecord) -> tuple[str, str]:
        incident = incident_of(group, scan, record)
        with ExitStack() as stack:

            def start_model() -> Chat:
                self.require_tokens()
                settings = self.settings_in(self.project.clone.root)
                return _Metered(chat_of(settings, cache_of(settings, log), stack), self)

            model_options = ModelOptions(connect=start_model)
            offered = self.project.offer_fix(
                incident, self.settings_in, live=scan.cluster, progress=log, model_options=model_options
            )
        record.target = incident.target
        self._note_pull(record, offered)
        record.report = report_page(incident, offered.result, offered.details, hide=self.redactors.redactor().redact)
        result, pull = offered.result, offered.pull
        if pull.action == "limited":
            return "waiting", pull.reason
        if result.outcome == "healthy" and group.cause and pull.action == "none":
            return "abstained", "the scan shows this fault, and nothing in the sources accounts for it"
        reasons = [cause.reason for cause in result.findings[:3]] + [pull.reason] * (pull.action != "none")
        return result.outcome, "; ".join(dict.fromkeys(filter(None, reasons)))

    def _note_pull(self, record: IncidentRecord, offered: PullOutcome) -> None:
        pull = offered.pull
        record.base = offered.base
        if pull.action != "none":
            record.action, record.url, record.files = pull.action, pull.url or "", offered.files
            record.open_pull = pull.number if pull.action in _OPEN else None
            record.diff = self.redactors.redact(offered.result.redacted_diff)
            self.metrics.pulls.labels(pull.action).inc()
        elif record.action == "limited":
            record.action = ""


def backoff(attempts: int) -> float:
    return float(min(2 ** min(attempts - 1, 10), _LONGEST_BACKOFF))


class BudgetSpentError(ServiceError):
    """The model is not asked until older calls are a day old."""


@dataclass(frozen=True)
class _Metered:
    """A model that stops at the day's limit. Each call is charged at once, so that a run which is killed has paid."""

    chat: Chat
    worker: Worker

    def __getattr__(self, name: str) -> Any:
        return getattr(self.chat, name)

    def ask(self, messages: Sequence[Message], *arguments: Any, **options: Any) -> Reply:
        self.worker.require_tokens()
        reply = self.chat.ask(messages, *arguments, **options)
        estimate = (len(reply.text) + sum(len(each.content) for each in messages)) // _CHARACTERS_A_TOKEN
        tokens = reply.prompt_tokens + reply.completion_tokens or estimate
        self.worker.store.spend(tokens)
        self.worker.metrics.tokens.inc(tokens)
        return reply
