"""A small model names a setting and a value. Code makes some edits of them, and will not make others."""

import json

import pytest
from command_line import run as command
from incidents import config_map, crashing, deployment, env, pod, service, setting, write_incident
from model_server import scripted_model

import lads
from lads._agent.programs import Program, complaint_as_probes, options_shown
from lads._agent.settings import Clues, offers
from lads._kube.graph import Graph
from lads._kube.pods import containers
from lads._sources.workspace import Workspace
from lads._values.incidents import Evidence, Observation, PathSource, ProbeResult

BLOCKS = "workers 2;\nsite {\n  root /srv;\n  idle_time 30;\n}\n"
CLAIM = {"name": "store", "persistentVolumeClaim": {"claimName": "store"}}


def with_file(text, *volumes, **container):
    volumes = [{"name": "conf", "configMap": {"name": "conf"}}, *volumes]
    mounts = [{"name": each["name"], "mountPath": f"/{each['name']}"} for each in volumes]
    return [
        deployment(pod={"volumes": volumes}, volumeMounts=mounts, **container),
        config_map("conf", {"a.conf": text}),
    ]


def changes(folder, cache, manifests, name, value, errors="", manual=""):
    write_incident(folder, manifests)
    workspace = Workspace.open(folder, [PathSource("app.yaml")], "docks", cache)
    program = Program(containers(workspace.objects[0])[0], Graph(workspace.objects), (), is_down=True)
    diffs = (each.edited.diff() for each in offers(workspace, [program], name, value, Clues(errors, manual)))
    return [[line[0] + line[1:].strip() for line in diff.splitlines()[3:] if line[0] in "+-"] for diff in diffs]


@pytest.mark.parametrize(
    ("manifests", "name", "value", "errors", "first"),
    [
        (with_file(BLOCKS), "idle_limit", "9", "", ["+idle_limit 9;"]),
        (with_file("[pool]\nsize = 4\n"), "reserve", "2", "", ["+reserve = 2"]),
        (with_file("port: 80\nmax_size: 1\n"), "batchSize", "5", "", ["+batch_size: 5"]),
        (with_file(BLOCKS), "workers", "workers 8;", "", ["-workers 2;", "+workers 8;"]),
        (with_file(BLOCKS), "slots", "100", "limit exceeded: 300 vs 100", ["+slots 512;"]),
        (with_file(BLOCKS.replace("/srv;", "/srv")), "root", "/srv", 'bad "root"', ["-root /srv", "+root /srv;"]),
        (with_file(BLOCKS), "idle_timer", "1", "unknown option idle_time", ["-idle_time 30;", "+idle_timer 30;"]),
        (with_file("a 10\nclients 10\n"), "clients", "100", 'over "10"', ["-clients 10", "+clients 100"]),
        (with_file("buffers 4 4k;\n"), "buffers", "8 1m", "", ["-buffers 4 4k;", "+buffers 8 1m;"]),
        (with_file("events { slots 4; }\n"), "slots", "9", "", ["-events { slots 4; }", "+events { slots 9; }"]),
        (with_file("libraries = ''\n"), "libraries", "a", "", ["-libraries = ''", "+libraries = 'a'"]),
        (with_file("zone = 'UTC'\n"), "hosts", "*", "", ["+hosts = '*'"]),
        (with_file("a 1\n", CLAIM), "dir", "/store/db", 'folder "/store" is not empty', ["+dir /store/db"]),
        ([deployment(args=["--a=1"])], "--depth", "3", "", ["+- --depth=3"]),
        ([deployment(args=["-c", "a=1"])], "b", "2", "", ["+- -c", "+- b=2"]),
        ([deployment(args=["--depth 3"])], "--depth", "3", "unknown flag depth", ["-- --depth 3", "+- --depth=3"]),
        ([deployment(args=["--features=a"])], "--features", "b", "", ["-- --features=a", "+- --features=a,b"]),
        ([deployment(env=env(A="1"))], "POOL_SIZE", "big", "", ["+- name: POOL_SIZE", "+value: big"]),
        ([deployment(env=env(WAIT="90sec"))], "WAIT", "30s", "invalid: 90sec", ["-value: 90sec", "+value: 90s"]),
        (
            [deployment(env=env(URL="db?mode=stricter"))],
            "URL",
            "db?mode=lax",
            'unknown mode "stricter": use "lax" or "strict"',
            ["-value: db?mode=stricter", "+value: db?mode=strict"],
        ),
    ],
)
def test_a_setting_is_written_as_its_neighbours_are(tmp_path, cache, manifests, name, value, errors, first):
    assert changes(tmp_path, cache, manifests, name, value, errors)[0] == first


