"""`lads shots add`."""

import copy

import pytest
from incidents import answer, config_map, crashing, deployment, env, put, unready, write_incident
from model_server import large_model
from typer.testing import CliRunner

import lads
from lads._cli.main import app
from lads._evidence.redaction.redactor import Redactor
from lads._knowledge.shots import read_shots, save_shot, shot_of
from lads._values.objects import Resource
from lads._values.results import Cause

SECRET = "hunter2-Zx81"


def add(incident, folder):
    words = ["shots", "add", "--incident", incident, "--to", folder, "--verify", "static", "--no-model"]
    return CliRunner().invoke(app, list(map(str, words)))


def test_a_confirmed_fix_becomes_a_redacted_shot_that_the_next_prompt_holds(tmp_path):
    probe = {"tcpSocket": {"port": 7000}}
    broken = deployment(ports=[{"containerPort": 7311}], readinessProbe=probe, env=env(DB_PASSWORD=SECRET))
    incident = write_incident(tmp_path / "repo", [broken], **unready("Readiness probe failed: connection refused"))
    source = (tmp_path / "repo" / "app.yaml").read_bytes()
    assert [add(incident, tmp_path / "ours").exit_code for _ in range(2)] == [0, 0]
    [file] = (tmp_path / "ours").iterdir()
    assert SECRET not in file.read_text()
    assert "<secret-" not in file.read_text()
    assert (tmp_path / "repo" / "app.yaml").read_bytes() == source

    with large_model([answer(put("readinessProbe.tcpSocket.port", 7311))]) as server:
        words = ["fix", "--incident", str(incident), "--verify", "static", "--no-candidates"]
        done = CliRunner().invoke(app, [*words, "--shots", str(file.parent), "--base-url", server.url])
    assert done.exit_code == 0
    assert '"readinessProbe.tcpSocket.port" set 7311' in server.requests[0]["messages"][1]["content"]


def test_what_is_not_fixed_is_not_saved(tmp_path):
    done = add(write_incident(tmp_path, [deployment()], **crashing("error: no rope")), tmp_path / "ours")
    assert done.exit_code == 1
    assert not (tmp_path / "ours").exists()


def test_a_shots_edits_lead_from_its_before_to_the_fix(tmp_path):
    old = [
        deployment(env=env(A="1"), arg=["x"], workingDir="/a"),
        config_map("files", {"app.conf": "lanes 1\nport 80\npace slow\n"}),
    ]
    new = [
        deployment(env=env(A="1", B="2"), args=["x"], imagePullPolicy="Always"),
        copy.deepcopy(old[1]),
        config_map("more", {"a": "b"}),
    ]
    new[1]["data"] = {"app.conf": "lanes 1\nport 81\npace slow\n", "extra.conf": "on"}
    cause = Cause("Deployment/hoist", "crashing", "it fails", ("log: no",), "fixed")
    before, after = ([Resource.of(body) for body in side] for side in (old, new))
    save_shot(shot_of([cause], before, after, Redactor()), tmp_path)

    [shot] = read_shots([tmp_path])
    assert shot.edits == (
        {"field": "env", "add": {"name": "B", "value": "2"}},
        {"field": "arg", "rename": "args"},
        {"field": "imagePullPolicy", "set": "Always"},
        {"field": "workingDir", "remove": True},
        {"field": "ConfigMap/files:data.app.conf", "replace": "port 80", "with": "port 81"},
        {"field": "ConfigMap/files:data", "add": {"extra.conf": "on"}},
        {"create": new[2]},
    )


def test_a_fix_to_a_secret_is_refused():
    before, after = ([Resource.of(config_map("keys", {"a": value}, "Secret"))] for value in ("YQ", "YQ=="))
    with pytest.raises(lads.InputError, match="Secret"):
        shot_of([Cause("Secret/keys", "bad-value", "", (), "fixed")], before, after, Redactor())
