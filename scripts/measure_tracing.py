"""How often an edit to an image, replica, resource, port or env field lands in the right file and renders as asked.

    python scripts/measure_tracing.py FOLDER... [--chart-dir DIR] [--sample 12] [--seed 1]

Every overlay and chart under the folders is an environment. A chart gets an empty values file, as a new release would.
Whether a chart can set a field at all is judged apart from the tracer: see `chart_can_set`.
"""

import argparse
import json
import random
import re
import shutil
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import platformdirs

from lads._clients.cache import Cache
from lads._sources.kustomize_layers import FILE_NAMES, Stack
from lads._sources.tree import Tree
from lads._sources.units import Image, SourceOptions
from lads._sources.workspace import Workspace
from lads._values.edits import Edit, ObjectField
from lads._values.errors import EditError, InputError
from lads._values.incidents import ChartSource, PathSource
from lads._values.objects import dotted, leaves, lookup

VALUES = "release-values.yaml"


def environments(folder, scratch):
    """Each is a root and a source. Charts are copied, to have a values file beside them."""
    for project in sorted(path for path in folder.iterdir() if path.is_dir()):
        if (project / "Chart.yaml").exists():
            root = scratch / project.name
            shutil.copytree(project, root / "chart")
            (root / VALUES).write_text("# Values of this release.\n")
            yield project.name, root, ChartSource("chart", (VALUES,))
            continue
        tree = Tree(project.resolve())
        files = sorted(path for name in FILE_NAMES for path in project.rglob(name))
        stacks = [Stack(tree, path.parent.relative_to(project).as_posix()) for path in files]
        included = {layer.file for stack in stacks for layer in stack.layers[1:]}
        for top in (stack.top for stack in stacks):
            if top.file not in included and not top.is_component:
                yield f"{project.name}/{top.folder}", project, PathSource(top.folder)


def edits_for(resource):
    """One edit for each field of the five kinds, and for each container one that adds a variable and a limit."""
    for path, old in leaves(resource.body):
        field, last = ObjectField(resource.ref, path), path[-1]
        if last == "image" and isinstance(old, str):
            yield "image", Edit("set", field, str(replace(Image.of(old), tag="9.8.7")))
            containers = path[:-1]
            variable = {"name": "ADDED", "value": "on"}
            yield "env", Edit("add", ObjectField(resource.ref, (*containers, "env")), variable)
            if not resource.get(*containers, "resources", "limits", "memory"):
                limit = ObjectField(resource.ref, (*containers, "resources", "limits", "memory"))
                yield "resources", Edit("set", limit, "321Mi")
        elif last == "replicas" and isinstance(old, int):
            yield "replicas", Edit("set", field, old + 2)
        elif path[-3:-2] == ("resources",) and last in ("cpu", "memory"):
            yield "resources", Edit("set", field, "123m" if last == "cpu" else "321Mi")
        elif last in ("containerPort", "port", "targetPort") and "ports" in path and isinstance(old, int):
            yield "port", Edit("set", field, old + 11)
        elif last == "value" and path[-3:-2] == ("env",):
            yield "env", Edit("set", field, {"true": "false", "false": "true"}.get(old) or changed_text(str(old)))


def changed_text(text):
    return str(int(text) + 11) if text.isdigit() else f"{text}x"


def chart_can_set(root, source, edit, resource):
    """False only for a field whose key and value stand, as they are, in one of the chart's templates."""
    path, old = edit.target.path, resource.get(*edit.target.path)
    templates = "\n".join(file.read_text() for file in root.rglob("templates/**/*") if file.is_file())
    if not isinstance(source, ChartSource) or edit.op == "add" or old is None:
        return True
    name = rf"name: \"?{re.escape(str(resource.get(*path[:-1], 'name')))}\"?\s+" if path[-1] == "value" else ""
    return not re.search(rf"{name}{path[-1]}: [\"']?{re.escape(str(old))}[\"']?\n", templates)


def lands(workspace, source, edit):
    try:
        edited = workspace.apply([edit])
    except EditError as error:
        return str(error)
    found = next(
        lookup(resource.body, edit.target.path) for resource in edited.objects if resource.ref == edit.target.ref
    )
    if not (edit.value in found if edit.op == "add" else found == edit.value):
        return f"renders as {json.dumps(found)}"
    if isinstance(source, ChartSource) and edited.changed_files != (VALUES,):
        return f"changed {edited.changed_files}"
    others = edited.other_environments_changed()
    return f"also changed {others}" if others else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--chart-dir", type=Path, help="charts for HelmReleases and Applications")
    parser.add_argument("--sample", type=int, default=12, help="fields tried in each environment")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    cache, options = Cache(Path(platformdirs.user_cache_dir("lads"))), SourceOptions(chart_dir=arguments.chart_dir)
    counts, started = Counter(), time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        for name, root, source in (
            found for folder in arguments.folders for found in environments(folder, Path(scratch))
        ):
            try:
                workspace = Workspace.open(root, [source], "default", cache, options)
            except InputError as error:
                print(f"{name}: not opened: {error}")
                continue
            fields = [(resource, *found) for resource in workspace.objects for found in edits_for(resource)]
            sample = random.Random(arguments.seed).sample(fields, min(arguments.sample, len(fields)))
            print(f"{name}: {len(sample)} of {len(fields)} fields", flush=True)
            for resource, kind, edit in sample:
                failure = lands(workspace, source, edit)
                outcome = "missed" if failure else "landed"
                if failure and not chart_can_set(root, source, edit, resource):
                    outcome = "fixed in the template"
                for group in (kind, "Helm" if isinstance(source, ChartSource) else "Kustomize", "all"):
                    counts[group, outcome] += 1
                if failure:
                    print(f"  {outcome}: {edit.op} {resource.ref} {dotted(edit.target.path, resource.body)}: {failure}")
    print(f"\n{'':10} landed  missed  fixed in the template")
    for group in ("image", "replicas", "resources", "port", "env", "Kustomize", "Helm", "all"):
        landed, missed, fixed = (counts[group, outcome] for outcome in ("landed", "missed", "fixed in the template"))
        print(f"{group:10} {landed:6} {missed:7} {fixed:6} {landed / max(landed + missed, 1):20.1%}")
    print(f"{time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    main()
