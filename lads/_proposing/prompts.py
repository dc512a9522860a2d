"""The prompt templates, and how much goes into them."""

import functools
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from lads._values.techniques import Techniques

if TYPE_CHECKING:
    from jinja2 import Environment


@dataclass(frozen=True)
class Budget:
    """On a CPU every prompt token is paid for in time. A server with a large window is taken to be a fast one."""

    field_characters: int = 1500
    text_lines: int = 24
    evidence_lines: int = 7
    doc_characters: int = 300
    shots: int = 1
    passages: int = 1
    cause_characters: int = 200
    edits: int = 3
    answer_tokens: int = 320
    is_small: bool = True

    @classmethod
    def for_window(cls, tokens: int) -> Self:
        if tokens <= 8192:
            return cls()
        return cls(
            12_000,
            200,
            30,
            1200,
            shots=3,
            passages=4,
            cause_characters=1200,
            edits=8,
            answer_tokens=2000,
            is_small=False,
        )

    def using(self, techniques: Techniques) -> Self:
        return replace(
            self,
            shots=self.shots * techniques.shots,
            passages=self.passages * techniques.docs,
            cause_characters=self.cause_characters * techniques.reasoning,
        )


@functools.cache
def _templates() -> "Environment":
    import jinja2

    loader = jinja2.PackageLoader("lads._proposing")
    return jinja2.Environment(loader=loader, trim_blocks=True, undefined=jinja2.StrictUndefined)


def render(template: str, **values: object) -> str:
    return _templates().get_template(f"{template}.txt").render(values).strip()
