"""The tools as a client sees them, and what they return. Nothing heavy is imported until the first call."""

import asyncio
import contextlib
import functools
import itertools
import math
import queue
import signal
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar, cast

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import WithJsonSchema

from lads._agent.answers import EDITS, probes_schema
from lads._values.errors import LadsError
from lads._values.incidents import PROBE_KINDS
from lads._values.objects import Json
from lads._values.results import CheckReport, Outcome, ProbeReport, Proof, Risk
from lads._values.runtime import Deadline, Progress, silent

_HEARTBEAT_SECONDS = 10
if TYPE_CHECKING:
    from lads._api.settings import Settings
    from lads._deliver.mcp.session import Session

_Result = TypeVar("_Result")
_Tool = TypeVar("_Tool", bound=Callable[..., Awaitable[Any]])
_Context = Context[Any, Any]
_Edits = Annotated[list[Json], WithJsonSchema(EDITS)]
_Probes = Annotated[tuple[Json, ...], WithJsonSchema(probes_schema(PROBE_KINDS))]

_READS = ToolAnnotations(read_only_hint=True)
# A trial makes scratch namespaces of its own, and touches nothing else.
_TRIES = ToolAnnotations(read_only_hint=False, destructive_hint=False)
_WRITES = ToolAnnotations(read_only_hint=False, destructive_hint=True)


@dataclass(frozen=True)
class Permissions:
    """Set by the server's flags, and by no argument of a tool."""

    repo: Path | None
    live: str | None
    may_write: bool


@dataclass(frozen=True)
class Fault:
    """`where` is a namespace for a fault on a cluster, and a file and line for one in the sources."""

    target: str
    where: str
    fault: str
    summary: str
    evidence: tuple[str, ...] = ()


@dataclass(frozen=True)
class Faults:
    faults: tuple[Fault, ...]
    not_checked: tuple[str, ...]


@dataclass(frozen=True)
class Origin:
    """`files` are all that shape the object, the most specific layer first."""

    value: str
    location: str
    line: str
    files: tuple[str, ...]


@dataclass(frozen=True)
class Judgement:
    """The outcomes are those of `lads fix`, and `rejected`. `shown` is what a failed trial logged."""

    outcome: Literal[Outcome, "rejected"]
    reason: str
    proof: Proof = "none"
    risk: Risk = "low"
    diff: str = ""
    patch: str = ""
    checks: tuple[CheckReport, ...] = ()
    probes: tuple[ProbeReport, ...] = ()
    shown: str = ""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Written:
    files: tuple[str, ...]
    proof: Proof


@dataclass(frozen=True)
class Generated:
    outcome: Literal["generated", "suggested", "unresolved", "abstained"]
    reason: str
    proof: str
    content: str
    requirements: tuple[str, ...]
    written: bool


@dataclass
class _Call:
    work: Callable[[], Any]
    progress: Progress = silent
    result: Future[Any] = field(default_factory=Future)
    is_cancelled: bool = False


class Calls:
    """One call at a time, on the main thread, so that the protocol stays awake and a call always gets to clean up.

    To cancel a call is to let its deadline pass. It stops at its next wait, and removes its scratch namespaces.
    """

    def __init__(self) -> None:
        self._waiting: queue.SimpleQueue[_Call | None] = queue.SimpleQueue()
        self._current = _Call(lambda: None)
        self._limit = Deadline()
        self._is_stopping = False
        self.deadline: Deadline = _CallDeadline(self._ends)

    def _ends(self) -> float:
        return -math.inf if self._is_stopping or self._current.is_cancelled else self._limit.ends

    def limit(self, seconds: float | None) -> None:
        self._limit = Deadline.after(seconds)

    def progress(self, message: str) -> None:
        self._current.progress(message)

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._is_stopping = True
        self._waiting.put(None)

    def work(self) -> None:
        while (call := self._waiting.get()) and not self._is_stopping:
            if call.result.set_running_or_notify_cancel():
                self._current = call
                try:
                    call.result.set_result(call.work())
                except Exception as error:
                    call.result.set_exception(error)

    async def ask(self, work: Callable[[], Any], report: Callable[[float, None, str], Awaitable[None]]) -> Any:
        loop, messages = asyncio.get_running_loop(), asyncio.Queue[str | None]()

        def tell(message: str | None) -> None:
            with contextlib.suppress(RuntimeError):  # the client has gone, and the loop with it
                loop.call_soon_threadsafe(messages.put_nowait, message)

        call, last = _Call(work, tell), "Working"
        call.result.add_done_callback(lambda _: tell(None))
        self._waiting.put(call)
        try:
            for count in itertools.count(1):
                # A client gives up on a call that is silent for long, so the last message is said again.
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_HEARTBEAT_SECONDS):
                        if (message := await messages.get()) is None:
                            break
                        last = message
                await report(count, None, last)
            return call.result.result()
        finally:
            call.is_cancelled = True
            call.result.cancel()


