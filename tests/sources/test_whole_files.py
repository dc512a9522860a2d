"""Reading and rewriting whole files, and adding and deleting objects."""

import subprocess

import pytest
from source_repos import CHART, DEPLOYMENT, edit, find

from lads._sources.helm_charts import ChartFile
from lads._sources.workspace import Workspace
from lads._values.errors import EditError, InputError
from lads._values.incidents import ChartSource, InlineSource, PathSource

pytest_plugins = ["source_repos"]

SERVICE = "apiVersion: v1\nkind: Service\nmetadata:\n  name: web\n"
OVERLAYS = {
    "base/kustomization.yaml": "resources: [web.yaml]\n",
    "base/web.yaml": DEPLOYMENT + "---\n" + SERVICE,
    "prod/kustomization.yaml": "resources: [../base]\n",
    "dev/kustomization.yaml": """\
        resources:
          - ../base
          - account.yaml
        patches: [{path: more.yaml}]
        configMapGenerator: [{name: conf, files: [app.ini]}]
        """,
    "dev/account.yaml": SERVICE.replace("Service", "ServiceAccount"),
    "dev/more.yaml": "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2}}\n",
    "dev/app.ini": b"\xef\xbb\xbfa=1\r\nb=2\r\n",
}
READING_CHART = CHART | {
    "chart/templates/conf.yaml": """\
        {apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {a: {{ .Files.Get "app.ini" | quote }}}}
        """,
    "chart/app.ini": "a=1",
    "dev.yaml": "mode: fast\n",
}
RELEASE = ChartSource("chart", ("dev.yaml",))


def kinds(workspace):
    return sorted(resource.kind for resource in workspace.objects)


def on_disk(root):
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.mark.parametrize("way", ["write", "diff"])
def test_files_are_changed_made_and_deleted(repo, way):
    workspace = repo.put({"k8s/a.yaml": DEPLOYMENT, "k8s/b.yaml": SERVICE}).open("k8s")
    account = SERVICE.replace("Service", "ServiceAccount")
    after = workspace.with_texts({"k8s/a.yaml": DEPLOYMENT + "# x\n", "k8s/b.yaml": None, "k8s/new/c.yaml": account})
    assert (kinds(after), kinds(after.original)) == (["Deployment", "ServiceAccount"], ["Deployment", "Service"])
    assert (after.files, after.unresolved_layers) == (("k8s/a.yaml", "k8s/new/c.yaml"), ())
    after.write() if way == "write" else repo.git_apply(after.diff())
    assert on_disk(repo.root) == {"k8s/a.yaml": (DEPLOYMENT + "# x\n").encode(), "k8s/new/c.yaml": account.encode()}


def test_a_new_file_can_be_taken_back_and_a_deleted_one_restored(repo):
    workspace = repo.put({"a.yaml": DEPLOYMENT}).open("a.yaml")
    after = workspace.with_texts({"a.yaml": None, "b.yaml": SERVICE})
    assert kinds(after) == ["Service"]
    back = after.with_texts({"a.yaml": DEPLOYMENT, "b.yaml": None})
    assert (back.objects, back.diff()) == (workspace.objects, "")


def test_a_changed_file_that_no_source_reads_is_named_until_it_is_one(repo):
    after = repo.put({"a.yaml": DEPLOYMENT, "b.yaml": SERVICE}).open("a.yaml").with_texts({"b.yaml": SERVICE + "x: 1"})
    assert after.unrendered_changes == ("b.yaml",)
    assert "b.yaml" in after.unresolved_layers[0]
    wider = after.with_source(PathSource("b.yaml"))
    assert (find(wider, "Service").get("x"), find(wider.original, "Service").get("x")) == (1, None)
    assert wider.unrendered_changes == ()


def test_a_generators_file_keeps_its_mark_and_line_ends(repo):
    workspace = repo.put(OVERLAYS).open("dev")
    after = workspace.with_texts({"dev/app.ini": workspace.read("dev/app.ini").replace("2", "3\nc=4")})
    assert find(after, "ConfigMap").get("data", "app.ini").endswith("b=3\r\nc=4\r\n")
    after.write()
    assert (repo.root / "dev/app.ini").read_bytes() == b"\xef\xbb\xbfa=1\r\nb=3\r\nc=4\r\n"


def test_a_file_that_a_kustomization_lacks_can_be_made(repo):
    broken = repo.put({"app/kustomization.yaml": "resources: [a.yaml]\n"}).open()
    after = broken.with_texts({"app/a.yaml": SERVICE, "app/unlisted.yaml": DEPLOYMENT})
    assert (kinds(after), after.violations, after.unrendered_changes) == (["Service"], (), ("app/unlisted.yaml",))


def test_a_charts_templates_and_files_render_again(repo):
    workspace = repo.put(READING_CHART).open(RELEASE)
    assert find(workspace.with_texts({"chart/app.ini": "a=2"}), "ConfigMap").get("data", "a") == "a=2"
    after = workspace.with_texts({"chart/templates/conf.yaml": None, "chart/templates/service.yaml": SERVICE})
    assert (kinds(after), after.unrendered_changes) == (["Deployment", "Service"], ())
    with pytest.raises(EditError, match="needs its values file"):
        workspace.with_texts({"dev.yaml": None})


