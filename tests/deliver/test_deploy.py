"""What is under deploy/. No image can be built here, so the chart is judged by a real API server."""

import os
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from staged_cluster import Stage, eventually

from lads._api.pulls import PullSettings, forge_of
from lads._api.settings import load_settings, load_table
from lads._clients.cluster import ApiRefusal, Cluster
from lads._clients.kube_tools import helm_template
from lads._deliver.bot.web import ServeSettings
from lads._evidence.cluster import read_state
from lads._sources.yaml_documents import load_documents
from lads._sources.yaml_writer import to_yaml
from lads._values.objects import CLUSTER_SCOPED
from lads._values.runtime import silent

DEPLOY = Path(__file__).resolve().parents[2] / "deploy"
EVERYTHING = {"vllm": {"enabled": True}, "qdrant": {"enabled": True}, "trial": {"secretName": "trial"}}


def rendered(cache, namespace, values):
    chart = DEPLOY / "chart"
    files = {file.relative_to(chart).as_posix(): file.read_bytes() for file in chart.rglob("*") if file.is_file()}
    output = helm_template(cache, files, [to_yaml(values).encode()], "lads", namespace, "1.34.0")
    assert output.text, output.complaint
    return load_documents(output.text, "the chart")


def only(kind, objects):
    [found] = [each for each in objects if each["kind"] == kind]
    return found


@pytest.fixture
def stage(rig):
    stage = Stage(Cluster.connect("rig", rig, writable=True))
    yield stage
    stage.remove()


@pytest.mark.rig
def test_the_api_server_admits_the_chart_and_its_pods_as_restricted(cache, stage):
    cluster, namespace = stage.cluster, stage.namespace
    restricted = {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}
    cluster.patch("v1", "Namespace", namespace, None, restricted)
    objects = rendered(cache, namespace, EVERYTHING)
    cluster.create(only("ServiceAccount", objects))
    admitted = [cluster.create(each, dry_run=True) for each in objects if each["kind"] != "ServiceAccount"]
    specs = [each["spec"]["template"]["spec"] for each in admitted if each["kind"] == "Deployment"]
    for spec in specs:
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p", "namespace": namespace}, "spec": spec}
        cluster.create(pod, dry_run=True)
    assert len(specs) == 3
    assert {verb for rule in only("ClusterRole", admitted)["rules"] for verb in rule["verbs"]} == {"get", "list"}


@pytest.mark.rig
def test_the_charts_account_reads_all_that_lads_needs_and_no_secret(cache, stage, tmp_path):
    admin, namespace = stage.cluster, stage.namespace
    objects = rendered(cache, namespace, {"namespaces": [namespace]})
    stage.add(*(only(kind, objects) for kind in ("ServiceAccount", "Role", "RoleBinding")))
    issued = admin._json("POST", f"/api/v1/namespaces/{namespace}/serviceaccounts/lads/token", body={"spec": {}})
    (tmp_path / "token").write_text(issued["status"]["token"])
    shutil.copy(admin._connection._settings.ssl_ca_cert, tmp_path / "ca.crt")
    text = only("ConfigMap", objects)["data"]["kubeconfig"]
    text = text.replace("/var/run/secrets/kubernetes.io/serviceaccount", str(tmp_path))
    (tmp_path / "kubeconfig").write_text(
        text.replace("https://kubernetes.default.svc", admin._connection._settings.host)
    )
    bot = Cluster.connect("lads-live", tmp_path / "kubeconfig", writable=True)

    question = {"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview"}
    question["spec"] = {"resourceAttributes": {"namespace": namespace, "verb": "list", "resource": "pods"}}
    eventually(lambda: bot.create(question)["status"]["allowed"])
    assert read_state(bot, namespace).not_seen - CLUSTER_SCOPED == {"Secret"}
    for forbidden in (lambda: list(bot.list("v1", "Secret", namespace)), lambda: bot.kill_pods(namespace)):
        with pytest.raises(ApiRefusal, match="403"):
            forbidden()


