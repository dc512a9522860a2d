"""Releases that Flux and Argo CD declare, remote charts, and finding the source of a live object."""

import functools
import http.server
import tarfile
import threading
from dataclasses import replace

import pytest
from source_repos import CHART, CONTAINER, DEPLOYMENT, Repo, changed_lines, edit, find

from lads._clients.cache import Cache
from lads._sources.changes import with_value
from lads._sources.units import SourceOptions
from lads._sources.workspace import Workspace
from lads._values.edits import SourceField
from lads._values.errors import InputError
from lads._values.incidents import ChartSource
from lads._values.objects import Location, Ref, Resource

pytest_plugins = ["source_repos"]

REPLICAS = ("spec", "replicas")
RELEASE = """\
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: charts}
spec: {url: "URL"}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web}
spec:
  chart:
    spec: {chart: app, version: 1.2.0, sourceRef: {kind: HelmRepository, name: charts}}
  values:
    replicaCount: 2  # busy
"""
APPLICATION = """\
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: web, namespace: argocd}
spec:
  destination: {namespace: shop}
  source:
    path: chart
    helm:
"""


@pytest.fixture
def with_chart_folder(tmp_path, cache):
    return SourceOptions(chart_dir=Repo(tmp_path / "charts", cache).put(CHART).root / "chart")


@pytest.fixture
def chart_repository(tmp_path, with_chart_folder):
    served, requests = tmp_path / "served", []
    served.mkdir()
    with tarfile.open(served / "app-1.2.0.tgz", "w:gz") as archive:
        archive.add(with_chart_folder.chart_dir, "app")
    entry = "{apiVersion: v2, name: app, version: 1.2.0, urls: [app-1.2.0.tgz]}"
    (served / "index.yaml").write_text(f"apiVersion: v1\nentries:\n  app: [{entry}]\n")

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


def test_the_values_of_a_helm_release_are_edited(repo, with_chart_folder):
    workspace = repo.put({"web.yaml": RELEASE + "    replicas: 5\n"}).open(options=with_chart_folder)
    assert workspace.locate(find(workspace, "Deployment").ref, REPLICAS) == Location("web.yaml", 13)
    assert [value.field for value in workspace.ignored_values()] == [
        SourceField("web.yaml", ("spec", "values", "replicas"), 1)
    ]
    changed = edit(workspace, "Deployment", "set", REPLICAS, 3)
    assert (changed_lines(changed)[1:], changed.unresolved_layers) == (["+    replicaCount: 3  # busy"], ())


def test_a_helm_release_in_a_shared_base_is_patched_from_the_overlay(repo, with_chart_folder):
    overlay = "resources: [../base]\n"
    repo.put({"base/web.yaml": RELEASE, "base/kustomization.yaml": "resources: [web.yaml]\n"})
    repo.put({"dev/kustomization.yaml": overlay, "prod/kustomization.yaml": overlay})
    workspace = edit(repo.open("dev", options=with_chart_folder), "Deployment", "set", REPLICAS, 3)
    assert (workspace.changed_files, find(workspace, "Deployment").get(*REPLICAS)) == (("dev/kustomization.yaml",), 3)


def test_unresolved_layers_bear_only_on_their_own_objects(repo, with_chart_folder):
    files = {
        "web.yaml": RELEASE + "  valuesFrom: [{kind: Secret, name: more}]\n",
        "other.yaml": DEPLOYMENT.replace("web", "other"),
    }
    workspace = repo.put(files).open(options=with_chart_folder)
    layers = ("HelmRelease/web: the values from Secret/more were not read",)
    assert workspace.unresolved_layers == layers
    assert edit(workspace, "Deployment", "set", REPLICAS, 3, name="web").unresolved_layers == layers
    assert edit(workspace, "Deployment", "set", REPLICAS, 3, name="other").unresolved_layers == ()


@pytest.mark.parametrize(
    ("helm", "line"),
    [
        ("      valuesObject: {replicaCount: 2}\n", "+      valuesObject: {replicaCount: 3}"),
        ("      values: |\n        mode: a\n        replicaCount: 2 # busy\n", "+        replicaCount: 3 # busy"),
        ("      parameters:\n      - {name: replicaCount, value: '2'}\n", "+      - {name: replicaCount, value: '3'}"),
        ("      valueFiles: [../dev.yaml]\n", "+replicaCount: 3"),
    ],
)
def test_the_values_of_an_application_are_edited_where_they_are(repo, helm, line):
    workspace = repo.put({**CHART, "app.yaml": APPLICATION + helm, "dev.yaml": "replicaCount: 2\n"}).open()
    assert [resource.kind for resource in workspace.objects] == ["Application", "Deployment"]
    changed = edit(workspace, "Deployment", "set", REPLICAS, 3)
    assert (changed_lines(changed)[1:], changed.other_environments_changed()) == ([line], ())


