"""The sources render as Argo CD and Flux render them, and what cannot be is named."""

import functools
import hashlib
import http.server
import json
import random
import subprocess
import threading
from dataclasses import replace

import pytest
from source_repos import CHART, CONTAINER, DEPLOYMENT, changed_lines, edit, find

from lads._clients.kube_tools import Output
from lads._sources.changes import with_value
from lads._sources.flux import Variables
from lads._sources.units import SourceOptions
from lads._values.errors import EditError, InputError
from lads._values.objects import Location, Ref, leaves

pytest_plugins = ["source_repos"]

WRONG = [None, 7, "", "[\0", "../..", "{{", [], [[1]], {}, {"a": {}}]
REPLICAS = ("spec", "replicas")
OWN = "https://git.example.com/shop/deploy.git"
FLUX_CHART = {"chart": "./chart", "reconcileStrategy": "Revision", "sourceRef": {"kind": "GitRepository", "name": "x"}}


def manifest(group, kind, name="web", namespace="shop", **body):
    head = {"apiVersion": group, "kind": kind, "metadata": {"name": name, "namespace": namespace}}
    return f"---\n{json.dumps(head | body)}\n"


def application(*more, **source):
    sources = [{"repoURL": OWN, "path": "chart", **source}, *more]
    return manifest("argoproj.io/v1alpha1", "Application", spec={"sources": sources})


def application_set(generator, name, source, **spec):
    template = {"metadata": {"name": name}, "spec": {"source": {"repoURL": OWN, **source}}}
    return manifest(
        "argoproj.io/v1alpha1", "ApplicationSet", spec={"generators": [generator], "template": template, **spec}
    )


def release(name="web", chart=None, **spec):
    spec["chart"] = {"spec": FLUX_CHART | (chart or {})}
    return manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, spec=spec)


def kustomization(name="apps", **spec):
    return manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, spec={"path": "./apps", **spec})


def git(folder, *arguments):
    identity = ("-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgSign=false")
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def checkout(repo):
    git(repo.put(CHART).root, "init", "-b", "trunk")
    git(repo.root, "remote", "add", "origin", "git@alias:Shop/deploy")
    git(repo.root, "commit", "--allow-empty", "-m", "Begin")
    return repo


def reasons(workspace):
    return " ".join(map(str, workspace.unchecked))


def test_an_override_file_wins_and_takes_the_edit(repo):
    override = "helm:\n  parameters:\n    - {name: replicaCount, value: '4'}\n"
    source = application(helm={"parameters": [{"name": "mode", "value": "lost"}], "valuesObject": {"replicaCount": 2}})
    workspace = repo.put({**CHART, "app.yaml": source, "chart/.argocd-source-web.yaml": override}).open("app.yaml")
    web = find(workspace, "Deployment")
    assert (web.get(*REPLICAS), web.get(*CONTAINER, "args")) == (4, ["--mode=slow"])
    assert workspace.locate(web.ref, REPLICAS) == Location("chart/.argocd-source-web.yaml", 3)
    assert edit(workspace, "Deployment", "set", REPLICAS, 3).changed_files == ("chart/.argocd-source-web.yaml",)


@pytest.mark.parametrize(
    ("names", "replicas"),
    [
        (["envs/*.yaml"], 3),
        (["envs/**/*.yaml", "envs/a/b.yaml"], 4),
        (["/chart/envs/web.yaml", "none.yaml"], 3),
        (["envs/a.yaml", "envs/${ARGOCD_APP_NAME}.yaml"], 3),
        (["$here/chart/envs/a.*"], 2),
    ],
)
def test_value_files_may_have_patterns_and_variables(repo, names, replicas):
    files = {
        f"chart/envs/{name}.yaml": f"replicaCount: {count}\n" for name, count in {"a": 2, "web": 3, "a/b": 4}.items()
    }
    source = application({"repoURL": OWN, "ref": "here"}, helm={"valueFiles": names, "ignoreMissingValueFiles": True})
    workspace = repo.put({**CHART, **files, "app.yaml": source}).open("app.yaml")
    assert (find(workspace, "Deployment").get(*REPLICAS), workspace.unchecked) == (replicas, ())


