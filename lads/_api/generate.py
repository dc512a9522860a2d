"""`lads generate`, for the command line and the benchmark."""

import os
import re
import tempfile
import time
import unicodedata
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from lads._api.check import crds_in, crds_on
from lads._api.settings import Settings, cache_of, source_options
from lads._api.wiring import ModelOptions, dependencies_of, endpoint_of, require_consistent
from lads._clients.cache import Cache
from lads._clients.cluster import Cluster
from lads._evidence.cluster import read_state
from lads._evidence.redaction.redactor import Redactor, without_secret_context
from lads._generate.checks import Ceiling, GenerateRequest, Prices, cluster_ceilings
from lads._generate.drafts import (
    ChartDraft,
    Draft,
    ManifestDraft,
    RepoDraft,
    ScratchFolder,
    SystemDraft,
    holds_manifests,
)
from lads._generate.generate import generate as run_loop
from lads._generate.intent import amount_of, secrets_in
from lads._sources.text import file_diff
from lads._sources.tree import Tree, save
from lads._values.errors import EditError, InputError
from lads._values.incidents import Evidence, Incident
from lads._values.results import Generation
from lads._values.runtime import Deadline, Progress, silent

_LONGEST_INTENT = 2000
_TYPOGRAPHY = str.maketrans("\u201c\u201d\u2018\u2019\u2013\u2011\u00d7", "\"\"''--x") | {0x2014: " - "}
_SURROUNDINGS = ("Namespace", "ResourceQuota", "LimitRange", "Node", "StorageClass")


@dataclass(frozen=True)
class GenerateArguments:
    """The arguments of `lads generate`."""

    intent: str
    chart: Path | None = None
    values: Path | None = None
    system: str = ""
    out: Path | None = None
    namespace: str = "default"
    crds: Sequence[Path] = ()
    budget: str | None = None
    prices: str | None = None
    repo: Path | None = None
    source: str = "."
    accept: bool = False
    may_write: bool = True


def generate(
    order: GenerateArguments,
    settings: Settings,
    *,
    live: Cluster | None = None,
    progress: Progress = silent,
    model_options: ModelOptions | None = None,
    deadline: Deadline | None = None,
) -> Generation:
    """Writes `out`, or else `values` or the repo, and only what is `generated`, or `suggested` and accepted."""
    require_consistent(settings)
    started, deadline, redactor = time.monotonic(), deadline or Deadline.after(settings.timeout), Redactor()
    intent, prices, ceilings = _tidy(order.intent), _prices(order.prices), _budget(order.budget)
    redactor.learn_text(intent)
    redactor.redact_data([{"password": each} for each in secrets_in(intent)])
    with redactor.guarding(), ExitStack() as stack:
        destination = _File(target) if (target := order.out or order.values) else None
        text = _base(order)
        redactor.learn_text(text)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lads-generate-"))).resolve()
        cache = cache_of(settings, progress)
        draft = _draft(order, text, ScratchFolder(folder, order.namespace, cache, source_options(settings)))
        redactor.learn(draft.start.objects)
        surroundings = Incident(folder, (), _evidence(order, settings, live, draft), namespace=order.namespace)
        deps = dependencies_of(
            settings, surroundings, None, redactor, deadline, stack, progress, model_options or ModelOptions()
        )
        ceilings += cluster_ceilings(surroundings.evidence.objects)
        request = GenerateRequest(intent, draft, surroundings, ceilings, prices, deps)
        try:
            result, sources = run_loop(request, has_server=endpoint_of(settings) is not None)
        except EditError as error:
            raise InputError(f"{target or order.repo or 'the values'} cannot be changed: {error}") from None
        is_wanted = order.may_write and sources is not None and (result.outcome == "generated" or order.accept)
        if order.repo and sources:
            result = replace(result, diff=result.content)
            if is_wanted and sources.changed_files:
                sources.write()
                result = replace(result, files=sources.changed_files, written=True)
        elif destination and is_wanted:
            result = replace(result, files=(str(target),), diff=destination.write(result.content, cache), written=True)
        result = replace(result, diff=without_secret_context(result.diff, redactor))
        result = redactor.redact_record(result, but=("content", "diff", "files"))
    return replace(result, usage=replace(result.usage, seconds=round(time.monotonic() - started, 1)))


