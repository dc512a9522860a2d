"""What users stored with a release still opens whole. The files in stored/ are as it left them: never edit them."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import jsonschema
import numpy as np
import pytest

import lads
from lads._api.fix import fix_incident
from lads._api.settings import load_settings
from lads._bench.cases import Case
from lads._bench.log import read_run
from lads._deliver.apply.records import last_record
from lads._deliver.bot.store import Store
from lads._deliver.pulls.proposal import PullProposal, branch_name
from lads._deliver.pulls.publish import marker_for, marker_in
from lads._evidence.incident_file import incident_document, read_incident
from lads._evidence.redaction.redactor import Redactor
from lads._knowledge.knowledge import _short_hash, read_record
from lads._knowledge.shots import read_shots, save_shot, shot_in_words
from lads._sources.changes import value_changes
from lads._values.results import Pull, Wording
from lads._verify.policy import read_policy

STORED = Path(__file__).parents[1] / "stored" / "0.1.0"
CASE = STORED / "history" / "harbour-29abdbce"


def stored(name):
    return json.loads((STORED / name).read_text())


def holds(new, old):
    """Today's form may have more keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.fixture(scope="module")
def proposal(tmp_path_factory):
    """Today's fix of the fault that the stored result and pull request are about."""
    root = Path(shutil.copytree(CASE / "repo", tmp_path_factory.mktemp("stored") / "repo"))
    (root / "incident.json").write_text((CASE / "incident.json").read_text().replace("repo/", ""))
    incident, runs = read_incident(root / "incident.json"), []
    settings = load_settings(verify="static", no_model=True)
    result = fix_incident(incident, settings, has_repo=True, on_details=runs.append)
    [details] = runs
    return PullProposal(incident, result, details.original, details.steps, details.redactor, "", "main", "")


def test_an_incident():
    read = read_incident(STORED / "incident.json")
    again = incident_document(read.evidence, read.namespace, read.target, read.description, Redactor())
    assert holds(again, stored("incident.json"))
    assert not read.notes


def test_a_result(proposal):
    old, new = stored("result.json"), json.loads(json.dumps(proposal.result.to_dict()))
    jsonschema.validate(old, json.loads((Path(__file__).parents[2] / "docs/schemas/result.schema.json").read_text()))
    assert old.keys() <= new.keys()
    assert old["usage"].keys() <= new["usage"].keys()
    for key in ("findings", "checks", "attempts"):
        assert old[key][0].keys() <= new[key][0].keys()
    for key in ("schema", "outcome", "files", "diff"):
        assert new[key] == old[key]


def test_a_shot(tmp_path):
    [shot], [file] = read_shots([STORED / "shots"]), (STORED / "shots").iterdir()
    assert save_shot(shot, tmp_path).read_text() == file.read_text()
    assert 'set "time-zone"' in shot_in_words(shot)


def test_a_policy(proposal):
    tolerations, key, script = read_policy([STORED / "policy.yaml"])
    assert (tolerations.risk, script.adds, script.words) == ("forbidden", r"\|\| true", 1)
    [change] = value_changes(proposal.original.objects, proposal.edited.objects)
    assert [key.matches(change, by) for by in ("code", "small-model", "large-model")] == [False, True, True]


def test_added_knowledge():
    [record] = (STORED / "knowledge").glob(f"runbooks-{_short_hash('/srv/runbooks')}.json")
    [(passage, vector)] = read_record(record)[1].items()
    assert passage.source == "runbooks/queue.md#the-pier-queue-is-stuck"
    assert passage.text.endswith("departures are announced twice.")
    assert np.linalg.norm(vector) == pytest.approx(1, abs=0.01)


def test_a_case():
    case, label = Case.read(CASE), json.loads((CASE / "case.json").read_text())
    assert holds(case.label.model_dump(), {key: label[key] for key in label.keys() - {"schema", "source"}})
    assert case.files() != case.files("fixed")
    assert lads.fix(CASE / "incident.json", verify="static", no_model=True).outcome == "fixed"


def test_a_run_log():
    sitting, record = map(json.loads, (STORED / "run.jsonl").read_text().splitlines())
    run = read_run([STORED / "run.jsonl"])
    assert holds(
        [each.model_dump() for each in (*run.invocations, *run.records)], [sitting["sitting"], record["record"]]
    )


def test_an_undo_record(tmp_path):
    [file] = Path(shutil.copytree(STORED / "applied", tmp_path / "applied")).iterdir()
    created, patched = json.loads(file.read_text())["entries"]
    with last_record(tmp_path, SimpleNamespace(context="prod", server="https://prod.example.com")) as record:
        assert [entry.change.inverse.verb for entry in record.entries] == ["delete", "patch"]
        assert not created["change"].pop("reverse")
        assert holds(list(map(asdict, record.entries)), [created, patched])


def test_a_pull_request_is_known_again(proposal):
    wording = Wording("", (STORED / "pull-request.md").read_text())
    old = marker_in(Pull(7, "", "open", "", datetime.now(UTC), wording))
    assert holds(marker_for(proposal, wording).model_dump(), old.model_dump(exclude_unset=True))
    assert branch_name(proposal) == "lads/harbour/ferry-times-missing-key-24c925"
    assert old.is_still_broken(proposal.original)
    assert not old.is_still_broken(proposal.edited)


def test_the_bots_database(tmp_path, monkeypatch):
    with closing(sqlite3.connect(tmp_path / "bot.db")) as database:
        database.executescript((STORED / "bot.sql").read_text())
        rows = database.execute("SELECT alert FROM alerts UNION ALL SELECT record FROM incidents").fetchall()
        [(spent_at,)] = database.execute("SELECT time FROM spending")
    monkeypatch.setattr("lads._deliver.bot.store.time", SimpleNamespace(time=lambda: spent_at))
    with closing(Store(tmp_path / "bot.db")) as store:
        alerts, [record] = sorted(store.due(), key=lambda alert: alert.received), store.with_open_pulls()
        assert holds([each.model_dump(mode="json") for each in (*alerts, record)], [json.loads(row) for (row,) in rows])
        assert store.record(record.root) == record
        assert store.spent_in_a_day() == 1234
        store.remove(alerts)
        assert store.depth() == 0
