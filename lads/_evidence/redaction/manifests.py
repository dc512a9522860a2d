"""The secrets in Kubernetes objects, and the names that a diagnosis cannot do without.

Parsed data is read by its fields. A manifest, a template, a kustomization, a diff, or JSON that an error quotes is
read by lines and indentation, since the files that lads is asked about often do not parse.
"""

import base64
import contextlib
import re
from collections.abc import Container, Iterator
from itertools import pairwise
from typing import Any

from lads._evidence.redaction import naming
from lads._evidence.redaction.naming import Span
from lads._evidence.redaction.patterns import is_secret, is_value_key, scalar_at, shaped_secrets
from lads._values.objects import FieldPath, leaves

_NOT_DATA = ("apiVersion", "kind", "metadata", "type", "immutable", "status", "sops")
_LABELS = ("labels", "matchLabels", "selector", "nodeSelector")
_NAME_FIELDS = ("name", "namespace", "secretName", "serviceAccountName", "serviceName", "claimName")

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

_Line = re.Match[str]


def _is_secret_kind(kind: object) -> bool:
    return isinstance(kind, str) and naming.is_spelt_like(kind, "secret")


def _is_data_key(key: object) -> bool:
    return any(naming.is_spelt_like(str(key), meant) for meant in ("data", "stringdata"))


def _is_data(parent: Any, step: Any) -> bool:
    """Whatever a Secret holds besides its name and type is data, however its key is spelt."""
    if not isinstance(parent, dict) or step in _NOT_DATA or naming.is_spelt_like(str(step), "metadata"):
        return False
    if not _is_secret_kind(parent.get("kind")):
        return bool(step == "stringData")
    return _is_data_key(step) or ("metadata" in parent and step not in ("name", "namespace", "labels", "annotations"))


def secret_fields(data: Any, secret_names: Container[str], path: FieldPath = ()) -> Iterator[tuple[FieldPath, str]]:
    """Each field whose whole value is a secret, with that value as text."""
    children = data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list | tuple) else ()
    for step, child in children:
        if _is_data(data, step):
            for place, value in leaves(child, (*path, step)):
                if _is_scalar(value) and value != "":
                    yield place, str(value)
        elif _is_scalar(child):
            is_entry = isinstance(step, str) and path and naming.is_secret_entry(str(path[-1]), step, str(child))
            if is_entry or any(is_secret(name, str(child), secret_names) for name in _names_for(data, step, path)):
                yield (*path, step), str(child)
        elif step not in _LABELS:
            yield from secret_fields(child, secret_names, (*path, step))


def _names_for(parent: Any, step: Any, path: FieldPath) -> list[str]:
    """What a scalar is called: by its key, by its env entry, or by the flag before it."""
    if isinstance(parent, dict):
        if is_value_key(str(step)):
            patched = ["password"] if re.match(r"/stringData/", str(parent.get("path"))) else []
            return [*(str(parent[key]) for key in ("name", "key", "path") if key in parent), *patched]
        return [] if step == "secretKey" and "remoteRef" in parent else [str(step)]
    flag = str(parent[step - 1]) if step else ""
    if str(parent[step]).startswith("--"):
        return []
    if re.fullmatch(r"--?[\w.-]+", flag):
        return [flag]
    return [str(key) for key in path[-1:] if str(key).lower().endswith(("passwords", "tokens", "keys", "key"))]


def command_secrets(data: Any) -> Iterator[str]:
    """A flag such as `-p` is known by its program, which is another item of the list, or of `command`."""
    if isinstance(data, dict):
        words = [word for key in ("command", "args") if isinstance(data.get(key), list) for word in data[key]]
        line = " ".join(map(str, words))
        yield from (line[start:end] for start, end in (shaped_secrets(line) if words else ()))
    for child in data.values() if isinstance(data, dict) else data if isinstance(data, list | tuple) else ():
        yield from command_secrets(child)


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str | int | float) and not isinstance(value, bool)


def decoded(encoded: str) -> str:
    """The text that a Secret's `data` value stands for, or nothing if it is not base64 of text."""
    with contextlib.suppress(ValueError):
        text = base64.b64decode("".join(encoded.split()) + "==", validate=False).decode()
        return text if "".join(text.split()).isprintable() else ""
    return ""


