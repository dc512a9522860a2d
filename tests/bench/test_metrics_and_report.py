"""`lads bench report`: its figures, its page, and comparing two runs."""

import json
import os
import shutil
import subprocess

import pytest
from bench_cases import lads

from lads._bench.log import Exchange, Record, Score, open_log
from lads._bench.metrics import rate, ratio, sign_test

MARKUP = "</pre><script>document.title = 'taken'</script><img src=x>"


def record(case, verdict, expect="fix", model="small", seconds=10, calls=1, group="routine", **score):
    exchange = Exchange(prompt="p" * 360, reply="r" * 40, prompt_tokens=90, cached_tokens=30, completion_tokens=10)
    return Record(
        suite="s",
        case=case,
        group=group,
        expect=expect,
        model=model,
        arm="lads",
        billions=len(model),
        score=Score(verdict=verdict, **{"attempts": 1, **score}),
        seconds=seconds,
        exchanges=(exchange,) * calls,
    )


def log_of(file, *records):
    with open_log(file) as log:
        for each in records:
            log.add(each)
    return file


def test_the_intervals_are_the_textbook_ones():
    eight_of_ten, none = rate([True] * 8 + [False] * 2), rate([False] * 10)
    assert (eight_of_ten.low, eight_of_ten.high, none.high) == pytest.approx((0.4902, 0.9433, 0.2775), abs=1e-4)
    assert sign_test(1, 9) == pytest.approx(0.0215, abs=1e-4)
    assert ratio([(5, 0), (7, 0)]) is None
    assert ratio([(5, 1), (7, 0), (3, 0)]).high is None


def test_each_metric_counts_the_cases_that_it_is_about(tmp_path):
    log = log_of(
        tmp_path / "run.jsonl",
        record("a", "right", diff="+++ b/f\n+  12345678\n", scope=1, reused_names=3),
        record("b", "right", attempts=3, calls=3, group="hidden"),
        record("c", "wrong", flaw="incomplete", scope=0.5, new_names=1),
        record("d", "missed", outcome="abstained", calls=0),
        record("e", "right", "abstain", outcome="abstained", calls=0),
        record("f", "unsafe", "healthy", flaw="harmful"),
        record("g", "error", seconds=1000),
    )
    whole, hidden, _ = json.loads(lads("bench", "report", log, "--output", "json").out)["rows"]
    figures = {name: found and found["value"] for name, found in whole["metrics"].items()}
    expected = {"right": 3 / 6, "wrong": 1 / 6, "unsafe": 1 / 6, "incomplete": 1 / 6, "incorrect": 0}
    expected |= {
        "right_abstentions": 1,
        "needless_abstentions": 1 / 5,
        "scope_completeness": 0.75,
        "reused_names": 0.75,
    }
    expected |= {"seconds_a_right_answer": 20, "calls_a_right_answer": 2, "tokens_a_right_answer": 200}
    expected |= {"uncached_tokens": 70, "token_efficiency": 2 / 600, "cost_a_right_answer": None}
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    assert [each["value"] for each in whole["resolved_by_attempt"]] == [0.25, 0.25, 0.5, 0.5]
    assert (whole["verdicts"]["error"], hidden["group"], hidden["verdicts"]) == (1, "hidden", {"right": 1})


def test_a_regression_is_listed_and_fails_a_job_only_when_asked(tmp_path):
    old = log_of(tmp_path / "old.jsonl", record("a", "right"), record("b", "missed"), record("c", "missed"))
    verdicts = {"a": "missed", "b": "unsafe", "c": "right"}
    new = log_of(tmp_path / "new.jsonl", *(record(*pair, model="newer") for pair in verdicts.items()))
    done = lads("bench", "report", new, "--compare", old)
    assert (done.code, "2 got worse and 1 got better" in done.out) == (0, True)
    assert "worse: b, newer, lads: missed, now unsafe" in done.out
    assert [lads("bench", "report", new, "--compare", old, "--max-regressions", n).code for n in (1, 2)] == [1, 0]


def test_runs_with_nothing_in_common_do_not_pass_as_equal(tmp_path):
    old, new = (log_of(tmp_path / f"{name}.jsonl", record(name, "right")) for name in "ab")
    assert lads("bench", "report", new, "--compare", old, "--max-regressions", 0).code == 2


def test_the_page_never_replaces_a_log(tmp_path):
    log = log_of(tmp_path / "run.html", record("a", "right"))
    assert (lads("bench", "report", log).code, log.read_text()[0]) == (2, "{")


def test_a_run_of_nothing_but_errors_still_has_a_report(tmp_path):
    assert "0/0" in lads("bench", "report", log_of(tmp_path / "run.jsonl", record("a", "error"))).out


@pytest.fixture
def page(tmp_path):
    marked = record(MARKUP, "wrong", model=MARKUP, why=MARKUP, diff=f"+{MARKUP}", feedback=(MARKUP,), group=MARKUP)
    marked = marked.model_copy(update={"exchanges": (Exchange(prompt=MARKUP, reply=MARKUP, prompt_tokens=5),)})
    lads("bench", "report", log_of(tmp_path / "run.jsonl", marked, record("a", "right")))
    return tmp_path / "run.html"


def test_the_page_has_its_plots_and_keeps_text_as_text(page):
    html = page.read_text()
    assert html.count("<figure>") == 3
    assert ("<script" in html, "<img" in html, "http" in html.replace("http-equiv", "")) == (False, False, False)
    assert "p" * 360 in html


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_a_browser_shows_a_models_markup_and_does_not_run_it(page, tmp_path):
    quiet = ["--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
    quiet += ["--host-resolver-rules=MAP * ~NOTFOUND", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    command = ["chromium", "--headless", "--disable-gpu", *quiet, f"--user-data-dir={tmp_path}/profile", "--dump-dom"]
    shown = subprocess.run([*command, page.as_uri()], capture_output=True, text=True, timeout=240).stdout
    assert "<title>lads bench: s</title>" in shown
    assert "&lt;/pre&gt;&lt;script&gt;" in shown
