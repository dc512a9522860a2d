"""One group of alerts, from its cause to a pull request or a reason why there is none."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from lads._api.pulls import Offered, Project
from lads._api.report import report_page
from lads._api.settings import Settings
from lads._api.sweeping import Sweep, runs_pods
from lads._api.wiring import Asking, cache_of, chat_of
from lads._clients.chat import Chat
from lads._deliver.bot.budget import Budget, BudgetSpentError
from lads._deliver.bot.grouping import Group, incident_of
from lads._deliver.bot.logs import Secrecy, log, log_failure
from lads._deliver.bot.metrics import Metrics
from lads._deliver.bot.records import Record
from lads._deliver.bot.store import Store
from lads._deliver.pulls.publishing import open_pulls
from lads._values.errors import InputError, ServiceError

_LONGEST_BACKOFF = 600
_HELD_SECONDS = 300
_REMEMBERED_FAULTS = 50
_OPEN = ("opened", "updated", "unchanged")


def backoff(attempts: int) -> float:
    return float(min(2 ** min(attempts - 1, 10), _LONGEST_BACKOFF))


@dataclass(frozen=True)
class Handler:
    project: Project
    settings_in: Callable[[Path], Settings]
    store: Store
    metrics: Metrics
    budget: Budget
    secrecy: Secrecy

    def handle(self, group: Group, sweep: Sweep) -> Record:
        """The attempt is written down first, so that an incident which kills the bot goes to the back of the queue."""
        record, started = self._described(group, sweep), time.monotonic()
        name = f"{group.root.namespace}/{group.root}".lstrip("/")
        record.attempts += 1
        record.outcome, record.reason, record.finished = "working", "", 0
        record.retry_at = time.time() + backoff(record.attempts)
        self.store.save(record)
        log("working", incident=name, fault=record.fault, alerts=len(group.alerts))
        wait: float = _HELD_SECONDS
        try:
            outcome, reason = self._without_a_run(group, sweep, record) or self._run(group, sweep, record)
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
            answered = record.answered | dict.fromkeys(group.fingerprints(sweep), record.finished)
            record.answered = dict(sorted(answered.items(), key=lambda each: each[1])[-_REMEMBERED_FAULTS:])
        record.outcome, record.reason = outcome, self.secrecy.redact(reason)
        self.store.save(record)
        self.metrics.incidents.labels(record.outcome).inc()
        self.metrics.seconds.observe(time.monotonic() - started)
        log("done", incident=name, outcome=record.outcome, reason=record.reason, action=record.action, url=record.url)
        return record

    def _described(self, group: Group, sweep: Sweep) -> Record:
        record = self.store.record(group.root)
        if group.cause:
            cause = sweep.redacted(group.cause)
            record.fault, record.summary, record.evidence = cause.fault, cause.summary, cause.evidence
            record.affected = sum(map(runs_pods, cause.affected))
        elif group.alerts:
            record.fault, record.summary, record.evidence, record.affected = "", group.alerts[0].description, (), 0
        if group.alerts:
            record.output = group.output
        if not record.open_pull:
            record.diff, record.target = "", None if group.root.kind == "Namespace" else group.root
        return record

    def _without_a_run(self, group: Group, sweep: Sweep, record: Record) -> tuple[str, str] | None:
        forge, rules, root = self.project.forge, self.project.settings.rules, group.root
        if reason := rules.ignoring(root, record.fault, sweep.state.objects):
            return "ignored", reason
        if group.cause and group.is_beyond_manifests:
            behind = f", and {record.affected} workloads fail because of it" if record.affected else ""
            return (
                "abstained",
                f"{record.summary}{behind}. No edit to a manifest is the answer",
            )
        if group.alerts and not (group.cause or record.output):
            if not sweep.state.not_seen.isdisjoint(("Pod", root.kind)):
                return "abstained", f"lads cannot read {root} or its pods"
            if root.kind == "Namespace":
                return "abstained", "the alert names no object, and a scan finds no fault in its namespace"
            if all(item.ref != root for item in sweep.state.objects):
                return "abstained", f"{root} is not among the objects that lads reads on the cluster"
        if forge and record.action == "limited" and (limit := rules.limiting(forge, open_pulls(forge))):
            return "waiting", limit
        return None

    def _run(self, group: Group, sweep: Sweep, record: Record) -> tuple[str, str]:
        incident = incident_of(group, sweep, record)
        with ExitStack() as stack:

            def start_model() -> Chat:
                settings = self.settings_in(self.project.clone.root)
                return chat_of(settings, cache_of(settings, log), stack)

            asking = Asking(connect=lambda: self.budget.metered(start_model))
            offered = self.project.offer_fix(
                incident, self.settings_in, live=sweep.cluster, progress=log, asking=asking
            )
        record.target = incident.target
        self._note_pull(record, offered)
        record.report = report_page(incident, offered.result, offered.trail, hide=self.secrecy.redactor().redact)
        result, pull = offered.result, offered.pull
        if pull.action == "limited":
            return "waiting", pull.reason
        if result.outcome == "healthy" and group.cause and pull.action == "none":
            return "abstained", "the scan shows this fault, and nothing in the sources accounts for it"
        reasons = [cause.reason for cause in result.findings[:3]] + [pull.reason] * (pull.action != "none")
        return result.outcome, "; ".join(dict.fromkeys(filter(None, reasons)))

    def _note_pull(self, record: Record, offered: Offered) -> None:
        pull = offered.pull
        record.base = offered.base
        if pull.action != "none":
            record.action, record.url, record.files = pull.action, pull.url or "", offered.files
            record.open_pull = pull.number if pull.action in _OPEN else None
            record.diff = self.secrecy.redact(offered.result.redacted_diff)
            self.metrics.pulls.labels(pull.action).inc()
        elif record.action == "limited":
            record.action = ""