@pytest.mark.parametrize(
    "path", ["../x", "/etc/x", ".git/config", "a/.GIT/x", "link/x", "alias.yaml", "k8s", "k8s/a.yaml/x", "logo.png"]
)
def test_what_is_no_text_file_of_the_repo_is_refused(repo, path):
    repo.put({"k8s/a.yaml": SERVICE, "logo.png": b"\x89PNG\0"})
    (repo.root / "link").symlink_to("k8s")
    (repo.root / "alias.yaml").symlink_to("k8s/a.yaml")
    with pytest.raises(EditError):
        repo.open("k8s").with_texts({path: "x"})


def test_ignored_and_binary_files_are_not_shown(repo):
    repo.put({"a.yaml": SERVICE, ".gitignore": "*.key\n", "x.key": "k", "logo.png": b"\0", "docs/a.md": "hello"})
    subprocess.run(["git", "init", "-q"], cwd=repo.root, check=True)
    workspace = repo.open("a.yaml")
    assert (workspace.repo_files, workspace.read("docs/a.md")) == ((".gitignore", "a.yaml", "docs/a.md"), "hello")
    for file in ("x.key", "logo.png", ".git/config"):
        with pytest.raises(InputError):
            workspace.read(file)


def test_inline_sources_show_nothing_of_the_folder_that_lads_runs_in(repo):
    workspace = repo.put({"notes.txt": "private"}).open(InlineSource("a.yaml", SERVICE))
    after = workspace.with_texts({"b.yaml": DEPLOYMENT})
    assert (after.repo_files, kinds(after)) == (("a.yaml", "b.yaml"), ["Deployment", "Service"])
    with pytest.raises(InputError, match="no file to write"):
        after.write()


def test_an_object_that_is_added_as_a_source_makes_no_diff(cache):
    workspace = Workspace.empty("shop", cache).with_source(InlineSource("live/a.yaml", DEPLOYMENT))
    edited = edit(workspace, "Deployment", "set", ("spec", "replicas"), 2)
    wider = edited.with_source(InlineSource("live/b.yaml", SERVICE))
    assert (wider.diff(), kinds(wider.original)) == (edited.diff(), ["Deployment", "Service"])
    assert (find(wider, "Deployment").get("spec", "replicas"), wider.unresolved_layers) == (2, ())
    assert "+++ b/live/b.yaml" in wider.with_texts({"live/b.yaml": SERVICE + "x: 1\n"}).diff()


def test_the_files_behind_an_object_begin_with_the_most_specific(repo):
    overlay, release = repo.put(OVERLAYS | READING_CHART).open("dev"), repo.open(RELEASE)
    assert [
        each.sources_of(find(each, kind).ref)
        for each, kind in [(overlay, "Deployment"), (overlay, "ConfigMap"), (release, "ConfigMap")]
    ] == [
        ["dev/more.yaml", "dev/kustomization.yaml", "base/web.yaml", "base/kustomization.yaml"],
        ["dev/app.ini", "dev/kustomization.yaml"],
        ["dev.yaml", "chart/values.yaml", "chart/templates/conf.yaml", "chart/app.ini"],
    ]


def test_a_packed_chart_can_be_read_and_is_not_the_repos_own(repo):
    repo.put(READING_CHART | {"vendor/x/Chart.yaml": "name: x\n"})
    subprocess.run(["tar", "czf", "app.tgz", "chart"], cwd=repo.root, check=True)
    workspace = repo.open(ChartSource("app.tgz", ("dev.yaml",)))
    packed = workspace.sources_of(find(workspace, "ConfigMap").ref)[2]
    assert ".Files.Get" in workspace.read(packed)
    assert [workspace.chart_file(file) for file in (packed, "chart/templates/x.yaml", "vendor/x/a", "dev.yaml")] == [
        ChartFile("chart:app-1.2.0", is_template=True, is_own=False),
        ChartFile("chart", is_template=True, is_own=True),
        ChartFile("vendor/x", is_template=False, is_own=False),
        None,
    ]


def test_a_deleted_object_takes_its_document_and_the_last_one_its_file(repo):
    workspace = edit(repo.put({"a.yaml": DEPLOYMENT + "---\n" + SERVICE}).open(), "Deployment", "remove", ())
    assert workspace.text("a.yaml") == SERVICE
    edit(workspace, "Service", "remove", ()).write()
    assert on_disk(repo.root) == {}


@pytest.mark.parametrize(("kind", "files"), [("Service", 2), ("ServiceAccount", 2), ("ConfigMap", 1)])
def test_an_object_is_deleted_from_one_overlay_alone(repo, kind, files):
    workspace = repo.put(OVERLAYS).open("dev")
    after = edit(workspace, kind, "remove", ())
    assert kinds(after) == [other for other in kinds(workspace) if other != kind]
    assert [file.partition("/")[0] for file in after.changed_files] == ["dev"] * files
