"""The findings that a repository has chosen to live with: by a comment, or in a baseline."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from lads._sources.changes import NAME_HASH
from lads._sources.text import decode
from lads._values.errors import InputError
from lads._values.objects import Json
from lads._values.results import Violation

_COMMENT = re.compile(r"(?:^|\s)#\s*lads:\s*ignore(-file)?(?![\w-])(.*)")
_CODES = re.compile(r"[\s=:\[]*([a-z0-9]+(?:-[a-z0-9]+)*(?:\s*,\s*[a-z0-9]+(?:-[a-z0-9]+)*)*)")


def is_ignored(violation: Violation, text: str) -> bool:
    """By `# lads: ignore CODE, CODE` on its line or alone on the one above, or by `# lads: ignore-file` anywhere."""
    own = violation.location.line if violation.location else None
    for number, line in enumerate(text.split("\n") if "lads:" in text else (), 1):
        if found := _COMMENT.search(line):
            codes = _CODES.match(found[2])
            is_meant = not codes or violation.code in re.split(r"\s*,\s*", codes[1])
            if is_meant and (found[1] or own == number + line.lstrip().startswith("#")):
                return True
    return False


def fingerprint(violation: Violation) -> str:
    """The same when lines move, and when a list is reordered. It holds no value."""
    ref, file = violation.ref, violation.location.file if violation.location else ""
    where = [step for step in violation.path if isinstance(step, str)] or re.sub(r"\d+", "", violation.message)
    name = ref and (ref.kind, ref.namespace, NAME_HASH.sub("", ref.name))
    return hashlib.sha256(json.dumps([file, name, violation.code, where]).encode()).hexdigest()[:16]


def read_baseline(file: Path) -> Counter[str]:
    """How many findings of each fingerprint are accepted."""
    try:
        baseline = json.loads(decode(file.read_bytes(), str(file)))
        return Counter(str(entry["fingerprint"]) for entry in baseline["accepted"])
    except OSError as error:
        raise InputError(f"--baseline {file}: {error.strerror}. --write-baseline makes one") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{file} is not a baseline that --write-baseline made") from error


def write_baseline(file: Path, accepted: Iterable[Json]) -> None:
    """One line for each finding, so that a review shows what is accepted. It replaces only another baseline."""
    if file.exists() and file.stat().st_size:
        read_baseline(file)
    lines = ",".join(sorted(f"\n  {json.dumps(entry)}" for entry in accepted))
    try:
        file.write_text(f'{{"schema": 1, "accepted": [{lines}\n]}}\n')
    except OSError as error:
        raise InputError(f"--write-baseline {file}: {error.strerror}") from error
