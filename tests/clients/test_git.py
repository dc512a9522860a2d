import re
import subprocess

import pytest

from lads._clients.git import last_change, last_commit
from lads._values.objects import Location


def git(folder, *arguments):
    identity = ("-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgSign=false")
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def repo(tmp_path):
    root = tmp_path / "repo"
    (root / "apps").mkdir(parents=True)
    git(root, "init")
    for subject, text in (("Begin", "a: 1\nb: 1\n"), ("Raise \x1b[31mb", "a: 1\nb: 2\n")):
        (root / "apps/-x.yaml").write_text(text)
        git(root, "add", ".")
        git(root, "commit", "-m", subject)
    return root


def test_names_the_commit_of_the_line_in_plain_text(repo):
    assert re.fullmatch(r"[0-9a-f]{7,} \d{4}-\d\d-\d\d Begin", last_commit(repo, Location("apps/-x.yaml", 1)))
    assert last_commit(repo / "apps", Location("-x.yaml", 2)).endswith("Raise [31mb")
    assert "Raise" in last_commit(repo, Location("apps/-x.yaml"))


def test_an_uncommitted_line_has_no_commit_and_the_lines_below_keep_theirs(repo):
    (repo / "apps/-x.yaml").write_bytes(b"new: 0\r\na: 1\r\nb: 2\r\n")
    assert last_commit(repo, Location("apps/-x.yaml", 1)) is None
    assert last_commit(repo, Location("apps/-x.yaml", 2)).endswith("Begin")


def test_says_nothing_where_git_cannot_tell(repo, tmp_path):
    (tmp_path / "loose.yaml").write_text("a: 1\n")
    git(tmp_path, "clone", "--depth=1", repo.as_uri(), "shallow")
    assert last_commit(tmp_path, Location("loose.yaml", 1)) is None
    assert last_commit(tmp_path / "shallow", Location("apps/-x.yaml", 1)) is None
    assert last_commit(repo, Location("apps/-x.yaml", 99)) is None


def test_the_repository_cannot_make_it_run_a_program(repo, tmp_path):
    marker, program = tmp_path / "ran", tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch '{marker}'\n")
    program.chmod(0o755)
    (repo / ".gitattributes").write_text("* filter=x diff=x\n")
    keys = ("filter.x.clean", "filter.x.smudge", "diff.x.textconv", "diff.external", "core.fsmonitor", "core.pager")
    for key in keys:
        git(repo, "config", key, str(program))
    assert last_commit(repo, Location("apps/-x.yaml", 1)).endswith("Begin")
    assert not marker.exists()


def test_the_text_before_the_last_change_is_given(repo):
    line, before = last_change(repo / "apps", ["-x.yaml", "none.yaml"])
    learnt = []
    assert (line, [*before]) == (last_commit(repo, Location("apps/-x.yaml", 2), learnt.append), ["-x.yaml"])
    assert learnt == [before["-x.yaml"]] != [(repo / "apps/-x.yaml").read_text()]
    assert (last_change(repo, ["none.yaml"]), last_change(repo, [])) == (None, None)
