"""Scanning, collecting and probing, against real clusters."""

import json
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from staged_cluster import Stage, crashing, deployment, eventually, manifest, recorded, running, service, template

from lads._api.scan import scan
from lads._clients import cluster as client
from lads._clients.cluster import Cluster
from lads._evidence.cluster import KINDS
from lads._evidence.collect import as_source, collect_evidence, workload_of
from lads._evidence.incident_file import file_name, incident_document, parse_incident, read_incident
from lads._evidence.redaction.redactor import Redactor
from lads._kube.health import symptoms
from lads._sources.yaml_documents import load_documents
from lads._values.errors import InputError
from lads._values.incidents import Incident
from lads._values.objects import CLUSTER_SCOPED, Ref

pytest_plugins = ["clusters"]

PLANTED = {"env": "Vq81kzPw3env", "map": "Vq81kzPw3map", "url": "Vq81kzPw3url", "binary": "VnE4MWt6UHczYmlu"}
LIST_PODS = """
import ssl, urllib.request as u, os
at = "/var/run/secrets/kubernetes.io/serviceaccount/"
url = f"https://{os.environ['KUBERNETES_SERVICE_HOST']}/api/v1/namespaces/{open(at + 'namespace').read()}/pods"
request = u.Request(url, headers={"Authorization": "Bearer " + open(at + "token").read()})
try:
    u.urlopen(request, context=ssl.create_default_context(cafile=at + "ca.crt"))
except u.HTTPError as error:
    raise SystemExit(error.read().decode())
"""
EXPECTED = {
    "Deployment/leaky": ("crashing", []),
    "Deployment/store": ("image-pull", ["Deployment/caller-a", "Deployment/caller-b", "Service/store"]),
    "Deployment/unset": ("missing-object", []),
    "Deployment/watcher": ("forbidden", []),
    "Service/astray": ("selects-nothing", []),
}


def collect(cluster, namespace, target):
    return collect_evidence(Incident(Path(), namespace=namespace, target=target), cluster, must_exist=True).evidence


def shell(script):
    return {"command": ["sh", "-c", script]}


def causes(result):
    return {str(each.cause.target): (each.cause.fault, list(map(str, each.cause.affected))) for each in result.findings}


def lads(kubeconfig, *arguments):
    command = [sys.executable, "-c", "from lads._cli.main import run; run()", *arguments]
    return subprocess.run([*command, "--kubeconfig", kubeconfig], capture_output=True, text=True)


@pytest.fixture(scope="module")
def admin(rig):
    return Cluster.connect("rig", rig, writable=True)


@pytest.fixture(scope="module")
def broken(admin):
    stage = Stage(admin)
    try:
        secrets = [
            {"name": "DB_PASSWORD", "value": PLANTED["env"]},
            {"name": "QUEUE", "value": f"amqp://app:{PLANTED['url']}@localhost"},
        ]
        call = {"env": [{"name": "URL", "value": "http://store:80"}], **shell('echo "cannot connect to $URL"; exit 1')}
        stage.add(
            manifest(
                "v1", "ConfigMap", "keys", data={"API_TOKEN": PLANTED["map"]}, binaryData={"k": PLANTED["binary"]}
            ),
            deployment("fine"),
            service("fine"),
            service("astray", "nobody"),
            deployment(
                "leaky",
                2,
                env=secrets,
                envFrom=[{"configMapRef": {"name": "keys"}}],
                **shell('echo "fatal: rejected $DB_PASSWORD and $API_TOKEN for $QUEUE"; exit 1'),
            ),
            deployment("store", image="busybox:no-such-tag"),
            service("store"),
            deployment("caller-a", **call),
            deployment("caller-b", **call),
            deployment("unset", envFrom=[{"configMapRef": {"name": "absent"}}]),
            deployment("watcher", image="python:3.11-slim", command=["python3", "-c", LIST_PODS]),
        )

        def restarted():
            pods = [pod for app in ("leaky", "caller-a", "caller-b", "watcher") for pod in stage.pods(app)]
            statuses = [status for pod in pods for status in pod["status"].get("containerStatuses", ())]
            return len(statuses) == 5 and all(each["restartCount"] > 1 and not each["ready"] for each in statuses)

        eventually(restarted, 180)
        yield stage
    finally:
        stage.remove()


