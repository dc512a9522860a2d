import json

import pytest
from incidents import crashing, deployment, write_incident

from lads._evidence.incident_file import parse_incident, read_incident
from lads._kube.health import symptoms
from lads._sources.yaml_writer import to_yaml
from lads._values.errors import InputError
from lads._values.incidents import PathSource
from lads._values.objects import Ref

CLEAN = {"namespace": "docks", "target": "Deployment/hoist", "manifests": ["app.yaml"], **crashing("error: no rope")}
TEXT = json.dumps(CLEAN, indent=1)
SAME = {
    "YAML": to_yaml(CLEAN).encode(),
    "a byte order mark": TEXT.encode("utf-8-sig"),
    "UTF-16": TEXT.encode("utf-16"),
    "CRLF": TEXT.replace("\n", "\r\n").encode(),
    "text round it": f"$ cat incident.json\n{TEXT}\n$ ".encode(),
    "other letter case": json.dumps({key.title(): value for key, value in CLEAN.items()}).encode(),
    "a short target": json.dumps({**CLEAN, "target": "deploy/hoist"}).encode(),
    "one path": json.dumps({**CLEAN, "manifests": "app.yaml"}).encode(),
    "a List": json.dumps({**CLEAN, "objects": {"kind": "List", "items": CLEAN["objects"]}}).encode(),
    "colours and times": json.dumps(
        {**CLEAN, **crashing("2026-01-01T00:00:00.123456789Z \x1b[31merror: no rope\x1b[0m\r\n")}
    ).encode(),
}


@pytest.mark.parametrize("data", SAME.values(), ids=SAME)
def test_an_incident_as_people_save_it_reads_as_the_clean_one(data, tmp_path):
    assert parse_incident(data, "i", tmp_path) == parse_incident(TEXT.encode(), "i", tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"manifests": [\n', r"i:2:1: not valid JSON"),
        ("", "one JSON or YAML map"),
        ('{"manifests": [3]}', "each of `manifests`"),
        ('{"objects": ["pod"]}', "item 1 of `objects`"),
        ('{"manifests": ["a"], "logs": "text"}', "`logs` must be a map"),
        ('{"manifests": ["a"], "target": "hoist"}', "Kind/name"),
        ('{"manifests": ["a"], "manifests": ["b"]}', "given twice"),
        ('{"manifests": ["a"], "schema": 2}', "Upgrade lads"),
    ],
)
def test_bad_input_names_its_cause(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        parse_incident(text.encode(), "i", tmp_path)


def test_a_huge_log_keeps_its_errors_and_its_end_and_says_so(tmp_path):
    log = "FATAL: the cause\n" + "all is well\n" * 100_000 + "the end"
    incident = parse_incident(json.dumps(crashing(log)).encode(), "i", tmp_path)
    lines = incident.evidence.logs[0].text.splitlines()
    assert (lines[0], lines[-1], len(lines)) == ("FATAL: the cause", "the end", 2001)
    assert "was cut" in incident.notes[0]


def test_paths_become_relative_to_the_repo(tmp_path):
    file = write_incident(tmp_path / "team", [deployment()])
    assert read_incident(file, tmp_path).sources == (PathSource("team/app.yaml"),)


DESCRIBED = """\
Name:             hoist-5f7-x
Namespace:        docks
Labels:           app=hoist
                  pod-template-hash=5f7
Status:           Running
Controlled By:  ReplicaSet/hoist-5f7
Containers:
  main:
    State:          Waiting
      Reason:       CrashLoopBackOff
    Last State:     Terminated
      Reason:       OOMKilled
      Exit Code:    137
    Ready:          False
    Restart Count:  4
Events:
  Type     Reason   Age               From     Message
  Warning  BackOff  2s (x4 over 30s)  kubelet  Back-off restarting failed container
"""


def test_pasted_describe_gives_the_pods_status(tmp_path):
    incident = parse_incident(json.dumps({"manifests": ["a"], "output": DESCRIBED}).encode(), "i", tmp_path)
    assert [(each.ref, each.code) for each in symptoms(incident.evidence)] == [
        (Ref("Deployment", "hoist", "docks"), "out-of-memory")
    ]
    assert [(event.reason, event.count) for event in incident.evidence.events] == [("BackOff", 4)]
