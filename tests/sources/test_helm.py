"""An edit to a chart's object becomes an edit to this release's values."""

import pytest
from source_repos import CHART, CONTAINER, changed_lines, edit, find

from lads._values.edits import Edit, FileText, ObjectField, SourceField
from lads._values.errors import EditError, InputError
from lads._values.incidents import ChartSource
from lads._values.objects import Location, Ref

pytest_plugins = ["source_repos"]

VARIABLE = {"name": "A", "value": "on"}


def release(repo, values="# dev\n", **files):
    return repo.put({**CHART, "dev.yaml": values, **files}).open(ChartSource("chart", ("dev.yaml",), "web"))


@pytest.mark.parametrize(
    ("change", "values"),
    [
        (("set", ("spec", "replicas"), 3), "replicaCount: 3\n"),
        (("set", (*CONTAINER, "image"), "example.org/app:1.10"), 'image:\n  tag: "1.10"\n'),
        (("set", (*CONTAINER, "image"), "other.org/b:v2"), "image:\n  repository: other.org/b\n  tag: v2\n"),
        (("replace", (*CONTAINER, "args", 0), "fast", "slow"), "mode: fast\n"),
        (("set", (*CONTAINER, "env", 0, "value"), "9090"), "port: 9090\n"),
        (("set", (*CONTAINER, "resources", "limits", "cpu"), "500m"), "resources:\n  limits:\n    cpu: 500m\n"),
        (("set", (*CONTAINER, "resources", "requests", "cpu"), "5m"), "resources:\n  requests:\n    cpu: 5m\n"),
        (("remove", (*CONTAINER, "resources", "limits", "cpu")), "resources:\n  limits:\n    cpu: null\n"),
        (("add", (*CONTAINER, "env"), VARIABLE), 'extraEnv:\n  - name: A\n    value: "on"\n'),
        (("set", ("spec", "template", "metadata", "annotations", "a.io/b"), "c"), "podAnnotations:\n  a.io/b: c\n"),
        (("set", ("spec", "template", "spec", "priorityClassName"), "high"), "priorityClassName: high\n"),
    ],
)
def test_the_key_is_found_and_only_the_values_file_changes(repo, change, values):
    workspace = edit(release(repo), "Deployment", *change)
    assert (workspace.changed_files, workspace.text("dev.yaml")) == (("dev.yaml",), f"# dev\n{values}")


def test_a_list_in_the_values_is_edited_in_place(repo):
    workspace = release(repo, "extraEnv:\n  - name: A\n    value: 'x'  # why\n  - {name: B, value: x}\n")
    assert workspace.locate(Ref("Deployment", "web", "shop"), (*CONTAINER, "env", 0, "value")) == Location(
        "dev.yaml", 3
    )
    assert changed_lines(edit(workspace, "Deployment", "set", (*CONTAINER, "env", 0, "value"), "z"))[1:] == [
        "+    value: 'z'  # why"
    ]
    assert changed_lines(edit(workspace, "Deployment", "remove", (*CONTAINER, "env", 1))) == [
        "-  - {name: B, value: x}"
    ]


def test_an_index_is_not_used_after_the_chart_has_moved_the_items(repo):
    ref = Ref("Deployment", "web", "shop")
    edits = [
        Edit("add", ObjectField(ref, (*CONTAINER, "env")), VARIABLE),
        Edit("set", ObjectField(ref, (*CONTAINER, "env", 0, "value")), "1"),
    ]
    with pytest.raises(EditError, match="add to that list last"):
        release(repo).apply(edits)


def test_templates_and_defaults_are_never_edited(repo):
    workspace = release(repo)
    with pytest.raises(EditError, match="no value of the chart app sets"):
        edit(workspace, "Deployment", "set", ("spec", "template", "spec", "terminationGracePeriodSeconds"), 9)
    for file in ("chart/templates/all.yaml", "chart/values.yaml"):
        with pytest.raises(EditError, match="not a file that may be edited"):
            workspace.apply([Edit("replace", FileText(file), "x", "replicaCount")])


def test_the_last_values_file_is_this_environments(repo):
    repo.put({**CHART, "common.yaml": "port: 81\n", "dev.yaml": "mode: a\n", "prod.yaml": "mode: b\n"})
    workspace = repo.open(ChartSource("chart", ("common.yaml", "dev.yaml")))
    changed = edit(workspace, "Deployment", "set", (*CONTAINER, "ports", 0, "containerPort"), 82)
    assert (changed.changed_files, changed.other_environments_changed()) == (("dev.yaml",), ())
    changed = workspace.apply([Edit("set", SourceField("common.yaml", ("port",)), 82)])
    assert changed.other_environments_changed() == ("chart with common.yaml, prod.yaml",)


