"""vLLM's own server, which the `gpu` extra installs."""

import os
import shutil
import subprocess
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from lads._values.errors import InputError


def has_gpu() -> bool:
    """An NVIDIA one that its driver lists, or AMD's compute device."""
    try:
        listed = subprocess.run(["nvidia-smi", "--list-gpus"], capture_output=True, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        listed = b""
    return listed.startswith(b"GPU") or Path("/dev/kfd").exists()


def serve_command(weights: str, name: str, host: str, port: int, more: Sequence[str]) -> list[str]:
    # An extra's programs are beside lads' own, and that folder is not on PATH after `uv tool install` or pipx.
    program = shutil.which("vllm", path=os.pathsep.join((sysconfig.get_path("scripts"), *os.get_exec_path())))
    if not program:
        raise InputError("vLLM is not installed. Install lads with its `gpu` extra, or pass --runtime embedded")
    address = ("--host", host, "--port", str(port), "--served-model-name", name)
    return [program, "serve", weights, *address, "--enable-prefix-caching", "--enable-prompt-tokens-details", *more]
