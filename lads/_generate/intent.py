"""What cannot be misread in an intent: its words, amounts, names and `key=value` pairs, and where its clauses end.

Code reads these, so that a small model need not convert a unit or copy a name. What they are for is not decided here.
"""

import functools
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lads._clients.cache import bundled
from lads._sources.text import decode
from lads._sources.yaml_documents import load_documents
from lads._values.errors import InputError
from lads._values.objects import Json, lookup, parse_quantity

MASK = "\0"
_FORMAT = 1
_PART = re.compile(r"[A-Z]+s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z][a-z0-9]*")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|(?<!s)(?<!ttp)s)$")

_COUNTING = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty"
)
_NAMED: dict[str, float] = {word: number for number, word in enumerate(_COUNTING.split())}
_NAMED |= {"thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "a hundred": 100, "a dozen": 12, "a single": 1}
_PARTS = {"half a": 0.5, "half an": 0.5, "half of a": 0.5, "a quarter of a": 0.25, "a quarter": 0.25, "a": 1, "an": 1}
_SECONDS = {"ms": 0.001, "mil": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
NUMBER = rf"(?:0,\d+|\d{{1,3}}(?:,\d{{3}})+|\d{{1,12}}(?:\.\d+)?|(?:{'|'.join(_NAMED)})\b)"
_NUMBER_OR_PART = rf"(?:{NUMBER}|(?:{'|'.join(_PARTS)})(?= ))"
BYTE_UNIT = r"(?:[kmgt]i?b|[kmgt]i|(?-i:[MGT])|(?:kilo|mega|giga|tera|mebi|gibi)bytes?|gigs?)"
_TIME_UNIT = r"(?:ms|milliseconds?|s|secs?|seconds?|mins?|minutes?|h|hours?|days?)"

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


def read_data(file: Path) -> Json:
    documents = load_documents(decode(file.read_bytes(), str(file)), str(file))
    if lookup(documents, (0, "format")) != _FORMAT:
        raise InputError(f"{file}: this version of lads reads only `format: {_FORMAT}`")
    data: Json = documents[0]
    return data


class Vocabulary:
    """knowledge/intents/vocabulary.yaml says what each table is for."""

    def __init__(self, data: Json) -> None:
        self.same, self.hints = (
            {word: re.compile(rf"\b(?:{pattern})\b") for word, pattern in data[table].items()}
            for table in ("same", "hints")
        )
        self.filler, self.neutral, self.telling = (
            frozenset(map(stem, data[name].split())) for name in ("filler", "neutral", "telling")
        )
        self.families, self.means, self.verbs = data["families"], data["means"], data["verbs"]
        self.groups = {name: group for group, names in data["groups"].items() for name in names.split()}


@functools.cache
def vocabulary() -> Vocabulary:
    return Vocabulary(read_data(bundled("knowledge") / "intents" / "vocabulary.yaml"))


def stem(word: str) -> str:
    return _ENDING.sub("", word)


def spelled_out(text: str) -> str:
    spelled = " ".join(_PART.findall(text)).lower()
    for word, pattern in vocabulary().same.items():
        spelled = pattern.sub(word, spelled)
    return spelled


@functools.lru_cache(maxsize=20_000)
def terms(text: str) -> frozenset[str]:
    """`podDisruptionBudget.minAvailable` and "a PDB's minimum available" give the same ones."""
    return frozenset(map(stem, spelled_out(text).split())) - vocabulary().filler


@functools.lru_cache(maxsize=20_000)
def hinted(text: str) -> frozenset[str]:
    spelled = spelled_out(text)
    return frozenset(stem(word) for word, pattern in vocabulary().hints.items() if pattern.search(spelled))


def says(pattern: str, text: str) -> bool:
    """Whether the text holds the pattern as whole words, in any case."""
    return re.search(rf"(?<!\w)(?:{pattern})(?!\w)", text, re.IGNORECASE) is not None


def _number_of(text: str) -> float:
    named = (_NAMED | _PARTS).get(text.lower())
    return float(re.sub("^0,", "0.", text).replace(",", "")) if named is None else named


def bytes_of(number: str, unit: str) -> float:
    """People who say GB of memory mean GiB. Only Kubernetes' own G and M are decimal."""
    base = 1000 if len(unit) == 1 else 1024
    return _number_of(number) * float(base ** ("kmgt".index(unit[0].lower()) + 1))


def amount_of(value: object) -> float | None:
    """A number, a Kubernetes quantity, or a size such as 2gb and 4GiB."""
    if sized := re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmgt]i?b)", str(value), re.IGNORECASE):
        return bytes_of(sized[1], sized[2])
    return parse_quantity(value)


