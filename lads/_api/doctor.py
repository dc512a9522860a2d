"""`lads doctor`: what is installed, what answers, and how to mend the rest. It downloads nothing."""

import functools
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from lads._api.settings import Settings, cache_of
from lads._api.wiring import endpoint_of
from lads._clients import control_plane
from lads._clients.chat import ChatClient
from lads._clients.cluster import Cluster
from lads._clients.embedded_model import DEFAULT_MODEL, is_downloaded
from lads._clients.model_server import ModelEndpoint
from lads._kube.schemas import Schemas
from lads._values.errors import LadsError
from lads._values.runtime import silent

_GIGABYTES_TO_PREPARE = 9


@dataclass(frozen=True)
class Component:
    """`later` is a part that is missing, and that lads fetches or does without."""

    name: str
    status: Literal["ok", "later", "broken"]
    detail: str


def examine(settings: Settings, live: str | None) -> Iterator[Component]:
    cache = cache_of(settings, silent)

    def fetched(name: str, is_there: bool, what: str) -> Component:
        if is_there:
            return Component(name, "ok", f"{what} is installed")
        if settings.offline:
            return Component(
                name,
                "broken",
                f"{what} is not installed, and --offline forbids the download. Run a fix once without it",
            )
        return Component(name, "later", f"{what} is downloaded when it is first needed")

    def free_space() -> str:
        free = shutil.disk_usage(cache.folder()).free / 1e9
        advice = f". Preparing the default model takes about {_GIGABYTES_TO_PREPARE} GB"
        return f"{cache.root}, {free:.0f} GB free{advice if free < _GIGABYTES_TO_PREPARE else ''}"

    def served(endpoint: ModelEndpoint) -> str:
        names = ", ".join(ChatClient(endpoint).served_models()) or "no model"
        return f"{names} is set up, and was not asked" if endpoint.provider else f"the server has {names}"

    def cluster(context: str) -> str:
        Cluster.connect(context, settings.kubeconfig, writable=False).get_raw("/version")
        return f"the context {context} answers"

    yield _asked("cache", free_space)
    yield _asked("schemas", lambda: f"Kubernetes {Schemas(settings.kubernetes_version).version}")
    if endpoint := endpoint_of(settings):
        yield _asked("model", functools.partial(served, endpoint))
    else:
        yield fetched("model", is_downloaded(cache, settings.model), settings.model or DEFAULT_MODEL)
    yield fetched("control plane", control_plane.is_installed(cache), "the embedded control plane")
    for program, otherwise in (
        ("kubeconform", "the same schemas are checked in process"),
        ("kustomize", "lads installs its own when needed"),
        ("helm", "lads installs its own when needed"),
        ("git", "no commit is named, and no Git URL can be indexed"),
    ):
        path = shutil.which(program)
        yield Component(program, "ok", path) if path else Component(program, "later", f"not on PATH, so {otherwise}")
    for role, context in (("trial cluster", settings.trial), ("live cluster", live)):
        if context:
            yield _asked(role, functools.partial(cluster, context))


def _asked(name: str, question: Callable[[], str]) -> Component:
    try:
        return Component(name, "ok", question())
    except LadsError as error:
        return Component(name, "broken", str(error))