def test_a_remote_chart_is_pulled_only_from_an_allowed_host(repo, chart_repository, tmp_path):
    url, requests = chart_repository
    repo.put({"web.yaml": RELEASE.replace("URL", url)})
    workspace = repo.open()
    assert requests == [] and "--chart-host" in workspace.unresolved_layers[0]

    # A cache of its own keeps the chart out of the user's, and borrows the installed programs.
    (tmp_path / "cache").mkdir()
    edit(repo.put(CHART).open("chart"), "Deployment", "set", REPLICAS, 2)
    (tmp_path / "cache" / "programs").symlink_to(repo.cache.folder("programs"))
    repo.cache, allowed = Cache(tmp_path / "cache", offline=True), SourceOptions(chart_hosts=("127.0.0.1",))
    assert "--offline" in repo.open("web.yaml", options=allowed).unresolved_layers[0]
    repo.cache = replace(repo.cache, offline=False)
    for _ in range(2):
        workspace = repo.open("web.yaml", options=allowed)
        assert (find(workspace, "Deployment").get(*REPLICAS), workspace.unresolved_layers) == (2, ())
    assert requests == ["/index.yaml", "/app-1.2.0.tgz"]

    [kept] = (tmp_path / "cache" / "charts").rglob("*.tgz")
    kept.write_bytes(kept.read_bytes()[:100])
    assert find(repo.open("web.yaml", options=allowed), "Deployment")


def test_a_version_range_is_settled_by_the_live_objects(repo, with_chart_folder):
    workspace = repo.put({"web.yaml": RELEASE.replace("1.2.0", "1.x")}).open(options=with_chart_folder)
    assert "the deployed version is 1.x" in workspace.unresolved_layers[0]
    live = with_value(find(workspace, "Deployment").body, ("metadata", "labels", "helm.sh/chart"), "app-1.2.0")
    found = Workspace.discover(repo.root, [Resource.of(live, "shop")], "shop", repo.cache, with_chart_folder)
    assert found.unresolved_layers == ()


def discovered(repo, workspace, namespace="shop"):
    body = with_value(find(workspace, "Deployment").body, (*CONTAINER, "imagePullPolicy"), "IfNotPresent")
    pod = {"kind": "Pod", "metadata": {"name": "web-1"}}
    return Workspace.discover(repo.root, [Resource.of(item, namespace) for item in (pod, body)], namespace, repo.cache)


def test_the_overlay_of_a_live_object_is_found(repo):
    repo.put({"base/web.yaml": DEPLOYMENT, "base/kustomization.yaml": "resources: [web.yaml]\n"})
    for name, setting in {"dev": "namespace: dev", "big": "replicas: [{name: web, count: 5}]"}.items():
        repo.put({f"{name}/kustomization.yaml": f"resources: [../base]\n{setting}\n"})
    assert discovered(repo, repo.open("dev"), "dev").files[0] == "dev/kustomization.yaml"
    assert discovered(repo, repo.open("big")).files[0] == "big/kustomization.yaml"
    repo.put({"twin/kustomization.yaml": (repo.root / "big/kustomization.yaml").read_text()})
    with pytest.raises(InputError, match="any of: big; twin"):
        discovered(repo, repo.open("big"))


def test_the_values_of_a_live_object_are_found(repo):
    repo.put({**CHART, "envs/dev.yaml": "mode: a\n", "envs/prod.yaml": "mode: b\n"})
    live = repo.open(ChartSource("chart", ("envs/prod.yaml",), "web"))
    assert discovered(repo, live).files == ("envs/prod.yaml",)


def test_a_manifest_is_found_with_its_neighbours(repo):
    service = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\n"
    repo.put({"a/web.yaml": DEPLOYMENT, "a/svc.yaml": service, "b/web.yaml": DEPLOYMENT.replace("slow", "fast")})
    assert discovered(repo, repo.open("a")).files == ("a/web.yaml", "a/svc.yaml")
    unknown, elsewhere = Resource(Ref("Job", "x", "shop"), {}), Resource(Ref("Service", "web", "other"), {})
    with pytest.raises(InputError, match="nothing under"):
        Workspace.discover(repo.root, [unknown], "shop", repo.cache)
    guesses = [Workspace.discover(repo.root, [each], "shop", repo.cache, guessed=True) for each in (unknown, elsewhere)]
    assert [len(workspace.files) for workspace in guesses] == [3, 2]


def test_a_source_that_no_longer_parses_is_found(repo):
    live = repo.put({"web.yaml": DEPLOYMENT}).open()
    repo.put({"web.yaml": DEPLOYMENT.replace("  selector", " selector")})
    assert [violation.code for violation in discovered(repo, live).violations] == ["yaml-syntax"]


def test_dependencies_that_are_not_vendored_are_fetched_or_named(repo, with_chart_folder):
    about = "apiVersion: v2\nname: all\nversion: 1.0.0\ndependencies: [{name: app, version: 1.2.0, repository: '%s'}]\n"
    account = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: a}\n"
    repo.put({"all/Chart.yaml": about % "@charts", "all/templates/a.yaml": account, "dev.yaml": "app: {mode: a}\n"})
    source = ChartSource("all", ("dev.yaml",))
    without = repo.open(source)
    assert (len(without.objects), without.violations, without.ignored_values()) == (1, (), ())
    assert without.unresolved_layers[0].startswith("a dependency of all")
    from_folder = repo.open(source, options=with_chart_folder)
    from_repo = repo.put({**CHART, "all/Chart.yaml": about % "file://../chart"}).open(source)
    for workspace in (from_folder, from_repo):
        changed = edit(workspace, "Deployment", "set", REPLICAS, 2)
        assert (changed.text("dev.yaml"), changed.unresolved_layers) == ("app: {mode: a, replicaCount: 2}\n", ())
