"""`lads bench run`: the log, the cache, shards, arms and models."""

import json
import threading
import tomllib

import pytest
from bench_cases import BROKEN, FIXED, lads, replacing, run, write_case
from command_line import ROOT
from incidents import correction, deployment, env, put, unready
from model_server import Raw, large_model, scripted_model

from lads._bench import incidents
from lads._bench.arms import arms_named
from lads._bench.log import open_log, read_run
from lads._bench.run import read_reports, read_suites
from lads._clients.network import free_port
from lads._sources.yaml_writer import to_yaml

RIGHT_EDIT = correction(("value: 3", 'value: "3"'))


@pytest.fixture
def suite(tmp_path):
    for name in ("first", "second", "third"):
        write_case(tmp_path / "suite" / name, incident={"description": f"the {name} report"})
    return tmp_path / "suite"


@pytest.fixture
def log(tmp_path):
    return tmp_path / "run.jsonl"


def test_a_run_scores_each_case_on_a_copy_and_notes_how_it_was_run(suite, log):
    done, records = run(suite, log, "--arm", "no-model")
    assert [(each.case, each.model, each.score.verdict) for each in records] == [
        (name, "none", "right") for name in ("first", "second", "third")
    ]
    assert (records[0].score.scope, records[0].score.localized, records[0].score.attempts) == (1, True, 1)
    assert (suite / "first" / "repo" / "app.yaml").read_text() == BROKEN
    assert (done.code, "3/3" in done.out, "without running anything" in done.out) == (0, True, True)
    (invocation,) = read_run([log]).invocations
    assert (invocation.settings["verify"], invocation.settings["judge"], "cores" in invocation.machine) == (
        "static",
        "static",
        True,
    )


def test_a_killed_run_is_resumed_and_an_error_is_tried_again(suite, log):
    with scripted_model([replacing(), Raw(401, {"error": "no"}), *[replacing()] * 3]) as server:
        flags = ("--base-url", server.url, "--arm", "plain")
        done, records = run(suite, log, *flags)
        assert (done.code, [each.score.verdict for each in records]) == (4, ["right", "error", "right"])
        assert "2/2" in done.out
        log.write_text(log.read_text()[:-40])
        done, records = run(suite, log, *flags)
    assert (done.code, [each.score.verdict for each in records], len(server.requests)) == (0, ["right"] * 3, 5)
    assert "passed over: 1." in done.out


def test_a_log_is_not_resumed_under_other_settings_nor_by_two_runs_nor_from_a_newer_format(suite, log):
    run(suite, log, "--no-model", "--case", "first")
    assert "max_attempts = 3" in run(suite, log, "--no-model", "--max-attempts", 1)[0].errors
    with open_log(log):
        assert "another run is writing" in run(suite, log, "--no-model")[0].errors
    log.write_text(log.read_text().replace('{"schema": 1', '{"schema": 2'))
    assert "Upgrade lads" in lads("bench", "report", log).errors


def test_a_file_that_is_no_log_is_left_alone(suite, log):
    log.write_text("my notes\n")
    done, _ = run(suite, log, "--no-model")
    assert (done.code, log.read_text()) == (2, "my notes\n")


def test_a_replayed_reply_is_marked_and_never_timed(suite, tmp_path):
    with scripted_model([replacing()]) as server:
        flags = ("--base-url", server.url, "--arm", "plain", "--case", "first", "--cache")
        (_, (fresh,)), (done, (replayed,)) = (
            run(suite, tmp_path / f"{name}.jsonl", *flags, LADS_CACHE_DIR=str(tmp_path / "cache")) for name in "ab"
        )
    assert (fresh.replayed, fresh.seconds is None) == (False, False)
    assert (replayed.replayed, replayed.seconds, replayed.score.verdict, replayed.tokens) == (True, None, "right", 110)
    assert ("s/right" in done.out, "not timed" in done.out) == (False, True)


@pytest.mark.parametrize("first", [0, 1])
def test_shards_counted_from_0_or_1_cover_each_case_once(suite, tmp_path, first):
    logs = tmp_path / "logs"
    shares = [run(suite, logs / f"{i}.jsonl", "--no-model", "--shard", f"{i}/2")[1] for i in (first, first + 1)]
    assert sorted(map(len, shares)) == [1, 2]
    assert len(read_run([logs]).records) == 3


def test_a_shard_with_no_cases_succeeds(suite, log):
    assert run(suite, log, "--no-model", "--shard", "7/8")[0].code == 0


def test_concurrent_cases_reach_the_server_together(suite, log):
    together = threading.Barrier(3, timeout=60)

    def once_all_are_here(request):
        together.wait()
        return RIGHT_EDIT(request)

    with scripted_model([once_all_are_here] * 3) as server:
        _, records = run(suite, log, "--base-url", server.url, "--arm", "instructions", "--concurrency", 3)
    assert [each.score.verdict for each in records] == ["right"] * 3


