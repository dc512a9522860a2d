"""BM25 term weights. Qdrant multiplies them by each term's rarity."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

_WORD = re.compile(r"[^\W_]+")
_HUMP = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|(?<!s)s)$")
_COMMON = re.compile(
    "an|and|are|as|at|be|but|by|can|do|does|for|from|has|have|how|if|in|is|it|its|my|of|on|or|that|the|then|this|to|"
    "was|what|when|which|why|will|with|you|your|."
)
_SATURATION = 1.2
_LENGTH_WEIGHT = 0.5
_USUAL_LENGTH = 70
RELEVANT = 2
"""Of `shared_phrases`."""


def text_keywords(text: str) -> dict[int, float]:
    terms = _terms(text)
    damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * len(terms) / _USUAL_LENGTH)
    return {term: count * (_SATURATION + 1) / (count + damping) for term, count in sorted(Counter(terms).items())}


def query_keywords(query: str) -> dict[int, float]:
    return dict.fromkeys(sorted(_terms(query)), 1.0)


def shared_phrases(errors: str, texts: Sequence[str]) -> list[float]:
    """For each text, how many pairs of words it shares with the errors. A pair that many texts have counts little."""
    wanted = set(pairwise(_terms(errors)))
    found = [wanted.intersection(pairwise(_terms(text))) for text in texts]
    counts = Counter(pair for pairs in found for pair in pairs)
    return [sum(1 / counts[pair] for pair in pairs) for pairs in found]


def _terms(text: str) -> list[int]:
    """`imagePullPolicy` counts whole and as three words, so that both ways of asking find it."""
    words = []
    for word in _WORD.findall(text):
        humps = _HUMP.findall(word) if word.isascii() else []
        words += [word.lower(), *(hump.lower() for hump in humps if len(humps) > 1)]
    return [zlib.crc32(_ENDING.sub("", word).encode()) for word in words if not _COMMON.fullmatch(word)]
