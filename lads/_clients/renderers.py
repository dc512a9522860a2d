"""Running a program that renders files: on a temporary copy, with an empty environment and a time limit."""

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lads._values.errors import ServiceError

TIME_LIMIT = 60
MAX_OUTPUT_BYTES = 64_000_000


@dataclass(frozen=True)
class Output:
    """What was rendered or, if the program refused the files, its `complaint`."""

    text: str = ""
    complaint: str = ""


def render_copy(program: Path, arguments: Sequence[str], files: Mapping[str, bytes]) -> Output:
    """With no PATH and no home folder, the program finds no Git, plugins, credentials or cluster."""
    try:
        with tempfile.TemporaryDirectory(prefix="lads-render-") as scratch:
            home = Path(scratch).resolve()
            copy = home / "files"
            for name, data in files.items():
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                (copy / name).write_bytes(data)
            # A version manager's shim is a script, which needs its own environment to find the real program.
            environment = dict(os.environ) if _is_script(program) else {"HOME": str(home), "PATH": str(home / "none")}
            environment |= {"KUBECONFIG": os.devnull, "HELM_NO_PLUGINS": "1", "HELM_PLUGINS": str(home / "none")}
            output = run(program, arguments, copy, environment)
            complaint = output.complaint.replace(f"{copy}/", "").replace(str(copy), ".").replace(str(home), ".")
            return Output(output.text, complaint)
    except OSError as error:
        raise ServiceError(f"cannot make a temporary copy for {program.name}: {error.strerror}") from error


def run(program: Path, arguments: Sequence[str], folder: Path, environment: Mapping[str, str]) -> Output:
    with tempfile.TemporaryFile() as sink:
        try:
            process = subprocess.run(
                [program.absolute(), *arguments],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=subprocess.PIPE,
                timeout=TIME_LIMIT,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            raise ServiceError(f"{program.name} did not finish in {TIME_LIMIT} seconds, and was stopped") from error
        except OSError as error:
            raise ServiceError(f"cannot run {program}: {error.strerror}") from error
        if process.returncode < 0:
            raise ServiceError(f"{program.name} was killed by signal {-process.returncode}")
        if process.returncode:
            return Output(complaint=_complaint(process.stderr.decode(errors="replace")) or f"{program.name} failed")
        sink.seek(0)
        text = sink.read(MAX_OUTPUT_BYTES + 1)
    if len(text) > MAX_OUTPUT_BYTES:
        return Output(complaint=f"the output is over {MAX_OUTPUT_BYTES // 1_000_000} MB, which is the limit")
    return Output(text.decode(errors="replace"))


def _is_script(program: Path) -> bool:
    with program.open("rb") as stream:
        return stream.read(2) == b"#!"


def _complaint(errors: str) -> str:
    """The error itself, without the warnings before it and the advice on flags after it."""
    _, found, rest = errors.partition("Error: ")
    return " ".join((rest if found else errors).partition("Use --debug")[0].split())
