"""The bot's HTTP interface and its database, with no worker behind them."""

import contextlib
import hmac
import json
import socket
import sqlite3
import time

import httpx
import payloads
import pytest

from lads._clients.network import free_port
from lads._deliver.bot.monitoring import Metrics, RedactorFactory
from lads._deliver.bot.store import IncidentRecord, Store
from lads._deliver.bot.web import ServeSettings, serving, web_app
from lads._values.errors import InputError, ServiceError
from lads._values.objects import Ref

SECRET = "open-sesame-4711"
BEARER = {"Authorization": f"Bearer {SECRET}"}


def body_for(*names, **more):
    alerts = (
        payloads.alert("KubeDeploymentRolloutStuck", namespace="docks", deployment=name, **more) for name in names
    )
    return json.dumps(payloads.alertmanager(*alerts)).encode()


BODY = body_for("hoist")


def signature(data, secret=SECRET):
    return hmac.new(secret.encode(), data, "sha256").hexdigest()


@contextlib.contextmanager
def served(folder, secret=SECRET):
    limits = {"queue_size": 2, "max_body_bytes": 5000, "group_wait": 0, "namespaces": ["docks"]}
    settings = ServeSettings(listen=f"127.0.0.1:{free_port()}", webhook_secret=secret, **limits)
    with (
        contextlib.closing(Store(folder / "bot.sqlite")) as store,
        serving(web_app(settings, store, Metrics(store), RedactorFactory([secret]), folder, lambda: ""), settings),
        httpx.Client(base_url=f"http://{settings.listen}", trust_env=False, timeout=60) as client,
    ):
        client.store = store
        yield client


@pytest.fixture
def web(tmp_path):
    with served(tmp_path) as client:
        yield client


def test_each_way_to_authenticate_puts_the_alert_on_disk(web, tmp_path):
    now = str(int(time.time()))
    stamped = {
        "X-Grafana-Alerting-Signature": signature(f"{now}:".encode() + BODY),
        "X-Grafana-Alerting-Timestamp": now,
    }
    ways = [
        BEARER,
        {"X-Signature": f"sha256={signature(BODY)}"},
        {"X-Grafana-Alerting-Signature": signature(BODY)},
        stamped,
    ]
    assert [web.post("/webhook", content=BODY, headers=way).status_code for way in ways] == [202] * 4
    with contextlib.closing(Store(tmp_path / "bot.sqlite")) as reopened:
        assert [alert.target for alert in reopened.due()] == [Ref("Deployment", "hoist", "docks")]


def test_a_bad_request_gets_a_4xx_that_names_the_cause(web):
    stale = {"X-Grafana-Alerting-Signature": signature(b"1:" + BODY), "X-Grafana-Alerting-Timestamp": "1"}
    refusals = [
        (BODY, {}, 401, "no credentials"),
        (BODY, {"Authorization": "Bearer wrong"}, 401, "is wrong"),
        (BODY, {"Authorization": b"Basic \xe9"}, 401, "is wrong"),
        (BODY, {"X-Signature": f"sha256={signature(BODY, 'other')}"}, 401, "does not match"),
        (BODY + b" ", {"X-Signature": f"sha256={signature(BODY)}"}, 401, "does not match"),
        (BODY, stale, 401, "timestamp"),
        (b" " * 5001, BEARER, 413, "5000 bytes"),
        (iter([b" " * 3000] * 2), BEARER, 413, "5000 bytes"),
        (b"", BEARER, 400, "not valid JSON"),
        (BODY[:-9], BEARER, 400, "not valid JSON"),
        (b"[" * 4000, BEARER, 400, "not valid JSON"),
        (b'{"version": "4", "alerts": 7}', BEARER, 400, "alerts"),
        (b'{"hello": "world"}', BEARER, 400, "no incident that lads knows"),
    ]
    for body, headers, status, cause in refusals:
        answer = web.post("/webhook", content=body, headers=headers)
        assert (answer.status_code, cause in answer.json()["error"]) == (status, True), answer.text
    assert web.store.depth() == 0
    assert 'lads_webhooks_total{code="413"} 2.0' in web.get("/metrics").text


def test_a_full_queue_gives_503_and_takes_nothing_but_repeats(web):
    bodies = [body_for("hoist"), body_for("winch", "davit"), body_for("winch"), body_for("davit"), body_for("hoist")]
    assert [web.post("/webhook", content=body, headers=BEARER).status_code for body in bodies] == [
        202,
        503,
        202,
        503,
        202,
    ]
    assert sorted(alert.target.name for alert in web.store.due()) == ["hoist", "winch"]


