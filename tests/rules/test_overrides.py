"""Faults in how Helm values and Kustomize patches combine, with the real programs."""

import json

from incidents import NAMESPACE, added_lines, crashing, deployment, waiting

import lads
from lads._sources.yaml_writer import to_yaml

pytest_plugins = ["source_repos"]

TEMPLATE = to_yaml(deployment(args=["--most={{ .Values.most }}"], env="ENV")).replace(
    "env: ENV", "env: {{ toJson .Values.env }}"
)
CHART = {
    "chart/Chart.yaml": "apiVersion: v2\nname: hoist\nversion: 1.0.0\n",
    "chart/values.yaml": "most: 5\nenv: []\n",
    "chart/templates/app.yaml": TEMPLATE,
}
BASE = {
    "base/kustomization.yaml": "resources: [app.yaml]\n",
    "base/app.yaml": to_yaml(deployment(image="lift:1.0", livenessProbe={"tcpSocket": {"port": 70}})),
}
PATCHED = {**BASE, "dev/kustomization.yaml": "resources: [../base]\npatches: [{path: patch.yaml}]\n"}


def fix(repo, files, source, evidence):
    repo.put({**files, "incident.json": json.dumps({"namespace": NAMESPACE, "manifests": [source], **evidence})})
    result = lads.fix(repo.root / "incident.json", no_model=True, verify="static")
    return result.outcome, [finding.fault for finding in result.findings], result.files, added_lines(result)


def patch(**container):
    spec = {"template": {"spec": {"containers": [container]}}}
    return {
        "dev/patch.yaml": to_yaml(
            {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "hoist"}, "spec": spec}
        )
    }


def test_a_number_that_helm_prints_as_a_float_is_quoted(repo):
    files = {**CHART, "dev.yaml": "most: 2000000  # bytes\n"}
    found = fix(repo, files, {"chart": "chart", "values": ["dev.yaml"]}, crashing("invalid value for --most"))
    assert found == ("fixed", ["misprinted-number"], ("dev.yaml",), ['most: "2000000"  # bytes'])


def test_a_number_that_helm_reads_as_octal_is_quoted(repo):
    found = fix(
        repo, {**CHART, "dev.yaml": "most: 017\n"}, {"chart": "chart", "values": ["dev.yaml"]}, crashing("bad 15")
    )
    assert found == ("fixed", ["misprinted-number"], ("dev.yaml",), ['most: "017"'])


def test_a_patch_that_was_to_add_a_flag_gets_the_bases_too(repo):
    files = PATCHED | {"base/app.yaml": to_yaml(deployment(args=["--rope=12", "--pace=slow"]))}
    outcome, faults, changed, lines = fix(repo, files | patch(name="main", args=["--loud"]), "dev", crashing("no rope"))
    assert (outcome, faults, changed) == ("suggested", ["replaced-arguments"], ("dev/patch.yaml",))
    assert "--rope=12" in "".join(lines)
    assert fix(repo, files | patch(name="main", args=["--pace=fast"]), "dev", crashing("no rope"))[0] == "unresolved"


def test_an_env_files_quotes_go_from_every_line(repo):
    files = {
        "app.yaml": to_yaml(deployment(envFrom=[{"configMapRef": {"name": "pier"}}])),
        "kustomization.yaml": "resources: [app.yaml]\nconfigMapGenerator: [{name: pier, envs: [pier.env]}]\n",
        "pier.env": "PACE=\"slow\"\nHOOK='large'\nROPE=12\n",
    }
    found = fix(repo, files, ".", crashing("error: PACE is invalid"))
    assert found == ("fixed", ["stray-quotes"], ("pier.env",), ["PACE=slow", "HOOK=large"])
    assert fix(repo, files, ".", crashing("error: no oil"))[0] == "unresolved"


def test_the_items_of_a_replaced_list_come_back_only_if_one_is_missed(repo):
    files = {
        **CHART,
        "all.yaml": "env:\n  - {name: PIER, value: a}\n",
        "dev.yaml": "env:\n  - {name: PACE, value: b}\n",
    }
    source = {"chart": "chart", "values": ["all.yaml", "dev.yaml"]}
    outcome, faults, changed, lines = fix(repo, files, source, crashing("error: PIER is not set"))
    assert (outcome, faults, changed) == ("fixed", ["replaced-list"], ("dev.yaml",))
    assert "PIER" in lines[0]
    assert fix(repo, files, source, crashing("error: no rope"))[0] == "unresolved"


def test_a_patch_that_misnames_its_container(repo):
    found = fix(repo, PATCHED | patch(name="lift", args=["slow"]), "dev", {})
    assert found == ("fixed", ["missing-field"], ("dev/patch.yaml",), ["- name: main"])
    found = fix(repo, PATCHED | patch(name="lift", image="lift:1.1"), "dev", crashing("address already in use"))
    assert found == ("suggested", ["stray-container"], ("dev/patch.yaml",), ["- name: main"])


def test_a_patch_that_adds_a_sidecar_is_left_alone(repo):
    assert (
        fix(repo, PATCHED | patch(name="meter", image="meter:1.0"), "dev", crashing("error: no rope"))[0]
        == "unresolved"
    )


def test_an_images_entry_that_matches_nothing(repo):
    files = {**BASE, "dev/kustomization.yaml": "resources: [../base]\nimages:\n  - name: main\n    newTag: v2\n"}
    found = fix(repo, files, "dev", waiting("ErrImagePull", "not found"))
    assert found == ("fixed", ["unmatched-image"], ("dev/kustomization.yaml",), ["- name: lift"])


def test_an_images_entry_for_a_name_that_the_base_has_replaced(repo):
    base = "resources: [app.yaml]\nimages: [{name: lift, newName: crane}]\n"
    dev = "resources: [../base]\nimages:\n  - name: lift\n    newTag: v2\n"
    files = {**BASE, "base/kustomization.yaml": base, "dev/kustomization.yaml": dev}
    found = fix(repo, files, "dev", waiting("ErrImagePull", "not found"))
    assert found == ("fixed", ["unmatched-image"], ("dev/kustomization.yaml",), ["- name: crane"])


def test_a_probe_of_the_values_is_merged_with_the_charts(repo):
    template = to_yaml(deployment(readinessProbe="PROBE")).replace("PROBE", "{{ toJson .Values.probe }}")
    chart = {"chart/values.yaml": "probe:\n  httpGet: {port: 70}\n", "chart/templates/app.yaml": template}
    files = {**CHART, **chart, "dev.yaml": "probe:\n  exec:\n    command: [check]\n"}
    found = fix(repo, files, {"chart": "chart", "values": ["dev.yaml"]}, {})
    assert found == ("fixed", ["conflicting-fields"], ("dev.yaml",), ["httpGet: null"])


def test_a_section_of_values_under_another_name(repo):
    template = to_yaml(deployment(args=["{{ .Values.motor.volts }}", "{{ .Values.motor.gears }}"]))
    chart = {"chart/values.yaml": "motor: {volts: a, gears: b}\n", "chart/templates/app.yaml": template}
    files = {**CHART, **chart, "dev.yaml": "engine:\n  volts: c\n  gears: d\n"}
    found = fix(repo, files, {"chart": "chart", "values": ["dev.yaml"]}, crashing("error: too weak"))
    assert found == ("suggested", ["ignored-value"], ("dev.yaml",), ["motor:"])
