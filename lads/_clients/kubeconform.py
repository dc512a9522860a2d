"""kubeconform as a subprocess. It gets self-contained local schemas, so it never downloads one."""

import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from lads._clients.cache import Cache
from lads._values.errors import ServiceError
from lads._values.paths import Json

_SECONDS = 60
_NOT_IN_YAML = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")  # it reads JSON with a YAML parser
_LOCATION = "./{{.Group}}_{{.ResourceKind}}_{{.ResourceAPIVersion}}.json"


def find_kubeconform() -> Path | None:
    found = shutil.which("kubeconform")
    return Path(found).absolute() if found else None


def run_kubeconform(
    program: Path, cache: Cache, bodies: Sequence[Json], schemas: Mapping[tuple[str, str], Json]
) -> list[tuple[str, ...]]:
    """Its complaints about each body, in order. `schemas` is by (apiVersion, kind)."""
    # The objects go through a pipe, so that no Secret touches the disk.
    documents = "\n---\n".join(json.dumps(body, default=str, ensure_ascii=False) for body in bodies)
    documents = _NOT_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", documents)
    argv = [str(program), "-strict", "-verbose", "-n", "1", "-output", "json", "-schema-location", _LOCATION, "-"]
    try:
        with tempfile.TemporaryDirectory(dir=cache.folder("scratch")) as folder:
            for (api_version, kind), schema in schemas.items():
                parts = api_version.split("/")
                Path(folder, f"{parts[0]}_{kind.lower()}_{parts[-1]}.json").write_text(json.dumps(schema))
            run = subprocess.run(
                argv, input=documents.encode(errors="replace"), cwd=folder, capture_output=True, timeout=_SECONDS
            )
    except subprocess.TimeoutExpired as error:
        raise ServiceError(f"{program} gave no answer in {_SECONDS} seconds") from error
    except OSError as error:
        raise ServiceError(f"{program} could not be run: {error.strerror}") from error
    return read_report(run.stdout, len(bodies))


def read_report(report: bytes, expected: int) -> list[tuple[str, ...]]:
    """The exit code says little: it is 0 when nothing was looked at, and 1 for a bad flag."""
    try:
        entries = json.loads(report)["resources"]
        judged = [entry for entry in entries if entry["status"] in ("statusValid", "statusInvalid")]
        complaints = [_complaints(entry) for entry in judged]
    except (ValueError, KeyError, TypeError) as error:
        raise ServiceError("kubeconform printed no report that can be read") from error
    if len(judged) != expected or len(entries) != expected:
        raise ServiceError(f"kubeconform judged {len(judged)} of {expected} objects")
    return complaints


def _complaints(entry: Json) -> tuple[str, ...]:
    if entry["status"] == "statusValid":
        return ()
    return tuple(f"{error['path']}: {error['msg']}" for error in entry.get("validationErrors") or ()) or (entry["msg"],)
