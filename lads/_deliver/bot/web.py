"""The bot's HTTP interface."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

import jinja2
from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, JSONResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from lads._deliver.bot.authentication import is_signed, refuse_signature, refuse_stranger, refuse_token
from lads._deliver.bot.logs import Secrecy, log
from lads._deliver.bot.metrics import Metrics
from lads._deliver.bot.receiving import alerts_in
from lads._deliver.bot.settings import ServeSettings
from lads._deliver.bot.store import Store
from lads._values.errors import InputError, LadsError
from lads._values.objects import Ref

_SHOWN = 200
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
    "Cache-Control": "no-store",
}
_HEADERS = {401: {"WWW-Authenticate": 'Basic realm="lads"'}, 503: {"Retry-After": "30"}}


def web_app(
    settings: ServeSettings, store: Store, metrics: Metrics, secrecy: Secrecy, folder: Path, trouble: Callable[[], str]
) -> FastAPI:
    """`trouble` says what keeps the worker from the queue, if anything does."""
    app = FastAPI(openapi_url=None)
    templates = jinja2.Environment(loader=jinja2.PackageLoader("lads._deliver.bot", "templates"), autoescape=True)
    templates.filters["moment"] = lambda seconds: datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M UTC")

    def admit(request: Request) -> None:
        if not settings.secret:
            _refuse_if(403, refuse_stranger(request.headers))
        else:
            _refuse_if(401, refuse_token(request.headers, settings.secret))

    def enqueue(body: bytes) -> int:
        alerts = alerts_in(body, settings.namespaces, folder, secrecy)
        store.enqueue(alerts, time.time() + settings.group_wait, settings.queue_size)
        return len(alerts)

    @app.post("/webhook")
    async def webhook(request: Request) -> Response:
        by_signature = bool(settings.secret) and is_signed(request.headers)
        if not by_signature:
            admit(request)
        body = await _body_of(request, settings.max_body_bytes)
        if by_signature:
            _refuse_if(401, refuse_signature(request.headers, body, settings.secret))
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
            status, reason = 400 if isinstance(error, InputError) else 503, secrecy.redact(str(error))
        if request.url.path == "/webhook":
            metrics.webhooks.labels(str(status)).inc()
            log("refused", status=status, reason=reason)
        return JSONResponse({"error": reason.encode(errors="replace").decode()}, status, _HEADERS.get(status))

    return app


def _refuse_if(status: int, reason: str) -> None:
    if reason:
        raise HTTPException(status, reason)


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
