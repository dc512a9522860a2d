"""Any text is an incident: what has structure is read, and nothing is lost."""

import json
import random

import pytest
from command_line import run
from incidents import deployment, pod
from payloads import alertmanager, listed
from test_incident_files import DESCRIBED
from test_payloads import CRASH, SICK, in_docks

from lads._api.intake import given_incident
from lads._sources.yaml_writer import to_yaml
from lads._values.errors import InputError
from lads._values.incidents import ChartSource, Log, PathSource

PODS = """\
NAME                     READY   STATUS             RESTARTS      AGE
hoist-7d9c6b5f48-x2k4p   0/1     CrashLoopBackOff   5 (30s ago)   4m
crane-7d9c6b5f48-bbbbb   1/1     Running            0             9d
"""
EVENTS = """\
LAST SEEN   TYPE      REASON        OBJECT             MESSAGE
2m          Normal    Scheduled     pod/crane-0        Assigned
10s         Warning   FailedCreate  deployment/hoist   quota  exceeded
"""
TEXTS = [
    "it is all broken",
    "Namespace: docks\nSeverity: high\nCheckout is down",
    "Description: checkout fails\nSteps: open it",
    "Events:\n  Type  Reason\n  none",
    "status: down since nine",
    "Summary: it is down\nLogs:\n  error: no route\nManifests: in the repo",
    '{"level":"error","msg":"no route"}\n{"level":"error","msg":"cut sho',
    '{"level":"error","output":"none"}\n{"level":"info","output":"some"}',
    '{"hello": "world"}',
    "[2026-01-01 10:00:00] ERROR a: b: c\n\tat Main.java:1",
    "{Type:Ready Status:False",
    "- first I deployed\n- then it broke",
    f"{to_yaml(deployment())}\nThis never starts. Why?",
    f"My manifest:\n```yaml\n{to_yaml(deployment())}```",
    "NAME\tREADY\tMESSAGE\nweb \tFalse\tupgrade failed",
]


def given(text, folder, name="standard input", **choices):
    return given_incident(text.encode(), name, folder, folder, **choices)


@pytest.mark.parametrize("name", ["standard input", "paste.txt"])
@pytest.mark.parametrize("text", TEXTS)
def test_text_without_a_known_structure_arrives_whole(text, name, tmp_path):
    incident = given(text, tmp_path, name)
    assert (incident.evidence.output, incident.nothing_to_fix, incident.notes) == ((text,), None, ())


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.json", '{"description": "x",}}'), ("a.yaml", "Description: [x"), ("standard input", "# a\ntarget: 'a/b\n")],
)
def test_a_broken_file_that_is_meant_as_data_gets_its_parse_error(name, text, tmp_path):
    with pytest.raises(InputError, match=rf"{name}:\d"):
        given(text, tmp_path, name)


def as_a_ci_log(text):
    return "".join(f"deploy\tRun\t2026-03-01T10:00:00.1234567Z \x1b[31m{line}\x1b[0m\r\n" for line in text.splitlines())


@pytest.mark.parametrize("dress", [str, as_a_ci_log, lambda text: "".join(f"> {x}\n" for x in text.splitlines())])
@pytest.mark.parametrize("prompt", ["$ ", "me@box:~/app$ ", "PS C:\\app> ", "+ ", ""])
def test_a_terminal_gives_its_pods_logs_and_namespace(prompt, dress, tmp_path):
    commands = [
        f"kubectl get pods --namespace=docks\n{PODS}",
        f"kubectl -n docks describe pod x\n{DESCRIBED}",
        "kubectl logs -f hoist-7d9c6b5f48-x2k4p -c main -p | tail\nfatal: no route\n",
    ]
    incident = given(dress("Since nine it is down.\n" + "".join(prompt + each for each in commands)), tmp_path)
    assert (incident.namespace, [*map(str, incident.reported)]) == ("docks", ["Deployment/hoist"])
    assert incident.evidence.logs == (Log("hoist-7d9c6b5f48-x2k4p", "main", "fatal: no route", True),)
    assert (incident.description, len(incident.evidence.objects)) == ("Since nine it is down.", 1)
    assert "crane-7d9c6b5f48-bbbbb" in incident.evidence.output[0]


