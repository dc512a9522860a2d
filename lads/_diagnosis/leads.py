"""Small edits that the evidence hints at, for a fault that no rule knows.

A small model that cannot write an edit can often pick it. So each lead says its change in words. Among several,
only the model picks: a program may start on a wrong flag as well as on the right one.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from lads._diagnosis.history import changes
from lads._diagnosis.logs import is_unknown_name
from lads._diagnosis.neighbourhood import variables_of_siblings
from lads._diagnosis.scene import Trouble
from lads._diagnosis.settings import Setting, settings, whole
from lads._graph.names import by_likeness, likeness
from lads._values.edits import Edit
from lads._values.findings import Candidate
from lads._values.paths import ABSENT

_MOST = 5
_FLAG = re.compile(r"(?<![\w-])--?[a-zA-Z][\w.-]*\w")
_WORD = re.compile(r"[\w/][\w./+-]*\w|\w")
_OFFER = re.compile(
    r"(?:one of|expected|choose from|did you mean|must be|should be|renamed(?: to)?|replaced (?:by|with)|"
    r"\b(?:use|try|allowed|valid|supported|available|known|options|choices)\b(?: \w+s)?(?: are| is)?)[:= ]+(.*)",
    re.IGNORECASE,
)
_UNPARSED = re.compile(r"invalid|pars|convert|unknown|unsupported|must|missing|not a", re.IGNORECASE)
_FILLER = {"or", "and", "a", "an", "the", "instead", "of", "one", "got", "but", "not", "either", "in", "to", "is"}


def leads(trouble: Trouble, linked: Sequence[Setting]) -> tuple[Candidate, ...]:
    """`linked` are the settings that the errors name or quote."""
    found = [
        *_full_host_names(trouble),
        *(lead for setting in linked[:3] for lead in _other_words(trouble, setting)),
        *(lead for setting in linked[:3] for lead in _other_forms(trouble, setting)),
        *(lead for setting in linked[:3] for lead in _punctuation(trouble, setting)),
        *variables_of_siblings(trouble),
        *(
            Candidate((each.undo,), f"set {each.label} back to {each.old}")
            for each in changes(trouble.graph, trouble.workload)
            if each.old is not ABSENT
        ),
    ]
    return tuple({str(each.edits): each for each in found}.values())[:_MOST]


def _swapped(trouble: Trouble, setting: Setting, old: str, new: str) -> Candidate:
    """A variable that works for another workload stays as it is there."""
    edit, own = setting.swap(old, new), trouble.container
    is_inherited = setting.kind == "variable" and all(each.get("name") != setting.name for _, each in own.items("env"))
    if is_inherited and any(setting in settings(trouble.graph, each) for each in trouble.scene.siblings(own)):
        edit = Edit("add", own.field("env"), {"name": setting.name, "value": edit.value})
    return Candidate((edit,), f"in {setting.name}, change {old} to {new}")


def _full_host_names(trouble: Trouble) -> Iterator[Candidate]:
    """A program with a resolver of its own does not use the pod's search domains."""
    errors, namespace = "\n".join(filter(is_unknown_name, trouble.errors)), trouble.workload.ref.namespace
    for service in trouble.graph.of_kind("Service", namespace) if errors else ():
        host = re.compile(rf"(?:(?<=://)|(?<![\w./$-])){re.escape(service.name)}(?![\w.-])")
        full = f"{service.name}.{namespace}.svc.cluster.local"
        for setting in trouble.settings if host.search(errors) else ():
            if setting.field.ref in trouble.graph.sources and len(host.findall(setting.value)) == 1:
                edit = Edit("set", setting.field, host.sub(full, setting.value))
                yield Candidate((edit,), f"in {setting.name}, change {service.name} to {full}")


