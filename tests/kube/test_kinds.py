"""Objects of any kind: their health, their links, and the errors that name them."""

import json

import pytest
from incidents import NAMESPACE, added_lines, config_map, crashing, deployment, env, fix_by_code, pod, service, waiting

import lads
from lads._kube.graph import Graph
from lads._kube.health import is_well, symptoms
from lads._kube.kinds import add_kinds
from lads._kube.neighbours import related
from lads._kube.status import seconds
from lads._rules.cluster import ClusterState
from lads._rules.diagnose import diagnose_cluster
from lads._values.incidents import Evidence
from lads._values.objects import Resource


def custom(kind, group, name="hoist", status=None, **spec):
    body = {"apiVersion": f"{group}/v1", "kind": kind, "metadata": {"name": name, "generation": 2}, "spec": spec}
    return body | ({"status": status} if status else {})


def said(kind, status, **more):
    return {"conditions": [{"type": kind, "status": status, **more}]}


def resources(*bodies):
    return [Resource.of(body, NAMESPACE) for body in bodies]


def found(result):
    return [(finding.target, finding.fault) for finding in result.findings]


STATES = {
    "ready": (said("Ready", "True"), "well"),
    "not ready": (said("Ready", "False"), "sick"),
    "not known yet": (said("Ready", "Unknown"), "unknown"),
    "no status": (None, "unknown"),
    "ready for an older spec": (said("Ready", "True", observedGeneration=1), "unknown"),
    "refused by one parent": ({"parents": [said("Accepted", "True"), said("Accepted", "False")]}, "sick"),
    "an error with no status": ({"conditions": [{"type": "ComparisonError"}]}, "sick"),
    "degraded in a word": ({"health": {"status": "Degraded"}}, "sick"),
    "idle": ({"conditions": [{"type": "Ready", "status": "True"}, {"type": "Active", "status": "False"}]}, "well"),
}


@pytest.mark.parametrize(("status", "state"), STATES.values(), ids=STATES)
def test_health_is_read_from_the_status_of_any_kind(status, state):
    [item] = resources(custom("Winch", "example.com", status=status))
    is_sick = bool(symptoms(Evidence((item,))))
    assert (is_well(Graph((), [item]), item.ref), is_sick) == (state == "well", state == "sick")


def test_a_rollout_whose_old_pod_still_serves_is_not_well(tmp_path):
    counts = {"replicas": 2, "readyReplicas": 1, "updatedReplicas": 1}
    [item] = resources(deployment() | {"status": counts})
    assert not is_well(Graph((), [item]), item.ref)
    stuck = deployment() | {"status": counts | said("Progressing", "False", reason="ProgressDeadlineExceeded")}
    assert "rollout is stuck" in fix_by_code(tmp_path, [deployment()], {"objects": [stuck]}).findings[0].evidence[0]


@pytest.mark.parametrize(
    "log",
    [
        json.dumps({"level": "error", "msg": "the rope is too short"}) + "\n",
        "java.lang.IllegalStateException: no rope\n" + "\tat a.B.c(B.java:1)\n" * 30,
        '10.0.0.9 "GET /ropes HTTP/1.1" 500 12 "-" "curl"\n',
        "ERROR no rope\n" + '10.0.0.1 "GET /ready HTTP/1.1" 200 2 "-" "kube-probe/1.30"\n' * 9,
        "ERROR no rope\n" + "INFO polling\n" * 9,
    ],
    ids=["json", "stack trace", "500s", "between probes", "between other work"],
)
def test_a_ready_pod_whose_errors_go_on_is_not_healthy(tmp_path, log):
    evidence = {"objects": [pod(ready=True)], "logs": {"hoist-5f7-x/main": log * 5}}
    assert found(fix_by_code(tmp_path, [deployment()], evidence)) == [("Deployment/hoist", "logs-errors")]


def test_lasting_errors_outlive_an_edit_that_has_nothing_to_do_with_them(tmp_path):
    evidence = {"objects": [pod(ready=True)], "logs": {"hoist-5f7-x/main": "ERROR no rope\n" * 5}}
    result = fix_by_code(tmp_path, [deployment(), deployment("crane", imagePullPolicy="never")], evidence)
    assert (result.outcome, found(result)[-1]) == ("suggested", ("Deployment/hoist", "logs-errors"))


