"""Words first, then the edit: a small model names a setting and a value, and code writes them as their neighbours are.

There may be several ways to do that. Each is only an offer, for the program's own check and the trial to judge.
"""

import difflib
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from lads._agent.programs import Program
from lads._agent.setting_guards import ALIKE, NOT_TAKEN, TOKEN, Guess, bare_words, is_harmless, likeness
from lads._kube.names import words
from lads._kube.pods import replicas
from lads._sources.changes import value_changes
from lads._sources.workspace import Workspace
from lads._sources.yaml_documents import load_documents
from lads._values.edits import Edit, ObjectField, SourceField
from lads._values.errors import EditError, InputError
from lads._values.objects import leaves
from lads._verify.programs import can_check, is_known

_LINE = re.compile(
    r"""(?P<margin>\s*(?:- )?)(?P<name>-{0,2}[A-Za-z][\w.-]*)(?P<joint>\s*=\s*|:\s+|\s+|$)"""
    r"""(?P<value>.*?)(?P<end>[;,]?(?:\s*\{)?(?:\s+#.*)?\s*)"""
)
_OVER_A_LIMIT = re.compile(r"exceed|too (?:big|large|long|many|small|low)|increase|limit", re.I)
_MISPLACED = re.compile(r"not allowed (?:here|in)|not found in type|unknown (?:keyword|field)|cannot occur", re.I)
_FREE_FORM = re.compile(r"(?:labels|annotations|headers|params):")
_PLACES_A_DEPTH = 2
_MAPS = 16
_PROSE = re.compile(r"(?:\b[a-z]+ ){6}")
_BARE_NUMBER = re.compile(r"""[ \t=:"']+\d+(?![\w.:])""")
_SLIP = 0.8


@dataclass(frozen=True)
class Clues:
    """What the model was shown: the errors, and what the program's help and the documents say."""

    errors: str
    manual: str


@dataclass(frozen=True, eq=False)
class Offer:
    program: Program
    edits: tuple[Edit, ...]
    edited: Workspace

    def made(self, _: Workspace) -> Workspace:
        return self.edited


@dataclass(frozen=True)
class _Written:
    """A setting as it stands: in `text`, the value of `field`, from `start` to `end`."""

    field: ObjectField
    text: str
    start: int
    end: int

    @property
    def old(self) -> str:
        return self.text[self.start : self.end]

    def edit(self, new: str) -> Edit:
        """Only as many lines are named as it takes to find the place."""
        text, last = self.text, (self.text + "\n").index("\n", self.end)
        first = text.rfind("\n", 0, self.start) + 1
        while first and text.count(text[first:last]) > 1:
            first = text.rfind("\n", 0, first - 1) + 1
        changed = text[first : self.start] + new + text[self.end : last]
        return (
            Edit("replace", self.field, changed, text[first:last]) if "\n" in text else Edit("set", self.field, changed)
        )


def offers(workspace: Workspace, programs: Sequence[Program], name: str, value: str, clues: Clues) -> Iterator[Offer]:
    """The likeliest first."""
    name, value = _tidied(name, value)
    if not re.fullmatch(r"-{0,2}[A-Za-z][\w. -]*", name) or re.search(r"<secret-|[\r\n;]|(?<!\$){", value):
        return
    if _PROSE.search(value):
        return
    settings = [
        _Setting(program, spelling, each, clues.errors, clues.manual)
        for each in _readings(value, clues.errors)
        for program in programs
        for spelling in _spellings(name, program)
    ]
    # What is there already is changed. Only a name that is there several times may be added once more.
    lacking = [each for each in settings if len(list(each.values())) != 1]
    mends = (_Setting.changes, _Setting.renames, _Setting.rewrites)
    for way, among in (*((way, settings) for way in mends), (_Setting.additions, lacking)):
        for setting in among:
            for edits in way(setting):
                with suppress(EditError, InputError):
                    yield Offer(setting.program, edits, workspace.apply(edits))
    for setting in lacking:
        yield from setting.in_chart_values(workspace)


def _readings(value: str, errors: str) -> Iterator[str]:
    """A small model that means "more" often copies the limit that the error names."""
    for line in (line for line in errors.splitlines() if _OVER_A_LIMIT.search(line) and value.isdecimal()):
        amounts = [int(each) for each in re.findall(r"(?<=[ (=])\d{1,12}(?![\w.:#/])", line)]
        if int(value) in amounts:
            yield str(1 << max(amounts).bit_length())
            return
    yield value


