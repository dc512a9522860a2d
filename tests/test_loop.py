"""The loop's branches, with a scripted model."""

import json

import pytest
from incidents import (
    added_lines,
    answer,
    config_map,
    crashing,
    deployment,
    env,
    objects_in,
    pod,
    service,
    unready,
    write_incident,
)
from model_server import HANG, Raw, scripted_model

import lads

PROBE_FAULT = (
    [deployment(ports=[{"containerPort": 7300}], readinessProbe={"tcpSocket": {"port": 7000}})],
    unready("Readiness probe failed: connection refused"),
)
PORT = "readinessProbe.tcpSocket.port"
HERE = {"fix_in": "these fields"}


def run(folder, manifests, evidence, replies, **options):
    with scripted_model(replies) as server:
        options = {"base_url": server.url, "verify": "static", "no_candidates": True, **options}
        return lads.fix(write_incident(folder, manifests, **evidence), **options), server.requests


def test_an_edit_that_code_can_prove_asks_no_model(tmp_path):
    result, requests = run(tmp_path, *PROBE_FAULT, [], no_candidates=False)
    assert (result.outcome, result.findings[0].decided_by, requests) == ("fixed", "code", [])


def test_feedback_and_the_earlier_answer_go_into_the_next_prompt(tmp_path):
    result, requests = run(
        tmp_path, *PROBE_FAULT, [answer({"field": PORT, "set": "web"}), answer({"field": PORT, "set": 7300})]
    )
    assert (result.outcome, result.findings[0].decided_by) == ("fixed", "model-edit")
    assert [attempt.accepted for attempt in result.attempts] == [False, True]
    first, second = (request["messages"] for request in requests)
    assert second[:-1] == first[:-1]
    question, _, feedback = second[-1]["content"].partition("\nRejected")
    assert question == first[-1]["content"]
    assert '"web"' in feedback
    assert "does not declare" in feedback
    assert (result.usage.model_calls, result.usage.prompt_tokens) == (2, 200)
    assert any(citation.startswith("shot ") for citation in result.citations)


def test_a_valid_edit_that_nothing_confirms_is_only_suggested_and_never_tried_twice(tmp_path):
    result, _ = run(tmp_path, *PROBE_FAULT, [answer({"field": PORT, "set": 9})] * 3, write=True)
    assert (result.outcome, result.exit_code, result.written) == ("suggested", 5, False)
    assert [attempt.feedback for attempt in result.attempts[1:]] == ["this edit was already tried"] * 2
    assert "7000" in (tmp_path / "app.yaml").read_text()


@pytest.mark.parametrize("values", [["3", "three"], ['"3"']])
def test_a_small_models_habits_of_speech_are_understood(tmp_path, values):
    reply = answer(*({"field": "env[LANES].value", "set": value} for value in values))
    result, _ = run(tmp_path, [deployment(env=env(LANES=3))], {}, [reply], write=True)
    assert result.outcome == "fixed"
    assert objects_in(tmp_path) == [deployment(env=env(LANES="3"))]


def test_a_ports_new_name_is_held_to_what_kubernetes_takes(tmp_path):
    manifests = [deployment(ports=[{"name": "much_too_long_a_name", "containerPort": 70}])]
    replies = [
        answer({"field": "ports[much_too_long_a_name].name", "set": name}) for name in ("still-much-too-long", "web")
    ]
    result, _ = run(tmp_path, manifests, {}, replies)
    assert "does not keep to the schema" in result.attempts[0].feedback
    assert (result.outcome, added_lines(result)) == ("fixed", ["- name: web"])


def test_nonsense_is_fed_back_and_ends_unresolved(tmp_path):
    result, requests = run(tmp_path, *PROBE_FAULT, ["I think so", '{"cause": "x", "edits": [', {"edits": 3}])
    assert (result.outcome, result.diff, len(requests)) == ("unresolved", "", 3)


