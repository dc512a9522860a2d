"""What a probe sends and accepts, and probes in real runs. The runs mostly wait, so they start at once."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sample_objects import READY, SERVE, job, service, thing, workload

from lads._clients.cluster import Cluster
from lads._kube.graph import Graph
from lads._values.incidents import Evidence, Probe
from lads._values.objects import Ref, Resource
from lads._values.runtime import Deadline, silent
from lads._verify.trial import Trial
from lads._verify.trial.client import (
    MOST_BYTES,
    ProbeAnswer,
    ProbeRequest,
    Unrunnable,
    excerpt,
    judge,
    text_of,
    to_service,
)
from lads._verify.trial.probes import target_of
from lads._verify.trial.readiness import ports_of

WEB, FRONT = Ref("Deployment", "web", "shop"), Ref("Service", "web", "shop")
HTTP = ProbeRequest("http", "10.96.0.7", 80)


def created_service():
    item = service("web", clusterIP="10.96.0.7")
    item.body["spec"]["ports"][0]["protocol"] = "TCP"
    return item


def sent(kind, send, port=0):
    return to_service(Probe(kind, FRONT, port, send), send, created_service(), [])


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ([], "10.96.0.7"),
        ([{"name": "Accept", "value": "text"}, {"name": "host", "value": "hoist.example:80"}], "hoist.example:80"),
        ([{"name": "Host", "value": "hoist.example\r\nCookie: a"}], "10.96.0.7"),
    ],
)
def test_a_service_is_asked_for_the_host_that_the_pods_own_probe_names(headers, expected):
    web = workload("web", readinessProbe={"httpGet": {"path": "/up", "port": 8080, "httpHeaders": headers}})
    [port] = ports_of(created_service(), [web])
    assert port.request.payload.startswith(f"GET /up HTTP/1.1\r\nHost: {expected}\r\nUser-Agent".encode())


@pytest.mark.parametrize(
    ("send", "start", "end"),
    [
        ("", "GET / HTTP/1.1\r\nHost: web\r\n", "close\r\n\r\n"),
        ("/a b?q={x}", "GET /a%20b?q=%7Bx%7D HTTP/1.1\r\n", "close\r\n\r\n"),
        ("get /a HTTP/1.1\r\nhost: a.example\r\n", "GET /a HTTP/1.1\r\nhost: a.example\r\nUser", "close\r\n\r\n"),
        ("GET http://far.example/a?b=1", "GET /a?b=1 HTTP/1.1\r\nHost: far.example\r\n", "close\r\n\r\n"),
        ("POST /a\nContent-Length: 99\n\né\n", "POST /a HTTP/1.1\r\n", "close\r\nContent-Length: 3\r\n\r\né\n"),
    ],
)
def test_a_request_is_read_as_people_write_it_and_goes_only_to_its_target(send, start, end):
    request = sent("http", send)
    assert (request.host, request.port) == ("10.96.0.7", 80)
    assert request.payload.decode().startswith(start) and request.payload.decode().endswith(end)


@pytest.mark.parametrize(
    ("kind", "send", "port", "reason"),
    [
        ("http", "curl -s web", 0, 'must be like "GET /path"'),
        ("http", "GET /\nno header", 0, 'must be like "GET /path"'),
        ("http", "GET /", 8080, "has no TCP port 8080. It has 80"),
        ("dns", "a.example", 0, "has no UDP port"),
        ("tcp", "x" * 40_000, 0, "at most"),
    ],
    ids=range(5),
)
def test_a_request_that_cannot_be_sent_says_what_to_state(kind, send, port, reason):
    with pytest.raises(Unrunnable, match=reason):
        sent(kind, send, port)


def judged(data, **wanted):
    answer = ProbeAnswer(1, True, data)
    return judge(Probe("http", FRONT, **wanted), HTTP, answer, text_of(HTTP, answer))


def test_text_is_found_across_chunks_and_in_headers():
    data = b"HTTP/1.1 302 Found\r\nLocation: /in\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nhel\r\n2\r\nlo\r\n0\r\n\r\n"
    assert judged(data, expect="Hello") == (True, "302 Found: hello")
    assert judged(data, forbid="location: /in") == (False, "302 Found: Location: /in")
    assert judged(data, status=200) == (False, "302 Found: hello")
    assert judged(b"-ERR unknown\r\n") == (False, "the answer is not HTTP: -ERR unknown")


def test_a_miss_quotes_the_nearest_line_and_no_half_word():
    page = b"HTTP/1.1 200 OK\r\n\r\nrequests 7\nstore_up 0\nthreads 2\n"
    assert judged(page, expect="store_up 1") == (False, "200 OK: the expected text is not in it: store_up 0")
    assert excerpt("token is abcdefgh", most=12) == "token is ..."


def test_an_answer_that_was_cut_short_shows_no_absence():
    data = b"HTTP/1.1 200 OK\r\n\r\nhello" + b" " * MOST_BYTES
    assert judged(data, expect="hello")[0]
    with pytest.raises(Unrunnable, match="only its start"):
        judged(data, forbid="error")


def test_a_target_is_found_by_the_name_of_its_pod_and_without_its_namespace():
    elsewhere = Resource.of(workload("web-api").body, "other")
    graph = Graph([workload("web"), workload("web-api"), elsewhere])

    def found(*ref):
        target = target_of(Probe("tcp", Ref(*ref)), graph)
        return target and target.ref

    assert found("deployment", "web") == found("Pod", "web-5d4f7-x2x9q", "shop") == WEB
    assert found("Pod", "web-api-5d4f7-x2x9q", "other") == elsewhere.ref
    assert found("Deployment", "web-api") is None


def run(trial, objects, probes, **options):
    return trial.run(objects, [WEB], probes=probes, **options)


def every_kind(trial):
    echo = "nc -ll -p 7000 -e head -n 1 & echo 'listening now'; " + SERVE
    caller = "until wget -qO- http://web/ 2>&1; do sleep 1; done; echo 'bad setting'; sleep 999"
    objects = [workload("web", f"sleep 3; {echo}", readinessProbe=READY), service("web"), workload("caller", caller)]
    objects += [job("once"), thing("Service", "far", spec={"type": "ExternalName", "externalName": "far.invalid"})]
    probes = {
        "page": Probe("http", FRONT, send="GET /index.html", expect="hello"),
        "missing": Probe("http", WEB, 8080, "GET /none"),
        "text": Probe("tcp", WEB, 7000, "$(id) `id` '; exit", expect="$(id) `id` '; exit"),
        "closed": Probe("tcp", WEB, 7001),
        "line": Probe("log", FRONT, expect="listening"),
        "early call": Probe("log", Ref("Deployment", "caller"), forbid="can't connect"),
        "error": Probe("log", Ref("Deployment", "caller"), forbid="bad setting"),
        "job": Probe("condition", Ref("Job", "once"), expect="Complete"),
        "odd condition": Probe("condition", WEB, expect="Happy"),
        "no target": Probe("http", Ref("Service", "kubernetes", "default")),
        "outside": Probe("tcp", Ref("Service", "far"), 80),
    }
    observation = run(trial, objects, list(probes.values()), baseline=True)
    return observation, dict(zip(probes, observation.probes, strict=True))


def crash_then_cure(trial):
    probes = [Probe("http", FRONT), Probe("log", WEB, forbid="bad line"), Probe("condition", WEB)]
    before = run(trial, [workload("web", "echo bad line 3; exit 1"), service("web")], probes, baseline=True)
    return before, run(trial, [workload("web", readinessProbe=READY), service("web")], probes)


def merely_slow(trial):
    objects = [workload("web", f"(sleep 20; echo >/tmp/late) & {SERVE}")]
    probes = [Probe("http", WEB, 8080, "GET /late")]
    return run(trial, objects, probes, baseline=True), run(trial, objects, probes)


def no_image(trial):
    return run(trial, [workload("web"), service("web")], [Probe("http", FRONT)])


@pytest.fixture(scope="module")
def runs(rig):
    def start(scenario):
        image = "busybox:none" if scenario is no_image else "busybox:1.36"
        options = {"allow_egress": True, "progress": silent, "deadline": Deadline.after(400), "probe_image": image}
        with Trial(Cluster.connect("rig", rig, writable=True), Evidence(), **options) as trial:
            return scenario(trial)

    with ThreadPoolExecutor(4) as pool:
        futures = {each: pool.submit(start, each) for each in (every_kind, crash_then_cure, merely_slow, no_image)}
        yield lambda scenario: futures[scenario].result()


def statuses(observation):
    return [result.status for result in observation.probes]


@pytest.mark.rig
def test_each_kind_says_what_came_back_and_a_failure_is_no_symptom(runs):
    observation, results = runs(every_kind)
    expected = {
        "page": ("passed", "200 OK: hello"),
        "missing": ("failed", "404"),
        "text": ("passed", "$(id) `id`"),
        "closed": ("failed", "refused"),
        "line": ("passed", "listening now"),
        "early call": ("passed", "no such line"),
        "error": ("failed", "bad setting"),
        "job": ("passed", ""),
        "odd condition": ("not-run", "It has Available, "),
        "no target": ("not-run", "It has Deployment/caller, Deployment/web"),
        "outside": ("not-run", "leads out of the trial"),
    }
    assert not observation.symptoms
    for name, (status, detail) in expected.items():
        assert results[name].status == status and detail in results[name].detail, results[name]


@pytest.mark.rig
def test_probes_fail_while_the_workload_crashes_and_pass_once_it_runs(runs):
    before, after = runs(crash_then_cure)
    assert (statuses(before), statuses(after)) == (["failed"] * 3, ["passed"] * 3)
    assert before.probes[1].detail == "bad line 3"


@pytest.mark.rig
def test_a_longer_wait_is_not_taken_for_a_cure(runs):
    before, after = runs(merely_slow)
    assert (statuses(before), statuses(after)) == (["failed"], ["not-run"])
    assert "without the edit" in after.probes[0].detail


@pytest.mark.rig
def test_without_the_probe_image_nothing_is_passed_or_failed(runs):
    observation = runs(no_image)
    assert (statuses(observation), observation.symptoms) == (["not-run"], ())
    assert "busybox:none" in observation.probes[0].detail
    assert observation.lacked[0].startswith("No request went through Service/web")
