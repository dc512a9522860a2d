"""Plain manifests: opening, editing, the diff and writing."""

import base64
import errno
import json
import os
import re
import zlib

import pytest
from source_repos import CONTAINER, DEPLOYMENT, changed_lines, edit, find

from lads._sources import tree
from lads._values.edits import Edit, FileText, ObjectField, SourceField
from lads._values.errors import EditError, InputError, ServiceError
from lads._values.incidents import InlineSource
from lads._values.objects import Location, Ref

pytest_plugins = ["source_repos"]

SERVICE = "apiVersion: v1\nkind: Service\nmetadata:\n  name: web\nspec:\n  type: ClusterIP\n"
ACCOUNT = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "runner"}}


def test_a_folder_gives_its_manifests_and_nothing_else(repo):
    workspace = repo.put(
        {
            "a/web.YAML": f"---\n# nothing\n---\n{DEPLOYMENT}---\n",
            "a/._web.yaml": b"\x00\x05\x16\x07",
            "list.json": json.dumps({"apiVersion": "v1", "kind": "List", "items": [ACCOUNT]}),
            "compose.yml": "services:\n  web: {image: x}\n",
            "cluster.yaml": "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\n",
            "tsconfig.json": "{ // comment\n",
            ".github/ci.yaml": SERVICE,
        }
    ).open()
    assert {resource.ref for resource in workspace.objects} == {
        Ref("Deployment", "web", "shop"),
        Ref("ServiceAccount", "runner", "shop"),
    }
    assert (workspace.violations, set(workspace.files)) == ((), {"a/web.YAML", "list.json"})
    assert workspace.locate(Ref("Deployment", "web", "shop"), (*CONTAINER, "ports")) == Location("a/web.YAML", 17)
    changed = edit(workspace, "ServiceAccount", "set", ("metadata", "labels", "a"), "b")
    assert json.loads(changed.text("list.json"))["items"][0]["metadata"]["labels"] == {"a": "b"}


def test_a_broken_document_hides_no_other_and_is_mended_as_text(repo):
    workspace = repo.put({"a.yaml": DEPLOYMENT.replace("  selector", " selector") + "---\n" + SERVICE}).open()
    [violation] = workspace.violations
    assert (violation.code, violation.location) == ("yaml-syntax", Location("a.yaml", 7))
    assert [resource.kind for resource in workspace.objects] == ["Service"]
    mended = workspace.apply([Edit("replace", FileText("a.yaml", 7), "  selector", " selector")])
    assert (mended.violations, len(mended.objects), len(workspace.objects)) == ((), 2, 1)


def test_a_repeated_key_is_a_violation_and_the_last_one_wins(repo):
    workspace = repo.put({"a.yaml": SERVICE + "  type: NodePort\n"}).open()
    assert [(v.code, v.location.line) for v in workspace.violations] == [("duplicate-key", 7)]
    assert workspace.objects[0].get("spec", "type") == "NodePort"


SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "mixed": lambda text: text.replace("\n", "\r\n", 6).encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "cp1252": lambda text: f"# café\n{text}".encode("cp1252"),
    "no last line feed": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("name", ["a.yaml", 'my "dir"/é b.yaml'])
@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
def test_the_diff_and_the_write_keep_how_a_file_was_saved(repo, saved, name):
    workspace = repo.put({name: saved(DEPLOYMENT)}).open()
    workspace = edit(workspace, "Deployment", "set", ("spec", "replicas"), 2)
    workspace = edit(workspace, "Deployment", "replace", (*CONTAINER[:-1], 1, "image"), "2.1", "2.0")
    expected = saved(DEPLOYMENT.replace("replicas: 1", "replicas: 2").replace("2.0", "2.1"))
    assert "+  replicas: 2  # one is enough" in workspace.diff().splitlines()
    repo.git_apply(workspace.patch())
    assert (repo.root / name).read_bytes() == expected
    repo.put({name: saved(DEPLOYMENT)})
    workspace.write()
    assert (repo.root / name).read_bytes() == expected


ANCHORED = DEPLOYMENT.replace("app:1.0\n", "app:1.0\n          resources: &small\n            limits: {memory: 1MB}\n")
ANCHORED += "          resources: *small\n"


