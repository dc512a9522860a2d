"""From another tool's payload to a fix, with and without a cluster."""

import json
import shutil
import subprocess

import pytest
from command_line import ROOT, run
from incidents import config_map, deployment
from payloads import POD, alert, alertmanager, application, failed_sync, flux, k8sgpt, k8sgpt_result
from staged_cluster import Stage, eventually
from staged_cluster import deployment as staged_deployment

import lads
from lads._api.intake import with_live_evidence
from lads._clients.cluster import Cluster
from lads._evidence.formats import parse_incidents
from lads._kube.health import symptoms
from lads._sources.yaml_writer import to_yaml
from lads._values.objects import Ref

REFUSAL = 'Unsupported value: "Allways"'
CRASH = alert(namespace="docks", pod=POD)


def put(repo, path, body, namespace=None):
    (repo / path).parent.mkdir(parents=True, exist_ok=True)
    metadata = body["metadata"] | ({"namespace": namespace} if namespace else {})
    (repo / path).write_text(to_yaml(body | {"metadata": metadata}))


@pytest.fixture
def repo(tmp_path):
    """The same fault in two namespaces, so that only a payload which was understood leads to the right file."""
    for namespace in ("docks", "yard"):
        put(tmp_path / "repo", f"{namespace}/hoist.yaml", deployment(imagePullPolicy="Allways"), namespace)
    return tmp_path / "repo"


def fix(payload, repo, **options):
    file = repo.parent / "payload"
    file.write_text(payload if isinstance(payload, str) else json.dumps(payload))
    return lads.fix(file, **{"repo": repo, "no_model": True, "verify": "static", **options})


@pytest.mark.parametrize(
    "payload",
    [
        alertmanager(CRASH),
        k8sgpt(k8sgpt_result()),
        application(operationState=failed_sync(REFUSAL)),
        application(conditions=[{"type": "ComparisonError", "message": REFUSAL}]),
        flux(f"Deployment/docks/hoist dry-run failed (Invalid): {REFUSAL}", "ReconciliationFailed"),
        f'Error from server (Invalid): error when creating "docks/hoist.yaml": {REFUSAL}',
    ],
    ids=["alert", "k8sgpt", "argo sync", "argo path", "flux", "kubectl apply"],
)
def test_a_payload_leads_to_its_own_file(payload, repo):
    result = fix(payload, repo)
    assert (result.outcome, result.files) == ("fixed", ("docks/hoist.yaml",))


def test_incidents_of_one_namespace_are_one_run(repo):
    put(repo, "cranes/crane.yaml", deployment("crane", imagePullPolicy="Nevr"), "docks")
    result = fix(alertmanager(CRASH, alert("Stuck", namespace="docks", deployment="crane")), repo)
    assert (result.outcome, result.files) == ("fixed", ("cranes/crane.yaml", "docks/hoist.yaml"))


def test_several_namespaces_need_a_choice(repo):
    payload = alertmanager(CRASH, alert(namespace="yard", pod=POD))
    with pytest.raises(lads.InputError, match="Deployment/hoist -n docks\n  Deployment/hoist -n yard"):
        fix(payload, repo)
    with pytest.raises(lads.InputError, match="says nothing of deploy/crane"):
        fix(payload, repo, target="deploy/crane")
    assert fix(payload, repo, target="deploy/hoist", namespace="Yard").files == ("yard/hoist.yaml",)


def test_a_name_alone_never_picks_one_of_two_environments(tmp_path):
    put(tmp_path / "repo", "prod/hoist.yaml", deployment(imagePullPolicy="Allways", args=["--careful"]))
    put(tmp_path / "repo", "test/hoist.yaml", deployment(imagePullPolicy="Allways"))
    with pytest.raises(lads.InputError, match=r"could come from any of.*--live"):
        fix(alertmanager(CRASH), tmp_path / "repo")


def test_an_alert_about_sound_sources_is_not_called_healthy_without_a_cluster(tmp_path):
    put(tmp_path / "repo", "hoist.yaml", deployment())
    assert fix(alertmanager(CRASH), tmp_path / "repo").outcome == "abstained"


