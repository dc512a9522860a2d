"""Secrets are planted at random in a repository and its incident, and every way out is watched."""

import base64
import json
import random
import traceback
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import pytest
from command_line import start
from forges import git
from incidents import config_map, crashing, deployment, write_incident
from model_server import scripted_model
from typer.testing import CliRunner

import lads
from lads._cli.main import app
from lads._evidence.incident_file import incident_document, read_incident
from lads._evidence.redaction.redactor import Redactor
from lads._sources.yaml_writer import to_yaml

SEEDS = range(6)
IN_ENV = {
    "DB_PASSWORD": "§",
    "billing_api_key": "§",
    "QUEUE": "amqp://app:§@queue:5672/",
    "SMTP": "smtp://ops@example.com:§@mail:587",
    "ODBC": "DRIVER=x;UID=sa;PWD=§;PORT=1433",
    "JAVA_OPTS": "-Xmx1g -Dstore.password=§",
}
IN_FILES = {
    "redis.conf": "port 6379\nrequirepass §\n",
    "shipper.conf": "[OUTPUT]\n    HTTP_Passwd §\n",
    "app.ini": "[db]\nauth_method = md5\npassword = §\n",
    "app.json": '{"db": {"clientSecret": "§"}}',
    "app.xml": "<db><password>§</password></db>",
    "nginx.conf": 'proxy_set_header Authorization "Bearer §";\n',
    "init.sql": "CREATE ROLE app LOGIN PASSWORD '§';\n",
    "start.sh": "mysql -u app -p§ shop\n",
}
STATIC = ("--verify", "static", "--no-model")


@dataclass
class Planted:
    folder: Path
    secrets: list

    @property
    def incident(self):
        return self.folder / "incident.json"

    def leaks(self, text):
        spellings = [each for secret in self.secrets for each in (secret, base64.b64encode(secret.encode()).decode())]
        return [text[max(0, at - 80) : at + 30] for each in spellings if (at := text.find(each)) >= 0]


def plant(folder, seed, *, mendable):
    """The secrets are too plain to be hidden for their looks. A log, an event and a commit repeat them bare."""
    dice, secrets = random.Random(seed), []

    def filled(text):
        secrets.append(dice.choice(("plum", "wren", "dune")) + "".join(dice.choices("abcdefgh23456789", k=9)))
        return text.replace("§", secrets[-1])

    def some(places):
        return {name: filled(places[name]) for name in dice.sample(sorted(places), 4)}

    fields = [
        ("env", [{"name": name, "value": value} for name, value in some(IN_ENV).items()]),
        ("args", ["--token", filled("§")]),
        ("imagePullPolicy", "Allways" if mendable else "Always"),
        ("envFrom", [{"configMapRef": {"name": "files"}}, {"secretRef": {"name": "keys"}}]),
    ]
    dice.shuffle(fields)
    keys = config_map("keys", {"a": base64.b64encode(filled("§").encode()).decode()}, "Secret")
    objects = [
        deployment(**dict(fields)),
        config_map("files", some(IN_FILES)),
        keys | {"stringData": {"b": filled("§")}},
    ]
    text = "---\n".join(map(to_yaml, dice.sample(objects, 3))).replace("\n", dice.choice(("\n", "\r\n")))
    pasted = filled("Environment:\n  SMTP_PASSWORD:  §\n")
    evidence = {} if mendable else crashing("".join(f"error: refused {each}\n" for each in secrets))
    event = {"involvedObject": {"kind": "Pod", "name": "hoist-5f7-x"}, "message": f"sent {dice.choice(secrets)}"}
    write_incident(folder, text, **evidence, events=[event], output=pasted, description=f"I tried {secrets[0]}")
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "app.yaml")
    git(folder, "commit", "-qm", f"Rotate to {dice.choice(secrets)}")
    # Of an overlay that the incident does not render, so only the model's tools can reach them.
    (folder / "other").mkdir()
    (folder / "other/kustomization.yaml").write_text("secretGenerator:\n- name: a\n  envs: [a.env]\n")
    (folder / "other/a.env").write_text(filled("BILLING=§\n"))
    (folder / "other/values.yaml").write_text(filled("secretEnv:\n  BILLING: §\n"))
    return Planted(folder, secrets)


