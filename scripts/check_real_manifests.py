"""Runs `lads fix`, with no model and no cluster, on each manifest in a folder: as it is, and with one key misspelt.

python -m scripts.check_real_manifests FOLDER [--sample N] [--seed N]
"""

import argparse
import json
import random
import re
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import lads
from lads._kube.schemas import Schemas
from lads._sources.text import decode
from lads._sources.units import written_objects
from lads._sources.yaml_documents import documents
from lads._values.objects import leaves

SOUND = "passes the checks, no edit"
RESTORED = "original bytes restored"


@dataclass(frozen=True)
class Verdict:
    file: Path
    as_it_is: str
    misspelt: str = ""
    key: str = ""


def judge(file: Path, seed: int) -> Verdict:
    original = file.read_bytes()
    try:
        result, after = _fixed(file.name, original)
    except lads.InputError as error:
        return Verdict(file, "not Kubernetes" if "no Kubernetes manifests" in str(error) else f"refused: {error}")
    if result.outcome != "healthy" or after != original:
        faults = ", ".join(sorted({cause.fault for cause in result.findings}))
        return Verdict(file, f"{result.outcome}{', with an edit' if result.diff else ''}: {faults}")
    if not (choices := _misspellings(original, random.Random(f"{seed} {file.name}"))):
        return Verdict(file, SOUND, "no built-in field to misspell")
    key, broken = choices
    result, after = _fixed(file.name, broken)
    if after == original:
        return Verdict(file, SOUND, RESTORED, key)
    return Verdict(file, SOUND, f"{result.outcome}, file {'left alone' if after == broken else 'WRONGLY CHANGED'}", key)


def sample(folder: Path, size: int | None, seed: int) -> list[Path]:
    files = sorted(path for path in folder.rglob("*") if path.suffix in (".yaml", ".yml", ".json"))
    return random.Random(seed).sample(files, size) if size else files


def _fixed(name: str, data: bytes) -> tuple[lads.Result, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        file, incident = Path(folder, name), Path(folder, "lads-incident.json")
        file.write_bytes(data)
        incident.write_text(json.dumps({"manifests": [name]}))
        return lads.fix(incident, write=True, no_model=True, verify="static"), file.read_bytes()


def _misspellings(data: bytes, chance: random.Random) -> tuple[str, bytes] | None:
    """One field of the API, and never a key of the user's own choosing, gets a letter dropped, doubled or swapped."""
    schemas, lines, places = Schemas(None), data.splitlines(keepends=True), set()
    for written in written_objects(documents(decode(data), "")):
        version, kind = str(written.body.get("apiVersion")), str(written.body.get("kind"))
        for path in {leaf[:end] for leaf, _ in leaves(written.body) for end in range(1, len(leaf) + 1)}:
            parent = schemas.field(version, kind, path[:-1])
            line = (written.locate(path).line or 1) - 1
            if parent and path[-1] in parent.children and len(re.findall(_written(path[-1]), lines[line])) == 1:
                places.add((line, str(path[-1])))
    if not places:
        return None
    line, key = chance.choice(sorted(places))
    at = chance.randrange(len(key) - 1)
    slips = {key[:at] + key[at + 1 :], key[: at + 1] + key[at:], key[:at] + key[at + 1] + key[at] + key[at + 2 :]}
    slip = chance.choice(sorted(slips - {key}))
    lines[line] = re.sub(_written(key), slip.encode(), lines[line])
    return f"{key} as {slip} on line {line + 1}", b"".join(lines)


def _written(key: str | int) -> bytes:
    return rf"\b{re.escape(str(key))}(?=[\"']?:)".encode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sample", type=int)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    verdicts = [judge(file, given.seed) for file in sample(given.folder, given.sample, given.seed)]
    for each in verdicts:
        if each.misspelt != RESTORED and (each.as_it_is != SOUND or each.key):
            print(f"{each.file.relative_to(given.folder)}: {each.misspelt or each.as_it_is}. {each.key}")
    for title, counts in (
        ("As they are", Counter(each.as_it_is.partition(":")[0] for each in verdicts)),
        ("Misspelt", Counter(each.misspelt for each in verdicts if each.misspelt)),
    ):
        print(f"\n{title}", *(f"{count:5}  {what}" for what, count in counts.most_common()), sep="\n")


if __name__ == "__main__":
    main()
