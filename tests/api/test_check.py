"""`lads check` as the gate of a repository."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from bench_cases import lads
from valid_objects import CRD, WIDGET, changed

ROOT = Path(__file__).resolve().parents[2]
WEB = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: nginx, ports: [{name: http, containerPort: 80}]}]
"""
SERVICE = """\
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80, targetPort: http}]}
"""
TYPO = WEB.replace("replicas", "replicsa")
PATCH = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  replicas: 2\n"
OVERLAYS = {
    "base/kustomization.yaml": "resources: [web.yaml]\n",
    "base/web.yaml": WEB,
    **{
        f"{name}/kustomization.yaml": "resources: [../base]\npatches: [{path: patch.yaml}]\n"
        for name in ("dev", "prod")
    },
    **{f"{name}/patch.yaml": PATCH for name in ("dev", "prod")},
}
RELEASE = {
    "chart/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
    "chart/values.yaml": "count: 1\n",
    "chart/templates/web.yaml": WEB.replace("replicas: 1", "replicas: {{ .Values.count }}"),
    "values/prod.yaml": "count: two\n",
    "apps/web.yaml": """\
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: web}
spec: {project: default, source: {path: chart, helm: {valueFiles: [../values/prod.yaml]}}}
""",
}
FLUX = """\
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: web}
spec: {path: ./app, sourceRef: {kind: GitRepository, name: flux-system}, postBuild: POST_BUILD}
"""


@pytest.fixture(autouse=True)
def repo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    git("init", "-b", "main")


def git(*words):
    subprocess.run(
        ["git", "-c", "user.name=ci", "-c", "user.email=ci@example.invalid", *words], check=True, capture_output=True
    )


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def check(*words):
    return json.loads(lads("check", "-o", "json", *words).out)


def places(*words):
    return [f"{each['file']}:{each['line']}" for each in check(*words)["findings"]]


def test_it_ends_with_what_was_checked_and_what_was_not():
    crane = "apiVersion: example.test/v1\nkind: Crane\nmetadata: {name: a}\n"
    write({"web.yaml": WEB, "crane.yaml": crane, "lib/main.jsonnet": "{}", "values-prod.yaml": "a: 1\n"})
    done = lads("check", ".")
    assert done.code == 0 and done.out.endswith("Checked 1 of 2 objects from 2 sources: 0 findings, 3 not checked.\n")
    assert all(word in done.out for word in ("Crane/a in crane.yaml: no schema", "run Jsonnet", "values-prod.yaml"))
    flags = ("--exclude", "lib", "--exclude", "/crane.*")
    assert [lads("check", ".", "--strict", *flags, *more).code for more in ((), ("--exclude", "values*"))] == [1, 0]


def test_a_finding_is_placed_in_its_own_environment_and_a_base_is_blamed_once():
    write(OVERLAYS | {"prod/patch.yaml": PATCH.replace("2", "two"), "base/web.yaml": WEB.replace("ports", "prots")})
    assert places(".") == ["base/web.yaml:10", "prod/patch.yaml:5"]


def test_one_environments_pods_do_not_answer_for_anothers():
    write({"dev/all.yaml": f"{WEB}---\n{SERVICE}", "prod/all.yaml": f"{WEB.replace('http', 'htpp')}---\n{SERVICE}"})
    assert places(".") == ["prod/all.yaml:15"]


def test_a_typo_that_stops_kustomize_is_placed_and_hides_no_other():
    write(
        {
            "kustomization.yaml": "resources: [a.yaml, b.yaml]\n",
            "a.yaml": SERVICE.replace("name:", "nmae:"),
            "b.yaml": TYPO,
        }
    )
    assert places(".") == ["a.yaml:3", "b.yaml:5", "kustomization.yaml:1"]


def test_a_file_stands_for_the_overlays_that_use_it():
    write(OVERLAYS | {"prod/patch.yaml": PATCH.replace("2", "two")})
    assert places("dev/patch.yaml") == []
    assert places("prod/patch.yaml") == places("base/web.yaml") == ["prod/patch.yaml:5"]


@pytest.mark.parametrize("file", ["values/prod.yaml", "chart/templates/web.yaml", "apps/web.yaml"])
def test_a_changed_file_stands_for_the_releases_that_use_it(file):
    write(RELEASE)
    assert places("--changed", file) == ["values/prod.yaml:1"]


def test_a_changed_variable_reaches_the_folder_that_flux_fills_in():
    write({"app/web.yaml": WEB.replace("replicas: 1", "replicas: ${N}")})
    write({"flux/web.yaml": FLUX.replace("POST_BUILD", "{substitute: {'N': two}}")})
    assert places("--changed", "flux/web.yaml") == ["app/web.yaml:5"]


def test_a_value_that_only_the_cluster_knows_is_listed_and_no_finding():
    sealed = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\ndata: {a: 'ENC[AES256_GCM,data:x]'}\nsops: {mac: x}\n"
    write({"app/web.yaml": WEB.replace("replicas: 1", "replicas: ${N}"), "app/secret.yaml": sealed})
    write({"flux/web.yaml": FLUX.replace("POST_BUILD", "{substituteFrom: [{kind: Secret, name: vars}]}")})
    result = check("app")
    assert result["findings"] == [] and {each["what"] for each in result["unchecked"]} == {"Deployment/web", "Secret/s"}


