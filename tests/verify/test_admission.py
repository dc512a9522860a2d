import json

import pytest
from sample_objects import cron_job, job, memory, rbac, service, thing, workload

from lads._clients.cluster import Cluster
from lads._values.incidents import Event, Evidence
from lads._values.objects import Ref, Resource
from lads._values.runtime import Deadline
from lads._verify.admission import admit

pytestmark = pytest.mark.control_plane
either_way = pytest.mark.parametrize("own", [True, False], ids=["applied", "dry-run"])

NODE = thing(
    "Node", "one", metadata={"labels": {"disk": "ssd"}}, status={"allocatable": {"memory": "1Gi", "pods": "50"}}
)
RESTRICTED = thing("Namespace", "shop", metadata={"labels": {"pod-security.kubernetes.io/enforce": "restricted"}})


@pytest.fixture
def check(control_plane):
    def run(objects, live=(), own=True, cluster=control_plane, deleted=(), definitions=(), **evidence):
        options = {"deadline": Deadline.after(120), "deleted": deleted, "definitions": definitions}
        return admit(cluster, objects, Evidence(tuple(live), **evidence), own_cluster=own, **options)

    return run


def codes(result):
    return [(str(violation.ref), violation.code) for violation in result.violations]


def quota(used="0"):
    return thing(
        "ResourceQuota", "cap", spec={"hard": {"limits.memory": "512Mi"}}, status={"used": {"limits.memory": used}}
    )


@either_way
def test_a_rejection_names_the_users_object_and_field(check, own):
    (violation,) = check([workload("web", ports=[{"containerPort": 70000}])], own=own).violations
    assert (violation.code, violation.ref) == ("rejected", Ref("Deployment", "web", "shop"))
    assert violation.path == ("spec", "template", "spec", "containers", 0, "ports", 0, "containerPort")


@either_way
def test_pod_security_applies_to_every_kind_of_workload(check, own):
    objects = [workload("a"), workload("b", kind="DaemonSet"), workload("c", kind="StatefulSet"), cron_job("d")]
    result = check(objects, [RESTRICTED], own)
    assert codes(result) == [(str(item.ref), "pods-refused") for item in objects]
    assert all(
        v.message.startswith(f'pods "{v.ref.name}" is forbidden: violates PodSecurity') for v in result.violations
    )


@either_way
@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_quota_counts_every_replica_and_what_others_hold(check, own, kind):
    live = [quota(used="256Mi"), workload("other", kind=kind)]
    too_many, enough = ([workload("web", kind=kind, spec={"replicas": n}, resources=memory("128Mi"))] for n in (3, 2))
    assert codes(check(too_many, live, own)) == [(f"{kind}/web", "pods-refused")]
    assert check(enough, live, own).status == "passed"


@either_way
def test_jobs_need_not_fit_all_at_once(check, own):
    assert check([cron_job(name, resources=memory("400Mi")) for name in "abc"], [quota()], own).status == "passed"


def test_scheduling_counts_neighbours_and_nothing_carries_over(check):
    spec = {"nodeName": "one", "containers": [{"name": "c", "image": "x", "resources": memory("512Mi")}]}
    live = [NODE, thing("Pod", "neighbour", metadata={"namespace": "elsewhere"}, spec=spec)]
    results = [check([workload("web", spec={"replicas": n}, resources=memory("250Mi"))], live) for n in (3, 2, 2)]
    assert [codes(result) for result in results] == [[("Deployment/web", "unschedulable")], [], []]
    assert results[0].violations[0].message == "0/1 nodes are available: 1 Insufficient memory."


def test_scheduling_is_judged_only_when_all_nodes_are_shown(check):
    objects = [workload("web", pod={"nodeSelector": {"disk": "tape"}})]
    assert codes(check(objects, [NODE])) == [("Deployment/web", "unschedulable")]
    assert "shows no nodes" in check(objects).detail
    partial = check(objects, [NODE], output=("0/3 nodes are available",))
    assert (partial.status, "only some of the nodes" in partial.detail) == ("passed", True)


def test_a_claim_needs_no_provisioner_but_must_exist(check):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    live = [NODE, thing("PersistentVolumeClaim", "data", spec=spec)]
    users = [
        workload(n, pod={"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": n}}]})
        for n in ("data", "gone")
    ]
    claims = {"replicas": 2, "volumeClaimTemplates": [{"metadata": {"name": "v"}, "spec": spec}]}
    assert codes(check([*users, workload("db", kind="StatefulSet", spec=claims)], live)) == [
        ("Deployment/gone", "unschedulable")
    ]


@either_way
def test_a_service_account_is_missing_only_if_the_incident_shows_it(check, own):
    objects, accounts = [workload("web", pod={"serviceAccountName": "robot"})], [thing("ServiceAccount", "default")]
    (violation,) = check(objects, accounts, own).violations
    assert 'service account shop/robot: serviceaccount "robot" not found' in violation.message
    assert check(objects, own=own).status == "passed"
    assert check(objects, accounts, own, not_seen=frozenset({"ServiceAccount"})).status == "passed"


