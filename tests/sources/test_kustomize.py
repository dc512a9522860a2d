"""An edit goes to the Kustomize layer that wins, and reaches no other environment."""

import http.server
import threading

import pytest
from source_repos import CONTAINER, DEPLOYMENT, changed_lines, edit, find

from lads._clients import kube_tools
from lads._values.edits import Edit, ObjectField, SourceField
from lads._values.errors import EditError, InputError, ServiceError
from lads._values.incidents import InlineSource
from lads._values.objects import Location, Ref

pytest_plugins = ["source_repos"]

ON_BASE = "resources:\n  - ../base\n"
MODE = (*CONTAINER, "env", 0, "value")
PATCH = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\nspec:\n  replicas: 2\n"
GENERATOR = "configMapGenerator:\n  - name: settings\n    literals: [A=1]\n    envs: [b.env]\n    files: [c.conf]\n"


@pytest.fixture
def overlays(repo):
    return repo.put(
        {
            "base/kustomization.yaml": f"resources: [web.yaml]\n{GENERATOR}",
            "base/web.yaml": DEPLOYMENT + "          envFrom:\n            - configMapRef: {name: settings}\n",
            "base/b.env": "# note\nB=2\n",
            "base/c.conf": "listen 80\nroot /srv\n",
            "dev/kustomization.yaml": ON_BASE + "namePrefix: dev-\nnamespace: dev\n",
            "prod/kustomization.yaml": ON_BASE + "namespace: prod\n",
        }
    )


def dev_with(overlays, settings, **files):
    named = {f"dev/{name}.yaml": text for name, text in files.items()}
    return overlays.put({"dev/kustomization.yaml": ON_BASE + settings, **named}).open("dev")


@pytest.mark.parametrize(
    ("kind", "change", "sign"),
    [
        ("Deployment", ("set", MODE, "fast"), "value: fast"),
        ("Deployment", ("set", (*CONTAINER, "image"), "example.org/app:1.10"), 'newTag: "1.10"'),
        ("Deployment", ("set", (*CONTAINER[:-1], 1, "resources", "limits", "cpu"), "1"), 'cpu: "1"'),
        ("Deployment", ("add", (*CONTAINER, "env"), {"name": "NEW", "value": "on"}), "env/-"),
        ("Deployment", ("remove", (*CONTAINER, "env", 0)), "$patch: delete"),
        ("Deployment", ("rename", (*CONTAINER, "env"), "environment"), "env: null"),
        ("Deployment", ("set", (*CONTAINER, "env", 1, "name"), "AREA"), "op: test"),
        ("Deployment", ("set", (*CONTAINER, "envFrom"), [{"configMapRef": {"name": "x"}}]), "name: x"),
        ("ConfigMap", ("set", ("data", "A"), "5"), "behavior: merge"),
        ("ConfigMap", ("set", ("data", "NEW"), "'quoted'"), "NEW="),
        ("ConfigMap", ("replace", ("data", "c.conf"), "8080", "80"), "+++ b/dev/c.conf"),
    ],
)
def test_a_shared_base_is_patched_from_the_overlay(overlays, kind, change, sign):
    workspace = edit(overlays.open("dev"), kind, *change)
    assert all(file.startswith("dev/") for file in workspace.changed_files)
    assert sign in workspace.diff()
    assert workspace.other_environments_changed() == ()
    overlays.git_apply(workspace.diff())
    assert overlays.open("dev").objects == workspace.objects


@pytest.mark.parametrize(
    ("kind", "change", "lines"),
    [
        ("Deployment", ("set", MODE, "fast"), ["-              value: slow", "+              value: fast"]),
        ("ConfigMap", ("set", ("data", "A"), "5"), ["-    literals: [A=1]", "+    literals: [A=5]"]),
        ("ConfigMap", ("set", ("data", "B"), "5"), ["-B=2", "+B=5"]),
        ("ConfigMap", ("replace", ("data", "c.conf"), "8080", "80"), ["-listen 80", "+listen 8080"]),
    ],
)
def test_a_base_that_nothing_else_uses_is_edited_in_place(overlays, kind, change, lines):
    (overlays.root / "prod" / "kustomization.yaml").unlink()
    assert changed_lines(edit(overlays.open("dev"), kind, *change)) == lines


JSON_PATCH = """\
patches:
  - target: {kind: Deployment, name: web}
    patch: |-
      - op: replace
        path: /spec/template/spec/containers/0/env/0/value
        value: warm
"""


