"""Secrets that a text gives away by naming them: `key=value`, `key: value`, `key value`, JSON, XML, flags, env entries.

Every pattern starts at the edge of a word and never backtracks far, so the time taken is linear in the text.
"""

import re
from collections.abc import Container, Iterator

from lads._evidence.redaction import naming

Span = tuple[int, int]

_NAME = r"(?P<name>[\w./-]{1,160}+)"
_QUOTE = r"""(?:\\{0,7}+["'])?+"""
_ASSIGNMENT = re.compile(
    rf"(?<![\w./-]){_NAME}(?P<close>{_QUOTE}(?:\](?:\.value)?)?)[ \t]{{0,40}}+(?P<sign>:=|=>|=(?!=)|:)(?P<gap>[ \t]*+)"
)
_FLAG = re.compile(
    rf"""(?<![\w-])(?P<name>--?[A-Za-z][\w.-]{{1,80}}+|requirepass|masterauth){_QUOTE}
    (?:,\s{{0,80}}+|\r?\n[ ]{{0,80}}+-[ ]++|[ \t]++)(?!{_QUOTE}-)""",
    re.VERBOSE,
)
# Comments, a template's conditions and a diff's margin may come between an entry's name and its value.
_BETWEEN_FIELDS = (
    rf"{_QUOTE}(?:[,\s]++|(?<=\n)[+-]|\#[^\n]{{0,200}}+|\{{\{{[^}}\n]{{0,200}}+\}}\}}|-[ ]){{1,12}}+{_QUOTE}"
)
_ENV_ENTRY = re.compile(
    rf"\b(?i:[name]{{3,5}}|key|path){_QUOTE}[ ]?[:=][ ]*+{_QUOTE}{_NAME}"
    rf"(?={_BETWEEN_FIELDS}(?P<field>\w{{3,9}}+){_QUOTE}[ ]?[:=][ ]*+())"
)
_IN_CODE = (
    re.compile(rf"""<{_NAME}(?:[ ][^<>\n]{{0,200}}+)?>(?:<!\[CDATA\[)?(?P<value>[^<\n]{{1,500}}?)(?:\]\]>)?</"""),
    re.compile(rf"""(?:<name>|(?:name|key)="){_NAME}(?:</name>\s{{0,80}}+<value>|">)(?P<value>[^<\n]{{1,500}}+)</"""),
    re.compile(rf"""\([ ]?["']{_NAME}["'],[ ]?(?P<quote>["'])(?P<value>[^\n]{{1,500}}?)(?P=quote)[ ]?\)"""),
)
_SPACED = re.compile(
    r"""(?<![\w./$-])(?P<name>(?i:(?:api|access|secret|license)[ ]key)|[A-Za-z][\w.-]{1,80}+)(?:[ ]is|[ ]was)?[ \t]++
    (?=(?:"(?P<double>[^"\n]++)"|'(?P<single>[^'\n]++)'|(?P<bare>[^\s"'=:{(\[<|\#-][^\s;"'\\]*+))
    (?P<last>;?[ \t]*+(?:\#[^\n]*+)?\r?(?:\n|\\n|\Z))?)""",
    re.VERBOSE,
)
_LIST_BELOW = re.compile(r"[ \t]*+\r?\n[ ]*+-[ ]++(?![\w.-]++:\s)")
_NEXT_ITEM = re.compile(r"""["']?[ \t]*+(?:\#[^\n]*+)?\r?\n[ ]*+-[ ]++(?![\w.-]++:\s)""")
_FLOW_LIST = re.compile(r"\[(?!\[|[^\]\n]{0,200}:[ ])([^\[\]{}\n]{1,2000}+)\]")
_FLOW_ITEM = re.compile(r"""(?:(?i:bearer|basic)[ ])?([^\s,"'\\]++)""")
_ENV_VALUE = re.compile(rf"(?:-[ ]|\{{\s{{0,80}}+){_QUOTE}(?i:v[alue]{{3,5}}){_QUOTE}:[ ]*+")
_ENV_NAME_AFTER = re.compile(
    rf"{_QUOTE}(?:[ \t]++\#[^\n]{{0,200}}+)?[,\s]{{1,120}}+{_QUOTE}name{_QUOTE}:[ ]*+{_QUOTE}{_NAME}"
)