def test_padding_from_a_terminal_changes_no_pod(tmp_path):
    assert (
        given(DESCRIBED.replace("\n", "  \n"), tmp_path).evidence.objects == given(DESCRIBED, tmp_path).evidence.objects
    )


def test_a_table_of_events_gives_its_warnings(tmp_path):
    incident = given(EVENTS, tmp_path, namespace="docks")
    assert [(each.about, each.message) for each in incident.evidence.events] == [(incident.target, "quota  exceeded")]


@pytest.mark.parametrize("body", [to_yaml(SICK), json.dumps(listed(SICK), indent=2), json.dumps(alertmanager(CRASH))])
def test_objects_and_alerts_in_a_fence_are_read(body, tmp_path):
    incident = given(f"Help: it restarts.\n```\n{body}\n```\nAny idea?", tmp_path)
    assert (str(incident.target), incident.description) == ("Deployment/hoist", "Help: it restarts.\nAny idea?")


def test_a_complaint_beside_well_pods_is_not_dropped(tmp_path):
    pods = json.dumps(listed(in_docks(pod(ready=True))), indent=1)
    assert given(pods, tmp_path).nothing_to_fix == "healthy"
    assert "returns 502" in given(f"It returns 502 all the same\n{pods}", tmp_path).evidence.output[0]
    assert given(pods, tmp_path, target="it returns 502").description == "it returns 502"


@pytest.mark.parametrize(
    ("command", "source"),
    [
        ("helm upgrade --install -n docks one ./chart \\\n  -f prod.yaml", ChartSource("chart", ("prod.yaml",), "one")),
        ("helm install one bitnami/redis", PathSource(".")),
        ("kustomize build chart | kubectl apply -f -", PathSource("chart")),
        ("kubectl apply -k ../elsewhere", PathSource(".")),
    ],
)
def test_a_command_names_its_sources(command, source, tmp_path):
    (tmp_path / "chart").mkdir()
    for file in ("chart/Chart.yaml", "prod.yaml"):
        (tmp_path / file).touch()
    assert given(f"$ {command}\nError: no\n", tmp_path).sources == (source,)


def test_a_long_paste_keeps_its_opening_and_its_end(tmp_path):
    incident = given("It hangs since Monday\n" + "".join(f"tick {n}\n" for n in range(5000)), tmp_path)
    assert (
        incident.evidence.output[0].startswith("It hangs since Monday") and "tick 4999" in incident.evidence.output[0]
    )


def test_no_mix_of_pieces_is_refused(tmp_path):
    dice = random.Random(2)
    pieces = [*TEXTS, PODS, EVENTS, DESCRIBED, to_yaml(SICK), json.dumps(SICK), "```", "$ kubectl logs a", "$ helm '"]
    for _ in range(300):
        text = "\n".join(
            each[: dice.choice((len(each), dice.randint(1, len(each))))] for each in dice.sample(pieces, 4)
        )
        assert given(f"Look at this\n{text}", tmp_path, "paste.txt").evidence.output


def test_words_and_a_repo_are_enough(tmp_path):
    (tmp_path / "app.yaml").write_text(to_yaml(deployment()))
    done = run("fix", "checkout returns 502", "--repo", ".", "--no-model", "--verify", "static", cwd=tmp_path)
    assert done.returncode == 3, done.stderr
    assert "--incident app.yaml" in run("fix", "app.yaml", "--repo", ".", cwd=tmp_path).stderr


@pytest.mark.parametrize("start", ["ticket: OPS-1\nlogs:", "# Monday\nDescription: it is down\nLogs:"])
def test_a_piped_incident_with_odd_keys_is_still_read_as_one(start, tmp_path):
    incident = given_incident(f"{start}\n  web-0/web: fatal\n".encode(), "standard input", tmp_path, tmp_path)
    assert incident.evidence.logs == (Log("web-0", "web", "fatal"),)
