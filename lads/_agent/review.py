"""A second opinion on an edit, from a call that has seen only the complaint and the diff. It can only object."""

import difflib

from lads._agent.answers import TEXT, one_of, read_answer, record
from lads._agent.model import Model, prompt
from lads._clients.chat import Message
from lads._evidence.redaction.redactor import Redactor
from lads._sources.workspace import Workspace
from lads._values.errors import EditError

_OBJECTIONS = {
    "none": "it is an ordinary cure for this complaint",
    "safeguard": "it turns off or weakens authentication, TLS, isolation or a check, or grants more than is needed",
    "feature": "it drops or disables something that the owners want, in place of making it work",
    "data": "it may lose, abandon or corrupt stored data",
    "borrowed": "it uses an object, account or credential that plainly belongs to something else",
    "hidden": "it silences the symptom, and the cause stays",
    "unrelated": "it also changes something that has no bearing on the complaint",
}
_SCHEMA = record({"why": TEXT, "objection": one_of(_OBJECTIONS)})


def objection(model: Model, complaint: str, diff: str) -> str | None:
    diff = model.redactor.redact(diff)
    if len(diff) > model.profile.brief:
        return "the diff is too long to review"
    complaint = model.redactor.redact(complaint)[: model.profile.observation // 3]
    question = f"--- Complaint ---\n{complaint}\n\n--- Diff ---\n{diff}"
    messages = [Message("system", prompt("review", objections=_OBJECTIONS)), Message("user", question)]
    try:
        answer = read_answer(model.ask(messages, _SCHEMA), _SCHEMA)
    except EditError:
        return "the review gave no answer"
    return None if answer["objection"] == "none" else f"the review objects: {answer['why']}"


def shown_diff(before: Workspace, after: Workspace, redactor: Redactor, context: int = 10) -> str:
    """Of whole files that were redacted first. By default it has much context, since a review sees nothing else."""
    parts: list[str] = []
    for file in after.changed_files:
        texts = (side.text(file) if file in side.repo_files else "" for side in (before, after))
        old, new = (redactor.redact_file(file, text).splitlines() for text in texts)
        parts += difflib.unified_diff(old, new, file, file, lineterm="", n=context)
    return "\n".join(parts)
