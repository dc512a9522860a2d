"""Every accepted format, down to the incidents that it holds."""

import json
import random
import textwrap

import pytest
from incidents import crashing, deployment, pod
from payloads import (
    POD,
    alert,
    alertmanager,
    application,
    argo_resource,
    event,
    failed_sync,
    flux,
    grafana,
    k8sgpt,
    k8sgpt_operator,
    k8sgpt_result,
    listed,
)
from test_incident_files import DESCRIBED

from lads._evidence.formats import parse_incidents, parse_payload
from lads._sources.yaml_writer import to_yaml
from lads._values.errors import InputError
from lads._values.incidents import PathSource
from lads._values.objects import leaves, lookup

EXPORTER = {"pod": "monitoring-kube-state-metrics-5cc5cc8bf4-zpvs7", "service": "monitoring-kube-state-metrics"}
CRASH = alert(namespace="docks", pod=POD, container="main")
WAITED = "health check failed after 5m0s: timeout waiting for: [Deployment/docks/hoist status: 'InProgress', {}]"
INVALID = 'Deployment.apps "hoist" is invalid: spec.replicas: Invalid value: -1'
APPLIED = f'service/hoist unchanged\nError from server (Invalid): error when creating "STDIN": {INVALID}\n'


def in_docks(body):
    return body | {"metadata": body["metadata"] | {"namespace": "docks"}}


SICK = in_docks(crashing("")["objects"][0])
HOIST, THE_POD, DOCKS = "docks Deployment/hoist", f"docks Pod/{POD}", "docks None"
PAYLOADS = {
    "alertmanager": (alertmanager(CRASH), [THE_POD]),
    "grafana": (grafana(CRASH), [THE_POD]),
    "the exporter's own pod": (
        alertmanager(alert("Stuck", namespace="docks", deployment="hoist", **EXPORTER)),
        [HOIST],
    ),
    "only the exporter's pod": (alertmanager(alert("KubeQuotaExceeded", namespace="docks", **EXPORTER)), [DOCKS]),
    "exported labels": (
        alertmanager(alert(namespace="monitoring", exported_namespace="docks", exported_pod=POD, **EXPORTER)),
        [THE_POD],
    ),
    "a job": (alertmanager(alert("KubeJobFailed", namespace="docks", job_name="tally")), ["docks Job/tally"]),
    "a mixed group": (
        alertmanager(
            CRASH,
            alert(namespace="docks", pod="hoist-7d9c6b5f48-bbbbb"),
            alert("KubeDeploymentReplicasMismatch", namespace="docks", deployment="hoist"),
            alert(status="resolved", namespace="docks", pod="crane-0"),
            alert(namespace="yard", pod="winch-0"),
        ),
        [HOIST, "yard Pod/winch-0"],
    ),
    "resolved": (alertmanager(CRASH | {"status": "resolved"}), []),
    "heartbeat": (alertmanager(alert("Watchdog"), alert("InfoInhibitor", namespace="docks")), []),
    "k8sgpt": (k8sgpt(k8sgpt_result(), k8sgpt_result("Deployment", "docks/hoist", "")), [HOIST]),
    "k8sgpt's log analyzer": (k8sgpt(k8sgpt_result(name=f"docks/{POD}/main", parent="")), [THE_POD]),
    "k8sgpt, all well": (k8sgpt(), []),
    "k8sgpt's operator": (listed(k8sgpt_operator()), [HOIST]),
    "argo 3": (application(resources=[argo_resource()]), [DOCKS]),
    "argo 2": (application(resources=[argo_resource(health={"status": "Degraded"}), argo_resource("crane")]), [HOIST]),
    "argo's own client": ({key: application()[key] for key in ("metadata", "spec", "status")}, [DOCKS]),
    "argo, failed sync": ({"app": application("Healthy", "OutOfSync", operationState=failed_sync(INVALID))}, [HOIST]),
    "argo, no such path": (
        application(
            "Missing", "Unknown", conditions=[{"type": "ComparisonError", "message": "app path does not exist"}]
        ),
        ["argocd Application/docks"],
    ),
    "argo, recovered": (application("Healthy", operationState=failed_sync(INVALID)), []),
    "flux health": (flux(WAITED.format("StatefulSet/yard/db status: 'Failed'")), [HOIST, "yard StatefulSet/db"]),
    "flux apply": (flux(f"Deployment/docks/hoist dry-run failed (Invalid): {INVALID}"), [HOIST]),
    "flux helm": (flux("Helm upgrade failed for release docks/hoist with chart h@1", kind="HelmRelease"), [DOCKS]),
    "flux, all well": (flux("Deployment/docks/hoist configured", severity="info"), []),
    "flux through alertmanager": (
        alertmanager(
            alert(
                "FluxKustomizationHealthcheckfailed",
                description=WAITED.format(""),
                kind="Kustomization",
                namespace="flux-system",
                severity="error",
                reportingcontroller="kustomize-controller",
            )
        ),
        [HOIST],
    ),
    "events": (listed(event(), event(name="crane-0", type="Normal")), [THE_POD]),
    "new events": (listed({"regarding": event()["involvedObject"], "note": "no", "type": "Warning"}), [THE_POD]),
    "pods": (listed(SICK, in_docks(pod("crane", ready=True))), [HOIST]),
    "one pod": (SICK, [HOIST]),
    "the server's own list": ({"kind": "PodList", "items": [{k: SICK[k] for k in ("metadata", "status")}]}, [HOIST]),
    "well pods and old warnings": (listed(in_docks(pod(ready=True)), event()), []),
    "no pods": (listed(), []),
    "native": ({"namespace": "docks", "target": "deploy/hoist"}, [HOIST]),
}