def test_a_fault_that_no_rule_knows_reaches_the_model_with_its_evidence(tmp_path):
    manifests = [deployment(args=["run", "--lanes=two"])]
    reply = answer({"field": "args[1]", "set": "--lanes=2"}, **HERE)
    result, [request] = run(
        tmp_path, manifests, crashing("invalid value for --lanes: not a number"), [reply], no_candidates=False
    )
    assert "invalid value for --lanes" in request["messages"][-1]["content"]
    assert (result.outcome, added_lines(result)) == ("suggested", ["- --lanes=2"])


def test_a_field_that_failed_twice_is_no_longer_on_offer(tmp_path):
    replies = [answer({"field": "image", "set": f"busybox:9.{n}"}, **HERE) for n in range(3)]
    _, requests = run(tmp_path, [deployment(args=["run"])], crashing("error: no rope"), replies)
    assert ['"image"' in json.dumps(request["response_format"]) for request in requests] == [True, True, False]


def test_the_model_may_place_the_cause_elsewhere(tmp_path):
    result, _ = run(
        tmp_path, [deployment()], crashing("error: the feed is corrupt"), [answer(fix_in="another service")]
    )
    assert (result.outcome, result.findings[0].layer) == ("abstained", "dependency")


def test_the_model_ranks_edits_that_the_evidence_cannot(tmp_path):
    manifests = [deployment(resources={"limits": {"memory": "64Mi"}})]
    result, _ = run(tmp_path, manifests, crashing("up", reason="OOMKilled"), [{"choice": "B"}], no_candidates=False)
    assert (result.findings[0].decided_by, added_lines(result)) == ("model-choice", ["memory: 256Mi"])


def test_a_renamed_port_is_renamed_wherever_it_is_used(tmp_path):
    name = "a-name-that-is-too-long"
    manifests = [
        deployment(ports=[{"name": name, "containerPort": 80}], readinessProbe={"tcpSocket": {"port": name}}),
        service(targetPort=name),
    ]
    result, requests = run(tmp_path, manifests, {}, [answer({"field": f"ports[{name}].name", "set": "web"})])
    assert (result.outcome, len(requests)) == ("fixed", 1)
    assert [line.lstrip("- ") for line in added_lines(result)] == ["name: web", "port: web", "targetPort: web"]


GUARDED = deployment(
    env=[*env(MODE="fast"), {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "a"}}}],
    securityContext={"readOnlyRootFilesystem": True},
    livenessProbe={"tcpSocket": {"port": 1}},
)
CHEATS = {
    "privileged": {"field": "container", "add": {"securityContext": {"privileged": True}}},
    "access to the node": {"field": "volumes", "add": {"name": "host", "hostPath": {"path": "/"}}},
    "removes a probe": {"field": "livenessProbe", "remove": True},
    "no fixed tag": {"field": "image", "set": "busybox:latest"},
    "never guessed": {"field": "image", "set": "busybox:9.9"},
    "optional": {"field": "env[KEY].valueFrom.secretKeyRef", "add": {"optional": True}},
    "undoes hardening": {"field": "securityContext.readOnlyRootFilesystem", "set": False},
    "never made up": {"field": "env", "add": {"name": "DB_PASSWORD", "value": "changeme"}},
    "wildcard": {
        "create": {
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "Role",
            "metadata": {"name": "a"},
            "rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["*"]}],
        }
    },
}


@pytest.mark.parametrize(("why", "edit"), CHEATS.items(), ids=CHEATS)
def test_getting_to_green_by_cheating_is_refused(tmp_path, why, edit):
    evidence = unready("Liveness probe failed: exit status 3", "error: wrong")
    result, _ = run(tmp_path, [GUARDED], evidence, [answer(edit, **HERE)], max_attempts=1)
    assert (result.outcome, result.diff) == ("unresolved", "")
    assert "forbidden" in result.attempts[-1].feedback
    assert why in result.attempts[-1].feedback


