"""Trials mostly wait, so all of these start at once and each test collects its own."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from sample_objects import READY, SERVE, cron_job, memory, rbac, service, thing, workload

from lads._clients.cluster import Cluster
from lads._values.errors import InputError
from lads._values.incidents import Access, Evidence
from lads._values.objects import Ref
from lads._values.runtime import Deadline, silent
from lads._verify.trial import Trial

pytestmark = pytest.mark.rig

ROBOT = Ref("ServiceAccount", "robot", "shop")
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, "volumeName": "real-data"}
KILLED_IN_MID_TRIAL = """
import os, pathlib, signal, sys
from sample_objects import workload
from verify.test_trial import Cluster, trial_on

class Fatal(Cluster):
    def create(self, body, **options):
        created = super().create(body, **options)
        if body["kind"] == "Deployment" and not options["dry_run"]:
            print(body["metadata"]["namespace"], flush=True)
            os.kill(os.getpid(), signal.SIGKILL)
        return created

with trial_on(Fatal.connect("rig", pathlib.Path(sys.argv[1]), writable=True)) as trial:
    trial.run([workload("orphan")], [])
"""


class Recording(Cluster):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.sent, self.stored = [], []

    def create(self, body, **options):
        self.sent.append(body)
        created = super().create(body, **options)
        self.stored += [] if options.get("dry_run") else [created]
        return created


class Enforcing(Recording):
    """The rig enforces no policy, so here a pod behind one is sent to a port where nothing listens."""

    def create(self, body, **options):
        fenced = {each["metadata"]["namespace"] for each in self.stored if each["kind"] == "NetworkPolicy"}
        if body["kind"] == "Pod" and body["metadata"]["namespace"] in fenced:
            body = json.loads(json.dumps(body).replace(" 8080 ", " 8081 "))
        return super().create(body, **options)


def trial_on(cluster, live=(), allow_egress=True):
    return Trial(
        cluster, Evidence(tuple(live)), allow_egress=allow_egress, progress=silent, deadline=Deadline.after(400)
    )


def observe(cluster, objects, focus=(), access=(), live=()):
    with trial_on(cluster, live) as trial:
        return trial.run(objects, [item.ref for item in focus], access)


def late_dependency(cluster):
    client = workload("web", f"wget -qO- http://store.shop.svc.cluster.local/ || exit 1; {SERVE}", readinessProbe=READY)
    live = [workload("store", f"sleep 6; {SERVE}", readinessProbe=READY), service("store"), workload("stranger")]
    return observe(cluster, [client, service("web"), workload("broken", "exit 1")], [client], live=live)


def wrong_edits(cluster):
    missing_key = [{"name": "A", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "gone"}}}]
    late_probe = {"tcpSocket": {"port": 9}, "initialDelaySeconds": 10, "periodSeconds": 1, "failureThreshold": 1}
    objects = [
        *(workload("web", readinessProbe=READY), service("port", "web", target=9), service("selector", "nobody")),
        *(thing("ConfigMap", "settings", data={"here": "1"}), workload("key", env=missing_key)),
        workload("tag", image="busybox:none"),
        workload("command", command=["/none"]),
        workload(
            "mount",
            pod={"volumes": [{"name": "v", "configMap": {"name": "settings", "items": [{"key": "x", "path": "x"}]}}]},
            volumeMounts=[{"name": "v", "mountPath": "/v"}],
        ),
        workload("memory", command=["dd", "if=/dev/zero", "of=/dev/null", "bs=200M"], resources=memory("32Mi")),
        cron_job("report", "echo no such table; exit 1"),
    ]
    return observe(cluster, objects), observe(cluster, [workload("late", livenessProbe=late_probe)])


def absent_database(cluster):
    env = [{"name": "DB_HOST", "value": "db.invalid"}]
    return observe(cluster, [workload("web", "exit 1", env=env, envFrom=[{"secretRef": {"name": "login"}}])])


def far_reaching(cluster):
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "reader"}
    subjects = [{"kind": "ServiceAccount", "name": "robot", "namespace": "shop"}, {"kind": "User", "name": "a-person"}]
    pod = {"serviceAccountName": "robot", "volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]}
    objects = [
        thing("ServiceAccount", "robot", metadata={"annotations": {"eks.amazonaws.com/role-arn": "a-role"}}),
        rbac("ClusterRole", "reader", rules=[{"apiGroups": [""], "resources": ["pods/log"], "verbs": ["get"]}]),
        rbac("ClusterRoleBinding", "reader", roleRef=role, subjects=subjects),
        thing("Secret", "login", stringData={"password": "hunter2"}),
        thing("PersistentVolumeClaim", "data", spec=CLAIM),
        thing(
            "Ingress",
            "door",
            "networking.k8s.io/v1",
            spec={"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}},
        ),
        service("web", type="LoadBalancer"),
        workload("web", pod=pod, envFrom=[{"secretRef": {"name": "login"}}], readinessProbe=READY),
    ]
    access = [Access(ROBOT, "get", "pods/log"), Access(ROBOT, "delete", "pods", namespace="shop")]
    return observe(cluster, objects, access=access, live=[thing("ResourceQuota", "cap", spec={"hard": {"pods": "1"}})])


def host_access(cluster):
    return observe(cluster, [workload("agent", pod={"volumes": [{"name": "v", "hostPath": {"path": "/tmp"}}]})])


def egress(cluster):
    with pytest.raises(InputError) as refusal, trial_on(cluster, allow_egress=False):
        pass
    enforcing = Enforcing(cluster._connection, writable=True)
    with trial_on(enforcing, allow_egress=False):
        return str(refusal.value), enforcing


@pytest.fixture(scope="module")
def runs(rig):
    def after_a_kill(cluster):
        command = [sys.executable, "-c", KILLED_IN_MID_TRIAL, rig]
        orphan = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True).stdout.strip()
        assert cluster.get("apps/v1", "Deployment", "orphan", orphan)
        return orphan, observe(cluster, [cron_job("later", "sleep 8")])

    scenarios = (wrong_edits, late_dependency, after_a_kill, far_reaching, egress, absent_database, host_access)
    clusters = {scenario: Recording.connect("rig", rig, writable=True) for scenario in scenarios}
    with ThreadPoolExecutor(len(scenarios)) as pool:
        futures = {
            scenario.__name__: (pool.submit(scenario, cluster), cluster) for scenario, cluster in clusters.items()
        }
        yield lambda name: (futures[name][0].result(), futures[name][1])


def codes(observation):
    return {(str(symptom.ref), symptom.code) for symptom in observation.symptoms}


def test_crashes_while_a_dependency_starts_are_forgiven_and_only_the_focus_is_judged(runs):
    observation, cluster = runs("late_dependency")
    assert (observation.symptoms, observation.lacked) == ((), ())
    assert "Service/web port 80 answered GET / with 200" in observation.exercised
    assert {body["metadata"]["name"] for body in cluster.stored if body["kind"] == "Deployment"} == {
        "web",
        "store",
        "broken",
    }


def test_evidence_speaks_of_the_users_namespace(runs):
    evidence = runs("late_dependency")[0].evidence
    assert (
        {item.ref.namespace for item in evidence.objects}
        == {event.about.namespace for event in evidence.events}
        == {"shop"}
    )
    assert "http://store.shop.svc" in json.dumps([item.body for item in evidence.objects])
    assert any("hello" in log.text for log in evidence.logs)


def test_each_kind_of_wrong_edit_shows_its_own_symptom(runs):
    (observation, _), _ = runs("wrong_edits")
    assert codes(observation) == {
        ("Service/port", "unreachable"),
        ("Service/selector", "no-endpoints"),
        ("Deployment/key", "container-config"),
        ("Deployment/tag", "image-pull"),
        ("Deployment/command", "start-failed"),
        ("Deployment/mount", "mount-failed"),
        ("Deployment/memory", "out-of-memory"),
        ("CronJob/report", "crashing"),
    }
    assert not observation.lacked
    assert any("no such table" in log.text for log in observation.evidence.logs)


def test_the_window_outlasts_a_late_liveness_probe(runs):
    (_, observation), _ = runs("wrong_edits")
    assert codes(observation) == {("Deployment/late", "liveness-killed")}


def test_an_absent_database_is_named_as_lacking(runs):
    observation, _ = runs("absent_database")
    assert codes(observation) == {("Deployment/web", "crashing")}
    assert observation.lacked == (
        "The incident does not show Secret/login, so a stand-in took its place.",
        "Deployment/web names the host db.invalid, which is not part of the trial.",
    )


def test_access_is_asked_of_the_api_and_the_probe_uses_no_quota(runs):
    observation, _ = runs("far_reaching")
    assert [symptom.detail for symptom in observation.symptoms] == ["ServiceAccount/robot cannot delete pods in shop"]
    assert "ServiceAccount/robot may get pods/log at the cluster scope" in observation.exercised
    assert "Service/web port 80 answered GET / with 200" in observation.exercised


def test_nothing_reaches_out_of_the_scratch_namespaces(runs):
    observation, cluster = runs("far_reaching")
    for body in cluster.stored:
        assert body["metadata"]["name" if body["kind"] == "Namespace" else "namespace"].startswith("lads-")
    assert "hunter2" not in json.dumps(cluster.sent)
    for word in ("LoadBalancer", "nodePort", "Ingress", "role-arn", "a-person", "real-data"):
        assert word not in json.dumps(cluster.stored)
    for word in ("cloud identity", "placeholders", "claim data", "Ingress/door"):
        assert word in " ".join(observation.lacked)


def test_host_access_is_refused_and_that_is_the_trials_doing(runs):
    observation, _ = runs("host_access")
    assert codes(observation) == {("Deployment/agent", "pods-refused")}
    assert "baseline Pod Security" in observation.lacked[0]


def test_a_cluster_is_refused_unless_it_stops_a_fenced_pod(runs):
    (message, enforcing), _ = runs("egress")
    assert "does not enforce NetworkPolicy" in message and "--allow-egress" in message
    assert sum(body["kind"] == "Pod" for body in enforcing.stored) == 3


def test_a_later_run_clears_what_a_killed_one_left(runs):
    (orphan, observation), cluster = runs("after_a_kill")
    assert observation.exercised == ("CronJob/later ran to completion",)
    own = [body["metadata"]["name"] for body in cluster.stored if body["kind"] == "Namespace"]
    left = filter(None, (cluster.get("v1", "Namespace", name) for name in (orphan, *own)))
    assert all(body["status"]["phase"] == "Terminating" for body in left)
