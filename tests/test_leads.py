"""Edits that the evidence only hints at: with no trial, they are tried only if the model picks one."""

import pytest
from incidents import added_lines, answer, config_map, crashing, deployment, env, fix_by_code, service, write_incident
from model_server import scripted_model

import lads

STORE = [deployment("store"), service("store", port=6379)]
TOKEN = {"name": "STORE_TOKEN", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "store"}}}
KEYS = config_map("keys", {"store": "c2VzYW1lLXNlZWQ="}, "Secret")
FILE = {"volumeMounts": [{"name": "f", "mountPath": "/etc/hoist"}]}
SHARED = {"envFrom": [{"configMapRef": {"name": "f"}}]}
VOLUME = {"volumes": [{"name": "f", "configMap": {"name": "f"}}]}


def with_file(text):
    return [deployment(pod=VOLUME, **FILE), config_map("f", {"main.conf": text})]


def asked(folder, manifests, evidence, replies):
    with scripted_model(replies) as server:
        result = lads.fix(write_incident(folder, manifests, **evidence), base_url=server.url, verify="static")
    return result, [request["messages"][-1]["content"] for request in server.requests]


LEADS = {
    "a flag from the usage": (
        [deployment(args=["--rope=12", "--pace=slow"])],
        "usage: hoist [--pace P] [--rope-length N]\nerror: no such option: --rope",
        "- --rope-length=12",
    ),
    "a value from the list": (
        [deployment(env=env(PACE="quick"))],
        "error: PACE must be one of slow, quickest",
        "value: quickest",
    ),
    "a number without its unit": ([deployment(env=env(LOAD="40kg"))], "invalid integer '40kg'", "40"),
    "an address with a scheme": (
        [deployment(env=env(YARD="yard.example"))],
        "error: YARD is not a URL: missing scheme",
        "value: http://yard.example",
    ),
    "the end of the line before": (
        with_file("pace slow;\nrope 12\nhook 3;\n"),
        "error: too many words in /etc/hoist/main.conf:3",
        "rope 12;",
    ),
    "the full name of a Service that does not resolve": (
        [*with_file("route /store/;\nsend_to store;\n"), *STORE],
        "error: store could not be resolved",
        "send_to store.docks.svc.cluster.local;",
    ),
    "a variable of its own, where another workload does well on the shared one": (
        [deployment(**SHARED), deployment("winch", **SHARED), config_map("f", {"PACE": "slow"})],
        "error: unknown PACE 'slow'",
        "env:",
    ),
    "a variable of a sibling that calls the same Service": (
        [
            deployment(env=env(STORE_HOST="store")),
            deployment("winch", env=[*env(STORE_HOST="store"), TOKEN]),
            KEYS,
            *STORE,
        ],
        "error: the store wants a token",
        "- name: STORE_TOKEN",
    ),
}


@pytest.mark.parametrize(("manifests", "log", "line"), LEADS.values(), ids=LEADS)
def test_the_model_picks_a_lead(manifests, log, line, tmp_path):
    assert fix_by_code(tmp_path, manifests, crashing(log)).diff == ""
    result, questions = asked(tmp_path, manifests, crashing(log), [{"choice": "A"}])
    assert (result.outcome, result.findings[0].decided_by, len(questions)) == ("suggested", "model-choice", 1)
    assert line in added_lines(result)[0]


def test_a_credential_is_not_offered_for_another_server(tmp_path):
    others = [deployment("winch", env=[*env(VAULT_HOST="vault"), TOKEN]), deployment("vault"), service("vault"), KEYS]
    manifests = [deployment(env=env(STORE_HOST="store")), *STORE, *others]
    _, questions = asked(tmp_path, manifests, crashing("error: the store wants a token"), ["no answer"] * 3)
    assert questions and "STORE_TOKEN" not in "".join(questions)


def test_when_it_picks_none_it_writes_the_edit(tmp_path):
    manifests, log, _ = LEADS["a value from the list"]
    written = {"cause": "", "fix_in": "these fields", "edits": [{"field": "env[PACE].value", "set": "slow"}]}
    result, questions = asked(tmp_path, manifests, crashing(log), [{"choice": "D"}, written])
    assert "D: none of these" in questions[0]
    assert (result.findings[0].decided_by, added_lines(result)) == ("model-edit", ["value: slow"])


def test_the_model_sees_what_the_called_server_logs_and_is_told_and_no_error_that_has_passed(tmp_path):
    store = deployment("store", args=["--shelves=2"])
    evidence = crashing("cannot connect to store:6379\n" + "error: the store has no shelf 3\n" * 3)
    evidence["logs"]["store-1/main"] = "refused a request for shelf 3"
    manifests = [deployment(env=env(STORE_HOST="store")), store, STORE[1]]
    reply = answer({"field": "Deployment/store:args[0]", "set": "--shelves=3"}, fix_in="these fields")
    result, [question] = asked(tmp_path, manifests, evidence, [reply])
    assert (result.outcome, result.risk) == ("suggested", "high")
    assert "Deployment/store, which it calls, logs: refused a request for shelf 3" in question
    assert "--shelves=2" in question
    assert "cannot connect" not in question