def test_what_is_no_incident_here_is_accepted_and_not_queued(web):
    bodies = [body_for("hoist", status="resolved"), BODY.replace(b'"docks"', b'"elsewhere"')]
    assert [web.post("/webhook", content=body, headers=BEARER).json() for body in bodies] == [{"queued": 0}] * 2


def test_fluxs_failed_builds_are_queued_each_for_a_namespace_that_is_served(web):
    failures = [f"kustomize build failed: /tmp/kustomization-{each}" for each in ("1: no a", "2: no a", "3: no b")]
    events = [payloads.flux(each, "BuildFailed") for each in failures]
    events.append(payloads.flux("Deployment/elsewhere/hoist dry-run failed (Invalid)", "ReconciliationFailed"))
    assert [web.post("/webhook", json=each, headers=BEARER).json()["queued"] for each in events] == [1, 1, 1, 0]
    assert [(each.namespace, each.output[0][-4:]) for each in web.store.due()] == [("docks", "no a"), ("docks", "no b")]


@pytest.mark.parametrize(("limit", "value"), [("_REQUEST_SECONDS", 1), ("_MOST_CONNECTIONS", 3)])
def test_a_client_that_never_finishes_its_request_is_dropped(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(f"lads._deliver.bot.web.{limit}", value)
    with served(tmp_path) as web, contextlib.ExitStack() as stack:
        address = web.base_url.host, web.base_url.port
        first, *_ = (stack.enter_context(socket.create_connection(address, 20)) for _ in range(3))
        first.sendall(b"POST /webhook HTTP/1.1\r\n")
        assert web.get("/healthz", headers={"Connection": "close"}).status_code == 200
        with contextlib.suppress(ConnectionResetError):
            assert first.recv(1) == b""


def test_a_database_of_the_first_release_gives_up_its_alerts_and_records(tmp_path):
    Store(file := tmp_path / "bot.sqlite").close()
    alert = '{"namespace":"docks","target":null,"description":"","output":["error: x"],"received":1.0,"is_scan":false}'
    record = '{"root":{"kind":"Namespace","name":"docks","namespace":"docks"},"outcome":"fixed","finished":2.0}'
    with contextlib.closing(sqlite3.connect(file)) as database, database:
        database.execute("INSERT INTO alerts VALUES ('docks//output', 1, ?)", [alert])
        database.execute("INSERT INTO incidents VALUES ('r', 2, NULL, ?)", [record])
    with contextlib.closing(Store(file)) as store:
        [due] = store.due()
        store.remove([due])
        assert (due.output, store.depth(), store.latest(1)[0].outcome) == (("error: x",), 0, "fixed")


def test_secrets_in_an_alert_do_not_reach_the_disk(web, tmp_path):
    body = body_for("hoist", description=f"postgres://app:hunter2hunter2@db failed, and so did {SECRET}")
    assert web.post("/webhook", content=body, headers=BEARER).status_code == 202
    stored = (tmp_path / "bot.sqlite").read_bytes()
    assert [word in stored for word in (b"postgres://", b"hunter2", SECRET.encode())] == [True, False, False]


def test_the_page_needs_the_secret_and_shows_text_as_text(web):
    markup = "<script>alert(1)</script>"
    record = IncidentRecord(root=Ref("Deployment", "hoist", "docks"), outcome="abstained", reason=markup, diff=markup)
    web.store.save(record.model_copy(update={"url": "javascript:alert(1)"}))
    assert [web.get(path).status_code for path in ("/", "/healthz", "/readyz", "/metrics")] == [401, 200, 200, 200]
    page = web.get("/", auth=("anyone", SECRET)).text
    assert (page.count("&lt;script&gt;"), "<script" in page, "javascript:" in page) == (2, False, False)


def test_with_no_secret_a_web_page_cannot_call_it(tmp_path):
    ways = [{}, {"Origin": "https://example.test"}, {"Host": "rebound.example.test"}]
    with served(tmp_path, secret="") as web:
        assert [web.post("/webhook", content=BODY, headers=way).status_code for way in ways] == [202, 403, 403]


def test_a_newer_or_damaged_database_is_refused(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "newer")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="Upgrade lads"):
        Store(tmp_path / "newer")
    (tmp_path / "damaged").write_text("no database" * 100)
    with pytest.raises(ServiceError, match="not a database"):
        Store(tmp_path / "damaged")
