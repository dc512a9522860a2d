"""Finding the documents in a folder, and cutting them into passages by heading.

llama-index's splitters are not used: they take 2.8 s to import, and the notes are cut in each fix that asks a model.
"""

import os
import re
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path, PurePosixPath

from lads._clients.cache import bundled
from lads._clients.search_index import Passage
from lads._sources.text import decode
from lads._values.errors import InputError

SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".txt")
MAX_BYTES = 2_000_000
MAX_CHARACTERS = 1500
_NOT_DOCUMENTS = ("node_modules", "vendor", "site-packages")
_ANCHOR = re.compile(r"\{#([\w.-]+)\}")
_FRONT_MATTER = re.compile(r"\A\s*(---|\+\+\+)[ \t]*\n(?=[\w#])(.*?)\n\1[ \t]*(?:\n|\Z)", re.DOTALL)
_TITLE = re.compile(r"^title[ \t]*[:=](.+)$", re.MULTILINE)
_HIDDEN = re.compile(
    r"<!--(?:(?!<!--).)*?-->|\{\{< *(comment|mermaid) *>\}\}(?:(?!\{\{< *\1).)*?\{\{< */ *\1 *>\}\}", re.DOTALL
)
_CODE = re.compile(
    r"\{\{< *(highlight|tab(?= [^{}]{0,200}codelang=))[^{}]{0,200}>\}\}((?:(?!\{\{< *\1).)*?)\{\{< */ *\1 *>\}\}",
    re.DOTALL,
)
_SHORTCODE = re.compile(r"\{\{[<%]\s{0,9}(/?[\w-]{0,40})([^{}]{0,600}?)[>%]\}\}")
_LINK = re.compile(r"!?\[([^\[\]]{0,300})\]\([^()\s]{0,500}\)")
_RST_ROLE = re.compile(r":[\w:]{1,20}:`~?([^`<]{1,200}?)(?: ?<[^`>]{1,300}>)?`")
_RST_LINK = re.compile(r"`([^`<]{1,200}?)\s<[^`>]{1,500}>`__?")
_RST_DIRECTIVE = re.compile(r"^[ \t]*\.\. (?:_.*|[\w:-]+::.*)$", re.MULTILINE)
_RST_HEADING = re.compile(r"(?:\A\n?|(?<=\n\n))(?:[=~^\"'`*+#-]{3,}\n)?(.+)\n([=~^\"'`*+#-])\2{2,} *$", re.MULTILINE)
_LINK_LISTS = {"whatsnext": "What's next", "prerequisites": "Before you begin", "seealso": "See also"}

Section = tuple[int, str, str]  # level, heading, text


def bundled_notes() -> list[Passage]:
    files = documents(bundled("knowledge") / "notes")
    return [passage for name, text in files for passage in chunks(f"knowledge/notes/{name}", text or "")]


def documents(root: Path) -> Iterator[tuple[str, str | None]]:
    """Each document's path below `root` (or its name, if `root` is the file), and its text.

    The text is None for one that is too large, is binary, or is a link that leaves the folder.
    """
    try:
        if not root.is_dir():
            if root.suffix.lower() in SUFFIXES:
                yield root.name, _text(root)
            return
        english = root / "content" / "en"  # a Hugo site holds each page in many languages
        start = english if english.is_dir() and english.resolve().is_relative_to(root.resolve()) else root
        for folder, subfolders, names in os.walk(start, onerror=_raise):
            subfolders[:] = sorted(name for name in subfolders if name[0] != "." and name not in _NOT_DOCUMENTS)
            for file in (Path(folder, name) for name in sorted(names) if name[0] != "."):
                if file.suffix.lower() in SUFFIXES:
                    inside = file.is_file() and file.resolve().is_relative_to(root.resolve())
                    name = file.relative_to(start).as_posix().encode(errors="replace").decode()
                    yield name, _text(file) if inside else None
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from error


