"""`lads pr` and its manners, with real Git: on a real Gitea, and on stand-ins for GitHub and GitLab."""

import base64
import json
import os
import subprocess
import sys
import time
from dataclasses import replace

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from forges import GiteaProject, checkout_of, git, push, stand_in
from incidents import NAMESPACE, config_map, crashing, deployment, env

from lads._api.pulls import PullSettings, forge_of, project_at
from lads._api.settings import Settings
from lads._clients.git import Clone, GitOrigin, origin_of
from lads._deliver.pulls.description import block, body_of
from lads._deliver.pulls.proposal import PullProposal, commits_of, pull_title
from lads._deliver.pulls.publish import marker_in
from lads._evidence.formats import parse_incidents
from lads._evidence.redaction.redactor import Redactor
from lads._sources.workspace import Workspace
from lads._sources.yaml_writer import to_yaml
from lads._values.edits import Edit, ObjectField
from lads._values.errors import InputError, ServiceError
from lads._values.incidents import Incident, InlineSource, PathSource
from lads._values.results import Cause, ProbeReport, Result
from lads._values.runtime import silent

pytest_plugins = ["forges"]

OPTIONS = to_yaml(config_map("options", {"time-zone": "UTC", "log-level": "info"}))


def reading(key, name="hoist", **more):
    reference = {"name": "ZONE", "valueFrom": {"configMapKeyRef": {"name": "options", "key": key}}}
    return to_yaml(deployment(name, env=[reference], **more))


BROKEN = {"apps/options.yaml": OPTIONS, "apps/hoist.yaml": reading("timezone")}


class Team:
    """A forge, and a person's checkout."""

    def __init__(self, forge, folder, files=BROKEN):
        self.forge, self.folder = forge, folder
        self.checkout = checkout_of(forge.push_url, folder / "checkout", files)

    @property
    def named(self):
        forge = self.forge
        return {"forge": forge.kind, "forge_url": forge.url, "forge_token": forge.token, "project": forge.project}

    def run(self, incident=None, repo=".", progress=silent, namespaces=(), **given):
        root, settings = self.checkout / repo, PullSettings(**self.named | given)
        document = {"namespace": NAMESPACE, "manifests": ["apps"], **(incident or {})}
        [own] = parse_incidents(json.dumps(document).encode(), "incident", root, root)
        own = replace(own, sources=()) if document.get("target") else own
        with project_at(origin_of(root), settings, forge_of(settings, silent), self.folder, namespaces) as project:
            return project.offer_fix(own, lambda _: Settings(no_model=True, verify="static"), progress=progress).pull

    def tip(self, branch):
        return git(self.checkout, "ls-remote", "origin", f"refs/heads/{branch}")[:40]

    def look(self, branch, *words):
        git(self.checkout, "fetch", "-q", "origin", branch)
        return git(self.checkout, *words)


@pytest.fixture
def team(github, tmp_path):
    return Team(github, tmp_path)


@pytest.fixture(params=["github", "gitlab", "gitea"])
def any_forge(request, tmp_path):
    if request.param == "gitea":
        yield GiteaProject(request.getfixturevalue("gitea"))
    else:
        with stand_in(request.param, tmp_path) as forge:
            yield forge


def command(team, *words, **variables):
    (team.folder / "incident.json").write_text(json.dumps({"namespace": NAMESPACE, "manifests": ["apps"]}))
    given = ["--incident", team.folder / "incident.json", "--repo", team.checkout, "--no-model", "--verify", "static"]
    argv = [sys.executable, "-m", "lads", "pr", *given, *words]
    return subprocess.run(argv, capture_output=True, text=True, env=os.environ | variables)