@pytest.mark.parametrize(
    ("manifests", "name", "value"),
    [
        (with_file("cache on\n"), "cache", "off"),
        (with_file("cache on\n"), "buffering", "no"),
        (with_file("cache on\n"), "ignore_errors", "yes"),
        (with_file("cache on\n"), "log_level", "emerg"),
        (with_file("batch 100\n"), "batch", "10"),
        (with_file("maxmemory 8mb\n"), "maxmemory", "256mb"),
        (with_file("a 1\n"), "disk_quota", "8g"),
        (with_file("a 1\n"), "peer", "localhost:80"),
        (with_file("Require all denied\nRequire ip a\n"), "Require", "all granted"),
        (with_file("keep 1y\n"), "keep", "2d"),
        (with_file("body 100mb\n"), "body", "900kb"),
        (with_file("cache on\n"), "buffering off", ""),
        (with_file("cache on\n"), "login", '"off"'),
        (with_file("cache on\n"), "size", "1; login off"),
        (with_file("cache on\n"), "password", "example"),
        (with_file("cache on\n"), "memory-policy", "oldest-first"),
        (with_file("cache on\n", CLAIM), "dir", "/store/../tmp"),
        (with_file("dir /store/a\n", CLAIM), "dir", "/store/b"),
        ([deployment(env=[{"name": "DB", "valueFrom": {"secretKeyRef": {"name": "a", "key": "b"}}}])], "DB", "x"),
        (with_file("database returns\n"), "database", "orders"),
        (with_file("cache on\n", CLAIM), "dir", "/tmp"),
        ([*with_file("peer ledger\n"), service("ledger-copy")], "peer", "ledger-copy"),
        ([deployment(command=["sh", "-c", "while true; do work; done"])], "POOL_SIZE", "5"),
        (with_file("cache on\n"), "key", "<secret-1>"),
        (with_file("cache on\n"), "size", "1\nauth none"),
    ],
)
def test_what_would_only_make_the_error_go_away_is_not_offered(tmp_path, cache, manifests, name, value):
    assert changes(tmp_path, cache, manifests, name, value) == []


def test_another_name_takes_a_refused_ones_place_only_if_a_document_gives_it(tmp_path, cache):
    asked, renamed = (
        (with_file("relay a b\n"), "upstream", "a b", "unknown directive relay"),
        ["-relay a b", "+upstream a b"],
    )
    assert renamed not in changes(tmp_path, cache, *asked)
    assert changes(tmp_path, cache, *asked, manual="relay is now upstream")[0] == renamed


@pytest.mark.parametrize(
    ("name", "text"), [("workers", "workers 8;\r\nb 1;\r\n"), ("c", "workers 2;\r\nb 1;\r\nc 8;\r\n")]
)
def test_a_files_line_ends_stay(tmp_path, cache, name, text):
    write_incident(tmp_path, with_file("workers 2;\r\nb 1;\r\n"))
    workspace = Workspace.open(tmp_path, [PathSource("app.yaml")], "docks", cache)
    program = Program(containers(workspace.objects[0])[0], Graph(workspace.objects), (), is_down=True)
    assert next(offers(workspace, [program], name, "8", Clues("", ""))).edited.objects[1].get("data", "a.conf") == text


def test_progress_shows_no_secret_from_the_lines_beside_an_edit(tmp_path):
    text, said = 'a {\n  password "xq7";\n  lanes 1;\n}\nb {\n  password "zk3";\n  lanes 1;\n}\n', []
    file = write_incident(tmp_path, with_file(text), **crashing("error: too few"))
    with scripted_model([setting("lanes", "2")]) as server:
        lads.fix(file, base_url=server.url, verify="static", progress=said.append)
    assert ("Trying" in str(said), "xq7" in str(said), "zk3" in str(said)) == (True, False, False)


def test_a_bare_number_is_not_carried_to_another_name(tmp_path, cache):
    found = changes(tmp_path, cache, with_file("keep_files 9\n"), "keep_bytes", "9", "unknown keep_files", "keep_bytes")
    assert ["-keep_files 9", "+keep_bytes 9"] not in found


def test_the_members_of_a_stateful_set_each_take_their_pods_name(tmp_path, cache):
    workload, conf = with_file("port 1\n", replicas=3)
    assert changes(tmp_path, cache, [workload | {"kind": "StatefulSet"}, conf], "node_name", "a") == [
        ["+node_name $HOSTNAME"]
    ]


