"""`lads check`: the static checks alone, with the CRDs that they need and an account of what they did not reach."""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lads._api.settings import Settings, cache_of, read_text, source_options
from lads._clients.cache import Cache
from lads._clients.cluster import ApiRefusal, Cluster
from lads._clients.git import changed_since
from lads._clients.schema_catalogs import SchemaCatalogs
from lads._evidence.redaction.redactor import Redactor
from lads._kube.schemas import Schemas
from lads._sources.gitops import pattern_of
from lads._sources.loader import PathSelection
from lads._sources.tree import is_yaml
from lads._sources.workspace import Workspace
from lads._sources.yaml_documents import load_documents
from lads._values.errors import InputError
from lads._values.incidents import Incident
from lads._values.objects import Location, Resource, lookup
from lads._values.results import Check, Violation
from lads._values.runtime import Progress
from lads._verify.static import static_checks
from lads._verify.static.schema import schema_check
from lads._verify.waivers import fingerprint, is_ignored, read_baseline

_STOP_RENDERING = ("render-failed", "yaml-syntax")


@dataclass(frozen=True)
class StaticFinding:
    target: str
    fault: str
    summary: str
    file: str | None
    line: int | None
    fingerprint: str

    @property
    def place(self) -> str:
        return str(Location(self.file, self.line)) if self.file else ""


@dataclass(frozen=True)
class NotChecked:
    what: str
    why: str
    file: str


@dataclass(frozen=True)
class StaticReport:
    """All of it is redacted. Files are relative to `root`. Of the `objects`, those `checked` had a schema."""

    root: Path
    checks: tuple[Check, ...]
    findings: tuple[StaticFinding, ...]
    unchecked: tuple[NotChecked, ...]
    objects: int
    checked: int
    sources: int
    ignored: dict[str, int]

    def fails(self, strict: bool) -> bool:
        return bool(self.findings) or (strict and any(check.status == "not-run" for check in self.checks))


def check_paths(
    paths: Sequence[Path],
    settings: Settings,
    progress: Progress,
    repo: Path | None = None,
    *,
    changed: bool = False,
    since: str | None = None,
    crds: Sequence[Path] = (),
    baseline: Path | None = None,
) -> StaticReport:
    """Nothing outside `repo` is read. The paths are `changed` files, or bound what has changed `since` a commit."""
    if not changed and (missing := next((path for path in paths if not path.exists()), None)):
        raise InputError(f"{missing}: no such file or folder")
    resolved = [Path(os.path.realpath(path)) for path in paths]
    root = repo or _root(resolved)
    names = [path.relative_to(root).as_posix() for path in resolved]
    if since:
        names = [name for name in changed_since(root, since) if any(map((root / name).is_relative_to, resolved))]
    accepted = read_baseline(baseline) if baseline else Counter[str]()
    cache = cache_of(settings, progress)
    selection = PathSelection(names, _excluder(settings.exclude, root), changed or bool(since))
    workspace = Workspace.select(root, selection, cache, source_options(settings))
    schemas = Schemas(settings.kubernetes_version, SchemaCatalogs(settings.schema_catalogs, cache))
    schemas = schemas.with_crds([*crds_beside(workspace, schemas), *crds_in(crds)])
    has_any = workspace.objects or workspace.violations
    checks = static_checks(workspace, Incident(root), schemas, cache) if has_any else ()
    if workspace.violations:
        typos = _typos_as_written(workspace.as_written(), schemas, cache)
        checks = (replace(checks[0], violations=(*checks[0].violations, *typos)), *checks[1:])
    return _report(root, workspace, checks, selection.is_excluded, accepted)


def _typos_as_written(written: Workspace, schemas: Schemas, cache: Cache) -> Iterator[Violation]:
    """One misspelt field can stop Kustomize, whose complaint then names no line, and hides all the others."""
    schemas = schemas.with_crds([*written.objects, *crds_beside(written, schemas)]).with_catalogued(written.objects)
    for each in schema_check(written.objects, schemas, cache)[0].violations:
        # A patch has directives such as $patch.
        if each.ref and each.code == "unknown-field" and not str(each.path[-1]).startswith("$"):
            yield replace(each, location=written.locate(each.ref, each.path))


