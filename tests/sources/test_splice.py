"""An edit gives the intended data, and leaves the rest of the file as it was."""

import io
import json
import random
import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML
from ruamel.yaml.representer import SafeRepresenter

from lads._sources.changes import same
from lads._sources.splice import splice
from lads._sources.workspace import Workspace
from lads._sources.yaml_documents import documents
from lads._values.edits import Edit, ObjectField, SourceField, edited
from lads._values.errors import InputError
from lads._values.incidents import PathSource
from lads._values.objects import differences, lookup
from scripts.check_real_manifests import RESTORED, SOUND, judge, sample

CASES = Path(__file__).parents[2] / "benchmarks" / "cases"


def spliced(text, op, path, value=None, old=""):
    field = SourceField("f", path)
    return splice(text, field, Edit(op, field, value, old))


@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        ("a:   'x'   # why\n", ("set", ("a",), "it's"), "a:   'it''s'   # why\n"),
        ("a: x\n", ("set", ("a",), "no"), 'a: "no"\n'),
        ("a: x", ("set", ("b",), "0755"), 'a: x\nb: "0755"'),
        ("a: 80 # port\n", ("set", ("a",), "80"), 'a: "80" # port\n'),
        ('a: "80"\n', ("set", ("a",), 80), "a: 80\n"),
        ("a: # none\nb: 1\n", ("set", ("a", "c"), 1), "a: # none\n  c: 1\nb: 1\n"),
        ("a: {}  # none\n", ("set", ("a", "c"), 1), "a:  # none\n  c: 1\n"),
        ("a:\n    b:\n    - 1\n", ("set", ("c",), {"d": [2]}), "a:\n    b:\n    - 1\nc:\n    d:\n    - 2\n"),
        ("a: {b: 1}\n", ("set", ("a", "c"), "x,z"), 'a: {b: 1, c: "x,z"}\n'),
        ('a: ["get"]\n', ("add", ("a",), "list"), 'a: ["get", "list"]\n'),
        ("a: [\n  1, # one\n  2 # two\n]\n", ("add", ("a",), 3), "a: [\n  1, # one\n  2, # two\n  3\n]\n"),
        ("a: [1, 2, 3]\n", ("remove", ("a", 1)), "a: [1, 3]\n"),
        ("- a: 1\n  b: 2\n", ("remove", (0, "a")), "- b: 2\n"),
        ("- a: 1\n  # on b\n  b: 2\n", ("remove", (0, "a")), "-\n  # on b\n  b: 2\n"),
        ("a:\n  b: 1\n# on c\nc: 2\n", ("remove", ("a", "b")), "a: {}\n# on c\nc: 2\n"),
        ("a: 1\nb: 2\na: 3\n", ("remove", ("a",)), "b: 2\n"),
        ("'a': 1 # x\nb: 2\n", ("rename", ("a",), "c"), "'c': 1 # x\nb: 2\n"),
        ("a: | # c\n x  \n y\n\nb: 1\n", ("replace", ("a",), "z\nw", "y"), "a: | # c\n x  \n z\n w\n\nb: 1\n"),
        ("a: >-\n  one two\n  three\n", ("replace", ("a",), "2", "two"), "a: >-\n  one 2\n  three\n"),
        ('{\n\t"a": 1\n}\n', ("set", ("b",), "x"), '{\n\t"a": 1,\n\t"b": "x"\n}\n'),
        ('{\n  "a": 1,\n  "b": 2\n}', ("remove", ("b",)), '{\n  "a": 1\n}'),
        ("# only a comment\n", ("set", ("a", "b"), 1), "# only a comment\na:\n  b: 1\n"),
        ("a: &x {k: 1}\nb: *x\n", ("set", ("b", "k"), 2), "a: &x {k: 1}\nb:\n  <<: *x\n  k: 2\n"),
        ("a: &x 1\nb: *x\nc: *x\n", ("set", ("a",), 2), "a: 2\nb: &x 1\nc: *x\n"),
        ("a: &x\n  k: 1\nb: *x\n", ("set", ("a", "k"), 2), "a:\n  k: 2\nb: &x\n  k: 1\n"),
        ("a: &x {k: 1, l: 2}\nb:\n  <<: *x\n", ("remove", ("b", "k")), "a: &x {k: 1, l: 2}\nb:\n  l: 2\n"),
    ],
)  # fmt: skip
def test_exact_text(before, change, after):
    assert spliced(before, *change) == after


