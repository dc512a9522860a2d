"""The values of Secrets in a text: a manifest, a template, a kustomization, a diff, or JSON that an error quotes.

It goes by lines and indentation, since the files that lads is asked about often do not parse.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from lads._evidence.redaction import naming
from lads._evidence.redaction.assignments import Span, scalar_at
from lads._evidence.redaction.fields import NOT_DATA, is_data_key, is_secret_kind

_LINE = re.compile(
    r"""^(?P<margin>[ \t+>\ufeff-]*+)(?P<comment>\#[ #]*+)?+
    (?:["']?(?P<key>(?:[\w./-]|\{\{[^}\n]{1,200}+\}\})++)["']?[ ]*+:(?:[ \t]++|(?=\r?$)))?(?P<rest>[^\r\n]*+)""",
    re.MULTILINE | re.VERBOSE,
)
_WORTH_READING = re.compile(r"(?i)kind[\"' ]*+:[ \"']*+s[ecr]{2}|string_?data|secretGenerator")
_SECRET_KIND = re.compile(r"""kind\\*+["']?: ?\\*+["']?Secret(?![\w-])""")
_DOCUMENT_BREAK = re.compile(r"^(?:---|- apiVersion:)", re.MULTILINE)
_DATA_MAP = re.compile(r"""\b(?i:data|string_?data)\\*+"?: ?(?:\{(?!\{)|map\[)""")
_BRACE_KIND_OR_DATA = re.compile(r"""[{}]|\bkind\\*+["']?: ?\\*+["']?(?P<kind>\w++)|\bdata\\*+"?:""")
_MAP_ENTRY = re.compile(r"""(?:\\*+["'])?+[,\s]*+(?:\\*+["'])?+[\w.-]++(?:\\*+["'])?+: ?""")
_LITERAL = re.compile(r"""(?P<quote>["']?)[\w.-]++=""")
_FLOW_LITERAL = re.compile(r"""[\[,]\s*+(?:"[\w.-]++=([^"]++)|'[\w.-]++=([^']++)|[\w.-]++=([^,\]\n]++))""")
_FLOW_LITERALS = re.compile(r"literals[\"']?:\s*+(\[[^\]]*+\])")
_OPENS_A_MAP = re.compile(
    r"^(?P<margin>[ ]*+)(?P<key>[\w.-]++):[ ]*+(?:\r?\n[ ]*+(?:#[^\n]*+)?(?=\r?\n)){0,20}+\r?\n(?=(?P<indent>[ ]++))",
    re.M,
)
_GENERATOR = re.compile(r"^secretGenerator:.*\n(?:[ #\r-].*\n?|\n)*+", re.MULTILINE)
_GENERATOR_FILES = re.compile(r"\b(?:files|envs?):(.*+(?:\n[ ]*+-[ ][^:\n]*+$)*+)", re.MULTILINE)

Line = re.Match[str]


def secret_data(text: str) -> Iterator[Span]:
    yield from _entries(text)
    if not _WORTH_READING.search(text) and not _SECRET_KIND.search(text):
        return
    lines = [line for line in _LINE.finditer(text) if line["key"] or line["rest"] or line[0].startswith("---")]
    covered = 0
    for at, line in enumerate(lines):
        key = line["key"] or ""
        if at < covered or (line["comment"] and key != "stringData"):
            continue
        if key.lower() == "kind" and is_secret_kind(line["rest"].partition(" #")[0].strip("\"', ")):
            first, covered = _extent(lines, at, covered)
            yield from _of_object(text, lines[first:covered], _depth(line))
        elif key.lower() == "stringdata":
            covered = _end_of_block(lines, at)
            yield from _values(text, lines[at + 1 : covered])
        elif key.lower() == "secretgenerator":
            covered = _end_of_block(lines, at)
            yield from _literals(text, lines[at:covered])
    yield from _in_flow_style(text)


def generator_files(text: str) -> Iterator[str]:
    """The names of the files that a kustomization makes Secrets of."""
    for block in _GENERATOR.finditer(text) if "secretGenerator" in text else ():
        for listed in _GENERATOR_FILES.finditer(block[0]):
            yield from (
                word.rpartition("/")[2] for word in re.findall(r"(?<![\w./-])[\w./][\w./-]*+(?![=:])", listed[1])
            )


def _entries(text: str) -> Iterator[Span]:
    """The values directly under a key that says what they are."""
    for opening in _OPENS_A_MAP.finditer(text):
        if not (naming.holds_secrets(opening["key"]) or naming.is_secret_name(opening["key"])):
            continue
        indent, end = len(opening["indent"]), 0
        for line in _LINE.finditer(text, opening.end()) if indent > len(opening["margin"]) else ():
            if line.start() < end or line["comment"] or not line[0].strip():
                continue
            if _depth(line) < indent:
                break
            if line["key"] and line["margin"] == opening["indent"]:
                start, end = scalar_at(text, line.start("rest"), whole_line=True)
                if naming.is_secret_entry(opening["key"], line["key"], text[start:end]):
                    yield start, end


def _depth(line: Line) -> int:
    return len(line["margin"].lstrip("\ufeff").expandtabs(2))


def _has_no_depth(line: Line) -> bool:
    return bool(line["comment"]) or (not line["key"] and line["rest"].startswith("{{"))


def _end_of_block(lines: list[Line], at: int) -> int:
    depth, end = _depth(lines[at]), at + 1
    while end < len(lines) and not lines[end][0].startswith("---"):
        if _depth(lines[end]) <= depth and not _has_no_depth(lines[end]):
            break
        end += 1
    return end


def _extent(lines: list[Line], at: int, earliest: int) -> tuple[int, int]:
    """The lines of the object whose `kind` is at `at`. A `kind` that is one column off is still at the top."""
    depth = _depth(lines[at])

    def is_outside(line: Line) -> bool:
        if _has_no_depth(line):
            return False
        is_level = _depth(line) <= depth
        is_other = is_level and (line["key"] == "kind" or (not line["key"] and " " in line["rest"]))
        is_brace = _depth(line) < depth and line["rest"].startswith(("{", "}"))
        return line[0].startswith("---") or _depth(line) < depth - 1 or is_other or is_brace

    def opens_item(line: Line) -> bool:
        return _depth(line) == depth and "-" in line["margin"] and line["key"] == "apiVersion"

    first, last = at, at + 1
    while first > earliest and not opens_item(lines[first]) and not is_outside(lines[first - 1]):
        first -= 1
    while last < len(lines) and not opens_item(lines[last]) and not is_outside(lines[last]):
        last += 1
    return first, last


def _of_object(text: str, lines: list[Line], depth: int) -> Iterator[Span]:
    """Whatever a Secret holds besides its name and type is data, however its key is spelt or indented."""
    level = [line for line in lines if _depth(line) <= depth and not _has_no_depth(line)]
    is_object = any(line["key"] == "metadata" for line in level)  # and not a reference to one
    data, is_data = [], False
    for line in lines:
        key, is_level = line["key"] or "", _depth(line) <= depth and not _has_no_depth(line)
        opens = bool(key) and not line["comment"] and line["rest"][:1] in ("", "#", "{", "&")
        if opens and is_data_key(key):
            is_data = True
        elif is_level and key in NOT_DATA:
            is_data = False
        elif is_level and opens:
            is_data = is_object and not naming.is_spelt_like(key, "metadata")
        elif is_data and not (is_level and " " in line["rest"]):
            data.append(line)
    yield from _values(text, data)


def _values(text: str, lines: list[Line]) -> Iterator[Span]:
    end = 0
    for line in lines:
        start = line.start("rest")
        if start < end or (not line["key"] and (line["comment"] or not line["rest"].strip("[]{}, "))):
            continue
        if not line["key"] and (stray := re.match(r"[\w.-]+[:=](?!=|$)", line["rest"])):
            start += stray.end() if naming.is_secret_name(stray[0][:-1]) else 0
        start, end = scalar_at(text, start, whole_line=True)
        if start == end and line["rest"].startswith(("{", "[")):
            start, end = line.span("rest")
        yield start, end


def _literals(text: str, lines: list[Line]) -> Iterator[Span]:
    end = 0
    for line in lines:
        if line.start("rest") < end:
            continue
        start, end = scalar_at(text, line.start("rest"), whole_line=True)
        if literal := _LITERAL.match(text, start, end):
            quoted = text[literal.end() : end]
            edge = len(quoted) > 1 and quoted[0] == quoted[-1] and quoted[0] in "\"'"
            yield literal.end() + edge, end - edge
    for listed in _FLOW_LITERALS.finditer(text, lines[0].start(), lines[-1].end()):
        for literal in _FLOW_LITERAL.finditer(text, *listed.span(1)):
            yield literal.span(literal.lastindex or 0)


def _in_flow_style(text: str) -> Iterator[Span]:
    edges = [0, *(match.start() for match in _DOCUMENT_BREAK.finditer(text)), len(text)]
    for end, last in pairwise(edges):
        if not _SECRET_KIND.search(text, end, last):
            continue
        of_other_kinds = _data_of_other_kinds(text, end, last)
        while opening := _DATA_MAP.search(text, end, last):
            end = opening.end()
            if opening.start() in of_other_kinds:
                continue
            while entry := _MAP_ENTRY.match(text, end, last):
                start, end = scalar_at(text, entry.end(), whole_line=False)
                yield start, end


def _data_of_other_kinds(text: str, first: int, last: int) -> set[int]:
    """Where `data` stands between the same braces as a `kind` that is not Secret."""
    around, kinds, places = [-1], dict[int, set[bool]](), []
    for token in _BRACE_KIND_OR_DATA.finditer(text, first, last):
        if token["kind"]:
            kinds.setdefault(around[-1], set()).add(is_secret_kind(token["kind"]))
        elif token[0] == "{":
            around.append(token.start())
        elif token[0] != "}":
            places.append((token.start(), around[-1]))
        elif len(around) > 1:
            around.pop()
    return {place for place, holder in places if kinds.get(holder) == {False}}