class _CallDeadline(Deadline):
    """An incident stays open over many calls, and its deadline is that of the call under way."""

    def __init__(self, ends: Callable[[], float]) -> None:
        self._ends = ends

    @property
    def ends(self) -> float:
        return self._ends()


def serve(permissions: Permissions, settings: Callable[[], "Settings"]) -> None:
    """Until the client closes standard input, or a signal comes."""
    calls = Calls()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: calls.stop())
    with ExitStack() as stack:

        @functools.cache
        def session() -> "Session":
            from lads._deliver.mcp.session import Session

            return stack.enter_context(Session(permissions, settings(), calls))

        server = _server(permissions, calls, session)

        def listen() -> None:
            try:
                server.run()
            finally:
                calls.stop()

        threading.Thread(target=listen, daemon=True).start()
        calls.work()


def _guarded(session: Callable[[], "Session"], work: Callable[["Session"], _Result]) -> _Result:
    from lads._evidence.redaction.redactor import crash_report, running_redactor

    try:
        return session().call(work)
    except (LadsError, OSError) as error:
        raise ToolError(running_redactor().redact(str(error))) from None
    except Exception as error:
        raise ToolError(f"This is a bug in lads. Please report it.\n{crash_report(error)}") from None


def _server(permissions: Permissions, calls: Calls, session: Callable[[], "Session"]) -> MCPServer[Any]:
    order_of_work = Path(__file__).with_name("prompt.txt").read_text()
    server: MCPServer[Any] = MCPServer("lads", instructions=order_of_work, version=version("lads"), log_level=None)

    async def run(context: _Context, work: Callable[["Session"], _Result]) -> _Result:
        return cast("_Result", await calls.ask(lambda: _guarded(session, work), context.report_progress))

    def tool(annotations: ToolAnnotations, *, when: object = True) -> Callable[[_Tool], _Tool]:
        def add(function: _Tool) -> _Tool:
            if when:
                about, is_typed = " ".join(str(function.__doc__).split()), function.__annotations__["return"] is not str
                server.add_tool(function, description=about, annotations=annotations, structured_output=is_typed)
            return function

        return add

    @server.prompt(description="The order of work for mending a Kubernetes incident with lads.")
    def fix_incident(complaint: str = "") -> str:
        return f"{order_of_work}\nThe complaint: {complaint}" if complaint else order_of_work

    @tool(_READS, when=permissions.live)
    async def scan(context: _Context, namespace: str = "") -> Faults:
        """What is wrong on the live cluster, by root cause. All namespaces, unless one is named."""
        return await run(context, lambda session: session.scan(namespace))

    @tool(_TRIES)
    async def open_incident(
        context: _Context, complaint: str = "", target: str = "", namespace: str = "", source: str = "", file: str = ""
    ) -> str:
        """Start here. Returns the brief: symptoms, logs, the source files behind them, recent changes and hints.
        Give the complaint (words or pasted output), a target (Kind/name), or an incident or alert file of the repo.
        `source` is the environment's overlay, chart or folder, if you know it. It closes the incident before."""
        return await run(context, lambda session: session.open(complaint, target, namespace, source, file))

    # The next five are the agent loop's. They are declared again because importing them would slow the start.
    @tool(_READS)
    async def read(context: _Context, file: str, line: int = 1) -> str:
        """A file of the repo or of a chart, from that line on. A folder gives the files under it."""
        return await run(context, lambda session: session.look("read", file=file, line=line))

    @tool(_READS)
    async def search(context: _Context, text: str) -> str:
        """The lines of the repo and its charts, READMEs too, that hold this plain text in any case."""
        return await run(context, lambda session: session.look("search", text=text))

    @tool(_READS)
    async def get(context: _Context, kind: str, name: str = "", namespace: str = "") -> str:
        """An object of any kind, as rendered and as on the cluster. With no name, a list. Namespace * is all."""
        return await run(context, lambda session: session.look("get", kind=kind, name=name, namespace=namespace))

    @tool(_READS)
    async def logs(context: _Context, name: str, namespace: str = "", text: str = "") -> str:
        """The logs of the pods whose names start so: the last lines, or those that hold `text`."""
        return await run(context, lambda session: session.look("logs", name=name, namespace=namespace, text=text))

    @tool(_READS)
    async def docs(context: _Context, query: str) -> str:
        """Searches the Kubernetes API reference and the team's own documents."""
        return await run(context, lambda session: session.look("docs", query=query))

    @tool(_READS)
    async def trace(context: _Context, target: str, path: str) -> Origin:
        """The file and line that set a rendered field of Kind/name, through Helm and Kustomize.
        A path is like spec.template.spec.containers[web].image."""
        return await run(context, lambda session: session.trace(target, path))

    @tool(_READS, when=permissions.repo)
    async def check(context: _Context, path: str = ".") -> Faults:
        """Renders a manifest, folder, overlay or chart as it is on disk now, and runs the static checks."""
        return await run(context, lambda session: session.check(path))

    @tool(_TRIES)
    async def try_edit(context: _Context, cause: str, edits: _Edits, probes: _Probes = ()) -> Judgement:
        """Judges an edit for the open incident: static checks, risk policy, API server, and a trial of the old and
        new sources if the server has a trial cluster. Writes nothing. Each call starts from the files as shown.
        Edits: `search` is exact text that occurs once, as you read it; an empty one appends or makes the file.
        Or name an `object` (Kind/name), a `path` and a YAML `value`, and lads finds the layer; `[]` appends.
        Probes: one to three tests of the complaint, which must fail before and pass after, in a scratch copy with
        empty volumes, stand-in secrets and no outside services. Once run, a probe cannot be taken back.
        `target` is the Kind/name of a Service or workload. `expect` must and `forbid` must not be in the answer.
        http: `send` is "GET /path", then header lines; `status` defaults to any below 400. tcp: writes `send`.
        dns: resolves `send`. log: forbid a short stable part of the error, or expect a line of success.
        condition: expect Ready or Complete. That pods start is checked anyway: test that the feature works."""
        return await run(context, lambda session: session.try_edit(cause, edits, probes))

    @tool(_TRIES)
    async def confirm_healthy(context: _Context, cause: str, probes: _Probes = ()) -> Judgement:
        """Tests your view that nothing is wrong now. `cause` explains the report. Probes are as in try_edit."""
        return await run(context, lambda session: session.confirm_healthy(cause, probes))

    @tool(_TRIES)
    async def fix(context: _Context) -> Judgement:
        """Lets lads mend the open incident by its rules, and by its own model if it has one. Writes nothing."""
        return await run(context, lambda session: session.fix())

    @tool(_WRITES, when=permissions.may_write)
    async def write_edit(context: _Context) -> Written:
        """Writes the edit of the last try_edit or fix to the repo, if its outcome was fixed. Closes the incident."""
        return await run(context, lambda session: session.write())

    @tool(_WRITES if permissions.may_write else _TRIES)
    async def generate(
        context: _Context,
        intent: str,
        chart: str = "",
        source: str = "",
        system: Literal["", "redis", "dask", "ray"] = "",
        namespace: str = "default",
    ) -> Generated:
        """Returns checked configuration for an intent: values for a `chart` of the repo, manifests for a `system`,
        or a change to the overlay or folder `source`. Only that change is written, and only if the server may."""
        return await run(context, lambda session: session.generate(intent, chart, source, system, namespace))

    return server
