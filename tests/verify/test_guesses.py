"""A near name, a number out of free text or a visitor's words are hints. Code never calls them fixed."""

import pytest
from incidents import (
    added_lines,
    config_map,
    crashing,
    deployment,
    env,
    fix_by_code,
    service,
    unready,
    unschedulable,
    waiting,
)

from lads._kube.status import without_visitors_words

REFUSED = "Readiness probe failed: dial tcp: connect: connection refused"
NODE = {"kind": "Node", "metadata": {"name": "a", "labels": {"pool": "batch-b"}}}
TAINTED = NODE | {"spec": {"taints": [{"key": "team", "value": "blue", "effect": "NoSchedule"}]}}


def reading(key):
    return deployment(env=[{"name": "A", "valueFrom": {"configMapKeyRef": {"name": "ropes", "key": key}}}])


GUESSES = {
    "a key of another meaning": ([reading("MAX_LOAD"), config_map("ropes", {"MIN_LOAD": "1"})], None),
    "the only ConfigMap that nothing uses": (
        [deployment(envFrom=[{"configMapRef": {"name": "ropes"}}]), config_map("banner", {"a": "b"})],
        waiting("CreateContainerConfigError", 'configmap "ropes" not found'),
    ),
    "a variable of another meaning": ([deployment(env=env(SMTP_HOST="a"))], crashing("SFTP_HOST is not set")),
    "a Service with a near name": (
        [deployment(env=env(URL="http://store-rw/")), deployment("store"), service("store-ro", "store")],
        crashing("lookup store-rw: no such host"),
    ),
    "a neighbour's tag": (
        [deployment(image="busybox:1.36-musl"), deployment("crane", image="busybox:1.36-musk")],
        waiting("ErrImagePull", "not found"),
    ),
    "another pool of nodes": (
        [deployment(pod={"nodeSelector": {"pool": "batch-a"}})],
        unschedulable("1 node(s) didn't match Pod's node affinity/selector", NODE),
    ),
    "another team's taint": (
        [deployment(pod={"tolerations": [{"key": "team", "value": "red"}]})],
        unschedulable("1 node(s) had untolerated taint", TAINTED),
    ),
    "a size in the log": (
        [deployment(resources={"limits": {"memory": "128Mi"}})],
        crashing("disk free: 3.5 GB", reason="OOMKilled"),
    ),
    "the nearest field": ([deployment(pod={"hostnameAlias": "a"})], None),
}


@pytest.mark.parametrize(("manifests", "evidence"), GUESSES.values(), ids=GUESSES)
def test_a_guess_is_only_suggested(tmp_path, manifests, evidence):
    assert fix_by_code(tmp_path, manifests, evidence).outcome == "suggested"


def test_the_same_name_but_for_case_and_separators_is_proven(tmp_path):
    result = fix_by_code(tmp_path, [reading("MAX_LOAD"), config_map("ropes", {"max-load": "1", "MIN_LOAD": "1"})])
    assert (result.outcome, added_lines(result)) == ("fixed", ["key: max-load"])


@pytest.mark.parametrize(
    "line",
    [
        '10.0.0.9 - - [01/Jan/2026:00:00:00 +0000] "GET / HTTP/1.1" 200 615 "-" "listening on :6060"',
        '10.0.0.9 "GET /listening?on=:6060 HTTP/1.1" 404 0',
        '{"method":"GET","user_agent":"\\" listening on :6060","status":200}',
        'method=GET referer="listening on :6060" status=200',
    ],
)
def test_a_visitor_picks_no_port(tmp_path, line):
    workload = deployment(ports=[{"containerPort": 70}], readinessProbe={"tcpSocket": {"port": 71}})
    result = fix_by_code(tmp_path, [workload], unready(REFUSED, line))
    assert (result.outcome, added_lines(result)) == ("fixed", ["port: 70"])


def test_a_visitor_is_granted_nothing(tmp_path):
    said = 'User \\"system:serviceaccount:docks:default\\" cannot list resource \\"secrets\\" in API group \\"\\"'
    result = fix_by_code(tmp_path, [deployment()], crashing(f'{{"status":200,"user_agent":"{said}"}}'))
    assert "forbidden" not in [finding.fault for finding in result.findings]


def test_the_servers_own_words_stay():
    line = 'connect() failed, client: 10.0.0.9, request: "GET /a HTTP/1.1", upstream: "http://10.0.0.7:70/a"'
    assert without_visitors_words(line) == line


def test_megabytes_never_become_thousandths_of_a_byte(tmp_path):
    result = fix_by_code(tmp_path, [deployment(resources={"limits": {"memory": "512 M"}})])
    assert added_lines(result) == ["memory: 512Mi"]