def _base(order: GenerateArguments) -> str:
    """The text to change. An `out` that holds something is changed and not replaced, or else refused."""
    if order.repo and (order.chart or order.values or order.out):
        raise InputError("--repo changes the repository's own files, and takes no --chart, --values or --out")
    if order.repo and not order.repo.is_dir():
        raise InputError(f"{order.repo} is not a folder")
    if order.source != "." and not order.repo:
        raise InputError("--source names a place in --repo, and needs it")
    text = _File(order.values).text() if order.values else ""
    if order.out and (out := _File(order.out)).has_content and out.text() != text:
        if order.values or not order.chart:
            raise InputError(
                f"{order.out} is not empty, and would be lost. Change it in place with --values {order.out}, "
                "or give --out a new file"
            )
        return out.text()
    return text


def _budget(budget: str | None) -> list[Ceiling]:
    amounts = _amounts(budget, "--budget", ("cost", "cpu", "memory", "pods"), "50, or cpu=4,memory=8Gi")
    return [Ceiling(f"fit the budget's {name}", name, most) for name, most in amounts.items()]


def _prices(prices: str | None) -> Prices:
    return Prices(**_amounts(prices, "--prices", ("cpu", "memory"), "cpu=0.04,memory=0.005"))


def _amounts(text: str | None, flag: str, names: tuple[str, ...], example: str) -> dict[str, float]:
    """An amount with no name is a cost."""
    amounts = {}
    for part in re.split(r",(?!\d{3}\b)", text) if text is not None else ():
        name, _, value = re.sub(r"[\s$,]", "", part).rpartition("=")
        name, amount = name.lower() or "cost", amount_of(value)
        if name not in names or amount is None or amount <= 0:
            raise InputError(f"{flag}: {part.strip()!r} is not understood. Write it as in {example}")
        amounts[name] = amount
    return amounts


def _tidy(intent: str) -> str:
    """As if it had been typed in plain text, and not pasted from a chat or a ticket."""
    plain = unicodedata.normalize("NFKC", intent).translate(_TYPOGRAPHY)
    plain = "".join(each for each in plain if each.isprintable() or each.isspace())
    plain = re.sub(r"(?m)^\s*(?:[-*\u2022]|\d+[.)]) +", "", plain)
    plain = re.sub(r"[^\S\n]+", " ", plain).strip()
    if not 0 < len(plain) <= _LONGEST_INTENT:
        raise InputError(f"say what you want in 1 to {_LONGEST_INTENT:,} characters; the intent has {len(plain):,}")
    return plain


def _evidence(order: GenerateArguments, settings: Settings, live: Cluster | None, draft: Draft) -> Evidence:
    """The quota and nodes of the live cluster, and CRDs from wherever they are. Those in files win."""
    seen = read_state(live, order.namespace, _SURROUNDINGS) if live else Evidence()
    cluster = live or (Cluster.connect(settings.trial, settings.kubeconfig, writable=False) if settings.trial else None)
    served = crds_on(cluster, draft.start.objects) if cluster else []
    return replace(seen, objects=(*seen.objects, *served, *crds_in(order.crds)))


def _draft(order: GenerateArguments, text: str, scratch: ScratchFolder) -> Draft:
    name = str(order.values or order.out)
    if order.repo:
        return RepoDraft(order.repo.resolve(), order.source, order.system, scratch)
    if holds_manifests(text, name):
        if order.chart:
            raise InputError(f"{name} holds manifests, and not values for {order.chart}")
        return ManifestDraft(text, name, order.system, scratch)
    if order.chart:
        return ChartDraft(order.chart, text, name, order.system, scratch)
    if order.values:
        raise InputError(f"{name} holds no manifests. If it holds values, name their chart with --chart")
    return SystemDraft(order.system or "app", scratch)


class _File:
    """It is read at the start, so that a change which someone makes to it meanwhile is not overwritten."""

    def __init__(self, path: Path) -> None:
        real = Path(os.path.realpath(path))
        if not real.parent.is_dir() or (real.exists() and not real.is_file()):
            raise InputError(f"{path} is not a file" if real.exists() else f"{path}: there is no folder {real.parent}")
        self._path, self._tree, self._name = path, Tree(real.parent), real.name
        self._original = self._tree.original(real.name)

    @property
    def has_content(self) -> bool:
        return self._original is not None and bool(self.text().strip())

    def text(self) -> str:
        if self._original is None:
            raise InputError(f"{self._path}: no such file")
        return self._tree.text(self._name)

    def write(self, text: str, cache: Cache) -> str:
        """Returns the diff. The file keeps its encoding and line ends."""
        tree = self._tree.with_text(self._name, text)
        save(tree, cache.lock("write"))
        return "".join(file_diff(name, self._original, data) for name, data in tree.changes.items())