def test_parameters_are_typed_as_by_set_and_a_value_is_mended_in_its_own_layer(repo):
    settings = {"image.tag": "20240117", "extraEnv[0].value": "$ARGOCD_APP_NAME"}
    parameters = [{"name": name, "value": value} for name, value in settings.items()]
    source = application(helm={"valueFiles": ["../dev.yaml"], "parameters": parameters})
    files = {"app.yaml": source, "dev.yaml": "replicaCount: 2\nextraEnv: [{name: A}]\n"}
    workspace = repo.put(CHART | files).open("app.yaml")
    container = find(workspace, "Deployment").get(*CONTAINER)
    assert (container["image"], container["env"][0]) == ("example.org/app:20240117", {"name": "A", "value": "web"})
    assert changed_lines(edit(workspace, "Deployment", "set", REPLICAS, 3)) == ["-replicaCount: 2", "+replicaCount: 3"]


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (application(targetRevision="trunk"), ""),
        (application(targetRevision="v1.4.0"), "the revision v1.4.0"),
        (application(repoURL="https://me:pw@git.example.com/other/deploy"), "https://git.example.com/other/deploy"),
        (application(repoURL="oci://registry.example.com/shop/web", path="."), "the chart web is not"),
        (application({"repoURL": f"{OWN}2", "ref": "x"}, helm={"valueFiles": ["$x/chart/values.yaml"]}), "no remote"),
        (application_set({"clusters": {}}, "{{name}}", {}), "its clusters generator"),
    ],
)
def test_a_source_that_is_not_these_files_is_named(checkout, source, reason):
    workspace = checkout.put({"app.yaml": source}).open("app.yaml")
    assert (bool(workspace.unchecked), workspace.violations) == (bool(reason), ())
    assert reason in reasons(workspace)


@pytest.mark.parametrize("source", [application(path="chrat"), application(helm={"valueFiles": ["none.yaml"]})])
def test_a_path_that_this_repository_lacks_is_a_fault(checkout, source):
    [violation] = checkout.put({"app.yaml": source}).open("app.yaml").violations
    assert "does not exist" in violation.message and violation.location == Location("app.yaml", 2)


FILES = {"git": {"repoURL": OWN, "files": [{"path": "envs/*/about.json"}]}}
FOLDERS = {"git": {"repoURL": OWN, "directories": [{"path": "envs/*"}, {"path": "envs/old", "exclude": True}]}}
LIST = {"list": {"elements": [{"env": "Dev"}, {"env": "prod"}]}}
BOTH = {"matrix": {"generators": [LIST, {"git": {"repoURL": OWN, "directories": [{"path": "envs/{{env}}"}]}}]}}


@pytest.mark.parametrize(
    ("generator", "name", "folder", "is_go"),
    [
        (FOLDERS, "{{path.basenameNormalized}}", "{{ path }}", False),
        (FOLDERS, "{{ .path.basename | normalize }}", "{{ .path.path }}", True),
        (FILES, "{{about.name}}", "envs/{{path[1]}}", False),
        (LIST, "{{ lower .env }}", "envs/{{ .env }}", True),
        (BOTH, "{{path.basenameNormalized}}", "{{path}}", False),
    ],
)
def test_the_applications_of_a_set_are_rendered(repo, generator, name, folder, is_go):
    for env, count in {"Dev": 2, "prod": 5}.items():
        about = json.dumps({"about": {"name": env.lower()}})
        repo.put({f"envs/{env}/values.yaml": f"replicaCount: {count}\n", f"envs/{env}/about.json": about})
    source = {"path": "chart", "helm": {"valueFiles": [f"/{folder}/values.yaml"]}}
    repo.put({**CHART, "envs/old/a": "", "set.yaml": application_set(generator, name, source, goTemplate=is_go)})
    workspace = repo.open("set.yaml")
    assert {each.name: each.get(*REPLICAS) for each in workspace.objects[1:] if each.template_path} == {
        "dev": 2,
        "prod": 5,
    }
    assert workspace.locate(Ref("Application", "dev", "shop")).file == "set.yaml"
    changed = edit(workspace, "Deployment", "set", REPLICAS, 3, name="dev")
    assert (changed.changed_files, changed.other_environments_changed()) == (("envs/Dev/values.yaml",), ())


