"""`lads bench add`, on real Git repositories."""

import json
import subprocess

import pytest
from bench_cases import BROKEN, FIXED, lads, run, write_files


def commit(repo, files):
    write_files(repo, files)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for words in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "a change"]):
        subprocess.run(["git", *words], cwd=repo, check=True)


def add(tmp_path, *flags, revision="HEAD", **incident):
    write_files(tmp_path, {"incident.json": {"namespace": "docks", "description": "it is refused", **incident}})
    places = ("--incident", tmp_path / "incident.json", "--repo", tmp_path / "repo", "--suite", tmp_path / "suite")
    return lads("bench", "add", *places, "--fix-commit", revision, "--name", "lanes", *flags)


def files_of(case):
    return sorted(file.relative_to(case).as_posix() for file in case.rglob("*") if file.is_file())


def test_a_commit_becomes_a_case_that_can_be_run(tmp_path):
    commit(tmp_path / "repo", {"k8s/app.yaml": BROKEN, "k8s/notes.yaml": "a: b\n", ".env": "TOKEN=1"})
    commit(tmp_path / "repo", {"k8s/app.yaml": FIXED, "README.md": "mended"})
    commit(tmp_path / "repo", {"k8s/app.yaml": "a later change"})
    done, case = (
        add(tmp_path, revision="HEAD~1", logs={"hoist/main": "password=gull-7-tern-9"}),
        tmp_path / "suite" / "lanes",
    )
    assert (done.code, done.out) == (0, f"{case}\n")
    assert files_of(case) == ["case.json", "fixed/k8s/app.yaml", "incident.json", "repo/k8s/app.yaml"]
    label = json.loads((case / "case.json").read_text())
    assert label["may_change"] == ["Deployment/hoist:spec.template.spec.containers.main.env.LANES.value"]
    assert "gull-7" not in (case / "incident.json").read_text()
    assert run(case.parent, tmp_path / "log", "--no-model")[1][0].score.verdict == "right"
    assert "exists already" in add(tmp_path, revision="HEAD~1").errors


def test_a_whole_repository_as_the_source_brings_only_its_manifests(tmp_path):
    commit(tmp_path / "repo", {"app.yaml": BROKEN, ".github/workflows/ci.yaml": "on: push\n", "package.json": "{}"})
    commit(tmp_path / "repo", {"app.yaml": FIXED})
    assert add(tmp_path, manifests=["repo"]).code == 0
    assert files_of(tmp_path / "suite" / "lanes" / "repo") == ["app.yaml"]


def test_an_overlay_brings_its_base_and_not_its_neighbour(tmp_path):
    overlay = "resources: [../base]\n"
    base = {"base/app.yaml": BROKEN, "base/kustomization.yaml": "resources: [app.yaml]\n"}
    commit(tmp_path / "repo", {**base, "eu/kustomization.yaml": overlay, "us/kustomization.yaml": overlay})
    commit(tmp_path / "repo", {"eu/kustomization.yaml": f"{overlay}patches: [{{path: p.yaml}}]\n", "eu/p.yaml": FIXED})
    write_files(tmp_path, {"works.sh": "true\n"})
    assert add(tmp_path, "--check", tmp_path / "works.sh").code == 0
    assert [name for name in files_of(tmp_path / "suite" / "lanes") if not name.endswith(".json")] == [
        "check.sh",
        "fixed/eu/kustomization.yaml",
        "fixed/eu/p.yaml",
        "repo/base/app.yaml",
        "repo/base/kustomization.yaml",
        "repo/eu/kustomization.yaml",
    ]


@pytest.mark.parametrize(
    ("revision", "change", "complaint"),
    [
        ("--all", {"app.yaml": FIXED}, "no such commit"),
        ("HEAD~1", {"app.yaml": FIXED}, "no parent"),
        ("HEAD", {"README.md": "words"}, "changes none of the incident's sources"),
        ("HEAD", {"app.yaml": f"# tidied\n{BROKEN}"}, "changes nothing that the sources render to"),
        ("HEAD", {"app.yaml": "a: ["}, "do not render"),
    ],
)
def test_a_commit_that_makes_no_case_is_refused(tmp_path, revision, change, complaint):
    commit(tmp_path / "repo", {"app.yaml": BROKEN})
    commit(tmp_path / "repo", change)
    done = add(tmp_path, revision=revision, manifests=["app.yaml"])
    assert (done.code, complaint in done.errors, (tmp_path / "suite").exists()) == (2, True, False)