_QUOTED = re.compile(
    r"""
    (?P<three>"{3}|'{3})\s*+(?P<triple>(?s:.){0,4000}?)(?=\s*+(?P=three))
    | b?"(?P<double>(?:\{\{[^}\n]{1,200}+\}\}|[^"\\\n]|\\.)*+)
    | b?'(?P<single>(?:[^'\n]++|'')*+)
    | (?P<escape>\\{1,7}+)"(?P<nested>(?:[^"\\\n]++|(?!(?P=escape)")\\++"?)*+)
    """,
    re.VERBOSE,
)
_WORD = re.compile(r"""(?:\$\(\w++\)|\$\{[^}\s]{1,200}+\}|\{\{[^}\n]{1,200}+\}\}|[^\s"'\\]|\\(?![\\"nrt]))++""")
_END_IN_A_LIST = re.compile(r"[&,](?=[ ]?[\w.-]{1,60}+[=:])|;(?=[\w .-]{1,60}+[=:])")
_REST_OF_LINE = re.compile(r"(?:[^\s]++|[ \t]++(?![#\r\n]|\Z))*+")
_YAML_PROPERTIES = re.compile(r"(?:(?:&[\w-]++|!!\w++)[ ]++)*+")
_BLOCK_HEADER = re.compile(r"[|>][-+\d]{0,2}[ \t]*+(?:#[^\n]*+)?(?:\r?\n)++(?=(?P<indent>[ ]++))")
_COMPLAINT = re.compile(r"\b(?:not|no|must|is|cannot|missing|required|invalid|unbound|failed|expired|denied)\b", re.I)
_PROSE_WORD = re.compile(r"[A-Za-z][a-z]*[.:,]?")
_STATE = re.compile(r"[a-z]+(?:ed|ing|tion)|mismatch|incorrect|wrong|empty|error|failure|ok|reset|change|file|\W+")
_GUESSABLE = re.compile(r"[A-Za-z_()`\[\].:,-]*|[\d.:,]+\w{0,2}|[\w.-]+=.*|.*/.*")
_OBJECT_IN_NAMESPACE = re.compile(r"[a-z0-9-]+/[a-z0-9.-]+")
_KIND_AND_NAME = re.compile(r"[A-Za-z]+(?:\.(?:apps|batch|[a-z.]+\.k8s\.io))?/[a-z0-9./-]+")
_ALONE_ON_NEXT_LINE = re.compile(r"\r?\n[ ]++([\w+/=][^\s:]*+)[ ]*+(?=[\r\n]|\Z)")
_AUTH_SCHEME = re.compile(r"(?i:bearer|basic|token|digest|apikey)[ ]++")


def assigned_secrets(text: str, secret_names: Container[str]) -> Iterator[Span]:
    """`secret_names` are the names of Secrets and of their keys, which stay readable."""
    for pattern in (_ASSIGNMENT, _FLAG, _ENV_ENTRY, _SPACED, *_IN_CODE):
        covered = 0
        for match in pattern.finditer(text):
            if match.end() < covered or not naming.is_secret_name(match["name"]):
                continue
            for start, end in _items(match, text) or [_value_of(match, text)]:
                if is_secret(match["name"], text[start:end], secret_names):
                    covered = end
                    yield start, end
    yield from _values_named_afterwards(text)


def is_secret(name: str, value: str, secret_names: Container[str]) -> bool:
    if naming.may_name_a_secret(name) and (value in secret_names or _OBJECT_IN_NAMESPACE.fullmatch(value)):
        return False
    return naming.holds_secret(name, value)


def is_value_key(key: str) -> bool:
    """Of an env entry or a header. A manifest with `vaule` is what lads is called for."""
    return naming.is_spelt_like(key, "value") or key.lower() in ("val", "default", "valuefrom")


def scalar_at(text: str, start: int, *, whole_line: bool) -> Span:
    """The value that begins at `start`, without its quotes. It is empty where a map, a list or an alias begins."""
    start = _end(_YAML_PROPERTIES, text, start)
    if quoted := _QUOTED.match(text, start):
        return quoted.span(str(quoted.lastgroup))
    if header := _BLOCK_HEADER.match(text, start):
        indent = len(header["indent"])
        end = _end(re.compile(rf"(?:[ ]{{{indent}}}[^\n]*+\n?|\r?\n)*+"), text, header.end())
        first = header.end() + indent
        return first, first + len(text[first:end].rstrip())
    opening = text[start : start + 4]
    is_structure = opening.startswith(("{", "[", "map[")) and not opening.startswith("{{")
    if is_structure or (whole_line and (opening.startswith("#") or _is_anchor_or_alias(text, start))):
        return start, start
    if whole_line:
        return start, _end(_REST_OF_LINE, text, start)
    return _word_at(text, start)


def _is_anchor_or_alias(text: str, start: int) -> bool:
    """Without its other half in the text, it is as likely a password that lacks its quotes."""
    name = re.match(r"([*&])([\w-]+)\s*(\n|$)", text[start : start + 80])
    return name is not None and f"{'&' if name[1] == '*' else '*'}{name[2]}" in text


def _word_at(text: str, start: int) -> Span:
    """Looks for the next item of a list first, or each item of a long list would be read to the list's end."""
    limit = start + 2000
    next_item = _END_IN_A_LIST.search(text, start, limit)
    word = _WORD.match(text, start, next_item.start() if next_item else len(text))
    value = word[0].rstrip(",;") if word else ""
    for opening, closing in ("[]", "{}", "()"):
        if opening not in value:
            value = value.rstrip(closing)
    return start, start + len(value)