def test_the_life_of_a_pull_request(any_forge, tmp_path):
    team = Team(any_forge, tmp_path)
    first = team.run()
    tip = team.tip(first.branch)
    assert (first.action, team.run().action, team.tip(first.branch)) == ("opened", "unchanged", tip)
    assert [each.title for each in any_forge.pulls()] == [
        "fix(docks/hoist): change ZONE key from timezone to time-zone"
    ]

    push(team.checkout, {"apps/hoist.yaml": reading("timezone", image="busybox:1.37")})
    assert team.run().action == "updated"
    assert team.look(first.branch, "rev-parse", "FETCH_HEAD^") == team.tip("main")

    push(team.checkout, {"apps/hoist.yaml": reading("time-zone")})
    assert (team.run().action, team.tip(first.branch)) == ("withdrawn", "")
    assert [(each.state, each.title[-10:]) for each in any_forge.pulls()] == [("closed", "autoclosed")]

    push(team.checkout, {"apps/hoist.yaml": reading("timezone")})
    again = team.run()
    any_forge.close(again.number)
    git(team.checkout, "push", "-q", "origin", f":{again.branch}")
    push(team.checkout, {"apps/hoist.yaml": "# A comment changes no value.\n" + reading("timezone")})
    assert (again.action, team.run().action) == ("opened", "declined")

    push(team.checkout, {"apps/hoist.yaml": reading("time_zone")})
    assert team.run().action == "opened"
    assert [each.state for each in any_forge.pulls()] == ["closed", "closed", "open"]


def test_the_command_pushes_with_the_token_and_leaves_the_checkout_alone(gitea, tmp_path):
    forge = GiteaProject(gitea)
    team = Team(forge, tmp_path)
    git(team.checkout, "remote", "set-url", "origin", forge.origin)
    (team.checkout / "apps/hoist.yaml").write_text("half-written: [")
    spy = tmp_path / "bin" / "git"
    spy.parent.mkdir()
    spy.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/arguments\nPATH="{os.environ["PATH"]}" exec git "$@"\n')
    spy.chmod(0o755)

    def files():
        return {path: path.read_bytes() for path in team.checkout.rglob("*") if path.is_file()}

    before = files()
    flags = ["--forge", "gitea", "--forge-url", forge.url, "--project", forge.project, "-o", "json"]
    done = command(team, *flags, LADS_FORGE_TOKEN=forge.token, PATH=f"{spy.parent}:{os.environ['PATH']}")
    result = json.loads(done.stdout or pytest.fail(done.stderr))
    assert (done.returncode, result["outcome"]) == (0, "fixed")
    assert result["pull_request"]["url"] == f"{forge.url}/{forge.project}/pulls/1"
    assert files() == before
    arguments = (tmp_path / "arguments").read_text()
    assert "push" in arguments
    assert forge.token not in arguments + done.stdout + done.stderr


def test_a_dry_run_prints_it_and_needs_no_forge(team):
    done = command(team, "--dry-run", "--environment", "prod")
    assert done.returncode == 0, done.stderr
    for part in ("fix(prod/hoist): ", "Symptom", "came from", "Why this file", "| trial | not run |", "undo"):
        assert part in done.stdout
    assert "lads/" not in git(team.checkout, "ls-remote", "origin")
    assert not team.forge.requests


def test_one_cause_is_one_commit_and_other_bytes_stay(github, tmp_path):
    windows = ("\ufeff" + reading("loglevel", "winch")).replace("\n", "\r\n")
    files = {f"deploy/{name}": text for name, text in (BROKEN | {"apps/winch.yaml": windows}).items()}
    team = Team(github, tmp_path, files)
    push(team.checkout, {".gitattributes": "deploy/apps/hoist.yaml text eol=crlf\n"})
    branch = team.run(repo="deploy").branch
    assert team.look(branch, "log", "--format=%s", "--numstat", "main..FETCH_HEAD").split("\n") == [
        "fix(docks/winch): change ZONE key from loglevel to log-level",
        "",
        "1\t1\tdeploy/apps/winch.yaml",
        "fix(docks/hoist): change ZONE key from timezone to time-zone",
        "",
        "1\t1\tdeploy/apps/hoist.yaml",
    ]


@pytest.mark.parametrize("how", [["commit", "-qam", "More"], ["commit", "-qa", "--amend", "--no-edit"]])
def test_a_branch_that_a_person_changed_is_neither_overwritten_nor_closed(team, how):
    branch = team.run().branch
    team.look(branch, "checkout", "-q", "FETCH_HEAD")
    (team.checkout / "apps/options.yaml").write_text(f"# Mine.\n{OPTIONS}")
    git(team.checkout, *how)
    git(team.checkout, "push", "-qf", "origin", f"HEAD:{branch}")
    theirs = team.tip(branch)
    git(team.checkout, "checkout", "-q", "main")
    push(team.checkout, {"apps/hoist.yaml": reading("timezone", image="busybox:1.37")})
    assert team.run().action == "taken-over"
    push(team.checkout, {"apps/hoist.yaml": reading("time-zone")})
    assert (team.run().action, team.tip(branch), team.forge.pulls()[0].state) == ("none", theirs, "open")