def reader_with(stage, name, rules, folder):
    """A connection as an account that has only these rules, in one namespace."""
    rbac = "rbac.authorization.k8s.io"
    grant = {"roleRef": {"apiGroup": rbac, "kind": "Role", "name": name}}
    stage.add(
        manifest("v1", "ServiceAccount", name),
        manifest(f"{rbac}/v1", "Role", name, rules=rules),
        manifest(f"{rbac}/v1", "RoleBinding", name, subjects=[{"kind": "ServiceAccount", "name": name}], **grant),
    )
    path = f"/api/v1/namespaces/{stage.namespace}/serviceaccounts/{name}/token"
    token = stage.cluster._json("POST", path, body={"spec": {}})["status"]["token"]
    settings = stage.cluster._connection._settings
    server = {"server": settings.host, "certificate-authority": settings.ssl_ca_cert}
    config = {
        "clusters": [{"name": "c", "cluster": server}],
        "users": [{"name": "u", "user": {"token": token}}],
        "contexts": [{"name": name, "context": {"cluster": "c", "user": "u"}}],
    }
    (folder / "kubeconfig").write_text(json.dumps(config))
    return Cluster.connect(name, folder / "kubeconfig", writable=False)


@pytest.mark.rig
def test_scan_finds_each_cause_once_and_only_reads_and_never_a_secret(admin, broken, tmp_path):
    reader, requests = recorded(admin)
    assert eventually(lambda: causes(scan(reader, broken.namespace, tmp_path)) == EXPECTED, 20)
    collect(reader, broken.namespace, Ref("Deployment", "leaky", broken.namespace))
    assert all(request.startswith("GET ") and "secret" not in request for request in requests)


@pytest.mark.rig
def test_the_command_saves_private_redacted_incidents_of_one_cause_each(rig, broken, tmp_path):
    run = lads(rig, "scan", "--live", "rig", "-n", broken.namespace, "--save", tmp_path / "new", "--output", "json")
    assert run.returncode == 1, run.stderr
    findings = {each["target"]: each for each in json.loads(run.stdout)["findings"]}
    files = list((tmp_path / "new").iterdir())
    assert sorted(map(str, files)) == sorted(each["incident"] for each in findings.values())
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}
    text = lads(rig, "scan", "--live", "rig", "-n", broken.namespace).stdout
    assert "fatal: rejected <secret-" in text
    everything = run.stdout + text + "".join(file.read_text() for file in files)
    assert [place for place, secret in PLANTED.items() if secret in everything] == []

    incident = read_incident(tmp_path / findings["Deployment/leaky"]["incident"])
    assert {symptom.ref for symptom in symptoms(incident.evidence)} == {incident.target}
    assert incident.evidence.logs


@pytest.mark.rig
def test_a_healthy_namespace_exits_0_and_a_mistyped_one_2(admin, rig):
    stage = Stage(admin)
    try:
        stage.add(deployment("fine"), service("fine"))
        assert causes(scan(admin, stage.namespace)) == {}
        assert lads(rig, "scan", "--live", "rig", "-n", stage.namespace).returncode == 0
    finally:
        stage.remove()
    run = lads(rig, "scan", "--live", "rig", "-n", "no-such-place")
    assert (run.returncode, "there is no namespace 'no-such-place'" in run.stderr) == (2, True)