def parsed(payload, folder):
    text = payload if isinstance(payload, str) else json.dumps(payload, indent=1)
    return parse_payload(text.encode(), "p", folder, folder).incidents


@pytest.mark.parametrize(("payload", "expected"), PAYLOADS.values(), ids=PAYLOADS)
def test_each_format_is_known_by_its_content_however_it_was_saved(payload, expected, tmp_path):
    clean, text = parsed(payload, tmp_path), json.dumps(payload, indent=1)
    assert [f"{each.namespace} {each.target}" for each in clean] == expected
    assert parsed(f"Debug: Checking analysis configuration.\n\x1b[1m{text}\x1b[0m\n$ ", tmp_path) == clean
    assert parsed(to_yaml(payload), tmp_path) == clean
    assert parse_incidents(text.replace("\n", "\r\n").encode("utf-16"), "p", tmp_path, tmp_path) == clean


def test_the_reporters_words_are_kept_and_a_models_prose_is_not(tmp_path):
    assert parsed(alertmanager(CRASH), tmp_path)[0].description == "KubePodCrashLooping: It waits in CrashLoopBackOff."
    assert parsed(k8sgpt(k8sgpt_result()), tmp_path)[0].description == f"k8sgpt on Pod/{POD}: back-off restarting"
    assert parsed(PAYLOADS["argo, failed sync"][0], tmp_path)[0].evidence.output == (f"error: {INVALID}",)
    assert parsed(PAYLOADS["flux health"][0], tmp_path)[0].evidence.output == ()


def test_the_output_of_two_commands_is_read_together(tmp_path):
    (incident,) = parsed(f"{json.dumps(listed(SICK))}\n{json.dumps(listed(event(name='hoist-5f7-x')))}", tmp_path)
    assert (len(incident.evidence.objects), len(incident.evidence.events)) == (1, 1)


def test_a_storm_of_alerts_is_one_short_incident_for_each_workload(tmp_path):
    pods = [f"app{n % 5}-7d9c6b5f48-{''.join(random.Random(n).choices('bcdfg', k=5))}" for n in range(1000)]
    incidents = parsed(alertmanager(*(alert(description=each, namespace="docks", pod=each) for each in pods)), tmp_path)
    assert [len(each.description.splitlines()) for each in incidents] == [5] * 5


