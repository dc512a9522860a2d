"""`lads bench run`: choosing the jobs, and trying each one that the log does not yet hold."""

import contextlib
import functools
import hashlib
import itertools
import json
import os
import platform
import re
import subprocess
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, get_args

from lads._api.settings import Settings, cache_of, read_text
from lads._api.wiring import ModelOptions, chat_of, escalated
from lads._bench.arms import Arm, BenchTask, ModelSpec, Setup, Stopwatch, Tier, UsageError
from lads._bench.incidents import incident_tasks
from lads._bench.intents import intent_tasks
from lads._bench.live import live_tasks
from lads._bench.log import NO_MODEL, Exchange, Invocation, Key, Record, RunLog, Score
from lads._clients.cache import bundled
from lads._clients.chat import Chat, ChatClient, Message, Reply
from lads._clients.kube_tools import Kubectl
from lads._evidence.redaction.redactor import Redactor
from lads._sources.yaml_documents import load_documents
from lads._values.errors import InputError, LadsError
from lads._values.objects import Json
from lads._values.runtime import Deadline, Progress, silent

Reports = Mapping[str, Mapping[str, str]]
_OWN_SUITES = ("cases", "starter", "intents", "live")
_BEARING_ON_SCORES = {"verify", "max_attempts", "timeout", "kubernetes_version", "shots", "policy"}


def read_suites(names: Sequence[str]) -> list[BenchTask]:
    """A bare name is one of lads' own suites, and anything else a folder.

    A clone has all the incidents, as `cases`. An installed lads has one set of them, as `starter`.
    """
    default = "cases" if (bundled("benchmarks") / "cases").is_dir() else "starter"
    suites = [_suite(folder) for folder in dict.fromkeys(map(_folder, names or [default]))]
    if len({tasks[0].suite for tasks in suites}) < len(suites):
        raise InputError("two of the suites have the same folder name, which the log could not tell apart")
    return [task for tasks in suites for task in tasks]


def _folder(name: str) -> Path:
    shipped = {folder.name: folder for folder in bundled("benchmarks").iterdir() if folder.is_dir()}
    folder = shipped.get(name) or Path(name).expanduser()
    if not folder.is_dir():
        raise InputError(
            f"{name}: no such folder. Name a folder of cases, such as benchmarks/cases in a clone of lads' repository, "
            f"or one of: {', '.join(sorted(shipped))}"
        )
    return folder.resolve()


def _suite(folder: Path) -> Sequence[BenchTask]:
    tasks = incident_tasks(folder) or intent_tasks(folder) or live_tasks(folder)
    if not tasks:
        raise InputError(f"{folder} holds no cases. A case is a folder with case.json, incident.json and repo/")
    # A team's folder is often called `cases` too, and its scores must not pass for those of lads' own.
    is_own = folder.parent == bundled("benchmarks").resolve() or (folder.parent.parent / "lads" / "_bench").is_dir()
    for task in tasks:
        task.suite = f"{folder.parent.name}/{folder.name}" if folder.name in _OWN_SUITES and not is_own else folder.name
    return tasks


def read_reports(file: Path | None) -> Reports:
    """Other descriptions of some cases, by the case's name and then by tier."""
    file = file or bundled("benchmarks") / "reports.yaml"
    documents = load_documents(read_text(file), str(file))
    form = f"each case's name holds a text for any of {', '.join(get_args(Tier))}"
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise InputError(f"{file}: it must be one map, in which {form}")
    reports = {}
    for name, tiers in documents[0].items():
        texts = {str(tier).strip().lower(): text for tier, text in tiers.items()} if isinstance(tiers, dict) else {}
        if not texts or not all(tier in get_args(Tier) and isinstance(text, str) for tier, text in texts.items()):
            raise InputError(f"{file}: {name}: {form}")
        reports[str(name).strip()] = {tier: text.strip() for tier, text in texts.items()}
    return reports


def chosen(tasks: Sequence[BenchTask], patterns: Sequence[str], among: Reports | None) -> list[BenchTask]:
    """A pattern is a glob over the names of cases, a group, or a set such as `set-7`."""

    def matches(task: BenchTask, pattern: str) -> bool:
        return fnmatchcase(task.name, pattern) or pattern in (task.group, f"set-{task.set_number}")

    tasks = [task for task in tasks if among is None or task.name in among]
    if not tasks:
        raise InputError("--subset: the file of reports names no case of these suites. Name yours with --reports")
    wanted = [part.strip().rstrip("/") for pattern in patterns for part in pattern.split(",") if part.strip()]
    if idle := [pattern for pattern in wanted if not any(matches(task, pattern) for task in tasks)]:
        raise InputError(f"--case {idle[0]}: no case, group or set has such a name in the suite {tasks[0].suite}")
    return [task for task in tasks if not wanted or any(matches(task, pattern) for pattern in wanted)]