def test_a_stand_in_does_not_confirm_a_made_up_name(check):
    events = (Event(Ref("ReplicaSet", "web-1", "shop"), "FailedCreate", 'serviceaccount "robot" not found'),)
    results = [check([workload("web", pod={"serviceAccountName": name})], events=events) for name in ("robot", "droid")]
    assert [result.status for result in results] == ["failed", "not-run"]


@either_way
def test_immutable_fields_are_compared_with_the_live_object(check, control_plane, own):
    def live(item):
        body = item.body | {"metadata": {"name": item.name, "namespace": "default"}}
        return Resource(item.ref, control_plane.create(body, dry_run=True))

    stored = [live(workload("web")), live(job("once"))]
    assert check([workload("web", "sleep 1"), job("once")], stored, own).status == "passed"
    relabelled = Resource(Ref("Deployment", "web", "shop"), workload("shop").body | {"metadata": {"name": "web"}})
    result = check([relabelled, job("once", "false")], stored, own)
    assert codes(result) == [("Deployment/web", "immutable-field"), ("Job/once", "immutable-field")]


def test_a_custom_kind_is_checked_only_with_its_definition(check):
    schema = {"type": "object", "properties": {"size": {"type": "integer"}}}
    spec = {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}],
    }
    definition = thing("CustomResourceDefinition", "widgets.example.com", "apiextensions.k8s.io/v1", spec=spec)
    widget = thing("Widget", "w", "example.com/v1", size="large")
    assert codes(check([definition, widget])) == [("Widget/w", "rejected")]
    assert check([widget]).status == "not-run"
    assert "Widget/w was not checked" in check([widget, service("web")]).detail


@either_way
def test_malformed_objects_are_rejected_without_a_crash(check, own):
    objects = [
        thing("Deployment", "a", "apps/v1", spec=["no"]),
        thing("Pod", "b", spec="no"),
        thing("Pod", "c"),
        thing("Service", "d", spec={"ports": 80}),
        thing("ConfigMap", "e", ""),
        thing("Namespace", "shop", metadata={"labels": {"pod-security.kubernetes.io/enforce": "strict"}}),
        thing("ResourceQuota", "f", spec={"hard": {"cpu": "much"}}),
        thing("Secret", "g", data={"key": "not base64!"}),
        thing("PriorityClass", "h", "scheduling.k8s.io/v1", value="high"),
    ]
    assert sorted(codes(check(objects, own=own))) == sorted((str(item.ref), "rejected") for item in objects)


def test_a_users_cluster_gets_no_secret_and_stores_no_source(check, control_plane):
    sent = []

    class Recorder:
        context, server = "theirs", control_plane.server

        def send(self, method, path, body, content_type, **options):
            sent.append((method, path, body))
            return control_plane._connection.send(method, path, body, content_type, **options)

    objects = [
        thing("Secret", "right", metadata={"annotations": {"copy": "hunter2"}}, stringData={"password": "hunter2"}),
        thing("Secret", "misspelt", stringdata={"password": "hunter2"}),
        rbac("ClusterRole", "wide", rules=[]),
        workload("web"),
    ]
    assert codes(check(objects, own=False, cluster=Cluster(Recorder(), writable=True))) == [
        ("Secret/misspelt", "rejected")
    ]
    assert "hunter2" not in json.dumps(sent)
    stored = {body["kind"] for method, path, body in sent if method == "POST" and "dryRun=All" not in path}
    assert stored == {"Namespace", "ServiceAccount"}


@either_way
def test_what_an_edit_deletes_is_gone_although_the_incident_shows_it(check, own):
    account, web = thing("ServiceAccount", "robot"), workload("web", pod={"serviceAccountName": "robot"})
    assert check([web], [account, quota()], own, deleted=[quota().ref]).status == "passed"
    assert codes(check([web], [account], own, deleted=[account.ref])) == [("Deployment/web", "pods-refused")]


@either_way
def test_the_pods_of_a_custom_workload_are_judged_without_its_definition(check, own):
    fleet = thing("Fleet", "web", "example.com/v1", spec=workload("web").body["spec"])
    assert codes(check([fleet], [RESTRICTED], own)) == [("Fleet/web", "pods-refused")]


def test_a_definition_that_is_given_judges_its_kind(check):
    schema = {"type": "object", "properties": {"size": {"type": "integer", "maximum": 3}}}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    spec = {"group": "example.com", "scope": "Namespaced", "names": {"kind": "Box", "plural": "boxes"}}
    definition = thing(
        "CustomResourceDefinition", "boxes.example.com", "apiextensions.k8s.io/v1", spec=spec | {"versions": [version]}
    )
    box = thing("Box", "big", "example.com/v1", size=4)
    assert codes(check([box], definitions=[definition])) == [("Box/big", "rejected")]
