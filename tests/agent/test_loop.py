"""The loop's branches, with a scripted model."""

import json
import re
import subprocess

import pytest
from incidents import (
    ELSEWHERE,
    added_lines,
    answer,
    config_map,
    correction,
    crashing,
    deployment,
    env,
    fix_by_code,
    objects_in,
    pod,
    put,
    service,
    setting,
    swap,
    unready,
    waiting,
    write_incident,
)
from model_server import HANG, Raw, large_model, scripted_model

import lads
from lads._agent.trajectories import save_trajectory as saved
from lads._api.fix import Decision, fix_incident
from lads._api.settings import load_settings
from lads._clients.cache import Cache
from lads._evidence.incident_file import read_incident
from lads._sources.yaml_writer import to_yaml

PROBE_FAULT = (
    [deployment(ports=[{"containerPort": 7300}], readinessProbe={"tcpSocket": {"port": 7000}})],
    unready("Readiness probe failed: connection refused"),
)
UNKNOWN_FAULT = ([deployment(args=["run", "--lanes=two"])], crashing("invalid value for --lanes: not a number"))
PORT = "readinessProbe.tcpSocket.port"
TWO_LANES = answer(swap("--lanes=two", "--lanes=2"))
WELL = {"description": "checkout is slow for some users", "objects": [pod(ready=True)]}


def run(folder, manifests, evidence, replies, model=large_model, objections=(), **options):
    with model(replies, objections=objections) as server:
        options = {"base_url": server.url, "verify": "static", **options}
        return lads.fix(write_incident(folder, manifests, **evidence), **options), server


def heard(server, turn):
    return server.requests[turn]["messages"][-1]["content"]


def test_an_edit_that_code_can_prove_asks_no_model(tmp_path):
    result, server = run(tmp_path, *PROBE_FAULT, [])
    assert (result.outcome, result.findings[0].decided_by, server.requests) == ("fixed", "code", [])


def test_feedback_follows_the_earlier_answer_in_one_history(tmp_path):
    result, server = run(
        tmp_path, *PROBE_FAULT, [answer(put(PORT, "web")), answer(put(PORT, 7300))], no_candidates=True
    )
    assert (result.outcome, result.findings[0].decided_by) == ("fixed", "model-edit")
    assert [attempt.accepted for attempt in result.attempts] == [False, True]
    first, second = (request["messages"] for request in server.requests)
    assert second[:2] == first
    assert "does not declare" in heard(server, 1)
    assert (result.usage.model_calls, result.usage.prompt_tokens) == (3, 300)


def test_a_rejected_edit_is_not_tried_again(tmp_path):
    result, _ = run(tmp_path, *PROBE_FAULT, [answer(put(PORT, "web"))] * 3, no_candidates=True)
    assert [each.feedback for each in result.attempts[1:]] == ["this edit was already tried"] * 2


def test_a_fault_that_no_rule_knows_reaches_the_model_with_its_evidence_and_its_file(tmp_path):
    result, server = run(tmp_path, *UNKNOWN_FAULT, [TWO_LANES], write=True, hint="we run two lanes")
    assert all(text in heard(server, 0) for text in ("invalid value for --lanes", "- --lanes=two", "we run two lanes"))
    assert (result.outcome, result.exit_code, added_lines(result)) == ("suggested", 5, ["- --lanes=2"])
    assert (result.written, objects_in(tmp_path)) == (False, UNKNOWN_FAULT[0])


def test_accept_writes_a_suggestion_and_never_a_forbidden_edit(tmp_path):
    cheat = answer(put("securityContext.privileged", True))
    refused, _ = run(tmp_path, *UNKNOWN_FAULT, [cheat], accept=True, max_attempts=1)
    assert (refused.written, objects_in(tmp_path)) == (False, UNKNOWN_FAULT[0])
    result, _ = run(tmp_path, *UNKNOWN_FAULT, [TWO_LANES], accept=True)
    assert (result.outcome, result.written) == ("suggested", True)
    assert objects_in(tmp_path) == [deployment(args=["run", "--lanes=2"])]


