"""A model can write any edit, and the bytes outside it stay."""

import pytest
from incidents import config_map, deployment, env, put, swap

from lads._agent.answers import INTEGER, TEXT, read_answer, record
from lads._agent.edits import with_edits
from lads._evidence.redaction.redactor import Redactor
from lads._sources.workspace import Workspace
from lads._sources.yaml_writer import to_yaml
from lads._values.errors import EditError
from lads._values.incidents import ChartSource, PathSource

TWICE = to_yaml(config_map("files", {"app.conf": "[a]\nport 80\n[b]\nport 80\n"}))
TEMPLATE = to_yaml(deployment(args=["PACE"], workingDir="/a")).replace("PACE", '{{ .Values.pace | default "fast" }}')
CHART = {
    "chart/Chart.yaml": "name: hoist\napiVersion: v2\nversion: 1.0.0\n",
    "chart/values.yaml": "pace: null\n",
    "chart/templates/app.yaml": TEMPLATE,
    "dev.yaml": "# dev\nother: 1\n",
}


@pytest.fixture
def edit(tmp_path, cache):
    def run(files, *edits, source=None):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())
        source = source or (ChartSource("chart", ("dev.yaml",)) if "dev.yaml" in files else PathSource("."))
        return with_edits(Workspace.open(tmp_path, [source], "docks", cache), edits, Redactor())

    return run


def test_a_line_that_occurs_twice_is_chosen_by_its_number_or_its_neighbour(edit):
    with pytest.raises(EditError, match="2 times, at lines 8, 10"):
        edit({"app.yaml": TWICE}, swap("port 80", "port 81"))
    for chosen in (swap("port 80", "port 81", line=10), swap("[b]\nport 80", "[b]\nport 81")):
        assert edit({"app.yaml": TWICE}, chosen).objects[0].get("data", "app.conf") == "[a]\nport 80\n[b]\nport 81\n"


def test_a_failed_match_quotes_the_nearest_lines(edit):
    with pytest.raises(EditError, match=r"(?s)nearest lines.*\[b\]\n    port 80"):
        edit({"app.yaml": TWICE}, swap("[b]\nport: 8080", ""))


def test_bytes_outside_the_edit_stay(edit, tmp_path):
    text = f"\ufeff# ours  \n{TWICE}\n\n# end".replace("\n", "\r\n")
    edit({"app.yaml": text}, swap("[b]\n", "[c]\n")).write()
    assert (tmp_path / "app.yaml").read_bytes() == text.replace("[b]", "[c]").encode()


@pytest.mark.parametrize("change", [swap("", "pace: slow", "dev.yaml"), put("args[0]", "slow")])
def test_a_helm_value_that_is_not_there_yet(edit, change):
    assert edit(CHART, change).text("dev.yaml") == "# dev\nother: 1\npace: slow\n"


def test_a_template_is_changed_only_if_it_is_the_repos_own_and_no_value_can_do_it(edit):
    template, moved = "chart/templates/app.yaml", swap("/a", "/b", "chart/templates/app.yaml")
    assert edit(CHART, moved).changed_files == (template,)
    with pytest.raises(EditError, match="a value can do this"):
        edit(CHART, swap('{{ .Values.pace | default "fast" }}', "slow", template))
    published = {"chart/Chart.yaml": "apiVersion: v2\nhome: https://example.test\nname: hoist\nversion: 1.0.0\n"}
    with pytest.raises(EditError, match="someone else's chart"):
        edit(CHART | published, moved)


def test_a_kustomization_gains_a_new_object_and_loses_an_old_one(edit):
    files = {
        "kustomization.yaml": "resources:\n- app.yaml\n- old.yaml\n",
        "app.yaml": to_yaml(deployment()),
        "old.yaml": TWICE,
    }
    edited = edit(
        files,
        swap("old.yaml", "new.yaml", "kustomization.yaml"),
        swap("", to_yaml(config_map("more", {"a": "b"})), "new.yaml"),
        {"file": "old.yaml", "delete": True},
        put("spec.strategy.type", "Recreate"),
    )
    assert {item.name: item.get("spec", "strategy") for item in edited.objects} == {
        "hoist": {"type": "Recreate"},
        "more": None,
    }


def test_a_path_may_hold_a_key_with_dots(edit):
    edited = edit({"app.yaml": TWICE}, put("data.other.conf", "x", "ConfigMap/files"))
    assert edited.objects[0].get("data", "other.conf") == "x"


def test_every_spelling_of_a_path_is_the_same_file(edit):
    edited = edit({"app.yaml": TWICE}, swap("[a]", "[c]"), swap("", "# end", "./app.yaml"))
    assert edited.text("app.yaml") == f"{TWICE.replace('[a]', '[c]')}# end\n"


def test_a_file_that_one_edit_empties_stays_empty_for_the_next(edit):
    new = to_yaml(deployment())
    assert edit({"app.yaml": TWICE}, swap(TWICE, ""), swap("", new)).text("app.yaml") == new


def test_a_replacement_keeps_its_shape_at_another_indentation(edit):
    text = to_yaml(deployment())
    edited = edit({"app.yaml": text}, swap("    app: hoist\ntemplate:", "    app: lift\ntemplate:"))
    assert edited.text("app.yaml") == text.replace("app: hoist", "app: lift", 1)


def test_a_value_is_text_where_the_api_takes_nothing_else(edit):
    files = {"app.yaml": f"{TWICE}---\n{to_yaml(deployment(env=env(PORT='80'), args=['--a=1', '-b']))}"}
    settings, workload = edit(
        files,
        put("env[PORT].value", "") | {"value": "8080"},
        put("args[--a=1]", "") | {"value": "--a=2 # b"},
        put("args[²]", "") | {"value": "true"},
        put("data.app.conf", "", "ConfigMap/files") | {"value": "[a]\nb: c: d\n"},
    ).objects
    assert settings.get("data", "app.conf") == "[a]\nb: c: d\n"
    main = workload.get("spec", "template", "spec", "containers", 0)
    assert (main["env"], main["args"]) == (env(PORT="8080"), ["--a=2 # b", "-b", "true"])


def test_an_answer_holds_only_what_can_be_used():
    assert repr(read_answer('{"line": 2.0}', record({"line": INTEGER}))) == "{'line': 2}"
    with pytest.raises(EditError):
        read_answer(r'{"file": "\ud800"}', record({"file": TEXT}))


def test_an_object_keeps_its_secret_under_another_name(edit):
    text = to_yaml(config_map("fils", {"app.conf": "requirepass Zq81hhsk-29x\nport 1\n"}))
    assert edit({"app.yaml": text}, swap("fils", "files")).objects[0].name == "files"
