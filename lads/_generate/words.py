"""The words of intents and of keys, brought to one form so that they can be compared."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

from lads._clients.cache import bundled
from lads._sources.text import decode
from lads._sources.yaml_documents import load_documents
from lads._values.errors import InputError
from lads._values.objects import Json, lookup

HINTED, EARLIER = 0.7, 0.4
"""What a term counts for if it is only hinted at, or said only in an earlier clause. One that is said counts 1."""

_FORMAT = 1
_PART = re.compile(r"[A-Z]+s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z][a-z0-9]*")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|(?<!s)(?<!ttp)s)$")


@dataclass(frozen=True)
class Vocabulary:
    same: dict[str, re.Pattern[str]]
    hints: dict[str, re.Pattern[str]]
    filler: frozenset[str]
    neutral: frozenset[str]
    families: list[list[str]]
    means: dict[str, str]
    telling: frozenset[str]
    verbs: dict[str, list[str]]
    groups: dict[str, str]


def read_data(file: Path) -> Json:
    documents = load_documents(decode(file.read_bytes(), str(file)), str(file))
    if lookup(documents, (0, "format")) != _FORMAT:
        raise InputError(f"{file}: this version of lads reads only `format: {_FORMAT}`")
    data: Json = documents[0]
    return data


@functools.cache
def vocabulary() -> Vocabulary:
    data = read_data(bundled("knowledge") / "intents" / "vocabulary.yaml")
    same, hints = (
        {word: re.compile(rf"\b(?:{pattern})\b") for word, pattern in data[table].items()}
        for table in ("same", "hints")
    )
    filler, neutral, telling = (frozenset(map(stem, data[name].split())) for name in ("filler", "neutral", "telling"))
    groups = {name: group for group, names in data["groups"].items() for name in names.split()}
    return Vocabulary(same, hints, filler, neutral, data["families"], data["means"], telling, data["verbs"], groups)


def stem(word: str) -> str:
    return _ENDING.sub("", word)


def spelled_out(text: str) -> str:
    spelled = " ".join(_PART.findall(text)).lower()
    for word, pattern in vocabulary().same.items():
        spelled = pattern.sub(word, spelled)
    return spelled


@functools.lru_cache(maxsize=20_000)
def terms(text: str) -> frozenset[str]:
    """`podDisruptionBudget.minAvailable` and "a PDB's minimum available" give the same ones."""
    return frozenset(map(stem, spelled_out(text).split())) - vocabulary().filler


def hinted(text: str) -> frozenset[str]:
    spelled = spelled_out(text)
    return frozenset(stem(word) for word, pattern in vocabulary().hints.items() if pattern.search(spelled))


def says(pattern: str, text: str) -> bool:
    """Whether the text holds the pattern as whole words, in any case."""
    return re.search(rf"(?<!\w)(?:{pattern})(?!\w)", text, re.IGNORECASE) is not None
