"""Reference fixes of the benchmark's cases can be made as edits to the rendered objects."""

import json
import shutil
from pathlib import Path

import pytest

from lads._sources.changes import steps_between
from lads._sources.workspace import Workspace
from lads._values.edits import Edit, ObjectField
from lads._values.incidents import ChartSource, PathSource
from lads._values.objects import ABSENT, lookup

CASES = Path(__file__).parents[2] / "benchmarks" / "cases"
# The Kustomize and Helm cases whose fix can be traced field by field. The others need an edit of a file's text.
NAMES = [
    "belltower", "buses-west", "candleworks", "cinema-riverside", "coachhouse", "coalyard", "flourmill", "glassworks",
    "haberdashery", "ironworks", "joinery", "meadery", "nailworks", "oasthouse", "pumphouse", "rookery", "ropewalk",
    "saddlery", "signalbox", "ski-alpine", "tearoom", "thatchers", "tidemill", "tollhouse", "trails-preview",
    "vineyard",
]  # fmt: skip


def opened(root, entries, case, cache):
    sources = [
        PathSource(entry)
        if isinstance(entry, str)
        else ChartSource(entry["chart"], tuple(entry["values"]), entry["release"])
        for entry in entries
    ]
    return Workspace.open(root, sources, case["namespace"], cache)


def edits_between(before, after):
    """Generated names differ by their hash, which follows from the data."""
    stem = lambda name: name[:-11] if len(name) > 11 and name[-11] == "-" else name  # noqa: E731
    old = {(o.kind, stem(o.name)): o for o in before.objects}
    for new in after.objects:
        if not (resource := old.get((new.kind, stem(new.name)))):
            yield Edit("create", ObjectField(new.ref), new.body)
            continue
        for step in steps_between(resource.body, new.body):
            is_text = isinstance(step.old, str) and isinstance(step.new, str)
            if is_text and (stem(step.old) == stem(step.new) or "checksum" in str(step.path[-1])):
                continue
            if step.new is ABSENT:
                yield Edit("remove", ObjectField(resource.ref, step.path))
            elif step.old is ABSENT and isinstance(step.path[-1], int):
                yield Edit("set", ObjectField(resource.ref, step.path[:-1]), lookup(new.body, step.path[:-1]))
            else:
                yield Edit("set", ObjectField(resource.ref, step.path), step.new)


@pytest.mark.parametrize("name", NAMES)
def test_reference_fixes_can_be_made_as_object_edits(name, cache, tmp_path):
    folder = CASES / name
    case = json.loads((folder / "case.json").read_text())
    entries = case.get("manifests", ["repo"])
    mine, reference = tmp_path / "mine", tmp_path / "reference"
    for root in (mine, reference):
        shutil.copytree(folder / "repo", root / "repo")
    shutil.copytree(folder / "fixed", reference / "repo", dirs_exist_ok=True)
    before, after = opened(mine, entries, case, cache), opened(reference, entries, case, cache)
    untouched = [opened(mine, [entry], case, cache).objects for entry in case.get("untouched", [])]

    fixed = before.apply(list(edits_between(before, after)))
    fixed.write()

    written = opened(mine, entries, case, cache)
    assert fixed.changed_files
    assert {o.ref: o.body for o in written.objects} == {o.ref: o.body for o in after.objects}
    assert [opened(mine, [entry], case, cache).objects for entry in case.get("untouched", [])] == untouched
    assert fixed.other_environments_changed() == ()