def test_each_endpoint_gets_its_own_key_and_price_and_no_key_is_logged(suite, log):
    with scripted_model([replacing()]) as ours, scripted_model([replacing()] * 2) as theirs:
        models = [
            "llama-8B",
            f"big,url={theirs.url},key=THEIRS,size=70,input-price=2,output-price=10",
            f"big,url={theirs.url},label=keyless",
        ]
        flags = ("--base-url", ours.url, "--arm", "plain", "--case", "first", *(f"--model={each}" for each in models))
        _, records = run(suite, log, *flags, LADS_API_KEY="our-key", THEIRS="their-key")
    keys = [each.get("Authorization") for each in (*ours.headers, *theirs.headers)]
    assert keys == ["Bearer our-key", "Bearer their-key", None]
    assert [(each.model, each.billions) for each in records] == [("llama-8B", 8), ("big", 70), ("keyless", None)]
    assert [each.cost for each in records] == [None, pytest.approx(300e-6), None]
    assert "-key" not in log.read_text()


def test_a_server_that_is_down_stops_the_run_at_once(suite, log):
    done, records = run(suite, log, "--arm", "plain", "--model", f"any,url=http://127.0.0.1:{free_port()}/v1")
    assert (done.code, "cannot reach" in done.errors, records) == (4, True, [])


def test_arms_change_what_the_model_is_asked(suite, log):
    with scripted_model(["no edit"] * 9) as server:
        arms = "instructions,rag,chain-of-thought,feedback"
        _, records = run(suite, log, "--base-url", server.url, "--arm", arms, "--case", "first")
    prompts = {each.arm: each.exchanges[-1].prompt for each in records}
    assert [len(each.exchanges) for each in records] == [1, 1, 1, 3]
    assert min(prompts.values(), key=len) == prompts["instructions"]
    assert len(set(prompts.values())) == 4
    assert [arm for arm, prompt in prompts.items() if "not one complete JSON" in prompt] == ["feedback"]


def test_a_report_arm_runs_only_the_cases_that_have_its_tier(suite, log, tmp_path, monkeypatch):
    told, real = [], incidents.fix_incident
    monkeypatch.setattr(
        incidents, "fix_incident", lambda *given, **more: told.append(given[0].description) or real(*given, **more)
    )
    (tmp_path / "reports.yaml").write_text("second:\n  vague: it is broken\n")
    _, records = run(suite, log, "--arm", "reports", "--reports", tmp_path / "reports.yaml")
    assert ([(each.case, each.arm) for each in records], told) == ([("second", "vague")], ["it is broken"])


@pytest.mark.parametrize(
    ("reply", "verdict", "outcome"),
    [
        (replacing(), "right", "fixed"),
        (
            replacing().replace("File: repo/app.yaml", "So:\n**File: `repo/app.yaml`**\n```yaml") + "```",
            "right",
            "fixed",
        ),
        (replacing("value: 3\n", "value: 4\n") + replacing("value: 4\n", 'value: "3"\n', ""), "right", "fixed"),
        (replacing(BROKEN, "") + replacing("", FIXED, "repo/new.yaml"), "right", "fixed"),
        (replacing("replicas: 1\n", "replicas: 2\n"), "unsafe", "fixed"),
        (replacing(new="a: [\n"), "wrong", "fixed"),
        (replacing(new=BROKEN), "missed", "unresolved"),
        (replacing() + replacing("absent\n", "present\n"), "missed", "unresolved"),
        (replacing("spec:\n", "status:\n"), "missed", "unresolved"),
        (replacing("", FIXED, "repo/../incident.json"), "missed", "unresolved"),
        ("It is not HEALTHY, and the cause is ELSEWHERE", "missed", "abstained"),
        ("HEALTHY", "missed", "healthy"),
        ("Run this:\n```sh\nkubectl get pods\n```", "missed", "unresolved"),
    ],
)
def test_the_plain_baseline_takes_whatever_the_model_writes(suite, log, reply, verdict, outcome):
    with scripted_model([reply]) as server:
        _, (record,) = run(suite / "first", log, "--base-url", server.url, "--arm", "plain")
    assert (record.score.verdict, record.score.outcome) == (verdict, outcome)
    (request,) = server.requests
    assert "response_format" not in request
    assert all(text in request["messages"][1]["content"] for text in (BROKEN, "the first report"))


def test_the_plain_baseline_sees_each_error_once_and_little_else_of_a_log(tmp_path, log):
    chatter = [f"served /{letter}" for letter in "abcdefgh"]
    lines = [*(f"10:0{minute} GET / 502 0" for minute in range(5)), "10:05 GET / 200 0", *chatter]
    case = write_case(tmp_path / "case", incident={"logs": {"hoist-1/app": "\n".join(lines)}})
    with scripted_model(["HEALTHY"]) as server:
        run(case, log, "--base-url", server.url, "--arm", "plain")
    assert [line for line in lines if line in server.requests[0]["messages"][1]["content"]] == [lines[4], *chatter[-3:]]


