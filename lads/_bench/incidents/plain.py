"""The baseline, as a person would use a chat model: one prompt in, search and replace out, and no checks."""

import posixpath
import re
from collections.abc import Mapping

from lads._clients.chat import Chat, Message
from lads._clients.model_server import ContextOverflowError
from lads._evidence.redaction.redactor import Redactor
from lads._sources.text import decode
from lads._values.errors import OutOfTimeError
from lads._values.incidents import ChartSource, Incident, Source
from lads._values.objects import Resource, lookup
from lads._values.results import Outcome
from lads._values.runtime import Deadline

_INSTRUCTIONS = """\
You are an SRE. Find the cause of the reported Kubernetes problem, and make the smallest safe change to the files that \
cures it. Keep security, data, features and other environments as they are, and prefer a chart's values to its \
templates. Think briefly, then give each edit in this form:

File: PATH
<<<<<<< SEARCH
exact lines, enough to occur only once in the file (none for a new file)
=======
the lines to put in their place
>>>>>>> REPLACE

If nothing is wrong, give no edit and end with the word HEALTHY.
If the cause is elsewhere, so that no change to these files is right, give no edit and end with the word ELSEWHERE."""
_EDIT = re.compile(r"^<{5,} ?SEARCH *\n(.*?)^={5,} *\n(.*?)^>{5,} ?REPLACE", re.MULTILINE | re.DOTALL)
_ERROR = re.compile(
    r"err|fatal|fail|warn|alert|emerg|crit|panic|exception|denied|refus|invalid|unknown|unable|cannot|can't| [45]\d\d ",
    re.IGNORECASE,
)
_ERROR_LINES, _LAST_LINES, _EVENTS, _WIDTH, _ANSWER_TOKENS = 5, 3, 6, 400, 2000


class _MisfitError(Exception):
    """An edit cannot be made as it was written."""


def mend(
    incident: Incident, files: Mapping[str, bytes], chat: Chat, redactor: Redactor, deadline: Deadline
) -> tuple[Outcome, dict[str, bytes], str]:
    """The outcome, the files that the model changed, and why there are none."""
    texts = {name: decode(data, name).replace("\r\n", "\n") for name, data in files.items() if b"\0" not in data}
    messages = [Message("system", _INSTRUCTIONS), Message("user", _question(incident, texts, redactor))]
    try:
        reply = chat.ask(messages, None, min(_ANSWER_TOKENS, chat.context_tokens // 4), deadline)
        if reply.cut_off:
            return "unresolved", {}, "the answer was cut off"
        changed = _edited(redactor.restore(reply.text), texts)
    except (ContextOverflowError, OutOfTimeError, _MisfitError) as error:
        return "unresolved", {}, str(error)
    if changed:
        return "fixed", {name: text.encode() for name, text in changed.items()}, ""
    if words := re.findall(r"\b(HEALTHY|ELSEWHERE)\b", reply.text):
        return "healthy" if words[-1] == "HEALTHY" else "abstained", {}, ""
    return "unresolved", {}, "the answer changes no file"


def _question(incident: Incident, texts: Mapping[str, str], redactor: Redactor) -> str:
    """What a person would paste. The report comes last, since a small model answers to what it read last."""
    evidence = incident.evidence
    logs: dict[str, str] = {}
    for log in evidence.logs:
        if lines := _telling(redactor.redact(log.text)):
            logs.setdefault(_gist(lines), f"Log of {log.pod}, container {log.container}:\n{lines}")
    warnings = {
        _gist(event.message): f"Warning for {event.about.kind} {event.about.name}: {event.message}"
        for event in evidence.events
        if event.warning
    }
    parts = [
        *(f"File: {name}\n```\n{text.rstrip()}\n```" for name, text in texts.items()),
        f"Deployed in the namespace {incident.namespace}, from: {'; '.join(map(_named, incident.sources))}",
        "\n".join(_state(item) for item in evidence.objects if item.kind == "Pod"),
        *logs.values(),
        "\n".join(list(warnings.values())[-_EVENTS:]),
        *evidence.output,
        incident.description and f"Report: {incident.description}",
    ]
    return redactor.redact("\n\n".join(filter(None, parts)))


def _named(source: Source) -> str:
    return (
        " -f ".join((f"helm {source.release} {source.chart}", *source.values))
        if isinstance(source, ChartSource)
        else source.path
    )


def _state(pod: Resource) -> str:
    containers = lookup(pod.body, ("status", "containerStatuses")) or []
    ready, restarts = (sum(each.get(key) or 0 for each in containers) for key in ("ready", "restartCount"))
    phase = lookup(pod.body, ("status", "phase"))
    return f"Pod {pod.name}: {phase}, {ready}/{len(containers)} ready, {restarts} restarts"


def _gist(text: str) -> str:
    """Lines that differ only in times, addresses and counts say the same. An HTTP status is no count."""
    return re.sub(r"( [1-5]\d\d )|\d+", r"\1", text)


def _telling(log: str) -> str:
    """The last errors of a log, and its end."""
    lines = list({_gist(line): line for line in log.splitlines() if line.strip()}.values())
    kept = {*[line for line in lines if _ERROR.search(line)][-_ERROR_LINES:], *lines[-_LAST_LINES:]}
    return "\n".join(line[:_WIDTH] for line in lines if line in kept)


def _edited(reply: str, texts: Mapping[str, str]) -> dict[str, str]:
    """All of the edits or none. One with no file's name is for the file that was named last."""
    now, name, position = dict(texts), "", 0
    for edit in _EDIT.finditer(reply):
        heading, position = reply[position : edit.start()], edit.end()
        paths = re.findall(r"^[\W_]*(?:File:\W*)?([\w./-]+/[\w.-]+)[\W_]*$", heading, re.MULTILINE)
        name = posixpath.normpath(paths[-1]) if paths else name
        old, new = edit.groups()
        if not name.startswith("repo/"):
            raise _MisfitError("an edit names no file of the repo")
        if not old.strip() and name not in now:
            now[name] = new
            continue
        text = now.get(name, "").removesuffix("\n") + "\n"
        if (count := text.count(old)) != 1:
            raise _MisfitError(f"the text to replace occurs {count} times in {name}")
        now[name] = text.replace(old, new)
    return {name: text for name, text in now.items() if text.strip() != texts.get(name, "").strip()}