def as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def is_same(one: object, other: object) -> bool:
    amounts = amount_of(one), amount_of(other)
    return as_text(one) == as_text(other) or (None not in amounts and amounts[0] == amounts[1])


@dataclass(frozen=True)
class Mention:
    """A value that the intent states. `name` is the left side of a pair. Amounts are in bytes, cores and seconds."""

    kind: str
    value: Any
    start: int = 0
    end: int = 0
    name: str = ""


@dataclass(frozen=True, eq=False)
class Clause:
    """`bare` is its text with each value masked, and `joint` the word that ties it to the clause before."""

    text: str
    bare: str = ""
    start: int = 0
    sentence: int = 0
    joint: str = ""
    mentions: tuple[Mention, ...] = ()

    def quote(self, mention: Mention) -> str:
        return self.text[mention.start - self.start : mention.end - self.start]

    def words_for(self, wanted: frozenset[str]) -> str:
        """Its own spelling of these terms."""
        return " ".join(word for word in re.findall(r"[^\s\0]+", self.bare) if terms_and_signs(word) & wanted)


def terms_and_signs(text: str) -> frozenset[str]:
    """With a `?` before what has no terms and yet says something: a digit, a sign, another script."""
    return terms(text) | {f"?{each}" for each in re.findall(r"\b\d\w*|[^\W\x00-\x7f]+|[<>≤≥]", text)}


def mentions_in(text: str, names: Collection[str], choices: Collection[str], known: Collection[str]) -> list[Mention]:
    """In order of place. `names` are keys, `choices` their values, and `known` the terms of all of them."""
    found = []
    for kind, pattern, read in _forms(names, choices, known):
        start = r"(?<![\w.])(?<!\d[,:])" + (r"(?<![a-z]-)" if kind == "number" else "(?<!-)")
        # A value is a whole word, and never the start of a longer name.
        end = r"(?!\w|[,:]\d)" + r"(?![./]\w)" * (kind in ("host", "version", "image"))
        for match in re.finditer(rf"{start}(?:{pattern}){end}", text, re.IGNORECASE):
            if MASK not in match[0] and (value := read(match)) is not None:
                begin, stop = match.span("value" if kind == "text" and match.groupdict() else 0)
                found.append(Mention(kind, value, begin, stop, match.groupdict().get("name", "")))
                text = _masked(text, begin, stop)
    return sorted(found, key=lambda each: each.start)


def clauses_of(intent: str, mentions: Sequence[Mention], is_one: Callable[[str, str], bool]) -> list[Clause]:
    """Cut at punctuation and conjunctions. `is_one` says whether an "and" between two words ties them together."""
    bare = intent
    for each in mentions:
        bare = _masked(bare, each.start, each.end)
    texts = {each.start for each in mentions if each.kind == "text"}

    def is_inside(cut: re.Match[str], before: str) -> bool:
        after = bare[cut.end() :]
        first, _, rest = after.partition(" and ")
        if cut[0] == " and ":
            return bool(re.search(rf"between {MASK}+$", before, re.IGNORECASE)) or is_one(before, after)
        if cut[0] == ", ":
            return " " not in first and is_one(before, first) and is_one(first, rest)
        if cut[0] == " with ":
            return cut.end() in texts or bool(re.match(rf"{MASK}+(?:$|[,.;]| and )", after))
        return cut[0] == " or " and "no" not in terms(before)

    clauses, start, sentence, joint = [], 0, 0, ""
    for cut in _JOINT.finditer(f"{bare}\n"):
        end = cut.start()
        if not is_inside(cut, bare[start:end]):
            own = tuple(each for each in mentions if start <= each.start < end)
            clauses.append(Clause(intent[start:end], bare[start:end], start, sentence, joint, own))
            start, sentence, joint = cut.end(), sentence + bool(cut[1]), "".join(cut[0].split()[-1:])
    return [each for each in clauses if each.bare.strip()]