@pytest.mark.parametrize(
    ("settings", "path", "value", "line", "place"),
    [
        ("patches:\n  - path: p.yaml\n", ("spec", "replicas"), 3, "+  replicas: 3", "dev/p.yaml:6"),
        ("patchesStrategicMerge: [p.yaml]\n", ("spec", "replicas"), 3, "+  replicas: 3", "dev/p.yaml:6"),
        (
            "patches: [{path: p.yaml}]\nreplicas:\n- name: web\n  count: 4\n",
            ("spec", "replicas"),
            3,
            "+  count: 3",
            ":6",
        ),
        (
            "images:\n- name: example.org/app\n  newTag: v2\n",
            (*CONTAINER, "image"),
            "example.org/app:v3",
            "+  newTag: v3",
            ":5",
        ),
        (JSON_PATCH, MODE, "hot", "+        value: hot", "dev/kustomization.yaml:8"),
    ],
)
def test_the_layer_that_wins_is_located_and_edited(overlays, settings, path, value, line, place):
    workspace = dev_with(overlays, settings, p=PATCH)
    assert str(workspace.locate(find(workspace, "Deployment").ref, path)).endswith(place)
    assert changed_lines(edit(workspace, "Deployment", "set", path, value))[1:] == [line]


def test_a_patch_that_is_there_is_extended(overlays):
    workspace = edit(dev_with(overlays, "patches: [{path: p.yaml}]\n", p=PATCH), "Deployment", "set", MODE, "fast")
    assert workspace.changed_files == ("dev/p.yaml",)


def test_a_component_is_edited_only_while_it_is_not_shared(overlays):
    component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches: [{path: p.yaml}]\n"
    overlays.put({"twice/kustomization.yaml": component, "twice/p.yaml": PATCH})
    uses = "components: [../twice]\n"
    assert edit(dev_with(overlays, uses), "Deployment", "set", ("spec", "replicas"), 3).changed_files == (
        "twice/p.yaml",
    )
    overlays.put({"prod/kustomization.yaml": ON_BASE + uses})
    workspace = edit(overlays.open("dev"), "Deployment", "set", ("spec", "replicas"), 3)
    assert workspace.changed_files == ("dev/kustomization.yaml",)


def test_a_reference_is_written_without_prefix_and_hash(overlays):
    workspace = overlays.open("dev")
    settings = find(workspace, "ConfigMap")
    workspace = edit(workspace, "Deployment", "add", (*CONTAINER, "envFrom"), {"configMapRef": {"name": settings.name}})
    assert "dev-settings" not in workspace.diff()
    workspace = workspace.apply([Edit("set", ObjectField(settings.ref, ("data", key)), "9") for key in "AB"])
    name = find(workspace, "Deployment").get(*CONTAINER, "envFrom", 0, "configMapRef", "name")
    assert name == find(workspace, "ConfigMap").name != settings.name


def test_a_new_object_becomes_a_file_of_the_overlay(overlays):
    body = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "dev-runner"}}
    ref = Ref("ServiceAccount", "dev-runner", "dev")
    workspace = overlays.open("dev").apply([Edit("create", ObjectField(ref), body)])
    assert workspace.changed_files == ("dev/kustomization.yaml", "dev/runner-serviceaccount.yaml")
    assert [resource.ref for resource in workspace.objects if resource.kind == ref.kind] == [ref]


def test_what_no_layer_can_set_alone_is_refused(overlays):
    workspace = dev_with(overlays, "commonLabels: {team: a}\n")
    with pytest.raises(EditError, match="no change to dev sets only"):
        edit(workspace, "Deployment", "set", ("metadata", "labels", "team"), "b")


def test_a_field_that_image_automation_owns_is_not_overridden(overlays):
    marked = 'images:\n- name: example.org/app\n  newTag: v2 # {"$imagepolicy": "flux-system:app:tag"}\n'
    with pytest.raises(EditError, match="image automation"):
        edit(dev_with(overlays, marked), "Deployment", "set", (*CONTAINER, "image"), "other.org/app:v2")


def test_an_edit_to_the_base_by_its_path_lists_the_other_environments(overlays):
    workspace = overlays.open("dev").apply([Edit("set", SourceField("base/web.yaml", ("spec", "replicas")), 2)])
    assert workspace.other_environments_changed() == ("prod",)


