"""The model that runs when no server is named: fetched and prepared once, then served on loopback for one run."""

import contextlib
import hashlib
import os
import platform
import re
import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from lads._clients import hub, llama_server
from lads._clients.cache import Cache
from lads._clients.chat import Chat
from lads._clients.model_server import ModelEndpoint
from lads._values.errors import InputError, ServiceError
from lads._values.runtime import Progress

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
) -> Iterator[ModelEndpoint]:
    """The server asks for a key, made for this run unless given, so other users of the machine cannot query it."""
    source, key = _source(name), key or secrets.token_urlsafe()
    weights = source.local or _prepare(cache, source, _place(cache, source), _obtain)
    cache.progress(f"Starting {source.name}")
    threads, window = threads or usable_cores(), window or llama_server.CONTEXT_TOKENS
    try:
        with llama_server.serving(
            cache, source.name, weights, key=key, port=port, threads=threads, window=window, template=source.template
        ) as url:
            build = f"{weights} {weights.stat().st_mtime_ns} {metadata.version('xllamacpp')}"
            yield ModelEndpoint(url, source.name, key, build=build)
    except llama_server.LoadError as error:
        advice = "Check the file" if source.local else f"Delete {weights} to fetch it again"
        raise ServiceError(f"{error}. {advice}, or name a smaller model if memory is short") from error


def int8_chat(cache: Cache, name: str | None, threads: int | None, window: int | None) -> Chat | None:
    """The default model, on machines where this beats llama.cpp. Offline, a GGUF file in the cache will do."""
    source = _source(name)
    weights = _int8_place(cache, source)
    if weights is None or (cache.offline and not _is_whole(weights) and _is_whole(_place(cache, source))):
        return None
    _prepare(cache, source, weights, _convert_to_int8)
    cache.progress(f"Starting {source.name}")
    from lads._clients.int8_chat import Int8Chat

    return Int8Chat(
        source.name, weights.parent, cache, threads or usable_cores(), window or llama_server.CONTEXT_TOKENS
    )


def is_downloaded(cache: Cache, name: str | None) -> bool:
    """Whether the model would start with no network."""
    source = _source(name)
    return bool(source.local) or any(map(_is_whole, filter(None, (_place(cache, source), _int8_place(cache, source)))))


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


def _place(cache: Cache, source: _Source) -> Path:
    origin = hashlib.sha256(str(source.checkpoint or source.published).encode()).hexdigest()[:8]
    return cache.root.joinpath(*_FOLDER, f"{source.name}-{origin}.gguf")


def _int8_place(cache: Cache, source: _Source) -> Path | None:
    is_fit = source.name == DEFAULT_MODEL and source.checkpoint and platform.machine() == "x86_64"
    return _place(cache, source).with_suffix("") / "weights" if is_fit else None


def _is_whole(weights: Path) -> bool:
    """A file that has been cut short since it was made is made again."""
    try:
        return int(weights.with_suffix(".size").read_text()) == weights.stat().st_size
    except (OSError, ValueError):
        return False


def _prepare(cache: Cache, source: _Source, weights: Path, make: Callable[[Cache, _Source, Path], list[Path]]) -> Path:
    if _is_whole(weights):
        return weights
    cache.require_network(f"the model {source.name}")
    with cache.lock(f"model-{_place(cache, source).stem}"):
        if _is_whole(weights):
            return weights
        part = cache.folder(*weights.parent.relative_to(cache.root).parts) / f"{weights.name}.part"
        try:
            spent = make(cache, source, part)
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
    return weights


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
    from lads._clients import gguf_writing

    return _convert(cache, str(source.checkpoint), weights, gguf_writing.convert)


def _convert_to_int8(cache: Cache, source: _Source, weights: Path) -> list[Path]:
    from lads._clients import int8_writing

    return _convert(cache, str(source.checkpoint), weights, int8_writing.convert)


def _convert(cache: Cache, repo: str, weights: Path, convert: Callable[[Path, Path, Progress], None]) -> list[Path]:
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
    convert(folder, weights, cache.progress)
    return [folder / shard for shard in shards]


def usable_cores() -> int:
    """The physical cores that this process may use. A thread more than that only makes the others wait."""
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1)
    return max(1, int(min(len({_core_of(cpu) for cpu in allowed}), _quota())))


def _core_of(cpu: int) -> str:
    siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
    return siblings.read_text() if siblings.exists() else str(cpu)


def _quota() -> float:
    """A container's limit in cores."""
    try:
        allowed, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return int(allowed) / int(period)
    except (OSError, ValueError):
        return float("inf")
