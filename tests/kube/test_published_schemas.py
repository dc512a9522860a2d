"""The JSON Schemas in docs/schemas describe what lads really reads and prints."""

import json

import jsonschema
import pytest
from command_line import ROOT
from incidents import crashing, deployment, write_incident

import lads
from lads._evidence.incident_file import incident_document, read_incident
from lads._evidence.redaction.redactor import Redactor
from lads._sources.yaml_documents import load_documents


def schema(name):
    return json.loads((ROOT / "docs" / "schemas" / f"{name}.schema.json").read_text())


@pytest.mark.parametrize(
    ("manifests", "evidence", "outcome"),
    [
        ([deployment()], {}, "healthy"),
        ([deployment(imagePullPolicy="Allways")], {}, "fixed"),
        ("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n namespace: b\n", {}, "fixed"),
        ([deployment()], crashing("error: no rope"), "unresolved"),
        ([deployment()], {"description": "it is slow"}, "abstained"),
    ],
)
def test_results_keep_to_their_schema(manifests, evidence, outcome, tmp_path):
    result = lads.fix(write_incident(tmp_path, manifests, **evidence), no_model=True, verify="static")
    jsonschema.validate(json.loads(json.dumps(result.to_dict())), schema("result"))
    assert result.outcome == outcome


def test_the_examples_and_a_saved_incident_keep_to_their_schema(tmp_path):
    read = read_incident(write_incident(tmp_path, [deployment()], **crashing("error: no rope")))
    saved = incident_document(read.evidence, read.namespace, read.target, "down", Redactor())
    manual = (ROOT / "docs" / "formats.md").read_text().split("```yaml\n")[1].split("```")[0]
    examples = [json.loads(file.read_text()) for file in ROOT.glob("examples/*/incident.json")]
    for document in (saved, *load_documents(manual, "the manual"), *examples):
        jsonschema.validate(document, schema("incident") | {"additionalProperties": False})
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"manifests": [3]}, schema("incident"))


@pytest.mark.parametrize("name", ["incident", "result"])
def test_the_manual_explains_each_key(name):
    manual = (ROOT / "docs" / "formats.md").read_text()
    assert [key for key in schema(name)["properties"] if f"`{key}`" not in manual] == []
