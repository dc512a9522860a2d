"""From measurements to findings and actions, with no cluster."""

from dataclasses import replace

import pytest
from incidents import NAMESPACE, added_lines, answer, deployment, pod, put, service, unready, write_incident
from model_server import large_model

from lads._api.fix import fix_incident
from lads._api.settings import load_settings
from lads._evidence.incident_file import read_incident
from lads._evidence.measure import from_metrics_api, load_between, read_counters
from lads._kube.pods import containers
from lads._values.incidents import Load, Measurements, Replies
from lads._values.objects import Ref, Resource

MI = 2**20
HOIST, POD = Ref("Deployment", "hoist", NAMESPACE), "hoist-5f7-x"
LIMITS = {"limits": {"cpu": "200m", "memory": "128Mi"}}
CALM = Load(HOIST, POD, "main", 12, 0.02, 30 * MI, 0.2, 128 * MI, 0.0, 0.0, 0.0, 0.0, 0.02, 0.0)
THROTTLED = replace(CALM, cpu=0.2, throttled=0.9, earlier_cpu=0.19)
APP = [deployment(resources=LIMITS), service()]


def replies(*delays, **more):
    return Replies(HOIST, POD, 80, "/ready", delays, **more)


def fixed(folder, loads=(), asked=(), nodes=(), manifests=APP, evidence=None, **settings):
    running = pod(ready=True) | {"spec": {"nodeName": "n1"}}
    incident = read_incident(write_incident(folder, manifests, **(evidence or {"objects": [running]})), None)
    measurements = Measurements(tuple(loads), tuple(asked), tuple(nodes))
    incident = replace(incident, evidence=replace(incident.evidence, measurements=measurements))
    return fix_incident(incident, load_settings(**{"no_model": True, "verify": "static", **settings}), has_repo=False)


