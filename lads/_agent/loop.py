"""The agent loop: ask, act, observe, with one linear history, until the task is done or a limit is met.

Every model speaks one protocol: a JSON object a turn, under a schema. Tool calls are a field of that object, because
servers can constrain an answer or offer tools, and few can do both in one request.
"""

import json
from dataclasses import dataclass
from typing import Protocol

from lads._agent.answers import list_of, read_answer
from lads._agent.model import CHARACTERS_A_TOKEN, Model, Profile
from lads._agent.tools import Toolbox
from lads._clients.chat import Message
from lads._values.errors import EditError
from lads._values.objects import Json
from lads._values.runtime import Progress, silent

AGAIN = ""
"""In place of feedback: the task wants one more answer to the same question, before it judges them together."""

_CALLS_A_TURN = 6


class Task(Protocol):
    """What a model is asked to do, and the judge of its answers."""

    def instructions(self, profile: Profile) -> str: ...

    def brief(self, profile: Profile) -> str: ...

    def schema(self, profile: Profile) -> Json:
        """An object. It is asked for anew at each turn. If tools are on offer, it must have an `action` enum."""

    def act(self, answer: Json) -> str | None:
        """What the model should hear next, or None when the task is over. An EditError is feedback too."""


@dataclass(frozen=True)
class Limits:
    attempts: int
    """Answers that are not tool calls."""
    tokens: int = 150_000


def run(model: Model, task: Task, tools: Toolbox | None, limits: Limits, progress: Progress = silent) -> str | None:
    """Why it was cut short, or None if the task ended by itself. The time limit raises OutOfTimeError."""
    profile, spent = model.profile, _tokens(model)
    tools = tools if profile.looks else None
    instructions = "\n\n".join((task.instructions(profile), *([tools.manual()] if tools else ())))
    history = [Message("system", instructions), Message("user", task.brief(profile))]
    attempts, looks, draws, heard = 0, 0, 0, set[str]()
    while attempts < limits.attempts:
        if _tokens(model) - spent > limits.tokens:
            return f"the limit of {limits.tokens:,} tokens was met"
        if sum(len(each.content) for each in history) + profile.answer_tokens * CHARACTERS_A_TOKEN > model.window:
            return "the conversation filled the model's window"
        offered = tools if looks < profile.looks else None
        schema = _with_tools(task.schema(profile), offered)
        if not draws:
            progress(f"Asking the model (attempt {attempts + 1} of {limits.attempts})")
        # At temperature 0, a model that has begun to repeat itself goes on doing so.
        is_new = len(heard) == attempts + looks and not draws
        reply = model.ask(history, schema, temperature=0 if is_new else (7 + draws) / 10)
        heard.add(reply)
        try:
            answer = read_answer(reply, schema)
            if offered and answer["action"] == "look":
                looks += 1
                said = _look(offered, answer.get("look", []), profile, progress)
                said += "\n\nThat was your last look. Now decide." * (looks == profile.looks)
                history += [Message("assistant", reply), Message("user", said)]
                continue
            feedback = task.act(answer)
        except EditError as error:
            feedback = f"Rejected: {error}"
            progress(feedback)
        if feedback is None:
            return None
        draws = draws + 1 if feedback == AGAIN else 0
        if draws:
            continue
        attempts += 1
        feedback = feedback if model.techniques.feedback else "Rejected. Try again."
        history += [Message("assistant", reply or "{}"), Message("user", _cut(model, feedback, profile.observation))]
    return f"the model used its {limits.attempts} attempts" if limits.attempts > 1 else "the model used its attempt"


def _with_tools(schema: Json, tools: Toolbox | None) -> Json:
    if tools is None:
        return schema
    action = schema["properties"]["action"]
    added = {"action": {**action, "enum": [*action["enum"], "look"]}, "look": list_of(*tools.schemas())}
    return {**schema, "properties": schema["properties"] | added}


def _look(tools: Toolbox, calls: list[Json], profile: Profile, progress: Progress) -> str:
    results = []
    for call in calls[:_CALLS_A_TURN]:
        asked = json.dumps(call, ensure_ascii=False)
        progress(f"The model looks: {' '.join(map(str, call.values()))}")
        results.append(f"--- call {asked}\n{tools.call(call, profile.observation)}")
    return "\n\n".join(results) or 'No tool was called. Put the calls in "look".'


def _cut(model: Model, text: str, most: int) -> str:
    """Redaction comes first, since it would not know half a secret."""
    text = model.redactor.redact(text)
    return text if len(text) <= most else f"{text[:most]} […]"


def _tokens(model: Model) -> int:
    return model.usage.prompt_tokens + model.usage.completion_tokens