def _items(match: re.Match[str], text: str) -> list[Span]:
    """The values of a list. Under `auth` or `secret`, a list holds names."""
    if match.re is not _ASSIGNMENT or re.search(r"(?i)(auth|secret|credentials)$", match["name"]):
        return []
    if listed := _FLOW_LIST.match(text, match.end()):
        return [item.span(1) for item in _FLOW_ITEM.finditer(text, *listed.span(1))]
    items, dash = [], _LIST_BELOW.match(text, match.end()) if match["sign"] == ":" else None
    while dash:
        items.append(scalar_at(text, dash.end(), whole_line=True))
        dash = _NEXT_ITEM.match(text, items[-1][1])
    return items


def _value_after_space(match: re.Match[str], text: str) -> Span:
    """A setting has its line to itself. In a sentence, only a value that is no word, number or name is taken."""
    name, group = match["name"], next(each for each in ("double", "single", "bare") if match[each])
    value, is_password = match[group], naming.is_password_name(name)
    if match["last"] is not None and _opens_line(text, match.start(), after=r"\w*(?:[Hh]eader|_param|Env|set|ENV)"):
        is_setting = is_password or not name.isalpha() or group != "bare" or not value.isalpha()
        is_taken = is_setting and not (_COMPLAINT.fullmatch(value) or _STATE.fullmatch(value))
    elif naming.may_name_a_secret(name) or name.lower() in ("auth", "pass", "cookie"):
        is_taken = False
    else:
        is_taken = len(value) >= (6 if is_password else 12) and not _GUESSABLE.fullmatch(value)
    start = match.start(group)
    return start, start + len(value.rstrip(".,") if group == "bare" else value) if is_taken else start


def _value_of(match: re.Match[str], text: str) -> Span:
    start = match.end()
    if match.re in _IN_CODE:
        return match.span("value")
    if match.re is _SPACED:
        return _value_after_space(match, text)
    if match.re is _ENV_ENTRY:
        is_block = "\n" in text[start : match.start("field")]
        return scalar_at(text, match.end(3), whole_line=is_block) if is_value_key(match["field"]) else (start, start)
    if match.re is _FLAG:
        span = scalar_at(text, start, whole_line="\n" in match[0])
        value = text[slice(*span)]
        return (start, start) if _COMPLAINT.fullmatch(value) or value in naming.SMALL_WORDS else span
    if match["sign"] == ":":
        span = _value_after_colon(match, text)
    elif match["gap"] and match.start("sign") == match.end("close"):
        return start, start  # `password= user=app`: the value is empty, and that may be the fault
    else:
        span = scalar_at(text, start, whole_line=_opens_line(text, match.start()) and _fills_line(match, text))
    if scheme := _AUTH_SCHEME.match(text, span[0]):
        return (scheme.end(), span[1]) if span[1] > scheme.end() else _word_at(text, scheme.end())
    return span


def _fills_line(match: re.Match[str], text: str) -> bool:
    """`a = b c` does, and so does `a=b;c`, but not `PGPASSWORD=b psql` or a list of settings."""
    return bool(match["gap"]) or re.match(r"[^\s=]++\r?(\n|\Z)", text[match.end() : match.end() + 300]) is not None


def _value_after_colon(match: re.Match[str], text: str) -> Span:
    """A colon also follows a word or an object in a message, a host before its port and an image before its tag."""
    start, name = match.end(), match["name"]
    nothing = (start, start)
    if _KIND_AND_NAME.fullmatch(name):
        return nothing
    if name == "secretKey" and "remoteRef" in text[max(0, start - 200) : start + 200]:
        return nothing  # an ExternalSecret's name for a key
    if below := _ALONE_ON_NEXT_LINE.match(text, start):
        return below.span(1)
    if _QUOTED.match(text, start, start + 9):
        return scalar_at(text, start, whole_line=False)
    if not (match["gap"] or match["close"] or naming.is_password_name(name)):
        return nothing
    if _opens_line(text, match.start()) and not match["close"]:
        span = scalar_at(text, start, whole_line=True)
        value = text[slice(*span)]
        return nothing if " " in value and "\n" not in value and _COMPLAINT.search(value) else span
    span = scalar_at(text, start, whole_line=False)
    goes_on = re.match(r' [\w"]', text[span[1] : span[1] + 2])
    is_prose = _PROSE_WORD.fullmatch(text, *span) and (goes_on or not naming.is_password_name(name))
    in_flow_map = text[max(0, match.start() - 2) : match.start()].strip() in ("{", ",") and not goes_on
    return nothing if is_prose and not in_flow_map else span


def _values_named_afterwards(text: str) -> Iterator[Span]:
    covered = 0
    for match in _ENV_VALUE.finditer(text):
        if match.end() >= covered:
            start, covered = scalar_at(text, match.end(), whole_line=match[0].startswith("-"))
            entry = _ENV_NAME_AFTER.match(text, covered)
            if entry and naming.holds_secret(entry["name"], text[start:covered]):
                yield start, covered


def _opens_line(text: str, position: int, after: str = "") -> bool:
    """`after` is a pattern for a word that may come first."""
    first = max(0, position - 100)
    _, line_break, before = text[first:position].rpartition("\n")
    before = before.strip(" \t-+#|0123456789\ufeff")
    return (bool(line_break) or first == 0) and (not before or re.fullmatch(f"{after}(?: set)?", before) is not None)


def _end(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start
