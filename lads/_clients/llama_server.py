"""llama.cpp's server, from the xllamacpp wheel: one GGUF file on loopback, behind a key.

It has a process of its own, so that a crash in it is an error and not the end of lads.
"""

import contextlib
import ctypes
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from lads._clients import programs
from lads._clients.cache import Cache
from lads._values.errors import ServiceError

CONTEXT_TOKENS = 8192
PREFIXES = "prefixes"
SECONDS_BETWEEN_REPORTS = 10.0
_PREFIXES_KEPT = 4
ON_ONE_LINE = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "lenient": True}
_LOAD_SECONDS = 900
_OPENMP = ("libgomp >=13",)

# SmolLM3's own template with thinking off, less the date, which would change the cached prefix every day.
# The system turn has no end marker there either.
SMOLLM3_TEMPLATE = (
    "{{ '<|im_start|>system\\n## Metadata\\n\\nReasoning Mode: /no_think\\n\\n## Custom Instructions\\n\\n' }}"
    "{{ messages[0].content if messages[0].role == 'system' else 'You are a helpful AI assistant.' }}{{ '\\n\\n' }}"
    "{% set answer = '<|im_start|>assistant\\n<think>\\n\\n</think>\\n' %}"
    "{% for message in messages if message.role != 'system' %}"
    "{{ answer if message.role == 'assistant' else '<|im_start|>user\\n' }}{{ message.content }}{{ '<|im_end|>\\n' }}"
    "{% endfor %}{% if add_generation_prompt %}{{ answer }}{% endif %}"
)


class LoadError(ServiceError):
    """The file is damaged, of an unknown kind, or too large for the memory."""


@contextlib.contextmanager
def serving(
    cache: Cache, name: str, weights: Path, *, key: str, port: int, threads: int, window: int, template: str
) -> Iterator[str]:
    """Yields the API's address. Port 0 is any free one, and an empty template is the file's own."""
    with tempfile.TemporaryDirectory(prefix="lads-model-", ignore_cleanup_errors=True) as folder:
        log, ready = Path(folder, "server.log"), Path(folder, "address")
        job = [name, str(weights.absolute()), key, port, threads, window, template, str(ready), _prefixes(cache)]
        # Other users can read a command line, but not an environment. Threads that wait must sleep, not spin.
        env = {"OMP_WAIT_POLICY": "PASSIVE", **_inherited(cache), "LADS_SERVER_JOB": json.dumps(job)}
        with programs.tethered([sys.executable, "-P", "-m", __name__], log, env) as process:
            _await(process, ready, log, name)
            yield f"{ready.read_text()}/v1"


def forget_old(prefixes: Path) -> None:
    for old in sorted(prefixes.iterdir(), key=os.path.getmtime)[:-_PREFIXES_KEPT]:
        old.unlink()


def _prefixes(cache: Cache) -> str:
    with contextlib.suppress(ServiceError):  # a read-only cache keeps none
        return f"{cache.folder(PREFIXES)}/"
    return ""


def _inherited(cache: Cache) -> dict[str, str]:
    """What Python and the runtime need, and none of the user's credentials."""
    env = {name: value for name, value in os.environ.items() if name.startswith(("PYTHON", "LD_", "OMP_", "HOME"))}
    try:
        if sys.platform == "linux":
            ctypes.CDLL("libgomp.so.1")
    except OSError:  # the wheel leaves OpenMP to the system, and slim images have none
        env["LD_PRELOAD"] = str(programs.install(cache, "OpenMP", _OPENMP).parent / "lib" / "libgomp.so.1")
    return env


def _await(process: subprocess.Popen[bytes], ready: Path, log: Path, name: str) -> None:
    ends = time.monotonic() + _LOAD_SECONDS
    while not ready.exists():
        if process.poll() is not None or time.monotonic() > ends:
            lines = log.read_text(errors="replace").strip().splitlines() or ["it said nothing"]
            cause = next((line for line in lines if "error" in line.lower()), lines[-1])
            raise LoadError(f"the embedded model server could not load {name}: {cause[:300]}")
        time.sleep(0.05)


def _serve(
    name: str, weights: str, key: str, port: int, threads: int, window: int, template: str, ready: str, prefixes: str
) -> None:
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path, params.model_alias, params.chat_template = weights, {name}, template
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], port, [key]
    params.ui = params.warmup = False
    params.endpoint_slots, params.slot_save_path = True, prefixes
    params.n_batch = params.n_ubatch = 256  # between batches it tells its progress, and notices that lads has left
    params.n_ctx, params.n_parallel = window, 1
    params.cache_ram_mib = 1024  # a conversation that another interrupts is not read again
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    params.cpuparams.poll = params.cpuparams_batch.poll = 0
    server = xllamacpp.Server(params)
    part = Path(f"{ready}.part")
    part.write_text(server.listening_address)
    part.replace(ready)
    while True:
        time.sleep(3600)


if __name__ == "__main__":
    _serve(*json.loads(os.environ["LADS_SERVER_JOB"]))