def shard_of(tasks: Sequence[BenchTask], shard: str) -> Sequence[BenchTask]:
    """Shard n is shard 0, so that they may be counted from 1, or from 0 as an Indexed Job does."""
    found = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", shard)
    index, count = map(int, found.groups()) if found else (0, 0)
    if not count or index > count:
        raise InputError(f"--shard {shard}: write it as 2/4, for the second of four")
    return tasks[index % count :: count]


@dataclass(frozen=True)
class Job:
    """`spec` is None in the arm that has no model, which runs once however many models there are."""

    task: BenchTask
    spec: ModelSpec | None
    arm: Arm
    report: str | None

    @property
    def key(self) -> Key:
        return self.task.suite, self.task.name, self.spec.title if self.spec else NO_MODEL, self.arm.name


def jobs_of(
    tasks: Sequence[BenchTask], models: Sequence[ModelSpec], arms: Sequence[Arm], reports: Reports
) -> list[Job]:
    """Arm by arm, so that no arm finds its prompt in the server's prefix cache, left there by the one before."""
    jobs = (
        Job(task, spec, arm, reports.get(task.name, {}).get(arm.report or ""))
        for spec in (None, *models)
        for arm in arms
        for task in tasks
        if arm.model == bool(spec) and task.takes(arm)
    )
    return [job for job in jobs if job.arm.report is None or job.report is not None]


class _SharedModel:
    """Started by the first task that needs it. `failure` is why it could not be, which no later task would change."""

    def __init__(self, connect: Callable[[], Chat], place: str, replies: Path | None) -> None:
        self._connect, self._starting = functools.cache(connect), threading.Lock()
        self.place, self.replies = place, replies
        self.failure: LadsError | None = None
        # The embedded model answers one request at a time. Queueing here keeps the wait out of a task's seconds.
        self.turns = threading.Semaphore(1 if place == "embedded" else 10_000)

    def chat(self) -> Chat:
        with self._starting:
            if self.failure:
                raise self.failure
            try:
                return self._connect()
            except LadsError as error:
                self.failure = error
                raise


class _MeteredChat:
    """One task's use of the model, behind a cache of its replies. `waiting` is for the model's start, or its turn."""

    def __init__(self, shared: _SharedModel) -> None:
        self.shared, self.waiting = shared, Stopwatch()
        self.exchanges: list[Exchange] = []

    def __getattr__(self, name: str) -> Any:
        """All but `ask` is the model's own."""
        with self.waiting.running():
            return getattr(self.shared.chat(), name)

    def ask(
        self,
        messages: Sequence[Message],
        schema: Json | None,
        max_tokens: int,
        deadline: Deadline,
        temperature: float = 0,
    ) -> Reply:
        request = [self.shared.place, self.model, list(map(asdict, messages)), schema, max_tokens, temperature]
        name = hashlib.sha256(json.dumps(request).encode()).hexdigest()
        file = self.shared.replies / f"{name}.json" if self.shared.replies else None
        try:
            reply = stored = Reply(**json.loads(file.read_bytes())) if file else None
        except (OSError, ValueError, TypeError):
            reply = stored = None
        if reply is None:
            with ExitStack() as turn:
                with self.waiting.running():
                    turn.enter_context(self.shared.turns)
                reply = self.shared.chat().ask(messages, schema, max_tokens, deadline, temperature)
            if file:
                with tempfile.NamedTemporaryFile("w", dir=file.parent, delete=False) as part:
                    json.dump(asdict(reply), part)
                Path(part.name).replace(file)
        prompt = "\n".join(f"--- {message.role}\n{message.content}" for message in messages)
        tokens = {key: getattr(reply, key) for key in ("prompt_tokens", "cached_tokens", "completion_tokens")}
        self.exchanges.append(Exchange(prompt=prompt, reply=reply.text, replayed=stored is not None, **tokens))
        return reply