def printed(*words):
    done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    return done.stdout, done.stderr


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("mendable", [True, False])
def test_the_terminal_the_result_and_the_pull_request(seed, mendable, tmp_path):
    planted = plant(tmp_path, seed, mendable=mendable)
    given = ("--incident", planted.incident, *STATIC)
    out, errors = printed("fix", *given, "--output", "json")
    result = json.loads(out)
    assert result["findings"] and bool(result["diff"]) == mendable
    # `git apply` needs the line after a change as it is. No other line of context may hold a secret.
    lines = result["diff"].split("\n")
    result["diff"] = [line for before, line in pairwise(lines) if not before.startswith("+")]
    others = (
        *printed("fix", *given),
        *printed("pr", *given, "--repo", tmp_path, "--dry-run"),
        *printed("check", tmp_path),
    )
    assert planted.leaks("".join((json.dumps(result), errors, *others))) == []


@pytest.mark.parametrize("seed", SEEDS)
def test_a_model_that_looks_everywhere(seed, tmp_path):
    planted, told = plant(tmp_path, seed, mendable=False), []
    calls = [
        *({"tool": "read", "file": file} for file in ("other/a.env", "other/values.yaml", "app.yaml")),
        *({"tool": "get", "kind": kind, "name": name} for kind, name in (("Secret", "keys"), ("ConfigMap", "files"))),
        {"tool": "get", "kind": "events"},
        {"tool": "logs", "name": "hoist"},
        *({"tool": "search", "text": word} for word in ("plum", "wren", "dune")),
    ]
    looks = [{"cause": "", "action": "look", "look": calls[at : at + 4]} for at in range(0, len(calls), 4)]
    window = {"/v1/models": {"data": [{"id": "scripted-70b", "max_model_len": 131072}]}}
    with scripted_model([*looks, *["nonsense"] * 20], window) as server:
        result = lads.fix(planted.incident, base_url=server.url, verify="static", progress=told.append)
    sent = json.dumps(server.requests)
    assert "BILLING=<secret-" in sent and "error: refused <secret-" in sent
    assert planted.leaks(sent + json.dumps([told, result.to_dict()])) == []


@pytest.mark.parametrize("seed", SEEDS)
def test_a_saved_incident(seed, tmp_path):
    planted, redactor = plant(tmp_path, seed, mendable=False), Redactor()
    incident = read_incident(planted.incident)
    redactor.learn_text((tmp_path / "app.yaml").read_text())
    document = incident_document(incident.evidence, incident.namespace, None, incident.description, redactor)
    assert planted.leaks(json.dumps(document)) == []


@pytest.mark.parametrize("kind", [ValueError, OSError, lads.InputError])
def test_an_exception_from_inside_a_run(kind, tmp_path):
    planted = plant(tmp_path, 0, mendable=True)

    def fail(_):
        raise kind(f"cannot take {planted.secrets[:3]}")

    with pytest.raises(lads.LadsError, match="cannot take") as caught:
        lads.fix(planted.incident, no_model=True, verify="static", progress=fail)
    assert planted.leaks("".join(traceback.format_exception(caught.value))) == []


def test_a_crash_and_a_librarys_warning_before_anything_is_learnt(tmp_path):
    planted = plant(tmp_path, 0, mendable=True)
    prelude = """
import logging, os, warnings, lads._api.intake
def crash(data, *_, **__):
    logging.getLogger("library").warning("sent %s", os.environ["LADS_API_KEY"])
    warnings.warn("sent " + os.environ["LADS_API_KEY"])
    raise ValueError(data)
lads._api.intake.given_incident = crash
"""
    own = {"LADS_API_KEY": planted.secrets[1]}
    process = start("fix", "--incident", "incident.json", cwd=tmp_path, prelude=prelude, variables=own)
    out, errors = process.communicate()
    assert (process.returncode, errors.count("sent <secret-1>"), "in crash" in errors) == (4, 2, True)
    assert planted.leaks(out + errors) == []