def public_names(data: Any) -> Iterator[str]:
    """Names of objects, containers, labels and images. A Secret often repeats one, as its user or its database."""
    for path, value in leaves(data):
        if not (path and isinstance(value, str)) or "data" in path or "stringData" in path or naming.is_random(value):
            continue
        if path[-1] in _NAME_FIELDS or (len(path) > 1 and path[-2] in _LABELS):
            yield value
        elif path[-1] == "image":
            yield from re.split(r"[/:@]", value)


def names_of_secrets(data: Any) -> Iterator[str]:
    """The names of the Secrets and of the keys that an object defines or refers to."""
    is_secret_object = isinstance(data, dict) and data.get("kind") == "Secret"
    for path, value in leaves(data):
        if is_secret_object and len(path) == 2 and path[0] in ("data", "stringData"):
            yield str(path[1])
        elif (is_secret_object and path == ("metadata", "name")) or _refers_to_secret(path):
            yield str(value)


def _refers_to_secret(path: FieldPath) -> bool:
    return path[-1:] in (("secretName",), ("existingSecret",)) or (
        len(path) > 1 and path[-2] in ("secretKeyRef", "secretRef")
    )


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
        if key.lower() == "kind" and _is_secret_kind(line["rest"].partition(" #")[0].strip("\"', ")):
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


def _depth(line: _Line) -> int:
    return len(line["margin"].lstrip("\ufeff").expandtabs(2))


def _has_no_depth(line: _Line) -> bool:
    return bool(line["comment"]) or (not line["key"] and line["rest"].startswith("{{"))


def _end_of_block(lines: list[_Line], at: int) -> int:
    depth, end = _depth(lines[at]), at + 1
    while end < len(lines) and not lines[end][0].startswith("---"):
        if _depth(lines[end]) <= depth and not _has_no_depth(lines[end]):
            break
        end += 1
    return end


def _extent(lines: list[_Line], at: int, earliest: int) -> tuple[int, int]:
    """The lines of the object whose `kind` is at `at`. A `kind` that is one column off is still at the top."""
    depth = _depth(lines[at])

    def is_outside(line: _Line) -> bool:
        if _has_no_depth(line):
            return False
        is_level = _depth(line) <= depth
        is_other = is_level and (line["key"] == "kind" or (not line["key"] and " " in line["rest"]))
        is_brace = _depth(line) < depth and line["rest"].startswith(("{", "}"))
        return line[0].startswith("---") or _depth(line) < depth - 1 or is_other or is_brace

    def opens_item(line: _Line) -> bool:
        return _depth(line) == depth and "-" in line["margin"] and line["key"] == "apiVersion"

    first, last = at, at + 1
    while first > earliest and not opens_item(lines[first]) and not is_outside(lines[first - 1]):
        first -= 1
    while last < len(lines) and not opens_item(lines[last]) and not is_outside(lines[last]):
        last += 1
    return first, last


def _of_object(text: str, lines: list[_Line], depth: int) -> Iterator[Span]:
    """Whatever a Secret holds besides its name and type is data, however its key is spelt or indented."""
    level = [line for line in lines if _depth(line) <= depth and not _has_no_depth(line)]
    is_object = any(line["key"] == "metadata" for line in level)  # and not a reference to one
    data, is_data = [], False
    for line in lines:
        key, is_level = line["key"] or "", _depth(line) <= depth and not _has_no_depth(line)
        opens = bool(key) and not line["comment"] and line["rest"][:1] in ("", "#", "{", "&")
        if opens and _is_data_key(key):
            is_data = True
        elif is_level and key in _NOT_DATA:
            is_data = False
        elif is_level and opens:
            is_data = is_object and not naming.is_spelt_like(key, "metadata")
        elif is_data and not (is_level and " " in line["rest"]):
            data.append(line)
    yield from _values(text, data)


def _values(text: str, lines: list[_Line]) -> Iterator[Span]:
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


def _literals(text: str, lines: list[_Line]) -> Iterator[Span]:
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
            kinds.setdefault(around[-1], set()).add(_is_secret_kind(token["kind"]))
        elif token[0] == "{":
            around.append(token.start())
        elif token[0] != "}":
            places.append((token.start(), around[-1]))
        elif len(around) > 1:
            around.pop()
    return {place for place, holder in places if kinds.get(holder) == {False}}
