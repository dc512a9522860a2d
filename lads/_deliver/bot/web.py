"""The bot's HTTP interface: who may call it, the webhook that queues alerts, and its pages."""

import asyncio
import base64
import contextlib
import hmac
import json
import resource
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

import jinja2
import uvicorn
from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, JSONResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from uvicorn.protocols.http.h11_impl import H11Protocol

from lads._api.settings import Words
from lads._clients.network import is_loopback
from lads._deliver.bot.monitoring import Metrics, RedactorFactory, log
from lads._deliver.bot.store import Alert, Store
from lads._evidence.formats import parse_incidents
from lads._values.errors import InputError, LadsError, ServiceError
from lads._values.objects import Ref, lookup

_SHOWN = 200
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
    "Cache-Control": "no-store",
}
_HEADERS = {401: {"WWW-Authenticate": 'Basic realm="lads"'}, 503: {"Retry-After": "30"}}
_OUTPUTS = 5
_CHARACTERS = 8000
# Flux, Grafana, and senders that sign as GitHub does.
_SIGNATURES = ("x-signature", "x-grafana-alerting-signature", "x-hub-signature-256")
_TIMESTAMP = "x-grafana-alerting-timestamp"
_FRESH_SECONDS = 300
_REQUEST_SECONDS = 30.0
_MOST_CONNECTIONS = 1024


class ServeSettings(BaseSettings):
    """The table [serve], and LADS_* variables. Times are in seconds."""

    model_config = SettingsConfigDict(
        env_prefix="LADS_", env_ignore_empty=True, frozen=True, extra="forbid", str_strip_whitespace=True
    )

    listen: str = "127.0.0.1:8080"
    webhook_secret: SecretStr | None = None
    live: str | None = None
    namespaces: Words = ()
    repo_url: str | None = None
    repo_folder: str = ""
    state_dir: Path | None = None
    queue_size: int = Field(5000, ge=1)
    max_body_bytes: int = Field(4 * 2**20, ge=1)
    group_wait: float = Field(10, ge=0)
    cooldown: float = Field(1800, ge=0)
    daily_tokens: int = Field(500_000, ge=0)
    scan_interval: float = Field(0, ge=0)
    upkeep_interval: float = Field(300, gt=0)

    @field_validator("listen")
    @classmethod
    def _has_a_port(cls, value: str) -> str:
        host, _, port = value.rpartition(":")
        if not (host and port.isdecimal() and int(port) < 2**16):
            raise ValueError("it must be HOST:PORT, as in 127.0.0.1:8080")
        return value

    @property
    def address(self) -> tuple[str, int]:
        host, _, port = self.listen.rpartition(":")
        return host.strip("[]"), int(port)

    @property
    def secret(self) -> str:
        return self.webhook_secret.get_secret_value().strip() if self.webhook_secret else ""


