"""From evidence to causes, for the states that the test clusters cannot be brought into."""

import time

import pytest
from staged_cluster import LONG_AGO, crashing, deployment, manifest, running, service, stamp, template

from lads._rules.cluster import ClusterState
from lads._rules.diagnose import diagnose_cluster
from lads._values.incidents import Event, Evidence, Log
from lads._values.objects import Ref, Resource


def app(name, *statuses, node="node-1", pod=None, **container):
    """A Deployment, with one pod for each status."""
    workload = deployment(name, len(statuses), {"nodeName": node, **(pod or {})}, **container)
    workload["status"] = {"readyReplicas": statuses.count(running())}
    owners = [{"kind": "Deployment", "name": name}]
    return [workload] + [
        manifest("v1", "Pod", "", spec=workload["spec"]["template"]["spec"], status=status)
        | {"metadata": {"name": f"{name}-{index}", "labels": {"app": name}, "ownerReferences": owners}}
        for index, status in enumerate(statuses)
    ]


def node(name, **conditions):
    listed = [{"type": kind, "status": status, "message": "so says the kubelet"} for kind, status in conditions.items()]
    return manifest("v1", "Node", name, status={"conditions": listed, "allocatable": {"cpu": "4"}})


def pending(message):
    return {"phase": "Pending", "conditions": [{"type": "PodScheduled", "status": "False", "message": message}]}


def refused(name, message):
    conditions = [{"type": "ReplicaFailure", "status": "True", "message": message}]
    return deployment(name) | {"status": {"conditions": conditions}}


def ingress(backend, port=80, **spec):
    default = {"service": {"name": backend, "port": {"number": port}}}
    return manifest("networking.k8s.io/v1", "Ingress", "door", spec={"defaultBackend": default, **spec})


