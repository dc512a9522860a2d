"""Works through the queue, one cause at a time. An alert leaves the queue only when all its causes are dealt with."""

import functools
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lads._api.sweeping import Sweep
from lads._clients.cluster import Cluster
from lads._deliver.bot.grouping import Group, grouped
from lads._deliver.bot.handling import Handler
from lads._deliver.bot.logs import log
from lads._deliver.bot.records import Alert, Record
from lads._deliver.bot.settings import ServeSettings
from lads._deliver.bot.store import Store
from lads._deliver.pulls.publishing import open_pulls
from lads._values.errors import InputError, ServiceError
from lads._values.objects import Ref

_FRESH_SECONDS = 120
_SETTLING_SECONDS = 5


@dataclass
class Worker:
    """`connect` is called for each look, since a service account's token is replaced while the bot runs."""

    settings: ServeSettings
    store: Store
    handler: Handler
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

    def _view_of(self, namespace: str) -> str:
        """With the whole cluster in view, a cause in one namespace accounts for its victims in another."""
        return namespace if self.settings.namespaces else ""

    def _sweep(self, live: Cluster, view: str) -> Sweep:
        return Sweep(live, view, self.handler.secrecy.redactor())

    def _work_on(self, view: str, alerts: Sequence[Alert]) -> None:
        live = self.connect()
        try:
            sweep = self._sweep(live, view)
        except InputError as error:
            reason = self.handler.secrecy.redact(str(error))
            self.store.save(Record(root=Ref("Namespace", view or "all", view), outcome="abstained", reason=reason))
            self.store.remove(alerts)
            log("done", incident=view, outcome="abstained", reason=reason)
            return
        later: dict[str, float] = {}
        stale_at = time.time() + _FRESH_SECONDS
        for group in sorted(grouped(alerts, sweep), key=lambda each: self.store.record(each.root).attempts):
            # After a long run, the rest is grouped again from a new look.
            due = stale_at if time.time() > stale_at else self._deal_with(group, sweep)
            later |= {alert.key: min(due, later.get(alert.key, due)) for alert in group.alerts} if due else {}
        self.store.remove(alert for alert in alerts if alert.key not in later)
        self.store.postpone(later)

    def _deal_with(self, group: Group, sweep: Sweep) -> float:
        """When to look at it again, or 0 if it is done with."""
        record, now = self.store.record(group.root), time.time()
        if record.retry_at > now:
            return record.retry_at
        if group.root in sweep.starting and not group.output:
            return now + max(self.settings.group_wait, _SETTLING_SECONDS)
        last = min((record.answered.get(each, 0) for each in group.fingerprints(sweep)), default=0)
        if now < last + self.settings.cooldown or all(alert.received <= last for alert in group.alerts):
            return 0
        return self.handler.handle(group, sweep).retry_at

    def _keep_up(self) -> None:
        """Looks again at an open pull request once the base has moved, if that touched its files or ended the fault."""
        self.store.prune()
        project, watched = self.handler.project, self.store.with_open_pulls()
        if not (watched and project.forge):
            return
        still_open, newest = {pull.number for pull in open_pulls(project.forge)}, project.clone.fetch(project.base)
        for record in watched:
            if record.open_pull not in still_open:
                record.open_pull, record.action = None, "merged or closed"
                self.store.save(record)
        sweep_of = functools.cache(lambda view: self._sweep(self.connect(), view))
        for record in watched:
            if not record.open_pull or record.base == newest:
                continue
            sweep = sweep_of(self._view_of((record.target or record.root).namespace))
            cause = next((cause for cause in sweep.causes if cause.target == record.root), None)
            is_gone = record.fault and not (cause or record.output or record.root in sweep.involved)
            if is_gone or self._could_conflict(record, newest):
                self.handler.handle(Group(record.root, cause), sweep)

    def _could_conflict(self, record: Record, newest: str) -> bool:
        try:
            return not self.handler.project.clone.changes(record.base, newest).keys().isdisjoint(record.files)
        except ServiceError:  # the old commit is no longer in the clone
            return True