def _spellings(name: str, program: Program) -> list[str]:
    """It knows a name's words better than how they are joined. A program that checks itself can try one word less."""
    if re.fullmatch(r"\w+(?:\.\w+)+", name) and program.files:
        return [name, name.rpartition(".")[2]]
    own = "\n".join((*program.files.values(), *program.arguments.values()))
    joint = max("_-", key=lambda each: len(re.findall(rf"^\s*-*[a-z]+{each}[a-z]", own, re.M)))
    if not re.fullmatch(r"[a-z]+(?:[A-Z][a-z]+)+", name) or re.search(r"^\s*[a-z]+[A-Z]", own, re.M):
        return [name]
    shorter = [words(name)[:-1]] if can_check(program.container) and len(words(name)) > 2 else []
    return [joint.join(each) for each in (words(name), *shorter)]


def _tidied(name: str, value: str) -> tuple[str, str]:
    """Either may hold the whole line."""
    name, _, rest = re.sub(r":\s+", "=", name.strip().removeprefix("-c ").rstrip(":")).partition("=")
    value = (rest or value).strip().removesuffix(";")
    value = re.sub(rf"^-*{re.escape(name.lstrip('-'))}(\s*[:=]\s*|\s+|$)", "", value)
    return name.removesuffix(f" {value}").strip(), value