def webhook(backend):
    hook = {"name": "vet.example.com", "clientConfig": {"service": {"name": backend, "namespace": "default"}}}
    return manifest("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "vet", webhooks=[hook])


def scaler(target, reason=None, message="no metrics"):
    conditions = [{"type": "ScalingActive", "status": "False", "reason": reason, "message": message}] if reason else []
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": target}}
    return manifest("autoscaling/v2", "HorizontalPodAutoscaler", target, spec=spec, status={"conditions": conditions})


def budget(app_name, **spec):
    selector = {"matchExpressions": [{"key": "app", "operator": "In", "values": [app_name]}]}
    return manifest("policy/v1", "PodDisruptionBudget", "keep", spec={"selector": selector, **spec})


def claim(name, storage_class):
    spec = {"storageClassName": storage_class}
    return manifest("v1", "PersistentVolumeClaim", name, spec=spec, status={"phase": "Pending"})


def schedule(status=None, **spec):
    """A CronJob with a failed run."""
    spec["jobTemplate"] = {"spec": {"template": template("nightly")}}
    failed = {"conditions": [{"type": "Failed", "status": "True", "reason": "BackoffLimitExceeded"}]}
    owners = [{"kind": "CronJob", "name": "nightly"}]
    metadata = {"name": "nightly-1", "creationTimestamp": LONG_AGO, "ownerReferences": owners}
    job = manifest("batch/v1", "Job", "", status=failed) | {"metadata": metadata}
    return [manifest("batch/v1", "CronJob", "nightly", spec=spec, status=status or {}), job]


def calling(host):
    return {"env": [{"name": "STORE_URL", "value": f"http://{host}:80"}]}


def look(bodies, log="", events=(), not_seen=(), namespace=""):
    evidence = Evidence(tuple(map(Resource.of, bodies)), tuple(events), not_seen=frozenset(not_seen))
    return ClusterState(
        evidence, namespace, time.time(), lambda pods: {pod.ref: [Log(pod.name, "main", log)] for pod in pods}
    )


def brief(found):
    return [
        " ".join(map(str, (cause.target, cause.fault, cause.layer, *cause.affected)))
        for cause in diagnose_cluster(found)
    ]


UP = app("front", running(), running(), ports=[{"containerPort": 80, "name": "http"}])
FROM_MAP = {"envFrom": [{"configMapRef": {"name": "options"}}]}
RESTARTED = running()
RESTARTED["containerStatuses"][0] |= {
    "restartCount": 1,
    "state": {"running": {"startedAt": stamp(60)}},
    "lastState": {"terminated": {"reason": "OOMKilled", "startedAt": LONG_AGO, "finishedAt": stamp(61)}},
}
HEALTHY = {
    "a whole stack": [*UP, service("front"), ingress("front"), scaler("front"), budget("front", minAvailable=1)],
    "a webhook that is up": [*UP, service("front", target="http"), webhook("front"), node("node-1", Ready="True")],
    "scaled to zero": [
        *app("front", **FROM_MAP),
        service("front"),
        ingress("front"),
        scaler("front", "ScalingDisabled"),
        budget("front", minAvailable=1),
    ],
    "no declared ports": [*app("front", running()), service("front", target=9000)],
    "a second, undeclared port": [*UP, service("front"), service("metrics", "front", 9000)],
    "a port in the arguments": [
        *app("front", running(), ports=[{"containerPort": 80}], args=["--listen=:9000"]),
        service("front", target=9000),
    ],
    "an optional ConfigMap": app("front", running(), envFrom=[{"configMapRef": {"name": "gone", "optional": True}}]),
    "an unmounted volume": app("front", running(), pod={"volumes": [{"name": "v", "configMap": {"name": "gone"}}]}),
    "one restart": app("front", RESTARTED),
    "a claim that waits for a pod": [
        claim("data", "late"),
        manifest("storage.k8s.io/v1", "StorageClass", "late", volumeBindingMode="WaitForFirstConsumer"),
    ],
    "a suspended CronJob": schedule(suspend=True),
    "a CronJob that has succeeded since": schedule({"lastSuccessfulTime": stamp(60)}),
}
WEBHOOK_REFUSAL = 'Internal error occurred: failed calling webhook "vet.example.com": no endpoints available'
NO_METRICS = "unable to fetch metrics from resource metrics API: the server could not find the requested resource"
FAULTY = {
    "Deployment/front crashing application Ingress/door Service/front": [
        *app("front", *[crashing()] * 5),
        service("front"),
        ingress("front"),
    ],
    "Node/node-1 node-not-ready cluster Deployment/back Deployment/front Service/front": [
        node("node-1", Ready="Unknown"),
        node("node-2", Ready="True"),
        *app("front", running(False)),
        *app(
            "back",
            pending("0/2 nodes are available: 2 node(s) had untolerated taint {node.kubernetes.io/unreachable: }."),
            node=None,
        ),
        service("front"),
    ],
    "Node/node-1 node-pressure cluster Deployment/front": [
        node("node-1", Ready="True", DiskPressure="True"),
        *app("front", {"phase": "Failed", "reason": "Evicted", "message": "The node was low on resource"}),
    ],
    "Deployment/front unschedulable cluster": [
        node("node-1", Ready="True"),
        *app("front", pending("1 Insufficient cpu."), resources={"requests": {"cpu": "2"}}),
    ],
    "Deployment/front unschedulable manifest": [
        node("node-1", Ready="True"),
        *app("front", pending("1 Insufficient cpu."), resources={"requests": {"cpu": "200"}}),
    ],
    "Service/front selects-nothing manifest Ingress/door": [*UP, service("front", "frnt"), ingress("front")],
    "Service/front unknown-port manifest": [*UP, service("front", target=8080)],
    "Service/named unknown-port manifest": [*UP, service("named", "front", "web")],
    "Ingress/door missing-object manifest": [ingress("gone")],
    "Ingress/door unknown-port manifest": [*UP, service("front"), ingress("front", 81)],
    "Ingress/door ingress-class manifest": [*UP, service("front"), ingress("front", ingressClassName="gone")],
    "Deployment/front missing-object manifest": app("front", running(), **FROM_MAP),
    "ConfigMap/options missing-object manifest Deployment/back Deployment/front": [
        *app("front", running(), **FROM_MAP),
        *app("back", running(), **FROM_MAP),
    ],
    "Deployment/front missing-key manifest": [
        manifest("v1", "ConfigMap", "options", data={"a": ""}),
        *app(
            "front", running(), env=[{"name": "B", "valueFrom": {"configMapKeyRef": {"name": "options", "key": "b"}}}]
        ),
    ],
    "ValidatingWebhookConfiguration/vet webhook-down cluster Deployment/back": [
        webhook("gone"),
        refused("back", WEBHOOK_REFUSAL),
    ],
    "Deployment/vet crashing application Deployment/back Service/vet ValidatingWebhookConfiguration/vet": [
        *app("vet", crashing()),
        service("vet"),
        webhook("vet"),
        refused("back", WEBHOOK_REFUSAL),
    ],
    "ResourceQuota/cap over-quota cluster Deployment/back Deployment/front": [
        refused(name, "exceeded quota: cap, requested: pods=1") for name in ("front", "back")
    ],
    "HorizontalPodAutoscaler/gone missing-object manifest": [scaler("gone")],
    "HorizontalPodAutoscaler/front cannot-scale manifest": [*UP, scaler("front", "FailedGetResourceMetric")],
    "APIService/v1beta1.metrics.k8s.io cannot-scale cluster "
    "HorizontalPodAutoscaler/back HorizontalPodAutoscaler/front": [
        *UP,
        *app("back", running()),
        *(scaler(name, "FailedGetResourceMetric", NO_METRICS) for name in ("front", "back")),
    ],
    "PodDisruptionBudget/keep blocks-evictions manifest": [*UP, budget("front", minAvailable="60%")],
    "PodDisruptionBudget/keep selects-nothing manifest": [*UP, budget("frnt", maxUnavailable=1)],
    "PersistentVolumeClaim/data claim-unbound manifest Deployment/front": [
        claim("data", "gone"),
        *app(
            "front",
            pending("pod has unbound immediate PersistentVolumeClaims"),
            pod={"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]},
        ),
    ],
    "CronJob/nightly crashing application": schedule(),
    "Quorum/db crashing application Pod/db-0 Pod/db-1": [
        pod | {"metadata": pod["metadata"] | {"ownerReferences": [{"kind": "Quorum", "name": "db"}]}}
        for pod in app("db", crashing(), crashing())[1:]
    ],
}


@pytest.mark.parametrize("state", HEALTHY)
def test_a_healthy_cluster_raises_no_alarm(state):
    stale = Event(Ref("Pod", "front-0", "default"), "FailedScheduling", "0/1 nodes are available", last_seen=LONG_AGO)
    assert brief(look(HEALTHY[state], events=[stale])) == []


@pytest.mark.parametrize("expected", FAULTY)
def test_a_fault_is_one_cause_at_its_root(expected):
    found = look(FAULTY[expected])
    assert brief(found) == [expected]
    assert diagnose_cluster(found)[0].evidence


def test_a_young_pod_is_starting_and_an_old_one_is_a_fault():
    young = look(app("front", running(False) | {"startTime": stamp(10)}))
    assert (brief(young), young.starting) == ([], (Ref("Deployment", "front", "default"),))
    assert brief(look(app("front", running(False)))) == ["Deployment/front not-ready unknown"]


def test_callers_of_a_dead_dependency_are_one_cause_only_if_their_logs_say_so():
    callers = [body for name in ("a", "b") for body in app(name, crashing(), **calling("store"))]
    bodies = [*callers, *app("store"), service("store")]
    assert brief(look(bodies, "dial store:80: connection refused")) == [
        "Deployment/store scaled-to-zero dependency Deployment/a Deployment/b Service/store"
    ]
    assert brief(look(bodies, "panic: index out of range")) == [
        f"Deployment/{name} crashing application" for name in "ab"
    ]


def test_callers_of_one_outside_host_are_one_cause():
    callers = [body for name in ("a", "b") for body in app(name, crashing(), **calling("db.example.com"))]
    found = look(callers, "could not connect to db.example.com")
    assert brief(found) == ["Host/db.example.com dependency-down dependency Deployment/a Deployment/b"]


def test_workloads_that_wait_on_each_other_are_one_cause():
    bodies = [*app("aa", crashing(), **calling("bb")), *app("bb", crashing(), **calling("aa"))]
    found = look([*bodies, service("aa"), service("bb")], "connection refused")
    assert brief(found) == ["Deployment/aa crashing application Deployment/bb Service/aa Service/bb"]


def test_a_cronjob_that_cannot_make_jobs():
    ref = Ref("CronJob", "nightly", "default")
    refusal = Event(ref, "FailedCreate", "denied by policy", last_seen=stamp(30))
    assert brief(look(schedule()[:1], events=[refusal])) == ["CronJob/nightly jobs-refused manifest"]
    assert brief(look(schedule({"lastScheduleTime": stamp()})[:1], events=[refusal])) == []


def test_unseen_is_not_missing():
    bodies = [*app("front", running(), **FROM_MAP), ingress("gone", ingressClassName="gone"), webhook("gone")]
    assert brief(look(bodies, not_seen=["ConfigMap", "Service", "IngressClass"])) == []


def test_one_namespace_is_not_blamed_for_what_is_wrong_elsewhere():
    assert brief(look([node("node-9", Ready="False"), webhook("gone")], namespace="other")) == []