def web_app(
    settings: ServeSettings,
    store: Store,
    metrics: Metrics,
    redactors: RedactorFactory,
    folder: Path,
    trouble: Callable[[], str],
) -> FastAPI:
    """`trouble` says what keeps the worker from the queue, if anything does."""
    app = FastAPI(openapi_url=None)
    templates = jinja2.Environment(loader=jinja2.PackageLoader("lads._deliver.bot", "templates"), autoescape=True)
    templates.filters["moment"] = lambda seconds: datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M UTC")

    def admit(request: Request) -> None:
        if settings.secret:
            _require_token(request.headers, settings.secret)
        else:
            _require_local_program(request.headers)

    def enqueue(body: bytes) -> int:
        alerts = list(_alerts_in(body, settings.namespaces, folder, redactors))
        store.enqueue(alerts, time.time() + settings.group_wait, settings.queue_size)
        return len(alerts)

    @app.post("/webhook")
    async def webhook(request: Request) -> Response:
        signature = next((name for name in _SIGNATURES if settings.secret and name in request.headers), None)
        if not signature:
            admit(request)
        body = await _body_of(request, settings.max_body_bytes)
        if signature:
            _require_signature(request.headers, signature, body, settings.secret)
        queued = await run_in_threadpool(enqueue, body)
        metrics.webhooks.labels("202").inc()
        log("accepted", queued=queued)
        return JSONResponse({"queued": queued}, 202)

    @app.get("/")
    def page(request: Request) -> Response:
        admit(request)
        facts = {"records": store.latest(_SHOWN), "waiting": store.depth(), "trouble": trouble()}
        return HTMLResponse(templates.get_template("incidents.html").render(facts), headers=_PAGE_HEADERS)

    @app.get("/report")
    def report(request: Request, kind: str = "", name: str = "", namespace: str = "") -> Response:
        admit(request)
        if not (found := store.record(Ref(kind, name, namespace)).report):
            raise HTTPException(404, "lads has made no run for that object")
        return HTMLResponse(found, headers=_PAGE_HEADERS)

    @app.get("/healthz")
    async def healthz() -> Response:
        return JSONResponse({"status": "ok"})

    @app.get("/readyz")
    def readyz() -> Response:
        """Ready means that alerts can be taken. They are, even while the forge or the cluster is down."""
        return JSONResponse({"status": "ok", "waiting": store.depth()})

    @app.get("/metrics")
    def prometheus() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.exception_handler(HTTPException)
    @app.exception_handler(LadsError)
    async def refused(request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            status, reason = error.status_code, error.detail
        else:
            # Alertmanager sends again after a 5xx, and never after a 429.
            status, reason = 400 if isinstance(error, InputError) else 503, redactors.redact(str(error))
        if request.url.path == "/webhook":
            metrics.webhooks.labels(str(status)).inc()
            log("refused", status=status, reason=reason)
        return JSONResponse({"error": reason.encode(errors="replace").decode()}, status, _HEADERS.get(status))

    return app


async def _body_of(request: Request, most: int) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > most:
                raise HTTPException(413, f"the body is too large: the limit is {most} bytes (max_body_bytes)")
    except ClientDisconnect:
        raise HTTPException(400, "the body was cut short") from None
    return bytes(body)


def _alerts_in(body: bytes, namespaces: Sequence[str], nowhere: Path, redactors: RedactorFactory) -> Iterator[Alert]:
    """Only a pointer and its words are kept: evidence is read live. Paths lead into `nowhere`, an empty folder."""
    try:
        document = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the request is not valid JSON: {error}") from None
    for incident in parse_incidents(body, "the request", nowhere, None):
        namespace, target = incident.namespace, incident.target
        if namespaces and namespace not in namespaces:
            # Flux names the namespace of its own object. Only the sources can tell whose manifests failed to build.
            is_fluxs = lookup(document, ("involvedObject", "namespace")) == namespace and not target
            if not (is_fluxs and incident.evidence.output):
                continue
            namespace = namespaces[0]
        redactor = redactors.redactor()
        redactor.learn_incident(incident)
        texts = (incident.description, *incident.evidence.output[:_OUTPUTS])
        words, *output = (redactor.redact(text)[:_CHARACTERS].encode(errors="replace").decode() for text in texts)
        yield Alert(namespace=namespace, target=target, description=words, output=tuple(output), received=time.time())


def _require_local_program(headers: Mapping[str, str]) -> None:
    """With no secret, a web page must not reach the bot through a browser on the same machine."""
    with contextlib.suppress(ValueError):
        if is_loopback(urlsplit(f"//{headers.get('host', '')}").hostname or "") and "origin" not in headers:
            return
    raise HTTPException(
        403, "with no LADS_WEBHOOK_SECRET, only a program on this machine that calls localhost is served"
    )


def _require_token(headers: Mapping[str, str], secret: str) -> None:
    """A bearer token, or the password of basic authentication, under any user name."""
    scheme, _, value = headers.get("authorization", "").partition(" ")
    given = value.strip().encode("latin-1")
    if scheme.lower() not in ("bearer", "basic"):
        advice = "send `Authorization: Bearer SECRET`, or sign a webhook with HMAC-SHA256"
        raise HTTPException(401, f"the request has no credentials: {advice}")
    try:
        given = base64.b64decode(given).partition(b":")[2] if scheme.lower() == "basic" else given
    except ValueError:
        raise HTTPException(401, "the basic credentials are not base64") from None
    if not _are_equal(given, secret.encode()):
        raise HTTPException(401, "the token or password is wrong")


def _require_signature(headers: Mapping[str, str], name: str, body: bytes, secret: str) -> None:
    if (stamp := headers.get(_TIMESTAMP)) is not None:
        if not (stamp.isdecimal() and len(stamp) < 12 and abs(time.time() - int(stamp)) <= _FRESH_SECONDS):
            raise HTTPException(401, f"the signature's timestamp is not within {_FRESH_SECONDS} s of now")
        body = f"{stamp}:".encode() + body
    given = headers[name].strip().lower().removeprefix("sha256=")
    if not _are_equal(given.encode(), hmac.digest(secret.encode(), body, "sha256").hex().encode()):
        raise HTTPException(401, f"the signature in {name} does not match the body")


def _are_equal(one: bytes, other: bytes) -> bool:
    """Digests are compared, so that the time taken does not tell the secret's length either."""
    return hmac.compare_digest(hmac.digest(b"", one, "sha256"), hmac.digest(b"", other, "sha256"))


@contextlib.contextmanager
def serving(app: FastAPI, own: ServeSettings) -> Iterator[threading.Thread]:
    host = own.address[0]
    try:
        listener = socket.create_server(own.address, family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise ServiceError(f"cannot listen on {own.listen}: {error.strerror}") from error
    # Most of the file descriptors are left to the worker.
    most = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 4, _MOST_CONNECTIONS)
    most = most if most > 0 else _MOST_CONNECTIONS
    config = uvicorn.Config(
        app,
        http=_impatient(most),
        backlog=most // 2,
        log_config=None,
        access_log=False,  # it would print a token that a sender has put in the address
        lifespan="off",
        timeout_graceful_shutdown=5,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    log("listening", host=host, port=listener.getsockname()[1])
    thread.start()
    try:
        yield thread
    finally:
        server.should_exit = True
        thread.join()


def _impatient(most: int) -> type[H11Protocol]:
    """uvicorn waits for ever for a request. This drops a slow connection, and the slowest when there are too many."""
    timers: dict[H11Protocol, asyncio.TimerHandle] = {}

    class Impatient(H11Protocol):
        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            if len(timers) >= most:
                slowest = next(iter(timers))
                timers.pop(slowest).cancel()
                slowest.transport.abort()
            timers[self] = self.loop.call_later(_REQUEST_SECONDS, transport.abort)

        def on_response_complete(self) -> None:
            if timer := timers.pop(self, None):
                timer.cancel()
                timers[self] = self.loop.call_later(_REQUEST_SECONDS, self.transport.abort)
            super().on_response_complete()

        def connection_lost(self, exc: Exception | None) -> None:
            if timer := timers.pop(self, None):
                timer.cancel()
            super().connection_lost(exc)

    return Impatient
