"""Measures `lads check` on a copy of each repository: what it reaches, its CPU time, and the typos that it finds.

python scripts/measure_check.py REPO... [--seed N]
"""

import argparse
import json
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import yaml

from lads._clients.cache import Cache
from lads._sources.kustomize_layers import Stack, kustomization_in
from lads._sources.loader import PathSelection
from lads._sources.tree import Tree
from lads._sources.workspace import Workspace

TYPOS, RUNS = 100, 3
# The keys under these are the user's own, so no spelling of one is wrong.
FREE = {
    "labels", "annotations", "matchLabels", "selector", "nodeSelector", "data", "stringData", "values", "valuesObject",
    "substitute", "parameters", "elements", "limits", "requests", "capacity", "volumeAttributes", "encryptedData",
}  # fmt: skip
# Kustomize stops at an object without these, and would hide the other typos.
IDENTITY = {("apiVersion",), ("kind",), ("metadata",), ("metadata", "name")}


def check(repo: Path, *words: str) -> dict:
    command = [sys.executable, "-m", "lads", "check", *words, "--offline", "--output", "json"]
    return json.loads(subprocess.run(command, cwd=repo, stdout=subprocess.PIPE, check=False).stdout)


def cpu_seconds(job: Callable[[], object]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    job()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def build(repo: Path, overlays: list[str]) -> None:
    for overlay in overlays:
        command = [shutil.which("kustomize"), "build", "--load-restrictor=LoadRestrictionsNone", overlay]
        subprocess.run(command, cwd=repo, env={}, capture_output=True, check=False)


def objects_in(file: Path) -> list[yaml.MappingNode]:
    try:
        roots = [
            root for root in yaml.compose_all(file.read_text(), yaml.CSafeLoader) if isinstance(root, yaml.MappingNode)
        ]
    except yaml.YAMLError:
        return []
    roots = [each for root in roots for each in (top(root)["items"] if is_list(root) else [root])]
    return [root for root in roots if {"apiVersion", "kind", "metadata"} <= top(root).keys() and not is_kustomize(root)]


def top(root: yaml.MappingNode) -> dict:
    return {str(key.value): value.value for key, value in root.value}


def is_list(root: yaml.MappingNode) -> bool:
    return str(top(root).get("kind")).endswith("List") and "items" in top(root)


def is_kustomize(root: yaml.MappingNode) -> bool:
    return str(top(root)["apiVersion"]).startswith("kustomize.config")


def field_names(node: yaml.Node, path: tuple = ()) -> Iterator[yaml.ScalarNode]:
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if (*path, key.value) not in IDENTITY and not key.style and key.value.isalpha() and len(key.value) > 2:
            yield key
        if key.value not in FREE:
            yield from field_names(value, (*path, key.value))
    for item in node.value if isinstance(node, yaml.SequenceNode) else ():
        yield from field_names(item, path)


def misspelt(name: str, dice: random.Random) -> str:
    """A letter is dropped, doubled, swapped with the next or put in the other case."""
    at = dice.randrange(1, len(name) - 1)
    start, letter, rest = name[:at], name[at], name[at + 1 :]
    slips = [rest, letter * 2 + rest, rest[0] + letter + rest[1:], letter.swapcase() + rest]
    return dice.choice([start + slip for slip in slips if start + slip != name])


def plant(repo: Path, objects: list[tuple[str, yaml.MappingNode]], dice: random.Random) -> dict[tuple[str, int], str]:
    """One typo in each of some objects, by its file and line."""
    planted = {}
    named = [(file, names) for file, root in objects if (names := list(field_names(root)))]
    for file, names in dice.sample(named, min(TYPOS, len(named))):
        key, lines = dice.choice(names), (repo / file).read_text().split("\n")
        line, column, wrong = key.start_mark.line, key.start_mark.column, misspelt(key.value, dice)
        lines[line] = lines[line][:column] + wrong + lines[line][column + len(key.value) :]
        (repo / file).write_text("\n".join(lines))
        planted[file, line + 1] = wrong
    return planted


def measure(repo: Path, cache: Path, dice: random.Random) -> None:
    result = check(repo, ".")
    workspace = Workspace.select(repo, PathSelection(["."], lambda _: False), Cache(cache, offline=True))
    files = sorted(file.relative_to(repo).as_posix() for file in repo.rglob("*.y*ml") if file.is_file())
    written = [(file, root) for file in files for root in objects_in(repo / file)]
    listed = {each["file"] for each in result["unchecked"]}
    silent = sorted({file for file, _ in written} - {*workspace.files, *listed})
    print(f"  objects {result['objects']}, not checked {len(result['unchecked'])}, findings {len(result['findings'])}")
    print(f"  files with objects that are neither rendered nor listed: {silent}")

    sources = {workspace.source_of(each.ref) for each in workspace.objects}
    overlays = [each for each in sorted(sources) if kustomization_in(Tree(repo), each)]
    # Kustomize would download a remote base, and stops at a plugin or a chart.
    overlays = [each for each in overlays if not Stack(Tree(repo), each).left_out]
    own = [
        pair for pair in written if pair[0] in workspace.files and top(pair[1])["kind"] != "CustomResourceDefinition"
    ]
    changed = [file for file, _ in dice.sample(own, RUNS)]
    for name, jobs in {
        f"kustomize build of {len(overlays)} overlays": [lambda: build(repo, overlays)] * RUNS,
        "lads check .": [lambda: check(repo, ".")] * RUNS,
        "lads check --changed FILE": [lambda file=file: check(repo, "--changed", file) for file in changed],
    }.items():
        times = [cpu_seconds(job) for job in jobs]
        print(f"  {name}: {statistics.median(times):.1f} CPU s ({min(times):.1f} to {max(times):.1f})")

    planted = plant(repo, own, dice)
    found = {(each["file"], each["line"]) for each in check(repo, ".")["findings"]}
    print(f"  typos found on their line: {len(planted.keys() & found)} of {len(planted)}")
    for file, line in sorted(planted.keys() - found):
        print(f"    missed {file}:{line} {planted[file, line]}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repos", nargs="+", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    for original in arguments.repos:
        print(original.name, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            copy = shutil.copytree(original, Path(scratch).resolve() / "repo", ignore=shutil.ignore_patterns(".git"))
            measure(copy, Path(scratch) / "cache", random.Random(arguments.seed))