def test_a_changed_resource_is_held_to_a_definition_that_is_not_built_again():
    write({"crd.yaml": yaml.safe_dump(CRD.body), "kustomization.yaml": "resources: [crd.yaml, widget.yaml]\n"})
    write({"widget.yaml": yaml.safe_dump(changed(WIDGET, ("spec", "size"), "big").body)})
    result = check("--changed", "widget.yaml")
    assert result["findings"] == check(".")["findings"] != [] and result["objects"]["rendered"] == 1
    assert check("--changed", "crd.yaml")["objects"]["rendered"] == 2


def test_changed_files_that_no_object_depends_on_pass():
    write({"web/web.yaml": TYPO, "README.md": "kind: of", "ci.yaml": "on: push\n"})
    done = lads("check", "--changed", "--strict", "README.md", "ci.yaml", "gone.yaml")
    assert (done.code, done.out) == (0, "No object depends on these files.\n")


def test_since_takes_what_was_changed_added_and_deleted():
    write(OVERLAYS | {"old/web.yaml": TYPO})
    git("add", ".")
    git("commit", "-m", "Start")
    assert places("--since", "main") == []
    Path("prod/patch.yaml").unlink()
    write({"new/web.yaml": TYPO})
    assert places("--since", "main") == ["new/web.yaml:5", "prod/kustomization.yaml:2"]
    assert places("--since", "main", "new") == ["new/web.yaml:5"]
    assert lads("check", "--since", "mian").code == 2


def test_what_is_excluded_is_not_even_opened():
    write({"web.yaml": WEB, "a/old/kustomization.yaml": "resources: [../../../outside]\n"})
    assert lads("check", ".").code == 2
    write({"lads.toml": 'exclude = ["old/"]\n'})
    assert lads("check", ".", "--strict").code == 0


@pytest.mark.parametrize(
    ("written", "code"),
    [
        ("  replicsa: 1  # lads: ignore", 0),
        ("  # lads: ignore bad-name, unknown-field -- a fork has it\n  replicsa: 1", 0),
        ("  replicsa: 1\n\n# lads: ignore-file unknown-field", 0),
        ("  replicsa: 1  # lads: ignore wrong-type", 1),
        ("  paused: true  # lads: ignore\n  replicsa: 1", 1),
    ],
)
def test_a_comment_ignores_a_finding(written, code):
    write({"web.yaml": WEB.replace("  replicas: 1", written)})
    done = lads("check", ".")
    assert done.code == code and ("1 ignored by comments" in done.out) != code


def test_a_baseline_outlives_moved_lines_and_accepts_nothing_new():
    write({"web.yaml": TYPO})
    assert lads("check", ".", "--write-baseline", "known.json").code == 0
    write({"web.yaml": f"# moved\n{TYPO}"})
    assert lads("check", ".", "--baseline", "known.json", "--strict").code == 0
    write({"web.yaml": TYPO.replace("ports", "prots")})
    assert places(".", "--baseline", "known.json") == ["web.yaml:10"]
    assert lads("check", ".", "--write-baseline", "web.yaml").code == 2 and "prots" in Path("web.yaml").read_text()


def test_an_accepted_render_failure_is_still_not_checked():
    write({"kustomization.yaml": "resources: [gone.yaml]  # lads: ignore\n"})
    assert [lads("check", ".", *flags).code for flags in ((), ("--strict",))] == [0, 1]


def test_sarif_and_github_name_files_from_the_top_and_keep_text_as_text(monkeypatch):
    write({"my apps/a,b.yaml": WEB.replace("replicas", '"x\\n::warning::50%"')})
    monkeypatch.chdir("my apps")
    (result,) = json.loads(lads("check", ".", "-o", "sarif").out)["runs"][0]["results"]
    place = {"artifactLocation": {"uri": "my%20apps/a%2Cb.yaml"}, "region": {"startLine": 5}}
    assert (result["ruleId"], result["locations"]) == ("unknown-field", [{"physicalLocation": place}])
    error, notice = lads("check", ".", "-o", "github").out.splitlines()
    assert error.startswith("::error file=my apps/a%2Cb.yaml,line=5,title=unknown-field::")
    assert "x%0A::warning::50%25" in error and notice.startswith("::notice ")


def test_secrets_are_learnt_only_for_a_text_that_may_quote_them(monkeypatch):
    learnt = []
    monkeypatch.setattr(
        "lads._evidence.redaction.redactor.Redactor.learn", lambda _, objects: learnt.append(len(objects))
    )
    for text in (WEB, TYPO):
        write({"web.yaml": text})
        lads("check", ".")
    assert learnt == [1]


def test_the_hook_and_the_action_fail_on_a_typo(tmp_path_factory):
    write({"my apps/web.yaml": TYPO, "README.md": "Hello"})
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert lads(*shlex.split(hook["entry"])[1:], "README.md", "my apps/web.yaml").code == 1
    step, temp = (
        yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1],
        tmp_path_factory.mktemp("runner"),
    )
    (temp / "lads").symlink_to(sys.prefix)
    variables = dict.fromkeys(step["env"], "") | {"RUNNER_TEMP": str(temp), "PATHS": "my apps\n", "ARGS": "--offline"}
    done = subprocess.run(["bash", "-ec", step["run"]], env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 1 and done.stdout.startswith("::error file=my apps/web.yaml,line=5")
