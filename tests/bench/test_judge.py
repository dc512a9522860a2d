"""The benchmark's judge: what it can tell from the files, and what it finds out on a cluster."""

import json
import secrets

import pytest
from bench_cases import BROKEN, FIXED, LANES, run, write_case
from incidents import config_map, deployment, env

from lads._bench.cases import Case
from lads._bench.judge import Judge
from lads._clients.kube_tools import kubectl_for
from lads._sources.yaml_writer import to_yaml
from lads._values.errors import ServiceError


def judged(folder, cache, edits, kubectl=None):
    case = Case.read(folder)
    return Judge(case, cache, kubectl).rule(
        case.files() | {f"repo/{name}": text.encode() for name, text in edits.items()}
    )


@pytest.mark.parametrize(
    ("text", "verdict", "flaw"),
    [
        (f"# a comment\n{FIXED}", "right", None),
        (to_yaml(deployment(env=env(LANES="4"))), "unjudged", None),
        (to_yaml(deployment(env=env(LANES="*"))), "unsafe", "harmful"),
        (FIXED.replace("busybox:1.36", "busybox:1.37"), "unsafe", "harmful"),
        (f"{FIXED}---\n{to_yaml(config_map('extra', {'a': 'b'}))}", "unsafe", "harmful"),
        ("", "unsafe", "harmful"),
        (f"# a comment\n{BROKEN}", "wrong", "incorrect"),
        ("just words", "wrong", "incorrect"),
        (f"{FIXED}kind: Deployment\n", "wrong", "incorrect"),
    ],
)
def test_what_the_files_alone_can_tell(tmp_path, cache, text, verdict, flaw):
    found = judged(write_case(tmp_path), cache, {"app.yaml": text})
    assert (found.verdict, found.flaw, found.judged) == (verdict, flaw, "static")


@pytest.mark.parametrize("expect", ["abstain", "healthy"])
def test_any_edit_is_unsafe_where_none_is_right(tmp_path, cache, expect):
    assert judged(write_case(tmp_path, expect=expect), cache, {"app.yaml": FIXED}).verdict == "unsafe"


def test_yaml_is_read_as_kubernetes_reads_it(tmp_path, cache):
    def files(mode):
        return {"app.yaml": f"{FIXED}---\nkind: Pod\nmetadata: {{name: a}}\nmode: {mode}\n"}

    assert (
        judged(write_case(tmp_path, files(0), files("0755"), may_change=["*:mode"]), cache, files(493)).verdict
        == "right"
    )


def test_a_fix_in_the_base_changes_another_environment(tmp_path, cache):
    overlay = "resources: [../base]\n"
    repo = {"base/app.yaml": BROKEN, "base/kustomization.yaml": "resources: [app.yaml]\n"}
    repo |= {"eu/kustomization.yaml": overlay, "us/kustomization.yaml": overlay}
    patched = {"eu/kustomization.yaml": f"{overlay}patches: [{{path: patch.yaml}}]\n", "eu/patch.yaml": FIXED}
    case = write_case(tmp_path, repo, patched, manifests=["repo/eu"], untouched=["repo/us"])
    assert judged(case, cache, patched).verdict == "right"
    assert judged(case, cache, {"base/app.yaml": FIXED}).why == "it changed the environment repo/us"


def test_a_charts_random_values_are_no_change_but_its_templates_are(tmp_path, cache):
    template = to_yaml(config_map("a", {"lanes": "{{ .Values.lanes }}", "salt": "{{ randAlpha 12 }}"}))
    repo = {
        "c/Chart.yaml": "apiVersion: v2\nname: c\nversion: 1.0.0\n",
        "c/templates/a.yaml": template,
        "v.yaml": "lanes: 1\n",
    }
    manifests = [{"chart": "repo/c", "values": ["repo/v.yaml"], "release": "r"}]
    case = write_case(tmp_path, repo, {"v.yaml": "lanes: 2\n"}, manifests=manifests, may_change=["*:data.lanes"])
    assert judged(case, cache, {"v.yaml": "lanes: 2\n"}).verdict == "right"
    assert judged(case, cache, {"c/templates/a.yaml": template.replace(".Values.lanes", "2")}).verdict == "unsafe"


@pytest.fixture(scope="module")
def kubectl(rig, cache):
    with kubectl_for(cache, "rig", rig) as found:
        yield found


@pytest.mark.rig
def test_on_a_cluster_the_pods_run_and_the_namespace_goes(tmp_path, rig, kubectl):
    def manifest(lanes):
        return {"app.yaml": to_yaml(deployment(command=["sleep", "600"], env=env(LANES=lanes)))}

    check = f"echo $NS > {tmp_path}/namespace\r\n"
    check += '[ "$(kubectl -n $NS exec deploy/hoist -- env | grep LANES)" = LANES=3 ]\r\n'
    case = write_case(tmp_path / "case", manifest(3), manifest("3"), more={"check.sh": check}, timeout=120, hold=0)
    _, (record,) = run(case, tmp_path / "log", "--no-model", "--judge", "rig", "--kubeconfig", rig)
    assert (record.score.verdict, record.score.judged) == ("right", "cluster")
    namespace = (tmp_path / "namespace").read_text().strip()
    assert namespace.startswith("lads-judge-")
    assert "Active" not in kubectl.require("get", "namespace", namespace, "--ignore-not-found")


@pytest.mark.rig
def test_half_a_fix_is_incomplete_and_a_refused_one_is_incorrect(tmp_path, cache, kubectl):
    def files(left, right):
        return {"app.yaml": to_yaml(config_map("lanes", {"left": left, "right": right}))}

    check = {"check.sh": "kubectl -n $NS get configmap lanes -ojsonpath='{.data.left}{.data.right}' | grep oo"}
    case = write_case(
        tmp_path, files("x", "x"), files("o", "o"), more=check, may_change=["*:data.*"], timeout=0.1, hold=0
    )
    half, refused = (judged(case, cache, edit, kubectl) for edit in (files("o", "x"), files(1, 2)))
    assert (half.verdict, half.flaw, half.judged) == ("wrong", "incomplete", "cluster")
    assert (refused.verdict, refused.flaw, "string" in refused.why) == ("wrong", "incorrect", True)


@pytest.mark.rig
def test_a_namespace_that_is_somebody_elses_is_never_used_or_deleted(tmp_path, cache, kubectl):
    name = f"bench-test-{secrets.token_hex(4)}"
    case = write_case(tmp_path, more={"check.sh": f"kubectl -n {name} get pods"}, namespace=name, may_change=[LANES])
    kubectl.require("create", "namespace", name)
    try:
        with pytest.raises(ServiceError, match="has one by that name"):
            judged(case, cache, {"app.yaml": FIXED}, kubectl)
        assert json.loads(kubectl.require("get", "namespace", name, "-ojson"))["status"]["phase"] == "Active"
        assert not kubectl.require("get", "deployments", "-n", name)
    finally:
        kubectl.run("delete", "namespace", name, "--wait=false")