def test_a_person_refuses_with_a_reason_and_accepts_the_next_edit(tmp_path):
    manifests, evidence = UNKNOWN_FAULT
    incident = read_incident(write_incident(tmp_path, manifests, **evidence))
    decisions = iter([Decision(hint="there are three lanes"), Decision(accept=True)])
    with large_model([TWO_LANES, TWO_LANES, answer(swap("=two", "=3"))]) as server:
        settings = load_settings(base_url=server.url, verify="static")
        result = fix_incident(incident, settings, has_repo=False, steer=lambda _: next(decisions))
    assert "there are three lanes" in heard(server, 1)
    assert "a person has refused this edit" in heard(server, 2)
    assert (result.written, objects_in(tmp_path)) == (True, [deployment(args=["run", "--lanes=3"])])


def test_the_commit_that_last_changed_the_file_is_shown_and_its_revert_offered(tmp_path):
    for lanes, subject in (("2", "Start"), ("two", "Spell the lanes out")):
        write_incident(tmp_path, [deployment(args=["run", f"--lanes={lanes}"])])
        for words in (["init", "-q"], ["add", "app.yaml"], ["commit", "-qm", subject]):
            git = ["git", "-c", "user.name=lads", "-c", "user.email=lads@example.test"]
            subprocess.run([*git, *words], cwd=tmp_path, check=True)
    result, server = run(tmp_path, *UNKNOWN_FAULT, ["nonsense"], max_attempts=1)
    assert "Spell the lanes out" in heard(server, 0)
    assert "- --lanes=2" in heard(server, 0)
    assert "git revert" in result.findings[0].next_steps[-1]


def test_the_model_is_asked_where_a_rule_abstains_and_hears_its_reading(tmp_path):
    fault = (
        [deployment(image="busybox:9")],
        waiting("ImagePullBackOff", 'Back-off pulling image "busybox:9": not found'),
    )
    by_code = fix_by_code(tmp_path, *fault)
    result, server = run(tmp_path, *fault, [answer(action="ask", next_step="Which tag was built?")])
    assert by_code.outcome == "abstained"
    assert by_code.findings[0].summary in heard(server, 0)
    assert (result.outcome, result.findings[0].next_steps) == ("abstained", ("Which tag was built?",))


@pytest.mark.parametrize("model", [large_model, scripted_model])
def test_where_the_model_finds_nothing_the_rules_reading_stands(tmp_path, model):
    fault = [deployment(resources={"limits": {"memory": "64Mi"}})], crashing("up", reason="OOMKilled")
    by_code = fix_by_code(tmp_path, *fault)
    result, server = run(tmp_path, *fault, ["nonsense"] * 3, model)
    assert (len(server.requests), result.outcome, result.diff) == (3, "suggested", by_code.diff)


def test_the_model_may_place_the_cause_elsewhere(tmp_path):
    result, _ = run(tmp_path, *UNKNOWN_FAULT, [answer(action="elsewhere", layer="dependency")])
    assert (result.outcome, result.findings[0].layer, result.diff) == ("abstained", "dependency", "")


def test_a_complaint_that_nothing_explains_is_never_healthy(tmp_path):
    result = fix_by_code(tmp_path, [deployment()], WELL)
    assert result.outcome == "abstained"
    assert "the status of 1 pods" in result.findings[0].reason


def test_a_report_of_restarts_is_healthy_once_the_pods_are_well(tmp_path):
    assert (
        fix_by_code(tmp_path, [deployment()], WELL | {"description": "It restarted. Is it bad?"}).outcome == "healthy"
    )


def test_the_model_may_find_nothing_wrong_only_where_the_status_agrees(tmp_path):
    healthy = answer(action="healthy")
    assert run(tmp_path, [deployment()], WELL, [healthy])[0].outcome == "healthy"
    result, server = run(tmp_path, *UNKNOWN_FAULT, [healthy] * 3)
    assert result.outcome == "abstained"
    assert "crashing" in heard(server, 1)