def _text(file: Path) -> str | None:
    if not file.is_file() or file.stat().st_size > MAX_BYTES:
        return None
    try:
        return decode(file.read_bytes(), str(file))
    except InputError:
        return None


def _raise(error: OSError) -> None:
    raise error


def chunks(name: str, text: str) -> Iterator[Passage]:
    """The sections of the file cited as `name`. A long one is cut between paragraphs, and its parts share a title."""
    file = PurePosixPath(name)
    page = ""
    is_rst = file.suffix.lower() in (".rst", ".txt")
    if not is_rst and (front := _FRONT_MATTER.match(text)):
        named = _TITLE.search(front[2])
        page, text = named[1].strip(" \t\"'>|") if named else "", text[front.end() :]
    text = "\n".join(line.rstrip() for line in text.split("\n"))
    trail = {0: page} if page else {}
    for level, marked, body in _rst_sections(text) if is_rst else _markdown_sections(text):
        if heading := _ANCHOR.sub("", marked).strip()[:200]:
            trail = {above: words for above, words in trail.items() if above < level} | {level: heading}
        if page and heading in _LINK_LISTS.values():
            continue
        named = _ANCHOR.search(marked)
        anchor = named[1] if named else re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-"))
        title = " > ".join(dict.fromkeys(trail.values())) or file.stem
        yield from (Passage(f"{name}#{anchor}" if anchor else name, title, part) for part in _parts(body))


def _markdown_sections(text: str) -> Iterator[Section]:
    from markdown_it import MarkdownIt

    text = _CODE.sub(lambda code: "\n```\n" + code[2].strip("\n") + "\n```\n", _HIDDEN.sub("", text))
    text = _LINK.sub(r"\1", _SHORTCODE.sub(_expanded, text))
    lines = [line.rstrip() for line in text.split("\n")]
    tokens = MarkdownIt("zero").enable(["heading", "lheading", "fence", "hr"]).disable("inline").parse(text)
    level, heading, start = 0, "", 0
    for token, content in pairwise(tokens):
        if token.type == "heading_open" and token.map:
            yield level, heading, "\n".join(lines[start : token.map[0]])
            level, heading, start = int(token.tag[1]), content.content, token.map[1]
    yield level, heading, "\n".join(lines[start:])


def _expanded(shortcode: re.Match[str]) -> str:
    """A Hugo shortcode's words, where it stands for some."""
    name, arguments = shortcode[1], dict(re.findall(r'(\w+)="([^"]*)"', shortcode[2]))
    if name == "heading":
        key = shortcode[2].strip(' "')
        return _LINK_LISTS.get(key, key.capitalize())
    if name in ("note", "caution", "warning"):
        return f"{name.capitalize()}:"
    return str(arguments.get("text") or arguments.get("term_id", "")) if name == "glossary_tooltip" else ""


def _rst_sections(text: str) -> Iterator[Section]:
    """An underline's level is the order in which it first appears."""
    opening, *rest = _RST_HEADING.split(_RST_DIRECTIVE.sub("", _RST_LINK.sub(r"\1", _RST_ROLE.sub(r"\1", text))))
    levels = list(dict.fromkeys(rest[1::3]))
    yield 0, "", opening
    for heading, underline, body in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        yield levels.index(underline) + 1, heading, body


def _parts(text: str) -> Iterator[str]:
    part = ""
    for paragraph in re.split(r"\n{2,}", text.strip("\n")):
        pieces = [paragraph]
        if len(paragraph) > MAX_CHARACTERS:
            pieces = [piece for line in paragraph.split("\n") for piece in textwrap.wrap(line, MAX_CHARACTERS)]
        for index, piece in enumerate(pieces):
            if part and len(part) + len(piece) + 2 > MAX_CHARACTERS:
                yield part
                part = ""
            part += piece if not part else f"\n{piece}" if index else f"\n\n{piece}"
    if re.search(r"\w", part):
        yield part