AWKWARD = [
    "no",
    "on",
    "0755",
    "1.0",
    "",
    " x",
    "a: b",
    "a #b",
    "- x",
    "*x",
    "{x}",
    "it's",
    'a"b',
    "é☃",
    "a\nb\n",
    "a\n b",
]
AWKWARD += ["x\n\n", "\t", "null", "a,b", "12:30", "---", "\\", "\x85", "word", "two words", "a long line " * 9 + "end"]
KEYS = st.sampled_from(["a", "b", "name", "on", "80", "x.io/y", "a b"])
SCALARS = st.one_of(st.sampled_from(AWKWARD), st.integers(-5, 500), st.booleans(), st.none(), st.just(1.5))
VALUES = st.recursive(SCALARS, lambda v: st.lists(v, max_size=3) | st.dictionaries(KEYS, v, max_size=3), max_leaves=8)


def all_paths(data, path=()):
    for step, child in data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ():
        yield (*path, step)
        yield from all_paths(child, (*path, step))


def any_edit(chance, data, value):
    path = chance.choice(list(all_paths(data)))
    current = lookup(data, path)
    choices = [("set", path, value, ""), ("remove", path, None, "")]
    if isinstance(path[-1], str):
        choices.append(("rename", path, "renamed", ""))
    if isinstance(current, list):
        choices += [("add", path, value, "")] * 2
    if isinstance(current, dict):
        choices += [("set", (*path, "fresh"), value, ""), ("set", (*path, "fresh", "deeper"), value, "")]
    if isinstance(current, str) and (words := [word for word in current.split() if current.count(word) == 1]):
        choices += [("replace", path, "other", chance.choice(words))] * 2
    return chance.choice(choices)


def in_any_style(chance, data):
    """Written by another program than the one under test, with anchors, merges, comments and mixed styles."""

    class Mixed(SafeRepresenter):
        def represent_str(self, text):
            return self.represent_scalar("tag:yaml.org,2002:str", text, chance.choice([None, None, "'", '"', "|", ">"]))

        def represent_dict(self, pairs):
            node = self.represent_mapping("tag:yaml.org,2002:map", pairs, chance.random() < 0.25)
            for key, _ in node.value:
                key.style = None
                key.tag = "tag:yaml.org,2002:merge" if key.value == "<<" else key.tag
            return node

        def represent_list(self, items):
            return self.represent_sequence("tag:yaml.org,2002:seq", items, chance.random() < 0.25)

    for kind, method in ((str, Mixed.represent_str), (dict, Mixed.represent_dict), (list, Mixed.represent_list)):
        Mixed.add_representer(kind, method)
    shared = lookup(data, chance.choice(list(all_paths(data))))
    users = {"same": shared, "more": [shared, {"<<": shared, "own": 1} if isinstance(shared, dict) else 0]}
    writer, stream = YAML(typ="safe", pure=True), io.StringIO()
    writer.Representer, writer.version, writer.width = Mixed, (1, 1), chance.choice([40, 200])
    writer.sort_base_mapping_type_on_output = False
    mapping, sequence, offset = chance.choice([(2, 2, 0), (2, 4, 2), (4, 4, 2)])
    writer.indent(mapping=mapping, sequence=sequence, offset=offset)
    writer.dump({"first": 0, **data, **users, "last": 0}, stream)
    lines = stream.getvalue().replace("!!merge ", "").splitlines()
    plain = read("\n".join(lines))
    for index in chance.sample(range(2, len(lines)), min(3, len(lines) - 2)):
        commented = [*lines[:index], lines[index] + "  # note", *lines[index + 1 :]]
        lines = commented if same(read("\n".join(commented)), plain) else lines
    return "\n".join(lines) + "\n"


def read(text):
    return [document.data() for document in documents(text, "f")]


def check_only_its_lines_changed(before, after, document, path):
    """Every line before the entry, and every line from the next entry on, is as it was."""
    node, entry = document.root, None
    for step in path:
        if node.flow or not (inner := node.members().get(step)):
            break
        parent, node, entry = node, inner.value, inner
        if len(parent.entries) == 1:
            break
    if entry is None or any(part.anchor for part in document.root.walk()):
        return
    start = document.offset + document.text.rfind("\n", 0, entry.start) + 1
    end = document.offset + document.text.index("\n", entry.value.end) + 1
    is_sole_entry = len(parent.entries) == 1
    assert is_sole_entry or after.startswith(before[:start].removesuffix("\n"))
    assert after.endswith(before[end:].lstrip(" "))


@settings(
    max_examples=250, derandomize=True, deadline=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
)
@given(st.dictionaries(KEYS, VALUES, min_size=1, max_size=4), VALUES, st.integers(0, 2**32))
def test_any_edit_to_generated_yaml(data, value, seed):
    chance = random.Random(seed)
    is_json = chance.random() < 0.15
    text = json.dumps(data, indent=chance.choice([None, 2, "\t"])) if is_json else in_any_style(chance, data)
    [document] = documents(text, "f")
    if not document.root:  # the other writer is not always right
        return
    op, path, value, old = any_edit(chance, document.data(), value)

    after = spliced(text, op, path, value, old)

    wanted = edited(document.data(), path, Edit(op, SourceField("f", path), value, old))
    assert same(json.loads(after) if is_json else read(after)[0], wanted)
    check_only_its_lines_changed(text, after, document, path)