@pytest.mark.parametrize("source", ["a.yaml", "."])
@pytest.mark.parametrize("users", [[0], [1], [0, 1]])
@pytest.mark.parametrize(
    ("op", "value", "written"), [("set", "1Mi", "memory: 1Mi"), ("rename", "cpu", "cpu: 1MB")], ids=["set", "rename"]
)
def test_a_fix_inside_an_anchor_is_made_once_for_all_its_users(repo, source, users, op, value, written):
    workspace = repo.put({"a.yaml": ANCHORED, "kustomization.yaml": "resources: [a.yaml]"}).open(source)
    paths = [(*CONTAINER[:-1], user, "resources", "limits", "memory") for user in users]
    after = workspace.apply([Edit(op, ObjectField(workspace.objects[0].ref, path), value) for path in paths])
    assert after.text("a.yaml") == ANCHORED.replace("memory: 1MB", written)
    assert "memory': '1MB" not in str(after.objects)


def test_users_of_an_anchor_can_be_given_different_values(repo):
    workspace, sizes = repo.put({"a.yaml": ANCHORED}).open(), ["1Mi", "2Mi"]
    paths = [(*CONTAINER[:-1], user, "resources", "limits", "memory") for user in (0, 1)]
    fields = [ObjectField(workspace.objects[0].ref, path) for path in paths]
    after = workspace.apply([Edit("set", field, size) for field, size in zip(fields, sizes, strict=True)])
    assert [after.objects[0].get(*path) for path in paths] == sizes


def test_a_new_object_goes_beside_the_one_that_names_it(repo):
    files = {"a.yaml": SERVICE, "b.yaml": DEPLOYMENT + "      serviceAccountName: runner"}
    create = Edit("create", ObjectField(Ref("ServiceAccount", "runner", "shop")), ACCOUNT)
    workspace = repo.put(files).open().apply([create])
    assert (workspace.changed_files, find(workspace, "ServiceAccount").body) == (("b.yaml",), ACCOUNT)
    with pytest.raises(EditError, match="already"):
        workspace.apply([create])


def test_beside_json_a_new_object_gets_a_file(repo):
    other = {**ACCOUNT, "metadata": {"name": "../other"}}
    workspace = repo.put({"a.json": json.dumps(ACCOUNT)}).open()
    repo.git_apply(workspace.apply([Edit("create", ObjectField(Ref("ServiceAccount", "x")), other)]).diff())
    assert [resource.body for resource in repo.open().objects] == [ACCOUNT, other]


def test_an_edit_that_is_undone_leaves_no_change(repo):
    workspace = edit(repo.put({"a.yaml": DEPLOYMENT}).open(), "Deployment", "set", ("spec", "replicas"), 2)
    assert changed_lines(workspace) == ["-  replicas: 1  # one is enough", "+  replicas: 2  # one is enough"]
    assert edit(workspace, "Deployment", "set", ("spec", "replicas"), 1).changed_files == ()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (Edit("set", ObjectField(Ref("Service", "none", "shop"), ("spec",)), 1), "not in the sources"),
        (Edit("remove", ObjectField(Ref("Service", "web", "shop"), ("spec", "x"))), "no field spec.x"),
        (Edit("rename", ObjectField(Ref("Service", "web", "shop"), ("spec",)), ["x"]), "new name"),
        (Edit("create", ObjectField(Ref("Role", "r")), "text"), "needs apiVersion"),
        (Edit("set", SourceField("a.yaml", ("x",), 3), 1), "no document 3"),
        (Edit("set", SourceField("notes.yaml", ("x",)), 1), "not a file that may be edited"),
        (Edit("set", SourceField("../outside.yaml", ("x",)), 1), "outside"),
        (Edit("replace", FileText("a.yaml"), "x", "e"), "must occur once"),
        (Edit("replace", FileText("a.yaml", 1), "x", "kind"), "does not begin on line 1"),
        (Edit("set", ObjectField(Ref("Secret", "key", "shop"), ("type",)), "x"), "SOPS"),
        (Edit("replace", FileText("secret.yaml"), "x", "key"), "SOPS"),
        (Edit("set", ObjectField(Ref("Deployment", "web", "shop"), (*CONTAINER, "image")), "x"), "image automation"),
        (Edit("replace", FileText("b.yaml"), "1.1", "1.0"), "image automation"),
    ],
)
def test_refusals_say_why(repo, change, message):
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: key}\nsops:\n  mac: ENC[AES256_GCM,data:x]\n"
    marked = DEPLOYMENT.replace("app:1.0", 'app:1.0 # {"$imagepolicy": "flux-system:app"}')
    workspace = repo.put({"a.yaml": SERVICE, "b.yaml": marked, "secret.yaml": secret, "notes.yaml": "x: 0"}).open()
    with pytest.raises(EditError, match=message):
        workspace.apply([change])


def test_an_object_that_is_defined_twice_is_not_guessed_at(repo):
    with pytest.raises(EditError, match=r"more than once, in a\.yaml and b\.yaml"):
        edit(repo.put({"a.yaml": SERVICE, "b.yaml": SERVICE}).open(), "Service", "set", ("spec", "type"), "x")