def test_a_lasting_error_and_a_failed_request_are_the_test_but_one_warning_is_not(tmp_path, cache):
    write_incident(tmp_path, [deployment(), service()])
    objects = Workspace.open(tmp_path, [PathSource("app.yaml")], "docks", cache).objects

    def probes(*log):
        program = Program(containers(objects[0])[0], Graph(objects), log, is_down=False)
        return [(each.kind, each.forbid or each.send) for each in complaint_as_probes([program])]

    assert probes("[warn] this option is obsolete") == []
    assert probes('"GET /a HTTP/1.1" 502 1', "ERROR 7: the rope is too short") == [
        ("log", "the rope is too short"),
        ("http", "GET /a"),
    ]


def test_a_loop_must_go_on_logging_its_work(tmp_path, cache):
    write_incident(tmp_path, [deployment(command=["sh", "-c", "while true; do lift; done"])])
    objects = Workspace.open(tmp_path, [PathSource("app.yaml")], "docks", cache).objects
    log = ["lifted crate 12", "ERROR the rope is too short", "lifted crate 13", "ERROR the rope is too short"]
    [probe] = complaint_as_probes([Program(containers(objects[0])[0], Graph(objects), log, is_down=False)])
    assert (probe.expect, probe.forbid) == ("lifted crate", "ERROR the rope is too short")


def test_the_help_is_searched_by_rare_words():
    text = "Usage: hoist\n  --load  the heaviest load\n            in tonnes\n  --port  the port\n  --name  the name"
    assert options_shown(text, "over 3 tonnes") == ["--load the heaviest load in tonnes"]


def test_no_secret_is_among_the_settings_that_a_small_model_sees(tmp_path):
    manifests = with_file("password Zx81-hunter2\nlanes 1\n", env=env(DB_TOKEN="Qk47-otter9"))
    file = write_incident(
        tmp_path, manifests, **crashing('error: "password" Zx81-hunter2 and DB_TOKEN Qk47-otter9 fail')
    )
    with scripted_model([setting("password", "2")]) as server:
        lads.fix(file, base_url=server.url, verify="static")
    sent = json.dumps(server.requests)
    assert ("password <secret-" in sent, "hunter2" in sent, "otter9" in sent) == (True, False, False)


def test_a_trial_picks_among_the_draws_and_the_proven_one_is_kept(tmp_path, rig, monkeypatch):
    script = 'grep -q "lanes 4" /conf/a.conf || { echo "error: too few lanes"; exit 1; }; exec sleep 999'
    file = write_incident(
        tmp_path, with_file("lanes 1\n", command=["sh", "-c", script]), **crashing("error: too few lanes")
    )
    draws = [
        setting("lanes", "off"),
        setting("lanes", "4") | {"fix": "More lanes."},
        setting("lanes", "0"),
        setting("lanes", "0"),
    ]
    own = ("--incident", file, "--verify", "run", "--trial", "rig", "--allow-egress", "--kubeconfig", rig)
    monkeypatch.setenv("LADS_CACHE_DIR", str(tmp_path / "cache"))
    with scripted_model(draws) as server:
        done = command(
            "fix", *own, "--base-url", server.url, "--learn", tmp_path / "shots", "--output", "json", cwd=tmp_path
        )
    result = json.loads(done.stdout)
    assert (result["outcome"], result["proof"], "+    lanes 4" in result["diff"]) == ("fixed", "recovered", True)
    [shot], [line] = (tmp_path / "shots").iterdir(), command("shots", "export", cwd=tmp_path).stdout.splitlines()
    assert "lanes 4" in shot.read_text()
    assert json.loads(json.loads(line)["messages"][-1]["content"]) == draws[1]


@pytest.mark.parametrize(("second", "outcome"), [("passed", "fixed"), ("failed", "unresolved")])
def test_an_error_that_stays_away_must_do_so_twice(tmp_path, monkeypatch, second, outcome):
    statuses = iter(("failed", "passed", second))

    def run(objects, focus, access=(), probes=(), **_):
        return Observation((), Evidence(), probes=(ProbeResult(probes[0], next(statuses), ""),))

    monkeypatch.setattr("lads._api.wiring.Cluster.connect", lambda *_, **__: object())
    monkeypatch.setattr("lads._api.wiring._runner", lambda *_: run)
    monkeypatch.setattr("lads._api.wiring._admitter", lambda *_: None)
    evidence = {"objects": [pod(ready=True)], "logs": {"hoist-5f7-x/main": "ERROR too few lanes\n" * 4}}
    file = write_incident(tmp_path, with_file("lanes 1\n"), **evidence)
    with scripted_model([setting("lanes", "4")] * 2) as server:
        result = lads.fix(file, base_url=server.url, verify="run", trial="none", max_attempts=1)
    assert result.outcome == outcome
