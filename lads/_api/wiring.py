"""Builds the parts of a run from its settings. Whatever is slow to start is started when it is first used."""

import functools
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from lads._agent.model import Dependencies, Model
from lads._api.settings import Settings, cache_of
from lads._clients.cache import Cache, bundled
from lads._clients.chat import Chat, ChatClient
from lads._clients.cluster import Cluster
from lads._clients.control_plane import LazyControlPlane
from lads._clients.git import last_change, last_commit
from lads._clients.model_server import ModelEndpoint, split_provider
from lads._clients.programs import NoBuildError
from lads._clients.schema_catalogs import SchemaCatalogs
from lads._evidence.redaction.redactor import Redactor
from lads._knowledge.knowledge import Knowledge
from lads._knowledge.shots import read_shots
from lads._kube.schemas import Schemas
from lads._values.errors import InputError
from lads._values.incidents import Incident
from lads._values.objects import Ref, Resource
from lads._values.results import Check
from lads._values.runtime import Deadline, Progress, Techniques, silent
from lads._verify.dependencies import Admit, RunTrial
from lads._verify.policy import read_policy

_KEYS = "model-keys"


def endpoint_of(settings: Settings) -> ModelEndpoint | None:
    """The server or provider that the user named, if any."""
    provider, model = split_provider(settings.model)
    if not (settings.base_url or provider):
        return None
    key = settings.api_key.get_secret_value() if settings.api_key else _key_of_own_server(settings)
    url = settings.base_url or None
    return ModelEndpoint(url, model, key, settings.ca_file, settings.context_tokens, settings.profile, provider)


def chat_of(settings: Settings, cache: Cache, stack: ExitStack, deadline: Deadline | None = None) -> Chat:
    """The user's server, or else the embedded model, which runs until `stack` closes."""
    from lads._clients.embedded_chat import EmbeddedChat
    from lads._clients.embedded_model import int8_chat

    if endpoint := endpoint_of(settings):
        return EmbeddedChat(endpoint, cache) if _key_of_own_server(settings) else ChatClient(endpoint, deadline)
    is_small = settings.profile != "large"
    if is_small and (chat := int8_chat(cache, settings.model, settings.threads, settings.context_tokens)):
        return chat
    embedded = stack.enter_context(_embedded(settings, cache))
    return EmbeddedChat(replace(embedded, profile=settings.profile or "small"), cache)


def escalated(settings: Settings) -> Settings:
    """The settings of the larger model. A key goes only to the server that it was set for."""
    first, model = split_provider(settings.model)[0], settings.escalate_to
    if first and not (settings.escalate_url or split_provider(model)[0]):
        model = f"{first}:{model}"
    is_same_provider = split_provider(model)[0] == first
    url = settings.escalate_url or (settings.base_url if is_same_provider else None)
    key = settings.escalate_api_key or (settings.api_key if is_same_provider and url == settings.base_url else None)
    larger = {"model": model, "base_url": url, "api_key": key, "profile": None, "context_tokens": None}
    return settings.model_copy(update=larger)


@contextmanager
def shared_model(settings: Settings, cache: Cache, port: int) -> Iterator[ModelEndpoint]:
    """The embedded model for many runs. Its key is left where only this user's runs can read it."""
    key = settings.api_key.get_secret_value().strip() if settings.api_key else None
    with _embedded(settings, cache, port=port, key=key) as endpoint:
        file = cache.folder(_KEYS) / str(port)
        try:
            if not key:  # the user's own key is not written down
                file.unlink(missing_ok=True)
                file.touch(0o600, exist_ok=False)
                file.write_text(str(endpoint.api_key))
            yield endpoint
        finally:
            file.unlink(missing_ok=True)


def _embedded(settings: Settings, cache: Cache, **where: Any) -> AbstractContextManager[ModelEndpoint]:
    from lads._clients.embedded_model import embedded_model

    return embedded_model(cache, settings.model, settings.threads, window=settings.context_tokens, **where)


def _key_of_own_server(settings: Settings) -> str | None:
    local = re.match(r"\s*http://(?:127\.0\.0\.1|localhost):(\d+)(?:/|\s*$)", settings.base_url or "")
    try:
        return (settings.cache_dir / _KEYS / local[1]).read_text() if local else None
    except OSError:
        return None


@dataclass(frozen=True)
class ModelOptions:
    """How the model is asked. `connect` and `connect_larger` are for a caller that keeps its models for many runs."""

    show: Progress = silent
    techniques: Techniques = field(default_factory=Techniques)
    connect: Callable[[], Chat] | None = None
    connect_larger: Callable[[], Chat] | None = None