@pytest.mark.parametrize(
    ("good", "bad", "title"),
    [
        ("  replicas: 1", "\treplicas: 1", "fix(docks/hoist-yaml): mend yaml-syntax"),
        ("replicas:", "replica:", "fix(docks/hoist): rename replica to replicas"),
    ],
)
def test_a_file_that_cannot_be_applied_gets_a_pull_request_until_it_is_mended(github, tmp_path, good, bad, title):
    team = Team(github, tmp_path, BROKEN | {"apps/hoist.yaml": reading("time-zone").replace(good, bad)})
    assert (team.run().title, team.run().action) == (title, "unchanged")
    push(team.checkout, {"apps/hoist.yaml": reading("time-zone")})
    assert team.run().action == "withdrawn"


def test_what_people_write_outlasts_updates_and_a_withdrawal(team):
    team.run()
    pull = team.forge.stored[0]
    pull["body"] = f"Ticket 12.\n\n{pull['body']} Thanks!\n\n## Summary\nOne key.".replace("\n", "\r\n")
    pull["title"] += " [ops]"
    assert team.run().action == "unchanged"

    push(team.checkout, {"apps/hoist.yaml": reading("time_zone")})
    assert team.run().action == "updated"
    assert pull["body"].startswith("Ticket 12.")
    assert (pull["body"].count("### Checks"), "time_zone" in pull["body"], "timezone" in pull["body"]) == (
        1,
        True,
        False,
    )

    pull["body"] = pull["body"].replace("### Checks", "### Checks\nI ran them too.")
    assert team.run().action == "unchanged"
    for key in ("timeZone", "time.zone"):
        push(team.checkout, {"apps/hoist.yaml": reading(key)})
        assert (team.run().action, pull["body"].count("### Checks"), key in pull["body"]) == ("updated", 2, True)

    push(team.checkout, {"apps/hoist.yaml": reading("time-zone")})
    assert (team.run().action, len(team.forge.stored), "[ops]" in pull["title"]) == ("withdrawn", 1, True)
    assert [pull["body"].count(text) for text in ("Ticket 12.", "Thanks!", "One key.", "I ran them too.")] == [1] * 4


def test_a_marker_that_knows_no_text_still_opens_and_its_body_is_kept(team):
    team.run()
    pull, forge = team.forge.stored[0], team.forge
    [seen] = forge_of(PullSettings(**team.named), silent).pulls()
    data = marker_in(seen).model_dump_json(exclude={"title", "text", "lines"})
    pull["body"] = f"Older words.\n\n<!-- lads:1:{base64.b64encode(data.encode()).decode()} -->"
    assert "<!-- lads:" not in block(pull["body"].splitlines())
    push(team.checkout, {"apps/hoist.yaml": reading("time_zone")})
    assert (team.run().action, len(forge.stored)) == ("updated", 1)
    assert ("Older words." in pull["body"], "time_zone" in pull["title"]) == (True, True)


CHART = {"Chart.yaml": "{apiVersion: v2, name: hoist, version: 1.0.0}", "values.yaml": "key: timezone\n"}
CHART["templates/all.yaml"] = f"{OPTIONS}---\n{reading('KEY')}".replace("KEY", "{{ .Values.key }}").replace(
    "\nmetadata:\n", "\nmetadata:\n  namespace: {{ .Release.Namespace }}\n"
)
OVERLAY = {"apps/kustomization.yaml": "{namespace: sandbox, resources: [options.yaml, hoist.yaml]}"}


@pytest.mark.parametrize(
    ("files", "namespaces", "is_draft"),
    [(BROKEN, (), True), (CHART, (), True), (BROKEN, ["sandbox"], False), (BROKEN | OVERLAY, (), False)],
)
def test_a_namespace_that_nothing_ties_to_the_source_gets_only_a_draft(github, tmp_path, files, namespaces, is_draft):
    pull = Team(github, tmp_path, files).run({"namespace": "sandbox", "target": "deploy/hoist"}, namespaces=namespaces)
    assert (pull.action, pull.draft, "may be only a copy" in pull.body) == ("opened", is_draft, is_draft)