def test_a_payload_without_an_incident(repo):
    resolved = fix(alertmanager(CRASH | {"status": "resolved"}), repo, write=True)
    assert (resolved.outcome, resolved.diff, "checked nothing" in resolved.notes[0]) == ("healthy", "", True)
    elsewhere = fix(alertmanager(alert("KubeNodeNotReady", node="n1")), repo)
    assert (elsewhere.outcome, "KubeNodeNotReady" in elsewhere.notes[1]) == ("abstained", True)


@pytest.mark.parametrize("payload", [alertmanager(CRASH), {"description": "down"}])
def test_a_payload_alone_has_no_sources(payload, tmp_path):
    (tmp_path / "payload").write_text(json.dumps(payload))
    with pytest.raises(lads.InputError, match="--repo DIR"):
        lads.fix(tmp_path / "payload")


@pytest.mark.parametrize("key", ["namespace", "target"])
@pytest.mark.parametrize("name", ["--post-renderer=x", "../kube-system", "a; b"])
def test_a_name_is_never_a_flag_or_a_path(key, name, repo):
    with pytest.raises(lads.InputError, match=r"is not (the name|of the form)"):
        fix({key: name if key == "namespace" else f"deploy/{name}"}, repo)


def test_the_manuals_example():
    words = ("--repo", "examples/missing-key", "--verify", "static", "--no-model")
    with (ROOT / "examples" / "missing-key" / "alert.json").open() as stream:
        assert run("fix", "--incident", "-", *words, cwd=ROOT, stdin=stream).returncode == 0


WORKLOAD = staged_deployment(
    "hoist", env=[{"name": "TZ", "valueFrom": {"configMapKeyRef": {"name": "hoist", "key": "time_zone"}}}]
)
SETTINGS = config_map("hoist", {"time-zone": "UTC"})


@pytest.fixture(scope="module")
def stage(rig):
    stage = Stage(Cluster.connect("rig", rig, writable=True))
    try:
        stage.add(SETTINGS, WORKLOAD)
        eventually(lambda: "CreateContainerConfigError" in json.dumps(stage.pods("hoist")), seconds=240)
        yield stage
    finally:
        stage.remove()


@pytest.fixture
def sources(tmp_path):
    put(tmp_path / "repo", "app/hoist.yaml", WORKLOAD)
    put(tmp_path / "repo", "app/settings.yaml", SETTINGS)
    return tmp_path / "repo"


@pytest.mark.rig
def test_a_pod_stands_for_its_workload_even_when_it_is_gone(stage, tmp_path):
    for pod in (stage.pods("hoist")[0]["metadata"]["name"], "hoist-0a1-gone0"):
        data = json.dumps(alertmanager(alert(namespace=stage.namespace, pod=pod))).encode()
        incident = with_live_evidence(*parse_incidents(data, "p", tmp_path, None), stage.cluster)
        assert incident.target == Ref("Deployment", "hoist", stage.namespace)
        assert incident.description.startswith("KubePodCrashLooping")
        assert [each.code for each in symptoms(incident.evidence)] == ["container-config"]


@pytest.mark.rig
def test_an_object_that_was_never_admitted_is_found_by_its_name(stage, sources, rig):
    put(sources, "new/crane.yaml", deployment("crane", imagePullPolicy="Allways"))
    payload = flux(f"Deployment/{stage.namespace}/crane dry-run failed (Invalid): {REFUSAL}")
    result = fix(payload, sources, live="rig", kubeconfig=rig)
    assert (result.outcome, result.files) == ("fixed", ("new/crane.yaml",))
    assert "Deployment/crane is not on the cluster now." in result.notes


@pytest.mark.parametrize(
    "command",
    [
        "get pods -o json",
        "get all -o yaml",
        "get events -o json",
        "get events.events.k8s.io -o yaml",
        "describe pods",
        "describe deployment",
    ],
)
@pytest.mark.rig
def test_what_the_real_kubectl_prints(command, stage, sources, rig):
    if not shutil.which("kubectl"):
        pytest.skip("kubectl is not on PATH")
    words = ["kubectl", f"--kubeconfig={rig}", "--context=rig", f"--namespace={stage.namespace}", *command.split()]
    printed = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    for cluster in ({}, {"live": "rig", "kubeconfig": rig}):
        result = fix(printed, sources, **cluster)
        assert (result.outcome, result.files) == ("fixed", ("app/hoist.yaml",))