def _other_words(trouble: Trouble, setting: Setting) -> Iterator[Candidate]:
    """A program that refuses a word often lists those that it takes, in the same line or in its usage."""
    for line in reversed(trouble.errors[:-1]):
        for flag in filter(setting.mentions, _FLAG.findall(line)) if "usage" not in line.lower() else ():
            shown = _FLAG.findall("\n".join(trouble.log[-60:]))
            given = [each for each in trouble.settings if each.kind == "argument"]
            unused = [each for each in shown if not any(word.mentions(each) for word in given)]
            yield from (_swapped(trouble, setting, flag, each) for each in by_likeness(flag, unused, 0.4)[:3])
        words = _WORD.findall(_FLAG.sub("", " ".join(_OFFER.findall(line))))
        offered = [word for word in words if word.lower() not in _FILLER and not setting.mentions(word)]
        for old in _refused_words(setting, line, offered)[:1]:
            yield from (_swapped(trouble, setting, old, each) for each in by_likeness(old, offered)[:4])


def _bare_value(setting: Setting) -> str:
    return setting.value.partition("=")[2] if setting.value.startswith("-") else setting.value


def _refused_words(setting: Setting, line: str, offered: Sequence[str]) -> list[str]:
    value = _bare_value(setting)
    is_named = setting.kind == "variable" and whole(setting.name).search(line)
    if _WORD.fullmatch(value) and (is_named or whole(value).search(line)):
        return [value]
    quoted = [word for word in re.findall(r"""['"`]([^'"`\s]+)['"`]""", line) if setting.mentions(word)]
    quoted = [word for word in quoted if word not in "".join(_OFFER.findall(line))]
    return sorted(quoted, key=lambda word: -max((likeness(word, each) for each in offered), default=0))


def _other_forms(trouble: Trouble, setting: Setting) -> Iterator[Candidate]:
    """The same value as another parser wants it: with or without a unit, a scheme or quotes, or in another case."""
    old, errors = _bare_value(setting), "\n".join(trouble.errors[:-1])
    if not old or re.search(r"\s", old) or not _UNPARSED.search(errors):
        return
    forms = [old.strip("\"'"), old.partition("://")[2].rstrip("/")]
    if number := re.fullmatch(r"(\d+)([A-Za-z]{0,3})", old):
        units = re.findall(r"\b\d+([A-Za-z]{1,3})\b", errors) or (["s"] if "duration" in errors else [])
        forms += [number[1]] if number[2] else [f"{old}{unit}" for unit in units[:2]]
    elif re.fullmatch(r"[A-Za-z]+", old) and not re.search(r"number|integer|duration", errors):
        forms += [old.upper() if old.islower() else old.lower()]
    if "://" not in old and re.search(r"scheme|url|protocol", errors, re.IGNORECASE):
        forms += [f"{scheme}://{old}" for scheme in re.findall(r"(\w+)://", errors)[:1] or ["http"]]
    yield from (_swapped(trouble, setting, old, new) for new in forms if new and new != old)


def _punctuation(trouble: Trouble, setting: Setting) -> Iterator[Candidate]:
    """A parser names the line where it gave up, and the slip is there or in the line before."""
    name, lines = re.escape(posixpath.basename(setting.name)), setting.value.splitlines()
    places = re.findall(rf"(?:{name}:|\bline:? )(\d+)", "\n".join(trouble.errors)) if setting.kind == "file" else []
    ends = Counter(line.rstrip()[-1:] for line in lines)
    for number in [int(each) for each in places[-1:] if 0 < int(each) <= len(lines)]:
        for line in [each.strip() for each in lines[:number] if each.strip()][-2:]:
            if line.endswith(","):
                mended = [line[:-1]]
            elif line.count('"') % 2:
                mended = [re.sub(r"([;,]?)$", r'"\1', line, count=1)]
            else:
                mended = [line + end for end in ";," if ends[end] and line[-1] not in ";{}[]" and line[0] != "#"]
            for new in mended if setting.value.count(line) == 1 else ():
                yield Candidate((Edit("replace", setting.field, new, line),), f"change the line `{line}` to `{new}`")