def test_an_apps_token_is_renewed_for_the_api_and_for_git(team, tmp_path, monkeypatch):
    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()).decode()
    team.forge.app_key, app = key.public_key(), {"forge_token": None, "github_app_id": 4711}
    assert team.run(**app, github_app_key=pem.replace("\n", "\\n")).action == "opened"

    forge = forge_of(PullSettings(**team.named | app, github_app_key=pem), silent)
    (tmp_path / "clone").mkdir()
    clone = Clone(tmp_path / "clone", GitOrigin(f"{team.forge.url}/x.git"), lambda: (forge.git_user, forge.token))
    first, later = forge.token, time.time() + 3000
    assert forge.token == first
    monkeypatch.setattr(time, "time", lambda: later)
    given = clone._git("credential", "fill", given=f"url={team.forge.url}\n")
    assert (f"password={team.forge.token}" in given, first in given, len([*forge.pulls()])) == (True, False, 1)

    with pytest.raises(InputError, match="whole text"):
        team.run(**app, github_app_key=pem[:200])
    with pytest.raises(ServiceError, match=r"401.*LADS_GITHUB_APP_ID"):
        team.run(github_app_id=1, github_app_key=pem)


def test_a_fix_in_another_file_closes_it_too(team):
    team.run()
    push(team.checkout, {"apps/options.yaml": to_yaml(config_map("options", {"timezone": "UTC"}))})
    assert team.run().action == "withdrawn"


def test_a_fix_that_lands_during_the_run_gets_no_pull_request(team):
    def overtake(message):
        if message.startswith("Trying"):
            push(team.checkout, {"apps/hoist.yaml": reading("time-zone")})

    assert (team.run(progress=overtake).action, team.forge.pulls()) == ("none", [])


def test_two_overlays_get_a_branch_each_and_a_shared_file_names_both(github, tmp_path):
    files = {f"base/{name[5:]}": text for name, text in BROKEN.items()}
    files |= {"base/kustomization.yaml": "resources: [options.yaml, hoist.yaml]\n"}
    files |= {f"{name}/kustomization.yaml": "resources: [../base]\n" for name in ("east", "west")}
    team = Team(github, tmp_path, files)
    east, west = (team.run({"manifests": [name]}) for name in ("east", "west"))
    assert (east.action, west.action) == ("opened", "opened")
    assert "from `east`" in east.body
    is_shared = "base/" in team.look(east.branch, "diff", "--name-only", "main", "FETCH_HEAD")
    assert ("**Also changes** `west`" in east.body) == is_shared == east.draft


@pytest.mark.parametrize(
    ("rule", "action"),
    [
        ({"ignore": ["docks/*/hoist:missing-*"]}, "ignored"),
        ({"allowed_paths": ["charts", "apps/*.json"]}, "refused"),
        ({"max_open": 3}, "limited"),
        ({"max_per_hour": 4}, "limited"),
        ({"max_open": 4, "max_per_hour": 5, "allowed_paths": ["./apps/"], "ignore": ["kube-*", "docks/Job"]}, "opened"),
    ],
)
def test_rules_count_only_lads_own_on_every_page(team, rule, action):
    for branch in ("lads/a", "lads/b", "theirs", "lads/c", "other", "lads/d"):
        team.forge.add(branch)
    team.forge.add("lads/from-a-fork", is_fork=True)
    team.forge.close(1)
    pull = team.run(**rule)
    assert (pull.action, "lads/" in git(team.checkout, "ls-remote", "origin")) == (action, action == "opened")


def test_a_suggestion_is_a_draft_and_its_log_stays_text(gitea, tmp_path):
    forge = GiteaProject(gitea)
    hungry = deployment(resources={"limits": {"memory": "128Mi"}}, env=env(DB_PASSWORD="s3cr3t-of-the-db"))
    team = Team(forge, tmp_path, {"apps/hoist.yaml": to_yaml(hungry), "apps/winch.yaml": to_yaml(deployment("winch"))})
    forge.call("POST", "/issues", title="Keep me").raise_for_status()
    log = "fatal error: s3cr3t-of-the-db ``` @ops closes #1 ![x](http://127.0.0.1:9/x.png) <img src=x>\n/close"
    first, second = crashing("loading", reason="OOMKilled", code=137), crashing(log, "winch")
    pull = team.run({"objects": first["objects"] + second["objects"], "logs": first["logs"] | second["logs"]})
    [seen] = forge.pulls()
    assert (seen.draft, seen.title) == (True, "WIP: fix(docks/hoist): raise memory limit from 128Mi to 256Mi")
    assert "closes" in seen.body
    assert "s3cr3t" not in seen.body + team.look(pull.branch, "log", "FETCH_HEAD")
    page = forge.rendered(seen.body)
    assert "<table" in page
    assert [tag for tag in ("<a ", "<img") if tag in page] == []
    assert forge.call("GET", "/issues/1/timeline").json() in ([], None)


