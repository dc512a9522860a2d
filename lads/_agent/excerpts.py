"""The lines of the sources that bear most on a problem, within a budget. Small sources are shown whole."""

import math
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from lads._values.objects import Location

_WORD = re.compile(r"[A-Za-z][\w-]{2,}|\d{2,}")
_FILE_AND_LINE = re.compile(
    r"""(?<![\w.-])([\d_.-]*+[A-Za-z][\w.-]*+)["'\]]?(?::|[ ,:(]++(?:at |on |near )?line:? )(\d{1,5})\b"""
)
_REACH = 6
_ANCHOR = 6.0
_LONGEST_LINE = 600


@dataclass(frozen=True)
class Excerpt:
    """`lines` are those shown, by their numbers from 1."""

    file: str
    lines: Mapping[int, str]
    length: int

    @property
    def is_whole(self) -> bool:
        return len(self.lines) == self.length

    def __str__(self) -> str:
        # The dashes end a YAML document, so that redaction takes no file for part of the Secret before it.
        parts, last = [f"--- file {self.file}"], 0
        for number, line in (*self.lines.items(), (self.length + 1, None)):
            parts += [f"[lines {last + 1}-{number - 1} not shown]"] if number > last + 1 else []
            parts += [] if line is None else [line]
            last = number
        return "\n".join(parts)


def words_of(text: str) -> set[str]:
    """`max-conn`, `max_conn` and `maxConn` are one word."""
    return {re.sub("[_-]", "", word).lower() for word in _WORD.findall(text)}


def excerpts(
    texts: Mapping[str, str], weights: Mapping[Location, float], anchors: Iterable[Location], clues: str, budget: int
) -> list[Excerpt]:
    """A weight holds for a whole file or, with a line, for the YAML document there. `clues` are the errors' words."""
    files = {file: text.removesuffix("\n").split("\n") for file, text in texts.items()}
    wanted = words_of(clues)
    found = {file: [words_of(line) & wanted for line in lines] for file, lines in files.items()}
    counts = Counter(word for lines in found.values() for words in lines for word in words)
    marked = {*anchors, *named_lines(files, clues)}
    scores: dict[tuple[str, int], float] = {}
    for file, lines in files.items():
        hits = [min(sum(2 / counts[word] for word in words), _ANCHOR - 1) for words in found[file]]
        for index in (each.line - 1 for each in marked if each.file == file and each.line and each.line <= len(hits)):
            hits[index] = _ANCHOR
        for index, base in enumerate(_base_weights(file, lines, weights)):
            near = range(max(index - _REACH, 0), min(index + _REACH + 1, len(hits)))
            clue = max(hits[other] / (1 + abs(other - index)) for other in near)
            # A file that is no source, such as a README, earns its place by clues alone.
            if base or clue >= 2:
                scores[file, index] = base + clue * max(math.sqrt(base), 0.3) / 2
    chosen: dict[str, set[int]] = {file: set() for file in files}
    for file, index in sorted(scores, key=lambda key: -scores[key]):
        if index not in chosen[file] and budget > 0:
            new = {index, *_parents(files[file], index)} - chosen[file]
            cost = sum(min(len(files[file][each]), _LONGEST_LINE) + 4 for each in new) + len(file) * (not chosen[file])
            budget -= cost
            chosen[file] |= new
    return [
        Excerpt(file, {index + 1: _short(files[file][index]) for index in sorted(indexes)}, len(files[file]))
        for file, indexes in chosen.items()
        if indexes
    ]


def _short(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}[…]"


def _base_weights(file: str, lines: Sequence[str], weights: Mapping[Location, float]) -> list[float]:
    bases = [weights.get(Location(file), 0.0)] * len(lines)
    starts = [0, *(index for index, line in enumerate(lines) if line.startswith("---")), len(lines)]
    for place, weight in weights.items():
        if place.file == file and place.line and place.line <= len(lines):
            start = max(each for each in starts if each < place.line)
            for index in range(start, min(each for each in starts if each >= place.line)):
                bases[index] = max(bases[index], weight)
    return bases


def named_lines(files: Mapping[str, Sequence[str]], clues: str) -> Iterable[Location]:
    """A program counts the lines of its own file, which may be a block inside a manifest."""
    for name, number in list(dict.fromkeys(_FILE_AND_LINE.findall(clues)))[:20]:
        block = re.compile(rf"""\s*["']?{re.escape(name)}["']?: *\|""")
        for file, lines in files.items():
            starts = [0] if posixpath.basename(file) == name else []
            starts += [index for index, line in enumerate(lines, start=1) if block.match(line)]
            yield from (Location(file, start + int(number)) for start in starts)


def _parents(lines: Sequence[str], index: int) -> Iterable[int]:
    """The keys that a line stands under, and the kind and name of its object."""
    depth = len(lines[index]) - len(lines[index].lstrip())
    for above in range(index - 1, max(index - 2000, -1), -1):
        line = lines[above]
        if line.startswith("---"):
            yield above
            return
        indent = len(line) - len(line.lstrip())
        if line.strip() and not line.lstrip().startswith("#") and indent < depth:
            depth = indent
            yield above
        elif line.startswith(("kind:", "metadata:", "  name:")):
            yield above
