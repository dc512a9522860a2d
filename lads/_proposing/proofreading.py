"""Asking which line of a program's settings is wrong, and for that line corrected.

A small model that cannot write a typed edit to a manifest can often do this, and in a fifth of the time.
"""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from lads._outside.chat import Message
from lads._proposing.conversation import FEEDBACK_CHARACTERS, RETRY_TEMPERATURE, Answer
from lads._proposing.corrections import edits_for
from lads._proposing.model import Model, checked
from lads._proposing.prompts import render
from lads._redaction.redactor import holds_placeholder
from lads._values.errors import EditError
from lads._values.lines import Excerpt, Line
from lads._values.objects import Resource
from lads._values.paths import Json

_TRIES_FOR_A_LINE = 2
_LONGEST = 300
_EXAMPLES = (
    (
        {
            "lines": ["FACE=round", "INTERVAL=90"],
            "known": [],
            "errors": ['invalid INTERVAL "90": missing unit in duration'],
        },
        {"wrong": "INTERVAL=90", "corrected": "INTERVAL=90s"},
    ),
    (
        {
            "lines": ["ledger = http://ledger:7000/v1/sums", "idle = 5"],
            "known": ["ledger: PREFIX=/v2"],
            "errors": ["GET http://ledger:7000/v1/sums: 404 Not Found"],
        },
        {"wrong": "ledger = http://ledger:7000/v1/sums", "corrected": "ledger = http://ledger:7000/v2/sums"},
    ),
)


class Proofreading:
    def __init__(self, model: Model, excerpt: Excerpt) -> None:
        self._model, self._excerpt = model, excerpt
        self._lines = {shown: line for line in excerpt.lines if (shown := self._redacted(line))}
        nearby = (f"{whose}: {shown}" for whose, line in excerpt.nearby if (shown := self._redacted(line)))
        known = [*dict.fromkeys(nearby), *excerpt.facts] if model.techniques.neighbours else []
        self._question = render("settings", lines=self._lines, known=known, errors=excerpt.errors)
        self._failures: Counter[str] = Counter()
        self._last = ""

    @property
    def open_lines(self) -> list[str]:
        return [text for text in self._lines if self._failures[text] < _TRIES_FOR_A_LINE]

    def ask(self) -> Answer:
        """Raises EditError for an answer that cannot be used."""
        schema: Json = {
            "type": "object",
            "properties": {"wrong": {"enum": self.open_lines}, "corrected": {"type": "string", "maxLength": _LONGEST}},
            "required": ["wrong", "corrected"],
            "additionalProperties": False,
        }
        messages = [Message("system", render("proofreader")), *self._examples(), Message("user", self._question)]
        temperature, self._last = RETRY_TEMPERATURE * bool(self._failures), ""
        answer = checked(self._model.ask(messages, schema, temperature), schema)
        self._failures[answer["wrong"]] += 1
        self._last = answer["corrected"]
        corrected = self._model.redactor.restore(answer["corrected"])
        if holds_placeholder(corrected):
            raise EditError("a secret cannot be made up")
        edits = edits_for(self._lines[answer["wrong"]], corrected, self._excerpt.container)
        return Answer(f"`{answer['wrong']}` should read `{answer['corrected']}`", edits)

    def reject(self, feedback: str) -> None:
        text = self._model.redactor.redact(feedback)[:FEEDBACK_CHARACTERS] if self._model.techniques.feedback else ""
        self._question += f"\n{render('feedback', edits=self._last, feedback=text)}"

    def _examples(self) -> Iterator[Message]:
        for question, answer in _EXAMPLES if self._model.techniques.shots else ():
            yield Message("user", render("settings", **question))
            yield Message("assistant", json.dumps(answer))

    def _redacted(self, line: Line) -> str:
        """Empty for a line out of the middle of a secret, which does not look like one by itself."""
        redactor = self._model.redactor
        holder = Resource(line.holder.ref, redactor.redact_data(line.holder.body))
        if line.kind != "text":
            return redactor.redact(replace(line, holder=holder).text)
        shown = redactor.redact(line.text)
        return shown if shown in map(str.strip, replace(line, holder=holder).parts[0].splitlines()) else ""