def test_lads_reads_the_settings_that_the_chart_writes(cache, tmp_path):
    values = EVERYTHING | {"namespaces": ["shop"], "settings": {"verify": "api", "serve": {"daily_tokens": 2_000_000}}}
    (file := tmp_path / "lads.toml").write_text(only("ConfigMap", rendered(cache, "lads", values))["data"]["lads.toml"])
    settings, own = load_settings(file), load_table(ServeSettings, "serve", file)
    assert (settings.trial, settings.verify, settings.base_url) == ("trial", "api", "http://lads-vllm:8000/v1")
    assert (own.live, own.namespaces, own.daily_tokens) == ("lads-live", ("shop",), 2_000_000)
    assert forge_of(load_table(PullSettings, "pr", file, forge_token="token"), silent).name == "GitHub"


def test_alertmanager_routes_to_lads_and_still_to_people():
    if not (amtool := shutil.which("amtool")):
        pytest.skip("amtool is not on PATH. On Debian it is in the package prometheus-alertmanager")
    command = [amtool, "config", "routes", "test", f"--config.file={DEPLOY}/receivers/alertmanager.yaml"]
    routed = [
        subprocess.run([*command, f"alertname={name}"], capture_output=True, text=True).stdout.strip()
        for name in ("KubePodCrashLooping", "Watchdog")
    ]
    assert routed == ["lads,people", "people"]


def shell(script, folder, **programs):
    """Runs it as GitHub does, with these scripts in place of the programs."""
    for name, text in programs.items():
        (folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (folder / name).chmod(0o755)
    env = os.environ | {"PATH": f"{folder}:{os.environ['PATH']}", "RUNNER_TEMP": str(folder)}
    return subprocess.run(
        ["bash", "-e", "-c", script], cwd=DEPLOY / "receivers", env=env, capture_output=True, text=True
    )


RESULT = """echo '{"outcome": "unresolved", "diff": "unredacted", "findings": [], "pull_request": {"url": null}}'"""


@pytest.mark.skipif(not shutil.which("jq"), reason="jq is not on PATH")
@pytest.mark.parametrize("step", [-2, -1])
@pytest.mark.parametrize(
    ("lads", "passes"),
    [(f"{RESULT}; exit 1", True), ("echo Traceback >&2; exit 1", False), ("exit 4", False), ("exit 137", False)],
)
def test_the_workflow_tells_findings_from_a_crash(tmp_path, step, lads, passes):
    [workflow] = load_documents((DEPLOY / "github-actions.yaml").read_text(), "the workflow")
    (tmp_path / "incidents").mkdir()
    (tmp_path / "incidents/a.json").touch()
    done = shell(workflow["jobs"]["propose"]["steps"][step]["run"], tmp_path, lads=lads)
    assert (done.returncode == 0, "unredacted" in done.stdout) == (passes, False), done.stderr


def test_the_command_in_fluxs_receiver_adds_a_source_for_each_namespace(tmp_path):
    lines = (DEPLOY / "receivers/flux.yaml").read_text().splitlines()
    listing = "printf 'HelmRelease  shop\\nKustomization  flux-system\\nHelmRelease  shop\\n'"
    command = "\n".join(line[1:] for line in lines if line.startswith("#   "))
    done = shell(command, tmp_path, kubectl=f'if [ "$1" = get ]; then {listing}; else cat; fi')
    sources = only("Alert", load_documents(done.stdout, "the receiver"))["spec"]["eventSources"]
    assert sources[2:] == [{"kind": "HelmRelease", "name": "*", "namespace": "shop"}]


def test_the_dockerfile_gets_all_that_the_wheel_holds():
    settings = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())
    wheel = settings["tool"]["hatch"]["build"]["targets"]["wheel"]
    for path in (settings["project"]["readme"], *wheel["packages"], *wheel["force-include"]):
        assert path.partition("/")[0] in (DEPLOY / "Dockerfile").read_text().split()
        assert f"!{path.partition('/')[0]}" in (DEPLOY / "Dockerfile.dockerignore").read_text().split()