def knowledge_of(settings: Settings, cache: Cache) -> Knowledge:
    return Knowledge(cache, settings.data_dir, Schemas(settings.kubernetes_version), settings.qdrant_url)


def model_of(
    settings: Settings,
    cache: Cache,
    redactor: Redactor,
    deadline: Deadline,
    stack: ExitStack,
    model_options: ModelOptions,
    meanwhile: Callable[[], None],
) -> Model:
    """`meanwhile` starts what can be got ready while the model thinks."""

    def connect() -> Chat:
        chat = model_options.connect() if model_options.connect else chat_of(settings, cache, stack, deadline)
        meanwhile()
        return chat

    def connect_larger() -> Chat:
        return chat_of(escalated(settings), cache, stack, deadline)

    shared = (redactor, deadline, model_options.show, model_options.techniques)
    larger = Model(model_options.connect_larger or connect_larger, *shared) if settings.escalate_to else None
    is_embedded = not (model_options.connect or endpoint_of(settings) or settings.profile == "large")
    return Model(connect, *shared, larger, is_embedded=is_embedded)


def require_consistent(settings: Settings) -> None:
    if settings.escalate_url and not settings.escalate_to:
        raise InputError("--escalate-url needs --escalate-to, to name the model there")
    if settings.no_model and settings.no_candidates:
        raise InputError("--no-model and --no-candidates together leave nothing that could write an edit")
    if settings.verify == "run" and not settings.trial:
        raise InputError("--verify run needs a disposable cluster to run the pods on. Name its context with --trial")


def dependencies_of(
    settings: Settings,
    incident: Incident,
    live: Cluster | None,
    redactor: Redactor,
    deadline: Deadline,
    stack: ExitStack,
    progress: Progress,
    model_options: ModelOptions,
) -> Dependencies:
    """What is started is stopped when `stack` closes."""

    def tell(message: str) -> None:
        progress(redactor.redact(message))

    def meanwhile() -> None:
        if settings.verify != "static" and not trial:
            plane.start_early()

    cache, team_shots = cache_of(settings, tell), read_shots(settings.shots)
    context = None if settings.verify == "static" else settings.trial
    trial = Cluster.connect(context, settings.kubeconfig, writable=True) if context else None
    plane = stack.enter_context(LazyControlPlane(cache))
    return Dependencies(
        cache=cache,
        schemas=Schemas(settings.kubernetes_version, SchemaCatalogs(settings.schema_catalogs, cache)),
        policy=read_policy([bundled("validators") / "risk.yaml", *settings.policy]),
        redactor=redactor,
        progress=tell,
        knowledge=knowledge_of(settings, cache),
        shots=functools.cache(lambda has_own: [*team_shots, *read_shots([bundled("shots")] * has_own)]),
        model=None
        if settings.no_model
        else model_of(settings, cache, redactor, deadline, stack, model_options, meanwhile),
        admit=None if settings.verify == "static" else _admitter(trial, plane, incident, deadline),
        run=_runner(trial, settings, incident, tell, deadline, stack) if trial and settings.verify == "run" else None,
        live=live,
        last_change=functools.partial(last_change, incident.root),
        last_commit=functools.partial(last_commit, incident.root),
        use_candidates=not settings.no_candidates,
        max_attempts=settings.max_attempts,
    )


def _admitter(trial: Cluster | None, plane: LazyControlPlane, incident: Incident, deadline: Deadline) -> Admit:
    def admit(
        objects: Sequence[Resource], *, deleted: Collection[Ref] = (), definitions: Sequence[Resource] = ()
    ) -> Check:
        from lads._verify.admission import admit

        submit = functools.partial(admit, evidence=incident.evidence, deadline=deadline, deleted=deleted)
        if trial:
            return submit(trial, objects, own_cluster=False)
        try:
            return submit(plane.cluster(), objects, own_cluster=True, definitions=definitions)
        except NoBuildError as error:
            return Check("api", "not-run", f"{error}. Name a disposable cluster with --trial CONTEXT")

    return admit


def _runner(
    cluster: Cluster, settings: Settings, incident: Incident, progress: Progress, deadline: Deadline, stack: ExitStack
) -> RunTrial:
    from lads._verify.trial import Trial

    trial = Trial(
        cluster,
        incident.evidence,
        allow_egress=settings.allow_egress,
        progress=progress,
        deadline=deadline,
        probe_image=settings.probe_image,
    )
    return stack.enter_context(trial).run