def _report(
    root: Path,
    workspace: Workspace,
    checks: Sequence[Check],
    is_excluded: Callable[[str], bool],
    accepted: Counter[str],
) -> StaticReport:
    ignored = dict.fromkeys(("excluded", "comments", "baseline"), 0)
    gaps = [gap for check in checks for gap in check.gaps]
    unrendered = [NotChecked(each.what, each.why, each.file) for each in workspace.unchecked]
    unrendered = [each for each in unrendered if not is_excluded(each.file)]

    def standing(violations: Sequence[Violation]) -> Iterator[Violation]:
        # A mistake in a base is one finding, however many overlays inherit it.
        for each in {(v.location, str(v.ref), v.code, v.message): v for v in reversed(violations)}.values():
            file = each.location.file if each.location else ""
            if each.code in _STOP_RENDERING and not is_excluded(file):
                unrendered.append(NotChecked(str(each.ref or file), "it does not parse or render", file))
            if file and is_excluded(file):
                ignored["excluded"] += 1
            elif (root / file).is_file() and is_ignored(each, workspace.text(file)):
                ignored["comments"] += 1
            elif accepted[mark := fingerprint(each)]:
                accepted[mark] -= 1
                ignored["baseline"] += 1
            else:
                yield each

    kept = [tuple(standing(check.violations))[::-1] for check in checks]
    unchecked = [*unrendered, *_not_judged(workspace, gaps, is_excluded)]
    redactor = Redactor().knowing_own_credentials()
    # Learning is most of the cost of a run, and is needed only for a text that may quote the sources.
    if any(kept) or any(gap.code != "no-schema" for gap in gaps) or workspace.unresolved_layers:
        redactor.learn(workspace.objects)
        for file in workspace.files:
            redactor.learn_text(workspace.text(file))

    def shown(check: Check, violations: Sequence[Violation]) -> Check:
        status, detail = check.status, check.detail
        if check.violations:
            status = "failed" if violations else "passed"
            is_a_list = detail.startswith(check.violations[0].message)
            detail = "; ".join(each.message for each in violations[:3]) if is_a_list else detail
        return Check(check.name, status, redactor.redact(detail))

    summary = [shown(check, violations) for check, violations in zip(checks, kept, strict=True)]
    if unrendered:
        summary.append(Check("rendering", "not-run", f"{len(unrendered)} not rendered: see `unchecked`"))
    findings = [_finding(each, redactor) for violations in kept for each in violations]
    return StaticReport(
        root,
        tuple(summary),
        tuple(sorted(findings, key=lambda each: (each.file or "", each.line or 0))),
        tuple(replace(e, what=redactor.redact(e.what), why=redactor.redact(e.why)) for e in dict.fromkeys(unchecked)),
        len(workspace.objects),
        len(workspace.objects) - sum(gap.code == "no-schema" for gap in gaps),
        len({workspace.source_of(resource.ref) for resource in workspace.objects}),
        ignored,
    )


def _finding(violation: Violation, redactor: Redactor) -> StaticFinding:
    target, summary = redactor.redact(str(violation.ref or "")), redactor.redact(violation.message)
    file, line = (violation.location.file, violation.location.line) if violation.location else (None, None)
    return StaticFinding(target, violation.code, summary, file, line, fingerprint(violation))


def _not_judged(
    workspace: Workspace, gaps: Sequence[Violation], is_excluded: Callable[[str], bool]
) -> Iterator[NotChecked]:
    told = {(each.what, each.why) for each in workspace.unchecked}
    for gap in gaps:
        file = workspace.source_of(gap.ref) if gap.ref else ""
        if (str(gap.ref), gap.message) not in told and not is_excluded(file):
            yield NotChecked(str(gap.ref), gap.message, file)


def _excluder(patterns: Sequence[str], root: Path) -> Callable[[str], bool]:
    """As in .gitignore: a pattern with a slash in it starts at the working folder, and any other at any depth."""
    globs = (each.replace("\\", "/").rstrip("/") for each in patterns if each.strip("/"))
    start = Path.cwd().resolve()
    anchored = (os.path.relpath(start / glob.lstrip("/"), root) if "/" in glob else f"**/{glob}" for glob in globs)
    matchers = [re.compile(f"{pattern_of(glob).pattern}(/.*)?") for glob in anchored]
    return lambda path: any(matcher.fullmatch(path) for matcher in matchers)


def _root(paths: Sequence[Path]) -> Path:
    """An overlay's base lies above it, so the root is the repository where there is one, else the working folder."""
    common = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths] or [Path.cwd()]))
    repository = next((folder for folder in (common, *common.parents) if (folder / ".git").exists()), None)
    return repository or (Path.cwd().resolve() if common.is_relative_to(Path.cwd().resolve()) else common)


_KIND = "CustomResourceDefinition"


def crds_in(paths: Iterable[Path]) -> list[Resource]:
    """Each path is a file or a folder, and must hold at least one."""
    crds = []
    for path in paths:
        if not path.exists():
            raise InputError(f"--crds {path}: no such file or folder")
        below = (each for each in path.rglob("*") if each.is_file() and is_yaml(each.name))
        files = sorted(below) if path.is_dir() else [path]
        documents = (each for file in files for each in load_documents(read_text(file), str(file)))
        bodies = (body for each in documents for body in lookup(each, ("items",)) or [each])
        found = [Resource.of(body) for body in bodies if lookup(body, ("kind",)) == _KIND]
        if not found:
            raise InputError(f"--crds {path}: there is no {_KIND} in it")
        crds += found
    return crds


def crds_beside(workspace: Workspace, schemas: Schemas) -> list[Resource]:
    """Those that the sources need and lack, from elsewhere in the repository."""
    return workspace.definitions_of(schemas.with_crds(workspace.objects).undefined(workspace.objects))


def crds_on(cluster: Cluster, objects: Sequence[Resource]) -> list[Resource]:
    """Those of the objects' own kinds. Without the right to list them there are none, and the check says so."""
    schemas = Schemas()
    custom = {item.kind for item in objects if not schemas.knows(item.api_version, item.kind)}
    with contextlib.suppress(ApiRefusal):
        served = cluster.list("apiextensions.k8s.io/v1", _KIND) if custom else ()
        return [Resource.of(body) for body in served if lookup(body, ("spec", "names", "kind")) in custom]
    return []