def test_overrides_show_what_a_patch_hit(overlays):
    [override] = dev_with(overlays, JSON_PATCH).overrides()
    assert (override.path, override.base_value, override.value, override.field) == (MODE, "slow", "warm", None)
    assert override.location == Location("dev/kustomization.yaml", 7)
    operations = "- {op: replace, path: /spec/replicas, value: 3}\n"
    [override] = dev_with(overlays, "patches: [{path: p.yaml, target: {kind: Deployment}}]\n", p=operations).overrides()
    assert override.field == SourceField("dev/p.yaml", (0,))


def test_a_folder_of_overlays_renders_each_environment_and_not_the_base(overlays):
    assert {resource.ref.namespace for resource in overlays.open().objects} == {"dev", "prod"}


def test_an_overlay_may_come_inline(repo):
    files = {
        "k/kustomization.yaml": "resources: [a.yaml]\npatches: [{path: p.yaml}]\n",
        "k/a.yaml": DEPLOYMENT,
        "k/p.yaml": PATCH,
    }
    workspace = repo.open(*(InlineSource(*file) for file in files.items()))
    assert edit(workspace, "Deployment", "set", ("spec", "replicas"), 3).changed_files == ("k/p.yaml",)


def test_broken_files_are_violations(overlays):
    [violation] = dev_with(overlays, "  - missing.yaml\n").violations
    assert (violation.code, violation.location) == ("render-failed", Location("dev/kustomization.yaml", 3))
    assert "missing.yaml" in violation.message and "lads-render" not in violation.message
    workspace = dev_with(overlays, "  - extra.yaml\n", extra="kind: Service\n  a: b\n")
    assert [(v.code, str(v.location)) for v in workspace.violations] == [("yaml-syntax", "dev/extra.yaml:2")]
    assert find(workspace, "Deployment")
    assert [v.code for v in dev_with(overlays, " broken: [\n").violations] == ["yaml-syntax"]


def test_files_saved_on_windows_render_alike(overlays):
    clean = overlays.open("dev").objects
    for file in overlays.root.rglob("*.yaml"):
        file.write_bytes(file.read_text().replace("\n", "\r\n").encode("utf-16"))
    assert overlays.open("dev").objects == clean


def test_plugins_and_remote_files_are_named_and_never_used(overlays):
    requests = []

    class Recorder(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/a.yaml"
        workspace = dev_with(
            overlays,
            f"  - {url}\nPatches: [{{PATH: '{url}'}}]\ngenerators: [plugin.yaml]\ntransformers: [builtin.yaml]\n"
            "helmCharts: [{name: x}]\n",
            plugin="apiVersion: example.org/v1\nkind: Exec\nmetadata: {name: x}\n",
            builtin=f"apiVersion: builtin\nkind: PatchTransformer\nmetadata: {{name: x}}\npath: {url}\n",
        )
        server.shutdown()
    assert (requests, workspace.violations, len(workspace.objects)) == ([], (), 2)
    assert [*dict.fromkeys(layer.split(" in ")[0] for layer in workspace.unresolved_layers)] == [
        "helmCharts",
        f"the remote {url}",
        "the plugin Exec",
    ]


def test_a_kustomization_reaches_nothing_outside_the_root(overlays):
    outside = overlays.root.parent / "outside.yaml"
    outside.write_text(PATCH)
    (overlays.root / "dev" / "link.yaml").symlink_to(outside)
    for target in ("../../outside.yaml", outside, "link.yaml"):
        for settings in (f"  - {target}\n", f"secretGenerator: [{{name: x, files: ['k={target}']}}]\n"):
            with pytest.raises(InputError, match="outside"):
                dev_with(overlays, settings)


def test_a_folder_named_like_a_flag_and_a_cycle(overlays):
    assert overlays.put({"--help/kustomization.yaml": ON_BASE}).open("--help").objects
    assert [violation.code for violation in dev_with(overlays, "  - .\n").violations] == ["render-failed"]


def test_a_tool_that_hangs_is_stopped(overlays, tmp_path, monkeypatch):
    (tmp_path / "kustomize").write_text("#!/bin/sh\nexec /bin/sleep 60\n")
    (tmp_path / "kustomize").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(kube_tools, "_SECONDS", 0.2)
    with pytest.raises(ServiceError, match="did not finish"):
        overlays.open("dev")
