"""Which of a small model's settings are worth a trial.

A trial shows that an error has gone, and not why. No model reviews these edits, so what would make an error go away
in place of curing it is never offered.
"""

import difflib
import posixpath
import re
from dataclasses import dataclass

from lads._agent.programs import Program
from lads._evidence.redaction.naming import is_secret_name
from lads._kube.names import words
from lads._rules.logs import paths_in

TOKEN = re.compile(r"""[^\s"'`,;=&?\\()\[\]{}]+""")
NOT_TAKEN = re.compile(
    r"unknown|unsupported|unrecogni[sz]ed|invalid|not (?:defined|supported)|removed|no longer|bad ", re.IGNORECASE
)
ALIKE = 0.6

_NUMBER = re.compile(r"(\D*)(\d+)(\D*)")
_OFF = re.compile(r"off|no|false|0|-1|none|null|never|disabled?|", re.IGNORECASE)
_ON = re.compile(r"on|yes|true|1|enabled?|0\.0\.0\.0(:\d+)?|\*", re.IGNORECASE)
_SILENCES = {"skip", "ignore", "insecure", "disable", "unsafe", "force", "no", "off", "anonymous", "trust"}
_SILENCES |= {"truncated", "policy", "evict", "eviction", "drop", "discard", "log", "logging", "debug", "quiet"}
_GRANTS = {"allow", "allowed", "grant", "granted", "permit", "require", "satisfy", "superuser", "admin"}
# More room only puts off the day when it is full, for longer than a trial watches.
_FILLS_UP = re.compile(r"mem|heap|xm[xs]|quota|disk|stor(?:e|age)|queue|backlog|cache|retention", re.IGNORECASE)
_LOOPBACK = re.compile(r"localhost|127\.0\.0\.1")
_LISTS = {"feature", "features", "plugins", "modules", "libraries", "gates"}
_NO_DATA = {"pid", "pidfile", "temp", "tmp", "socket", "log"}
_SCALES = (
    {"": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40},
    {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800, "y": 31_536_000},
)


@dataclass(frozen=True)
class Guess:
    """`errors` are what the model was shown of the logs."""

    program: Program
    name: str
    value: str
    errors: str

    @property
    def is_named(self) -> bool:
        return self.name.lstrip("-") in bare_words(self.errors)

    def blames(self, value: str) -> bool:
        """An amount may be glued to its flag."""
        return bool(value and re.search(rf"(?:(?<![\w-])|(?<=[a-z])(?=\d)){re.escape(value)}(?![\w-])", self.errors))

    def may_be_added(self) -> bool:
        is_off = self.value and _OFF.fullmatch(self.value.strip("\"'"))
        is_taken = self.name in self.program.variables_by_reference or is_secret_name(self.name)
        return (
            not (is_off or is_taken) and self._is_harmless() and self._stays_home(" ".join(self.program.texts.values()))
        )

    def in_place_of(self, old: str) -> str | None:
        """What to write there, if anything."""
        new, is_blamed = self.value.strip("\"'"), self.blames(old)
        was, now = _NUMBER.fullmatch(old), _NUMBER.fullmatch(new)
        if is_blamed and was and now and was[3].lower() != now[3].lower() and NOT_TAKEN.search(self.errors):
            # Only the unit is at fault. The amount is the owner's.
            return f"{now[1]}{was[2]}{now[3]}" if was[3][:1].lower() == now[3][:1].lower() or was[2] == now[2] else None
        if _LISTS.intersection(words(self.name)) and not is_blamed:
            return None if new in old else ",".join(filter(None, (old, new)))
        if (before := _amounts(old)) and (after := _amounts(new)):
            is_raised = len(before) == len(after) and all(map(_is_no_less, before, after))
            return new if is_raised and self._is_harmless() else None
        is_refused = is_blamed or (self.is_named and NOT_TAKEN.search(self.errors))
        is_synonym = _OFF.fullmatch(old) and _OFF.fullmatch(new)
        if is_refused and new and (is_synonym or likeness(old, new) >= ALIKE):
            is_granted = _GRANTS & (set(words(new)) - set(words(old)))
            return new if self._stays_home(old) and not is_granted else None
        is_founded = _ON.fullmatch(new) or new.startswith("/") or (self.is_named and new in bare_words(self.errors))
        is_founded = is_founded or (old in new and not _OFF.fullmatch(old))
        return new if is_founded and not _OFF.fullmatch(new) and self._is_harmless() and self._stays_home(old) else None

    def _is_harmless(self) -> bool:
        if _GRANTS.intersection(words(f"{self.name} {self.value}")) or (
            _FILLS_UP.search(self.name) and _amounts(self.value.strip("\"'"))
        ):
            return False
        return is_harmless(self.name) or self.value in ("/dev/stderr", "/dev/stdout")

    def _stays_home(self, old: str) -> bool:
        """It calls no other Service, and leaves no data behind. Anything that answers would pass a trial."""
        program = self.program
        services = set(program.graph.names("Service", program.container.workload.ref.namespace))
        if services & (set(re.findall(r"[a-z0-9-]+", self.value)) - set(re.findall(r"[a-z0-9-]+", old))):
            return False
        if _LOOPBACK.search(self.value) and not _LOOPBACK.search(old):
            return False
        if not (program.data_mounts and self.value.startswith(("/", "."))) or _NO_DATA.intersection(words(self.name)):
            return True
        mounts = tuple(f"{path.rstrip('/')}/" for path in program.data_mounts)
        is_in_use = any(f"{path}/".startswith(mounts) for path in (old, *paths_in(self.errors)))
        # A program that finds the folder "not empty" has put nothing there yet.
        has_data = is_in_use and "not empty" not in self.errors
        return not has_data and f"{posixpath.normpath(self.value)}/".startswith(mounts)


def is_harmless(name: str, old: str = "") -> bool:
    return words(name) != words(old) and not _SILENCES & (set(words(name)) - set(words(old)))


def bare_words(text: str) -> set[str]:
    return {word.strip(".:-") for word in TOKEN.findall(text)}


def likeness(one: str, other: str) -> float:
    return difflib.SequenceMatcher(None, one, other).ratio()


def _amounts(text: str) -> list[tuple[int, str]]:
    """Each number with its unit, if there is nothing else but a flag that they are glued to."""
    if not re.fullmatch(r"(?:-[A-Za-z]+)?(?:\d{1,18}+[A-Za-z]{0,3}+ *+)+", text):
        return []
    return [(int(number), re.sub("i?b?$", "", unit.lower())) for number, unit in re.findall(r"(\d+)([A-Za-z]*)", text)]


def _is_no_less(old: tuple[int, str], new: tuple[int, str]) -> bool:
    scales = ({old[1]: 1}, *_SCALES)
    scale = next((each for each in scales if old[1] in each and new[1] in each), None)
    return scale is not None and new[0] * scale[new[1]] >= old[0] * scale[old[1]]
