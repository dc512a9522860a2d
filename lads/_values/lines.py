"""A program's settings, as the lines that a person would read them in."""

from dataclasses import dataclass, field
from typing import Literal

from lads._values.edits import ObjectField
from lads._values.objects import Resource


@dataclass(frozen=True)
class Line:
    """A variable, an option with its value, or one line of a file or script.

    It points into `holder` and keeps no copy, so that it can be read from the redacted object as well.
    """

    kind: Literal["variable", "option", "text"]
    name: str
    """The variable's, or the file's."""
    holder: Resource = field(compare=False)
    fields: tuple[ObjectField, ...]
    number: int = 0
    """Of a text's line, from 1."""

    @property
    def parts(self) -> list[str]:
        """The whole value of each field."""
        return [str(self.holder.get(*each.path)) for each in self.fields]

    @property
    def value(self) -> str:
        whole = " ".join(self.parts)
        return whole.splitlines()[self.number - 1].strip() if self.kind == "text" else whole

    @property
    def text(self) -> str:
        return f"{self.name}={self.value}" if self.kind == "variable" else self.value


@dataclass(frozen=True)
class Excerpt:
    """The settings that an error may be about, and what else bears on them."""

    lines: tuple[Line, ...]
    errors: tuple[str, ...]
    nearby: tuple[tuple[str, Line], ...]
    """Lines to read and not to change, each with whose it is."""
    facts: tuple[str, ...]
    container: ObjectField
    quoted: tuple[Line, ...]
    """Those of `lines` whose name, value or number is in an error."""
