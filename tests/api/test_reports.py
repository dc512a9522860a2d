"""`--report` and `--output markdown`, and the ways of calling lads that a shell offers."""

import os
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from command_line import QUICK_FIX, copy_of_example, run
from incidents import answer, deployment, put, swap, write_incident
from markdown_it import MarkdownIt
from model_server import large_model

SCRIPTS = Path(sys.executable).parent
MARKUP = "<script>alert(1)</script> <img src=//example.invalid/x> [here](//example.invalid)"
SECRET = "plum-Orchard-7731-lantern"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_a_run_can_be_read_afterwards_and_what_users_wrote_stays_text(tmp_path):
    broken = deployment(imagePullPolicy="Allways", env=[{"name": "DB_PASSWORD", "value": SECRET}])
    write_incident(tmp_path, [broken], description=f"It logs in with {SECRET}. {MARKUP}")
    replies = [
        answer(swap("no such text", MARKUP)),
        answer(put("imagePullPolicy", "Often")),
        answer(put("imagePullPolicy", "Always"), cause=MARKUP),
    ]
    with large_model(replies) as model:
        flags = ["--verify", "static", "--no-candidates", "--base-url", model.url, "--report", "run.html"]
        done = run("fix", "--incident", "incident.json", *flags, "--output", "markdown", cwd=tmp_path)

    assert done.returncode == 0, done.stderr
    page, summary = (
        Page((tmp_path / "run.html").read_text()),
        Page(MarkdownIt("gfm-like", {"linkify": False}).render(done.stdout)),
    )
    for each in (page, summary):
        assert not each.tags & {"script", "img", "a", "link"}
        assert MARKUP in each.text
        assert SECRET not in each.text
        assert "imagePullPolicy: Always" in each.text
    assert done.stdout.startswith("## lads: fixed")
    for words in ("It logs in with <secret-", "app.yaml does not hold that text", "imagePullPolicy: Often"):
        assert words in page.text
    assert "app.yaml" in page.text.partition("What the model looked at")[2].partition("Attempts")[0]


@pytest.mark.parametrize("name", ["ferry-times.yaml", "absent/run.html"])
def test_a_report_that_would_be_lost_or_overwrite_a_source_is_refused_before_the_run(tmp_path, name):
    folder = copy_of_example(tmp_path)
    before = (folder / "ferry-times.yaml").read_text()
    done = run(*QUICK_FIX, "--write", "--report", name, cwd=folder)
    assert done.returncode == 2
    assert "--report" in done.stderr
    assert (folder / "ferry-times.yaml").read_text() == before


@pytest.mark.parametrize(("typed", "offered"), [("lads mc", "mcp"), ("lads fix --output ma", "markdown")])
def test_the_shell_completes_commands_and_values(typed, offered):
    asked = {"_LADS_COMPLETE": "complete_bash", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    done = subprocess.run([SCRIPTS / "lads"], env=os.environ | asked, capture_output=True, text=True)
    assert done.stdout.split() == [offered]


def test_it_is_installed_under_the_name_that_kubectl_looks_for():
    assert subprocess.check_output([SCRIPTS / "kubectl-lads", "--version"], text=True).startswith("lads ")
