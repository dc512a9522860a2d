import json
import shutil

import pytest
from valid_objects import ALL, CRD, DEPLOYMENT, MAIN, POD, SECRET, SERVICE, WIDGET, changed

from lads._clients.cache import Cache, bundled
from lads._clients.kube_tools import read_report
from lads._evidence.incident_file import read_incident
from lads._kube.schemas import Schemas
from lads._values.errors import ServiceError
from lads._values.objects import ABSENT, Resource
from lads._verify.static.schema import schema_check
from lads._verify.static.values import values_check


@pytest.fixture(params=["in process", "with kubeconform"])
def check(request, monkeypatch, tmp_path):
    """Every test that takes this runs both ways, and so shows that the findings are the same."""
    if request.param == "in process":
        monkeypatch.setenv("PATH", str(tmp_path))
    elif not shutil.which("kubeconform"):
        pytest.skip("kubeconform is not on PATH")

    def run(*objects, version=None):
        checks = schema_check(objects, Schemas(version).with_crds(objects), Cache(tmp_path))
        if checks[0].status != "not-run" and any(Schemas(version).knows(o.api_version, o.kind) for o in objects):
            assert checks[0].detail.endswith(request.param), checks
        return checks

    return run


def found(checks):
    return [(violation.code, violation.path) for check in checks for violation in check.violations]


def test_valid_objects_pass(check):
    assert [(each.name, each.status) for each in check(*ALL, CRD, WIDGET)] == [("schema", "passed")]


@pytest.mark.parametrize(
    ("path", "value", "code", "allowed"),
    [
        ((*MAIN, "imagePulPolicy"), "Always", "unknown-field", "imagePullPolicy"),
        ((*POD, "resources2"), None, "unknown-field", "containers"),
        (("metadata", "labels"), [], "wrong-type", "object"),
        ((*MAIN, "ports", 0, "containerPort"), "80", "wrong-type", "integer"),
        ((*MAIN, "env", 0, "value"), True, "wrong-type", "string"),
        (("spec", "template", "metadata", "labels", "example.com/v"), 1.5, "wrong-type", "string"),
        (("spec", "selector"), ABSENT, "missing-field", None),
        ((*MAIN, "name"), None, "missing-field", None),
    ],
)
def test_a_violation_has_its_exact_path(check, path, value, code, allowed):
    (result,) = check(SERVICE, changed(DEPLOYMENT, path, value))
    (violation,) = result.violations
    assert (result.status, violation.code, violation.path, violation.ref) == ("failed", code, path, DEPLOYMENT.ref)
    assert allowed is None or allowed in violation.allowed


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("metadata", "creationTimestamp"), None),
        (("metadata", "annotations"), {"empty": None, "odd": "\U0001f600 \x7f \x85 \u2028 \n---\n"}),
        ((*MAIN, "resources"), None),
        ((*MAIN, "args"), [None]),
        (("spec", "replicas"), 2.0),
        (("status",), {"conditions": [{}]}),
        ((*MAIN, "livenessProbe", "httpGet", "httpHeaders"), [{"name": "Accept"}]),
    ],
)
def test_what_the_server_lets_through_passes(check, path, value):
    assert [each.status for each in check(changed(DEPLOYMENT, path, value))] == ["passed"]


@pytest.mark.parametrize(
    ("api_version", "kind", "code", "allowed"),
    [
        ("extensions/v1beta1", "Ingress", "removed-api", ("networking.k8s.io/v1",)),
        ("policy/v1beta1", "PodSecurityPolicy", "removed-api", ()),
        ("v1", "Deployment", "removed-api", ("apps/v1",)),
        ("app/v1", "Deployment", "removed-api", ("apps/v1",)),
        ("apps/V1", "Deployment", "removed-api", ("apps/v1",)),
        ("core/v1", "Service", "removed-api", ("v1",)),
        ("networking.k8.io/v1", "Ingress", "removed-api", ("networking.k8s.io/v1",)),
        ("autoscaling/v3", "HorizontalPodAutoscaler", "removed-api", ("autoscaling/v2",)),
        ("apps/v1", "deployment", "unknown-kind", ("Deployment",)),
        ("apps/v1", "Deploymnet", "unknown-kind", ("Deployment",)),
        (None, "Deployment", "missing-field", ("apps/v1",)),
    ],
)
def test_a_wrong_version_or_kind_names_the_right_one(check, api_version, kind, code, allowed):
    (result,) = check(Resource.of({"apiVersion": api_version, "kind": kind}))
    path = ("kind",) if code == "unknown-kind" else ("apiVersion",)
    assert [(each.code, each.path, each.allowed) for each in result.violations] == [(code, path, allowed)]


