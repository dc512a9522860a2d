import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml
from valid_objects import CRD, WIDGET, changed

import lads
from lads._clients.cache import Cache
from lads._clients.schema_catalogs import SchemaCatalogs
from lads._kube.schemas import Schemas
from lads._values.objects import Resource
from lads._verify.static.schema import schema_check

FILE = "/example.com/widget_v1.json"
TEXT = {"type": "string"}
SPEC = {"size": {"type": "integer"}, "colour": TEXT, "lid": {"type": "object", "properties": {"hinge": TEXT}}}
SCHEMA = json.dumps({"properties": {"spec": {"type": "object", "properties": SPEC}}}).encode()


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            running.asked.append(self.path)
            status, body = running.answers.get(self.path, (404, b""))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.asked, running.answers = [], {FILE: (200, SCHEMA)}
        running.url = f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture
def check(tmp_path):
    def run(locations, *objects, offline=False):
        cache = Cache(tmp_path / "cache", offline)
        schemas = Schemas(None, SchemaCatalogs(locations, cache)).with_crds(objects).with_catalogued(objects)
        return schema_check(objects, schemas, cache)

    return run


def widget(**spec):
    return changed(WIDGET, ("spec",), spec)


def found(checks):
    return [(violation.code, violation.path[-1]) for each in checks for violation in each.violations]


def test_a_schema_is_fetched_once_and_then_works_offline(server, check):
    locations = [f"{server.url}/first", server.url]
    for offline in (False, False, True):
        assert found(check(locations, widget(size="big"), offline=offline)) == [("wrong-type", "size")]
    assert server.asked == [f"/first{FILE}", FILE]


def test_a_folder_is_a_catalogue(tmp_path, check):
    (tmp_path / "example.com").mkdir()
    (tmp_path / FILE[1:]).write_bytes(SCHEMA)
    assert [each.status for each in check([str(tmp_path)], widget(size=1), offline=True)] == ["passed"]
    assert "cannot read" in check([str(tmp_path / "gone")], widget(size=1))[0].detail


def test_a_definition_wins_and_no_server_is_asked(server, check):
    assert found(check([server.url], CRD, widget())) == [("missing-field", "size")]
    assert server.asked == []


@pytest.mark.parametrize("spec", [{"colur": "red"}, {"hinge": "left"}, {"lid": {"size": 1}}])
def test_a_misspelt_or_misplaced_field_fails(server, check, spec):
    assert [code for code, _ in found(check([server.url], widget(**spec)))] == ["unknown-field"]


def test_a_field_that_may_be_newer_than_the_catalogue_is_not_checked(server, check):
    schema, rest = check([server.url], widget(warranty=2))
    assert (schema.status, rest.status) == ("passed", "not-run") and "spec.warranty" in rest.detail


def test_a_templates_open_metadata_is_read_as_its_controller_does(server, check):
    maps = {name: {"type": "object"} for name in ("labels", "annotations")}
    metadata = {"type": "object", "properties": maps, "x-kubernetes-preserve-unknown-fields": True}
    schema = {"properties": {"spec": {"type": "object", "properties": {"metadata": metadata}}}}
    server.answers[FILE] = (200, json.dumps(schema).encode())
    checks = check([server.url], widget(metadata={"lables": {}, "creationTimestamp": None}))
    assert found(checks) == [("unknown-field", "lables")]


@pytest.mark.parametrize("answer", [(404, b""), (503, b""), (302, b""), (200, b"<html>"), (200, b"{}")])
def test_no_schema_is_never_a_pass(server, check, answer):
    server.answers[FILE] = answer
    assert [each.status for each in check([server.url], widget(size=1))] == ["not-run"]
    server.answers[FILE] = (200, SCHEMA)
    assert check([server.url], widget(size=1))[0].status == ("not-run" if answer[0] == 404 else "passed")


def test_a_silent_server_is_given_up(check, monkeypatch):
    monkeypatch.setattr("lads._clients.schema_catalogs._SILENCE_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        (result,) = check([f"http://ci:hunter2@127.0.0.1:{silent.getsockname()[1]}"], widget(size=1))
    assert result.status == "not-run" and "out of reach" in result.detail and "hunter2" not in result.detail


def test_offline_and_odd_names_ask_nobody(server, check):
    assert "--offline" in check([server.url], widget(size=1), offline=True)[0].detail
    check([server.url], changed(WIDGET, ("apiVersion",), "example.com/../../v1"))
    assert server.asked == []


@pytest.mark.parametrize(
    ("api_version", "kind", "spec", "wrong"),
    [
        ("helm.toolkit.fluxcd.io/v2", "HelmRelease", {"intervall": "5m", "values": {"intervall": 1}}, ["intervall"]),
        ("helm.toolkit.fluxcd.io/v2", "HelmRelease", {"chart": {"version": "1"}, "brandNew": 1}, ["version"]),
        ("helm.toolkit.fluxcd.io/v2", "HelmRelase", {}, ["kind"]),
        ("argoproj.io/v1alpha1", "Application", {"sources": [{"repoUrl": "x", "path": "."}]}, ["repoUrl"]),
        ("argoproj.io/v1alpha1", "Application", {"project": "x", "source": "odd"}, []),
        ("argoproj.io/v1alpha1", "Rollout", {"projct": "x"}, []),
    ],
)
def test_a_typo_in_flux_or_argo_is_found_with_no_schema(check, api_version, kind, spec, wrong):
    checks = check([], Resource.of({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}, "spec": spec}))
    assert [key for _, key in found(checks)] == wrong
    assert "passed" not in [each.status for each in checks]


@pytest.mark.parametrize("source", ["catalogue", "repository"])
def test_fix_mends_a_custom_resource(server, tmp_path, monkeypatch, source):
    monkeypatch.setenv("LADS_CACHE_DIR", str(tmp_path / ".cache"))
    if source == "catalogue":
        monkeypatch.setenv("LADS_SCHEMA_CATALOGS", server.url)
    else:
        (tmp_path / "crd.yaml").write_text(yaml.safe_dump(CRD.body))
    (tmp_path / "app.yaml").write_text(yaml.safe_dump(widget(sizee=1).body))
    (tmp_path / "incident.json").write_text('{"manifests": ["app.yaml"]}')
    result = lads.fix(tmp_path / "incident.json", no_model=True, verify="static")
    assert "+  size: 1" in result.diff
