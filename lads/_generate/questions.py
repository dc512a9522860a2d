"""What `generate` asks of a small model. Each question takes one turn, and its answer a few tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from lads._agent import loop
from lads._agent.answers import list_of, one_of, record
from lads._agent.model import Model, Profile, prompt
from lads._generate.keys import Key
from lads._generate.options import Option
from lads._values.objects import Json

_ABOUT_CHARACTERS = 60
_MOST_WRITTEN = 2


@dataclass
class _Question:
    system: str
    text: str
    form: Json
    answer: Json = field(default_factory=dict)

    def instructions(self, profile: Profile) -> str:
        return self.system

    def brief(self, profile: Profile) -> str:
        return self.text

    def schema(self, profile: Profile) -> Json:
        return self.form

    def act(self, answer: Json) -> None:
        self.answer = answer


class Questions:
    """All of one kind open alike, so a server reads the instructions and the intent only once."""

    def __init__(self, model: Model, intent: str) -> None:
        self._model, self._intent = model, intent
        self._answers: dict[str, Json] = {}

    def pick(self, question: str, options: Sequence[Option]) -> Option | None:
        form = record({"pick": one_of(each.label for each in options)})
        label = self._ask("generate_choose", (question, *map(_line, options)), form).get("pick")
        return next((each for each in options if each.label == label), None)

    def write(self, keys: Sequence[Key], pairs: Sequence[str]) -> list[str]:
        """Some of the pairs of key and value. Left to write freely, a small model makes values up and rambles."""
        lines = tuple(_line(Option(key.name, key.about)) for key in keys)
        real = {self._model.redactor.redact(each): each for each in pairs}
        form = record({"set": list_of(one_of(real), most=_MOST_WRITTEN)})
        return [real[each] for each in self._ask("generate_fill", lines, form).get("set", ())]

    def is_background(self, words: str) -> bool:
        question = f'Is "{words}" a requirement or background?'
        form = record({"pick": one_of(("background", "requirement"))})
        return self._ask("generate_sort", (question,), form).get("pick") == "background"

    def _ask(self, template: str, lines: tuple[str, ...], form: Json) -> Json:
        if (asked := repr((lines, form))) not in self._answers:
            system = prompt(template, has_shots=self._model.techniques.shots)
            task = _Question(system, "\n".join((f"Request: {self._intent}", *lines)), form)
            loop.run(self._model, task, None, loop.Limits(attempts=1))
            self._answers[asked] = task.answer
        return self._answers[asked]


def _line(option: Option) -> str:
    about = option.about.partition(". ")[0].replace("`", "")
    gist = about if len(about) <= _ABOUT_CHARACTERS else about[:_ABOUT_CHARACTERS].rpartition(" ")[0]
    return f"- {option.label}{f' ({gist})' * bool(option.about)}"