@pytest.mark.parametrize(
    ("payload", "why"),
    [
        (alertmanager(alert("KubeNodeNotReady", node="n1", namespace="monitoring")), "no object in a namespace"),
        (alertmanager(alert("HighCpu", namespace="AWS/EC2")), "not the name of a namespace"),
        (alertmanager(alert(namespace="docks", pod="--all")), "not the name of an object"),
        (grafana(alert("DatasourceNoData", namespace="docks")), "Grafana's query"),
        (k8sgpt(errors=["[Pod] forbidden"]), "could not look everywhere"),
        (k8sgpt(k8sgpt_result("Security/Pod")), "advice"),
        (k8sgpt(k8sgpt_result("Node", "n1", "")), "no namespace"),
        (flux("auth failed", kind="GitRepository"), "applies no manifests"),
    ],
)
def test_a_complaint_that_is_no_incident_says_why(payload, why, tmp_path):
    read = parse_payload(json.dumps(payload).encode(), "p", tmp_path, None)
    assert read.incidents == () and why in read.passed_over[0]


@pytest.mark.parametrize(
    "dress", [str, lambda text: f"$ kubectl\n```\n{text}```", lambda t: textwrap.indent(t, "    ")]
)
def test_pasted_text(dress, tmp_path):
    (described,) = parsed(dress(DESCRIBED), tmp_path)
    assert (f"{described.namespace} {described.target}", described.evidence.events[0].count) == (HOIST, 4)
    (applied,) = parsed(dress(APPLIED), tmp_path)
    assert INVALID in applied.evidence.output[0] and applied.sources == (PathSource("."),)


@pytest.mark.parametrize(("named", "source"), [("app.yaml", "app.yaml"), ("../app.yaml", "."), ("x" * 300, ".")])
def test_a_failed_patch_is_pasted_text_whose_file_counts_only_inside_the_repo(named, source, tmp_path):
    (tmp_path / "repo").mkdir()
    for folder in (tmp_path, tmp_path / "repo"):
        (folder / "app.yaml").touch()
    text = f'Error from server (Invalid): error when applying patch:\n{{"spec":{{}}}}\nto:\nfor: "{named}": {INVALID}'
    assert parsed(text, tmp_path / "repo")[0].sources == (PathSource(source),)


@pytest.mark.parametrize(
    ("payload", "message"),
    [
        ({"alerts": "many"}, "Alertmanager or Grafana webhook, but `alerts` is wrong"),
        ({"alerts": [{"status": "firing"}]}, r"`alerts\[0\].labels` is wrong: Field required"),
        (k8sgpt({"kind": "Pod"}), r"k8sgpt, but `results\[0\].name`"),
        ({"involvedObject": 3, "severity": "error"}, "Flux event, but `involvedObject`"),
        ({"spec": {"destination": {}}}, "Argo CD Application, but `status`"),
        (listed({"involvedObject": {}}), "does not name its object"),
        (deployment(), "lads check"),
        ("description: [\n", "p:.*"),
        ("a\0b", "p is not text"),
        ("\n", "p is empty"),
        (json.dumps(alertmanager(CRASH))[:-9], "p:1:.*not valid JSON"),
        ('{\n"target": "a/b"}\n{"target": "c/d"}', "a file of its own"),
    ],
)
def test_a_malformed_payload_names_its_cause(payload, message, tmp_path):
    with pytest.raises(InputError, match=message):
        parsed(payload, tmp_path)


def test_a_webhook_must_be_of_a_known_format(tmp_path):
    with pytest.raises(InputError, match="no incident that lads knows"):
        parse_incidents(b'{"hello": "world"}', "p", tmp_path, None)


def test_no_value_of_a_wrong_type_crashes_the_reader(tmp_path):
    dice = random.Random(1)
    for payload, _ in list(PAYLOADS.values()) * 20:
        broken = json.loads(json.dumps(payload))
        path, _ = dice.choice(list(leaves(broken)))
        *above, key = path[: dice.randint(1, len(path))]
        lookup(broken, above)[key] = dice.choice((None, 7, "x", [[1]], {"a": {}}))
        try:
            assert all(each.namespace for each in parsed(broken, tmp_path))
        except InputError as error:
            assert str(error).startswith("p: ")