def test_an_edit_to_the_template_of_a_set_names_all_that_it_reaches(repo):
    source = {"path": "chart", "helm": {"valuesObject": {"replicaCount": 2, "mode": "{{ .env }}"}}}
    repo.put({**CHART, "set.yaml": application_set(LIST, "{{ lower .env }}", source, goTemplate=True)})
    workspace = repo.open("set.yaml")
    changed = edit(workspace, "Deployment", "set", REPLICAS, 3, name="dev")
    assert changed.other_environments_changed() == ("Application/dev", "Application/prod")
    with pytest.raises(EditError, match="a generator of ApplicationSet/web sets"):
        edit(workspace, "Deployment", "set", (*CONTAINER, "args", 0), "--mode=x", name="dev")


def test_a_long_release_name_is_shortened(repo):
    name = f"{'n' * 30}-{'w' * 30}"
    workspace = repo.put({**CHART, "web.yaml": release("w" * 30, targetNamespace="n" * 30)}).open("web.yaml")
    assert find(workspace, "Deployment").name == f"{name[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"


def test_values_files_take_the_place_of_the_defaults(repo):
    files = {"web.yaml": release(chart={"valuesFiles": ["prod.yaml"]})}
    files["prod.yaml"] = CHART["chart/values.yaml"].replace(", memory: 64Mi", "")
    assert find(repo.put(CHART | files).open("web.yaml"), "Deployment").get(*CONTAINER, "resources", "limits") == {
        "cpu": 1
    }


def test_values_come_from_the_config_maps_of_the_releases_own_namespace(repo):
    for namespace, count in {"a": 2, "shop": 3, "z": 4}.items():
        data = {"values.yaml": f"replicaCount: {count}", "tag": f"{count}0000000"}
        repo.put({f"{namespace}.yaml": manifest("v1", "ConfigMap", namespace=namespace, data=data)})
    whole = {"kind": "ConfigMap", "name": "web"}
    source = release(valuesFrom=[whole, {**whole, "valuesKey": "tag", "targetPath": "image.tag"}])
    web = find(repo.put({**CHART, "web.yaml": source}).open("web.yaml"), "Deployment")
    assert (web.get(*REPLICAS), web.get(*CONTAINER, "image")) == (3, "example.org/app:30000000")


def test_flux_ignores_a_changed_chart_until_its_version_changes(repo):
    workspace = repo.put({**CHART, "web.yaml": release(chart={"reconcileStrategy": None})}).open("web.yaml")
    changed = workspace.with_texts({"chart/values.yaml": workspace.text("chart/values.yaml").replace("slow", "fast")})
    assert "a new version" in changed.unresolved_layers[0]
    about = workspace.text("chart/Chart.yaml").replace("1.2.0", "1.2.1")
    assert changed.with_texts({"chart/Chart.yaml": about}).unresolved_layers == ()


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("${N}", 2), ("a: ${N}", "a: 2"), ("$${N} $N", "${N} $N"), ("${X:=5Gi}", "5Gi"), ("${X:-${N}}Mi", "2Mi"),
        ("${H^^}", "A.B.C"), ("${H#*.}", "b.c"), ("${H##*.}", "c"), ("${H%.*}", "a.b"), ("${H%%.*}", "a"),
        ("${H//./-}", "a-b-c"), ("${H/./-}", "a-b.c"), ("${H:2:1}", "b"), ("${#H}", 5), ("${X}", "${X}"),
    ],
)  # fmt: skip
def test_variables(written, value):
    assert Variables({"N": "2", "H": "a.b.c"}).value_of(written, set()) == value


@pytest.mark.parametrize("more", [{}, {"apps/kustomization.yaml": "resources: [web.yaml]\n"}])
def test_a_kustomization_places_and_fills_the_objects_and_its_variables_stay(repo, more):
    build = {"substitute": {"TAG": "1.0"}, "substituteFrom": [{"kind": "ConfigMap", "name": "web"}]}
    files = {
        "cluster/apps.yaml": kustomization(targetNamespace="prod", postBuild=build),
        "cluster/vars.yaml": manifest("v1", "ConfigMap", data={"TAG": "0", "COUNT": "2"}),
        "apps/web.yaml": DEPLOYMENT.replace("app:1.0", "app:${TAG}").replace("1  #", "${COUNT}  #"),
    }
    workspace = repo.put(files | more).open("apps")
    web = find(workspace, "Deployment")
    assert (web.ref.namespace, web.get(*REPLICAS), workspace.unchecked) == ("prod", 2, ())
    changed = edit(workspace, "Deployment", "set", (*CONTAINER, "image"), "example.org/web:1.0")
    assert changed_lines(changed)[1].endswith(" example.org/web:${TAG}")
    with pytest.raises(EditError, match=r"cluster/vars\.yaml"):
        edit(workspace, "Deployment", "set", REPLICAS, 3)
    changed = workspace.with_texts({"cluster/vars.yaml": files["cluster/vars.yaml"].replace('"2"', '"3"')})
    assert (find(changed, "Deployment").get(*REPLICAS), changed.unresolved_layers) == (3, ())