def revision(number, ready=0, **container):
    spec = deployment(**container)["spec"]
    metadata = {
        "name": f"hoist-r{number}",
        "annotations": {"deployment.kubernetes.io/revision": str(number)},
        "ownerReferences": [{"kind": "Deployment", "name": "hoist"}],
    }
    status = {"status": {"readyReplicas": ready}} if ready else {}
    return {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": metadata, "spec": spec, **status}


ACTIONS = {
    "steady demand": ([THROTTLED], "cpu-saturation", "cpu: 400m"),
    "a sudden rise": ([replace(THROTTLED, earlier_cpu=0.02)], "cpu-saturation", "restartedAt"),
    "one pod of two": ([THROTTLED, replace(CALM, pod="twin")], "cpu-saturation", "restartedAt"),
    "only the Metrics API": ([Load(HOIST, POD, "main", 0, 0.19, MI, 0.2, 128 * MI)], "cpu-saturation", "cpu: 400m"),
    "full memory": ([replace(CALM, memory=122 * MI)], "memory-saturation", "memory: 192Mi"),
    "growing memory": ([replace(CALM, memory=122 * MI, memory_growth=20 * MI)], "memory-saturation", "restartedAt"),
    "a burst of I/O": ([replace(THROTTLED, io=80 * MI)], "io-saturation", "restartedAt"),
}


@pytest.mark.parametrize(("loads", "fault", "line"), ACTIONS.values(), ids=ACTIONS)
def test_saturation_gets_an_action_that_is_only_suggested_until_it_is_measured(tmp_path, loads, fault, line):
    result = fixed(tmp_path, loads)
    assert (result.outcome, [each.fault for each in result.findings]) == ("suggested", [fault])
    assert line in added_lines(result)[-1]


ABSTENTIONS = {
    "packet-loss": {"asked": [replies(*[0.01] * 10, 1.0, 1.1, 3.0, lost=2)]},
    "network-delay": {"asked": [replies(*[0.7] * 12)]},
    "node-saturation": {"asked": [replies(*[0.7] * 12)], "nodes": [("n1", 0.98)]},
    "slow-disk": {"loads": [replace(CALM, io=MI, io_wait=0.7)]},
    "io-saturation": {"loads": [replace(CALM, io=80 * MI, earlier_io=75 * MI, io_wait=0.7)]},
}


@pytest.mark.parametrize(("fault", "measured"), ABSTENTIONS.items())
def test_the_network_the_node_and_real_disk_work_get_no_action(tmp_path, fault, measured):
    result = fixed(tmp_path, **{"loads": [CALM], **measured})
    assert (result.outcome, [each.fault for each in result.findings], result.diff) == ("abstained", [fault], "")


@pytest.mark.parametrize(
    "measured",
    [
        {"loads": [replace(CALM, throttled=0.6)]},
        {"loads": [replace(CALM, cpu=3.0, cpu_limit=0, memory=900 * MI, memory_limit=0)]},
        {"loads": [replace(CALM, io=80 * MI, earlier_io=75 * MI)]},
        {"asked": [replies(*[0.01] * 18, 0.9, 1.2)]},
        {"asked": [replies(lost=4)]},
        {"asked": [replies(*[0.01] * 14, *[0.9] * 6, noise=(0.9, 0.8, 1.0))]},
    ],
    ids=["short bursts", "no limits", "a busy database", "two late answers", "a firewall", "a stalling API server"],
)
def test_what_only_looks_like_strain_is_healthy(tmp_path, measured):
    assert fixed(tmp_path, **measured).outcome == "healthy"


def test_a_limit_that_the_last_rollout_cut_is_rolled_back(tmp_path):
    roomy = {"limits": {"cpu": "1", "memory": "128Mi"}}
    history = {"objects": [pod(ready=True), revision(1, resources=roomy), revision(2, resources=LIMITS)]}
    result = fixed(tmp_path, [THROTTLED], [replies(*[0.9] * 12)], evidence=history)
    assert [each.fault for each in result.findings] == ["bad-resources"]
    assert added_lines(result) in (['cpu: "1"'], ["cpu: '1'"])


def test_probes_that_time_out_on_a_throttled_container_are_the_same_fault(tmp_path):
    evidence = unready("Readiness probe failed: context deadline exceeded")
    assert [each.fault for each in fixed(tmp_path, [THROTTLED], evidence=evidence).findings] == ["cpu-saturation"]


def test_the_model_may_not_cure_saturation_by_removing_the_limit(tmp_path):
    with large_model([answer(put("resources.limits.cpu", None))]) as model:
        result = fixed(tmp_path, [THROTTLED], no_model=False, no_candidates=True, base_url=model.url, max_attempts=1)
    assert (result.outcome, result.diff, len(model.requests)) == ("unresolved", "", 1)


def test_a_pod_that_was_ready_and_hangs_is_restarted_unless_it_cannot_reach_something(tmp_path):
    evidence = unready("Readiness probe failed: context deadline exceeded")
    evidence["objects"][0]["status"]["conditions"][0]["lastTransitionTime"] = "2026-01-01T03:00:00Z"
    result = fixed(tmp_path, evidence=evidence)
    assert (result.findings[0].fault, "restartedAt" in result.diff) == ("pod-failure", True)
    evidence["logs"] = {f"{POD}/main": "dial tcp db.example.com:5432: connection refused"}
    assert "restartedAt" not in fixed(tmp_path, evidence=evidence).diff


def test_zero_replicas_are_raised_only_if_somebody_misses_the_pods(tmp_path):
    marks = {"name": "hoist-a", "labels": {"kubernetes.io/service-name": "hoist"}}
    objects = [service(), {"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "metadata": marks}]
    manifests = [deployment(replicas=0), service()]
    assert fixed(tmp_path, manifests=manifests, evidence={"objects": objects}).outcome == "abstained"
    reported = fixed(tmp_path, manifests=manifests, evidence={"objects": objects, "target": "deploy/hoist"})
    assert added_lines(reported) == ["replicas: 1"]


def counters(at, container_id, **values):
    labels = f'container="main",id="/kubepods.slice/cri-containerd-{container_id}.scope",pod="{POD}"'
    return "".join(f"container_{name}{{{labels}}} {value} {at * 1000}\n" for name, value in values.items())


def test_two_readings_of_the_kubelets_counters_give_rates():
    own, old = "a" * 64, "b" * 64
    first = counters(1100, own, cpu_usage_seconds_total=2, start_time_seconds="1e+03", fs_writes_bytes_total=0)
    last = counters(1110, old, cpu_usage_seconds_total=900) + counters(
        1110,
        own,
        cpu_usage_seconds_total=4,
        cpu_cfs_periods_total=100,
        cpu_cfs_throttled_periods_total=80,
        memory_working_set_bytes=120 * MI,
        memory_total_active_file_bytes=100 * MI,
        fs_writes_bytes_total=300 * MI,
        pressure_io_waiting_seconds_total=5,
    )
    (container,) = containers(Resource.of(APP[0]))
    load = load_between(read_counters(first)[own], read_counters(last)[own], HOIST, container)
    assert (load.cpu, load.earlier_cpu, load.throttled, load.cpu_limit) == pytest.approx((0.2, 0.02, 0.8, 0.2))
    assert (load.memory, load.io, load.io_wait) == (20 * MI, 30 * MI, 0.5)


def test_the_metrics_api_gives_use_against_limits():
    class Metrics:
        def get(self, *_):
            return {"containers": [{"name": "main", "usage": {"cpu": "190000000n", "memory": "2048Ki"}}]}

    running = Resource.of(pod() | {"spec": APP[0]["spec"]["template"]["spec"]})
    (load,) = from_metrics_api(Metrics(), {HOIST: [running]})
    assert (load.cpu, load.memory, load.cpu_limit, load.throttled) == (pytest.approx(0.19), 2 * MI, 0.2, None)


def test_a_container_that_runs_its_neighbours_program_gets_its_own_and_keeps_its_ports(tmp_path):
    probe = {"httpGet": {"path": "/", "port": 7100}}
    manifests = [deployment(command=["/bin/crane"], readinessProbe=probe), deployment("crane", command=["/bin/crane"])]
    evidence = unready("Readiness probe failed: dial tcp 10.0.0.1:7100: connection refused", "listening on port 7200")
    result = fixed(tmp_path, manifests=manifests, evidence=evidence)
    assert (result.outcome, added_lines(result)) == ("suggested", ["- /bin/hoist"])
