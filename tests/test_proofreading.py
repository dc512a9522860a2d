"""The narrow question to a small model: which line of the settings is wrong, and what should it read?"""

import json

import pytest
from incidents import added_lines, answer, config_map, crashing, deployment, env, service, write_incident
from model_server import scripted_model

import lads

PROGRAM = 'import os\nropes = json.loads(os.environ["ROPES"])\nprint("up")\n'


def with_files(files, **container):
    volume = {"volumes": [{"name": "f", "configMap": {"name": "f"}}]}
    mounts = [{"name": "f", "mountPath": "/etc/hoist"}]
    return [deployment(pod=volume, volumeMounts=mounts, **container), config_map("f", files)]


def asked(folder, manifests, log, *corrections, **server_options):
    replies = [{"wrong": each[0], "corrected": each[1]} if isinstance(each, tuple) else each for each in corrections]
    with scripted_model(replies, proofreads=True, **server_options) as server:
        incident = write_incident(folder, manifests, **crashing(log))
        return lads.fix(incident, base_url=server.url, verify="static", no_candidates=True), server.requests


def offered(request):
    return request["response_format"]["json_schema"]["schema"]["properties"]["wrong"]["enum"]


def removed_lines(result):
    return [line[1:].strip() for line in result.diff.splitlines() if line.startswith("- ")]


CORRECTIONS = {
    "a variable's value": ([deployment(env=env(PACE="0,5"))], "bad float '0,5'", ("PACE=0,5", "PACE=0.5x"), ["0.5x"]),
    "a variable's name": (
        [deployment(env=env(PACING="slow"))],
        "error: no pace, and PACING is unused",
        ("PACING=slow", "PACE=slow"),
        ["PACE"],
    ),
    "a key of a ConfigMap": (
        [deployment(envFrom=[{"configMapRef": {"name": "v"}}]), config_map("v", {"PACING": "slow"})],
        "error: no pace, and PACING is unused",
        ("PACING=slow", "PACE=slow"),
        ["PACE: slow"],
    ),
    "an option's value": (
        [deployment(args=["--rope", "hemp", "--pace", "Slow"])],
        "error: bad pace 'Slow'",
        ("--pace Slow", "--pace slow"),
        ["- slow"],
    ),
    "a file's line": (
        with_files({"main.conf": "rope 12\n  pace Slow\n"}),
        "error in main.conf:2",
        ("pace Slow", "pace slow"),
        ["pace slow"],
    ),
    "a line that is part of another": (
        with_files({"main.conf": "# pace Slow\npace Slow\n"}),
        "error in main.conf:2",
        ("pace Slow", "pace slow"),
        ["pace slow"],
    ),
}


@pytest.mark.parametrize(("manifests", "log", "correction", "ends"), CORRECTIONS.values(), ids=CORRECTIONS)
def test_a_corrected_line_becomes_an_edit_of_that_line(manifests, log, correction, ends, tmp_path):
    result, requests = asked(tmp_path, manifests, log, correction)
    assert (result.outcome, result.findings[0].decided_by, len(requests)) == ("suggested", "model-edit", 1)
    assert all(line.endswith(end) for line, end in zip(added_lines(result), ends, strict=True))


@pytest.mark.parametrize(
    ("manifests", "correction"),
    [
        ([deployment(env=env(PACE="slow"))], ("PACE=slow", "HOOKS=3")),
        ([deployment(args=["--pace=slow"])], ("--pace=slow", "--hooks=3")),
        (with_files({"main.conf": "pace slow\n"}), ("pace slow", "hooks 3")),
    ],
)
def test_a_setting_written_over_another_is_added_beside_it(manifests, correction, tmp_path):
    result, _ = asked(tmp_path, manifests, "error in main.conf:1: slow needs 3 hooks", correction)
    assert "hooks" in added_lines(result)[0].lower()
    assert removed_lines(result) == []


def test_a_line_is_not_silenced_and_the_model_hears_why(tmp_path):
    manifests = with_files({"main.conf": "pace Slow\n"})
    result, requests = asked(
        tmp_path, manifests, "error in main.conf:1", ("pace Slow", "# pace Slow"), ("pace Slow", "pace slow")
    )
    assert added_lines(result) == ["pace slow"]
    assert "not dropped" in requests[1]["messages"][-1]["content"]


def test_only_lines_that_the_error_points_at_are_offered(tmp_path):
    text = "".join(f"setting_{letter} on\n" for letter in "abcdefghijklmnop")
    _, [request] = asked(tmp_path, with_files({"a.conf": text}), "error in a.conf:5", ("setting_e on", "setting_e 1"))
    assert offered(request) == ["setting_d on", "setting_e on"]