@dataclass(frozen=True)
class Runner:
    """`progress` hears of each result, and `detail` of each step."""

    settings: Settings
    log: RunLog
    judge: Kubectl | None
    larger: ModelSpec | None = None
    concurrency: int = 1
    replay: bool = True
    progress: Progress = silent
    detail: Progress = silent

    def run(self, jobs: Sequence[Job], models: Sequence[ModelSpec]) -> None:
        """One model is up at a time. A job that ended in an error is tried again."""
        self.log.begin(self._invocation(models))
        done = {record.key for record in self.log.run.records if record.score.verdict != "error"}
        left = [job for job in jobs if job.key not in done]
        if len(left) < len(jobs):
            self.progress(f"{len(jobs) - len(left)} of {len(jobs)} are in the log already")
        count = itertools.count(len(jobs) - len(left) + 1)

        def work(model: _SharedModel, larger: _SharedModel, job: Job) -> None:
            record = self._attempt(job, _MeteredChat(model), _MeteredChat(larger))
            self.log.add(record)
            told = f"{record.case}, {record.model}, {record.arm}: {record.score.verdict}. {record.score.why}"
            self.progress(f"[{next(count)}/{len(jobs)}] {told[:240].rstrip('. ')}")

        for spec, batch in itertools.groupby(left, lambda job: job.spec):
            with ExitStack() as stack:
                model = self._model(spec, self.settings, stack)
                larger = self._model(self.larger, escalated(self.settings), stack)
                pool = ThreadPoolExecutor(self.concurrency)
                stack.callback(pool.shutdown, cancel_futures=True)
                # One job at a time runs in this thread, where an interrupt stops it at once.
                list((map if self.concurrency == 1 else pool.map)(functools.partial(work, model, larger), batch))

    def _model(self, spec: ModelSpec | None, settings: Settings, stack: ExitStack) -> _SharedModel:
        def connect() -> Chat:
            chat = chat_of(own, cache, stack)
            if own.base_url and isinstance(chat, ChatClient):
                chat.require_reachable()
            return chat

        own, cache = spec.applied_to(settings) if spec else settings, cache_of(settings, self.progress)
        replies = cache.folder("replies", "v1") if self.replay else None
        return _SharedModel(connect, spec.place if spec else "", replies)

    def _attempt(self, job: Job, chat: _MeteredChat, larger: _MeteredChat) -> Record:
        spec = job.spec
        settings = job.arm.applied_to(spec.applied_to(self.settings) if spec else self.settings)
        model_options = ModelOptions(techniques=job.arm.techniques, connect=lambda: chat, connect_larger=lambda: larger)
        setup = Setup(settings, model_options, job.arm, self.judge, job.report, self.detail)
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
        costs = [spec.cost(chat.exchanges, seconds) if spec else None]
        costs += [self.larger.cost(larger.exchanges, seconds)] if self.larger and larger.exchanges else []
        suite, case, title, arm = job.key
        return Record(
            suite=suite,
            case=case,
            group=job.task.group,
            expect=job.task.expect,
            model=title,
            arm=arm,
            billions=spec.billions if spec else None,
            score=score,
            seconds=seconds,
            cost=None if set(costs) == {None} else sum(cost or 0 for cost in costs),
            exchanges=exchanges,
        )

    def _invocation(self, models: Sequence[ModelSpec]) -> Invocation:
        """What a reader of the log needs to repeat the run."""
        settings = self.settings.model_dump(mode="json", include=_BEARING_ON_SCORES)
        settings["escalate_to"] = self.larger and f"{self.larger.title} ({self.larger.place})"
        settings["judge"] = "cluster" if self.judge else "static"
        return Invocation(
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            version=distribution("lads").version,
            commit=_own_commit(),
            machine=_machine(self.settings.threads),
            models={each.title: each.place for each in models},
            concurrency=self.concurrency,
            settings=settings,
        )


def _own_commit() -> str | None:
    """That of a checkout, or of an install from a Git URL. A wheel has only its version."""
    checkout = Path(__file__).parents[2]
    if (checkout / ".git").exists():
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            argv = ["git", "describe", "--always", "--dirty", "--abbrev=12"]
            return subprocess.run(argv, cwd=checkout, capture_output=True, text=True, check=True).stdout.strip()
    origin = json.loads(distribution("lads").read_text("direct_url.json") or "{}")
    return str(origin.get("vcs_info", {}).get("commit_id", ""))[:12] or None


def _machine(threads: int | None) -> str:
    processor = platform.machine()
    with contextlib.suppress(OSError):
        found = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
        processor = found[1] if found else processor
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    limit = f", {threads} for the model" if threads else ""
    load = f"load {os.getloadavg()[0]:.1f} at the start"
    return f"{processor}, {os.cpu_count()} cores{limit}, {memory:.0f} GiB, {platform.system()}, {load}"