@dataclass(frozen=True)
class _Setting(Guess):
    """The ways to write a guess."""

    manual: str

    def values(self) -> Iterator[_Written]:
        """Wherever this name has a value: alone on a line, or within an address or a list of flags."""
        name = "[-_. ]?".join(map(re.escape, words(self.name)))
        joint, end = r"""["']?(?:[ \t]*=[ \t]*|:[ \t]+|[ \t]+)""", r"[;,]?(?:[ \t]+#.*)?[ \t\r]*$"
        patterns = (
            rf"""^[ \t]*(?:- )?-*{name}{joint}(["']?)(.*?)\1{end}""",
            rf"(?<=[{{;] ){name} ()([^;{{}}\n]+)(?=;)",
            rf"""(?<![\w.-])-*{name}(=|(?=\d))([^\s"'&,;]+)""",
            rf"""(?<= )--{name}( )([^\s"';-][^\s"';]*)""",
        )
        for field, text in self.program.texts.items():
            found = next(filter(None, (list(re.finditer(each, text, re.I | re.M)) for each in patterns)), [])
            yield from (
                _Written(field, text, *each.span(2))
                for each in found
                if (each[1] or each[2]) and not each[2].endswith("{")
            )
        for field, (variable, text) in self.program.variables.items():
            if words(variable) == words(self.name):
                yield _Written(field, text, 0, len(text))
        for (_, flag), (field, text) in itertools.pairwise(self.program.arguments.items()):
            if flag.startswith("-") and words(flag) == words(self.name) and not text.startswith("-"):
                yield _Written(field, text, 0, len(text))

    def changes(self) -> Iterator[tuple[Edit, ...]]:
        """Under its name, or else wherever the errors quote a word that is much like the new value."""
        named, quoted = list(self.values()), list(self._quoted())
        # Of the values that an error lists, the owner meant the one most like theirs.
        listed = set(re.findall(r"[\w.-]+", self.errors))
        new: list[tuple[_Written, str | None]] = [
            (each, near)
            for each in (*named, *(word for word in quoted if any(word.field == own.field for own in named)))
            for near in difflib.get_close_matches(each.old, listed - {each.old}, 1, _SLIP)
            if self.blames(each.old) and each.old.isalpha() and NOT_TAKEN.search(self.errors)
        ]
        new += [(each, self.in_place_of(each.old)) for each in named]
        # A value that has a name is changed under that name alone. Another setting may have the same one.
        for word in (
            each for each in quoted if not (each.old.isdecimal() or any(own.old == each.old for own in named))
        ):
            glued = [self.name + self.value] if re.match(rf"{re.escape(self.name)}\d", word.old) else []
            value = max((self.value, *glued, *TOKEN.findall(self.value)), key=partial(likeness, word.old))
            if likeness(word.old, value) >= ALIKE:
                new.append((word, replace(self, value=value).in_place_of(word.old)))
        changes = [(place, value) for place, value in new if value and value != place.old]
        # The same wrong value in several places of one file is one fault.
        for field, old, value in dict.fromkeys((place.field, place.old, value) for place, value in changes):
            alike = {each.start: each for each, _ in changes if (each.field, each.old) == (field, old)}
            places = [alike[start] for start in sorted(alike, reverse=True)]
            yield from [tuple(each.edit(value) for each in places)] if self.blames(old) else []
            yield from ((each.edit(value),) for each in reversed(places) if not self.blames(old))

    def renames(self) -> Iterator[tuple[Edit, ...]]:
        """A name that the program does not take gives way to a new one, and keeps its value.

        Any name that the program takes might pass a trial, so the new one must be like the old, or be in the clues.
        """
        refused = {word for line in self.errors.splitlines() if NOT_TAKEN.search(line) for word in bare_words(line)}
        named = bare_words(f"{self.errors} {self.manual}")
        for field, text in (self.program.files | self.program.arguments).items():
            for found in re.finditer(r"^[ \t]*(?:- )?-{0,2}([A-Za-z][\w.-]*)(?=[ \t=:]|$)", text, re.M):
                for new in (self.name.lstrip("-"), self.value.partition(" ")[0].lstrip("-")) * (found[1] in refused):
                    is_founded = named.issuperset(new.split()) or likeness(found[1], new) >= ALIKE
                    # Another name may count a bare number in another unit.
                    if _BARE_NUMBER.match(text, found.end()) and likeness(found[1], new) < _SLIP:
                        continue
                    if is_founded and re.fullmatch(r"[A-Za-z][\w. -]+", new) and is_harmless(new, found[1]):
                        yield (_Written(field, text, *found.span(1)).edit(new),)

    def rewrites(self) -> Iterator[tuple[Edit, ...]]:
        """The name and the value may be right already, and the fault be in how the line is written, or where."""
        for place in self.values() if self.is_named else ():
            text, field = place.text, place.field
            line = _Written(field, text, text.rfind("\n", 0, place.start) + 1, (text + "\n").index("\n", place.end))
            if field in self.program.arguments and "\n" not in text:
                flag = re.split(r"[ =]", text)[0]
                forms = (flag if place.old == "true" else f"{flag}={place.old}",) * flag.startswith("--")
                yield from ((line.edit(each),) for each in forms if each != text)
            elif field in self.program.files:
                if text.count(";") > 1 and ";" not in line.old:
                    yield (replace(line, start=place.end, end=place.end).edit(";"),)
                rest = text[: line.start] + text[line.end + 1 :]
                if text.count(removed := f"\n{line.old}\n") == 1 and _MISPLACED.search(self.errors):
                    removal = Edit("replace", field, "\n", removed)
                    yield from ((removal, each) for each in replace(self, value=place.old)._placed({field: rest}))

    def additions(self) -> Iterator[tuple[Edit, ...]]:
        container, name = self.program.container, self.name
        if not self.may_be_added():
            return
        if re.fullmatch(r"[A-Z][A-Z0-9_]+", name):
            if not self.program.script or f"${name}" in self.program.script.replace("{", ""):
                yield (Edit("add", container.field("env"), {"name": name, "value": self._own_value("$({})")}),)
            return
        arguments = self.program.arguments
        if not name.startswith("-"):
            yield from ((edit,) for edit in self._placed(self.program.files))
        value, flag = self._own_value("$({})"), name if name.startswith("-") else f"--{name}"
        listed = ObjectField(container.workload.ref, list(arguments)[-1].path[:-1]) if arguments else None
        if any("\n" in each or each.endswith("sh") for each in arguments.values()):
            return  # a shell's arguments are not the program's
        if "-c" in arguments.values() and any(re.match(r"\w+=", each) for each in arguments.values()):
            added = ["-c", f"{name.lstrip('-')}={value}"]
        elif value.lower() in ("", "true"):
            added = [flag]
        else:
            is_apart = len(flag) == 2 or (arguments and not any("=" in each for each in arguments.values()))
            added = [flag, value] if is_apart else [f"{flag}={value}"]
        # A first argument would take the place of the image's own, which name its file.
        takes_flags = any(each.startswith("-") for each in arguments.values()) or is_known(container)
        is_flag = (name.startswith("-") and arguments) or added[0] == "-c" or not self.program.files
        if takes_flags and is_flag:
            yield tuple(Edit("add", listed or container.field("args"), each) for each in added)

    def in_chart_values(self, workspace: Workspace) -> Iterator[Offer]:
        """A chart may write each entry of a map of its values as a setting."""
        files = workspace.sources_of(self.program.container.workload.ref)
        charts = {chart.chart for chart in map(workspace.chart_file, files) if chart}
        own = [file for file in files if not workspace.chart_file(file)]
        defaults = [file for chart in charts if (file := f"{chart}/values.yaml") in workspace.repo_files]
        if not (charts and self.may_be_added() and (own or defaults)):
            return
        values = [each for file in (*own, *defaults) for each in load_documents(workspace.read(file), file)[:1]]
        maps = dict.fromkeys(path if leaf == {} else path[:-1] for each in values for path, leaf in leaves(each))
        value = int(self.value) if re.fullmatch(r"[1-9]\d{0,5}", self.value) else self.value
        for path in [path for path in maps if path and all(isinstance(step, str) for step in path)][:_MAPS]:
            edit = Edit("set", SourceField((own or defaults)[-1], (*path, self.name.lstrip("-"))), value)
            with suppress(EditError, InputError):
                edited = workspace.apply([edit])
                changed = value_changes(workspace.objects, edited.objects)
                texts = (each.new for each in changed if {"data", "args", "env"} & set(each.field.path))
                if any(self.name.lstrip("-") in str(text) for text in texts):
                    yield Offer(self.program, (edit,), edited)

    def _placed(self, files: Mapping[ObjectField, str]) -> Iterator[Edit]:
        depths = Counter[int]()
        for (_, depth), place, new in sorted(self._lines(files), key=lambda line: line[0], reverse=True):
            depths[depth] += 1
            if depths[depth] <= _PLACES_A_DEPTH:
                yield place.edit(new)

    def _lines(self, files: Mapping[ObjectField, str]) -> Iterator[tuple[tuple[int, int], _Written, str]]:
        """One place in each block of each file: after the line that is most like the new one."""
        own, told = set(words(f"{self.name} {self.value}")), set(words(self.errors))
        for field, text in files.items():
            blocks: dict[tuple[int, str], tuple[tuple[int, int], int, str]] = {}
            heads: dict[int, int] = {}
            end, lines = -1, text.split("\n")
            for number, line in enumerate(lines):
                end += len(line) + 1
                depth, found = len(line) - len(line.lstrip()), _LINE.fullmatch(line)
                if line.strip():
                    heads = {other: head for other, head in heads.items() if other < depth} | {depth: number}
                heads |= {-1: number} if re.fullmatch(r"\[.*\]\s*", line) else {}
                if not found or "{" in line or found["value"] in ("[", "|", ">") or not found["value"]:
                    continue
                block = max((head for other, head in heads.items() if other < depth), default=-1), found["margin"]
                rank = 2 * len(own & set(words(line))) + bool(told & set(words(found["value"]))), -depth
                value = self._own_value("${}")
                if "=" in found["joint"] and "= '" in text and not re.fullmatch(r"\w*|'.*'", value):
                    value = f"'{value}'"
                margin, ending = found["margin"].replace("-", " "), ";" * found["end"].startswith(";")
                new = f"{margin}{self.name}{found['joint']}{value}".rstrip() + ending
                is_free_form = block[0] >= 0 and _FREE_FORM.search(lines[block[0]])
                if not is_free_form and (block not in blocks or rank >= blocks[block][0]):
                    line_end = "\r\n" if line.endswith("\r") else "\n"
                    blocks[block] = rank, end + 1 - len(line_end), line_end + new
            yield from ((rank, _Written(field, text, at, at), new) for rank, at, new in blocks.values())

    def _quoted(self) -> Iterator[_Written]:
        said = {word.rstrip(".:") for word in TOKEN.findall(self.errors)}
        for field, text in self.program.texts.items():
            found = (each for each in TOKEN.finditer(text) if each[0] in said and not text.startswith("=", each.end()))
            yield from (_Written(field, text, *each.span()) for each in found)

    def _own_value(self, reference: str) -> str:
        """The members of a StatefulSet cannot share one name, so each takes its pod's."""
        container = self.program.container
        is_set = container.workload.kind == "StatefulSet" and replicas(container.workload) > 1
        if not (is_set and words(self.name)[-1] in ("name", "id")):
            return self.value
        own = (each["name"] for _, each in container.items("env") if "metadata.name'" in str(each))
        return reference.format(next(own, "HOSTNAME"))
