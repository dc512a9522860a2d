"""What retrieval works on and returns."""

from collections.abc import Sequence
from dataclasses import dataclass

_GIST_WORDS = 24


@dataclass(frozen=True)
class Passage:
    """`source` is the citation. `score` is from 0 to 1, and 1 for a passage that was fetched by name."""

    source: str
    title: str
    text: str
    score: float = 1.0


@dataclass(frozen=True)
class Added:
    """Counts of files, then the passages that the source now has, and the files that could not be used."""

    origin: str
    new: int
    changed: int
    deleted: int
    unchanged: int
    passages: int
    skipped: tuple[str, ...] = ()


def gists(passages: Sequence[Passage]) -> list[str]:
    """What to embed for each: its section's title and opening. Time goes by the word, and keywords cover the rest."""
    openings: dict[tuple[str, str], str] = {}
    for passage in passages:
        opening = " ".join(passage.text.split()[:_GIST_WORDS])[: _GIST_WORDS * 8]
        openings.setdefault((passage.source, passage.title), f"{passage.title}. {opening}")
    return [openings[passage.source, passage.title] for passage in passages]
