"""Trying each job that the log does not yet hold."""

import functools
import itertools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass

from lads._api.settings import Settings
from lads._api.wiring import Asking, cache_of, chat_of, escalated
from lads._bench.contenders import Contender
from lads._bench.planning import Job, Reports
from lads._bench.records import Record, Score
from lads._bench.replies import MeteredChat, SharedModel
from lads._bench.run_log import RunLog
from lads._bench.tasks import Setup, UsageError
from lads._clients.chat import Chat
from lads._clients.kube_tools import Kubectl
from lads._evidence.redaction.redactor import Redactor
from lads._values.errors import LadsError
from lads._values.runtime import Progress, silent


@dataclass(frozen=True)
class Runner:
    """`progress` hears of each result, and `detail` of each step."""

    settings: Settings
    log: RunLog
    judge: Kubectl | None
    reports: Reports
    larger: Contender | None = None
    concurrency: int = 1
    replay: bool = True
    progress: Progress = silent
    detail: Progress = silent

    def run(self, jobs: Sequence[Job]) -> None:
        """One model is up at a time. A job that ended in an error is tried again."""
        done = {record.key for record in self.log.run.records if record.score.verdict != "error"}
        left = [job for job in jobs if job.key not in done]
        if len(left) < len(jobs):
            self.progress(f"{len(jobs) - len(left)} of {len(jobs)} are in the log already")
        count = itertools.count(len(jobs) - len(left) + 1)

        def work(job: Job, model: SharedModel, larger: SharedModel) -> None:
            record = self._attempt(job, MeteredChat(model), MeteredChat(larger))
            self.log.add(record)
            told = f"{record.case}, {record.model}, {record.arm}: {record.score.verdict}. {record.score.why}"
            self.progress(f"[{next(count)}/{len(jobs)}] {told[:240].rstrip('. ')}")

        for contender, batch in itertools.groupby(left, lambda job: job.contender):
            with ExitStack() as stack:
                model, larger = (
                    self._model(contender, self.settings, stack),
                    self._model(self.larger, escalated(self.settings), stack),
                )
                work_with_model = functools.partial(work, model=model, larger=larger)
                if self.concurrency == 1:  # in this thread, where an interrupt stops it at once
                    list(map(work_with_model, batch))
                else:
                    pool = ThreadPoolExecutor(self.concurrency)
                    stack.callback(pool.shutdown, cancel_futures=True)
                    list(pool.map(work_with_model, batch))

    def _model(self, contender: Contender | None, settings: Settings, stack: ExitStack) -> SharedModel:
        def connect() -> Chat:
            chat = chat_of(own, cache, stack)
            if own.base_url:
                chat.require_reachable()
            return chat

        own, cache = contender.applied_to(settings) if contender else settings, cache_of(settings, self.progress)
        replies = cache.folder("replies", "v1") if self.replay else None
        return SharedModel(connect, contender.place if contender else "", replies)

    def _attempt(self, job: Job, chat: MeteredChat, larger: MeteredChat) -> Record:
        contender = job.contender
        settings = job.arm.applied_to(contender.applied_to(self.settings) if contender else self.settings)
        asking = Asking(techniques=job.arm.techniques, connect=lambda: chat, connect_larger=lambda: larger)
        setup = Setup(settings, asking, job.arm, self.judge, self.reports, self.detail)
        try:
            score = job.task.attempt(setup)
        except UsageError:
            raise
        except Exception as error:  # hours of a run must not end on one task
            if failure := chat.shared.failure or larger.shared.failure:
                raise failure from None
            cause = str(error) if isinstance(error, LadsError) else repr(error)
            score = Score(verdict="error", why=Redactor().redact(cause))
        exchanges = (*chat.exchanges, *larger.exchanges)
        worked = max(setup.stopwatch.seconds - chat.waiting.seconds - larger.waiting.seconds, 0)
        seconds = None if any(each.replayed for each in exchanges) else round(worked, 2)
        costs = [contender.cost(chat.exchanges, seconds) if contender else None]
        costs += [self.larger.cost(larger.exchanges, seconds)] if self.larger and larger.exchanges else []
        suite, case, title, arm = job.key
        return Record(
            suite=suite,
            case=case,
            group=job.task.group,
            expect=job.task.expect,
            model=title,
            arm=arm,
            billions=contender.billions if contender else None,
            score=score,
            seconds=seconds,
            cost=None if set(costs) == {None} else sum(cost or 0 for cost in costs),
            exchanges=exchanges,
        )