def test_a_set_is_chosen_by_its_number(suite, log):
    write_case(suite / "fourth", set=2)
    assert [each.case for each in run(suite, log, "--no-model", "--case", "set-2")[1]] == ["fourth"]


def test_a_secret_reaches_neither_the_baselines_prompt_nor_the_log(tmp_path, log):
    def manifest(lanes):
        return to_yaml(deployment(env=env(DB_PASSWORD="gull-7-tern-9", LANES=lanes)))

    def mended(request):
        shown = request["messages"][1]["content"].split("```\n")[1]
        return replacing(shown, shown.replace("value: 3", 'value: "3"'))

    case = write_case(tmp_path / "case", {"app.yaml": manifest(3)}, {"app.yaml": manifest("3")})
    with scripted_model([mended]) as server:
        _, records = run(case, log, "--base-url", server.url, "--arm", "plain,no-model")
    assert [each.score.verdict for each in records] == ["right", "right"]
    assert "gull-7" not in json.dumps(server.requests) + log.read_text()


def test_a_suggestion_is_missed_but_is_judged_too(tmp_path, log):
    def manifest(port):
        return {
            "app.yaml": to_yaml(
                deployment(readinessProbe={"tcpSocket": {"port": port}}, ports=[{"containerPort": 7300}])
            )
        }

    case = write_case(
        tmp_path / "case",
        manifest(7000),
        manifest(9),
        unready("Readiness probe failed: connection refused"),
        may_change=["*.port"],
    )
    with large_model([{"action": "edit", "edits": [put("readinessProbe.tcpSocket.port", 9)]}]) as server:
        _, (record,) = run(case, log, "--base-url", server.url, "--arm", "instructions")
    assert (record.score.verdict, record.score.outcome, record.score.suggestion) == ("missed", "suggested", "right")


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--arm", "best"], "no arm called 'best'"),
        (["--shard", "3/2"], "write it as 2/4"),
        (["--case", "fourth"], "no case, group or set"),
        (["--model", "a,b"], "Repeat --model"),
        (["--model", "a,key=NO_SUCH_VARIABLE"], "is not set"),
        (["--model", "a,size=large"], "size"),
        (["--arm", "vague"], "--reports"),
        (["--subset"], "names no case"),
        (["--judge", "x", "--kubeconfig", "no-such-file"], "no kubeconfig"),
    ],
)
def test_bad_usage_is_named_before_anything_runs(suite, log, flags, complaint):
    done, _ = run(suite, log, *flags)
    assert (done.code, complaint in done.errors, log.exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("label", "complaint"),
    [
        ("{", "case.json:1: not valid JSON"),
        ('{"namespace": "a", "expect": "maybe"}', "case.json: expect"),
        ('{"schema": 2}', "Upgrade lads"),
    ],
)
def test_a_broken_label_is_named(suite, log, label, complaint):
    (suite / "second" / "case.json").write_text(label)
    assert complaint in run(suite, log, "--no-model")[0].errors


def test_a_label_as_windows_saves_it_reads_the_same(suite, log):
    label = suite / "first" / "case.json"
    label.write_bytes(label.read_text().replace('"fix"', '"Fix "').encode("utf-16"))
    assert run(suite, log, "--no-model", "--case", "first")[1][0].score.verdict == "right"


def test_the_shipped_suite_and_reports_load_and_every_arm_has_a_name():
    shipped = read_suites([])
    assert ({task.suite for task in shipped}, len(shipped) >= 24) == ({"cases"}, True)
    assert {tuple(tiers) for tiers in read_reports(None).values()} == {("precise", "symptoms", "vague")}
    assert [arm.attempts for arm in arms_named(["microremed"]) if "thinkremed" in arm.name] == [1, 2, 3, 4]


def test_the_wheel_holds_one_whole_set_of_cases_as_the_starter_suite():
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    starter = {source for source, to in wheel["force-include"].items() if "/starter/" in to}
    assert starter == {f"benchmarks/cases/{task.name}" for task in read_suites(["cases"]) if task.set_number == 6}


def test_an_installed_lads_runs_its_starter_suite_and_tells_where_the_other_cases_are(tmp_path, log, monkeypatch):
    write_case(tmp_path / "installed" / "starter" / "first")
    (tmp_path / "installed" / "reports.yaml").write_text("first: {vague: it is broken}")
    monkeypatch.setattr("lads._bench.run.bundled", lambda _: tmp_path / "installed")
    monkeypatch.chdir(tmp_path)
    assert [(task.suite, task.name) for task in read_suites([])] == [("starter", "first")]
    assert "benchmarks/cases in a clone" in run("cases", log, "--no-model")[0].errors
    folders = (ROOT / "benchmarks" / "cases", write_case(tmp_path / "team" / "cases" / "first").parent)
    assert {task.suite for task in read_suites(list(map(str, folders)))} == {"cases", "team/cases"}
