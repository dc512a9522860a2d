"""Finding and decoding the documents in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from lads._clients.cache import bundled
from lads._knowledge.chunks import chunks
from lads._knowledge.passages import Passage
from lads._sources.text import decode
from lads._values.errors import InputError

SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".txt")
MAX_BYTES = 2_000_000
_NOT_DOCUMENTS = ("node_modules", "vendor", "site-packages")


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
