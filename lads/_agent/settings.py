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
from lads._kube.names import words
from lads._kube.pods import replicas
from lads._sources.changes import value_changes
from lads._sources.workspace import Workspace
from lads._sources.yaml_documents import load_documents
from lads._values.edits import Edit, ObjectField, SourceField
from lads._values.errors import EditError, InputError
from lads._values.objects import leaves
from lads._verify.programs import can_check

_LINE = re.compile(
    r"""(?P<margin>\s*(?:- )?)(?P<name>-{0,2}[A-Za-z][\w.-]*)(?P<joint>\s*=\s*|:\s+|\s+|$)"""
    r"""(?P<value>.*?)(?P<end>[;,]?(?:\s*\{)?(?:\s+#.*)?\s*)"""
)
_TOKEN = re.compile(r"""[^\s"'`,;=&?\\()\[\]{}]+""")
_NUMBER = re.compile(r"(\D*)(\d+)(\D*)")
_NOT_TAKEN = re.compile(
    r"unknown|unsupported|unrecogni[sz]ed|invalid|not (?:defined|supported)|removed|no longer|bad ", re.I
)
_OVER_A_LIMIT = re.compile(r"exceed|too (?:big|large|long|many|small|low)|increase|limit", re.I)
_MISPLACED = re.compile(r"not allowed (?:here|in)|not found in type|unknown (?:keyword|field)|cannot occur", re.I)
_FREE_FORM = re.compile(r"(?:labels|annotations|headers|params):")
_OFF = re.compile(r"off|no|false|0|-1|none|null|never|disabled?|", re.I)
_ON = re.compile(r"on|yes|true|1|enabled?|0\.0\.0\.0(:\d+)?|\*", re.I)
_SILENCES = {"skip", "ignore", "insecure", "disable", "unsafe", "force", "no", "truncated", "anonymous", "trust"}
_SILENCES |= {"log", "logging", "debug", "verbose", "quiet"}
_LISTS = {"feature", "features", "plugins", "modules", "libraries", "gates"}
_PLACES_A_DEPTH = 2
_MAPS = 16
_ALIKE, _SLIP = 0.6, 0.8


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
    if not re.fullmatch(r"-{0,2}[A-Za-z][\w. -]*", name) or re.search(r"<secret-|[\r\n]", value):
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
class _Setting:
    program: Program
    name: str
    value: str
    errors: str
    manual: str

    def values(self) -> Iterator[_Written]:
        """Wherever this name has a value: alone on a line, or within an address or a list of flags."""
        name = "[-_. ]?".join(map(re.escape, words(self.name)))
        patterns = (
            rf"""^[ \t]*(?:- )?-*{name}["']?(?:[ \t]*=[ \t]*|:[ \t]+|[ \t]+)(["']?)(.+?)\1[;,]?(?:[ \t]+#.*)?[ \t]*$""",
            rf"""(?<![\w.-])-*{name}(=|(?=\d))([^\s"'&,;]+)""",
        )
        for field, text in self._texts().items():
            found = next(filter(None, (list(re.finditer(each, text, re.I | re.M)) for each in patterns)), [])
            yield from (_Written(field, text, *each.span(2)) for each in found if not each[2].endswith("{"))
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
            if self._blames(each.old) and each.old.isalpha() and _NOT_TAKEN.search(self.errors)
        ]
        new += [(each, self._in_place_of(each.old)) for each in named]
        for word in quoted:
            glued = [self.name + self.value] if re.match(rf"{re.escape(self.name)}\d", word.old) else []
            value = max((self.value, *glued, *_TOKEN.findall(self.value)), key=partial(_likeness, word.old))
            if _likeness(word.old, value) >= _ALIKE:
                new.append((word, replace(self, value=value)._in_place_of(word.old)))
        changes = [(place, value) for place, value in new if value and value != place.old]
        # The same wrong value in several places of one file is one fault.
        for field, old, value in dict.fromkeys((place.field, place.old, value) for place, value in changes):
            alike = {each.start: each for each, _ in changes if (each.field, each.old) == (field, old)}
            places = [alike[start] for start in sorted(alike, reverse=True)]
            yield from [tuple(each.edit(value) for each in places)] if self._blames(old) else []
            yield from ((each.edit(value),) for each in reversed(places) if not self._blames(old))

    def renames(self) -> Iterator[tuple[Edit, ...]]:
        """A name that the program does not take gives way to a new one, and keeps its value.

        Any name that the program takes might pass a trial, so the new one must be like the old, or be in the clues.
        """
        refused = {word for line in self.errors.splitlines() if _NOT_TAKEN.search(line) for word in _bare_words(line)}
        named = _bare_words(f"{self.errors} {self.manual}")
        for field, text in self._texts().items():
            for found in re.finditer(r"^[ \t]*(?:- )?-{0,2}([A-Za-z][\w.-]*)(?=[ \t=:]|$)", text, re.M):
                for new in (self.name.lstrip("-"), self.value.partition(" ")[0].lstrip("-")) * (found[1] in refused):
                    is_founded = named.issuperset(new.split()) or _likeness(found[1], new) >= _ALIKE
                    if is_founded and re.fullmatch(r"[A-Za-z][\w. -]+", new) and _is_harmless(new, found[1]):
                        yield (_Written(field, text, *found.span(1)).edit(new),)

    def rewrites(self) -> Iterator[tuple[Edit, ...]]:
        """The name and the value may be right already, and the fault be in how the line is written, or where."""
        for place in self.values() if self._is_named else ():
            text, field = place.text, place.field
            line = _Written(field, text, text.rfind("\n", 0, place.start) + 1, (text + "\n").index("\n", place.end))
            if field in self.program.arguments and "\n" not in text:
                flag = re.split(r"[ =]", text)[0]
                forms = (flag if place.old == "true" else f"{flag}={place.old}",) * flag.startswith("--")
                yield from ((line.edit(each),) for each in forms if each != text)
            elif field in self.program.files:
                if text.count(";\n") > 1 and ";" not in line.old:
                    yield (replace(line, start=place.end, end=place.end).edit(";"),)
                rest = text[: line.start] + text[line.end + 1 :]
                if text.count(removed := f"\n{line.old}\n") == 1 and _MISPLACED.search(self.errors):
                    removal = Edit("replace", field, "\n", removed)
                    yield from ((removal, each) for each in replace(self, value=place.old)._placed({field: rest}))

    def additions(self) -> Iterator[tuple[Edit, ...]]:
        container, name = self.program.container, self.name
        if not self._may_add():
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
        if name.startswith("-") or not self.program.files or added[0] == "-c":
            yield tuple(Edit("add", listed or container.field("args"), each) for each in added)

    def in_chart_values(self, workspace: Workspace) -> Iterator[Offer]:
        """A chart may write each entry of a map of its values as a setting."""
        files = workspace.sources_of(self.program.container.workload.ref)
        charts = {chart.chart for chart in map(workspace.chart_file, files) if chart}
        own = [file for file in files if not workspace.chart_file(file)]
        defaults = [file for chart in charts if (file := f"{chart}/values.yaml") in workspace.repo_files]
        if not (charts and self._may_add() and (own or defaults)):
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
        for (_, depth), edit in sorted(self._lines(files), key=lambda line: line[0], reverse=True):
            depths[depth] += 1
            if depths[depth] <= _PLACES_A_DEPTH:
                yield edit

    def _lines(self, files: Mapping[ObjectField, str]) -> Iterator[tuple[tuple[int, int], Edit]]:
        """One place in each block of each file: after the line that is most like the new one."""
        own, told = set(words(f"{self.name} {self.value}")), set(words(self.errors))
        for field, text in files.items():
            blocks: dict[tuple[int, str], tuple[tuple[int, int], Edit]] = {}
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
                margin, ending = found["margin"].replace("-", " "), ";" * found["end"].startswith(";")
                new = f"{margin}{self.name}{found['joint']}{self._own_value('${}')}".rstrip() + ending
                is_free_form = block[0] >= 0 and _FREE_FORM.search(lines[block[0]])
                if not is_free_form and (block not in blocks or rank >= blocks[block][0]):
                    blocks[block] = rank, _Written(field, text, end, end).edit(f"\n{new}")
            yield from blocks.values()

    def _texts(self) -> dict[ObjectField, str]:
        program = self.program
        return program.files | program.arguments | {field: text for field, (_, text) in program.variables.items()}

    @property
    def _is_named(self) -> bool:
        return self.name.lstrip("-") in _bare_words(self.errors)

    def _blames(self, value: str) -> bool:
        """An amount may be glued to its flag."""
        return bool(re.search(rf"(?:(?<![\w-])|(?<=[a-z])(?=\d)){re.escape(value)}(?![\w-])", self.errors))

    def _quoted(self) -> Iterator[_Written]:
        said = {word.rstrip(".:") for word in _TOKEN.findall(self.errors)}
        for field, text in self._texts().items():
            found = (each for each in _TOKEN.finditer(text) if each[0] in said and not text.startswith("=", each.end()))
            yield from (_Written(field, text, *each.span()) for each in found)

    # A trial shows that the error has gone, and not why. With no model to review the edit, these rule out what makes
    # an error go away in place of curing it.

    def _may_add(self) -> bool:
        is_off = self.value and _OFF.fullmatch(self.value)
        return not is_off and _is_harmless(self.name) and self._stays_home(" ".join(self._texts().values()))

    def _in_place_of(self, old: str) -> str | None:
        new = self.value.strip("\"'")
        was, now, is_blamed = _NUMBER.fullmatch(old), _NUMBER.fullmatch(new), self._blames(old)
        if is_blamed and was and now and was[3].lower() != now[3].lower() and _NOT_TAKEN.search(self.errors):
            # Only the unit is at fault. The amount is the owner's.
            return f"{now[1]}{was[2]}{now[3]}" if was[3][:1].lower() == now[3][:1].lower() or was[2] == now[2] else None
        if _LISTS.intersection(words(self.name)) and not is_blamed:
            return None if new in old else f"{old},{new}"
        if was and now and (was[1], was[3].lower()) == (now[1], now[3].lower()):
            return new if int(now[2]) > int(was[2]) and _is_harmless(self.name) else None
        is_refused = is_blamed or (self._is_named and _NOT_TAKEN.search(self.errors))
        is_synonym = _OFF.fullmatch(old) and _OFF.fullmatch(new)
        if is_refused and new and (is_synonym or _likeness(old, new) >= _ALIKE) and self._stays_home(old):
            return new
        is_founded = _ON.fullmatch(new) or new.startswith("/") or (was and now) or new in _bare_words(self.errors)
        is_founded = is_founded or (old in new and not _OFF.fullmatch(old))
        return (
            new
            if is_founded and not _OFF.fullmatch(new) and _is_harmless(self.name) and self._stays_home(old)
            else None
        )

    def _stays_home(self, old: str) -> bool:
        """It calls no other Service, and keeps data on the volumes. Anything that answers would pass a trial."""
        workload = self.program.container.workload
        services = set(self.program.graph.names("Service", workload.ref.namespace))
        if services & (set(re.findall(r"[a-z0-9-]+", self.value)) - set(re.findall(r"[a-z0-9-]+", old))):
            return False
        mounts = tuple(f"{path.rstrip('/')}/" for path in self.program.data_mounts)
        return not (mounts and self.value.startswith("/")) or f"{self.value}/".startswith(mounts)

    def _own_value(self, reference: str) -> str:
        """The members of a StatefulSet cannot share one name, so each takes its pod's."""
        container = self.program.container
        is_set = container.workload.kind == "StatefulSet" and replicas(container.workload) > 1
        if not (is_set and words(self.name)[-1] in ("name", "id")):
            return self.value
        own = (each["name"] for _, each in container.items("env") if "metadata.name'" in str(each))
        return reference.format(next(own, "HOSTNAME"))


def _is_harmless(name: str, old: str = "") -> bool:
    return words(name) != words(old) and not _SILENCES & (set(words(name)) - set(words(old)))


def _bare_words(text: str) -> set[str]:
    return {word.strip(".:-") for word in _TOKEN.findall(text)}


def _likeness(one: str, other: str) -> float:
    return difflib.SequenceMatcher(None, one, other).ratio()