@pytest.mark.parametrize(
    "slip", [("  name: hoist", "\tname: hoist"), ("image:", "imagePullPolicy: always\n          image:")]
)
def test_a_slip_in_the_file_does_not_hide_a_crash(tmp_path, slip):
    text = to_yaml(deployment()).replace(*slip, 1)
    result = fix_by_code(tmp_path, text, crashing("panic: assignment to entry in nil map"))
    assert result.outcome == "suggested"
    assert [each.outcome for each in result.findings] == ["fixed", "unresolved"]


def test_every_one_of_many_faults_is_mended(tmp_path):
    result = fix_by_code(tmp_path, [deployment(f"app-{number}", env=env(LANES=3)) for number in range(23)])
    assert (result.outcome, len(added_lines(result))) == ("fixed", 23)


def test_a_review_sees_only_the_complaint_and_the_diff_and_can_only_lower(tmp_path):
    replies = [answer(put(PORT, 7300), cause="trust me"), answer(action="keep")]
    result, server = run(tmp_path, *PROBE_FAULT, replies, objections=["hidden"], no_candidates=True)
    assert (result.outcome, result.risk) == ("suggested", "high")
    [review] = server.reviews
    assert re.search(r"\n\+ +port: 7300", review["messages"][-1]["content"])
    assert "trust me" not in json.dumps(review)


LOOK = answer(action="look", look=[{"tool": "read", "file": "app.yaml"}])
BAD_MODELS = {
    "nonsense": ["I think so", '{"cause": "x", "edits": [', {"edits": 3}],
    "loops on a tool": [LOOK] * 20,
    "loops on an edit": [answer(swap("no such text", "x"))] * 20,
    "calls tools wrongly": [answer(action="look", look=[{"tool": "shell", "run": "ls"}])] * 20,
    "edits nothing": [answer()] * 20,
    "edits outside": [answer(swap("", "x", file)) for file in ("../other.yaml", "/tmp/lads-test.yaml", ".git/config")],
}


@pytest.mark.parametrize("replies", BAD_MODELS.values(), ids=BAD_MODELS)
def test_a_bad_model_ends_unresolved_within_its_limits(tmp_path, replies):
    result, server = run(tmp_path / "repo", *UNKNOWN_FAULT, replies, accept=True)
    assert (result.outcome, result.diff, result.written) == ("unresolved", "", False)
    assert len(server.requests) <= 9
    assert sorted(each.name for each in tmp_path.rglob("*")) == ["app.yaml", "incident.json", "repo"]


def test_tools_read_the_repo_and_the_incident_and_nothing_else(tmp_path):
    (tmp_path / "private.txt").write_text("not yours")
    (tmp_path / "repo").mkdir()
    (tmp_path / "repo" / "NOTES.md").write_text("Lanes are a number.\npassword: Zq83kLm2pW\n")
    calls = [
        {"tool": "search", "text": "lanes are"},
        {"tool": "read", "file": "NOTES.md"},
        {"tool": "get", "kind": "deployment", "name": "hoist"},
        {"tool": "logs", "name": "hoist"},
        {"tool": "read", "file": "../private.txt"},
    ]
    result, server = run(tmp_path / "repo", *UNKNOWN_FAULT, [answer(action="look", look=calls), ELSEWHERE])
    wanted = ("NOTES.md:1: Lanes are", "password: <secret-", "kind: Deployment", "invalid value", "Error: ")
    seen = heard(server, 1).split("--- call ")[1:]
    assert [text in each for text, each in zip(wanted, seen, strict=True)] == [True] * 5
    assert "NOTES.md" in result.citations


def test_in_a_large_repo_the_brief_keeps_to_its_budget_and_holds_the_line_that_matters(tmp_path):
    settings = "".join(f"option_{number} {number}\n" for number in range(1500)).replace("option_900 ", "berth_depth ")
    mounted = {"volumes": [{"name": "files", "configMap": {"name": "files"}}]}
    others = [deployment(f"other-{number}") for number in range(150)]
    manifests = [*others, deployment(pod=mounted), config_map("files", {"app.conf": settings})]
    _, server = run(tmp_path, manifests, crashing("fatal: berth_depth is over 500"), [ELSEWHERE])
    assert "berth_depth 900" in heard(server, 0)
    assert len(heard(server, 0)) < 24_000


