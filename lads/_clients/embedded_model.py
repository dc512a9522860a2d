"""The model that runs when no server is named: fetched and prepared once, then served on loopback for one run."""

import contextlib
import hashlib
import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from lads._clients import cores, hub, llama_server
from lads._clients.cache import Cache
from lads._clients.model_server import Endpoint
from lads._values.errors import InputError, ServiceError

DEFAULT_MODEL = "smollm3-3b"
_FOLDER = ("models", "v1")


@dataclass(frozen=True)
class _Source:
    """Where a model's weights come from. The first of these that is set and can be had is used."""

    name: str
    local: Path | None = None
    published: str | None = None  # OWNER/REPO/FILE.gguf
    checkpoint: str | None = None  # OWNER/REPO
    template: str = ""  # in place of the file's own


_KNOWN = (
    _Source(
        "smollm3-3b",
        published="ggml-org/SmolLM3-3B-GGUF/SmolLM3-Q4_K_M.gguf",
        checkpoint="HuggingFaceTB/SmolLM3-3B",
        template=llama_server.SMOLLM3_TEMPLATE,
    ),
    _Source("smollm2-1.7b", checkpoint="HuggingFaceTB/SmolLM2-1.7B-Instruct"),
    _Source(
        "smollm2-360m",
        published="HuggingFaceTB/SmolLM2-360M-Instruct-GGUF/smollm2-360m-instruct-q8_0.gguf",
        checkpoint="HuggingFaceTB/SmolLM2-360M-Instruct",
    ),
    _Source("smollm2-135m", checkpoint="HuggingFaceTB/SmolLM2-135M-Instruct"),
)


@contextlib.contextmanager
def embedded_model(
    cache: Cache,
    name: str | None,
    threads: int | None = None,
    *,
    window: int | None = None,
    port: int = 0,
    key: str | None = None,
) -> Iterator[Endpoint]:
    """The server asks for a key, made for this run unless given, so other users of the machine cannot query it."""
    source, key = _source(name), key or secrets.token_urlsafe()
    weights = _weights(cache, source)
    cache.progress(f"Starting {source.name}")
    threads, window = threads or cores.usable(), window or llama_server.CONTEXT_TOKENS
    try:
        with llama_server.serving(
            cache, source.name, weights, key=key, port=port, threads=threads, window=window, template=source.template
        ) as url:
            build = f"{weights} {weights.stat().st_mtime_ns} {metadata.version('xllamacpp')}"
            yield Endpoint(url, source.name, key, build=build)
    except llama_server.LoadError as error:
        advice = "Check the file" if source.local else f"Delete {weights} to fetch it again"
        raise ServiceError(f"{error}. {advice}, or name a smaller model if memory is short") from error


def is_downloaded(cache: Cache, name: str | None) -> bool:
    """Whether the model would start with no network."""
    source = _source(name)
    return bool(source.local or _is_whole(_place(cache, source)))


def hub_name(name: str | None) -> str:
    """The Hugging Face repository behind one of the short names. Any other name stays as it is."""
    name = (name or "").strip() or DEFAULT_MODEL
    return next((str(known.checkpoint) for known in _KNOWN if known.name == name.lower()), name)


def _source(name: str | None) -> _Source:
    name = (name or "").strip() or DEFAULT_MODEL
    for known in _KNOWN:
        checkpoint = str(known.checkpoint).lower()
        if name.lower() in (known.name, checkpoint, checkpoint.partition("/")[2]):
            return known
    path = Path(name).expanduser()
    label = re.sub(r"[^a-z0-9.]+", "-", path.name.lower().removesuffix(".gguf"))[:60].strip("-.") or "model"
    if name.lower().endswith(".gguf"):
        if path.is_file():
            return _Source(label, local=path.resolve())
        if name.count("/") < 2 or name.startswith(("/", ".", "~")):
            raise InputError(f"there is no model file at {name}")
        return _Source(label, published=name)
    if name.count("/") == 1:
        return _Source(label, checkpoint=name)
    raise InputError(
        f"there is no embedded model called {name!r}. Name one of {', '.join(known.name for known in _KNOWN)}, "
        "a Hugging Face repository or a .gguf file; or name the server that has it with --base-url"
    )


def _weights(cache: Cache, source: _Source) -> Path:
    if source.local:
        return source.local
    weights = _place(cache, source)
    if not _is_whole(weights):
        cache.require_network(f"the model {source.name}")
        with cache.lock(f"model-{weights.stem}"):
            if not _is_whole(weights):
                _prepare(cache, source, weights)
    return weights


def _place(cache: Cache, source: _Source) -> Path:
    origin = hashlib.sha256(str(source.checkpoint or source.published).encode()).hexdigest()[:8]
    return cache.root.joinpath(*_FOLDER, f"{source.name}-{origin}.gguf")


def _is_whole(weights: Path) -> bool:
    """A file that has been cut short since it was made is made again."""
    try:
        return int(weights.with_suffix(".size").read_text()) == weights.stat().st_size
    except (OSError, ValueError):
        return False


def _prepare(cache: Cache, source: _Source, weights: Path) -> None:
    part = cache.folder(*_FOLDER) / f"{weights.name}.part"
    try:
        spent = _obtain(cache, source, part)
        part.replace(weights)
        weights.with_suffix(".size").write_text(str(weights.stat().st_size))
        for file in spent:
            file.unlink(missing_ok=True)
    except OSError as error:
        raise ServiceError(
            f"cannot write {weights}: {error.strerror or error}. Make room, or set LADS_CACHE_DIR to another folder"
        ) from error
    finally:
        part.unlink(missing_ok=True)


def _obtain(cache: Cache, source: _Source, weights: Path) -> list[Path]:
    """Puts a GGUF file at `weights`, and returns the downloads that are no longer needed."""
    if source.published:
        owner, repo, name = source.published.split("/", 2)
        try:
            (hub.download(cache, f"{owner}/{repo}", [name]) / name).replace(weights)
        except hub.NotServedError:
            if not source.checkpoint:
                raise
        else:
            return []
    return _convert(cache, str(source.checkpoint), weights)


def _convert(cache: Cache, repo: str, weights: Path) -> list[Path]:
    from lads._clients import gguf_writing

    folder = hub.download(cache, repo, ["config.json", "tokenizer.json"])
    gguf_writing.require_convertible(folder, repo)
    try:
        index = hub.download(cache, repo, ["model.safetensors.index.json"]) / "model.safetensors.index.json"
        shards = gguf_writing.shards(index)
    except hub.NotServedError:
        shards = ["model.safetensors"]
    hub.download(cache, repo, shards)
    cache.progress(f"Converting {repo} for the CPU (a few minutes, once)")
    gguf_writing.convert(folder, weights, cache.progress)
    return [folder / shard for shard in shards]