def test_nothing_outside_the_root_is_read(repo):
    outside = repo.root.parent / "outside.yaml"
    outside.write_text(SERVICE)
    (repo.root / "link.yaml").symlink_to(outside)
    for source in ("../outside.yaml", str(outside), "link.yaml", ".", InlineSource("../x.yaml", SERVICE)):
        with pytest.raises(InputError, match="outside"):
            repo.open(source)


def test_links_inside_the_root_stay_links(repo):
    repo.put({"real/a.yaml": SERVICE})
    (repo.root / "link.yaml").symlink_to("real/a.yaml")
    (repo.root / "real" / "loop").symlink_to("..")
    edit(repo.open(), "Service", "set", ("spec", "type"), "NodePort").write()
    assert (repo.root / "link.yaml").is_symlink()
    assert "NodePort" in (repo.root / "link.yaml").read_text()


def test_bad_sources_are_input_errors(repo, monkeypatch):
    monkeypatch.setattr(tree, "MAX_FILE_BYTES", 1000)
    repo.put({"notes.yaml": "a: 1", "big.yaml": SERVICE * 100, "picture.yaml": b"\x89PNG\0\0\x81"})
    causes = {
        "none": "no file or folder",
        "notes.yaml": "no Kubernetes",
        "big.yaml": "limit",
        "picture.yaml": "not text",
    }
    for source, cause in {**causes, "x" * 5000: "no file", "a\0b": "not a path"}.items():
        with pytest.raises(InputError, match=cause):
            repo.open(source)


def test_inline_sources_give_a_diff_and_cannot_be_written(repo):
    workspace = edit(repo.open(InlineSource("k8s/a.yaml", SERVICE)), "Service", "set", ("spec", "type"), "NodePort")
    assert "+++ b/k8s/a.yaml" in workspace.diff()
    with pytest.raises(InputError, match="no file to write"):
        workspace.write()


@pytest.fixture
def two_changes(repo):
    workspace = edit(repo.put({"a.yaml": SERVICE, "b.yaml": DEPLOYMENT}).open(), "Service", "set", ("spec", "x"), 1)
    return edit(workspace, "Deployment", "set", ("spec", "replicas"), 2)


def contents(repo):
    return {path.name: path.read_text() for path in repo.root.iterdir()}


def test_writing_keeps_modes(repo, two_changes):
    (repo.root / "a.yaml").chmod(0o640)
    two_changes.write()
    assert (repo.root / "a.yaml").stat().st_mode & 0o777 == 0o640
    assert contents(repo) == {file: two_changes.text(file) for file in ("a.yaml", "b.yaml")}


def test_writing_keeps_the_file_itself_and_so_its_links_owner_and_acl(repo, two_changes, tmp_path):
    (tmp_path / "twin").hardlink_to(repo.root / "a.yaml")
    two_changes.write()
    assert (tmp_path / "twin").samefile(repo.root / "a.yaml")
    assert (tmp_path / "twin").read_text() == two_changes.text("a.yaml")


def test_the_patch_of_a_file_that_is_not_utf_8_holds_only_the_changed_line(repo):
    source = f"# café\n{DEPLOYMENT}".encode("cp1252")
    patch = edit(repo.put({"a.yaml": source}).open(), "Deployment", "set", ("spec", "replicas"), 2).patch()
    packed = b"".join(base64.b85decode(row[1:]) for row in patch.partition("delta ")[2].split()[1:])
    assert re.findall(rb"[a-z]+:", zlib.decompressobj().decompress(packed)) == [b"replicas:"]


def test_a_file_that_changed_since_it_was_read_stops_the_whole_write(repo, two_changes):
    repo.put({"b.yaml": "# newer\n"})
    with pytest.raises(InputError, match=r"b\.yaml has changed"):
        two_changes.write()
    assert contents(repo) == {"a.yaml": SERVICE, "b.yaml": "# newer\n"}


@pytest.mark.parametrize(("owner", "name", "failing_call"), [(os, "fsync", 3), (os, "fsync", 4)])
def test_a_disk_that_fails_half_way_leaves_every_file_as_it_was(
    repo, two_changes, monkeypatch, owner, name, failing_call
):
    real, calls = getattr(owner, name), []

    def failing(*arguments):
        calls.append(arguments)
        if len(calls) == failing_call:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments)

    monkeypatch.setattr(owner, name, failing)
    with pytest.raises(ServiceError, match="No space left"):
        two_changes.write()
    assert contents(repo) == {"a.yaml": SERVICE, "b.yaml": DEPLOYMENT}