@pytest.mark.rig
def test_the_role_in_the_manual_shows_a_whole_namespace(broken, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/live.md").read_text()
    (role,) = load_documents(manual.split("```yaml\n")[1].split("```")[0], "live.md")
    result = scan(reader_with(broken, "manual", role["rules"], tmp_path), broken.namespace)
    assert result.not_seen & KINDS <= CLUSTER_SCOPED


@pytest.mark.rig
def test_without_pods_a_scan_does_not_say_healthy(broken, tmp_path):
    rules = [{"apiGroups": [""], "resources": ["services"], "verbs": ["list"]}]
    assert scan(reader_with(broken, "blind", rules, tmp_path), broken.namespace).outcome == "abstained"


@pytest.mark.rig
def test_what_a_narrow_role_hides_is_not_seen(broken, tmp_path):
    rules = [{"apiGroups": ["", "apps"], "resources": ["pods", "deployments"], "verbs": ["list"]}]
    reader = reader_with(broken, "narrow", rules, tmp_path)
    result = scan(reader, broken.namespace)
    assert {"Secret", "Service", "ConfigMap", "Node", "Event", "PodLog"} <= result.not_seen
    assert causes(result)["Deployment/store"] == ("image-pull", [])
    assert "Deployment/fine" not in causes(result)
    with pytest.raises(InputError, match="Name one with -n"):
        scan(reader)
    with pytest.raises(InputError, match="may not list the kind Service"):
        collect(reader, broken.namespace, Ref("Service", "store", broken.namespace))


@pytest.mark.rig
def test_a_collected_incident_reads_back_to_the_same_symptoms(admin, broken, tmp_path):
    pod = Ref("Pod", broken.pods("leaky")[1]["metadata"]["name"], broken.namespace)
    evidence = collect(admin, broken.namespace, pod)
    target = workload_of(evidence, pod)
    assert target == Ref("Deployment", "leaky", broken.namespace)
    text = json.dumps(incident_document(evidence, broken.namespace, target, "it fails", Redactor()))
    incident = parse_incident(text.encode(), "saved", tmp_path)
    assert (incident.target, incident.notes, incident.evidence.not_seen) == (target, (), {"Secret"})
    assert symptoms(incident.evidence) == symptoms(evidence)
    assert len(incident.evidence.logs) == len(evidence.logs) > 0
    assert not any(word in text for word in ("managedFields", *PLANTED.values()))


@pytest.mark.rig
def test_a_target_service_brings_the_log_of_a_pod_behind_it(admin, broken):
    reader, requests = recorded(admin)
    collect(reader, broken.namespace, Ref("Service", "fine", broken.namespace))
    assert any("/pods/fine-" in request for request in requests)


@pytest.mark.rig
def test_a_mistyped_target_is_told_the_near_names(admin, broken):
    with pytest.raises(InputError, match="The nearest: Deployment/leaky"):
        collect(admin, broken.namespace, Ref("Deployment", "leeky", broken.namespace))
    with pytest.raises(InputError, match="never reads Secrets"):
        collect(admin, broken.namespace, Ref("Secret", "any", broken.namespace))


@pytest.mark.control_plane
def test_requests_grow_with_pages_and_sick_workloads_and_not_with_pods(control_plane, monkeypatch):
    stage = Stage(control_plane)

    def requests():
        reader, sent = recorded(control_plane)
        scan(reader, stage.namespace)
        return sent

    stage.run(deployment("first", 2), running())
    base = len(requests())
    stage.run(deployment("many", 40), running())
    assert len(requests()) == base
    stage.run(deployment("sick", 18), crashing())
    assert len(requests()) == base + 2  # one pod's log, and that of its previous run
    monkeypatch.setattr(client, "_PAGE", 25)
    assert sum("/pods?" in request for request in requests()) == 3
    stage.remove()


@pytest.mark.control_plane
def test_a_live_object_as_a_source_can_be_created_again(control_plane):
    first, second = Stage(control_plane), Stage(control_plane)
    job = manifest("batch/v1", "Job", "once", spec={"template": template("once", {"restartPolicy": "Never"})})
    first.add(deployment("front", 0), service("front"), job)
    live = collect(control_plane, first.namespace, None).objects
    sources = [as_source(item) for item in live if item.kind in ("Deployment", "Service", "Job")]
    assert [(set(each), set(each["metadata"]) - {"labels"}) for each in sources] == 3 * [
        ({"apiVersion", "kind", "metadata", "spec"}, {"name", "namespace"})
    ]
    second.add(*sources)
    first.remove()
    second.remove()


def test_file_names_are_safe_and_distinct():
    roots = [Ref("Host", name) for name in ("../../x", "..:..:x", "a" * 300, "a" * 301)]
    names = {file_name(root, "dependency-down") for root in roots}
    assert len(names) == len(roots)
    assert all("/" not in name and len(name) < 255 for name in names)
