"""`--verify run` from end to end, on real pods. The runs mostly wait, so they are all started together."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from incidents import (
    ELSEWHERE,
    added_lines,
    answer,
    config_map,
    crashing,
    deployment,
    env,
    pod,
    put,
    service,
    setting,
    write_incident,
)
from model_server import large_model, scripted_model

import lads

pytestmark = [pytest.mark.rig, pytest.mark.long]

SERVE = "mkdir -p /tmp/w; echo ok > /tmp/w/ready; exec httpd -f -p 7300 -h /tmp/w"
PROBE = {"httpGet": {"path": "/ready", "port": 7300}, "periodSeconds": 1}
FILES = {"volumes": [{"name": "files", "configMap": {"name": "files"}}]}


def server(first="true", name="hoist", **more):
    return deployment(name, **{"command": ["sh", "-ec", f"{first}; {SERVE}"], "readinessProbe": PROBE, **more})


# Each fault with an edit that passes every static check and does not cure it.
WRONG_EDITS = {
    "probe port": (
        [server(ports=[{"containerPort": 7300}], readinessProbe={**PROBE, "httpGet": {"port": 70}})],
        put("readinessProbe.httpGet.port", 7301),
    ),
    "probe path": (
        [server(readinessProbe={**PROBE, "httpGet": {"path": "/redy", "port": 7300}})],
        put("readinessProbe.httpGet.path", "/readyz"),
    ),
    "target port": ([server(), service(targetPort=7000)], put("spec.ports[0].targetPort", 8080, "Service/hoist")),
    "memory": (
        [
            server(
                "echo loading 96 MiB; dd if=/dev/zero of=/dev/null bs=96M count=1",
                resources={"limits": {"memory": "32Mi"}},
            )
        ],
        put("resources.limits.memory", "48Mi"),
    ),
    "slow start": (
        [
            server(
                "for n in 1 2 3 4 5 6 7 8; do echo step $n of 8; sleep 2; done",
                livenessProbe={**PROBE, "failureThreshold": 2},
            )
        ],
        put("livenessProbe.initialDelaySeconds", 1),
    ),
    "host": (
        [
            server("wget -qO- $URL", env=env(URL="http://stor/ready")),
            server(name="store"),
            service("store", targetPort=7300),
        ],
        put("env[URL].value", "http://stores/ready"),
    ),
    "file": (
        [
            server(
                "cat $FILE",
                env=env(FILE="/etc/b/rules"),
                pod=FILES,
                volumeMounts=[{"name": "files", "mountPath": "/etc/a"}],
            ),
            config_map("files", {"rules": "x"}),
        ],
        put("volumeMounts[files].mountPath", "/etc/c"),
    ),
    "read-only root": (
        [server(securityContext={"readOnlyRootFilesystem": True})],
        put("volumeMounts[]", {"name": "v", "mountPath": "/var/tmp"}),
        put("spec.template.spec.volumes[]", {"name": "v", "emptyDir": {}}),
    ),
}

TWO_FAULTS = [
    server(
        "cat $FILE",
        env=env(FILE="/etc/b/rules"),
        pod=FILES,
        volumeMounts=[{"name": "files", "mountPath": "/etc/a"}],
        securityContext={"readOnlyRootFilesystem": True},
    ),
    config_map("files", {"rules": "x"}),
]
NEEDS_A_DATABASE = [
    server("nc -w 2 $DB_HOST 5432 </dev/null; test $PACE -gt 0", env=env(DB_HOST="db.example.test", PACE="fast"))
]
UNKNOWN_FAULT = [
    server(
        '[ "$PACE" = slow ] || { echo "invalid PACE $PACE, only slow works"; exit 1; }', env=env(PACE="fast", LANES="2")
    )
]
GREETING = [
    server("mkdir /tmp/www; echo $GREETING > /tmp/www/hello; httpd -p 7400 -h /tmp/www", env=env(GREETING="bye")),
    service(targetPort=7400),
]
HELLO = {"kind": "http", "target": "Service/hoist", "send": "GET /hello", "expect": "ahoy"}
COMPLAINT = {"description": "/hello says the wrong thing", "objects": [pod(ready=True)]}
SHARING = server(pod={"volumes": [{"name": "store", "persistentVolumeClaim": {"claimName": "store"}}]})


def stuck(is_old_ready):
    def revision(name, number, ready):
        owners = [{"kind": "Deployment", "name": "hoist"}]
        metadata = {
            "name": name,
            "ownerReferences": owners,
            "annotations": {"deployment.kubernetes.io/revision": number},
        }
        spec = {"template": SHARING["spec"]["template"]}
        return {
            "apiVersion": "apps/v1",
            "kind": "ReplicaSet",
            "metadata": metadata,
            "spec": spec,
            "status": {"readyReplicas": ready},
        }

    evidence = crashing("error: another process holds the store")
    evidence["objects"] += [revision("hoist-4e6", "1", int(is_old_ready)), revision("hoist-5f7", "2", 0)]
    return evidence


@pytest.fixture(scope="module")
def runs(rig, tmp_path_factory):
    def fix(folder, manifests, replies=(), evidence=None, model=large_model, objections=(), **options):
        with model(replies, objections=objections) as served:
            file = write_incident(folder, manifests, **(evidence or {}))
            trial = {"verify": "run", "trial": "rig", "allow_egress": True, "kubeconfig": rig}
            return lads.fix(file, base_url=served.url, **trial, **options), served.requests

    def greet(word, *probes):
        return answer(put("env[GREETING].value", word), probes=list(probes))

    with ThreadPoolExecutor(4) as pool:

        def start(*arguments, **options):
            return pool.submit(fix, tmp_path_factory.mktemp("run"), *arguments, **options)

        keep = answer(action="keep")
        yield {
            "probed": start(GREETING, [greet("hi", HELLO), greet("ahoy")], COMPLAINT),
            "weakened": start(
                GREETING, [greet("hi", HELLO), greet("hey", HELLO | {"expect": "hey"})], COMPLAINT, max_attempts=2
            ),
            "unprobed": start(GREETING, [greet("ahoy"), keep], COMPLAINT),
            "small": start(
                UNKNOWN_FAULT, [*[setting("PACE", "fast2")] * 2, *[setting("PACE", "slow")] * 2], model=scripted_model
            ),
            "two faults": start(TWO_FAULTS),
            "objected": start(WRONG_EDITS["read-only root"][0], [ELSEWHERE], objections=["data"]),
            "overlap": start(
                [SHARING], [answer(put("spec.strategy.type", "Recreate")), keep], stuck(is_old_ready=True)
            ),
            "no overlap": start(
                [SHARING], [answer(put("spec.strategy.type", "Recreate")), keep], stuck(is_old_ready=False)
            ),
            "database": start(
                NEEDS_A_DATABASE, [answer(put("env[PACE].value", "2")), keep], crashing("sh: fast: bad number")
            ),
            **{
                name: start(
                    manifests, [answer(*edits)], {"objects": [service("other")]}, no_candidates=True, max_attempts=1
                )
                for name, (manifests, *edits) in WRONG_EDITS.items()
            },
        }


@pytest.mark.parametrize("fault", WRONG_EDITS)
def test_a_plausible_but_wrong_edit_is_refused(runs, fault):
    result, _ = runs[fault].result()
    [attempt] = (each for each in result.attempts if each.edits)
    assert "fails" in attempt.feedback
    assert (result.outcome, result.diff) == ("unresolved", "")


def test_a_second_fault_is_carried_on_with_and_the_first_edit_kept(runs):
    result, requests = runs["two faults"].result()
    assert (result.outcome, result.proof, requests) == ("fixed", "recovered", [])
    assert [finding.fault for finding in result.findings] == ["missing-file", "read-only-path"]
    assert {"value: /etc/a/rules", "emptyDir: {}"} <= set(added_lines(result))


def test_a_complaint_that_no_status_shows_is_the_test(runs):
    result, requests = runs["probed"].result()
    assert "failed before, failed after" in requests[1]["messages"][-1]["content"]
    assert (result.outcome, result.proof, added_lines(result)) == ("fixed", "recovered", ["value: ahoy"])
    assert [(each.before, each.after) for each in result.probes] == [("failed", "passed")]


def test_a_rules_edit_that_only_a_run_speaks_for_is_reviewed(runs):
    result, [request] = runs["objected"].result()
    assert "the review objects" in request["messages"][-1]["content"]
    assert (result.outcome, result.diff) == ("abstained", "")


def test_a_pod_that_fails_only_beside_the_old_one_is_cured_by_letting_that_go_first(runs):
    assert [runs[name].result()[0].outcome for name in ("overlap", "no overlap")] == ["fixed", "suggested"]


def test_a_probe_cannot_be_taken_back(runs):
    result, _ = runs["weakened"].result()
    assert (result.diff, [each.accepted for each in result.attempts]) == ("", [False, False])


def test_a_pod_that_starts_proves_only_that_it_starts(runs):
    result, requests = runs["unprobed"].result()
    assert "no probe shows the fault" in requests[1]["messages"][-1]["content"]
    assert (result.outcome, added_lines(result)) == ("suggested", ["value: ahoy"])


def test_a_small_model_hears_the_runs_log(runs):
    result, requests = runs["small"].result()
    assert "invalid PACE fast2" in requests[2]["messages"][-1]["content"]
    assert (result.outcome, result.proof, added_lines(result)) == ("fixed", "recovered", ["value: slow"])


def test_a_trial_that_cannot_judge_is_no_mark_against_the_edit(runs):
    result, requests = runs["database"].result()
    trial = next(check for check in result.checks if check.name == "trial")
    assert (result.outcome, trial.status) == ("suggested", "not-run")
    assert "db.example.test" in trial.detail
    assert "no mark against the edit" in requests[1]["messages"][-1]["content"]
