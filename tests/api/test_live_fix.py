"""`lads fix KIND/NAME --live`, against a real cluster."""

import json
import subprocess
import sys

import pytest
from incidents import ELSEWHERE, answer
from model_server import large_model
from staged_cluster import Stage, deployment, eventually

from lads._clients.cluster import Cluster
from lads._sources.yaml_writer import to_yaml

pytestmark = pytest.mark.rig


def web(probed_port):
    probe = {"tcpSocket": {"port": probed_port}, "periodSeconds": 1}
    serve = ["httpd", "-f", "-p", "7300"]
    return deployment("web", command=serve, ports=[{"containerPort": 7300}], readinessProbe=probe)


@pytest.fixture(scope="module")
def stage(rig):
    stage = Stage(Cluster.connect("rig", rig, writable=True))
    try:
        stage.add(web(7000), deployment("odd", command=["sh", "-c", "echo 'error: no rope'; exit 1"]))

        def both_show_it():
            events = stage.cluster._json("GET", f"/api/v1/namespaces/{stage.namespace}/events")["items"]
            return {"Unhealthy", "BackOff"} <= {event["reason"] for event in events}

        eventually(both_show_it, 180)
        yield stage
    finally:
        stage.remove()


@pytest.fixture
def fix(rig, stage):
    def run(target, *flags):
        where = ["-n", stage.namespace, "--live", "rig", "--kubeconfig", rig, "--verify", "static", "-o", "json"]
        done = subprocess.run(
            [sys.executable, "-m", "lads", "fix", target, *where, *flags], capture_output=True, text=True
        )
        assert done.stdout, done.stderr
        return json.loads(done.stdout), done.stderr

    return run


def committed(folder, manifest, message):
    (folder / "apps").mkdir()
    (folder / "apps" / "web.yaml").write_text(to_yaml(manifest))
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", message]):
        subprocess.run(
            ["git", "-c", "user.name=lads", "-c", "user.email=lads@example.test", *words], cwd=folder, check=True
        )
    return folder


def test_the_source_is_found_in_the_repository_with_its_suspect_commit(fix, stage, tmp_path):
    [pod] = stage.pods("web")
    result, told = fix(f"pod/{pod['metadata']['name']}", "--repo", committed(tmp_path, web(7000), "Move the probe"))
    assert (result["outcome"], result["files"]) == ("fixed", ["apps/web.yaml"])
    assert "Move the probe" in told


def test_a_repository_that_already_differs_is_drift(fix, tmp_path):
    result, _ = fix("deploy/web", "--repo", committed(tmp_path, web(7300), "Mend the probe"), "--no-model")
    assert (result["outcome"], result["findings"][0]["fault"], result["diff"]) == ("abstained", "drift", "")


def test_without_a_repository_the_live_object_is_the_source(fix):
    result, _ = fix("deploy/web", "--no-model")
    assert (result["outcome"], result["files"]) == ("fixed", ["live/deployment-web.yaml"])
    assert "port: 7300" in result["diff"]


def test_the_model_reads_the_live_cluster_through_its_tools(fix):
    calls = [
        {"tool": "logs", "name": "odd"},
        {"tool": "get", "kind": "deploy", "name": "web"},
        {"tool": "get", "kind": "namespaces"},
        {"tool": "get", "kind": "events", "name": "odd"},
        {"tool": "get", "kind": "Secret", "namespace": "*"},
    ]
    with large_model([answer(action="look", look=calls), ELSEWHERE]) as server:
        result, told = fix("deploy/odd", "--base-url", server.url)
    seen = server.requests[1]["messages"][-1]["content"].split("--- call ")[1:]
    wanted = ("error: no rope", "containerPort: 7300", "Namespace/kube-system", "BackOff", "None.")
    assert [text in each for text, each in zip(wanted, seen, strict=True)] == [True] * 5
    assert result["outcome"] == "abstained"
    assert told.index("Found: Deployment/odd") < told.index("Asking the model")