def test_a_small_model_corrects_a_line_and_a_new_name_goes_wherever_it_is_used(tmp_path):
    name = "a-name-that-is-too-long"
    manifests = [
        deployment(ports=[{"name": name, "containerPort": 80}], readinessProbe={"tcpSocket": {"port": name}}),
        service(targetPort=name),
    ]
    result, server = run(tmp_path, manifests, {}, [correction((f"name: {name}", "web"))], scripted_model)
    assert (result.outcome, len(server.requests), server.reviews) == ("fixed", 1, [])
    assert [line.lstrip("- ") for line in added_lines(result)] == ["name: web", "port: web", "targetPort: web"]


def test_a_small_models_new_name_is_held_to_what_kubernetes_takes(tmp_path):
    manifests = [deployment(ports=[{"name": "much_too_long_a_name", "containerPort": 70}])]
    replies = [correction(("much_too", name)) for name in ("still-much-too-long", "web")]
    result, server = run(tmp_path, manifests, {}, replies, scripted_model)
    assert "{0,13}" in json.dumps(server.requests[0]["response_format"])
    assert (result.outcome, added_lines(result)) == ("fixed", ["- name: web"])


def test_a_small_models_correction_keeps_the_lines_comment(tmp_path):
    text = to_yaml(deployment(env=env(LANES=3))).replace("value: 3", "value: 3  # the harbour's most")
    result, _ = run(tmp_path, text, {}, [correction(("value: 3", '"3"'))], scripted_model, no_candidates=True)
    assert added_lines(result) == ['value: "3"  # the harbour\'s most']


def test_a_small_models_guess_that_nothing_confirms_is_words_and_no_diff(tmp_path):
    result, _ = run(tmp_path, *UNKNOWN_FAULT, [setting("--lanes", "2")], scripted_model)
    assert (result.outcome, result.diff) == ("unresolved", "")
    assert "nothing confirms: scripted Set --lanes to 2." in result.notes[0]


def test_the_conversation_is_saved_redacted(tmp_path, monkeypatch):
    monkeypatch.setattr("lads._api.fix.save_trajectory", lambda model, _: saved(model, Cache(tmp_path / "cache")))
    run(tmp_path, [deployment(env=env(DB_PASSWORD="hunter2-Zx81"))], crashing("error: no rope"), [ELSEWHERE])
    [file] = (tmp_path / "cache" / "trajectories").iterdir()
    [conversation] = json.loads(file.read_text())["conversations"]
    assert [each["role"] for each in conversation] == ["system", "user", "assistant"]
    assert "hunter2" not in file.read_text()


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
        shown = next(line for line in request["messages"][-1]["content"].splitlines() if "value: postgres" in line)
        return answer(swap(shown, f"{shown}p"))

    told = []
    result, server = run(tmp_path, manifests, evidence, [rename_the_database], progress=told.append)
    assert f"value: postgres://app:{secrets[1]}@db:5432/app" in added_lines(result)
    outgoing = json.dumps([server.requests, server.reviews, told, {**result.to_dict(), "diff": ""}])
    assert [secret for secret in (*secrets, "secret-value-1") if secret in outgoing] == []


def test_the_time_limit_returns_what_is_known(tmp_path):
    result, _ = run(tmp_path, *PROBE_FAULT, [HANG], timeout=1, no_candidates=True)
    assert (result.outcome, result.findings[0].fault) == ("unresolved", "probe-port")
    assert "time limit" in result.notes[0]


def test_a_failing_server_is_an_error_and_no_outcome(tmp_path):
    with pytest.raises(lads.ServiceError, match="model server"):
        run(tmp_path, *UNKNOWN_FAULT, [Raw(401, {"error": "Unauthorized"})])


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
    replies = [answer(put("resources.limits.memory", amount)) for amount in ("200Mi", "128Mi")]
    result, _ = run(tmp_path, manifests, {"objects": [quota]}, replies, verify="api", no_candidates=True)
    assert "exceeded quota" in result.attempts[0].feedback
    assert (result.outcome, result.proof, added_lines(result)) == ("fixed", "admitted", ["memory: 128Mi"])
