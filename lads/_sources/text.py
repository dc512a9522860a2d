"""A file's bytes as text with plain line feeds and back again, and the diff between two versions of them."""

import base64
import contextlib
import difflib
import hashlib
import json
import re
import string
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate

from lads._values.errors import EditError, InputError

_LINE_END = re.compile(r"\r\n?|\n")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def decode(data: bytes, name: str = "the input") -> str:
    """As kubectl reads it: Unicode, with U+FFFD for a byte that is not. Every line end becomes a line feed."""
    text = data.decode(json.detect_encoding(data), "replace")
    if "\0" in text:
        raise InputError(f"{name} is not text. Save it as UTF-8")
    return with_line_feeds(text)


def with_line_feeds(text: str) -> str:
    return _LINE_END.sub("\n", text) if "\r" in text else text


def encode_like(old: bytes, text: str) -> bytes:
    """`text` saved as `old` was. Lines that stay keep their bytes, even where line ends are mixed."""
    codec = json.detect_encoding(old)
    with contextlib.suppress(UnicodeError):
        raw = old.decode(codec, "surrogateescape")
        new = _with_line_ends(raw, with_line_feeds(text.removeprefix("\ufeff")))
        unread = re.findall("[\udc80-\udcff]", raw)
        if raw.encode(codec, "surrogateescape") == old and (not unread or len(unread) == new.count("\ufffd")):
            new.encode()  # Refuses half of a surrogate pair.
            parts = new.split("\ufffd", len(unread))
            return "".join(map(str.__add__, parts, [*unread, ""])).encode(codec, "surrogateescape")
    raise EditError("the file's encoding cannot hold the new text. Save the file as UTF-8")


def _with_line_ends(raw: str, text: str) -> str:
    if "\r" not in raw:
        return text
    ends = _LINE_END.findall(raw)
    *lines, rest = text.split("\n")
    new_ends = [Counter(ends).most_common(1)[0][0]] * len(lines)
    if len(set(ends)) > 1:
        matcher = difflib.SequenceMatcher(None, _LINE_END.split(raw)[:-1], lines)
        for _, old_from, old_to, new_from, new_to in matcher.get_opcodes():
            for was, now in zip(range(old_from, old_to), range(new_from, new_to), strict=False):
                new_ends[now] = ends[was]
    return "".join(map(str.__add__, lines, new_ends)) + rest


def line_before(old: str, new: str, number: int) -> str:
    """What stood in the place of a line of `new`, counted from 1. Empty unless it was replaced one for one."""
    before = old.split("\n")
    for tag, old_from, old_to, new_from, new_to in difflib.SequenceMatcher(None, before, new.split("\n")).get_opcodes():
        if tag == "replace" and new_from < number <= new_to and old_to - old_from == new_to - new_from:
            return before[old_from + number - 1 - new_from].strip()
    return ""


def file_diff(file: str, old: bytes | None, new: bytes | None) -> str:
    """Always lines of text, which can be read and redacted. None stands for no file."""
    before, after = _quoted(f"a/{file}"), _quoted(f"b/{file}")
    tab = "\t" if " " in file else ""
    old_text, new_text = (data.decode() if _is_utf8(data) else decode(data) for data in (old or b"", new or b""))
    lines = difflib.unified_diff(
        _LINE.findall(old_text),
        _LINE.findall(new_text),
        "/dev/null" if old is None else before + tab,
        "/dev/null" if new is None else after + tab,
    )
    body = "".join(line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines)
    return _header(file, old, new) + body


def file_patch(file: str, old: bytes | None, new: bytes | None) -> str:
    """For `git apply`: the diff, or Git's binary form if the file is not UTF-8. That holds only the new lines."""
    if _is_utf8(old or b""):
        return file_diff(file, old, new)
    kind, data = ("delta", b"".join(_delta(old, new))) if old and new else ("literal", b"")
    packed, lengths = zlib.compress(data), string.ascii_uppercase + string.ascii_lowercase
    rows = (packed[start : start + len(lengths)] for start in range(0, len(packed), len(lengths)))
    body = "".join(f"{lengths[len(row) - 1]}{base64.b85encode(row, pad=True).decode()}\n" for row in rows)
    index = f"index {_blob_id(old)}..{_blob_id(new)}\n"
    return f"{_header(file, old, new)}{index}GIT binary patch\n{kind} {len(data)}\n{body}\n"


def _delta(old: bytes, new: bytes) -> Iterator[bytes]:
    """See "Deltified representation" in gitformat-pack(5)."""
    for size in (len(old), len(new)):
        yield bytes([size & 127 | 128, size >> 7 & 127 | 128, size >> 14 & 127 | 128, size >> 21])
    old_lines, new_lines = old.splitlines(keepends=True), new.splitlines(keepends=True)
    starts = [0, *accumulate(map(len, old_lines))]
    for tag, old_from, _, new_from, new_to in difflib.SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        run = b"".join(new_lines[new_from:new_to])
        if tag == "equal":
            yield b"\xff" + starts[old_from].to_bytes(4, "little") + len(run).to_bytes(3, "little")
        else:
            yield from (bytes([len(run[at : at + 127])]) + run[at : at + 127] for at in range(0, len(run), 127))


def _header(file: str, old: bytes | None, new: bytes | None) -> str:
    mode = "new file mode 100644\n" if old is None else "deleted file mode 100644\n" if new is None else ""
    return f"diff --git {_quoted(f'a/{file}')} {_quoted(f'b/{file}')}\n{mode}"


def _is_utf8(data: bytes) -> bool:
    return b"\0" not in data and data.decode(errors="replace").encode() == data


def _blob_id(data: bytes | None) -> str:
    if data is None:
        return "0" * 40
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def _quoted(name: str) -> str:
    escaped = re.sub(r'["\\\x00-\x1f]', lambda found: f"\\{ord(found[0]):03o}", name)
    return name if escaped == name else f'"{escaped}"'


def is_text(data: bytes) -> bool:
    with contextlib.suppress(InputError):
        return decode(data).count("\ufffd") <= 8 + len(data) // 10
    return False