@pytest.fixture(scope="module", params=["cases", "public"])
def real_manifests(request, cache):
    """The benchmark's cases are always here. The public manifests, which are more varied, may not be."""
    if request.param == "cases":
        texts = {path: path.read_text(errors="replace") for path in CASES.rglob("*.yaml")}
        paths = [
            path
            for path, text in texts.items()
            if "\nmetadata:" in text and "{{" not in text and path.stem != "kustomization"
        ]
    else:
        paths = (request.getfixturevalue("shared") / "data" / "manifests").rglob("*")
    opened = []
    for path in sorted(path for path in paths if path.suffix in (".yaml", ".yml")):
        try:
            opened.append((path, Workspace.open(path.parent, [PathSource(path.name)], "default", cache)))
        except InputError as error:
            assert "no Kubernetes manifests" in str(error)
    assert len(opened) > 280
    return opened


def unique_objects(workspace):
    refs = [resource.ref for resource in workspace.objects]
    return [resource for resource in workspace.objects if refs.count(resource.ref) == 1]


def test_any_edit_to_real_manifests(real_manifests):
    chance = random.Random(1)
    for file, workspace in real_manifests:
        for resource in unique_objects(workspace)[:2]:
            body = {key: resource.body[key] for key in resource.body if key not in ("apiVersion", "kind")}
            value = chance.choice([*AWKWARD, 7, None, {"k": ["v"]}, [{"k": "v"}]])
            op, path, value, old = any_edit(chance, body, value)
            edit = Edit(op, ObjectField(resource.ref, path), value, old)
            if path == ("metadata",):
                continue

            after = workspace.apply([edit])

            wanted = [edited(o.body, path, edit) if o is resource else o.body for o in workspace.objects]
            is_anchored = re.search(r" &\w", workspace.text(file.name))
            assert is_anchored or same([o.body for o in after.objects], wanted), (file, edit)
            before = workspace.text(file.name)
            for document in documents(before, "f"):
                if document.data() == resource.body:
                    check_only_its_lines_changed(before, after.text(file.name), document, path)


def test_a_misspelt_key_in_each_real_manifest_is_mended_to_the_original_bytes(real_manifests, cache, tmp_path):
    chance, mended = random.Random(1), 0
    for file, workspace in real_manifests:
        lines = file.read_bytes().splitlines(keepends=True)
        places = [
            (resource, path, workspace.locate(resource.ref, path).line - 1)
            for resource in unique_objects(workspace)[:1]
            for path in list(all_paths(resource.body))[:60]
            if path[0] not in ("apiVersion", "kind", "metadata") and isinstance(path[-1], str)
        ]
        places = [place for place in places if lines[place[2]].count(f"{place[1][-1]}:".encode()) == 1]
        if not places:
            continue
        resource, path, line = chance.choice(places)
        lines[line] = lines[line].replace(f"{path[-1]}:".encode(), f"{path[-1]}x:".encode())
        (tmp_path / "f.yaml").write_bytes(b"".join(lines))

        broken = Workspace.open(tmp_path, [PathSource("f.yaml")], "default", cache)
        # A Flux Kustomization that loses its path applies to itself, and may land in another namespace.
        ref = next(each.ref for each in broken.objects if str(each.ref) == str(resource.ref))
        broken.apply([Edit("rename", ObjectField(ref, (*path[:-1], f"{path[-1]}x")), path[-1])]).write()

        assert (tmp_path / "f.yaml").read_bytes() == file.read_bytes(), (file, path)
        mended += 1
    assert mended > 250


def test_one_and_true_differ_at_the_end_of_a_list_that_grew():
    assert not same([0, 1], [True]) and ((0,), True, 0) in differences([True], [0, 1])


def test_fix_leaves_real_manifests_alone_and_never_mends_a_misspelt_key_wrongly(shared):
    """scripts/check_real_manifests.py does this for all of them."""
    verdicts = [judge(file, seed=1) for file in sample(shared / "data" / "manifests", 30, seed=1)]
    assert [each for each in verdicts if "WRONGLY" in each.misspelt or each.as_it_is.startswith("refused")] == []
    assert sum(each.as_it_is == SOUND for each in verdicts) >= 27
    assert sum(each.misspelt == RESTORED for each in verdicts) >= 5
