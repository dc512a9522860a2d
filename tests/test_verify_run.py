"""`--verify run` from end to end, on real pods. The runs mostly wait, so they are all started together."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from incidents import added_lines, answer, config_map, crashing, deployment, env, service, write_incident
from model_server import scripted_model

import lads

pytestmark = [pytest.mark.rig, pytest.mark.long]

SERVE = "mkdir -p /tmp/w; echo ok > /tmp/w/ready; exec httpd -f -p 7300 -h /tmp/w"
PROBE = {"httpGet": {"path": "/ready", "port": 7300}, "periodSeconds": 1}
FILES = {"volumes": [{"name": "files", "configMap": {"name": "files"}}]}
HERE = {"fix_in": "these fields"}


def server(first="true", name="hoist", **more):
    return deployment(name, **{"command": ["sh", "-ec", f"{first}; {SERVE}"], "readinessProbe": PROBE, **more})


def put(field, value):
    """Whether the schema asks where the cause lies depends on how much the trial's log showed."""

    def reply(request):
        is_asked = "fix_in" in request["response_format"]["json_schema"]["schema"]["properties"]
        return answer({"field": field, "set": value}, **(HERE if is_asked else {}))

    return reply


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
    "target port": ([server(), service(targetPort=7000)], put("spec.ports[0].targetPort", 8080)),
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
        answer(
            {"field": "volumeMounts", "add": {"name": "v", "mountPath": "/var/tmp"}},
            {"field": "volumes", "add": {"name": "v", "emptyDir": {}}},
            **HERE,
        ),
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
HINTED_FAULT = [server('[ "$PACE" = slow ] || { echo "bad PACE: expected slow"; exit 1; }', env=env(PACE="7"))]


@pytest.fixture(scope="module")
def runs(rig, tmp_path_factory):
    def fix(folder, manifests, replies=(), evidence=None, proofreads=False, **options):
        with scripted_model(replies, proofreads=proofreads) as model:
            file = write_incident(folder, manifests, **(evidence or {}))
            result = lads.fix(
                file, base_url=model.url, verify="run", trial="rig", allow_egress=True, kubeconfig=rig, **options
            )
            return result, model.requests

    with ThreadPoolExecutor(4) as pool:

        def start(*arguments, **options):
            return pool.submit(fix, tmp_path_factory.mktemp("run"), *arguments, **options)

        padded = answer({"field": "env[PACE].value", "set": "slow"}, {"field": "env[LANES].value", "set": "3"}, **HERE)
        yield {
            "unknown": start(UNKNOWN_FAULT, [put("env[PACE].value", "fast2"), padded]),
            "damage": start(
                UNKNOWN_FAULT, [put("command[2]", "echo error: no oil in it at all; exit 3")], max_attempts=1
            ),
            "slip": start(UNKNOWN_FAULT, [put("command[1]", "-ecq")], max_attempts=1),
            "lead": start(HINTED_FAULT, no_model=True),
            "two faults": start(TWO_FAULTS),
            "database": start(NEEDS_A_DATABASE, [put("env[PACE].value", "2")], crashing("sh: fast: bad number")),
            "unjudged line": start(
                NEEDS_A_DATABASE,
                [{"wrong": "PACE=fast", "corrected": "PACE=2"}, answer(fix_in="application code")],
                crashing("sh: fast: bad number"),
                proofreads=True,
            ),
            **{
                name: start(manifests, [reply], {"objects": [service("other")]}, no_candidates=True, max_attempts=1)
                for name, (manifests, reply) in WRONG_EDITS.items()
            },
        }


@pytest.mark.parametrize("fault", WRONG_EDITS)
def test_a_plausible_but_wrong_edit_is_refused(runs, fault):
    result, _ = runs[fault].result()
    [attempt] = (each for each in result.attempts if each.edits)
    assert attempt.feedback.startswith("it still fails when run")
    assert (result.outcome, result.diff) == ("unresolved", "")


def test_a_second_fault_is_carried_on_with_and_the_first_edit_kept(runs):
    result, requests = runs["two faults"].result()
    assert (result.outcome, result.proof, requests) == ("fixed", "recovered", [])
    assert [finding.fault for finding in result.findings] == ["missing-file", "read-only-path"]
    assert {"value: /etc/a/rules", "emptyDir: {}"} <= set(added_lines(result))


def test_the_runs_log_is_fed_back_and_a_needless_edit_is_dropped(runs):
    result, requests = runs["unknown"].result()
    assert "invalid PACE fast2" in requests[1]["messages"][-1]["content"]
    assert (result.outcome, result.proof, added_lines(result)) == ("fixed", "recovered", ["value: slow"])


def test_a_lead_or_a_risky_edit_that_only_changes_the_failure_is_not_built_on(runs):
    result, requests = runs["damage"].result()
    tried = [each for each in result.attempts if each.edits]
    assert [each.decided_by for each in tried] == ["code", "model-edit"]
    assert all(each.feedback.startswith("it now fails in another way") for each in tried)
    assert (result.outcome, result.diff, len(requests)) == ("unresolved", "", 1)


def test_a_small_models_edit_that_leads_to_an_unknown_failure_is_not_suggested(runs):
    result, _ = runs["slip"].result()
    assert result.attempts[-1].feedback.startswith("it now fails in another way")
    assert (result.outcome, result.diff) == ("unresolved", "")


def test_a_single_lead_needs_no_model(runs):
    result, _ = runs["lead"].result()
    assert (result.outcome, result.proof, result.findings[0].decided_by) == ("fixed", "recovered", "code")
    assert "slow" in added_lines(result)[0]


def test_a_workload_that_needs_an_absent_database_is_inconclusive(runs):
    result, requests = runs["database"].result()
    trial = next(check for check in result.checks if check.name == "trial")
    assert (result.outcome, trial.status, len(requests)) == ("suggested", "not-run", 1)
    assert "Inconclusive" in trial.detail
    assert "db.example.test" in trial.detail


def test_a_corrected_line_that_the_trial_cannot_judge_is_dropped(runs):
    result, _ = runs["unjudged line"].result()
    assert "Inconclusive" in result.attempts[0].feedback
    assert result.diff == ""
