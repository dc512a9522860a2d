"""What a rule is given: one map inside an object."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lads._values.objects import FieldPath, Resource, dotted
from lads._values.results import Violation


@dataclass(frozen=True)
class Part:
    """Its getters treat a value of the wrong type as absent, since the schema check has reported that already."""

    resource: Resource
    path: FieldPath = ()

    def at(self, *path: str | int) -> "Part":
        return Part(self.resource, (*self.path, *path))

    def get(self, *path: str | int) -> Any:
        return self.resource.get(*self.path, *path)

    def text(self, *path: str | int) -> str:
        value = self.get(*path)
        return value if isinstance(value, str) else ""

    def number(self, *path: str | int) -> int | None:
        value = self.get(*path)
        return value if isinstance(value, int) and not isinstance(value, bool) else None

    def map(self, *path: str | int) -> dict[str, Any]:
        return self.resource.map(*self.path, *path)

    def items(self, *path: str | int) -> list["Part"]:
        return [Part(self.resource, found) for found, _ in self.resource.items(*self.path, *path)]

    def lacks(self, *path: str | int) -> bool:
        return self.get(*path) in (None, "", [], {})

    def present(self, *keys: str) -> list[str]:
        return [key for key in keys if self.get(key) is not None]

    def violation(self, code: str, complaint: str, allowed: Iterable[str] = ()) -> Violation:
        message = f"{dotted(self.path, self.resource.body)} {complaint}".strip()
        return Violation(code, message, self.resource.ref, self.path, tuple(allowed))


Violations = Iterator[Violation]
Rule = Callable[[Part], Violations]


def require(part: Part, *path: str, why: str = "", allowed: Iterable[str] = ()) -> Violations:
    if part.lacks(*path):
        yield part.at(*path).violation("missing-field", f"is required {why}", allowed)


def at_most_one(part: Part, *keys: str) -> Violations:
    present = part.present(*keys)
    for key in present[1:]:
        yield part.at(key).violation(
            "conflicting-fields", f"cannot be set together with {present[0]}", (present[0], key)
        )


def exactly_one(part: Part, *keys: str) -> Violations:
    yield from at_most_one(part, *keys)
    if not part.present(*keys):
        yield part.violation("missing-choice", f"needs one of {', '.join(keys)}", keys)


def one_of(part: Part, allowed: Sequence[str], why: str = "") -> Violations:
    """The empty string stands for the default."""
    if part.text() and part.text() not in allowed:
        yield part.violation("bad-enum", f"is {part.text()!r}, and must be {' or '.join(allowed)} {why}", allowed)


def unique(parts: Iterable[Part], key: str) -> Violations:
    seen = set()
    for part in parts:
        if part.text(key) in seen:
            yield part.at(key).violation("duplicate-name", f"repeats {part.text(key)!r}")
        elif part.text(key):
            seen.add(part.text(key))
