"""A case from a team's history: the files before the commit that cured an incident, and that commit as its answer."""

import glob
import json
import posixpath
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from lads._bench.cases import (
    FORMAT,
    KUSTOMIZATIONS,
    ChartLabel,
    Files,
    Renderer,
    RenderError,
    changed_files,
    changed_paths,
    inside,
    is_manifest,
    write_files,
)
from lads._clients.cache import Cache
from lads._clients.git import commit_of, files_at
from lads._evidence.incident_file import incident_document
from lads._evidence.redaction.redactor import Redactor
from lads._sources.text import decode
from lads._sources.yaml_documents import load_documents
from lads._values.errors import InputError
from lads._values.incidents import ChartSource, Incident, Source
from lads._values.objects import leaves

Sources = Sequence[str | ChartLabel]


def add_case(
    incident: Incident, revision: str, suite: Path, cache: Cache, *, name: str | None, group: str, check: str | None
) -> Path:
    """The incident's root is the repository. Returns the case's folder."""
    commit, before, after = _around(incident.root, revision)
    folder = suite / (name or f"{incident.namespace}-{commit[:8]}")
    if not re.fullmatch(r"\w[\w.-]*", name or folder.name):
        raise InputError("--name may hold only letters, digits, dots and dashes")
    if folder.exists():
        raise InputError(f"{folder} exists already. Give the case another --name")
    changed = sorted(changed_files(before, after))
    sources = list(map(_source, incident.sources)) or list(dict.fromkeys(_guessed(changed, before)))
    used = {file for files in (before, after) for source in sources for file in _read_by(source, files, set())}
    broken = {file: before[file] for file in sorted(used & before.keys())}
    # Files are laid over the broken ones, so one that the commit deleted is laid over as empty.
    fixed = {file: after.get(file, b"") for file in changed if file in used}
    if not (broken and fixed):
        raise InputError(f"{revision} changes none of the incident's sources. List them under its `manifests`")
    may_change = _may_change(Renderer(cache, incident.namespace), broken, broken | fixed, sources)

    redactor, texts = Redactor(), {file: data.decode(errors="replace") for file, data in (broken | fixed).items()}
    redactor.learn(incident.evidence.objects)
    holding_secrets = [file for file, text in texts.items() if redactor.redact(text) != text]
    manifests = [source if isinstance(source, str) else source.model_dump() for source in sources]
    document = incident_document(incident.evidence, incident.namespace, incident.target, incident.description, redactor)
    label = {"schema": FORMAT, "group": group, "expect": "fix", "source": f"commit {commit}"}
    label |= {"namespace": incident.namespace, "manifests": manifests, "may_change": may_change}
    documents = {"incident.json": document | {"manifests": manifests}, "case.json": label}
    files = {file: f"{json.dumps(content, indent=1)}\n".encode() for file, content in documents.items()}
    files |= broken | {f"fixed/{file}": data for file, data in inside(fixed, "repo").items()}
    _write_whole(folder, files | ({"check.sh": check.encode()} if check else {}))
    for file in holding_secrets:
        cache.progress(f"{file} seems to hold a secret, and was copied as it is. Look before you share the case")
    cache.progress(f"A fix may change: {', '.join(may_change) or 'nothing but the syntax'}")
    if not check:
        cache.progress("With no check.sh, only an edit that renders as the commit does will count as right")
    return folder


def _around(repo: Path, revision: str) -> tuple[str, Files, Files]:
    """A merge is measured against its first parent, which is the branch that it mended."""
    commit = commit_of(repo, revision.strip())
    if commit is None:
        raise InputError(f"--fix-commit {revision}: {repo} has no such commit")
    parent = commit_of(repo, f"{commit}^")
    if parent is None:
        raise InputError(f"--fix-commit {revision} has no parent here. In a shallow clone, run git fetch --unshallow")
    before, after = ({f"repo/{file}": data for file, data in files_at(repo, each).items()} for each in (parent, commit))
    return commit, before, after


def _source(source: Source) -> str | ChartLabel:
    def placed(path: str) -> str:
        return posixpath.normpath(f"repo/{path}")

    if isinstance(source, ChartSource):
        return ChartLabel(chart=placed(source.chart), values=tuple(map(placed, source.values)), release=source.release)
    return placed(source.path)


def _guessed(changed: Sequence[str], files: Files) -> Iterator[str]:
    """The chart or kustomization round each changed file, or else the manifests beside it."""
    for file in changed:
        folders = (parent.as_posix() for parent in Path(file).parents)
        markers = (*KUSTOMIZATIONS, "Chart.yaml")
        if owner := next((each for each in folders if any(f"{each}/{marker}" in files for marker in markers)), None):
            yield owner
        elif file.endswith((".yaml", ".yml")):
            beside = (each for each in sorted(files) if posixpath.dirname(each) == posixpath.dirname(file))
            yield from (each for each in beside if is_manifest(each, files[each]))


def _read_by(source: str | ChartLabel, files: Files, seen: set[str]) -> Iterator[str]:
    """The files that a source is rendered from. The rest of the repository stays out of the case."""
    if isinstance(source, ChartLabel):
        yield from (*source.values, *(f"{source.chart}/{name}" for name in inside(files, source.chart)))
        return
    seen.add(source)
    held = inside(files, source)
    kustomization = next((f"{source}/{name}" for name in KUSTOMIZATIONS if name in held), None)
    if kustomization is None:
        wanted = (name for name in held if "Chart.yaml" in held or is_manifest(name, held[name]))
        yield from [source] if source in files else (f"{source}/{name}" for name in wanted)
        return
    yield kustomization
    try:
        named = [value for _, value in leaves(load_documents(decode(files[kustomization]), kustomization))]
    except InputError:  # that is the fault, and the other commit's version tells what it reads
        return
    for path in (posixpath.normpath(posixpath.join(source, str(value).rpartition("=")[2])) for value in named):
        if path not in seen:
            yield from _read_by(path, files, seen)


def _may_change(renderer: Renderer, broken: Files, fixed: Files, sources: Sources) -> list[str]:
    try:
        after, again = renderer.values(fixed, sources), renderer.values(fixed, sources)
    except RenderError as error:
        raise InputError(f"the sources do not render after that commit: {error}") from error
    try:
        changed = changed_paths(renderer.values(broken, sources), after) - changed_paths(after, again)
    except RenderError:
        return []
    if not changed:
        raise InputError("that commit changes nothing that the sources render to")
    return sorted(map(glob.escape, changed))


def _write_whole(folder: Path, files: dict[str, bytes]) -> None:
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".lads-") as scratch:
            write_files(Path(scratch, "case"), files)
            Path(scratch, "case").rename(folder)
    except OSError as error:
        raise InputError(f"cannot write {folder}: {error.strerror}") from error
