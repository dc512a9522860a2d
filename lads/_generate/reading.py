"""What cannot be misread in an intent: its amounts, names and `key=value` pairs, and where its clauses end.

Code reads these, so that a small model need not convert a unit or copy a name. What they are for is not decided here.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lads._generate.amounts import BYTE_UNIT, NUMBER, NUMBER_OR_PART, TIME_UNIT, bytes_of, number_of, seconds_of
from lads._generate.words import terms, vocabulary
from lads._values.objects import Json

MASK = "\0"
_TOKEN = r"[\w@/+-]+(?:[.:][\w@/+-]+)*"
_QUOTED = r"\"[^\"]*\"|`[^`]*`|(?<!\w)'[^']*'(?!\w)"
_VALUE = rf"(?P<value>{_QUOTED}|{_TOKEN})"
_IS = r"(?: (?:set to|to|is|of|as))"
_NAMING = (
    r"class(?: ?name)?|secret|config ?map|namespace|service ?account|user ?name|(?<=admin )user"
    r"|password|tag|image|plugins?|deployment|cronjob"
)
_FACTORS = {"double": 2, "twice": 2, "triple": 3, "halve": 0.5, "half": 0.5, "quadruple": 4}
_DAYS = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")
_DAY = rf"(?:(?:every|each|on) (?:day|night|weekday|{'|'.join(_DAYS)})s?|daily|nightly)"
_TIME = r"at (?:midnight|\d{1,2}(?::\d\d)? ?[ap]m|\d{1,2}:\d\d)"
_JOINT = re.compile(
    r"([.;!?](?: +|$)|\s*\n\s*)|[,:] +(?:(?:and|but|so|with) )?| (?:and|n?or|but|so|plus|because) "
    r"| with (?!(?:the )?(?:label|taint))| (?=without )"
)


@dataclass(frozen=True)
class Stated:
    """`name` is the left side of a pair. Amounts are in bytes, cores and seconds."""

    kind: str
    value: Any
    start: int
    end: int
    name: str = ""


@dataclass(frozen=True, eq=False)
class Clause:
    """`bare` is its text with each value masked, and `joint` the word that ties it to the clause before."""

    text: str
    bare: str
    start: int
    sentence: int
    joint: str
    stated: tuple[Stated, ...]

    def quote(self, stated: Stated) -> str:
        return self.text[stated.start - self.start : stated.end - self.start]


Reader = Callable[[re.Match[str]], Any]
"""Gives the value of a match, or None to pass over it."""


def stated_in(text: str, names: Collection[str], choices: Collection[str], known: Collection[str]) -> list[Stated]:
    """In order of place. `names` are keys, `choices` their values, and `known` the terms of all of them."""
    found = []
    for kind, pattern, read in _forms(names, choices, known):
        start = r"(?<![\w.])(?<!\d[,:])" + (r"(?<![a-z]-)" if kind == "number" else "(?<!-)")
        # A value is a whole word, and never the start of a longer name.
        end = r"(?!\w|[,:]\d)" + r"(?![./]\w)" * (kind in ("host", "version", "image"))
        for match in re.finditer(rf"{start}(?:{pattern}){end}", text, re.IGNORECASE):
            if MASK not in match[0] and (value := read(match)) is not None:
                begin, stop = match.span("value" if kind == "text" and match.groupdict() else 0)
                found.append(Stated(kind, value, begin, stop, match.groupdict().get("name", "")))
                text = _masked(text, begin, stop)
    return sorted(found, key=lambda each: each.start)


def clauses_of(intent: str, stated: Sequence[Stated], is_one: Callable[[str, str], bool]) -> list[Clause]:
    """Cut at punctuation and conjunctions. `is_one` says whether an "and" between two words ties them together."""
    bare = intent
    for each in stated:
        bare = _masked(bare, each.start, each.end)
    texts = {each.start for each in stated if each.kind == "text"}
    clauses, start, sentence, joint = [], 0, 0, ""
    for cut in (*_JOINT.finditer(bare), None):
        end = cut.start() if cut else len(bare)
        before, after = bare[start:end], bare[cut.end() :] if cut else ""
        if cut and cut[0] == " and " and (re.search(rf"between {MASK}+$", before, re.I) or is_one(before, after)):
            continue
        first, _, rest = after.partition(" and ")
        if cut and cut[0] == ", " and " " not in first and is_one(before, first) and is_one(first, rest):
            continue
        if cut and cut[0] == " with " and (cut.end() in texts or re.match(rf"{MASK}+(?:$|[,.;]| and )", after)):
            continue
        if cut and cut[0] == " or " and "no" not in terms(before):
            continue
        if before.strip():
            own = tuple(each for each in stated if start <= each.start < end)
            clauses.append(Clause(intent[start:end], before, start, sentence, joint, own))
        if cut:
            start, sentence, joint = cut.end(), sentence + bool(cut[1]), "".join(cut[0].split()[-1:])
    return clauses


def secrets_in(text: str) -> list[str]:
    """A sentence says "the password is x", which the redactor would not take for an assignment."""
    pattern = rf"(?:password|passphrase|token|api[ -]?key)(?:(?: for \w+)?{_IS}|:|(?= \S*[\d\"'`])) {_VALUE}"
    return [_unquoted(found) for found in re.finditer(pattern, text, re.IGNORECASE) if terms(found["value"])]


def _masked(text: str, start: int, end: int) -> str:
    return text[:start] + MASK * (end - start) + text[end:]


def _forms(
    names: Collection[str], choices: Collection[str], known: Collection[str]
) -> Iterator[tuple[str, str, Reader]]:
    def unheard_of(match: re.Match[str]) -> str | None:
        is_odd = re.search(r"[-\d_]", match["value"]) or not terms(match["value"]) <= set(known)
        return _name(match) if is_odd and not re.search(r"(ion|ing|[^r]ed|[iou]red|ly)$", match["value"]) else None

    yield "schedule", r"[\"'`]?[\d*][\d*/,-]*(?: [\d*][\d*/,-]*){4}[\"'`]?", lambda match: match[0].strip("\"'`")
    if "schedul" in known and "concurrency" in known:
        yield "schedule", rf"every (?:\d+ )?(?:minute|hour)s?|hourly|{_DAY}(?: {_TIME})?|{_TIME} {_DAY}", _cron
        verb, resource = (f"(?:{'|'.join(each)})" for each in (vocabulary().verbs, vocabulary().groups))
        yield "grant", rf"{verb}(?:(?:,? and |, ){verb})* {resource}(?:(?:,? and |, ){resource})*", _rules
    yield from _pairs(names)
    yield "text", rf"(?P<value>{_QUOTED})", lambda match: _unquoted(match) if " " in match[0] else None
    yield from _addresses()
    yield "text", rf"(?P<value>{_QUOTED})", lambda m: None if _unquoted(m) in names else _unquoted(m)
    yield "text", rf"(?:(?<=named )|(?<=called )|(?<={MASK} as ))(?P<value>{_TOKEN})(?<!root)", _name
    for value, pattern in vocabulary().means.items():
        yield "choice", pattern, lambda _, value=value: value  # type: ignore[misc]
    for choice in choices:
        yield "choice", rf"(?-i:{re.escape(choice)})", _whole
    yield from _amounts()
    yield "text", rf"(?:{_NAMING})(?: name)?{_IS} (?P<value>{_TOKEN})", _name
    yield "text", rf"class(?: ?name)? (?P<value>{_TOKEN})", _name
    yield "text", rf"(?!default )(?P<value>{_TOKEN})(?= (?:storage|ingress|priority|runtime) ?class)", _name
    yield "text", rf"(?:{_NAMING}) (?P<value>{_TOKEN})", unheard_of
    yield "text", r"(?P<value>\w+(?:-\w+)+)(?= (?:secret|config ?map|service ?account|namespace|plugin))", _name


def _pairs(names: Collection[str]) -> Iterator[tuple[str, str, Reader]]:
    known = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
    yield "pair", rf"[`\"']?(?P<name>[a-z][\w./-]*) ?= ?{_VALUE}[`\"']?", _unquoted
    yield "pair", rf"(?P<quote>[`\"'])(?P<name>[a-z][\w./-]*): {_VALUE}(?P=quote)", _unquoted
    yield "pair", rf"`?(?P<name>(?-i:[A-Z][A-Z0-9]*_[A-Z0-9_]+))`?(?:{_IS}|:) {_VALUE}", _unquoted
    yield "pair", rf"(?:(?<=variable )|(?<=var ))`?(?P<name>(?-i:[A-Z]\w+))`?(?:{_IS}|:) {_VALUE}", _unquoted
    yield "pair", rf"`?(?P<name>{known})`?(?:{_IS}|:) (?![\d.]+(?: ?%| \w)|the |an? ){_VALUE}", _unquoted
    yield "pair", rf"`?(?P<name>[a-z]\w*(?:[./_-]\w+)+)`?: {_VALUE}(?= *(?:[,.;]|$| and| to| on| in))", _unquoted
    yield "pair", rf"(?<=set )`?(?P<name>[a-z]\w*(?:[./_-]\w+)+)`? to (?![\d.]+ \w+s\b){_VALUE}", _unquoted
    yield "pair", r"(?P<name>[\w./-]+(?<!the)(?<!\ba))(?= taint\b)", lambda _: ""


def _addresses() -> Iterator[tuple[str, str, Reader]]:
    yield "url", r"[a-z]+://[^\s,;\"'`]*[^\s,;.\"'`]", _whole
    yield "image", r"(?:[\w.-]+(?::\d+)?/)+[\w.-]+:\w(?:[\w.-]*\w)?", _whole
    yield "image", r"[a-z][\w-]*:(?:v?\d+[.-][\w.-]*\w|\d{1,2}|latest|stable|alpine)", _whole
    yield "image", r"(?<=image )[\w.-]+(?:/[\w.-]*\w)+", _whole
    yield "text", r"[a-z][\w.-]*:\d{2,5}|\d+(?:\.\d+){3}(?:/\d+)?|#[0-9a-f]{3,8}", _whole
    yield "version", r"v?\d+\.\d+\.\d+(?:[\w.+-]*\w)?|v\d+(?:\.\d+)*|\d+\.\d+-[a-z][\w-]*", _whole
    yield "version", r"(?:(?<=version )|(?<=tag )|(?<=tag to )|(?<=version to ))\d+(?:\.\d+)?", _whole
    yield "host", r"(?:[a-z*][\w-]*\.)+[a-z]{2,}(?![\w/])", _whole
    yield "path", r"/[\w./-]*\w|(?<= (?:on|at) )/(?= |$)", _whole


def _amounts() -> Iterator[tuple[str, str, Reader]]:
    per_second = r"(?:ops|operations|requests|commands|tasks|reads|writes)(?: per second| a second|/s(?:ec)?)|[qr]ps"
    yield "rate", rf"({NUMBER})(k?) ?(?:{per_second})", lambda match: number_of(match[1]) * (1000 if match[2] else 1)
    yield "money", rf"\$({NUMBER})(?: a month| per month|/month)", _first_number
    yield "bytes", rf"({NUMBER_OR_PART})[ -]?({BYTE_UNIT})", lambda match: bytes_of(match[1], match[2])
    yield "percent", rf"({NUMBER}) ?(?:%|percent|per cent)", _first_number
    yield "cpu", r"(\d+)(?:(?-i:m)| ?millicores?| ?millicpus?)", lambda match: int(match[1]) / 1000
    yield "cpu", rf"({NUMBER_OR_PART})[ -]?(?:v?cpus?|v?cores?)(?<!a cpu)(?: cores?)?", _first_number
    yield "cpu", r"(half a|a quarter of a) cpu", _first_number
    yield "gpu", rf"({NUMBER_OR_PART})[ -](?:nvidia )?gpus?(?! (?:worker|group|node))", _first_number
    yield "seconds", rf"({NUMBER_OR_PART})[ -]?({TIME_UNIT})(?<!a second)", lambda m: seconds_of(m[1], m[2])
    yield "factor", "|".join(_FACTORS), lambda match: _FACTORS[match[0].lower()]
    yield (
        "number",
        rf"({NUMBER})(?:(?=-\d)|(?![-.]\w| of the| [ap]m\b)|(?=-(?:node|worker|replica|pod)))",
        _first_number,
    )


def _unquoted(match: re.Match[str]) -> str:
    return match["value"][1:-1] if re.fullmatch(_QUOTED, match["value"]) else match["value"]


def _whole(match: re.Match[str]) -> str:
    return match[0]


def _first_number(match: re.Match[str]) -> float:
    return number_of(match[1])


def _name(match: re.Match[str]) -> str | None:
    return match["value"] if terms(match["value"]) - {"no"} or match["value"].isdigit() else None


def _cron(match: re.Match[str]) -> str | None:
    """None for a period that cron cannot keep, such as 90 minutes."""
    words = match[0].lower().replace("hourly", "every hour")
    if period := re.fullmatch(r"every (?:(\d+) )?(minute|hour)s?", words):
        count, is_minutes = int(period[1] or 1), period[2] == "minute"
        step = "*" if count == 1 else f"*/{count}"
        is_even = count and count < (60 if is_minutes else 24) and not (60 if is_minutes else 24) % count
        return None if not is_even else f"{step} * * * *" if is_minutes else f"0 {step} * * *"
    hour = minute = 0
    if time := re.search(r"at (\d+)(?::(\d\d))? ?([ap]m)?", words):
        hour, minute = int(time[1]) % 12 + 12 * (time[3] == "pm") if time[3] else int(time[1]), int(time[2] or 0)
    day = next((str(number) for number, name in enumerate(_DAYS) if name in words), "1-5" if "week" in words else "*")
    return f"{minute} {hour} * * {day}"


def _rules(match: re.Match[str]) -> list[Json]:
    said, groups = re.findall(r"\w+", match[0].lower()), vocabulary().groups
    verbs = list(dict.fromkeys(verb for word in said for verb in vocabulary().verbs.get(word, ())))
    resources = [word for word in said if word in groups]
    return [
        {"apiGroups": [group], "resources": [name for name in resources if groups[name] == group], "verbs": verbs}
        for group in dict.fromkeys(groups[name] for name in resources)
    ]
