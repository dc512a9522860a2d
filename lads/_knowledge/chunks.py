"""Prose, cut by heading."""

import re
import textwrap
from collections.abc import Iterator
from pathlib import PurePosixPath

from lads._knowledge.markup import plain_markdown, plain_rst
from lads._knowledge.passages import Passage

MAX_CHARACTERS = 1500
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})")
_HASHES = re.compile(r"(#{1,6})[ \t]+(\S.*)")
_UNDERLINE = re.compile(r"([=~^\"'`*+#-])\1{2,}")
_ANCHOR = re.compile(r"\{#([\w.-]+)\}")
_LINK_LISTS = ("What's next", "Before you begin", "See also")


def chunks(name: str, text: str) -> Iterator[Passage]:
    """The sections of the file cited as `name`. A long one is cut between paragraphs, and its parts share a title."""
    file = PurePosixPath(name)
    markdown = file.suffix.lower() not in (".rst", ".txt")
    page, body = plain_markdown(text) if markdown else ("", plain_rst(text))
    trail: list[tuple[int, str]] = [(0, page)] if page else []
    for level, heading, lines in _sections(body.split("\n"), markdown=markdown):
        named = _ANCHOR.search(heading)
        heading = _ANCHOR.sub("", heading).strip()[:200]
        if heading:
            trail = [*(step for step in trail if step[0] < level), (level, heading)]
        anchor = named[1] if named else re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-"))
        title = " > ".join(dict.fromkeys(words for _, words in trail)) or file.stem
        for part in () if heading in _LINK_LISTS and page else _parts("\n".join(lines)):
            yield Passage(f"{name}#{anchor}" if anchor else name, title, part)


def _sections(lines: list[str], *, markdown: bool) -> list[tuple[int, str, list[str]]]:
    """(level, heading, lines). In reStructuredText, an underline's level is the order in which it first appears."""
    sections: list[tuple[int, str, list[str]]] = [(0, "", [])]
    underlines = ["=", "-"] if markdown else []
    fence = ""
    for line in map(str.rstrip, lines):
        body = sections[-1][2]
        marker = _FENCE.match(line) if markdown else None
        if fence or marker:
            closes = fence and line.strip().startswith(fence) and not line.strip().strip(fence[0])
            fence = "" if closes else fence or (marker[1] if marker else "")
            body.append(line)
        elif markdown and (hashes := _HASHES.fullmatch(line)):
            sections.append((len(hashes[1]), hashes[2].rstrip("#") if " #" in line else hashes[2], []))
        elif _UNDERLINE.fullmatch(line):
            stands_alone = bool(body) and bool(body[-1]) and not any(body[-2:-1])
            if stands_alone and (not markdown or line[0] in underlines):
                underlines += [] if line[0] in underlines else [line[0]]
                sections.append((underlines.index(line[0]) + 1, body.pop(), []))
        else:
            body.append(line)
    return sections


def _parts(text: str) -> Iterator[str]:
    part = ""
    for paragraph in re.split(r"\n{2,}", text.strip("\n")):
        for index, piece in enumerate(_pieces(paragraph)):
            if part and len(part) + len(piece) + 2 > MAX_CHARACTERS:
                yield part
                part = ""
            part += piece if not part else f"\n{piece}" if index else f"\n\n{piece}"
    if re.search(r"\w", part):
        yield part


def _pieces(paragraph: str) -> list[str]:
    if len(paragraph) <= MAX_CHARACTERS:
        return [paragraph]
    return [piece for line in paragraph.split("\n") for piece in textwrap.wrap(line, MAX_CHARACTERS)]