@pytest.mark.parametrize(
    ("api_version", "kind"),
    [
        ("serving.knative.dev/v1", "Service"),
        ("projectcalico.org/v3", "NetworkPolicy"),
        ("skaffold/v4", "Config"),
        ("v1", "Config"),
    ],
)
def test_a_kind_with_no_schema_is_not_run(check, api_version, kind):
    custom = Resource.of({"apiVersion": api_version, "kind": kind})
    assert [(each.name, each.status) for each in check(custom)] == [("schema", "not-run")]
    schema, rest = check(custom, SERVICE)
    assert (schema.status, rest.status) == ("passed", "not-run") and api_version in rest.detail


def test_no_objects_is_not_a_pass(check):
    assert [each.status for each in check()] == ["not-run"]


def test_a_custom_resource_is_held_to_its_crd(check):
    assert set(found(check(CRD, changed(WIDGET, ("spec",), {"sise": 1})))) == {
        ("unknown-field", ("spec", "sise")),
        ("missing-field", ("spec", "size")),
    }
    assert found(check(CRD, changed(WIDGET, ("apiVersion",), "example.com/v2"))) == [("removed-api", ("apiVersion",))]


def test_a_value_is_never_quoted(check):
    checks = check(changed(SECRET, ("stringData",), {"pin": 90817263}))
    assert found(checks) == [("wrong-type", ("stringData", "pin"))] and "90817263" not in repr(checks)


def _stand_in(folder, monkeypatch, report):
    program = folder / "kubeconform"
    program.write_text(f"#!/bin/sh\necho '{report}'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))


def test_what_only_kubeconform_rejects_fails(tmp_path, monkeypatch):
    _stand_in(tmp_path, monkeypatch, json.dumps({"resources": [{"status": "statusInvalid", "msg": "not so"}]}))
    (result,) = schema_check([SERVICE], Schemas(), Cache(tmp_path))
    assert result.status == "failed" and "disagrees" in result.detail and "not so" in result.violations[0].message


def test_what_only_kubeconform_accepts_fails(tmp_path, monkeypatch):
    _stand_in(tmp_path, monkeypatch, json.dumps({"resources": [{"status": "statusValid"}]}))
    (result,) = schema_check([changed(SERVICE, ("spek",), {})], Schemas(), Cache(tmp_path))
    assert result.status == "failed" and "disagrees" in result.detail


@pytest.mark.parametrize("report", ["", "[]", '{"resources": []}', '{"resources": [{"status": "statusSkipped"}]}'])
def test_a_kubeconform_that_judged_nothing_is_not_run(tmp_path, monkeypatch, report):
    _stand_in(tmp_path, monkeypatch, report)
    schema, kubeconform = schema_check([SERVICE], Schemas(), Cache(tmp_path))
    assert schema.detail.endswith("in process") and (kubeconform.name, kubeconform.status) == ("kubeconform", "not-run")


def test_a_kubeconform_report_gives_each_complaint_with_its_path():
    errors = [{"path": "/spec/replicas", "msg": "got string, want integer"}]
    entries = [{"status": "statusValid"}, {"status": "statusInvalid", "msg": "invalid", "validationErrors": errors}]
    report = json.dumps({"resources": entries}).encode()
    assert read_report(report, 2) == [(), ("/spec/replicas: got string, want integer",)]


def test_a_kubeconform_error_is_no_verdict():
    report = {"resources": [{"status": "statusError", "msg": "could not find schema for RayCluster"}]}
    with pytest.raises(ServiceError, match="judged 0 of 1"):
        read_report(json.dumps(report).encode(), 1)


def test_no_mistake_is_found_in_objects_that_an_api_server_took(check):
    incidents = (read_incident(file) for file in sorted((bundled("benchmarks") / "cases").glob("*/incident.json"))[::8])
    objects = [item for each in incidents for item in each.evidence.objects if item.get("metadata", "uid")]
    checks = (*check(*objects), values_check(objects, Schemas()))
    assert len(objects) > 100
    assert [violation.message for each in checks for violation in each.violations] == []
