"""Planted secrets reach no prompt, message, report or cache, and nothing leaves the machine unasked."""

import base64
import json

import pytest
from command_line import QUICK_FIX, copy_of_example, run
from incidents import answer, config_map, crashing, deployment, env, put, write_incident
from model_server import Raw, large_model, scripted_model

import lads
from lads._api.check import check_paths
from lads._api.settings import load_settings
from lads._sources.yaml_writer import to_yaml
from lads._values.runtime import silent

MARK = "Vq81kzPw"
ONLY_LOOPBACK = """
import os, sys
def stop(event, arguments):
    host = arguments[1][0] if event == "socket.connect" else arguments[0] if event == "socket.getaddrinfo" else None
    if host not in (None, "127.0.0.1", "::1", "localhost"):
        os._exit(99)
sys.addaudithook(stop)
"""


def planted(place):
    return f"{MARK}3{place}"


def leaks(text):
    spellings = (MARK, base64.b64encode(MARK.encode()).decode()[:10])
    return [text[max(0, at - 80) : at + 30] for each in spellings if (at := text.find(each)) >= 0]


def test_no_planted_secret_leaves_a_run_with_a_model(tmp_path, cache):
    variables = env(DB_PASSWORD=planted("env"), DB_URL=f"postgres://app:{planted('url')}@db:5432/ap")
    manifests = [
        deployment(env=variables, args=["--token", planted("flag")], envFrom=[{"configMapRef": {"name": "settings"}}]),
        config_map("keys", {"a": base64.b64encode(planted("data").encode()).decode()}, "Secret"),
        config_map("settings", {"API_KEY": planted("map"), "app.ini": f"[db]\npassword = {planted('ini')}\n"}),
    ]
    log = [f"loaded password={planted('log')}", *["starting"] * 50]
    log += [f"error: DB_URL refused {planted(place)}" for place in ("log", "env", "data", "ini", "pasted", "event")]
    event = {"involvedObject": {"kind": "Pod", "name": "hoist-5f7-x"}, "message": f"hook: token={planted('event')}"}
    evidence = {"events": [event], "output": f"Environment:\n  SMTP_PASSWORD:  {planted('pasted')}\n"}
    write_incident(tmp_path / "repo", manifests, **crashing("\n".join(log)), **evidence, description=planted("map"))
    replies = ["nonsense", answer(put("env[DB_URL].value", "x"))]
    told = []
    with large_model(replies) as server:
        options = {"base_url": server.url, "no_candidates": True, "verify": "static", "progress": told.append}
        result = lads.fix(tmp_path / "repo" / "incident.json", **options)
    assert "<secret-" in json.dumps(server.requests)
    assert leaks(json.dumps([server.requests, server.reviews, told, result.to_dict() | {"diff": ""}])) == []
    stored = (
        file for name in ("embeddings", "index", "scratch", "trajectories") for file in (cache.root / name).rglob("*")
    )
    assert [file for file in stored if file.is_file() and MARK.encode() in file.read_bytes()] == []


def test_the_written_file_keeps_the_secret_that_the_report_hides(tmp_path):
    text = to_yaml(deployment(env=env(DB_PASSWORD=planted("env")), imagePullPolicy="Allways"))
    result = lads.fix(write_incident(tmp_path, text), no_model=True, verify="static", write=True)
    assert (tmp_path / "app.yaml").read_text() == text.replace("Allways", "Always")
    assert leaks(json.dumps(result.to_dict() | {"diff": ""})) == [] and "<secret-1>" in result.redacted_diff


@pytest.mark.parametrize("value", [f"*{MARK}", f"!{MARK}!x y", f'"{MARK}', f"@{MARK}", f"{MARK}: x"])
def test_a_password_that_breaks_the_yaml_is_not_quoted_in_the_complaint(value, tmp_path):
    file = write_incident(
        tmp_path, f"apiVersion: v1\nkind: Secret\nmetadata: {{name: s}}\nstringData:\n  db: {value}\n"
    )
    report = check_paths([tmp_path / "app.yaml"], load_settings(), silent)
    told = []
    result = lads.fix(file, no_model=True, verify="static", progress=told.append)
    assert report.checks[0].status == "failed"
    assert leaks(f"{report} {told} {result.to_dict() | {'diff': ''}}") == []


def test_a_chart_that_prints_a_value_as_it_fails(tmp_path):
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("apiVersion: v2\nname: c\nversion: 1.0.0\n")
    (tmp_path / "values.yaml").write_text(f"password: {planted('values')}\n")
    (tmp_path / "templates" / "a.yaml").write_text('{{ fail (printf "too weak: %s" .Values.password) }}')
    assert "too weak: <secret-1>" in check_paths([tmp_path], load_settings(), silent).checks[0].detail


def test_a_server_that_repeats_its_key_in_an_error(tmp_path, monkeypatch):
    monkeypatch.setenv("LADS_API_KEY", planted("key"))
    refusal = Raw(400, {"error": {"message": f"{planted('key')} has no credit"}})
    with scripted_model([refusal]) as server, pytest.raises(lads.ServiceError, match="no credit") as caught:
        lads.fix(copy_of_example(tmp_path) / "incident.json", base_url=server.url, no_candidates=True, verify="static")
    assert leaks(str(caught.value)) == []


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (QUICK_FIX, 0),
        (("fix", "--incident", "incident.json"), 4),
        ((*QUICK_FIX[:-1], "--no-candidates"), 4),
    ],
    ids=["code alone", "control plane", "model"],
)
def test_offline_with_an_empty_cache_reaches_for_no_host(words, status, tmp_path):
    empty = {"LADS_CACHE_DIR": tmp_path / "cache", "LADS_DATA_DIR": tmp_path / "data"}
    done = run(*words, "--offline", cwd=copy_of_example(tmp_path), variables=empty, prelude=ONLY_LOOPBACK)
    assert done.returncode == status
    assert status == 0 or "--offline forbids" in done.stderr