def test_with_no_values_file_the_defaults_are_edited(repo):
    workspace = edit(repo.put({**CHART, "prod.yaml": "mode: b\n"}).open(), "Deployment", "set", ("spec", "replicas"), 2)
    assert changed_lines(workspace) == ["-replicaCount: 1", "+replicaCount: 2"]
    assert workspace.other_environments_changed() == ("chart with prod.yaml",)


def test_random_values_and_the_time_are_no_changes(repo):
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: key}\n"
    secret += 'stringData: {a: x{{ randAlpha 9 }}, at: {{ now | unixEpoch | quote }}, say: {{ print "go now" }}}\n'
    before = release(repo, **{"chart/templates/secret.yaml": secret})
    after = edit(before, "Deployment", "set", ("spec", "replicas"), 2)
    assert find(after, "Secret") == find(before, "Secret")
    assert find(after, "Secret").get("stringData", "say") == "go now"


def test_a_subchart_is_reached_through_its_key(repo):
    inner = {name.replace("chart/", "chart/charts/app/"): text for name, text in CHART.items()}
    repo.put(
        {**inner, "chart/Chart.yaml": "apiVersion: v2\nname: all\nversion: 1.0.0\n", "dev.yaml": "app: {mode: a}\n"}
    )
    workspace = repo.open(ChartSource("chart", ("dev.yaml",)))
    assert workspace.ignored_values() == ()
    changed = edit(workspace, "Deployment", "set", ("spec", "replicas"), 2)
    assert changed.text("dev.yaml") == "app: {mode: a, replicaCount: 2}\n"


def test_a_new_object_goes_into_the_charts_list_of_extras(repo):
    body = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "runner"}}
    workspace = release(repo).apply([Edit("create", ObjectField(Ref("ServiceAccount", "runner", "shop")), body)])
    assert (workspace.changed_files, find(workspace, "ServiceAccount").body) == (("dev.yaml",), body)


def test_values_that_the_chart_never_reads(repo):
    values = (
        "replicas: 2\nimage: {tga: v2}\nmetrics: {path: /m}\npodAnnotations: {a: b}\nresources: {requests: {cpu: 1}}\n"
    )
    ignored = release(repo, values).ignored_values()
    assert [(value.field.path, value.value, value.location.line) for value in ignored] == [
        (("replicas",), 2, 1),
        (("image", "tga"), "v2", 2),
    ]
    assert {("replicaCount",), ("image", "tag"), ("priorityClassName",)} <= set(ignored[0].known_keys)


def test_broken_values_and_templates_are_violations(repo):
    assert [(v.code, str(v.location)) for v in release(repo, "a: 1\n b: 2\n").violations] == [
        ("yaml-syntax", "dev.yaml:2")
    ]
    [violation] = release(repo, "image: app\n").violations
    assert (violation.code, violation.location.file) == ("render-failed", "chart/templates/all.yaml")
    assert "lads-render" not in violation.message


def test_sops_values_are_named_and_left_alone(repo):
    repo.put({**CHART, "dev.yaml": "mode: a\n", "secrets.yaml": "mode: ENC[AES256_GCM,data:x]\nsops: {}\n"})
    workspace = edit(
        repo.open(ChartSource("chart", ("dev.yaml", "secrets.yaml"))), "Deployment", "set", ("spec", "replicas"), 2
    )
    assert (workspace.changed_files, workspace.unresolved_layers) == (
        ("dev.yaml",),
        ("secrets.yaml: it is encrypted with SOPS",),
    )


def test_bad_chart_sources_are_input_errors(repo):
    repo.put({**CHART, "other/a.txt": ""})
    for source, cause in (
        (ChartSource("chart", (), "--post-renderer=x"), "not a Helm release name"),
        (ChartSource("chart", ("none.yaml",)), "no file or folder none.yaml"),
        (ChartSource("other"), "no Chart.yaml"),
    ):
        with pytest.raises(InputError, match=cause):
            repo.open(source)
    (repo.root.parent / "outside.txt").write_text("x")
    (repo.root / "chart" / "file.txt").symlink_to(repo.root.parent / "outside.txt")
    with pytest.raises(InputError, match="outside"):
        repo.open("chart")


def test_a_flag_that_is_derived_from_a_limit_is_never_set_through_the_limit(repo):
    template = CHART["chart/templates/all.yaml"].replace(
        "mode={{ .Values.mode", "cache={{ .Values.resources.limits.memory"
    )
    workspace = release(repo, **{"chart/templates/all.yaml": template})
    with pytest.raises(EditError, match="no value of the chart app sets only"):
        edit(workspace, "Deployment", "set", (*CONTAINER, "args", 0), "--cache=48m")
    raised = edit(workspace, "Deployment", "set", (*CONTAINER, "resources", "limits", "memory"), "1Gi")
    assert find(raised, "Deployment").get(*CONTAINER, "args", 0) == "--cache=1Gi"