@pytest.mark.parametrize(("password", "is_new"), [("from-an-old-revision", True), ("already-in-the-file", False)])
def test_a_secret_that_git_does_not_hold_is_noticed(tmp_path, cache, password, is_new):
    text = to_yaml(deployment(env=env(DB_URL="postgres://app:already-in-the-file@db/x")))
    before = Workspace.open(tmp_path, [InlineSource("a.yaml", text)], NAMESPACE, cache)
    field = ObjectField(before.objects[0].ref, ("spec", "template", "spec", "containers", 0, "env", 0, "value"))
    after, redactor = before.apply([Edit("set", field, f"postgres://app:{password}@store/x")]), Redactor()
    result = Result("fixed", redacted_diff=redactor.redact(after.diff()))
    assert PullProposal(Incident(tmp_path), result, before, (), redactor, "", "main", "").adds_a_secret() == is_new


def test_new_and_deleted_files_are_committed_and_described(github, tmp_path, cache):
    team = Team(github, tmp_path, {f"deploy/{name}": text for name, text in BROKEN.items()})
    with project_at(origin_of(team.checkout / "deploy"), PullSettings(), None, tmp_path) as project:
        clone = project.clone
        clone.check_out(base := clone.fetch("main"))
        before = Workspace.open(clone.root, [PathSource("apps")], NAMESPACE, cache)
        texts = {"apps/options.yaml": None, "apps/zones.yaml": to_yaml(config_map("zones", {"timezone": "UTC"}))}
        after = before.with_texts(texts)
        result = Result(
            "fixed", (Cause("Deployment/hoist", "missing-key", "", (), "fixed"),), files=after.changed_files
        )
        result = replace(result, probes=(ProbeReport("it answers GET /a|b", "failed", "not-run", "@ops"),))
        steps = [(before.objects[0].ref, after)]
        proposal = PullProposal(Incident(clone.root), result, before, steps, Redactor(), "", "main", "deploy")
        changed = clone.changes(base, commits_of(proposal, clone, base, "lads <lads@example.test>").tip)
        body = body_of(proposal)
    assert {file: how[-1] for file, how in changed.items()} == {
        "deploy/apps/options.yaml": "D",
        "deploy/apps/zones.yaml": "A",
    }
    assert pull_title(proposal) == "fix(docks/hoist): remove configmap options and add configmap zones"
    for part in ("`apps/options.yaml` is deleted", "`apps/zones.yaml` is new", "+  timezone: UTC", "-  time-zone: UTC"):
        assert part in body
    assert "| `it answers GET /a¦b` | failed | not run | `@\u200bops` |" in body


def test_errors_name_the_cause_and_never_the_token(team, tmp_path):
    with pytest.raises(ServiceError, match=r"401.*LADS_FORGE_TOKEN") as refusal:
        team.run(forge_token="an-expired-token")
    assert "an-expired-token" not in str(refusal.value)
    with pytest.raises(ServiceError, match=r"404.*--project"):
        team.run(project="ops/elsewhere")
    with pytest.raises(InputError, match="set LADS_FORGE_TOKEN"):
        team.run(forge_token=None)
    (team.checkout / "new.yaml").write_text(OPTIONS)
    with pytest.raises(InputError, match=r"new\.yaml is not on the branch main"):
        team.run({"manifests": ["new.yaml"]})
    with pytest.raises(InputError, match="must be a Git checkout"):
        origin_of(tmp_path / "origin.git")
    origin = GitOrigin(team.forge.url.replace("://", "://ops:pass-in-the-url@") + "/none.git")
    with (
        pytest.raises(ServiceError, match="git ls-remote failed") as failure,
        project_at(origin, PullSettings(), None, tmp_path),
    ):
        pass
    assert "pass-in-the-url" not in str(failure.value)


def test_a_pull_request_of_a_newer_lads_is_refused(team):
    team.run()
    team.forge.stored[0]["body"] = team.forge.stored[0]["body"].replace("<!-- lads:1:", "<!-- lads:2:")
    with pytest.raises(InputError, match="newer lads"):
        team.run()