@pytest.mark.parametrize(
    ("settings", "bears"),
    [
        ({"patches": [{"target": {"kind": "Deploy.*", "name": "web"}}]}, True),
        ({"patches": [{"target": {"kind": "Service"}}]}, False),
        ({"images": [{"name": "example.org/app", "newTag": "2"}]}, True),
        ({"images": [{"name": "example.org/other", "newTag": "2"}]}, False),
        ({"components": ["../more"]}, True),
    ],
)
def test_a_controllers_own_patches_bear_on_the_objects_that_they_may_reach(repo, settings, bears):
    workspace = repo.put({"a.yaml": kustomization(**settings), "apps/web.yaml": DEPLOYMENT}).open("apps")
    assert "is not applied" in reasons(workspace)
    assert bool(edit(workspace, "Deployment", "set", REPLICAS, 3).unresolved_layers) == bears


def test_controllers_with_any_field_of_the_wrong_type_crash_nothing(repo, monkeypatch):
    monkeypatch.setattr("lads._clients.kube_tools._render", lambda *_: Output(complaint="not run"))
    entry = {"kind": "ConfigMap", "name": "web", "valuesKey": "a", "targetPath": "a[0].b"}
    helm_settings = {"valueFiles": ["*.yaml"], "parameters": [{"name": "a", "value": "b"}], "values": "a: b"}
    selector = {"matchLabels": {"a": "b"}, "matchExpressions": [{"key": "a", "operator": "In", "values": ["b"]}]}
    patches = [{"target": {"name": "a"}, "patch": "a: b"}]
    texts = [
        application(helm=helm_settings | {"fileParameters": [{"name": "a", "path": "a"}]}),
        application_set(BOTH | {"selector": selector}, "{{env}}", {"path": "apps", "kustomize": {"images": ["a"]}}),
        application_set({"git": FILES["git"] | {"values": {"a": "{{path}}"}}}, "a", {}, templatePatch="a: b"),
        release(chart={"valuesFiles": ["chart/values.yaml"]}, valuesFrom=[entry], values={"a": 1}),
        kustomization(postBuild={"substitute": {"A": "b"}, "substituteFrom": [entry]}, patches=patches),
    ]
    files = {"apps/web.yaml": manifest("v1", "ConfigMap", data={"a": "${A}"}), "envs/prod/about.json": "{}"}
    repo.put(CHART | files)
    chance = random.Random(1)
    for body in (json.loads(text.removeprefix("---")) for text in texts):
        paths = {path[:end] for path, _ in leaves(body["spec"], ("spec",)) for end in range(1, len(path) + 1)}
        for path in sorted(paths, key=str):
            value = chance.choice(WRONG)
            workspace = repo.put({"a.yaml": json.dumps(with_value(body, path, value))}).open("a.yaml", "apps")
            assert all(workspace.sources_of(resource.ref) for resource in workspace.objects), (path, value)


def test_variables_that_cannot_be_read_or_differ_are_named(repo):
    secret = kustomization(postBuild={"substituteFrom": [{"kind": "Secret", "name": "vars"}]})
    repo.put({"a.yaml": secret, "apps/web.yaml": DEPLOYMENT.replace("none", "${ZONE}")})
    [unchecked] = repo.open("apps").unchecked
    assert (str(unchecked), unchecked.partial) == ("Deployment/web: the value of ZONE may be in Secret/vars", True)
    repo.put({f"{zone}.yaml": kustomization(postBuild={"substitute": {"ZONE": zone}}) for zone in "ab"})
    assert "other variables than those in a.yaml" in reasons(repo.open("apps"))


