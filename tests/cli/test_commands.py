"""The command, run as a user runs it."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from incidents import ELSEWHERE, crashing, deployment, write_incident
from model_server import large_model
from typer.testing import CliRunner

from lads._cli.main import app
from lads._clients.network import free_port

ROOT = Path(__file__).resolve().parents[2]
QUICK = ("fix", "--incident", "incident.json", "--verify", "static")


def lads(*words, cwd, stdin=None, **variables):
    command = [sys.executable, "-m", "lads", *map(str, words)]
    return subprocess.run(
        command, cwd=cwd, input=stdin, capture_output=True, text=True, env={**os.environ, **variables}
    )


@pytest.fixture
def example(tmp_path):
    return Path(shutil.copytree(ROOT / "examples" / "missing-key", tmp_path / "example"))


@pytest.mark.control_plane
def test_the_readmes_first_command_gives_a_fix():
    command = re.search(r"^uv run lads (fix .*)$", (ROOT / "README.md").read_text(), re.MULTILINE)[1]
    done = lads(*shlex.split(command), cwd=ROOT)
    assert done.returncode == 0
    assert "+                  key: time-zone  # departures are shown in local time" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr


def test_the_readmes_other_commands_are_spelt_as_the_program_takes_them():
    blocks = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL))
    commands = re.findall(r"^lads ([^#\n]+)", blocks, re.MULTILINE)
    assert len(commands) > 5
    for command in commands:
        assert CliRunner().invoke(app, [*shlex.split(command), "--help"]).exit_code == 0, command


def test_every_link_in_the_docs_leads_to_a_file_and_a_heading():
    def headings(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]

    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("benchmarks/*.md")):
        for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            assert not heading or heading in headings(target), (page.name, file, heading)


def test_only_write_changes_the_file_and_only_that_line(example):
    file = example / "ferry-times.yaml"
    before = file.read_bytes()
    result = json.loads(lads(*QUICK, "--output", "json", cwd=example).stdout)
    assert (result["schema"], result["outcome"], result["proof"], result["files"]) == (
        1,
        "fixed",
        "static",
        [file.name],
    )
    assert {check["name"]: check["status"] for check in result["checks"]}["api"] == "not-run"
    assert file.read_bytes() == before
    assert lads(*QUICK, "--write", cwd=example).returncode == 0
    assert file.read_bytes() == before.replace(b"time_zone", b"time-zone")


def test_git_takes_the_diff_of_an_incident_on_standard_input(example):
    diff = lads(
        "fix",
        "--incident",
        "-",
        "--verify",
        "static",
        "-o",
        "diff",
        cwd=example,
        stdin=(example / "incident.json").read_text(),
    ).stdout
    subprocess.run(["git", "apply", "-"], cwd=example, input=diff, text=True, check=True)
    assert lads("check", ".", cwd=example).returncode == 0


@pytest.mark.parametrize(
    ("incident", "flags", "message"),
    [
        (None, (), "incident.json: No such file"),
        ("{ not: [json", (), "incident.json:1"),
        ('{"manifests": ["gone.yaml"]}', (), "gone.yaml"),
        ('{"manifests": ["../outside.yaml"]}', (), "outside.yaml"),
        ('{"manifests": ["incident.json"]}', (), "no Kubernetes manifests"),
        ('{"manifests": ["ferry-times.yaml"]}', ("--verify", "run"), "--trial"),
        ('{"manifests": ["ferry-times.yaml"]}', ("--max-attempts", "0"), "--max-attempts"),
    ],
)
def test_bad_input_exits_2_with_its_cause(example, incident, flags, message):
    shutil.copy(example / "ferry-times.yaml", example.parent / "outside.yaml")
    (example / "incident.json").unlink()
    if incident:
        (example / "incident.json").write_text(incident)
    done = lads(*QUICK, "--write", *flags, cwd=example)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_a_model_server_or_cluster_that_is_down_exits_4_and_changes_nothing(example):
    before, closed = (example / "ferry-times.yaml").read_bytes(), f"http://127.0.0.1:{free_port()}"
    kubeconfig = {
        "clusters": [{"name": "c", "cluster": {"server": closed}}],
        "contexts": [{"name": "lab", "context": {"cluster": "c"}}],
    }
    (example.parent / "kubeconfig").write_text(json.dumps(kubeconfig))
    for flags in (
        ("--no-candidates", "--base-url", closed),
        ("--verify", "api", "--trial", "lab", "--kubeconfig", "../kubeconfig"),
    ):
        done = lads(*QUICK, "--write", *flags, cwd=example)
        assert done.returncode == 4, done.stderr
        assert "Traceback" not in done.stderr
    assert (example / "ferry-times.yaml").read_bytes() == before


def test_show_prompt_prints_what_the_server_got(tmp_path):
    write_incident(tmp_path, [deployment()], **crashing("error: no rope"))
    with large_model([ELSEWHERE]) as server:
        done = lads(*QUICK, "--show-prompt", cwd=tmp_path, LADS_BASE_URL=server.url)
    assert done.returncode == 3
    assert all(message["content"] in done.stderr for message in server.requests[0]["messages"])


def test_a_flag_wins_over_a_variable_which_wins_over_the_file(example):
    (example.parent / "mine.toml").write_text('kubernetes-version = "1.28"\n')

    def version(*flags, **variables):
        done = lads("check", ".", "--config", "../mine.toml", *flags, cwd=example, **variables)
        return re.search(r"Kubernetes (\S+),", done.stdout)[1]

    assert version() == "1.28"
    assert version(LADS_KUBERNETES_VERSION="1.29") == "1.29"
    assert version("--kubernetes-version", "1.30", LADS_KUBERNETES_VERSION="1.29") == "1.30"


def test_a_repositorys_settings_cannot_name_a_server(example):
    (example / "lads.toml").write_text('base_url = "http://127.0.0.1:1"\n')
    done = lads(*QUICK, cwd=example)
    assert done.returncode == 2
    assert "not base_url" in done.stderr


def test_check_gives_file_and_line_and_strict_fails_on_what_did_not_run(example):
    done = lads("check", "ferry-times.yaml", cwd=example)
    assert (done.returncode, done.stdout.split(": ")[0]) == (1, "ferry-times.yaml:28")
    (example / "custom.yaml").write_text("apiVersion: example.test/v1\nkind: Crane\nmetadata: {name: a}\n")
    assert [lads("check", "custom.yaml", *flags, cwd=example).returncode for flags in ((), ("--strict",))] == [0, 1]


def test_doctor_says_what_offline_would_lack(tmp_path):
    done = lads("doctor", "--offline", "-o", "json", cwd=tmp_path, LADS_CACHE_DIR=str(tmp_path / "cache"))
    assert done.returncode == 4
    assert [part["name"] for part in json.loads(done.stdout)["parts"] if part["status"] == "broken"] == [
        "model",
        "control plane",
    ]


def test_version(tmp_path):
    assert re.fullmatch(r"lads \d+\.\d+\.\d+\n", lads("--version", cwd=tmp_path).stdout)