def secrets_in(text: str) -> list[str]:
    """A sentence says "the password is x", which the redactor would not take for an assignment."""
    pattern = rf"(?:password|passphrase|token|api[ -]?key)(?:(?: for \w+)?{_IS}|:|(?= \S*[\d\"'`])) {_VALUE}"
    return [_unquoted(found) for found in re.finditer(pattern, text, re.IGNORECASE) if terms(found["value"])]


def _masked(text: str, start: int, end: int) -> str:
    return text[:start] + MASK * (end - start) + text[end:]


_Form = tuple[str, str, Callable[[re.Match[str]], Any]]
"""A kind of value, its pattern, and what gives the value of a match, or None to pass over it."""


def _forms(names: Collection[str], choices: Collection[str], known: Collection[str]) -> Iterator[_Form]:
    """An earlier form takes its words from the later ones."""

    def unheard_of(match: re.Match[str]) -> str | None:
        is_odd = re.search(r"[-\d_]", match["value"]) or not terms(match["value"]) <= set(known)
        return _name(match) if is_odd and not re.search(r"(ion|ing|[^r]ed|[iou]red|ly)$", match["value"]) else None

    yield "schedule", r"[\"'`]?[\d*][\d*/,-]*(?: [\d*][\d*/,-]*){4}[\"'`]?", lambda match: match[0].strip("\"'`")
    if "schedul" in known and "concurrency" in known:
        yield "schedule", rf"every (?:\d+ )?(?:minute|hour)s?|hourly|{_DAY}(?: {_TIME})?|{_TIME} {_DAY}", _cron
        verb, resource = (f"(?:{'|'.join(each)})" for each in (vocabulary().verbs, vocabulary().groups))
        yield "grant", rf"{verb}(?:(?:,? and |, ){verb})* {resource}(?:(?:,? and |, ){resource})*", _rules

    key = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
    yield "pair", rf"[`\"']?(?P<name>[a-z][\w./-]*) ?= ?{_VALUE}[`\"']?", _unquoted
    yield "pair", rf"(?P<quote>[`\"'])(?P<name>[a-z][\w./-]*): {_VALUE}(?P=quote)", _unquoted
    yield "pair", rf"`?(?P<name>(?-i:[A-Z][A-Z0-9]*_[A-Z0-9_]+))`?(?:{_IS}|:) {_VALUE}", _unquoted
    yield "pair", rf"(?:(?<=variable )|(?<=var ))`?(?P<name>(?-i:[A-Z]\w+))`?(?:{_IS}|:) {_VALUE}", _unquoted
    yield "pair", rf"`?(?P<name>{key})`?(?:{_IS}|:) (?![\d.]+(?: ?%| \w)|the |an? ){_VALUE}", _unquoted
    yield "pair", rf"`?(?P<name>[a-z]\w*(?:[./_-]\w+)+)`?: {_VALUE}(?= *(?:[,.;]|$| and| to| on| in))", _unquoted
    yield "pair", rf"(?<=set )`?(?P<name>[a-z]\w*(?:[./_-]\w+)+)`? to (?![\d.]+ \w+s\b){_VALUE}", _unquoted
    yield "pair", r"(?P<name>[\w./-]+(?<!the)(?<!\ba))(?= taint\b)", lambda _: ""

    yield "text", rf"(?P<value>{_QUOTED})", lambda match: _unquoted(match) if " " in match[0] else None
    yield "url", r"[a-z]+://[^\s,;\"'`]*[^\s,;.\"'`]", re.Match.group
    yield "image", r"(?:[\w.-]+(?::\d+)?/)+[\w.-]+:\w(?:[\w.-]*\w)?", re.Match.group
    yield "image", r"[a-z][\w-]*:(?:v?\d+[.-][\w.-]*\w|\d{1,2}|latest|stable|alpine)", re.Match.group
    yield "image", r"(?<=image )[\w.-]+(?:/[\w.-]*\w)+", re.Match.group
    yield "text", r"[a-z][\w.-]*:\d{2,5}|\d+(?:\.\d+){3}(?:/\d+)?|#[0-9a-f]{3,8}", re.Match.group
    yield "version", r"v?\d+\.\d+\.\d+(?:[\w.+-]*\w)?|v\d+(?:\.\d+)*|\d+\.\d+-[a-z][\w-]*", re.Match.group
    yield "version", r"(?:(?<=version )|(?<=tag )|(?<=tag to )|(?<=version to ))\d+(?:\.\d+)?", re.Match.group
    yield "host", r"(?:[a-z*][\w-]*\.)+[a-z]{2,}(?![\w/])", re.Match.group
    yield "path", r"/[\w./-]*\w|(?<= (?:on|at) )/(?= |$)", re.Match.group
    yield "text", rf"(?P<value>{_QUOTED})", lambda m: None if _unquoted(m) in names else _unquoted(m)
    yield "text", rf"(?:(?<=named )|(?<=called )|(?<={MASK} as ))(?P<value>{_TOKEN})(?<!root)", _name
    for value, pattern in vocabulary().means.items():
        yield "choice", pattern, lambda _, value=value: value  # type: ignore[misc]
    for choice in choices:
        yield "choice", rf"(?-i:{re.escape(choice)})", re.Match.group

    per_second = r"(?:ops|operations|requests|commands|tasks|reads|writes)(?: per second| a second|/s(?:ec)?)|[qr]ps"
    yield "rate", rf"({NUMBER})(k?) ?(?:{per_second})", lambda match: _number(match) * (1000 if match[2] else 1)
    yield "money", rf"\$({NUMBER})(?: a month| per month|/month)", _number
    yield "bytes", rf"({_NUMBER_OR_PART})[ -]?({BYTE_UNIT})", lambda match: bytes_of(match[1], match[2])
    yield "percent", rf"({NUMBER}) ?(?:%|percent|per cent)", _number
    yield "cpu", r"(\d+)(?:(?-i:m)| ?millicores?| ?millicpus?)", lambda match: int(match[1]) / 1000
    yield "cpu", rf"({_NUMBER_OR_PART})[ -]?(?:v?cpus?|v?cores?)(?<!a cpu)(?: cores?)?", _number
    yield "cpu", r"(half a|a quarter of a) cpu", _number
    yield "gpu", rf"({_NUMBER_OR_PART})[ -](?:nvidia )?gpus?(?! (?:worker|group|node))", _number
    yield "seconds", rf"({_NUMBER_OR_PART})[ -]?({_TIME_UNIT})(?<!a second)", _seconds
    yield "factor", "|".join(_FACTORS), lambda match: _FACTORS[match[0].lower()]
    yield "number", rf"({NUMBER})(?:(?=-\d)|(?![-.]\w| of the| [ap]m\b)|(?=-(?:node|worker|replica|pod)))", _number

    yield "text", rf"(?:{_NAMING})(?: name)?{_IS} (?P<value>{_TOKEN})", _name
    yield "text", rf"class(?: ?name)? (?P<value>{_TOKEN})", _name
    yield "text", rf"(?!default )(?P<value>{_TOKEN})(?= (?:storage|ingress|priority|runtime) ?class)", _name
    yield "text", rf"(?:{_NAMING}) (?P<value>{_TOKEN})", unheard_of
    yield "text", r"(?P<value>\w+(?:-\w+)+)(?= (?:secret|config ?map|service ?account|namespace|plugin))", _name


def _unquoted(match: re.Match[str]) -> str:
    return match["value"][1:-1] if re.fullmatch(_QUOTED, match["value"]) else match["value"]


def _name(match: re.Match[str]) -> str | None:
    return match["value"] if terms(match["value"]) - {"no"} or match["value"].isdigit() else None


def _number(match: re.Match[str]) -> float:
    return _number_of(match[1])


def _seconds(match: re.Match[str]) -> float:
    return _number(match) * next(scale for unit, scale in _SECONDS.items() if match[2].lower().startswith(unit))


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