def test_with_no_trial_a_line_that_the_error_does_not_quote_is_not_asked_about(tmp_path):
    declining = answer(fix_in="application code")
    result, [request] = asked(tmp_path, [deployment(env=env(PACE="slow"))], "error: the rope's pace broke", declining)
    assert "wrong" not in request["response_format"]["json_schema"]["schema"]["properties"]
    assert result.diff == ""


def test_a_program_is_read_and_not_corrected(tmp_path):
    manifests = with_files({"main.py": PROGRAM}, env=env(ROPES="a,b"))
    _, [request] = asked(tmp_path, manifests, "error: bad ROPES", ("ROPES=a,b", 'ROPES=["a","b"]'))
    assert offered(request) == ["ROPES=a,b"]
    assert 'main.py: ropes = json.loads(os.environ["ROPES"])' in request["messages"][-1]["content"]


def test_what_the_called_server_is_told_is_shown(tmp_path):
    store = [deployment("store", env=env(SHELF_PREFIX="/deep")), service("store")]
    manifests = [deployment(env=env(SHELF="http://store/flat")), *store]
    correction = ("SHELF=http://store/flat", "SHELF=http://store/deep")
    result, [request] = asked(tmp_path, manifests, "error: no shelf at http://store/flat", correction)
    assert "store: SHELF_PREFIX=/deep" in request["messages"][-1]["content"]
    assert added_lines(result) == ["value: http://store/deep"]


def test_no_secret_is_in_the_question_or_its_schema_and_one_in_the_line_is_kept(tmp_path):
    key = "-----BEGIN PRIVATE KEY-----\nc3RvcmUgaGVtcA\nTUlJRXZRSUJBREFO\n-----END PRIVATE KEY-----\n"
    variables = env(STORE="sql://hoist:tar-and-twine@store/x", STORE_PASSWORD="oak")
    manifests = with_files({"key.pem": key}, env=variables, args=["--store-token", "elm-and-ash"])

    def correct(request):
        line = next(each for each in offered(request) if each.startswith("STORE="))
        return {"wrong": line, "corrected": line.replace("sql:", "mysql:")}

    result, [request] = asked(tmp_path, manifests, "error: STORE is not mysql, see line 3", correct)
    assert not any(each in json.dumps(request) for each in ("tar-and", "oak", "elm-and", "c3RvcmUg", "TUlJRXZR"))
    assert result.outcome == "suggested"
    assert "mysql://hoist:" in added_lines(result)[0]


def test_when_no_line_helps_the_whole_workload_is_shown(tmp_path):
    same, edit = (
        ("PACE=quick", "PACE=quick"),
        answer({"field": "env[PACE].value", "set": "slow"}, fix_in="these fields"),
    )
    result, requests = asked(
        tmp_path, [deployment(env=env(PACE="quick"))], "error: quick is not slow", same, same, edit
    )
    assert (added_lines(result), len(requests)) == (["value: slow"], 3)


def test_a_large_model_is_shown_the_whole_workload_at_once(tmp_path):
    edit = answer({"field": "env[PACE].value", "set": "slow"}, fix_in="these fields")
    pages = {"/v1/models": {"data": [{"id": "scripted", "max_model_len": 65536}]}}
    result, requests = asked(tmp_path, [deployment(env=env(PACE="quick"))], "error: not slow", edit, pages=pages)
    assert (added_lines(result), len(requests)) == (["value: slow"], 1)


@pytest.mark.parametrize(
    ("corrected", "is_hiding"), [("pace Slow; return 200", True), ("pace Slow 2>/dev/null", True), ("pace slow", False)]
)
def test_a_correction_that_hides_the_failure_is_high_risk(corrected, is_hiding, tmp_path):
    manifests = with_files({"main.conf": "return 200\npace Slow\n"})
    result, _ = asked(tmp_path, manifests, "error in main.conf:2", ("pace Slow", corrected))
    assert (result.outcome, result.risk == "high") == ("suggested", is_hiding)


@pytest.mark.parametrize(
    ("corrected", "risk"), [("pause 4s", "high"), ("pause 7s", "medium"), ("pause 90ms", "medium")]
)
def test_a_number_that_neither_the_line_nor_the_error_gives_is_high_risk(corrected, risk, tmp_path):
    manifests = with_files({"main.conf": "pause 90s\nrope 4\n"})
    result, _ = asked(tmp_path, manifests, "error in main.conf:1: at most 7s", ("pause 90s", corrected))
    assert result.risk == risk