def test_a_pod_template_is_found_by_its_shape(tmp_path):
    spec = deployment(command=["lift --slow"])["spec"]
    rollout, sick = custom("Rollout", "argoproj.io", **spec), waiting("RunContainerError", "executable file not found")
    sick["objects"][0]["metadata"]["ownerReferences"] = [{"kind": "Rollout", "name": "hoist"}]
    assert found(fix_by_code(tmp_path, [rollout], sick)) == [("Rollout/hoist", "no-such-program")]
    [release] = resources(custom("HelmRelease", "helm.toolkit.fluxcd.io", values=spec))
    assert release.template_path is None


def test_a_pod_that_names_no_owner_belongs_to_the_workload_that_fits(tmp_path):
    evidence = crashing("fatal: no rope")
    del evidence["objects"][0]["metadata"]["ownerReferences"]
    assert found(fix_by_code(tmp_path, [deployment()], evidence)) == [("Deployment/hoist", "crashing")]


READER = deployment(envFrom=[{"secretRef": {"name": "ropes"}}])
MAKERS = [
    custom("ExternalSecret", "external-secrets.io", "ropes"),
    custom("SealedSecret", "bitnami.com", "ropes"),
    custom("Certificate", "cert-manager.io", secretName="ropes"),
    custom("Vault", "example.com", writeTo="ropes"),
]


@pytest.mark.parametrize("maker", MAKERS, ids=lambda maker: maker["kind"])
def test_a_secret_that_an_operator_makes_is_not_missing(tmp_path, maker):
    assert fix_by_code(tmp_path, [READER, maker, config_map("rope", {}, "Secret")]).outcome == "healthy"


def test_a_pod_that_waits_for_its_secret_leads_to_what_fails_to_make_it(tmp_path):
    evidence = waiting("CreateContainerConfigError", 'secret "ropes" not found')
    evidence["objects"].append(MAKERS[0] | {"status": said("Ready", "False", message="no such key in the store")})
    assert found(fix_by_code(tmp_path, [READER, MAKERS[0]], evidence)) == [("ExternalSecret/ropes", "not-ready")]


def test_a_route_gets_the_only_port_of_its_backend(tmp_path):
    route = custom("HTTPRoute", "gateway.networking.k8s.io", rules=[{"backendRefs": [{"name": "hoist", "port": 70}]}])
    result = fix_by_code(tmp_path, [deployment(), service(), route])
    assert (result.outcome, added_lines(result)) == ("fixed", ["port: 80"])


def test_a_name_that_only_the_cluster_wide_kind_has_gets_that_kind(tmp_path):
    certificate = custom("Certificate", "cert-manager.io", issuerRef={"name": "yard"})
    result = fix_by_code(tmp_path, [certificate, custom("ClusterIssuer", "cert-manager.io", "yard")])
    assert (result.outcome, added_lines(result)) == ("fixed", ["kind: ClusterIssuer"])


def test_a_scan_follows_custom_resources_to_their_cause():
    def scanned(*bodies):
        found = ClusterState(Evidence(tuple(resources(*bodies))), NAMESPACE, seconds("2026-01-02T00:00:00Z"))
        return [(str(each.target), list(map(str, each.affected))) for each in diagnose_cluster(found)]

    issuer = custom("Issuer", "cert-manager.io", "yard", said("Ready", "False"))
    certificate = custom("Certificate", "cert-manager.io", status=said("Ready", "False"), issuerRef={"name": "yard"})
    assert scanned(issuer, certificate) == [("Issuer/yard", ["Certificate/hoist"])]
    young = said("Ready", "False", lastTransitionTime="2026-01-01T23:59:50Z")
    old_run = {"phase": "Failed", "finishedAt": "2026-01-01T00:00:00Z"}
    assert not scanned(issuer | {"status": young}, custom("Workflow", "argoproj.io", status=old_run))


def test_an_autoscaler_needs_its_target_unless_a_chart_may_bring_it(tmp_path):
    scaler = custom("ScaledObject", "keda.sh", scaleTargetRef={"name": "crane"})
    assert found(fix_by_code(tmp_path, [deployment(), scaler])) == [("ScaledObject/hoist", "missing-object")]
    assert not fix_by_code(tmp_path, [deployment(), scaler, custom("Application", "argoproj.io")]).diff