@pytest.mark.parametrize(
    ("api", "served", "is_named"),
    [
        ("policy/v1/PodDisruptionBudget", True, False),
        ("policy/v1beta1", False, False),
        ("used.example.com/v1", True, False),
        ("other.example.com/v1", True, True),
    ],
)
def test_a_chart_is_told_what_a_cluster_serves(repo, api, served, is_named):
    needs = f'{{{{ if {"not " * served}(.Capabilities.APIVersions.Has "{api}") }}}}{{{{ fail "no" }}}}{{{{ end }}}}'
    files = {"chart/templates/needs.yaml": needs, "a.yaml": "apiVersion: used.example.com/v1\nkind: A\n"}
    workspace = repo.put(CHART | files).open("chart")
    assert (workspace.violations, api in reasons(workspace)) == ((), is_named)


def test_a_values_file_beside_a_chart_is_its_environment(repo):
    workspace = repo.put({**CHART, "dev.yaml": "replicaCount: 2\n"}).open("chart", "dev.yaml")
    assert [resource.get(*REPLICAS) for resource in workspace.objects] == [2]


def test_what_no_source_renders_is_named(repo):
    with pytest.raises(InputError, match="does not run helmfile"):
        repo.put({"a/helmfile.yaml": "releases: []\n"}).open()
    files = {"app/kustomization.yaml": "resources: [a.yaml]\n", "app/a.yaml": DEPLOYMENT, "app/b.yaml": DEPLOYMENT}
    workspace = repo.put({**files, "j/main.jsonnet": "{}", "j/lib/a.libsonnet": "{}"}).open()
    assert ([each.file for each in workspace.unchecked], workspace.unresolved_layers) == (["app/b.yaml", "a", "j"], ())


@pytest.fixture
def served(tmp_path, repo):
    """A file, a redirect to another host, and a Git repository, over HTTP."""
    folder, requests = tmp_path / "served", []
    (folder / "clone/base").mkdir(parents=True)
    (folder / "clone/base/web.yaml").write_text(DEPLOYMENT)
    (folder / "clone/base/kustomization.yaml").write_text("resources: [web.yaml]\n")
    for step in ("init", "add .", "commit -m Begin", "tag v1", "clone --bare . ../team/base.git"):
        git(folder / "clone", *step.split())

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            if "upload-pack" in self.path:
                self.upload("advertisement", "--advertise-refs", start=b"001e# service=git-upload-pack\n0000")
            elif self.path == "/moved.yaml":
                self.send_response(302)
                self.send_header("Location", f"http://localhost:{self.server.server_port}/clone/base/web.yaml")
                self.end_headers()
            else:
                super().do_GET()

        def do_POST(self):
            self.upload("result", given=self.rfile.read(int(self.headers["Content-Length"])))

        def upload(self, kind, *flags, start=b"", given=b""):
            command = ["git", "upload-pack", "--stateless-rpc", *flags, folder / "team/base.git"]
            self.send_response(200)
            self.send_header("Content-Type", f"application/x-git-upload-pack-{kind}")
            self.end_headers()
            self.wfile.write(start + subprocess.run(command, input=given, capture_output=True, check=False).stdout)

        def log_message(self, *_):
            pass

    repo.cache = replace(repo.cache, offline=False)
    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


def remote_overlay(repo, address):
    patch = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2}}\n"
    top = f"resources: ['{address}', own.yaml]\npatches: [{{path: more.yaml}}]\n"
    return repo.put({"kustomization.yaml": top, "more.yaml": patch, "own.yaml": manifest("v1", "ConfigMap")})


@pytest.mark.parametrize("path", ["clone/base/web.yaml", "team/base.git//base?ref=v1", "team/base.git/base"])
def test_a_remote_base_is_fetched_only_from_an_allowed_host(repo, served, path):
    url, requests = served
    without = remote_overlay(repo, f"{url}/{path}").open()
    assert (requests, without.violations, len(without.objects)) == ([], (), 1)
    assert "is not allowed with --chart-host" in reasons(without)
    workspace = repo.open(options=SourceOptions(chart_hosts=("127.0.0.1",)))
    assert (find(workspace, "Deployment").get(*REPLICAS), workspace.unchecked) == (2, ())
    assert edit(workspace, "Deployment", "set", REPLICAS, 3).changed_files == ("more.yaml",)


def test_a_redirect_to_another_host_is_not_followed(repo, served):
    url, requests = served
    workspace = remote_overlay(repo, f"{url}/moved.yaml").open(options=SourceOptions(chart_hosts=("127.0.0.1",)))
    assert requests == ["/moved.yaml"] and "localhost" in reasons(workspace)