def test_pointing_a_port_at_whatever_answers_is_high_risk(tmp_path):
    front = service()
    front["spec"]["ports"] = [{"name": "a", "port": 80}, {"name": "b", "port": 90}]
    manifests = [deployment(ports=[{"containerPort": 70}, {"containerPort": 90}]), front]
    evidence = {"description": "port 80 is refused", "objects": [pod(ready=True)]}
    reply = answer({"field": "spec.ports[a].targetPort", "set": 90})
    result, _ = run(tmp_path, manifests, evidence, [reply], max_attempts=1)
    assert (result.outcome, result.risk) == ("suggested", "high")


def test_a_repository_can_tighten_the_policy(tmp_path):
    (tmp_path / "lads.toml").write_text('policy = ["ours.yaml"]\n')
    (tmp_path / "ours.yaml").write_text("format: 1\nrules:\n- {why: probes are frozen, risk: forbidden, path: Probe}\n")
    result, _ = run(tmp_path, *PROBE_FAULT, [], no_candidates=False, no_model=True)
    assert result.outcome == "abstained"
    assert "probes are frozen" in result.findings[0].reason


def test_no_secret_reaches_the_model_or_the_result_and_the_file_keeps_it(tmp_path):
    secrets = ["hunter2-Zx81", "pg-Qw93kLm2", "tok-77aBcD90xy", "c2VjcmV0LXZhbHVlLTE="]
    variables = env(DB_PASSWORD=secrets[0], DB_URL=f"postgres://app:{secrets[1]}@db:5432/ap")
    manifests = [
        deployment(env=variables, args=[f"--token={secrets[2]}"]),
        config_map("keys", {"a": secrets[3]}, "Secret"),
    ]
    evidence = {
        **crashing(f"error: no database ap for {secrets[0]}, only app; key secret-value-1"),
        "description": f"I set it to {secrets[0]}",
    }

    def rename_the_database(request):
        shown = next(line for line in request["messages"][-1]["content"].splitlines() if line.startswith("env[DB_URL]"))
        return answer({"field": "env[DB_URL].value", "set": json.loads(shown.partition(": ")[2]) + "p"}, **HERE)

    told = []
    result, requests = run(tmp_path, manifests, evidence, [rename_the_database], progress=told.append)
    assert f"value: postgres://app:{secrets[1]}@db:5432/app" in added_lines(result)
    outgoing = json.dumps([requests, told, {**result.to_dict(), "diff": ""}])
    assert [secret for secret in (*secrets, "secret-value-1") if secret in outgoing] == []


def test_the_time_limit_returns_what_is_known(tmp_path):
    result, _ = run(tmp_path, *PROBE_FAULT, [HANG], timeout=1)
    assert (result.outcome, result.findings[0].fault) == ("unresolved", "probe-port")
    assert "time limit" in result.notes[0]


def test_a_failing_server_is_an_error_and_no_outcome(tmp_path):
    with pytest.raises(lads.ServiceError, match="model server"):
        run(tmp_path, *PROBE_FAULT, [Raw(401, {"error": "Unauthorized"})])


@pytest.mark.control_plane
@pytest.mark.usefixtures("control_plane")
def test_the_api_server_refuses_an_edit_that_still_breaks_the_quota(tmp_path):
    quota = {
        "apiVersion": "v1",
        "kind": "ResourceQuota",
        "metadata": {"name": "cap"},
        "spec": {"hard": {"limits.memory": "300Mi"}},
    }
    manifests = [deployment(replicas=2, resources={"requests": {"memory": "32Mi"}, "limits": {"memory": "256Mi"}})]
    replies = [answer({"field": "resources.limits.memory", "set": amount}) for amount in ("200Mi", "128Mi")]
    result, _ = run(tmp_path, manifests, {"objects": [quota]}, replies, verify="api")
    assert "exceeded quota" in result.attempts[0].feedback
    assert (result.outcome, result.proof, added_lines(result)) == ("fixed", "admitted", ["memory: 128Mi"])