def test_an_autoscaler_without_metrics_is_left_open_for_an_edit(tmp_path):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "hoist"}
    scaler = custom("HorizontalPodAutoscaler", "autoscaling", scaleTargetRef=target, maxReplicas=2)
    live = [deployment(), pod(ready=True), scaler | {"status": said("ScalingActive", "False", message="no request")}]
    result = fix_by_code(tmp_path, [deployment(), scaler], {"objects": live, "description": "it does not scale"})
    assert (result.outcome, found(result)) == ("unresolved", [("HorizontalPodAutoscaler/hoist", "cannot-scale")])


def test_a_policy_that_lets_nobody_in_counts_only_after_a_complaint(tmp_path):
    peers = [{"from": [{"podSelector": {"matchLabels": {"app": "cranes"}}}]}]
    policy = custom("NetworkPolicy", "networking.k8s.io", podSelector={}, ingress=peers)
    manifests, evidence = [deployment(), deployment("crane"), policy], {"objects": [pod(ready=True)]}
    assert not fix_by_code(tmp_path, manifests, evidence).diff
    result = fix_by_code(tmp_path, manifests, evidence | {"description": "calls time out"})
    assert (result.outcome, added_lines(result)) == ("suggested", ["app: crane"])


@pytest.mark.parametrize(
    "error",
    [
        'The Winch "hoist" is invalid: spec.drums[1].pace: Invalid value: "5min": should match',
        'Error from server: admission webhook "a.example.com" denied the request: spec.drums[1].pace is too long',
        "Error: denied the request:\n\nresource Winch/docks/hoist was blocked\n  failed at path /spec/drums/1/pace/",
        "Winch/docks/hoist dry-run failed: .spec.drums[1].pace: field not declared in schema",
    ],
)
def test_an_error_leads_to_the_field_that_it_names(tmp_path, error):
    winch = custom("Winch", "example.com", drums=[{"pace": "1m"}, {"pace": "5min"}])
    [finding] = fix_by_code(tmp_path, [deployment(), winch], {"output": error}).findings
    line = (tmp_path / "app.yaml").read_text().splitlines()[int(finding.location.partition(":")[2]) - 1]
    assert (finding.target, line.strip()) == ("Winch/hoist", "- pace: 5min")


def test_neighbours_come_nearest_first():
    store = [
        each | {"metadata": {"name": "store", "namespace": "yard"}} for each in (service("store"), deployment("store"))
    ]
    own = deployment(env=env(URL="http://store.yard/"), envFrom=[{"configMapRef": {"name": "ropes"}}])
    caller = deployment("crane", env=env(URL="http://hoist/"))
    policy = custom("NetworkPolicy", "networking.k8s.io", podSelector={})
    objects = resources(own, deployment("idle"), caller, policy, *store, service(), config_map("ropes", {}))
    assert [str(item.ref) for item in related(Graph(objects), [objects[0].ref])] == [
        "ConfigMap/ropes",
        "Service/hoist",
        "Service/store",
        "Deployment/store",
        "NetworkPolicy/hoist",
        "Deployment/crane",
    ]


@pytest.fixture
def own_kinds(tmp_path, monkeypatch):
    monkeypatch.setenv("LADS_KINDS", str(tmp_path / "kinds.toml"))
    yield tmp_path / "kinds.toml"
    add_kinds(())


def test_a_team_adds_a_kind(tmp_path, own_kinds):
    own_kinds.write_text('["Winch.example.com"]\nrefers = [{ to = "ConfigMap", at = "spec.ropes" }]\n')
    result = fix_by_code(tmp_path, [custom("Winch", "example.com", ropes="long_ropes"), config_map("long-ropes", {})])
    assert (result.outcome, added_lines(result)) == ("fixed", ["ropes: long-ropes"])


@pytest.mark.parametrize("row", ['refers = [{ to = "A" }]', "refer = []", "makes = [{ kind = 1, at = 2 }]", "= ="])
def test_a_bad_row_is_named(tmp_path, own_kinds, row):
    own_kinds.write_text(f'["Winch.example.com"]\n{row}\n')
    with pytest.raises(lads.InputError, match=r"kinds\.toml"):
        fix_by_code(tmp_path, [deployment()])
